//! `cove lsp`: the Language Server Protocol, on standard input and output.
//!
//! What is known of Cove is in [`cove_lang::analysis`]. This keeps track of the editor's documents,
//! and turns spans into its positions. One thread answers every message in order, and checks function
//! bodies, a few at a time, while none is waiting.
//!
//! Each module uses only those in the rows below its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `server` | Reads messages, and hands each to its handler. |
//! | `reading`, `writing`, `running` | The requests about names, edits, and what can be run. |
//! | `problems` | Publishes diagnostics. |
//! | `workspace` | Which documents are open, and which package each is in. |
//! | `project` | One package, kept the same as its documents and its files. |
//! | `library`, `text`, `uris` | The library as files; positions in a text; paths. |

mod library;
mod problems;
mod project;
mod reading;
mod running;
mod server;
mod text;
mod uris;
mod workspace;
mod writing;

pub use server::lsp;

/// A result, or why a request cannot be met.
type Answer<T> = Result<T, String>;
