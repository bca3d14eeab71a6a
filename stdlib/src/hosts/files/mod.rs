//! The `files` module: the rules for paths, and the messages, over a real or a fake [`Tree`].

mod disk;
mod memory;

use std::io::{self, BufRead, ErrorKind, Read, Write};

use super::Config;
use super::data::{Fault, MAX_TEXT, Outcome};
use super::resources::{Handle, Numbering, Resources};

const MAX_LINE: usize = 1 << 20;

/// Files below a root. A path is the names that lead from the root; none is empty, `.` or `..`.
trait Tree {
    fn exists(&self, path: &[&str]) -> bool;
    /// In any order.
    fn list(&self, path: &[&str]) -> Result<Vec<String>, Trouble>;
    fn delete(&self, path: &[&str]) -> Result<(), Trouble>;
    fn open(&self, path: &[&str]) -> Result<Box<dyn BufRead>, Trouble>;
    fn create(&self, path: &[&str]) -> Result<Box<dyn Write>, Trouble>;
}

enum Trouble {
    Missing,
    Outside,
    IsDirectory,
    Io(io::Error),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Trouble {
        match error.kind() {
            ErrorKind::NotFound => Trouble::Missing,
            // Only cap-std denies permission without an error number, for a link that leads out.
            ErrorKind::PermissionDenied if error.raw_os_error().is_none() => Trouble::Outside,
            _ => Trouble::Io(error),
        }
    }
}

/// Words a failure to `verb` the file that the program called `path`.
fn attempt<T>(verb: &str, path: &str, action: impl FnOnce() -> Result<T, Trouble>) -> Outcome<T> {
    action().map_err(|trouble| match trouble {
        Trouble::Missing => format!("files: `{path}` does not exist"),
        Trouble::Outside => format!("files: `{path}` resolves outside the root this host grants"),
        Trouble::IsDirectory => format!("files: `{path}` is a directory"),
        Trouble::Io(error) => format!("files: cannot {verb} `{path}`: {error}"),
    })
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

struct Open<T> {
    path: String,
    file: T,
}

pub(super) struct Files {
    tree: Box<dyn Tree>,
    numbering: Numbering,
    readers: Resources<Open<Box<dyn BufRead>>>,
    writers: Resources<Open<Box<dyn Write>>>,
}

impl Files {
    pub fn new(config: &Config) -> Files {
        let root =
            || config.files_root.clone().unwrap_or_else(|| config.package_root.join("files"));
        Files {
            tree: match config.fakes("files") {
                true => Box::new(memory::Memory::default()),
                false => Box::new(disk::Disk { root: root() }),
            },
            numbering: Numbering::default(),
            readers: Resources::new("files.Reader"),
            writers: Resources::new("files.Writer"),
        }
    }

    fn at<T>(
        &self,
        verb: &str,
        path: &str,
        action: impl FnOnce(&dyn Tree, &[&str]) -> Result<T, Trouble>,
    ) -> Outcome<T> {
        let names = names(path)?;
        attempt(verb, path, || action(&*self.tree, &names))
    }

    pub fn read(&self, path: &str) -> Outcome<String> {
        self.at("read", path, |tree, names| {
            let mut file = tree.open(names)?.take(MAX_TEXT + 1);
            let text = io::read_to_string(&mut file);
            if file.limit() == 0 {
                return Err(io::Error::other(format!("it has more than {MAX_TEXT} bytes")).into());
            }
            Ok(text?)
        })
    }

    pub fn write(&self, path: &str, contents: &str) -> Outcome<()> {
        self.at("write", path, |tree, names| {
            let mut file = tree.create(names)?;
            file.write_all(contents.as_bytes())?;
            Ok(file.flush()?)
        })
    }

    pub fn exists(&self, path: &str) -> bool {
        names(path).is_ok_and(|names| self.tree.exists(&names))
    }

    pub fn list(&self, path: &str) -> Outcome<Vec<String>> {
        let mut entries = self.at("read", path, |tree, names| tree.list(names))?;
        entries.sort_unstable();
        Ok(entries)
    }

    pub fn delete(&self, path: &str) -> Outcome<()> {
        self.at("read", path, |tree, names| tree.delete(names))
    }

    pub fn open(&mut self, path: String) -> Outcome<Handle> {
        let file = self.at("read", &path, |tree, names| tree.open(names))?;
        Ok(self.readers.add(&mut self.numbering, Open { path, file }))
    }

    pub fn create(&mut self, path: String) -> Outcome<Handle> {
        let file = self.at("write", &path, |tree, names| tree.create(names))?;
        Ok(self.writers.add(&mut self.numbering, Open { path, file }))
    }

    pub fn read_line(&mut self, reader: Handle) -> Result<Outcome<Option<String>>, Fault> {
        let Open { path, file } = self.readers.get(reader, "readLine")?;
        Ok(next_line(path, file))
    }

    pub fn close_reader(&mut self, reader: Handle) -> Result<Outcome<()>, Fault> {
        self.readers.close(reader).map(|_| Ok(()))
    }

    pub fn append(
        &mut self,
        writer: Handle,
        method: &str,
        text: &str,
    ) -> Result<Outcome<()>, Fault> {
        let Open { path, file } = self.writers.get(writer, method)?;
        Ok(attempt("write", path, || Ok(file.write_all(text.as_bytes())?)))
    }

    pub fn close_writer(&mut self, writer: Handle) -> Result<Outcome<()>, Fault> {
        let Open { path, mut file } = self.writers.close(writer)?;
        Ok(attempt("write", &path, || Ok(file.flush()?)))
    }

    /// Saves what it can of the files that the program has not closed.
    pub fn flush(&mut self) {
        for writer in self.writers.iter_mut() {
            let _ = writer.file.flush();
        }
    }
}

fn next_line(path: &str, file: &mut dyn BufRead) -> Outcome<Option<String>> {
    let mut line = Vec::new();
    let mut file = file.take((MAX_LINE + "\r\n".len()) as u64);
    if attempt("read", path, || Ok(file.read_until(b'\n', &mut line)?))? == 0 {
        return Ok(None);
    }
    if line.pop_if(|byte| *byte == b'\n').is_some() {
        line.pop_if(|byte| *byte == b'\r');
    }
    if line.len() > MAX_LINE {
        return Err(format!(
            "files: `{path}` has a line longer than the {MAX_LINE} bytes this host reads"
        ));
    }
    String::from_utf8(line).map(Some).map_err(|_| format!("files: `{path}` is not UTF-8"))
}
