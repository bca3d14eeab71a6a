//! The Cove library: its source, the primitives under it, and the Rust side of the host modules.
//!
//! It knows nothing of terminals or editors.

pub mod hosts;
mod library;
pub mod package;
mod primitives;
mod trace;

pub use library::library;
pub use primitives::PRIMITIVES;
pub use trace::fault_trace;
