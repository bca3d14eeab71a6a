//! What an editor waits for at each step: `next`, its `stopped`, `stackTrace`, `scopes` and `variables`.

use crate::measure::{Bench, Outcome};
use crate::support::BINARY;
use crate::support::editor::{Editor, list};
use crate::table::{Table, times};
use serde_json::json;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// Each row's name, the elements of the vector in scope, and the frames under the one that steps.
/// Both stacks are at least as deep as the 20 frames that are asked for, so the replies are alike.
const ROWS: &[(&str, u32, u32)] = &[
    ("step in an editor", 20, 20),
    ("step in an editor, a million elements in scope", 1_000_000, 20),
    ("step in an editor, 50,000 frames on the stack", 20, 50_000),
];

const MOST_STEPS: usize = 500;
const PATIENCE: Duration = Duration::from_secs(5);

pub fn rows(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Median of", "Cove", "debugpy", "debugpy takes"]);
    let rows: Vec<_> = ROWS.iter().filter(|(name, ..)| bench.wants(name)).collect();
    let python = if rows.is_empty() { None } else { python_with_debugpy() };
    for &&(name, elements, depth) in &rows {
        let args = [elements, depth].map(|number| number.to_string());
        let ours = median_step(
            Command::new(BINARY).arg("dap"),
            &bench.file("debugging/stepping.cove"),
            &args,
        )?;
        let theirs = python.map(|python| {
            median_step(
                Command::new(python).args(["-m", "debugpy.adapter"]),
                &bench.file("debugging/stepping.py"),
                &args,
            )
        });
        let theirs = theirs.transpose()?;
        let [shown, peer] = [Some(ours), theirs]
            .map(|it| it.map_or("–".into(), |it| format!("{:.2} ms", it * 1e3)));
        table.push([name.into(), shown, peer, times(theirs.map(|theirs| theirs / ours))]);
    }
    Ok(table)
}

/// A distribution's package of it is only for the distribution's own Python.
fn python_with_debugpy() -> Option<&'static str> {
    let has_it = |python: &&str| {
        Command::new(python)
            .args(["-c", "import debugpy"])
            .output()
            .is_ok_and(|it| it.status.success())
    };
    let found = ["python3", "/usr/bin/python3"].into_iter().find(has_it);
    if found.is_none() {
        println!("`debugpy` is missing, and is skipped.\n");
    }
    found
}

/// In seconds.
fn median_step(adapter: &mut Command, program: &Path, args: &[String]) -> Outcome<f64> {
    let text = std::fs::read_to_string(program)?;
    let line =
        1 + text.lines().position(|line| line.ends_with("stop here")).ok_or("nowhere to stop")?;
    let breakpoints = |lines| json!({ "source": { "path": program }, "breakpoints": lines });
    let mut editor = Editor::spawn(adapter);
    editor.is_strict = false;
    editor.request(
        "initialize",
        json!({ "adapterID": "bench", "pathFormat": "path", "supportsVariablePaging": true }),
    )?;
    editor.launch(
        json!({ "program": program, "args": args, "console": "internalConsole" }),
        |editor| {
            editor.ok("setBreakpoints", breakpoints(json!([{ "line": line }])));
        },
    );
    let thread = editor.event("stopped")["threadId"].take();
    editor.request("setBreakpoints", breakpoints(json!([])))?;

    let (began, mut steps) = (Instant::now(), Vec::new());
    while steps.len() < 5 || steps.len() < MOST_STEPS && began.elapsed() < PATIENCE {
        let start = Instant::now();
        editor.request("next", json!({ "threadId": thread }))?;
        editor.arrival().ok_or("the program has ended")?;
        let frames = list(
            editor.request("stackTrace", json!({ "threadId": thread, "levels": 20 }))?,
            "stackFrames",
        );
        let scope = editor.scope(&frames[0]);
        let variables = editor.children(&scope);
        steps.push(start.elapsed());
        if frames.len() != 20 || variables.iter().all(|it| it["name"] != "values") {
            return Err(format!("{} has stopped in the wrong place", program.display()).into());
        }
        editor.unread.clear();
    }
    editor.request("disconnect", json!({ "terminateDebuggee": true }))?;
    steps.sort();
    Ok(steps[steps.len() / 2].as_secs_f64())
}
