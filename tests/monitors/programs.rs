//! Watches each program of `tests/programs/`, which must not be able to tell.

use std::path::Path;

use libtest_mimic::Failed;

use crate::support::case::Case;
use crate::support::{Output, cove, repository, sources};

const COUNTS: [&str; 3] = ["instructions", "allocations", "words allocated"];

pub fn watch(program: &Path) -> Result<(), Failed> {
    let case = Case::read(program);
    let Some((directory, words)) = case.light_run() else { return Ok(()) };
    let run = |command: &[&str]| cove(directory, &[command, &["--stats"], &words].concat());
    let under =
        |file: &str| run(&["monitor", repository("tests/monitors").join(file).to_str().unwrap()]);
    let plain = run(&["run"]);
    let plain_counts = counts(&plain, "");
    let (audited, profiled) =
        (under("audit.cove"), run(&["run", "--profile", "--profile-rows", "all"]));
    let is_timed = sources(program).iter().any(|file| {
        let text = std::fs::read_to_string(file).unwrap();
        ["use clock", "use http", "use process", "--deadline"]
            .iter()
            .any(|host| text.contains(host))
    });
    for watched in [&audited, &profiled, &under("restless.cove")] {
        // How much a program does while it waits for the world depends on how fast it runs.
        let is_same = is_timed || counts(watched, "") == plain_counts;
        let has_failed = watched.stderr.contains(": the monitor fa");
        if (&watched.stdout, watched.status) != (&plain.stdout, plain.status)
            || !is_same
            || has_failed
        {
            return Err(format!("plain:\n{plain}\nwatched:\n{watched}").into());
        }
    }
    if counts(&audited, "seen ") != counts(&audited, "") {
        return Err(format!("the events are not those that were counted\n{audited}").into());
    }
    let [instructions, _, words] = counts(&profiled, "");
    let totals = profiled.stderr.lines().find(|line| line.starts_with("profile: ")).unwrap_or("");
    let opcodes = profiled.stderr.lines().skip_while(|line| !line.ends_with("  opcode")).skip(1);
    let by_opcode: u64 =
        opcodes.map_while(|row| row.split_whitespace().next()?.parse::<u64>().ok()).sum();
    if by_opcode.to_string() != instructions
        || !totals.starts_with(&format!("profile: {instructions} instruction(s), "))
        || !totals.ends_with(&format!(", {words} word(s) allocated"))
    {
        return Err(format!("the profile's totals are not those of --stats\n{profiled}").into());
    }
    Ok(())
}

fn counts<'a>(output: &'a Output, prefix: &str) -> [&'a str; 3] {
    COUNTS.map(|name| {
        let mut lines = output.stderr.lines();
        let count = lines.find_map(|line| line.strip_prefix(&format!("{prefix}{name}: ")));
        count.unwrap_or_else(|| panic!("there is no count of {prefix}{name}\n{output}"))
    })
}
