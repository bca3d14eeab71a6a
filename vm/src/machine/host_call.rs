//! A machine's dealings with its host, all of which go through the log.

use super::{Call, Machine};
use crate::fault::{Cause, Halt, Outcome, Wait};
use crate::host::{Data, Operation, Reply, WakeUp};
use crate::inspect::Inspector;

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
        let is_replaying = self.is_replaying();
        if !is_replaying {
            self.rest_targets();
        }
        let (name, tasks) =
            (|| public_name(self.events.inspect(&self.context), operation), &self.context.tasks);
        if is_replaying {
            self.log.replay_call(tasks, operation, &arguments, name)
        } else {
            Ok(self.log.call(tasks, operation, arguments, name))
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

    /// The run has ended. One that would end well fails if its host cannot save what it wrote.
    pub(super) fn finish_host(&mut self) {
        if let Some(Outcome::Finished | Outcome::Exited(0)) = self.outcome()
            && let Err(loss) = self.log.finish()
        {
            self.context.tasks.outcome = Some(Outcome::Failed(loss));
        }
        self.log.rest();
    }

    /// For a watcher that is about to talk to the world, which must take none of its targets' time.
    pub(super) fn rest_targets(&mut self) {
        for number in 0..self.fiber.target_count() {
            if let Some(target) = self.fiber.target(number) {
                target.log.rest();
                target.rest_targets();
            }
        }
    }
}
