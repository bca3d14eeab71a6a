//! `cove test`.

mod inputs;
mod reach;
mod suite;

use std::rc::Rc;

use cove_lang::defs::FunctionId;
use cove_lang::report::{Step, Trace};
use cove_stdlib::fault_trace;
use cove_stdlib::monitor::launch::Coverage;
use cove_stdlib::monitor::trace_error;
use cove_stdlib::package::Error;
use cove_vm::{Outcome, Runtime};

use crate::args::Test;
use crate::report::Report;
use crate::signals;
use crate::terminal::{INTERRUPTED, Status, debug_hint, err, out, renderer};
use crate::watcher::complain;
pub use suite::{Failure, Suite, Verdict};

pub fn test(runtime: &Rc<Runtime>, args: &Test) -> Status {
    let mut suite = Suite::load(runtime, &args.path, &args.engine, args.seed)?;
    let report = Report::create(args.output.as_deref())?;
    if args.coverage {
        suite.coverage = Some(Coverage::load(&mut runtime.program.borrow_mut())?);
    }
    signals::stop_runs();
    let mut chosen = suite.tests.clone();
    chosen.retain(|&test| suite.name(test).contains(args.filter.as_deref().unwrap_or_default()));

    let mut failed = 0;
    for &test in &chosen {
        let name = suite.name(test);
        let trace = match suite.run(test, args.schedules.unwrap_or(0))? {
            Verdict::Passed { cases } => {
                let cases = cases.map(|count| format!(" ({count} cases)")).unwrap_or_default();
                out(&format!("ok    {name}{cases}\n"))?;
                continue;
            }
            Verdict::Interrupted => return Ok(INTERRUPTED),
            Verdict::Failed(failure) => explain(&suite, *failure, args),
            Verdict::NoHost(step) => Trace {
                code: "cove::test::no_host",
                message: "it needs a host module that this toolchain does not have".into(),
                steps: vec![step],
                help: None,
            },
        };
        failed += 1;
        out(&format!("fail  {name}\n"))?;
        let message = format!("test `{name}` failed: {}", trace.message);
        err(&renderer(&runtime.program.borrow()).trace(&Trace { message, ..trace }));
    }

    let (ran, total) = (chosen.len(), suite.tests.len());
    let of_total = if ran < total { format!(" of {total}") } else { String::new() };
    let failures = if failed > 0 { format!(", {failed} failed") } else { String::new() };
    out(&format!("ran {ran}{of_total} test(s), {} passed{failures}\n", ran - failed))?;
    if let Some(coverage) = suite.coverage.take() {
        let output =
            args.output.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        let nothing = || Error::Message("there is no code to report the coverage of".into());
        let any = suite.any_function.ok_or_else(nothing)?;
        let watched =
            coverage.report(suite.plan(any).start(runtime)?, &output, report.console())?;
        complain(&watched);
        report.finish(&watched.outcome)?;
    }
    Ok((failed > 0).into())
}

/// Where a test went wrong, on what input and schedule, and how to see that again.
fn explain(suite: &Suite, failure: Failure, args: &Test) -> Trace {
    let test = failure.plan.entry;
    let mut trace = match failure.outcome {
        Outcome::Faulted(fault) => fault_trace(&fault),
        Outcome::Failed(message) => failed(suite, test, message, trace_error(failure.machine)),
        _ => failed(suite, test, "it called `process.exit`".into(), Vec::new()),
    };
    let mut words = vec!["--test".into(), suite.name(test)];
    let mut help = String::new();
    if !failure.plan.arguments.is_empty() {
        let seed = suite.seed(test);
        help += &format!("with seed {seed} it fails on {}\n", suite.show_input(&failure.plan));
        words.extend(["--seed".into(), seed.to_string()]);
    }
    if let Some(seed) = failure.plan.options.schedule_seed {
        help += &format!("it fails under schedule seed {seed}\n");
        words.extend(["--schedule-seed".into(), seed.to_string()]);
    }
    if args.path.as_os_str() != "." {
        words.push(args.path.display().to_string());
    }
    trace.help = Some(help + &debug_hint(&words));
    trace
}

/// For a test that did not fault. It starts at the failed assertion, or else at the test's name.
fn failed(suite: &Suite, test: FunctionId, message: String, mut steps: Vec<Step>) -> Trace {
    if steps.is_empty() || !message.starts_with("assertion failed") {
        let span = suite.runtime.program.borrow().defs.functions[test].name_span;
        steps.insert(0, Step::new(suite.name(test).into(), span, ""));
    }
    Trace { code: "cove::test::failed", message, steps, help: None }
}
