//! The seam between a machine and the world.
//!
//! Everything that a program learns from outside passes through [`Host`] as plain [`Data`], and so
//! does time: the VM has no clock. Invariant: given the same replies and wake-ups, a run repeats
//! instruction for instruction. Recording is therefore a log of what crossed here.
//!
//! A host also hears of the tasks' [`Progress`], in terms that hold for any build of the program, and may
//! direct the tasks in the same terms. `tasks/meetings.rs` explains those.

use crate::fault::Outcome;
pub use crate::fault::Ticket;
use serde::{Deserialize, Serialize};

/// A value on its way to or from a host, shaped by the Cove type that the operation declares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Data {
    Unit,
    Bool(bool),
    /// An `Int`, or a `Duration` in nanoseconds.
    Int(i64),
    Float(f64),
    Text(String),
    /// The elements of an array, or the fields of a struct.
    List(Vec<Data>),
    /// The index of an enum's case, and its payload.
    Case(u32, Vec<Data>),
}

impl Data {
    pub fn option(value: Option<Data>) -> Data {
        Data::Case(value.is_some().into(), value.into_iter().collect())
    }

    /// A `Result<T, Error>`.
    pub fn result(value: Result<Data, String>) -> Data {
        match value {
            Ok(value) => Data::Case(0, vec![value]),
            Err(message) => Data::Case(1, vec![Data::List(vec![Data::Text(message)])]),
        }
    }
}

/// The tasks of a debugger's evaluations are numbered from here, and have no part in the run.
pub(crate) const FIRST_EVALUATION_TASK: u64 = 1 << 40;

pub fn is_evaluation(task: u64) -> bool {
    task >= FIRST_EVALUATION_TASK
}

/// What a host knows of one of its operations before it is called.
#[derive(Clone, Debug)]
pub struct Operation {
    /// The host's own number for it.
    pub id: u32,
    /// The name that users know, if this call counts as a host call. The later steps of an
    /// operation that is written in Cove have none.
    pub public_name: Option<String>,
    pub effect: Effect,
}

/// What is lost if a debugger discards the stretch of a run that made the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing: it only reads, waits or writes to the console.
    Harmless,
    /// It opens, uses or closes a resource, or changes the world.
    Lasting,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Now(Data),
    /// The task waits until [`Host::wake_ups`] brings this ticket.
    Later(Ticket),
    Fault(String),
    /// Ends the run at once, with this status.
    Exit(i32),
    /// Faults the whole run, without unwinding.
    Stop(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WakeUp {
    /// Answers a [`Reply::Later`], or rings the guard that holds this ticket.
    Answer(Ticket, Data),
    /// Faults the whole run, as a deadline does.
    Stop(String),
    /// Ends the run at once, with this status or else as Ctrl-C does.
    End(Option<i32>),
    /// Gives the turn to the task with this number.
    Cue(u64, Until),
}

/// How long a task keeps the turn that a host has given it, unless it has to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Until {
    /// So many more meetings.
    Meetings(u64),
    /// Its next meeting, or until it has passed so many polls since its last. Nothing stops it earlier.
    Polls(u64),
}

/// What a host hears of a run besides its calls.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// A task has had so many more meetings, none of them a host call.
    Meetings { task: u64, count: u64 },
    /// A task has passed so many polls since its last meeting. Told before it can notice that it is to
    /// stop, and when the run ends.
    Polls { task: u64, count: u64 },
    /// A debugger has changed the run, which goes on from just after so many meetings.
    Changed { meetings: u64 },
}

/// The tasks, to a host that directs them.
pub trait Cast {
    fn can_run(&self, task: u64) -> bool;

    /// The first that can run and has a higher number than `after`, or else the first of all.
    fn next_ready(&self, after: u64) -> Option<u64>;

    fn has_ended(&self, task: u64) -> bool;
}

pub trait Host {
    /// Looks up an operation by the name of its declaration, such as `files.Reader.close`.
    fn operation(&self, name: &str) -> Option<Operation>;

    /// Checks the capability and the limits, and makes the call for the task with this number.
    fn call(&mut self, operation: u32, arguments: Vec<Data>, task: u64) -> Reply;

    /// What has come due, in order. Asked between time slices, so it must be cheap when nothing is
    /// awaited. If `idle`, no task can run: wait, but return within a tenth of a second or so, with
    /// nothing if need be, so that the machine can notice an interrupt.
    fn wake_ups(&mut self, idle: bool) -> Vec<WakeUp>;

    /// Whether this host says whose turn it is. If so, it is asked for wake-ups only while a cue lasts.
    fn directs(&self) -> bool {
        false
    }

    /// What happens next, which is never nothing. Asked once the last cue has run out.
    fn cues(&mut self, _cast: &dyn Cast) -> Vec<WakeUp> {
        Vec::new()
    }

    /// Progress is told once and in order, however often a debugger goes over it.
    fn hear(&mut self, _progress: Progress) {}

    /// Nobody waits for this ticket any more.
    fn abandon(&mut self, ticket: Ticket);

    /// Whether only the clock is to answer this ticket, so that leaving it open costs nothing.
    fn is_timer(&self, ticket: Ticket) -> bool;

    /// The program has stopped for a debugger, or ended. Time stands still.
    fn pause(&mut self);

    /// Time passes again.
    fn resume(&mut self);

    /// The run has ended. Gives its true outcome, which is a failure if what it wrote cannot be saved.
    /// Called again whenever a debugger comes back to the end.
    fn finish(&mut self, outcome: Outcome) -> Outcome;

    /// What a program with a captured console has written so far.
    fn output(&self) -> String;
}
