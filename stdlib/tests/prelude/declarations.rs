//! The library is checked only as it is used, so this checks all of it at once.

use cove_lang::Program;
use cove_lang::defs::{Function, Origin, Owner};
use cove_lang::ir::Native;
use cove_lang::lower::is_instruction;
use cove_lang::types::{Builtin, Type, TypeKind};
use cove_stdlib::hosts::{Config, Hosts};
use cove_vm::{Machine, Options, PinnedMachine, Runtime};
use std::collections::BTreeMap;
use std::rc::Rc;

#[test]
fn the_library_has_no_diagnostics() {
    let mut program = Program::new(cove_stdlib::library());
    let diagnostics = program.check_library();
    let lines = diagnostics
        .iter()
        .map(|it| format!("{}: {}\n", program.sources.place(it.span), it.message));
    assert!(diagnostics.is_empty(), "\n{}", lines.collect::<String>());
}

/// Each function that the library declares without a body, as a call of it has it. Every type
/// parameter stands for `ty`.
fn declarations(program: &mut Program, ty: Type) -> Vec<Native> {
    program.check_library();
    let is_bodiless = |it: &Function| !it.has_body && !matches!(it.owner, Owner::Trait(_));
    let ids: Vec<_> =
        program.defs.functions.iter().filter(|it| is_bodiless(it.1)).map(|it| it.0).collect();
    let declaration = |id| {
        let (function, name) = (&program.defs.functions[id], program.function_name(id).into());
        let type_args = vec![ty; function.generics.len()];
        let mut concrete = |ty| program.types.substitute(ty, &type_args);
        let params =
            function.params.iter().map(|it| if it.is_var { Type::INT } else { concrete(it.ty) });
        let (params, result) = (params.collect(), concrete(function.result));
        let is_host = program.defs.modules[function.module].origin == Origin::Host;
        Native { name, is_host, type_args, params, result }
    };
    ids.into_iter().map(declaration).collect()
}

fn machine() -> PinnedMachine {
    let runtime = Runtime::new(Program::new(cove_stdlib::library()), cove_stdlib::PRIMITIVES);
    let hosts = Box::new(Hosts::new(Config::default()));
    Machine::new(&runtime, hosts, Options::default(), Rc::new(())).unwrap()
}

#[test]
fn every_function_without_a_body_has_a_primitive_that_fits_it() {
    let mut machine = machine();
    let program = machine.runtime.program.clone();
    // A few type parameters stand for a function or an array whenever they are used.
    let function = TypeKind::Function { params: Vec::new(), result: Type::INT, is_async: false };
    let function = program.borrow_mut().types.intern(function);
    let array = program.borrow_mut().types.builtin(Builtin::Array, &[Type::INT]);
    let [mut problems, with_function, with_array] = [Type::INT, function, array].map(|ty| {
        let declared = declarations(&mut program.borrow_mut(), ty);
        let natives = declared.into_iter().filter(|it| !is_instruction(&it.name));
        let problem =
            |it: Native| Some((it.name.clone(), machine.paused().check_binding(it).err()?));
        natives.filter_map(problem).collect::<BTreeMap<_, _>>()
    });
    problems.retain(|name, _| with_function.contains_key(name) && with_array.contains_key(name));
    assert!(problems.is_empty(), "{problems:#?}");
}

#[test]
fn a_declaration_of_other_types_is_not_bound() {
    let (name, params) = ("String.trim".into(), vec![Type::INT]);
    let native =
        Native { name, is_host: false, type_args: Vec::new(), params, result: Type::STRING };
    assert_eq!(
        machine().paused().check_binding(native).unwrap_err(),
        "`String.trim` is declared with a `Int`, which its primitive does not have"
    );
}

#[test]
fn every_primitive_is_declared() {
    let runtime = machine().runtime.clone();
    let declared = declarations(&mut runtime.program.borrow_mut(), Type::INT);
    let is_stray = |name: &&str| !declared.iter().any(|it| &*it.name == *name);
    assert_eq!(runtime.primitive_names().filter(is_stray).collect::<Vec<_>>(), [""; 0]);
}
