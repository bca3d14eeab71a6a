//! Tests the events, in `events/`, and that no program of `tests/programs/` is changed by being watched.

mod programs;
#[path = "../support/mod.rs"]
mod support;

use cove_lang::event::Event;
use libtest_mimic::{Arguments, Failed, Trial};
use support::{cove, repository, sources};

fn main() {
    let mut trials = vec![Trial::test("every_kind_is_tested", every_kind_is_tested)];
    for (name, args) in [
        ("checked", &["check", "--deny-warnings"][..]),
        ("optimised", &["test"]),
        ("unoptimised", &["test", "--no-optimise"]),
    ] {
        trials.push(Trial::test(format!("events/{name}"), move || {
            let output = cove(&repository("tests/monitors/events"), args);
            if output.status == 0 { Ok(()) } else { Err(output.into()) }
        }));
    }
    for path in support::programs(&repository("tests/programs")) {
        let name = path.strip_prefix(repository("tests")).unwrap().with_extension("");
        trials.push(Trial::test(name.display().to_string(), move || programs::watch(&path)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn every_kind_is_tested() -> Result<(), Failed> {
    let files = sources(&repository("tests/monitors/events"));
    let text: String = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let words: Vec<_> = text.split(|letter: char| !letter.is_alphabetic()).collect();
    let missing: Vec<_> = Event::ALL.iter().filter(|kind| !words.contains(&kind.name())).collect();
    if missing.is_empty() { Ok(()) } else { Err(format!("no test names {missing:?}").into()) }
}
