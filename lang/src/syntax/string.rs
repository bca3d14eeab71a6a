//! String literals: their holes, and the margins and line breaks of the block form.

use super::ast::{Expr, Piece};
use super::parser::{Mode, Parsed, Parser};
use super::token::{Form, Kind};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

const BLANKS: [char; 2] = [' ', '\t'];

/// A part of a literal as it is written.
enum Raw {
    Text(Span),
    Hole(Expr),
}

/// The pieces of a literal so far.
#[derive(Default)]
struct Pieces {
    done: Vec<Piece>,
    text: String,
    /// In an `html` block: a line break has been read, and what follows decides what it becomes.
    pending_break: bool,
    /// In an `html` block: the last thing added was a `>` or a hole.
    after_markup: bool,
}

impl Pieces {
    /// A line break between two pieces of markup is dropped, and any other becomes a space.
    fn settle_break(&mut self, before_markup: bool) {
        if std::mem::take(&mut self.pending_break) && !(self.after_markup && before_markup) {
            self.text.push(' ');
        }
    }

    fn end_text(&mut self, before_markup: bool) {
        self.settle_break(before_markup);
        if !self.text.is_empty() {
            self.done.push(Piece::Text(self.text.as_str().into()));
            self.text.clear();
        }
    }

    fn hole(&mut self, value: Expr) {
        self.end_text(true);
        self.done.push(Piece::Hole(value));
        self.after_markup = true;
    }
}

/// What all the lines of one block literal share.
struct Lines<'a> {
    margin: &'a str,
    is_html: bool,
    /// Where the break after the opener is.
    start: u32,
    /// Where the break before the closer's line is.
    end: u32,
}

impl<'a> Parser<'a> {
    pub fn string(&mut self, form: Form, is_html: bool) -> Parsed<Vec<Piece>> {
        let opener = self.advance();
        let mut parts = Vec::new();
        while !self.at(Kind::CloseQuote) && !self.is_stuck() {
            parts.extend(match self.kind() {
                Kind::Text => Ok(Raw::Text(self.advance())),
                _ => self.hole().map(Raw::Hole),
            });
        }
        let closer = self.advance();
        let lines = match form {
            Form::Block if !self.is_stuck() => self.lines(opener, closer, is_html).ok(),
            _ => None,
        };
        let mut pieces = Pieces::default();
        for part in parts {
            match (part, &lines) {
                (Raw::Hole(value), _) => pieces.hole(value),
                (Raw::Text(span), None) => self.unescape(span, &mut pieces.text),
                (Raw::Text(span), Some(lines)) => self.block_text(span, lines, &mut pieces),
            }
        }
        pieces.end_text(false);
        Ok(pieces.done)
    }

    fn hole(&mut self) -> Parsed<Expr> {
        let opener = self.expect(Kind::OpenHole)?;
        if self.eat(Kind::CloseHole) {
            let code = "cove::parse::empty_interpolation";
            let error = Diagnostic::error(code, self.since(opener), "this hole is empty");
            return self.fail(error.help("put an expression in it, or write `\\{` for a brace"));
        }
        self.deeper(Mode::GROUP, |p| {
            let value = p.expr()?;
            let help = "a hole holds one expression and no format; write `\\{` for a plain brace";
            if !p.eat(Kind::CloseHole) {
                p.halt(p.unexpected("`}`").help(help));
            }
            Ok(value)
        })
    }

    fn lines(&mut self, opener: Span, closer: Span, is_html: bool) -> Parsed<Lines<'a>> {
        let inside = self.slice(Span { start: opener.end, end: closer.start, ..opener });
        let body = inside.trim_end_matches(BLANKS);
        if !body.ends_with('\n') {
            let message = "the closing `\"\"\"` of a block must be first on its line";
            return self.fail(Diagnostic::error("cove::lex::triple_quote_closer", closer, message));
        }
        let end = opener.end + body.len() as u32 - 1;
        Ok(Lines { margin: &inside[body.len()..], is_html, start: opener.end, end })
    }

    /// Adds a stretch of a block literal that lies between its quotes and holes.
    fn block_text(&mut self, span: Span, lines: &Lines, pieces: &mut Pieces) {
        let span = Span { end: span.end.min(lines.end), ..span };
        let mut next = span.start;
        let mut continued = false;
        for written in self.slice(span).split('\n') {
            let (start, end) = (next, next + written.len() as u32);
            next = end + 1;
            let ends_line = end < span.end || end == lines.end;
            let mut text = written;
            if start > span.start {
                text = self.without_margin(Span { start, end, ..span }, lines.margin, ends_line);
                let has_break = !continued && start - 1 != lines.start;
                if has_break && !lines.is_html {
                    pieces.text.push('\n');
                } else if has_break || continued {
                    pieces.pending_break |= has_break;
                    text = text.trim_start_matches(BLANKS);
                }
            }
            let start = end - text.len() as u32;
            if ends_line {
                text = text.trim_end_matches(BLANKS);
                continued = text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
                text = &text[..text.len() - usize::from(continued)];
            }
            if !text.is_empty() {
                pieces.settle_break(text.starts_with('<'));
                pieces.after_markup = text.ends_with('>');
                let end = start + text.len() as u32;
                self.unescape(Span { start, end, ..span }, &mut pieces.text);
            }
        }
    }

    fn without_margin(&mut self, line: Span, margin: &str, ends_line: bool) -> &'a str {
        let text = self.slice(line);
        if ends_line && text.trim_start_matches(BLANKS).is_empty() {
            return "";
        }
        text.strip_prefix(margin).unwrap_or_else(|| {
            let message = "this line does not start with the margin of its block";
            let error = Diagnostic::error("cove::lex::literal_margin", line, message);
            self.report(
                error.help("the margin is the spaces and tabs before the closing `\"\"\"`"),
            );
            text
        })
    }
}
