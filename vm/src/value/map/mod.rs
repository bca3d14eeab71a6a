//! `Map` and `Set`. A set is a map to `()`.
//!
//! A small map is a [`Tree`]. A larger one is a [`Version`] of a hash [`Table`] that is only ever added
//! to: the newest version writes its change in place, and older ones do not read that far. So nobody has
//! to know whether a map is shared. A change to an older version starts a new table, which holds just
//! the changes and has that version as its *base*.
//!
//! A table has no order. A version gets a tree when the program first asks for that; see [`order`].
//!
//! Invariants:
//! - The empty map is the null reference, and what any other reference stands for never changes.
//! - At most [`MAX_DEPTH`] tables lie on top of one another.
//! - What is allocated depends on no hash and no address, so it is the same in every replay.
//! - Every key has passed [`check_key`](super::check_key).

mod key;
mod order;
mod table;
#[cfg(test)]
mod tests;

pub use order::Entries;

use super::Value;
use super::tree::{self, Tree};
use crate::fault::Halt;
use crate::heap::{Heap, Lookup, Object, Slot, Text};
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, Shape};
use cove_lang::types::{Builtin, Type};
use key::Key;
use table::{Table, Version};

/// A map with fewer entries is a tree of a few pages, which is nearly as quick as a table and much smaller.
const SMALL: usize = 64;

/// A lookup may have to try each table, so a version that is this deep gives its tree as a base.
const MAX_DEPTH: u32 = 2;

/// A table on top of a base starts small, since a search that tries many changes leaves each with one.
const FIRST_CAPACITY: usize = 4;

/// Up to this many entries, a table that is mostly overwritten is given more room to be so in.
const ROOMY: usize = 1 << 15;

/// The words of a key and of its value.
pub type Entry<'a> = (&'a [u64], &'a [u64]);

/// A map or a set, with the layouts of its entries.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    layouts: &'a Layouts,
    key: &'a Layout,
    value: &'a Layout,
    word: u64,
}

#[inline]
pub(super) fn len(word: u64) -> usize {
    Version::at(word).map_or_else(|| tree::len(word), Version::len)
}

impl<'a> Map<'a> {
    /// `map` is a `Map` or a `Set`.
    #[inline(always)]
    pub fn of(layouts: &'a Layouts, map: Value) -> Map<'a> {
        let (key, value) = match map.layout.shape {
            Shape::Map(key, value) => (key, value),
            Shape::Set(key) => (key, Type::UNIT),
            _ => unreachable!("`{}` is not a map", map.layout.name),
        };
        Map { layouts, key: layouts.get(key), value: layouts.get(value), word: map.words[0] }
    }

    /// The map that an object stands for, if that is a version. It refers to more than its own entries.
    pub fn of_version(layouts: &'a Layouts, object: Object) -> Option<Map<'a>> {
        let version = Version::of(object)?;
        let Shape::Struct(entry) = &layouts.get(version.table().entry_type()).shape else {
            unreachable!("an entry is a struct");
        };
        let [key, value] = [0, 1].map(|field| layouts.get(entry.fields[field].ty));
        Some(Map { layouts, key, value, word: object.word() })
    }

    /// The reference that stands for this map.
    #[inline]
    pub fn word(self) -> u64 {
        self.word
    }

    #[inline]
    pub fn len(self) -> usize {
        len(self.word)
    }

    /// An entry with its layouts.
    #[inline]
    pub fn typed(self, (key, value): Entry<'a>) -> (Value<'a>, Value<'a>) {
        (Value { layout: self.key, words: key }, Value { layout: self.value, words: value })
    }

    /// Another map of the same type.
    #[inline]
    fn at(self, word: u64) -> Map<'a> {
        Map { word, ..self }
    }

    #[inline(always)]
    fn tree(self, word: u64) -> Tree<'a> {
        Tree::new(self.layouts, self.key, self.value, word)
    }

    #[inline]
    fn entry(self, table: Table, number: u32) -> Entry<'a> {
        table.entry(number).split_at(self.key.words as usize)
    }

    /// The words of the value under `key`.
    #[inline(never)]
    pub fn get(self, key: &[u64]) -> Option<&'a [u64]> {
        match Version::at(self.word) {
            Some(version) => self.value_of(version, self.find(version.table(), key).newest, key),
            None => self.tree(self.word).get(key),
        }
    }

    /// The same. A lookup is so often followed by a change under its key that the heap remembers the last.
    #[inline(always)]
    pub fn look_up(self, heap: &mut Heap, key: &[u64]) -> Option<&'a [u64]> {
        let Some(version) = Version::at(self.word) else { return self.tree(self.word).get(key) };
        let slot = self.find(version.table(), key);
        if let Some(asked) = self.question(key) {
            heap.last_lookup = Lookup { asked, slot };
        }
        self.value_of(version, slot.newest, key)
    }

    #[inline(always)]
    fn question(self, key: &[u64]) -> Option<(u64, u64, u64)> {
        let (&[first @ last] | &[first, last]) = key else { return None };
        Some((self.word, first, last))
    }

    /// Compiled once for each common kind of key, so that none has to ask again which it is.
    #[inline(always)]
    fn find(self, table: Table, key: &[u64]) -> Slot {
        #[inline(never)]
        fn find<K: Key>(table: Table, key: K) -> Slot {
            table.find(key)
        }
        match *key {
            [_, _] if matches!(self.key.shape, Shape::String) => find(table, Text::read(key)),
            _ if self.key.references.is_empty() => find(table, key),
            _ => find(table, (self.layouts, Value { layout: self.key, words: key })),
        }
    }

    /// The value under `key`, given the newest entry that the version's table has for that.
    #[inline(always)]
    fn value_of(self, version: Version, newest: u32, key: &[u64]) -> Option<&'a [u64]> {
        let table = version.table();
        match version.entry_from(newest) {
            0 if table.base() == 0 => None,
            0 => self.at(table.base()).get(key),
            number => (!table.is_removal(number)).then(|| self.entry(table, number).1),
        }
    }

    /// A map of the same type with just these entries, unless a key is repeated.
    pub fn with_only(self, heap: &mut Heap, entries: &[Entry]) -> Result<Option<Map<'a>>, Halt> {
        if entries.len() < SMALL {
            let sorted = self.tree(0).sorted(entries, |entry| entry.0);
            if self.first_repeated(&sorted).is_some() {
                return Ok(None);
            }
            return Ok(Some(self.at(self.tree(0).of_sorted(heap, &sorted)?.word())));
        }
        let table = self.new_table(heap, 0, entries.len() + FIRST_CAPACITY)?;
        for &(key, value) in entries {
            match self.find(table, key) {
                free if free.newest == 0 => table.append(heap, free, key, Some(value)),
                _ => return Ok(None),
            }
        }
        Ok(Some(self.at(table.newest_version(heap, entries.len(), self.value)?.word())))
    }

    /// The least key that several of these entries have.
    pub fn repeated_key(self, entries: &[Entry<'a>]) -> Option<Value<'a>> {
        self.first_repeated(&self.tree(0).sorted(entries, |entry| entry.0))
    }

    fn first_repeated(self, sorted: &[Entry<'a>]) -> Option<Value<'a>> {
        let mut keys = sorted.windows(2).map(|pair| (self.typed(pair[0]).0, self.typed(pair[1]).0));
        keys.find(|&(a, b)| super::order(self.layouts, a, b).is_eq()).map(|(a, _)| a)
    }

    #[inline(always)]
    pub fn inserted(self, heap: &mut Heap, key: &[u64], value: &[u64]) -> Result<Map<'a>, Halt> {
        match Version::at(self.word) {
            None if tree::len(self.word) < SMALL => {
                Ok(self.at(self.tree(self.word).inserted(heap, key, value)?.word()))
            }
            _ => self.changed(heap, key, Some(value)),
        }
    }

    #[inline(always)]
    pub fn removed(self, heap: &mut Heap, key: &[u64]) -> Result<Map<'a>, Halt> {
        match Version::at(self.word) {
            None if tree::len(self.word) < SMALL => {
                Ok(self.at(self.tree(self.word).removed(heap, key)?.word()))
            }
            _ => self.changed(heap, key, None),
        }
    }

    /// This map with `value` under `key`, or with nothing.
    #[inline(always)]
    fn changed(self, heap: &mut Heap, key: &[u64], value: Option<&[u64]>) -> Result<Map<'a>, Halt> {
        let newest = Version::at(self.word).filter(|it| it.is_newest(heap));
        // Nothing has been added to the table since this version was made, so what was found is still so.
        let found = newest.map(
            #[inline(always)]
            |version| match heap.last_lookup {
                Lookup { asked, slot } if Some(asked) == self.question(key) => (version, slot),
                _ => (version, self.find(version.table(), key)),
            },
        );
        let old = match found {
            Some((version, slot)) => self.value_of(version, slot.newest, key),
            None => self.get(key),
        };
        let len = self.len() + usize::from(value.is_some()) - usize::from(old.is_some());
        match (old, value) {
            (None, None) | (Some([]), Some([])) => return Ok(self),
            (Some([old]), Some([new])) if old == new => return Ok(self),
            _ if len == 0 => return Ok(self.at(0)),
            _ => {}
        }
        let (table, slot) = match found {
            Some((version, slot)) if !version.is_due_to_move() => (version.table(), slot),
            _ => self.successor(heap).map(|table| (table, self.find(table, key)))?,
        };
        // The key that is there already is more likely to be in the cache, and the new one can be collected.
        let key = if slot.newest == 0 { key } else { self.entry(table, slot.newest).0 };
        table.append(heap, slot, key, value);
        if !self.value.references.is_empty() {
            table.add_weight(heap);
        }
        Ok(self.at(table.newest_version(heap, len, self.value)?.word()))
    }

    /// A new table whose newest version is this map, and which has room for a change.
    #[inline(never)]
    fn successor(self, heap: &mut Heap) -> Result<Table, Halt> {
        let base = match Version::at(self.word) {
            Some(version) if version.is_newest(heap) => return self.compacted(heap, version),
            Some(version) if version.table().depth() == MAX_DEPTH => self.ordered(heap)?.word,
            _ => self.word,
        };
        self.new_table(heap, base, FIRST_CAPACITY)
    }

    /// Leaves behind the entries that have been overwritten. The changes since the last time pay for it.
    fn compacted(self, heap: &mut Heap, version: Version) -> Result<Table, Halt> {
        let (old, count) = (version.table(), version.count() as usize);
        let room = |kept: usize| {
            let is_overwritten = kept < ROOMY && 3 * kept < 2 * count;
            (kept * if is_overwritten { 4 } else { 2 }).max(SMALL / 2)
        };
        let new = if old.base() != 0 && len(old.base()) <= 4 * count {
            self.rehashed(heap, room(self.len()))?
        } else {
            let mut kept = old.newest_entries();
            kept.retain(|&(number, _)| old.base() != 0 || !old.is_removal(number));
            let new = self.new_table(heap, old.base(), room(kept.len()))?;
            new.copy_from(old, &kept);
            new
        };
        // A second change to this version must not pay for all that again.
        old.close(heap);
        Ok(new)
    }

    /// A table of all its entries, with no base.
    fn rehashed(self, heap: &mut Heap, capacity: usize) -> Result<Table, Halt> {
        let table = self.new_table(heap, 0, capacity)?;
        for (key, value) in self.unordered() {
            table.append(heap, self.find(table, key), key, Some(value));
        }
        Ok(table)
    }

    fn new_table(self, heap: &mut Heap, base: u64, capacity: usize) -> Result<Table, Halt> {
        let entry = Version::at(self.word).map(|it| it.table().entry_type()).unwrap_or_else(|| {
            let types = &mut self.layouts.program.borrow_mut().types;
            types.builtin(Builtin::MapEntry, &[self.key.ty, self.value.ty])
        });
        Table::new(heap, self.layouts.get(entry), self.layouts.get(Type::INT), base, capacity)
    }

    /// What each of two maps has under the keys where they may differ. It is quick if one was made from the other.
    pub fn values_that_may_differ(
        self,
        other: Map<'a>,
    ) -> impl Iterator<Item = (Option<Value<'a>>, Option<Value<'a>>)> {
        let under =
            move |map: Map<'a>, key| map.get(key).map(|words| Value { layout: self.value, words });
        let keys = self.keys_that_may_differ(other).into_iter();
        keys.map(move |key| (under(self, key), under(other, key)))
    }

    fn keys_that_may_differ(self, other: Map<'a>) -> Vec<&'a [u64]> {
        let depth = |version: Option<Version>| version.map_or(0, |it| it.table().depth());
        let (mut words, mut keys) = ([self.word, other.word], Vec::new());
        while words[0] != words[1] {
            let versions = words.map(Version::at);
            let deeper = usize::from(depth(versions[1]) > depth(versions[0]));
            let Some(version) = versions[deeper] else {
                keys.extend(self.tree(words[0]).unshared_keys(self.tree(words[1])));
                break;
            };
            let (table, other) = (version.table(), words[1 - deeper]);
            let (count, next) = match Version::at(other).filter(|it| it.table() == table) {
                Some(sibling) => (sibling.count(), other),
                None => (0, table.base()),
            };
            keys.extend(
                table.written_between(count, version.count()).map(|it| self.entry(table, it).0),
            );
            words[deeper] = next;
        }
        keys
    }
}
