//! The Cove library.

pub mod hosts;
