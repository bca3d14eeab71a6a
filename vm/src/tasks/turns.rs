//! Whose turn it is, and the counts that each task keeps of its own work.

use super::{Edge, Phase, SLICE, Tally, Tasks};
use crate::code::{CodeTable, Entry, Instruction};
use crate::fault::{Halt, Unwinding};
use crate::heap::Heap;
use crate::host::Until;
use cove_lang::event::Event;

impl Tasks {
    /// Gives the main task, which has no frames, its first.
    pub fn begin_main(
        &mut self,
        heap: &Heap,
        code: &CodeTable,
        entry: Entry,
        arguments: &[u64],
    ) -> Result<(), Halt> {
        self.current.tally = self.totals(heap);
        self.current.begin(code, entry, arguments)
    }

    /// Whether no task can run.
    pub fn is_idle(&self) -> bool {
        !self.current.can_run() && self.ready.is_empty()
    }

    /// Gives the turn to the next task that is ready, if any is. If that one is to stop where it
    /// stands, says why.
    pub fn begin_next_turn(&mut self, heap: &Heap) -> Option<Unwinding> {
        if self.meetings.is_directed {
            let (next, until) = self.meetings.cue?;
            self.take_out_of_turn(next, heap);
            let is_there = matches!(until, Until::Polls(count) if self.current.polls >= count);
            if is_there || self.current.number != next || !self.current.can_run() {
                self.meetings.cue = None;
                return None;
            } else if let Until::Polls(count) = until {
                (self.turn_is_over, self.current.poll_limit) = (false, count);
                self.refuel(SLICE);
                return None;
            }
        } else {
            self.ready.extend(self.current.can_run().then_some(self.current.number));
            // How often an idle machine comes here depends on the clock, so that must draw no number.
            self.ready.front()?;
            let index = self.choices.next(self.current.number, &self.ready);
            let next = self.ready.swap_remove_front(index)?;
            self.switch_to(next, heap);
        }
        self.turn_is_over = false;
        let pending = self.current.pending();
        // The task comes back at the first place where it might be stopped.
        self.current.poll_limit = if pending.is_some() { 0 } else { u64::MAX };
        self.refuel(if pending.is_some() && !self.has_polls { 0 } else { SLICE });
        let at_safe_point = std::mem::take(&mut self.current.at_safe_point);
        let reason = pending.filter(|_| at_safe_point);
        if !std::mem::replace(&mut self.current.has_started, true) || reason.is_some() {
            self.meet();
        }
        reason
    }

    /// Between turns, gives the turn to a task, whether or not it waits.
    pub fn force_turn(&mut self, number: u64, heap: &Heap) {
        self.take_out_of_turn(number, heap);
        self.wake(number);
        self.turn_is_over = false;
    }

    fn take_out_of_turn(&mut self, number: u64, heap: &Heap) {
        if self.others.contains_key(&number) {
            self.ready.iter().position(|&it| it == number).map(|index| self.ready.remove(index));
            self.ready.extend(self.current.can_run().then_some(self.current.number));
            self.switch_to(number, heap);
        }
    }

    /// Makes the main task the current one, if that has ended.
    pub fn leave_ended_task(&mut self, heap: &Heap) {
        if matches!(self.current.phase, Phase::Ended(_)) {
            self.switch_to(self.main, heap);
        }
    }

    /// Makes another task the current one. The caller sees to the queue.
    fn switch_to(&mut self, number: u64, heap: &Heap) {
        let totals = self.totals(heap);
        let Some(mut other) = self.take_up(number) else { return };
        std::mem::swap(&mut self.current, &mut *other);
        self.current.tally = totals.less(self.current.tally);
        other.tally = totals.less(other.tally);
        if !matches!(other.phase, Phase::Ended(_)) || other.number == self.main {
            self.set_aside(other);
        }
        self.has_switched = true;
        self.announce(Event::Switch, 0);
    }

    /// Under a seed or a script, may end the turn after this primitive.
    pub fn may_switch(&mut self) {
        if self.choices.ends_turn(self.current.number) {
            (self.turn_is_over, self.attention) = (true, true);
        }
    }

    #[inline]
    fn totals(&self, heap: &Heap) -> Tally {
        Tally {
            instructions: self.executed(),
            allocations: heap.allocations,
            words: heap.words_allocated(),
        }
    }

    /// The current task's own counts.
    #[inline]
    pub fn tally(&self, heap: &Heap) -> Tally {
        self.totals(heap).less(self.current.tally)
    }

    /// Remembers that the current task is about to run the instruction with this id.
    #[inline(always)]
    pub fn note_departure(&mut self, from: u32, heap: &Heap) {
        let tally = self.tally(heap);
        self.current.edge =
            Edge { from, arrival: tally.instructions + 1, words_before: tally.words };
    }

    /// Moves the current task on from an instruction that has run, and remembers the way, because
    /// there may be events on it.
    pub fn cross_edge(&mut self, distance: i32, heap: &Heap) {
        let (tally, task) = (self.tally(heap), &mut self.current);
        let from = Instruction::at(task.ip).id;
        if (task.edge.from, task.edge.arrival) != (from, tally.instructions) {
            task.edge = Edge { from, arrival: tally.instructions, words_before: tally.words };
        }
        task.ip = task.ip.wrapping_offset(distance as isize);
    }

    /// Sends the current task to another instruction, by no edge of its code.
    pub fn jump(&mut self, ip: *const Instruction) {
        (self.current.ip, self.current.edge) = (ip, Edge::default());
        // The events there need moments after those here.
        self.ticks += 1;
    }
}
