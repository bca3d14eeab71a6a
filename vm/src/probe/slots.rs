//! The introspection slots: the words of a `std.monitor.Stop`, in the watcher's own frame.
//!
//! The watcher says where they are and suspends. The target fills them and resumes it.
//!
//! Invariant: a target runs only while its watcher is suspended in [`Machine::advance`], so the
//! watcher's stack stays where it is for as long as the slots can be written.

use super::{Clause, Stop};
use crate::Machine;
use crate::heap::{Array, Object};

/// Those that a site always fills alike. They are the last fields of a `Stop`.
pub(super) type FixedSlots = [u64; 12];

/// An `Option<Stop>`.
#[repr(C)]
struct Words {
    is_some: u64,
    target: u64,
    epoch: u64,
    task: u64,
    moment: u64,
    instructions: u64,
    allocations: u64,
    allocated_words: u64,
    depth: u64,
    fixed: FixedSlots,
}

impl Stop {
    /// `tags` are those of the clauses that want it.
    #[inline(always)]
    pub(super) fn fixed_slots(&self, tags: &[i64]) -> FixedSlots {
        let (place, id) = (&self.place, |id: u32| id as i32 as u64);
        [
            self.event as u64,
            self.amount,
            tags.len() as u64,
            tags.first().map_or(0, |&tag| tag as u64),
            id(place.routine),
            id(place.outer_routine),
            place.pc.into(),
            place.is_library.into(),
            id(place.span.source.0),
            u64::from(place.span.start) << 32 | u64::from(place.span.end),
            place.line.into(),
            id(self.site_id),
        ]
    }
}

/// What a watcher asks of a target.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Errand {
    /// The number of the target.
    pub target: u64,
    /// An array of [`Clause`]s. It never changes, and no other can be at its address until there is
    /// a collection.
    pub mask: u64,
    pub slots: *mut u64,
}

impl Machine {
    /// Runs one of this machine's targets until it raises an event that the mask wants, or ends, and
    /// has it fill the slots. False if it cannot be moved now.
    #[inline(always)]
    pub(crate) fn advance(&mut self, errand: Errand) -> bool {
        let Some(target) = self.target(errand.target as usize).filter(|_| !self.is_evaluating())
        else {
            return false;
        };
        (target.probe.errand, self.probe.last_errand) = (errand, (errand, &raw mut *target));
        target.probe.move_on();
        target
            .watch_for(Clause::from_words(Array(Object::at(errand.mask)).elements(Clause::WORDS)));
        if self.interrupt.peek(!0) == 0 || !target.pause_at_once() {
            self.suspend(target);
        }
        true
    }

    /// Does as [`Machine::advance`] if the errand is the last one again, as it is in a monitor's loop.
    /// A signal then waits for the end of either machine's turn.
    #[inline(always)]
    pub(crate) fn advance_as_before(&mut self, errand: Errand) -> bool {
        let (last, target) = self.probe.last_errand;
        if errand != last {
            std::hint::cold_path();
            return false;
        }
        // SAFETY: no mask is at zero, so this is one of the machine's targets.
        unsafe { &mut *target }.probe.move_on();
        self.suspend(target);
        true
    }

    #[inline(always)]
    fn slots<'a>(&self) -> &'a mut Words {
        // SAFETY: the module's invariant; and the instruction's destination is an `Option<Stop>`.
        unsafe { &mut *self.probe.errand.slots.cast() }
    }

    /// If the task `is_running`, the instruction that is about to run counts already.
    #[inline(always)]
    pub(super) fn fill_slots(&self, moment: u64, depth: u64, is_running: bool, fixed: &FixedSlots) {
        let tally = self.tally();
        *self.slots() = Words {
            is_some: 1,
            target: self.probe.errand.target,
            epoch: self.probe.epoch,
            task: self.current_task(),
            moment,
            instructions: tally.instructions + u64::from(is_running),
            allocations: tally.allocations,
            allocated_words: tally.words,
            depth,
            fixed: *fixed,
        };
    }

    /// There are no more events.
    pub(super) fn clear_slots(&self) {
        self.slots().is_some = 0;
    }
}
