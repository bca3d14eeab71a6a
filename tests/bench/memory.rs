//! What the collector costs a program with 500 MB of live data. The program measures itself, once.

use crate::measure::{Bench, Outcome};
use crate::table::Table;

const LIVE_BYTES: f64 = 500e6;

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table =
        Table::new(&["500 MB of", "Median pause", "99 in 100", "Longest", "Peak over live data"]);
    let rows =
        [("small trees, replaced whole", "trees"), ("records, replaced at random", "records")];
    for (name, shape) in rows.into_iter().filter(|(name, _)| bench.wants(name)) {
        let words = [shape, "--allow", "files", "--files-root", "/proc/self"];
        let job = bench.cove.arg("run").arg(bench.file("memory/pauses.cove"));
        let [median, most, longest, peak] =
            words.iter().fold(job, |job, word| job.arg(word)).figures()?;
        let [median, most, longest] =
            [median, most, longest].map(|it| format!("{:.1} ms", it / 1e6));
        table.push([
            name.into(),
            median,
            most,
            longest,
            format!("{:.2}×", peak * 1024.0 / LIVE_BYTES),
        ]);
    }
    Ok(table)
}
