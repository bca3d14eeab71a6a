//! Plain runs of each program in `programs/` and `maps/`, beside the same in Lua and Python.

use crate::measure::{Bench, Outcome};
use crate::table::{Table, milliseconds, ratio, times};

const HEADS: &[&str] = &["Program", "Cove", "luajit -joff", "Lua 5.4", "LuaJIT", "CPython"];

pub fn rows(bench: &Bench) -> Outcome<Table> {
    compare(bench, "programs", HEADS)
}

/// Programs that spend their time in `Map` and `Set`, where Lua has mutable tables.
pub fn maps(bench: &Bench) -> Outcome<Table> {
    compare(bench, "maps", &HEADS[..4])
}

/// Runs each program of a folder beside the peers that `heads` names.
fn compare(bench: &Bench, folder: &str, heads: &'static [&str]) -> Outcome<Table> {
    let mut table = Table::new(heads);
    let mut ratios = vec![Vec::new(); heads.len() - 2];
    for name in names(bench, folder)? {
        let file = |extension| bench.file(&format!("{folder}/{name}.{extension}"));
        let mut jobs = [
            Some(bench.cove.arg("run").arg(file("cove"))),
            bench.luajit.as_ref().map(|luajit| luajit.arg("-joff").arg(file("lua"))),
            bench.lua.as_ref().map(|lua| lua.arg(file("lua"))),
            bench.luajit.as_ref().map(|luajit| luajit.arg(file("lua"))),
            // Isolated, so that `json.py` is not taken for the module of that name.
            bench.python.as_ref().map(|python| python.arg("-I").arg(file("py"))),
        ];
        jobs[heads.len() - 1..].fill(None);
        let [cove, peers @ ..] = bench.race(bench.runs, jobs)?;
        let mut row = vec![name.clone(), milliseconds(&cove)];
        for ((peer, head), ratios) in peers.iter().zip(&heads[2..]).zip(&mut ratios) {
            if let (Some(ours), Some(theirs)) = (&cove, peer)
                && ours.output != theirs.output
            {
                let (ours, theirs) = (&ours.output, &theirs.output);
                return Err(format!("{name}: Cove printed {ours:?}, and {head} {theirs:?}").into());
            }
            row.push(times(ratio(peer, &cove)));
            ratios.extend(ratio(peer, &cove));
        }
        table.push(row);
    }
    if !table.is_empty() {
        let means = ratios.iter().map(|ratios| format!("**{}**", times(geometric_mean(ratios))));
        table.push(["**geometric mean**".into(), String::new()].into_iter().chain(means));
    }
    Ok(table)
}

pub fn names(bench: &Bench, folder: &str) -> Outcome<Vec<String>> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(bench.file(folder))? {
        let file = entry?.file_name();
        let name = file.to_str().and_then(|file| file.strip_suffix(".cove"));
        names.extend(name.filter(|name| bench.wants(name)).map(String::from));
    }
    names.sort();
    Ok(names)
}

pub fn geometric_mean(ratios: &[f64]) -> Option<f64> {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (!ratios.is_empty()).then(|| (logarithms / ratios.len() as f64).exp())
}
