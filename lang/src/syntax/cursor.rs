//! What the tokens alone say about a place in unfinished text.

use super::lexer::lex;
use super::token::{Kind, Token};
use crate::source::SourceId;
use std::ops::Range;

/// A call whose `)` has not been written by the end of a text.
pub(crate) struct OpenCall<'a> {
    /// Where the last name of the callee starts.
    pub callee: u32,
    /// The label of each argument so far. The last is the one that is being written.
    pub labels: Vec<Option<&'a str>>,
    /// Nothing of that last argument is there yet.
    pub is_at_argument: bool,
}

/// The innermost call that is open at the end of `text`, unless a block has begun inside it.
pub(crate) fn open_call(text: &str) -> Option<OpenCall<'_>> {
    let mut tokens = lex(SourceId(0), text, 0, false).tokens;
    tokens.retain(|token| token.start < token.end);
    // For each open bracket, the index of the token that starts each of its members.
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace | Kind::OpenHole => {
                open.push(vec![index + 1]);
            }
            Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace | Kind::CloseHole => {
                open.pop();
            }
            Kind::Comma => open.last_mut().into_iter().for_each(|starts| starts.push(index + 1)),
            _ => {}
        }
    }
    let opener = |starts: &[usize]| tokens[starts[0] - 1].kind;
    let outwards = open.iter().rev().take_while(|starts| opener(starts) != Kind::OpenBrace);
    let (starts, callee) = outwards
        .filter(|starts| opener(starts) == Kind::OpenParen)
        .find_map(|starts| Some((starts, callee(&tokens[..starts[0] - 1])?)))?;
    let label = |&start: &usize| match tokens[start..] {
        [name, Token { kind: Kind::Colon, .. }, ..] => Some(&text[range(name)]),
        _ => None,
    };
    let is_at_argument = starts.last() == Some(&tokens.len());
    Some(OpenCall { callee, labels: starts.iter().map(label).collect(), is_at_argument })
}

/// Where the name starts that `tokens` end in, apart from any type arguments.
fn callee(tokens: &[Token]) -> Option<u32> {
    let mut angles = 0;
    for (index, token) in tokens.iter().enumerate().rev() {
        match token.kind {
            Kind::Greater => angles += 1,
            Kind::Less if angles > 0 => angles -= 1,
            _ if angles > 0 => {}
            kind => {
                let is_member = index > 0 && tokens[index - 1].kind == Kind::Dot;
                return (kind == Kind::Ident || is_member).then_some(token.start);
            }
        }
    }
    None
}

/// Where `name` is written in `text`, outside comments and the text of strings.
pub(crate) fn names_in(text: &str, name: &str) -> Vec<Range<usize>> {
    let tokens = lex(SourceId(0), text, 0, false).tokens.into_iter();
    tokens.filter(|it| it.kind == Kind::Ident && text[range(*it)] == *name).map(range).collect()
}

/// Whether a declaration could have this name.
pub(crate) fn is_name(text: &str) -> bool {
    !names_in(text, text).is_empty()
}

fn range(token: Token) -> Range<usize> {
    token.start as usize..token.end as usize
}
