//! Variables that outlast a run, as those of a prompt do.
//!
//! They lie beneath the main task's first frame, where a `var` parameter can refer to them. Frames
//! cannot move, so each run leaves some room there for variables that are added while it is stopped.

use super::Variable;
use crate::native::Value;
use crate::value::Parts;
use crate::{MAIN_TASK, Machine};
use cove_lang::ir::InstanceId;
use cove_lang::types::Type;

/// In words.
const SPARE_ROOM: usize = 256;

impl Machine {
    /// Makes a call of `entry` the main task, once the last run has ended. Its parameters refer to
    /// `variables`.
    pub fn start_entry(&mut self, entry: InstanceId, variables: &[Variable]) {
        let addresses: Vec<u64> = variables.iter().map(|variable| variable.offset as u64).collect();
        self.start_with_words(entry, &addresses);
    }

    /// Adds variables of zeros, if there is room. The last is an `Int` that counts how many of the others
    /// have been given a value. During a run, the caller has gone through
    /// [`Machine::change`].
    pub fn add_variables(&mut self, types: &[Type]) -> Option<Vec<Variable>> {
        let width = |ty: Type| self.layouts.get(ty).words as usize;
        let (mut offset, has_ended) = (self.end_of_variables(), self.outcome().is_some());
        let end = offset + types.iter().map(|&ty| width(ty)).sum::<usize>();
        let task = self.state.tasks.get_mut(MAIN_TASK)?;
        if end > task.base {
            has_ended.then(|| task.move_base(end).ok())??;
        }
        task.stack[offset..end].fill(0);
        let mut add = |&ty: &Type| {
            let variable = Variable { task: MAIN_TASK, offset, ty };
            task.outer_variables.push((ty, offset));
            offset += width(ty);
            variable
        };
        let variables: Vec<_> = types.iter().map(&mut add).collect();
        let (&counter, counted) = variables.split_last()?;
        self.probe.bound_after.remove(&counter.offset);
        self.probe
            .bound_after
            .extend(counted.iter().zip(0..).map(|(it, index)| (it.offset, (counter, index))));
        Some(variables)
    }

    /// Whether such a variable is there, and has been given a value.
    pub(super) fn is_bound(&self, variable: Variable) -> bool {
        let main = self.state.tasks.get(MAIN_TASK);
        let exists =
            main.is_some_and(|it| it.outer_variables.contains(&(variable.ty, variable.offset)));
        let count = |counter| self.outer_variable(counter).map_or(0, |it| it.get::<usize>());
        exists
            && self
                .probe
                .bound_after
                .get(&variable.offset)
                .is_some_and(|&(counter, index)| count(counter) > index)
    }

    /// Adds a variable that holds what the last run returned or, if that `is_wrapped`, its one part;
    /// and after it an `Int` that holds 1.
    pub fn keep_result(&mut self, is_wrapped: bool) -> Option<Vec<Variable>> {
        let whole = self.result()?;
        let value = if is_wrapped { Parts::of(&self.layouts, whole).next()? } else { whole };
        let (ty, words) = (value.layout.ty, [value.words, &[1]].concat());
        let variables = self.add_variables(&[ty, Type::INT])?;
        let stack = &mut self.state.tasks.get_mut(MAIN_TASK)?.stack;
        stack[variables[0].offset..][..words.len()].copy_from_slice(&words);
        Some(variables)
    }

    /// The value of such a variable, unless the machine has gone back to before it was added.
    pub fn outer_variable(&self, variable: Variable) -> Option<Value<'_>> {
        (variable.offset < self.end_of_variables()).then(|| self.read(variable))?
    }

    /// The main task has no frames, and is about to be given its first.
    pub(crate) fn leave_room_for_variables(&mut self) {
        let end = self.end_of_variables();
        let task = &mut self.state.tasks.current;
        // Without room for this there is none for a frame either, and that is the fault to report.
        _ = task.move_base(end + SPARE_ROOM);
    }

    fn end_of_variables(&self) -> usize {
        let last = self.state.tasks.get(MAIN_TASK).and_then(|task| task.outer_variables.last());
        last.map_or(0, |&(ty, offset)| offset + self.layouts.get(ty).words as usize)
    }
}
