//! Why an instruction did not simply finish, the record of a fault, and how a run ends.

use cove_lang::Name;
use cove_lang::source::Span;
use std::rc::Rc;

/// Names an answer that will come later. A host never gives the same ticket twice.
pub type Ticket = u64;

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

/// What a task waits for.
#[derive(Clone, Debug)]
pub(crate) enum Wait {
    Task(u64),
    /// For the `Shared` with this serial.
    Lock(u64),
    /// With the name of the operation.
    Host(Ticket, Name),
}

/// Why a task leaves its calls early.
#[derive(Clone, Debug)]
pub(crate) enum Unwinding {
    Fault(Rc<Fault>),
    Cancel,
    Timeout(Ticket),
    Abort,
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

/// How a run ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The entry returned anything but an `Err`.
    Finished,
    /// The entry returned an `Err`, which renders as this; or a write failed as the run ended.
    Failed(String),
    Faulted(Rc<Fault>),
    Exited(i32),
    /// By Ctrl-C, with no debugger to stop in; or because a debugger aborted it.
    Interrupted,
}
