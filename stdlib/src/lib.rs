//! The Cove library: its source, the primitives under it, and the Rust side of the host modules.
//!
//! It knows nothing of terminals or editors.

pub mod hosts;
mod library;
pub mod monitor;
pub mod package;
mod plan;
mod primitives;
mod trace;

pub use library::library;
pub use plan::Plan;
pub use primitives::primitives;
pub use trace::fault_trace;
