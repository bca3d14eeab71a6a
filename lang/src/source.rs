//! Source texts, and positions in them.
//!
//! Invariant: a stored text has no byte-order mark and no CRLF, and never changes. An edited file
//! is a new source, so a span always shows the text that was compiled.

use crate::id::Table;
use std::path::{Path, PathBuf};
use std::rc::Rc;

crate::ids! {
    /// One version of one file, or one entry at a prompt.
    SourceId;
}

/// A range of bytes in one source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub source: SourceId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, inner: Span) -> bool {
        self.source == inner.source && self.start <= inner.start && inner.end <= self.end
    }
}

#[derive(Clone)]
pub struct Source {
    /// What users see: the path from the package root, `std/json.cove`, or `<entry 3>`.
    pub name: String,
    /// Where an editor finds the file. Embedded and typed sources have none.
    pub path: Option<PathBuf>,
    pub text: Rc<str>,
    /// Embedded in the binary, or made up for the library.
    pub is_library: bool,
    line_starts: Vec<u32>,
}

impl Source {
    pub fn new(name: String, path: Option<PathBuf>, text: &str) -> Source {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Source { name, path, text: text.into(), is_library: false, line_starts }
    }

    pub fn of_library(name: &str, text: &str) -> Source {
        Source { is_library: true, ..Source::new(name.into(), None, text) }
    }

    /// A name that an editor can open: `./` and the path from `folder`, or else the whole path.
    pub fn link(&self, folder: &Path) -> String {
        let Some(path) = &self.path else { return self.name.clone() };
        Path::new(".").join(path.strip_prefix(folder).unwrap_or(path)).display().to_string()
    }

    /// The line that holds `offset`, from 1.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The column of `offset` in code points, from 1.
    pub fn column(&self, offset: u32) -> u32 {
        let start = self.line_starts[self.line(offset) as usize - 1];
        self.text[start as usize..offset as usize].chars().count() as u32 + 1
    }

    /// The text of a line, without its break.
    pub fn line_text(&self, line: u32) -> Option<&str> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)? as usize;
        self.text[start..].lines().next()
    }
}

pub type Sources = Table<SourceId, Source>;

impl Sources {
    pub fn text(&self, span: Span) -> &str {
        &self[span.source].text[span.range()]
    }

    /// `name:line:column`.
    pub fn place(&self, span: Span) -> String {
        self.place_in(&self[span.source].name, span)
    }

    /// The same, as a link for an editor that has this folder open.
    pub fn link(&self, span: Span, folder: &Path) -> String {
        self.place_in(&self[span.source].link(folder), span)
    }

    fn place_in(&self, file: &str, span: Span) -> String {
        let source = &self[span.source];
        format!("{file}:{}:{}", source.line(span.start), source.column(span.start))
    }
}
