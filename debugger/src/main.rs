//! The `cove` command. Each subcommand has a file of its own.

#![forbid(unsafe_code)]

mod args;
mod attach;
mod check;
mod dap;
mod debug;
mod framing;
mod ir;
mod launch;
mod lsp;
mod monitor;
mod prompt;
mod render;
mod repl;
mod report;
mod run;
mod signals;
mod tasks;
mod terminal;
mod test;
mod watcher;

use std::rc::Rc;

use clap::CommandFactory;
use corosensei::stack::DefaultStack;
use cove_lang::Program;
use cove_stdlib::package::Error;
use cove_vm::{Allocator, Runtime};

use args::{Cli, Command};
use terminal::{Status, err, out, renderer};

/// Starting a session is mostly compiling the debugger, which makes many small allocations.
#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The compiler recurses over trees as deep as the parser allows. Only what is used is paid for.
const STACK_BYTES: usize = 128 << 20;

fn main() {
    let stack = DefaultStack::new(STACK_BYTES).unwrap_or_else(|error| {
        err(&format!("error: cannot reserve a stack: {error}\n"));
        std::process::exit(1)
    });
    // Not a thread: there the allocator would grow its heap a page at a time, and start-up would show it.
    corosensei::on_stack(stack, || {
        let runtime = Runtime::new(Program::new(cove_stdlib::library()), cove_stdlib::PRIMITIVES);
        let status = dispatch(&runtime).unwrap_or_else(|error| {
            err(&error.render(renderer(&runtime.program.borrow())));
            1
        });
        // Leaving from here saves taking the program apart.
        signals::exit(status)
    })
}

fn dispatch(runtime: &Rc<Runtime>) -> Status {
    signals::listen(runtime.interrupt.clone())
        .map_err(|error| Error::Message(format!("cannot listen for signals: {error}")))?;
    runtime.show_tasks.set(Some(tasks::show_tasks));
    let words: Vec<_> = std::env::args_os().collect();
    if let Some(name) =
        args::NOT_OFFERED.iter().find(|name| words.get(1).is_some_and(|w| w == **name))
    {
        let message = format!("`cove {name}` is not offered; `cove help` lists what is");
        return Err(Error::Message(message));
    }
    let cli = match args::parse(words) {
        Ok(cli) => cli,
        Err(help_or_error) => return Ok(args::explain(&help_or_error)),
    };
    match cli.command {
        Some(Command::Check(args)) => check::check(&mut runtime.program.borrow_mut(), &args),
        Some(Command::Ir(args)) => ir::ir(&mut runtime.program.borrow_mut(), &args),
        Some(Command::Run(args)) => run::run(runtime, &args),
        Some(Command::Test(args)) => test::test(runtime, &args),
        Some(Command::Debug(args)) => debug::debug(runtime, &args),
        Some(Command::Attach(args)) => attach::attach(runtime, &args),
        Some(Command::Monitor(args)) => monitor::monitor(runtime, args),
        Some(Command::Repl(args)) => repl::repl(runtime, &args),
        Some(Command::Dap) => dap::dap(runtime),
        Some(Command::Lsp { .. }) => lsp::lsp(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cove", &mut script);
            out(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        None => {
            _ = Cli::command().print_help();
            Ok(0)
        }
    }
}
