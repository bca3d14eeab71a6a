//! The `files` module: the rules for paths, and the messages, over a real or a fake [`Tree`].
//!
//! The operations that give a future finish at once, except on a named pipe or a device.

mod disk;
mod memory;
mod open;

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, BufRead, ErrorKind, Write};
use std::rc::Rc;

use super::Config;
use super::cleanup::report_loss;
use super::data::{Fault, Outcome};
use super::resources::{Handle, Numbering, Resources};
use super::waits::unless_blocked;
use open::{Reader, Writer};

/// Files below a root. A path is the names that lead from the root; none is empty, `.` or `..`.
trait Tree {
    fn exists(&self, path: &[&str]) -> bool;
    /// In any order.
    fn list(&self, path: &[&str]) -> io::Result<Vec<String>>;
    fn delete(&self, path: &[&str]) -> io::Result<()>;
    fn open(&self, path: &[&str]) -> io::Result<Box<dyn BufRead>>;
    fn create(&self, path: &[&str]) -> io::Result<Box<dyn Write>>;
}

/// Words a failure to `verb` the file that the program called `path`.
fn explain(verb: &str, path: &str) -> impl Fn(io::Error) -> String {
    move |error| match (error.kind(), error.raw_os_error()) {
        (ErrorKind::NotFound, _) => format!("files: `{path}` does not exist"),
        // These have no error number, because a tree or cap-std has refused, and not the system.
        (ErrorKind::PermissionDenied, None) => {
            format!("files: `{path}` resolves outside the root this host grants")
        }
        (ErrorKind::IsADirectory, None) => format!("files: `{path}` is a directory"),
        _ => format!("files: cannot {verb} `{path}`: {error}"),
    }
}

/// The names in `path`, if its spelling is allowed.
fn names(path: &str) -> Outcome<Vec<&str>> {
    let problem = if path.is_empty() {
        return Err("files: a path must not be empty".into());
    } else if path.contains('\0') {
        "contains a NUL byte"
    } else if path.contains('\\') {
        "contains a backslash, and a path is `/`-separated and relative to the root this host grants"
    } else if path.starts_with('/') {
        "is absolute, and a path is relative to the root this host grants"
    } else if path.split('/').any(|name| name == "..") {
        "leaves the root this host grants"
    } else {
        return Ok(path.split('/').filter(|name| !matches!(*name, "" | ".")).collect());
    };
    Err(format!("files: `{path}` {problem}"))
}

pub(super) struct Files {
    tree: Box<dyn Tree>,
    numbering: RefCell<Numbering>,
    readers: RefCell<Resources<Rc<Reader>>>,
    writers: RefCell<Resources<Rc<Writer>>>,
}

impl Files {
    pub fn new(config: &Config) -> Rc<Files> {
        let root =
            || config.files_root.clone().unwrap_or_else(|| config.package_root.join("files"));
        Rc::new(Files {
            tree: match config.fakes("files") {
                true => Box::new(memory::Memory::default()),
                false => Box::new(disk::Disk { root: root() }),
            },
            numbering: RefCell::default(),
            readers: Resources::new("files.Reader").into(),
            writers: Resources::new("files.Writer").into(),
        })
    }

    fn reader(&self, path: String) -> Outcome<Reader> {
        let file = self.tree.open(&names(&path)?).map_err(explain("read", &path))?;
        Ok(Reader::new(path, file))
    }

    async fn writer(&self, path: String) -> Outcome<Writer> {
        let names = names(&path)?;
        let file = poll_fn(|_| unless_blocked(self.tree.create(&names))).await;
        let file = file.map_err(explain("write", &path))?;
        Ok(Writer::new(path, file))
    }

    pub async fn read(self: Rc<Self>, path: String) -> Outcome<String> {
        let reader = self.reader(path)?;
        poll_fn(|_| reader.all()).await
    }

    pub async fn write(self: Rc<Self>, path: String, contents: String) -> Outcome<()> {
        let (writer, mut sent) = (self.writer(path).await?, 0);
        poll_fn(|_| writer.write(&contents, &mut sent)).await?;
        writer.flush()
    }

    pub fn exists(&self, path: &str) -> bool {
        names(path).is_ok_and(|names| self.tree.exists(&names))
    }

    pub fn list(&self, path: &str) -> Outcome<Vec<String>> {
        let mut entries = self.tree.list(&names(path)?).map_err(explain("read", path))?;
        entries.sort_unstable();
        Ok(entries)
    }

    pub fn delete(&self, path: &str) -> Outcome<()> {
        self.tree.delete(&names(path)?).map_err(explain("delete", path))
    }

    pub fn open(&self, path: String) -> Outcome<Handle> {
        let reader = self.reader(path)?.into();
        Ok(self.readers.borrow_mut().add(&mut self.numbering.borrow_mut(), reader))
    }

    pub async fn create(self: Rc<Self>, path: String) -> Outcome<Handle> {
        let writer = self.writer(path).await?.into();
        Ok(self.writers.borrow_mut().add(&mut self.numbering.borrow_mut(), writer))
    }

    pub fn read_line(
        &self,
        reader: Handle,
    ) -> Result<impl Future<Output = Outcome<Option<String>>> + use<>, Fault> {
        let reader = self.readers.borrow_mut().get(reader, "readLine")?.clone();
        Ok(poll_fn(move |_| reader.next_line()))
    }

    pub fn close_reader(&self, reader: Handle) -> Result<Outcome<()>, Fault> {
        self.readers.borrow_mut().close(reader).map(|_| Ok(()))
    }

    pub fn append(
        &self,
        writer: Handle,
        method: &str,
        text: String,
    ) -> Result<impl Future<Output = Outcome<()>> + use<>, Fault> {
        let (writer, mut sent) = (self.writers.borrow_mut().get(writer, method)?.clone(), 0);
        Ok(poll_fn(move |_| writer.write(&text, &mut sent)))
    }

    pub fn close_writer(&self, writer: Handle) -> Result<Outcome<()>, Fault> {
        Ok(self.writers.borrow_mut().close(writer)?.flush())
    }

    /// Saves the files that the program has not closed. The error tells of all that failed.
    pub fn save(&self) -> Outcome<()> {
        let mut losses = Vec::new();
        for (_, writer) in self.writers.borrow_mut().iter_mut() {
            let loss = writer.flush().err();
            writer.has_told_of_loss.set(loss.is_some());
            losses.extend(loss);
        }
        losses.sort();
        if losses.is_empty() { Ok(()) } else { Err(losses.join("; ")) }
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        let untold = self.writers.get_mut().iter_mut().filter(|(_, it)| !it.has_told_of_loss.get());
        untold.filter_map(|(_, writer)| writer.flush().err()).for_each(report_loss);
    }
}
