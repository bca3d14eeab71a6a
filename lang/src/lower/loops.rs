//! `while` and `for`. The test of a loop lies after its body, so a turn takes one jump.

use super::builder::{Builder, Dest, Value};
use super::frames::{Cleanup, Frame, Loan, Loop};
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
use std::ops::Range;

/// A `for` loop, as a count from `counter` to `limit`.
struct Count {
    counter: Value,
    limit: Value,
    inclusive: bool,
    /// What the counter indexes, and the type of an element. Otherwise it is the variable itself.
    sequence: Option<(Value, Type)>,
    source: Source,
}

/// Where the sequence of a `for` loop comes from.
#[derive(Clone, Copy)]
enum Source {
    /// It is the collection, or there is none.
    Itself,
    Loan(Loan),
    Batches {
        collection: Value,
        batch: Value,
        element: Type,
    },
}

impl Count {
    fn loan(&self) -> Option<Loan> {
        if let Source::Loan(loan) = self.source { Some(loan) } else { None }
    }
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
            b.poll(b.frame.routine.function);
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
        self.frame.loops.push(Loop {
            again,
            exit,
            cleanups: self.frame.cleanups.len(),
            loan: None,
        });
        self.callers.iter_mut().chain([&mut self.frame]).for_each(|it| it.has_looped = true);
        lower(self);
        self.frame.loops.pop();
    }

    /// `break` or `continue`.
    pub fn leave_turn(&mut self, breaks: bool) {
        let Some(&Loop { again, exit, cleanups, loan }) = self.frame.loops.last() else { return };
        self.clean_up(cleanups);
        let ended = loan.filter(|it| matches!(self.frame.cleanups[it.cleanup], Cleanup::Done));
        self.jump(if breaks { ended.map_or(exit, |it| it.ended) } else { again });
    }

    pub fn for_loop(&mut self, id: LocalId, iterable: &Expr, body: &Block) {
        let (done, outer) = (self.label(), self.frame.cleanups.len());
        let count = match &iterable.kind {
            ExprKind::Struct(fields) if let ExprKind::Scalar(inclusive) = fields[2].kind => {
                let [counter, limit] = [0, 1].map(|end| self.evaluate(&fields[end], Access::Owned));
                Count {
                    counter,
                    limit,
                    inclusive: inclusive != 0,
                    sequence: None,
                    source: Source::Itself,
                }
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
        if let Some(loan) = count.loan() {
            self.enter(loan.ended);
        }
    }

    /// Makes the end of any range inclusive, or goes to `done` if that would overflow.
    fn count_range(&mut self, range: Value, done: BlockId) -> Count {
        let [counter, limit, inclusive] = [0, 1, 2].map(|field| self.field_of(range, field));
        let ready = self.label();
        self.jump_if(inclusive, Test::Ne, 0, ready);
        self.jump_if(limit, Test::Eq, i64::MIN as u64, done);
        self.emit(Instr::ArithImm { op: Op::Sub, dst: limit.dst(), a: limit.src(), b: Imm(1) });
        self.enter(ready);
        Count { counter, limit, inclusive: true, sequence: None, source: Source::Itself }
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
        let (element, is_batched) = match self.program.layout(collection.ty).shape {
            Shape::Array(element) | Shape::Vector(element) => (element, false),
            Shape::Set(element) => (element, true),
            Shape::Map(key, value) => (self.builtin(Builtin::MapEntry, &[key, value]), true),
            _ => (Type::NEVER, false),
        };
        let counter = self.temporary(Type::INT);
        self.constant(counter.slot, 0);
        let (elements, limit, source);
        if is_batched {
            let batch = self.prelude("batchOf", &[collection.ty, element], &[collection, counter]);
            (elements, limit) = (self.field_of(batch, 0), self.field_of(batch, 1));
            source = Source::Batches { collection, batch, element };
        } else if self.is_builtin(collection.ty, Builtin::Vector) && self.may_change(body, element)
        {
            let loan = self.prelude("beginLoan", &[element], &[collection]);
            (elements, limit) = (self.field_of(loan, 0), self.field_of(loan, 1));
            source = Source::Loan(Loan { cleanup: self.frame.cleanups.len(), ended: self.label() });
            self.frame.cleanups.push(Cleanup::Loan { vector: collection, elements, element });
        } else {
            (elements, limit, source) = (collection, self.temporary(Type::INT), Source::Itself);
            self.load(limit, collection, object::LENGTH);
        }
        Count { counter, limit, inclusive: false, sequence: Some((elements, element)), source }
    }

    /// Takes the next batch of a map or a set and goes round again, unless the last has been walked.
    fn next_batch(&mut self, count: &Count, turn: BlockId, done: BlockId) {
        let Source::Batches { collection, batch, element } = count.source else { return };
        let next = self.field_of(batch, 2);
        self.jump_if(next, Test::Eq, 0, done);
        let args = [collection.into(), next.into()];
        self.call_prelude("batchOf", &[collection.ty, element], &args, Dest::Slot(batch.slot));
        self.constant(count.counter.slot, 0);
        self.jump(turn);
    }

    fn count(&mut self, id: LocalId, count: &Count, head: Span, body: &Block, done: BlockId) {
        let &Count { counter, limit, inclusive, sequence, .. } = count;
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
            b.in_loop(again, exit, |b| {
                b.frame.loops.last_mut().expect("it has just begun").loan = count.loan();
                b.block(body, Dest::Discard)
            });
        });
        self.enter(again);
        self.poll(self.frame.routine.function);
        self.statement_site();
        let counter = InOut(counter.slot);
        self.emit(Instr::Loop { inclusive, counter, limit: limit.src(), to: turn.into() });
        self.next_batch(count, turn, done);
        self.answer(done, head, false);
        self.enter(exit);
    }

    pub fn end_loan(&mut self, cleanup: Cleanup) {
        if let Cleanup::Loan { vector, elements, element } = cleanup {
            self.prelude("endLoan", &[element], &[vector, elements]);
        }
    }

    /// If `block` ends in `break` or `return`: the first statement from which nothing leads back into
    /// the loop, and the cleanups of the loops that are then over.
    pub fn point_of_no_return(&self, block: &Block) -> Option<(usize, Range<usize>)> {
        let Frame { cleanups, loops, .. } = &self.frame;
        let is_loan = |it: &Cleanup| matches!(it, Cleanup::Loan { .. });
        let (innermost, last) = (loops.last()?, block.statements.last()?);
        let over = match last.value.kind {
            _ if !cleanups.iter().any(is_loan) => return None,
            ExprKind::Return(_) => 0..cleanups.len(),
            ExprKind::Break(_) => innermost.loan?.cleanup..innermost.cleanups,
            _ => return None,
        };
        let returns = matches!(last.value.kind, ExprKind::Return(_));
        let stays = |it: &Expr| match it.kind {
            ExprKind::Break(_) => returns,
            _ => matches!(it.kind, ExprKind::Continue),
        };
        let staying =
            block.statements.iter().rposition(|it| contains(Part::Expr(&it.value), stays));
        Some((staying.map_or(0, |index| index + 1), over))
    }

    /// Ends the loans of loops that will read no more, so that a write on the way out copies nothing.
    pub fn end_loans_early(&mut self, over: Range<usize>) {
        for index in over.rev() {
            if let loan @ Cleanup::Loan { .. } = self.frame.cleanups[index] {
                self.within(self.span, |b| b.end_loan(loan));
                self.frame.cleanups[index] = Cleanup::Done;
            }
        }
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
