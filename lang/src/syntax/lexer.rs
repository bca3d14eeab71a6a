//! Text to tokens, in one pass and without recursion.
//!
//! A string literal becomes a flat run: `OpenQuote`, then `Text`s and holes, then `CloseQuote`. A
//! hole is ordinary tokens between `OpenHole` and `CloseHole`. What a literal means is left to
//! the parser.
//!
//! Invariant: the last token is `End`, and tokens start and end on character boundaries.

use super::MAX_ERRORS;
use super::token::{Form, Kind, Token};
use crate::diagnostic::Diagnostic;
use crate::source::{SourceId, Span};
use logos::Logos;
use std::ops::Range;

#[derive(Default)]
pub struct Lexed {
    pub tokens: Vec<Token>,
    pub comments: Vec<Comment>,
    pub errors: Vec<Diagnostic>,
    /// The text ended inside a string, a hole or a comment.
    pub cut_short: bool,
}

#[derive(Clone, Copy)]
pub struct Comment {
    pub span: Span,
    pub is_doc: bool,
    /// The index of the next token.
    pub before: usize,
}

/// Reads `text` from `start`. An `outline` leaves out the inside of each function's body.
pub fn lex(source: SourceId, text: &str, start: usize, outline: bool) -> Lexed {
    let capacity = (text.len() - start) / if outline { 16 } else { 4 };
    let out = Lexed { tokens: Vec::with_capacity(capacity), ..Lexed::default() };
    let mut code = Kind::lexer(text);
    code.bump(start);
    let mut lexer =
        Lexer { source, text, code, holes: Vec::new(), starts_line: true, outline, out };
    lexer.run();
    lexer.out
}

/// If the brace before `start` opens a function's body and ends its line, the bytes up to the brace
/// that closes it. This goes by indentation, which only the library's source can be trusted to keep.
fn body_length(text: &str, start: usize) -> Option<usize> {
    let (line, rest) = (text[..start].rsplit('\n').next()?, &text[start..]);
    let header = line.trim_start();
    if !rest.starts_with('\n')
        || !["fn ", "export fn ", ") "].iter().any(|it| header.starts_with(it))
    {
        return None;
    }
    let indentation = &line[..line.len() - header.len()];
    let mut lines = rest.match_indices('\n').map(|(end, _)| end + 1);
    lines.find(|&at| rest[at..].strip_prefix(indentation).is_some_and(|it| it.starts_with('}')))
}

struct Lexer<'a> {
    source: SourceId,
    text: &'a str,
    code: logos::Lexer<'a, Kind>,
    /// The holes that we are inside, outermost first.
    holes: Vec<Hole>,
    starts_line: bool,
    outline: bool,
    out: Lexed,
}

#[derive(Clone, Copy)]
struct Literal {
    form: Form,
    start: usize,
    /// It has had its one error.
    broken: bool,
}

struct Hole {
    literal: Literal,
    start: usize,
    open_braces: usize,
}

impl Lexer<'_> {
    fn run(&mut self) {
        while let Some(found) = self.code.next() {
            let range = self.code.span();
            match found {
                Ok(Kind::LineBreak) => self.starts_line = true,
                Ok(Kind::LineComment) => self.line_comment(range.start),
                Ok(Kind::BlockComment) => self.block_comment(range.start),
                Ok(Kind::CodePoint) => self.code_point(range.start),
                Ok(Kind::OpenQuote(_)) => self.open_quote(range.start),
                Ok(kind @ (Kind::OpenBrace | Kind::CloseBrace)) => self.brace(kind, range),
                Ok(kind) => self.push(kind, range),
                Err(()) => self.unexpected(range),
            }
        }
        if let Some(hole) = self.holes.first() {
            let span = self.span(hole.start..hole.start + 1);
            let code = "cove::lex::unterminated_interpolation";
            let error = Diagnostic::error(code, span, "this hole is never closed");
            self.cut_short(error.help("close it with `}`, or write `\\{` for a plain brace"));
        }
        // An error at the end of the input is shown after the last thing written.
        let end = self.out.tokens.last().map_or(0, |token| token.end as usize);
        self.starts_line = true;
        self.push(Kind::End, end..end);
    }

    fn push(&mut self, kind: Kind, range: Range<usize>) {
        let starts_line = std::mem::take(&mut self.starts_line);
        let (start, end) = (range.start as u32, range.end as u32);
        self.out.tokens.push(Token { kind, starts_line, start, end });
    }

    fn span(&self, range: Range<usize>) -> Span {
        Span { source: self.source, start: range.start as u32, end: range.end as u32 }
    }

    fn skip_to(&mut self, offset: usize) {
        self.code.bump(offset - self.code.span().end);
    }

    fn report(&mut self, error: Diagnostic) {
        if self.out.errors.len() < MAX_ERRORS {
            self.out.errors.push(error);
        }
    }

    /// Reports a construct that swallowed the rest of the text, and so explains any later error.
    fn cut_short(&mut self, error: Diagnostic) {
        self.out.errors.retain(|earlier| earlier.span.start < error.span.start);
        self.out.cut_short = true;
        self.report(error);
    }

    fn unexpected(&mut self, range: Range<usize>) {
        const CODE: &str = "cove::lex::unexpected_character";
        let span = self.span(range.clone());
        if let Some(last) = self.out.errors.last_mut()
            && (last.code, last.span.end) == (CODE, span.start)
        {
            last.span.end = span.end;
            return;
        }
        let found = self.text[range.start..].chars().next().unwrap_or_default();
        let message = if found.is_ascii_graphic() || found.is_alphanumeric() {
            format!("unexpected character `{found}`")
        } else {
            format!("unexpected character U+{:04X}", found as u32)
        };
        let help = match found {
            ';' => Some("a statement needs no terminator"),
            '&' | '|' => {
                Some("the logical operators are `&&` and `||`; bits have methods on `Int`")
            }
            '#' => Some("a comment starts with `//`"),
            '‘' | '’' | '“' | '”' => {
                Some("an editor has curled this quote: write a straight one")
            }
            _ if found.is_whitespace() => Some("it only looks like a space: write a plain one"),
            _ if found.is_alphabetic() => Some("a name is ASCII letters, digits and `_`"),
            _ => None,
        };
        let help = help.map(String::from);
        self.report(Diagnostic { help, ..Diagnostic::error(CODE, span, message) });
    }

    fn line_comment(&mut self, start: usize) {
        let rest = &self.text[start..];
        let length = match self.holes.last() {
            None => rest.find('\n'),
            // Braces alone decide where a hole ends, so its end is also the comment's.
            Some(hole) => {
                let mut open = hole.open_braces as isize;
                rest.bytes().position(|byte| {
                    open += isize::from(byte == b'{') - isize::from(byte == b'}');
                    byte == b'\n' || open < 0
                })
            }
        };
        let is_doc = rest.starts_with("///") && !rest.starts_with("////");
        self.comment(start..start + length.unwrap_or(rest.len()), is_doc);
    }

    fn block_comment(&mut self, start: usize) {
        let (mut at, mut depth) = (start + 2, 1);
        while depth > 0 {
            match self.text.as_bytes()[at..] {
                [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
                [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
                [byte, ..] => {
                    self.starts_line |= byte == b'\n';
                    at += 1;
                }
                [] => {
                    let code = "cove::lex::unterminated_block_comment";
                    let span = self.span(start..start + 2);
                    let error = Diagnostic::error(code, span, "this comment is never closed");
                    self.cut_short(error.help("comments nest, so each `/*` needs its own `*/`"));
                    break;
                }
            }
        }
        self.comment(start..at, false);
    }

    fn comment(&mut self, range: Range<usize>, is_doc: bool) {
        self.skip_to(range.end);
        let before = self.out.tokens.len();
        self.out.comments.push(Comment { span: self.span(range), is_doc, before });
    }

    fn code_point(&mut self, start: usize) {
        let mut at = start + 1;
        loop {
            match self.text.as_bytes()[at..] {
                [b'\'', ..] => break self.push(Kind::CodePoint, start..at + 1),
                [b'\n', b'\'', ..] if at == start + 1 => at += 1,
                [] | [b'\n', ..] => {
                    let code = "cove::lex::unterminated_code_point";
                    let span = self.span(start..at);
                    self.report(Diagnostic::error(
                        code,
                        span,
                        "this code point has no closing `'`",
                    ));
                    return self.skip_to(at);
                }
                [b'\\', b'\\' | b'\'', ..] => at += 2,
                _ => at += 1,
            }
        }
        self.skip_to(at + 1);
    }

    fn brace(&mut self, kind: Kind, range: Range<usize>) {
        if let Some(hole) = self.holes.pop_if(|h| kind == Kind::CloseBrace && h.open_braces == 0) {
            self.push(Kind::CloseHole, range.clone());
            return self.string_text(hole.literal, range.end);
        }
        match self.holes.last_mut() {
            Some(hole) if kind == Kind::OpenBrace => hole.open_braces += 1,
            Some(hole) => hole.open_braces -= 1,
            None => {}
        }
        self.push(kind, range.clone());
        if self.outline && kind == Kind::OpenBrace {
            self.code.bump(body_length(self.text, range.end).unwrap_or(0));
        }
    }

    fn open_quote(&mut self, start: usize) {
        let (form, end) = match self.text[start..].strip_prefix("\"\"\"") {
            None => (Form::Plain, start + 1),
            Some(rest) => match rest.trim_start_matches([' ', '\t']) {
                body if body.starts_with('\n') => (Form::Block, self.text.len() - body.len()),
                _ => (Form::OneLine, start + 3),
            },
        };
        self.push(Kind::OpenQuote(form), start..end);
        self.string_text(Literal { form, start, broken: false }, end);
    }

    /// Reads from `start` to the next hole or to the end of the literal.
    fn string_text(&mut self, mut literal: Literal, start: usize) {
        let bytes = self.text.as_bytes();
        let run = |from: usize, is_part: fn(&u8) -> bool| {
            from + bytes[from..].iter().take_while(|byte| is_part(byte)).count()
        };
        let mut at = start;
        let (kind, range) = loop {
            match (&bytes[at..], literal.form) {
                ([b'{', ..], _) => break (Kind::OpenHole, at..at + 1),
                ([b'"', ..], Form::Plain) => break (Kind::CloseQuote, at..at + 1),
                ([b'"', b'"', b'"', ..], Form::Block) => break (Kind::CloseQuote, at..at + 3),
                ([b'"', b'"', b'"', ..], Form::OneLine) => {
                    let end = run(at, |&byte| byte == b'"');
                    break (Kind::CloseQuote, end - 3..end);
                }
                ([b'\\', b'u', b'{', ..], _) => at += 3,
                ([b'\\', b'\\' | b'"' | b'{', ..], _) => at += 2,
                ([b'\n', ..], Form::OneLine) if !literal.broken => {
                    literal.broken = true;
                    let code = "cove::lex::one_line_literal_newline";
                    let message = "a `\"\"\"` literal that starts with text must end on its line";
                    let error = Diagnostic::error(code, self.span(literal.start..at), message);
                    self.report(error.help("for several lines, start the text on the next line"));
                }
                ([], _) => {
                    if !literal.broken {
                        let code = "cove::lex::unterminated_string";
                        let span = self.span(literal.start..literal.start + 1);
                        self.cut_short(Diagnostic::error(
                            code,
                            span,
                            "this string is never closed",
                        ));
                    }
                    break (Kind::CloseQuote, at..at);
                }
                _ => at = run(at + 1, |byte| !matches!(byte, b'{' | b'"' | b'\\' | b'\n')),
            }
        };
        if start < range.start {
            self.push(Kind::Text, start..range.start);
        }
        if kind == Kind::OpenHole {
            self.holes.push(Hole { literal, start: range.start, open_braces: 0 });
        }
        self.skip_to(range.end);
        self.push(kind, range);
    }
}
