//! Source text to syntax trees.
//!
//! Parsing always gives a tree, and adds what is wrong with it to a list of diagnostics. It takes
//! time in proportion to the text, whatever that is.

pub mod ast;
mod control;
mod cursor;
mod expr;
mod highlight;
mod items;
mod lexer;
mod literal;
mod parser;
mod string;
mod token;
mod types;

pub(crate) use cursor::{OpenCall, is_name, names_in, open_call};
pub use highlight::{Class, classify};
pub use literal::DURATION_UNITS;
pub use token::RESERVED_WORDS;

use crate::diagnostic::Diagnostic;
use crate::source::{SourceId, Span};
use parser::Parser;

/// How deeply brackets, blocks, holes and prefix operators may nest.
pub const MAX_NESTING: usize = 256;
/// How many operators, method calls or `else if`s may follow each other.
pub const MAX_CHAIN: usize = 2_000;
/// After this many errors, the rest of a source is not worth reading.
const MAX_ERRORS: usize = 100;

/// Who wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    User,
    /// A function may lack a body, and may be named by a reserved word. Most are never called, so
    /// a body of several lines is left empty, for [`parse_body`].
    Library,
    /// Text that is typed at a prompt may write an element as `a[i]`.
    Debugger,
}

/// Parses a whole file.
pub fn parse_file(
    source: SourceId,
    text: &str,
    dialect: Dialect,
    diagnostics: &mut Vec<Diagnostic>,
) -> ast::File {
    let mut parser = Parser::new(source, text, dialect);
    let file = parser.file();
    diagnostics.extend(parser.into_errors());
    file
}

/// Parses the block at `span`, which the parse of a library file has passed over.
pub(crate) fn parse_body(
    span: Span,
    text: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ast::Block> {
    let text = &text[..span.end as usize];
    let mut parser = Parser::starting_at(span.source, text, span.start as usize, Dialect::User);
    let block = parser.block().ok();
    diagnostics.extend(parser.into_errors());
    block
}

/// A text that starts with `{`, read as one block.
pub(crate) struct LoneBlock {
    pub block: ast::Block,
    pub errors: Vec<Diagnostic>,
    /// Nothing is left after the block.
    pub is_all: bool,
    /// The text's last character is a token, and not part of a string or a comment.
    pub is_sealed: bool,
}

pub(crate) fn parse_lone_block(source: SourceId, text: &str) -> LoneBlock {
    let mut parser = Parser::new(source, text, Dialect::User);
    let empty = ast::Block { statements: Vec::new(), span: parser.span() };
    let block = parser.block().unwrap_or(empty);
    let (is_all, last) = (parser.at(token::Kind::End), parser.previous());
    let is_sealed = last.kind == token::Kind::CloseBrace && last.end as usize == text.len();
    LoneBlock { block, errors: parser.into_errors(), is_all, is_sealed }
}

/// Parses an expression, or several statements, as the inside of a block.
pub fn parse_statements(
    source: SourceId,
    text: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> ast::Block {
    let mut parser = Parser::new(source, text, Dialect::Debugger);
    let block = parser.loose_statements(None);
    diagnostics.extend(parser.into_errors());
    block
}

/// Parses what was typed at a prompt: uses, items and statements in any order.
pub fn parse_entry(source: SourceId, text: &str, diagnostics: &mut Vec<Diagnostic>) -> ast::Entry {
    let mut parser = Parser::new(source, text, Dialect::Debugger);
    let mut file = ast::File::default();
    let block = parser.loose_statements(Some(&mut file));
    diagnostics.extend(parser.into_errors());
    ast::Entry { uses: file.uses, items: file.items, block }
}

/// Whether `text` is the start of an entry that further lines could complete.
pub fn is_incomplete(text: &str) -> bool {
    let mut parser = Parser::new(SourceId(0), text, Dialect::Debugger);
    parser.loose_statements(Some(&mut ast::File::default()));
    parser.wants_more()
}
