//! Hashing a key, and telling whether another is the same.
//!
//! Invariant: keys that [`order`] finds equal have one hash. It differs from process to process, so no
//! input can be made to collide, and nothing that a program sees may depend on it.

use crate::heap::{Array, Text};
use crate::layouts::Layouts;
use crate::value::{Parts, Value, order};
use cove_lang::layout::Shape;
use hashbrown::DefaultHashBuilder;
use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

static HASHERS: LazyLock<DefaultHashBuilder> = LazyLock::new(Default::default);

/// A key that is being looked for.
pub(super) trait Key: Copy {
    fn feed(self, hasher: &mut impl Hasher);

    /// Whether an entry starts with this key.
    fn starts(self, entry: &[u64]) -> bool;

    #[inline(always)]
    fn hash(self) -> u32 {
        let mut hasher = HASHERS.build_hasher();
        self.feed(&mut hasher);
        // A table goes by the high bits, which this makes depend on all the others.
        (hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }
}

/// One that has no references.
impl Key for &[u64] {
    #[inline(always)]
    fn feed(self, hasher: &mut impl Hasher) {
        self.iter().for_each(|&word| hasher.write_u64(word));
    }

    #[inline(always)]
    fn starts(self, entry: &[u64]) -> bool {
        self.iter().zip(entry).all(|(a, b)| a == b)
    }
}

impl Key for Text {
    #[inline(always)]
    fn feed(self, hasher: &mut impl Hasher) {
        match short(self) {
            Some(bytes) => [bytes, self.len() as u64].feed(hasher),
            None => hasher.write(self.bytes()),
        }
    }

    #[inline(always)]
    fn starts(self, entry: &[u64]) -> bool {
        let other = Text::read(entry);
        self.len() == other.len()
            && short(self)
                .map_or_else(|| self.bytes() == other.bytes(), |it| Some(it) == short(other))
    }
}

/// The bytes of a string that fits in a word. The lengths of such keys vary at random, and this has no
/// branch on them.
#[inline(always)]
fn short(text: Text) -> Option<u64> {
    (text.len() <= 8)
        .then(|| text.word_before(text.len()).unbounded_shl(64 - 8 * text.len() as u32))
}

/// Any other.
impl Key for (&Layouts, Value<'_>) {
    fn feed(self, hasher: &mut impl Hasher) {
        feed_parts(hasher, self.0, self.1);
    }

    fn starts(self, entry: &[u64]) -> bool {
        let (layouts, key) = self;
        let other = Value { words: &entry[..key.words.len()], ..key };
        key.words.starts(entry) || order(layouts, key, other).is_eq()
    }
}

#[inline(always)]
fn feed_part(hasher: &mut impl Hasher, layouts: &Layouts, value: Value) {
    match value.layout.shape {
        Shape::String => value.get::<Text>().feed(hasher),
        _ if value.layout.references.is_empty() => value.words.feed(hasher),
        _ => feed_parts(hasher, layouts, value),
    }
}

/// Recurses through structs and enums, whose depth their type bounds.
#[inline(never)]
fn feed_parts(hasher: &mut impl Hasher, layouts: &Layouts, value: Value) {
    let part = |ty, offset: u32| Value::within(layouts, ty, value.words, offset as usize);
    match &value.layout.shape {
        Shape::Struct(record) => {
            record.fields.iter().for_each(|it| feed_part(hasher, layouts, part(it.ty, it.offset)));
        }
        Shape::Enum(choice) => {
            hasher.write_u64(value.words[0]);
            let payload = &choice.cases[value.get::<usize>()].payload;
            payload.iter().for_each(|it| feed_part(hasher, layouts, part(it.ty, it.offset)));
        }
        &Shape::Array(element) if layouts.get(element).references.is_empty() => {
            let array = value.get::<Array>();
            hasher.write_usize(array.len());
            array.elements(layouts.get(element).words as usize).feed(hasher);
        }
        _ => walk(hasher, layouts, value),
    }
}

/// Goes by no layout's words, since inside a box equal values may differ in their type arguments.
fn walk<'a>(hasher: &mut impl Hasher, layouts: &'a Layouts, value: Value<'a>) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop().map(|it| it.unboxed(layouts)) {
        match &value.layout.shape {
            Shape::Bool | Shape::Int | Shape::Duration => hasher.write_u64(value.words[0]),
            Shape::String => value.get::<Text>().feed(hasher),
            shape => {
                if let Shape::Enum(choice) = shape {
                    hasher.write(choice.cases[value.get::<usize>()].name.as_bytes());
                }
                let parts = Parts::of(layouts, value);
                hasher.write_usize(parts.len());
                pending.extend(parts);
            }
        }
    }
}
