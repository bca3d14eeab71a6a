//! Showing the heap the machine's roots, for a collection or an image.

use super::Machine;
use crate::context::Context;
use crate::fault::Halt;
use crate::heap::{Heap, Roots};
use crate::layouts::Layouts;

impl Machine {
    /// `work` may move objects.
    pub(super) fn with_roots<T>(
        &mut self,
        work: impl FnOnce(&mut Heap, &Layouts, Roots) -> T,
    ) -> T {
        self.fiber.forget_last_request();
        let Context { heap, layouts, code, tasks, .. } = &mut self.context;
        work(heap, layouts, &mut |tracer| {
            tasks.trace(code, tracer);
            self.mirrors.trace(tracer);
            self.events.trace(tracer);
            self.evaluator.trace(code, tracer);
        })
    }

    pub(super) fn collect(&mut self) {
        self.with_roots(Heap::collect_young);
        if self.context.heap.full_collection_is_due() {
            self.checkpoints.expect_full_collection();
            if !self.with_roots(Heap::collect_all) && self.context.tasks.current.is_running() {
                self.halt(Halt::out_of_memory());
            }
            self.free_unreachable_targets();
        }
    }
}
