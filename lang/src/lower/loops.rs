//! `while` and `for`. The test of a loop lies after its body, so a turn takes one jump.

use super::builder::{Builder, Dest, Value};
use super::frames::{Cleanup, Loop};
use super::inline::UNREACHABLE;
use super::places::{Access, Place, contains};
use crate::defs::Origin;
use crate::event::Event;
use crate::hir::{Block, Callee, Expr, ExprKind, LocalId, Part};
use crate::ir::graph::BlockId;
use crate::ir::*;
use crate::layout::{Shape, object};
use crate::source::Span;
use crate::types::{Builtin, Type};

/// A `for` loop, as a count from `counter` to `limit`.
struct Count {
    counter: Value,
    limit: Value,
    inclusive: bool,
    /// What the counter indexes, and the type of an element. Otherwise it is the variable itself.
    sequence: Option<(Value, Type)>,
}

impl Builder<'_> {
    pub fn while_loop(&mut self, condition: &Expr, body: &Block) {
        let (turn, again, done, exit) = (self.label(), self.label(), self.label(), self.label());
        if self.opens_frame() {
            // A breakpoint on the function needs a site that the later tests do not pass.
            self.in_loop(again, exit, |b| {
                b.statement_site();
                b.condition(condition, turn, done);
            });
        }
        self.jump(again);
        self.answer(turn, condition.span, true);
        self.in_loop(again, exit, |b| {
            b.block(body, Dest::Discard);
            b.enter(again);
            b.statement_site();
            b.condition(condition, turn, done);
        });
        self.answer(done, condition.span, false);
        self.enter(exit);
    }

    /// Whether the statement being lowered is the first of a function that a debugger can see.
    fn opens_frame(&self) -> bool {
        let first = self.frame.block(&self.frame.body).statements.first();
        self.frame.visibility != Visibility::Hidden && first.is_some_and(|it| it.span == self.span)
    }

    fn in_loop(&mut self, again: BlockId, exit: BlockId, lower: impl FnOnce(&mut Self)) {
        self.frame.loops.push(Loop { again, exit, cleanups: self.frame.cleanups.len() });
        lower(self);
        self.frame.loops.pop();
    }

    /// `break` or `continue`.
    pub fn leave_turn(&mut self, to: impl Fn(Loop) -> BlockId) {
        if let Some(&innermost) = self.frame.loops.last() {
            self.clean_up(innermost.cleanups);
            self.jump(to(innermost));
        }
    }

    pub fn for_loop(&mut self, id: LocalId, iterable: &Expr, body: &Block) {
        let (done, outer) = (self.label(), self.frame.cleanups.len());
        let count = match &iterable.kind {
            ExprKind::Struct(fields) if let ExprKind::Scalar(inclusive) = fields[2].kind => {
                let [counter, limit] = [0, 1].map(|end| self.evaluate(&fields[end], Access::Owned));
                Count { counter, limit, inclusive: inclusive != 0, sequence: None }
            }
            _ => match self.evaluate(iterable, Access::Owned) {
                range if self.is_builtin(range.ty, Builtin::Range) => self.count_range(range, done),
                collection => {
                    self.at(iterable.span, |b| b.read_site(collection));
                    self.count_elements(collection, body)
                }
            },
        };
        self.count(id, &count, iterable.span, body, done);
        self.clean_up(outer);
        self.frame.cleanups.truncate(outer);
    }

    /// Makes the end of any range inclusive, or goes to `done` if that would overflow.
    fn count_range(&mut self, range: Value, done: BlockId) -> Count {
        let [counter, limit, inclusive] = [0, 1, 2].map(|field| self.field_of(range, field));
        let ready = self.label();
        self.jump_if(inclusive, Test::Ne, 0, ready);
        self.jump_if(limit, Test::Eq, i64::MIN as u64, done);
        self.emit(Instr::ArithImm { op: Op::Sub, dst: limit.dst(), a: limit.src(), b: Imm(1) });
        self.enter(ready);
        Count { counter, limit, inclusive: true, sequence: None }
    }

    /// A loop reads its collection once. In the prelude, the call of the builtin has said so already.
    fn read_site(&mut self, collection: Value) {
        let event = match self.program.layout(collection.ty).shape {
            _ if self.program.origin(self.frame.routine.function) == Origin::Builtin => return,
            Shape::Array(_) => Event::ArrayRead,
            Shape::Vector(_) => Event::VectorRead,
            Shape::Map(..) => Event::MapRead,
            Shape::Set(_) => Event::SetRead,
            _ => return,
        };
        self.site(event, Some(collection.subject()), Some("for".into()));
    }

    fn count_elements(&mut self, collection: Value, body: &Block) -> Count {
        let (measured, element) = match self.program.layout(collection.ty).shape {
            Shape::Array(element) | Shape::Vector(element) => (collection, element),
            Shape::Set(element) => {
                (self.prelude("Set.toArray", &[element], &[collection]), element)
            }
            Shape::Map(key, value) => {
                let entry = self.builtin(Builtin::MapEntry, &[key, value]);
                (self.prelude("entriesOf", &[key, value], &[collection]), entry)
            }
            _ => (collection, Type::NEVER),
        };
        let counter = self.temporary(Type::INT);
        self.constant(counter.slot, 0);
        let (elements, limit);
        if self.is_builtin(collection.ty, Builtin::Vector) && self.may_change(body, element) {
            let loan = self.prelude("beginLoan", &[element], &[collection]);
            (elements, limit) = (self.field_of(loan, 0), self.field_of(loan, 1));
            self.frame.cleanups.push(Cleanup::Loan { vector: collection, elements, element });
        } else {
            (elements, limit) = (measured, self.temporary(Type::INT));
            self.load(limit, measured, object::LENGTH);
        }
        Count { counter, limit, inclusive: false, sequence: Some((elements, element)) }
    }

    fn count(&mut self, id: LocalId, count: &Count, head: Span, body: &Block, done: BlockId) {
        let &Count { counter, limit, inclusive, sequence } = count;
        let (turn, again, exit) = (self.label(), self.label(), self.label());
        let test = if inclusive { Test::Gt } else { Test::Ge };
        self.emit(Instr::Branch { test, a: counter.src(), b: limit.src(), to: done.into() });
        self.answer(turn, head, true);
        self.within(self.span, |b| {
            let item = match sequence {
                None => counter,
                Some((_, Type::NEVER)) => return b.fault(UNREACHABLE),
                Some((sequence, element)) => {
                    let item = b.temporary(element);
                    // Only a debugger can shorten the sequence.
                    b.get(item, sequence, counter, exit);
                    item
                }
            };
            b.declare(id, Place::of(item, Access::Owned), Role::Local);
            b.in_loop(again, exit, |b| b.block(body, Dest::Discard));
        });
        self.enter(again);
        self.statement_site();
        let counter = InOut(counter.slot);
        self.emit(Instr::Loop { inclusive, counter, limit: limit.src(), to: turn.into() });
        self.answer(done, head, false);
        self.enter(exit);
    }

    /// Whether running `body` could change a vector of `element`s.
    fn may_change(&mut self, body: &Block, element: Type) -> bool {
        contains(Part::Block(body), |expr| {
            let ExprKind::Call(callee, _) = &expr.kind else { return false };
            let Callee::Function(id, type_args) = callee else { return true };
            let function = &self.program.defs.functions[*id];
            let mutates = self.program.mutates_receiver(*id);
            match self.program.origin(*id) {
                Origin::Host => function.has_body,
                Origin::Builtin if mutates => {
                    type_args.first().is_none_or(|&ty| self.ty(ty) == element)
                }
                Origin::Builtin => {
                    function.name.starts_with("snapshot") || self.program.calls_back(*id)
                }
                _ => true,
            }
        })
    }
}
