//! No Cove text can break memory safety: a monitor evaluates, assigns and calls all of `std.monitor`, at
//! every kind of event, with stale handles and those of another target.

use crate::support::seeds::try_seeds;
use crate::support::{Project, repository, sources};
use crate::{assert_survived, optimiser_programs, oracle_programs};

const MONITOR: &str = include_str!("meddler.cove");

#[test]
fn meddling() {
    try_seeds(4, |seed| {
        let first = match seed % 3 {
            0 => oracle_programs::program(seed),
            1 => optimiser_programs::program(seed),
            _ => include_str!("meddled.cove").into(),
        };
        // A reference that has gone astray shows at once when every allocation collects, but that is slow.
        let flags = ["--stress-gc", "", "--no-optimise", "--schedule-seed 1"][seed as usize % 4];
        let rounds = if seed % 4 == 0 { "60" } else { "400" };
        let project = Project::new(&[
            (
                "cove.toml",
                "[run.meddle]\nentry = \"meddler.main\"\nallow = [\"console\", \"clock\"]\n",
            ),
            (
                "meddler/main.cove",
                &MONITOR.replace("SEED", &seed.to_string()).replace("ROUNDS", rounds),
            ),
            // An evaluation may call the body of a timeout by itself, and would then sleep it out.
            ("first/main.cove", &first.replace("sleep(1h)", "sleep(20ms)")),
            ("second/main.cove", include_str!("meddled.cove")),
        ]);
        let output = project.cove(&format!("run {flags} meddle"));
        assert_survived(&output, flags);
        assert_eq!(output.stdout, "done\n", "{output}");
    });
}

#[test]
fn the_meddler_calls_all_of_the_monitor() {
    let read = |file| std::fs::read_to_string(file).unwrap();
    let library: String =
        sources(&repository("stdlib/std/monitor")).into_iter().map(read).collect();
    let names = library.split("export fn ").skip(1).filter_map(|it| it.split(['(', '<']).next());
    let missing: Vec<_> = names.filter(|name| !MONITOR.contains(&format!(".{name}("))).collect();
    assert_eq!(missing, [""; 0]);
}
