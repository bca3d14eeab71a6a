//! Going back: a log of what the host said, and checkpoints to replay it from.
//!
//! This is only the mechanism. It offers "restore the checkpoint before this moment", and masks
//! offer "run to this moment"; everything else about time travel is Cove.
//!
//! Invariants:
//! - In the past the host is not called, so nothing happens twice. A call that is not the one in the log
//!   stops the run.
//! - A change made by a debugger pins a checkpoint. A replay that reaches its moment restores it
//!   instead of making the change again.
//! - When checkpoints are taken shows in nothing but how long a rewind takes.

mod checkpoints;
mod entries;
mod log;
mod pace;
mod store;
mod thinning;

pub(crate) use checkpoints::Checkpoints;
pub(crate) use log::Log;

/// Why a run cannot be changed where it stands.
pub enum Refusal {
    /// It is in the past, and has since called the operation of this name, whose effect lasts.
    LastingEffect(String),
    /// It is in the past, where it waits for an answer that it has since told the host not to give.
    Abandoned,
    /// It is between a write and the event that reports it.
    MidWrite,
}
