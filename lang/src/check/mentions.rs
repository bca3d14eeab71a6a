//! What the names in a body add to the [index](crate::index).

use super::Checker;
use super::calls::Site;
use super::paths::Meaning;
use crate::defs::TypeDefId;
use crate::hir::LocalId;
use crate::index::Symbol;
use crate::resolve::{Item, PRELUDE};
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::types::Type;

impl Checker<'_> {
    /// Where `name` is in a span that may also hold parentheses, or a `var`.
    fn exactly(&self, name: &str, span: Span) -> Option<Span> {
        let text = self.program.index.is_on.then(|| self.program.sources.text(span))?;
        let start = span.start + text.rfind(name)? as u32;
        Some(Span { start, end: start + name.len() as u32, ..span })
    }

    pub(super) fn mention_local(&mut self, id: LocalId, span: Span) {
        let local = &self.locals.all[id];
        if let Some(span) = self.exactly(&local.name, span).filter(|_| &*local.name != "_") {
            self.program.index.mention_typed(span, self.locals.symbol(id), local.ty);
        }
    }

    /// A field or a method is mentioned later, when its use shows which of the two it is.
    pub(super) fn mention_meaning(&mut self, name: &str, span: Span, meaning: &Meaning) {
        let Some(span) = self.exactly(name, span) else { return };
        let symbol = match *meaning {
            Meaning::Function(id) | Meaning::Associated(_, id) => Symbol::Item(Item::Function(id)),
            Meaning::Case(id, case) => Symbol::Member(id, case),
            Meaning::Type(id) => Symbol::Item(Item::Type(id)),
            Meaning::Module(id) => Symbol::Module(id),
            Meaning::Assert => self.assertion_symbol("assertion"),
            Meaning::AssertEqual => self.assertion_symbol("assertionEqual"),
            Meaning::TypeParameter(_) => return self.program.index.mention_generic(name, span),
            Meaning::Value(_) | Meaning::Member(..) | Meaning::UnknownHost(_) => return,
        };
        self.program.index.mention(span, symbol);
    }

    pub(super) fn assertion_symbol(&self, name: &str) -> Symbol {
        Symbol::Item(Item::Function(self.intrinsic(PRELUDE, name)))
    }

    /// The labels of a call of a function.
    pub(super) fn mention_parameters(&mut self, site: Site, params: &[ast::Param]) {
        for label in labels(site) {
            if let Some(param) = params.iter().find(|param| param.name.name == label.name) {
                self.program.index.mention(label.span, Symbol::Local(param.name.span));
            }
        }
    }

    /// The labels of a call of a struct.
    pub(super) fn mention_fields(&mut self, site: Site, ty: Type) {
        for label in labels(site) {
            if let Some((id, index, held)) = self.find_field(ty, &label.name) {
                self.program.index.mention_typed(label.span, Symbol::Member(id, index), held);
            }
        }
    }

    /// The path of a pattern for a case of the enum `id`.
    pub(super) fn mention_case(&mut self, path: &[Ident], id: TypeDefId, case: Option<u32>) {
        if let [qualifier @ .., owner, _] = path {
            self.program.mention_qualifier(self.module, qualifier);
            self.program.index.mention(owner.span, Symbol::Item(Item::Type(id)));
        }
        if let (Some(name), Some(case)) = (path.last(), case) {
            self.program.index.mention(name.span, Symbol::Member(id, case));
        }
    }

    /// Fills in what inference has found since each mention and each offer.
    pub(super) fn close_mentions(&mut self) {
        let mut mentions = std::mem::take(&mut self.program.index.mentions);
        let mut offers = self.program.index.offers.take();
        let mentioned = mentions[self.earlier_mentions..].iter_mut().map(|it| &mut it.ty);
        for ty in mentioned.chain(offers.iter_mut().flatten().map(|it| &mut it.ty)).flatten() {
            *ty = self.fill(*ty, &mut 0);
        }
        (self.program.index.mentions, self.program.index.offers) = (mentions, offers);
    }
}

fn labels(site: Site<'_>) -> impl Iterator<Item = &Ident> {
    site.call.args.iter().filter_map(|argument| argument.label.as_ref())
}
