//! How time grows when a job is made ten times as large.

use crate::measure::{Bench, Job, Outcome};
use crate::table::{Table, milliseconds, ratio, times};

/// Each row's name, its program in `scale/`, and its larger size. The program prints its size.
const RUNS: &[(&str, &str, u32)] = &[
    ("appending to a string", "string", 1_000_000),
    ("sleeping tasks", "tasks", 100_000),
    ("recursion depth", "recursion", 100_000),
];

const CHECKED_LINES: u32 = 100_000;

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Job", "Size", "A tenth of it", "All of it", "Growth"]);
    let mut row = |name: &str, size: u32, jobs: [Job; 2]| -> Outcome<Option<String>> {
        let [small, large] = bench.race(bench.runs, jobs.map(Some))?;
        let growth = times(ratio(&large, &small));
        table.push([
            name.into(),
            size.to_string(),
            milliseconds(&small),
            milliseconds(&large),
            growth,
        ]);
        Ok(large.map(|timing| timing.output))
    };
    for &(name, program, size) in RUNS.iter().filter(|(name, ..)| bench.wants(name)) {
        let run = bench.cove.arg("run").arg(bench.file(&format!("scale/{program}.cove")));
        let output = row(name, size, [size / 10, size].map(|size| run.arg(size.to_string())))?;
        if output != Some(format!("{size}\n")) {
            return Err(format!("{name}: expected {size}, and got {output:?}").into());
        }
    }
    if bench.wants("checking lines") {
        let check = |lines| -> Outcome<Job> {
            Ok(bench
                .cove
                .arg("check")
                .arg(bench.write(&format!("lines{lines}.cove"), &source(lines))?))
        };
        row("checking lines", CHECKED_LINES, [check(CHECKED_LINES / 10)?, check(CHECKED_LINES)?])?;
    }
    Ok(table)
}

/// A program of so many lines, in which each part uses the one before.
pub fn source(lines: u32) -> String {
    const PART: &str = r#"struct ItemTHIS { name: String, weight: Int }

enum StateTHIS { Empty, Holds(ItemTHIS) }

fn weighTHIS(names: Array<String>, limit: Int) -> Result<Int, Error> {
  var state = StateTHIS.Empty
  var total = 0
  for item in names.map(fn(name) { ItemTHIS(name, name.length()) }) {
    if item.weight > limit { return Err(Error("{item.name} is too heavy")) }
    total += item.weight
    state = StateTHIS.Holds(item)
  }
  match state {
    Empty => Ok(0)
    Holds(last) => Ok(total + weighLAST([last.name], limit - 1)?)
  }
}

"#;
    let part = |n: u32| {
        PART.replace("THIS", &n.to_string()).replace("LAST", &n.saturating_sub(1).to_string())
    };
    (0..lines / PART.lines().count() as u32).map(part).collect::<String>() + "fn main() {}\n"
}
