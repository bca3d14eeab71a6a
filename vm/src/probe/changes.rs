//! Finding the events at which a location comes to be, or to have another value.
//!
//! While a mask names a location, the machine traps every write that could touch it, whatever else the
//! mask asks for, and keeps a [`Shadow`] of its value up to date.
//!
//! Invariant: no turn ends and no change is made between a write and its event. So a shadow that is made
//! at a checkpoint starts from a value that every earlier write has been announced for.

use super::location::{Link, Location, LocationId, Root};
use super::shadow::Shadow;
use super::{Clause, Stop, Variable};
use crate::Machine;
use crate::heap::{Object, Tracer};
use crate::value::may_hold_mutable;
use cove_lang::event::Event;
use cove_lang::ir::{Home, Role};
use cove_lang::layout::Shape;
use cove_lang::types::Type;
use std::ops::Range;
use std::rc::Rc;

/// The locations that the mask names, and which of them the last write has changed.
#[derive(Default)]
pub(super) struct Tracking {
    tracked: Vec<Tracked>,
    changed: Vec<(u64, LocationId)>,
}

struct Tracked {
    id: LocationId,
    location: Rc<Location>,
    /// The root, if that is an object that has been made; otherwise zero.
    object: u64,
    /// The task and the offsets of the words of a stack that lie on the way.
    words: (u64, Range<usize>),
    /// The serials of the objects on the way, each with the one index that matters in it, if only one does.
    way: Vec<(u64, Option<usize>)>,
    shadow: Shadow,
}

/// What an event has written.
struct Write {
    /// Offsets in the stack of the current task.
    words: Range<usize>,
    /// A vector or a builder, or the `Shared` whose value is in those words.
    serial: Option<u64>,
    index: Option<usize>,
}

impl Tracking {
    #[inline(always)]
    pub fn is_on(&self) -> bool {
        !self.tracked.is_empty()
    }

    /// The machine has been changed or put elsewhere.
    pub fn forget(&mut self) {
        self.tracked.clear();
        self.changed.clear();
    }

    pub fn has_changed(&self, id: LocationId, moment: u64) -> bool {
        self.changed.contains(&(moment, id))
    }

    pub fn root_object(&self, id: LocationId) -> Option<u64> {
        self.tracked.iter().find(|it| it.id == id).map(|it| it.object)
    }

    pub fn trace(&mut self, tracer: &mut Tracer) {
        for tracked in &mut self.tracked {
            tracer.root(&mut tracked.object);
            tracked.shadow.trace(tracer);
        }
    }
}

impl Machine {
    /// Makes a shadow for each location of the mask that has none, and drops the others.
    pub(super) fn update_tracking(&mut self) {
        let wanted = self.probe.masks.locations();
        let mut tracked = std::mem::take(&mut self.probe.tracking.tracked);
        tracked.retain(|it| wanted.contains(&it.id));
        for id in wanted {
            let location =
                self.probe.locations.get(id).filter(|_| tracked.iter().all(|it| it.id != id));
            let Some(location) = location.cloned() else { continue };
            let object = self.root_object(&location);
            let mut new = Tracked {
                id,
                location,
                object,
                words: (0, 0..0),
                way: Vec::new(),
                shadow: Shadow::default(),
            };
            self.follow_again(&mut new, self.stop_if_stopped().as_ref());
            tracked.push(new);
        }
        self.probe.tracking.tracked = tracked;
    }

    /// Lets `restore` repeat a debugger's change, which is no write, at an event that may be one.
    pub(crate) fn keeping_track(&mut self, restore: impl FnOnce(&mut Machine)) {
        let changed = std::mem::take(&mut self.probe.tracking.changed);
        restore(self);
        self.probe.tracking.changed = changed;
        self.update_tracking();
    }

    /// Brings the shadows up to date with an event, and notes which locations it has changed.
    #[inline(never)]
    pub(super) fn track(&mut self, stop: &Stop) {
        let write = self.write_at(stop);
        let mut tracking = std::mem::take(&mut self.probe.tracking);
        tracking.changed.retain(|&(moment, _)| moment == stop.moment);
        for tracked in &mut tracking.tracked {
            let has_changed = match &write {
                Some(write) => self.note_write(tracked, write, stop),
                None => self.note_birth(tracked, stop),
            };
            tracking.changed.extend(has_changed.then_some((stop.moment, tracked.id)));
        }
        self.probe.tracking = tracking;
    }

    fn write_at(&self, stop: &Stop) -> Option<Write> {
        let subject = self.subject_of(stop).filter(|_| stop.event.is_write())?;
        let Some(start) = self.address_of(subject) else {
            return Some(Write {
                words: 0..0,
                serial: self.serial_of(subject),
                index: self.index_of(subject),
            });
        };
        let holds = |lock: &Variable| self.words_of(*lock).contains(&start);
        let lock = self.state.tasks.current.locks().find(|(_, variable)| holds(variable));
        let words = start..start + self.layouts.get(subject.ty).words as usize;
        Some(Write { words, serial: lock.map(|(cell, _)| cell.serial()), index: None })
    }

    fn words_of(&self, variable: Variable) -> Range<usize> {
        variable.offset..variable.offset + self.layouts.get(variable.ty).words as usize
    }

    fn note_write(&self, tracked: &mut Tracked, write: &Write, stop: &Stop) -> bool {
        let is_inside =
            write.serial.is_some_and(|it| tracked.shadow.note_write(self.view(), it, write.index));
        let (task, words) = &tracked.words;
        let is_beside = |index: Option<usize>| {
            stop.event == Event::VectorSet && index.is_some() && index != write.index
        };
        let is_on_the_way = *task == self.current_task()
            && words.start < write.words.end
            && write.words.start < words.end
            || tracked
                .way
                .iter()
                .any(|&(serial, index)| Some(serial) == write.serial && !is_beside(index));
        if !is_inside && !is_on_the_way {
            return false;
        }
        // Nothing marks the end of a block, so this is also how the end of a variable is noticed.
        self.follow_again(tracked, Some(stop)).is_some_and(|differs| differs || is_inside)
    }

    fn note_birth(&self, tracked: &mut Tracked, stop: &Stop) -> bool {
        let is_birth = match (tracked.location.root, stop.event) {
            (Root::Object { serial, ty }, Event::Allocation) if tracked.object == 0 => {
                let object = self
                    .subject_of(stop)
                    .filter(|it| it.ty == ty)
                    .and_then(|it| self.object_of(it));
                tracked.object =
                    object.filter(|it| it.serial() == Some(serial)).map_or(0, Object::word);
                tracked.object != 0
            }
            (Root::Local { task, depth, code, scope }, Event::Binding | Event::Call) => {
                let declaring = &self.code.loaded[code as usize].code;
                let is_its_site = || match declaring.variable(scope).map(|it| it.role) {
                    Some(Role::Local) => stop.site.is_some_and(|it| {
                        stop.event == Event::Binding
                            && declaring.sites[it as usize].position.scope == scope
                    }),
                    _ => stop.event == Event::Call,
                };
                (self.current_task(), stop.depth, stop.place.code) == (task, depth, code)
                    && is_its_site()
            }
            _ => false,
        };
        is_birth && self.follow_again(tracked, Some(stop)).is_some()
    }

    /// Finds the way to a location afresh, and tells whether its value differs from the shadow's. `None` if
    /// its root does not exist.
    fn follow_again(&self, tracked: &mut Tracked, stop: Option<&Stop>) -> Option<bool> {
        let Tracked { location, object, words, way, shadow, .. } = tracked;
        way.clear();
        let Some(trail) = self.trail(location, stop, object) else {
            *shadow = Shadow::default();
            *words = match location.root {
                // It comes to be by an assignment.
                Root::Outer { offset, ty } => {
                    (crate::MAIN_TASK, self.words_of(Variable { task: 0, offset, ty }))
                }
                _ => (0, 0..0),
            };
            return None;
        };
        *words = trail.variable.map_or((0, 0..0), |it| (it.task, self.words_of(it)));
        way.extend(trail.objects.iter().filter_map(|&(object, link)| {
            let index =
                if let Link::Element(index) = location.path[link] { Some(index) } else { None };
            Some((object.get::<Object>().serial()?, index))
        }));
        Some(shadow.replace(self.view(), trail.value))
    }

    /// Clauses that cover every event which could change a location. `named` is the one that names it.
    pub(super) fn clauses_to_track(&self, named: &Clause) -> Vec<Clause> {
        let Some(location) = self.probe.locations.get(LocationId(named.location as usize)) else {
            return Vec::new();
        };
        let any = Clause { until: named.until, location: named.location, ..Clause::of(0) };
        // With no slots of its own, a clause covers the assignments through `var` parameters only.
        let indirect = Clause { kinds: Event::Assignment.bit(), base: 0, low: 0, high: 0, ..any };
        let (mut clauses, mut owner) = (Vec::new(), -1);
        let ty = match location.root {
            Root::Outer { ty, .. } => self.narrow_to_fields(0, ty, &location.path).1,
            Root::Object { ty, .. } => {
                clauses.push(Clause {
                    kinds: Event::Allocation.bit(),
                    subject: ty.0.into(),
                    ..any
                });
                ty
            }
            Root::Local { task, depth, code, scope } => {
                let declaring = &self.code.loaded[code as usize].code;
                let Some(variable) = declaring.variable(scope) else { return clauses };
                let (offset, ty) = self.narrow_to_fields(0, variable.ty, &location.path);
                let (low, high) = match variable.home {
                    Home::Slot(slot) => {
                        (i64::from(slot) + offset, self.layouts.get(ty).words.max(1).into())
                    }
                    Home::Via { .. } => (0, 0),
                };
                owner = task as i64;
                let here =
                    Clause { task: owner, code: code.into(), depth: depth as i64, ..indirect };
                clauses.push(Clause {
                    kinds: indirect.kinds | Event::Binding.bit(),
                    low,
                    high: low + high,
                    ..here
                });
                if variable.role != Role::Local {
                    let routine = self.routine_at(declaring, scope).0.0.into();
                    clauses.push(Clause { kinds: Event::Call.bit(), routine, ..here });
                }
                ty
            }
        };
        if may_hold_mutable(&self.layouts, self.layouts.get(ty)) {
            let writes = Event::ALL.iter().filter(|it| it.is_write() && **it != Event::Assignment);
            clauses.extend([
                indirect,
                Clause { kinds: writes.fold(0, |all, it| all | it.bit()), task: owner, ..any },
            ]);
        } else {
            clauses.push(Clause { task: owner, ..indirect });
        }
        clauses
    }

    /// The offset and the type of the last field on a path that lies in the words of its variable.
    fn narrow_to_fields(&self, offset: i64, ty: Type, path: &[Link]) -> (i64, Type) {
        if let (Some((Link::Field(name), rest)), Shape::Struct(record)) =
            (path.split_first(), &self.layouts.get(ty).shape)
            && let Some(field) = record.fields.iter().find(|it| it.name == *name)
        {
            return self.narrow_to_fields(offset + i64::from(field.offset), field.ty, rest);
        }
        (offset, ty)
    }
}
