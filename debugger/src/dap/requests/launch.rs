//! The beginning and the end of a session.

use std::path::Path;

use cove_lang::diagnostic::Diagnostic;
use cove_lang::report::Renderer;
use cove_stdlib::package::Error;
use cove_vm::Interrupt;
use serde_json::{Value as Json, json};

use super::breakpoints::exception_filters;
use super::moves;
use crate::dap::adapter::{Adapter, Phase};
use crate::dap::clients::Editor;
use crate::dap::settings::Settings;
use crate::dap::targets::targets;
use crate::dap::wire::{Call, Failure};
use crate::dap::{breakpoints, stops};
use crate::terminal::INTERRUPTED;

/// Without their `supports`.
const CAPABILITIES: &str = "BreakpointLocationsRequest CancelRequest ClipboardContext \
    CompletionsRequest ConditionalBreakpoints ConfigurationDoneRequest DataBreakpoints \
    DelayedStackTraceLoading DisassembleRequest EvaluateForHovers ExceptionFilterOptions \
    ExceptionInfoRequest FunctionBreakpoints HitConditionalBreakpoints InstructionBreakpoints \
    LogPoints RestartFrame RestartRequest SetExpression SetVariable StepBack StepInTargetsRequest \
    SteppingGranularity TerminateRequest";

/// How many errors a refusal lists. The console has them all.
const ERRORS_LISTED: usize = 10;

pub fn initialize(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let client = &call.arguments;
    if client["pathFormat"].as_str().is_some_and(|format| format != "path") {
        return Err("the only `pathFormat` that cove knows is `path`".into());
    }
    learn_traits(adapter, client);
    let mut body = json!({
        "supportTerminateDebuggee": true,
        "exceptionBreakpointFilters": exception_filters(),
        "completionTriggerCharacters": [".", ":"],
    });
    for capability in CAPABILITIES.split_whitespace() {
        body[format!("supports{capability}")] = true.into();
    }
    adapter.grant(call, body)
}

/// `client` is the arguments of `initialize`.
pub fn learn_traits(adapter: &mut Adapter, client: &Json) {
    adapter.editor = Editor::called(client["clientID"].as_str());
    adapter.positions.first_line = client["linesStartAt1"].as_bool().unwrap_or(true).into();
    adapter.positions.first_column = client["columnsStartAt1"].as_bool().unwrap_or(true).into();
    adapter.takes_invalidations = client["supportsInvalidatedEvent"] == true;
    adapter.client_traits = client.clone();
}

/// A request of our own, for what the `program` of a launch could mean.
pub fn list_targets(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    let Settings { program, cwd, .. } = call.read()?;
    let (directory, name) =
        (adapter.home.join(cwd.unwrap_or_default()), program.unwrap_or_default());
    let found = targets(&mut adapter.runtime.program.borrow_mut(), &directory, &name);
    let found = found.map_err(|error| explain(adapter, &error))?;
    let found = serde_json::to_value(found).map_err(|error| error.to_string())?;
    adapter.grant(call, json!({ "targets": found }))
}

pub fn launch(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    if adapter.phase != Phase::Idle {
        return Err("a program has been launched already".into());
    }
    prepare(adapter, call, call.read()?);
    Ok(())
}

/// A restart is a new session, so it takes in any edit, even one of `cove.toml`.
pub fn restart(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    if adapter.phase == Phase::Configuring {
        return Err("the program has yet to start".into());
    } else if adapter.is_attached {
        return Err("a program that has been attached to cannot be restarted from here".into());
    }
    let arguments = call.arguments["arguments"].clone();
    let settings = match arguments.is_null() {
        true => Ok(adapter.settings.clone()),
        false => Call { arguments, ..call.clone() }.read(),
    };
    match settings {
        Ok(settings) => prepare(adapter, call, settings),
        Err(failure) => refuse(adapter, call, &Error::Message(failure.text().into())),
    }
    Ok(())
}

/// Compiles the program. Only if that succeeds does the session that is going on end.
fn prepare(adapter: &mut Adapter, call: &Call, settings: Settings) {
    let directory = settings.cwd.as_ref().map(|cwd| adapter.home.join(cwd));
    let file = settings.program.as_ref().map(Path::new).filter(|path| path.is_absolute());
    for path in directory.as_deref().into_iter().chain(file) {
        adapter.positions.learn(path);
    }
    // This was for the old run. Planning may run a test, to find the input that fails it.
    adapter.runtime.interrupt.take(Interrupt::STOP);
    match settings.plan(&adapter.runtime, &adapter.home) {
        Ok(plan) => {
            if adapter.phase == Phase::Stopped {
                stops::announce_motion(adapter);
            }
            adapter.is_quitting = adapter.phase != Phase::Idle;
            (adapter.settings, adapter.next_run) = (settings, Some((call.clone(), plan)));
        }
        Err(error) => {
            adapter.settings.workspace_folder = settings.workspace_folder;
            refuse(adapter, call, &error)
        }
    }
}

/// A session is about to start, for this `launch` or `restart`.
pub fn launched(adapter: &mut Adapter, call: &Call) {
    (adapter.phase, adapter.stop, adapter.arrival) = (Phase::Configuring, None, None);
    if call.command != "restart" || adapter.editor.moves_breakpoints_unseen() {
        adapter.breakpoints.all.clear();
        adapter.launch = Some(call.clone());
        adapter.event("initialized", json!(null));
    } else {
        _ = adapter.acknowledge(call);
        breakpoints::restore(adapter);
        moves::begin(adapter);
    }
}

pub fn configuration_done(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.needs_session()?;
    adapter.acknowledge(call)?;
    if let Some(launch) = adapter.launch.take() {
        adapter.acknowledge(&launch)?;
        moves::begin(adapter);
    }
    Ok(())
}

/// Says why a `launch` or a `restart` has failed. A run that is going on stays, stopped.
pub fn refuse(adapter: &mut Adapter, call: &Call, error: &Error) {
    errors_in(error).for_each(|one| print(adapter, one));
    let summary = explain(adapter, error);
    let is_restart = call.command == "restart";
    if is_restart && adapter.editor.hangs_if_restart_fails() {
        adapter.output("important", &format!("cannot restart: {summary}\n"));
        _ = adapter.acknowledge(call);
    } else {
        adapter.respond(call, Err(summary.into()));
    }
    match adapter.phase {
        Phase::Idle | Phase::Ended if is_restart => adapter.event("terminated", json!(null)),
        // Having asked for a restart, a client may have forgotten the stop. Now it is told again.
        Phase::Stopped => adapter.phase = Phase::Running,
        _ => {}
    }
}

fn errors_in(error: &Error) -> impl Iterator<Item = &Diagnostic> {
    let all = if let Error::Diagnostics(all) = error { &all[..] } else { &[] };
    all.iter().filter(|one| one.is_error())
}

/// Prints an error with its place, which editors make a link of.
fn print(adapter: &mut Adapter, error: &Diagnostic) {
    let runtime = adapter.runtime.clone();
    let sources = &runtime.program.borrow().sources;
    let folder = adapter.settings.folder();
    let text = Renderer { sources, colour: false, links_from: Some(&folder) }.diagnostic(error);
    let body = json!({ "category": "stderr", "output": text });
    let body = adapter.positions.with_span(body, error.span);
    adapter.event("output", body);
}

/// One line for each error.
fn explain(adapter: &Adapter, error: &Error) -> String {
    if let Error::Message(message) = error {
        return message.clone();
    }
    let sources = &adapter.runtime.program.borrow().sources;
    let line = |one: &Diagnostic| format!("{}: {}", sources.place(one.span), one.message);
    Vec::from_iter(errors_in(error).take(ERRORS_LISTED).map(line)).join("\n")
}

/// Ends the run as Ctrl-C ends `cove run`.
pub fn terminate(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.acknowledge(call)?;
    if let Some(launch) = adapter.launch.take() {
        adapter.respond(&launch, Err(Failure::Cancelled));
    }
    if !matches!(adapter.phase, Phase::Idle | Phase::Ended) {
        stops::announce_exit(adapter, INTERRUPTED);
    }
    (adapter.is_quitting, adapter.ends_program) = (adapter.phase != Phase::Idle, true);
    Ok(())
}

pub fn disconnect(adapter: &mut Adapter, call: &Call) -> Result<(), Failure> {
    adapter.ends_program |= call.arguments["terminateDebuggee"] == true;
    adapter.is_disconnected = true;
    adapter.acknowledge(call)
}
