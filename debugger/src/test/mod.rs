//! `cove test`.
//!
//! Invariant: standard output has one line for each test, and a summary. All that helps with a
//! failure goes to standard error.

mod diff;
mod explain;
mod inputs;
mod printed;
mod reach;
mod record;
mod results;
mod schedule;
mod suite;
mod watchdog;

use std::rc::Rc;
use std::time::Instant;

use cove_lang::defs::FunctionId;
use cove_stdlib::monitor::launch::Coverage;
use cove_stdlib::package::Error;
use cove_vm::Runtime;

use crate::args::Test;
use crate::report::Report;
use crate::signals;
use crate::terminal::{INTERRUPTED, Status, err, out, renderer};
use crate::watcher::complain;
use explain::{Explanation, show_printed};
use results::TestResult;
pub use schedule::{Schedule, parse_schedule};
pub use suite::Suite;
use suite::Verdict;
use watchdog::Watchdog;

pub fn test(runtime: &Rc<Runtime>, args: &Test) -> Status {
    let mut suite = Suite::load(runtime, &args.path, &args.engine, args.seed)?;
    let chosen = choose(&suite, args)?;
    let report = Report::create("--output", args.output.as_deref())?;
    let junit = Report::create("--junit", args.junit.as_deref())?;
    let json = Report::create("--json", args.json.as_deref())?;
    suite.deadline = args.deadline;
    if args.coverage {
        suite.coverage = Some(Coverage::load(&mut runtime.program.borrow_mut())?);
    }
    suite.keeps_runs = args.record.is_some();
    // A deadline may strike in any computation, and a recording should say where.
    if let Some(&any) = suite.tests.first().filter(|_| suite.keeps_runs && suite.deadline.is_some())
    {
        runtime.program.borrow_mut().ask_for_polls(any);
    }
    signals::stop_runs();

    let (mut results, mut is_interrupted, watchdog) = (Vec::new(), false, Watchdog::start());
    for &test in &chosen {
        results.push(
            watchdog
                .during(&suite.name(test), || run(&mut suite, test, args, &mut is_interrupted))?,
        );
        if is_interrupted {
            break;
        }
    }
    let failed = results.iter().filter(|it| it.has_failed()).count();
    if !is_interrupted {
        let (ran, total) = (chosen.len(), suite.tests.len());
        let of_total = if ran < total { format!(" of {total}") } else { String::new() };
        let failures = if failed > 0 { format!(", {failed} failed") } else { String::new() };
        out(&format!("ran {ran}{of_total} test(s), {} passed{failures}\n", ran - failed))?;
    }
    junit.write(|| results::junit(&results))?;
    json.write(|| Ok(results::json(&results)))?;
    if is_interrupted {
        return Ok(INTERRUPTED);
    }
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

fn choose(suite: &Suite, args: &Test) -> Result<Vec<FunctionId>, Error> {
    let named: Result<Vec<_>, _> = args.only.iter().map(|name| suite.test_called(name)).collect();
    let (named, filter) = (named?, args.filter.as_deref().unwrap_or_default());
    let is_chosen = |test: &FunctionId| {
        (named.is_empty() || named.contains(test)) && suite.name(*test).contains(filter)
    };
    Ok(suite.tests.iter().copied().filter(is_chosen).collect())
}

/// Runs one test, and says how it went.
fn run(
    suite: &mut Suite,
    test: FunctionId,
    args: &Test,
    is_interrupted: &mut bool,
) -> Result<TestResult, Error> {
    let (name, began) = (suite.name(test), Instant::now());
    let verdict = suite.run(test, args.schedules.unwrap_or(0))?;
    let (time, runtime) = (began.elapsed(), suite.runtime.clone());
    let result = |why| Ok(TestResult::new(&runtime.program.borrow(), test, time, why));
    let why = match verdict {
        Verdict::Passed { cases } => {
            let cases = cases.map(|count| format!(" ({count} cases)")).unwrap_or_default();
            out(&format!("ok    {name}{cases}\n"))?;
            return result(None);
        }
        Verdict::Interrupted(printed) => {
            *is_interrupted = true;
            err(&format!("test `{name}` was interrupted\n{}", show_printed(&printed)));
            return result(Some(Explanation::interrupted(suite, test, printed)));
        }
        Verdict::Failed(failure) => Explanation::of(suite, *failure, args)?,
        Verdict::Overdue => Explanation::overdue(suite, test),
        Verdict::NoHost(step) => {
            let message = "it needs a host module that this toolchain does not have";
            Explanation::plain("cove::test::no_host", message, step)
        }
    };
    out(&format!("fail  {name}\n"))?;
    err(&why.render(&name, renderer(&runtime.program.borrow())));
    result(Some(why))
}
