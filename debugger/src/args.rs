//! The command line. Help, suggestions and shell completions all come from these declarations.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use cove_lang::report::printable;
use cove_stdlib::package::{NO_FUEL, parse_duration};

use crate::test::{Schedule, parse_schedule};

/// Commands of the original toolchain that this one leaves out.
pub const NOT_OFFERED: [&str; 9] =
    ["fmt", "build", "generate", "outline", "api", "reference", "impact", "trace", "replay"];

/// Check, run, test and debug Cove programs.
#[derive(Parser)]
#[command(name = "cove", version, args_override_self = true)]
#[command(after_help = "A TARGET is a [run.<name>] of the enclosing package, or a .cove file.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program
    Run(Run),
    /// Report the errors and warnings of a package
    Check(Check),
    /// Run the tests of a package
    Test(Test),
    /// Stop before a program's first statement, and prompt for commands
    Debug(Debug),
    /// Stop a program that runs with --attachable, and prompt for commands
    Attach(Attach),
    /// Run a program under a monitor
    Monitor(Monitor),
    /// Evaluate Cove at a prompt
    Repl(Repl),
    /// Serve the Debug Adapter Protocol on standard input and output
    Dap,
    /// Serve the Language Server Protocol on standard input and output
    Lsp {
        // Some clients pass this unasked.
        #[arg(long = "stdio", hide = true)]
        _stdio: bool,
    },
    /// List the instructions of a program
    Ir(Ir),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args, Default)]
pub struct Run {
    /// A [run.<name>] of the enclosing package, or a .cove file
    #[arg(required_unless_present = "replay")]
    pub target: Option<String>,
    /// For the program: each word that is no option below, and all words after `--`
    #[arg(value_name = "ARGS")]
    pub arguments: Vec<String>,
    /// Report times, instructions, host calls and memory on standard error
    #[arg(long)]
    pub stats: bool,
    /// Report instruction counts by function, line, opcode and instruction on standard error
    #[arg(long)]
    pub profile: bool,
    /// Rows in each table of the profile [default: 40]
    #[arg(long, value_name = "N|all", requires = "profile", value_parser = rows)]
    pub profile_rows: Option<usize>,
    /// If the program ends with an `Err`, show where that was made and each `?` it passed
    #[arg(long)]
    pub backtrace: bool,
    #[command(flatten)]
    pub recording: RecordingOptions,
    /// Keep history, and let this user stop the program with `cove attach`
    #[arg(long, conflicts_with = "profile", help_heading = "Recordings (before the TARGET)")]
    pub attachable: bool,
    #[command(flatten)]
    pub launch: Launch,
    #[command(flatten)]
    _backend: Backend,
}

#[derive(Args)]
pub struct Attach {
    /// Its process id [default: that of the only such program]
    pub pid: Option<u32>,
    /// Add the policies in a Cove file
    #[arg(long, value_name = "FILE")]
    pub load: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    /// A directory in the package, or one file
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// Fail if there are warnings
    #[arg(long)]
    pub deny_warnings: bool,
}

#[derive(Args)]
pub struct Test {
    /// A directory in the package, or one file
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// Run only the tests whose `module.name` contains TEXT
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Run only this test, by `name` or `module.name`; may be repeated
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
    /// Fail a test that takes longer than this, such as 250ms or 2m, and run the rest
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub deadline: Option<Duration>,
    /// Write the results to a file as JUnit XML, which CI services read
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write the results to a file as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Generate the inputs of properties from this seed
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Run each test that spawns under N more schedules, and name one that fails
    #[arg(long, value_name = "N", conflicts_with = "schedule_seed")]
    pub schedules: Option<u64>,
    /// Leave a recording of each failing test in this directory
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
    /// Report the lines and branches that the tests did not reach
    #[arg(long)]
    pub coverage: bool,
    /// Write that report to a file: as LCOV, if its name ends in .info or .lcov
    #[arg(long, value_name = "FILE", requires = "coverage")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub engine: Engine,
    #[command(flatten)]
    _backend: Backend,
}

#[derive(Args)]
pub struct Debug {
    /// A [run.<name>] of the enclosing package, or a .cove file; with --test, a path as for `test`
    #[arg(required_unless_present_any = ["test", "replay"])]
    pub target: Option<String>,
    /// For the program: each word that is no option below, and all words after `--`
    #[arg(value_name = "ARGS")]
    pub arguments: Vec<String>,
    /// Debug a test, by `name` or `module.name`
    #[arg(long, value_name = "NAME", conflicts_with = "replay")]
    pub test: Option<String>,
    /// For a property: the seed of its inputs
    #[arg(long, value_name = "N", requires = "test")]
    pub seed: Option<u64>,
    /// For a test: the switches of tasks that `cove test` has found it to fail with
    #[arg(long, value_name = "SWITCHES", requires = "test", conflicts_with = "schedule_seed")]
    #[arg(value_parser = parse_schedule)]
    pub schedule: Option<Schedule>,
    #[command(flatten)]
    pub recording: RecordingOptions,
    #[command(flatten)]
    pub policies: PolicyOptions,
    #[command(flatten)]
    pub launch: Launch,
    #[arg(long = "backend", hide = true, value_parser = refuse("the debugger has one engine"))]
    _backend: Option<String>,
}

#[derive(Args)]
pub struct Monitor {
    /// profile, coverage, allocations, trace, interleaving, or a .cove file. `--help` after it lists its options
    pub monitor: String,
    /// The monitor's own options, the TARGET, and the program's arguments
    #[arg(value_name = "TARGET [ARGS]", required = true)]
    pub words: Vec<String>,
    /// Write the report to a file instead of standard error
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Report the program's times, instructions, host calls and memory on standard error
    #[arg(long)]
    pub stats: bool,
    #[command(flatten)]
    pub launch: Launch,
}

impl Monitor {
    /// The run that is watched.
    pub fn run(
        &self,
        target: Option<String>,
        arguments: Vec<String>,
        replay: Option<PathBuf>,
    ) -> Run {
        let (launch, recording) = (self.launch.clone(), RecordingOptions { record: None, replay });
        Run { target, arguments, stats: self.stats, launch, recording, ..Run::default() }
    }
}

/// Whether `cove monitor` has an option with this long name, whatever the monitor.
pub fn is_monitor_option(long: &str) -> bool {
    let command = Monitor::augment_args(clap::Command::new("monitor"));
    long == "help" || command.get_arguments().any(|option| option.get_long() == Some(long))
}

#[derive(Args)]
pub struct Repl {
    #[command(flatten)]
    pub policies: PolicyOptions,
    #[command(flatten)]
    pub launch: Launch,
}

#[derive(Args)]
pub struct Ir {
    /// A [run.<name>] of the enclosing package, or a .cove file
    pub target: String,
    #[arg(long, hide = true)]
    pub no_optimise: bool,
}

#[derive(Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Recordings (before the TARGET)")]
pub struct RecordingOptions {
    /// Write a recording as the program runs, such as failure.coverec
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    pub record: Option<PathBuf>,
    /// Replay a recording; with a TARGET, run today's source against the recorded world
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
}

/// After the TARGET, these are the program's arguments.
const ONLY_BEFORE_TARGET: [&str; 3] = ["record", "replay", "attachable"];

#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "Policies")]
pub struct PolicyOptions {
    /// Add the policies in a Cove file
    #[arg(long, value_name = "FILE")]
    pub load: Vec<PathBuf>,
    /// Grant policies these capabilities, besides `console`
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = cove_stdlib::hosts::MODULES)]
    pub allow_policy: Vec<String>,
    /// Debug the policies, in an outer session with a prompt of its own
    #[arg(long)]
    pub debug_policies: bool,
}

/// The grants and limits of a program. Each limit overrides that of `cove.toml`.
#[derive(Args, Clone, Default)]
#[command(about = None, long_about = None, next_help_heading = "Grants and limits")]
pub struct Launch {
    /// Grant these capabilities too
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = cove_stdlib::hosts::MODULES)]
    pub allow: Vec<String>,
    /// Let `process.run` start this executable
    #[arg(long, value_name = "PATH", value_parser = absolute_path)]
    pub allow_exec: Vec<PathBuf>,
    /// The directory that `files` sees [default: files/ in the package]
    #[arg(long, value_name = "PATH")]
    pub files_root: Option<PathBuf>,
    /// Fault after this much time, such as 250ms or 2m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub deadline: Option<Duration>,
    /// Fault instead of making more host calls than this
    #[arg(long, value_name = "N")]
    pub max_host_calls: Option<u64>,
    /// Fault instead of having more tasks than this
    #[arg(long, value_name = "N")]
    pub max_tasks: Option<u64>,
    /// Keep at most this many mebibytes of history for going backwards [default: 1024, or 256 with --attachable]
    #[arg(long, value_name = "MIB")]
    pub history: Option<u32>,
    #[command(flatten)]
    pub engine: Engine,

    #[arg(long = "fuel", hide = true, value_parser = refuse(NO_FUEL))]
    _fuel: Option<String>,
    #[arg(long = "trace", hide = true, value_parser = refuse(NO_TRACE))]
    _trace: Option<String>,
    #[arg(long = "trace-values", hide = true, value_parser = refuse(NO_TRACE))]
    _trace_values: Option<String>,
    #[arg(long = "boundary", hide = true, num_args = 0, default_missing_value = "")]
    #[arg(value_parser = refuse("it is not offered; see `--stats`"))]
    _boundary: Option<String>,
}

const NO_TRACE: &str = "it is not offered; see `cove monitor`";

/// How a program is run. None of this changes what a correct program does.
#[derive(Args, Clone, Copy, Default)]
#[command(about = None, long_about = None, next_help_heading = None::<&str>)]
pub struct Engine {
    /// Let tasks also switch at any spawn, lock, await or host call, the same way each time
    #[arg(long, value_name = "N")]
    pub schedule_seed: Option<u64>,
    /// Fault instead of keeping more than this many mebibytes of data alive [default: 1024]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u64).range(1..=1 << 18))]
    pub max_heap: Option<u64>,
    /// Collect garbage at every allocation
    #[arg(long, hide = true)]
    pub stress_gc: bool,
    /// Compile without inlining or optimising
    #[arg(long, hide = true)]
    pub no_optimise: bool,
}

// The original toolchain has several engines, so its scripts may ask for one.
#[derive(Args, Default)]
struct Backend {
    #[arg(long = "backend", hide = true)]
    _name: Option<BackendName>,
}

#[derive(Clone, ValueEnum)]
enum BackendName {
    Ast,
    Vm,
    Native,
}

fn refuse(why: &'static str) -> impl Fn(&str) -> Result<String, &'static str> + Clone {
    move |_| Err(why)
}

fn rows(text: &str) -> Result<usize, &'static str> {
    if text == "all" { Ok(usize::MAX) } else { text.parse().or(Err("expected a number or `all`")) }
}

fn absolute_path(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_absolute()).ok_or("the path must be absolute")
}

/// `words` starts with the name of the executable.
pub fn parse(mut words: Vec<OsString>) -> Result<Cli, clap::Error> {
    let mut cli = Cli::command();
    if let Some(command) = words.get(1).and_then(|name| cli.find_subcommand(name))
        && matches!(command.get_name(), "run" | "debug" | "monitor")
    {
        let given = words.split_off(2);
        words.extend(options_first(command, given));
    }
    let mut matches = cli.try_get_matches_from_mut(&words).map_err(|error| {
        // clap quotes words as they are, so it is left to complain of ones that cannot drive a terminal.
        let harmless = words.iter().map(|word| printable(&word.to_string_lossy()));
        cli.try_get_matches_from_mut(harmless).err().unwrap_or(error)
    })?;
    Cli::from_arg_matches_mut(&mut matches)
}

/// Prints help, or what is wrong with a command line, and gives the exit status.
pub fn explain(help_or_error: &clap::Error) -> i32 {
    _ = help_or_error.print();
    help_or_error.use_stderr().into()
}

/// Once a program has been named, any word that is not one of our options is its argument, even
/// `--help`. clap has no such rule, so it is given our options, then `--`, then the other words.
pub fn options_first(command: &clap::Command, words: Vec<OsString>) -> Vec<OsString> {
    let (mut options, mut others) = (Vec::new(), Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let long = text.strip_prefix("--").and_then(|rest| rest.split('=').next());
        let long = long.filter(|long| others.is_empty() || !ONLY_BEFORE_TARGET.contains(long));
        let option = long.and_then(|long| {
            let is_alias =
                |one: &clap::Arg| one.get_all_aliases().is_some_and(|all| all.contains(&long));
            command.get_arguments().find(|one| one.get_long() == Some(long) || is_alias(one))
        });
        if text == "--" {
            // A monitor has options of its own, so it needs to know where options end.
            others.extend((command.get_name() == "monitor").then_some(word));
            others.extend(words.by_ref());
        } else if let Some(option) = option {
            let takes_next = option.get_action().takes_values()
                && option.get_num_args().is_none_or(|count| count.takes_values())
                && !option.is_require_equals_set()
                && !text.contains('=');
            options.push(word);
            options.extend(words.by_ref().take(takes_next.into()));
        } else if others.is_empty() && text.starts_with('-') {
            options.push(word);
        } else {
            others.push(word);
        }
    }
    [options, vec!["--".into()], others].concat()
}
