//! The Cove compiler: source text to typed register IR with debug tables.
//!
//! The stages are syntax, resolution, checking (to [`hir`]), lowering and optimisation (to
//! [`ir`]). All of them extend one append-only [`Program`].
//!
//! This crate knows neither how IR runs nor the file system: it is handed sources.

#![forbid(unsafe_code)]

pub mod analysis;
mod check;
pub mod defs;
pub mod diagnostic;
mod edit;
pub mod event;
pub mod flow;
pub mod hir;
pub mod id;
mod index;
pub mod ir;
pub mod layout;
mod library;
pub mod lower;
mod naming;
mod optimise;
mod package;
mod program;
mod query;
pub mod report;
mod resolve;
pub mod source;
pub mod syntax;
pub mod types;
mod visible;

pub use check::{CheckedSnippet, Snippet, Variable};
pub use edit::{Edit, Entered, Likeness, Successor, follow, runs};
pub use library::{Library, LibraryFile};
pub use package::{ModuleSources, PackageSources};
pub use program::Program;
pub use query::{CallKind, CallPlace, Description, StatementPlace};

/// An identifier, cheap to copy around.
pub type Name = std::rc::Rc<str>;
