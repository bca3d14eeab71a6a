//! The client's breakpoints, in the groups that it sends them in.
//!
//! The client's ids are not the session's numbers: they outlast a restart, and a refused breakpoint
//! has one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use cove_lang::source::SourceId;
use cove_stdlib::monitor::editor::{Refusal, Site, Wish};
use cove_stdlib::monitor::front_end::BreakpointView;

use super::drift::follow_line;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// By its canonical path.
    File(PathBuf),
    /// A text that the client has fetched from us.
    Listing(SourceId),
    Functions,
    Data,
    Instructions,
    Exceptions,
}

#[derive(Default)]
pub struct Groups {
    pub all: BTreeMap<Group, Vec<Entry>>,
    last_id: i64,
}

#[derive(Clone)]
pub struct Entry {
    pub id: i64,
    pub wanted: Wanted,
    pub outcome: Result<BreakpointView, Refusal>,
}

/// A breakpoint as the client wants it.
#[derive(Clone)]
pub struct Wanted {
    pub at: Where,
    pub condition: String,
    pub hits: String,
    /// A string literal.
    pub message: Option<String>,
}

#[derive(Clone)]
pub enum Where {
    Line(Anchor),
    Site(Site),
}

/// A line of a file. It keeps the text that it is a line of, since the file may change.
#[derive(Clone)]
pub struct Anchor {
    pub path: PathBuf,
    pub text: Rc<str>,
    pub line: usize,
    pub column: Option<usize>,
}

impl Wanted {
    /// Whether this is an earlier breakpoint, sent again because its line has been edited.
    pub fn is_on_edited_line_of(&self, earlier: &Wanted) -> bool {
        let (Where::Line(now), Where::Line(then)) = (&self.at, &earlier.at) else { return false };
        let text_of =
            |it: &Anchor| it.text.lines().nth(it.line.saturating_sub(1)).map(String::from);
        (&self.condition, &self.message) == (&earlier.condition, &earlier.message)
            && text_of(now) != text_of(then)
            && now.text != then.text
            && follow_line(&then.text, &now.text, then.line) == Some(now.line)
    }

    pub fn wish_at(&self, site: Site) -> Wish {
        let Wanted { condition, hits, message, .. } = self.clone();
        Wish { site, condition, hits, message }
    }
}

impl Entry {
    /// That of the session's breakpoint, if there is one.
    pub fn number(&self) -> Option<i64> {
        self.outcome.as_ref().ok().map(|view| view.id)
    }
}

impl Groups {
    pub fn new_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    /// The group and the client's id of one of the session's breakpoints.
    pub fn find(&self, number: i64) -> Option<(&Group, i64)> {
        self.all.iter().find_map(|(group, entries)| {
            Some((group, entries.iter().find(|it| it.number() == Some(number))?.id))
        })
    }
}
