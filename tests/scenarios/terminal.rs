//! Plays a dialogue through `cove debug` over a pipe, and reads the transcript as a script would.

use std::process::Command;

use libtest_mimic::Failed;

use crate::Driver;
use crate::expect::{Frame, Seen, Stop};
use crate::scenario::{Action, Dialogue, Line};
use crate::support::{self, command, finish};

/// With these flags for every launch.
pub struct Terminal(pub &'static [&'static str]);

/// How a stop line can start, and the reason that it gives.
const OPENINGS: [(&str, &str); 9] = [
    ("breakpoint ", "breakpoint"),
    ("observer ", "breakpoint"),
    ("watchpoint ", "watchpoint"),
    ("catch ", "catch"),
    ("fault in ", "fault"),
    ("error leaving ", "failure"),
    ("start of the recording, ", "beginning"),
    ("entering ", "step"),
    ("returned to ", "step"),
];

impl Driver for Terminal {
    fn play(&self, dialogue: &Dialogue) -> Result<Vec<Seen>, Failed> {
        let mut words = [&["debug"], self.0].concat();
        words.extend(dialogue.load.iter().flat_map(|file| ["--load", file]));
        words.extend(dialogue.allow.iter().flat_map(|names| ["--allow", names]));
        words.extend(dialogue.flags.iter().map(String::as_str));
        words.push(&dialogue.target);
        words.extend(dialogue.args.iter().map(String::as_str));
        let launcher = &mut command(&dialogue.directory, &words);
        let transcript = if dialogue.has_edits() {
            converse(launcher, dialogue)
        } else {
            pipe(launcher, dialogue)?
        };
        let transcript = transcript.replace("[past] (cove) ", "(cove) ");
        let mut answers = transcript.split("(cove) ");
        let mut launch = read(answers.next().unwrap_or_default());
        launch.stop.iter_mut().for_each(|stop| stop.reason = "entry");
        let after_echo = answers.map(|answer| answer.split_once('\n').unwrap_or_default().1);
        Ok([launch].into_iter().chain(after_echo.map(read)).collect())
    }

    fn is_terminal(&self) -> bool {
        true
    }
}

fn pipe(launcher: &mut Command, dialogue: &Dialogue) -> Result<String, Failed> {
    let input: String = dialogue.steps[1..].iter().map(|it| it.command.clone() + "\n").collect();
    let output = finish(launcher, &input);
    if output.stdout.is_empty() || output.stderr.contains("panicked") {
        Err(output.into())
    } else {
        Ok(output.stdout)
    }
}

/// Waits for each answer, so that an edit comes between the right commands.
fn converse(launcher: &mut Command, dialogue: &Dialogue) -> String {
    let mut session = support::dialogue::Dialogue::start(launcher);
    for step in &dialogue.steps[1..] {
        if let Action::Edit { old, new } = &step.action {
            dialogue.edit(old, new);
            // Each step needs a prompt of its own.
            session.say(&["call ()"]);
        } else {
            session.say(&[&step.command]);
        }
    }
    session.finish()
}

pub fn read(text: &str) -> Seen {
    let mut seen = Seen { text: text.into(), ..Seen::default() };
    seen.has_ended = text.lines().any(|it| it.starts_with("the run ") && it.contains(" after "));
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let is_above_source = lines.peek().is_some_and(|next| next.starts_with("> "));
        if let Some(problem) = line.strip_prefix("error: ").filter(|_| !seen.has_ended) {
            seen.refusal = Some(problem.into());
        } else if line.starts_with('#') {
            seen.frames.extend(frame(line).filter(|frame| !is_library(&frame.line.file)));
        } else if let Some(stop) = stop(line).filter(|_| is_above_source) {
            seen.stop = Some(stop);
        } else if line.starts_with("breakpoint ") || line.starts_with("log point ") {
            seen.bound = frame(line).map(|frame| frame.line);
        } else if let Some((name, value)) = line.split_once(" = ").filter(|_| !line.contains(" | "))
        {
            seen.values.push((name.into(), value.trim_end_matches("  (shadowed)").into()));
        }
    }
    // A report that comes with no stop is about the command itself.
    if seen.stop.is_none() && text.contains("error[") {
        seen.refusal = Some(text.into());
    }
    seen
}

pub fn is_library(file: &str) -> bool {
    ["std/", "builtin/", "hosts/"].iter().any(|folder| file.starts_with(folder))
}

/// From `... FUNCTION at FILE:LINE:COLUMN ...`.
fn frame(text: &str) -> Option<Frame> {
    let (before, after) = text.split_once(" at ")?;
    let (line, column) = Line::parse(after.split([' ', ',']).next()?)?;
    Some(Frame { function: before.rsplit(' ').next()?.into(), line, column: column? })
}

fn stop(line: &str) -> Option<Stop> {
    let opening = OPENINGS.iter().find(|(opening, _)| line.starts_with(opening));
    let task = line.rsplit_once(" in task ").map_or(Some(1), |(_, task)| task.parse().ok())?;
    Some(Stop { reason: opening.map_or("step", |(_, reason)| reason), task, frame: frame(line)? })
}
