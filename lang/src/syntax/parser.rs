//! The parser's state, and the steps that every rule of the grammar is made of.
//!
//! A rule that fails reports why and returns [`Failed`]. The parser is then *stuck*: it sees only
//! the end of the input and reports nothing, so the rules around that one finish with what they
//! have. The nearest list of statements or items frees it, skips to its next member and goes on.
//!
//! Invariant: every recursion passes through [`Parser::deeper`] and every loop that grows a tree
//! through [`Parser::link`], so later stages may recurse over any tree.

use super::ast::Ident;
use super::lexer::{Comment, Lexed, lex};
use super::token::{Kind, Token};
use super::{Dialect, MAX_CHAIN, MAX_ERRORS, MAX_NESTING};
use crate::Name;
use crate::diagnostic::Diagnostic;
use crate::source::{SourceId, Span};
use hashbrown::HashMap;
use std::mem::replace;

/// Chains within chains add up, so the links on any one path through a tree are limited too.
const MAX_HEIGHT: usize = MAX_CHAIN + 2 * MAX_NESTING;

pub const UNEXPECTED: &str = "cove::parse::unexpected_token";

/// The error has been reported.
pub struct Failed;

pub type Parsed<T> = Result<T, Failed>;

/// What the innermost bracket says about the tokens inside it.
#[derive(Clone, Copy)]
pub struct Mode {
    /// A line break ends an expression that could end there.
    pub breaks_matter: bool,
    /// A `{` opens the body of an `if`, a loop or a `match`, and not a trailing closure.
    pub in_head: bool,
}

impl Mode {
    pub const BLOCK: Mode = Mode { breaks_matter: true, in_head: false };
    pub const GROUP: Mode = Mode { breaks_matter: false, in_head: false };
}

pub struct Parser<'a> {
    source: SourceId,
    pub text: &'a str,
    pub dialect: Dialect,
    pub tokens: Vec<Token>,
    /// The index of the next token.
    pub position: usize,
    pub mode: Mode,
    /// The doc comments that nothing has claimed yet, last first.
    docs: Vec<Comment>,
    dangling_docs: Vec<Span>,
    names: HashMap<&'a str, Name>,
    /// The indices, in order, of the `<`s that may open the type arguments of a call.
    pub call_angles: Vec<usize>,
    /// There are more `{` than `}`.
    pub lacks_brace: bool,
    depth: usize,
    /// The most links on any path through the expression being read.
    height: usize,
    lexer_errors: Vec<Diagnostic>,
    errors: Vec<Diagnostic>,
    is_stuck: bool,
    /// How many statements and items have been left unfinished.
    pub gaps: usize,
    /// The rest of the input has been skipped.
    gave_up: bool,
    cut_short: bool,
}

impl<'a> Parser<'a> {
    pub fn new(source: SourceId, text: &'a str, dialect: Dialect) -> Self {
        Parser::starting_at(source, text, 0, dialect)
    }

    pub fn starting_at(source: SourceId, text: &'a str, start: usize, dialect: Dialect) -> Self {
        let Lexed { tokens, comments, errors, cut_short } =
            lex(source, text, start, dialect == Dialect::Library);
        let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
        Parser {
            source,
            text,
            dialect,
            position: 0,
            mode: Mode::BLOCK,
            docs: comments.into_iter().rev().filter(|comment| comment.is_doc).collect(),
            dangling_docs: Vec::new(),
            names: HashMap::new(),
            call_angles: super::types::call_angles(&tokens),
            lacks_brace: count(Kind::OpenBrace) > count(Kind::CloseBrace),
            tokens,
            depth: 0,
            height: 0,
            lexer_errors: errors,
            errors: Vec::new(),
            is_stuck: false,
            gaps: 0,
            gave_up: false,
            cut_short,
        }
    }

    /// Everything that is wrong with what was read, in source order.
    pub fn into_errors(mut self) -> Vec<Diagnostic> {
        let mut errors = std::mem::take(&mut self.lexer_errors);
        if !errors.is_empty() {
            // The tokens are not what was meant, so their grammar says nothing.
            self.errors.retain(|error| !self.cut_short && error.code.starts_with("cove::lex::"));
        } else if self.errors.is_empty() {
            self.skip_docs_before(usize::MAX);
            errors.extend(self.dangling_docs.iter().take(MAX_ERRORS).map(|&span| {
                let message = "this doc comment has nothing to document";
                Diagnostic::error("cove::parse::dangling_doc_comment", span, message)
                    .help("`///` goes before a declaration, field or case; elsewhere write `//`")
            }));
        }
        errors.append(&mut self.errors);
        errors.sort_by_key(|error| error.span.start);
        errors
    }

    /// Whether the only thing wrong with what was read is that it stops too soon.
    pub fn wants_more(&self) -> bool {
        let end = self.tokens.len() - 1;
        match (self.lexer_errors.len(), self.errors.first()) {
            (0, None) => self.docs.first().is_some_and(|doc| doc.before == end),
            (0, Some(first)) => first.span == self.span_of(self.tokens[end]),
            (count, _) => count == 1 && self.cut_short,
        }
    }

    // Tokens.

    pub fn token(&self) -> Token {
        let token = self.tokens[self.position];
        if self.is_stuck { Token { kind: Kind::End, ..token } } else { token }
    }

    pub fn is_stuck(&self) -> bool {
        self.is_stuck
    }

    pub fn kind(&self) -> Kind {
        self.token().kind
    }

    pub fn kind_ahead(&self, distance: usize) -> Kind {
        self.tokens.get(self.position + distance).map_or(Kind::End, |token| token.kind)
    }

    pub fn previous(&self) -> Token {
        self.tokens[self.position.saturating_sub(1)]
    }

    pub fn at(&self, kind: Kind) -> bool {
        self.kind() == kind
    }

    /// Whether a line break keeps the next token from continuing the expression.
    pub fn at_line_end(&self) -> bool {
        self.mode.breaks_matter && self.token().starts_line
    }

    pub fn span_of(&self, token: Token) -> Span {
        Span { source: self.source, start: token.start, end: token.end }
    }

    pub fn span(&self) -> Span {
        self.span_of(self.token())
    }

    /// From `start` to the end of the last token read.
    pub fn since(&self, start: Span) -> Span {
        Span { end: self.previous().end.max(start.start), ..start }
    }

    pub fn slice(&self, span: Span) -> &'a str {
        &self.text[span.start as usize..span.end as usize]
    }

    pub fn advance(&mut self) -> Span {
        let span = self.span();
        self.position += usize::from(!self.at(Kind::End));
        span
    }

    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, kind: Kind) -> Parsed<Span> {
        if self.at(kind) { Ok(self.advance()) } else { self.expected(kind.describe()) }
    }

    /// Reads the rule if the token that introduces it is next.
    pub fn after<T>(
        &mut self,
        kind: Kind,
        rule: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        if self.eat(kind) { rule(self).map(Some) } else { Ok(None) }
    }

    // Names and doc comments.

    /// Takes the next token as a name, whatever its kind.
    pub fn word(&mut self) -> Ident {
        let span = self.advance();
        let text = self.slice(span);
        Ident { name: self.names.entry(text).or_insert_with(|| text.into()).clone(), span }
    }

    pub fn ident(&mut self) -> Parsed<Ident> {
        match self.kind() {
            Kind::Ident => Ok(self.word()),
            kind if kind.is_reserved() => {
                let help = format!("{} is a reserved word", kind.describe());
                self.fail(self.unexpected("a name").help(help))
            }
            _ => self.expected("a name"),
        }
    }

    /// The name of a new variable, which may be `_`.
    pub fn binding(&mut self) -> Parsed<Ident> {
        if self.at(Kind::Underscore) { Ok(self.word()) } else { self.ident() }
    }

    /// One or more names, with `separator` between them.
    pub fn idents(&mut self, separator: Kind) -> Parsed<Vec<Ident>> {
        let mut names = vec![self.ident()?];
        while self.eat(separator) {
            names.push(self.ident()?);
        }
        Ok(names)
    }

    /// Claims the doc comments that stand before the next token.
    pub fn doc(&mut self) -> Option<String> {
        self.skip_docs_before(self.position);
        let mut lines = Vec::new();
        while let Some(doc) = self.docs.pop_if(|doc| doc.before == self.position) {
            let line = &self.slice(doc.span)["///".len()..];
            lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end());
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn skip_docs_before(&mut self, position: usize) {
        let mut last = None;
        while let Some(doc) = self.docs.pop_if(|doc| doc.before < position) {
            if last.replace(doc.before) != Some(doc.before) {
                self.dangling_docs.push(doc.span);
            }
        }
    }

    // Brackets and limits.

    /// Reads a rule one level further in.
    pub fn deeper<T>(
        &mut self,
        mode: Mode,
        rule: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return self.too_deep(format!("this is nested more than {MAX_NESTING} levels deep"));
        }
        let outer = replace(&mut self.mode, mode);
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        self.mode = outer;
        parsed
    }

    /// Reads a subtree, whose links do not add to those of the subtrees beside it.
    pub fn subtree<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let beside = replace(&mut self.height, 0);
        let parsed = rule(self);
        self.height = self.height.max(beside);
        parsed
    }

    /// Counts one more link of a chain.
    pub fn link(&mut self, links: &mut usize) -> Parsed<()> {
        *links += 1;
        self.height += 1;
        if *links > MAX_CHAIN || self.height > MAX_HEIGHT {
            return self.too_deep(format!("this chain has more than {MAX_CHAIN} links"));
        }
        Ok(())
    }

    fn too_deep<T>(&mut self, message: String) -> Parsed<T> {
        let span = self.span_of(self.previous());
        let error = Diagnostic::error("cove::parse::nesting_too_deep", span, message);
        let failed = self.fail(error.help("give a part of it a name, with `let` or `fn`"));
        self.give_up();
        failed
    }

    /// Reads `open`, members separated by commas, and `close`.
    pub fn list<T>(
        &mut self,
        brackets @ (_, close): (Kind, Kind),
        mut member: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.bracketed(brackets, Mode::GROUP, |p, opener| {
            let member = member(p)?;
            if !p.at_closer(close) && !p.eat(Kind::Comma) {
                p.halt(p.unclosed(opener, &format!("`,` or {}", close.describe())));
            }
            Ok(member)
        })
    }

    /// Reads `open`, members, and `close`. The rule for a member is told where `open` is.
    pub fn bracketed<T>(
        &mut self,
        (open, close): (Kind, Kind),
        mode: Mode,
        mut member: impl FnMut(&mut Self, Span) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let Ok(opener) = self.expect(open) else { return Ok(Vec::new()) };
        self.deeper(mode, |p| {
            let mut members = Vec::new();
            while !p.at_closer(close) && !p.is_stuck {
                members.extend(member(p, opener));
            }
            if !p.eat(close) && !p.is_stuck {
                // Only the `>` of this `>=` is the closer.
                let token = &mut p.tokens[p.position];
                (token.kind, token.start) = (Kind::Assign, token.start + 1);
            }
            Ok(members)
        })
    }

    fn at_closer(&self, close: Kind) -> bool {
        // In `let xs: Array<Int>= []` the `>=` is two tokens after all.
        self.at(close) || close == Kind::Greater && self.at(Kind::GreaterOrEqual)
    }

    /// Reads a rule if that succeeds, and otherwise nothing.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        let (position, errors) = (self.position, self.errors.len());
        let parsed = rule(self);
        if !self.is_stuck || self.gave_up {
            return parsed.map(Some);
        }
        (self.position, self.is_stuck) = (position, false);
        self.errors.truncate(errors);
        Ok(None)
    }

    // Errors.

    pub fn report(&mut self, error: Diagnostic) {
        let repeats =
            self.errors.last().is_some_and(|last| last.span == error.span && last.is_error());
        if self.errors.len() < MAX_ERRORS && !self.gave_up && !self.is_stuck && !repeats {
            self.errors.push(error);
        }
    }

    /// Gets stuck, for a rule that still has something to give.
    pub fn halt(&mut self, error: Diagnostic) {
        self.report(error);
        self.is_stuck = true;
    }

    pub fn fail<T>(&mut self, error: Diagnostic) -> Parsed<T> {
        self.halt(error);
        Err(Failed)
    }

    pub fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        self.fail(self.unexpected(what))
    }

    /// The error inside the bracket `opener`, which points at that too when it is on another line.
    pub fn unclosed(&self, opener: Span, what: &str) -> Diagnostic {
        let error = self.unexpected(what);
        let is_far = self.slice(opener.to(error.span)).contains('\n');
        if is_far { error.secondary(opener, "opened here") } else { error }
    }

    /// The error for finding the next token in place of `what`.
    pub fn unexpected(&self, what: &str) -> Diagnostic {
        let (kind, span) = (self.kind(), self.span());
        let found = kind.describe();
        if kind == Kind::At {
            let message = "`@` is reserved for annotations, which Cove does not have";
            return Diagnostic::error("cove::parse::reserved_annotation", span, message);
        }
        if self.at_line_end() && self.position > 0 && super::expr::is_only_infix(kind) {
            let message = format!("a line cannot start with {found}");
            return Diagnostic::error("cove::parse::newline_ended_statement", span, message)
                .label("the line before has already ended the expression")
                .help(format!("to go on, put {found} at the end of that line"));
        }
        let message = match kind {
            Kind::Ident => format!("expected {what}, found `{}`", self.slice(span)),
            _ => format!("expected {what}, found {found}"),
        };
        let error = Diagnostic::error(UNEXPECTED, span, message);
        if kind == Kind::OpenBracket && self.previous().end == span.start {
            return error.help("Cove has no indexing: use `get(index)`");
        }
        error
    }

    fn give_up(&mut self) {
        self.gave_up = true;
        self.position = self.tokens.len() - 1;
    }

    /// Reads one member of a list of statements or items. After an error, skips the rest of it.
    pub fn recovering<T>(
        &mut self,
        starts_member: fn(Kind) -> bool,
        member: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Option<T> {
        let start = self.position;
        let parsed = member(self).ok();
        if std::mem::take(&mut self.is_stuck) {
            self.gaps += 1;
            match self.errors.len() {
                MAX_ERRORS => self.give_up(),
                _ => self.position = self.next_member(start, starts_member),
            }
        }
        parsed
    }

    /// Where the member after the broken one at `start` seems to begin, or their list to end.
    fn next_member(&self, start: usize, starts_member: fn(Kind) -> bool) -> usize {
        let earliest = self.position.max(start + 1);
        let (mut braces, mut groups) = (0, 0);
        for (index, token) in self.tokens.iter().enumerate().skip(start) {
            if braces <= 0 && index >= earliest {
                // A `let` or an item cannot be in a group, so there the group was left open.
                let outside = groups <= 0
                    || token.kind == Kind::Let
                    || super::items::starts_item(token.kind) && token.kind != Kind::Fn;
                let ends_list = token.kind == Kind::CloseBrace && self.depth > 0;
                if ends_list || token.starts_line && outside && starts_member(token.kind) {
                    return index;
                }
            }
            match token.kind {
                Kind::OpenBrace | Kind::OpenHole => braces += 1,
                Kind::CloseBrace | Kind::CloseHole => braces -= 1,
                Kind::OpenParen | Kind::OpenBracket => groups += 1,
                Kind::CloseParen | Kind::CloseBracket => groups -= 1,
                _ => {}
            }
        }
        self.tokens.len() - 1
    }
}
