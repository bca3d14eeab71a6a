//! The Cove virtual machine: heap, tasks, dispatch loop, and the probe through which one machine
//! watches another.
//!
//! It knows no syntax and no host module, and it has no idea of a breakpoint or a step.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the heap and the dispatch loop take an address to be a 64-bit word");

mod address_space;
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

pub use address_space::Allocator;
pub use fault::{Fault, FaultKind, Halt, Step};
pub use heap::copy_words;
pub use history::Refusal;
pub use interrupt::Interrupt;
pub use layouts::Layouts;
pub use machine::{Machine, Options, Outcome, Runtime, Stats};
pub use tasks::MAIN as MAIN_TASK;
