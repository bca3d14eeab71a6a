//! Locations: a variable or an object, and a path from it, named so that they mean the same at every
//! moment of a run.
//!
//! Invariant: a location holds no address. It is looked up afresh whenever it is read, and has no value
//! while its variable is out of scope, so reading one is safe at any point.

use super::view::{Comparison, View};
use super::{Frame, Local, MirrorKey, Stop, Variable};
use crate::heap::{Cell, DeepCopy, Kind, Object};
use crate::native::Value;
use crate::{MAIN_TASK, Machine};
use cove_lang::Name;
use cove_lang::event::Event;
use cove_lang::ir::{Home, Role, ScopeId};
use cove_lang::layout::Shape;
use cove_lang::types::Type;
use hashbrown::HashMap;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocationId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Root {
    /// A variable of the call at this depth of a task. `scope` is where the code declares it.
    Local { task: u64, depth: u64, code: u32, scope: ScopeId },
    /// A variable of a prompt.
    Outer { offset: usize, ty: Type },
    /// A vector or a `Shared`, under whatever name.
    Object { serial: u64, ty: Type },
}

/// One step of a path. All but `Contents` go through a box or a `Shared` as if it were not there.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Link {
    Field(Name),
    Element(usize),
    /// By the index of its key in [`Locations::keys`].
    Entry(usize),
    /// What a `Shared` holds.
    Contents,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Location {
    pub root: Root,
    pub path: Vec<Link>,
}

/// The locations that a watcher has named.
#[derive(Default)]
pub(super) struct Locations {
    all: Vec<Rc<Location>>,
    ids: HashMap<Rc<Location>, LocationId>,
    keys: Vec<DeepCopy>,
    /// What was last remembered, and of which.
    pub remembered: Option<(LocationId, DeepCopy)>,
}

impl Locations {
    pub fn get(&self, id: LocationId) -> Option<&Rc<Location>> {
        self.all.get(id.0)
    }

    fn add(&mut self, root: Root, path: Vec<Link>) -> LocationId {
        let entry = self.ids.entry(Rc::new(Location { root, path }));
        let location = entry.key().clone();
        *entry.or_insert_with(|| {
            self.all.push(location);
            LocationId(self.all.len() - 1)
        })
    }
}

/// Where a location is now.
#[derive(Default)]
pub(super) struct Trail<'a> {
    /// The last part of the way that lies in a stack.
    pub variable: Option<Variable>,
    /// The vectors and `Shared`s that it goes through, each with the index of the link that enters it.
    pub objects: Vec<(Value<'a>, usize)>,
    pub value: Option<Value<'a>>,
}

/// What a `var` parameter stands for.
pub struct Owner {
    pub location: LocationId,
    /// The variable that was passed and the fields that lead to the parameter, as in `shop.till`, and
    /// the frame that declares it. There is none under a lock, and a prompt's variable has no frame.
    pub variable: Option<(String, Frame)>,
}

/// What has a variable among its words, the fields that lead to that, and its name and frame if it has them.
type Holder = (Root, Vec<Link>, Option<(Name, Frame)>);

impl Machine {
    /// A variable of a frame or, with none, of a prompt.
    pub fn locate(&mut self, frame: Option<&Frame>, local: &Local) -> LocationId {
        let Variable { offset, ty, .. } = local.variable;
        let root = match frame {
            Some(it) => {
                Root::Local { task: it.task, depth: it.depth, code: it.code, scope: local.scope }
            }
            None => Root::Outer { offset, ty },
        };
        self.probe.locations.add(root, Vec::new())
    }

    pub fn extend_location(&mut self, id: LocationId, link: Link) -> Option<LocationId> {
        let Location { root, mut path } = Location::clone(self.probe.locations.get(id)?);
        path.push(link);
        Some(self.probe.locations.add(root, path))
    }

    /// The link to the entry that has this key.
    pub fn link_to_entry(&mut self, key: MirrorKey) -> Option<Link> {
        let (view, key) = (self.view(), self.mirrored(key)?);
        let is_it =
            |known: &DeepCopy| Comparison::new(view).are_same(known.value(view.layouts), key);
        let index = self.probe.locations.keys.iter().position(is_it);
        let copy = index.is_none().then(|| view.deep_copy(key));
        let keys = &mut self.probe.locations.keys;
        keys.extend(copy);
        Some(Link::Entry(index.unwrap_or(keys.len() - 1)))
    }

    /// The same location without the last link of its path.
    pub fn parent_location(&mut self, id: LocationId) -> Option<LocationId> {
        let Location { root, mut path } = Location::clone(self.probe.locations.get(id)?);
        path.pop()?;
        Some(self.probe.locations.add(root, path))
    }

    /// Whether its variable is in scope, or its object has been made.
    pub fn location_exists(&self, id: LocationId) -> bool {
        self.trail_here(id, &mut 0).is_some()
    }

    pub fn mirror_location(&mut self, id: LocationId) -> Option<MirrorKey> {
        let root = &mut 0;
        let Trail { variable, value, .. } = self.trail_here(id, root)?;
        let (value, held) = (value?, variable.and_then(|it| self.read(it)));
        let is_variable = held.is_some_and(|it| std::ptr::eq(it.words, value.words));
        Some(match variable.filter(|it| is_variable && it.ty == value.layout.ty) {
            Some(variable) => self.mirror_variable(variable),
            None => self.mirror_words(value.layout.ty, value.words.to_vec()),
        })
    }

    /// Makes a deep copy of its value, in place of the last such copy.
    pub fn remember(&mut self, id: LocationId) {
        let root = &mut 0;
        let value = self.trail_here(id, root).and_then(|trail| trail.value);
        self.probe.locations.remembered = value.map(|it| (id, self.view().deep_copy(it)));
    }

    /// The same place, named from the last vector or `Shared` on the way to it. A closure's parameter
    /// that `lock` has copied counts as the way into that `Shared`.
    pub fn anchor(&mut self, id: LocationId) -> Option<LocationId> {
        let location = self.probe.locations.get(id)?.clone();
        let (object, ty, path) = match self.trail_here(id, &mut 0)?.objects.last() {
            Some(&(it, link)) => (it.get::<Object>(), it.layout.ty, location.path[link..].to_vec()),
            None => {
                let cell = self.cell_lent_to(location.root)?;
                (cell.0, self.shared_type(cell), [&[Link::Contents], &location.path[..]].concat())
            }
        };
        Some(self.probe.locations.add(Root::Object { serial: object.serial()?, ty }, path))
    }

    /// The `Shared` whose `lock` has called the closure that has this parameter.
    fn cell_lent_to(&self, root: Root) -> Option<Cell> {
        let Root::Local { task, depth, code, scope } = root else { return None };
        let is_parameter =
            self.code.loaded[code as usize].code.variable(scope)?.role == Role::Parameter;
        let caller =
            self.frame_at_depth(task, depth - 1).filter(|it| is_parameter && it.is_library)?;
        let (owner, locals) = (self.state.tasks.get(task)?, self.locals(&caller));
        let lock =
            owner.locks().find(|(_, variable)| locals.iter().any(|it| it.variable == *variable));
        lock.map(|(cell, _)| cell)
    }

    /// If its variable is a `var` parameter, the same place under the name that lasts longest.
    pub fn owner(&mut self, id: LocationId) -> Option<Owner> {
        let location = self.probe.locations.get(id)?.clone();
        let Root::Local { task, depth, .. } = location.root else { return None };
        let part = self.variable_of(location.root, self.stop_if_stopped().as_ref())?;
        let (root, fields, variable) = self.holder_of(part, task, depth)?;
        let location = self.probe.locations.add(root, [&fields[..], &location.path[..]].concat());
        let spell = |name: Name| {
            let names = fields
                .iter()
                .filter_map(|link| if let Link::Field(it) = link { Some(&**it) } else { None });
            std::iter::once(&*name).chain(names).collect::<Vec<_>>().join(".")
        };
        Some(Owner { location, variable: variable.map(|(name, frame)| (spell(name), frame)) })
    }

    /// The outermost thing below `depth` that has `part` among its own words, and the way to it.
    fn holder_of(&self, part: Variable, task: u64, depth: u64) -> Option<Holder> {
        let owner = self.state.tasks.get(task)?;
        for (cell, variable) in owner.locks() {
            if let Some(fields) = self.fields_to(part, variable) {
                let root = Root::Object { serial: cell.serial(), ty: self.shared_type(cell) };
                return Some((root, [vec![Link::Contents], fields].concat(), None));
            }
        }
        for &(ty, offset) in owner.outer_variables.iter().filter(|_| task == MAIN_TASK) {
            if let Some(fields) = self.fields_to(part, Variable { task, offset, ty }) {
                return Some((Root::Outer { offset, ty }, fields, None));
            }
        }
        // Frames lie in the order of their calls, so only those that start before the part can have it.
        let callers =
            self.frames(task).filter(|it| it.depth < depth && it.base <= Some(part.offset));
        let mut callers = callers.peekable();
        let base = callers.peek()?.base;
        let declares = |frame: Frame| {
            let own = self.locals(&frame).into_iter().filter(|it| matches!(it.home, Home::Slot(_)));
            let (local, fields) = own
                .filter_map(|it| self.fields_to(part, it.variable).map(|way| (it, way)))
                .last()?;
            let root =
                Root::Local { task, depth: frame.depth, code: frame.code, scope: local.scope };
            Some((root, fields, Some((local.name, frame))))
        };
        callers.take_while(|it| it.base == base).filter_map(declares).last()
    }

    /// The fields that lead from a variable to `part`, if that lies in its very words.
    fn fields_to(&self, part: Variable, whole: Variable) -> Option<Vec<Link>> {
        let layout = self.layouts.get(whole.ty);
        if !(whole.offset..whole.offset + layout.words as usize).contains(&part.offset) {
            return None;
        } else if whole == part {
            return Some(Vec::new());
        }
        let Shape::Struct(record) = &layout.shape else { return None };
        record.fields.iter().find_map(|field| {
            let inner =
                Variable { offset: whole.offset + field.offset as usize, ty: field.ty, ..whole };
            Some([vec![Link::Field(field.name.clone())], self.fields_to(part, inner)?].concat())
        })
    }

    pub(super) fn stop_if_stopped(&self) -> Option<Stop> {
        self.probe.is_stopped.then(|| self.probe.stop())
    }

    fn trail_here<'a>(&'a self, id: LocationId, object: &'a mut u64) -> Option<Trail<'a>> {
        let location = self.probe.locations.get(id)?;
        *object = self.probe.tracking.root_object(id).unwrap_or_else(|| self.root_object(location));
        self.trail(location, self.stop_if_stopped().as_ref(), object)
    }

    /// A reference to its root, if that is an object that exists; otherwise zero.
    pub(super) fn root_object(&self, location: &Location) -> u64 {
        let Root::Object { serial, ty } = location.root else { return 0 };
        // Another future may have given the serial to an object of another type.
        let fits = |it: &Object| match self.layouts.get(ty).shape {
            Shape::Vector(element) => it.kind() == Kind::Vector && it.ty() == element,
            Shape::Shared(held) => it.kind() == Kind::Cell && it.ty() == held,
            _ => false,
        };
        self.heap.find_serial(serial, &self.layouts).filter(fits).map_or(0, Object::word)
    }

    /// The variable that a root names, if it is in scope. `stop` is the event that the current task is at.
    pub(super) fn variable_of(&self, root: Root, stop: Option<&Stop>) -> Option<Variable> {
        match root {
            Root::Local { task, depth, code, scope } => {
                self.local_in_scope(task, depth, code, scope, stop)
            }
            Root::Outer { offset, ty } => {
                let variable = Variable { task: MAIN_TASK, offset, ty };
                let is_being_bound = || {
                    let subject = stop
                        .filter(|it| it.event == Event::Assignment)
                        .and_then(|it| self.subject_of(it));
                    let address = subject.and_then(|it| Some((self.address_of(it)?, it.ty)));
                    self.current_task() == MAIN_TASK && address == Some((offset, ty))
                };
                (self.is_bound(variable) || is_being_bound()).then_some(variable)
            }
            Root::Object { .. } => None,
        }
    }

    /// `None` if the root does not exist. `object` is what [`Machine::root_object`] gives.
    pub(super) fn trail<'a>(
        &'a self,
        location: &Location,
        stop: Option<&Stop>,
        object: &'a u64,
    ) -> Option<Trail<'a>> {
        let view = self.view();
        let variable = self.variable_of(location.root, stop);
        let root = match location.root {
            Root::Object { ty, .. } if *object != 0 => {
                Value { layout: self.layouts.get(ty), words: std::slice::from_ref(object) }
            }
            _ => view.read(variable?)?,
        };
        let mut trail = Trail { variable, objects: Vec::new(), value: Some(root) };
        let mut is_in_stack = variable.is_some();
        for (index, link) in location.path.iter().enumerate() {
            let Some(held) = trail.value else { break };
            if let (true, Some(variable), Link::Field(name), Shape::Struct(record)) =
                (is_in_stack, &mut trail.variable, link, &held.layout.shape)
                && let Some(field) = record.fields.iter().find(|it| it.name == *name)
            {
                (variable.offset, variable.ty) =
                    (variable.offset + field.offset as usize, field.ty);
            } else {
                is_in_stack = false;
            }
            trail.value =
                self.follow(view, held, link, |object| trail.objects.push((object, index)));
        }
        Some(trail)
    }

    fn follow<'a>(
        &'a self,
        view: View<'a>,
        from: Value<'a>,
        link: &Link,
        mut enter: impl FnMut(Value<'a>),
    ) -> Option<Value<'a>> {
        let mut whole = from.unboxed(view.layouts);
        while let Shape::Shared(_) = whole.layout.shape {
            enter(whole);
            whole = view.contents(whole.get());
            if *link == Link::Contents {
                return Some(whole);
            }
            whole = whole.unboxed(view.layouts);
        }
        let index = match (link, &view.opened(whole).layout.shape) {
            (Link::Field(name), Shape::Struct(record)) => {
                record.fields.iter().position(|it| it.name == *name)?
            }
            (&Link::Element(index), Shape::Array(_) | Shape::Enum(_)) => index,
            (&Link::Element(index), Shape::Vector(_)) => {
                enter(whole);
                index
            }
            (&Link::Entry(key), _) => {
                return view.entry(whole, self.probe.locations.keys.get(key)?.value(view.layouts));
            }
            _ => return None,
        };
        Some(view.part(whole, index)?.1)
    }
}
