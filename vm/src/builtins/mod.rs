//! The primitives of the prelude: its functions that have no body and are no instructions.
//!
//! They work on the heap's own words, which is why they are in this crate.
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
mod tasks;

use crate::interrupt::Interrupt;
use crate::machine::{Primitive, Primitives, Runtime};
use cove_lang::Program;
use std::cell::RefCell;
use std::rc::Rc;

/// Those that touch nothing but the heap.
const PURE: &[Primitives] = &[
    bytes::BYTES,
    compiler::COMPILER,
    maps::MAPS,
    numbers::NUMBERS,
    reflection::REFLECTION,
    sequences::SEQUENCES,
    strings::STRINGS,
];

impl Runtime {
    /// `library` has the primitives of the modules outside the prelude.
    pub fn new(program: Program, library: &[Primitives]) -> Rc<Runtime> {
        let pure = PURE.iter().copied().flatten().map(|it| it.pure());
        let others = library.iter().chain([&tasks::TASKS]).copied().flatten().copied();
        let by_name = |primitive: Primitive| (primitive.name, primitive);
        Rc::new(Runtime {
            program: Rc::new(RefCell::new(program)),
            interrupt: Interrupt::default(),
            show_tasks: Default::default(),
            primitives: pure.chain(others).map(by_name).collect(),
        })
    }

    pub fn primitive_names(&self) -> impl Iterator<Item = &'static str> {
        self.primitives.keys().copied()
    }
}
