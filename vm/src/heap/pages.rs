//! The pages that the old space shares with its images. One is copied only when it is about to be written.
//!
//! Most images only make going back quicker, and are given up when their copies would take too much.
//! The others are *needed*, and their copies go to disk first.
//!
//! Invariants:
//! - A [`Page`] that has no copy is in the current table, and the old space holds its contents.
//! - A [`Chunk`] of the current table in which something has been written is shared with no image.

use super::barrier::CARD_BYTES;
use super::disk::{Disk, Stored};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

pub(super) const PAGE_BYTES: u64 = 4096;
pub(super) const CARDS_IN_A_PAGE: usize = (PAGE_BYTES / CARD_BYTES) as usize;
pub(super) const PAGES_IN_A_CHUNK: usize = 64;
pub(super) const CHUNK_BYTES: usize = PAGES_IN_A_CHUNK * PAGE_BYTES as usize;

/// What a [`Page`] takes, and what a [`PageCopy`] takes besides its words, with what the allocator adds.
const ENTRY_BYTES: usize = 32;
const COPY_BYTES: usize = 128;

/// The file may be this many times the size of the memory that the images may take.
const DISK_SHARE: u64 = 16;

/// The pages of an image.
pub(super) struct Table {
    pub chunks: Vec<Rc<Chunk>>,
    is_needed: bool,
    _charge: Charge,
}

/// A part of a table, which tables share for as long as none of its pages is written.
#[derive(Clone)]
pub(super) struct Chunk {
    pub pages: [Option<Rc<Page>>; PAGES_IN_A_CHUNK],
    _charge: Charge,
}

/// What one page held, for some stretch of time.
#[derive(Default)]
pub(super) struct Page {
    copy: OnceCell<Box<PageCopy>>,
    is_needed: Cell<bool>,
}

struct PageCopy {
    words: Words,
    starts: [u32; CARDS_IN_A_PAGE],
    _charge: Charge,
}

enum Words {
    InMemory(Box<[u64]>),
    OnDisk(Stored),
}

/// Adds some bytes to a total for as long as it lives.
struct Charge(usize, Rc<Cell<usize>>);

/// In bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    /// For all the images.
    pub all: usize,
    /// For the copies that no needed image has.
    pub spare: usize,
}

#[derive(Default)]
pub(super) struct Pages {
    /// The pages that have not been written since an image was taken or restored.
    pub current: Vec<Rc<Chunk>>,
    /// The memory of the copies that no needed image has, and that of all the rest.
    spare_bytes: Rc<Cell<usize>>,
    needed_bytes: Rc<Cell<usize>>,
    pub allowance: Allowance,
    /// The tables to give up, from the last.
    pub expendable: Vec<Weak<RefCell<Option<Table>>>>,
    disk: Disk,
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

impl Table {
    pub fn mark_needed(&mut self) {
        if !std::mem::replace(&mut self.is_needed, true) {
            let pages = self.chunks.iter().flat_map(|chunk| chunk.pages.iter().flatten());
            pages.for_each(|page| page.is_needed.set(true));
        }
    }
}

impl Page {
    /// Puts back what it held. It is not in the current table.
    pub fn read(&self, words: &mut [u64], starts: &mut [u32]) -> std::io::Result<()> {
        let copy = self.copy.get().expect("the module's invariant");
        starts.copy_from_slice(&copy.starts);
        match &copy.words {
            Words::InMemory(saved) => words.copy_from_slice(saved),
            Words::OnDisk(stored) => stored.read(words)?,
        }
        Ok(())
    }
}

impl Pages {
    /// No image has a claim on any page from this one on.
    #[inline]
    pub fn len(&self) -> usize {
        self.current.len() * PAGES_IN_A_CHUNK
    }

    /// The memory that all the images take, beyond the heap's own.
    pub fn bytes(&self) -> usize {
        self.spare_bytes.get() + self.needed_bytes.get()
    }

    /// The page, which now has these contents, is about to be written. Tells whether that is the first
    /// time since an image.
    pub fn detach(&mut self, index: usize, words: &[u64], starts: &[u32]) -> bool {
        let chunk = Rc::make_mut(&mut self.current[index / PAGES_IN_A_CHUNK]);
        let Some(page) = chunk.pages[index % PAGES_IN_A_CHUNK].take() else { return false };
        while Rc::strong_count(&page) > 1 && page.copy.get().is_none() {
            if let Some((words, _charge)) = self.copy(words, page.is_needed.get()) {
                let starts = std::array::from_fn(|card| starts[card]);
                page.copy.get_or_init(|| Box::new(PageCopy { words, starts, _charge }));
            } else if let Some(table) = self.expendable.pop().and_then(|it| it.upgrade()) {
                table.take();
            }
        }
        true
    }

    /// `None` if an image must be given up first.
    fn copy(&self, words: &[u64], is_needed: bool) -> Option<(Words, Charge)> {
        let (Allowance { all, spare }, bytes) = (self.allowance, size_of_val(words) + COPY_BYTES);
        let (total, most) =
            if is_needed { (&self.needed_bytes, all) } else { (&self.spare_bytes, spare) };
        let fits =
            total.get() + bytes <= most && self.bytes() + ENTRY_BYTES * self.len() + bytes <= all;
        if is_needed
            && (!fits || total.get() > all / 2)
            && let Some(stored) = self.disk.store(words, DISK_SHARE * all as u64)
        {
            return Some((Words::OnDisk(stored), Charge::new(COPY_BYTES, total)));
        }
        (fits || self.expendable.is_empty())
            .then(|| (Words::InMemory(words.into()), Charge::new(bytes, total)))
    }

    /// A table of the first `count` pages, as they are now.
    pub fn share(&mut self, count: usize) -> Table {
        let chunks = count.div_ceil(PAGES_IN_A_CHUNK);
        while self.current.len() < chunks {
            let _charge = Charge::new(size_of::<Chunk>() + COPY_BYTES, &self.needed_bytes);
            self.current
                .push(Rc::new(Chunk { pages: [const { None }; PAGES_IN_A_CHUNK], _charge }));
        }
        for (index, chunk) in self.current[..chunks].iter_mut().enumerate() {
            let written = Rc::get_mut(chunk).into_iter().flat_map(|chunk| &mut chunk.pages);
            for page in written.take(count - index * PAGES_IN_A_CHUNK) {
                page.get_or_insert_default();
            }
        }
        let _charge = Charge::new(8 * chunks, &self.needed_bytes);
        Table { chunks: self.current[..chunks].into(), is_needed: false, _charge }
    }
}
