//! Naming, reading and remembering the locations of a target.

use super::frames::live;
use super::values::EXPIRED;
use super::{Context, Target, bindings};
use cove_vm::inspect::{FrameHandle, Link, LocationId, Locator, MirrorKey};
use cove_vm::{Call, Halt, primitives, record};

record! {
    #[derive(Clone, Copy)]
    struct DataLocation {
        target: Target,
        id: usize,
    }
}

primitives! { LOCATIONS, call;
    "std.monitor.Frame.locate"(handle: FrameHandle, name: &str) {
        let (mut machine, frame) = live(handle, call)?.map_err(Halt::fault)?;
        let local = bindings::locals(&machine, frame, name).into_iter().next().filter(|_| !name.is_empty());
        // An entry has the prompt's variables as parameters, but they outlast it.
        let binding = Context::of(&machine).bindings.borrow().get(&machine, name).map(|it| it.variable);
        let id = local.map(|it| machine.locations().locate(frame.filter(|_| binding != Some(it.live.variable())).as_ref(), &it));
        id.map(|id| DataLocation { target: Target::of(handle), id: id.0 })
    }
    "std.monitor.DataLocation.field"(at: DataLocation, name: &str) { at.extend(call, |_| Some(Link::Field(name.into())))? }
    "std.monitor.DataLocation.element"(at: DataLocation, index: usize) { at.extend(call, |_| Some(Link::Element(index)))? }
    "std.monitor.entryAt"(at: DataLocation, key: u64) { at.extend(call, |all| all.link_to_entry(MirrorKey::from_word(key)))? }
    "std.monitor.DataLocation.parent"(at: DataLocation) { at.ask(call, |all, id| all.parent(id))?.map(|id| at.with(id)) }
    "std.monitor.DataLocation.anchor"(at: DataLocation) { at.ask(call, |all, id| all.anchor(id))?.map(|id| at.with(id)) }
    "std.monitor.DataLocation.owner"(at: DataLocation) {
        let (owner, inspector) = (at.ask(call, |all, id| all.owner(id))?, at.target.machine(call)?.inspect());
        let passed = |(path, frame)| (path, inspector.handle(at.target.number, Some(frame)));
        owner.map(|owner| (at.with(owner.location), owner.variable.map(passed)))
    }
    "std.monitor.DataLocation.exists"(at: DataLocation) { at.ask(call, |all, id| all.exists(id))? }
    "std.monitor.DataLocation.remember"(at: DataLocation) { at.ask(call, |all, id| all.remember(id))? }
    "std.monitor.valueAt"(at: DataLocation) { at.ask(call, |all, id| all.mirror(id))?.map(MirrorKey::word) }
    "std.monitor.rememberedAt"(at: DataLocation) { at.ask(call, |all, id| all.recall(id))?.map(MirrorKey::word) }
}

impl DataLocation {
    fn with(self, id: LocationId) -> DataLocation {
        DataLocation { id: id.0, ..self }
    }

    fn ask<T>(
        self,
        call: &mut Call,
        question: impl FnOnce(&mut Locator, LocationId) -> T,
    ) -> Result<T, Halt> {
        Ok(question(&mut self.target.paused(call)?.locations(), LocationId(self.id)))
    }

    fn extend(
        self,
        call: &mut Call,
        link: impl FnOnce(&mut Locator) -> Option<Link>,
    ) -> Result<DataLocation, Halt> {
        let extended = self.ask(call, |all, id| link(all).and_then(|link| all.extend(id, link)))?;
        Ok(self.with(extended.ok_or_else(|| Halt::fault(EXPIRED))?))
    }
}
