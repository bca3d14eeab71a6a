//! What SIGQUIT prints: every task's calls, and what it waits for.

use std::fmt::Write;

use cove_lang::report::printable;
use cove_vm::Machine;

use crate::terminal::err;

/// Of a deeper stack, this many calls are shown at each end.
const CALLS_AT_EACH_END: usize = 20;

pub fn show_tasks(machine: &Machine) {
    let (inspector, mut text) = (machine.inspect(), String::new());
    for task in inspector.tasks().into_iter().filter(|task| task.state != "ended") {
        _ = match task.waits_for {
            Some(what) => writeln!(text, "task {} waits for {what}", task.id),
            None => writeln!(text, "task {} is {}", task.id, task.state),
        };
        let (trace, program) = (inspector.trace_of(task.id), machine.runtime.program.borrow());
        let middle = CALLS_AT_EACH_END..trace.len().saturating_sub(CALLS_AT_EACH_END);
        for (index, step) in trace.iter().enumerate() {
            if index == middle.start && !middle.is_empty() {
                let omitted: usize = trace.iter().map(|step| step.omitted).sum();
                _ = writeln!(text, "  … {} more", middle.len() + omitted);
            } else if !middle.contains(&index) {
                let how = if step.spawned.is_some() { "spawned in" } else { "in" };
                _ = writeln!(
                    text,
                    "  {how} {} at {}",
                    step.function,
                    program.sources.place(step.span)
                );
            }
        }
    }
    err(&printable(&text));
}
