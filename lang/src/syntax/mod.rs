//! Source text to syntax trees.
//!
//! Parsing always gives a tree, and adds what is wrong with it to a list of diagnostics.

pub mod ast;

use crate::diagnostic::Diagnostic;
use crate::source::SourceId;

/// Who wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    User,
    /// A function may lack a body, and may be named by a reserved word.
    Library,
}

/// Parses a whole file.
pub fn parse_file(
    _source: SourceId,
    _text: &str,
    _dialect: Dialect,
    _diagnostics: &mut Vec<Diagnostic>,
) -> ast::File {
    unimplemented!()
}

/// Parses an expression, or several statements, as the inside of a block.
pub fn parse_statements(
    _source: SourceId,
    _text: &str,
    _diagnostics: &mut Vec<Diagnostic>,
) -> ast::Block {
    unimplemented!()
}

/// Parses what was typed at a prompt: uses, items and statements in any order.
pub fn parse_entry(
    _source: SourceId,
    _text: &str,
    _diagnostics: &mut Vec<Diagnostic>,
) -> ast::Entry {
    unimplemented!()
}

/// Whether `text` is the start of an entry that further lines could complete.
pub fn is_incomplete(_text: &str) -> bool {
    unimplemented!()
}
