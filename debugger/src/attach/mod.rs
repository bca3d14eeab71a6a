//! `cove run --attachable` and `cove attach`.
//!
//! The session runs in the program's process, where the program and its history are. What crosses the
//! socket is a front end's conversation: the terminal's requests and replies, or an editor's messages.
//!
//! Invariant: however a client leaves, the program goes on from its present as if none had come.

mod client;
mod program;
pub mod socket;

pub use client::attach;
pub use program::run_attachable;

use cove_stdlib::monitor::front_end::{Prompt, Reply, Request};
use serde::{Deserialize, Serialize};

/// From a program to a terminal.
#[derive(Serialize, Deserialize)]
enum Downward {
    Prompt(Prompt),
    Reply(Reply),
    /// What a policy has printed.
    Text(String),
}

#[derive(Serialize, Deserialize)]
enum Upward {
    /// In answer to a prompt.
    Request(Request),
    /// Typed while the program runs.
    Aside(Request),
    /// Ctrl-C.
    Interrupt,
}
