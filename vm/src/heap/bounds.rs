//! In a debug build, the memory that objects may lie in, so that every access can be checked.
//!
//! A reference that a collection has missed points, under stress, into the half of the nursery that is not listed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;

thread_local! {
    /// The end of each region, by its start.
    static REGIONS: RefCell<BTreeMap<usize, usize>> = const { RefCell::new(BTreeMap::new()) };
    /// Three regions that were found lately.
    static RECENT: Cell<[(usize, usize); 3]> = const { Cell::new([(0, 0); 3]) };
}

/// Lists some addresses for as long as it lives.
#[derive(Default)]
pub(super) struct Region {
    start: usize,
}

impl Region {
    pub fn move_to(&mut self, addresses: Range<usize>) {
        if cfg!(debug_assertions) {
            RECENT.take();
            REGIONS.with_borrow_mut(|regions| {
                regions.remove(&self.start);
                regions.extend((!addresses.is_empty()).then_some((addresses.start, addresses.end)));
            });
            self.start = addresses.start;
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.move_to(0..0);
    }
}

/// The words of one object that lies outside the spaces.
pub(super) struct Block {
    words: Vec<u64>,
    _region: Region,
}

impl Block {
    pub fn new(words: Vec<u64>) -> Block {
        let (mut region, Range { start, end }) = (Region::default(), words.as_ptr_range());
        region.move_to(start.addr()..end.addr());
        Block { words, _region: region }
    }

    pub fn address(&self) -> u64 {
        self.words.as_ptr() as u64
    }
}

/// Panics, in a debug build, unless so many bytes at `start` lie in one region.
#[inline(always)]
pub(super) fn check<T>(start: *const T, bytes: usize) {
    let (start, end) = (start.addr(), start.addr().wrapping_add(bytes));
    let is_inside = |region: &(usize, usize)| region.0 <= start && end <= region.1;
    if cfg!(debug_assertions) && bytes > 0 && !RECENT.get().iter().any(is_inside) {
        look_up(start, end);
    }
}

#[cold]
fn look_up(start: usize, end: usize) {
    let region =
        REGIONS.with_borrow(|all| all.range(..=start).next_back().map(|it| (*it.0, *it.1)));
    let Some(region) = region.filter(|region| end <= region.1) else {
        panic!("{start:#x}..{end:#x} is not part of any heap");
    };
    // The larger are likely to be the spaces, and to be needed again.
    let mut recent = RECENT.get();
    recent.sort_by_key(|it| it.1 - it.0);
    RECENT.set([region, recent[1], recent[2]]);
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use crate::heap::{Array, Heap};
    use cove_lang::types::Type;

    #[test]
    #[should_panic = "is not part of any heap"]
    fn a_reference_that_a_collection_missed_is_caught() {
        let mut heap = Heap::new(true, None).unwrap();
        let array = heap.new_array(Type::INT, 1, &[7]).unwrap();
        heap.start_nursery(0);
        array.len();
    }

    #[test]
    #[should_panic = "a Box is used as"]
    fn an_object_of_another_kind_is_caught() {
        let mut heap = Heap::new(false, None).unwrap();
        Array(heap.new_box(Type::INT, &[7]).unwrap()).len();
    }
}
