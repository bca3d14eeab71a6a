//! `cove debug` and `cove repl` as a user meets them: over a pipe, and at a terminal.

mod debug;
mod edit;
mod repl;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

/// Without the banner, which has the version in it, and without counts of instructions and
/// moments, which follow the optimiser.
fn steady(transcript: impl ToString) -> String {
    let is_write = |line: &str| line.split_once("  ").is_some_and(|it| it.0.parse::<u64>().is_ok());
    let line = |line: &str| match line.split_once(" after ") {
        Some((start, _)) if line.ends_with("instruction(s).") => format!("{start}.\n"),
        _ if line.starts_with("moment ") || is_write(line) => {
            line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ") + "\n"
        }
        _ => format!("{}\n", line.trim_end()),
    };
    transcript.to_string().lines().filter(|it| !it.starts_with("cove 0.")).map(line).collect()
}
