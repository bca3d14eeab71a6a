//! Runs a monitor over a program, for `cove monitor` and `cove run --profile`.

use std::path::PathBuf;

use cove_lang::report::printable;
use cove_stdlib::monitor::launch::{Monitor, Watched};
use cove_stdlib::package::Error;
use cove_vm::{Outcome, PinnedMachine, Runtime};

use crate::args::Run;
use crate::report::Report;
use crate::terminal::{err, renderer};

/// A monitor, ready to be run.
pub struct Watcher {
    pub monitor: Monitor,
    /// The text of each parameter that is given.
    pub arguments: Vec<Option<String>>,
    pub output: Option<PathBuf>,
}

impl Watcher {
    /// That of `cove run --profile`.
    pub fn profiler(runtime: &Runtime, args: &Run) -> Result<Watcher, Error> {
        let monitor = Monitor::load(&mut runtime.program.borrow_mut(), "profile")?;
        let rows = args.profile_rows.map(|rows| rows.min(i64::MAX as usize).to_string());
        Ok(Watcher { monitor, arguments: vec![rows], output: None })
    }

    /// Runs the monitor to its end. Gives back the program, which may have more to do, and the report.
    pub fn watch(&self, program: PinnedMachine) -> Result<(Watched, Report), Error> {
        let report = Report::create("--output", self.output.as_deref())?;
        let watched = self.monitor.watch(program, &self.arguments, report.console())?;
        complain(&watched);
        Ok((watched, report))
    }
}

/// Tells standard error of a monitor that ended badly.
pub fn complain(watched: &Watched) {
    if let Outcome::Failed(error) = &watched.outcome {
        err(&format!("error: the monitor failed: {}\n", printable(error)));
    } else if let Some(mut trace) = watched.fault() {
        trace.message = format!("the monitor faulted: {}", trace.message);
        err(&renderer(&watched.program.runtime.program.borrow()).trace(&trace));
    }
}
