//! The collector: Cheney's breadth-first copy, guided by layouts.
//!
//! It is precise. The machine hands it exactly the words that are references, and it needs no stack
//! of its own, so the depth of a value does not matter.

use super::{Array, Heap, Kind, Object, Vector};
use crate::layouts::Layouts;
use cove_lang::layout::Layout;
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
        match object.kind() {
            Kind::Array => Array(object).point_at_own_elements(),
            Kind::Node => object.children().iter_mut().for_each(|child| self.forward(child)),
            Kind::Vector => {
                let mut storage = Vector(object).storage().0.word();
                self.forward(&mut storage);
                return Vector(object).point_at(Array(Object::at(storage)));
            }
            Kind::Buffer | Kind::Filler => return,
            Kind::Box | Kind::Closure | Kind::Cell => {}
        }
        let layout = self.layouts.get(object.ty());
        self.forward_values(layout, object.values(layout.words as usize));
    }
}

impl Heap {
    /// Keeps what `roots` shows to the tracer, and all that it reaches. False if that is too much.
    pub(crate) fn collect(&mut self, layouts: &Layouts, roots: impl FnOnce(&mut Tracer)) -> bool {
        let (counts, old_space) = (self.counts(), self.base as u64..self.top as u64);
        let _old_region = std::mem::take(&mut self.active_region);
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
        self.words_in_use() <= self.live_limit_words()
    }

    /// The object that starts at `word`, which may be any number at all.
    pub(crate) fn find(&self, word: u64, layouts: &Layouts) -> Option<Object> {
        if self.immortal.iter().any(|block| block.address() == word) {
            return Some(Object::at(word));
        }
        let objects =
            (self.base as u64..self.top as u64).contains(&word).then(|| self.objects(layouts))?;
        objects
            .take_while(|object| object.word() <= word)
            .last()
            .filter(|object| object.word() == word)
    }

    /// All that has been allocated or has survived since the last collection, oldest first.
    pub(crate) fn objects(&self, layouts: &Layouts) -> impl Iterator<Item = Object> {
        let at = |word: u64| (word < self.top as u64).then(|| Object::at(word));
        let all = std::iter::successors(at(self.base as u64), move |it| {
            at(it.word() + 8 * it.size(layouts) as u64)
        });
        all.filter(|object| object.kind() != Kind::Filler)
    }

    /// The vector or the cell with this serial. An evaluation's garbage may have had it before.
    pub(crate) fn find_serial(&self, serial: u64, layouts: &Layouts) -> Option<Object> {
        let objects = (serial <= self.last_serial).then(|| self.objects(layouts))?;
        objects.filter(|object| object.serial() == Some(serial)).last()
    }
}
