//! The primitives under `std.monitor` and `std.debug`: the bridge from Cove to the VM and to
//! the compiler.
//!
//! They are mechanism only. None decides where a step ends or whether a breakpoint stops.
//!
//! Invariant: what Cove holds of a target is numbers inside opaque structs. Each is checked against
//! the target's epoch or its table of mirrors before it is used, so a stale one is an error.

mod bindings;
mod calls;
pub mod editor;
mod entries;
mod evaluate;
mod events;
mod frames;
pub mod front_end;
mod history;
mod json;
pub mod launch;
mod locations;
mod policies;
mod postmortem;
mod recordings;
mod reports;
mod sampling;
mod sources;
mod surroundings;
mod targets;
mod values;

pub(crate) use events::event_source;
pub use postmortem::trace_error;
pub use recordings::save;
pub use sources::is_library;

use crate::Plan;
use crate::hosts::Console;
use crate::package::Error;
use crate::recording::Take;
use cove_lang::Program;
use cove_lang::defs::{Origin, PackageId};
use cove_lang::report::Renderer;
use cove_vm::host::Data;
use cove_vm::{Call, Halt, Machine, Paused, Primitives, record};
use front_end::FrontEnd;
use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

pub const PRIMITIVES: &[Primitives] = &[
    editor::EDITOR,
    entries::ENTRIES,
    evaluate::EVALUATE,
    frames::FRAMES,
    front_end::FRONT_END,
    history::HISTORY,
    launch::LAUNCH,
    locations::LOCATIONS,
    policies::POLICIES,
    recordings::RECORDINGS,
    reports::REPORTS,
    sampling::SAMPLING,
    sources::SOURCES,
    targets::TARGETS,
    values::VALUES,
];

/// What the library keeps for each machine.
pub struct Context {
    pub plan: Plan,
    /// Whether the reports that it draws are in colour.
    pub colour: Cell<bool>,
    /// If they are for an editor, the folder that their links start from.
    pub links_from: OnceCell<PathBuf>,
    /// What the paths that its user types start from.
    directory: RefCell<PathBuf>,
    /// The record of its run, if that is kept.
    pub(crate) take: RefCell<Option<Rc<RefCell<Take>>>>,
    /// If it may go into a what-if, where that prints.
    what_if_console: RefCell<Option<Console>>,
    front_end: RefCell<Option<Rc<RefCell<dyn FrontEnd>>>>,
    /// Those of the policies that it has loaded.
    policies: RefCell<Vec<PackageId>>,
    /// What it has had compiled for its targets.
    expressions: RefCell<evaluate::Expressions>,
    calls: RefCell<calls::Calls>,
    /// What it has been given at a prompt.
    entries: RefCell<entries::Entries>,
    bindings: RefCell<bindings::Bindings>,
}

impl Context {
    pub(crate) fn new(plan: Plan) -> Context {
        Context {
            plan,
            colour: Cell::new(false),
            links_from: OnceCell::new(),
            directory: RefCell::default(),
            take: RefCell::default(),
            what_if_console: RefCell::default(),
            front_end: RefCell::default(),
            policies: RefCell::default(),
            expressions: RefCell::default(),
            calls: RefCell::default(),
            entries: RefCell::default(),
            bindings: RefCell::default(),
        }
    }

    /// The machine was started from a [`Plan`].
    #[inline]
    pub fn of(machine: &Machine) -> Rc<Context> {
        machine.library_state.clone().downcast().expect("every plan gives its machine a context")
    }

    /// The package of the entry, unless that is the library's.
    pub fn package(&self, program: &Program) -> Option<PackageId> {
        match program.defs.modules[program.defs.functions[self.plan.entry].module].origin {
            Origin::User(package) => Some(package),
            _ => None,
        }
    }

    fn renderer<'a>(&'a self, program: &'a Program) -> Renderer<'a> {
        Renderer {
            sources: &program.sources,
            colour: self.colour.get(),
            links_from: self.links_from.get().map(PathBuf::as_path),
        }
    }

    /// As the message of an `Err`, which has no warnings.
    fn explain(&self, program: &Program, error: &Error) -> String {
        match error {
            Error::Message(message) => message.clone(),
            Error::Diagnostics(all) => {
                let errors = all.iter().filter(|one| one.is_error()).cloned().collect();
                Error::Diagnostics(errors).render(self.renderer(program)).trim_end().into()
            }
        }
    }
}

record! {
    /// A `std.monitor.Target`.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Target {
        number: usize,
    }
}

impl Target {
    /// The first that a machine adopts, as an argument of that machine's entry.
    fn first() -> Data {
        Data::List(vec![Data::Int(0)])
    }

    #[inline]
    fn machine<'a>(self, call: &'a Call) -> Result<&'a Machine, Halt> {
        call.machine().target(self.number).ok_or_else(|| Halt::fault(GONE))
    }

    /// For making mirrors, and evaluating without effects.
    #[inline]
    fn paused<'a>(self, call: &'a mut Call) -> Result<Paused<'a>, Halt> {
        call.target(self.number).ok_or_else(|| Halt::fault(GONE))
    }

    /// For what may be done only while the program stands where it stood at `epoch`.
    #[inline]
    fn still_at<'a>(self, epoch: u64, call: &'a mut Call) -> Result<Paused<'a>, Halt> {
        Some(self.paused(call)?)
            .filter(|it| it.epoch() == epoch)
            .ok_or_else(|| Halt::fault(MOVED_ON))
    }

    /// For what changes the target, which an evaluation in its watcher may not.
    fn to_change<'a>(self, call: &'a mut Call) -> Result<Paused<'a>, Halt> {
        if call.machine().is_evaluating() {
            Err(Halt::fault("an evaluation cannot change a target"))
        } else {
            self.paused(call)
        }
    }
}

const GONE: &str = "this target is gone";
const MOVED_ON: &str = "this belongs to an earlier stop: the program has moved on since";
