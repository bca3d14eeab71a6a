//! The exact point at which a task stands in its code, and what the compiler lets a debugger change there.

use super::{FIRST_SITE_ORDINAL, Inspector, TICK, Variable};
use crate::tasks::{Phase, Task};
use cove_lang::ir::{Code, Point, Visibility};
use cove_lang::layout::{Layout, Shape};

impl Inspector<'_> {
    /// There is none for a task that will run no more of its innermost frame.
    fn point_of(&self, task: &Task) -> Option<(&Code, Point)> {
        let at =
            task.activations().next().filter(|_| !matches!(task.phase, Phase::Unwinding(_)))?;
        let (index, pc) = self.context.code.locate(at.id());
        let (loaded, tasks, moment) =
            (&self.context.code.loaded[index as usize], &self.context.tasks, self.moment);
        let is_fresh = task.edge.arrival == tasks.executed_by(task);
        let from = task.edge.from.checked_sub(loaded.first_id).filter(|_| is_fresh);
        // The moment of an event tells which site raised it.
        let is_at_event = task.number == tasks.current.number && moment >> TICK == tasks.clock();
        let passed = match (moment as u16).checked_sub(FIRST_SITE_ORDINAL) {
            _ if !task.is_running() => usize::MAX,
            Some(ordinal) if is_at_event => usize::from(ordinal / 2) + 1,
            _ => 0,
        };
        Some((&loaded.code, Point { pc, from, passed }))
    }

    /// Whether the current task has made a write whose event is still to come.
    pub(crate) fn is_mid_write(&self) -> bool {
        self.point_of(&self.context.tasks.current)
            .is_some_and(|(code, point)| code.is_mid_write(point))
    }

    /// Whether running code would be misled if a variable were given another value now. Only the
    /// innermost frame of a task can be: the others stand at calls.
    pub(crate) fn is_in_use(&self, variable: Variable) -> bool {
        let (layout, Some(task)) =
            (self.context.layouts.get(variable.ty), self.context.tasks.get(variable.task))
        else {
            return false;
        };
        let slot = variable.offset.checked_sub(task.frame).filter(|_| !self.is_plain(layout));
        slot.zip(self.point_of(task)).is_some_and(|(slot, (code, point))| {
            let is_user =
                |at: cove_lang::ir::Position| self.routine_at(code, at.scope).1 == Visibility::User;
            code.relies_on(point, slot as u32..slot as u32 + layout.words, is_user)
        })
    }

    /// Whether each of its words means the same whatever the others hold.
    fn is_plain(&self, layout: &Layout) -> bool {
        match &layout.shape {
            Shape::Struct(record) => {
                record.fields.iter().all(|it| self.is_plain(self.context.layouts.get(it.ty)))
            }
            shape => matches!(
                shape,
                Shape::Unit | Shape::Bool | Shape::Int | Shape::Float | Shape::Duration
            ),
        }
    }
}
