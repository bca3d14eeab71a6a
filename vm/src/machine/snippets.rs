//! Running compiled text in a paused machine: as an evaluation, or as an entry at a prompt.
//!
//! A snippet is a function whose parameters are all `var`: first the variables that it mentions, then
//! those that it declares, and then a count of how many of those it has bound.

use super::fiber::Running;
use super::{Machine, Paused};
use crate::context::Context;
use crate::evaluation::{Effects, failure};
use crate::fault::{Fault, FaultKind, Halt};
use crate::heap::Cell;
use crate::inspect::{LiveVariable, MirrorKey, Variable};
use crate::tasks::MAIN;
use crate::value::Parts;
use cove_lang::CheckedSnippet;
use cove_lang::ir::InstanceId;
use cove_lang::types::Type;
use std::rc::Rc;

const NOT_IN_SCOPE: &str = "a variable of this text is no longer in scope";

impl Machine {
    /// The snippet's instance and its arguments, if those exist and have the types that it takes.
    fn arguments_for(
        &self,
        snippet: &CheckedSnippet,
        mentioned: &[LiveVariable],
        declared: &[Variable],
    ) -> Option<(InstanceId, Vec<Variable>)> {
        let (inspector, main) = (self.inspect(), self.context.tasks.get(MAIN)?);
        let declared = declared.iter().map(|&it| main.has_outer_variable(it).then_some(it));
        let all: Vec<_> = mentioned
            .iter()
            .map(|&it| inspector.resolve(it))
            .chain(declared)
            .collect::<Option<_>>()?;
        let (instance, params, _) = self.callable(snippet.function).ok()?;
        let fits = mentioned.len() == snippet.variables.len()
            && all.iter().map(|it| (it.ty, true)).eq(params);
        fits.then_some((instance, all))
    }

    /// What a `Shared` holds, for a snippet that does not lock it.
    pub(crate) fn shared_contents(&self, cell: Cell) -> Vec<u64> {
        self.evaluator.contents(&self.context, cell).words.to_vec()
    }

    pub(crate) fn set_shared_contents(&mut self, cell: Cell, words: &[u64]) -> Result<(), Halt> {
        self.evaluator.set_contents(&mut self.context, cell, words)
    }
}

impl Paused<'_> {
    /// Runs a snippet to its end, and gives a mirror of its result. With effects, the caller has gone
    /// through [`Paused::change`].
    pub fn evaluate(
        &mut self,
        snippet: &CheckedSnippet,
        mentioned: &[LiveVariable],
        declared: &[Variable],
        effects: Effects,
    ) -> Result<MirrorKey, Rc<Fault>> {
        let call = self.arguments_for(snippet, mentioned, declared);
        let (instance, variables) =
            call.ok_or_else(|| failure(FaultKind::Ordinary, NOT_IN_SCOPE))?;
        let machine = &mut *self.0;
        let arguments = machine.evaluator.begin(&mut machine.context, &variables, effects)?;
        machine.fiber.forget_last_request();
        machine.begin_main(instance, &arguments);
        // SAFETY: it is evaluating, and `machine` is not used meanwhile.
        unsafe { Running::new(machine) }.schedule();
        let result = machine.evaluator.end(&mut machine.context);
        for (variable, words) in
            machine.evaluator.assignments(&machine.inspect(), &variables, effects)?
        {
            if let Some(task) = machine.context.tasks.get_mut(variable.task) {
                task.stack[variable.offset..][..words.len()].copy_from_slice(&words);
            }
        }
        result.map(|(ty, words)| self.mirrors().copy(ty, words))
    }

    /// Makes a snippet the main task, in place of the last run. All its variables are the prompt's.
    pub fn start_entry(
        &mut self,
        snippet: &CheckedSnippet,
        mentioned: &[LiveVariable],
        declared: &[Variable],
    ) {
        let is_outer = |it: &Variable| {
            self.context.tasks.get(MAIN).is_some_and(|main| main.has_outer_variable(*it))
        };
        let call =
            self.arguments_for(snippet, mentioned, declared).filter(|it| it.1.iter().all(is_outer));
        let call =
            call.map(|(instance, all)| (instance, all.iter().map(|it| it.offset as u64).collect()));
        self.0.start_call(snippet.function, call.ok_or_else(|| Halt::fault(NOT_IN_SCOPE)));
    }

    /// Adds variables of a prompt, which have no values yet, and after them the count of those that have.
    /// During a run there may be no room, and the caller has gone through [`Paused::change`].
    pub fn declare_variables(&mut self, types: &[Type]) -> Option<Vec<Variable>> {
        let has_ended = self.outcome().is_some();
        let Context { tasks, layouts, .. } = &mut self.0.context;
        tasks.get_mut(MAIN)?.declare_outer_variables(layouts, types, has_ended)
    }

    /// Declares a variable, and binds it to what the last run returned or, if that `is_wrapped`, to its
    /// one part.
    pub fn keep_result(&mut self, is_wrapped: bool) -> Option<Vec<Variable>> {
        let Context { tasks, layouts, .. } = &self.context;
        let whole = tasks.result(layouts)?;
        let value = if is_wrapped { Parts::of(layouts, whole).next()? } else { whole };
        let (ty, words) = (value.layout.ty, [value.words, &[1]].concat());
        let variables = self.declare_variables(&[ty])?;
        let stack = &mut self.0.context.tasks.get_mut(MAIN)?.stack;
        stack[variables[0].offset..][..words.len()].copy_from_slice(&words);
        Some(variables)
    }
}
