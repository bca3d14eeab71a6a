//! A replay does what the recorded run did, however it is compiled.

use std::path::Path;

use crate::racing;
use crate::support::case::Case;
use crate::support::seeds::try_seeds;
use crate::support::{Output, Project, cove, entries, programs, repository};

const RACING_PROGRAMS: u64 = 8;

/// What a user sees of a run, but for where a deadline struck and how to debug it.
fn visible(output: &Output) -> String {
    let has_deadline = output.stderr.contains("deadline of");
    let lines = output.stderr.lines().filter(|it| !it.contains("to debug it, run"));
    let errors: Vec<_> = lines.filter(|it| !has_deadline || it.starts_with("error")).collect();
    format!("{}--- stderr\n{}\n--- status {}", output.stdout, errors.join("\n"), output.status)
}

/// Records `cove run WORDS`, and replays it in another folder in each of these ways.
fn assert_replays(directory: &Path, words: &[&str], modes: &[&str]) -> (Project, Output) {
    let elsewhere = Project::new(&[]);
    let file = elsewhere.root().join("run.coverec").display().to_string();
    let run = cove(directory, &[&["run", "--record", &file], words].concat());
    for mode in modes {
        let replay = cove(elsewhere.root(), &["run", mode, "--replay", "run.coverec"]);
        assert_eq!(visible(&replay), visible(&run), "{words:?} in {directory:?}, with {mode}");
    }
    (elsewhere, run)
}

/// The first statements of a replay, each with the variables that a debugger would see there.
fn transcript(project: &Project, flags: &str) -> Vec<String> {
    let monitor = repository("tests/optimiser/transcript.cove");
    let line = format!("monitor {flags} '{}' --limit=3000 --replay run.coverec", monitor.display());
    project
        .cove(&line)
        .stderr
        .lines()
        .filter(|it| it.starts_with("Statement "))
        .map(String::from)
        .collect()
}

#[test]
fn test_programs() {
    for (seed, path) in programs(&repository("tests/programs")).iter().enumerate() {
        let case = Case::read(path);
        let Some((directory, mut words)) = case.light_run() else { continue };
        // How deep the stack can go does depend on the code. Warnings about `cove.toml` are not the run's.
        let is_unfit = |it: &str| {
            it.contains("stack") && it.contains("// fault:") || it.contains("// warning:")
        };
        let text: String =
            crate::sources(path).iter().map(|it| std::fs::read_to_string(it).unwrap()).collect();
        let schedule = format!("--schedule-seed={seed}");
        if !is_unfit(&text) && !words.iter().any(|it| it.starts_with("--schedule-seed")) {
            words.push(&schedule);
            assert_replays(directory, &words, &[["--no-optimise", "--stress-gc"][seed % 2]]);
        }
    }
}

#[test]
fn racing_programs() {
    try_seeds(RACING_PROGRAMS, |seed| {
        let project = Project::file(&racing::program(seed));
        let schedule = format!("--schedule-seed={seed}");
        let words = ["main.cove", "--deadline=150ms", if seed % 3 == 0 { "--" } else { &schedule }];
        let (elsewhere, run) =
            assert_replays(project.root(), &words, &["--no-optimise", "--stress-gc"]);

        let [optimised, plain] = ["", "--no-optimise"].map(|flags| transcript(&elsewhere, flags));
        assert!(!plain.is_empty());
        optimised.iter().zip(&plain).for_each(|(one, other)| assert_eq!(one, other));

        // Today's source is the same, so trying it changes nothing either.
        let file = elsewhere.root().join("run.coverec").display().to_string();
        let trial = cove(project.root(), &["run", "--replay", &file, "main.cove"]);
        assert!(trial.stdout.starts_with(&run.stdout), "{trial}");
        if !run.stderr.contains("deadline of") {
            assert_eq!(visible(&trial), visible(&run));
        }
    });
}

/// These files were written by releases, and must never be written again. Beside each is what it printed.
#[test]
fn kept_recordings() {
    let folder = repository("tests/recordings/kept");
    let mut files = entries(&folder);
    files.retain(|it| it.extension().is_some_and(|end| end == "coverec"));
    assert!(files.len() >= 5);
    for file in files {
        let expected = std::fs::read_to_string(file.with_extension("txt")).unwrap();
        for mode in ["--", "--no-optimise", "--stress-gc"] {
            let output = cove(&folder, &["run", "--replay", file.to_str().unwrap(), mode]);
            let error =
                output.stderr.lines().find(|it| it.starts_with("error")).unwrap_or_default();
            assert_eq!(
                format!("{}{error}\nstatus {}\n", output.stdout, output.status),
                expected,
                "{file:?}"
            );
        }
    }
}
