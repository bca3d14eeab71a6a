//! What running code works on: all that an instruction needs, short of a primitive or a new function.
//!
//! It knows nothing of watchers, recordings or the host.

use crate::code::{CodeTable, Exit, Handlers};
use crate::heap::Heap;
use crate::layouts::Layouts;
use crate::tasks::{MAIN, Tasks};
use cove_lang::Program;
use cove_lang::ir::SiteKind;
use std::cell::{Ref, RefCell};
use std::ptr::null_mut;
use std::rc::Rc;

/// The fields that calls and returns read come first, at fixed offsets.
#[repr(C)]
pub(crate) struct Context {
    /// The current task's stack.
    pub stack_start: *mut u64,
    pub stack_end: *mut u64,
    /// A return to a depth below this one must go through the scheduler.
    pub wake_below: u64,
    /// Set while `tasks` are those of an evaluation, or a quick condition runs. Neither has events.
    pub is_evaluating: bool,
    pub heap: Heap,
    pub tasks: Tasks,
    pub code: CodeTable,
    /// Not inline, because a primitive is lent both these and, mutably, the machine.
    pub layouts: Rc<Layouts>,
    /// Where an interpolated string is put together.
    pub scratch: String,
}

impl Context {
    pub fn new(program: &Rc<RefCell<Program>>, handlers: &'static Handlers, heap: Heap) -> Context {
        Context {
            stack_start: null_mut(),
            stack_end: null_mut(),
            wake_below: 0,
            is_evaluating: false,
            heap,
            tasks: Tasks::idle(MAIN, None),
            code: CodeTable::new(program, handlers),
            layouts: Rc::new(Layouts::new(program.clone())),
            scratch: String::new(),
        }
    }

    pub fn program(&self) -> Ref<'_, Program> {
        self.layouts.program.borrow()
    }

    /// The current task has changed, or its stack has moved.
    pub fn find_stack(&mut self) {
        let stack = self.tasks.current.stack.as_mut_ptr_range();
        (self.stack_start, self.stack_end) = (stack.start, stack.end);
    }

    /// Sends the current task to the real call that stands by for an inlined one, at this site of this code.
    pub fn take_detour(&mut self, code: u32, site: u32) {
        let loaded = &self.code.loaded[code as usize];
        if let SiteKind::Detour { to, .. } = loaded.code.sites[site as usize].kind {
            self.tasks.jump(loaded.instruction(to));
        }
    }

    /// [`Tasks::cross_edge`], in a form that a handler can jump to instead of calling.
    #[inline(never)]
    pub fn exit_along(&mut self, distance: i32, exit: Exit) -> Exit {
        self.tasks.cross_edge(distance, &self.heap);
        std::hint::black_box(exit)
    }
}
