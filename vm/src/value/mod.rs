//! What can be done with a value of any type, given its layout.
//!
//! Invariant: nothing here recurses on the native stack by the depth of a value. Each walk keeps a
//! stack of [`Parts`] instead.

mod compare;
mod contents;
mod parts;
mod render;
mod tree;
mod words;

pub use compare::{equal, order};
pub use contents::{check_key, check_task_safe, may_hold_mutable};
pub use parts::Parts;
pub use render::render;
pub use tree::{Entries, Tree};
pub use words::Value;

use crate::layouts::Layouts;

/// The number of entries in a `Map` or `Set`.
pub fn tree_len(tree: Value) -> usize {
    tree::len(tree.words[0])
}

/// The key and the value (`()` in a set) of the entry at `index` in key order.
pub fn tree_entry<'a>(
    layouts: &'a Layouts,
    tree: Value<'a>,
    index: usize,
) -> Option<(Value<'a>, Value<'a>)> {
    Tree::of(layouts, tree).entries_from(index).next()
}
