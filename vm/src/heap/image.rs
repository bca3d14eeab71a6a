//! Images of the heap, for checkpoints. They share its pages, and a page is copied only when it is about
//! to be written. So an image costs nothing at first, and then as much as has changed since.
//!
//! An image is taken with the nursery empty, and goes back to the addresses that it came from.
//!
//! Invariants:
//! - A [`Page`] that has no copy is in the current table, and the old space holds its contents.
//! - A [`Chunk`] of the current table in which something has been written is shared with no image.

use super::barrier::CARD_BYTES;
use super::{Counts, Heap, Roots};
use crate::layouts::Layouts;
use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::{Rc, Weak};

pub(super) const PAGE_BYTES: u64 = 4096;
pub(super) const CARDS_IN_A_PAGE: usize = (PAGE_BYTES / CARD_BYTES) as usize;
const PAGES_IN_A_CHUNK: usize = 64;
pub(super) const CHUNK_BYTES: usize = PAGES_IN_A_CHUNK * PAGE_BYTES as usize;

/// With what the allocator adds.
const COPY_BYTES: usize = PAGE_BYTES as usize + 128;

pub(crate) struct Image {
    /// `None` once it has been given up for lack of memory.
    table: Rc<RefCell<Option<Table>>>,
    top: u64,
    due: u64,
    words_until_collection: usize,
    counts: Counts,
    /// In a debug build, of a small old space: it shows a write that has missed the barrier.
    digest: Option<u64>,
}

struct Table {
    chunks: Vec<Rc<Chunk>>,
    _charge: Charge,
}

/// A part of a table, which tables share for as long as none of its pages is written.
#[derive(Clone)]
struct Chunk {
    pages: [Option<Rc<Page>>; PAGES_IN_A_CHUNK],
    _charge: Charge,
}

/// What one page held, for some stretch of time.
#[derive(Default)]
struct Page(OnceCell<Box<PageCopy>>);

struct PageCopy {
    words: Box<[u64]>,
    starts: [u32; CARDS_IN_A_PAGE],
    _charge: Charge,
}

/// Adds some bytes to a total for as long as it lives.
struct Charge(usize, Rc<Cell<usize>>);

/// What the old space knows of its images.
#[derive(Default)]
pub(super) struct Pages {
    /// The pages that have not been written since an image was taken or restored.
    current: Vec<Rc<Chunk>>,
    /// What all the images take.
    bytes: Rc<Cell<usize>>,
    most_bytes: usize,
    /// The tables to give up, from the last, when a copy would take more.
    expendable: Vec<Weak<RefCell<Option<Table>>>>,
}

impl Charge {
    fn new(bytes: usize, total: &Rc<Cell<usize>>) -> Charge {
        total.update(|total| total + bytes);
        Charge(bytes, total.clone())
    }
}

impl Clone for Charge {
    fn clone(&self) -> Charge {
        Charge::new(self.0, &self.1)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.1.update(|total| total - self.0);
    }
}

impl Image {
    /// How many it would take if it shared none.
    pub(crate) fn pages(&self) -> usize {
        self.table.borrow().as_ref().map_or(0, |table| table.chunks.len() * PAGES_IN_A_CHUNK)
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.table.borrow().is_none()
    }
}

impl Pages {
    /// No image has a claim on any page from this one on.
    #[inline]
    pub fn len(&self) -> usize {
        self.current.len() * PAGES_IN_A_CHUNK
    }

    /// The page, which now has these contents, is about to be written. Tells whether that is the first
    /// time since an image.
    pub fn detach(&mut self, index: usize, words: &[u64], starts: &[u32]) -> bool {
        let chunk = Rc::make_mut(&mut self.current[index / PAGES_IN_A_CHUNK]);
        let Some(page) = chunk.pages[index % PAGES_IN_A_CHUNK].take() else { return false };
        while Rc::strong_count(&page) > 1 && page.0.get().is_none() {
            let is_full = self.bytes.get() + COPY_BYTES > self.most_bytes;
            if let Some(table) = self.expendable.pop_if(|_| is_full) {
                table.upgrade().inspect(|table| drop(table.take()));
            } else {
                let (words, starts) = (words.into(), std::array::from_fn(|card| starts[card]));
                let _charge = Charge::new(COPY_BYTES, &self.bytes);
                page.0.get_or_init(|| Box::new(PageCopy { words, starts, _charge }));
            }
        }
        true
    }

    /// A table of the first `count` pages, as they are now.
    fn share(&mut self, count: usize) -> Table {
        let chunks = count.div_ceil(PAGES_IN_A_CHUNK);
        while self.current.len() < chunks {
            let _charge = Charge::new(size_of::<Chunk>() + 128, &self.bytes);
            self.current
                .push(Rc::new(Chunk { pages: [const { None }; PAGES_IN_A_CHUNK], _charge }));
        }
        for (index, chunk) in self.current[..chunks].iter_mut().enumerate() {
            let written = Rc::get_mut(chunk).into_iter().flat_map(|chunk| &mut chunk.pages);
            for page in written.take(count - index * PAGES_IN_A_CHUNK) {
                page.get_or_insert_default();
            }
        }
        Table {
            chunks: self.current[..chunks].into(),
            _charge: Charge::new(8 * chunks, &self.bytes),
        }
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

    /// The image is not lost.
    pub(crate) fn restore(&mut self, image: &Image) {
        let chunks = image.table.borrow().as_ref().expect("it is not lost").chunks.clone();
        let end = self.old.base + (chunks.len() * CHUNK_BYTES) as u64;
        for (index, chunk) in chunks.into_iter().enumerate() {
            if !Rc::ptr_eq(&chunk, &self.old.pages.current[index]) {
                self.restore_chunk(index, chunk);
            }
        }
        let old = &mut self.old;
        (old.top, old.scanned, old.due) = (image.top, image.top, image.due);
        old.touched = old.touched.max(end);
        self.close_all_cards();
        self.start_nursery(image.words_until_collection);
        self.forget_addresses();
        self.set_counts(image.counts);
        debug_assert_eq!(self.digest(), image.digest, "a write has missed the barrier");
    }

    fn restore_chunk(&mut self, index: usize, chunk: Rc<Chunk>) {
        for (at, wanted) in chunk.pages.iter().enumerate() {
            let (present, page) =
                (&self.old.pages.current[index].pages[at], index * PAGES_IN_A_CHUNK + at);
            if present.as_ref().map(Rc::as_ptr) != wanted.as_ref().map(Rc::as_ptr) {
                self.old.detach(page);
                if let Some(copy) = wanted.as_ref().and_then(|wanted| wanted.0.get()) {
                    let (words, starts) = self.old.page(page);
                    words.copy_from_slice(&copy.words);
                    starts.copy_from_slice(&copy.starts);
                }
            }
        }
        self.old.pages.current[index] = chunk;
    }

    fn close_all_cards(&mut self) {
        self.cards.opened.clear();
        self.cards.close(self.old.base..self.old.top);
        self.pages_written = 0;
    }

    /// The memory that all the images take, beyond the heap's own.
    pub(crate) fn image_bytes(&self) -> usize {
        self.old.pages.bytes.get()
    }

    /// Has the heap give up `expendable` images, from the first, rather than let all take more than so
    /// many bytes.
    pub(crate) fn limit_images<'a>(
        &mut self,
        bytes: usize,
        expendable: impl DoubleEndedIterator<Item = &'a Image>,
    ) {
        self.old.pages.most_bytes = bytes;
        self.old.pages.expendable = expendable.rev().map(|it| Rc::downgrade(&it.table)).collect();
    }

    fn digest(&self) -> Option<u64> {
        let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default();
        (cfg!(debug_assertions) && self.old.words() <= 1 << 16)
            .then(|| hasher.hash_one(self.old_words()))
    }
}
