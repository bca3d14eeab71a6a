//! Finds source files and reads them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Error, MANIFEST};

pub const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// Links that fan out can lead to more directories than could ever be listed.
const MAX_LINKS: usize = 10_000;

pub fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::Message(format!("cannot read `{}`: {error}", path.display()))
}

/// The text of a source file or a manifest.
pub fn read_source(path: &Path) -> Result<String, Error> {
    let refuse = |why: &str| Error::Message(format!("`{}` {why}", path.display()));
    let metadata = fs::metadata(path).map_err(|error| unreadable(path, error))?;
    // Opening a named pipe would wait for a writer.
    if !metadata.is_file() {
        return Err(refuse("is not a regular file"));
    }
    if metadata.len() > MAX_SOURCE_BYTES {
        let limit = MAX_SOURCE_BYTES >> 20;
        return Err(refuse(&format!("is larger than {limit} MiB, the limit for a source file")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let read =
        File::open(path).and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(path, error))?;
    if let Some(why) = foreign_form(&bytes) {
        return Err(refuse(why));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + memchr::memchr_iter(b'\n', valid).count();
        refuse(&format!("is not UTF-8 at line {line}: save it in that encoding"))
    })
}

/// Why a text cannot be read, if it was saved in a way that would otherwise give baffling errors.
pub fn foreign_form(text: &[u8]) -> Option<&'static str> {
    match text {
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..128, 0, 1..128, 0, ..]
        | [0, 1..128, 0, 1..128, ..] => Some("is UTF-16: save it as UTF-8"),
        _ if memchr::memchr(b'\n', text).is_none() && text.trim_ascii_end().contains(&b'\r') => {
            Some("ends its lines with CR alone: save it with LF or CRLF")
        }
        _ => None,
    }
}

/// What is directly in a directory, in name order.
#[derive(Default)]
pub struct Listing {
    pub sources: Vec<PathBuf>,
    /// Each with whether it is a link.
    directories: Vec<(PathBuf, bool)>,
}

/// Leaves out hidden names, which for files are the locks and metadata of editors and systems.
pub fn list(directory: &Path) -> Result<Listing, Error> {
    let read = || {
        let mut listing = Listing::default();
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type()?);
            if kind.is_dir() || kind.is_symlink() && path.is_dir() {
                listing.directories.push((path, kind.is_symlink()));
            } else if is_source(&path) && !is_hidden(&path) {
                listing.sources.push(path);
            }
        }
        listing.sources.sort();
        listing.directories.sort();
        Ok(listing)
    };
    read().map_err(|error| unreadable(directory, error))
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cove")
}

/// For a file that was given as a program, and is not a source.
pub fn misnamed(path: &Path) -> Error {
    let name = path.file_name().unwrap_or_default().display();
    Error::Message(format!(
        "`{name}` is not a source file: the name must end in `.cove`, in lower case"
    ))
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether a directory, and all below it, is no part of the package around it.
pub fn is_skipped(directory: &Path) -> bool {
    is_hidden(directory) || directory.ends_with("target") || directory.join(MANIFEST).is_file()
}

/// The source files of each directory of a package that has any.
pub fn walk(root: &Path) -> Result<Vec<Vec<PathBuf>>, Error> {
    let mut walk = Walk { found: Vec::new(), inside: Vec::new(), links: 0 };
    walk.visit(root, root.canonicalize().map_err(|error| unreadable(root, error))?)?;
    Ok(walk.found)
}

struct Walk {
    found: Vec<Vec<PathBuf>>,
    /// The canonical paths of the directories being visited.
    inside: Vec<PathBuf>,
    links: usize,
}

impl Walk {
    fn visit(&mut self, directory: &Path, canonical: PathBuf) -> Result<(), Error> {
        let Listing { sources, directories } = list(directory)?;
        if !sources.is_empty() {
            self.found.push(sources);
        }
        self.inside.push(canonical.clone());
        for (path, is_link) in directories.into_iter().filter(|(path, _)| !is_skipped(path)) {
            let target = match is_link {
                true => self.follow(&path)?,
                false => canonical.join(path.file_name().unwrap_or_default()),
            };
            self.visit(&path, target)?;
        }
        self.inside.pop();
        Ok(())
    }

    fn follow(&mut self, link: &Path) -> Result<PathBuf, Error> {
        let target = link.canonicalize().map_err(|error| unreadable(link, error))?;
        self.links += 1;
        let why = if self.inside.iter().any(|outer| outer.starts_with(&target)) {
            "makes a loop: it leads to a directory that holds it".into()
        } else if self.links > MAX_LINKS {
            format!("is one too many: a package may hold {MAX_LINKS} links to directories")
        } else {
            return Ok(target);
        };
        Err(Error::Message(format!("the link `{}` {why}", link.display())))
    }
}
