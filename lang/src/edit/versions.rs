//! What the edits so far have done, by version, so that the past can run as it ran.

use crate::Program;
use crate::defs::{FunctionId, TypeDefId, Version};
use crate::hir::LambdaId;
use crate::ir::RoutineId;
use crate::source::{SourceId, Span};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Edits {
    /// The functions that have moved without changing their text: from where, and to where.
    pub moves: BTreeMap<(SourceId, u32), (Span, Span)>,
    /// See [`Program::superseded`].
    pub superseded: Vec<SourceId>,
    /// For the body that a function was given at a version, what the closures of the one before became.
    pub closures: HashMap<(FunctionId, Version), BTreeMap<LambdaId, LambdaId>>,
    /// The functions that no name leads to any more. Old code may still call them.
    pub retired: HashMap<FunctionId, Retirement>,
    /// Oldest first.
    pub redirections: Vec<Redirection>,
}

#[derive(Clone)]
pub(crate) struct Retirement {
    pub since: Version,
    /// The functions that the same edit added.
    pub newcomers: Rc<[FunctionId]>,
}

/// A trait's method has come to lead to another function for some type.
pub(crate) struct Redirection {
    pub since: Version,
    pub ty: TypeDefId,
    pub method: FunctionId,
    pub before: FunctionId,
}

impl Program {
    /// The sources in which a function has been edited or moved away, oldest first.
    pub fn superseded(&self) -> &[SourceId] {
        &self.edits.superseded
    }

    /// Whether a function has another body at one version than it has at the other.
    pub fn edited_between(&self, function: FunctionId, older: Version, newer: Version) -> bool {
        older != newer && self.edition(function, older) != self.edition(function, newer)
    }

    /// Whether the text that a function was given at `version` is no longer the program's at `now`.
    pub fn is_outdated(&self, function: FunctionId, version: Version, now: Version) -> bool {
        self.edited_between(function, version, now)
            || self.edits.retired.get(&function).is_some_and(|it| it.since <= now)
    }

    /// Where a function or a closure is written, if a call of it at `now` would run text that is out of date.
    pub fn outdated_text(&self, routine: RoutineId, now: Version) -> Option<Span> {
        let routine = &self.lowered.routines[routine];
        let function = routine.function;
        let Some(made) = routine.lambda else {
            return self
                .is_outdated(function, now, now)
                .then(|| self.defs.functions[function].name_span);
        };
        let (version, id) = self.closure_at(function, made, now);
        let (_, body) = &self.bodies[&function][self.edition(function, version)];
        self.is_outdated(function, version, now).then(|| self.current_span(body.lambdas[id].span))
    }

    /// What a trait's `method` runs for a type at `version`.
    pub(crate) fn implementation_at(
        &self,
        ty: TypeDefId,
        method: FunctionId,
        version: Version,
    ) -> Option<FunctionId> {
        let later = &self.edits.redirections[self.redirections_by(version)..];
        let next = later.iter().find(|it| (it.ty, it.method) == (ty, method));
        next.map(|it| it.before).or_else(|| self.defs.implementation(ty, method))
    }

    /// How many redirections there have been up to a version.
    pub(crate) fn redirections_by(&self, version: Version) -> usize {
        self.edits.redirections.partition_point(|it| it.since <= version)
    }

    /// Where the text of `span` is in the newest source, if it lies in a function whose text has not
    /// changed. Any other span stays as it is.
    pub fn current_span(&self, mut span: Span) -> Span {
        while let Some((_, &(old, new))) =
            self.edits.moves.range(..=(span.source, span.start)).next_back()
            && old.contains(span)
        {
            let moved = |offset| offset - old.start + new.start;
            span = Span { source: new.source, start: moved(span.start), end: moved(span.end) };
        }
        span
    }
}
