//! Which variables a statement can name, worked out from the checked body alone.
//!
//! A debugger needs this for a condition on a statement that has not been compiled yet.

use crate::defs::{FunctionId, Version};
use crate::hir::{Body, ExprKind, LocalId, Part, Pattern};
use crate::source::Span;
use crate::{Name, Program, Variable};

impl Program {
    /// Newest first. Their types may mention the function's type parameters.
    pub fn variables_at(
        &mut self,
        function: FunctionId,
        version: Version,
        at: Span,
    ) -> Vec<(Name, Variable)> {
        let Ok(body) = self.body(function, version) else { return Vec::new() };
        let holds = |span: Span| self.current_span(span).contains(at);
        let mut visible = body.params.clone();
        let closures: Vec<_> =
            body.lambdas.iter().map(|(_, it)| it).filter(|it| holds(it.span)).collect();
        visible.extend(closures.iter().flat_map(|closure| &closure.params));
        for root in closures.iter().map(|closure| &closure.block).chain([&body.block]) {
            Part::Block(root).walk(&mut |part| match part {
                Part::Block(block) if holds(block.span) => {
                    let before = block
                        .statements
                        .iter()
                        .filter(|it| self.current_span(it.span).end <= at.start);
                    visible.extend(before.filter_map(|statement| statement.binds));
                }
                Part::Block(_) => {}
                Part::Expr(expr) => match &expr.kind {
                    ExprKind::For(local, _, block) | ExprKind::Scope(local, block)
                        if holds(block.span) =>
                    {
                        visible.push(*local)
                    }
                    ExprKind::Match(_, arms) => {
                        arms.iter()
                            .filter(|arm| holds(arm.body.span))
                            .for_each(|arm| bindings(&arm.pattern, &mut visible));
                    }
                    _ => {}
                },
            });
        }
        visible.sort_by_key(|&id| std::cmp::Reverse(body.locals[id].span));
        let innermost = closures.into_iter().max_by_key(|closure| closure.span.start);
        let is_lost = |id: LocalId| {
            innermost.is_some_and(|it| {
                !it.span.contains(body.locals[id].span) && !it.captures.contains(&id)
            })
        };
        visible.into_iter().map(|id| describe(&body, id, is_lost(id))).collect()
    }
}

fn describe(body: &Body, id: LocalId, is_lost: bool) -> (Name, Variable) {
    let local = &body.locals[id];
    (local.name.clone(), if is_lost { Variable::NotCaptured } else { Variable::Writable(local.ty) })
}

fn bindings(pattern: &Pattern, found: &mut Vec<LocalId>) {
    match pattern {
        Pattern::Bind(local) => found.push(*local),
        Pattern::Case(_, payload) => payload.iter().for_each(|inner| bindings(inner, found)),
        Pattern::Wildcard | Pattern::Equals(_) => {}
    }
}
