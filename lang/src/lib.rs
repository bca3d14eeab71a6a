//! The Cove compiler: source text to typed register IR with debug tables.
//!
//! The stages are syntax, resolution, checking (to [`hir`]), lowering and optimisation (to
//! [`ir`]). All of them extend one append-only [`Program`].
//!
//! This crate knows neither how IR runs nor the file system: it is handed sources.

pub mod defs;
pub mod diagnostic;
pub mod event;
pub mod hir;
pub mod id;
pub mod ir;
pub mod layout;
mod library;
pub mod lower;
mod naming;
mod optimise;
mod program;
pub mod report;
pub mod source;
pub mod syntax;
pub mod types;

pub use library::{Library, LibraryFile};
pub use program::{ModuleSources, PackageSources, Program};

/// An identifier, cheap to copy around.
pub type Name = std::rc::Rc<str>;
