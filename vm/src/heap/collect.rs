//! When to collect, and how much: the nursery often, and the old space once it has nearly doubled.
//!
//! The collector is precise. The machine shows it exactly the words that are references, and it does
//! not recurse, so the depth of a value does not matter.

use super::compact::objects_in;
use super::graph::Reference;
use super::marks::Marks;
use super::slices::Slices;
use super::{HUGE_PAGE_BYTES, Heap, Kind, LARGE_WORDS, Object};
use crate::layouts::Layouts;
use cove_lang::types::Type;

/// The least that is allocated between two collections. Small enough to stay in cache.
pub(super) const LEAST_NURSERY_WORDS: usize = 1 << 16;

/// The most, unless the stacks are large: 4 MiB, which take a few milliseconds if all of them survive.
const MOST_NURSERY_WORDS: usize = 1 << 19;

/// Up to this much growth of the old space, 16 MiB, time matters more than memory.
const AMPLE_GROWTH_WORDS: usize = 1 << 21;

/// Shows a tracer every root, each of them once. A collection may call it several times.
pub(crate) type Roots<'a> = &'a mut dyn FnMut(&mut Tracer);

pub(crate) struct Tracer<'a> {
    pub(crate) layouts: &'a Layouts,
    visit: &'a mut dyn FnMut(Reference),
    words: usize,
}

impl Tracer<'_> {
    /// Shows `visit` the roots, and gives how many words they take.
    pub(super) fn show(layouts: &Layouts, roots: Roots, mut visit: impl FnMut(Reference)) -> usize {
        let mut tracer = Tracer { layouts, visit: &mut visit, words: 0 };
        roots(&mut tracer);
        tracer.words
    }

    /// Keeps what a root refers to, and points the root at its new place.
    pub(crate) fn root(&mut self, reference: &mut u64) {
        self.words += 1;
        (self.visit)(Reference::new(reference));
    }

    pub(crate) fn root_value(&mut self, ty: Type, words: &mut [u64]) {
        self.words += words.len();
        Reference::each_among(self.layouts.get(ty), words, &mut self.visit);
    }

    /// Finding the roots has cost as much as so many more would have.
    pub(crate) fn charge(&mut self, words: usize) {
        self.words += words;
    }
}

impl Heap {
    /// Empties the nursery, and puts the next collection far enough off to pay for this one.
    pub(crate) fn collect_young(&mut self, layouts: &Layouts, roots: Roots) {
        let work = self.promote(layouts, roots);
        // It shrinks slowly, since how much survives depends on where in a phase the program is.
        let ample = (8 * work.survivors).max(self.allowance - self.allowance / 8);
        self.allowance = ample.clamp(LEAST_NURSERY_WORDS, MOST_NURSERY_WORDS);
        self.root_words = work.roots;
        self.collections += 1;
        self.start_nursery(self.allowance.max(2 * work.roots));
    }

    /// Empties the nursery ahead of time, and leaves the next collection due when it was.
    pub(super) fn collect_early(&mut self, layouts: &Layouts, roots: Roots) {
        self.promote(layouts, roots);
        self.start_nursery(self.words_until_collection());
    }

    pub(crate) fn full_collection_is_due(&self) -> bool {
        self.old.top > self.old.due || self.stress && self.collections.is_multiple_of(3)
    }

    /// Makes one due when this instruction ends.
    pub(crate) fn demand_full_collection(&mut self) {
        (self.due, self.old.due) = (std::ptr::null_mut(), 0);
    }

    /// Keeps only what the roots reach. False if that is too much.
    pub(crate) fn collect_all(&mut self, layouts: &Layouts, roots: Roots) -> bool {
        if self.top > self.base || self.old.scanned < self.old.top || !self.cards.opened.is_empty()
        {
            self.collect_early(layouts, roots);
        }
        let slices = Slices::new(if self.stress { 16 } else { 1024 });
        let (marks, top) = (Marks::of(&mut self.old, slices, layouts, roots), self.old.top);
        let live = marks.live_words;
        self.live_words = live;
        let spared = if self.stress && self.collections.is_multiple_of(2) { 0 } else { live / 32 };
        self.old.compact(&marks, spared, layouts, roots);
        self.cards.close(self.old.base..self.old.top);
        self.forget_addresses();
        if self.stress {
            // A reference that was missed should fail at once, not go on working by luck.
            self.old.prepare(self.old.top..top);
            Object::at(self.old.top).words_mut(0, (top - self.old.top) as usize / 8).fill(!0);
        }
        self.allow_growth(live + self.root_words);
        self.release_old_from(self.old.due + 8 * 2 * MOST_NURSERY_WORDS as u64);
        live <= self.limit_words
    }

    /// Puts the next full collection far enough off to pay for one that did `work` words of tracing.
    pub(super) fn allow_growth(&mut self, work: usize) {
        let ample = (4 * work).clamp(4 * LEAST_NURSERY_WORDS, AMPLE_GROWTH_WORDS);
        let growth = (work - work / 8).max(ample).min(self.room_in_old() / 2);
        self.old.due = self.old.top + 8 * growth as u64;
    }

    /// Makes the nursery empty, with a collection due after so many words.
    pub(super) fn start_nursery(&mut self, words: usize) {
        let (allocated, mut start) =
            (self.words_allocated(), self.memory.as_mut_ptr().cast::<u64>());
        let half = (self.old.base as usize - start.addr()) / 16;
        if self.stress {
            // As above; and the two halves take turns.
            Object::at(self.base as u64).words_mut(0, self.young_words()).fill(!0);
            start = start.wrapping_add(if self.base == start { half } else { 0 });
        }
        // All of it may survive, so the old space must have as much room.
        let room = half.min((self.old.end - self.old.top) as usize / 16);
        let words = if self.stress { 0 } else { words.min(room / 2) };
        (self.base, self.top, self.words_gone) = (start, start, allocated);
        self.due = start.wrapping_add(words);
        self.end = start.wrapping_add((words + LARGE_WORDS).min(room));
        self.regions[0].move_to(start.addr()..self.end.addr());
        self.forget_young_addresses();
        if !self.has_huge_pages && 8 * words.max(self.old.words()) > HUGE_PAGE_BYTES {
            self.use_huge_pages();
        }
    }

    pub(super) fn words_until_collection(&self) -> usize {
        self.due.addr().saturating_sub(self.top.addr()) / 8
    }

    /// The object that starts at `word`, which may be any number at all.
    pub(crate) fn find(&self, word: u64, layouts: &Layouts) -> Option<Object> {
        if self.immortal.iter().any(|block| block.address() == word) {
            return Some(Object::at(word));
        }
        self.has(Object::at(word)).then(|| self.objects(layouts))?.find(|it| it.word() == word)
    }

    /// All that has not been found to be dead, oldest first.
    pub(crate) fn objects(&self, layouts: &Layouts) -> impl Iterator<Item = Object> {
        let spaces = [self.old.base..self.old.top, self.base as u64..self.top as u64];
        let all = spaces.into_iter().flat_map(|space| objects_in(space, layouts));
        all.filter(|object| object.kind() != Kind::Filler)
    }

    /// After a full collection, these are all that is alive and little else.
    pub(crate) fn old_words(&self) -> &[u64] {
        Object::at(self.old.base).words(0, self.old.words())
    }

    /// The vector or the cell with this serial. An evaluation's garbage may have had it before.
    pub(crate) fn find_serial(&self, serial: u64, layouts: &Layouts) -> Option<Object> {
        let objects = (serial <= self.last_serial).then(|| self.objects(layouts))?;
        objects.filter(|object| object.serial() == Some(serial)).last()
    }
}
