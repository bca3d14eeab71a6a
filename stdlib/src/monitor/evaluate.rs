//! Evaluation is compilation: text becomes a function of the frame's variables that it mentions.
//!
//! It is compiled once for each place where it is evaluated, so a condition costs little more than a call.

use super::frames::live;
use super::surroundings::{EXPRESSION, Surroundings, check_at, complete};
use super::{Context, MOVED_ON, Target, bindings};
use cove_lang::CheckedSnippet;
use cove_lang::ir::ScopeId;
use cove_vm::codec::CoveSpan;
use cove_vm::inspect::{Frame, FrameHandle, LiveVariable, MirrorKey, Variable};
use cove_vm::{Effects, Fault, FaultKind, Machine, Paused, QuickCondition, primitives};
use hashbrown::HashMap;
use indexmap::IndexSet;
use std::rc::Rc;

/// How many instructions a condition may take.
const CONDITION_BUDGET: u64 = 50_000_000;

primitives! { EVALUATE, call;
    "std.monitor.internText"(text: &str) { Context::of(call.machine()).expressions.borrow_mut().intern(text) }
    "std.monitor.testQuickly"(target: Target, epoch: u64, text: usize, task: u64, depth: u64) {
        let (watcher, mut machine) = (call.machine().library_state.clone(), target.paused(call)?);
        let mut test = || {
            let expressions = watcher.downcast_ref::<Context>().filter(|_| machine.epoch() == epoch)?.expressions.borrow();
            machine.test_quickly(expressions.quick.get(text)?, task, depth)
        };
        test().map_or(-1, i64::from)
    }
    "std.monitor.holdsAtDepth"(target: Target, epoch: u64, text: usize, task: u64, depth: u64) {
        let (watcher, mut machine) = (Context::of(call.machine()), target.paused(call)?);
        match machine.inspect().frame_at_depth(task, depth) {
            _ if machine.epoch() != epoch => Err(MOVED_ON.into()),
            None => Err("no call is running here".into()),
            Some(frame) => holds(&mut machine, &watcher, target, frame, text),
        }
    }
    "std.monitor.evaluateIn"(frame: FrameHandle, text: &str, budget: i64, with_effects: bool) {
        let (target, watcher) = (Target::of(frame), Context::of(call.machine()));
        let text = watcher.expressions.borrow_mut().intern(text);
        if with_effects {
            target.to_change(call)?;
        }
        live(frame, call)?.and_then(|(mut machine, frame)| {
            let compiled = Request { target, frame, text, is_condition: false }.compile(&machine, &watcher)?;
            evaluate(&mut machine, frame, &compiled, budget.max(0) as u64, with_effects)
        })
    }
    "std.monitor.Frame.check"(frame: FrameHandle, text: &str, is_condition: bool) {
        let (target, watcher) = (Target::of(frame), Context::of(call.machine()));
        let text = watcher.expressions.borrow_mut().intern(text);
        let compile = |(machine, frame): (Paused, _)| Request { target, frame, text, is_condition }.compile(&machine, &watcher);
        live(frame, call)?.and_then(compile).map(drop)
    }
    "std.monitor.Frame.mentions"(frame: FrameHandle, text: &str) {
        let (target, watcher) = (Target::of(frame), Context::of(call.machine()));
        let text = watcher.expressions.borrow_mut().intern(text);
        let compile = |(machine, frame): (Paused, _)| Request { target, frame, text, is_condition: false }.compile(&machine, &watcher);
        let names = |it: Rc<Compiled>| Vec::from_iter(it.snippet.variables.iter().map(|(name, _)| name.to_string()));
        live(frame, call)?.and_then(compile).map(names)
    }
    "std.monitor.checkAt"(statement: CoveSpan, text: &str, is_condition: bool) {
        // A session's program is its machine's first target.
        let (program, target) = (&call.machine().runtime.program, call.machine().target(0));
        statement.span().map_or(Ok(()), |span| check_at(&mut program.borrow_mut(), target, span, text, is_condition))
    }
    "std.monitor.Frame.completions"(frame: FrameHandle, text: &str) {
        live(frame, call)?.map(|(machine, frame)| complete(&machine, frame, text)).unwrap_or_default()
    }
}

/// The texts that a watcher has evaluated, and what they were compiled to.
#[derive(Default)]
pub(super) struct Expressions {
    texts: IndexSet<Rc<str>>,
    compiled: HashMap<Key, Rc<Compiled>>,
    /// The conditions that can be tested quickly: by text, one for each point where it has been tested.
    quick: Vec<Vec<QuickCondition>>,
}

/// The target, the text, whether it is a condition, and the frame's point.
type Key = (Target, usize, bool, Option<(u32, u32, ScopeId)>);

impl Expressions {
    fn intern(&mut self, text: &str) -> usize {
        self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0)
    }

    /// Names may have come to mean other things.
    pub fn forget(&mut self) {
        self.compiled.clear();
        self.quick.clear();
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
    pub snippet: CheckedSnippet,
    /// The variables that it mentions.
    mentioned: Vec<Mentioned>,
    /// The generation of the prompt's variables that it was compiled for, if it mentions any.
    generation: Option<usize>,
    /// The variables that it declares.
    pub declared: Vec<Variable>,
    /// False once it has been found to need a full evaluation.
    may_be_quick: std::cell::Cell<bool>,
}

#[derive(Clone, Copy)]
enum Mentioned {
    /// By where the frame's code declares it.
    Local(ScopeId),
    OfPrompt(Variable),
}

impl Request {
    #[inline]
    fn compile(self, machine: &Machine, watcher: &Context) -> Result<Rc<Compiled>, String> {
        let key = (self.target, self.text, self.is_condition, self.frame.map(|it| it.point()));
        if let Some(compiled) = watcher.expressions.borrow().compiled.get(&key)
            && compiled.generation.is_none_or(|it| it == generation_of(machine))
        {
            return Ok(compiled.clone());
        }
        let (text, surroundings) = (
            watcher.expressions.borrow().texts[self.text].clone(),
            Surroundings::at(machine, self.frame),
        );
        let checked = surroundings.check_briefly(
            &mut machine.runtime.program.borrow_mut(),
            &text,
            self.is_condition,
        )?;
        let compiled = Rc::new(Compiled::of(machine, self.frame, checked)?);
        watcher.expressions.borrow_mut().compiled.insert(key, compiled.clone());
        Ok(compiled)
    }
}

fn generation_of(machine: &Machine) -> usize {
    Context::of(machine).bindings.borrow().generation(machine)
}

impl Compiled {
    /// Finds the variables that a snippet mentions.
    pub fn of(
        machine: &Machine,
        frame: Option<Frame>,
        snippet: CheckedSnippet,
    ) -> Result<Compiled, String> {
        let locals = frame.map(|_| bindings::locals(machine, frame, "")).unwrap_or_default();
        let find = |(name, ty): &(cove_lang::Name, _)| {
            let own = locals.iter().find(|local| local.name == *name);
            let found = match (own, Context::of(machine).bindings.borrow().get(machine, name)) {
                (Some(local), _) if local.live.variable().ty == *ty => {
                    local.scope.map(Mentioned::Local)
                }
                (None, Some(it)) if it.variable.ty == *ty => Some(Mentioned::OfPrompt(it.variable)),
                _ => None,
            };
            found.ok_or_else(|| format!("`{name}` is no longer in scope"))
        };
        let mentioned = snippet.variables.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let uses_prompt = mentioned.iter().any(|it| matches!(it, Mentioned::OfPrompt(_)));
        let generation = uses_prompt.then(|| generation_of(machine));
        Ok(Compiled {
            snippet,
            mentioned,
            generation,
            declared: Vec::new(),
            may_be_quick: true.into(),
        })
    }

    /// The variables that it mentions, where they are now.
    #[inline]
    pub fn arguments(&self, machine: &Machine, frame: Option<Frame>) -> Vec<LiveVariable> {
        let inspector = machine.inspect();
        let find = |mentioned: &Mentioned| match *mentioned {
            Mentioned::Local(scope) => inspector.local(frame.as_ref()?, scope),
            Mentioned::OfPrompt(variable) => inspector.outer(variable),
        };
        self.mentioned.iter().filter_map(find).collect()
    }

    #[inline]
    fn run(
        &self,
        machine: &mut Paused,
        frame: Option<Frame>,
        effects: Effects,
    ) -> Result<MirrorKey, Rc<Fault>> {
        machine.evaluate(&self.snippet, &self.arguments(machine, frame), &self.declared, effects)
    }

    fn quick_condition(&self, machine: &mut Paused, frame: &Frame) -> Option<QuickCondition> {
        let scope =
            |it: &Mentioned| if let Mentioned::Local(scope) = *it { Some(scope) } else { None };
        let scopes: Vec<_> = self.mentioned.iter().map(scope).collect::<Option<_>>()?;
        machine.quick_condition(&self.snippet, frame, &scopes)
    }
}

fn holds(
    machine: &mut Paused,
    watcher: &Context,
    target: Target,
    at: Frame,
    text: usize,
) -> Result<bool, String> {
    let frame = Some(at);
    let compiled = Request { target, frame, text, is_condition: true }.compile(machine, watcher)?;
    match compiled.may_be_quick.get().then(|| compiled.quick_condition(machine, &at)).flatten() {
        Some(condition) => {
            let quick = &mut watcher.expressions.borrow_mut().quick;
            quick.resize_with(quick.len().max(text + 1), Vec::new);
            quick[text].retain(|known| !known.is_for_same_point(&condition));
            quick[text].push(condition);
        }
        None => compiled.may_be_quick.set(false),
    }
    let truth = compiled.run(machine, frame, Effects::Refused { budget: CONDITION_BUDGET });
    let truth = truth.map_err(|fault| complaint(machine, &fault))?;
    Ok(machine.mirrored(truth).is_some_and(|it| it.words() == [1]))
}

/// Gives a mirror. Only text that turns out to have effects counts as a change of the run.
pub(super) fn evaluate(
    machine: &mut Paused,
    frame: Option<Frame>,
    compiled: &Compiled,
    budget: u64,
    with_effects: bool,
) -> Result<u64, String> {
    let mirror = match compiled.run(machine, frame, Effects::Refused { budget }) {
        Err(fault) if with_effects && fault.kind == FaultKind::Effect => {
            super::history::change(machine, |machine| {
                compiled.run(machine, frame, Effects::Allowed)
            })?
        }
        outcome => outcome,
    }
    .map_err(|fault| complaint(machine, &fault))?;
    // Text that has a `?` gives its value wrapped.
    match machine.mirrored(mirror).filter(|_| compiled.snippet.value != compiled.snippet.result) {
        None => Ok(mirror.word()),
        Some(value) if value.is_success() => {
            Ok(machine.mirrors().part(mirror, 0).map_or(mirror, |part| part.value).word())
        }
        Some(failure) => Err(format!("`?` met {}", failure.render().unwrap_or_default())),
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
