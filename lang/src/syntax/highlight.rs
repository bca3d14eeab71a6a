//! Sorts any text, finished or not, into the classes that a prompt colours.

use super::lexer::lex;
use super::token::Kind;
use crate::source::SourceId;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Keyword,
    /// A number, a duration, a code point, `true` or `false`.
    Constant,
    /// The quotes and text of a string, and the braces of its holes.
    String,
    Comment,
    /// A name that starts with a capital.
    Type,
}

/// The ranges of bytes that have a class, in order and without overlap.
pub fn classify(text: &str) -> Vec<(Range<usize>, Class)> {
    let lexed = lex(SourceId(0), text, 0, false);
    let range = |start: u32, end: u32| start as usize..end as usize;
    let mut classes = Vec::new();
    let mut previous = Kind::End;
    for token in &lexed.tokens {
        let range = range(token.start, token.end);
        let is_member = std::mem::replace(&mut previous, token.kind) == Kind::Dot;
        let class = match token.kind {
            Kind::Number | Kind::CodePoint | Kind::True | Kind::False => Class::Constant,
            Kind::OpenQuote(_) | Kind::Text | Kind::CloseQuote => Class::String,
            Kind::OpenHole | Kind::CloseHole => Class::String,
            Kind::Ident if text[range.clone()].starts_with(char::is_uppercase) => Class::Type,
            kind if kind.is_reserved() && !is_member => Class::Keyword,
            _ => continue,
        };
        classes.push((range, class));
    }
    let comments = lexed.comments.iter().map(|comment| comment.span);
    classes.extend(comments.map(|span| (range(span.start, span.end), Class::Comment)));
    classes.sort_by_key(|(range, _)| range.start);
    classes
}
