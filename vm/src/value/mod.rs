//! What can be done with a value of any type, given its layout.
//!
//! Invariant: nothing here recurses on the native stack by the depth of a value. Each walk keeps a
//! stack of [`Parts`] instead.

mod compare;
mod contents;
mod parts;
mod render;
mod tree;

pub use compare::{equal, order};
pub(crate) use contents::{Suspects, may_hold_mutable};
pub use contents::{check_key, check_task_safe};
pub use parts::Parts;
pub use render::render;
pub(crate) use tree::Search;
pub use tree::{Entries, Tree};

use crate::layouts::Layouts;
use crate::native::Value;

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
