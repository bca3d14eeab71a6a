//! Why an instruction did not simply finish, and the record of a fault.

use crate::tasks::{Unwinding, Wait};
use cove_lang::Name;
use cove_lang::source::Span;

/// What a primitive or an instruction gives in place of a result.
#[derive(Debug)]
pub struct Halt(pub(crate) Box<Cause>);

#[derive(Debug)]
pub(crate) enum Cause {
    Fault(FaultKind, String),
    /// The primitive is called again once the wait is over.
    Wait(Wait),
    /// For a reason that arose earlier: a child's fault, a cancellation or a timeout.
    Unwind(Unwinding),
    /// Faults the whole run, without unwinding.
    Stop(String),
    Exit(i32),
}

impl Halt {
    #[cold]
    pub fn fault(message: impl Into<String>) -> Halt {
        Cause::Fault(FaultKind::Ordinary, message.into()).into()
    }

    #[cold]
    pub fn out_of_memory() -> Halt {
        Halt::fault("this run has no memory left")
    }

    /// Refuses to do `what` (such as "change a vector") in an evaluation without effects.
    #[cold]
    pub fn effect(what: impl Into<String>) -> Halt {
        Cause::Fault(FaultKind::Effect, format!("this would {}", what.into())).into()
    }
}

impl From<Cause> for Halt {
    fn from(cause: Cause) -> Halt {
        Halt(Box::new(cause))
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// The number of the task in which it happened.
    pub task: u64,
    /// Innermost first, and on through the spawns that led to the task.
    pub trace: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Ordinary,
    /// An evaluation without effects was about to have one.
    Effect,
    /// Ctrl-C.
    Interrupt,
}

/// One frame of a trace.
#[derive(Clone, Debug)]
pub struct Step {
    pub function: Name,
    pub span: Span,
    /// Set if this is where the task with that number was spawned.
    pub spawned: Option<u64>,
    /// How many calls before this one were left out of a very deep trace.
    pub omitted: usize,
}
