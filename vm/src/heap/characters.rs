//! Positions in a string, counted in characters.
//!
//! In an ASCII buffer a position is a byte offset. In any other the characters must be counted, so
//! the last few answers are kept and counting starts from the nearest: a loop over a string stays
//! linear. They are dropped whenever objects move, and show in nothing but time.

use super::{Heap, Text};

/// Up to so many bytes, counting from the start is as quick as looking for a mark.
const SHORT: usize = 64;

/// A known place in the strings whose first byte is at `address`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Mark {
    address: usize,
    offset: usize,
    position: usize,
}

/// The latest first. A loop needs three or four for each string that it walks.
#[derive(Default)]
pub(super) struct Marks([Mark; 16]);

impl Mark {
    fn start_of(text: Text) -> Mark {
        Mark { address: text.bytes().as_ptr().addr(), offset: 0, position: 0 }
    }
}

impl Marks {
    fn nearest(&self, text: Text, distance: impl Fn(&Mark) -> usize) -> Mark {
        let start = Mark::start_of(text);
        let known = if text.len() > SHORT { &self.0[..] } else { &[] };
        let inside =
            known.iter().filter(|it| it.address == start.address && it.offset <= text.len());
        inside.copied().chain([start]).min_by_key(distance).unwrap_or(start)
    }

    fn keep(&mut self, mark: Mark) {
        if mark.offset > SHORT {
            let last = self.0.iter().position(|&it| it == mark).unwrap_or(self.0.len() - 1);
            self.0.copy_within(..last, 1);
            self.0[0] = mark;
        }
    }

    /// The character at `position`, or the end.
    fn seek(&mut self, text: Text, position: usize) -> Mark {
        let mut mark = self.nearest(text, |it| it.position.abs_diff(position));
        let (before, after) = text.as_str().split_at(mark.offset);
        for character in before.chars().rev().take(mark.position.saturating_sub(position)) {
            (mark.offset, mark.position) = (mark.offset - character.len_utf8(), mark.position - 1);
        }
        for character in after.chars().take(position - mark.position) {
            (mark.offset, mark.position) = (mark.offset + character.len_utf8(), mark.position + 1);
        }
        self.keep(mark);
        mark
    }
}

impl Heap {
    /// How many characters come before the byte at `offset`.
    #[inline]
    pub fn position_in(&mut self, text: Text, offset: usize) -> usize {
        if text.is_known_ascii() {
            return offset;
        }
        let mark = self.marks.nearest(text, |it| it.offset.abs_diff(offset));
        let count = |from, to| text.as_str()[from..to].chars().count();
        let position = match offset < mark.offset {
            true => mark.position - count(offset, mark.offset),
            false => mark.position + count(mark.offset, offset),
        };
        self.marks.keep(Mark { offset, position, ..mark });
        position
    }

    /// The characters at `positions`, as far as there are any. None is past the length in bytes.
    #[inline]
    pub fn characters(&mut self, text: Text, positions: std::ops::Range<usize>) -> Text {
        if text.is_known_ascii() {
            return text.slice(positions.start, positions.end);
        }
        let [from, to] = [positions.start, positions.end].map(|at| self.marks.seek(text, at));
        let part = text.slice(from.offset, to.offset);
        // A loop that eats a string from the front will ask for this length next.
        let length = to.position - from.position;
        self.marks.keep(Mark { offset: part.len(), position: length, ..Mark::start_of(part) });
        part
    }
}
