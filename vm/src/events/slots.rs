//! The introspection slots: the words of a `std.monitor.Stop`, in the watcher's own frame.
//!
//! The watcher says where they are and suspends. The target fills them and resumes it.
//!
//! Invariant: a watched machine runs only while its watcher is suspended in an `Advance` instruction,
//! so the watcher's stack stays where it is for as long as the slots can be written.

use super::{Clause, Events};
use crate::codec::{CoveSpan, Flat, flat};
use crate::context::Context;
use crate::inspect::Stop;
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Shape};

/// An `Option<Stop>`.
#[repr(C)]
struct Slots {
    is_some: u64,
    run: RunSlots,
    site: SiteSlots,
}

flat! {
    /// Those that depend on the run.
    struct RunSlots {
        target: u64,
        epoch: u64,
        task: u64,
        moment: u64,
        instructions: u64,
        allocations: u64,
        allocated_words: u64,
        depth: u64,
    }
}

flat! {
    /// Those that a site always fills alike.
    #[derive(Clone, Copy)]
    pub(super) struct SiteSlots {
        event: u64,
        amount: u64,
        tag_count: usize,
        first_tag: i64,
        function_id: i64,
        code_id: i64,
        pc: u64,
        is_library: u64,
        span: CoveSpan,
        line: u64,
        site_id: i64,
    }
}

impl SiteSlots {
    /// `tags` are those of the clauses that want the event.
    #[inline(always)]
    pub fn of(stop: &Stop, tags: &[i64]) -> SiteSlots {
        let (place, id) = (&stop.place, |id: u32| i64::from(id as i32));
        SiteSlots {
            event: stop.event as u64,
            amount: stop.amount,
            tag_count: tags.len(),
            first_tag: tags.first().copied().unwrap_or(0),
            function_id: id(place.routine),
            code_id: id(place.outer_routine),
            pc: place.pc.into(),
            is_library: place.is_library.into(),
            span: place.span.into(),
            line: place.line.into(),
            site_id: id(stop.site_id),
        }
    }
}

/// Whether the library declares a `Mask` and an `Option<Stop>` as they are read and written here.
pub(crate) fn slots_fit(layouts: &Layouts, mask: &Layout, result: &Layout) -> bool {
    let parts = || {
        let (Shape::Struct(mask), Shape::Enum(result)) = (&mask.shape, &result.shape) else {
            return None;
        };
        let Shape::Array(clause) = layouts.get(mask.fields.first()?.ty).shape else { return None };
        Some((layouts.get(clause), layouts.get(result.cases.get(1)?.payload.first()?.ty)))
    };
    parts().is_some_and(|(clause, stop)| {
        (clause.words as usize, result.words as usize) == (Clause::WORDS, size_of::<Slots>() / 8)
            && Clause::lies_in(clause, 0)
            && RunSlots::lies_in(stop, 0)
            && SiteSlots::lies_in(stop, size_of::<RunSlots>() / 8)
    })
}

/// What a watcher asks of a target.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Request {
    /// The number of the target.
    pub target: u64,
    /// An array of [`Clause`]s. It never changes, and no other can be at its address until there is
    /// a collection.
    pub mask: u64,
    pub slots: *mut u64,
}

impl Events {
    /// Makes it the last stop, and describes it in the slots.
    #[inline(always)]
    pub fn describe(&mut self, context: &mut Context, stop: Stop) {
        self.set_stop(stop);
        context.tasks.has_switched = false;
        let site = SiteSlots::of(&stop, &self.masks.matched);
        self.fill_slots(
            context,
            stop.moment,
            stop.depth,
            context.tasks.current.is_running(),
            &site,
        );
    }

    /// If the task `is_running`, the instruction that is about to run counts already.
    #[inline(always)]
    pub(super) fn fill_slots(
        &self,
        context: &Context,
        moment: u64,
        depth: u64,
        is_running: bool,
        site: &SiteSlots,
    ) {
        let tally = context.tasks.tally(&context.heap);
        let run = RunSlots {
            target: self.request.target,
            epoch: self.epoch,
            task: context.tasks.current.number,
            moment,
            instructions: tally.instructions + u64::from(is_running),
            allocations: tally.allocations,
            allocated_words: tally.words,
            depth,
        };
        // SAFETY: the module's invariant, and `slots_fit`.
        unsafe { self.request.slots.cast::<Slots>().write(Slots { is_some: 1, run, site: *site }) };
    }

    /// There are no more events.
    pub fn clear_slots(&self) {
        // SAFETY: as above.
        unsafe { self.request.slots.write_bytes(0, size_of::<Slots>() / 8) };
    }
}
