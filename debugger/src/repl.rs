//! `cove repl`.

use std::path::Path;
use std::rc::Rc;

use cove_stdlib::Plan;
use cove_stdlib::hosts::Config;
use cove_stdlib::package::{DEFAULT_GRANTS, Package, absolute};
use cove_vm::{Options, Runtime};

use crate::args::Repl;
use crate::prompt::{Dialect, converse};
use crate::terminal::Status;

pub fn repl(runtime: &Rc<Runtime>, args: &Repl) -> Status {
    let Repl { launch, policies } = args;
    let options = Options { max_tasks: launch.max_tasks, ..launch.engine.apply(runtime) };
    let here = absolute(Path::new("."))?;
    let package = Package::around(&mut runtime.program.borrow_mut(), &here)?;
    let hosts = launch.adjust(Config {
        granted: DEFAULT_GRANTS.map(String::from).into(),
        package_root: package.as_ref().map_or(here, |package| package.root.clone()),
        ..Config::default()
    });
    let plan = Plan::of_prompt(&mut runtime.program.borrow_mut(), package, hosts, options)?;
    let banner = "type any Cove, or `:help` for the commands";
    converse(runtime, launch.budgeted(plan).start(runtime)?, Dialect::Repl, policies, banner)
}
