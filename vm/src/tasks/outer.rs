//! Outer variables: those that lie beneath a task's first frame, where a `var` parameter can refer to
//! them. A prompt's variables are such, and so are the copies that an evaluation works on.
//!
//! Frames cannot move, so each run leaves some room for variables that are added while it is stopped.

use super::{Phase, Status, Task, Variable};
use crate::fault::Halt;
use crate::layouts::Layouts;
use crate::value::Value;
use cove_lang::types::Type;

/// In words.
const SPARE_ROOM: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct OuterVariable {
    pub ty: Type,
    pub offset: usize,
    /// Until it has been given a value, it holds zeros, which are no value of most types. It has one
    /// once the `Int` at this offset is above this number.
    bound_after: Option<(usize, u64)>,
}

impl Task {
    pub fn outer_variables(&self) -> impl Iterator<Item = Variable> {
        self.outer_variables.iter().map(|it| Variable {
            task: self.number,
            offset: it.offset,
            ty: it.ty,
        })
    }

    fn outer_variable(&self, variable: Variable) -> Option<&OuterVariable> {
        let index = self.outer_variables.partition_point(|it| it.offset < variable.offset);
        let here =
            self.outer_variables[index..].iter().take_while(|it| it.offset == variable.offset);
        here.filter(|it| it.ty == variable.ty && variable.task == self.number).last()
    }

    pub fn has_outer_variable(&self, variable: Variable) -> bool {
        self.outer_variable(variable).is_some()
    }

    /// Whether an outer variable is there, and has been given a value.
    pub fn is_bound(&self, variable: Variable) -> bool {
        self.outer_variable(variable).is_some_and(|it| {
            it.bound_after.is_none_or(|(counter, index)| self.stack[counter] > index)
        })
    }

    /// Adds a variable that holds `value`. The task has no frames.
    pub fn push_outer_variable(&mut self, value: Value) -> Result<(), Halt> {
        let offset = self.base;
        self.move_base(offset + value.words.len())?;
        crate::heap::copy_words(&mut self.stack[offset..self.base], value.words);
        self.outer_variables.push(OuterVariable { ty: value.layout.ty, offset, bound_after: None });
        Ok(())
    }

    pub fn clear_outer_variables(&mut self) {
        self.outer_variables.clear();
        self.base = 0;
    }

    /// Adds variables that have no values yet, if there is room; and after them an `Int`, by which the
    /// code that binds them counts how far it has come. More room can be made only if the run `has_ended`.
    pub fn declare_outer_variables(
        &mut self,
        layouts: &Layouts,
        types: &[Type],
        has_ended: bool,
    ) -> Option<Vec<Variable>> {
        let width = |ty: Type| layouts.get(ty).words as usize;
        let (mut offset, first) = (self.end_of_variables(layouts), self.outer_variables.len());
        let counter = offset + types.iter().map(|&ty| width(ty)).sum::<usize>();
        if counter >= self.base {
            has_ended.then(|| self.clear_frames())?;
            self.move_base(counter + 1).ok()?;
        }
        self.stack[offset..=counter].fill(0);
        for (&ty, index) in types.iter().zip(0..) {
            self.outer_variables.push(OuterVariable {
                ty,
                offset,
                bound_after: Some((counter, index)),
            });
            offset += width(ty);
        }
        self.outer_variables.push(OuterVariable { ty: Type::INT, offset, bound_after: None });
        Some(self.outer_variables().skip(first).collect())
    }

    /// The task has no frames, and is about to be given its first.
    pub fn leave_room_for_variables(&mut self, layouts: &Layouts) {
        // Without room for this there is none for a frame either, and that is the fault to report.
        _ = self.move_base(self.end_of_variables(layouts) + SPARE_ROOM);
    }

    fn end_of_variables(&self, layouts: &Layouts) -> usize {
        self.outer_variables.last().map_or(0, |it| it.offset + layouts.get(it.ty).words as usize)
    }

    /// Says where the frames, of which there are none, will start.
    fn move_base(&mut self, base: usize) -> Result<(), Halt> {
        self.reserve(base)?;
        // The last result lay at the old base.
        (self.base, self.frame, self.phase) = (base, base, Phase::Ended(Status::Cancelled));
        Ok(())
    }
}
