//! The values that lie directly inside another.

use super::Value;
use super::map::{Entries, Entry, Map};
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
    Keys(Map<'a>, Entries<'a>),
    /// With the value that belongs to the key just given.
    Entries(Map<'a>, Entries<'a>, Option<Value<'a>>),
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
            Shape::Map(..) | Shape::Set(_) => {
                let map = Map::of(layouts, whole);
                return Parts::of_entries(layouts, whole, map.len(), map.entries_from(0));
            }
            Shape::Boxed | Shape::Function => (1, Source::Inside),
            _ => (0, Source::Inside),
        };
        Parts { layouts, whole, taken: 0, count, source }
    }

    /// The same, but spares a map the sorting of its entries.
    pub fn in_any_order(layouts: &'a Layouts, whole: Value<'a>) -> Parts<'a> {
        match as_map(layouts, whole).filter(|map| !map.is_ordered()) {
            Some(map) => Parts::listing(layouts, whole, map.unordered()),
            None => Parts::of(layouts, whole),
        }
    }

    /// The parts of two values, paired off for `==`. Maps are paired by key if that spares sorting them, and
    /// then the second's parts stop short at a key that it lacks.
    #[inline]
    pub fn paired(layouts: &'a Layouts, a: Value<'a>, b: Value<'a>) -> [Parts<'a>; 2] {
        match as_map(layouts, a).zip(as_map(layouts, b)) {
            Some((x, y)) if a.layout.ty == b.layout.ty && !(x.is_ordered() && y.is_ordered()) => {
                let ours = x.unordered();
                let theirs = ours.iter().map_while(|&(key, _)| Some((key, y.get(key)?))).collect();
                [Parts::listing(layouts, a, ours), Parts::listing(layouts, b, theirs)]
            }
            _ => [Parts::of(layouts, a), Parts::of(layouts, b)],
        }
    }

    fn listing(layouts: &'a Layouts, whole: Value<'a>, entries: Vec<Entry<'a>>) -> Parts<'a> {
        Parts::of_entries(layouts, whole, entries.len(), Entries::Listed(entries.into_iter()))
    }

    fn of_entries(
        layouts: &'a Layouts,
        whole: Value<'a>,
        len: usize,
        all: Entries<'a>,
    ) -> Parts<'a> {
        let map = Map::of(layouts, whole);
        let (count, source) = match whole.layout.shape {
            Shape::Set(_) => (len, Source::Keys(map, all)),
            _ => (2 * len, Source::Entries(map, all, None)),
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

#[inline]
fn as_map<'a>(layouts: &'a Layouts, value: Value) -> Option<Map<'a>> {
    matches!(value.layout.shape, Shape::Map(..) | Shape::Set(_)).then(|| Map::of(layouts, value))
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
            Source::Keys(map, entries) => entries.next().map(|entry| map.typed(entry).0),
            Source::Entries(map, entries, pending) => pending.take().or_else(|| {
                let (key, value) = map.typed(entries.next()?);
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
