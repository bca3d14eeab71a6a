//! The grammar of files and declarations.

use super::Dialect;
use super::ast::*;
use super::parser::{Mode, Parsed, Parser, UNEXPECTED};
use super::token::{BRACES, Kind, PARENS};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use std::rc::Rc;

/// What an item is directly inside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Within {
    File,
    Impl,
    Trait,
    Block,
}

pub fn starts_item(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Export | Test | Opaque | Async | Fn | Struct | Enum | Trait | Impl | Type | Use)
}

impl Parser<'_> {
    pub fn file(&mut self) -> File {
        let mut file = File::default();
        while !self.at(Kind::End) {
            self.recovering(starts_item, |p| p.top_level(&mut file));
        }
        file
    }

    pub fn top_level(&mut self, file: &mut File) -> Parsed<()> {
        if self.eat(Kind::Use) {
            let start = self.span();
            file.uses.push(Use { path: self.idents(Kind::Dot)?, span: self.since(start) });
        } else {
            file.items.push(self.item(Within::File)?);
        }
        Ok(())
    }

    /// Whether a declaration is next, and not a statement or a lambda.
    pub fn at_item(&self) -> bool {
        match self.kind() {
            Kind::Fn => self.kind_ahead(1) == Kind::Ident,
            Kind::Async => self.kind_ahead(2) == Kind::Ident,
            kind => starts_item(kind),
        }
    }

    pub fn item(&mut self, within: Within) -> Parsed<Item> {
        let start = self.span();
        let header = self.header(within);
        let kind = match self.kind() {
            Kind::Async | Kind::Fn => ItemKind::Function(self.function(within)?),
            _ if within == Within::Trait => return self.expected("a method"),
            Kind::Struct => ItemKind::Struct(self.structure()?),
            Kind::Enum => ItemKind::Enum(self.enumeration()?),
            Kind::Trait => {
                self.advance();
                ItemKind::Trait(Trait { name: self.ident()?, methods: self.items(Within::Trait)? })
            }
            Kind::Impl => ItemKind::Impl(self.implementation()?),
            Kind::Type => {
                let (name, generics) = self.type_heading()?;
                self.expect(Kind::Assign)?;
                ItemKind::Alias(Alias { name, generics, ty: self.ty()? })
            }
            Kind::Let | Kind::Var if within == Within::File => {
                let help = "a module has no variables; for a constant, declare a function";
                return self.fail(self.unexpected("a declaration").help(help));
            }
            Kind::Use => {
                let help = "`use` goes at the top level of a file, without modifiers";
                return self.fail(self.unexpected("a declaration").help(help));
            }
            _ => return self.expected("a declaration"),
        };
        Ok(Item { header, kind, span: self.since(start), is_cut_short: self.is_stuck() })
    }

    fn header(&mut self, within: Within) -> Header {
        let mut header = Header { doc: self.doc(), ..Header::default() };
        let start = self.span();
        loop {
            let modifier = match self.kind() {
                Kind::Export => &mut header.exported,
                Kind::Test => &mut header.is_test,
                Kind::Opaque => &mut header.opaque,
                _ => break,
            };
            if std::mem::replace(modifier, true) {
                let message = format!("{} is written twice", self.kind().describe());
                self.report(Diagnostic::error(
                    "cove::parse::repeated_modifier",
                    self.span(),
                    message,
                ));
            }
            self.advance();
        }
        if !starts_item(self.kind()) {
            return header;
        }
        let (code, message) = if header.is_test && !matches!(self.kind(), Kind::Fn | Kind::Async) {
            ("cove::parse::test_not_a_function", "only a function can be a test")
        } else if header.is_test && within != Within::File {
            ("cove::parse::nested_test", "a test must be at the top level of a file")
        } else if header.is_test && header.exported {
            ("cove::parse::exported_test", "a test cannot be exported")
        } else if header.opaque && !self.at(Kind::Struct) {
            ("cove::parse::opaque_not_a_struct", "only a struct can be opaque")
        } else if header.opaque && !header.exported && self.dialect != Dialect::Library {
            ("cove::parse::opaque_not_exported", "only an exported struct can be opaque")
        } else {
            return header;
        };
        self.report(Diagnostic::error(code, self.since(start), message));
        header
    }

    fn function(&mut self, within: Within) -> Parsed<Function> {
        let (gaps, is_async) = (self.gaps, self.eat(Kind::Async));
        self.expect(Kind::Fn)?;
        let in_library = self.dialect == Dialect::Library && within != Within::Block;
        let name =
            if in_library && self.kind().is_reserved() { self.word() } else { self.ident()? };
        if within == Within::Trait && self.at(Kind::Less) {
            return self.fail(self.unexpected("`(`").help("a trait's methods cannot be generic"));
        }
        let generics = self.generics()?;
        let (receiver, params) = self.params(matches!(within, Within::Impl | Within::Trait))?;
        let result = self.after(Kind::Arrow, Self::ty)?;
        let body = self.at(Kind::OpenBrace).then(|| self.block()).transpose()?.map(Rc::new);
        if body.is_none() && !in_library && within != Within::Trait {
            _ = self.expect(Kind::OpenBrace);
        }
        let has_gaps = self.gaps > gaps || self.is_stuck();
        Ok(Function { name, is_async, generics, receiver, params, result, body, has_gaps })
    }

    pub fn params(&mut self, is_method: bool) -> Parsed<(Option<Receiver>, Vec<Param>)> {
        let (mut receiver, mut params) = (None, Vec::new());
        self.list(PARENS, |p| {
            let start = p.span();
            let is_var = p.eat(Kind::Var);
            if receiver.is_none() && params.is_empty() && p.eat(Kind::SelfValue) {
                receiver = Some(Receiver { is_var, span: p.since(start) });
            } else {
                params.push(p.param(start, is_var)?);
            }
            Ok(())
        })?;
        if let Some(Receiver { span, .. }) = receiver.take_if(|_| !is_method) {
            let message = "only a function in an `impl` or a trait can take `self`";
            self.report(Diagnostic::error("cove::parse::self_outside_method", span, message));
        }
        Ok((receiver, params))
    }

    fn param(&mut self, start: Span, is_var: bool) -> Parsed<Param> {
        let name = self.binding()?;
        let ty = self.after(Kind::Colon, Self::ty)?;
        let variadic = self.eat(Kind::Ellipsis);
        let default = self.after(Kind::Assign, Self::expr)?;
        Ok(Param { name, is_var, ty, variadic, default, span: self.since(start) })
    }

    /// The keyword, name and parameters of a struct, enum or alias.
    fn type_heading(&mut self) -> Parsed<(Ident, Vec<Generic>)> {
        self.advance();
        Ok((self.ident()?, self.generics()?))
    }

    fn structure(&mut self) -> Parsed<Struct> {
        let (name, generics) = self.type_heading()?;
        let brackets = if self.at(Kind::OpenParen) { PARENS } else { BRACES };
        let fields = self.members(brackets, |p| {
            let (doc, name) = (p.doc(), p.ident()?);
            p.expect(Kind::Colon)?;
            let ty = p.ty()?;
            if p.at(Kind::Assign) {
                return p.fail(Diagnostic::error(UNEXPECTED, p.span(), "a field has no default"));
            }
            Ok(Field { doc, name, ty })
        })?;
        Ok(Struct { name, generics, fields })
    }

    fn enumeration(&mut self) -> Parsed<Enum> {
        let (name, generics) = self.type_heading()?;
        let cases = self.members(BRACES, |p| {
            let (doc, name) = (p.doc(), p.ident()?);
            let payload = if p.at(Kind::OpenParen) { p.list(PARENS, Self::ty)? } else { vec![] };
            Ok(Case { doc, name, payload })
        })?;
        Ok(Enum { name, generics, cases })
    }

    fn implementation(&mut self) -> Parsed<Impl> {
        self.advance();
        let first = self.ident()?;
        let (trait_name, type_name) = match self.after(Kind::For, Self::ident)? {
            Some(second) => (Some(first), second),
            None => (None, first),
        };
        let generics = self.generics()?;
        Ok(Impl { trait_name, type_name, generics, items: self.items(Within::Impl)? })
    }

    fn items(&mut self, within: Within) -> Parsed<Vec<Item>> {
        self.braced(starts_item, |p| p.item(within))
    }

    /// Reads members between brackets, each with an optional comma.
    pub fn members<T>(
        &mut self,
        brackets @ (_, close): (Kind, Kind),
        mut member: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.bracketed(brackets, Mode::BLOCK, |p, opener| {
            if p.at_missing_brace() {
                return p.fail(p.unclosed(opener, close.describe()));
            }
            member(p).inspect(|_| _ = p.eat(Kind::Comma))
        })
    }

    /// Reads statements or items between braces, going on after a broken one.
    pub fn braced<T>(
        &mut self,
        starts_member: fn(Kind) -> bool,
        mut member: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let Ok(opener) = self.expect(Kind::OpenBrace) else { return Ok(Vec::new()) };
        self.deeper(Mode::BLOCK, |p| {
            let mut members = Vec::new();
            while !p.eat(Kind::CloseBrace) {
                if p.at_missing_brace() {
                    // Going on as if it were there keeps the declarations that follow in sight.
                    p.report(p.unclosed(opener, "`}`"));
                    p.gaps += 1;
                    break;
                }
                members.extend(p.recovering(starts_member, &mut member));
            }
            Ok(members)
        })
    }

    /// When a `}` is missing, a declaration that is not indented is the best clue to where.
    fn at_missing_brace(&self) -> bool {
        let is_flush_left = || self.text[..self.token().start as usize].ends_with('\n');
        self.at(Kind::End) || self.lacks_brace && self.at_item() && is_flush_left()
    }
}
