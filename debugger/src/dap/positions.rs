//! Files and positions as the client has them: its own spelling of each path, UTF-16 columns, and
//! the lines of files that have been edited since they were compiled.
//!
//! Invariant: a location is given as a line of a file only if that line holds the code that runs.
//! Otherwise it is given in a *listing*: the compiled text, which the client fetches from us.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_lang::source::{SourceId, Span};
use cove_stdlib::monitor::front_end::Location;
use cove_stdlib::monitor::is_library;
use cove_stdlib::package::Package;
use cove_vm::Runtime;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::drift::Drift;
use super::files::Files;
use super::wire::Failure;

pub struct Positions {
    runtime: Rc<Runtime>,
    pub files: Files,
    /// The client's numbers for the first line and the first column.
    pub first_line: u32,
    pub first_column: u32,
    /// For the canonical path of a file or a directory, the one that the client uses.
    spellings: HashMap<PathBuf, PathBuf>,
    /// The same for the paths that have been shown, so that a step does not ask the file system.
    shown: HashMap<PathBuf, String>,
    /// The sources that the client has been told to ask us for.
    offered: HashSet<i64>,
    /// How each source that has been shown compares with its file, until [`Positions::look_again`].
    versions: HashMap<SourceId, Version>,
}

enum Version {
    /// The file holds this very text.
    Current,
    /// It holds another. The ranges are the lines of the source's functions that are still in use.
    Edited(Drift, Vec<RangeInclusive<usize>>),
    /// There is no file.
    Unsaved,
}

/// A source in a request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceName {
    pub path: Option<String>,
    #[serde(default)]
    pub source_reference: i64,
}

/// A text that the client has named, as the client has it.
pub struct Document {
    /// By which the session knows it. For the library, that is only a name.
    pub path: PathBuf,
    pub text: Rc<str>,
    /// The source, if this is a listing.
    pub listing: Option<SourceId>,
}

impl Positions {
    pub fn new(runtime: Rc<Runtime>) -> Positions {
        let (files, spellings, shown, offered, versions) = Default::default();
        let (first_line, first_column) = (1, 1);
        Positions { runtime, files, first_line, first_column, spellings, shown, offered, versions }
    }

    /// A session is about to start on this package, with these files of policies besides its own.
    pub fn begin(&mut self, package: Option<Package>, policies: &[String]) {
        self.files = Files::of(package, policies, &self.runtime.program.borrow().sources);
    }

    /// Forgets what has been read from disk.
    pub fn look_again(&mut self) {
        self.files.look_again();
        self.versions.clear();
    }

    /// Notes how the client reaches a file or a directory, and so what is around it.
    pub fn learn(&mut self, path: &Path) {
        let Ok(path) = std::path::absolute(path) else { return };
        let plain = path.ancestors().filter(|outer| !outer.iter().any(|name| name == ".."));
        for outer in plain {
            self.spellings.extend(outer.canonicalize().map(|real| (real, outer.into())));
        }
        self.shown.clear();
    }

    fn spelling(&mut self, path: &Path) -> &str {
        self.shown.entry(path.into()).or_insert_with(|| {
            let own = path.canonicalize().ok().and_then(|real| self.spellings.get(&real).cloned());
            let within =
                |outer| Some(self.spellings.get(outer)?.join(path.strip_prefix(outer).ok()?));
            let spelled = own.or_else(|| path.ancestors().skip(1).find_map(within));
            spelled.as_deref().unwrap_or(path).display().to_string()
        })
    }

    pub fn document(&mut self, source: &SourceName) -> Result<Document, Failure> {
        if source.source_reference > 0 {
            let id = self.offered(source.source_reference)?;
            let source = &self.runtime.program.borrow().sources[id];
            let path = source.path.clone().unwrap_or_else(|| source.name.clone().into());
            return Ok(Document { path, text: source.text.clone(), listing: Some(id) });
        }
        let path = PathBuf::from(source.path.as_ref().ok_or("the source has no `path`")?);
        if self.files.compiled(&path).is_some() {
            self.learn(&path);
        }
        Ok(Document { text: self.files.saved(&path).unwrap_or_default(), path, listing: None })
    }

    /// The source of a listing.
    pub fn offered(&self, reference: i64) -> Result<SourceId, Failure> {
        match self.offered.contains(&reference) {
            true => Ok(SourceId(reference as u32 - 1)),
            false => Err(format!("there is no source {reference}").into()),
        }
    }

    pub fn text_of(&self, source: SourceId) -> Rc<str> {
        self.runtime.program.borrow().sources[source].text.clone()
    }

    /// The session's number for one of the client's lines.
    pub fn line_in(&self, line: u32) -> usize {
        line.saturating_add(1 - self.first_line) as usize
    }

    /// The inverse of [`Positions::line_in`].
    pub fn line_out(&self, line: usize) -> usize {
        line.saturating_sub(1) + self.first_line as usize
    }

    /// The session's number for one of the client's columns.
    pub fn column_in(&self, text: &str, line: usize, column: u32) -> usize {
        let text = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        before_unit(text, column.saturating_sub(self.first_column)).chars().count() + 1
    }

    /// Adds the source, lines and columns of a location to an object. They are in the file if all of
    /// the function around them is, so that the user is never shown stepping through code that does
    /// not run.
    pub fn with_place(&mut self, object: Json, at: &Location) -> Json {
        let line = match self.version(at) {
            Version::Current => Some(at.line),
            Version::Edited(drift, functions) => {
                let around = functions.iter().find(|lines| lines.contains(&at.line));
                around.and_then(|lines| Some(drift.kept(lines.clone())? + at.line - lines.start()))
            }
            Version::Unsaved => None,
        };
        match line {
            Some(line) => self.with_file_place(object, at, line),
            None => self.with_listed_place(object, at),
        }
    }

    /// The same for a mark in the margin of a file, which needs only its own line to be there. If
    /// that has been edited, nothing is added.
    pub fn with_marked_place(&mut self, object: Json, at: &Location) -> Json {
        match self.version(at) {
            Version::Current => self.with_file_place(object, at, at.line),
            Version::Edited(drift, _) => match drift.kept(at.line..=at.line) {
                Some(line) => self.with_file_place(object, at, line),
                None => object,
            },
            Version::Unsaved => self.with_listed_place(object, at),
        }
    }

    /// The same, in the listing.
    pub fn with_listed_place(&mut self, mut object: Json, at: &Location) -> Json {
        if let Some(source) = self.runtime.program.borrow().sources.get(source_of(at)) {
            self.offered.insert(at.source + 1);
            let origin = if is_library(source) { "the library" } else { "as it was compiled" };
            object["source"] =
                json!({ "name": at.name, "sourceReference": at.source + 1, "origin": origin });
        }
        self.with_range(object, at, at.line)
    }

    /// [`Positions::with_place`], for a span of the compiler's.
    pub fn with_span(&mut self, object: Json, span: Span) -> Json {
        let runtime = self.runtime.clone();
        let source = &runtime.program.borrow().sources[span.source];
        let at = Location {
            source: span.source.0.into(),
            name: source.name.clone(),
            path: None,
            line: source.line(span.start) as usize,
            column: source.column(span.start) as usize,
            end_line: source.line(span.end) as usize,
            end_column: source.column(span.end) as usize,
        };
        self.with_place(object, &at)
    }

    /// `line` is where the location starts in the file.
    fn with_file_place(&mut self, mut object: Json, at: &Location, line: usize) -> Json {
        let path = self.runtime.program.borrow().sources[source_of(at)].path.clone();
        let path = self.spelling(&path.unwrap_or_default());
        let name = Path::new(path).file_name().and_then(|it| it.to_str());
        object["source"] = json!({ "name": name, "path": path });
        self.with_range(object, at, line)
    }

    /// Adds the lines and columns of a location, as if it started at `start`.
    fn with_range(&self, mut object: Json, at: &Location, start: usize) -> Json {
        let program = self.runtime.program.borrow();
        let source = program.sources.get(source_of(at));
        let ends = [
            ("line", at.line, "column", at.column),
            ("endLine", at.end_line, "endColumn", at.end_column),
        ];
        for (line_name, line, column_name, column) in ends {
            let text = source.and_then(|it| it.line_text(line as u32)).unwrap_or_default();
            let units: usize =
                text.chars().take(column.saturating_sub(1)).map(char::len_utf16).sum();
            object[line_name] = self.line_out(start + line - at.line).into();
            object[column_name] = (units + self.first_column as usize).into();
        }
        object
    }

    fn version(&mut self, at: &Location) -> &Version {
        let id = source_of(at);
        self.versions.entry(id).or_insert_with(|| {
            let program = self.runtime.program.borrow();
            let Some(source) = program.sources.get(id) else { return Version::Unsaved };
            match source.path.as_ref().and_then(|path| self.files.saved(path)) {
                None => Version::Unsaved,
                Some(saved) if saved == source.text => Version::Current,
                Some(saved) => {
                    let spans = program.defs.functions.iter().map(|(_, function)| function.span);
                    let line = |offset| source.line(offset) as usize;
                    let lines = |span: Span| line(span.start)..=line(span.end);
                    let functions = spans.filter(|span| span.source == id).map(lines).collect();
                    Version::Edited(Drift::between(&source.text, &saved), functions)
                }
            }
        })
    }
}

/// An event that has no place has a source that does not exist.
pub fn source_of(at: &Location) -> SourceId {
    SourceId(at.source as u32)
}

/// The first so many UTF-16 units of a text, without half a character.
pub fn before_unit(text: &str, units: u32) -> &str {
    let mut seen = 0;
    let end = text.char_indices().find(|(_, character)| {
        seen += character.len_utf16();
        seen > units as usize
    });
    &text[..end.map_or(text.len(), |(at, _)| at)]
}

/// Each piece of code has addresses of its own, with room on both sides for a client to scroll into.
const CODE_SPAN: i64 = 1 << 32;

/// An instruction is one unit of address long.
pub fn address_of(code: i64, pc: i64) -> String {
    format!("{:#x}", (code + 1) * CODE_SPAN + pc)
}

/// The inverse of [`address_of`].
pub fn instruction_at(address: &str) -> Option<(i64, i64)> {
    let address = match address.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => address.parse(),
    };
    let address = address.ok().filter(|address| (0..CODE_SPAN << 24).contains(address))?;
    let code = (address + CODE_SPAN / 2) / CODE_SPAN - 1;
    Some((code, address - (code + 1) * CODE_SPAN))
}
