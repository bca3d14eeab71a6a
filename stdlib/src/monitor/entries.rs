//! Entries at a prompt: compiling one into the program, and running its statements.

use super::evaluate::{Compiled, evaluate};
use super::frames::live;
use super::history::{catch_up, check_change};
use super::policies::{Command, command_of, why_no_command};
use super::surroundings::Surroundings;
use super::{Context, Target};
use crate::Plan;
use crate::hosts::Config;
use crate::package::{Checked, Error, Package, Policies};
use cove_lang::defs::{FunctionId, ModuleId, Origin, Version};
use cove_lang::source::{Source, SourceId};
use cove_lang::syntax::{ast, parse_entry};
use cove_lang::{CheckedSnippet, Edit, PackageSources, Program};
use cove_vm::inspect::{Frame, FrameHandle};
use cove_vm::{Machine, Options, Paused, primitives};

/// What a machine has been given at a prompt.
#[derive(Default)]
pub(super) struct Entries {
    count: usize,
    pending: Option<Pending>,
    /// Those that can still be stopped in: the last, and each that has made a closure.
    pub sources: Vec<SourceId>,
    is_last_kept: bool,
    /// Whether the watcher has been given functions to run.
    has_policies: bool,
}

/// Statements that have been compiled and have yet to run.
struct Pending {
    snippet: CheckedSnippet,
    /// Where they were compiled, and against which version of the program.
    frame: Option<Frame>,
    version: Version,
}

/// A `std.monitor.Entry`.
type Entry = (
    Vec<String>,
    Vec<String>,
    Vec<(String, Vec<String>)>,
    Vec<Command>,
    Vec<String>,
    bool,
    Option<Statements>,
);

/// A `std.monitor.Statements`.
type Statements = (Vec<(String, String)>, String, bool);

primitives! { ENTRIES, call;
    "std.monitor.Frame.compileEntry"(frame: FrameHandle, text: &str, restarts_fresh_call: bool) {
        let watcher = Context::of(call.machine());
        let has_policies = |machine: &Machine| Context::of(machine).entries.borrow().has_policies;
        Target::of(frame).to_change(call)?;
        let entry = live(frame, call)?
            .and_then(|(mut machine, frame)| enter(&mut machine, frame, &watcher, text, restarts_fresh_call));
        let latest = call.machine().runtime.program.borrow().version();
        if has_policies(Target::of(frame).machine(call)?) && call.machine().version() != latest {
            // Policies run on this machine, so it follows their edits.
            call.set_version(latest);
        }
        entry
    }
    "std.monitor.Target.startEntry"(target: Target) { start(&mut target.to_change(call)?) }
    "std.monitor.Target.keepResult"(target: Target, name: &str, is_wrapped: bool) {
        let machine = &mut target.to_change(call)?;
        takes_entries(machine)
            && Context::of(machine).bindings.borrow_mut().keep_result(machine, name, is_wrapped).is_some()
    }
    "std.monitor.runStatements"(frame: FrameHandle) {
        Target::of(frame).to_change(call)?;
        live(frame, call)?.and_then(|(mut machine, frame)| run(&mut machine, frame))
    }
    "std.monitor.Frame.typeOf"(frame: FrameHandle, text: &str) {
        live(frame, call)?.and_then(|(machine, frame)| {
            let surroundings = Surroundings::at(&machine, frame);
            let program = &mut *machine.runtime.program.borrow_mut();
            surroundings.check_briefly(program, text, false).map(|it| program.type_name(it.value))
        })
    }
    "std.monitor.Frame.describe"(frame: FrameHandle, path: &str) {
        live(frame, call)?.ok().and_then(|(machine, frame)| {
            let modules = [Surroundings::at(&machine, frame).module, Surroundings::at(&machine, None).module];
            let program = &mut *machine.runtime.program.borrow_mut();
            let found = modules.into_iter().find_map(|module| program.describe(module, path))?;
            Some((found.declaration, found.doc))
        })
    }
}

impl Plan {
    /// A run that does nothing, and then takes entries. They can import the modules of `package`.
    pub fn of_prompt(
        program: &mut Program,
        package: Option<Package>,
        hosts: Config,
        options: Options,
    ) -> Result<Plan, Error> {
        let checked = match &package {
            Some(package) => package.check(program, Policies::Excluded)?,
            None => Checked::new(program, PackageSources { modules: vec![], entries: vec![] })?,
        };
        let prompt = program.prompt(checked.id);
        let source = program.sources.push(Source::new("<start>".into(), None, FIRST_ENTRY));
        let entered = Surroundings::in_module(prompt).enter(program, prompt, source, false);
        let entry = entered.map_err(Error::Diagnostics)?.snippet.expect("it has a statement");
        Ok(Plan::new(entry.function, hosts, options, package))
    }
}

/// Imports what nearly everybody at a prompt would. A later declaration can take either name.
const FIRST_ENTRY: &str = "use console.println\nuse std.debug.Session\n()";

/// Whether a machine was started from [`Plan::of_prompt`].
pub(super) fn takes_entries(machine: &Machine) -> bool {
    let program = machine.runtime.program.borrow();
    program.is_prompt(program.defs.functions[Context::of(machine).plan.entry].module)
}

fn enter(
    machine: &mut Paused,
    frame: Option<Frame>,
    watcher: &Context,
    text: &str,
    restarts_fresh_call: bool,
) -> Result<Entry, String> {
    let (context, surroundings) = (Context::of(machine), Surroundings::at(machine, frame));
    let entries = &mut *context.entries.borrow_mut();
    entries.count += 1;
    let source = Source::new(format!("<entry {}>", entries.count), None, text);
    let items = parse_entry(SourceId(0), &source.text, &mut Vec::new()).items;
    let home = home_of(machine, surroundings.module, &items);

    let shared = machine.runtime.program.clone();
    let mut program = shared.borrow_mut();
    let is_policy = |program: &Program, id| command_of(program, id, None).is_some();
    let is_edit = redefined(&program, home, &items).any(|id| !is_policy(&program, id));
    if is_edit {
        check_change(machine)?;
    }
    let source = program.sources.push(source);
    let entered = surroundings.enter(&mut program, home, source, frame.is_some());
    let entered = entered.map_err(|errors| {
        let errors: Vec<_> = errors.into_iter().filter(|it| it.is_error()).collect();
        watcher.renderer(&program).diagnostics(&errors)
    })?;

    let Edit { changed, added, replaced, .. } = entered.edit;
    let names =
        |ids: &[FunctionId]| Vec::from_iter(ids.iter().map(|&id| program.function_name(id)));
    let callers = replaced.iter().map(|(id, callers)| (program.function_name(*id), names(callers)));
    let file = Some(&*program.sources[source].name);
    let commands: Vec<_> =
        changed.iter().chain(&added).filter_map(|&id| command_of(&program, id, file)).collect();
    let misfits =
        changed.iter().chain(&added).filter_map(|&id| why_no_command(&program, id, false));
    let misfits = misfits.collect();
    let statements = entered.snippet.as_ref().map(|it| describe(&program, it));
    let is_edit = changed.iter().any(|&id| !is_policy(&program, id));
    let (types, callers) = (items.iter().filter_map(type_declared_by), callers.collect());
    let (added, changed) = (types.chain(names(&added)).collect(), names(&changed));
    let version = program.version();
    drop(program);

    entries.pending = entered.snippet.map(|snippet| Pending { snippet, frame, version });
    entries.has_policies |= !commands.is_empty();
    watcher.expressions.borrow_mut().forget();
    let restarts_frame = is_edit && catch_up(machine, watcher, restarts_fresh_call)?;
    Ok((added, changed, callers, commands, misfits, restarts_frame, statements))
}

fn describe(program: &Program, snippet: &CheckedSnippet) -> Statements {
    let params = program.defs.functions[snippet.function].params.iter();
    let bindings = params.skip(snippet.variables.len()).take(snippet.bindings.len());
    let bindings = bindings.map(|it| (it.name.to_string(), program.type_name(it.ty)));
    (bindings.collect(), program.type_name(snippet.value), snippet.value != snippet.result)
}

fn type_declared_by(item: &ast::Item) -> Option<String> {
    let name = match &item.kind {
        ast::ItemKind::Struct(it) => &it.name,
        ast::ItemKind::Enum(it) => &it.name,
        ast::ItemKind::Trait(it) => &it.name,
        ast::ItemKind::Alias(it) => &it.name,
        ast::ItemKind::Function(_) | ast::ItemKind::Impl(_) => return None,
    };
    Some(name.name.to_string())
}

/// Where declarations go. In a REPL that is the prompt, unless they redefine a function of the frame's
/// module. A debugged program has no use for the prompt, which its modules cannot see.
fn home_of(machine: &Machine, around: ModuleId, items: &[ast::Item]) -> ModuleId {
    let program = machine.runtime.program.borrow();
    let top_level = program.defs.functions[Context::of(machine).plan.entry].module;
    let is_own = matches!(program.defs.modules[around].origin, Origin::User(_));
    let is_meant = !takes_entries(machine) || redefined(&program, around, items).next().is_some();
    if is_own && is_meant { around } else { top_level }
}

/// The functions of `module` that have the names of some in `items`.
fn redefined(
    program: &Program,
    module: ModuleId,
    items: &[ast::Item],
) -> impl Iterator<Item = FunctionId> {
    fn names(item: &ast::Item) -> Vec<String> {
        match &item.kind {
            ast::ItemKind::Function(function) => vec![function.name.name.to_string()],
            ast::ItemKind::Impl(block) => {
                let methods = block.items.iter().flat_map(names);
                methods.map(|name| format!("{}.{name}", block.type_name.name)).collect()
            }
            _ => Vec::new(),
        }
    }
    items.iter().flat_map(names).filter_map(move |name| program.function_in(module, &name))
}

/// The statements to run in `frame`. They may assign the variables that they were compiled for, so
/// they must not meet the library's variables of the same names, which nobody may change.
fn take_pending(machine: &Machine, frame: Option<Frame>) -> Result<CheckedSnippet, String> {
    let pending = Context::of(machine).entries.borrow_mut().pending.take();
    let pending = pending.ok_or("there is nothing to run")?;
    let is_astray = frame
        .is_some_and(|it| it.is_library && pending.frame.map(|it| it.point()) != Some(it.point()));
    if is_astray || pending.version != machine.runtime.program.borrow().version() {
        return Err("the entry was compiled for other code".into());
    }
    Ok(pending.snippet)
}

/// Makes the pending statements the main task.
fn start(machine: &mut Paused) -> Result<(), String> {
    if !takes_entries(machine) {
        return Err("only a REPL starts entries".into());
    }
    let (context, snippet) = (Context::of(machine), take_pending(machine, None)?);
    if machine.outcome().is_none() {
        return Err("the last entry has not ended".into());
    }
    let compiled = Compiled::of(machine, None, snippet)?;
    let snippet = &compiled.snippet;
    context.bindings.borrow_mut().settle(machine);
    let declared = context.bindings.borrow_mut().add(machine, snippet)?;
    machine.start_entry(snippet, &compiled.arguments(machine, None), &declared);

    let (entries, program) =
        (&mut *context.entries.borrow_mut(), &mut *machine.runtime.program.borrow_mut());
    entries.sources.pop_if(|_| !entries.is_last_kept);
    entries.sources.push(program.defs.functions[snippet.function].span.source);
    entries.is_last_kept =
        program.body(snippet.function, program.version()).is_ok_and(|it| !it.lambdas.is_empty());
    Ok(())
}

/// Evaluates the pending statements where the program has stopped, and gives a mirror.
fn run(machine: &mut Paused, frame: Option<Frame>) -> Result<u64, String> {
    let mut compiled = Compiled::of(machine, frame, take_pending(machine, frame)?)?;
    if !compiled.snippet.bindings.is_empty() {
        let context = Context::of(machine);
        let add =
            |machine: &mut Paused| context.bindings.borrow_mut().add(machine, &compiled.snippet);
        compiled.declared = super::history::change(machine, add)??;
    }
    evaluate(machine, frame, &compiled, u64::MAX, true)
}
