//! Values as a debugger sees them: through boxes, closures and locks.
//!
//! While a `Shared` is held, what it holds is in a variable of the holder, and the cell is out of date.

use crate::heap::{Array, Cell, DeepCopy, Object, Text};
use crate::layouts::Layouts;
use crate::tasks::{Cleanup, Duty, Handle, Status, Task, Tasks};
use crate::value::Value;
use crate::value::{Map, Parts, map_len};
use cove_lang::layout::Shape;
use hashbrown::HashSet;

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub layouts: &'a Layouts,
    pub tasks: &'a Tasks,
}

impl<'a> View<'a> {
    /// The task that holds a `Shared`. Nobody holds a deep copy of one.
    pub fn holder(self, cell: Cell) -> Option<&'a Task> {
        let holds = |it: &Cleanup| matches!(it.duty, Duty::Lock { cell: held, .. } if held == cell.0.word());
        self.tasks.get(cell.state()).filter(|task| task.cleanups.iter().any(holds))
    }

    /// What a cell holds, without locking it.
    pub fn contents(self, cell: Cell) -> Value<'a> {
        let lock = |holder: &Task| holder.locks().find(|(held, _)| held.0 == cell.0);
        let held =
            self.holder(cell).and_then(lock).and_then(|(_, it)| self.tasks.read(self.layouts, it));
        held.unwrap_or_else(|| Value::inside(self.layouts, cell.0))
    }

    pub fn deep_copy(self, value: Value) -> DeepCopy {
        DeepCopy::of(self.layouts, value.layout, value.words, |cell| self.contents(cell).words)
    }

    /// A closure as the struct of its captures. Any other value is itself.
    pub fn opened(self, value: Value<'a>) -> Value<'a> {
        match value.layout.shape {
            Shape::Function => Value::inside(self.layouts, value.get()),
            _ => value,
        }
    }

    pub fn part_count(self, value: Value<'a>) -> usize {
        match &self.opened(value).layout.shape {
            Shape::Struct(record) => record.fields.len(),
            Shape::Enum(choice) => choice.cases[value.words[0] as usize].payload.len(),
            Shape::Array(_) | Shape::Vector(_) => value.get::<Array>().len(),
            Shape::Map(..) | Shape::Set(_) => map_len(value),
            Shape::Task(_) => usize::from(Handle(value.get()).status() == Status::Finished),
            Shape::Shared(_) => 1,
            _ => 0,
        }
    }

    /// A field, payload, element, entry, capture or content, after its key if it is an entry.
    pub fn part(self, whole: Value<'a>, index: usize) -> Option<(Option<Value<'a>>, Value<'a>)> {
        if index >= self.part_count(whole) {
            return None;
        }
        let (layouts, whole) = (self.layouts, self.opened(whole));
        let at = |ty, offset: u32| Value::within(layouts, ty, whole.words, offset as usize);
        let part = match &whole.layout.shape {
            Shape::Struct(record) => at(record.fields[index].ty, record.fields[index].offset),
            Shape::Enum(choice) => {
                let payload = &choice.cases[whole.words[0] as usize].payload[index];
                at(payload.ty, payload.offset)
            }
            &Shape::Array(element) | &Shape::Vector(element) => {
                let layout = layouts.get(element);
                Value { layout, words: whole.get::<Array>().element(index, layout.words as usize)? }
            }
            shape @ (Shape::Map(..) | Shape::Set(_)) => {
                let map = Map::of(layouts, whole);
                let (key, value) = map.typed(map.entry_at(index)?);
                return Some(if let Shape::Set(_) = shape {
                    (None, key)
                } else {
                    (Some(key), value)
                });
            }
            _ => self.contents(whole.get()),
        };
        Some((None, part))
    }

    /// What a map has under a key, which need not be in the box that the map's keys are in.
    pub fn entry(self, map: Value<'a>, key: Value<'a>) -> Option<Value<'a>> {
        let &Shape::Map(key_type, value_type) = &map.layout.shape else { return None };
        let map = Map::of(self.layouts, map);
        if key.layout.ty == key_type {
            return Some(Value {
                layout: self.layouts.get(value_type),
                words: map.get(key.words)?,
            });
        }
        let is_key =
            |other: Value<'a>| Comparison::new(self).are_same(other.unboxed(self.layouts), key);
        map.unordered()
            .into_iter()
            .map(|entry| map.typed(entry))
            .find(|&(other, _)| is_key(other))
            .map(|(_, value)| value)
    }
}

/// Tells whether values are the same in all that a debugger can show of them. Unlike `==`, it goes by
/// the bits of a `Float`, looks inside closures and locks, and ends on values that reach themselves.
///
/// One that has found a difference must not be asked again.
pub(crate) struct Comparison<'a> {
    view: View<'a>,
    /// Pairs of objects that are the same unless some other pair is not.
    assumed: HashSet<(u64, u64)>,
    pending: Vec<(Value<'a>, Value<'a>)>,
}

impl<'a> Comparison<'a> {
    pub fn new(view: View<'a>) -> Comparison<'a> {
        Comparison { view, assumed: HashSet::new(), pending: Vec::new() }
    }

    /// For the parts of two values. It takes the values themselves to be the same, wherever it meets them.
    pub fn inside(view: View<'a>, a: Value, b: Value) -> Comparison<'a> {
        let wholes = matches!(a.layout.shape, Shape::Vector(_) | Shape::Shared(_))
            && a.layout.ty == b.layout.ty;
        Comparison {
            assumed: wholes.then(|| (a.words[0], b.words[0])).into_iter().collect(),
            ..Comparison::new(view)
        }
    }

    pub fn are_same(&mut self, a: Value<'a>, b: Value<'a>) -> bool {
        let mut next = Some((a, b));
        while let Some((a, b)) = next {
            if !self.are_alike(a, b) {
                return false;
            }
            next = self.pending.pop();
        }
        true
    }

    /// Compares all but the parts, which it leaves for later.
    fn are_alike(&mut self, a: Value<'a>, b: Value<'a>) -> bool {
        if a.layout.ty != b.layout.ty {
            return false;
        } else if a.words == b.words || a.layout.references.is_empty() {
            return a.words == b.words;
        }
        let layouts = self.view.layouts;
        let is_alike = match a.layout.shape {
            Shape::String => return a.get::<Text>().bytes() == b.get::<Text>().bytes(),
            Shape::Struct(_) => true,
            Shape::Enum(_) => a.words[0] == b.words[0],
            _ if !self.assumed.insert((a.words[0], b.words[0])) => return true,
            Shape::Task(_) | Shape::Scope => {
                return a.get::<Cell>().serial() == b.get::<Cell>().serial();
            }
            Shape::Shared(_) | Shape::Bytes => {
                self.pending.push((self.view.contents(a.get()), self.view.contents(b.get())));
                return true;
            }
            Shape::Map(..) | Shape::Set(_) => return self.are_alike_maps(a, b),
            Shape::Array(element) | Shape::Vector(element) => {
                let (element, a, b) = (layouts.get(element), a.get::<Array>(), b.get::<Array>());
                if a.len() != b.len() || element.references.is_empty() {
                    let width = element.words as usize;
                    return a.len() == b.len() && a.elements(width) == b.elements(width);
                }
                true
            }
            Shape::Function => {
                let [a, b] = [a, b].map(|it| it.get::<Object>().instance());
                a == b
            }
            _ => true,
        };
        if is_alike {
            let pairs = Parts::of(layouts, a).zip(Parts::of(layouts, b));
            self.pending
                .extend(pairs.filter(|(a, b)| a.words != b.words || a.layout.ty != b.layout.ty));
        }
        is_alike
    }

    fn are_alike_maps(&mut self, a: Value<'a>, b: Value<'a>) -> bool {
        let [a, b] = [a, b].map(|it| Map::of(self.view.layouts, it));
        a.len() == b.len()
            && a.values_that_may_differ(b).all(|(a, b)| {
                self.pending.extend(a.zip(b));
                a.is_some() == b.is_some()
            })
    }
}
