//! The heap's dealings with the system: what size of pages it has, and giving back those that are free.

use super::pages::CHUNK_BYTES;
use super::{Heap, Roots};
use crate::address_space;
use crate::layouts::Layouts;
use std::ops::Range;

impl Heap {
    /// A large heap fills several times faster on huge pages; a small one should not pay to clear one.
    pub(super) fn use_huge_pages(&mut self) {
        self.has_huge_pages = true;
        #[cfg(target_os = "linux")]
        drop(self.memory.advise(memmap2::Advice::HugePage));
    }

    /// Gives the system back the memory of the old space from about this address on, which is free.
    pub(super) fn release_old_from(&mut self, address: u64) {
        let chunks = ((address - self.old.base) as usize).next_multiple_of(CHUNK_BYTES);
        let free = self.old.base + chunks as u64..self.old.touched;
        if !free.is_empty() {
            self.old.prepare(free.clone());
            self.old.touched = if self.release(free.clone()) { free.start } else { free.end };
        }
    }

    /// Gives back all the memory that holds no object, for a machine that has ended.
    pub(crate) fn shrink(&mut self, layouts: &Layouts, roots: Roots) {
        self.collect_all(layouts, roots);
        self.release_old_from(self.old.top);
        self.release(self.memory.as_ptr() as u64..self.old.base);
        self.shrunk_at = self.words_allocated();
    }

    /// Whether nothing has been allocated since [`Heap::shrink`].
    pub(crate) fn is_shrunk(&self) -> bool {
        self.shrunk_at == self.words_allocated()
    }

    /// Tells whether the memory is now zero.
    fn release(&mut self, free: Range<u64>) -> bool {
        let (offset, length) = (free.start - self.memory.as_ptr() as u64, free.end - free.start);
        address_space::release(&mut self.memory, offset as usize, length as usize)
    }
}
