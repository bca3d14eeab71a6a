//! The trace of an `Err` is exact, or names every place that it could have come from.

mod random;
#[path = "../support/mod.rs"]
mod support;

use random::Program;
use support::Project;
use support::seeds::try_seeds;

const RANDOM_PROGRAMS: u64 = 25;

/// The lines at which a trace has a note that starts with `note`.
fn lines_noted(trace: &str, note: &str) -> Vec<usize> {
    let (mut line, mut found) = (0, Vec::new());
    for text in trace.lines() {
        if let Some((_, place)) = text.split_once("[ main.cove:") {
            line = place.split(':').next().unwrap().parse().unwrap();
        } else if text.contains(&format!("─ {note}")) {
            found.push(line);
        }
    }
    found
}

/// The reference: the line that made the error, by a run in which each error holds its own line.
fn true_origin(program: &Program, flags: &str) -> usize {
    let output =
        Project::file(&program.with_marked_errors()).cove(&format!("run {flags} main.cove"));
    let digits = output.stderr.matches(|it: char| it.is_ascii_digit()).collect::<String>();
    digits.parse().unwrap_or_else(|_| panic!("{}\n{output}", program.with_marked_errors()))
}

#[test]
fn random_programs() {
    let (mut exact, mut doubtful) = (0, 0);
    try_seeds(RANDOM_PROGRAMS, |seed| {
        let program = Program::new(seed);
        let flags = ["", "--no-optimise", "--stress-gc", &format!("--schedule-seed {seed}")]
            [seed as usize % 4]
            .to_owned();
        let (origin, text) = (true_origin(&program, &flags), program.with_plain_errors());
        let trace = Project::file(&text).cove(&format!("run --backtrace {flags} main.cove")).stderr;
        let story = format!("{text}\n{trace}\nit was made at line {origin}");
        let [made, perhaps] = ["made here", "perhaps made here"].map(|it| lines_noted(&trace, it));
        if made.is_empty() {
            assert!(!program.is_provable && perhaps.contains(&origin), "{story}");
            doubtful += 1;
        } else {
            assert!(made == [origin] && perhaps.is_empty(), "{story}");
            exact += 1;
        }
    });
    eprintln!("{exact} traces were exact, and {doubtful} named several places");
}
