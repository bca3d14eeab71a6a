//! A copy of the whole heap, for a checkpoint.
//!
//! It goes back to the address that it came from, so no reference in it has to change.

use super::{Counts, Heap, reserve};
use crate::address_space;
use memmap2::MmapMut;

#[derive(Default)]
pub(crate) struct Image {
    pages: Option<MmapMut>,
    length: usize,
    /// The most bytes that these pages have held, which is the memory that they take.
    touched: usize,
    active: usize,
    allowance: isize,
    counts: Counts,
}

impl Image {
    pub(crate) fn bytes(&self) -> usize {
        self.touched
    }
}

impl Heap {
    /// Copies the heap into `image`, reusing its pages if they will do.
    pub(crate) fn save(&self, image: &mut Image) -> std::io::Result<()> {
        let length = 8 * self.words_in_use();
        let pages = match &mut image.pages {
            Some(pages) if pages.len() >= length => pages,
            too_few => {
                (*too_few, image.touched) = (None, 0);
                too_few.insert(reserve_sparingly((2 * length).max(1 << 20))?)
            }
        };
        pages[..length].copy_from_slice(&self.spaces[self.active][..length]);
        (image.length, image.touched) = (length, image.touched.max(length));
        (image.active, image.counts) = (self.active, self.counts());
        image.allowance = (self.due.addr() as isize - self.top.addr() as isize) / 8;
        Ok(())
    }

    pub(crate) fn restore(&mut self, image: &Image) {
        let saved = image.pages.as_deref().map_or(&[][..], |pages| &pages[..image.length]);
        self.spaces[image.active][..image.length].copy_from_slice(saved);
        self.activate(image.active);
        self.top = self.top.wrapping_add(image.length / 8);
        self.due = self.top.wrapping_offset(image.allowance);
        self.set_counts(image.counts);
    }
}

/// A checkpoint can be done without, but the allocator aborts if it is left with nothing.
fn reserve_sparingly(bytes: usize) -> std::io::Result<MmapMut> {
    let _kept_free = address_space::reserve(address_space::LEAST_REST)?;
    reserve(bytes)
}
