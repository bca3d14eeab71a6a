//! The grammar of statements, blocks, branches, loops and patterns.

use super::ast::*;
use super::expr::{is_place, starts_expr};
use super::items::{Within, starts_item};
use super::parser::{Mode, Parsed, Parser, UNEXPECTED};
use super::token::{BRACES, Kind, PARENS};
use crate::diagnostic::Diagnostic;

fn starts_statement(kind: Kind) -> bool {
    matches!(kind, Kind::Let | Kind::Var) || starts_expr(kind) || starts_item(kind)
}

impl Parser<'_> {
    /// Reads statements to the end of the input. Uses and items go to `file`, if there is one.
    pub fn loose_statements(&mut self, mut file: Option<&mut File>) -> Block {
        let start = self.span();
        let mut statements = Vec::new();
        while !self.at(Kind::End) {
            self.recovering(starts_statement, |p| match &mut file {
                Some(file) if p.at_item() => p.top_level(file),
                _ => p.statement().map(|statement| statements.push(statement)),
            });
        }
        Block { statements, span: self.since(start) }
    }

    pub fn block(&mut self) -> Parsed<Block> {
        let start = self.span();
        let statements = self.braced(starts_statement, Self::statement)?;
        Ok(Block { statements, span: self.since(start) })
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let start = self.span();
        let kind = if let Kind::Let | Kind::Var = self.kind() {
            let is_var = self.at(Kind::Var);
            self.advance();
            let name = self.binding()?;
            let ty = self.after(Kind::Colon, Self::ty)?.map(Box::new);
            _ = self.expect(Kind::Assign);
            StatementKind::Let { is_var, name, ty, value: self.expr()? }
        } else if self.at_item() {
            let ItemKind::Function(function) = self.item(Within::Block)?.kind else {
                let message = "the only declaration allowed in a block is a function";
                return self.fail(Diagnostic::error(UNEXPECTED, start, message));
            };
            StatementKind::Function(Box::new(function))
        } else {
            let expr = self.expr()?;
            if self.at(Kind::OpenBrace) && is_place(&expr) {
                let code = "cove::parse::newline_before_trailing_closure";
                let message = "a trailing closure must start on the line of its call";
                let error = Diagnostic::error(code, self.span(), message);
                self.report(error.secondary(expr.span, "put the `{` after this"));
            }
            StatementKind::Expr(expr)
        };
        Ok(Statement { kind, span: self.since(start) })
    }

    /// The expression between a keyword and the body that it governs.
    fn head(&mut self) -> Parsed<Box<Expr>> {
        self.deeper(Mode { in_head: true, ..self.mode }, Self::expr).map(Box::new)
    }

    fn body(&mut self) -> Parsed<Box<Block>> {
        self.block().map(Box::new)
    }

    /// Reads a chain of `else if`s with a loop, so that it does not count as nesting.
    pub fn conditional(&mut self) -> Parsed<ExprKind> {
        self.advance();
        let (condition, then) = (self.head()?, self.body()?);
        let (mut branches, mut otherwise, mut links) = (Vec::new(), None, 0);
        while otherwise.is_none() && self.eat(Kind::Else) {
            if self.at(Kind::If) {
                branches.push((self.advance(), self.head()?, self.body()?));
            } else {
                otherwise = Some(self.body()?);
            }
        }
        for (start, condition, then) in branches.into_iter().rev() {
            self.link(&mut links)?;
            let span = self.since(start);
            let expr = Expr { kind: ExprKind::If(condition, then, otherwise), span };
            let statements = vec![Statement { kind: StatementKind::Expr(expr), span }];
            otherwise = Some(Box::new(Block { statements, span }));
        }
        Ok(ExprKind::If(condition, then, otherwise))
    }

    pub fn for_loop(&mut self) -> Parsed<ExprKind> {
        self.advance();
        let name = self.binding()?;
        self.expect(Kind::In)?;
        Ok(ExprKind::For(name, self.head()?, self.body()?))
    }

    pub fn while_loop(&mut self) -> Parsed<ExprKind> {
        self.advance();
        Ok(ExprKind::While(self.head()?, self.body()?))
    }

    pub fn scope(&mut self) -> Parsed<ExprKind> {
        self.advance();
        Ok(ExprKind::Scope(self.binding()?, self.body()?))
    }

    /// Reads `return` or `break`, and gives the operand that starts on its line.
    pub fn jump_operand(&mut self) -> Parsed<Option<Box<Expr>>> {
        self.advance();
        if self.token().starts_line || !starts_expr(self.kind()) {
            return Ok(None);
        }
        Ok(Some(Box::new(self.deeper(self.mode, Self::expr)?)))
    }

    pub fn lambda(&mut self) -> Parsed<ExprKind> {
        let is_async = self.eat(Kind::Async);
        self.expect(Kind::Fn)?;
        let params = if self.at(Kind::OpenParen) { self.params(false)?.1 } else { Vec::new() };
        if self.at(Kind::Arrow) {
            return self.fail(self.unexpected("`{`").help("a lambda's result type is inferred"));
        }
        Ok(ExprKind::Lambda(Box::new(Lambda { is_async, params, body: self.block()? })))
    }

    pub fn matching(&mut self) -> Parsed<ExprKind> {
        self.advance();
        let subject = self.head()?;
        let arms = self.members(BRACES, |p| {
            let pattern = p.pattern()?;
            if p.at(Kind::If) {
                let help = "an arm has no guard: put the `if` after the `=>`";
                return p.fail(p.unexpected("`=>`").help(help));
            }
            _ = p.expect(Kind::FatArrow);
            Ok(Arm { pattern, body: p.expr()? })
        })?;
        Ok(ExprKind::Match(subject, arms))
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let start = self.span();
        let kind = match self.kind() {
            Kind::Underscore => {
                self.advance();
                PatternKind::Wildcard
            }
            Kind::Number | Kind::CodePoint | Kind::OpenQuote(_) | Kind::True | Kind::False => {
                PatternKind::Equals(self.primary())
            }
            Kind::Minus => PatternKind::Equals(self.subtree(Self::unary)?),
            Kind::Ident => {
                let path = self.idents(Kind::Dot)?;
                match &path[..] {
                    _ if self.at(Kind::OpenParen) => {
                        PatternKind::Case(path, self.list(PARENS, Self::pattern)?)
                    }
                    [lone] if !lone.name.starts_with(char::is_uppercase) => {
                        PatternKind::Bind(lone.name.clone())
                    }
                    _ => PatternKind::Case(path, Vec::new()),
                }
            }
            Kind::OpenParen => {
                let help = "there is no pattern for `()` or for a pair; `_` matches anything";
                return self.fail(self.unexpected("a pattern").help(help));
            }
            _ => return self.expected("a pattern"),
        };
        Ok(Pattern { kind, span: self.since(start) })
    }
}
