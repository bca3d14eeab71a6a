//! The end of a body: the checks that had to wait for inference, and the final types.

use super::Checker;
use super::operators::Operator;
use crate::defs::TraitId;
use crate::diagnostic::{Diagnostic, UNSATISFIED_BOUND};
use crate::hir::{Argument, Block, Body, Callee, Expr, ExprKind, LocalId, Pattern};
use crate::source::Span;
use crate::types::{Builtin, Type, TypeKind};
use hashbrown::HashSet;

/// Something that must hold of a type that may still be open.
pub(super) enum Obligation {
    Bound(Type, TraitId, Span),
    Operator(Operator, Type, Span),
    /// The type is that of a new `Shared`.
    Shareable(Type, Span),
}

impl Checker<'_> {
    pub(super) fn finish(
        &mut self,
        params: Vec<LocalId>,
        mut defaults: Vec<Option<Expr>>,
        mut block: Block,
    ) -> Body {
        std::mem::take(&mut self.obligations).into_iter().for_each(|it| self.discharge(it));
        self.close_mentions();
        self.refuse_open_variables();
        let mut lambdas = std::mem::take(&mut self.lambdas);
        if !self.inference.variables.is_empty() {
            for lambda in lambdas.values_mut() {
                self.close(&mut lambda.result, lambda.span);
                self.close_block(&mut lambda.block);
            }
            defaults.iter_mut().flatten().for_each(|default| self.close_expr(default));
            self.close_block(&mut block);
        }
        let mut locals = std::mem::take(&mut self.locals.all);
        locals.values_mut().for_each(|local| self.close(&mut local.ty, local.span));
        Body { locals, lambdas, params, defaults, block }
    }

    fn discharge(&mut self, obligation: Obligation) {
        match obligation {
            Obligation::Operator(operator, ty, span) => {
                let ty = self.shallow(ty);
                if ty != Type::NEVER {
                    self.require_operator(operator, ty, span);
                }
            }
            Obligation::Shareable(cell, span) => {
                let cell = self.deep(cell, span);
                let refusal = self.program.check_shareable(cell, span).err();
                self.diagnostics.extend(refusal.map(|error| *error));
            }
            Obligation::Bound(ty, bound, span) => {
                let ty = self.shallow(ty);
                let is_met = match self.kind(ty) {
                    TypeKind::Open(_) | TypeKind::Any | TypeKind::Never => true,
                    TypeKind::Named(id, _) if Builtin::of(*id).is_some() => {
                        self.program.is_snapshot(bound) && self.method(ty, "snapshot").is_some()
                    }
                    _ => self.conforms(ty, bound),
                };
                if !is_met {
                    let name = self.blame(ty);
                    let bound = &self.program.defs.traits[bound].name;
                    let message = format!(
                        "this call needs a type that conforms to `{bound}`, and `{name}` does not"
                    );
                    self.error(UNSATISFIED_BOUND, span, message);
                }
            }
        }
    }

    /// Reports what was never settled. What was excused becomes `()`, which no value contradicts.
    fn refuse_open_variables(&mut self) {
        let mut reported = HashSet::new();
        for variable in &mut self.inference.variables {
            let is_wrong =
                variable.solution.is_none() && !variable.is_excused && !self.inference.is_too_large;
            variable.solution.get_or_insert(Type::UNIT);
            if is_wrong && reported.insert(variable.span) {
                let help = match &variable.binding {
                    Some(name) => format!("write the type of `{name}` where it is declared"),
                    None => "bind it with a `let` that has a type".into(),
                };
                let message = "nothing settles the whole type of this";
                let error = Diagnostic::error("cove::type::unconstrained", variable.span, message);
                self.diagnostics.push(error.help(help));
            }
        }
    }

    pub(super) fn close(&mut self, ty: &mut Type, span: Span) {
        if self.program.types.is_open(*ty) {
            *ty = self.deep(*ty, span);
        }
    }

    fn close_block(&mut self, block: &mut Block) {
        block.statements.iter_mut().for_each(|statement| self.close_expr(&mut statement.value));
    }

    fn close_pattern(&mut self, pattern: &mut Pattern) {
        match pattern {
            Pattern::Wildcard | Pattern::Bind(_) => {}
            Pattern::Equals(value) => self.close_expr(value),
            Pattern::Case(_, inner) => inner.iter_mut().for_each(|inner| self.close_pattern(inner)),
        }
    }

    fn close_expr(&mut self, expr: &mut Expr) {
        use ExprKind as E;
        self.close(&mut expr.ty, expr.span);
        match &mut expr.kind {
            E::Unit | E::Scalar(_) | E::Text(_) | E::Local(_) | E::Lambda(_) | E::Continue => {}
            E::Function(_, generics) => {
                generics.iter_mut().for_each(|ty| self.close(ty, expr.span))
            }
            E::Interpolate(parts) if let Some(html) = self.open_holes.remove(&expr.span) => {
                let mut hole = parts.remove(0);
                self.close_expr(&mut hole);
                *expr = self.markup_of(hole, html);
            }
            E::Interpolate(parts) | E::Struct(parts) | E::Case(_, parts) | E::Fault(parts, _) => {
                parts.iter_mut().for_each(|part| self.close_expr(part));
            }
            E::Field(inner, _)
            | E::Unary(_, inner)
            | E::Try(inner)
            | E::Box(inner)
            | E::Unbox(inner) => {
                self.close_expr(inner);
            }
            E::Return(operand) | E::Break(operand) => {
                operand.iter_mut().for_each(|it| self.close_expr(it))
            }
            E::Array(elements) => elements.iter_mut().for_each(|it| self.close_expr(&mut it.value)),
            E::Call(callee, arguments) => {
                match callee {
                    Callee::Function(_, generics) => {
                        generics.iter_mut().for_each(|ty| self.close(ty, expr.span))
                    }
                    Callee::Value(value) => self.close_expr(value),
                }
                for argument in arguments {
                    if let Argument::Value(value) | Argument::Var(value) = argument {
                        self.close_expr(value);
                    }
                }
            }
            E::Binary(_, left, right) | E::Assign(left, _, right) => {
                self.close_expr(left);
                self.close_expr(right);
            }
            E::Block(block) | E::Scope(_, block) => self.close_block(block),
            E::If(test, then, otherwise) => {
                self.close_expr(test);
                std::iter::once(then).chain(otherwise).for_each(|block| self.close_block(block));
            }
            E::Match(subject, arms) => {
                self.close_expr(subject);
                for arm in arms {
                    self.close_pattern(&mut arm.pattern);
                    self.close_block(&mut arm.body);
                }
            }
            E::While(head, body) | E::For(_, head, body) => {
                self.close_expr(head);
                self.close_block(body);
            }
        }
    }
}
