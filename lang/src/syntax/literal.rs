//! What numbers, code points and escapes mean.

use super::ast::ExprKind;
use super::parser::Parser;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// The units of a duration, each with its length in nanoseconds.
pub const DURATION_UNITS: [(&str, i64); 6] = [
    ("ns", 1),
    ("us", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

impl Parser<'_> {
    pub fn number(&mut self) -> ExprKind {
        let span = self.advance();
        number(self.slice(span)).unwrap_or_else(|(code, message)| {
            self.report(Diagnostic::error(code, span, message));
            ExprKind::Int(0)
        })
    }

    pub fn code_point(&mut self) -> ExprKind {
        let span = self.advance();
        let mut text = String::new();
        self.unescape(Span { start: span.start + 1, end: span.end - 1, ..span }, &mut text);
        let mut scalars = text.chars();
        let (code, message) = match (scalars.next(), scalars.next()) {
            (Some(scalar), None) => return ExprKind::Int(scalar as i64),
            (None, _) => ("cove::lex::empty_code_point", "there is no code point between these"),
            _ => ("cove::lex::code_point_is_not_one_scalar", "this is more than one code point"),
        };
        self.report(Diagnostic::error(code, span, message).help("a string is written with `\"`"));
        ExprKind::Int(0)
    }

    /// Adds the text at `span` to `out`, with each escape replaced by what it stands for.
    pub fn unescape(&mut self, span: Span, out: &mut String) {
        let mut rest = self.slice(span);
        while let Some((plain, escape)) = rest.split_once('\\') {
            out.push_str(plain);
            if let Some(next_line) = escape.strip_prefix('\n') {
                rest = next_line.trim_start_matches([' ', '\t']);
                continue;
            }
            let (length, scalar) = escaped(escape);
            rest = &escape[length..];
            out.push(scalar.unwrap_or(char::REPLACEMENT_CHARACTER));
            if scalar.is_none() {
                let end = span.end - rest.len() as u32;
                self.report(bad_escape(
                    escape,
                    Span { start: end - length as u32 - 1, end, ..span },
                ));
            }
        }
        out.push_str(rest);
    }
}

fn number(text: &str) -> Result<ExprKind, (&'static str, String)> {
    let (radix, body) = match text.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0b", body)) => (2, body),
        _ => (10, text),
    };
    let body = if body.contains('_') { &body.replace('_', "") } else { body };
    let (digits, suffix) =
        body.split_at(body.find(|c: char| !c.is_digit(radix)).unwrap_or(body.len()));
    let unit = DURATION_UNITS.iter().find(|(name, _)| *name == suffix);
    let value = i64::from_str_radix(digits, radix).ok();
    let invalid = |message: &str| Err(("cove::lex::invalid_number_suffix", message.into()));
    match unit {
        _ if digits.is_empty() => invalid("this number has no digits"),
        None if suffix.is_empty() => value.map(ExprKind::Int).ok_or_else(|| {
            ("cove::lex::integer_out_of_range", format!("an `Int` is at most {}", i64::MAX))
        }),
        Some(&(name, nanoseconds)) => {
            let duration = value.and_then(|count| count.checked_mul(nanoseconds));
            duration.map(ExprKind::Duration).ok_or_else(|| {
                let message = format!("a `Duration` is at most {}{name}", i64::MAX / nanoseconds);
                ("cove::lex::duration_out_of_range", message)
            })
        }
        None => match body.parse() {
            Ok(float) if radix == 10 => Ok(ExprKind::Float(float)),
            _ if suffix.starts_with('.') => invalid("a number with a fraction takes no suffix"),
            _ => invalid("a number's suffix must be `ns`, `us`, `ms`, `s`, `m` or `h`"),
        },
    }
}

/// The length of the escape that `text` follows a `\` with, and its meaning if it has one.
fn escaped(text: &str) -> (usize, Option<char>) {
    if let Some(inside) = text.strip_prefix("u{") {
        let digits = inside.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let closed = inside[digits..].starts_with('}');
        let value = u32::from_str_radix(&inside[..digits], 16).ok();
        let scalar = value.filter(|_| closed && digits <= 6).and_then(char::from_u32);
        return ("u{".len() + digits + usize::from(closed), scalar);
    }
    match text.chars().next() {
        Some(same @ ('\\' | '"' | '\'' | '{' | '}')) => (1, Some(same)),
        Some('n') => (1, Some('\n')),
        Some('t') => (1, Some('\t')),
        Some('r') => (1, Some('\r')),
        Some('0') => (1, Some('\0')),
        other => (other.map_or(0, char::len_utf8), None),
    }
}

fn bad_escape(text: &str, span: Span) -> Diagnostic {
    if text.starts_with('u') {
        Diagnostic::error("cove::lex::invalid_unicode_escape", span, "this names no code point")
            .help(
                r"write one to six hex digits, as in `\u{1F600}`: at most 10FFFF, and no surrogate",
            )
    } else {
        Diagnostic::error("cove::lex::unknown_escape", span, "unknown escape")
            .help(r#"the escapes are \\ \" \' \n \t \r \0 \{ \} and \u{...}"#)
    }
}
