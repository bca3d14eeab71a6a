//! Runs each program in `tests/programs/`, and the tests of `tests/library/` and `examples/`.
//!
//! A program is a `.cove` file with a `main`, or a package with a run named `main`. Comments in it
//! say what must happen; `support/case.rs` lists them.

mod support;

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use support::case::Case;
use support::{cove, entries, programs, repository};

fn main() {
    let name = |path: &Path, root| {
        path.strip_prefix(repository(root)).unwrap().with_extension("").display().to_string()
    };
    let mut trials = Vec::new();
    for path in programs(&repository("tests/programs")) {
        trials.push(Trial::test(name(&path, "tests/programs"), move || Case::read(&path).check()));
    }
    for path in entries(&repository("examples")).into_iter().chain([repository("tests/library")]) {
        if path.join("cove.toml").is_file() {
            trials.push(Trial::test(name(&path, ""), move || check_package(&path)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check_package(root: &Path) -> Result<(), Failed> {
    for args in [&["check", "--deny-warnings"][..], &["test"], &["test", "--no-optimise"]] {
        let output = cove(root, args);
        if output.status != 0 {
            return Err(format!("`cove {}` failed\n{output}", args.join(" ")).into());
        }
    }
    Ok(())
}
