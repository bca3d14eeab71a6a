//! The old space: objects that have outlived a collection or are too large for the nursery, end to end.
//!
//! Invariants:
//! - [`OldSpace::prepare`] comes before every write, so that no image loses a page.
//! - For each card below the top, the space knows an object from which a walk leads into that card.

use super::barrier::CARD_BYTES;
use super::pages::{CARDS_IN_A_PAGE, PAGE_BYTES, Pages};
use super::{Kind, Object};
use crate::address_space;
use crate::layouts::Layouts;
use cove_lang::types::Type;
use memmap2::MmapMut;
use std::ops::Range;

pub(super) struct OldSpace {
    pub base: u64,
    pub top: u64,
    pub end: u64,
    /// What lies from here to the top was allocated in this space, since the last collection.
    pub scanned: u64,
    /// A full collection is due once the top has passed this.
    pub due: u64,
    /// From here on the memory is zero, and costs nothing.
    pub touched: u64,
    /// For each card, a `u32`: how many words before it that object starts.
    starts: MmapMut,
    pub pages: Pages,
}

impl OldSpace {
    pub fn new(Range { start: base, end }: Range<u64>) -> std::io::Result<OldSpace> {
        let starts = address_space::reserve(((end - base) / CARD_BYTES * 4) as usize)?;
        let pages = Pages::default();
        Ok(OldSpace {
            base,
            top: base,
            end,
            scanned: base,
            due: base,
            touched: base,
            starts,
            pages,
        })
    }

    #[inline]
    pub fn has(&self, address: u64) -> bool {
        (self.base..self.top).contains(&address)
    }

    pub fn words(&self) -> usize {
        (self.top - self.base) as usize / 8
    }

    /// So many zeros at the top. The caller has seen that there is room.
    pub fn allocate(&mut self, words: usize) -> Object {
        let (object, end) = (Object::at(self.top), self.top + 8 * words as u64);
        self.prepare(self.top..end);
        object.words_mut(0, (end.min(self.touched) - self.top) as usize / 8).fill(0);
        self.note_start(object, words);
        self.move_top(end);
        object
    }

    pub fn move_top(&mut self, top: u64) {
        (self.top, self.touched) = (top, self.touched.max(top));
    }

    /// These addresses are about to be written. Gives the number of pages that images had a claim on.
    #[inline]
    pub fn prepare(&mut self, addresses: Range<u64>) -> usize {
        let first = (addresses.start - self.base) / PAGE_BYTES;
        let end = (addresses.end - self.base).div_ceil(PAGE_BYTES) as usize;
        (first as usize..end.min(self.pages.len())).filter(|&page| self.detach(page)).count()
    }

    pub fn detach(&mut self, page: usize) -> bool {
        let (words, starts) = self.page(page);
        self.pages.detach(page, words, starts)
    }

    /// The words of a page, and the starts of its cards.
    pub fn page<'a>(&mut self, page: usize) -> (&'a mut [u64], &'a mut [u32]) {
        let words = PAGE_BYTES as usize / 8;
        let starts = &mut self.starts()[page * CARDS_IN_A_PAGE..][..CARDS_IN_A_PAGE];
        (Object::at(self.base).words_mut(page * words, words), starts)
    }

    #[inline]
    fn starts<'a>(&mut self) -> &'a mut [u32] {
        let (start, count) = (self.starts.as_mut_ptr().cast(), self.starts.len() / 4);
        // SAFETY: a mapping is aligned, and no caller keeps the slice.
        unsafe { std::slice::from_raw_parts_mut(start, count) }
    }

    /// An object of so many words has been put here.
    #[inline]
    pub fn note_start(&mut self, object: Object, words: usize) {
        let offset = object.word() - self.base;
        for card in offset.div_ceil(CARD_BYTES)..(offset + 8 * words as u64).div_ceil(CARD_BYTES) {
            self.starts()[card as usize] = ((card * CARD_BYTES - offset) / 8) as u32;
        }
    }

    /// The object that covers the start of the card at this address, or one shortly before it.
    #[inline]
    pub fn object_before(&mut self, card: u64) -> Object {
        let words = self.starts()[((card - self.base) / CARD_BYTES) as usize];
        Object::at(card - 8 * u64::from(words))
    }

    #[inline]
    pub fn prefetch_start(&self, card: u64) {
        super::ahead::prefetch(self.starts.as_ptr() as u64 + (card - self.base) / CARD_BYTES * 4);
    }

    /// Makes a run of dead objects into one that refers to nothing.
    pub fn fill_gap(&mut self, gap: Range<u64>, layouts: &Layouts) {
        let (first, words) = (Object::at(gap.start), (gap.end - gap.start) as usize / 8);
        if words > 0 && (first.kind() != Kind::Filler || first.size(layouts) != words) {
            self.prepare(gap.clone());
            self.leave_filler(gap);
            self.note_start(first, words);
        }
    }

    /// An object has shrunk, and given up these addresses.
    pub fn leave_filler(&mut self, gap: Range<u64>) {
        if !gap.is_empty() {
            self.prepare(gap.start..gap.start + 8);
            Object::at(gap.start)
                .set_header(Kind::Filler, Type(((gap.end - gap.start) / 8) as u32));
        }
    }
}
