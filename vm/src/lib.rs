//! The Cove virtual machine: heap, tasks, dispatch loop, and the probe through which one machine
//! watches another.
//!
//! It knows no syntax and no host module, and it has no idea of a breakpoint or a step.

mod code;
mod dispatch;
mod fault;
mod fiber;
pub mod heap;
mod history;
pub mod host;
mod host_call;
mod interrupt;
mod layouts;
mod machine;
pub mod native;
pub mod probe;
mod tasks;
pub mod value;

pub use fault::{Fault, FaultKind, Halt, Step};
pub use interrupt::Interrupt;
pub use layouts::Layouts;
pub use machine::{Machine, Options, Outcome, Runtime, Stats};
pub use tasks::MAIN as MAIN_TASK;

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
