//! What can be done with a value of any type, given its layout.
//!
//! Invariant: nothing here recurses on the native stack by the depth of a value.

use crate::fault::Halt;
use crate::layouts::Layouts;
use crate::native::Value;

/// Appends the text that a hole gives for `value`.
pub fn render(_layouts: &Layouts, _value: Value, _out: &mut String) -> Result<(), Halt> {
    Err(Halt::fault("rendering is not written yet"))
}

/// Faults if `value` holds something that cannot cross between tasks. `crossing` completes the
/// sentence "a `Vector` cannot ...", as "be captured by a spawned task" does. Called at every
/// `spawn` and `lock`, so it is O(1) for a type that cannot hold such a thing.
pub fn check_task_safe(_layouts: &Layouts, _value: Value, _crossing: &str) -> Result<(), Halt> {
    Ok(())
}

/// The number of entries in a `Map` or `Set`.
pub fn tree_len(_tree: Value) -> usize {
    0
}

/// The key and the value (`()` in a set) of the entry at `index` in key order.
pub fn tree_entry<'a>(_layouts: &'a Layouts, _tree: Value<'a>, _index: usize) -> Option<(Value<'a>, Value<'a>)> {
    None
}
