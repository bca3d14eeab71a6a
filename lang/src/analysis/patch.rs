//! An edit inside the body of one function, which leaves every declaration as it was.
//!
//! The body's new text becomes a source of its own. The rest of the file keeps its tree and its spans,
//! which are moved only as they leave the analysis.

use super::Analysis;
use crate::defs::FunctionId;
use crate::diagnostic::{Diagnostic, has_errors};
use crate::source::{Source, SourceId, Span};
use crate::syntax::{Dialect, ast, parse_file, parse_lone_block};
use std::rc::Rc;

pub(super) struct Patch {
    /// The body that it replaces, in the text that was last parsed whole.
    pub replaces: Span,
    pub source: SourceId,
    pub errors: Vec<Diagnostic>,
}

impl Analysis {
    /// Where a span is in the present text of its file.
    pub(super) fn present(&self, span: Span) -> Span {
        let source = self.patched.get(&span.source).copied().unwrap_or(span.source);
        let patches = self.files.get(&source).map_or(&[][..], |file| &file.patches);
        let moved = |offset: u32| {
            let before = patches.iter().take_while(|patch| patch.replaces.end <= offset);
            before.fold(offset, |offset, Patch { replaces, source, .. }| {
                let length = self.program.sources[*source].text.len();
                offset + length as u32 - replaces.range().len() as u32
            })
        };
        match patches.iter().find(|patch| patch.source == span.source) {
            Some(patch) => {
                let start = moved(patch.replaces.start);
                Span { source, start: start + span.start, end: start + span.end }
            }
            None => Span { source, start: moved(span.start), end: moved(span.end) },
        }
    }

    /// Where the body of a function is in the present text.
    pub(super) fn body_span(&self, id: FunctionId) -> Option<Span> {
        let span = self.program.names.syntax[&id].body.as_ref()?.span;
        let length = self.program.sources[span.source].text.len() as u32;
        let is_patch = self.patched.contains_key(&span.source);
        Some(self.present(if is_patch { Span { end: length, ..span } } else { span }))
    }

    /// Takes in the new text of a file if it differs only inside one body. Tells whether it did.
    pub(super) fn patch(&mut self, file: SourceId, text: &str) -> bool {
        self.try_patch(file, text).is_some()
    }

    fn try_patch(&mut self, id: SourceId, new: &str) -> Option<()> {
        let file = &self.files[&id];
        let old = file.source.text.as_bytes();
        let first_change = common_length(old, new.as_bytes()) as u32;
        let function = self.function_before(id, first_change)?;
        let body = self.body_span(function).filter(|body| body.start < first_change)?;
        let kept = old.len() - body.end as usize;
        let text = new.get(body.start as usize..new.len().checked_sub(kept)?)?;
        // A syntax error elsewhere may have to do with this body's braces or quotes.
        let written = self.program.names.syntax[&function].body.as_ref()?.span;
        let mut others = file.patches.iter().filter(|patch| patch.source != written.source);
        let is_sound = file.parsed.is_some()
            && file.syntax_errors().is_empty()
            && others.all(|it| it.errors.is_empty());
        if !is_sound || !text.ends_with('}') || !new.as_bytes().ends_with(&old[body.end as usize..])
        {
            return None;
        }
        let is_new = written.source == id;
        let source =
            if is_new { SourceId(self.program.sources.len() as u32) } else { written.source };
        let parsed = parse_lone_block(source, text);
        // A string or a comment that is open here is kept to this body, unless the file closes it.
        if !parsed.is_all || !parsed.is_sealed && parses(new) {
            return None;
        }
        let text = Source::new(String::new(), None, text);
        let patches = &mut self.files.get_mut(&id)?.patches;
        if is_new {
            self.patched.insert(self.program.sources.push(text), id);
            patches.push(Patch { replaces: written, source, errors: parsed.errors });
            patches.sort_by_key(|patch| patch.replaces);
        } else {
            self.program.sources[source] = text;
            patches.iter_mut().find(|patch| patch.source == source)?.errors = parsed.errors;
        }
        self.set_body(function, Rc::new(parsed.block));
        self.check_again(id, function);
        Some(())
    }

    /// Gives back the body that the function had.
    pub(super) fn set_body(
        &mut self,
        id: FunctionId,
        body: Rc<ast::Block>,
    ) -> Option<Rc<ast::Block>> {
        Rc::make_mut(self.program.names.syntax.get_mut(&id)?).body.replace(body)
    }
}

/// How many bytes two texts start with alike.
fn common_length(a: &[u8], b: &[u8]) -> usize {
    const STRIDE: usize = 1024;
    let strides = a.chunks_exact(STRIDE).zip(b.chunks_exact(STRIDE));
    let start = STRIDE * strides.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}

fn parses(text: &str) -> bool {
    let mut errors = Vec::new();
    parse_file(SourceId(0), text, Dialect::User, &mut errors);
    !has_errors(&errors)
}
