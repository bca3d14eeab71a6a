//! A machine's dealings with its host, all of which go through the log.

use super::{Call, Machine};
use crate::fault::{Cause, Halt, Wait};
use crate::host::{Data, Operation, Progress, Reply, WakeUp};
use crate::inspect::Inspector;
use crate::tasks::Task;

/// The one primitive behind every host operation.
pub(super) fn call(call: &mut Call) -> Result<(), Halt> {
    let (signature, context) = (call.signature, &mut call.machine.context);
    let operation = signature.operation.as_ref().expect("only host operations are bound to this");
    let name = operation.public_name.as_deref().unwrap_or(&signature.name);
    let answer = match context.tasks.current.answer.take() {
        Some(answer) => answer,
        None if context.heap.seal != 0 => return Err(Halt::effect(format!("call `{name}`"))),
        None => {
            context.tasks.obey_pending()?;
            // SAFETY: data fits every type.
            let arguments =
                (0..signature.params.len()).map(|index| unsafe { call.take(index) }).collect();
            match call.machine.ask_host(operation, arguments).map_err(Cause::Stop)? {
                Reply::Now(answer) => {
                    call.machine.context.tasks.may_switch();
                    answer
                }
                Reply::Later(ticket) => {
                    return Err(Cause::Wait(Wait::Host(ticket, name.into())).into());
                }
                Reply::Fault(message) => return Err(Halt::fault(message)),
                Reply::Stop(message) => return Err(Cause::Stop(message).into()),
                Reply::Exit(status) => return Err(Cause::Exit(status).into()),
            }
        }
    };
    // SAFETY: as above.
    unsafe { call.give(answer) }
}

/// A later step of an operation that is written in Cove goes by the function that it is a step of.
fn public_name(at: Inspector, operation: &Operation) -> String {
    let of_caller = || {
        let library = at.frames(at.current_task()).take_while(|frame| frame.is_library).last()?;
        Some(at.context.program().lowered.routines[library.routine].name.to_string())
    };
    operation.public_name.clone().or_else(of_caller).unwrap_or_default()
}

impl Machine {
    /// `Err` says how a replay has left its record.
    fn ask_host(&mut self, operation: &Operation, arguments: Vec<Data>) -> Result<Reply, String> {
        self.tell_meetings();
        let is_replaying = self.is_replaying();
        if !is_replaying {
            self.rest_targets();
        }
        let (name, tasks) =
            (|| public_name(self.events.inspect(&self.context), operation), &self.context.tasks);
        let reply = match is_replaying {
            true => self.log.replay_call(tasks, operation, &arguments, name),
            false => Ok(self.log.call(tasks, operation, arguments, name)),
        };
        self.context.tasks.meet();
        if !self.is_evaluating() {
            self.log.count_as_told(&self.context.tasks);
        }
        reply
    }

    /// Tells the host of the meetings that it has not heard of. They are all one task's.
    #[inline]
    pub(super) fn tell_meetings(&mut self) {
        if !self.is_evaluating() {
            self.log.tell_meetings(&self.context.tasks);
        }
    }

    pub(super) fn tell(&mut self, progress: Progress) {
        if !self.is_evaluating() && !self.is_replaying() {
            self.log.tell(progress);
        }
    }

    /// Tells the host how far every task has come: last of all the current one, which a deadline faults.
    pub(super) fn tell_all_progress(&mut self) {
        self.tell_meetings();
        let tasks = &self.context.tasks;
        let others = tasks.others.values().map(|it| &**it).filter(|it| it.polls > 0);
        // One that stands at the poll where it is to stop has yet to pass that.
        let passed = |task: &Task| task.polls.saturating_sub(task.at_safe_point.into());
        let polls = |task: &Task| Progress::Polls { task: task.number, count: passed(task) };
        for progress in others.chain([&tasks.current]).map(polls).collect::<Vec<_>>() {
            self.tell(progress);
        }
    }

    /// An evaluation without effects hears nothing from the host.
    pub(super) fn wake_ups(&mut self) -> Vec<WakeUp> {
        let context = &self.context;
        if context.heap.seal != 0 {
            Vec::new()
        } else {
            self.log.wake_ups(&context.tasks, context.is_evaluating)
        }
    }

    pub(super) fn report_abandoned(&mut self) {
        while let Some(ticket) = self.context.tasks.abandoned.pop() {
            if !self.is_replaying() {
                self.log.abandon(ticket);
            }
        }
    }

    /// The run has ended, and the host has the last word on how.
    pub(super) fn finish_host(&mut self) {
        self.tell_all_progress();
        self.context.tasks.outcome = self.outcome().cloned().map(|it| self.log.finish(it));
        self.log.rest();
    }

    /// For a watcher that is about to talk to the world, which must take none of its targets' time.
    pub(super) fn rest_targets(&mut self) {
        for number in 0..self.fiber.target_count() {
            if let Some(target) = self.fiber.target(number) {
                target.tell_meetings();
                target.log.rest();
                target.rest_targets();
            }
        }
    }
}
