//! How much of the heap some values keep alive, and through which of them an object is reached.
//!
//! Invariant: objects are told apart by address only within one call, which never collects.

use super::{Mirrored, View};
use crate::heap::{Cell, Kind, Object, references_in};
use crate::value::Value;
use hashbrown::HashSet;

crate::record! {
    /// A `std.monitor.Weight`.
    #[derive(Clone, Copy, Default)]
    pub struct Weight {
        pub bytes: u64,
        pub objects: u64,
    }
}

fn references(value: Value) -> Vec<u64> {
    references_in(value.layout, value.words).collect()
}

impl View<'_> {
    /// Adds the objects that `object` refers to.
    fn push_referents(self, object: Object, pending: &mut Vec<u64>) {
        if object.kind() == Kind::Buffer {
            return;
        }
        let layout = self.layouts.get(object.ty());
        pending.extend(object.children().iter().filter(|&&child| child != 0));
        match object.kind() {
            Kind::Cell => pending.extend(references(self.contents(Cell(object)))),
            _ => pending.extend(references_in(layout, object.values(layout.words as usize))),
        }
    }

    /// The runs of memory that an object takes, each as its address and its words. A vector's elements
    /// lie apart from it, and may be an array's too.
    fn extents(self, object: Object) -> [(u64, usize); 2] {
        let size = object.size(self.layouts);
        if !matches!(object.kind(), Kind::Array | Kind::Vector) {
            return [(object.word(), size), (0, 0)];
        }
        let elements = object.values(self.layouts.get(object.ty()).words as usize);
        let head = if object.kind() == Kind::Array { size - elements.len() } else { size };
        [(object.word(), head), (elements.as_ptr() as u64, elements.len())]
    }
}

impl<'a> Mirrored<'a> {
    /// What each value reaches that none before it does.
    pub fn weigh(values: &[Mirrored<'a>]) -> Vec<Weight> {
        let mut seen = HashSet::new();
        let weigh = |&Mirrored { view, value, .. }: &Mirrored| {
            let (mut weight, mut pending) = (Weight::default(), references(value));
            while let Some(object) = pending.pop().map(Object::at) {
                for (address, words) in view.extents(object).into_iter().filter(|it| it.1 > 0) {
                    if !seen.insert(address) {
                        break;
                    }
                    weight.bytes += 8 * words as u64;
                    if address == object.word() {
                        weight.objects += 1;
                        view.push_referents(object, &mut pending);
                    }
                }
            }
            weight
        };
        values.iter().map(weigh).collect()
    }

    /// The indexes of the first `limit` of `values` that reach an object which this refers to.
    pub fn reached_by(self, values: &[Mirrored], limit: usize) -> Vec<usize> {
        let (sought, mut barren) =
            (HashSet::<u64>::from_iter(references(self.value)), HashSet::new());
        let mut reaches = |value: Value| {
            let (mut seen, mut pending) = (HashSet::new(), references(value));
            while let Some(word) = pending.pop() {
                if sought.contains(&word) {
                    return true;
                } else if !barren.contains(&word) && seen.insert(word) {
                    self.view.push_referents(Object::at(word), &mut pending);
                }
            }
            barren.extend(seen);
            false
        };
        (0..values.len()).filter(|&index| reaches(values[index].value)).take(limit).collect()
    }

    /// Whether the two are of one type, and refer to the very same objects.
    pub fn is_identical_to(self, other: Mirrored) -> bool {
        let (mine, theirs) = (self.value, other.value);
        mine.layout.ty == theirs.layout.ty
            && mine.words == theirs.words
            && !references(mine).is_empty()
    }
}
