//! Expressions that choose what runs next: blocks, `if`, `match`, `?`, `scope` and the jumps.

use super::assemble::MIN_LADDER;
use super::builder::{Builder, Dest, Value};
use super::frames::Cleanup;
use super::places::{Access, Place};
use crate::event::Event;
use crate::hir::{Arm, Block, ERR, Expr, ExprKind, LocalId, Pattern, Statement};
use crate::ir::graph::{BlockId, NodeKind};
use crate::ir::*;
use crate::layout::Shape;
use crate::source::Span;
use crate::types::{Builtin, Type};
use hashbrown::HashSet;
use std::collections::BTreeMap;

/// The cases of `Option` and `Result`, besides [`ERR`].
pub(super) const NONE: u32 = 0;
pub(super) const SOME: u32 = 1;
const OK: u32 = 0;

impl Builder<'_> {
    /// Lowers an expression that hands its destination on to its parts, or has no use for one.
    /// Tells whether `expr` was such.
    pub fn control(&mut self, expr: &Expr, ty: Type, dest: Dest) -> bool {
        match &expr.kind {
            ExprKind::If(..) | ExprKind::Match(..)
                if ty == Type::UNIT && !matches!(dest, Dest::Discard) =>
            {
                self.control(expr, ty, Dest::Discard);
                self.end_without_value(expr.span, dest);
            }
            ExprKind::Block(block) => self.block(block, dest),
            ExprKind::If(condition, then, otherwise) => {
                self.choose(condition, then, otherwise.as_ref(), dest)
            }
            ExprKind::Match(subject, arms) => self.match_arms(subject, arms, dest),
            ExprKind::Return(None) => self.leave(Value::UNIT),
            ExprKind::Return(Some(value)) if self.frame.cleanups.is_empty() => {
                self.expr(value, Dest::Return)
            }
            ExprKind::Return(Some(value)) => {
                let value = self.operand(value);
                self.leave(value);
            }
            ExprKind::Break(value) => {
                value.iter().for_each(|value| self.expr(value, Dest::Discard));
                self.leave_turn(true);
            }
            ExprKind::Continue => self.leave_turn(false),
            ExprKind::Fault(operands, message) => {
                operands.iter().for_each(|operand| self.expr(operand, Dest::Discard));
                self.fault(message);
            }
            _ => return false,
        }
        true
    }

    pub fn block(&mut self, block: &Block, dest: Dest) {
        let leaving = self.point_of_no_return(block);
        let pending = leaving.is_some().then(|| self.frame.cleanups.clone());
        self.within(block.span, |b| {
            for (index, statement) in block.statements.iter().enumerate() {
                if let Some((_, over)) = leaving.clone().filter(|&(first, _)| first == index) {
                    b.end_loans_early(over);
                }
                let is_tail = block.has_tail && index + 1 == block.statements.len();
                let is_unit = statement.value.ty == Type::UNIT;
                b.at(statement.span, |b| {
                    b.statement(statement, if is_tail && !is_unit { dest } else { Dest::Discard })
                });
            }
            b.end_without_value(block.span, dest);
        });
        if let Some(pending) = pending {
            self.frame.cleanups = pending;
        }
    }

    /// Returns `()` at the closing brace, if control gets there and `dest` says to return.
    fn end_without_value(&mut self, span: Span, dest: Dest) {
        if matches!(dest, Dest::Return) && self.current.is_some() {
            let braced = self.program.sources.text(span).ends_with('}');
            let span = if braced { Span { start: span.end - 1, ..span } } else { span };
            let ty = if self.frame.result == Type::UNIT { Type::UNIT } else { Type::NEVER };
            self.at(span, |b| b.leave(Value { ty, ..Value::UNIT }));
        }
    }

    fn statement(&mut self, statement: &Statement, dest: Dest) {
        // A `while` stops at each test instead.
        if !matches!(statement.value.kind, ExprKind::While(..)) {
            self.statement_site();
        }
        match statement.binds {
            Some(id) => {
                let place = self.locate(&statement.value);
                // The value may have been Never, which says nothing of the variable's size.
                let ty = self.ty(self.frame.body.locals[id].ty);
                let place = if place.ty == ty {
                    place
                } else {
                    Place::of(self.temporary(ty), Access::Owned)
                };
                self.bind(id, place);
            }
            None => self.expr(&statement.value, dest),
        }
    }

    pub fn statement_site(&mut self) {
        if self.span.start < self.span.end {
            self.site(Event::Statement, None, None);
            if self.frame.visibility == Visibility::User {
                self.push(NodeKind::Barrier);
            }
        }
    }

    /// Enters the block that a test has chosen.
    pub fn answer(&mut self, block: BlockId, condition: Span, answer: bool) {
        self.enter(block);
        let words = SubjectWords::Scattered(vec![Word::Constant(answer.into())]);
        self.at(condition, |b| {
            b.site(Event::Branch, Some(Subject { ty: Type::BOOL, words }), None)
        });
    }

    fn choose(&mut self, condition: &Expr, then: &Block, otherwise: Option<&Block>, dest: Dest) {
        let (yes, no, end) = (self.label(), self.label(), self.label());
        self.condition(condition, yes, no);
        self.answer(yes, condition.span, true);
        self.block(then, dest);
        self.jump(end);
        self.answer(no, condition.span, false);
        otherwise.inspect(|block| self.block(block, dest));
        self.join(end, dest);
    }

    fn join(&mut self, end: BlockId, dest: Dest) {
        if !matches!(dest, Dest::Return) {
            self.enter(end);
        }
    }

    fn match_arms(&mut self, subject: &Expr, arms: &[Arm], dest: Dest) {
        let place = self.locate(subject);
        let constant = arms.iter().all(|arm| is_constant(&arm.pattern));
        let subject = self.read(place, if constant { Access::Mutable } else { Access::Owned });
        let access = self.access_to_payload(place, subject);
        let cases = match &self.program.layout(subject.ty).shape {
            Shape::Enum(choice) => choice.cases.len(),
            _ => 0,
        };
        let (end, mut settled) = (self.label(), HashSet::new());
        let chosen: Vec<_> = arms.iter().map(|_| self.label()).collect();
        self.shortcut(subject, arms, &chosen, cases);
        for (arm, chosen) in arms.iter().zip(chosen) {
            let next = self.label();
            self.within(arm.span, |b| {
                let mut bindings = Vec::new();
                match &arm.pattern {
                    Pattern::Case(case, payload) => {
                        // When earlier arms took every other case, this is the one.
                        if settled.len() + 1 != cases || settled.contains(case) {
                            b.jump_if(subject, Test::Ne, (*case).into(), next);
                        }
                        b.enter(chosen);
                        b.test_payload(subject, *case, payload, next, &mut bindings);
                        if payload.iter().all(|p| matches!(p, Pattern::Wildcard | Pattern::Bind(_)))
                        {
                            settled.insert(*case);
                        }
                    }
                    pattern => {
                        b.test_pattern(subject, pattern, next, &mut bindings);
                        b.enter(chosen);
                    }
                }
                b.site(Event::Arm, None, None);
                bindings.into_iter().for_each(|(id, value)| b.bind(id, Place::of(value, access)));
                b.block(&arm.body, dest);
            });
            self.jump(end);
            self.enter(next);
        }
        self.fault("no arm of this `match` fits the value");
        self.join(end, dest);
    }

    /// If the arms start with many tags or small numbers, jumps straight to the one that is `chosen`,
    /// by a ladder of tests that assembly makes into a table.
    fn shortcut(&mut self, subject: Value, arms: &[Arm], chosen: &[BlockId], cases: usize) {
        let key = |arm: &Arm| match &arm.pattern {
            Pattern::Case(case, _) => Some(i64::from(*case)),
            Pattern::Equals(Expr { kind: ExprKind::Scalar(bits), ty: Type::INT, .. }) => {
                Some(*bits as i64)
            }
            _ => None,
        };
        let (mut targets, mut keyed) = (BTreeMap::new(), 0);
        for key in arms.iter().map_while(key) {
            targets.entry(key).or_insert(chosen[keyed]);
            keyed += 1;
        }
        let (Some((&low, _)), Some((&high, _))) =
            (targets.first_key_value(), targets.last_key_value())
        else {
            return;
        };
        let is_dense = high.abs_diff(low) < (targets.len() as u64 * 4).max(128);
        let other = arms.get(keyed).map(|arm| &arm.pattern);
        let missed = match other {
            _ if targets.len() < MIN_LADDER || !is_dense => return,
            Some(Pattern::Wildcard | Pattern::Bind(_)) => chosen[keyed],
            None if targets.len() == cases => targets[&high],
            _ => return,
        };
        for key in low..=high {
            self.jump_if(subject, Test::Eq, key as u64, *targets.get(&key).unwrap_or(&missed));
        }
        self.jump(missed);
    }

    fn test_pattern(
        &mut self,
        value: Value,
        pattern: &Pattern,
        no: BlockId,
        bindings: &mut Vec<(LocalId, Value)>,
    ) {
        match pattern {
            Pattern::Wildcard => {}
            Pattern::Bind(id) => bindings.push((*id, value)),
            Pattern::Equals(expected) => {
                let yes = self.label();
                self.within(expected.span, |b| b.equals(value, expected, yes, no));
                self.enter(yes);
            }
            Pattern::Case(case, payload) => {
                self.jump_if(value, Test::Ne, (*case).into(), no);
                self.test_payload(value, *case, payload, no, bindings);
            }
        }
    }

    fn test_payload(
        &mut self,
        value: Value,
        case: u32,
        payload: &[Pattern],
        no: BlockId,
        bindings: &mut Vec<(LocalId, Value)>,
    ) {
        for (index, pattern) in payload.iter().enumerate() {
            let part = self.payload_of(value, case, index);
            self.test_pattern(part, pattern, no, bindings);
        }
    }

    /// `operand?`: returns its failure, or finds what it holds.
    pub fn propagate(&mut self, operand: &Expr) -> Place {
        let place = self.locate(operand);
        let value = self.read(place, Access::Mutable);
        let is_result = self.is_builtin(value.ty, Builtin::Result);
        let success = if is_result { OK } else { SOME };
        self.unless_case(value, success, |b| {
            if is_result {
                let error = b.payload_of(value, ERR, 0);
                b.site(Event::ErrPropagated, Some(error.subject()), None);
                if value.ty == b.frame.result { b.leave(value) } else { b.leave_with_error(error) }
            } else {
                let result = b.result_slots();
                b.complete_case(result, NONE);
                b.leave(result);
            }
        });
        let access = self.access_to_payload(place, value);
        let payload = Place::of(self.payload_of(value, success, 0), access);
        Place::of(self.read(payload, Access::Immutable), access.min(Access::Immutable))
    }

    /// How variable the payload is of an enum that was read from `place`. A debugger can give a variable
    /// of the user's another case at any statement or call, so its payload is never left in place.
    fn access_to_payload(&self, place: Place, read: Value) -> Access {
        match place.access {
            _ if place.home != Home::Slot(read.slot) => Access::Owned,
            Access::Immutable if self.is_in_user_code() => Access::Mutable,
            access => access,
        }
    }

    /// Lowers a seldom-taken way out, for when `value` is not of this case.
    fn unless_case(&mut self, value: Value, case: u32, leave: impl FnOnce(&mut Self)) {
        let (failed, passed) = (self.cold_label(), self.label());
        self.jump_if(value, Test::Eq, case.into(), passed);
        self.enter(failed);
        self.within(self.span, leave);
        self.enter(passed);
    }

    fn leave_with_error(&mut self, error: Value) {
        let result = self.result_slots();
        let slot = self.payload_of(result, ERR, 0).slot;
        self.copy(slot, error);
        self.complete_case(result, ERR);
        self.leave(result);
    }

    pub fn scope_block(&mut self, id: LocalId, block: &Block, out: Value) {
        let name = self.temporary(Type::STRING);
        self.literal(name, Literal::Text(self.frame.body.locals[id].name.clone()));
        let scope = self.prelude("openScope", &[], &[name]);
        self.frame.cleanups.push(Cleanup::Scope(scope));
        self.within(self.span, |b| {
            b.bind(id, Place::of(scope, Access::Immutable));
            b.block(block, if out.ty == Type::UNIT { Dest::Discard } else { Dest::Slot(out.slot) });
        });
        self.frame.cleanups.pop();
        let error = match self.program.types.as_builtin(self.frame.result) {
            Some((Builtin::Result, &[_, error])) => error,
            _ => Type::NEVER,
        };
        let failure = self.prelude("closeScope", &[error], &[scope]);
        if error != Type::NEVER {
            self.unless_case(failure, NONE, |b| {
                let error = b.payload_of(failure, SOME, 0);
                b.site(Event::ErrPropagated, Some(error.subject()), None);
                b.leave_with_error(error);
            });
        }
    }
}

/// Whether testing a pattern runs none of the program.
fn is_constant(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Wildcard | Pattern::Bind(_) => true,
        Pattern::Equals(value) => matches!(value.kind, ExprKind::Scalar(_) | ExprKind::Text(_)),
        Pattern::Case(_, payload) => payload.iter().all(is_constant),
    }
}
