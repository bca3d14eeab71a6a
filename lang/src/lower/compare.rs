//! Conditions, which are always lowered as jumps and never as values.

use super::builder::{Builder, Value};
use crate::hir::{self, BinaryOp, Expr, ExprKind};
use crate::ir::graph::BlockId;
use crate::ir::*;
use crate::layout::Shape;
use crate::types::Type;

/// The widest value that `==` compares word by word.
const MAX_COMPARED: u16 = 4;

impl Builder<'_> {
    /// Goes to `yes` or `no` by the value of a `Bool` expression.
    pub fn condition(&mut self, expr: &Expr, yes: BlockId, no: BlockId) {
        self.within(expr.span, |b| match &expr.kind {
            ExprKind::Scalar(bits) => b.jump(if *bits != 0 { yes } else { no }),
            ExprKind::Unary(hir::UnaryOp::Not, operand) => b.condition(operand, no, yes),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let undecided = b.label();
                match op {
                    BinaryOp::And => b.condition(left, undecided, no),
                    _ => b.condition(left, yes, undecided),
                }
                b.enter(undecided);
                b.condition(right, yes, no);
            }
            ExprKind::Binary(op, left, right) if expr.ty == Type::BOOL => {
                b.compare(*op, left, right, yes, no)
            }
            _ => {
                let answer = b.operand(expr);
                b.jump_if(answer, Test::Ne, 0, yes);
                b.jump(no);
            }
        });
    }

    fn compare(&mut self, op: BinaryOp, left: &Expr, right: &Expr, yes: BlockId, no: BlockId) {
        let left = self.stable(left, [right]);
        let (on_ints, on_floats) = match op {
            BinaryOp::Equal => return self.equals(left, right, yes, no),
            BinaryOp::NotEqual => return self.equals(left, right, no, yes),
            BinaryOp::Less => (Test::Lt, Test::FloatLt),
            BinaryOp::LessOrEqual => (Test::Le, Test::FloatLe),
            BinaryOp::Greater => (Test::Gt, Test::FloatGt),
            BinaryOp::GreaterOrEqual => (Test::Ge, Test::FloatGe),
            _ => (Test::Eq, Test::FloatEq),
        };
        let right = self.operand(right);
        self.test(if left.ty == Type::FLOAT { on_floats } else { on_ints }, left, right, yes);
        self.jump(no);
    }

    /// Goes to `yes` if two scalars or two strings pass a test, and on if not.
    fn test(&mut self, test: Test, a: Value, b: Value, yes: BlockId) {
        self.emit(match a.ty {
            Type::STRING => Instr::BranchText { test, a: a.srcs(), b: b.srcs(), to: yes.into() },
            _ => Instr::Branch { test, a: a.src(), b: b.src(), to: yes.into() },
        });
    }

    pub fn equals(&mut self, left: Value, right: &Expr, yes: BlockId, no: BlockId) {
        if let ExprKind::Case(case, payload) = &right.kind
            && payload.is_empty()
        {
            self.jump_if(left, Test::Eq, (*case).into(), yes);
            return self.jump(no);
        }
        let right = self.operand(right);
        if left.ty == Type::STRING {
            self.test(Test::Ne, left, right, no);
        } else if left.ty == Type::FLOAT {
            self.test(Test::FloatNe, left, right, no);
        } else if left.words <= MAX_COMPARED && self.is_its_bits(left.ty) {
            for offset in 0..left.words.min(right.words) {
                let (a, b) = (Src(left.slot + offset), Src(right.slot + offset));
                self.emit(Instr::Branch { test: Test::Ne, a, b, to: no.into() });
            }
        } else {
            let answer = self.prelude("equal", &[left.ty], &[left, right]);
            self.jump_if(answer, Test::Eq, 0, no);
        }
        self.jump(yes);
    }

    /// Whether values of a type are equal exactly when their words are.
    fn is_its_bits(&mut self, ty: Type) -> bool {
        let layout = self.program.layout(ty);
        match &layout.shape {
            _ if layout.words == 0 => true,
            Shape::Bool | Shape::Int | Shape::Duration => true,
            Shape::Struct(record) => record.fields.iter().all(|field| self.is_its_bits(field.ty)),
            Shape::Enum(choice) => {
                let mut parts: Vec<_> =
                    choice.cases.iter().flat_map(|c| &c.payload).map(|p| p.ty).collect();
                parts.sort_unstable();
                parts.dedup();
                parts.into_iter().all(|part| self.is_its_bits(part))
            }
            _ => false,
        }
    }
}
