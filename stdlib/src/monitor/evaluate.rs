//! Evaluation is compilation: text becomes a function of the frame's variables that it mentions.
//!
//! It is compiled once for each place where it is evaluated, so a condition costs little more than a call.

use super::bindings;
use super::frames::FrameWords;
use super::sources::{SpanWords, functions_in};
use super::{Context, MOVED_ON, Target};
use cove_lang::defs::{FunctionId, ModuleId};
use cove_lang::diagnostic::Diagnostic;
use cove_lang::ir::{Home, InstanceId, ScopeId};
use cove_lang::source::{Source, SourceId, Span};
use cove_lang::types::Type;
use cove_lang::{CheckedSnippet, Entered, Name, Program, Snippet, Variable};
use cove_vm::native::Value;
use cove_vm::probe::{self, Effects, Frame};
use cove_vm::{Fault, FaultKind, Machine, primitives};
use hashbrown::HashMap;
use indexmap::IndexSet;
use std::rc::Rc;

/// How many instructions a condition may take.
const CONDITION_BUDGET: u64 = 50_000_000;

primitives! { EVALUATE, call;
    "std.monitor.internText"(text: &str) { Context::of(call.machine).expressions.borrow_mut().intern(text) }
    "std.monitor.glanceAtDepth"(target: Target, epoch: u64, text: usize, task: u64, depth: u64) {
        let machine = target.machine(call)?;
        let footing = machine.footing(task, depth).filter(|_| machine.epoch() == epoch);
        let watcher = call.machine.context.as_deref().and_then(|context| context.downcast_ref::<Context>());
        let mut glance = || {
            let expressions = watcher?.expressions.borrow();
            let here = (target, footing?.point);
            let (_, known) = expressions.glances.get(text)?.iter().find(|(place, _)| *place == here)?;
            machine.glance(known.function, footing?, &known.arguments)
        };
        glance().map_or(-1, |truth| truth as i64)
    }
    "std.monitor.holdsAtDepth"(target: Target, epoch: u64, text: usize, task: u64, depth: u64) {
        let machine = target.machine(call)?;
        match machine.frame_at_depth(task, depth) {
            _ if machine.epoch() != epoch => Err(MOVED_ON.into()),
            None => Err("no call is running here".into()),
            Some(frame) => holds(machine, &Context::of(call.machine), target, frame, text),
        }
    }
    "std.monitor.evaluateIn"(frame: FrameWords, text: &str, budget: i64, with_effects: bool) {
        let (target, watcher) = (frame.target, Context::of(call.machine));
        let text = watcher.expressions.borrow_mut().intern(text);
        if with_effects {
            target.to_change(call)?;
        }
        frame.live(call)?.and_then(|(machine, frame)| {
            let compiled = Request { target, frame, text, is_condition: false }.compile(machine, &watcher)?;
            evaluate(machine, frame, &compiled, budget.max(0) as u64, with_effects)
        })
    }
    "std.monitor.Frame.check"(frame: FrameWords, text: &str, is_condition: bool) {
        let (target, watcher) = (frame.target, Context::of(call.machine));
        let text = watcher.expressions.borrow_mut().intern(text);
        let compile = |(machine, frame): (&mut Machine, _)| Request { target, frame, text, is_condition }.compile(machine, &watcher);
        frame.live(call)?.and_then(compile).map(drop)
    }
    "std.monitor.checkAt"(statement: SpanWords, text: &str, is_condition: bool) {
        // A session's program is its machine's first target.
        let (shared, target) = (call.machine.runtime.program.clone(), call.machine.target(0));
        statement.span().map_or(Ok(()), |span| check_at(&mut shared.borrow_mut(), target.as_deref(), span, text, is_condition))
    }
    "std.monitor.Frame.completions"(frame: FrameWords, text: &str) {
        frame.live(call)?.map(|(machine, frame)| complete(machine, frame, text)).unwrap_or_default()
    }
}

/// The texts that a watcher has evaluated, and what they were compiled to.
#[derive(Default)]
pub(super) struct Expressions {
    texts: IndexSet<Rc<str>>,
    compiled: HashMap<Key, Rc<Compiled>>,
    /// The conditions among those that are simple enough for [`Machine::glance`].
    /// They are listed by text, each with the few targets and points where it has been tested.
    glances: Vec<Vec<Glance>>,
}

type Glance = ((Target, u64), Rc<Compiled>);

/// The target, the text, whether it is a condition, and the code, instruction and scope.
type Key = (Target, usize, bool, Option<(u32, u32, ScopeId)>);

impl Expressions {
    fn intern(&mut self, text: &str) -> usize {
        self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0)
    }

    /// Names may have come to mean other things.
    pub fn forget(&mut self) {
        self.compiled.clear();
        self.glances.clear();
    }
}

#[derive(Clone, Copy)]
struct Request {
    target: Target,
    frame: Option<Frame>,
    text: usize,
    is_condition: bool,
}

pub(super) struct Compiled {
    pub function: InstanceId,
    /// Where its arguments are in the frame.
    arguments: Vec<(Home, Type)>,
    /// The prompt's variables among them, each with its place in the list.
    kept: Vec<(usize, probe::Variable)>,
    /// The edition of the prompt's variables that it was compiled for.
    edition: usize,
    /// The variables that it declares, which come last.
    pub fresh: Vec<probe::Variable>,
    /// Whether its value comes wrapped, because the text has a `?`.
    can_fail: bool,
    is_simple: bool,
}

/// What text can name at some place.
pub(super) struct Surroundings<'a> {
    pub module: ModuleId,
    type_args: Vec<(Name, Type)>,
    /// The newest of each name first.
    variables: Vec<(Name, Variable)>,
    /// The variables of its prompt come after those.
    machine: Option<&'a Machine>,
}

impl Request {
    #[inline]
    fn compile(self, machine: &mut Machine, watcher: &Context) -> Result<Rc<Compiled>, String> {
        let key = (
            self.target,
            self.text,
            self.is_condition,
            self.frame.map(|it| (it.code, it.pc, it.scope)),
        );
        if let Some(compiled) = watcher.expressions.borrow().compiled.get(&key)
            && (compiled.kept.is_empty() || compiled.edition == edition_of(machine))
        {
            return Ok(compiled.clone());
        }
        let text = watcher.expressions.borrow().texts[self.text].clone();
        let compiled = Rc::new(compile(machine, self.frame, &text, self.is_condition)?);
        watcher.expressions.borrow_mut().compiled.insert(key, compiled.clone());
        Ok(compiled)
    }
}

fn compile(
    machine: &mut Machine,
    frame: Option<Frame>,
    text: &str,
    is_condition: bool,
) -> Result<Compiled, String> {
    let surroundings = Surroundings::at(machine, frame);
    let checked = surroundings.check_briefly(
        &mut machine.runtime.program.borrow_mut(),
        text,
        is_condition,
    )?;
    let mut compiled = Compiled::of(machine, frame, &checked)?;
    compiled.is_simple =
        is_condition && compiled.kept.is_empty() && machine.can_glance(compiled.function);
    Ok(compiled)
}

fn edition_of(machine: &Machine) -> usize {
    Context::of(machine).bindings.borrow().edition(machine)
}

impl Compiled {
    /// Finds the variables that a snippet mentions.
    pub fn of(
        machine: &Machine,
        frame: Option<Frame>,
        checked: &CheckedSnippet,
    ) -> Result<Compiled, String> {
        let (mut arguments, mut kept) = (Vec::new(), Vec::new());
        let locals = frame.map(|_| bindings::locals(machine, frame, "")).unwrap_or_default();
        for (index, (name, ty)) in checked.variables.iter().enumerate() {
            let own = locals.iter().find(|local| local.name == *name);
            match (own, Context::of(machine).bindings.borrow().get(machine, name)) {
                (Some(local), _) if local.variable.ty == *ty => arguments.push((local.home, *ty)),
                (None, Some(it)) if it.variable.ty == *ty => kept.push((index, it.variable)),
                _ => return Err(format!("`{name}` is no longer in scope")),
            }
        }
        Ok(Compiled {
            function: machine.runtime.program.borrow_mut().instance_of(checked.function, &[]),
            arguments,
            kept,
            edition: edition_of(machine),
            fresh: Vec::new(),
            can_fail: checked.value != checked.result,
            is_simple: false,
        })
    }

    /// Its arguments, where they are now.
    #[inline]
    pub fn variables(&self, machine: &Machine, frame: Option<Frame>) -> Vec<probe::Variable> {
        let find = |&(home, ty): &(Home, Type)| machine.variable_at(frame.as_ref()?, home, ty);
        let mut variables: Vec<_> = self.arguments.iter().filter_map(find).collect();
        self.kept.iter().for_each(|&(index, variable)| variables.insert(index, variable));
        variables.extend(&self.fresh);
        variables
    }

    #[inline]
    fn run<T>(
        &self,
        machine: &mut Machine,
        frame: Option<Frame>,
        effects: Effects,
        read: impl FnOnce(Value) -> T,
    ) -> Result<T, Rc<Fault>> {
        let variables = self.variables(machine, frame);
        machine.evaluate(self.function, &variables, effects, read)
    }
}

fn holds(
    machine: &mut Machine,
    watcher: &Context,
    target: Target,
    at: Frame,
    text: usize,
) -> Result<bool, String> {
    let frame = Some(at);
    let compiled = Request { target, frame, text, is_condition: true }.compile(machine, watcher)?;
    if let Some(footing) = machine.footing(at.task, at.depth).filter(|_| compiled.is_simple) {
        let (glances, here) =
            (&mut watcher.expressions.borrow_mut().glances, (target, footing.point));
        glances.resize_with(glances.len().max(text + 1), Vec::new);
        glances[text].retain(|(place, _)| *place != here);
        glances[text].push((here, compiled.clone()));
    }
    let effects = Effects::Refused { budget: CONDITION_BUDGET };
    compiled
        .run(machine, frame, effects, |value| value.get())
        .map_err(|fault| complaint(machine, &fault))
}

/// Gives a mirror. Only text that turns out to have effects counts as a change of the run.
pub(super) fn evaluate(
    machine: &mut Machine,
    frame: Option<Frame>,
    compiled: &Compiled,
    budget: u64,
    with_effects: bool,
) -> Result<u64, String> {
    let copy = |value: Value| (value.layout.ty, value.words.to_vec());
    let (ty, words) = match compiled.run(machine, frame, Effects::Refused { budget }, copy) {
        Err(fault) if with_effects && fault.kind == FaultKind::Effect => {
            super::history::change(machine, |machine| {
                compiled.run(machine, frame, Effects::Allowed, copy)
            })?
        }
        outcome => outcome,
    }
    .map_err(|fault| complaint(machine, &fault))?;
    let mirror = machine.mirror_words(ty, words);
    let value = machine.mirrored(mirror).filter(|_| compiled.can_fail);
    match value.map(|value| (value, machine.label(value))) {
        None => Ok(mirror.word()),
        Some((_, case)) if case == "Ok" || case == "Some" => {
            Ok(machine.part(mirror, 0).map_or(mirror, |part| part.value).word())
        }
        Some((failure, _)) => {
            let mut text = String::from("`?` met ");
            _ = cove_vm::value::render(&machine.layouts, failure, &mut text);
            Err(text)
        }
    }
}

fn complaint(machine: &Machine, fault: &Fault) -> String {
    let sources = &machine.runtime.program.borrow().sources;
    let place =
        fault.trace.iter().find(|step| !sources[step.span.source].name.starts_with(EXPRESSION));
    let place = place
        .map(|step| format!(" (in {} at {})", step.function, sources.place(step.span)))
        .unwrap_or_default();
    let hint = if fault.kind == FaultKind::Effect {
        "; only `set` and `call` may have effects"
    } else {
        ""
    };
    format!("{}{place}{hint}", fault.message)
}

/// The name of the source of an evaluated text.
const EXPRESSION: &str = "<expression>";

fn summary(diagnostic: &Diagnostic) -> String {
    match &diagnostic.help {
        Some(help) => format!("{}; {help}", diagnostic.message),
        None => diagnostic.message.clone(),
    }
}

impl<'a> Surroundings<'a> {
    pub fn in_module(module: ModuleId) -> Surroundings<'a> {
        Surroundings { module, type_args: Vec::new(), variables: Vec::new(), machine: None }
    }

    /// With no frame, the top level.
    pub fn at(machine: &'a Machine, frame: Option<Frame>) -> Surroundings<'a> {
        let locals = frame.map(|_| bindings::locals(machine, frame, "")).unwrap_or_default();
        let program = &mut *machine.runtime.program.borrow_mut();
        let Some(frame) = frame else {
            let module = program.defs.functions[Context::of(machine).plan.entry].module;
            return Surroundings { machine: Some(machine), ..Surroundings::in_module(module) };
        };
        // The library's code is compiled on the understanding that nobody changes its variables.
        let access = if frame.is_library { Variable::ReadOnly } else { Variable::Writable };
        let mut variables: Vec<_> =
            locals.iter().map(|local| (local.name.clone(), access(local.variable.ty))).collect();
        let function = program.lowered.routines[frame.routine].function;
        let outer = program.variables_at(function, frame.version, frame.span);
        variables
            .extend(outer.into_iter().filter(|(_, variable)| *variable == Variable::NotCaptured));
        Surroundings::within(
            program,
            function,
            program.lowered.instances[frame.instance].type_args.clone(),
            variables,
            Some(machine),
        )
    }

    fn within(
        program: &Program,
        function: FunctionId,
        type_args: Vec<Type>,
        variables: Vec<(Name, Variable)>,
        machine: Option<&'a Machine>,
    ) -> Surroundings<'a> {
        let function = &program.defs.functions[function];
        let type_args =
            function.generics.iter().map(|generic| generic.name.clone()).zip(type_args).collect();
        Surroundings { module: function.module, type_args, variables, machine }
    }

    fn check(
        &self,
        program: &mut Program,
        text: &str,
        is_condition: bool,
    ) -> Result<CheckedSnippet, Vec<Diagnostic>> {
        let source = program.sources.push(Source::new(EXPRESSION.into(), None, text));
        let expected = is_condition.then_some(Type::BOOL);
        self.with_snippet(source, |snippet| program.check_snippet(&Snippet { expected, ..snippet }))
    }

    /// Gives only the first complaint, in one line.
    pub fn check_briefly(
        &self,
        program: &mut Program,
        text: &str,
        is_condition: bool,
    ) -> Result<CheckedSnippet, String> {
        self.check(program, text, is_condition).map_err(|errors| summary(&errors[0]))
    }

    /// Takes an entry, whose declarations go into `home`.
    pub fn enter(
        &self,
        program: &mut Program,
        home: ModuleId,
        source: SourceId,
        sees_through: bool,
    ) -> Result<Entered, Vec<Diagnostic>> {
        self.with_snippet(source, |snippet| {
            program.enter(home, &Snippet { sees_through, keeps_bindings: true, ..snippet })
        })
    }

    fn with_snippet<T>(&self, source: SourceId, check: impl FnOnce(Snippet) -> T) -> T {
        let variables = |name: &str| {
            let own = self.variables.iter().find(|(other, _)| &**other == name);
            let own = own.map(|(_, variable)| *variable);
            let lasting = || {
                let machine = self.machine?;
                Context::of(machine).bindings.borrow().get(machine, name).map(|it| it.access())
            };
            own.filter(|&it| it != Variable::NotCaptured).or_else(lasting).or(own)
        };
        check(Snippet {
            source,
            module: self.module,
            type_args: &self.type_args,
            variables: &variables,
            expected: None,
            sees_through: true,
            keeps_bindings: false,
        })
    }
}

/// Checks text for a statement that may never have run.
fn check_at(
    program: &mut Program,
    machine: Option<&Machine>,
    span: Span,
    text: &str,
    is_condition: bool,
) -> Result<(), String> {
    let around = |&id: &FunctionId| program.defs.functions[id].span.contains(span);
    let Some(function) = functions_in(program, span.source).into_iter().find(around) else {
        return Ok(());
    };
    // What a type parameter will stand for is not known yet, and `Any` fits whatever is done with it.
    let unknowns = vec![Type::ANY; program.defs.functions[function].generics.len()];
    let mut variables = program.variables_at(function, program.version(), span);
    for (_, variable) in &mut variables {
        if let Variable::Writable(ty) = variable {
            *ty = program.types.substitute(*ty, &unknowns);
        }
    }
    let is_generic = !unknowns.is_empty();
    let errors = Surroundings::within(program, function, unknowns, variables, machine)
        .check(program, text, is_condition)
        .err();
    let is_sure = |error: &Diagnostic| !is_generic || !error.code.ends_with("unsatisfied_bound");
    errors.into_iter().flatten().find(is_sure).map_or(Ok(()), |error| Err(summary(&error)))
}

/// What can stand in place of the last name in `text`.
fn complete(machine: &Machine, frame: Option<Frame>, text: &str) -> Vec<String> {
    let is_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let locals = [frame, None].map(|frame| bindings::locals(machine, frame, ""));
    let surroundings = Surroundings::at(machine, frame);
    let program = &mut *machine.runtime.program.borrow_mut();
    let before = text.trim_end_matches(is_name).strip_suffix('.');
    let path = before.map_or("", |before| {
        &before[before.trim_end_matches(|it| is_name(it) || it == '.').len()..]
    });
    let mut names = program.completions(surroundings.module, path);
    if before.is_none() {
        names.extend(locals.into_iter().flatten().map(|local| local.name));
    } else if let Ok(owner) = surroundings.check(program, path, false) {
        names = program.members(surroundings.module, owner.value);
    }
    names.iter().map(Name::to_string).collect()
}
