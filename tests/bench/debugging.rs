//! What the debugger costs: a run under it beside a plain one, and a false condition beside a hook.

use crate::measure::{Bench, Job, Outcome, Timing};
use crate::table::{Table, milliseconds, ratio, times};

/// Each row's name, its program in `debugging/`, and the commands, which run it to its end.
const RUNS: &[(&str, &str, &str)] = &[
    ("recording, compute-bound", "calls", "continue"),
    ("recording, short-lived objects", "garbage", "continue"),
    ("recording, 200 MB live heap", "large", "continue"),
    ("unreached breakpoint in the hot function", "calls", "break 7\ncontinue"),
    ("next over a recursive call", "calls", "tbreak 9\ncontinue\nnext\ncontinue"),
    ("run, then reverse-continue over all of it", "calls", "break 7\ncontinue\nreverse-continue"),
];

/// The same, for a watchpoint whose condition never holds.
const WATCHPOINTS: &[(&str, &str, &str)] = &[
    (
        "one field of one record, as all are replaced",
        "records",
        "until 12\nwatch all[5].score if all[5].score < 0\ncontinue",
    ),
    (
        "one cell of a grid, as all are written",
        "grid",
        "until 9\nwatch grid[5][5] if grid[5][5] < 0\ncontinue",
    ),
    ("a variable that is never written", "grid", "until 9\nwatch size\ncontinue"),
];

/// Each row's name, the commands, and the hook in `debugging/hooks.lua` that does the same.
const CONDITIONS: &[(&str, &str, &str)] = &[
    ("false condition on a breakpoint", "break 8 if turn < 0\ncontinue", "breakpoint"),
    ("false condition on a watchpoint", "next\nwatch total if total < 0\ncontinue", "watchpoint"),
];

/// Each is asked at the end of `debugging/turns.cove`.
const QUESTIONS: &[&str] = &["why world.limit", "calls step", "history phase", "when phase == 3"];

/// The turns of the loop in `debugging/loop.cove` and `hooks.lua`.
const HITS: f64 = 5e6;

pub fn runs(bench: &Bench) -> Outcome<Table> {
    costs(bench, RUNS)
}

pub fn watchpoints(bench: &Bench) -> Outcome<Table> {
    costs(bench, WATCHPOINTS)
}

fn costs(bench: &Bench, rows: &[(&str, &str, &str)]) -> Outcome<Table> {
    let mut table = Table::new(&["Job", "`cove run`", "`cove debug`", "Costs"]);
    for &(name, program, commands) in rows.iter().filter(|(name, ..)| bench.wants(name)) {
        let [plain, debugged] =
            bench.race(bench.runs, jobs(bench, program, commands)?.map(Some))?;
        agree(name, &plain, &debugged)?;
        let cost = times(ratio(&debugged, &plain));
        table.push([name.into(), milliseconds(&plain), milliseconds(&debugged), cost]);
    }
    Ok(table)
}

/// What a question adds to a session that has run the program, beside a plain run.
pub fn questions(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["Question", "`cove run`", "The answer", "Costs"]);
    for question in QUESTIONS.iter().filter(|name| bench.wants(name)) {
        let [plain, unasked] = jobs(bench, "turns", "until 31")?.map(Some);
        let [plain, unasked] = bench.race(bench.runs, [plain, unasked])?;
        let [_, asked] =
            jobs(bench, "turns", &format!("until 31\n{question}\ngoto end\ncontinue"))?;
        let [asked] = bench.race(bench.runs, [Some(asked)])?;
        agree(question, &plain, &asked)?;
        let answer = asked.zip(unasked).map(|(mut asked, unasked)| {
            asked.time = asked.time.saturating_sub(unasked.time);
            asked
        });
        let cost = times(ratio(&answer, &plain));
        table.push([format!("`{question}`"), milliseconds(&plain), milliseconds(&answer), cost]);
    }
    Ok(table)
}

pub fn conditions(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&["For each hit", "Cove", "LuaJIT hook", "The hook takes"]);
    for &(name, commands, hook) in CONDITIONS.iter().filter(|(name, ..)| bench.wants(name)) {
        let [plain, debugged] = jobs(bench, "loop", commands)?.map(Some);
        let lua =
            bench.luajit.as_ref().map(|it| it.arg("-joff").arg(bench.file("debugging/hooks.lua")));
        let [unhooked, hooked] = ["none", hook].map(|hook| lua.as_ref().map(|lua| lua.arg(hook)));
        let [plain, debugged, unhooked, hooked] =
            bench.race(bench.runs, [plain, debugged, unhooked, hooked])?;
        agree(name, &plain, &debugged)?;
        agree(name, &hooked, &debugged)?;
        let each = |with: Option<Timing>, without: Option<Timing>| {
            Some(with?.time.saturating_sub(without?.time).as_secs_f64() * 1e9 / HITS)
        };
        let (ours, theirs) = (each(debugged, plain), each(hooked, unhooked));
        let [shown, peer] =
            [ours, theirs].map(|it| it.map_or("–".into(), |it| format!("{it:.0} ns")));
        table.push([name.into(), shown, peer, times(theirs.zip(ours).map(|(a, b)| a / b))]);
    }
    Ok(table)
}

/// One step back is too short to time from outside, so `debugging/back.cove` times it, once.
pub fn going_back(bench: &Bench) -> Outcome<Table> {
    let mut table = Table::new(&[
        "Stepping back in",
        "The run",
        "At its end",
        "First step elsewhere",
        "Share of the run",
        "Next steps",
    ]);
    let rows = [
        ("a small heap", "calls", "44"),
        ("200 MB of records, some of them replaced", "large", "2700000000"),
        ("200 MB of numbers, written at random", "scattered", "300000000"),
    ];
    for (name, program, size) in rows.into_iter().filter(|(name, ..)| bench.wants(name)) {
        let timer = bench.cove.arg("run").arg(bench.file("debugging/back.cove"));
        let [run, at_end, first, next] =
            timer.arg(format!("{program}.cove")).arg(size).figures()?;
        let (whole, share) = (format!("{:.1} s", run / 1e9), format!("1/{:.0}", run / first));
        let [at_end, first, next] = [at_end, first, next].map(|it| format!("{:.1} ms", it / 1e6));
        table.push([name.into(), whole, at_end, first, share, next]);
    }
    Ok(table)
}

/// The plain run, and the same under the debugger.
fn jobs(bench: &Bench, program: &str, commands: &str) -> Outcome<[Job; 2]> {
    let (file, input) =
        (bench.file(&format!("debugging/{program}.cove")), bench.write("commands.txt", commands)?);
    Ok([bench.cove.arg("run").arg(&file), bench.cove.arg("debug").arg(&file).reading(&input)])
}

/// The session must have got as far as the program's answer, with no complaint.
fn agree(name: &str, plain: &Option<Timing>, debugged: &Option<Timing>) -> Outcome<()> {
    match plain.as_ref().zip(debugged.as_ref()) {
        Some((plain, debugged))
            if !debugged.output.contains(&plain.output) || debugged.output.contains("error") =>
        {
            Err(format!("{name}: expected {:?} in\n{}", plain.output, debugged.output).into())
        }
        _ => Ok(()),
    }
}
