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
pub(super) type FixedSlots = [u64; 11];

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

pub(super) struct Slots(*mut Words);

impl Default for Slots {
    fn default() -> Slots {
        Slots(std::ptr::null_mut())
    }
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
        ]
    }
}

impl Machine {
    /// Runs one of this machine's targets until it raises an event that the mask wants, or ends, and
    /// has it fill `slots`. The mask is an array of [`Clause`]s.
    #[inline(always)]
    pub(crate) fn advance(&mut self, number: u64, mask: u64, slots: *mut u64) -> bool {
        let Some(target) = self.target(number as usize).filter(|_| !self.is_evaluating()) else {
            return false;
        };
        target.probe.slots = Slots(slots.cast());
        let words = target.slots();
        (words.is_some, words.target) = (1, number);
        target.probe.move_on();
        // A mask never changes, and no other can be at its address until there is a collection.
        let is_as_before = target.probe.last_mask == (mask, self.collections)
            && !self.probe.has_written
            && self.interrupt.peek(!0) == 0;
        if is_as_before || self.prepare_to_advance(target, mask) {
            self.suspend(target);
        }
        true
    }

    /// False if the target has paused instead.
    #[cold]
    #[inline(never)]
    fn prepare_to_advance(&mut self, target: &mut Machine, mask: u64) -> bool {
        if std::mem::take(&mut self.probe.has_written) {
            // What the watcher wrote must come out before what the target is about to.
            self.host.pause();
            self.host.resume();
        }
        target.watch_for(Clause::from_words(Array(Object::at(mask)).elements(Clause::WORDS)));
        target.probe.last_mask = (mask, self.collections);
        self.interrupt.peek(!0) == 0 || !target.pause_at_once()
    }

    #[inline(always)]
    fn slots<'a>(&self) -> &'a mut Words {
        // SAFETY: the module's invariant; and the instruction's destination is an `Option<Stop>`.
        unsafe { &mut *self.probe.slots.0 }
    }

    /// For the event that is now the probe's stop.
    #[inline(always)]
    pub(super) fn fill_slots(&self, fixed: &FixedSlots) {
        let (slots, task, tally) = (self.slots(), &self.state.tasks.current, self.tally());
        (slots.epoch, slots.task) = (self.probe.epoch, task.number);
        (slots.moment, slots.depth) = (self.probe.stop.moment, self.probe.stop.depth);
        // The instruction that is about to run counts already.
        slots.instructions = tally.instructions + u64::from(task.is_running());
        (slots.allocations, slots.allocated_words) = (tally.allocations, tally.words);
        slots.fixed = *fixed;
    }

    /// There are no more events.
    pub(super) fn clear_slots(&self) {
        self.slots().is_some = 0;
    }
}
