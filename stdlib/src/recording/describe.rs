//! Words for what a record holds, and for where a run differs from it.

use cove_lang::report::printable;
use cove_vm::host::Data;

use super::blocks::Flaw;
use super::entries::{Ending, Entry};

/// In characters. A longer call is shown from a little before where it differs.
const LONGEST: usize = 300;
const CONTEXT: usize = 60;

/// `files.read("a.txt")`.
pub(super) fn call(operation: &str, arguments: &[Data]) -> String {
    clip(&whole_call(operation, arguments), 0)
}

/// Two lines, to follow a sentence.
pub(super) fn both_sides(now: (&str, &[Data]), recorded: Option<&Entry>) -> String {
    let now = whole_call(now.0, now.1);
    let before = match recorded {
        Some(Entry::Call(it)) => whole_call(it.operation, &it.arguments),
        other => other.map_or("nothing more from this task".into(), entry),
    };
    let same = now.chars().zip(before.chars()).take_while(|(a, b)| a == b).count();
    let from = if same + CONTEXT > LONGEST { same - CONTEXT } else { 0 };
    format!("\n  now:      {}\n  recorded: {}", clip(&now, from), clip(&before, from))
}

pub(super) fn entry(entry: &Entry) -> String {
    match entry {
        Entry::Call(it) => format!("task {} calls {}", it.task, call(it.operation, &it.arguments)),
        Entry::Meetings { task, .. } | Entry::Polls { task, .. } => format!("task {task} goes on"),
        Entry::Answer(..) => "a wait ends".into(),
        Entry::End(Ending::Finished | Ending::Unsaved(_)) => "the run finishes".into(),
        Entry::End(Ending::Failed(why)) => format!("the run fails: {}", clip(why, 0)),
        Entry::End(Ending::Faulted(why) | Ending::Stopped(why)) => {
            format!("the run faults: {}", clip(why, 0))
        }
        Entry::End(Ending::Exited(status)) => format!("the run exits with status {status}"),
        Entry::End(Ending::Interrupted(_)) => "the run is interrupted".into(),
        Entry::Changed(_) => "the recording ends here, where the debugger changed the run".into(),
        Entry::Flaw(Flaw::TooLong) => "the recording is too long to be tried further".into(),
        Entry::Flaw(Flaw::Present) => "the real run has come no further than this".into(),
        Entry::Flaw(Flaw::CutOff) => "the recording ends here, before the run did".into(),
        Entry::Flaw(Flaw::Damaged(offset)) => {
            format!("the recording is damaged from here on, at byte {offset} of the file")
        }
        Entry::Flaw(Flaw::Unreadable(why)) => format!("the recording cannot be read on: {why}"),
    }
}

fn whole_call(operation: &str, arguments: &[Data]) -> String {
    format!("{operation}({})", list(arguments))
}

fn list(parts: &[Data]) -> String {
    let value = |data: &Data| match data {
        Data::Unit => "()".into(),
        Data::Bool(value) => value.to_string(),
        Data::Int(value) => value.to_string(),
        Data::Float(value) => value.to_string(),
        Data::Text(text) => format!("{text:?}"),
        // A resource is its number, and the one part of a line is the line.
        Data::List(parts) if parts.len() == 1 => list(parts),
        Data::List(parts) | Data::Case(_, parts) => format!("[{}]", list(parts)),
    };
    parts.iter().map(value).collect::<Vec<String>>().join(", ")
}

fn clip(text: &str, from: usize) -> String {
    let mut rest = text.chars().skip(from);
    let kept: String = rest.by_ref().take(LONGEST).collect();
    let dots = |is_cut| if is_cut { "…" } else { "" };
    printable(&format!("{}{kept}{}", dots(from > 0), dots(rest.next().is_some())))
}
