//! Leaving early, after a fault, a cancellation or a timeout.
//!
//! Unwinding goes a step at a time and keeps its progress in the task, because it may have to wait
//! for the children of a scope, and because a watcher sees each frame go.

use super::{Duty, Guard, Phase, Task, Tasks};
use crate::code::Instruction;
use crate::fault::{Fault, Unwinding};
use crate::heap::Heap;
use crate::host::Ticket;
use crate::layouts::Layouts;
use cove_lang::event::Event;
use cove_lang::ir::Position;
use std::rc::Rc;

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

    pub fn unwind(&mut self, reason: Unwinding) {
        self.answer = None;
        self.phase = Phase::Unwinding(match &self.phase {
            Phase::Unwinding(progress) => Progress { reason, caught: false, ..*progress },
            _ => Progress { reason, at_call: false, announced: 0, position: None, caught: false },
        });
    }

    pub fn catches_faults(&self) -> bool {
        self.cleanups.iter().any(|cleanup| matches!(cleanup.duty, Duty::Guard(Guard::Faults)))
    }
}

impl Tasks {
    pub fn raise(&mut self, fault: Rc<Fault>) {
        self.current.unwind(Unwinding::Fault(fault));
        self.announce(Event::Fault, 0);
    }

    /// Makes every task leave what it is doing. Nothing catches this.
    pub fn abort(&mut self) {
        for number in self.numbers() {
            self.wake(number);
            if let Some(task) = self.get_mut(number).filter(|task| task.can_run()) {
                task.unwind(Unwinding::Abort);
            }
        }
    }

    /// The fault for which the current task is unwinding.
    pub fn fault(&self) -> Option<&Rc<Fault>> {
        match &self.current.phase {
            Phase::Unwinding(Progress { reason: Unwinding::Fault(fault), .. }) => Some(fault),
            _ => None,
        }
    }

    pub fn begin_guard(&mut self, guard: Guard) {
        if let Guard::Until(ticket) = guard {
            self.tickets.insert(ticket, self.current.number);
            self.meet();
        }
        self.current.push_cleanup(Duty::Guard(guard));
    }

    /// `calls` is how many calls the innermost frame stands for, each of which is announced as leaving.
    pub fn unwind_a_step(&mut self, heap: &mut Heap, layouts: &Layouts, calls: usize) {
        let task = &self.current;
        let Phase::Unwinding(progress) = &task.phase else { return };
        let mut progress = progress.clone();
        match task.cleanups.last().filter(|cleanup| cleanup.frame >= task.frame).map(|it| &it.duty)
        {
            Some(Duty::Scope(_)) => {
                if let Err(wait) = self.leave_scope(heap, layouts, true) {
                    self.begin_wait(wait);
                }
            }
            Some(&Duty::Lock { cell, .. }) => {
                // What the cell is left holding cannot be another reason to leave.
                drop(self.unlock(heap, layouts));
                self.current.unlocked = cell;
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
            None if task.top().is_bottom() => {
                return self.end_task(heap, layouts, Some(progress.reason));
            }
            None if progress.announced < calls => {
                progress.announced += 1;
                self.announce(Event::Return, 1);
            }
            None => return self.pop_frame(progress),
        }
        self.current.phase = Phase::Unwinding(progress);
    }

    fn pop_frame(&mut self, progress: Progress) {
        let task = &mut self.current;
        let caller = task.top().caller(&task.stack);
        (task.ip, task.frame, task.depth) = (caller.ip, caller.frame, caller.depth);
        if !progress.caught {
            task.phase = Phase::Unwinding(Progress {
                at_call: true,
                announced: 0,
                position: None,
                ..progress
            });
            return;
        }
        let result = Instruction::at(caller.ip).call_site().dst;
        task.stack[caller.frame + usize::from(result.start)..][..result.len.into()].fill(0);
        (task.ip, task.phase, task.edge) =
            (task.ip.wrapping_add(1), Phase::Running, Default::default());
        if let Unwinding::Fault(fault) = progress.reason {
            task.caught = Some(fault);
        }
        // A guard further out may have rung meanwhile, which the start of a turn sees to.
        self.turn_is_over = true;
    }

    pub fn end_guard(&mut self) {
        let task = &mut self.current;
        if let Some(Duty::Guard(Guard::Until(ticket))) = task.cleanups.pop().map(|it| it.duty) {
            task.rung = task.rung.filter(|&rung| rung != ticket);
            self.drop_ticket(ticket);
            self.meet();
        }
    }
}
