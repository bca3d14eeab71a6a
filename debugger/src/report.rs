//! Where a report leads: to a file, or else to standard error.
//!
//! Invariant: a file is replaced only by a report that is whole. Until then the text goes to a
//! draft beside it, whose name ends in `.partial`.

use std::cell::RefCell;
use std::fs::{File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_stdlib::hosts::Console;
use cove_stdlib::package::{Error, is_source};
use cove_vm::Outcome;
use tempfile::TempPath;

pub struct Report(Option<Output>);

struct Output {
    /// As the user gave it.
    name: PathBuf,
    sink: Rc<RefCell<Sink>>,
    /// A device or a pipe has none, and is written directly.
    draft: Option<Draft>,
}

/// A file, until a write to it fails.
type Sink = io::Result<BufWriter<File>>;

struct Draft {
    /// Dropping this deletes the file.
    path: TempPath,
    destination: PathBuf,
}

impl Report {
    /// `option` is the one that gave the name.
    pub fn create(option: &str, name: Option<&Path>) -> Result<Report, Error> {
        let Some(name) = name else { return Ok(Report(None)) };
        if is_source(name) || name.ends_with("cove.toml") {
            let name = name.display();
            return Err(Error::Message(format!("`{option} {name}` would replace a source file")));
        }
        let (file, draft) = open(name).map_err(|error| unwritable(name, &error))?;
        let sink = Rc::new(RefCell::new(Ok(BufWriter::new(file))));
        Ok(Report(Some(Output { name: name.into(), sink, draft })))
    }

    pub fn console(&self) -> Console {
        let Some(sink) = self.0.as_ref().map(|output| output.sink.clone()) else {
            return Console::StandardError;
        };
        Console::Callback(Rc::new(move |_, text| {
            attempt(&sink, |it| it.write_all(text.as_bytes()))
        }))
    }

    /// Makes a text the whole report, if a file was named.
    pub fn write(self, text: impl FnOnce() -> Result<String, Error>) -> Result<(), Error> {
        if let Some(output) = &self.0 {
            let text = text()?;
            attempt(&output.sink, |it| it.write_all(text.as_bytes()));
        }
        self.finish(&Outcome::Finished)
    }

    /// Puts the report in its place, if its monitor had this outcome. Fails unless it is whole.
    pub fn finish(self, outcome: &Outcome) -> Result<(), Error> {
        let Some(Output { name, sink, draft }) = self.0 else { return Ok(()) };
        attempt(&sink, Write::flush);
        let failed = |error: &io::Error| unwritable(&name, error);
        sink.borrow().as_ref().map_err(failed)?;
        let Some(Draft { path, destination }) = draft else { return Ok(()) };
        if let Outcome::Finished = outcome {
            return path.persist(destination).map_err(|it| failed(&it.error));
        }
        let mut message = format!("`{}` was not written: the monitor ended early", name.display());
        if path.metadata().is_ok_and(|it| it.len() > 0) {
            let kept = path.keep().map_err(|it| failed(&it.error))?;
            message += &format!("; what it had said is in `{}`", kept.display());
        }
        Err(Error::Message(message))
    }
}

fn open(name: &Path) -> io::Result<(File, Option<Draft>)> {
    // Opening the old file shows at once whether it may be replaced.
    let (destination, permissions) = match File::options().append(true).open(name) {
        Ok(old) if is_stream(name) || !old.metadata()?.is_file() => return Ok((old, None)),
        Ok(old) => (name.canonicalize()?, Some(old.metadata()?.permissions())),
        Err(error) if error.kind() == ErrorKind::NotFound => (std::path::absolute(name)?, None),
        Err(error) => return Err(error),
    };
    let directory = destination.parent().unwrap_or(&destination).canonicalize()?;
    let mut builder = tempfile::Builder::new();
    builder.prefix("report.").suffix(".partial").permissions(Permissions::from_mode(0o666));
    let (file, path) = builder.tempfile_in(directory)?.into_parts();
    permissions.map(|it| file.set_permissions(it)).transpose()?;
    Ok((file, Some(Draft { path, destination })))
}

/// `/dev/stdout` and its kin may lead to a file, but one that others are writing to.
fn is_stream(name: &Path) -> bool {
    name.parent().is_some_and(|directory| directory == "/dev" || directory.ends_with("fd"))
        && name.is_symlink()
}

fn attempt(sink: &RefCell<Sink>, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
    let sink = &mut *sink.borrow_mut();
    if let Ok(Err(error)) = sink.as_mut().map(write) {
        *sink = Err(error);
    }
}

fn unwritable(name: &Path, error: &io::Error) -> Error {
    Error::Message(format!("cannot write `{}`: {error}", name.display()))
}
