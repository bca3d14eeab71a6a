//! Digests, by which a large value is compared with what it was at another moment.
//!
//! Invariant: a digest depends on no address, so it survives a collection and a replay.

use super::{Mirrored, View};
use crate::value::{Parts, Value};
use cove_lang::layout::Shape;
use hashbrown::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A value that shares its parts can have far more of them than there is memory.
const MOST_PARTS: usize = 50_000_000;

impl Mirrored<'_> {
    /// One digest for each of its parts, unless it is too large.
    pub fn digests(self) -> Option<Vec<u64>> {
        let (view, seen) = (self.view, self.serial().into_iter().collect());
        let mut walk = Walk { view, seen, room: MOST_PARTS, pending: Vec::new() };
        let whole = view.opened(self.value);
        let all: Vec<_> = walk.parts(whole).map(|part| walk.digest(part)).collect::<Option<_>>()?;
        Some(match whole.layout.shape {
            Shape::Map(..) => all.chunks(2).map(|entry| mix(entry[0], entry[1])).collect(),
            _ => all,
        })
    }
}

struct Walk<'a> {
    view: View<'a>,
    /// An object is entered only once, since it may reach itself.
    seen: HashSet<u64>,
    room: usize,
    pending: Vec<Value<'a>>,
}

impl<'a> Walk<'a> {
    fn digest(&mut self, root: Value<'a>) -> Option<u64> {
        let mut digest = 1;
        self.pending.push(root);
        while let Some(value) = self.pending.pop() {
            self.room = self.room.checked_sub(1)?;
            digest = mix(digest, self.enter(value));
        }
        Some(digest)
    }

    /// Leaves a value's parts for later, and gives what there is to it besides.
    fn enter(&mut self, value: Value<'a>) -> u64 {
        let own = match value.layout.shape {
            Shape::Bool | Shape::Int | Shape::Float | Shape::Duration => return value.words[0],
            Shape::String => return hash(value.get::<&str>()),
            Shape::Enum(_) => value.words[0],
            Shape::Boxed => hash(&value.unboxed(self.view.layouts).layout.name),
            Shape::Function | Shape::Task(_) => hash(&self.view.label(value)),
            _ => 0,
        };
        if let Some(serial) = value.serial().filter(|&it| !self.seen.insert(it)) {
            return serial;
        }
        let before = self.pending.len();
        self.pending.extend(self.parts(value));
        mix(own, (self.pending.len() - before) as u64)
    }

    fn parts(&self, value: Value<'a>) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let contents = match value.layout.shape {
            Shape::Shared(_) => Some(self.view.contents(value.get())),
            _ => None,
        };
        Parts::of(self.view.layouts, value).chain(contents)
    }
}

fn mix(digest: u64, word: u64) -> u64 {
    let scramble = |it: u64| (it ^ (it >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    scramble(scramble(digest) ^ word)
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
