//! The optimiser changes nothing that a program or a debugger can see.

mod random;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use support::seeds::try_seeds;
use support::{Project, cove, programs, repository};

const RANDOM_PROGRAMS: u64 = 5;

/// Compares the events, values, frames and variables of two runs.
fn assert_same_transcript(program: &Path, events: u32) {
    let monitor = repository("tests/optimiser/transcript.cove").display().to_string();
    let (limit, file) = (format!("--limit={events}"), program.display().to_string());
    let [optimised, plain] = [&[][..], &["--no-optimise"]].map(|flags: &[&str]| {
        let args = [&["monitor"], flags, &[&monitor, &limit, &file]].concat();
        cove(program.parent().unwrap(), &args).to_string()
    });
    assert!(plain.contains("\nCall "), "{file}\n{plain}");
    for (number, (optimised, plain)) in optimised.lines().zip(plain.lines()).enumerate() {
        assert_eq!(optimised, plain, "{file}, at line {number} of the transcript");
    }
    assert_eq!(optimised.len(), plain.len(), "{file}");
}

/// Nor do the collector, the order of tasks, being watched, or being replayed.
#[test]
fn random_programs() {
    try_seeds(RANDOM_PROGRAMS, |seed| {
        let text = random::program(seed);
        let project =
            Project::new(&[("main.cove", &text), ("replay.cove", include_str!("replay.cove"))]);
        let plain = project.cove("run --no-optimise main.cove");
        assert_eq!(plain.status, 0, "{text}\n{plain}");
        for line in [
            "run main.cove",
            &format!("run --stress-gc --schedule-seed {seed} main.cove"),
            &format!("monitor --schedule-seed {seed} replay.cove main.cove"),
        ] {
            assert_eq!(project.cove(line).to_string(), plain.to_string(), "{line}\n{text}");
        }
        assert_same_transcript(&project.root().join("main.cove"), 5_000);
    });
}

/// Those that have one task and need no grants. How deep the stack can go does depend on the code.
#[test]
fn test_programs() {
    for path in programs(&repository("tests/programs")).into_iter().filter(|path| path.is_file()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let unfit =
            ["// error:", "// flags:", "spawn", "use clock"].iter().any(|it| text.contains(it));
        if !unfit
            && !path.ends_with("endless_recursion.cove")
            && (text.contains("// expect:") || text.contains("// fault:"))
        {
            assert_same_transcript(&path, 500);
        }
    }
}
