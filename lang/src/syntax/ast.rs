//! Source as it was written, before any name is resolved.
//!
//! Invariants:
//! - A tree that came with an error holds what could be read, with `Error` nodes for the rest. It
//!   may be resolved and checked, for an editor, but is never lowered.
//! - Literals are decoded: escapes, margins and the line joining of `html` blocks are done with.
//! - Parentheses leave no node, but the span of an expression includes its own.

use crate::Name;
pub use crate::hir::{BinaryOp, UnaryOp};
use crate::source::Span;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct File {
    pub uses: Vec<Use>,
    pub items: Vec<Item>,
}

/// What was typed at a prompt. A named `fn` at its top level is an item, not a statement.
#[derive(Clone, Debug)]
pub struct Entry {
    pub uses: Vec<Use>,
    pub items: Vec<Item>,
    pub block: Block,
}

#[derive(Clone, Debug)]
pub struct Use {
    /// Never empty.
    pub path: Vec<Ident>,
    /// The path alone.
    pub span: Span,
}

/// What may stand before a declaration.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub doc: Option<String>,
    pub exported: bool,
    pub is_test: bool,
    pub opaque: bool,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub header: Header,
    pub kind: ItemKind,
    /// From the first modifier to the end, without the doc comment.
    pub span: Span,
    /// A syntax error ended it early, so it may lack parameters, fields or cases.
    pub is_cut_short: bool,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    Function(Function),
    Struct(Struct),
    Enum(Enum),
    Trait(Trait),
    Impl(Impl),
    Alias(Alias),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Ident,
    pub is_async: bool,
    pub generics: Vec<Generic>,
    pub receiver: Option<Receiver>,
    /// Those after the receiver.
    pub params: Vec<Param>,
    pub result: Option<Type>,
    /// Missing only in a trait, in library source, and after an error.
    pub body: Option<Rc<Block>>,
    /// The parser skipped some of its text.
    pub has_gaps: bool,
}

#[derive(Clone, Debug)]
pub struct Generic {
    pub name: Ident,
    pub bounds: Vec<Ident>,
}

#[derive(Clone, Copy, Debug)]
pub struct Receiver {
    pub is_var: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// May be `_`, as may the names of `let` and `for`.
    pub name: Ident,
    pub is_var: bool,
    /// For a variadic, the type of one element.
    pub ty: Option<Type>,
    pub variadic: bool,
    pub default: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub name: Ident,
    pub generics: Vec<Generic>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub doc: Option<String>,
    pub name: Ident,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Ident,
    pub generics: Vec<Generic>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub doc: Option<String>,
    pub name: Ident,
    pub payload: Vec<Type>,
}

#[derive(Clone, Debug)]
pub struct Trait {
    pub name: Ident,
    /// Each is a function without type parameters.
    pub methods: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Impl {
    pub trait_name: Option<Ident>,
    pub type_name: Ident,
    /// Only for the reader: the parameters in scope are those of the type's declaration.
    pub generics: Vec<Generic>,
    /// Of any kind: the resolver refuses those that are not functions.
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub name: Ident,
    pub generics: Vec<Generic>,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// Where a type could not be read.
    Error,
    /// `()`.
    Unit,
    Dyn(Ident),
    /// A path, never empty, and its type arguments.
    Named(Vec<Ident>, Vec<Type>),
    Function {
        is_async: bool,
        params: Vec<Type>,
        result: Option<Box<Type>>,
    },
}

#[derive(Clone, Debug)]
pub struct Block {
    /// The last is the tail, if it is an expression.
    pub statements: Vec<Statement>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Let {
        is_var: bool,
        name: Ident,
        ty: Option<Box<Type>>,
        value: Expr,
    },
    /// A local `fn`. It has a body and no receiver.
    Function(Box<Function>),
    Expr(Expr),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Where an operand could not be read.
    Error,
    Unit,
    Bool(bool),
    /// A code point is one too.
    Int(i64),
    Float(f64),
    /// In nanoseconds.
    Duration(i64),
    String(Vec<Piece>),
    /// `html"..."`.
    Tagged(Ident, Vec<Piece>),
    /// `self` is a name like any other.
    Name(Name),
    Array(Vec<Expr>),
    /// `x.y`, whatever `x` turns out to be.
    Member(Box<Expr>, Ident),
    Call(Box<Call>),
    Try(Box<Expr>),
    Await(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Range {
        start: Box<Expr>,
        end: Box<Expr>,
        inclusive: bool,
    },
    /// The target is a chain of `Member`s on a `Name`. The operator is that of `+=` and its kin.
    Assign(Box<Expr>, Option<BinaryOp>, Box<Expr>),
    Block(Block),
    /// An `else if` is an `else` whose block holds only that `if`, and has its span.
    If(Box<Expr>, Box<Block>, Option<Box<Block>>),
    Match(Box<Expr>, Vec<Arm>),
    For(Ident, Box<Expr>, Box<Block>),
    While(Box<Expr>, Box<Block>),
    Scope(Ident, Box<Block>),
    Return(Option<Box<Expr>>),
    Break(Option<Box<Expr>>),
    Continue,
    Lambda(Box<Lambda>),
}

/// A part of a string literal. No text is empty, and no two texts are adjacent.
#[derive(Clone, Debug)]
pub enum Piece {
    Text(Name),
    Hole(Expr),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Expr,
    pub type_args: Vec<Type>,
    pub args: Vec<Argument>,
    /// A `Lambda` without parameters.
    pub trailing: Option<Expr>,
}

/// The name of the method that a debugger's `a[i]` calls.
pub const INDEXING: &str = "[]";

#[derive(Clone, Debug)]
pub struct Argument {
    pub label: Option<Ident>,
    pub is_var: bool,
    pub spread: bool,
    pub value: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Lambda {
    pub is_async: bool,
    pub params: Vec<Param>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Wildcard,
    /// A lone name that does not start with a capital.
    Bind(Name),
    /// A literal, or `-` and an operand.
    Equals(Expr),
    /// A path that ends in the case's name, and its sub-patterns.
    Case(Vec<Ident>, Vec<Pattern>),
}
