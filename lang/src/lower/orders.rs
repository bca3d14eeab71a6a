//! Telling from its text that a comparison is a strict weak order and has no effect.
//!
//! Any stable sort gives the same result with such a one, so `sorted` may leave out calls of it.

use super::frames::Frame;
use crate::Program;
use crate::defs::Version;
use crate::hir::{BinaryOp, Expr, ExprKind, LocalId, Statement};
use crate::ir::InstanceId;
use crate::types::Type;

/// The fields that lead from a parameter to what is compared.
type Key = Vec<u32>;

/// The two parameters of the comparison.
struct Operands([LocalId; 2]);

impl Program {
    /// Whether a function of two values compares them by one key, or by one after another.
    pub fn is_plain_order(&mut self, instance: InstanceId, version: Version) -> bool {
        let Ok(frame) = Frame::new(self, instance, version) else { return false };
        let params = frame.lambda(&frame.body).map_or(&frame.body.params, |it| &it.params);
        let &[a, b] = &params[..] else { return false };
        Operands([a, b]).is_order(&frame.block(&frame.body).statements)
    }
}

impl Operands {
    fn is_order(&self, statements: &[Statement]) -> bool {
        let Some((first, later)) = statements.split_first() else { return false };
        let ExprKind::If(test, then, otherwise) = &first.value.kind else {
            return self.ordering_key(statements).is_some();
        };
        let (then, otherwise) = match (&then.statements[..], otherwise, later) {
            (then, Some(otherwise), []) => (then, &otherwise.statements[..]),
            (then @ [only], None, _) if matches!(only.value.kind, ExprKind::Return(_)) => {
                (then, later)
            }
            _ => return false,
        };
        let (key, differ, tie) = match self.comparison(test) {
            Some((BinaryOp::NotEqual, key)) => (key, then, otherwise),
            Some((BinaryOp::Equal, key)) => (key, otherwise, then),
            _ => return false,
        };
        self.ordering_key(differ) == Some(key) && self.is_order(tie)
    }

    /// The key of a block that is just `a.key < b.key`, or the like.
    fn ordering_key(&self, statements: &[Statement]) -> Option<Key> {
        let [Statement { binds: None, value, .. }] = statements else { return None };
        let value = if let ExprKind::Return(Some(value)) = &value.kind { value } else { value };
        let (op, key) = self.comparison(value)?;
        matches!(op, BinaryOp::Less | BinaryOp::Greater).then_some(key)
    }

    /// An operator between the same part of the two parameters. `Float`s are left out for their NaNs.
    fn comparison(&self, expr: &Expr) -> Option<(BinaryOp, Key)> {
        let ExprKind::Binary(op, left, right) = &expr.kind else { return None };
        let ((a, key), (b, other)) = (part_of_local(left)?, part_of_local(right)?);
        let is_total = [Type::INT, Type::DURATION, Type::STRING].contains(&left.ty);
        (is_total && key == other && (self.0 == [a, b] || self.0 == [b, a])).then_some((*op, key))
    }
}

fn part_of_local(expr: &Expr) -> Option<(LocalId, Key)> {
    match &expr.kind {
        &ExprKind::Local(id) => Some((id, Key::new())),
        ExprKind::Field(whole, field) => {
            let (id, mut key) = part_of_local(whole)?;
            key.push(*field);
            Some((id, key))
        }
        _ => None,
    }
}
