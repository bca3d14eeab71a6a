//! The Cove virtual machine: heap, tasks and dispatch loop, and the means by which one machine
//! watches another.
//!
//! It knows no syntax and no host module, and it has no idea of a breakpoint or a step.
//!
//! The modules are listed below from the bottom up, and each uses only those before it.
//!
//! # Safety
//!
//! No address leaves this crate, and every id that comes back is checked. What is taken on trust
//! is the compiler's work: that the [`Program`](cove_lang::Program) and its snippets are well typed,
//! the library's few uses of `reinterpret` and of the fields of opaque structs included.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the heap and the dispatch loop take an address to be a 64-bit word");

mod address_space;
mod interrupt;
mod random;

mod fault;
pub mod host;

mod layouts;

mod heap;

mod value;

mod code;
pub mod codec;

mod tasks;

mod context;

pub mod inspect;

mod evaluation;
mod events;
mod replay;

mod machine;

mod builtins;

pub use address_space::Allocator;
pub use evaluation::Effects;
pub use fault::{Fault, FaultKind, Halt, Outcome, Step};
pub use interrupt::Interrupt;
pub use layouts::Layouts;
pub use machine::{
    Call, FunctionValue, Machine, Occupation, Options, Paused, PinnedMachine, Primitive,
    Primitives, QuickCondition, Runtime, Spell, Stats,
};
pub use random::split_mix;
pub use replay::Refusal;
pub use tasks::{MAIN as MAIN_TASK, Order, Switch};
