//! What a monitor costs: for each event, beside the same hook in the peers; and for a whole run
//! under the built-in ones.

use crate::measure::{Bench, Job, Outcome, Timing};
use crate::table::{Table, milliseconds, ratio, times};

/// What is counted. `monitoring/count.cove`, `hooks.lua` and `hooks.py` all know these words.
const KINDS: [&str; 3] = ["instructions", "lines", "calls"];

const COVERED: [&str; 6] = ["fib", "collatz", "maze", "queens", "scanner", "words"];

/// Each built-in monitor, and the flags with which Python does the nearest thing.
const TOOLS: [(&str, [&str; 2]); 2] =
    [("profile", ["-m", "cProfile"]), ("allocations", ["-X", "tracemalloc"])];

const TOOLED: [&str; 4] = ["closures", "ledger", "maze", "trees"];

pub fn events(bench: &Bench) -> Outcome<Table> {
    let mut table =
        Table::new(&["For each event", "Cove", "LuaJIT", "CPython", "Share of LuaJIT's"]);
    let file = |name| bench.file(&format!("monitoring/{name}"));
    let report = bench.write("count.txt", "")?;
    for kind in KINDS.into_iter().filter(|kind| bench.wants(&format!("counting {kind}"))) {
        let monitor =
            bench.cove.arg("monitor").arg(file("count.cove")).arg("--output").arg(&report);
        let ours = [bench.cove.arg("run"), monitor.arg("--kind").arg(kind)];
        let [plain, watched] =
            bench.race(bench.runs, ours.map(|it| Some(it.arg(file("work.cove")))))?;
        let count = std::fs::read_to_string(&report)?.trim().parse()?;
        let cove = each(plain, watched, count);

        // A peer's last word is its count of events. One that has no such hook says nothing.
        let peer = |script: Option<Job>| -> Outcome<Option<f64>> {
            let jobs = ["none", kind].map(|hook| script.as_ref().map(|script| script.arg(hook)));
            let [plain, Some(hooked)] = bench.race(bench.runs, jobs)? else { return Ok(None) };
            let count = hooked.output.split_whitespace().last().map(str::parse).transpose()?;
            Ok(count.and_then(|count| each(plain, Some(hooked), count)))
        };
        let luajit = peer(bench.luajit.as_ref().map(|it| it.arg("-joff").arg(file("hooks.lua"))))?;
        let python = peer(bench.python.as_ref().map(|it| it.arg(file("hooks.py"))))?;
        let cells =
            [cove, luajit, python].map(|it| it.map_or("–".into(), |it| format!("{it:.1} ns")));
        let share = times(cove.zip(luajit).map(|(ours, theirs)| ours / theirs));
        table.push([format!("counting {kind}")].into_iter().chain(cells).chain([share]));
    }
    Ok(table)
}

/// The nanoseconds that watching adds for each event.
fn each(plain: Option<Timing>, watched: Option<Timing>, count: f64) -> Option<f64> {
    Some(watched?.time.saturating_sub(plain?.time).as_secs_f64() * 1e9 / count)
}

pub fn coverage(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Coverage of", "`cove run`", "Lines", "Lines and branches"]);
    for name in COVERED.into_iter().filter(|name| bench.wants(&format!("coverage of {name}"))) {
        let covered = bench.cove.arg("monitor").arg("coverage");
        let jobs = [bench.cove.arg("run"), covered.arg("--branches=false"), covered];
        let program = bench.file(&format!("programs/{name}.cove"));
        let [plain, lines, both] = bench.race(bench.runs, jobs.map(|it| Some(it.arg(&program))))?;
        let costs = [lines, both].map(|it| times(ratio(&it, &plain)));
        table.push([name.into(), milliseconds(&plain)].into_iter().chain(costs));
    }
    Ok(table)
}

/// The whole run under each tool.
pub fn tools(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Job", "`cove run`", "Cove", "CPython", "CPython takes"]);
    let report = bench.write("report.txt", "")?;
    for (monitor, flags) in TOOLS {
        for name in TOOLED.into_iter().filter(|name| bench.wants(&format!("{monitor} of {name}"))) {
            let file = |extension| bench.file(&format!("programs/{name}.{extension}"));
            let watched = bench.cove.arg("monitor").arg(monitor).arg("--output").arg(&report);
            let python = (bench.python.as_ref())
                .map(|it| flags.iter().fold(it.arg("-I"), |job, flag| job.arg(flag)));
            let [plain, ours] = [bench.cove.arg("run"), watched].map(|it| it.arg(file("cove")));
            let jobs = [Some(plain), Some(ours), python.map(|it| it.arg(file("py")))];
            let [plain, ours, theirs] = bench.race(bench.runs.min(3), jobs)?;
            let cells = [&plain, &ours, &theirs].map(milliseconds);
            let job = format!("{monitor} of {name}");
            table.push([job].into_iter().chain(cells).chain([times(ratio(&theirs, &ours))]));
        }
    }
    Ok(table)
}
