//! The prelude's functions that have no body, apart from those that are instructions and those that
//! the VM's scheduler supplies.
//!
//! Invariant: no argument aborts the process. What might be huge is measured before it is built, so a
//! result that could never fit is the out-of-memory fault.

mod bytes;
mod compiler;
mod maps;
mod numbers;
mod reflection;
mod sequences;
mod strings;

use cove_vm::native::Primitives;

const PRELUDE: &[Primitives] = &[
    bytes::BYTES,
    compiler::COMPILER,
    maps::MAPS,
    numbers::NUMBERS,
    reflection::REFLECTION,
    sequences::SEQUENCES,
    strings::STRINGS,
];

/// Every table of primitives, for a machine to bind by name.
pub fn primitives() -> Vec<Primitives> {
    [PRELUDE, crate::monitor::TABLES].concat()
}
