//! Looking at a target's values through mirrors.

use super::Target;
use cove_vm::inspect::{Kind, MirrorKey, Mirrored};
use cove_vm::{Call, Halt, cases, primitives};

pub(super) const EXPIRED: &str = "this value has expired: the program has moved on since it was read; `keep` makes a copy that lasts";

cases! {
    struct CoveKind(Kind): Unit, Bool, Int, Float, Duration, String, Range, Error, Struct, Enum,
        Array, Vector, Set, Map, Task, Shared, Function, Scope, Bytes
}

primitives! { VALUES, call;
    "std.monitor.subjectOf"(target: Target, epoch: u64) {
        let mut machine = target.still_at(epoch, call)?;
        let mut mirrors = machine.mirrors();
        mirrors.subject().unwrap_or_else(|| mirrors.unit()).word()
    }
    "std.monitor.keyOf"(target: Target, epoch: u64) {
        target.still_at(epoch, call)?.mirrors().key().map(MirrorKey::word)
    }
    "std.monitor.argumentsOf"(target: Target, epoch: u64) {
        Vec::from_iter(target.still_at(epoch, call)?.mirrors().host_arguments().into_iter().map(MirrorKey::word))
    }
    "std.monitor.subjectName"(target: Target, epoch: u64) {
        target.still_at(epoch, call)?.subject_name().map(|name| name.to_string()).unwrap_or_default()
    }

    "std.monitor.kindOf"(target: Target, mirror: u64) { CoveKind(value(call, target, mirror)?.kind()) }
    "std.monitor.typeNameOf"(target: Target, mirror: u64) { value(call, target, mirror)?.type_name().to_string() }
    "std.monitor.typeIdOf"(target: Target, mirror: u64) { u64::from(value(call, target, mirror)?.ty().0) }
    "std.monitor.labelOf"(target: Target, mirror: u64) { value(call, target, mirror)?.label()? }
    "std.monitor.sizeOf"(target: Target, mirror: u64) { value(call, target, mirror)?.size() }
    "std.monitor.partOf"(target: Target, mirror: u64, index: usize) {
        value(call, target, mirror)?;
        let part = target.paused(call)?.mirrors().part(MirrorKey::from_word(mirror), index);
        part.map(|part| (part.name.as_deref().unwrap_or("").to_string(), part.key.map(MirrorKey::word), part.value.word()))
    }
    "std.monitor.prefixOf"(target: Target, mirror: u64, bytes: i64) {
        let text = value(call, target, mirror)?.as_str().unwrap_or_default();
        text[..text.floor_char_boundary(bytes.max(0) as usize)].to_string()
    }
    "std.monitor.bitsOf"(target: Target, mirror: u64, wanted: CoveKind) {
        let value = value(call, target, mirror)?;
        let is_scalar = matches!(wanted.0, Kind::Bool | Kind::Int | Kind::Float | Kind::Duration);
        (is_scalar && value.kind() == wanted.0).then(|| value.words()[0])
    }
    "std.monitor.digestsOf"(target: Target, mirror: u64) { value(call, target, mirror)?.digests() }
    "std.monitor.areSame"(target: Target, mirror: u64, other: u64) {
        value(call, target, mirror)?.is_same_as(value(call, target, other)?)
    }
    "std.monitor.countAlike"(target: Target, mirror: u64, from: usize, other: u64, other_from: usize) {
        value(call, target, mirror)?.parts_alike(from, value(call, target, other)?, other_from)
    }
    "std.monitor.weightsOf"(target: Target, mirrors: Vec<u64>) { Mirrored::weigh(&values(call, target, &mirrors)?) }
    "std.monitor.reachersOf"(target: Target, mirror: u64, among: Vec<u64>, limit: usize) {
        value(call, target, mirror)?.reached_by(&values(call, target, &among)?, limit)
    }
    "std.monitor.areIdentical"(target: Target, mirror: u64, other: u64) {
        value(call, target, mirror)?.is_identical_to(value(call, target, other)?)
    }
    "std.monitor.wordsOf"(target: Target, mirror: u64) { value(call, target, mirror)?.words().to_vec() }
    "std.monitor.identityOf"(target: Target, mirror: u64) { value(call, target, mirror)?.serial() }
    "std.monitor.homeOf"(target: Target, mirror: u64) {
        let inspector = target.machine(call)?.inspect();
        value(call, target, mirror)?.variable.map(|it| (it.task, it.offset, inspector.width_of(it.ty)))
    }
}

#[inline]
fn value<'a>(call: &'a Call, target: Target, mirror: u64) -> Result<Mirrored<'a>, Halt> {
    target.machine(call)?.mirrored(MirrorKey::from_word(mirror)).ok_or_else(|| Halt::fault(EXPIRED))
}

fn values<'a>(call: &'a Call, target: Target, mirrors: &[u64]) -> Result<Vec<Mirrored<'a>>, Halt> {
    mirrors.iter().map(|&mirror| value(call, target, mirror)).collect()
}
