//! What can be done with a value of any type, given its layout.
//!
//! Invariant: nothing here recurses on the native stack by the depth of a value. Each walk keeps a
//! stack of [`Parts`] instead.

mod compare;
mod contents;
mod map;
mod parts;
mod render;
mod tree;
mod words;

pub use compare::{equal, order};
pub use contents::{check_key, check_task_safe, may_hold_mutable};
pub use map::{Entry, Map};
pub use parts::Parts;
pub use render::render;
pub use words::Value;

/// The number of entries in a `Map` or `Set`.
pub fn map_len(map: Value) -> usize {
    map::len(map.words[0])
}
