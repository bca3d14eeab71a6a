//! Positions in a string, counted in characters.
//!
//! In an ASCII buffer a position is a byte offset. In any other the characters must be counted, so
//! the last few answers are kept and counting starts from the nearest: a loop over a string stays
//! linear. A jump that lands far from all of them starts from an index of the string, which is built
//! as far as it is needed. All this is dropped when the string moves, and shows in nothing but time.

use super::{Heap, Text};
use std::collections::BTreeMap;
use std::ops::Range;

/// Up to so many bytes, counting from the start is as quick as looking for a cursor.
const SHORT: usize = 64;

/// An index has an entry for every so many bytes.
const BLOCK: usize = 128;

/// When the indexes have this many entries together, all are dropped. Slices of one buffer can each have one.
const MOST_ENTRIES: usize = 1 << 23;

const ONE_EACH: u64 = u64::MAX / 0xFF;

/// A known place in the strings whose first byte is at `address`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Cursor {
    address: usize,
    offset: usize,
    position: usize,
}

#[derive(Default)]
pub(super) struct Cursors {
    /// The latest first. A loop needs three or four for each string that it walks.
    recent: [Cursor; 16],
    /// By the address of a string's first byte, how many characters start before each block.
    indexes: BTreeMap<usize, Vec<u32>>,
    entries: usize,
}

fn starts_character(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

fn count_characters(bytes: &[u8]) -> usize {
    let count = |block: &[u8]| block.iter().map(|&it| u8::from(starts_character(it))).sum::<u8>();
    bytes.chunks(BLOCK).map(|block| usize::from(count(block))).sum()
}

impl Cursor {
    fn start_of(text: Text) -> Cursor {
        Cursor { address: text.bytes().as_ptr().addr(), offset: 0, position: 0 }
    }

    /// The character at a `position` that is no earlier, or the end.
    fn forward_to(mut self, text: Text, position: usize) -> Cursor {
        for eight in text.bytes()[self.offset..].as_chunks::<8>().0 {
            if position - self.position < 8 {
                break;
            }
            let word = u64::from_le_bytes(*eight);
            // A byte starts a character unless its top bits are 10. The multiplication adds them up.
            let starts = (!word >> 7 | word >> 6) & ONE_EACH;
            self.position += (starts.wrapping_mul(ONE_EACH) >> 56) as usize;
            self.offset += 8;
        }
        for &byte in &text.bytes()[self.offset..] {
            if starts_character(byte) && self.position == position {
                break;
            }
            self.position += usize::from(starts_character(byte));
            self.offset += 1;
        }
        self
    }
}

impl Cursors {
    /// Drops what is known of the strings that lie at these addresses.
    pub fn forget(&mut self, addresses: Range<usize>) {
        self.recent = Default::default();
        let dropped = self.indexes.extract_if(addresses, |_, _| true);
        self.entries -= dropped.map(|(_, index)| index.len() - 1).sum::<usize>();
    }

    fn nearest(&self, text: Text, distance: impl Fn(&Cursor) -> usize) -> Cursor {
        let start = Cursor::start_of(text);
        let known = if text.len() > SHORT { &self.recent[..] } else { &[] };
        let inside =
            known.iter().filter(|it| it.address == start.address && it.offset <= text.len());
        inside.copied().chain([start]).min_by_key(distance).unwrap_or(start)
    }

    fn keep(&mut self, cursor: Cursor) {
        if cursor.offset > SHORT {
            let recent = &mut self.recent;
            let last = recent.iter().position(|&it| it == cursor).unwrap_or(recent.len() - 1);
            recent.copy_within(..last, 1);
            recent[0] = cursor;
        }
    }

    /// The last block of the text that starts no later than both `offset` and `position`.
    #[inline(never)]
    fn block_before(&mut self, text: Text, offset: usize, position: usize) -> Cursor {
        if self.entries > MOST_ENTRIES {
            (self.indexes, self.entries) = Default::default();
        }
        let (start, last_block) = (Cursor::start_of(text), offset / BLOCK);
        let index = self.indexes.entry(start.address).or_insert_with(|| vec![0]);
        let is_before = |&count: &u32| count as usize <= position;
        let known = index.len();
        while let Some(&count) =
            index.last().filter(|it| index.len() <= last_block && is_before(it))
        {
            let block = &text.bytes()[(index.len() - 1) * BLOCK..][..BLOCK];
            index.push(count + count_characters(block) as u32);
        }
        self.entries += index.len() - known;
        let block = index[..index.len().min(last_block + 1)].partition_point(is_before) - 1;
        Cursor { offset: block * BLOCK, position: index[block] as usize, ..start }
    }

    /// The character at `position`, or the end.
    fn seek(&mut self, text: Text, position: usize) -> Cursor {
        let mut cursor = self.nearest(text, |it| it.position.abs_diff(position));
        if cursor.position.abs_diff(position) > BLOCK {
            cursor = self.block_before(text, text.len(), position);
            cursor.offset = text.as_str().ceil_char_boundary(cursor.offset);
        }
        let before = &text.as_str()[..cursor.offset];
        for character in before.chars().rev().take(cursor.position.saturating_sub(position)) {
            (cursor.offset, cursor.position) =
                (cursor.offset - character.len_utf8(), cursor.position - 1);
        }
        cursor.forward_to(text, position)
    }
}

impl Heap {
    /// How many characters come before the byte at `offset`.
    #[inline]
    pub fn position_in(&mut self, text: Text, offset: usize) -> usize {
        if text.is_known_ascii() {
            return offset;
        }
        let mut cursor = self.cursors.nearest(text, |it| it.offset.abs_diff(offset));
        if cursor.offset.abs_diff(offset) > 8 * BLOCK {
            cursor = self.cursors.block_before(text, offset, usize::MAX);
        }
        let count = |from, to| count_characters(&text.bytes()[from..to]);
        let position = match offset < cursor.offset {
            true => cursor.position - count(offset, cursor.offset),
            false => cursor.position + count(cursor.offset, offset),
        };
        self.cursors.keep(Cursor { offset, position, ..cursor });
        position
    }

    /// The characters at `positions`, as far as there are any. None is past the length in bytes.
    #[inline]
    pub fn characters(&mut self, text: Text, positions: Range<usize>) -> Text {
        if text.is_known_ascii() {
            return text.slice(positions.start, positions.end);
        }
        let from = self.cursors.seek(text, positions.start);
        let to = match positions.len() {
            0..BLOCK => from.forward_to(text, positions.end),
            _ => self.cursors.seek(text, positions.end),
        };
        self.cursors.keep(to);
        let part = text.slice(from.offset, to.offset);
        // A loop that eats a string from the front will ask for this length next.
        let length = to.position - from.position;
        self.cursors.keep(Cursor {
            offset: part.len(),
            position: length,
            ..Cursor::start_of(part)
        });
        part
    }
}
