//! Images of the heap, for checkpoints. They share its pages, so one costs nothing at first, and then as
//! much as has changed since.
//!
//! An image is taken with the nursery empty, and goes back to the addresses that it came from.

use super::pages::{Allowance, CHUNK_BYTES, Chunk, PAGE_BYTES, PAGES_IN_A_CHUNK, Table};
use super::{Counts, Heap, Roots};
use crate::layouts::Layouts;
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::io;
use std::rc::Rc;

/// A clone is the same image, and is lost with it.
#[derive(Clone)]
pub(crate) struct Image {
    /// `None` once it has been given up.
    table: Rc<RefCell<Option<Table>>>,
    top: u64,
    due: u64,
    words_until_collection: usize,
    counts: Counts,
    /// In a debug build, of a small old space: it shows a write that has missed the barrier.
    digest: Option<u64>,
}

impl Image {
    /// How many it would take if it shared none.
    pub(crate) fn pages(&self) -> usize {
        self.table.borrow().as_ref().map_or(0, |table| table.chunks.len() * PAGES_IN_A_CHUNK)
    }

    /// Has its pages go to disk, when memory is short, before it is given up.
    pub(crate) fn mark_needed(&self) {
        self.table.borrow_mut().iter_mut().for_each(Table::mark_needed);
    }

    pub(crate) fn give_up(&self) {
        self.table.take();
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.table.borrow().is_none()
    }
}

impl Heap {
    pub(crate) fn take_image(&mut self, layouts: &Layouts, roots: Roots) -> Image {
        self.collect_early(layouts, roots);
        self.close_all_cards();
        let table = self.old.pages.share((8 * self.old.words()).div_ceil(PAGE_BYTES as usize));
        Image {
            table: Rc::new(RefCell::new(Some(table))),
            top: self.old.top,
            due: self.old.due,
            words_until_collection: self.words_until_collection(),
            counts: self.counts(),
            digest: self.digest(),
        }
    }

    /// The image is not lost. If some of it cannot be read, the heap is left empty.
    pub(crate) fn restore(&mut self, image: &Image) -> io::Result<()> {
        let chunks = image.table.borrow().as_ref().expect("it is not lost").chunks.clone();
        let end = self.old.base + (chunks.len() * CHUNK_BYTES) as u64;
        let outcome =
            chunks.into_iter().enumerate().try_for_each(|(at, it)| self.restore_chunk(at, it));
        let old = &mut self.old;
        let top = if outcome.is_ok() { image.top } else { old.base };
        (old.top, old.scanned, old.due, old.touched) = (top, top, image.due, old.touched.max(end));
        self.close_all_cards();
        self.start_nursery(image.words_until_collection);
        self.forget_addresses();
        self.set_counts(image.counts);
        outcome.inspect(|()| {
            debug_assert_eq!(self.digest(), image.digest, "a write has missed the barrier")
        })
    }

    fn restore_chunk(&mut self, index: usize, chunk: Rc<Chunk>) -> io::Result<()> {
        if Rc::ptr_eq(&chunk, &self.old.pages.current[index]) {
            return Ok(());
        }
        for (at, wanted) in chunk.pages.iter().enumerate() {
            let (present, page) =
                (&self.old.pages.current[index].pages[at], index * PAGES_IN_A_CHUNK + at);
            if present.as_ref().map(Rc::as_ptr) != wanted.as_ref().map(Rc::as_ptr) {
                self.old.detach(page);
                let (words, starts) = self.old.page(page);
                wanted.iter().try_for_each(|wanted| wanted.read(words, starts))?;
            }
        }
        self.old.pages.current[index] = chunk;
        Ok(())
    }

    fn close_all_cards(&mut self) {
        self.cards.opened.clear();
        self.cards.close(self.old.base..self.old.top);
        self.pages_written = 0;
    }

    /// The memory that all the images take, beyond the heap's own.
    pub(crate) fn image_bytes(&self) -> usize {
        self.old.pages.bytes()
    }

    /// Has the heap give up `expendable` images, from the first, rather than exceed the allowance.
    pub(crate) fn limit_images<'a>(
        &mut self,
        allowance: Allowance,
        expendable: impl DoubleEndedIterator<Item = &'a Image>,
    ) {
        self.old.pages.allowance = allowance;
        self.old.pages.expendable = expendable.rev().map(|it| Rc::downgrade(&it.table)).collect();
    }

    fn digest(&self) -> Option<u64> {
        let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default();
        (cfg!(debug_assertions) && self.old.words() <= 1 << 16)
            .then(|| hasher.hash_one(self.old_words()))
    }
}
