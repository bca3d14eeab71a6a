//! Naming, reading and remembering the locations of a target.

use super::frames::FrameWords;
use super::{Context, Target, bindings};
use cove_vm::native::Call;
use cove_vm::probe::{Link, LocationId, MirrorKey};
use cove_vm::{Halt, Machine, primitives};

primitives! { LOCATIONS, call;
    "std.monitor.Frame.locate"(frame: FrameWords, name: &str) {
        let (target, (machine, frame)) = (frame.target, frame.live(call)?.map_err(Halt::fault)?);
        let local = bindings::locals(machine, frame, name).into_iter().next().filter(|_| !name.is_empty());
        // An entry has the prompt's variables as parameters, but they outlast it.
        let binding = Context::of(machine).bindings.borrow().get(machine, name).map(|it| it.variable);
        local.map(|it| location(target, machine.locate(frame.filter(|_| binding != Some(it.variable)).as_ref(), &it)))
    }
    "std.monitor.DataLocation.field"(_location: Target, name: &str) { extend(call, |_| Some(Link::Field(name.into())))? }
    "std.monitor.DataLocation.element"(_location: Target, index: usize) { extend(call, |_| Some(Link::Element(index)))? }
    "std.monitor.entryAt"(_location: Target, key: u64) { extend(call, |it| it.link_to_entry(MirrorKey::from_word(key)))? }
    "std.monitor.DataLocation.parent"(target: Target) { ask(call, Machine::parent_location)?.map(|id| location(target, id)) }
    "std.monitor.DataLocation.anchor"(target: Target) { ask(call, Machine::anchor)?.map(|id| location(target, id)) }
    "std.monitor.DataLocation.owner"(target: Target) {
        ask(call, |machine, id| {
            let owner = machine.owner(id)?;
            let variable = owner.variable.map(|(path, frame)| (path, FrameWords::of(target, machine, Some(frame))));
            Some((location(target, owner.location), variable))
        })?
    }
    "std.monitor.DataLocation.exists"() { ask(call, |machine, id| machine.location_exists(id))? }
    "std.monitor.DataLocation.remember"() { ask(call, Machine::remember)? }
    "std.monitor.valueAt"() { ask(call, Machine::mirror_location)?.map(MirrorKey::word) }
    "std.monitor.rememberedAt"() { ask(call, Machine::mirror_remembered)?.map(MirrorKey::word) }
}

/// A `std.monitor.DataLocation`.
fn location(target: Target, id: LocationId) -> ((usize,), usize) {
    ((target.0,), id.0)
}

/// Asks about the location that is the first argument.
fn ask<T>(
    call: &mut Call,
    question: impl FnOnce(&mut Machine, LocationId) -> T,
) -> Result<T, Halt> {
    let id = LocationId(call.take::<cove_vm::native::Value>(0).words[1] as usize);
    Ok(question(call.take::<Target>(0).machine(call)?, id))
}

fn extend(
    call: &mut Call,
    link: impl FnOnce(&mut Machine) -> Option<Link>,
) -> Result<((usize,), usize), Halt> {
    let extended =
        ask(call, |machine, id| link(machine).and_then(|link| machine.extend_location(id, link)))?;
    Ok(location(call.take(0), extended.ok_or_else(|| Halt::fault(super::values::EXPIRED))?))
}
