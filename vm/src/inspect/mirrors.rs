//! Mirrors: handles by which a watcher looks at a target's values, one level at a time.
//!
//! A mirror sees through what the language hides: boxes, opaque structs, closures, tasks and locks.
//! Invariant: a mirror is a root until the target moves, and is then gone. A stale key finds nothing.

use super::{Inspector, LiveVariable, Mirrored, Variable};
use crate::heap::{Cell, DeepCopy, Object, Tracer};
use crate::value::Value;
use cove_lang::Name;
use cove_lang::event::Event;
use cove_lang::ir::SiteKind;
use cove_lang::layout::Shape;
use cove_lang::types::Type;
use slotmap::SlotMap;

slotmap::new_key_type! {
    pub struct MirrorKey;
}

impl MirrorKey {
    pub fn word(self) -> u64 {
        self.0.as_ffi()
    }

    pub fn from_word(word: u64) -> MirrorKey {
        slotmap::KeyData::from_ffi(word).into()
    }
}

#[derive(Default)]
pub(crate) struct Mirrors {
    all: SlotMap<MirrorKey, Mirror>,
    /// Walking the map itself would cost as much as the most mirrors that there have ever been.
    live: Vec<MirrorKey>,
    /// Those that mirrors refer to.
    copies: Vec<DeepCopy>,
}

enum Mirror {
    Copy(Type, Vec<u64>),
    /// Read when it is looked at, so that it shows a later `set`.
    Variable(Variable),
}

/// A field, payload, element, entry, capture or content of a value.
pub struct Part {
    /// That of a field or capture.
    pub name: Option<Name>,
    /// That of a map's entry.
    pub key: Option<MirrorKey>,
    pub value: MirrorKey,
}

impl Mirrors {
    #[inline(always)]
    pub fn expire(&mut self) {
        if !self.live.is_empty() {
            self.remove_all();
        }
    }

    #[cold]
    fn remove_all(&mut self) {
        while let Some(key) = self.live.pop() {
            self.all.remove(key);
        }
        self.copies.clear();
    }

    pub fn trace(&mut self, tracer: &mut Tracer) {
        for &key in &self.live {
            if let Mirror::Copy(ty, words) = &mut self.all[key] {
                tracer.root_value(*ty, words);
            }
        }
    }

    fn add(&mut self, mirror: Mirror) -> MirrorKey {
        let key = self.all.insert(mirror);
        self.live.push(key);
        key
    }

    /// The value, out of any box.
    pub fn get<'a>(&'a self, inspector: Inspector<'a>, key: MirrorKey) -> Option<Mirrored<'a>> {
        let (view, layouts) = (inspector.view(), &*inspector.context.layouts);
        let (value, variable) = match self.all.get(key)? {
            Mirror::Copy(ty, words) => (Value { layout: layouts.get(*ty), words }, None),
            Mirror::Variable(variable) => (inspector.read(*variable)?, Some(*variable)),
        };
        Some(Mirrored { view, value: value.unboxed(layouts), variable })
    }
}

impl From<Value<'_>> for Mirror {
    fn from(value: Value) -> Mirror {
        Mirror::Copy(value.layout.ty, value.words.to_vec())
    }
}

/// Makes mirrors of a machine's values.
pub struct Reflector<'a> {
    pub(crate) inspector: Inspector<'a>,
    pub(crate) mirrors: &'a mut Mirrors,
}

impl Reflector<'_> {
    pub fn get(&self, key: MirrorKey) -> Option<Mirrored<'_>> {
        self.mirrors.get(self.inspector, key)
    }

    pub fn variable(&mut self, live: LiveVariable) -> Option<MirrorKey> {
        let variable = self.inspector.resolve(live)?;
        Some(self.mirrors.add(Mirror::Variable(variable)))
    }

    pub fn unit(&mut self) -> MirrorKey {
        self.copy(Type::UNIT, Vec::new())
    }

    /// What the entry has returned.
    pub fn result(&mut self) -> Option<MirrorKey> {
        let context = self.inspector.context;
        Some(self.mirrors.add(context.tasks.result(&context.layouts)?.into()))
    }

    /// The words are a value of this machine's, from since it last collected.
    pub(crate) fn copy(&mut self, ty: Type, words: Vec<u64>) -> MirrorKey {
        self.mirrors.add(Mirror::Copy(ty, words))
    }

    pub(super) fn whole_variable(&mut self, variable: Variable) -> MirrorKey {
        self.mirrors.add(Mirror::Variable(variable))
    }

    pub(super) fn deep_copy(&mut self, copy: DeepCopy) -> MirrorKey {
        let key = self.copy(copy.ty, copy.words.clone());
        self.mirrors.copies.push(copy);
        key
    }

    pub fn part(&mut self, key: MirrorKey, index: usize) -> Option<Part> {
        let Mirrored { view, value: whole, variable } = self.get(key)?;
        let (entry_key, part) = view.part(whole, index)?;
        let field = match &view.opened(whole).layout.shape {
            Shape::Struct(record) => Some(&record.fields[index]),
            _ => None,
        };
        let is_struct = |it: &Variable| matches!(view.layouts.get(it.ty).shape, Shape::Struct(_));
        let part = match variable.filter(is_struct).zip(field) {
            Some((it, field)) => {
                let offset = it.offset + field.offset as usize;
                Mirror::Variable(Variable { offset, ty: field.ty, ..it })
            }
            None => part.into(),
        };
        let (name, entry_key) = (field.map(|it| it.name.clone()), entry_key.map(Mirror::from));
        let mirrors = &mut *self.mirrors;
        Some(Part { name, key: entry_key.map(|key| mirrors.add(key)), value: mirrors.add(part) })
    }

    /// The index or the key that the builtin of this stop is given.
    pub fn key(&mut self) -> Option<MirrorKey> {
        self.inspector.key().map(|(ty, words)| self.copy(ty, words))
    }

    /// Those of the host operation that is about to be called.
    pub fn host_arguments(&mut self) -> Vec<MirrorKey> {
        let all = self.inspector.host_arguments().unwrap_or_default();
        all.into_iter().map(|(ty, words)| self.copy(ty, words)).collect()
    }

    /// The value that the event of this stop concerns.
    pub fn subject(&mut self) -> Option<MirrorKey> {
        let inspector = self.inspector;
        let (event, task) = (inspector.stop?.event, inspector.current());
        let Some(ty) = inspector.subject().map(|it| it.ty) else {
            let unlocked = Cell(Object::at(task.unlocked));
            return match event {
                Event::Unlock => {
                    Some(self.copy(inspector.shared_type(unlocked), vec![task.unlocked]))
                }
                Event::TaskEnd => self.result(),
                _ => None,
            };
        };
        if let Some(offset) = inspector.subject_address() {
            return Some(self.whole_variable(Variable { task: task.number, offset, ty }));
        }
        let words = (0..inspector.width_of(ty)).map(|index| inspector.subject_word(index));
        let (words, layouts): (Vec<_>, _) =
            (words.collect::<Option<_>>()?, &inspector.context.layouts);
        Some(match inspector.site()? {
            SiteKind::Event { event: Event::ErrMade, name: Some(_), .. } => {
                self.mirrors.add(Value::within(layouts, ty, &words, 0).error(layouts)?.into())
            }
            _ => self.copy(ty, words),
        })
    }
}
