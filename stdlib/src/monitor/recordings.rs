//! Opening a recording as a target; saving a target's run as one; and what-ifs, which replay that.

use super::targets::{adopt, calling_directory, directory_of, own_target};
use super::{Context, Target};
use crate::Plan;
use crate::hosts::Console;
use crate::package::Error;
use crate::recording::{Recording, Replayer, World};
use cove_lang::Program;
use cove_vm::{Machine, Paused, primitives};
use std::path::Path;

primitives! { RECORDINGS, call;
    "std.monitor.Target.allowWhatIfs"(target: Target) {
        let watcher = Context::of(call.machine());
        let console = watcher.front_end.borrow().is_some().then(|| watcher.plan.hosts.console.clone());
        Context::of(target.machine(call)?).what_if_console.replace(Some(console.unwrap_or(Console::Captured)));
    }
    "std.monitor.Target.isInWhatIf"(target: Target) { target.machine(call)?.real_present().is_some() }
    "std.monitor.Target.leaveWhatIf"(target: Target) {
        let present = target.to_change(call)?.leave_branch();
        Context::of(call.machine()).expressions.borrow_mut().forget();
        present
    }
    "std.monitor.Target.replay"(file: &str, target: &str) {
        let directory = calling_directory(call.machine());
        adopt(call, |program, loader| replay(program, loader, directory.as_deref(), file, target))?
    }
    "std.monitor.Target.save"(target: Target, file: &str) {
        let context = Context::of(call.machine());
        let (is_debugger, file) = (context.front_end.borrow().is_some(), context.directory.borrow().join(file));
        match is_debugger {
            true => save(&mut target.to_change(call)?, &file),
            false => Err("only a debugger can save a recording".into()),
        }
    }
}

fn replay(
    program: &mut Program,
    loader: &Plan,
    caller: Option<&Path>,
    file: &str,
    target: &str,
) -> Result<Plan, Error> {
    let directory = directory_of(loader, caller, file)
        .ok_or_else(|| Error::Message(format!("`{file}` is not a file of this package")))?;
    let recording = Recording::open(&directory.join(file))?;
    let mut plan = if target.is_empty() {
        recording.plan(program, loader.options)?
    } else {
        let (_, directory) = own_target(program, loader, caller, target)?;
        recording.plan_trial(program, &directory, target, loader.options)?
    };
    plan.hosts.console = Console::Captured;
    Ok(plan)
}

/// Writes a machine's run as a recording. Gives why that stops short of the present, if it does.
pub fn save(machine: &mut Paused, file: &Path) -> Result<Option<String>, String> {
    machine.tell_progress();
    let context = Context::of(machine);
    let saved = match (&context.plan.world, &*context.take.borrow()) {
        (World::Replayed(replay), _) => replay.recording.save(file).map(|()| None),
        (_, Some(take)) => take.borrow_mut().save(&machine.runtime.program.borrow(), file),
        (_, None) => return Err("only the run of a program or of a test can be saved".into()),
    };
    saved.map_err(|error| format!("cannot write `{}`: {error}", file.display()))
}

pub(super) fn may_open_what_if(machine: &Machine) -> bool {
    let context = Context::of(machine);
    context.what_if_console.borrow().is_some() && context.take.borrow().is_some()
}

/// From here on, the machine is answered from the record of its own run.
pub(super) fn open_what_if(machine: &mut Paused) -> Result<(), String> {
    let context = Context::of(machine);
    let (Some(take), Some(console)) =
        (context.take.borrow().clone(), context.what_if_console.borrow().clone())
    else {
        return Err("the run has no record".into());
    };
    let host = Replayer::branching(&mut take.borrow_mut(), machine.meetings(), console)?;
    machine.branch(Box::new(host));
    Ok(())
}
