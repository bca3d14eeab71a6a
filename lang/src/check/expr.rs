//! Expressions, by their form.

use super::{Checker, Want};
use crate::hir::{Element, Expr, ExprKind};
use crate::source::Span;
use crate::syntax::ast::{self, Piece};
use crate::types::{Builtin, Type};

impl Checker<'_> {
    /// Checks an expression. `want` guides it, but whether the value fits is left to the caller.
    pub(super) fn expr(&mut self, expr: &ast::Expr, want: Want) -> Expr {
        use ast::ExprKind as E;
        let span = expr.span;
        let scalar = |bits, ty| Expr::new(ExprKind::Scalar(bits), ty, span);
        let mut checked = match &expr.kind {
            E::Error => Expr::never(Vec::new(), span),
            E::Unit => Expr::new(ExprKind::Unit, Type::UNIT, span),
            E::Bool(value) => scalar(u64::from(*value), Type::BOOL),
            E::Int(value) => scalar(*value as u64, Type::INT),
            E::Float(value) => scalar(value.to_bits(), Type::FLOAT),
            E::Duration(value) => scalar(*value as u64, Type::DURATION),
            E::String(pieces) => self.string(pieces, span, |_, hole| hole),
            E::Tagged(tag, pieces) => self.tagged(tag, pieces, span),
            E::Name(_) | E::Member(..) => self.path_value(expr, want),
            E::Array(elements) => self.array(elements, want, span),
            E::Call(call) => self.call(call, want, span),
            E::Try(operand) => self.try_operator(operand, span),
            E::Await(operand) => self.await_operator(operand, span),
            E::Unary(op, operand) => self.unary(*op, operand, span),
            E::Binary(op, left, right) => self.binary(*op, left, right, span),
            E::Range { start, end, inclusive } => self.range(start, end, *inclusive, span),
            E::Assign(target, op, value) => self.assign(target, *op, value, span),
            E::Block(block) => self.block(block, want),
            E::If(test, then, otherwise) => {
                self.if_else(test, then, otherwise.as_deref(), want, span)
            }
            E::Match(subject, arms) => self.match_arms(subject, arms, want, span),
            E::For(name, iterable, body) => self.for_loop(name, iterable, body, span),
            E::While(test, body) => self.while_loop(test, body, span),
            E::Scope(name, body) => self.scope(name, body, want, span),
            E::Return(operand) => self.return_from(operand.as_deref(), span),
            E::Break(operand) => self.break_from(operand.as_deref(), span),
            E::Continue => self.continue_loop(span),
            E::Lambda(lambda) => self.lambda(lambda, want, span),
        };
        if self.program.types.size(checked.ty) > Type::MAX_SIZE {
            checked.ty = self.refuse_size(span);
        }
        checked
    }

    /// A string literal. `fill` turns the value of each hole into what is rendered there.
    pub(super) fn string(
        &mut self,
        pieces: &[Piece],
        span: Span,
        fill: impl Fn(&mut Self, Expr) -> Expr,
    ) -> Expr {
        let mut part = |piece: &Piece| match piece {
            Piece::Text(text) => Expr::text(text.clone(), span),
            Piece::Hole(hole) => {
                let value = self.infer(hole);
                fill(self, value)
            }
        };
        match pieces {
            [] => Expr::text("".into(), span),
            [text @ Piece::Text(_)] => part(text),
            _ => Expr::new(
                ExprKind::Interpolate(pieces.iter().map(part).collect()),
                Type::STRING,
                span,
            ),
        }
    }

    fn array(&mut self, elements: &[ast::Expr], want: Want, span: Span) -> Expr {
        let expected = match self.firm(want).map(|ty| (ty, self.as_builtin(ty))) {
            Some((_, Some((Builtin::Array, args)))) => Some(args[0]),
            Some((Type::NEVER, _)) => Some(Type::NEVER),
            _ => None,
        };
        let tails: Vec<_> = elements.iter().map(Some).collect();
        let (values, shared) = self.siblings(
            &tails,
            expected.map_or(Want::Value, Want::Type),
            "cove::type::mismatch",
            |this, index, want| this.expr(&elements[index], want),
        );
        let element = match expected {
            Some(Type::ANY) => Type::ANY,
            Some(ty) if elements.is_empty() => ty,
            _ if shared != Type::NEVER => shared,
            _ => self.fresh(span),
        };
        let values = values.into_iter().map(|value| self.coerce(value, element));
        let values = values.map(|value| Element { value, spread: false }).collect();
        Expr::new(ExprKind::Array(values), self.builtin(Builtin::Array, &[element]), span)
    }
}

impl Expr {
    pub(super) fn text(text: crate::Name, span: Span) -> Expr {
        Expr::new(ExprKind::Text(text), Type::STRING, span)
    }
}
