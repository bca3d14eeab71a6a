//! Positions in a string, counted in characters.
//!
//! In an ASCII buffer a position is a byte offset. In any other the characters must be counted, so
//! the last few answers are kept and counting starts from the nearest: a loop over a string stays
//! linear. They are dropped whenever objects move, and show in nothing but time.

use super::{Heap, Text};

/// Up to so many bytes, counting from the start is as quick as looking for a cursor.
const SHORT: usize = 64;

/// A known place in the strings whose first byte is at `address`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Cursor {
    address: usize,
    offset: usize,
    position: usize,
}

/// The latest first. A loop needs three or four for each string that it walks.
#[derive(Default)]
pub(super) struct Cursors([Cursor; 16]);

impl Cursor {
    fn start_of(text: Text) -> Cursor {
        Cursor { address: text.bytes().as_ptr().addr(), offset: 0, position: 0 }
    }
}

impl Cursors {
    fn nearest(&self, text: Text, distance: impl Fn(&Cursor) -> usize) -> Cursor {
        let start = Cursor::start_of(text);
        let known = if text.len() > SHORT { &self.0[..] } else { &[] };
        let inside =
            known.iter().filter(|it| it.address == start.address && it.offset <= text.len());
        inside.copied().chain([start]).min_by_key(distance).unwrap_or(start)
    }

    fn keep(&mut self, cursor: Cursor) {
        if cursor.offset > SHORT {
            let last = self.0.iter().position(|&it| it == cursor).unwrap_or(self.0.len() - 1);
            self.0.copy_within(..last, 1);
            self.0[0] = cursor;
        }
    }

    /// The character at `position`, or the end.
    fn seek(&mut self, text: Text, position: usize) -> Cursor {
        let mut cursor = self.nearest(text, |it| it.position.abs_diff(position));
        let (before, after) = text.as_str().split_at(cursor.offset);
        for character in before.chars().rev().take(cursor.position.saturating_sub(position)) {
            (cursor.offset, cursor.position) =
                (cursor.offset - character.len_utf8(), cursor.position - 1);
        }
        for character in after.chars().take(position - cursor.position) {
            (cursor.offset, cursor.position) =
                (cursor.offset + character.len_utf8(), cursor.position + 1);
        }
        self.keep(cursor);
        cursor
    }
}

impl Heap {
    /// How many characters come before the byte at `offset`.
    #[inline]
    pub fn position_in(&mut self, text: Text, offset: usize) -> usize {
        if text.is_known_ascii() {
            return offset;
        }
        let cursor = self.cursors.nearest(text, |it| it.offset.abs_diff(offset));
        let count = |from, to| text.as_str()[from..to].chars().count();
        let position = match offset < cursor.offset {
            true => cursor.position - count(offset, cursor.offset),
            false => cursor.position + count(cursor.offset, offset),
        };
        self.cursors.keep(Cursor { offset, position, ..cursor });
        position
    }

    /// The characters at `positions`, as far as there are any. None is past the length in bytes.
    #[inline]
    pub fn characters(&mut self, text: Text, positions: std::ops::Range<usize>) -> Text {
        if text.is_known_ascii() {
            return text.slice(positions.start, positions.end);
        }
        let [from, to] = [positions.start, positions.end].map(|at| self.cursors.seek(text, at));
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
