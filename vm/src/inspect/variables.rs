//! The variables of frames and of prompts.
//!
//! Invariant: a [`LiveVariable`] holds a whole value, which the collector knows of, for as long as its
//! epoch lasts.

use super::{Frame, Inspector};
use crate::tasks::{Activation, MAIN, Task, Variable};
use cove_lang::Name;
use cove_lang::ir::{self, Home, Role, ScopeId, ScopeKind};
use cove_lang::source::Span;

/// A variable that has been found to exist.
#[derive(Clone, Copy)]
pub struct LiveVariable {
    variable: Variable,
    epoch: u64,
}

impl LiveVariable {
    pub fn variable(self) -> Variable {
        self.variable
    }
}

pub struct Local {
    pub name: Name,
    pub role: Role,
    pub declared: Span,
    /// Where the frame's code declares it. A prompt's variable has no such place.
    pub scope: Option<ScopeId>,
    pub live: LiveVariable,
}

impl Inspector<'_> {
    /// The variables in scope in a frame that is live now, the newest first.
    pub fn locals(&self, frame: &Frame) -> Vec<Local> {
        let local = |(scope, declared): (ScopeId, &ir::Variable)| {
            let (name, role, live) =
                (declared.name.clone(), declared.role, self.live_in(frame, declared)?);
            Some(Local { name, role, declared: declared.span, scope: Some(scope), live })
        };
        self.declared_in(frame).filter_map(local).collect()
    }

    /// The one of those that is declared at `scope`.
    pub fn local(&self, frame: &Frame, scope: ScopeId) -> Option<LiveVariable> {
        self.live_in(frame, self.declared_in(frame).find(|it| it.0 == scope)?.1)
    }

    /// A variable of a prompt, if it has been given a value.
    pub fn outer(&self, variable: Variable) -> Option<LiveVariable> {
        self.context.tasks.get(MAIN)?.is_bound(variable).then(|| self.live(variable))
    }

    /// Where a variable is, if it has a value and the machine has not moved since it was found.
    pub(crate) fn resolve(&self, live: LiveVariable) -> Option<Variable> {
        (live.epoch == self.epoch && !self.is_unbound(live.variable)).then_some(live.variable)
    }

    /// Whether it holds zeros in place of a value, as one of a prompt does until its `let` has run.
    fn is_unbound(&self, variable: Variable) -> bool {
        let task = self.context.tasks.get(variable.task);
        task.is_some_and(|it| it.has_outer_variable(variable) && !it.is_bound(variable))
    }

    fn live(&self, variable: Variable) -> LiveVariable {
        LiveVariable { variable, epoch: self.epoch }
    }

    fn declared_in(&self, frame: &Frame) -> impl Iterator<Item = (ScopeId, &ir::Variable)> {
        let code = self.loaded_code(frame.code).filter(|_| self.is_current(frame));
        let mut next = frame.scope;
        std::iter::from_fn(move || {
            let ScopeKind::Variable { variable, outer } = &code?.scopes[next].kind else {
                return None;
            };
            Some((std::mem::replace(&mut next, *outer), variable))
        })
    }

    fn live_in(&self, frame: &Frame, declared: &ir::Variable) -> Option<LiveVariable> {
        let ip = self.context.code.loaded[frame.code as usize].instruction(frame.pc);
        let at = Activation { ip, frame: frame.base?, depth: 0 };
        Some(self.live(self.whole_variable(self.context.tasks.get(frame.task)?, at, declared)?))
    }

    /// Between two sites a variable may be half made, or dead and so unknown to the collector.
    fn whole_variable(
        &self,
        task: &Task,
        at: Activation,
        declared: &ir::Variable,
    ) -> Option<Variable> {
        let context = self.context;
        let offsets = &context.layouts.get(declared.ty).references;
        if let (Home::Slot(start), false) = (declared.home, offsets.is_empty()) {
            let (slots, count) =
                task.references(&context.code, at, context.tasks.executed_by(task));
            let is_traced =
                |offset: &u32| slots[..count].binary_search(&(start + *offset as u16)).is_ok();
            if !offsets.iter().all(is_traced) {
                return None;
            }
        }
        let offset = task.offset_of(at.frame, declared.home);
        Some(Variable { task: task.number, offset, ty: declared.ty })
    }

    /// The variable that `code` declares at `scope`, if it is in scope in the call at `depth` of a task.
    pub(super) fn local_in_scope(
        &self,
        task: u64,
        depth: u64,
        code: u32,
        scope: ScopeId,
    ) -> Option<Variable> {
        let task = self.context.tasks.get(task)?;
        let at = task.activations().find(|at| at.depth < depth)?;
        let (_, pc) = Some(self.context.code.locate(at.id())).filter(|it| it.0 == code)?;
        let code = self.context.code.compiled(code);
        let is_here = task.number == self.current_task() && at.frame == task.frame;
        let position = is_here.then(|| self.position_of_stop()).flatten();
        let mut around = code.scopes_around(position.unwrap_or(code.positions[pc as usize]).scope);
        let is_in_scope =
            around.any(|it| it == scope) && at.depth + u64::from(code.scopes[scope].depth) == depth;
        let variable = self.whole_variable(task, at, is_in_scope.then(|| code.variable(scope))??);
        variable.filter(|&it| !self.is_unbound(it))
    }
}
