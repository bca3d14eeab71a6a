//! Running a function in a stopped machine, on variables of its frames.
//!
//! The program's tasks are set aside, and the function gets a main task of its own in the same heap.
//! Its parameters are all `var`, and refer to copies of the variables beneath its first frame.
//!
//! Invariant: an evaluation without effects leaves no trace but garbage. Writing to an older object,
//! to a variable, or through the host is refused, and every count is put back.

use crate::fault::{Fault, FaultKind};
use crate::interrupt::Interrupt;
use crate::native::Value;
use crate::tasks::Tasks;
use crate::{Machine, Outcome};
use cove_lang::ir::InstanceId;
use cove_lang::types::Type;
use std::rc::Rc;

/// An evaluation's tasks are numbered from here, clear of the program's.
const FIRST_TASK: u64 = 1 << 40;

/// A variable, or a field of one: words in a task's stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub task: u64,
    pub offset: usize,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    /// Gives up after this many instructions.
    Refused {
        budget: u64,
    },
    Allowed,
}

pub(super) struct Progress {
    /// The count of instructions at which to give up.
    limit: u64,
    gave_up: Option<FaultKind>,
}

fn failure(kind: FaultKind, message: impl Into<String>) -> Rc<Fault> {
    Rc::new(Fault { kind, message: message.into(), task: FIRST_TASK, trace: Vec::new() })
}

impl Machine {
    #[inline]
    pub fn is_evaluating(&self) -> bool {
        self.probe.is_evaluating
    }

    /// Calls `function` on `variables`, and shows its result to `read`. With effects, the caller has
    /// gone through [`Machine::change`].
    pub fn evaluate<T>(
        &mut self,
        function: InstanceId,
        variables: &[Variable],
        effects: Effects,
        read: impl FnOnce(Value) -> T,
    ) -> Result<T, Rc<Fault>> {
        let saved =
            (self.heap.counts(), self.state.random, std::mem::take(&mut self.probe.wake_below));
        self.set_program_aside(variables, effects)?;
        let addresses: Vec<u64> =
            self.state.tasks.current.outer_variables.iter().map(|it| it.1 as u64).collect();
        self.begin_main(function, &addresses);
        self.schedule();

        self.probe.is_evaluating = false;
        let gave_up = self.probe.evaluation.take().and_then(|progress| progress.gave_up);
        let mut result =
            match (gave_up, self.outcome(), self.state.tasks.current.result(&self.layouts)) {
                (_, _, Some(value)) => Ok(read(value)),
                (_, Some(Outcome::Faulted(fault)), _) => Err(fault.clone()),
                (_, Some(Outcome::Exited(_)), _) => {
                    Err(failure(FaultKind::Ordinary, "an evaluation cannot end the run"))
                }
                (Some(FaultKind::Interrupt), ..) => {
                    Err(failure(FaultKind::Interrupt, "interrupted"))
                }
                _ => Err(failure(
                    FaultKind::Ordinary,
                    "this takes too long to be evaluated automatically",
                )),
            };
        self.swap_tasks();
        if let Err(refusal) = self.copy_back(variables, effects) {
            result = Err(refusal);
        }
        if effects != Effects::Allowed {
            self.heap.set_counts(saved.0);
            self.state.random = saved.1;
        }
        (self.heap.seal, self.probe.wake_below) = (0, saved.2);
        self.find_stack();
        result
    }

    fn set_program_aside(
        &mut self,
        variables: &[Variable],
        effects: Effects,
    ) -> Result<(), Rc<Fault>> {
        let mut tasks =
            self.probe.other_tasks.take().unwrap_or_else(|| Box::new(Tasks::idle(FIRST_TASK)));
        tasks.reset();
        tasks.current.outer_variables.clear();
        tasks.current.base = 0;
        for &variable in variables {
            let value = self
                .read(variable)
                .ok_or_else(|| failure(FaultKind::Ordinary, "that task has ended"))?;
            let offset = tasks.current.add_outer_variable(variable.ty, value.words.len());
            let offset = offset
                .map_err(|_| failure(FaultKind::Ordinary, "these variables are too large"))?;
            crate::copy_words(&mut tasks.current.stack[offset..][..value.words.len()], value.words);
        }
        let limit = match effects {
            Effects::Refused { budget } => {
                self.heap.seal_all();
                tasks.executed().saturating_add(budget)
            }
            Effects::Allowed => u64::MAX,
        };
        (self.probe.other_tasks, self.probe.evaluation) =
            (Some(tasks), Some(Progress { limit, gave_up: None }));
        self.probe.is_evaluating = true;
        self.probe.forget_last_errand();
        self.swap_tasks();
        Ok(())
    }

    fn swap_tasks(&mut self) {
        if let Some(other) = &mut self.probe.other_tasks {
            std::mem::swap(&mut self.state.tasks, other);
        }
    }

    /// Gives their variables the values of the copies that have changed, if that is allowed.
    fn copy_back(&mut self, variables: &[Variable], effects: Effects) -> Result<(), Rc<Fault>> {
        let Some(scratch) = self.probe.other_tasks.as_ref().and_then(|tasks| tasks.get(FIRST_TASK))
        else {
            return Ok(());
        };
        let copy = |&(ty, offset): &(Type, usize)| {
            Value::within(&self.layouts, ty, &scratch.stack, offset)
        };
        let copies = variables.iter().zip(scratch.outer_variables.iter().map(copy));
        // Compare them all first: two names may stand for one place.
        let changed: Vec<_> = copies
            .filter(|(it, copy)| self.read(**it).is_some_and(|old| old.words != copy.words))
            .collect();
        if changed.iter().any(|&(&variable, _)| self.is_in_use(variable)) {
            let message = "the statement is still using this variable, so it cannot be changed here; `step` first";
            return Err(failure(FaultKind::Ordinary, message));
        } else if !changed.is_empty() && effects != Effects::Allowed {
            return Err(failure(FaultKind::Effect, "this would change a variable"));
        }
        for (variable, copy) in changed {
            if let Some(task) = self.state.tasks.get_mut(variable.task) {
                task.stack[variable.offset..][..copy.words.len()].copy_from_slice(copy.words);
            }
        }
        Ok(())
    }

    /// Between turns, ends an evaluation that is over its budget or has been interrupted.
    pub(crate) fn heed_budget(&mut self) -> bool {
        let Some(progress) = self.probe.evaluation.as_mut().filter(|it| it.gave_up.is_none())
        else {
            return false;
        };
        progress.gave_up = if self.interrupt.take(Interrupt::STOP) != 0 {
            Some(FaultKind::Interrupt)
        } else {
            (self.state.tasks.executed() > progress.limit).then_some(FaultKind::Ordinary)
        };
        let gave_up = progress.gave_up.is_some();
        if gave_up {
            self.unwind_all();
        }
        gave_up
    }
}
