//! Finding the events at which a location comes to be, or to have another value.
//!
//! While a mask names a location, the machine traps every write that could touch it, whatever else the
//! mask asks for, and keeps a [`Shadow`] of its value up to date.
//!
//! Invariant: no turn ends and no change is made between a write and its event. So a shadow that is made
//! at a checkpoint starts from a value that every earlier write has been announced for.

use super::shadow::Shadow;
use super::{Clause, Events};
use crate::context::Context;
use crate::heap::{Object, Tracer};
use crate::inspect::{Inspector, Link, Location, LocationId, Locations, Root, Stop, Variable};
use crate::layouts::Layouts;
use crate::tasks::{MAIN, Task};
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

    /// Whether writing the object with this serial could change a location: at one index, or else at any.
    #[inline(always)]
    pub fn is_near(&self, serial: u64, index: Option<usize>) -> bool {
        for tracked in &self.tracked {
            if tracked.goes_through(serial, index) || tracked.shadow.has(serial) {
                return true;
            }
        }
        false
    }

    /// The same for words of a task's stack. Under a lock, they may stand for what the `Shared` holds.
    #[inline(always)]
    pub fn is_near_words(&self, task: &Task, words: Range<usize>) -> bool {
        task.locks().next().is_some()
            || self.tracked.iter().any(|it| it.starts_in(task.number, &words))
    }

    /// The locations whose root objects have been made.
    pub fn born(&self) -> impl Iterator<Item = LocationId> {
        self.roots().filter(|&(_, object)| object != 0).map(|(id, _)| id)
    }

    pub fn roots(&self) -> impl Iterator<Item = (LocationId, u64)> {
        self.tracked
            .iter()
            .filter(|it| matches!(it.location.root, Root::Object { .. }))
            .map(|it| (it.id, it.object))
    }

    pub fn trace(&mut self, tracer: &mut Tracer) {
        for tracked in &mut self.tracked {
            tracer.root(&mut tracked.object);
            tracked.shadow.trace(tracer);
        }
    }
}

impl Write {
    /// That of the event which `at` is at, if it is a write.
    fn of(at: &Inspector) -> Option<Write> {
        let subject = at.subject().filter(|_| at.stop.is_some_and(|it| it.event.is_write()))?;
        let Some(start) = at.subject_address() else {
            let serial = at.subject_object().and_then(Object::serial);
            return Some(Write { words: 0..0, serial, index: at.written_index() });
        };
        let lock = at.context.tasks.current.locks().find(|it| words_of(at, it.1).contains(&start));
        let words = start..start + at.width_of(subject.ty);
        Some(Write { words, serial: lock.map(|(cell, _)| cell.serial()), index: None })
    }
}

fn words_of(at: &Inspector, variable: Variable) -> Range<usize> {
    variable.offset..variable.offset + at.width_of(variable.ty)
}

impl Tracked {
    #[inline(always)]
    fn starts_in(&self, task: u64, words: &Range<usize>) -> bool {
        let (owner, own) = &self.words;
        *owner == task && own.start < words.end && words.start < own.end
    }

    /// Whether the way leads through an object: at one index, or else at any.
    #[inline(always)]
    fn goes_through(&self, serial: u64, index: Option<usize>) -> bool {
        let meets = |own: Option<usize>| own.zip(index).is_none_or(|(own, index)| own == index);
        self.way.iter().any(|&(own, at)| own == serial && meets(at))
    }

    /// Tells whether the write has changed the location.
    fn note_write(&mut self, at: &Inspector, all: &Locations, write: &Write, event: Event) -> bool {
        let is_inside =
            write.serial.is_some_and(|it| self.shadow.note_write(at.view(), it, write.index));
        let index = write.index.filter(|_| event == Event::VectorSet);
        let is_on_the_way = self.starts_in(at.current_task(), &write.words)
            || write.serial.is_some_and(|it| self.goes_through(it, index));
        // Nothing marks the end of a block, so this is also how the end of a variable is noticed.
        (is_inside || is_on_the_way)
            && self.follow_again(at, all).is_some_and(|differs| differs || is_inside)
    }

    /// Tells whether the location's root has come to be at this event.
    fn note_birth(&mut self, at: &Inspector, all: &Locations, stop: &Stop) -> bool {
        let is_birth = match (self.location.root, stop.event) {
            (Root::Object { serial, ty }, Event::Allocation) if self.object == 0 => {
                let object =
                    at.subject().filter(|it| it.ty == ty).and_then(|_| at.subject_object());
                self.object =
                    object.filter(|it| it.serial() == Some(serial)).map_or(0, Object::word);
                self.object != 0
            }
            (Root::Local { task, depth, code, scope }, Event::Binding | Event::Call) => {
                let declaring = at.context.code.compiled(code);
                let is_its_site = || match declaring.variable(scope).map(|it| it.role) {
                    Some(Role::Local) => stop.site.is_some_and(|it| {
                        stop.event == Event::Binding
                            && declaring.sites[it as usize].position.scope == scope
                    }),
                    _ => stop.event == Event::Call,
                };
                (at.current_task(), stop.depth, stop.place.code) == (task, depth, code)
                    && is_its_site()
            }
            _ => false,
        };
        is_birth && self.follow_again(at, all).is_some()
    }

    /// Finds the way to the location afresh, and tells whether its value differs from the shadow's.
    /// `None` if its root does not exist.
    fn follow_again(&mut self, at: &Inspector, all: &Locations) -> Option<bool> {
        let Tracked { location, object, words, way, shadow, .. } = self;
        way.clear();
        let Some(trail) = at.trail(all, location, object) else {
            *shadow = Shadow::default();
            *words = match location.root {
                // It comes to be by an assignment.
                Root::Outer { offset, ty } => {
                    (MAIN, words_of(at, Variable { task: MAIN, offset, ty }))
                }
                _ => (0, 0..0),
            };
            return None;
        };
        *words = trail.variable.map_or((0, 0..0), |it| (it.task, words_of(at, it)));
        way.extend(trail.objects.iter().filter_map(|&(object, link)| {
            let index =
                if let Link::Element(index) = location.path[link] { Some(index) } else { None };
            Some((object.serial()?, index))
        }));
        Some(shadow.replace(at.view(), trail.value))
    }
}

/// The locations that the last event has changed.
pub(crate) struct Changed(Vec<(u64, LocationId)>);

impl Events {
    /// Makes a shadow for each location of the mask that has none, and drops the others.
    pub(super) fn update_tracking(&mut self, context: &Context) {
        let wanted = self.masks.locations();
        self.tracking.tracked.retain(|it| wanted.contains(&it.id));
        for id in wanted {
            let is_new = self.tracking.tracked.iter().all(|it| it.id != id);
            let Some(location) = self.locations.get(id).filter(|_| is_new).cloned() else {
                continue;
            };
            let (at, shadow) = (self.inspect(context), Shadow::default());
            let object = at.root_object(&location);
            let mut new =
                Tracked { id, location, object, words: (0, 0..0), way: Vec::new(), shadow };
            new.follow_again(&at, &self.locations);
            self.tracking.tracked.push(new);
        }
        if !self.tracking.born().eq(self.masks.born.iter().copied()) {
            self.refresh_mask(context);
        }
    }

    /// A replay is about to repeat a debugger's change, which is no write, at an event that may be one.
    pub fn set_changes_aside(&mut self) -> Changed {
        Changed(std::mem::take(&mut self.tracking.changed))
    }

    /// It has done so.
    pub fn put_changes_back(&mut self, context: &Context, changed: Changed) {
        self.tracking.changed = changed.0;
        self.update_tracking(context);
    }

    /// Brings the shadows up to date with an event, and notes which locations it has changed.
    #[inline(never)]
    pub(super) fn track(&mut self, context: &Context, stop: Stop) {
        let at = self.inspect(context).at(stop);
        let (write, Tracking { tracked, changed }) = (Write::of(&at), &mut self.tracking);
        changed.retain(|&(moment, _)| moment == stop.moment);
        for tracked in tracked {
            let has_changed = match &write {
                Some(write) => tracked.note_write(&at, &self.locations, write, stop.event),
                None => tracked.note_birth(&at, &self.locations, &stop),
            };
            changed.extend(has_changed.then_some((stop.moment, tracked.id)));
            if has_changed && stop.event == Event::Allocation {
                self.masks.expire();
            }
        }
    }

    /// Clauses that cover every event which could change a location. `named` is the one that names it.
    pub(super) fn clauses_to_track(&self, context: &Context, named: &Clause) -> Vec<Clause> {
        let (layouts, id) = (&*context.layouts, LocationId(named.location as usize));
        let Some(location) = self.locations.get(id) else { return Vec::new() };
        let any = Clause { until: named.until, location: named.location, ..Clause::of(0) };
        // With no slots of its own, a clause covers the assignments through `var` parameters only.
        let indirect = Clause { kinds: Event::Assignment.bit(), base: 0, low: 0, high: 0, ..any };
        let (mut clauses, mut owner) = (Vec::new(), -1);
        let ty = match location.root {
            Root::Outer { ty, .. } => narrow_to_fields(layouts, 0, ty, &location.path).1,
            Root::Object { ty, .. } if self.masks.born.contains(&id) => ty,
            Root::Object { ty, .. } => {
                clauses.push(Clause {
                    kinds: Event::Allocation.bit(),
                    subject: ty.0.into(),
                    ..any
                });
                ty
            }
            Root::Local { task, depth, code, scope } => {
                let declaring = context.code.compiled(code);
                let Some(variable) = declaring.variable(scope) else { return clauses };
                let (offset, ty) = narrow_to_fields(layouts, 0, variable.ty, &location.path);
                let (low, high) = match variable.home {
                    Home::Slot(slot) => {
                        (i64::from(slot) + offset, layouts.get(ty).words.max(1).into())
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
                    let function = self.inspect(context).routine_at(declaring, scope).0.0.into();
                    clauses.push(Clause { kinds: Event::Call.bit(), function, ..here });
                }
                ty
            }
        };
        if may_hold_mutable(layouts, layouts.get(ty)) {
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
}

/// The offset and the type of the last field on a path that lies in the words of its variable.
fn narrow_to_fields(layouts: &Layouts, offset: i64, ty: Type, path: &[Link]) -> (i64, Type) {
    if let (Some((Link::Field(name), rest)), Shape::Struct(record)) =
        (path.split_first(), &layouts.get(ty).shape)
        && let Some(field) = record.fields.iter().find(|it| it.name == *name)
    {
        return narrow_to_fields(layouts, offset + i64::from(field.offset), field.ty, rest);
    }
    (offset, ty)
}
