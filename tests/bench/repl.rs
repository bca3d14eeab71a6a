//! Whether a REPL slows down with age, and whether its functions are as fast as a file's.

use crate::measure::{Bench, Outcome, Timing};
use crate::support::dialogue::Dialogue;
use crate::table::{Table, milliseconds, ratio, times};
use std::process::Command;
use std::time::{Duration, Instant};

/// One entry is too short to time, so this many are timed together.
const STRETCH: usize = 100;

const FIB: &str = "fn fib(n: Int) -> Int { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }";

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Job", "Time", "Compared with", "Time", "Ratio"]);
    let mut push = |name: &str, other: &str, [ours, theirs]: [Option<Timing>; 2]| {
        let ratio = times(ratio(&ours, &theirs));
        table.push([name.into(), milliseconds(&ours), other.into(), milliseconds(&theirs), ratio]);
    };
    let name = "100 entries from entry 10,000";
    if bench.wants(name) {
        let sessions: Vec<_> = (0..bench.runs).map(|_| long_session()).collect();
        let best = |index: usize| sessions.iter().map(|times| times[index]).min();
        let timing = |index| best(index).map(|time| Timing { time, output: String::new() });
        push(name, "from entry 10", [1, 0].map(timing));
    }
    let name = "fib(38), defined at the prompt";
    if bench.wants(name) {
        let entries = bench.write("fib.txt", &format!("{FIB}\nfib(38)\n"))?;
        let file =
            bench.write("fib.cove", &format!("{FIB}\nfn main() {{ let _n = fib(38) }}\n"))?;
        let jobs = [bench.cove.arg("repl").reading(&entries), bench.cove.arg("run").arg(file)];
        push(name, "`cove run`", bench.race(bench.runs, jobs.map(Some))?);
    }
    Ok(table)
}

/// The times of an early stretch of entries and of a late one.
fn long_session() -> [Duration; 2] {
    let mut repl = Dialogue::start(Command::new(env!("CARGO_BIN_EXE_cove")).arg("repl"));
    let mut next = 0;
    [10, 10_000].map(|first| {
        (next..first).for_each(|number| repl.say(&[&entry(number)]));
        next = first + STRETCH;
        let start = Instant::now();
        (first..next).for_each(|number| repl.say(&[&entry(number)]));
        start.elapsed()
    })
}

/// In turn a new function, a new variable, an expression over both, and a redefinition.
fn entry(number: usize) -> String {
    let round = number / 4;
    match number % 4 {
        0 => format!("fn f{round}(n: Int) -> Int {{ n * {round} }}"),
        1 => format!("let v{round} = [f{round}(1), 2]"),
        2 => format!("\"{{v{round}.length() + f{round}(2)}}\""),
        _ => format!("fn f{round}(n: Int) -> Int {{ n + {round} }}"),
    }
}
