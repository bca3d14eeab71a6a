//! `cove dap`: the Debug Adapter Protocol, on standard input and output.
//!
//! The adapter is a front end like the terminal. It turns each request into a question for the
//! `std.debug` session, and the session's answers and replies into responses and events. It decides
//! nothing about where the program stops.
//!
//! Each module uses only those in the rows below its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `server` | Runs sessions, and is their front end. |
//! | `requests` | Handles each request. |
//! | `edits`, `stops` | Passes saved edits to the session, and news of stops to the client. |
//! | `breakpoints` | Keeps the session's breakpoints the same as the client's. |
//! | `adapter` | Holds what the rows above share, and puts questions to the session. |
//! | `settings`, `positions`, `groups`, `inbox` | One part of that state each. |
//! | `targets`, `files`, `clients`, `wire` | What to run, the files on disk, the editors, the bytes. |
//! | `drift` | Compares two versions of a text. |

mod adapter;
mod breakpoints;
mod clients;
mod drift;
mod edits;
mod files;
mod groups;
mod inbox;
mod positions;
mod requests;
mod server;
mod settings;
mod stops;
mod targets;
mod wire;

pub use server::{dap, serve_attached};
