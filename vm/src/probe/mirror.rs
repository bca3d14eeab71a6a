//! Mirrors: handles by which a watcher looks at a target's values, one level at a time.
//!
//! A mirror sees through what the language hides: boxes, opaque structs, closures, tasks and locks.
//! Invariant: a mirror is a root until the target moves, and is then gone. A stale key finds nothing.

use super::view::{Comparison, View};
use super::{LocationId, Stop, Variable};
use crate::Machine;
use crate::heap::{Cell, DeepCopy, Kind, Object, Text, Tracer};
use crate::native::Value;
use crate::tasks::Handle;
use cove_lang::Name;
use cove_lang::event::Event;
use cove_lang::ir::{InstanceId, SiteKind, Subject, SubjectWords, Word};
use cove_lang::layout::{Shape, object};
use cove_lang::types::{Builtin, Type};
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
pub(super) struct Mirrors {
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
}

impl From<Value<'_>> for Mirror {
    fn from(value: Value) -> Mirror {
        Mirror::Copy(value.layout.ty, value.words.to_vec())
    }
}

impl Machine {
    pub fn mirror_variable(&mut self, variable: Variable) -> MirrorKey {
        self.probe.mirrors.add(Mirror::Variable(variable))
    }

    /// The words must be a value of this machine's, from since it last collected.
    pub fn mirror_words(&mut self, ty: Type, words: Vec<u64>) -> MirrorKey {
        self.probe.mirrors.add(Mirror::Copy(ty, words))
    }

    pub fn mirror_result(&mut self) -> Option<MirrorKey> {
        let mirror = self.result()?.into();
        Some(self.probe.mirrors.add(mirror))
    }

    /// The value, out of any box.
    pub fn mirrored(&self, key: MirrorKey) -> Option<Value<'_>> {
        let mut value = match self.probe.mirrors.all.get(key)? {
            Mirror::Copy(ty, words) => Value { layout: self.layouts.get(*ty), words },
            Mirror::Variable(variable) => self.read(*variable)?,
        };
        while let Shape::Boxed = value.layout.shape {
            value = Value::inside(&self.layouts, value.get());
        }
        Some(value)
    }

    /// Where the value lies, if that is in a variable.
    pub fn mirrored_variable(&self, key: MirrorKey) -> Option<Variable> {
        match self.probe.mirrors.all.get(key)? {
            Mirror::Variable(variable) => Some(*variable),
            Mirror::Copy(..) => None,
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        View { layouts: &self.layouts, tasks: &self.state.tasks }
    }

    pub fn read(&self, variable: Variable) -> Option<Value<'_>> {
        self.view().read(variable)
    }

    pub fn part_count(&self, value: Value) -> usize {
        self.view().part_count(value)
    }

    pub fn part(&mut self, key: MirrorKey, index: usize) -> Option<Part> {
        let (view, whole) = (self.view(), self.mirrored(key)?);
        let (entry_key, part) = view.part(whole, index)?;
        let field = match &view.opened(whole).layout.shape {
            Shape::Struct(record) => Some(&record.fields[index]),
            _ => None,
        };
        let is_struct = |it: &Variable| matches!(self.layouts.get(it.ty).shape, Shape::Struct(_));
        let part = match (self.mirrored_variable(key).filter(is_struct), field) {
            (Some(it), Some(field)) => Mirror::Variable(Variable {
                offset: it.offset + field.offset as usize,
                ty: field.ty,
                ..it
            }),
            _ => part.into(),
        };
        let (name, entry_key) = (field.map(|it| it.name.clone()), entry_key.map(Mirror::from));
        let mirrors = &mut self.probe.mirrors;
        Some(Part { name, key: entry_key.map(|key| mirrors.add(key)), value: mirrors.add(part) })
    }

    /// What a `Shared` holds, without locking it.
    pub fn shared_contents(&self, shared: Value) -> Value<'_> {
        self.view().contents(shared.get())
    }

    /// The type of the `Shared` that a cell is.
    pub(super) fn shared_type(&self, cell: Cell) -> Type {
        self.runtime.program.borrow_mut().types.builtin(Builtin::Shared, &[cell.0.ty()])
    }

    /// Takes the copy that was last remembered, if it is of this location.
    pub fn mirror_remembered(&mut self, id: LocationId) -> Option<MirrorKey> {
        let (_, copy) = self.probe.locations.remembered.take_if(|(of, _)| *of == id)?;
        let mirror = copy.value(&self.layouts).into();
        self.probe.mirrors.copies.push(copy);
        Some(self.probe.mirrors.add(mirror))
    }

    /// Whether nothing that a debugger can show tells two values apart.
    pub fn are_same(&self, a: Value, b: Value) -> bool {
        Comparison::new(self.view()).are_same(a, b)
    }

    /// How many parts of two values are the same, counting from an index in each. A part that leads back
    /// to its own whole does not differ on that account.
    pub fn parts_alike(&self, a: (Value, usize), b: (Value, usize)) -> usize {
        let (view, mut comparison) = (self.view(), Comparison::inside(self.view(), a.0, b.0));
        let pairs = (0..).map_while(|count| {
            view.part(a.0, a.1.checked_add(count)?).zip(view.part(b.0, b.1.checked_add(count)?))
        });
        let mut are_same = |a, b| comparison.are_same(a, b);
        pairs
            .take_while(|&(a, b)| {
                a.0.zip(b.0).is_none_or(|(a, b)| are_same(a, b)) && are_same(a.1, b.1)
            })
            .count()
    }

    /// The name of a struct, a case or a function, or the state of a task, a lock or a scope.
    pub fn label(&self, value: Value) -> String {
        match &value.layout.shape {
            Shape::Struct(record) => record.name.to_string(),
            Shape::Enum(choice) => choice.cases[value.words[0] as usize].name.to_string(),
            Shape::Function => {
                let lowered = &self.runtime.program.borrow().lowered;
                let instance =
                    InstanceId(value.get::<Object>().get(object::INSTANCE.into()) as u32);
                lowered.routines[lowered.instances[instance].routine].name.to_string()
            }
            Shape::Task(_) => {
                let task = Handle(value.get());
                let status = format!("{:?}", task.status()).to_lowercase();
                if task.number() == 0 { status } else { format!("{} {status}", task.number()) }
            }
            Shape::Shared(_) => match self.view().holder(value.get()) {
                Some(task) => format!("held by task {}", task.number),
                None => String::new(),
            },
            Shape::Bytes => {
                let text = Value::inside(&self.layouts, value.get()).get::<Text>();
                String::from_utf8_lossy(text.bytes()).into()
            }
            Shape::Scope => Value::inside(&self.layouts, value.get()).get::<&str>().into(),
            _ => String::new(),
        }
    }

    /// The identity of a mutable value.
    pub fn serial(&self, value: Value) -> Option<u64> {
        has_identity(&value.layout.shape).then(|| value.get::<Object>().serial())?
    }

    /// What the object at `word` is, if there is one: its description and its words.
    pub fn object(&self, word: u64) -> Option<(String, &[u64])> {
        let object = self.heap.find(word, &self.layouts)?;
        let (kind, holds) =
            (format!("{:?}", object.kind()).to_lowercase(), &self.layouts.get(object.ty()).name);
        let is_typed = object.kind() != Kind::Buffer && object.ty() != Type::UNIT;
        let size = object.size(&self.layouts);
        // A buffer's spare room holds whatever was there before.
        let shown = if object.kind() == Kind::Buffer {
            2 + (object.get(1) as u32 / 8) as usize
        } else {
            size
        };
        Some((if is_typed { format!("{kind} of {holds}") } else { kind }, object.words(0, shown)))
    }

    /// The value that the event of this stop concerns.
    pub fn mirror_subject(&mut self) -> Option<MirrorKey> {
        let (stop, task) =
            (&self.probe.is_stopped.then(|| self.probe.stop())?, &self.state.tasks.current);
        let mirror = match self.subject_of(stop) {
            Some(&Subject { ty, words: SubjectWords::At(home) }) => Mirror::Variable(Variable {
                task: task.number,
                offset: task.offset_of(task.frame, home),
                ty,
            }),
            Some(Subject { ty, words: SubjectWords::Scattered(words) }) => {
                let width = self.layouts.get(*ty).words as usize;
                let words: Vec<_> = words[..width].iter().map(|&word| self.word(word)).collect();
                match self.site_of(stop)? {
                    SiteKind::Event { event: Event::ErrMade, name: Some(_), .. } => {
                        self.error_in(Value::within(&self.layouts, *ty, &words, 0))?.into()
                    }
                    _ => Mirror::Copy(*ty, words),
                }
            }
            None if stop.event == Event::Unlock => {
                Mirror::Copy(self.shared_type(Cell(Object::at(task.unlocked))), vec![task.unlocked])
            }
            None if stop.event == Event::TaskEnd => self.result()?.into(),
            None => return None,
        };
        Some(self.probe.mirrors.add(mirror))
    }

    /// The builtin, host operation or variable that the event of this stop concerns.
    pub fn subject_name(&self) -> Option<Name> {
        if self.probe.stop().event == Event::Instruction {
            return Some(crate::code::cell_at(self.state.tasks.current.ip).instr.name().into());
        }
        let SiteKind::Event { name, event, .. } = self.site_of(&self.probe.stop())? else {
            return None;
        };
        let public = |name: &Name| self.host.operation(name)?.public_name.map(Name::from);
        match event {
            Event::HostCall | Event::HostAnswer | Event::ErrMade => {
                name.as_ref().and_then(public).or(name.clone())
            }
            _ => name.clone(),
        }
    }

    fn site_of(&self, stop: &Stop) -> Option<&SiteKind> {
        Some(
            self.site(
                stop.site.filter(|_| !matches!(stop.event, Event::Pause | Event::Intervention))?,
            ),
        )
    }

    fn site(&self, index: u32) -> &SiteKind {
        // A stop in hidden code has its caller's place, so ask the task which code it is in.
        let (code, _) = self.code.locate(self.state.tasks.current.top().id());
        &self.code.loaded[code as usize].code.sites[index as usize].kind
    }

    /// Whether this `ErrMade` site follows a native, which has given an `Ok`.
    pub(super) fn is_success_at(&self, site: Option<u32>) -> bool {
        match site.map(|index| self.site(index)) {
            Some(SiteKind::Event { name: Some(_), subject: Some(result), .. }) => {
                matches!(&result.words, SubjectWords::Scattered(words) if self.word(words[0]) == 0)
            }
            _ => false,
        }
    }

    /// The number of the task that an `Await` is of.
    pub(super) fn awaited_at(&self, stop: &Stop) -> Option<u64> {
        let SubjectWords::Scattered(words) = &self.subject_of(stop)?.words else { return None };
        Some(Handle(Cell(Object::at(self.word(*words.first()?)))).number())
    }

    pub(super) fn subject_of(&self, stop: &Stop) -> Option<&Subject> {
        match self.site_of(stop)? {
            SiteKind::Event { subject, .. } => subject.as_ref(),
            SiteKind::Detour { .. } => None,
        }
    }

    pub(super) fn address_of(&self, subject: &Subject) -> Option<usize> {
        let task = &self.state.tasks.current;
        match subject.words {
            SubjectWords::At(home) => Some(task.offset_of(task.frame, home)),
            SubjectWords::Scattered(_) => None,
        }
    }

    pub(super) fn serial_of(&self, subject: &Subject) -> Option<u64> {
        self.object_of(subject)?.serial()
    }

    /// The index at which a vector has been written.
    pub(super) fn index_of(&self, subject: &Subject) -> Option<usize> {
        let SubjectWords::Scattered(words) = &subject.words else { return None };
        Some(self.word(*words.get(1)?) as usize)
    }

    /// The value of an event, if it has an identity.
    pub(super) fn object_of(&self, subject: &Subject) -> Option<Object> {
        let word = match &subject.words {
            _ if !has_identity(&self.layouts.get(subject.ty).shape) => return None,
            SubjectWords::At(_) => self.state.tasks.current.stack[self.address_of(subject)?],
            SubjectWords::Scattered(words) => self.word(words[0]),
        };
        Some(Object::at(word))
    }

    fn word(&self, word: Word) -> u64 {
        let task = &self.state.tasks.current;
        match word {
            Word::Slot(slot) => task.stack[task.frame + usize::from(slot)],
            Word::Constant(word) => word,
        }
    }
}

fn has_identity(shape: &Shape) -> bool {
    matches!(shape, Shape::Vector(_) | Shape::Shared(_) | Shape::Task(_) | Shape::Bytes)
}
