//! Holds the debugger to the laws in `laws/`, on every program of `tests/programs/` that runs.
//!
//! The laws are Cove. A target must lie within its loader's package, so each folder of programs is
//! copied into a package of laws, with one `test fn` for each program.
//! `COVE_SEED` picks other walks.

#[path = "../support/mod.rs"]
mod support;

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use support::{Project, entries, programs, repository, sources};

const MANIFEST: &str = r#"
[run.main]
entry = "main.main"
allow = ["clock", "console", "database", "documents", "env", "files", "http", "process"]
"#;

fn main() {
    let mut trials = Vec::new();
    // Those of `memory` must outlast collections, so they are too long to walk. `tests/memory` travels in such runs.
    for folder in entries(&repository("tests/programs")).iter().filter(|it| !it.ends_with("memory"))
    {
        let subjects: Vec<_> = programs(folder).into_iter().filter(|it| is_subject(it)).collect();
        let name = folder.file_name().unwrap().display();
        if !subjects.is_empty() {
            let same = subjects.clone();
            trials.push(Trial::test(format!("walks/{name}"), move || check_walks(&same)));
            trials.push(Trial::test(format!("traces/{name}"), move || check_traces(&subjects)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn is_subject(program: &Path) -> bool {
    let text: String = sources(program).iter().map(|file| read_to_string(file).unwrap()).collect();
    text.contains("fn main(") && !text.contains("// error:") && !text.contains("// heavy")
}

/// The laws, and a test of each subject that runs `body`, in which `program` is its path.
fn package(subjects: &[PathBuf], body: &str) -> Project {
    let project = Project::new(&[]);
    let copy = |from: &Path, to: &str| project.write(to, std::fs::read(from).unwrap());
    let copy_package = |root: &Path, to: &str| {
        for file in sources(root).into_iter().chain([root.join("cove.toml")]) {
            copy(&file, &format!("{to}{}", file.strip_prefix(root).unwrap().display()));
        }
    };
    copy_package(&repository("tests/properties"), "");
    let mut tests = String::new();
    for (number, subject) in subjects.iter().enumerate() {
        let name = subject.file_stem().unwrap().display();
        let home = format!("subjects/{number}_{name}/");
        let mut files = sources(subject).into_iter();
        let entry = files.find(|file| read_to_string(file).unwrap().contains("fn main(")).unwrap();
        let entry = if subject.is_dir() {
            copy_package(subject, &home);
            format!("{home}{}", entry.strip_prefix(subject).unwrap().display())
        } else {
            project.write(&format!("{home}cove.toml"), MANIFEST);
            copy(subject, &format!("{home}main/{name}.cove"));
            format!("{home}main/{name}.cove")
        };
        tests += &format!(
            "test fn holds{number}_{name}() -> Result<Unit, Error> {{\n  \
             let program = \"{entry}\"\n  {body}\n}}\n"
        );
    }
    project.write("laws/subjects.cove", tests);
    project
}

fn run(project: &Project, flags: &str) -> Result<String, Failed> {
    let output = project.cove(&format!("test {flags}"));
    if output.status == 0 { Ok(output.stdout) } else { Err(output.stderr.into()) }
}

fn check_walks(subjects: &[PathBuf]) -> Result<(), Failed> {
    let seed = std::env::var("COVE_SEED").map_or(1, |seed| seed.parse::<u32>().unwrap());
    let project = package(subjects, &format!("walksAgree(program, seed: {seed})"));
    for flags in ["", &format!("--no-optimise --schedule-seed {seed}")] {
        let output = run(&project, flags)?;
        if output.matches("too long").count() > subjects.len() / 2 {
            return Err(format!("most of these programs were passed over\n{output}").into());
        }
    }
    Ok(())
}

fn check_traces(subjects: &[PathBuf]) -> Result<(), Failed> {
    let project = package(subjects, "trace(program, meddles: false)?\n  trace(program, true)");
    let by_task = |flags| {
        let mut lines: Vec<String> = run(&project, flags)?.lines().map(String::from).collect();
        lines.sort_by_cached_key(|line| line.split(':').next().map(String::from));
        Ok::<_, Failed>(lines)
    };
    let usual = by_task("")?;
    for flags in ["--no-optimise", "--stress-gc"] {
        let other = by_task(flags)?;
        if let Some(at) =
            (0..usual.len().max(other.len())).find(|&at| usual.get(at) != other.get(at))
        {
            let around = |lines: &[String]| {
                lines
                    .iter()
                    .skip(at.saturating_sub(2))
                    .take(4)
                    .map(|it| format!("{it}\n"))
                    .collect::<String>()
            };
            return Err(format!("{}but with {flags}:\n{}", around(&usual), around(&other)).into());
        }
    }
    Ok(())
}
