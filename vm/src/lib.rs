//! The Cove virtual machine.

pub mod host;
