//! Calling a function whose signature is not known in advance: a policy's command, or a monitor.
//!
//! Its first parameter is its subject, and the others are read from a command line. The compiler
//! writes the call, so that defaults and every kind of result are its business.

use super::Context;
use cove_lang::defs::{Function, FunctionId, Owner, Param};
use cove_lang::source::Source;
use cove_lang::types::{Type, TypeKind};
use cove_lang::{Program, Snippet, Variable};
use cove_vm::{Call, FunctionValue, Halt};
use hashbrown::HashMap;

/// The calls that have been made up so far, by function, the parameters that they supply and the
/// type of their invocation.
pub(super) type Calls = HashMap<(FunctionId, Vec<usize>, Type), FunctionId>;

/// The parameters after the first, if that is a `var` of the library's type `module.name` and a
/// command line can supply the others.
pub(super) fn typed_parameters<'a>(
    program: &Program,
    function: &'a Function,
    subject: (&str, &str),
) -> Option<&'a [Param]> {
    let fits = takes(program, function, subject) && misfit(program, function).is_none();
    fits.then(|| &function.params[1..])
}

/// Whether `function` is no method, and its first parameter is of the library's type `module.name`.
pub(super) fn takes(program: &Program, function: &Function, (module, name): (&str, &str)) -> bool {
    let first = function.params.first().filter(|_| function.owner == Owner::Module);
    let Some(TypeKind::Named(id, _)) = first.map(|it| program.types.kind(it.ty)) else {
        return false;
    };
    let def = &program.defs.types[*id];
    &*def.name == name && &*program.defs.modules[def.module].name == module
}

/// Why a command line cannot call a function that takes its subject first.
pub(super) fn misfit(program: &Program, function: &Function) -> Option<String> {
    let (first, others) = function.params.split_first()?;
    if !first.is_var {
        return Some(format!("`{}` is not a `var` parameter", first.name));
    } else if !function.generics.is_empty() {
        return Some("it has type parameters".into());
    }
    let Param { name, ty, is_var, variadic, .. } = others.iter().find(|it| reader(it).is_none())?;
    let what = match (is_var, variadic) {
        (true, _) => "is a `var` parameter".into(),
        (_, true) => "is variadic".into(),
        _ => format!("has type `{}`", program.type_name(*ty)),
    };
    Some(format!("`{name}` {what}, and a command line gives only an `Int`, a `Bool` or a `String`"))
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

/// A function value that takes an `Invocation`, whose type is the primitive's type argument. The
/// invocation's arguments are for the parameters `given`, counted from the one after the subject.
pub(super) fn compile_call<'a>(
    call: &mut Call<'a>,
    function: u64,
    given: Vec<usize>,
) -> Result<Result<FunctionValue<'a>, String>, Halt> {
    let key = (FunctionId(function as u32), given, call.type_arg(0).ty);
    let watcher = Context::of(call.machine());
    let known = watcher.calls.borrow().get(&key).copied();
    let program = call.machine().runtime.program.clone();
    let make = || make_call(&mut program.borrow_mut(), key.0, &key.1, key.2);
    match known.map_or_else(make, Ok) {
        Ok(caller) => {
            watcher.calls.borrow_mut().insert(key, caller);
            call.function_value(caller).map(Ok)
        }
        Err(message) => Ok(Err(message)),
    }
}

fn make_call(
    program: &mut Program,
    id: FunctionId,
    given: &[usize],
    invocation: Type,
) -> Result<FunctionId, String> {
    let function = program.defs.functions.get(id).ok_or("there is no such command")?;
    let argument = |(index, &parameter): (usize, &usize)| {
        let param = function.params.get(parameter + 1)?;
        Some(format!(", {}: it_.{}({index})", param.name, reader(param)?))
    };
    let arguments: String = given.iter().enumerate().filter_map(argument).collect();
    let wait = if function.is_async { ".await()" } else { "" };
    let (text, module) = (
        format!("it_.outcome({}(var it_.subject{arguments}){wait})", function.name),
        function.module,
    );
    let snippet = Snippet {
        source: program.sources.push(Source::of_library("std/<command>", &text)),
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
    program.defs.functions[call].module = program.library_module("std.monitor").unwrap_or(module);
    Ok(call)
}
