//! `cove run`.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cove_lang::Program;
use cove_lang::report::{Trace, printable};
use cove_stdlib::fault_trace;
use cove_stdlib::hosts::flush_console;
use cove_stdlib::monitor::front_end::Ending;
use cove_stdlib::monitor::trace_error;
use cove_stdlib::package::Error;
use cove_stdlib::recording::Recording;
use cove_vm::{Outcome, Runtime, Stats};

use crate::args::{RecordingOptions, Run};
use crate::terminal::{INTERRUPTED, Status, debug_hint, err, exit_status, renderer};
use crate::watcher::Watcher;
use crate::{attach, signals};

pub fn run(runtime: &Rc<Runtime>, args: &Run) -> Status {
    run_under(runtime, args, args.profile.then(|| Watcher::profiler(runtime, args)).transpose()?)
}

pub fn run_under(runtime: &Rc<Runtime>, args: &Run, watcher: Option<Watcher>) -> Status {
    let began = Instant::now();
    let Run { launch, target, arguments, recording, .. } = args;
    let loaded =
        launch.load_or_replay(runtime, Path::new("."), target.as_deref(), arguments, recording)?;
    let compiling = began.elapsed();
    if let Some(warning) = &loaded.warning {
        err(&renderer(&runtime.program.borrow()).diagnostic(warning));
    }

    signals::stop_runs();
    let mut machine = match args.attachable {
        true => attach::run_attachable(runtime, loaded.plan.clone(), launch.history.is_some())?,
        false => loaded.plan.start(runtime)?,
    };
    if args.backtrace && !args.attachable {
        machine.paused().record(loaded.plan.history);
    }
    let mut written = Ok(());
    if let Some(watcher) = watcher {
        let (watched, report) = watcher.watch(machine)?;
        (machine, written) = (watched.program, report.finish(&watched.outcome));
        if let Outcome::Interrupted = watched.outcome {
            return written.map(|()| INTERRUPTED);
        }
    }
    let outcome = machine.run();
    let (stats, running) = (machine.stats(), began.elapsed() - compiling);
    // Dropping the machine closes the program's files and ends its child processes.
    let failed = Some(machine).filter(|_| args.backtrace && matches!(outcome, Outcome::Failed(_)));
    let steps = failed.map(trace_error).unwrap_or_default();

    let flushed = flush_console();
    let status = report(&runtime.program.borrow(), &outcome, Some(reproduction(args)));
    if let (Outcome::Failed(message), [_, ..]) = (&outcome, &*steps) {
        let help = Some(reproduction(args));
        let trace = Trace { code: "cove::err", message: message.clone(), steps, help };
        err(&renderer(&runtime.program.borrow()).trace(&trace));
    }
    if args.stats {
        err(&statistics(&stats, compiling, running));
    }
    match (flushed, &outcome) {
        // A run that noticed has said so.
        (Err(complaint), Outcome::Faulted(fault)) if fault.message == complaint => Ok(status),
        (flushed, _) => flushed.map_err(Error::Message).and(written).map(|()| status),
    }
}

/// Tells standard error of a run that ended badly, and gives the exit status.
pub fn report(program: &Program, outcome: &Outcome, help: Option<String>) -> i32 {
    let ending = match outcome {
        Outcome::Finished => Ending::Finished,
        Outcome::Exited(status) => Ending::Exited(*status),
        Outcome::Interrupted => Ending::Interrupted,
        Outcome::Failed(error) => {
            err(&format!("error: {}\n", printable(error)));
            Ending::Failed(error.clone())
        }
        Outcome::Faulted(fault) => {
            let trace = renderer(program).trace(&Trace { help, ..fault_trace(fault) });
            err(&format!("{trace}1 error(s)\n"));
            Ending::Faulted(fault.message.clone())
        }
    };
    exit_status(&ending)
}

fn reproduction(args: &Run) -> String {
    let replay = |file: &Path| vec!["--replay".into(), file.display().to_string()];
    let target = Vec::from_iter(args.target.clone());
    match &args.recording {
        RecordingOptions { record: Some(file), .. } if Recording::open(file).is_ok() => {
            return debug_hint(&replay(file));
        }
        RecordingOptions { replay: Some(file), .. } => {
            return debug_hint(&[replay(file), target].concat());
        }
        _ => {}
    }
    let mut words = [args.launch.words(), target].concat();
    if args.arguments.iter().any(|argument| argument.starts_with('-')) {
        words.push("--".into());
    }
    words.extend_from_slice(&args.arguments);
    debug_hint(&words)
}

/// Functions are lowered when first called, so that share of compiling counts as running.
fn statistics(stats: &Stats, compiling: Duration, running: Duration) -> String {
    let time = |time: Duration| format!("{:.2} ms", time.as_secs_f64() * 1e3);
    let rows = [
        ("compile time", time(compiling)),
        ("run time", time(running)),
        ("instructions", stats.instructions.to_string()),
        ("host calls", stats.host_calls.to_string()),
        ("tasks spawned", stats.tasks_spawned.to_string()),
        ("allocations", stats.allocations.to_string()),
        ("words allocated", stats.allocated_words.to_string()),
        ("collections", stats.collections.to_string()),
        ("words in the heap", stats.heap_words.to_string()),
    ];
    rows.map(|(name, value)| format!("{name}: {value}\n")).concat()
}
