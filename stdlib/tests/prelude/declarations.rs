//! The library is checked only as it is used, so this checks all of it at once.

use cove_lang::Program;
use cove_lang::defs::{Origin, Owner};
use cove_lang::lower::is_instruction;
use cove_stdlib::hosts::{Config, Hosts};
use cove_stdlib::primitives;
use cove_vm::Runtime;
use cove_vm::host::Host;

#[test]
fn the_library_has_no_diagnostics() {
    let mut program = Program::new(cove_stdlib::library());
    let diagnostics = program.check_library();
    let lines = diagnostics
        .iter()
        .map(|it| format!("{}: {}\n", program.sources.place(it.span), it.message));
    assert!(diagnostics.is_empty(), "\n{}", lines.collect::<String>());
}

/// The name of each function that the library declares without a body, and whether a host module does.
fn bodiless_functions() -> Vec<(String, bool)> {
    let mut program = Program::new(cove_stdlib::library());
    program.check_library();
    let functions = program.defs.functions.iter();
    functions
        .filter(|(_, function)| !function.has_body && !matches!(function.owner, Owner::Trait(_)))
        .map(|(id, function)| {
            (
                program.function_name(id),
                program.defs.modules[function.module].origin == Origin::Host,
            )
        })
        .collect()
}

#[test]
fn every_function_without_a_body_is_bound() {
    let runtime = Runtime::new(Program::new(cove_stdlib::library()), &primitives());
    let hosts = Hosts::new(Config::default());
    let mut unbound = bodiless_functions();
    unbound.retain(|(name, is_host)| match is_host {
        true => hosts.operation(name).is_none(),
        false => runtime.primitive(name).is_none() && !is_instruction(name),
    });
    assert_eq!(unbound, []);
}

#[test]
fn every_primitive_is_declared() {
    let declared = bodiless_functions();
    let mut strays: Vec<_> = primitives().concat().into_iter().map(|(name, _)| name).collect();
    strays.retain(|name| !declared.iter().any(|(declared, _)| declared == name));
    assert_eq!(strays, [""; 0]);
}
