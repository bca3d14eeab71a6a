//! Operators and assignment.

use super::Checker;
use super::finish::Obligation;
use crate::diagnostic::Diagnostic;
use crate::hir::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::source::Span;
use crate::syntax::ast;
use crate::types::{Builtin, Type};

/// An operator's spelling, and the types that it works on. None are listed if it works on all.
#[derive(Clone, Copy)]
pub(super) struct Operator(&'static str, &'static [Builtin]);

const SIGNED: &[Builtin] = &[Builtin::Int, Builtin::Float, Builtin::Duration];
const NUMBERS: &[Builtin] = &[Builtin::Int, Builtin::Float];
const ORDERED: &[Builtin] = &[Builtin::Int, Builtin::Float, Builtin::Duration, Builtin::String];

fn operator(op: BinaryOp) -> Operator {
    match op {
        BinaryOp::Add => Operator("+", SIGNED),
        BinaryOp::Subtract => Operator("-", SIGNED),
        BinaryOp::Multiply => Operator("*", NUMBERS),
        BinaryOp::Divide => Operator("/", NUMBERS),
        BinaryOp::Remainder => Operator("%", NUMBERS),
        BinaryOp::Equal => Operator("==", &[]),
        BinaryOp::NotEqual => Operator("!=", &[]),
        BinaryOp::Less => Operator("<", ORDERED),
        BinaryOp::LessOrEqual => Operator("<=", ORDERED),
        BinaryOp::Greater => Operator(">", ORDERED),
        BinaryOp::GreaterOrEqual => Operator(">=", ORDERED),
        BinaryOp::Is => Operator("is", &[Builtin::Vector]),
        BinaryOp::And => Operator("&&", &[Builtin::Bool]),
        BinaryOp::Or => Operator("||", &[Builtin::Bool]),
    }
}

fn is_arithmetic(op: BinaryOp) -> bool {
    use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
    matches!(op, Add | Subtract | Multiply | Divide | Remainder)
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &ast::Expr, span: Span) -> Expr {
        let mut operand = self.infer(operand);
        let ty = self.shallow(operand.ty);
        let ty = match (op, &operand.kind) {
            (UnaryOp::Not, _) => self.operands_of(Type::BOOL, "!", &mut [&mut operand], span),
            (_, &ExprKind::Scalar(bits)) if ty != Type::BOOL => {
                let bits = if ty == Type::FLOAT { bits ^ (1 << 63) } else { bits.wrapping_neg() };
                return Expr::new(ExprKind::Scalar(bits), ty, span);
            }
            _ if ty == Type::ANY || ty == Type::NEVER => {
                return Expr::vague(vec![operand], ty, "negate", span);
            }
            _ => self.require_operator(Operator("-", SIGNED), ty, span),
        };
        Expr::new(ExprKind::Unary(op, operand.into()), ty, span)
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Expr {
        let operator = operator(op);
        let mut left = self.infer(left);
        let want = self.like(left.ty, span);
        let mut right = self.expr(right, want);
        let shared = match op {
            BinaryOp::And | BinaryOp::Or => {
                self.operands_of(Type::BOOL, operator.0, &mut [&mut left, &mut right], span)
            }
            _ => self.operands(operator, &mut left, &mut right, span),
        };
        let ty = if is_arithmetic(op) { shared } else { Type::BOOL };
        if shared == Type::NEVER || (shared == Type::ANY && !operator.1.is_empty()) {
            let doing = format!("apply `{}` to", operator.0);
            return Expr { ty, ..Expr::vague(vec![left, right], shared, &doing, span) };
        }
        Expr::new(ExprKind::Binary(op, left.into(), right.into()), ty, span)
    }

    /// Brings two operands to one type that the operator works on, and gives it.
    fn operands(
        &mut self,
        operator: Operator,
        left: &mut Expr,
        right: &mut Expr,
        span: Span,
    ) -> Type {
        let (first, second) = (self.shallow(left.ty), self.shallow(right.ty));
        if first == Type::NEVER || second == Type::NEVER {
            _ = self.unify(first, second);
            return Type::NEVER;
        }
        if (first == Type::ANY || self.fit(right, first).is_err())
            && self.fit(left, second).is_err()
        {
            let help = self
                .mismatch_help(first, second, span)
                .or_else(|| self.mismatch_help(second, first, span));
            let (symbol, first, second) = (operator.0, self.blame(first), self.blame(second));
            let message =
                format!("`{symbol}` needs two values of one type, not `{first}` and `{second}`");
            return self
                .fail(Diagnostic {
                    help,
                    ..Diagnostic::error("cove::type::operator", span, message)
                })
                .ty;
        }
        let shared = self.shallow(left.ty);
        self.require_operator(operator, shared, span)
    }

    /// For an operator that works on the one type `ty`.
    fn operands_of(
        &mut self,
        ty: Type,
        symbol: &str,
        operands: &mut [&mut Expr],
        span: Span,
    ) -> Type {
        for operand in operands {
            if self.fit(operand, ty).is_err() {
                let (wanted, found) = (self.blame(ty), self.blame(operand.ty));
                let message = format!("`{symbol}` works on `{wanted}`, not on `{found}`");
                return self.error("cove::type::operator", span, message).ty;
            }
        }
        ty
    }

    /// Gives `ty`, if the operator works on it or may yet turn out to.
    pub(super) fn require_operator(&mut self, operator: Operator, ty: Type, span: Span) -> Type {
        let Operator(symbol, types) = operator;
        let builtin = self.program.types.as_builtin(ty).map(|(builtin, _)| builtin);
        if types.is_empty() || ty == Type::ANY || builtin.is_some_and(|it| types.contains(&it)) {
            return ty;
        }
        if self.is_unsolved(ty) {
            self.obligations.push(Obligation::Operator(operator, ty, span));
            return ty;
        }
        let message = format!("`{symbol}` does not work on `{}`", self.blame(ty));
        let names: Vec<_> = types.iter().map(|builtin| format!("`{}`", builtin.name())).collect();
        let help = match (symbol, builtin) {
            ("+", Some(Builtin::String)) => "join strings with holes, as in \"{a}{b}\"".into(),
            _ => format!("it works on {}", names.join(", ")),
        };
        self.fail(Diagnostic::error("cove::type::operator", span, message).help(help)).ty
    }

    pub(super) fn range(
        &mut self,
        start: &ast::Expr,
        end: &ast::Expr,
        inclusive: bool,
        span: Span,
    ) -> Expr {
        let (mut start, mut end) = (self.infer(start), self.infer(end));
        self.operands_of(
            Type::INT,
            if inclusive { ".." } else { "..<" },
            &mut [&mut start, &mut end],
            span,
        );
        let inclusive = Expr::new(ExprKind::Scalar(inclusive.into()), Type::BOOL, span);
        Expr::new(
            ExprKind::Struct(vec![start, end, inclusive]),
            self.builtin(Builtin::Range, &[]),
            span,
        )
    }

    pub(super) fn assign(
        &mut self,
        target: &ast::Expr,
        op: Option<BinaryOp>,
        value: &ast::Expr,
        span: Span,
    ) -> Expr {
        let mut target = self.infer(target);
        self.require_writable(&target, "this assignment");
        let (value, ty) = match op {
            None => (self.check(value, target.ty), self.shallow(target.ty)),
            Some(op) => {
                let mut value = self.infer(value);
                let ty = self.operands(operator(op), &mut target, &mut value, span);
                (value, ty)
            }
        };
        let is_place = matches!(target.root().kind, ExprKind::Local(_));
        if !is_place || ty == Type::NEVER || (ty == Type::ANY && op.is_some()) {
            return Expr {
                ty: Type::UNIT,
                ..Expr::vague(vec![target, value], Type::ANY, "change", span)
            };
        }
        Expr::new(ExprKind::Assign(target.into(), op, value.into()), Type::UNIT, span)
    }
}
