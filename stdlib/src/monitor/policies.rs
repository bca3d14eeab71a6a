//! Loading policies, and finding the functions that are commands.

use super::calls::{compile_call, typed_parameters};
use super::{Context, Target, strings};
use crate::package::{Checked, Error, Policies, absolute, add_source};
use cove_lang::defs::{FunctionId, ModuleId};
use cove_lang::diagnostic::{Diagnostic, nearest};
use cove_lang::{ModuleSources, PackageSources, Program};
use cove_vm::heap::Array;
use cove_vm::primitives;
use std::path::Path;

/// A `std.debug.Command`.
pub(super) type Command = (String, String, Vec<(String, String, bool)>, Option<String>, u64);

primitives! { POLICIES, call;
    "std.debug.builtinCommands"() {
        let program = &mut *call.machine.runtime.program.borrow_mut();
        let module = program.library_module("std.debug");
        module.map(|module| commands(program, module, None)).unwrap_or_default()
    }
    "std.debug.loadPolicies"(target: Target, file: &str) {
        let (debugged, watcher) = (Context::of(target.to_change(call)?), Context::of(call.machine));
        let program = &mut *call.machine.runtime.program.borrow_mut();
        load(program, &watcher, &debugged, file).map_err(|error| watcher.explain(program, &error))
    }
    "std.debug.compileCall"(function: u64, arguments: usize) {
        compile_call(call, function, (0..arguments).collect())?
    }
    "std.debug.nearestName"(name: &str, candidates: Array) {
        nearest(name, strings(candidates).iter().map(String::as_str)).map(String::from)
    }
}

/// A policy is a package of its own, unless it imports modules of the program's.
fn load(
    program: &mut Program,
    watcher: &Context,
    debugged: &Context,
    file: &str,
) -> Result<Vec<Command>, Error> {
    let path = absolute(Path::new(file))?;
    let root = watcher.plan.package.as_ref().map(|package| &*package.root);
    let is_allowed = watcher.front_end.borrow().is_some()
        || root.is_some_and(|root| path.canonicalize().is_ok_and(|it| it.starts_with(root)));
    if !is_allowed || path.extension().is_none_or(|extension| extension != "cove") {
        return Err(Error::Message(format!(
            "`{file}` is not a `.cove` file that can be loaded from here"
        )));
    }
    let name: cove_lang::Name =
        format!(".cove.{}", path.file_stem().unwrap_or_default().to_string_lossy()).into();
    let policy = ModuleSources {
        name: name.clone(),
        files: vec![add_source(program, root.unwrap_or(Path::new("")), &path)?],
    };
    let mut sources = PackageSources { modules: vec![policy], entries: Vec::new() };
    let mut checked = Checked::new(program, sources.clone());
    let mentions = |all: &[Diagnostic], code| all.iter().any(|it| it.code.ends_with(code));
    let may_import = match &checked {
        Ok(alone) => mentions(&alone.diagnostics, "unchecked_host"),
        Err(Error::Diagnostics(all)) => mentions(all, "unknown_use"),
        Err(Error::Message(_)) => false,
    };
    if let Some(package) = debugged.plan.package.as_ref().filter(|_| may_import) {
        sources.modules.extend(package.read(program, Policies::Excluded)?.modules);
        checked = Checked::new(program, sources);
    }
    let package = checked?.id;
    watcher.policies.borrow_mut().push(package);
    let module = program.module(package, &name).expect("it has just been checked");
    Ok(commands(program, module, Some(file)))
}

fn commands(program: &Program, module: ModuleId, file: Option<&str>) -> Vec<Command> {
    let exported =
        program.functions(module).into_iter().filter(|&id| program.defs.functions[id].exported);
    exported.filter_map(|id| command_of(program, id, file)).collect()
}

/// The function as a command, if it has the shape of one.
pub(super) fn command_of(program: &Program, id: FunctionId, file: Option<&str>) -> Option<Command> {
    let function = &program.defs.functions[id];
    typed_parameters(program, function, ("std.debug", "Session")).map(|others| {
        let parameters =
            others.iter().map(|it| (it.name.to_string(), program.type_name(it.ty), it.has_default));
        let doc = function.doc.clone().unwrap_or_default();
        (function.name.to_string(), doc, parameters.collect(), file.map(String::from), id.0.into())
    })
}
