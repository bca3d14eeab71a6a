//! Running a function in a stopped machine, on variables of its frames.
//!
//! The program's tasks are set aside, and the function gets a main task of its own in the same heap.
//! Its parameters are all `var`, and refer to copies of the variables beneath its first frame.
//!
//! Invariant: an evaluation without effects leaves no trace but garbage. Writing to an older object,
//! to a variable, or through the host is refused, and every count is put back.

use crate::code::CodeTable;
use crate::context::Context;
use crate::fault::{Fault, FaultKind, Halt, Outcome};
use crate::heap::{Cell, Counts, Tracer};
use crate::inspect::{Inspector, View};
use crate::interrupt::Interrupt;
use crate::tasks::{Tasks, Variable};
use crate::value::Value;
use cove_lang::types::Type;
use std::rc::Rc;

/// An evaluation's tasks are numbered from here, clear of the program's.
const FIRST_TASK: u64 = crate::host::FIRST_EVALUATION_TASK;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    /// Gives up after this many instructions.
    Refused {
        budget: u64,
    },
    Allowed,
}

pub(crate) struct Evaluator {
    /// During an evaluation, the program's own tasks; otherwise those of the last evaluation.
    other_tasks: Box<Tasks>,
    progress: Option<Progress>,
    /// The variables under the program's locks whose cells the evaluation has written to.
    outdated: Vec<Variable>,
}

struct Progress {
    /// The count of instructions at which to give up.
    limit: u64,
    gave_up: Option<FaultKind>,
    /// What is put back afterwards.
    counts: Option<Counts>,
    wake_below: u64,
}

pub(crate) fn failure(kind: FaultKind, message: impl Into<String>) -> Rc<Fault> {
    Rc::new(Fault { kind, message: message.into(), task: FIRST_TASK, trace: Vec::new() })
}

impl Evaluator {
    pub fn new() -> Evaluator {
        let other_tasks = Box::new(Tasks::idle(FIRST_TASK, None));
        Evaluator { other_tasks, progress: None, outdated: Vec::new() }
    }

    pub fn is_active(&self) -> bool {
        self.progress.is_some()
    }

    /// Sets the program aside, and gives the arguments that refer to copies of `variables`.
    pub fn begin(
        &mut self,
        context: &mut Context,
        variables: &[Variable],
        effects: Effects,
    ) -> Result<Vec<u64>, Rc<Fault>> {
        let tasks = &mut *self.other_tasks;
        tasks.reset();
        self.outdated.clear();
        tasks.current.clear_outer_variables();
        for &variable in variables {
            let value = context.tasks.read(&context.layouts, variable);
            let value = value.ok_or_else(|| failure(FaultKind::Ordinary, "that task has ended"))?;
            let copied = tasks.current.push_outer_variable(value);
            copied.map_err(|_| failure(FaultKind::Ordinary, "these variables are too large"))?;
        }
        let (limit, counts) = match effects {
            Effects::Refused { budget } => {
                let counts = context.heap.counts();
                context.heap.seal_all();
                (tasks.executed().saturating_add(budget), Some(counts))
            }
            Effects::Allowed => (u64::MAX, None),
        };
        let wake_below = std::mem::take(&mut context.wake_below);
        self.progress = Some(Progress { limit, gave_up: None, counts, wake_below });
        context.is_evaluating = true;
        std::mem::swap(&mut context.tasks, tasks);
        Ok(context.tasks.current.outer_variables().map(|it| it.offset as u64).collect())
    }

    /// The variable that has a `Shared`'s value while one of the program's tasks holds it.
    fn lent_to(&self, cell: Cell) -> Option<Variable> {
        let holder = self.other_tasks.get(cell.state()).filter(|_| self.is_active())?;
        holder.locks().find(|(held, _)| held.0 == cell.0).map(|(_, variable)| variable)
    }

    /// What a `Shared` holds, whoever holds its lock.
    pub fn contents<'a>(&'a self, context: &'a Context, cell: Cell) -> Value<'a> {
        let is_lent = self.lent_to(cell).is_some_and(|it| !self.outdated.contains(&it));
        let tasks = if is_lent { &self.other_tasks } else { &context.tasks };
        View { layouts: &context.layouts, tasks }.contents(cell)
    }

    /// Writes to a `Shared` without its lock. A holder gets the value with the other assignments.
    pub fn set_contents(
        &mut self,
        context: &mut Context,
        cell: Cell,
        words: &[u64],
    ) -> Result<(), Halt> {
        if context.heap.is_sealed(cell.serial()) {
            return Err(Halt::effect("change a `Shared`"));
        }
        match self.lent_to(cell) {
            Some(variable) => self.outdated.push(variable),
            None if cell.state() == 0 => {}
            None => return Err(Halt::fault("this `Shared` is just being locked; `step` first")),
        }
        cell.set_value(&mut context.heap, words);
        Ok(())
    }

    /// Between turns, ends an evaluation that is over its budget or has been interrupted.
    pub fn heed_budget(&mut self, tasks: &mut Tasks, interrupt: &Interrupt) -> bool {
        let Some(progress) = self.progress.as_mut().filter(|it| it.gave_up.is_none()) else {
            return false;
        };
        progress.gave_up = if interrupt.take(Interrupt::STOP) != 0 {
            Some(FaultKind::Interrupt)
        } else {
            (tasks.executed() > progress.limit).then_some(FaultKind::Ordinary)
        };
        progress.gave_up.inspect(|_| tasks.abort()).is_some()
    }

    /// Brings the program back, and gives the type and the words of the result.
    pub fn end(&mut self, context: &mut Context) -> Result<(Type, Vec<u64>), Rc<Fault>> {
        let progress = self.progress.take().expect("an evaluation has begun");
        std::mem::swap(&mut context.tasks, &mut self.other_tasks);
        progress.counts.inspect(|&counts| context.heap.set_counts(counts));
        (context.is_evaluating, context.heap.seal, context.wake_below) =
            (false, 0, progress.wake_below);
        context.find_stack();
        let tasks = &self.other_tasks;
        let (kind, message) =
            match (tasks.current.result(&context.layouts), &tasks.outcome, progress.gave_up) {
                (Some(value), ..) => return Ok((value.layout.ty, value.words.to_vec())),
                (_, Some(Outcome::Faulted(fault)), _) => return Err(fault.clone()),
                (_, Some(Outcome::Exited(_)), _) => {
                    (FaultKind::Ordinary, "an evaluation cannot end the run")
                }
                (.., Some(FaultKind::Interrupt)) => (FaultKind::Interrupt, "interrupted"),
                _ => (FaultKind::Ordinary, "this takes too long to be evaluated automatically"),
            };
        Err(failure(kind, message))
    }

    /// After the end, those of `variables` whose copies have changed, with their new words; if they may.
    pub fn assignments(
        &self,
        program: &Inspector,
        variables: &[Variable],
        effects: Effects,
    ) -> Result<Vec<(Variable, Vec<u64>)>, Rc<Fault>> {
        let Some(task) = self.other_tasks.get(FIRST_TASK) else { return Ok(Vec::new()) };
        let copies =
            task.outer_variables().map(|it| &task.stack[it.offset..][..program.width_of(it.ty)]);
        let has_changed = |&(it, copy): &(Variable, &[u64])| {
            program.read(it).is_some_and(|old| old.words != copy)
        };
        // All are compared before any is written, since two names may stand for one place.
        let Context { tasks, layouts, .. } = program.context;
        let holders = self.outdated.iter().filter_map(|it| tasks.get(it.task));
        let locks =
            holders.flat_map(|task| task.locks()).filter(|it| self.outdated.contains(&it.1));
        let lent = locks.map(|(cell, variable)| (variable, cell.0.contents(layouts)));
        let all = variables.iter().copied().zip(copies).chain(lent);
        let changed: Vec<_> =
            all.filter(has_changed).map(|(it, words)| (it, words.to_vec())).collect();
        if changed.iter().any(|&(variable, _)| program.is_in_use(variable)) {
            let message = "the statement is still using this variable, so it cannot be changed here; `step` first";
            Err(failure(FaultKind::Ordinary, message))
        } else if !changed.is_empty() && effects != Effects::Allowed {
            Err(failure(FaultKind::Effect, "this would change a variable"))
        } else {
            Ok(changed)
        }
    }

    pub fn trace(&mut self, code: &CodeTable, tracer: &mut Tracer) {
        if self.is_active() {
            self.other_tasks.trace(code, tracer);
        }
    }
}
