//! Leaving early, after a fault, a cancellation or a timeout.
//!
//! Unwinding goes a step at a time and keeps its progress in the task, because it may have to wait
//! for the children of a scope, and because a watcher sees each frame go.

use super::{Duty, Guard, Phase, Task};
use crate::Machine;
use crate::code::cell_at;
use crate::fault::{Fault, FaultKind};
use crate::host::Ticket;
use cove_lang::event::Event;
use cove_lang::ir::Position;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub(crate) enum Unwinding {
    Fault(Rc<Fault>),
    Cancel,
    Timeout(Ticket),
    Abort,
}

#[derive(Clone)]
pub(crate) struct Progress {
    pub reason: Unwinding,
    /// Whether the innermost frame stands at a call whose frame has been unwound.
    pub at_call: bool,
    /// How many of the calls that the innermost frame stands for have been announced as leaving.
    /// The last of those can still be seen.
    pub announced: usize,
    /// Where the innermost frame stands, if it was stopped before the events of its instruction.
    pub position: Option<Position>,
    /// Whether the innermost frame has a guard that ends this.
    caught: bool,
}

impl Task {
    /// Why the task should stop at its next safe point.
    pub(super) fn pending(&self) -> Option<Unwinding> {
        match self.phase {
            Phase::Unwinding(_) | Phase::Ended(_) => None,
            _ if self.cancel_requested => Some(Unwinding::Cancel),
            _ => self.rung.map(Unwinding::Timeout),
        }
    }

    pub(super) fn ring(&mut self, ticket: Ticket) {
        self.rung = self.cleanups.iter().find_map(|cleanup| match cleanup.duty {
            Duty::Guard(Guard::Until(it)) if it == ticket || Some(it) == self.rung => Some(it),
            _ => None,
        });
    }

    pub(super) fn unwind(&mut self, reason: Unwinding) {
        self.answer = None;
        self.phase = Phase::Unwinding(match &self.phase {
            Phase::Unwinding(progress) => Progress { reason, caught: false, ..*progress },
            _ => Progress { reason, at_call: false, announced: 0, position: None, caught: false },
        });
    }

    pub(crate) fn catches_faults(&self) -> bool {
        self.cleanups.iter().any(|cleanup| matches!(cleanup.duty, Duty::Guard(Guard::Faults)))
    }
}

impl Machine {
    pub(crate) fn raise_fault(&mut self, kind: FaultKind, message: String) {
        let fault = self.record_fault(kind, message);
        self.state.tasks.current.unwind(Unwinding::Fault(fault));
        self.announce(Event::Fault, 0);
    }

    /// Stops the current task at a safe point. Unless it waits, it has not raised the events before
    /// its instruction, and a call that has not been seen to start must not be seen to return.
    pub(super) fn unwind_from_safe_point(&mut self, reason: Unwinding) {
        let is_between = matches!(self.state.tasks.current.phase, Phase::Running);
        let (position, unstarted) = if is_between { self.next_site() } else { (None, 0) };
        let task = &mut self.state.tasks.current;
        task.unwind(reason);
        if let Phase::Unwinding(progress) = &mut task.phase {
            (progress.position, progress.announced) = (position, unstarted);
        }
    }

    pub(super) fn record_fault(&self, kind: FaultKind, message: String) -> Rc<Fault> {
        let task = &self.state.tasks.current;
        Rc::new(Fault { kind, message, task: task.number, trace: self.trace_of(task) })
    }

    /// The fault for which the current task is unwinding.
    pub fn fault(&self) -> Option<&Rc<Fault>> {
        match &self.state.tasks.current.phase {
            Phase::Unwinding(Progress { reason: Unwinding::Fault(fault), .. }) => Some(fault),
            _ => None,
        }
    }

    /// The fault that a guard of the current task last caught.
    pub fn caught(&self) -> Option<&Rc<Fault>> {
        self.state.tasks.current.caught.as_ref()
    }

    pub(super) fn unwind_a_step(&mut self) {
        let task = &self.state.tasks.current;
        let Phase::Unwinding(progress) = &task.phase else { return };
        let mut progress = progress.clone();
        match task.cleanups.last().filter(|cleanup| cleanup.frame >= task.frame).map(|it| &it.duty)
        {
            Some(Duty::Scope(_)) => {
                if let Err(wait) = self.leave_scope(true) {
                    self.begin_wait(wait);
                }
            }
            Some(&Duty::Lock { cell, .. }) => {
                // What the cell is left holding cannot be another reason to leave.
                drop(self.unlock());
                self.state.tasks.current.unlocked = cell;
                self.announce(Event::Unlock, 0);
            }
            Some(&Duty::Guard(guard)) => {
                progress.caught = match (&progress.reason, guard) {
                    (Unwinding::Timeout(rung), Guard::Until(ticket)) => *rung == ticket,
                    (Unwinding::Fault(_), Guard::Faults)
                    | (Unwinding::Cancel, Guard::Cancellation) => true,
                    _ => false,
                };
                self.end_guard();
            }
            None if task.top().is_bottom() => return self.end_task(Some(progress.reason)),
            None if self.is_announcing()
                && progress.announced < self.calls_in(task.top(), progress.position) =>
            {
                progress.announced += 1;
                self.announce(Event::Return, 1);
            }
            None => return self.pop_frame(progress),
        }
        self.state.tasks.current.phase = Phase::Unwinding(progress);
    }

    fn pop_frame(&mut self, progress: Progress) {
        let task = &mut self.state.tasks.current;
        let caller = task.top().caller(&task.stack);
        (task.ip, task.frame, task.depth) = (caller.cell, caller.frame, caller.depth);
        if !progress.caught {
            task.phase = Phase::Unwinding(Progress {
                at_call: true,
                announced: 0,
                position: None,
                ..progress
            });
            return;
        }
        let result = cell_at(caller.cell).call_site().dst;
        task.stack[caller.frame + usize::from(result.start)..][..result.len.into()].fill(0);
        (task.ip, task.phase, task.edge) =
            (task.ip.wrapping_add(1), Phase::Running, Default::default());
        if let Unwinding::Fault(fault) = progress.reason {
            task.caught = Some(fault);
        }
        // A guard further out may have rung meanwhile, which the start of a turn sees to.
        self.state.tasks.turn_is_over = true;
    }

    pub(super) fn end_guard(&mut self) {
        let task = &mut self.state.tasks.current;
        if let Some(Duty::Guard(Guard::Until(ticket))) = task.cleanups.pop().map(|it| it.duty) {
            task.rung = task.rung.filter(|&rung| rung != ticket);
            self.drop_ticket(ticket);
        }
    }
}
