//! `html"..."` literals, which escape each hole as its type requires.

use super::control::tail;
use super::{Checker, hidden};
use crate::defs::{ModuleId, TypeDefId};
use crate::diagnostic::Diagnostic;
use crate::hir::{Arm, Expr, ExprKind, Pattern};
use crate::resolve::Qualifier;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, Piece};
use crate::types::{Builtin, Type, TypeKind};

impl Checker<'_> {
    pub(super) fn tagged(&mut self, tag: &Ident, pieces: &[Piece], span: Span) -> Expr {
        let module = match self.html_module(tag) {
            Ok(module) => module,
            Err(error) => {
                self.string(pieces, span, |_, hole| hole);
                return self.fail(*error);
            }
        };
        let markup = self.intrinsic(module, "markup");
        let html = self.program.defs.functions[markup].result;
        let TypeKind::Named(id, _) = *self.kind(html) else { unreachable!("`Html` is a struct") };
        let text = self.string(pieces, span, |this, hole| this.markup_of(hole, id));
        Expr::call(markup, &[], vec![text], html, span)
    }

    fn html_module(&mut self, tag: &Ident) -> Result<ModuleId, Box<Diagnostic>> {
        if &*tag.name != "html" {
            let message = format!("`{}` is not a literal's tag: the only one is `html`", tag.name);
            Err(Diagnostic::error("cove::type::unknown_literal_tag", tag.span, message))?;
        }
        let is_hidden = self.find_local(&tag.name, tag.span).is_some();
        let names = &self.program.names;
        let meant = names.scopes[self.module].qualifiers.get("html");
        let is_meant = |&id: &ModuleId| id == self.module || meant == Some(&Qualifier::Module(id));
        names.library.get("std.html").copied().filter(|id| !is_hidden && is_meant(id)).ok_or_else(
            || {
                let message =
                    "an `html` literal needs the name `html` to mean the module `std.html`";
                let help = if is_hidden { "rename the local `html`" } else { "add `use std.html`" };
                Diagnostic::error("cove::type::literal_tag_unimported", tag.span, message)
                    .help(help)
                    .into()
            },
        )
    }

    /// The text that a hole adds. If its type does not say yet, the end of the body asks again.
    pub(super) fn markup_of(&mut self, hole: Expr, html: TypeDefId) -> Expr {
        let def = &self.program.defs.types[html];
        let (module, render, span) = (def.module, def.functions["render"], hole.span);
        let (ty, html_type) =
            (self.deep(hole.ty, span), self.intern(TypeKind::Named(html, Vec::new())));
        let rendered = |hole| Expr::new(ExprKind::Interpolate(vec![hole]), Type::STRING, span);
        let builtin = self.as_builtin(ty);
        if self.is_unsolved(if let Some((Builtin::Array, args)) = &builtin { args[0] } else { ty })
        {
            self.open_holes.insert(span, html);
            return rendered(hole);
        }
        let (function, argument) = match builtin {
            _ if ty == html_type => (render, hole),
            Some((Builtin::Array, args)) if args[0] == html_type => {
                (self.intrinsic(module, "renderAll"), hole)
            }
            Some((Builtin::Option, args)) => {
                let held = self.temporary(args[0], span);
                let some = self.read(held, span);
                let arm = |pattern, body: Expr| Arm {
                    pattern,
                    span: hidden(span),
                    body: body.into_block(),
                };
                let arms = vec![
                    arm(Pattern::Case(1, vec![Pattern::Bind(held)]), self.markup_of(some, html)),
                    arm(Pattern::Wildcard, Expr::text("".into(), span)),
                ];
                return Expr::new(ExprKind::Match(hole.into(), arms), Type::STRING, span);
            }
            _ if ty == Type::STRING => (self.intrinsic(module, "escaped"), hole),
            _ => (self.intrinsic(module, "escaped"), rendered(hole)),
        };
        Expr::call(function, &[], vec![argument], Type::STRING, span)
    }

    /// Warns of a two-way `if` that `std.html` has a plainer way to write.
    pub(super) fn advise_on_markup(&mut self, branches: [&ast::Block; 2], span: Span) {
        let is_chain = tail(branches[1]).is_some_and(|it| it.span == branches[1].span);
        let (code, message, help) = match branches.map(literal) {
            _ if is_chain => return,
            [Some([]), _] | [_, Some([])] => (
                "cove::type::html_if_empty_branch",
                "one branch of this `if` is empty markup",
                "write `html.only(condition, markup)`",
            ),
            [Some(a), Some(b)] if nearly_same(&self.outline(a), &self.outline(b)) => (
                "cove::type::html_if_same_markup",
                "the branches of this `if` repeat the same markup",
                "write the markup once, with the `if` in a hole",
            ),
            _ => return,
        };
        self.report(Diagnostic::warning(code, span, message).help(help));
    }

    /// A literal's text, with each hole as it is written.
    fn outline(&self, pieces: &[Piece]) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.to_string(),
            Piece::Hole(hole) => format!("{{{}}}", self.program.sources.text(hole.span)),
        };
        pieces.iter().map(piece).collect()
    }
}

/// The `html` literal that is all of a branch.
fn literal(branch: &ast::Block) -> Option<&[Piece]> {
    match &tail(branch).filter(|_| branch.statements.len() == 1)?.kind {
        ast::ExprKind::Tagged(_, pieces) => Some(pieces),
        _ => None,
    }
}

/// Whether two pieces of markup have tags, and differ only between them or by one insertion.
fn nearly_same(a: &str, b: &str) -> bool {
    fn tags(markup: &str) -> impl Iterator<Item = &str> {
        markup.split('<').skip(1).map(|rest| rest.split_once('>').map_or(rest, |(tag, _)| tag))
    }
    let prefix = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let suffix = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    let is_insertion = prefix + suffix >= a.len().min(b.len());
    a.contains('<') && b.contains('<') && (is_insertion || tags(a).eq(tags(b)))
}
