//! Puts a failure into words: where it was, what led to it, and how to see it again.

use cove_lang::defs::FunctionId;
use cove_lang::report::{Renderer, Step, Trace, printable};
use cove_stdlib::fault_trace;
use cove_stdlib::monitor::trace_error;
use cove_stdlib::package::{Error, show_duration};
use cove_vm::Outcome;

use super::diff::Comparison;
use super::record::save_in;
use super::schedule::show_schedule;
use super::suite::{Failure, Suite};
use crate::args::Test;
use crate::terminal::debug_hint;

pub struct Explanation {
    /// Its message does not name the test.
    pub trace: Trace,
    /// What the run that failed has printed.
    pub printed: String,
    /// The heading and the text of the simplest failing schedule.
    schedule: Option<(String, String)>,
}

impl Explanation {
    pub fn plain(code: &'static str, message: &str, step: Step) -> Explanation {
        let trace = Trace { code, message: message.into(), steps: vec![step], help: None };
        Explanation { trace, printed: String::new(), schedule: None }
    }

    /// For a test whose time ran out between two of its runs, or in the last moment of one.
    pub fn overdue(suite: &Suite, test: FunctionId) -> Explanation {
        Explanation::plain(DEADLINE, &overdue(suite), at_name(suite, test))
    }

    pub fn interrupted(suite: &Suite, test: FunctionId, printed: String) -> Explanation {
        let step = at_name(suite, test);
        Explanation {
            printed,
            ..Explanation::plain("cove::test::interrupted", "it was interrupted", step)
        }
    }

    pub fn of(suite: &mut Suite, failure: Failure, args: &Test) -> Result<Explanation, Error> {
        let Failure { plan, outcome, mut machine, printed, is_overdue } = failure;
        let test = plan.entry;
        let recording =
            args.record.as_ref().and_then(|it| save_in(it, &suite.name(test), &mut machine));
        let mut trace = match &outcome {
            Outcome::Faulted(fault) if is_overdue => {
                Trace { code: DEADLINE, message: overdue(suite), ..fault_trace(fault) }
            }
            Outcome::Faulted(fault) => fault_trace(fault),
            Outcome::Failed(_) => failed(suite, test, &outcome, trace_error(machine)),
            _ => failed(suite, test, &outcome, Vec::new()),
        };
        let (mut words, mut help) = (vec!["--test".into(), suite.name(test)], String::new());
        if !plan.arguments.is_empty() {
            let seed = suite.seed(test);
            help += &format!("with seed {seed} it fails on {}\n", suite.show_input(&plan));
            words.extend(["--seed".into(), seed.to_string()]);
        }
        if let Some(deadline) = suite.deadline.filter(|_| is_overdue) {
            words.extend(["--deadline".into(), show_duration(deadline)]);
        }
        let path = (args.path.as_os_str() != ".").then(|| args.path.display().to_string());
        let hint = |more: &[String]| debug_hint(&[&words, more, path.as_slice()].concat());
        let first_hint = |more: &[String]| match &recording {
            Some(file) => debug_hint(&["--replay".into(), file.clone()]),
            None => hint(more),
        };
        let Some(seed) = plan.options.schedule_seed else {
            trace.help = Some(help + &first_hint(&[]));
            return Ok(Explanation { trace, printed, schedule: None });
        };
        help += &format!("it fails under schedule seed {seed}\n");
        trace.help = Some(help + &first_hint(&["--schedule-seed".into(), seed.to_string()]));
        // Each run of a test with a real host has effects, and only `--schedules` asks for several.
        let may_repeat = !is_overdue && (plan.hosts.reaches_nothing() || args.schedules.is_some());
        let simplest = if may_repeat { suite.simplest_schedule(&plan)? } else { None };
        let schedule = simplest.map(|(switches, ending, lines)| {
            if switches.is_empty() {
                return ("it fails in the usual order of tasks too".into(), String::new());
            }
            let heading = format!(
                "it fails with only {} change(s) to the usual order of tasks:",
                switches.len()
            );
            let hint = hint(&["--schedule".into(), show_schedule(&switches)]);
            (heading, format!("{lines}{}\n{hint}", message_of(&ending)))
        });
        Ok(Explanation { trace, printed, schedule })
    }

    pub fn render(&self, name: &str, renderer: Renderer) -> String {
        let message = format!("test `{name}` failed: {}", self.trace.message);
        let mut text = renderer.trace(&Trace { message, ..self.trace.clone() });
        let diff = Comparison::of(&self.trace.message).and_then(|it| it.diff());
        text.extend(diff.map(|diff| section("the values differ (- expected, + actual):", &diff)));
        text += &show_printed(&self.printed);
        text.extend(self.schedule.iter().map(|(heading, lines)| section(heading, lines)));
        text
    }
}

const DEADLINE: &str = "cove::test::deadline";

fn overdue(suite: &Suite) -> String {
    format!("it ran past its deadline of {}", show_duration(suite.deadline.unwrap_or_default()))
}

pub fn show_printed(printed: &str) -> String {
    if printed.is_empty() { String::new() } else { section("it printed:", printed) }
}

/// The margin keeps a test's own words from being taken for ours.
fn section(heading: &str, text: &str) -> String {
    let lines = text.lines().map(|line| format!("    {}\n", printable(line)));
    format!("{heading}\n{}", lines.collect::<String>())
}

fn message_of(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Failed(message) => message.clone(),
        Outcome::Faulted(fault) => fault.message.clone(),
        _ => "it called `process.exit`".into(),
    }
}

/// For a test that did not fault. It starts at the failed assertion, or else at the test's name.
fn failed(suite: &Suite, test: FunctionId, outcome: &Outcome, mut steps: Vec<Step>) -> Trace {
    let message = message_of(outcome);
    if steps.is_empty() || !message.starts_with("assertion failed") {
        steps.insert(0, at_name(suite, test));
    }
    Trace { code: "cove::test::failed", message, steps, help: None }
}

fn at_name(suite: &Suite, test: FunctionId) -> Step {
    let span = suite.runtime.program.borrow().defs.functions[test].name_span;
    Step::new(suite.name(test).into(), span, "")
}
