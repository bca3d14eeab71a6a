//! The sorted keys of one page, laid out so that a search seldom has to look at them.
//!
//! Each key has a *hint*: a signed word that orders as the key does, except that different keys may
//! tie. A number is its own hint, and is stored only as that. For a string it is the seven bytes that
//! follow a prefix common to all the page's keys, so `order-10041` and `order-10042` differ in their
//! hints, and a search does not wander off to the buffers of strings. A struct has the hint of its
//! first field, or of its first two if they are `Int`s, as those of a point are.

use super::{MAX_KEYS, splice};
use crate::fault::Halt;
use crate::heap::{Heap, Node, Text};
use crate::layouts::Layouts;
use crate::value::Value;
use crate::value::order;
use cove_lang::layout::{Layout, Shape};
use cove_lang::types::Type;
use std::cmp::Ordering;
use std::hint::select_unpredictable;

/// How many bytes of a string fit in a hint. The last byte of the word counts them.
const HINT_BYTES: usize = 7;

/// The [`chunk`] of no bytes, which is the least.
const EMPTY_CHUNK: u64 = i64::MIN as u64;

/// The length of a prefix is a multiple of this, so that a page tends to have the same one as its
/// parent, and a search can keep its hint.
const PREFIX_STEP: usize = 4;

/// Hints are compared this many at a time, and padded with the greatest to one group or a whole page.
const GROUP: usize = MAX_KEYS.isqrt();

/// The scalars of a [`Keys`]: the length of the prefix, its [`chunk`], and then the hints.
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

    /// The scalars without their padding.
    #[inline]
    fn scalars<'a>(self) -> &'a mut [u64] {
        &mut self.0.leading_scalars()[..HINTS + self.len()]
    }

    /// How many hints are less than `hint`. It picks a group and then a place in that, which waits on
    /// fewer loads than a binary search does, and has no branch to mispredict.
    #[inline(always)]
    fn rank(self, hint: u64) -> usize {
        let is_less = |other: u64| (other as i64) < hint as i64;
        let (groups, _) = self.0.leading_scalars()[HINTS..].as_chunks::<GROUP>();
        let group = groups.first_chunk::<GROUP>().map_or(0, |groups| {
            groups[..GROUP - 1].iter().filter(|group| is_less(group[GROUP - 1])).count()
        });
        group * GROUP + groups[group].iter().filter(|&&other| is_less(other)).count()
    }
}

/// What a key starts with.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    Number,
    TwoNumbers,
    Text,
    Other,
}

/// A key that is being looked for, with its hint for the prefix of the page that was searched last.
pub(super) struct Sought<'a> {
    key: &'a [u64],
    prefix_length: usize,
    prefix_chunk: u64,
    hint: u64,
}

/// How the keys of one type are hinted and searched.
#[derive(Clone, Copy)]
pub(super) struct KeyType<'a> {
    layouts: &'a Layouts,
    layout: &'a Layout,
    lead: Lead,
    /// Whether there is nothing more to a key than what it starts with.
    is_simple: bool,
}

impl<'a> KeyType<'a> {
    #[inline(always)]
    pub(super) fn new(layouts: &'a Layouts, layout: &'a Layout) -> KeyType<'a> {
        let mut first = layout;
        let (lead, words) = loop {
            match &first.shape {
                Shape::String => break (Lead::Text, 2),
                Shape::Int | Shape::Duration | Shape::Bool => break (Lead::Number, 1),
                Shape::Struct(record) => match &record.fields[..] {
                    [a, b, ..] if [a.ty, b.ty] == [Type::INT; 2] => break (Lead::TwoNumbers, 2),
                    [field, ..] => first = layouts.get(field.ty),
                    [] => break (Lead::Other, 0),
                },
                _ => break (Lead::Other, 0),
            }
        };
        KeyType { layouts, layout, lead, is_simple: words == layout.words }
    }

    /// Has `work` compiled once for each common kind of key, so that its loop need not ask which.
    #[inline(always)]
    pub(super) fn specialised<T>(self, work: impl FnOnce(KeyType<'a>) -> T) -> T {
        match (self.lead, self.is_simple) {
            (Lead::Number, true) => work(KeyType { lead: Lead::Number, is_simple: true, ..self }),
            (Lead::Text, true) => work(KeyType { lead: Lead::Text, is_simple: true, ..self }),
            _ => work(self),
        }
    }

    #[inline]
    fn width(&self) -> usize {
        self.layout.words as usize
    }

    #[inline]
    fn is_its_hint(&self) -> bool {
        self.lead == Lead::Number && self.is_simple
    }

    #[inline]
    fn words(&self, keys: Keys) -> &'a mut [u64] {
        if self.is_its_hint() { &mut keys.scalars()[HINTS..] } else { keys.0.values(self.width()) }
    }

    /// The words of the keys at `from..to`.
    #[inline]
    pub(super) fn run(&self, keys: Keys, from: usize, to: usize) -> &'a [u64] {
        &self.words(keys)[from * self.width()..to * self.width()]
    }

    #[inline]
    pub(super) fn key(&self, keys: Keys, index: usize) -> &'a [u64] {
        self.run(keys, index, index + 1)
    }

    #[inline(always)]
    pub(super) fn seek<'k>(&self, key: &'k [u64]) -> Sought<'k> {
        Sought { key, prefix_length: 0, prefix_chunk: EMPTY_CHUNK, hint: self.hint_after(0, key) }
    }

    /// Where the key is, or else where it would go.
    #[inline(always)]
    pub(super) fn search(&self, keys: Keys, sought: &mut Sought) -> Result<usize, usize> {
        let hint =
            self.hint(keys, sought).map_err(|side| if side.is_lt() { 0 } else { keys.len() })?;
        let first = keys.rank(hint);
        let ties = keys.scalars().get(HINTS + first) == Some(&hint);
        let is_whole_lead = match self.lead {
            Lead::Number => true,
            Lead::TwoNumbers => hint & 1 == 0,
            Lead::Text => usize::from(hint as u8) <= HINT_BYTES,
            Lead::Other => false,
        };
        if is_whole_lead && self.is_simple {
            // On the way down nobody asks which, so there this costs no branch.
            return select_unpredictable(ties, Ok(first), Err(first));
        }
        if ties { self.break_tie(keys, sought.key, first) } else { Err(first) }
    }

    /// Searches the keys whose hints are the same as that at `from`.
    #[inline(never)]
    fn break_tie(self, keys: Keys, key: &[u64], mut from: usize) -> Result<usize, usize> {
        let hints = &keys.scalars()[HINTS + from..];
        let mut to = from + hints.iter().take_while(|&&hint| hint == hints[0]).count();
        let value = |words| Value { layout: self.layout, words };
        let is_all_ints = matches!(&self.layout.shape,
            Shape::Struct(record) if record.fields.iter().all(|field| field.ty == Type::INT));
        let signed = |word: &u64| *word as i64;
        while from < to {
            let middle = from.midpoint(to);
            let other = self.key(keys, middle);
            let order = if is_all_ints {
                key.iter().map(signed).cmp(other.iter().map(signed))
            } else {
                order(self.layouts, value(key), value(other))
            };
            match order {
                Ordering::Less => to = middle,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => from = middle + 1,
            }
        }
        Err(from)
    }

    /// The hint that a key has among `keys`. If it lacks their prefix, the side of them that it is on.
    #[inline(always)]
    fn hint(&self, keys: Keys, sought: &mut Sought) -> Result<u64, Ordering> {
        if self.lead != Lead::Text {
            return Ok(sought.hint);
        }
        let (text, length) =
            (Text::read(sought.key), keys.0.leading_scalars()[PREFIX_LENGTH] as usize);
        let end = length.min(text.len());
        if length != sought.prefix_length {
            sought.prefix_length = length;
            sought.prefix_chunk = chunk(text, 0, end);
            sought.hint = chunk(text, end, text.len());
        }
        let side = if length <= HINT_BYTES {
            (sought.prefix_chunk as i64).cmp(&(keys.0.leading_scalars()[PREFIX_CHUNK] as i64))
        } else {
            text.bytes()[..end].cmp(&Text::read(self.key(keys, 0)).bytes()[..length])
        };
        if side.is_eq() { Ok(sought.hint) } else { Err(side) }
    }

    #[inline(always)]
    fn hint_after(&self, prefix: usize, key: &[u64]) -> u64 {
        match self.lead {
            Lead::Number => key[0],
            Lead::TwoNumbers => paired(key[0] as i64, key[1] as i64) as u64,
            Lead::Text => chunk(Text::read(key), prefix, Text::read(key).len()),
            Lead::Other => 0,
        }
    }

    /// Sorts by hints, and looks at the keys themselves only where those tie.
    pub(super) fn sorted<T: Copy>(&self, items: &[T], key_of: impl Fn(T) -> &'a [u64]) -> Vec<T> {
        let prefix = match items.first().filter(|_| self.lead == Lead::Text) {
            Some(&first) => items
                .iter()
                .fold(Text::read(key_of(first)), |prefix, &item| {
                    prefix.slice(0, common_length(prefix, Text::read(key_of(item))))
                })
                .len(),
            None => 0,
        };
        let hint = |(index, &item)| (self.hint_after(prefix, key_of(item)) as i64, index);
        let mut hints: Vec<(i64, usize)> = items.iter().enumerate().map(hint).collect();
        hints.sort_unstable_by_key(|&(hint, _)| hint);
        let key = |index: usize| Value { layout: self.layout, words: key_of(items[index]) };
        for ties in hints.chunk_by_mut(|a, b| a.0 == b.0) {
            ties.sort_unstable_by(|a, b| order(self.layouts, key(a.1), key(b.1)));
        }
        hints.iter().map(|&(_, index)| items[index]).collect()
    }

    /// `count` ascending keys, whose words are `words`.
    pub(super) fn gather(
        &self,
        heap: &mut Heap,
        count: usize,
        words: &[u64],
    ) -> Result<Keys, Halt> {
        let keys = self.allocate(heap, count)?;
        self.words(keys).copy_from_slice(words);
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
        let new = self.allocate(heap, old.len() + 1)?;
        splice(self.words(new), self.words(old), at * self.width(), key);
        match self.hint(old, &mut self.seek(key)) {
            _ if self.is_its_hint() => {}
            // One key has no prefix yet.
            Ok(hint) if old.len() > 1 => splice(new.scalars(), old.scalars(), HINTS + at, &[hint]),
            _ => self.write_hints(new),
        }
        Ok(new)
    }

    pub(super) fn removed(&self, heap: &mut Heap, old: Keys, at: usize) -> Result<Keys, Halt> {
        if old.len() == 1 {
            // A long prefix is read from the first key, so it cannot outlast the last.
            return self.gather(heap, 0, &[]);
        }
        let new = self.allocate(heap, old.len() - 1)?;
        splice(self.words(new), self.words(old), at * self.width(), &[]);
        splice(new.scalars(), old.scalars(), HINTS + at, &[]);
        Ok(new)
    }

    #[inline]
    fn allocate(&self, heap: &mut Heap, count: usize) -> Result<Keys, Halt> {
        let hints = if count <= GROUP { GROUP } else { count.max(MAX_KEYS) };
        let stored = if self.is_its_hint() { self.layouts.get(Type::UNIT) } else { self.layout };
        let node = heap.new_node(0, (HINTS + hints) as u16, count as u32, stored)?;
        node.scalars()[..HINTS].fill(0);
        node.scalars()[HINTS + count..].fill(i64::MAX as u64);
        Ok(Keys(node))
    }

    fn write_hints(&self, keys: Keys) {
        let (mut length, mut prefix_chunk) = (0, EMPTY_CHUNK);
        if self.lead == Lead::Text && keys.len() > 1 {
            let [first, last] = [0, keys.len() - 1].map(|index| Text::read(self.key(keys, index)));
            let common = common_length(first, last);
            length = common - common % PREFIX_STEP;
            prefix_chunk = chunk(first, 0, length);
        }
        keys.scalars()[PREFIX_LENGTH] = length as u64;
        keys.scalars()[PREFIX_CHUNK] = prefix_chunk;
        for index in 0..keys.len() {
            keys.scalars()[HINTS + index] = self.hint_after(length, self.key(keys, index));
        }
    }
}

/// In bytes, how far two strings start alike.
fn common_length(a: Text, b: Text) -> usize {
    a.bytes().iter().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// Two numbers as one that orders as they do. It is odd if they did not fit, and so may tie with
/// another pair. A first that is too large still keeps its high bits, since it may be a hash.
#[inline(always)]
fn paired(first: i64, second: i64) -> i64 {
    const FIRST: i64 = 1 << 40;
    const SECOND: i64 = (1 << 19) - 1;
    let high = first.clamp(-FIRST, FIRST) + (first >> 23);
    let low =
        if first.unsigned_abs() < FIRST as u64 { second.clamp(-SECOND, SECOND) } else { SECOND };
    ((high << 20) + low) << 1 | i64::from(low.abs() == SECOND)
}

/// The bytes `from..to` as a signed word that orders as they do: as many as fit, padded with zeros,
/// and then how many that was, or one more if some did not fit.
#[inline(always)]
fn chunk(text: Text, from: usize, to: usize) -> u64 {
    let count = (to - from).min(HINT_BYTES);
    let bytes = text.word_before(from + count) << 8 << (8 * (HINT_BYTES - count));
    EMPTY_CHUNK ^ (bytes | (to - from).min(HINT_BYTES + 1) as u64)
}
