//! A file for the copies of pages that must be kept and do not fit in memory.
//!
//! It is made when it is first needed. It has no name, so only this process can read it, and it goes
//! when the process does.

use super::pages::PAGE_BYTES;
use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::rc::Rc;

#[derive(Clone, Default)]
pub(super) struct Disk(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    file: Option<File>,
    length: u64,
    /// The offsets that can be used again.
    free: Vec<u64>,
}

/// A page in the file, for as long as this lives.
pub(super) struct Stored {
    disk: Disk,
    offset: u64,
}

impl Disk {
    /// `None` if the file would be longer than `most_bytes`, or cannot be written.
    pub fn store(&self, words: &[u64], most_bytes: u64) -> Option<Stored> {
        let state = &mut *self.0.borrow_mut();
        let offset = state.free.last().copied().unwrap_or(state.length);
        if offset + PAGE_BYTES > most_bytes {
            return None;
        }
        state.at(offset).and_then(|file| file.write_all(bytemuck::cast_slice(words))).ok()?;
        state.free.pop();
        state.length = state.length.max(offset + PAGE_BYTES);
        Some(Stored { disk: self.clone(), offset })
    }
}

impl State {
    fn at(&mut self, offset: u64) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        file.seek(SeekFrom::Start(offset))?;
        Ok(file)
    }
}

impl Stored {
    pub fn read(&self, words: &mut [u64]) -> io::Result<()> {
        self.disk.0.borrow_mut().at(self.offset)?.read_exact(bytemuck::cast_slice_mut(words))
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        self.disk.0.borrow_mut().free.push(self.offset);
    }
}
