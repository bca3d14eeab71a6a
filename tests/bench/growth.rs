//! Each job of the library at a size and at ten times it, beside CPython.

use crate::measure::{Bench, Job, Outcome};
use crate::table::{Table, times};

const SIZE: u32 = 100_000;

/// No job takes more than n log n steps. This leaves room for that, and for outgrowing a cache.
const MOST_GROWTH: f64 = 30.0;

struct Row {
    name: String,
    nanoseconds: f64,
    answer: String,
}

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Job", "100,000", "Growth", "CPython takes", "Finding"]);
    if !bench.wants("growth") {
        return Ok(table);
    }
    let cove = bench.cove.arg("run").arg(bench.file("growth/jobs.cove"));
    let python = bench.python.as_ref().map(|it| it.arg("-I").arg(bench.file("growth/jobs.py")));
    let (small, large) = (measure(bench, &cove, SIZE / 10)?, measure(bench, &cove, SIZE)?);
    let peers = python.map(|python| measure(bench, &python, SIZE)).transpose()?;
    for (index, (small, large)) in small.iter().zip(&large).enumerate() {
        let peer = peers.as_ref().map(|all| &all[index]);
        if let Some(peer) = peer.filter(|it| (&it.name, &it.answer) != (&large.name, &large.answer))
        {
            let (name, ours, theirs) = (&large.name, &large.answer, &peer.answer);
            return Err(format!("{name}: Cove gave {ours}, and CPython {theirs}").into());
        }
        let growth = large.nanoseconds / small.nanoseconds;
        let ratio = peer.map(|it| it.nanoseconds / large.nanoseconds);
        let findings = [
            (growth > MOST_GROWTH).then_some("grows too fast"),
            ratio.is_some_and(|ratio| ratio < 1.0).then_some("slower"),
        ];
        table.push([
            large.name.clone(),
            format!("{:.2} ms", large.nanoseconds / 1e6),
            format!("{growth:.0}×"),
            times(ratio),
            Vec::from_iter(findings.into_iter().flatten()).join(", "),
        ]);
    }
    Ok(table)
}

/// The programs time their own jobs, which are too short to time from outside.
fn measure(bench: &Bench, program: &Job, size: u32) -> Outcome<Vec<Row>> {
    let output = program.arg(size.to_string()).arg(bench.runs.to_string()).run()?.output;
    let row = |line: &str| match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [time, answer, name] => {
            Ok(Row { name: name.into(), nanoseconds: time.parse()?, answer: answer.into() })
        }
        _ => Err(format!("expected a time, an answer and a name in {line:?}").into()),
    };
    output.lines().map(row).collect()
}
