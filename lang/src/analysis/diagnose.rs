//! What is wrong with a package, found one function at a time.
//!
//! Unlike `cove check`, this goes on after a stage with errors. It leaves out only what may well
//! follow from a syntax error: the other errors of that function, and those of the functions that
//! use a declaration which it has cut short.

use super::{Analysis, File};
use crate::defs::FunctionId;
use crate::diagnostic::{Diagnostic, has_errors};
use crate::hir::Body;
use crate::index::{Mention, Symbol};
use crate::resolve::Item;
use crate::source::{SourceId, Span};
use crate::syntax::ast::{self, ItemKind};
use crate::types::TypeKind;

/// What came of checking one function.
#[derive(Default)]
pub(super) struct Verdict {
    diagnostics: Vec<Diagnostic>,
    /// Kept if the rule for `freeze` may apply, since that also depends on other bodies.
    body: Option<Box<Body>>,
}

impl Analysis {
    /// Checks one more function of a file. Tells whether there was one.
    pub fn check_more(&mut self, file: SourceId) -> bool {
        let Some(File { functions, verdicts, .. }) = self.files.get(&file) else { return false };
        let Some(&next) = functions.get(verdicts.len()) else { return false };
        let verdict = self.judge(next);
        self.file_mut(file).verdicts.push(verdict);
        true
    }

    /// Renews the verdict of a function, if it has one.
    pub(super) fn check_again(&mut self, file: SourceId, id: FunctionId) {
        let File { functions, verdicts, .. } = &self.files[&file];
        if let Some(index) = functions[..verdicts.len()].iter().position(|&it| it == id) {
            self.file_mut(file).verdicts[index] = self.judge(id);
        }
    }

    fn judge(&mut self, id: FunctionId) -> Verdict {
        if self.has_syntax_error(id) {
            return Verdict::default();
        }
        let ((body, mut diagnostics), mentions) = self.indexing(|it| it.check_function(id));
        if !self.unfinished.is_empty() && mentions.iter().any(|it| self.is_unfinished(it)) {
            return Verdict::default();
        }
        diagnostics.extend(self.program.check_test(id));
        self.program.summarise(&mut self.summaries, id, &body);
        let is_kept = !has_errors(&diagnostics) && self.program.may_freeze(&body);
        Verdict { diagnostics, body: is_kept.then(|| body.into()) }
    }

    fn has_syntax_error(&self, id: FunctionId) -> bool {
        let span = self.program.defs.functions[id].span;
        let file = &self.files[&span.source];
        let patches = file.patches.iter().filter(|patch| span.contains(patch.replaces));
        let mut errors = file.syntax_errors().iter().filter(|error| span.contains(error.span));
        self.program.names.syntax[&id].has_gaps
            || errors.any(Diagnostic::is_error)
            || patches.into_iter().any(|patch| has_errors(&patch.errors))
    }

    /// Whether what is mentioned, or the type of its value, has been cut short.
    fn is_unfinished(&self, mention: &Mention) -> bool {
        let defs = &self.program.defs;
        let ty = match mention.symbol {
            Symbol::Item(Item::Function(id)) => Some(defs.functions[id].result),
            _ => mention.ty,
        };
        let declared = ty.and_then(|ty| match self.program.types.kind(ty) {
            TypeKind::Named(id, _) => Some(defs.types[*id].span),
            _ => None,
        });
        let mut spans = self.program.definition(mention.symbol).into_iter().chain(declared);
        spans.any(|span| self.is_in_unfinished(span))
    }

    fn is_in_unfinished(&self, span: Span) -> bool {
        self.unfinished.iter().any(|item| item.contains(span))
    }

    /// What is known to be wrong with a file, in source order. That is all of it once
    /// [`check_more`](Analysis::check_more) has nothing left to do in any file.
    pub fn diagnostics(&self, id: SourceId) -> Vec<Diagnostic> {
        let Some(file) = self.files.get(&id) else { return Vec::new() };
        let mut all = file.syntax_errors().to_vec();
        all.extend(file.patches.iter().flat_map(|patch| patch.errors.clone()));
        let resolution = self.resolution.iter().filter(|it| it.span.source == id);
        all.extend(resolution.filter(|it| !self.is_in_unfinished(it.span)).cloned());
        for (&function, Verdict { diagnostics, body }) in file.functions.iter().zip(&file.verdicts)
        {
            all.extend_from_slice(diagnostics);
            if let Some(body) = body {
                all.extend(self.program.check_freezes(&self.summaries, function, body));
            }
        }
        for Diagnostic { span, secondary, .. } in &mut all {
            let others = secondary.iter_mut().map(|(span, _)| span);
            others.chain([span]).for_each(|span| *span = self.present(*span));
        }
        all.sort_by_key(|it| it.span);
        all
    }

    /// Checks all that is left, and gives the errors of the whole package.
    pub fn errors(&mut self) -> Vec<Diagnostic> {
        self.files().for_each(|file| while self.check_more(file) {});
        self.files().flat_map(|file| self.diagnostics(file)).filter(Diagnostic::is_error).collect()
    }
}

/// The spans of the items that are cut short, methods included.
pub(super) fn unfinished(items: &[ast::Item]) -> Vec<Span> {
    let within = |item: &ast::Item| match &item.kind {
        _ if item.is_cut_short => vec![item.span],
        ItemKind::Impl(it) => unfinished(&it.items),
        ItemKind::Trait(it) => unfinished(&it.methods),
        _ => Vec::new(),
    };
    items.iter().flat_map(within).collect()
}
