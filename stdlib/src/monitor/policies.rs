//! Finding the functions that are commands, and calling one whose signature is not known in advance.

use super::{Context, Target};
use crate::package::{Checked, Error, Policies, absolute, add_source};
use cove_lang::defs::{FunctionId, ModuleId, Owner, Param};
use cove_lang::diagnostic::nearest;
use cove_lang::ir::InstanceId;
use cove_lang::source::Source;
use cove_lang::types::{Type, TypeKind};
use cove_lang::{ModuleSources, PackageSources, Program, Snippet, Variable};
use cove_vm::heap::{Array, Text};
use cove_vm::primitives;
use hashbrown::HashMap;
use std::path::Path;

/// The calls that have been made up so far, by function and number of arguments.
pub(super) type Calls = HashMap<(FunctionId, usize), InstanceId>;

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
        let (function, invocation) = (FunctionId(function as u32), call.type_arg(0).ty);
        let watcher = Context::of(call.machine);
        let known = watcher.calls.borrow().get(&(function, arguments)).copied();
        let made = known.map_or_else(|| make_call(&mut call.machine.runtime.program.borrow_mut(), function, arguments, invocation), Ok);
        if let Ok(instance) = made {
            watcher.calls.borrow_mut().insert((function, arguments), instance);
        }
        match made {
            Ok(instance) => Ok(call.machine.function_value(instance)?),
            Err(message) => Err(message),
        }
    }
    "std.debug.nearestName"(name: &str, candidates: Array) {
        nearest(name, candidates.elements(2).chunks(2).map(|words| Text::read(words).as_str()))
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
    let lacks_module = |error: &Error| matches!(error, Error::Diagnostics(all) if all.iter().any(|it| it.code.ends_with("unknown_use")));
    let may_import = checked.as_ref().map_or_else(lacks_module, |it| {
        it.diagnostics.iter().any(|it| it.code.ends_with("unchecked_host"))
    });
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
    let is_session = |param: &Param| {
        let TypeKind::Named(id, _) = program.types.kind(param.ty) else { return false };
        let def = &program.defs.types[*id];
        param.is_var
            && &*def.name == "Session"
            && &*program.defs.modules[def.module].name == "std.debug"
    };
    let function = &program.defs.functions[id];
    let (first, others) = function.params.split_first()?;
    let can_be_typed = others.iter().all(|it| reader(it).is_some()) && function.generics.is_empty();
    (function.owner == Owner::Module && is_session(first) && can_be_typed).then(|| {
        let parameters =
            others.iter().map(|it| (it.name.to_string(), program.type_name(it.ty), it.has_default));
        let doc = function.doc.clone().unwrap_or_default();
        (function.name.to_string(), doc, parameters.collect(), file.map(String::from), id.0.into())
    })
}

/// The method of `Invocation` that reads an argument for this parameter.
fn reader(param: &Param) -> Option<&'static str> {
    match param.ty {
        _ if param.is_var => None,
        Type::INT => Some("asInt"),
        Type::BOOL => Some("asBool"),
        Type::STRING => Some("asString"),
        _ => None,
    }
}

/// Has the compiler write the call, so that defaults and every kind of result are its business.
fn make_call(
    program: &mut Program,
    id: FunctionId,
    count: usize,
    invocation: Type,
) -> Result<InstanceId, String> {
    let function = program.defs.functions.get(id).ok_or("there is no such command")?;
    let readers = function.params.iter().skip(1).take(count).filter_map(reader);
    let arguments: String =
        readers.enumerate().map(|(index, reader)| format!(", it_.{reader}({index})")).collect();
    let wait = if function.is_async { ".await()" } else { "" };
    let (text, module) = (
        format!("it_.outcome({}(var it_.subject{arguments}){wait})", function.name),
        function.module,
    );
    let snippet = Snippet {
        source: program.sources.push(Source::new("std/<command>".into(), None, &text)),
        module,
        type_args: &[],
        variables: &|name| (name == "it_").then_some(Variable::Writable(invocation)),
        expected: None,
        sees_through: false,
        keeps_bindings: false,
    };
    let call =
        program.check_snippet(&snippet).map_err(|errors| errors[0].message.clone())?.function;
    // It is the library's, so that stepping through a policy passes over it.
    program.defs.functions[call].module = program.library_module("std.debug").unwrap_or(module);
    Ok(program.instance_of(call, &[]))
}
