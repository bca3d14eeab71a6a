//! Running the tasks in turn, and what happens between turns.
//!
//! Invariant: a watcher may rewind or change the machine whenever it is resumed. So each pass of
//! [`Running::schedule`] does one thing, and decides the next from the state as it then is.

use super::fiber::Running;
use super::sampling::{Occupation, coarse_time};
use super::{Machine, dispatch};
use crate::code::Exit;
use crate::context::Context;
use crate::fault::{Cause, FaultKind, Halt, Outcome, Unwinding};
use crate::host::{Progress, WakeUp};
use crate::tasks::Phase;
use cove_lang::event::Event;
use cove_lang::ir::InstanceId;

impl Running {
    /// Runs the tasks until the main one has ended.
    pub fn schedule(&mut self) {
        loop {
            self.report_abandoned();
            let Context { tasks, heap, .. } = &mut self.context;
            tasks.attention = false;
            if let Some((event, amount)) = tasks.announcements.pop_front() {
                self.notify_announced(event, amount);
            } else if tasks.outcome.is_some() {
                return;
            } else if heap.collection_is_due() {
                let began = coarse_time();
                self.collect();
                self.charge(Occupation::Collecting, "", began);
                self.notify_between(Event::Collection, self.context.heap.words_in_use() as u64);
            } else if tasks.turn_is_over || !tasks.current.can_run() {
                self.next_turn();
            } else {
                match tasks.current.phase {
                    Phase::Running => self.run_slice(),
                    Phase::InPrimitive => {
                        tasks.current.phase = Phase::Running;
                        dispatch::finish_primitive(self);
                    }
                    _ => self.unwind_a_step(),
                }
            }
        }
    }

    fn run_slice(&mut self) {
        let Machine { events, context, .. } = &mut **self;
        if context.tasks.is_announcing {
            events.arm_what_is_near(context);
        }
        match dispatch::run(self) {
            Exit::Finished => {
                let Context { tasks, heap, layouts, .. } = &mut self.context;
                tasks.finish_task(heap, layouts).unwrap_or_else(|halt| self.halt(halt));
            }
            Exit::Poll => self.context.tasks.stop_at_poll(),
            Exit::Slice | Exit::SliceAtSafePoint if self.inspect().is_mid_write() => {}
            exit @ (Exit::Slice | Exit::SliceAtSafePoint) => {
                let tasks = &mut self.context.tasks;
                tasks.current.at_safe_point = exit == Exit::SliceAtSafePoint && !tasks.has_polls;
                tasks.turn_is_over = true;
            }
            _ => {}
        }
        self.sample_turn();
    }

    fn next_turn(&mut self) {
        self.tell_meetings();
        if self.heed_interrupt()
            || self.heed_budget()
            || self.context.tasks.is_idle() && self.notify_idle()
        {
            return;
        }
        if let Some(number) = self.context.tasks.deadlocked() {
            let message = self.inspect().describe_deadlock();
            return self.fault_task(number, FaultKind::Ordinary, message);
        }
        self.consider_checkpoint();
        let (began, wake_ups) = (coarse_time(), self.wake_ups());
        self.charge_waiters(began);
        for wake_up in wake_ups {
            match wake_up {
                WakeUp::Answer(ticket, answer) => self.context.tasks.answer(ticket, answer),
                WakeUp::Stop(message) => return self.stop_the_run(message),
                WakeUp::End(status) => {
                    return self.context.tasks.outcome =
                        Some(status.map_or(Outcome::Interrupted, Outcome::Exited));
                }
                WakeUp::Cue(task, until) => self.context.tasks.cue(task, until),
            }
        }
        let Context { tasks, heap, .. } = &mut self.context;
        if let Some(reason) = tasks.begin_next_turn(heap) {
            self.unwind_from_safe_point(reason);
        } else if let Some(count) = tasks.current.polls_before_stop() {
            let task = tasks.current.number;
            self.tell(Progress::Polls { task, count });
        }
    }
}

impl Machine {
    /// Gives the main task, which has no frames, a call of `entry`.
    pub(super) fn begin_main(&mut self, entry: InstanceId, arguments: &[u64]) {
        let entry = self.load(entry);
        let Context { tasks, heap, code, .. } = &mut self.context;
        tasks.begin_main(heap, code, entry, arguments).unwrap_or_else(|halt| self.halt(halt));
    }

    /// Acts on why the current task's instruction did not finish.
    #[cold]
    pub(super) fn halt(&mut self, halt: Halt) {
        let is_quick_condition = self.is_evaluating() && !self.evaluator.is_active();
        let tasks = &mut self.context.tasks;
        match *halt.0 {
            _ if is_quick_condition => {}
            Cause::Fault(kind, message) => self.raise_fault(kind, message),
            Cause::Unwind(reason) => {
                if !matches!(reason, Unwinding::Fault(_)) {
                    tasks.meet();
                }
                tasks.current.unwind(reason)
            }
            Cause::Stop(message) => self.stop_the_run(message),
            Cause::Exit(status) => tasks.outcome = Some(Outcome::Exited(status)),
            Cause::Wait(wait) => {
                tasks.current.phase = Phase::InPrimitive;
                tasks.begin_wait(wait);
            }
        }
    }

    /// Between turns, faults a task that need not be the current one, and gives it the turn.
    pub(super) fn fault_task(&mut self, number: u64, kind: FaultKind, message: String) {
        self.context.tasks.force_turn(number, &self.context.heap);
        self.raise_fault(kind, message);
    }

    fn raise_fault(&mut self, kind: FaultKind, message: String) {
        let fault = self.inspect().fault_here(kind, message);
        self.context.tasks.meet();
        self.context.tasks.raise(fault);
    }

    /// A fault that ends the whole run without unwinding, as at a deadline.
    fn stop_the_run(&mut self, message: String) {
        self.context.tasks.leave_ended_task(&self.context.heap);
        self.tell_all_progress();
        let fault = self.inspect().fault_here(FaultKind::Ordinary, message);
        self.context.tasks.raise(fault.clone());
        self.context.tasks.outcome = Some(Outcome::Faulted(fault));
    }

    /// Stops the current task at a safe point. Unless it waits, it has not raised the events before
    /// its instruction, and a call that has not been seen to start must not be seen to return.
    fn unwind_from_safe_point(&mut self, reason: Unwinding) {
        let is_between = self.context.tasks.current.is_running();
        let (position, unstarted) = if is_between { self.inspect().next_site() } else { (None, 0) };
        let task = &mut self.context.tasks.current;
        task.unwind(reason);
        if let Phase::Unwinding(progress) = &mut task.phase {
            (progress.position, progress.announced) = (position, unstarted);
        }
    }

    fn unwind_a_step(&mut self) {
        let tasks = &self.context.tasks;
        let calls = match &tasks.current.phase {
            Phase::Unwinding(progress) if tasks.is_announcing => {
                self.inspect().calls_on_top(progress.position)
            }
            _ => 0,
        };
        let Context { tasks, heap, layouts, .. } = &mut self.context;
        tasks.unwind_a_step(heap, layouts, calls);
    }

    fn heed_budget(&mut self) -> bool {
        self.evaluator.heed_budget(&mut self.context.tasks, &self.runtime.interrupt)
    }
}
