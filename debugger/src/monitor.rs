//! `cove monitor`: makes a command line of a monitor's parameters.

use std::path::PathBuf;
use std::rc::Rc;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgMatches, value_parser};
use cove_lang::types::Type;
use cove_stdlib::monitor::launch::{Monitor, Parameter};
use cove_stdlib::package::Error;
use cove_vm::Runtime;

use crate::args;
use crate::run::run_under;
use crate::terminal::Status;
use crate::watcher::Watcher;

/// The parameter that is given the name of the `--output` file, and is no flag of its own.
const OUTPUT: &str = "output";
/// No parameter can have these names.
const TARGET: &str = "<target>";
const ARGUMENTS: &str = "<arguments>";
const REPLAY: &str = "<replay>";

pub fn monitor(runtime: &Rc<Runtime>, args: args::Monitor) -> Status {
    let monitor = Monitor::load(&mut runtime.program.borrow_mut(), &args.monitor)?;
    let command = command_line(&monitor, &args.monitor)?;
    let words = args::options_first(&command, args.words.iter().map(Into::into).collect());
    let matches = match command.try_get_matches_from(words) {
        Ok(matches) => matches,
        Err(help_or_error) => return Ok(args::explain(&help_or_error)),
    };
    let argument = |parameter: &Parameter| match &*parameter.name {
        OUTPUT => (args.output.as_ref().map(|path| path.display().to_string()))
            .or((!parameter.is_optional).then(String::new)),
        _ => given(&matches, parameter),
    };
    let arguments = monitor.parameters.iter().map(argument).collect();
    let words = |id| matches.get_many::<String>(id).into_iter().flatten().cloned();
    let run = args.run(
        words(TARGET).next(),
        words(ARGUMENTS).collect(),
        matches.get_one(REPLAY).cloned(),
    );
    run_under(runtime, &run, Some(Watcher { monitor, arguments, output: args.output }))
}

/// What follows the monitor's name, once the options of `cove monitor` itself are taken out.
fn command_line(monitor: &Monitor, name: &str) -> Result<clap::Command, Error> {
    let mut command = clap::Command::new("cove")
        .bin_name(format!("cove monitor {name}"))
        .no_binary_name(true)
        .args_override_self(true)
        .about(monitor.doc.clone())
        .after_help("`cove help monitor` lists the options that all monitors have.")
        .arg(
            Arg::new(TARGET)
                .value_name("TARGET")
                .required_unless_present(REPLAY)
                .help("A run, or a .cove file"),
        )
        .arg(Arg::new(ARGUMENTS).value_name("ARGS").num_args(0..).help("For the program"));
    // A monitor's own parameter of this name comes first.
    let is_taken = monitor.parameters.iter().any(|it| it.name == "replay");
    command = command.arg(
        Arg::new(REPLAY)
            .long(if is_taken { "replay-file" } else { "replay" })
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .help("Watch a recording; with a TARGET, today's source against the recorded world"),
    );
    for Parameter { name, ty, is_optional } in &monitor.parameters {
        let flag = kebab(name);
        if name == OUTPUT && *ty == Type::STRING {
            continue;
        }
        if args::is_monitor_option(&flag) {
            return Err(Error::Message(format!(
                "the monitor's parameter `{name}` needs another name: `cove monitor` has a `--{flag}`"
            )));
        }
        let arg = Arg::new(name.clone()).required(!is_optional);
        let arg = if flag == *name { arg } else { arg.alias(name.clone()) }.long(flag);
        command = command.arg(match *ty {
            Type::INT => {
                arg.value_name("N").value_parser(value_parser!(i64)).allow_hyphen_values(true)
            }
            Type::BOOL => (arg.value_name("BOOL").value_parser(BoolishValueParser::new()))
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
                .hide_possible_values(true),
            _ => arg.value_name("TEXT").allow_hyphen_values(true),
        });
    }
    Ok(command)
}

fn given(matches: &ArgMatches, Parameter { name, ty, .. }: &Parameter) -> Option<String> {
    match *ty {
        Type::INT => matches.get_one::<i64>(name).map(i64::to_string),
        Type::BOOL => matches.get_one::<bool>(name).map(bool::to_string),
        _ => matches.get_one::<String>(name).cloned(),
    }
}

/// `maxDepth` as `max-depth`.
fn kebab(name: &str) -> String {
    let lower = |letter: char| match letter.is_ascii_uppercase() {
        true => format!("-{}", letter.to_ascii_lowercase()),
        false => letter.into(),
    };
    name.chars().map(lower).collect::<String>().trim_start_matches('-').into()
}
