//! The collector: Cheney's breadth-first copy, guided by layouts.
//!
//! It is precise. The machine hands it exactly the words that are references, and it needs no stack
//! of its own, so the depth of a value does not matter.

use super::{Array, Cell, Heap, Kind, LIVE_LIMIT_WORDS, Node, Object, Vector};
use crate::layouts::Layouts;
use cove_lang::layout::{Layout, object};
use cove_lang::types::Type;
use std::ops::Range;

pub(crate) struct Tracer<'a> {
    pub(crate) layouts: &'a Layouts,
    old_space: Range<u64>,
    top: u64,
    roots: usize,
}

impl Tracer<'_> {
    /// Keeps what a root refers to, and points the root at its new place.
    pub(crate) fn root(&mut self, reference: &mut u64) {
        self.roots += 1;
        self.forward(reference);
    }

    pub(crate) fn root_value(&mut self, ty: Type, words: &mut [u64]) {
        self.roots += words.len();
        self.forward_values(self.layouts.get(ty), words);
    }

    #[inline]
    fn forward(&mut self, reference: &mut u64) {
        if !self.old_space.contains(reference) {
            return;
        }
        let old = Object::at(*reference);
        if old.get(0) & 1 == 1 {
            let (new, size) = (Object::at(self.top), old.size(self.layouts));
            new.write(0, old.words(0, size));
            self.top += 8 * size as u64;
            old.set(0, new.word());
        }
        *reference = old.get(0);
    }

    #[inline]
    fn forward_values(&mut self, layout: &Layout, values: &mut [u64]) {
        if !layout.references.is_empty() {
            for value in values.chunks_exact_mut(layout.words as usize) {
                for &offset in &layout.references {
                    self.forward(&mut value[offset as usize]);
                }
            }
        }
    }

    /// Forwards the references in an object that has been copied.
    #[inline]
    fn scan(&mut self, object: Object) {
        let layout = self.layouts.get(object.ty());
        let width = layout.words as usize;
        let values = match object.kind() {
            Kind::Box => object.words_mut(object::BOXED.into(), width),
            Kind::Closure => object.words_mut(object::CAPTURES.into(), width),
            Kind::Cell => object.words_mut(Cell::HEAD, width),
            Kind::Array => {
                Array(object).point_at_own_elements();
                Array(object).elements_mut(width)
            }
            Kind::Node => {
                Node(object).references().iter_mut().for_each(|child| self.forward(child));
                Node(object).values(width)
            }
            Kind::Vector => {
                let mut storage = Vector(object).storage().0.word();
                self.forward(&mut storage);
                return Vector(object).point_at(Array(Object::at(storage)));
            }
            Kind::Buffer | Kind::Filler => return,
        };
        self.forward_values(layout, values);
    }
}

impl Heap {
    /// Keeps what `roots` shows to the tracer, and all that it reaches. False if that is too much.
    pub(crate) fn collect(&mut self, layouts: &Layouts, roots: impl FnOnce(&mut Tracer)) -> bool {
        let (counts, old_space) = (self.counts(), self.base as u64..self.top as u64);
        self.activate(1 - self.active);
        let mut scanned = self.top as u64;
        let mut tracer = Tracer { layouts, old_space: old_space.clone(), top: scanned, roots: 0 };
        roots(&mut tracer);
        while scanned < tracer.top {
            let object = Object::at(scanned);
            tracer.scan(object);
            scanned += 8 * object.size(layouts) as u64;
        }
        if self.stress {
            // A reference that the roots missed should fail at once, not go on working by luck.
            Object::at(old_space.start).words_mut(0, old_space.count() / 8).fill(!0);
        }
        self.top = scanned as *mut u64;
        self.set_counts(counts);
        self.allow(self.words_in_use() + tracer.roots);
        self.words_in_use() <= LIVE_LIMIT_WORDS.min(self.spaces[0].len() / 16)
    }

    /// The object that starts at `word`, which may be any number at all.
    pub(crate) fn find(&self, word: u64, layouts: &Layouts) -> Option<Object> {
        if self.immortal.iter().any(|words| words.as_ptr() as u64 == word) {
            return Some(Object::at(word));
        }
        let mut at = self.base as u64;
        if !(at..self.top as u64).contains(&word) {
            return None;
        }
        while at < word {
            at += 8 * Object::at(at).size(layouts) as u64;
        }
        Some(Object::at(at)).filter(|object| at == word && object.kind() != Kind::Filler)
    }
}
