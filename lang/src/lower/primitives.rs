//! Functions without a body. A few are instructions; the rest are calls of Rust.

use super::builder::{Builder, Dest, Value};
use super::calls::Arg;
use super::control::{NONE, SOME};
use super::places::{Access, Place};
use crate::defs::Origin;
use crate::event::Event;
use crate::hir::ExprKind;
use crate::ir::graph::{Allocates, BlockId, NodeKind};
use crate::ir::*;
use crate::layout::{Shape, object};
use crate::types::{Builtin, Type, TypeKind};

/// The primitives in or after which a task can lose its turn, and a debugger change its variables.
const WAITING: &[&str] = &["Task.await", "Scope.spawn", "acquire", "closeScope", "abandonScope"];

/// What lowering does itself for a function of the prelude.
#[derive(Clone, Copy)]
enum Intrinsic {
    Arith(Op),
    Unary(UnaryOp),
    BitNot,
    Get,
    Set,
    Push,
    Pop,
    Length,
    ByteAt,
    ByteLength,
    Reinterpret,
    Snapshot,
    Advance,
}

/// The function that is compiled to [`Instr::Advance`].
pub const ADVANCE: &str = "std.monitor.Target.next";

/// Whether the prelude's function of this name is compiled in line, and so needs no primitive.
pub fn is_instruction(name: &str) -> bool {
    intrinsic(name).is_some()
}

fn intrinsic(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "Array.get" | "Vector.get" => Intrinsic::Get,
        "Array.length" | "Vector.length" => Intrinsic::Length,
        "Vector.set" => Intrinsic::Set,
        "Vector.push" => Intrinsic::Push,
        "Vector.pop" => Intrinsic::Pop,
        "String.byteAt" => Intrinsic::ByteAt,
        "String.byteLength" => Intrinsic::ByteLength,
        "Int.bitAnd" => Intrinsic::Arith(Op::And),
        "Int.bitOr" => Intrinsic::Arith(Op::Or),
        "Int.bitXor" => Intrinsic::Arith(Op::Xor),
        "Int.bitNot" => Intrinsic::BitNot,
        "Int.shiftLeft" => Intrinsic::Arith(Op::ShiftLeft),
        "Int.shiftRight" => Intrinsic::Arith(Op::ShiftRight),
        "Int.shiftRightLogical" => Intrinsic::Arith(Op::ShiftRightLogical),
        "Int.min" => Intrinsic::Arith(Op::Min),
        "Int.max" => Intrinsic::Arith(Op::Max),
        "Int.abs" => Intrinsic::Unary(UnaryOp::Abs),
        "Int.toFloat" => Intrinsic::Unary(UnaryOp::ToFloat),
        "Float.abs" => Intrinsic::Unary(UnaryOp::FloatAbs),
        "Float.sqrt" => Intrinsic::Unary(UnaryOp::Sqrt),
        "reinterpret" => Intrinsic::Reinterpret,
        "snapshotOf" => Intrinsic::Snapshot,
        ADVANCE => Intrinsic::Advance,
        _ => return None,
    })
}

impl Builder<'_> {
    pub fn primitive(
        &mut self,
        instance: InstanceId,
        parameters: &[(Type, bool)],
        args: &[Arg],
        ty: Type,
        dest: Dest,
    ) {
        let Some(intrinsic) = intrinsic(&self.program.routine(instance).name) else {
            let out = self.destination(dest, ty);
            if let ("Map.of" | "Set.of", [Arg::Value(items)]) =
                (&*self.program.routine(instance).name, args)
                && matches!(&items.kind, ExprKind::Array(items) if items.is_empty())
            {
                return self.write(Instr::Zero { dst: out.dsts() }, ty);
            }
            return self.native(instance, parameters, args, out);
        };
        let places = self.arguments(None, parameters, args, args.len()).places;
        let values: Vec<_> =
            places.into_iter().map(|place| self.read(place, Access::Immutable)).collect();
        let out = self.destination(dest, ty);
        let (dst, first) = (out.dst(), values[0]);
        match intrinsic {
            Intrinsic::Arith(op) => {
                self.emit(Instr::Arith { op, dst, a: first.src(), b: values[1].src() })
            }
            Intrinsic::Unary(op) => self.emit(Instr::Unary { op, dst, a: first.src() }),
            Intrinsic::BitNot => {
                self.emit(Instr::ArithImm { op: Op::Xor, dst, a: first.src(), b: Imm(!0) })
            }
            Intrinsic::Length => self.load(out, first, object::LENGTH),
            Intrinsic::ByteAt => {
                self.emit(Instr::ByteAt { dst, text: first.srcs(), index: values[1].src() })
            }
            Intrinsic::ByteLength => {
                self.emit(Instr::Unary { op: UnaryOp::ByteLength, dst, a: Src(first.slot + 1) });
            }
            Intrinsic::Reinterpret => self.copy(out.slot, first),
            Intrinsic::Snapshot => self.snapshot(first, out),
            Intrinsic::Advance => {
                let (target, mask) = (first.src(), values[1].src());
                self.write(Instr::Advance { dst: out.dsts(), target, mask }, ty);
            }
            Intrinsic::Push => {
                let instr = Instr::Push { vector: first.src(), src: values[1].srcs() };
                self.allocate(instr, Type::UNIT, Allocates::Growth(first.ty));
            }
            Intrinsic::Pop => self.optional(out, |b, last, missing| {
                let instr =
                    Instr::Pop { dst: last.dsts(), vector: first.src(), otherwise: missing.into() };
                b.allocate(instr, last.ty, Allocates::Growth(first.ty));
            }),
            Intrinsic::Get => {
                self.optional(out, |b, item, missing| b.get(item, first, values[1], missing))
            }
            Intrinsic::Set if matches!(dest, Dest::Discard) => {
                let end = self.label();
                self.set(&values, end);
                self.enter(end);
            }
            Intrinsic::Set => self.optional(out, |b, old, missing| {
                b.get(old, first, values[1], missing);
                b.set(&values, missing);
            }),
        }
    }

    pub fn get(&mut self, out: Value, sequence: Value, index: Value, missing: BlockId) {
        let (sequence, index, otherwise) = (sequence.src(), index.src(), missing.into());
        self.write(Instr::Get { dst: out.dsts(), sequence, index, otherwise }, out.ty);
    }

    fn set(&mut self, args: &[Value], missing: BlockId) {
        let (vector, index, src) = (args[0].src(), args[1].src(), args[2].srcs());
        let instr = Instr::Set { vector, index, src, otherwise: missing.into() };
        self.allocate(instr, Type::UNIT, Allocates::Growth(args[0].ty));
    }

    /// Makes an `Option` of something that writes the payload or else, seldom, jumps.
    fn optional(&mut self, out: Value, attempt: impl FnOnce(&mut Self, Value, BlockId)) {
        let (missing, end) = (self.cold_label(), self.label());
        let payload = self.payload_of(out, SOME, 0);
        attempt(self, payload, missing);
        self.complete_case(out, SOME);
        self.jump(end);
        self.enter(missing);
        self.complete_case(out, NONE);
        self.enter(end);
    }

    fn snapshot(&mut self, value: Value, out: Value) {
        let layout = self.program.layout(value.ty);
        if let Shape::Boxed = layout.shape {
            let (method, arguments) =
                (self.prelude_function("snapshotOf"), self.arguments(None, &[], &[], 0));
            let call = self.pass(&arguments, Some(value), out);
            return self.write(Instr::CallDyn { call, method }, out.ty);
        }
        if let TypeKind::Named(id, type_args) = self.program.types.kind(value.ty).clone()
            && let Some(&own) = self.program.defs.types[id].functions.get("snapshot")
            && self.program.defs.functions[own].generics.len() == type_args.len()
            && self.program.parameters(own, &type_args) == [(value.ty, false)]
            && self.result_of(own, &type_args) == value.ty
        {
            return self.invoke(own, type_args, &[value.into()], Dest::Slot(out.slot));
        }
        self.fault(&format!("a `{}` has no `snapshot`", layout.name));
    }

    fn native(
        &mut self,
        instance: InstanceId,
        parameters: &[(Type, bool)],
        args: &[Arg],
        out: Value,
    ) {
        let Routine { function, name, .. } = self.program.routine(instance).clone();
        let type_args = self.program.lowered.instances[instance].type_args.clone();
        let declared = &self.program.defs.functions[function];
        let is_async = declared.is_async;
        // One that gives a `T`, as `await` does, only hands on a `Result` that was made elsewhere.
        let can_fail = self.is_builtin(declared.result, Builtin::Result);
        let result = self.program.types.substitute(declared.result, &type_args);
        let is_host = self.program.origin(function) == Origin::Host;
        let params =
            parameters.iter().map(|&(ty, by_reference)| if by_reference { Type::INT } else { ty });
        let native =
            Native { name: name.clone(), is_host, type_args, params: params.collect(), result };
        let native = self.program.lowered.natives.intern(native);

        let answer = if is_async { self.temporary(result) } else { out };
        let arguments = self.arguments(Some(instance), parameters, args, 1);
        let first = self.first_operand(arguments.places.first().copied(), parameters);
        let rest = self.pass(&arguments, None, answer).args;
        if is_host {
            let subject = parameters.first().map(|_| first.subject());
            self.machine_site(Event::HostCall, subject, Some(name.clone()));
        }
        let grows =
            self.is_builtin(first.ty, Builtin::Vector) || self.is_builtin(first.ty, Builtin::Bytes);
        let edits = self.program.mutates_receiver(function) && &*name != "Vector.freeze";
        let grows = grows && answer.words == 0 || edits;
        let allocates = if grows { Allocates::Growth(first.ty) } else { Allocates::Result(result) };
        self.allocate(
            Instr::Native { dst: answer.dsts(), first: first.srcs(), rest, native },
            result,
            allocates,
        );
        if is_host || WAITING.contains(&&*name) {
            self.push(NodeKind::Barrier);
        }
        match &*name {
            _ if is_host => {
                self.machine_site(Event::HostAnswer, Some(answer.subject()), Some(name.clone()))
            }
            "Task.await" => self.machine_site(Event::Await, Some(first.subject()), None),
            "acquire" => self.machine_site(Event::Lock, Some(first.subject()), None),
            "release" => self.machine_site(Event::Unlock, Some(first.subject()), None),
            _ => {}
        }
        if can_fail {
            self.machine_site(Event::ErrMade, Some(answer.subject()), Some(name));
        }
        if is_async {
            self.call_prelude("finishedTask", &[result], &[answer.into()], Dest::Slot(out.slot));
        }
    }

    fn first_operand(&mut self, place: Option<Place>, parameters: &[(Type, bool)]) -> Value {
        match place {
            None => Value::UNIT,
            Some(place) if parameters[0].1 => {
                let address = self.temporary(Type::INT);
                self.address(address.slot, place);
                address
            }
            Some(place) => self.read(place, Access::Immutable),
        }
    }
}
