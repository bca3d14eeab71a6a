//! Locations: a variable or an object, and a path from it, named so that they mean the same at every
//! moment of a run.
//!
//! Invariant: a location holds no address. It is looked up afresh whenever it is read, and has no value
//! while its variable is out of scope, so reading one is safe at any point.

use super::trails::Trail;
use super::{Comparison, Frame, Inspector, Local, MirrorKey, Reflector, Variable};
use crate::heap::{Cell, DeepCopy, Object};
use crate::tasks::MAIN;
use crate::value::Value;
use cove_lang::Name;
use cove_lang::ir::{Home, Role, ScopeId};
use cove_lang::layout::Shape;
use cove_lang::types::Type;
use hashbrown::HashMap;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocationId(pub usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Root {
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
    /// By the index of its key among those that have been named.
    Entry(usize),
    /// What a `Shared` holds.
    Contents,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub root: Root,
    pub path: Vec<Link>,
}

/// The locations that a watcher has named.
#[derive(Default)]
pub(crate) struct Locations {
    all: Vec<Rc<Location>>,
    ids: HashMap<Rc<Location>, LocationId>,
    pub(super) keys: Vec<DeepCopy>,
    /// What was last remembered, and of which.
    remembered: Option<(LocationId, DeepCopy)>,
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

/// What a `var` parameter stands for.
pub struct Owner {
    pub location: LocationId,
    /// The variable that was passed and the fields that lead to the parameter, as in `shop.till`, and
    /// the frame that declares it. There is none under a lock, and a prompt's variable has no frame.
    pub variable: Option<(String, Frame)>,
}

/// What has a variable among its words, the fields that lead to that, and its name and frame if it has them.
type Holder = (Root, Vec<Link>, Option<(Name, Frame)>);

/// Names the locations of a machine, and reads them.
pub struct Locator<'a> {
    pub(crate) reflector: Reflector<'a>,
    pub(crate) locations: &'a mut Locations,
    /// The root objects that need not be searched for.
    pub(crate) known_roots: Vec<(LocationId, u64)>,
}

impl<'a> Locator<'a> {
    /// A variable of a frame or, with none, of a prompt.
    pub fn locate(&mut self, frame: Option<&Frame>, local: &Local) -> LocationId {
        let Variable { offset, ty, .. } = local.live.variable();
        let root = match frame.zip(local.scope) {
            Some((it, scope)) => {
                Root::Local { task: it.task, depth: it.depth, code: it.code, scope }
            }
            None => Root::Outer { offset, ty },
        };
        self.locations.add(root, Vec::new())
    }

    pub fn extend(&mut self, id: LocationId, link: Link) -> Option<LocationId> {
        let Location { root, mut path } = Location::clone(self.locations.get(id)?);
        path.push(link);
        Some(self.locations.add(root, path))
    }

    /// The link to the entry that has this key.
    pub fn link_to_entry(&mut self, key: MirrorKey) -> Option<Link> {
        let (view, key) = (self.inspector().view(), self.reflector.get(key)?.value);
        let keys = &mut self.locations.keys;
        let is_it =
            |it: &DeepCopy| Comparison::new(view).are_same(Value::of_copy(view.layouts, it), key);
        let index = keys.iter().position(is_it);
        keys.extend(index.is_none().then(|| view.deep_copy(key)));
        Some(Link::Entry(index.unwrap_or(keys.len() - 1)))
    }

    /// The same location without the last link of its path.
    pub fn parent(&mut self, id: LocationId) -> Option<LocationId> {
        let Location { root, mut path } = Location::clone(self.locations.get(id)?);
        path.pop()?;
        Some(self.locations.add(root, path))
    }

    /// Whether its variable is in scope, or its object has been made.
    pub fn exists(&self, id: LocationId) -> bool {
        self.trail(id, &mut 0).is_some()
    }

    pub fn mirror(&mut self, id: LocationId) -> Option<MirrorKey> {
        let root = &mut 0;
        let Trail { variable, value, .. } = self.trail(id, root)?;
        let (value, held) = (value?, variable.and_then(|it| self.inspector().read(it)));
        let is_variable = held.is_some_and(|it| std::ptr::eq(it.words, value.words));
        let (ty, words) = (value.layout.ty, value.words.to_vec());
        Some(match variable.filter(|it| is_variable && it.ty == ty) {
            Some(variable) => self.reflector.whole_variable(variable),
            None => self.reflector.copy(ty, words),
        })
    }

    /// Makes a deep copy of its value, in place of the last such copy.
    pub fn remember(&mut self, id: LocationId) {
        let root = &mut 0;
        let value = self.trail(id, root).and_then(|trail| trail.value);
        self.locations.remembered = value.map(|it| (id, self.inspector().view().deep_copy(it)));
    }

    /// Takes the copy that was last remembered, if it is of this location.
    pub fn recall(&mut self, id: LocationId) -> Option<MirrorKey> {
        let (_, copy) = self.locations.remembered.take_if(|(of, _)| *of == id)?;
        Some(self.reflector.deep_copy(copy))
    }

    /// The same place, named from the last vector or `Shared` on the way to it. A closure's parameter
    /// that `lock` has copied counts as the way into that `Shared`.
    pub fn anchor(&mut self, id: LocationId) -> Option<LocationId> {
        let (location, inspector) = (self.locations.get(id)?.clone(), self.inspector());
        let (object, ty, path) = match self.trail(id, &mut 0)?.objects.last() {
            Some(&(it, link)) => (it.get::<Object>(), it.layout.ty, location.path[link..].to_vec()),
            None => {
                let cell = inspector.cell_lent_to(location.root)?;
                let path = [&[Link::Contents], &location.path[..]].concat();
                (cell.0, inspector.shared_type(cell), path)
            }
        };
        Some(self.locations.add(Root::Object { serial: object.serial()?, ty }, path))
    }

    /// If its variable is a `var` parameter, the same place under the name that lasts longest.
    pub fn owner(&mut self, id: LocationId) -> Option<Owner> {
        let (location, inspector) = (self.locations.get(id)?.clone(), self.inspector());
        let Root::Local { task, depth, .. } = location.root else { return None };
        let part = inspector.variable_of(location.root)?;
        let (root, fields, variable) = inspector.holder_of(part, task, depth)?;
        let location = self.locations.add(root, [&fields[..], &location.path[..]].concat());
        let spell = |name: Name| {
            let names = fields
                .iter()
                .filter_map(|link| if let Link::Field(it) = link { Some(&**it) } else { None });
            std::iter::once(&*name).chain(names).collect::<Vec<_>>().join(".")
        };
        Some(Owner { location, variable: variable.map(|(name, frame)| (spell(name), frame)) })
    }

    fn inspector(&self) -> Inspector<'a> {
        self.reflector.inspector
    }

    fn trail<'b>(&'b self, id: LocationId, object: &'b mut u64) -> Option<Trail<'b>> {
        let (location, inspector) = (self.locations.get(id)?, self.inspector());
        let known = self.known_roots.iter().find(|it| it.0 == id);
        *object = known.map_or_else(|| inspector.root_object(location), |it| it.1);
        inspector.trail(self.locations, location, object)
    }
}

impl Inspector<'_> {
    /// The `Shared` whose `lock` has called the closure that has this parameter.
    fn cell_lent_to(&self, root: Root) -> Option<Cell> {
        let Root::Local { task, depth, code, scope } = root else { return None };
        let is_parameter =
            self.context.code.compiled(code).variable(scope)?.role == Role::Parameter;
        let caller =
            self.frame_at_depth(task, depth - 1).filter(|it| is_parameter && it.is_library)?;
        let locals = self.locals(&caller);
        let is_local = |variable| locals.iter().any(|it| it.live.variable() == variable);
        self.context.tasks.get(task)?.locks().find(|it| is_local(it.1)).map(|(cell, _)| cell)
    }

    /// The outermost thing below `depth` that has `part` among its own words, and the way to it.
    fn holder_of(&self, part: Variable, task: u64, depth: u64) -> Option<Holder> {
        let owner = self.context.tasks.get(task)?;
        for (cell, variable) in owner.locks() {
            if let Some(fields) = self.fields_to(part, variable) {
                let root = Root::Object { serial: cell.serial(), ty: self.shared_type(cell) };
                return Some((root, [vec![Link::Contents], fields].concat(), None));
            }
        }
        for outer in owner.outer_variables().filter(|_| task == MAIN) {
            if let Some(fields) = self.fields_to(part, outer) {
                return Some((Root::Outer { offset: outer.offset, ty: outer.ty }, fields, None));
            }
        }
        // Frames lie in the order of their calls, so only those that start before the part can have it.
        let callers =
            self.frames(task).filter(|it| it.depth < depth && it.base <= Some(part.offset));
        let mut callers = callers.peekable();
        let base = callers.peek()?.base;
        let declares = |frame: Frame| {
            let holder = |local: Local| {
                let (scope, code) = (local.scope?, frame.code);
                let is_own =
                    matches!(self.context.code.compiled(code).variable(scope)?.home, Home::Slot(_));
                let fields = self.fields_to(part, local.live.variable()).filter(|_| is_own)?;
                let root = Root::Local { task, depth: frame.depth, code, scope };
                Some((root, fields, Some((local.name, frame))))
            };
            self.locals(&frame).into_iter().rev().find_map(holder)
        };
        callers.take_while(|it| it.base == base).filter_map(declares).last()
    }

    /// The fields that lead from a variable to `part`, if that lies in its very words.
    fn fields_to(&self, part: Variable, whole: Variable) -> Option<Vec<Link>> {
        let layout = self.context.layouts.get(whole.ty);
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
}
