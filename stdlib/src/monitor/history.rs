//! Recording and rewinding a target, and applying edits to it.

use super::recordings::{may_open_what_if, open_what_if};
use super::sources::{describe_function, function_of};
use super::{Context, Target};
use crate::package::{Error, Policies};
use cove_lang::defs::FunctionId;
use cove_lang::ir::RoutineId;
use cove_lang::types::Type;
use cove_lang::{Edit, Likeness};
use cove_vm::codec::CoveSpan;
use cove_vm::{Machine, Paused, Refusal, cases, primitives};
use indexmap::IndexSet;
use std::collections::BTreeSet;

cases! { struct CoveLikeness(Likeness): Same, Similar, Next }

primitives! { HISTORY, call;
    "std.monitor.Target.record"(target: Target) {
        let mut machine = target.to_change(call)?;
        machine.record(Context::of(&machine).plan.history)
    }
    "std.monitor.Target.now"(target: Target) { target.machine(call)?.now() }
    "std.monitor.Target.present"(target: Target) { target.machine(call)?.present() }
    "std.monitor.Target.earliest"(target: Target) {
        let machine = target.machine(call)?;
        machine.history_start().map_or(machine.now(), |(moment, _)| moment)
    }
    "std.monitor.Target.hasForgotten"(target: Target) {
        target.machine(call)?.history_start().is_some_and(|(_, is_truncated)| is_truncated)
    }
    "std.monitor.Target.rewind"(target: Target, before: i64) { target.to_change(call)?.rewind(before.max(0) as u64) }
    "std.monitor.Target.abort"(target: Target) { target.to_change(call)?.abort().map_err(explain) }

    "std.monitor.Target.reload"(target: Target, restarts_fresh_call: bool) {
        let (watcher, machine) = (Context::of(call.machine()), &mut target.to_change(call)?);
        reload(machine, &watcher)
            .and_then(|functions| Ok((functions, catch_up(machine, &watcher, restarts_fresh_call)?)))
    }
    "std.monitor.Target.outdatedValues"(target: Target) {
        let mut machine = target.paused(call)?;
        let (routines, program) = (machine.census().1, machine.runtime.program.borrow());
        let describe = |id: RoutineId| {
            let span = program.outdated_text(id, machine.version())?;
            Some((u64::from(id.0), program.lowered.routines[id].name.to_string(), CoveSpan::from(span)))
        };
        routines.into_iter().filter_map(describe).collect::<Vec<_>>()
    }
    "std.monitor.successorOf"(routine: u64, span: CoveSpan) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let found = function_of(program, routine).zip(span.span()).and_then(|(it, span)| program.successor(it, span));
        found.map(|it| (describe_function(program, it.function), CoveSpan::from(it.span), CoveLikeness(it.likeness)))
    }
    "std.monitor.predecessorsOf"(routine: u64, span: CoveSpan) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let found = function_of(program, routine).zip(span.span()).map(|(it, span)| program.predecessors(it, span));
        found.into_iter().flatten().map(CoveSpan::from).collect::<Vec<_>>()
    }
    "std.monitor.Target.catchUp"(target: Target, restarts_fresh_call: bool) {
        let watcher = Context::of(call.machine());
        catch_up(&mut target.to_change(call)?, &watcher, restarts_fresh_call)
            .map(|restarts| (Vec::<String>::new(), restarts))
    }
}

pub(super) fn explain(refusal: Refusal) -> String {
    match refusal {
        Refusal::LastingEffect(operation) => format!(
            "the past cannot be changed from here: the run has since called `{operation}`, and that cannot be undone"
        ),
        Refusal::Abandoned => {
            "the past cannot be changed from here: a task waits for an answer that the run has since called off".into()
        }
        Refusal::MidWrite => {
            "the program is in the middle of a write, so it cannot be changed here; `step` first"
                .into()
        }
    }
}

pub(super) fn change<T>(
    machine: &mut Paused,
    change: impl FnOnce(&mut Paused) -> T,
) -> Result<T, String> {
    if let Err(refusal @ (Refusal::LastingEffect(_) | Refusal::Abandoned)) = machine.check_change()
    {
        check_change(machine)?;
        open_what_if(machine)
            .map_err(|why| format!("{}; nor can it be tried, as {why}", explain(refusal)))?;
    }
    machine.change(change).map_err(explain)
}

/// Whether [`change`] would go ahead, if need be in a what-if.
pub(super) fn check_change(machine: &Machine) -> Result<(), String> {
    match machine.check_change() {
        Err(Refusal::LastingEffect(_) | Refusal::Abandoned) if may_open_what_if(machine) => Ok(()),
        checked => checked.map_err(explain),
    }
}

/// Reads the files of a machine's package again. There may be values of the `live` types.
pub(super) fn read_again(
    machine: &Machine,
    watcher: &Context,
    live: BTreeSet<Type>,
) -> Option<Result<Edit, String>> {
    let (context, program) = (Context::of(machine), &mut *machine.runtime.program.borrow_mut());
    let (package, id) = (context.plan.package.as_ref()?, context.package(program)?);
    let has_policies =
        program.modules(id).iter().any(|&it| program.defs.modules[it].name.starts_with('.'));
    let sources =
        package.read(program, if has_policies { Policies::Included } else { Policies::Excluded });
    let edit = sources.and_then(|sources| {
        let edit = program.reload(id, &sources, live).map_err(Error::Diagnostics)?;
        program.package_sources.insert(id, sources);
        Ok(edit)
    });
    Some(edit.map_err(|error| watcher.explain(program, &error)))
}

/// Gives the names of the functions that have changed or are new.
fn reload(machine: &mut Paused, watcher: &Context) -> Result<Vec<String>, String> {
    check_change(machine)?;
    let (live, _) = machine.census();
    let edit =
        read_again(machine, watcher, live).ok_or("this program has no files to reload")??;
    let program = machine.runtime.program.borrow();
    let replaced: Vec<_> =
        edit.replaced.iter().map(|&(old, _)| program.function_name(old)).collect();
    let describe = |&id: &FunctionId| match program.function_name(id) {
        name if replaced.contains(&name) => {
            format!("{name} (a new signature: restart its caller to use it)")
        }
        name => name,
    };
    // A what-if that has been discarded may have read these edits already.
    let package = Context::of(machine).package(&program);
    let all =
        package.into_iter().flat_map(|it| program.modules(it)).flat_map(|it| program.functions(it));
    let pending =
        all.filter(|&id| program.edited_between(id, machine.version(), program.version()));
    let functions: IndexSet<_> =
        edit.changed.iter().chain(&edit.added).copied().chain(pending).collect();
    Ok(functions.iter().map(describe).collect())
}

/// Brings a machine to the latest version. True if its innermost frame is to start again.
pub(super) fn catch_up(
    machine: &mut Paused,
    watcher: &Context,
    restarts_fresh_call: bool,
) -> Result<bool, String> {
    watcher.expressions.borrow_mut().forget();
    let latest = machine.runtime.program.borrow().version();
    let apply = |machine: &mut Paused| {
        machine.set_version(latest);
        restarts_fresh_call && machine.restart_fresh_call()
    };
    // At the same version, text may have moved all the same.
    if latest == machine.version() { Ok(apply(machine)) } else { change(machine, apply) }
}
