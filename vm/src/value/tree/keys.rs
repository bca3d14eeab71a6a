//! The sorted keys of one page, laid out so that a search seldom has to look at them.
//!
//! Beside each key lies a *hint*: a word that orders as the key does, except that different keys may
//! tie. For a number it is the number. For a string it is the seven bytes that follow what all the
//! page's keys have in common, so `order-10041` and `order-10042` differ in their hints, and a search
//! does not wander off to the buffers of strings. A struct has the hint of its first field.

use super::splice;
use crate::fault::Halt;
use crate::heap::{Heap, Node, Text};
use crate::layouts::Layouts;
use crate::native::Value;
use crate::value::order;
use cove_lang::layout::{Layout, Shape};
use std::cmp::Ordering;

/// How many bytes of a string fit in a hint. The last byte of the word counts them.
const HINT_BYTES: usize = 7;

/// The scalars of a [`Keys`]: the length of the common prefix, its [`chunk`], and then the hints.
const PREFIX_LENGTH: usize = 0;
const PREFIX_CHUNK: usize = 1;
const HINTS: usize = 2;

/// A node whose values are keys. Pages share it for as long as only their values change.
#[derive(Clone, Copy)]
pub(super) struct Keys(pub(super) Node);

impl Keys {
    #[inline]
    pub(super) fn len(self) -> usize {
        self.0.len()
    }
}

/// What a key starts with.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    Number,
    Text,
    Other,
}

/// How the keys of one type are hinted and searched.
#[derive(Clone, Copy)]
pub(super) struct KeyType<'a> {
    layouts: &'a Layouts,
    pub(super) layout: &'a Layout,
    lead: Lead,
    /// Whether there is nothing more to a key than what it starts with.
    is_simple: bool,
}

impl<'a> KeyType<'a> {
    #[inline]
    pub(super) fn new(layouts: &'a Layouts, layout: &'a Layout) -> KeyType<'a> {
        let mut first = layout;
        let lead = loop {
            match &first.shape {
                Shape::String => break Lead::Text,
                Shape::Int | Shape::Duration | Shape::Bool => break Lead::Number,
                Shape::Struct(record) if !record.fields.is_empty() => {
                    first = layouts.get(record.fields[0].ty);
                }
                _ => break Lead::Other,
            }
        };
        KeyType { layouts, layout, lead, is_simple: first.words == layout.words }
    }

    #[inline]
    pub(super) fn width(&self) -> usize {
        self.layout.words as usize
    }

    /// The words of the keys at `from..to`.
    #[inline]
    pub(super) fn run(&self, keys: Keys, from: usize, to: usize) -> &'a [u64] {
        &keys.0.values(self.width())[from * self.width()..to * self.width()]
    }

    #[inline]
    pub(super) fn key(&self, keys: Keys, index: usize) -> &'a [u64] {
        self.run(keys, index, index + 1)
    }

    pub(super) fn compare(&self, a: &[u64], b: &[u64]) -> Ordering {
        let value = |words| Value { layout: self.layout, words };
        order(self.layouts, value(a), value(b))
    }

    /// Where `key` is, or else where it would go.
    #[inline(always)]
    pub(super) fn search(&self, keys: Keys, key: &[u64]) -> Result<usize, usize> {
        let hint =
            self.hint(keys, key).map_err(|side| if side.is_lt() { 0 } else { keys.len() })?;
        let hints = &keys.0.scalars()[HINTS..];
        let first = hints.partition_point(|&other| other < hint);
        if hints.get(first) != Some(&hint) {
            return Err(first);
        }
        let is_whole_lead = match self.lead {
            Lead::Number => true,
            Lead::Text => usize::from(hint as u8) <= HINT_BYTES,
            Lead::Other => false,
        };
        if is_whole_lead && self.is_simple {
            return Ok(first);
        }
        let ties = hints[first..].iter().take_while(|&&other| other == hint).count();
        self.break_tie(keys, key, first, first + ties)
    }

    fn break_tie(
        &self,
        keys: Keys,
        key: &[u64],
        mut from: usize,
        mut to: usize,
    ) -> Result<usize, usize> {
        while from < to {
            let middle = from.midpoint(to);
            match self.compare(key, self.key(keys, middle)) {
                Ordering::Less => to = middle,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => from = middle + 1,
            }
        }
        Err(from)
    }

    /// The hint that `key` has among `keys`. If it lacks their prefix, the side of them that it is on.
    #[inline(always)]
    fn hint(&self, keys: Keys, key: &[u64]) -> Result<u64, Ordering> {
        let prefix = keys.0.scalars()[PREFIX_LENGTH] as usize;
        if self.lead == Lead::Text {
            let text = Text::read(key);
            let end = prefix.min(text.len());
            let side = if prefix <= HINT_BYTES {
                chunk(text, 0, end).cmp(&keys.0.scalars()[PREFIX_CHUNK])
            } else {
                text.bytes()[..end].cmp(&Text::read(self.key(keys, 0)).bytes()[..prefix])
            };
            if side.is_ne() {
                return Err(side);
            }
        }
        Ok(self.hint_after(prefix, key))
    }

    #[inline(always)]
    fn hint_after(&self, prefix: usize, key: &[u64]) -> u64 {
        match self.lead {
            Lead::Number => key[0] ^ 1 << 63,
            Lead::Text => chunk(Text::read(key), prefix, Text::read(key).len()),
            Lead::Other => 0,
        }
    }

    /// `count` ascending keys, whose words are `words`.
    pub(super) fn gather(
        &self,
        heap: &mut Heap,
        count: usize,
        words: &[u64],
    ) -> Result<Keys, Halt> {
        let keys = self.allocate(heap, count)?;
        keys.0.values(self.width()).copy_from_slice(words);
        self.write_hints(keys);
        Ok(keys)
    }

    pub(super) fn inserted(
        &self,
        heap: &mut Heap,
        old: Keys,
        at: usize,
        key: &[u64],
    ) -> Result<Keys, Halt> {
        let (new, width) = (self.allocate(heap, old.len() + 1)?, self.width());
        splice(new.0.values(width), old.0.values(width), at * width, key);
        match self.hint(old, key) {
            Ok(hint) => splice(new.0.scalars(), old.0.scalars(), HINTS + at, &[hint]),
            Err(_) => self.write_hints(new),
        }
        Ok(new)
    }

    pub(super) fn removed(&self, heap: &mut Heap, old: Keys, at: usize) -> Result<Keys, Halt> {
        if old.len() == 1 {
            // A long prefix is read from the first key, so it cannot outlast the last.
            return self.gather(heap, 0, &[]);
        }
        let (new, width) = (self.allocate(heap, old.len() - 1)?, self.width());
        splice(new.0.values(width), old.0.values(width), at * width, &[]);
        splice(new.0.scalars(), old.0.scalars(), HINTS + at, &[]);
        Ok(new)
    }

    #[inline]
    fn allocate(&self, heap: &mut Heap, count: usize) -> Result<Keys, Halt> {
        heap.new_node(0, (HINTS + count) as u16, count as u32, self.layout).map(Keys)
    }

    fn write_hints(&self, keys: Keys) {
        let (mut prefix, mut prefix_chunk) = (0, 0);
        if self.lead == Lead::Text && keys.len() > 0 {
            let [first, last] = [0, keys.len() - 1].map(|index| Text::read(self.key(keys, index)));
            prefix = first.bytes().iter().zip(last.bytes()).take_while(|(a, b)| a == b).count();
            prefix_chunk = chunk(first, 0, prefix);
        }
        let scalars = keys.0.scalars();
        (scalars[PREFIX_LENGTH], scalars[PREFIX_CHUNK]) = (prefix as u64, prefix_chunk);
        for (index, hint) in scalars[HINTS..].iter_mut().enumerate() {
            *hint = self.hint_after(prefix, self.key(keys, index));
        }
    }
}

/// The bytes `from..to` as a word that orders as they do: as many as fit, padded with zeros, and then
/// how many that was, or one more if some did not fit.
#[inline(always)]
fn chunk(text: Text, from: usize, to: usize) -> u64 {
    let count = (to - from).min(HINT_BYTES);
    let bytes = text.word_before(from + count) << 8 << (8 * (HINT_BYTES - count));
    bytes | (to - from).min(HINT_BYTES + 1) as u64
}
