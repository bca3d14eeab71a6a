//! The time to run a one-line program, and to reach a debugger's first stop in it.

use crate::measure::{Bench, Outcome};
use crate::table::{Table, milliseconds, ratio, times};

/// These runs are short, so there can be many more of them.
const MORE_RUNS: u32 = 10;

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Job", "Cove", "CPython", "CPython takes"]);
    let ours =
        bench.write("hello.cove", "use console\nfn main() { console.println(\"hello\")\n() }\n")?;
    let theirs = bench.write("hello.py", "print(\"hello\")\n")?;
    let quit = bench.write("quit.txt", "quit\n")?;
    let python = bench.python.as_ref();
    let rows = [
        (
            "one-line run",
            bench.cove.arg("run").arg(&ours),
            python.map(|python| python.arg(&theirs)),
        ),
        (
            "first stop, then quit",
            bench.cove.arg("debug").arg(&ours).reading(&quit),
            python.map(|python| python.arg("-mpdb").arg(&theirs).reading(&quit)),
        ),
    ];
    for (name, cove, python) in rows.into_iter().filter(|(name, ..)| bench.wants(name)) {
        let [cove, python] = bench.race(bench.runs * MORE_RUNS, [Some(cove), python])?;
        table.push([
            name.into(),
            milliseconds(&cove),
            milliseconds(&python),
            times(ratio(&python, &cove)),
        ]);
    }
    Ok(table)
}
