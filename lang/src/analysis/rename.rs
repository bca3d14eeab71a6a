//! Giving a definition another name, or saying why that would not be safe.
//!
//! The renamed package is checked before the edit is offered. Exactly the same places must then name
//! the definition, so the new name has neither hidden another nor been hidden.

use super::Analysis;
use crate::index::Symbol;
use crate::resolve::Item;
use crate::source::{Source, SourceId, Span};
use crate::syntax::{is_name, names_in};

pub struct Renaming {
    /// Each is to hold the new name.
    pub spans: Vec<Span>,
    /// The `module.function` that runs know it by, if it is an entry.
    pub entry: Option<String>,
}

impl Analysis {
    /// The name at an offset, if it can be changed.
    pub fn renamable(&mut self, file: SourceId, offset: u32) -> Result<Span, String> {
        let mention = self.mention_at(file, offset).ok_or("there is no name here to change")?;
        let name = self.program.sources.text(mention.span);
        let is_main = matches!(mention.symbol, Symbol::Item(Item::Function(id)) if self.program.short_function_name(id) == "main");
        let why = match self.identity(mention.symbol) {
            Err(_) => "is a module: rename its directory",
            Ok(span) if self.program.sources[span.source].is_library => {
                "is the library's name for it"
            }
            Ok(_) if name == "self" => "is a reserved word",
            Ok(_) if is_main => "is the name by which a file is run",
            Ok(_) => return Ok(self.present(mention.span)),
        };
        Err(format!("`{name}` {why}"))
    }

    pub fn rename(&mut self, file: SourceId, offset: u32, new: &str) -> Result<Renaming, String> {
        let span = self.renamable(file, offset)?;
        if !is_name(new) {
            return Err(format!(
                "`{new}` is not a name: that is ASCII letters, digits and `_`, and no reserved word"
            ));
        }
        let old = self.source(file).text[span.range()].to_string();
        let spans: Vec<_> =
            self.references(file, offset).into_iter().map(|(span, _)| span).collect();
        let errors = self.errors();
        if let Some(doubt) = (!errors.is_empty()).then(|| self.unresolved(&old)).flatten() {
            let place = self.place(doubt);
            return Err(format!(
                "an error leaves open what `{old}` means at {place}: mend that first"
            ));
        }
        let entry = match self.mention_at(file, offset).map(|it| it.symbol) {
            Some(Symbol::Item(Item::Function(id))) => Some(self.program.function_name(id)),
            _ => None,
        };
        let (mut after, moved) = self.with_name(&spans, new);
        let key = |error: &crate::diagnostic::Diagnostic| (error.code, error.span.source);
        let mut known: Vec<_> = errors.iter().map(key).collect();
        for error in after.errors() {
            let Some(index) = known.iter().position(|it| *it == key(&error)) else {
                let place = after.place(error.span);
                return Err(format!("`{new}` would cause an error at {place}: {}", error.message));
            };
            known.swap_remove(index);
        }
        let found =
            moved.first().map(|it| after.references(it.source, it.start)).unwrap_or_default();
        let found: Vec<_> = found.into_iter().map(|(span, _)| span).collect();
        let lost = moved.iter().find(|it| found.binary_search(it).is_err());
        match lost.or(found.iter().find(|it| moved.binary_search(it).is_err())) {
            Some(&clash) => {
                Err(format!("`{new}` would change what is meant at {}", after.place(clash)))
            }
            None => Ok(Renaming { spans, entry: entry.filter(|it| self.entries.contains(it)) }),
        }
    }

    /// A place where `name` is written, and is not known to mean anything.
    fn unresolved(&mut self, name: &str) -> Option<Span> {
        let spans = self.files.iter().flat_map(|(&source, file)| {
            let ranges = names_in(&file.source.text, name).into_iter();
            ranges.map(move |it| Span { source, start: it.start as u32, end: it.end as u32 })
        });
        Vec::from_iter(spans).into_iter().find(|it| self.mention_at(it.source, it.start).is_none())
    }

    /// The package with `name` in each of `spans`, which are in order, and where those are then.
    fn with_name(&self, spans: &[Span], name: &str) -> (Analysis, Vec<Span>) {
        let (mut files, mut moved) = (Vec::new(), Vec::new());
        for (&source, file) in &self.files {
            let (old, mut text, mut copied) = (&file.source, String::new(), 0);
            for span in spans.iter().filter(|span| span.source == source) {
                text += &old.text[copied..span.start as usize];
                let start = text.len() as u32;
                text += name;
                moved.push(Span { source, start, end: text.len() as u32 });
                copied = span.end as usize;
            }
            text += &old.text[copied..];
            files.push((file.module.clone(), Source::new(old.name.clone(), None, &text)));
        }
        (Analysis::new(self.program.library.clone(), files, self.entries.clone()), moved)
    }

    fn place(&self, span: Span) -> String {
        let source = self.source(span.source);
        format!("{}:{}", source.name, source.line(span.start))
    }
}
