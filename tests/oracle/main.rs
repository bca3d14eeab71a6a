//! The debugger's answers, compared with a naive reference over generated programs and sessions.
//!
//! The reference is the policy in `policy/`. `support/seeds.rs` says how to run this for longer.

mod programs;
#[path = "../support/mod.rs"]
mod support;
mod tagged;

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use support::seeds::try_seeds;
use support::{Project, repository, sources};

const SESSIONS: u64 = 8;

#[test]
fn answers_agree_with_the_reference() {
    compare("check", programs::program);
}

#[test]
fn why_ends_where_each_value_was_made() {
    compare("check-why", tagged::program);
}

/// Runs a command of the policy on the program of each seed.
fn compare(command: &str, program: fn(u64) -> String) {
    let policy = sources(&repository("tests/oracle/policy"));
    let mut tally = BTreeMap::<String, usize>::new();
    try_seeds(SESSIONS, |seed| {
        let project = Project::new(&[
            ("cove.toml", "[run.app]\nentry = \"app.main\"\nallow = [\"console\", \"clock\"]\n"),
            ("files/main.txt", &program(seed)),
        ]);
        // The policy edits the program, and can write only in `files`.
        std::fs::create_dir(project.root().join("app")).unwrap();
        symlink("../files/main.txt", project.root().join("app/main.cove")).unwrap();
        for file in &policy {
            let name = file.file_name().unwrap().display();
            project.write(&format!("oracle/{name}"), std::fs::read(file).unwrap());
        }
        project.write(".cove/check.cove", include_str!("check.cove"));
        let flags = ["", "--no-optimise", "", "--stress-gc"][seed as usize % 4];
        let schedule =
            if seed % 3 == 0 { String::new() } else { format!("--schedule-seed {seed}") };
        let line = format!("debug {flags} {schedule} --allow-policy files app");
        let output = project.cove_with_input(&line, &format!("{command} {seed}\n"));
        let lines = || output.stdout.lines();
        let complaint: Vec<_> = lines().skip_while(|it| !it.contains("error")).take(20).collect();
        let complaint = complaint.join("\n") + &output.stderr;
        assert!(lines().any(|it| it == "all agreed"), "cove {line}\n{complaint}");
        let (_, replays) = output.stdout.split_once("the run is over").unwrap_or_default();
        assert!(!replays.contains("the end\n"), "a replay has printed again:\n{output}");
        for what in lines().filter_map(|it| it.strip_prefix("checked ")) {
            *tally.entry(what.into()).or_default() += 1;
        }
    });
    eprintln!("{tally:#?}");
}
