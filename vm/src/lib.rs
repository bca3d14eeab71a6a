//! The Cove virtual machine: heap, tasks, dispatch loop, and the probe through which one machine
//! watches another.
//!
//! It knows no syntax and no host module, and it has no idea of a breakpoint or a step.

mod fault;
pub mod heap;
pub mod host;
mod layouts;
pub mod native;
pub mod value;

pub use fault::Halt;
pub use layouts::Layouts;

pub struct Machine {
    pub heap: heap::Heap,
}

/// `to.copy_from_slice(from)`, without a call of `memcpy` for the few words that most values have.
#[inline(always)]
pub fn copy_words(to: &mut [u64], from: &[u64]) {
    match from.len() {
        1 => to[0] = from[0],
        2..=4 => {
            let tail = from.len() - 2;
            to[..2].copy_from_slice(&from[..2]);
            to[tail..tail + 2].copy_from_slice(&from[tail..]);
        }
        _ => to.copy_from_slice(from),
    }
}
