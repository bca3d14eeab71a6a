//! The beginning and the end of a session: `initialize`, `launch`, `restart` and `terminate`.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cove_stdlib::hosts::{Console, MODULES, Stream};
use cove_stdlib::monitor::front_end::{Debugger, Location};
use cove_stdlib::package::Error;
use cove_vm::{Interrupt, Machine, Outcome};
use serde::Deserialize;
use serde_json::json;

use super::adapter::{Adapter, Phase};
use super::breakpoints::exception_filters;
use super::wire::{Call, Failure};
use crate::args::Launch;
use crate::debug::test_plan;
use crate::terminal::INTERRUPTED;

/// Without their `supports`.
const CAPABILITIES: &str = "BreakpointLocationsRequest CancelRequest ClipboardContext \
    CompletionsRequest ConditionalBreakpoints ConfigurationDoneRequest DataBreakpoints \
    DelayedStackTraceLoading DisassembleRequest EvaluateForHovers ExceptionFilterOptions \
    ExceptionInfoRequest FunctionBreakpoints HitConditionalBreakpoints InstructionBreakpoints \
    LogPoints RestartFrame RestartRequest SetExpression SetVariable StepBack StepInTargetsRequest \
    SteppingGranularity TerminateRequest";

/// The arguments of `launch`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    program: Option<String>,
    cwd: Option<PathBuf>,
    args: Vec<String>,
    allow: Vec<String>,
    allow_exec: Vec<PathBuf>,
    files_root: Option<PathBuf>,
    load: Vec<PathBuf>,
    test: Option<String>,
    schedule_seed: Option<u64>,
    pub stop_on_entry: bool,
    pub no_debug: bool,
    pub reload_on_save: bool,
}

impl Adapter {
    pub fn initialize(&mut self, call: &Call) -> Result<(), Failure> {
        let client = &call.arguments;
        if client["pathFormat"].as_str().is_some_and(|format| format != "path") {
            return Err("the only `pathFormat` that cove knows is `path`".into());
        }
        self.positions.first_line = client["linesStartAt1"].as_bool().unwrap_or(true).into();
        self.positions.first_column = client["columnsStartAt1"].as_bool().unwrap_or(true).into();
        self.takes_invalidations = client["supportsInvalidatedEvent"] == true;
        let mut body = json!({
            "exceptionBreakpointFilters": exception_filters(),
            "completionTriggerCharacters": [".", ":"],
        });
        for capability in CAPABILITIES.split_whitespace() {
            body[format!("supports{capability}")] = true.into();
        }
        self.grant(call, body)
    }

    /// A restart is a new session, so it takes in any edit, even one that `reload` would refuse.
    pub fn prepare_launch(&mut self, call: &Call) -> Result<(), Failure> {
        let is_first = call.command == "launch";
        if is_first && self.phase != Phase::Idle || self.launch.is_some() {
            return Err("a program has been launched already".into());
        }
        let arguments = if is_first { &call.arguments } else { &call.arguments["arguments"] };
        if !arguments.is_null() {
            self.settings = Call { arguments: arguments.clone(), ..call.clone() }.read()?;
        }
        (self.launch, self.is_quitting) = (Some(call.clone()), self.phase != Phase::Idle);
        Ok(())
    }

    pub fn configuration_done(&mut self, call: &Call) -> Result<(), Failure> {
        self.needs_session()?;
        self.acknowledge(call)?;
        if let Some(launch) = self.launch.take() {
            self.acknowledge(&launch)?;
            self.begin();
        }
        Ok(())
    }

    /// Ends the run as Ctrl-C ends `cove run`.
    pub fn terminate(&mut self, call: &Call) -> Result<(), Failure> {
        self.acknowledge(call)?;
        if let Some(launch) = self.launch.take() {
            self.respond(&launch, Err(Failure::Cancelled));
        }
        if !matches!(self.phase, Phase::Idle | Phase::Ended) {
            self.announce_exit(INTERRUPTED);
        }
        self.is_quitting = self.phase != Phase::Idle;
        Ok(())
    }

    fn launched(&mut self, call: &Call) {
        (self.phase, self.stop, self.arrival) = (Phase::Configuring, None, None);
        if call.command == "launch" {
            self.breakpoints = Default::default();
            self.launch = Some(call.clone());
            self.event("initialized", json!(null));
        } else {
            _ = self.acknowledge(call);
            self.restore_breakpoints();
            self.begin();
        }
    }

    /// Prints each error with its place, which editors make a link of.
    fn refuse_launch(&mut self, call: &Call, error: &Error) {
        let runtime = self.runtime.clone();
        let program = runtime.program.borrow();
        let renderer = cove_lang::report::Renderer { sources: &program.sources, colour: false, full_paths: true };
        let mut summary = Vec::new();
        match error {
            Error::Message(message) => summary.push(message.clone()),
            Error::Diagnostics(all) => {
                for one in all.iter().filter(|it| it.is_error()) {
                    let (span, source) = (one.span, &program.sources[one.span.source]);
                    let at = Location {
                        source: span.source.0.into(),
                        name: source.name.clone(),
                        path: source.path.as_ref().map(|path| path.display().to_string()),
                        line: source.line(span.start) as usize,
                        column: source.column(span.start) as usize,
                        end_line: source.line(span.end) as usize,
                        end_column: source.column(span.end) as usize,
                    };
                    let body = json!({ "category": "stderr", "output": renderer.diagnostic(one) });
                    let body = self.positions.with_place(body, &at);
                    self.event("output", body);
                    summary.push(format!("{}: {}", program.sources.place(span), one.message));
                }
            }
        }
        summary.truncate(10);
        self.respond(call, Err(summary.join("\n").into()));
        if call.command == "restart" {
            self.event("terminated", json!(null));
        }
    }
}

/// Runs one session, for as long as the client wants it.
pub fn debug(adapter: &Rc<RefCell<Adapter>>, call: &Call) {
    let mut machine = match start(adapter) {
        Ok(machine) => machine,
        Err(error) => return adapter.borrow_mut().refuse_launch(call, &error),
    };
    adapter.borrow_mut().launched(call);
    adapter.borrow().runtime.interrupt.take(Interrupt::STOP);
    let outcome = machine.run();
    let adapter = &mut *adapter.borrow_mut();
    if let Outcome::Faulted(fault) = outcome {
        adapter.output("important", &format!("the debugger has failed: {}\n", fault.message));
        if let Some(launch) = adapter.launch.take() {
            adapter.respond(&launch, Err(fault.message.as_str().into()));
        }
        adapter.announce_exit(1);
    } else if !adapter.is_quitting && !adapter.is_disconnected && adapter.phase != Phase::Ended {
        // A command has ended the session.
        adapter.announce_exit(0);
    }
}

fn start(front_end: &Rc<RefCell<Adapter>>) -> Result<Box<Machine>, Error> {
    let adapter = &mut *front_end.borrow_mut();
    let (settings, runtime) = (&adapter.settings, &adapter.runtime);
    if let Some(unknown) = settings.allow.iter().find(|name| !MODULES.contains(&name.as_str())) {
        let known = MODULES.join(", ");
        return Err(Error::Message(format!("`{unknown}` cannot be allowed; these can: {known}")));
    }
    let program = settings.program.as_deref().or(settings.test.as_ref().map(|_| "."));
    let program = program.ok_or_else(|| {
        Error::Message("`program` must name a run of the package, or a .cove file".into())
    })?;
    if let Some(directory) = &settings.cwd {
        let directory = adapter.home.join(directory);
        adapter.positions.learn(&directory);
        std::env::set_current_dir(&directory).map_err(|error| {
            Error::Message(format!("cannot work in `{}`: {error}", directory.display()))
        })?;
    }
    if Path::new(program).is_absolute() {
        adapter.positions.learn(Path::new(program));
    }

    let mut launch = Launch::default();
    (launch.allow, launch.engine.schedule_seed) = (settings.allow.clone(), settings.schedule_seed);
    (launch.allow_exec, launch.files_root) =
        (settings.allow_exec.clone(), settings.files_root.clone());
    launch.history = settings.no_debug.then_some(0);
    let mut plan = match &settings.test {
        Some(name) => test_plan(runtime, Path::new(program), name, &launch, None)?,
        None => launch.load(runtime, Path::new("."), program, &settings.args)?.plan,
    };
    let console = |output: &'static str| {
        let client = adapter.client.clone();
        Console::Callback(Rc::new(move |stream, text| {
            client
                .borrow_mut()
                .output(if stream == Stream::Error { "stderr" } else { output }, text)
        }))
    };
    plan.hosts.console = console("stdout");
    let debugger = Debugger {
        front_end: front_end.clone(),
        is_for_editor: true,
        policies: settings.load.iter().map(|path| path.display().to_string()).collect(),
        grants: Vec::new(),
        console: console("console"),
        colour: false,
    };
    debugger.start(runtime, plan.start(runtime)?)
}
