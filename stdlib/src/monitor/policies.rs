//! Loading policies, and finding the functions that are commands.

use super::calls::{compile_call, misfit, takes, typed_parameters};
use super::{Context, Target};
use crate::package::{Checked, Error, Policies, absolute, add_source};
use cove_lang::defs::{FunctionId, ModuleId};
use cove_lang::diagnostic::{Diagnostic, UNCHECKED_HOST, UNKNOWN_USE, nearest};
use cove_lang::{ModuleSources, PackageSources, Program};
use cove_vm::primitives;
use std::path::Path;

/// A `std.monitor.Policy`.
pub(super) type Command = (String, String, Vec<(String, String, bool)>, Option<String>, u64);

const SESSION: (&str, &str) = ("std.debug", "Session");

primitives! { POLICIES, call;
    "std.monitor.builtinPolicies"() {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let module = program.library_module("std.debug");
        module.map(|module| commands(program, module, None)).unwrap_or_default()
    }
    "std.monitor.Target.loadPolicies"(target: Target, file: &str) {
        let (debugged, watcher) = (Context::of(&*target.to_change(call)?), Context::of(call.machine()));
        let program = &mut *call.machine().runtime.program.borrow_mut();
        load(program, &watcher, &debugged, file).map_err(|error| watcher.explain(program, &error))
    }
    "std.monitor.Target.startup"(target: Target) {
        let (debugged, watcher) = (Context::of(target.machine(call)?), Context::of(call.machine()));
        let text = debugged.plan.package.as_ref().map_or(Ok(String::new()), |it| it.startup());
        let lines = |text: String| Vec::from_iter(text.trim_start_matches('\u{feff}').lines().map(String::from));
        text.map(lines).map_err(|error| watcher.explain(&call.machine().runtime.program.borrow(), &error))
    }
    "std.debug.policyPaths"(start: &str) {
        let context = Context::of(call.machine());
        let (is_at_prompt, directory) = (context.front_end.borrow().is_some(), context.directory.borrow().clone());
        if is_at_prompt { policy_paths(&directory, start) } else { Vec::new() }
    }
    "std.monitor.compilePolicyCall"(function: u64, arguments: usize) {
        compile_call(call, function, (0..arguments).collect())?
    }
    "std.monitor.nearestName"(name: &str, candidates: Vec<&str>) {
        nearest(name, candidates).map(String::from)
    }
}

/// Gives a `std.monitor.Policies`. A policy is a package of its own,
/// unless it imports modules of the program's.
fn load(
    program: &mut Program,
    watcher: &Context,
    debugged: &Context,
    file: &str,
) -> Result<(Vec<Command>, Vec<String>), Error> {
    let path = absolute(&watcher.directory.borrow().join(file))?;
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
    let mentions = |all: &[Diagnostic], code: &str| all.iter().any(|it| it.code == code);
    let may_import = match &checked {
        Ok(alone) => mentions(&alone.diagnostics, UNCHECKED_HOST),
        Err(Error::Diagnostics(all)) => mentions(all, UNKNOWN_USE),
        Err(Error::Message(_)) => false,
    };
    if let Some(package) = debugged.plan.package.as_ref().filter(|_| may_import) {
        sources.modules.extend(package.read(program, Policies::Excluded)?.modules);
        checked = Checked::new(program, sources);
    }
    let package = checked?.id;
    watcher.policies.borrow_mut().push(package);
    let module = program.module(package, &name).expect("it has just been checked");
    let commands = commands(program, module, Some(file));
    // Beside a command, a private function or one that only reads its session is a helper.
    let is_meant = |&id: &FunctionId| {
        let function = &program.defs.functions[id];
        commands.is_empty()
            || function.exported && function.params.first().is_some_and(|it| it.is_var)
    };
    let functions = program.functions(module).into_iter().filter(is_meant);
    let misfits = functions.filter_map(|id| why_no_command(program, id, true)).collect();
    Ok((commands, misfits))
}

fn commands(program: &Program, module: ModuleId, file: Option<&str>) -> Vec<Command> {
    let exported =
        program.functions(module).into_iter().filter(|&id| program.defs.functions[id].exported);
    exported.filter_map(|id| command_of(program, id, file)).collect()
}

/// The function as a command, if it has the shape of one.
pub(super) fn command_of(program: &Program, id: FunctionId, file: Option<&str>) -> Option<Command> {
    let function = &program.defs.functions[id];
    typed_parameters(program, function, SESSION).map(|others| {
        let parameters =
            others.iter().map(|it| (it.name.to_string(), program.type_name(it.ty), it.has_default));
        let doc = function.doc.clone().unwrap_or_default();
        (function.name.to_string(), doc, parameters.collect(), file.map(String::from), id.0.into())
    })
}

/// What keeps a function that takes a session from being a command.
pub(super) fn why_no_command(
    program: &Program,
    id: FunctionId,
    needs_export: bool,
) -> Option<String> {
    let function = Some(&program.defs.functions[id]).filter(|it| takes(program, it, SESSION))?;
    let is_private = needs_export && !function.exported;
    let why = misfit(program, function).or(is_private.then(|| "it is not exported".into()))?;
    Some(format!("`{}` is not a command: {why}", function.name))
}

/// The Cove files and the folders in the folder that `start` has named so far.
fn policy_paths(directory: &Path, start: &str) -> Vec<String> {
    let folder = &start[..start.rfind('/').map_or(0, |slash| slash + 1)];
    let entries = std::fs::read_dir(Path::new(".").join(directory).join(folder))
        .into_iter()
        .flatten()
        .flatten();
    let path = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let end = if entry.path().is_dir() { "/" } else { "" };
        (!end.is_empty() || name.ends_with(".cove")).then(|| format!("{folder}{name}{end}"))
    };
    entries.filter_map(path).collect()
}
