//! Where the log's entries are kept: the latest in memory, and older ones in pages of a private file.
//!
//! Invariant: an entry that cannot be written stays in memory, where it counts against the budget.

use super::entries::Entry;
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// A page is so many bytes of entries, as they are in memory, or one entry.
const PAGE_BYTES: usize = 256 << 10;
const MOST_BYTES_IN_MEMORY: usize = 8 << 20;
/// At so many times the budget the file grows no further, so the oldest history is dropped and it starts again.
const BUDGETS_ON_DISK: u64 = 16;

#[derive(Default)]
pub(super) struct Store {
    pages: VecDeque<Page>,
    file: Option<File>,
    /// Set when the file can take no more, until it is empty.
    is_full: bool,
    /// The position of the first entry of the page that was read last, and its entries.
    loaded: (usize, Vec<Entry>),
    recent: VecDeque<Entry>,
    /// The position of the first of `recent`.
    first_recent: usize,
    /// What `recent` takes.
    pub bytes: usize,
    /// For all of history, in bytes.
    budget: usize,
}

struct Page {
    /// The position of its first entry.
    first: usize,
    offset: u64,
    length: usize,
}

impl Store {
    /// With no entries. The first will have this position.
    pub fn starting_at(position: usize, budget: usize) -> Store {
        Store { first_recent: position, budget, ..Store::default() }
    }

    /// The position that the next entry will have.
    pub fn end(&self) -> usize {
        self.first_recent + self.recent.len()
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) {
        self.bytes += entry.bytes();
        self.recent.push_back(entry);
        if self.bytes > (self.budget / 8).clamp(PAGE_BYTES, MOST_BYTES_IN_MEMORY) && !self.is_full {
            self.is_full = self.spill().is_err();
        }
    }

    /// `None` if there is none, or it cannot be read back.
    #[inline]
    pub fn get(&mut self, position: usize) -> Option<&Entry> {
        if position >= self.first_recent {
            return self.recent.get(position - self.first_recent);
        }
        if !(self.loaded.0..self.loaded.0 + self.loaded.1.len()).contains(&position) {
            let page = &self.pages[self.page_of(position)?];
            self.loaded = (page.first, self.read(page)?);
        }
        self.loaded.1.get(position - self.loaded.0)
    }

    /// Shows `visit` the entries from a position on, until it gives something.
    pub fn find_from<T>(
        &self,
        position: usize,
        mut visit: impl FnMut(&Entry) -> Option<T>,
    ) -> Option<T> {
        let pages = self.page_of(position).filter(|_| position < self.first_recent);
        for page in self.pages.range(pages.unwrap_or(self.pages.len())..) {
            let entries = self.read(page).unwrap_or_default();
            if let Some(found) =
                entries.iter().skip(position.saturating_sub(page.first)).find_map(&mut visit)
            {
                return Some(found);
            }
        }
        self.recent.iter().skip(position.saturating_sub(self.first_recent)).find_map(visit)
    }

    /// Drops the entries from a position on.
    pub fn truncate(&mut self, position: usize) {
        if let Some(index) = self.page_of(position).filter(|_| position < self.first_recent) {
            self.recent = self.read(&self.pages[index]).unwrap_or_default().into();
            (self.first_recent, self.loaded) = (self.pages[index].first, Default::default());
            self.bytes = self.recent.iter().map(Entry::bytes).sum();
            self.pages.truncate(index);
        }
        let kept = position.saturating_sub(self.first_recent).min(self.recent.len());
        self.bytes -= self.recent.drain(kept..).map(|it| it.bytes()).sum::<usize>();
        self.first_recent = position - kept;
    }

    /// Drops the entries before a position, or all that share no page with a later one.
    pub fn forget_before(&mut self, position: usize) {
        let Some(count) = position.checked_sub(self.first_recent) else {
            return drop(self.pages.drain(..self.page_of(position).unwrap_or(0)));
        };
        self.bytes -= self.recent.drain(..count).map(|it| it.bytes()).sum::<usize>();
        (self.first_recent, self.file, self.is_full) = (position, None, false);
        self.pages.clear();
    }

    fn page_of(&self, position: usize) -> Option<usize> {
        self.pages.partition_point(|page| page.first <= position).checked_sub(1)
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        let (mut count, mut bytes) = (0, 0);
        while bytes < PAGE_BYTES {
            (bytes, count) = (bytes + self.recent[count].bytes(), count + 1);
        }
        let page = postcard::to_stdvec(&Vec::from_iter(self.recent.range(..count)))
            .map_err(io::Error::other)?;
        let offset = self.pages.back().map_or(0, |last| last.offset + last.length as u64);
        if offset >= BUDGETS_ON_DISK.saturating_mul(self.budget as u64) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        self.file.insert(file).write_all_at(&page, offset)?;
        self.pages.push_back(Page { first: self.first_recent, offset, length: page.len() });
        self.recent.drain(..count);
        (self.first_recent, self.bytes) = (self.first_recent + count, self.bytes - bytes);
        Ok(())
    }

    fn read(&self, page: &Page) -> Option<Vec<Entry>> {
        let mut bytes = vec![0; page.length];
        self.file.as_ref()?.read_exact_at(&mut bytes, page.offset).ok()?;
        postcard::from_bytes(&bytes).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::{Data, WakeUp};

    /// The reference is a vector of the entries' numbers.
    #[test]
    fn it_holds_what_a_vector_would() {
        let number =
            |entry: &Entry| if let Entry::WakeUps(turn, _) = entry { Some(*turn) } else { None };
        let (mut random, mut store) =
            (fastrand::Rng::with_seed(1), Store::starting_at(0, 8 * PAGE_BYTES));
        let (mut all, mut first, mut has_spilled) = (Vec::new(), 0, false);
        for turn in 0..6_000 {
            let position = random.usize(first..=all.len());
            match random.u32(..300) {
                0 => {
                    store.truncate(position);
                    all.truncate(position);
                }
                1 => {
                    store.forget_before(position);
                    first = position;
                }
                2..30 => {
                    assert_eq!(store.get(position).and_then(number), all.get(position).copied())
                }
                30..40 => {
                    let wanted = |turn: &u64| turn.is_multiple_of(50);
                    let expected = all[position..].iter().copied().find(wanted);
                    assert_eq!(store.find_from(position, |it| number(it).filter(wanted)), expected);
                }
                _ => {
                    let text = Data::Text("x".repeat(random.usize(..20_000)));
                    store.push(Entry::WakeUps(turn, vec![WakeUp::Answer(0, text)]));
                    all.push(turn);
                }
            }
            has_spilled |= store.pages.len() > 3;
            assert!(store.end() == all.len() && store.bytes < 2 * PAGE_BYTES);
        }
        assert!(has_spilled);
    }
}
