//! The values that lie directly inside another.

use super::Value;
use super::{Entries, Tree};
use crate::heap::Array;
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Member, Payload, Shape};

/// In order: the fields of a struct, the payload of an enum, the elements of a collection (for a
/// map, each key and then its value), what a box holds, or a closure's captures as one struct.
pub struct Parts<'a> {
    layouts: &'a Layouts,
    whole: Value<'a>,
    taken: usize,
    count: usize,
    source: Source<'a>,
}

enum Source<'a> {
    Fields(&'a [Member]),
    Payload(&'a [Payload]),
    Elements(&'a Layout, &'a [u64]),
    Keys(Entries<'a>),
    /// With the value that belongs to the key just given.
    Entries(Entries<'a>, Option<Value<'a>>),
    Inside,
}

impl<'a> Parts<'a> {
    #[inline]
    pub fn of(layouts: &'a Layouts, whole: Value<'a>) -> Parts<'a> {
        let (count, source) = match &whole.layout.shape {
            Shape::Struct(record) => (record.fields.len(), Source::Fields(&record.fields)),
            Shape::Enum(choice) => {
                let payload = &choice.cases[whole.words[0] as usize].payload;
                (payload.len(), Source::Payload(payload))
            }
            Shape::Array(element) | Shape::Vector(element) => {
                let (array, element) = (whole.get::<Array>(), layouts.get(*element));
                (array.len(), Source::Elements(element, array.elements(element.words as usize)))
            }
            Shape::Set(_) => {
                let entries = Tree::of(layouts, whole).entries();
                (entries.len(), Source::Keys(entries))
            }
            Shape::Map(..) => {
                let entries = Tree::of(layouts, whole).entries();
                (2 * entries.len(), Source::Entries(entries, None))
            }
            Shape::Boxed | Shape::Function => (1, Source::Inside),
            _ => (0, Source::Inside),
        };
        Parts { layouts, whole, taken: 0, count, source }
    }

    pub fn whole(&self) -> Value<'a> {
        self.whole
    }

    /// How many parts have been given so far.
    pub fn taken(&self) -> usize {
        self.taken
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let index = self.taken;
        if index == self.count {
            return None;
        }
        self.taken += 1;
        let at =
            |ty, offset: u32| Value::within(self.layouts, ty, self.whole.words, offset as usize);
        match &mut self.source {
            Source::Fields(fields) => Some(at(fields[index].ty, fields[index].offset)),
            Source::Payload(payload) => Some(at(payload[index].ty, payload[index].offset)),
            Source::Elements(layout, words) => {
                let width = layout.words as usize;
                Some(Value { layout, words: &words[index * width..][..width] })
            }
            Source::Keys(entries) => entries.next().map(|(key, _)| key),
            Source::Entries(entries, pending) => pending.take().or_else(|| {
                let (key, value) = entries.next()?;
                *pending = Some(value);
                Some(key)
            }),
            Source::Inside => Some(Value::inside(self.layouts, self.whole.get())),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count - self.taken, Some(self.count - self.taken))
    }
}

impl ExactSizeIterator for Parts<'_> {}
