//! Looking at a target's values through mirrors.

use super::Target;
use cove_lang::layout::{RecordKind, Shape};
use cove_lang::types::Type;
use cove_vm::heap::Text;
use cove_vm::native::{Call, Value};
use cove_vm::probe::MirrorKey;
use cove_vm::{Halt, Machine, primitives};

pub(super) const EXPIRED: &str = "this value has expired: the program has moved on since it was read; `keep` makes a copy that lasts";

primitives! { VALUES, call;
    "std.monitor.subjectOf"(target: Target, epoch: u64) {
        let machine = target.still_at(epoch, call)?;
        machine.mirror_subject().unwrap_or_else(|| machine.mirror_words(Type::UNIT, Vec::new())).word()
    }
    "std.monitor.subjectName"(target: Target, epoch: u64) {
        target.still_at(epoch, call)?.subject_name().map(|name| name.to_string()).unwrap_or_default()
    }

    "std.monitor.kindOf"() { kind(mirrored(call)?.1) }
    "std.monitor.typeNameOf"() { &*mirrored(call)?.1.layout.name }
    "std.monitor.labelOf"() {
        let (machine, value) = mirrored(call)?;
        let mut label = String::new();
        match &value.layout.shape {
            Shape::Unit | Shape::Bool | Shape::Int | Shape::Float | Shape::Duration => {}
            Shape::Struct(record) if record.kind == RecordKind::Range => {}
            _ => label = machine.label(value),
        }
        if label.is_empty() && value.layout.references.is_empty() {
            cove_vm::value::render(&machine.layouts, value, &mut label)?;
        }
        label
    }
    "std.monitor.sizeOf"() {
        let (machine, value) = mirrored(call)?;
        if let Shape::String = value.layout.shape { value.get::<Text>().len() } else { machine.part_count(value) }
    }
    "std.monitor.partOf"(target: Target, mirror: u64, index: usize) {
        mirrored(call)?;
        let part = target.machine(call)?.part(MirrorKey::from_word(mirror), index);
        part.map(|part| (part.name.as_deref().unwrap_or("").to_string(), part.key.map(MirrorKey::word), part.value.word()))
    }
    "std.monitor.prefixOf"(_target: Target, _mirror: u64, bytes: i64) {
        let value = mirrored(call)?.1;
        let text = if let Shape::String = value.layout.shape { value.get::<&str>() } else { "" };
        &text[..text.floor_char_boundary(bytes.max(0) as usize)]
    }
    "std.monitor.bitsOf"(_target: Target, _mirror: u64, wanted: u64) {
        let value = mirrored(call)?.1;
        let is_scalar = matches!(value.layout.shape, Shape::Bool | Shape::Int | Shape::Float | Shape::Duration);
        (is_scalar && kind(value) == wanted).then(|| value.words[0])
    }
    "std.monitor.digestsOf"() {
        let (machine, value) = mirrored(call)?;
        super::digests::digests(machine, value)
    }
    "std.monitor.areSame"(_target: Target, _mirror: u64, other: u64) {
        let (machine, value) = mirrored(call)?;
        machine.are_same(value, value_of(machine, other)?)
    }
    "std.monitor.countAlike"(_target: Target, _mirror: u64, from: usize, other: u64, other_from: usize) {
        let (machine, value) = mirrored(call)?;
        machine.parts_alike((value, from), (value_of(machine, other)?, other_from))
    }
    "std.monitor.wordsOf"() { mirrored(call)?.1.words.to_vec() }
    "std.monitor.identityOf"() {
        let (machine, value) = mirrored(call)?;
        machine.serial(value)
    }
    "std.monitor.homeOf"(_target: Target, mirror: u64) {
        let machine = mirrored(call)?.0;
        let variable = machine.mirrored_variable(MirrorKey::from_word(mirror));
        variable.map(|it| (it.task, it.offset, machine.layouts.get(it.ty).words as usize))
    }
}

/// The value that the first two arguments name.
#[inline]
fn mirrored<'a>(call: &mut Call) -> Result<(&'a Machine, Value<'a>), Halt> {
    let machine = &*call.take::<Target>(0).machine(call)?;
    Ok((machine, value_of(machine, call.take(1))?))
}

fn value_of(machine: &Machine, mirror: u64) -> Result<Value<'_>, Halt> {
    machine.mirrored(MirrorKey::from_word(mirror)).ok_or_else(|| Halt::fault(EXPIRED))
}

/// The index of a case of `std.monitor.Kind`.
fn kind(value: Value) -> u64 {
    match &value.layout.shape {
        Shape::Unit | Shape::Boxed => 0,
        Shape::Bool => 1,
        Shape::Int => 2,
        Shape::Float => 3,
        Shape::Duration => 4,
        Shape::String => 5,
        Shape::Struct(record) if record.kind == RecordKind::Range => 6,
        Shape::Struct(record) if record.kind == RecordKind::Error => 7,
        Shape::Struct(_) => 8,
        Shape::Enum(_) => 9,
        Shape::Array(_) => 10,
        Shape::Vector(_) => 11,
        Shape::Set(_) => 12,
        Shape::Map(..) => 13,
        Shape::Task(_) => 14,
        Shape::Shared(_) => 15,
        Shape::Function => 16,
        Shape::Scope => 17,
        Shape::Bytes => 18,
    }
}
