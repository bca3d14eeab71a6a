//! The benchmark: `cargo bench [-- [--runs N] [NAME]...]` prints the tables of docs/performance.md.
//!
//! Each section is a file with one function, which measures the rows whose names were asked for.

mod debugging;
mod editors;
mod growth;
mod measure;
mod memory;
mod monitoring;
mod programs;
mod recordings;
mod repl;
mod scale;
mod sessions;
mod startup;
#[path = "../support/mod.rs"]
mod support;
mod table;
mod writing;

use clap::Parser;
use measure::{Bench, Outcome};
use std::process::ExitCode;
use table::Table;

type Section = fn(&Bench) -> Outcome<Table>;

const SECTIONS: &[(&str, Section)] = &[
    ("Programs", programs::rows),
    ("Maps", programs::maps),
    ("Scale", scale::rows),
    ("Growth", growth::rows),
    ("Large heaps", memory::rows),
    ("Start-up", startup::rows),
    ("Sessions", sessions::rows),
    ("Debugging", debugging::runs),
    ("Watchpoints", debugging::watchpoints),
    ("Conditions", debugging::conditions),
    ("Going back", debugging::going_back),
    ("Questions", debugging::questions),
    ("Recordings", recordings::rows),
    ("REPL", repl::rows),
    ("Monitors", monitoring::events),
    ("Coverage", monitoring::coverage),
    ("Profilers", monitoring::tools),
    ("Editors", editors::rows),
    ("Language server", writing::rows),
];

#[derive(Parser)]
struct Options {
    /// Measure only the sections and rows whose names contain one of these
    names: Vec<String>,
    /// How many times to run each command; the best time counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let Err(error) = run(Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(options: Options) -> Outcome<()> {
    let mut bench = Bench::new(options.runs)?;
    let mut measured = false;
    for (title, section) in SECTIONS {
        let whole = options.names.iter().any(|name| title.eq_ignore_ascii_case(name));
        bench.names = if whole { Vec::new() } else { options.names.clone() };
        let table = section(&bench)?;
        if !table.is_empty() {
            println!("## {title}\n\n{table}");
            measured = true;
        }
    }
    if measured { Ok(()) } else { Err("no row has such a name".into()) }
}
