//! Expressions that compute a value: constants, operators, aggregates, strings and closures.

use super::builder::{Builder, Dest, Value};
use super::calls::Arg;
use super::inline::UNREACHABLE;
use super::places::contains;
use crate::event::Event;
use crate::hir::{self, BinaryOp, Body, ERR, Element, Expr, ExprKind, Lambda, LambdaId, Part};
use crate::ir::graph::{Allocates, NodeKind};
use crate::ir::*;
use crate::layout::{RecordKind, Shape};
use crate::types::{Builtin, Type, TypeKind};

/// The most words that an array literal gathers in the frame. A longer one goes through a vector.
const MAX_GATHERED: usize = 256;

impl Builder<'_> {
    /// Lowers an expression, and gives back every slot that it took.
    pub fn expr(&mut self, expr: &Expr, dest: Dest) {
        self.within(expr.span, |b| {
            let ty = b.ty(expr.ty);
            if !b.control(expr, ty, dest) {
                b.deliver(expr, ty, dest);
            }
            if ty == Type::NEVER {
                b.fault(UNREACHABLE);
            }
        });
    }

    fn deliver(&mut self, expr: &Expr, ty: Type, dest: Dest) {
        match (dest, &expr.kind) {
            (Dest::Return, _) => {
                let value = match self.frame.exit {
                    Some((slot, _)) if ty == self.frame.result => {
                        self.expr(expr, Dest::Slot(slot));
                        self.value_at(slot, ty)
                    }
                    _ => self.operand(expr),
                };
                self.leave(value);
            }
            (_, ExprKind::Call(callee, arguments)) => self.call(callee, arguments, ty, dest),
            (Dest::Slot(slot), _) => {
                let out = self.value_at(slot, ty);
                self.compute(expr, out);
            }
            (Dest::Discard, _) => _ = self.locate(expr),
        }
    }

    fn compute(&mut self, expr: &Expr, out: Value) {
        match &expr.kind {
            ExprKind::Scalar(bits) => self.constant(out.slot, *bits),
            ExprKind::Text(text) => self.literal(out, Literal::Text(text.clone())),
            ExprKind::Interpolate(parts) => self.interpolate(parts, out),
            ExprKind::Local(_) | ExprKind::Field(..) | ExprKind::Try(_) => {
                let place = self.locate(expr);
                self.fetch(out.slot, place);
            }
            ExprKind::Struct(fields) => {
                for (index, field) in fields.iter().enumerate() {
                    let slot = self.field_of(out, index as u32).slot;
                    self.expr(field, Dest::Slot(slot));
                }
            }
            ExprKind::Case(case, payload) => {
                let is_error = *case == ERR && self.is_builtin(out.ty, Builtin::Result);
                if is_error {
                    self.go_cold();
                }
                for (index, value) in payload.iter().enumerate() {
                    let slot = self.payload_of(out, *case, index).slot;
                    self.expr(value, Dest::Slot(slot));
                }
                self.complete_case(out, *case);
                if is_error {
                    let error = self.payload_of(out, ERR, 0);
                    self.machine_site(Event::ErrMade, Some(error.subject()), None);
                }
            }
            ExprKind::Array(elements) => match self.literal_of(expr) {
                Some(literal) => self.literal(out, literal),
                None => self.array(elements, out),
            },
            ExprKind::Function(..) => {
                let literal = self.literal_of(expr).expect("a function is a literal");
                self.literal(out, literal);
            }
            ExprKind::Lambda(id) => self.closure(*id, out),
            ExprKind::Unary(op, operand) => {
                let (dst, a) = (out.dst(), self.operand(operand).src());
                self.emit(match (op, out.ty) {
                    (hir::UnaryOp::Not, _) => Instr::ArithImm { op: Op::Xor, dst, a, b: Imm(1) },
                    (_, Type::FLOAT) => Instr::Unary { op: UnaryOp::FloatNegate, dst, a },
                    _ => Instr::Unary { op: UnaryOp::Negate, dst, a },
                });
            }
            ExprKind::Binary(..) if out.ty == Type::BOOL => {
                let (yes, no, end) = (self.label(), self.label(), self.label());
                self.condition(expr, yes, no);
                for (block, answer) in [(yes, 1), (no, 0)] {
                    self.enter(block);
                    self.constant(out.slot, answer);
                    self.jump(end);
                }
                self.enter(end);
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.stable(left, [&**right]), self.operand(right));
                self.arithmetic(*op, out, left, right);
            }
            ExprKind::Assign(target, op, value) => self.assign(target, *op, value),
            ExprKind::Scope(id, block) => self.scope_block(*id, block, out),
            ExprKind::Box(inner) => {
                let value = self.operand(inner);
                match self.program.layout(value.ty).shape {
                    Shape::Boxed => self.copy(out.slot, value),
                    _ => self.new_box(out, value),
                }
                if out.ty != Type::ANY {
                    self.site(Event::ToDyn, Some(out.subject()), None);
                }
            }
            ExprKind::Unbox(inner) => {
                self.call_prelude("unbox", &[out.ty], &[Arg::Value(inner)], Dest::Slot(out.slot));
            }
            ExprKind::While(condition, body) => self.while_loop(condition, body),
            ExprKind::For(id, iterable, body) => self.for_loop(*id, iterable, body),
            // `()` has no words, and the rest never come this far.
            _ => {}
        }
    }

    pub fn arithmetic(&mut self, op: BinaryOp, out: Value, left: Value, right: Value) {
        let (on_ints, on_floats) = match op {
            BinaryOp::Add => (Op::Add, Op::FloatAdd),
            BinaryOp::Subtract => (Op::Sub, Op::FloatSub),
            BinaryOp::Multiply => (Op::Mul, Op::FloatMul),
            BinaryOp::Divide => (Op::Div, Op::FloatDiv),
            _ => (Op::Rem, Op::FloatRem),
        };
        let op = if out.ty == Type::FLOAT { on_floats } else { on_ints };
        self.emit(Instr::Arith { op, dst: out.dst(), a: left.src(), b: right.src() });
    }

    pub fn new_box(&mut self, out: Value, value: Value) {
        let instr = Instr::NewBox { dst: out.dst(), src: value.srcs(), ty: value.ty };
        self.allocate(instr, out.ty, Allocates::Result(out.ty));
    }

    /// Given the payload, writes the rest of an enum: its tag, and zeros in the words left over.
    pub fn complete_case(&mut self, out: Value, case: u32) {
        let layout = self.program.layout(out.ty);
        let Shape::Enum(choice) = &layout.shape else { return };
        let payload = choice.cases[case as usize].payload.iter();
        let mut used: Vec<_> =
            payload.map(|part| (part.offset as u16, self.words(part.ty))).collect();
        if case != 0 {
            self.constant(out.slot, case.into());
            used.push((0, 1));
        }
        used.retain(|&(_, words)| words > 0);
        used.sort_unstable();
        let mut next = 0;
        for (offset, words) in used.into_iter().chain([(out.words, 0)]) {
            if next < offset {
                let instr =
                    Instr::Zero { dst: Dsts { start: out.slot + next, len: offset - next } };
                let inside =
                    self.references(out.ty).into_iter().filter(|at| (next..offset).contains(at));
                let references = inside.map(|at| at - next).collect();
                self.push(NodeKind::Instr { instr, references, allocates: None });
            }
            next = offset + words;
        }
    }

    fn array(&mut self, elements: &[Element], out: Value) {
        let Shape::Array(element) = self.program.layout(out.ty).shape else { return };
        let words = self.words(element);
        if elements.len() * words.max(1) as usize <= MAX_GATHERED
            && !elements.iter().any(|e| e.spread)
        {
            let length = elements.len() as u16;
            let start = self.reserve((length * words).into());
            for (index, element) in elements.iter().enumerate() {
                self.expr(&element.value, Dest::Slot(start + index as u16 * words));
            }
            let elements = Srcs { start, len: length * words };
            let instr = Instr::NewArray { dst: out.dst(), elements, length, element };
            return self.allocate(instr, out.ty, Allocates::Result(out.ty));
        }
        let capacity = self.temporary(Type::INT);
        self.constant(capacity.slot, elements.len() as u64);
        let vector = self.prelude("Vector.withCapacity", &[element], &[capacity]);
        for Element { value, spread } in elements {
            self.within(value.span, |b| match (b.operand(value), spread) {
                (items, true) => b.prelude("pushAll", &[element, items.ty], &[vector, items]),
                (item, false) => b.prelude("Vector.push", &[element], &[vector, item]),
            });
        }
        self.call_prelude("Vector.freeze", &[element], &[vector.into()], Dest::Slot(out.slot));
    }

    /// The value of a string, an array or a function, if it can be built once and for all.
    fn literal_of(&mut self, expr: &Expr) -> Option<Literal> {
        match &expr.kind {
            ExprKind::Text(text) => Some(Literal::Text(text.clone())),
            ExprKind::Function(..) => self.known_function(expr).map(Literal::Function),
            ExprKind::Array(elements) => {
                let ty = self.ty(expr.ty);
                let Shape::Array(element) = self.program.layout(ty).shape else { return None };
                let mut parts = Vec::new();
                for element in elements {
                    (!element.spread)
                        .then(|| self.constant_parts(&element.value, &mut parts))??;
                }
                Some(Literal::Array { element, length: elements.len() as u32, parts })
            }
            _ => None,
        }
    }

    fn constant_parts(&mut self, expr: &Expr, parts: &mut Vec<LiteralPart>) -> Option<()> {
        let ty = self.ty(expr.ty);
        match &expr.kind {
            ExprKind::Unit => {}
            ExprKind::Scalar(bits) => parts.push(LiteralPart::Word(*bits)),
            ExprKind::Struct(fields) => {
                fields.iter().try_for_each(|field| self.constant_parts(field, parts))?;
            }
            // Making an `Err` is an event.
            ExprKind::Case(case, payload)
                if *case != ERR || !self.is_builtin(ty, Builtin::Result) =>
            {
                let whole = self.value_at(0, ty);
                let places =
                    payload.iter().enumerate().map(|(i, e)| (self.payload_of(whole, *case, i), e));
                let mut places: Vec<_> = places.collect();
                places.sort_by_key(|(place, _)| (place.slot, place.words));
                parts.push(LiteralPart::Word((*case).into()));
                let mut next = 1;
                for (place, value) in places {
                    parts.extend((next..place.slot).map(|_| LiteralPart::Word(0)));
                    self.constant_parts(value, parts)?;
                    next = next.max(place.slot + place.words);
                }
                parts.extend((next..whole.words).map(|_| LiteralPart::Word(0)));
            }
            _ => {
                let literal = self.literal_of(expr)?;
                parts.push(LiteralPart::Literal(self.program.lowered.literals.intern(literal)));
            }
        }
        Some(())
    }

    /// The function that an expression plainly is.
    pub fn known_function(&mut self, expr: &Expr) -> Option<InstanceId> {
        match &expr.kind {
            ExprKind::Function(function, type_args) => {
                let type_args = type_args.iter().map(|&ty| self.ty(ty)).collect();
                let (function, type_args) =
                    self.program.implementation(*function, type_args, self.version);
                Some(self.program.instance_of(function, &type_args))
            }
            ExprKind::Lambda(id) => {
                let frame = &self.frame;
                let (function, lambda) = (frame.routine.function, &frame.body.lambdas[*id]);
                Some(self.program.closure_instance(
                    function,
                    (frame.version, *id),
                    lambda,
                    &frame.type_args,
                ))
            }
            _ => None,
        }
    }

    pub fn captures_type(&mut self, body: &Body, lambda: &Lambda) -> Type {
        let locals = lambda.captures.iter().map(|&id| &body.locals[id]);
        let fields = locals.map(|local| (local.name.clone(), self.ty(local.ty))).collect();
        self.program.types.intern(TypeKind::Captures(fields))
    }

    fn closure(&mut self, id: LambdaId, out: Value) {
        let body = self.frame.body.clone();
        let (lambda, frame) = (&body.lambdas[id], &self.frame);
        let function = frame.routine.function;
        let instance =
            self.program.closure_instance(function, (frame.version, id), lambda, &frame.type_args);
        if lambda.captures.is_empty() {
            return self.literal(out, Literal::Function(instance));
        }
        let ty = self.captures_type(&body, lambda);
        let captures = self.temporary(ty);
        for (index, id) in lambda.captures.iter().enumerate() {
            let slot = self.field_of(captures, index as u32).slot;
            self.fetch(slot, self.frame.locals[id]);
        }
        let instr = Instr::NewClosure { dst: out.dst(), captures: captures.srcs(), ty, instance };
        self.allocate(instr, out.ty, Allocates::Result(out.ty));
    }

    fn interpolate(&mut self, parts: &[Expr], out: Value) {
        let is_call = |expr: &Expr| matches!(expr.kind, ExprKind::Call(..));
        let last_call =
            parts.iter().rposition(|part| contains(Part::Expr(part), is_call)).unwrap_or(0);
        let (mut template, mut holes) = (Vec::new(), Vec::new());
        for (index, part) in parts.iter().enumerate() {
            if let ExprKind::Text(text) = &part.kind {
                template.extend((!text.is_empty()).then(|| Piece::Text(text.clone())));
                continue;
            }
            // A later hole could change a vector before it was rendered with the rest.
            let ty = self.ty(part.ty);
            let early = index < last_call && self.shows_a_vector(ty);
            let ty = if early { Type::STRING } else { ty };
            template.push(Piece::Value(ty));
            holes.push((part, ty, early));
        }
        let (mut first, mut rest) = (Value::UNIT, Srcs { start: 0, len: 0 });
        for (index, &(part, ty, early)) in holes.iter().enumerate() {
            let value =
                if index == 0 && !early { self.stable(part, parts) } else { self.temporary(ty) };
            if early {
                self.within(part.span, |b| {
                    let whole = b.operand(part);
                    b.format(value, vec![Piece::Value(whole.ty)], whole, Value::UNIT.srcs());
                });
            } else if index > 0 {
                self.expr(part, Dest::Slot(value.slot));
            }
            match index {
                0 => (first, rest.start) = (value, self.top),
                _ => rest.len = self.top - rest.start,
            }
        }
        self.format(out, template, first, rest);
        self.site(Event::Render, Some(out.subject()), None);
    }

    fn format(&mut self, out: Value, template: Template, first: Value, rest: Srcs) {
        let template = self.program.lowered.templates.intern(template);
        let instr = Instr::Format { dst: out.dsts(), first: first.srcs(), rest, template };
        self.allocate(instr, Type::STRING, Allocates::Result(Type::STRING));
    }

    /// Whether the rendering of a value of this type may show the elements of a vector.
    fn shows_a_vector(&mut self, ty: Type) -> bool {
        let mut seen: indexmap::IndexSet<Type> = [ty].into();
        // Past this many types, assume the worst: some generic types mention endlessly many.
        for index in 0..100 {
            let Some(&ty) = seen.get_index(index) else { return false };
            match &self.program.layout(ty).shape {
                Shape::Vector(_) | Shape::Boxed => return true,
                Shape::Struct(record) if record.kind != RecordKind::Opaque => {
                    seen.extend(record.fields.iter().map(|field| field.ty));
                }
                Shape::Enum(choice) => {
                    seen.extend(
                        choice.cases.iter().flat_map(|case| &case.payload).map(|part| part.ty),
                    );
                }
                Shape::Array(inner) | Shape::Map(_, inner) => seen.extend([*inner]),
                _ => {}
            }
        }
        true
    }
}
