//! The grammar of types and of type parameters.

use super::ast::{Generic, Type, TypeKind};
use super::parser::{Parsed, Parser};
use super::token::{ANGLES, Kind, PARENS, Token};

/// The index of each `<` whose matching `>` is followed by `(`, with only the tokens of types
/// between them. Trying to read type arguments after every `<` would take quadratic time.
pub fn call_angles(tokens: &[Token]) -> Vec<usize> {
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::Less => open.push(index),
            Kind::Greater => {
                found.extend(open.pop().filter(|_| tokens[index + 1].kind == Kind::OpenParen));
            }
            Kind::Ident | Kind::Dot | Kind::Comma | Kind::OpenParen | Kind::CloseParen => {}
            Kind::Dyn | Kind::Async | Kind::Fn | Kind::Arrow => {}
            Kind::Var | Kind::Colon | Kind::Ellipsis => {}
            _ => open.clear(),
        }
    }
    found.sort_unstable();
    found
}

impl Parser<'_> {
    pub fn ty(&mut self) -> Parsed<Type> {
        let start = self.span();
        let kind = self.type_kind().unwrap_or(TypeKind::Error);
        Ok(Type { kind, span: self.since(start) })
    }

    fn type_kind(&mut self) -> Parsed<TypeKind> {
        Ok(match self.kind() {
            Kind::Ident => {
                let path = self.idents(Kind::Dot)?;
                let args = if self.at(Kind::Less) { self.list(ANGLES, Self::ty)? } else { vec![] };
                TypeKind::Named(path, args)
            }
            Kind::OpenParen => {
                self.advance();
                if !self.eat(Kind::CloseParen) {
                    let help = "the only type in parentheses is `()`; for a pair, declare a struct";
                    return self.fail(self.unexpected("`)`").help(help));
                }
                TypeKind::Unit
            }
            Kind::Dyn => {
                self.advance();
                TypeKind::Dyn(self.ident()?)
            }
            Kind::Async | Kind::Fn => {
                let is_async = self.eat(Kind::Async);
                self.expect(Kind::Fn)?;
                let params = self.list(PARENS, Self::parameter_type)?;
                let result = self.after(Kind::Arrow, |p| p.deeper(p.mode, Self::ty))?;
                TypeKind::Function { is_async, params, result: result.map(Box::new) }
            }
            _ => return self.expected("a type"),
        })
    }

    /// In a function type, `var`, a name and `...` are only for the reader.
    fn parameter_type(&mut self) -> Parsed<Type> {
        self.eat(Kind::Var);
        self.label();
        let ty = self.ty()?;
        self.eat(Kind::Ellipsis);
        Ok(ty)
    }

    pub fn generics(&mut self) -> Parsed<Vec<Generic>> {
        if !self.at(Kind::Less) {
            return Ok(Vec::new());
        }
        self.list(ANGLES, |p| {
            let name = p.ident()?;
            let bounds = p.after(Kind::Colon, |p| p.idents(Kind::Plus))?.unwrap_or_default();
            Ok(Generic { name, bounds })
        })
    }

    /// At a `<` after an operand: the type arguments of a call, or `None` for a comparison.
    pub fn call_type_args(&mut self) -> Parsed<Option<Vec<Type>>> {
        if self.call_angles.binary_search(&self.position).is_err() {
            return Ok(None);
        }
        self.attempt(|p| p.list(ANGLES, Self::ty))
    }
}
