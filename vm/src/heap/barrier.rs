//! The write barrier, which comes before each write to an object that an earlier instruction made.
//!
//! The heap is cut into *cards* of 512 bytes, each open or closed. Only an open card may be written,
//! which takes one load to check. Opening one does two jobs: an image that needs the page gets its copy,
//! and the next collection will search the card for references to the nursery.
//!
//! Invariants: the nursery's cards are always open. Between collections no card closes.

use super::{Heap, Object};
use crate::address_space;
use memmap2::MmapMut;
use std::ops::Range;

pub(super) const CARD_BYTES: u64 = 512;
const OPEN: u8 = 0;
const CLOSED: u8 = 1;

pub(super) struct Cards {
    /// Where the table would start if the heap started at address zero.
    origin: *mut u8,
    _table: MmapMut,
    /// The addresses of those that have been opened since the last collection.
    pub opened: Vec<u64>,
}

impl Cards {
    /// Open cards for these addresses.
    pub fn new(addresses: Range<u64>) -> std::io::Result<Cards> {
        let mut table =
            address_space::reserve(((addresses.end - addresses.start) / CARD_BYTES) as usize)?;
        let origin = table.as_mut_ptr().wrapping_sub((addresses.start / CARD_BYTES) as usize);
        Ok(Cards { origin, _table: table, opened: Vec::new() })
    }

    /// The states of the cards that some addresses of the heap lie in.
    #[inline(always)]
    fn states<'a>(&self, addresses: Range<u64>) -> &'a mut [u8] {
        let (first, end) = (addresses.start / CARD_BYTES, addresses.end.div_ceil(CARD_BYTES));
        let start = self.origin.wrapping_add(first as usize);
        // SAFETY: the table covers the heap, and no caller keeps the slice.
        unsafe { std::slice::from_raw_parts_mut(start, (end - first) as usize) }
    }

    #[inline(always)]
    fn is_open(&self, word: &u64) -> bool {
        let card = std::ptr::from_ref(word).addr() / CARD_BYTES as usize;
        // SAFETY: the table covers the heap.
        unsafe { *self.origin.wrapping_add(card) == OPEN }
    }

    pub fn close(&mut self, addresses: Range<u64>) {
        self.states(addresses).fill(CLOSED);
    }
}

impl Heap {
    /// Whether some words of an object that is not immortal can be written as things stand. For many
    /// words it says no.
    #[inline(always)]
    pub(super) fn is_open(&self, words: &[u64]) -> bool {
        match words {
            [] => true,
            [only] => self.cards.is_open(only),
            [first, .., last] => {
                size_of_val(words) <= CARD_BYTES as usize
                    && self.cards.is_open(first)
                    && self.cards.is_open(last)
            }
        }
    }

    /// Lets these words of an object be written, until the instruction ends.
    #[inline]
    pub fn open(&mut self, words: &[u64]) {
        let Range { start, end } = words.as_ptr_range();
        if self.old.has(start as u64) && !self.is_open(words) {
            self.open_cards(start as u64..end as u64);
        }
    }

    /// [`Heap::open`], and then the write.
    #[inline]
    pub(super) fn overwrite(&mut self, object: Object, start: usize, words: &[u64]) {
        self.open(object.words(start, words.len()));
        object.write(start, words);
    }

    #[inline(never)]
    fn open_cards(&mut self, addresses: Range<u64>) {
        let (first, states) = (addresses.start / CARD_BYTES, self.cards.states(addresses));
        if !states.contains(&CLOSED) {
            return;
        }
        for (card, state) in (first..).zip(states).filter(|(_, state)| **state == CLOSED) {
            let address = card * CARD_BYTES;
            self.pages_written += self.old.prepare(address..address + CARD_BYTES);
            self.cards.opened.push(address);
            *state = OPEN;
        }
    }
}
