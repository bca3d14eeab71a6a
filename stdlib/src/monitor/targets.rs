//! Loading a target, moving it, and what is true of its run as a whole.

use super::{Context, Target};
use crate::package::{self, Checked, DEFAULT_GRANTS, Error};
use crate::{Plan, fault_trace};
use cove_lang::report::Trace;
use cove_lang::source::Source;
use cove_lang::{ModuleSources, PackageSources, Program};
use cove_vm::host::Data;
use cove_vm::{Call, Fault, Halt, Machine, Outcome, Paused, primitives};
use std::path::{Path, PathBuf};

primitives! { TARGETS, call;
    "std.monitor.Target.count"(target: Target, site: usize) { target.machine(call)?.count_at(site) }
    "std.monitor.epochOf"(target: Target) { target.machine(call)?.epoch() }
    "std.monitor.tagAt"(target: Target, index: usize) {
        *target.machine(call)?.matched().get(index).ok_or_else(|| Halt::fault(format!("there is no tag {index}")))?
    }

    "std.monitor.Target.open"(name: &str, arguments: Vec<String>) {
        let directory = calling_directory(call.machine());
        adopt(call, |program, loader| open(program, loader, directory, name, &arguments))?
    }
    "std.monitor.Target.load"(source: &str) { adopt(call, |program, loader| load(program, loader, source))? }
    "std.monitor.restartRun"(target: Target, reloads: bool) {
        let watcher = Context::of(call.machine());
        restart(&mut target.to_change(call)?, &watcher, reloads)
    }

    "std.monitor.hostOperations"() { crate::hosts::operation_names().collect::<Vec<_>>() }
    "std.monitor.Target.output"(target: Target) { target.machine(call)?.output() }
    "std.monitor.Target.ending"(target: Target) {
        target.machine(call)?.outcome().map(|outcome| match outcome {
            Outcome::Finished => Data::Case(0, vec![]),
            Outcome::Failed(text) => Data::Case(1, vec![Data::Text(text.clone())]),
            Outcome::Faulted(fault) => Data::Case(2, vec![Data::Text(fault.message.clone())]),
            Outcome::Exited(status) => Data::Case(3, vec![Data::Int((*status).into())]),
            Outcome::Interrupted => Data::Case(4, vec![]),
        })
    }
    "std.monitor.resultOf"(target: Target) { target.paused(call)?.mirrors().result().map(|key| key.word()) }
    "std.monitor.Target.fault"(target: Target) {
        let machine = target.machine(call)?;
        let ended = if let Some(Outcome::Faulted(fault)) = machine.outcome() { Some(fault) } else { None };
        machine.fault().or(ended).map(|fault| describe(call.machine(), fault, fault_trace(fault)))
    }
    "std.monitor.caughtFault"() {
        let fault = call.machine().caught().ok_or_else(|| Halt::fault("no fault has been caught"))?;
        let trace = own_trace(&call.machine().runtime.program.borrow(), fault);
        describe(call.machine(), fault, trace)
    }
    "std.monitor.Target.counts"(target: Target) {
        let stats = target.machine(call)?.stats();
        (stats.instructions, stats.allocations, stats.allocated_words, stats.collections, stats.heap_words, stats.host_calls)
    }
    "std.monitor.Target.spawned"(target: Target) { target.machine(call)?.stats().tasks_spawned }
    "std.monitor.Target.tasks"(target: Target) { target.machine(call)?.inspect().tasks() }
    "std.monitor.Target.object"(target: Target, word: u64) {
        let object = target.machine(call)?.inspect().object(word);
        object.map(|(description, words)| (description, words.len(), words[..words.len().min(64)].to_vec()))
    }
}

fn restart(machine: &mut Paused, watcher: &Context, reloads: bool) -> Result<(), String> {
    if super::entries::takes_entries(machine) {
        return Err(
            "a REPL cannot start again; `:goto start` goes back to the start of the entry".into()
        );
    }
    if machine.options.outlives_watcher {
        return Err("a program that has been attached to cannot be restarted from here".into());
    } else if machine.real_present().is_some() {
        return Err("a what-if cannot start the real program again; `discard` it first".into());
    }
    if reloads {
        // No value outlasts a restart, so any type may change.
        super::history::read_again(machine, watcher, Default::default()).transpose()?;
        watcher.expressions.borrow_mut().forget();
    }
    let context = Context::of(machine);
    let plan = context.plan.renewed(&machine.runtime.program.borrow())?;
    let host = plan.host(&mut machine.runtime.program.borrow_mut(), &context);
    machine.reset(host);
    plan.begin(machine);
    Ok(())
}

/// The calls by which the library reached a policy or a monitor are no news to its author.
pub(super) fn own_trace(program: &Program, fault: &Fault) -> Trace {
    let mut trace = fault_trace(fault);
    let last = trace.steps.iter().rposition(|it| !program.sources[it.span.source].is_library);
    trace.steps.truncate(last.map_or(usize::MAX, |last| last + 1));
    trace
}

/// A `std.monitor.Fault`.
fn describe(watcher: &Machine, fault: &Fault, trace: Trace) -> (String, String, bool) {
    let report = Context::of(watcher).renderer(&watcher.runtime.program.borrow()).trace(&trace);
    (fault.message.clone(), report, fault.kind == cove_vm::FaultKind::Interrupt)
}

pub(super) fn adopt(
    call: &mut Call,
    plan: impl FnOnce(&mut Program, &Plan) -> Result<Plan, Error>,
) -> Result<Result<Target, String>, Halt> {
    if call.machine().is_evaluating() {
        return Err(Halt::fault("an evaluation cannot load a target"));
    }
    let (runtime, loader) = (call.machine().runtime.clone(), Context::of(call.machine()));
    let plan = plan(&mut runtime.program.borrow_mut(), &loader.plan);
    Ok(match plan.and_then(|plan| Plan { history: loader.plan.history, ..plan }.start(&runtime)) {
        Ok(machine) => Ok(Target { number: call.adopt(machine) }),
        Err(error) => Err(loader.explain(&runtime.program.borrow(), &error)),
    })
}

pub(super) fn calling_directory(machine: &Machine) -> Option<PathBuf> {
    let inspector = machine.inspect();
    let caller = inspector.frames(inspector.current_task()).find(|frame| !frame.is_library)?;
    let program = machine.runtime.program.borrow();
    Some(program.sources[caller.span.source].path.as_ref()?.parent()?.into())
}

/// The directory from which `name` is a path inside the loader's package: the caller's, or else the root.
/// Nothing outside may be opened, since a file can be quoted in an error.
pub(super) fn directory_of(loader: &Plan, caller: Option<&Path>, name: &str) -> Option<PathBuf> {
    let root = &*loader.package.as_ref()?.root;
    let holds = |it: &&Path| it.join(name).canonicalize().is_ok_and(|path| path.starts_with(root));
    caller.into_iter().chain([root]).find(holds).map(PathBuf::from)
}

/// A run or a source file of the loader's package, and the directory that it is named from.
pub(super) fn own_target(
    program: &mut Program,
    loader: &Plan,
    caller: Option<&Path>,
    name: &str,
) -> Result<(package::Target, PathBuf), Error> {
    let outside =
        || Error::Message(format!("`{name}` is neither a run nor a source file of this package"));
    let root = &loader.package.as_ref().ok_or_else(outside)?.root;
    let directory = match name.ends_with(".cove") {
        true => directory_of(loader, caller, name).ok_or_else(outside)?,
        false => root.clone(),
    };
    let target = package::Target::resolve(program, &directory, name)?;
    if target.package.root.starts_with(root) { Ok((target, directory)) } else { Err(outside()) }
}

fn open(
    program: &mut Program,
    loader: &Plan,
    directory: Option<PathBuf>,
    name: &str,
    arguments: &[String],
) -> Result<Plan, Error> {
    let (target, _) = own_target(program, loader, directory.as_deref(), name)?;
    Plan::of_target(program, &target, arguments, loader.options, |wanted| {
        loader.hosts.for_child(&wanted.granted, wanted.arguments)
    })
}

fn load(program: &mut Program, loader: &Plan, text: &str) -> Result<Plan, Error> {
    let files = vec![program.sources.push(Source::new("main.cove".into(), None, text))];
    let sources = PackageSources {
        modules: vec![ModuleSources { name: "main".into(), files }],
        entries: vec!["main.main".into()],
    };
    let package = Checked::new(program, sources)?.id;
    let entry = program
        .function(package, "main", "main")
        .ok_or_else(|| Error::Message("the program has no function `main`".into()))?;
    let hosts = loader.hosts.for_child(&DEFAULT_GRANTS.map(String::from), Vec::new());
    Ok(Plan::new(entry, hosts, loader.options, None).with_program_arguments(program))
}
