//! Files and positions as the client has them: its own spelling of each path, and UTF-16 columns.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_lang::source::{Source, SourceId};
use cove_stdlib::monitor::front_end::Location;
use cove_stdlib::monitor::is_library;
use cove_vm::Runtime;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::wire::Failure;

pub struct Positions {
    runtime: Rc<Runtime>,
    /// The client's numbers for the first line and the first column.
    pub first_line: u32,
    pub first_column: u32,
    /// For the canonical path of a file or a directory, the one that the client uses.
    spellings: HashMap<PathBuf, PathBuf>,
    /// The same for the paths that have been shown, so that a step does not ask the file system.
    shown: HashMap<String, String>,
    /// The sources that the client has been told to ask us for.
    offered: HashSet<i64>,
}

/// A source in a request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceName {
    pub path: Option<String>,
    #[serde(default)]
    pub source_reference: i64,
}

/// A source that the client has named.
pub struct File {
    /// As a location names it to the session.
    pub name: String,
    id: Option<SourceId>,
}

impl Positions {
    pub fn new(runtime: Rc<Runtime>) -> Positions {
        let (spellings, shown, offered) = Default::default();
        Positions { runtime, first_line: 1, first_column: 1, spellings, shown, offered }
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

    fn spelling(&mut self, path: &str) -> &str {
        self.shown.entry(path.into()).or_insert_with(|| {
            let path = Path::new(path);
            let own = path.canonicalize().ok().and_then(|real| self.spellings.get(&real).cloned());
            let within =
                |outer| Some(self.spellings.get(outer)?.join(path.strip_prefix(outer).ok()?));
            let spelled = own.or_else(|| path.ancestors().skip(1).find_map(within));
            spelled.as_deref().unwrap_or(path).display().to_string()
        })
    }

    pub fn file(&mut self, source: &SourceName) -> Result<File, Failure> {
        if source.source_reference > 0 {
            let id = self.offered(source.source_reference)?;
            let source = &self.runtime.program.borrow().sources[id];
            return match is_library(source) {
                true => Ok(File { name: source.name.clone(), id: Some(id) }),
                false => Err("this text is not the program's latest".into()),
            };
        }
        let name = source.path.clone().ok_or("the source has no `path`")?;
        let real = Path::new(&name).canonicalize().ok();
        let is_same = |source: &Source| {
            real.is_some() && source.path.as_ref().is_some_and(|it| it.canonicalize().ok() == real)
        };
        let program = self.runtime.program.borrow();
        let id = program.sources.iter().rfind(|(_, it)| is_same(it)).map(|(id, _)| id);
        drop(program);
        if id.is_some() {
            self.learn(Path::new(&name));
        }
        Ok(File { name, id })
    }

    fn offered(&self, reference: i64) -> Result<SourceId, Failure> {
        match self.offered.contains(&reference) {
            true => Ok(SourceId(reference as u32 - 1)),
            false => Err(format!("there is no source {reference}").into()),
        }
    }

    pub fn text(&self, reference: i64) -> Result<String, Failure> {
        Ok(self.runtime.program.borrow().sources[self.offered(reference)?].text.to_string())
    }

    /// The session's number for one of the client's lines.
    pub fn line_in(&self, line: u32) -> u32 {
        line.saturating_add(1 - self.first_line)
    }

    /// The session's number for a column of one of its lines.
    pub fn column_in(&self, file: &File, line: u32, column: u32) -> usize {
        let program = self.runtime.program.borrow();
        let text = file.id.and_then(|id| program.sources[id].line_text(line)).unwrap_or_default();
        before_unit(text, column.saturating_sub(self.first_column)).chars().count() + 1
    }

    /// Adds the lines and columns of a location to an object.
    pub fn with_range(&self, mut object: Json, at: &Location) -> Json {
        let program = self.runtime.program.borrow();
        let source = program.sources.get(SourceId(at.source as u32));
        let ends = [
            ("line", at.line, "column", at.column),
            ("endLine", at.end_line, "endColumn", at.end_column),
        ];
        for (line_name, line, column_name, column) in ends {
            let text = source.and_then(|it| it.line_text(line as u32)).unwrap_or_default();
            let units: usize =
                text.chars().take(column.saturating_sub(1)).map(char::len_utf16).sum();
            object[line_name] = (line.saturating_sub(1) + self.first_line as usize).into();
            object[column_name] = (units + self.first_column as usize).into();
        }
        object
    }

    /// The same, with its source.
    pub fn with_place(&mut self, mut object: Json, at: &Location) -> Json {
        object["source"] = self.source(at);
        self.with_range(object, at)
    }

    /// A source with no file, or one whose file has been edited since, is fetched from us.
    pub fn source(&mut self, at: &Location) -> Json {
        match &at.path {
            Some(path) => {
                let path = self.spelling(path);
                json!({ "name": Path::new(path).file_name().and_then(|it| it.to_str()), "path": path })
            }
            None if at.source < 0 => Json::Null,
            None => {
                self.offered.insert(at.source + 1);
                let origin = match is_library(
                    &self.runtime.program.borrow().sources[SourceId(at.source as u32)],
                ) {
                    true => "the library",
                    false => "as it was compiled",
                };
                json!({ "name": at.name, "sourceReference": at.source + 1, "origin": origin })
            }
        }
    }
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
