//! The one compiled program that every machine draws on.
//!
//! Invariant: it only grows. Entries at a prompt, evaluated expressions, policies and edits all
//! extend it, and no id is ever reused.

use crate::defs::Defs;
use crate::lower::Lowered;
use crate::source::Sources;
use crate::types::Types;

#[derive(Default)]
pub struct Program {
    pub sources: Sources,
    pub types: Types,
    pub defs: Defs,
    pub lowered: Lowered,
}
