//! The real file tree.
//!
//! Invariants:
//! - Every file is reached through a cap-std [`Dir`] of the root, which no link can lead out of,
//!   even one that dangles or is swapped in meanwhile. Links are resolved beforehand only because a
//!   `Dir` also refuses an absolute link that stays inside.
//! - Nothing waits for another process. A named pipe or a device that is not ready gives
//!   [`ErrorKind::WouldBlock`].

use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, FileTypeExt, OpenOptions, OpenOptionsExt};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::{Tree, explain};
use crate::hosts::cleanup::{Cleanup, lock, register};
use crate::hosts::data::Outcome;

const BUFFER: usize = 64 * 1024;

pub(super) struct Disk {
    pub root: PathBuf,
}

impl Disk {
    /// The root, and the way from it to `path` with the links along its existing part resolved.
    fn locate(&self, path: &[&str]) -> io::Result<(Dir, PathBuf)> {
        let root = self.root.canonicalize()?;
        let mut resolved = root.clone();
        let mut rest = path;
        while let Some((name, deeper)) = rest.split_first()
            && let Ok(next) = resolved.join(name).canonicalize()
        {
            (resolved, rest) = (next, deeper);
        }
        let inside = resolved.strip_prefix(&root).or(Err(ErrorKind::PermissionDenied))?;
        let mut way = Path::new(".").join(inside);
        way.extend(rest);
        Ok((Dir::open_ambient_dir(root, ambient_authority())?, way))
    }
}

impl Tree for Disk {
    fn exists(&self, path: &[&str]) -> bool {
        self.locate(path).is_ok_and(|(root, way)| root.exists(way))
    }

    fn list(&self, path: &[&str]) -> io::Result<Vec<String>> {
        let (root, way) = self.locate(path)?;
        root.read_dir(way)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn delete(&self, path: &[&str]) -> io::Result<()> {
        // The last name is left unresolved, so that a link is removed, wherever it points.
        let (name, parent) = path.split_last().unwrap_or((&".", &[]));
        let (root, way) = self.locate(parent)?;
        root.remove_file(way.join(name))
    }

    fn open(&self, path: &[&str]) -> io::Result<Box<dyn BufRead>> {
        let (root, way) = self.locate(path)?;
        let file = root.open_with(way, without_blocking().read(true))?;
        Ok(match file.metadata()?.file_type().is_fifo() {
            true => Box::new(BufReader::with_capacity(BUFFER, Pipe(file))),
            false => Box::new(BufReader::with_capacity(BUFFER, file)),
        })
    }

    fn create(&self, path: &[&str]) -> io::Result<Box<dyn Write>> {
        std::fs::create_dir_all(&self.root)?;
        let (root, way) = self.locate(path)?;
        if let Some(parent) = way.parent() {
            root.create_dir_all(parent)?;
        }
        let is_pipe = || root.metadata(&way).is_ok_and(|it| it.file_type().is_fifo());
        match root.open_with(&way, without_blocking().write(true).create(true).truncate(true)) {
            // It has no reader yet.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NXIO) && is_pipe() => {
                Err(ErrorKind::WouldBlock.into())
            }
            Err(error) => Err(error),
            // With no buffer, nothing is left to wait for when the run ends.
            Ok(file) if !file.metadata()?.is_file() => Ok(Box::new(file)),
            Ok(file) => {
                let file = Mutex::new(BufWriter::with_capacity(BUFFER, file));
                Ok(Box::new(Shared(register(|| Ok(Buffered { path: path.join("/"), file }))?)))
            }
        }
    }
}

fn without_blocking() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags((OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed());
    options
}

/// A named pipe. Read alone, one that has had no writer yet would seem to be at its end.
struct Pipe(File);

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default()))? {
            0 => Err(ErrorKind::WouldBlock.into()),
            _ => self.0.read(buffer),
        }
    }
}

/// A regular file that is being written.
struct Buffered {
    path: String,
    file: Mutex<BufWriter<File>>,
}

impl Cleanup for Buffered {
    fn clean_up(&self) -> Outcome<()> {
        lock(&self.file).flush().map_err(explain("write", &self.path))
    }
}

/// The program's way to a file that [`Cleanup`] also reaches.
struct Shared(Arc<Buffered>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0.file).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        lock(&self.0.file).flush()
    }
}
