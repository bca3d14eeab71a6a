//! Loading a monitor, and running a program under it.

use super::calls::{compile_call, typed_parameters};
use super::targets::own_trace;
use super::{Context, Target};
use crate::Plan;
use crate::hosts::{Config, Console};
use crate::package::{Checked, Error, Package, Policies, absolute};
use cove_lang::defs::{FunctionId, ModuleId};
use cove_lang::diagnostic::nearest;
use cove_lang::report::Trace;
use cove_lang::source::Source;
use cove_lang::types::Type;
use cove_lang::{ModuleSources, PackageSources, Program};
use cove_vm::host::Data;
use cove_vm::{Options, Outcome, PinnedMachine, primitives};
use std::collections::BTreeSet;
use std::path::Path;

/// The name and the text of each monitor that comes with the toolchain.
const BUILT_IN: [(&str, &str); 6] = [
    ("allocations", include_str!("../../monitors/allocations.cove")),
    ("coverage", include_str!("../../monitors/coverage.cove")),
    ("interleaving", include_str!("../../monitors/interleaving.cove")),
    ("profile", include_str!("../../monitors/profile.cove")),
    ("time", include_str!("../../monitors/time.cove")),
    ("trace", include_str!("../../monitors/trace.cove")),
];

primitives! { LAUNCH, call;
    "std.monitor.compileCall"(function: u64, given: Vec<usize>) { compile_call(call, function, given)? }
}

/// A function `monitor` that has been checked.
pub struct Monitor {
    pub doc: String,
    /// Those after the target.
    pub parameters: Vec<Parameter>,
    function: FunctionId,
    module: ModuleId,
}

pub struct Parameter {
    pub name: String,
    /// `Int`, `Bool` or `String`.
    pub ty: Type,
    pub is_optional: bool,
}

/// A monitor that has ended, and its program, which may not have.
pub struct Watched {
    pub program: PinnedMachine,
    /// How the monitor ended.
    pub outcome: Outcome,
}

impl Monitor {
    /// `name` is that of a built-in monitor, or the path of a `.cove` file.
    pub fn load(program: &mut Program, name: &str) -> Result<Monitor, Error> {
        let module =
            if name.ends_with(".cove") { read(program, name) } else { built_in(program, name) }?;
        let unfit = || {
            Error::Message(format!(
                "`{name}` is not a monitor: it needs `export fn monitor(var target: Target)`, \
                 and any more parameters must each be an Int, a Bool or a String"
            ))
        };
        let id = program.function_in(module, "monitor").ok_or_else(unfit)?;
        let function = &program.defs.functions[id];
        let parameters = typed_parameters(program, function, ("std.monitor", "Target"));
        let parameters = parameters.filter(|_| function.exported).ok_or_else(unfit)?;
        let parameters = parameters.iter().map(|it| Parameter {
            name: it.name.to_string(),
            ty: it.ty,
            is_optional: it.has_default,
        });
        let doc = function.doc.clone().unwrap_or_default();
        Ok(Monitor { doc, parameters: parameters.collect(), function: id, module })
    }

    /// Runs the monitor to its end. `arguments` has the text of each parameter that is given.
    pub fn watch(
        &self,
        program: PinnedMachine,
        arguments: &[Option<String>],
        console: Console,
    ) -> Result<Watched, Error> {
        let entry = program.runtime.program.borrow_mut().library_function("std.monitor.launch");
        let given = (0..).zip(arguments).filter_map(|(index, text)| Some((index, text.clone()?)));
        let (given, texts) =
            given.map(|(index, text)| (Data::Int(index), Data::Text(text))).unzip();
        let arguments = [Data::Int(self.function.0.into()), Data::List(given), Data::List(texts)];
        let entry = entry.expect("the library has monitors");
        Ok(call(entry, program, &arguments, console)?.0)
    }
}

impl Watched {
    /// The fault that ended the monitor, if one did.
    pub fn fault(&self) -> Option<Trace> {
        let Outcome::Faulted(fault) = &self.outcome else { return None };
        Some(own_trace(&self.program.runtime.program.borrow(), fault))
    }
}

/// Runs a program in its present until a signal pauses it or it ends, and gives it back.
pub fn run_until_paused(program: PinnedMachine) -> Result<PinnedMachine, Error> {
    let entry = program.runtime.program.borrow_mut().library_function("std.monitor.runUntilPaused");
    let entry = entry.expect("the library has it");
    Ok(call(entry, program, &[], Console::Discarded)?.0.program)
}

/// Calls `entry` with a target for `program` and then `arguments`, on a machine that has only a
/// console. Gives that machine too.
fn call(
    entry: FunctionId,
    program: PinnedMachine,
    arguments: &[Data],
    console: Console,
) -> Result<(Watched, PinnedMachine), Error> {
    let hosts = Config { granted: vec!["console".into()], console, ..Config::default() };
    let package = Context::of(&program).plan.package.clone();
    let plan = Plan {
        arguments: [&[Target::first()], arguments].concat(),
        ..Plan::new(entry, hosts, Options::default(), package)
    };
    let mut watcher = plan.start(&program.runtime)?;
    let number = watcher.adopt(program);
    let outcome = watcher.run();
    let program = watcher.release(number).expect("it has just been adopted");
    Ok((Watched { program, outcome }, watcher))
}

/// A file in a package can import the package's modules. Any other is a package by itself.
fn read(program: &mut Program, file: &str) -> Result<ModuleId, Error> {
    let path = absolute(Path::new(file))?;
    let package = Package::open(program, &path)?;
    let is_policy = package.policy_files()?.contains(&path);
    let policies = if is_policy { Policies::Included } else { Policies::Excluded };
    let id = package.check(program, policies)?.id;
    let module = program.module(id, &package.module_name(&path));
    module.ok_or_else(|| Error::Message(format!("`{file}` is not a source file")))
}

fn built_in(program: &mut Program, name: &str) -> Result<ModuleId, Error> {
    let (_, text) = BUILT_IN.iter().find(|(known, _)| *known == name).ok_or_else(|| {
        let names = BUILT_IN.map(|(name, _)| name);
        let hint = match nearest(name, names) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("give a `.cove` file, or one of `{}`", names.join("`, `")),
        };
        Error::Message(format!("there is no monitor `{name}`; {hint}"))
    })?;
    let files = vec![program.sources.push(Source::new(format!("{name}.cove"), None, text))];
    let modules = vec![ModuleSources { name: name.into(), files }];
    let id = Checked::new(program, PackageSources { modules, entries: Vec::new() })?.id;
    Ok(program.module(id, name).expect("it has just been checked"))
}

/// The built-in `coverage` monitor, over any number of runs of one package.
pub struct Coverage {
    watch: FunctionId,
    report: FunctionId,
    /// What the monitor has seen, as numbers that only it understands.
    reached: BTreeSet<u64>,
}

impl Coverage {
    pub fn load(program: &mut Program) -> Result<Coverage, Error> {
        let module = Monitor::load(program, "coverage")?.module;
        let [watch, report] = ["watch", "report"]
            .map(|name| program.function_in(module, name).expect("the monitor exports it"));
        Ok(Coverage { watch, report, reached: BTreeSet::new() })
    }

    /// Runs a program to its end, and gives it back.
    pub fn watch(&mut self, program: PinnedMachine) -> Result<PinnedMachine, Error> {
        let (watched, watcher) =
            call(self.watch, program, &[Data::Bool(true)], Console::Discarded)?;
        self.reached.extend(watcher.result::<Vec<u64>>().unwrap_or_default());
        Ok(watched.program)
    }

    /// Reports on the package of `program`, which is not run. `output` is as for the monitor.
    pub fn report(
        &self,
        program: PinnedMachine,
        output: &str,
        console: Console,
    ) -> Result<Watched, Error> {
        let reached = Data::List(self.reached.iter().map(|&it| Data::Int(it as i64)).collect());
        let arguments = [reached, Data::Bool(true), Data::Text(output.into())];
        Ok(call(self.report, program, &arguments, console)?.0)
    }
}
