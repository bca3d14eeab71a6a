//! What a session costs while it is asked nothing: each way of running through each program.

use crate::measure::{Bench, Outcome, Timing};
use crate::programs::{geometric_mean, names};
use crate::support::BINARY;
use crate::support::editor::Editor;
use crate::table::{Table, milliseconds, times};
use serde_json::json;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const HEADS: &[&str] = &[
    "Program",
    "`cove run`",
    "`continue`",
    "`next`",
    "`finish`",
    "DAP `continue`",
    "With start-up",
];

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let (mut table, mut columns) = (Table::new(HEADS), vec![Vec::new(); HEADS.len() - 2]);
    for folder in ["programs", "maps"] {
        for name in names(bench, folder)? {
            let text = std::fs::read_to_string(bench.file(&format!("{folder}/{name}.cove")))?;
            let (plain, costs) = measure(bench, &text)?;
            columns.iter_mut().zip(costs).for_each(|(column, cost)| column.push(cost));
            table.push([name, milliseconds(&plain)].into_iter().chain(costs.map(Some).map(times)));
        }
    }
    if !table.is_empty() {
        let means = columns.iter().map(|column| format!("**{}**", times(geometric_mean(column))));
        table.push(["**geometric mean**".into(), String::new()].into_iter().chain(means));
    }
    Ok(table)
}

/// The plain run, and what each column of [`HEADS`] takes in proportion to that.
fn measure(bench: &Bench, text: &str) -> Outcome<(Option<Timing>, [f64; 5])> {
    // `next` and `finish` need a call to run over.
    let caller = "fn main() -> Result<Unit, Error> {\n  let result = work()\n  result\n}\n";
    let called = bench.write("called.cove", &(text.replace("fn main(", "fn work(") + caller))?;
    let file = bench.write("program.cove", text)?;
    let session = |file: &Path, commands: &str| -> Outcome<_> {
        let input = bench.write(&commands.replace('\n', "-"), commands)?;
        Ok(Some(bench.cove.arg("debug").arg(file).reading(&input)))
    };
    let jobs = [
        Some(bench.cove.arg("run").arg(&file)),
        session(&file, "quit")?,
        session(&file, "continue")?,
        session(&called, "next")?,
        session(&called, "step\nfinish")?,
    ];
    let [Some(plain), Some(idle), moves @ ..] = bench.race(bench.runs, jobs)? else {
        unreachable!("every job is there");
    };
    let moves = moves.map(Option::unwrap);
    if let Some(short) = moves.iter().find(|it| !it.output.contains(&plain.output)) {
        return Err(format!("expected {:?} in\n{}", plain.output, short.output).into());
    }
    let in_editor =
        (0..bench.runs).map(|_| continue_in_editor(&file)).collect::<Outcome<Vec<_>>>()?;
    let [resumed, next, finish] = moves.each_ref().map(|it| it.time.saturating_sub(idle.time));
    let all =
        [resumed, next, finish, in_editor.into_iter().min().unwrap_or_default(), moves[0].time];
    let costs = all.map(|time| time.div_duration_f64(plain.time));
    Ok((Some(plain), costs))
}

fn continue_in_editor(program: &Path) -> Outcome<Duration> {
    let mut editor = Editor::spawn(Command::new(BINARY).arg("dap"));
    editor.request("initialize", json!({ "adapterID": "bench", "pathFormat": "path" }))?;
    editor.launch(json!({ "program": program, "stopOnEntry": true }), |_| {});
    let thread = editor.event("stopped")["threadId"].take();
    let start = Instant::now();
    editor.request("continue", json!({ "threadId": thread }))?;
    match editor.arrival() {
        None => Ok(start.elapsed()),
        Some(stop) => Err(format!("{} has stopped: {stop}", program.display()).into()),
    }
}
