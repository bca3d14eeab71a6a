//! Recording a machine, rewinding it, and changing it in a way that a replay can repeat.

use super::{Machine, Paused};
use crate::evaluation::failure;
use crate::fault::{FaultKind, Outcome};
use crate::heap::Heap;
use crate::replay::Refusal;
use crate::tasks::{MAIN, Tasks};

impl Machine {
    /// The moment of the last event or, between events, of the present tick.
    pub fn now(&self) -> u64 {
        self.events.now(&self.context)
    }

    /// The furthest moment that the run has reached.
    pub fn present(&self) -> u64 {
        self.checkpoints.present.max(self.now())
    }

    /// The moment that history starts at, and whether some before it has been dropped.
    pub fn history_start(&self) -> Option<(u64, bool)> {
        let start = self.checkpoints.start().unwrap_or(self.now());
        self.checkpoints.is_recording().then_some((start, self.checkpoints.is_truncated()))
    }

    /// Whether the run could be changed here.
    pub fn check_change(&self) -> Result<(), Refusal> {
        if self.inspect().is_mid_write() {
            return Err(Refusal::MidWrite);
        }
        self.log.check_discard(&self.context.tasks)
    }

    /// Whether the run has been here before, so that the world must not be touched.
    pub(super) fn is_replaying(&self) -> bool {
        self.log.has_more()
            || !self.is_evaluating() && self.between_events() | 0xffff < self.checkpoints.present
    }

    /// Makes this the start of all that can be gone back to.
    pub(super) fn restart_history(&mut self) {
        self.checkpoints.clear();
        self.log.restart(self.checkpoints.budget());
        self.update_announcing();
        self.events.expect_change(&mut self.context, None);
        self.checkpoint(self.now(), false);
    }

    /// Between turns, takes a checkpoint if one is due.
    pub(super) fn consider_checkpoint(&mut self) {
        let moment = self.between_events();
        let is_possible = !self.is_evaluating() && moment < self.events.next_change();
        if is_possible && self.checkpoints.is_due(moment, &self.context, &self.log) {
            self.checkpoint(moment, false);
        }
    }

    /// A replay has reached a moment at which a debugger changed the run.
    #[cold]
    pub(super) fn replay_change(&mut self) {
        let changed = self.events.set_changes_aside();
        if let Some(index) = self.checkpoints.pinned_at(self.events.next_change()) {
            self.restore(index);
        }
        self.events.put_changes_back(&self.context, changed);
    }

    fn checkpoint(&mut self, moment: u64, is_pinned: bool) {
        if self.checkpoints.is_recording() {
            let state = (self.with_roots(Heap::take_image), self.events.stop());
            self.checkpoints.take((moment, is_pinned), state, &mut self.context, &mut self.log);
        }
    }

    /// Gives the checkpoint's moment.
    pub(super) fn restore(&mut self, index: usize) -> u64 {
        let restored = match self.checkpoints.restore(index, &mut self.context, &mut self.log) {
            Ok(restored) => restored,
            Err(error) => return self.lose_the_run(format!("cannot read history back: {error}")),
        };
        self.events.set_stop(restored.stop);
        self.note_jump();
        if restored.version != self.version() {
            self.set_version(restored.version);
        }
        self.events.expect_change(&mut self.context, restored.next_change);
        restored.moment
    }

    /// The heap is gone, so the run ends with a fault. Gives the moment of that.
    fn lose_the_run(&mut self, message: String) -> u64 {
        self.context.tasks = Tasks::idle(MAIN, None);
        self.context.tasks.outcome = Some(Outcome::Faulted(failure(FaultKind::Ordinary, message)));
        self.note_jump();
        self.restart_history();
        self.now()
    }
}

impl Paused<'_> {
    /// Starts to keep history from here, in at most about `budget` bytes, or what there is room for.
    pub fn record(&mut self, budget: usize) {
        let was_recording = self.checkpoints.is_recording();
        self.0.checkpoints.set_budget(budget);
        if !was_recording {
            self.0.restart_history();
        }
    }

    /// Restores the last checkpoint that is earlier than `moment`, and gives its own. The events
    /// after that then happen again. A machine that has targets of its own cannot go back.
    pub fn rewind(&mut self, moment: u64) -> Option<u64> {
        let machine = &mut *self.0;
        let index =
            machine.checkpoints.aim_at(moment).filter(|_| machine.fiber.target_count() == 0)?;
        machine.tell_all_progress();
        machine.checkpoints.present = machine.present();
        machine.log.rest();
        Some(machine.restore(index))
    }

    /// Lets `change` alter the run. In the past that starts a new future.
    pub fn change<T>(&mut self, change: impl FnOnce(&mut Paused) -> T) -> Result<T, Refusal> {
        self.check_change()?;
        Ok(self.change_regardless(change))
    }

    /// Makes every task leave what it is doing, releasing locks on the way. Nothing catches this.
    pub fn abort(&mut self) -> Result<(), Refusal> {
        if let Err(refusal @ Refusal::LastingEffect(_)) =
            self.log.check_discard(&self.context.tasks)
        {
            return Err(refusal);
        }
        self.change_regardless(|Paused(machine)| {
            machine.context.tasks.abort();
            machine.note_jump();
        });
        Ok(())
    }

    fn change_regardless<T>(&mut self, change: impl FnOnce(&mut Paused) -> T) -> T {
        let (now, machine) = (self.now(), &mut *self.0);
        machine.log.discard_future(&machine.context.tasks);
        machine.checkpoints.discard_after(now);
        machine.events.expect_change(&mut machine.context, None);
        let result = change(&mut Paused(machine));
        machine.note_change();
        let moment = if machine.events.is_stopped { now } else { now.max(machine.events.moment()) };
        machine.checkpoint(moment, true);
        result
    }
}
