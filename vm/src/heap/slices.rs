//! Squeezing a large buffer down to the few slices of it that are alive, during a full collection.
//!
//! Only the strings in objects are known to have their range beside their buffer, so a buffer that a
//! root refers to stays whole.
//!
//! Invariant: a program cannot tell. Equal words stay equal, and a string can grow in place afterwards
//! exactly if it could before.

use super::graph::Reference;
use super::marks::Marks;
use super::old::OldSpace;
use super::text::Buffer;
use super::{Kind, Object, Text};
use crate::layouts::Layouts;
use hashbrown::HashMap;
use std::ops::Range;

/// A buffer that has a string for every so many of its bytes is in use, whatever they cover.
const BYTES_FOR_A_STRING: usize = 64;

pub(super) struct Slices {
    /// A smaller buffer is not worth the trouble.
    least_capacity: usize,
    /// By the address of a buffer that has yet to be marked, the addresses of the strings in it.
    strings: HashMap<u64, Vec<u64>>,
}

impl Slices {
    pub fn new(least_capacity: usize) -> Slices {
        Slices { least_capacity, strings: HashMap::new() }
    }

    /// Whether a reference in an object is a string that need not keep the whole of its buffer.
    #[inline(always)]
    pub fn sets_aside(&mut self, reference: Reference) -> bool {
        let object = reference.get();
        object.kind() == Kind::Buffer
            && Buffer(object).capacity() >= self.least_capacity
            && self.add(Buffer(object), reference.address())
    }

    fn add(&mut self, buffer: Buffer, string: u64) -> bool {
        if covered_by(string).len() > buffer.capacity() / 2 {
            return false;
        }
        let strings = self.strings.entry(buffer.0.word()).or_default();
        strings.push(string);
        strings.len() <= 4 + buffer.capacity() / BYTES_FOR_A_STRING
    }

    /// Marks the buffers that nothing else has, once they are as small as they can be.
    pub fn squeeze(self, old: &mut OldSpace, marks: &mut Marks, layouts: &Layouts) {
        for (address, strings) in self.strings {
            let buffer = Buffer(Object::at(address));
            if marks.lacks(buffer.0) {
                let end = buffer.0.next(layouts).word();
                squeeze(old, buffer, strings);
                old.leave_filler(buffer.0.next(layouts).word()..end);
                marks.add(buffer.0, layouts);
            }
        }
    }
}

/// The bytes of its buffer that the string at this address covers.
fn covered_by(string: u64) -> Range<usize> {
    Text::read(Object::at(string).words(0, 2)).in_buffer()
}

fn squeeze(old: &mut OldSpace, buffer: Buffer, mut strings: Vec<u64>) {
    strings.sort_unstable_by_key(|&string| (covered_by(string).start, string));
    strings.dedup();
    let used = buffer.used();
    // The last byte stays, so that a string which ended before it still does.
    let mut covered: Vec<_> = strings.iter().map(|&it| covered_by(it)).collect();
    let can_grow = covered.iter().any(|bytes| bytes.end == used);
    let last = used.saturating_sub(1)..used;
    covered.insert(covered.partition_point(|it| it.start < last.start), last);
    covered.dedup_by(|next, piece| {
        let is_joined = next.start <= piece.end;
        piece.end = if is_joined { piece.end.max(next.end) } else { piece.end };
        is_joined
    });
    let kept: usize = covered.iter().map(Range::len).sum();
    let capacity = kept + if can_grow { buffer.capacity() - used } else { 0 };
    if capacity > buffer.capacity() / 2 {
        return;
    }
    old.prepare(buffer.0.word()..buffer.0.word() + 8 * Buffer::words_for(capacity) as u64);
    let (mut strings, mut to) = (strings.into_iter().peekable(), 0);
    for piece in covered {
        while let Some(string) = strings.next_if(|&it| covered_by(it).end <= piece.end) {
            old.prepare(string..string + 16);
            let text = Text::read(Object::at(string).words(0, 2));
            Object::at(string).write(0, &text.moved_down(piece.start - to).words());
        }
        buffer.move_down(piece.clone(), to);
        to += piece.len();
    }
    buffer.set_sizes(kept, capacity);
}
