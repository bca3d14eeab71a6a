//! The Cove library: its source, the primitives under the debugger, and the Rust side of the host modules.
//!
//! It knows nothing of terminals or editors.

#![forbid(unsafe_code)]

pub mod hosts;
mod library;
pub mod monitor;
pub mod package;
mod plan;
pub mod recording;
mod trace;

pub use library::library;
pub use monitor::PRIMITIVES;
pub use plan::Plan;
pub use trace::fault_trace;
