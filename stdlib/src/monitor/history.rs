//! Recording and rewinding a target, and applying edits to it.

use super::{Context, Target};
use crate::package::{Error, Policies};
use cove_lang::defs::FunctionId;
use cove_vm::{Machine, primitives};

primitives! { HISTORY, call;
    "std.monitor.Target.record"(target: Target) {
        let machine = target.to_change(call)?;
        machine.record(Context::of(machine).plan.history)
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
    "std.monitor.Target.abort"(target: Target) { change(target.to_change(call)?, Machine::abort) }

    "std.monitor.Target.reload"(target: Target) {
        let (machine, watcher) = (target.to_change(call)?, Context::of(call.machine));
        reload(machine, &watcher).and_then(|functions| Ok((functions, catch_up(machine, &watcher)?)))
    }
    "std.monitor.Target.catchUp"(target: Target) {
        catch_up(target.to_change(call)?, &Context::of(call.machine)).map(|restarts| (Vec::<String>::new(), restarts))
    }
}

pub(super) fn refusal(operation: &str) -> String {
    format!(
        "the past cannot be changed from here: the run has since called `{operation}`, and that cannot be undone"
    )
}

pub(super) fn change<T>(
    machine: &mut Machine,
    change: impl FnOnce(&mut Machine) -> T,
) -> Result<T, String> {
    machine.change(change).map_err(|operation| refusal(&operation))
}

/// Gives the names of the functions that have changed or are new.
fn reload(machine: &Machine, watcher: &Context) -> Result<Vec<String>, String> {
    if let Some(operation) = machine.lasting_effect_ahead() {
        return Err(refusal(operation));
    }
    let (context, program) = (Context::of(machine), &mut *machine.runtime.program.borrow_mut());
    let (Some(package), Some(id)) = (&context.plan.package, context.package(program)) else {
        return Err("this program has no files to reload".into());
    };
    let has_policies =
        program.modules(id).iter().any(|&it| program.defs.modules[it].name.starts_with('.'));
    let sources =
        package.read(program, if has_policies { Policies::Included } else { Policies::Excluded });
    let edit = sources.and_then(|sources| program.reload(id, &sources).map_err(Error::Diagnostics));
    let edit = edit.map_err(|error| watcher.explain(program, &error))?;
    let replaced: Vec<_> =
        edit.replaced.iter().map(|&(old, _)| program.function_name(old)).collect();
    let describe = |&id: &FunctionId| match program.function_name(id) {
        name if replaced.contains(&name) => {
            format!("{name} (a new signature: restart its caller to use it)")
        }
        name => name,
    };
    Ok(edit.changed.iter().chain(&edit.added).map(describe).collect())
}

/// Brings a machine to the latest version. True if its innermost frame is to start again.
pub(super) fn catch_up(machine: &mut Machine, watcher: &Context) -> Result<bool, String> {
    watcher.expressions.borrow_mut().forget();
    let latest = machine.runtime.program.borrow().version();
    if latest == machine.version() {
        // Text may have moved all the same.
        return Ok(machine.apply(latest));
    }
    change(machine, |machine| machine.apply(latest))
}
