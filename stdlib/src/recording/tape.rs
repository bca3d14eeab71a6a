//! Where a recorder's bytes go. They gather in memory, and a thread packs and writes them.
//!
//! Invariants:
//! - A failure to write is told once, and after it nothing is written. The run never hears of it.
//! - At most a few blocks wait for the disk, so memory does not grow with the recording.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use cove_lang::report::printable;

use super::blocks::{Blocks, has_signature, write_block};
use super::entries::Encoder;
use crate::hosts::write_error;

const BLOCK_BYTES: usize = 128 << 10;
const WAITING_BLOCKS: usize = 4;
/// The most that is put on the disk for a run that nobody has asked to record.
const MOST_PRIVATE_BYTES: u64 = 1 << 30;

pub(super) struct Tape {
    pub buffer: Encoder,
    /// As the user gave it. A private tape has none, and has no file until it needs one.
    name: Option<PathBuf>,
    file: Option<Arc<File>>,
    /// Where the first block of entries is in the file.
    start: u64,
    writer: Option<SyncSender<Order>>,
    failure: Arc<OnceLock<String>>,
}

enum Order {
    Write(Vec<u8>),
    /// Says, by dropping this, that all earlier blocks have been written.
    Confirm(Sender<()>),
}

impl Tape {
    pub fn private() -> Tape {
        let (buffer, failure) = Default::default();
        Tape { buffer, name: None, file: None, start: 0, writer: None, failure }
    }

    /// `start` is what comes before the entries.
    pub fn to_file(name: &Path, start: &[u8]) -> Tape {
        let mut tape =
            Tape { name: Some(name.into()), start: start.len() as u64, ..Tape::private() };
        match create(name).and_then(|mut file| file.write_all(start).map(|()| file)) {
            Ok(file) => tape.file = Some(Arc::new(file)),
            Err(error) => fail(&tape.failure, Some(name), &error),
        }
        tape
    }

    pub fn is_private(&self) -> bool {
        self.name.is_none()
    }

    /// Why it stops short, if it does.
    pub fn failure(&self) -> Option<&String> {
        self.failure.get()
    }

    /// Between entries.
    #[inline]
    pub fn send_if_full(&mut self) {
        if self.buffer.0.len() >= BLOCK_BYTES {
            self.send();
        }
    }

    /// Has what has gathered written, and does not wait for that.
    pub fn send(&mut self) {
        let room = Vec::with_capacity(self.buffer.0.capacity().min(2 * BLOCK_BYTES));
        let block = std::mem::replace(&mut self.buffer.0, room);
        if block.is_empty() || self.failure().is_some() {
            return;
        }
        match self.writer() {
            Ok(writer) => _ = writer.send(Order::Write(block)),
            Err(error) => fail(&self.failure, self.name.as_deref(), &error),
        }
    }

    /// Waits until what has been sent is written.
    pub fn wait(&self) {
        let (confirmation, confirmed) = channel();
        self.writer.as_ref().map(|writer| writer.send(Order::Confirm(confirmation)));
        _ = confirmed.recv();
    }

    /// Writes all the entries so far.
    pub fn copy_to(&mut self, output: &mut impl Write) -> io::Result<()> {
        self.send();
        self.wait();
        self.file.as_ref().map_or(Ok(()), |file| copy(file, self.start, output))
    }

    /// For reading all the entries so far. An error says why they are not all there.
    pub fn blocks(&mut self) -> Result<Blocks, String> {
        self.send();
        self.wait();
        self.failure().cloned().map_or(Ok(()), Err)?;
        let file = self.file().and_then(|file| file.try_clone());
        file.map(|file| Blocks::at(file, self.start)).map_err(|error| error.to_string())
    }

    fn file(&mut self) -> io::Result<Arc<File>> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        Ok(self.file.insert(file).clone())
    }

    fn writer(&mut self) -> io::Result<&SyncSender<Order>> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => spawn_writer(self.file()?, self.name.clone(), self.failure.clone())?,
        };
        Ok(self.writer.insert(writer))
    }
}

fn spawn_writer(
    file: Arc<File>,
    name: Option<PathBuf>,
    failure: Arc<OnceLock<String>>,
) -> io::Result<SyncSender<Order>> {
    let (sender, orders) = sync_channel(WAITING_BLOCKS);
    let (mut checksum, is_private) = (0, name.is_none());
    let mut write = move |block: &[u8]| {
        if is_private && file.metadata()?.len() > MOST_PRIVATE_BYTES {
            let limit = MOST_PRIVATE_BYTES >> 30;
            return Err(io::Error::other(format!("without `--record`, only {limit} GiB is kept")));
        }
        write_block(&mut &*file, block, &mut checksum)
    };
    thread::Builder::new().spawn(move || {
        for order in orders {
            match order {
                Order::Write(block) if failure.get().is_none() => {
                    write(&block).unwrap_or_else(|error| fail(&failure, name.as_deref(), &error))
                }
                Order::Write(_) => {}
                Order::Confirm(confirmation) => drop(confirmation),
            }
        }
    })?;
    Ok(sender)
}

fn fail(failure: &OnceLock<String>, name: Option<&Path>, error: &io::Error) {
    if failure.set(error.to_string()).is_ok()
        && let Some(name) = name
    {
        let warning = format!("cannot record to `{}`: {error}; the run goes on", name.display());
        write_error(&format!("warning: {}\n", printable(&warning)));
    }
}

/// Makes an empty file that only its owner can read. Of what is there, it replaces only a recording.
pub(super) fn create(name: &Path) -> io::Result<File> {
    let destination = match name.metadata() {
        Err(_) => std::path::absolute(name)?,
        Ok(old) if old.is_file() && (old.len() == 0 || has_signature(&File::open(name)?)) => {
            name.canonicalize()?
        }
        Ok(_) => return Err(io::Error::other("it exists, and is not a recording")),
    };
    let directory = destination.parent().unwrap_or(&destination).canonicalize()?;
    // A new file, since others may have the old one open.
    Ok(tempfile::NamedTempFile::new_in(directory)?.persist(destination)?)
}

/// Copies the rest of a file, without moving the position that its writer is at.
pub(super) fn copy(file: &File, mut offset: u64, output: &mut impl Write) -> io::Result<()> {
    let mut piece = vec![0; BLOCK_BYTES];
    while let count @ 1.. = file.read_at(&mut piece, offset)? {
        output.write_all(&piece[..count])?;
        offset += count as u64;
    }
    Ok(())
}
