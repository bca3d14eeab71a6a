//! From a name to what it is, where it is defined, and where else it is written.

use super::Analysis;
use super::describe::{Call, Viewer};
use crate::Description;
use crate::defs::FunctionId;
use crate::index::{Mention, Symbol};
use crate::resolve::PRELUDE;
use crate::source::{SourceId, Span};
use crate::syntax::open_call;

impl Analysis {
    /// The names in a function's body, and those of its parameters.
    pub(super) fn mentions_in(&mut self, function: FunctionId) -> Vec<Mention> {
        self.indexing(|program| program.check_function(function)).1
    }

    /// The name that an offset is in, or at the end of.
    pub(super) fn mention_at(&mut self, file: SourceId, offset: u32) -> Option<Mention> {
        let own = self.function_before(file, offset).map(|id| self.mentions_in(id));
        let declared = self.program.index.mentions.iter().filter(|it| it.span.source == file);
        let cursor = Span { source: file, start: offset, end: offset };
        own.iter()
            .flatten()
            .chain(declared)
            .find(|it| self.present(it.span).contains(cursor))
            .copied()
    }

    pub(super) fn viewer(&self, file: SourceId, offset: u32) -> Viewer<'_> {
        let (program, module) = (&self.program, self.module_of(file).unwrap_or(PRELUDE));
        let inside = self.function_before(file, offset).map(|id| Viewer::inside(program, id));
        inside.unwrap_or(Viewer { program, module, generics: Vec::new() })
    }

    /// The name at an offset, and what it is.
    pub fn hover(&mut self, file: SourceId, offset: u32) -> Option<(Span, Description)> {
        let Mention { span, symbol, mut ty } = self.mention_at(file, offset)?;
        let mut seen_from = (file, offset);
        if let (Symbol::Local(parameter), None) = (symbol, ty) {
            // A label has the type that its parameter is declared with.
            let Span { source, end, .. } = self.present(parameter);
            (seen_from, ty) = ((source, end), self.mention_at(source, end)?.ty);
        }
        let (viewer, name) =
            (self.viewer(seen_from.0, seen_from.1), self.program.sources.text(span));
        Some((self.present(span), viewer.describe(name, symbol, ty)?))
    }

    /// Where the name at an offset is declared.
    pub fn definition(&mut self, file: SourceId, offset: u32) -> Option<Span> {
        let symbol = self.mention_at(file, offset)?.symbol;
        Some(self.present(self.program.definition(symbol)?))
    }

    /// Each place in the package that names what the name at an offset does, in order, and whether it
    /// is a declaration. The method of a trait and its implementations count as one, as do their parameters.
    pub fn references(&mut self, file: SourceId, offset: u32) -> Vec<(Span, bool)> {
        self.references_in(self.files().collect(), file, offset)
    }

    /// The same, but only in that file.
    pub fn occurrences(&mut self, file: SourceId, offset: u32) -> Vec<(Span, bool)> {
        self.references_in(vec![file], file, offset)
    }

    fn references_in(
        &mut self,
        mut files: Vec<SourceId>,
        file: SourceId,
        offset: u32,
    ) -> Vec<(Span, bool)> {
        let Some(wanted) = self.mention_at(file, offset) else { return Vec::new() };
        files.retain(|id| self.files.contains_key(id));
        let name = self.program.sources.text(wanted.span).to_string();
        let mut functions =
            Vec::from_iter(files.iter().flat_map(|id| &self.files[id].functions).copied());
        functions.retain(|&id| {
            let span = self.present(self.program.defs.functions[id].span);
            self.source(span.source).text[span.range()].contains(&name)
        });
        let in_bodies: Vec<_> = functions.into_iter().flat_map(|id| self.mentions_in(id)).collect();
        let declared =
            self.program.index.mentions.iter().filter(|it| files.contains(&it.span.source));
        let identity = self.identity(wanted.symbol);
        let same = declared.chain(&in_bodies).filter(|it| {
            self.program.sources.text(it.span) == name && self.identity(it.symbol) == identity
        });
        let is_declaration = |it: &Mention| self.program.definition(it.symbol) == Some(it.span);
        let mut found: Vec<_> =
            same.map(|it| (self.present(it.span), is_declaration(it))).collect();
        found.sort();
        found.dedup();
        found
    }

    /// What all the names that must be spelled alike have in common: the declaration that they follow.
    pub(super) fn identity(&self, symbol: Symbol) -> Result<Span, Symbol> {
        let is_module = matches!(symbol, Symbol::Module(_));
        let span = (!is_module).then(|| self.program.definition(symbol)).flatten().ok_or(symbol)?;
        Ok(self.program.index.models.get(&span).copied().unwrap_or(span))
    }

    /// The call whose arguments an offset is among.
    pub fn call_at(&mut self, file: SourceId, offset: u32) -> Option<Call> {
        let start = self.body_span(self.function_before(file, offset)?)?.start;
        let text = self.source(file).text.clone();
        let open = open_call(text.get(start as usize..offset as usize)?)?;
        let callee = self.mention_at(file, start + open.callee + 1)?;
        self.viewer(file, offset).call(callee, &open)
    }
}
