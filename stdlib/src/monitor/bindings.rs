//! The variables that a prompt has made. They lie beneath the frames of the main task, so they outlast
//! every entry, and are collected, checkpointed and watched like any others.
//!
//! Invariant: a variable is never shown or read before its `let` has run. Going back in time can undo
//! that, so until history has moved past an entry, the machine itself is asked how far that has come.

use super::Context;
use cove_lang::ir::Role;
use cove_lang::source::Span;
use cove_lang::types::Type;
use cove_lang::{CheckedSnippet, Name};
use cove_vm::inspect::{Frame, Local, Variable};
use cove_vm::{Machine, Paused};
use indexmap::IndexMap;

#[derive(Clone)]
pub(super) struct Binding {
    pub name: Name,
    pub variable: Variable,
    pub is_writable: bool,
    declared: Span,
}

#[derive(Default)]
pub(super) struct Bindings {
    /// Those that were made before history starts.
    settled: IndexMap<Name, Binding>,
    recent: Vec<Batch>,
}

/// What one entry declares.
struct Batch {
    bindings: Vec<Binding>,
    /// Counts those whose `let` has run.
    progress: Variable,
}

impl Batch {
    fn bound(&self, machine: &Machine) -> &[Binding] {
        let inspector = machine.inspect();
        &self.bindings[..self.bindings.partition_point(|it| inspector.outer(it.variable).is_some())]
    }

    /// False once the machine has gone back to before the entry.
    fn exists(&self, machine: &Machine) -> bool {
        machine.inspect().outer(self.progress).is_some()
    }
}

impl Binding {
    pub fn access(&self) -> cove_lang::Variable {
        match self.is_writable {
            true => cove_lang::Variable::Writable(self.variable.ty),
            false => cove_lang::Variable::ReadOnly(self.variable.ty),
        }
    }
}

impl Bindings {
    /// The newest first.
    fn recent<'a>(&'a self, machine: &'a Machine) -> impl Iterator<Item = &'a Binding> {
        self.recent.iter().flat_map(|batch| batch.bound(machine)).rev()
    }

    pub fn get(&self, machine: &Machine, name: &str) -> Option<Binding> {
        self.recent(machine).find(|it| &*it.name == name).or(self.settled.get(name)).cloned()
    }

    /// Between entries, this changes whenever a name comes to mean another variable.
    pub fn generation(&self, machine: &Machine) -> usize {
        self.recent(machine).count()
    }

    /// History is about to start again, so what has been bound stays bound.
    pub fn settle(&mut self, machine: &Machine) {
        for batch in std::mem::take(&mut self.recent) {
            for binding in batch.bound(machine) {
                self.settled.insert(binding.name.clone(), binding.clone());
            }
        }
    }

    /// Binds `name` to what the last entry has returned.
    pub fn keep_result(
        &mut self,
        machine: &mut Paused,
        name: &str,
        is_wrapped: bool,
    ) -> Option<()> {
        self.recent.retain(|batch| batch.exists(machine));
        let source = *Context::of(machine).entries.borrow().sources.last()?;
        let [variable, progress] = machine.keep_result(is_wrapped)?[..] else { return None };
        let declared = Span { source, start: 0, end: 0 };
        let binding = Binding { name: name.into(), variable, is_writable: false, declared };
        self.recent.push(Batch { bindings: vec![binding], progress });
        Some(())
    }

    /// Makes room for what a snippet declares, and gives the last arguments of its function.
    pub fn add(
        &mut self,
        machine: &mut Paused,
        snippet: &CheckedSnippet,
    ) -> Result<Vec<Variable>, String> {
        if snippet.bindings.is_empty() {
            return Ok(Vec::new());
        }
        // Those of a future that has been discarded are about to have their room taken.
        self.recent.retain(|batch| batch.exists(machine));
        let program = machine.runtime.program.borrow();
        let function = &program.defs.functions[snippet.function];
        let own = &function.params[snippet.variables.len()..][..snippet.bindings.len()];
        let (types, declared): (Vec<Type>, _) =
            (own.iter().map(|it| it.ty).collect(), function.span);
        drop(program);
        let variables =
            machine.declare_variables(&types).ok_or("there is no room for this variable here")?;
        let bind = |((name, access), &variable): (&(Name, _), &Variable)| Binding {
            name: name.clone(),
            variable,
            is_writable: matches!(access, &cove_lang::Variable::Writable(_)),
            declared,
        };
        let bindings = snippet.bindings.iter().zip(&variables).map(bind).collect();
        self.recent.push(Batch { bindings, progress: variables[snippet.bindings.len()] });
        Ok(variables)
    }
}

/// The variables of a frame or, with none, those of the prompt; the newest first. If `name` is not
/// empty, only those that have it.
pub(super) fn locals(machine: &Machine, frame: Option<Frame>, name: &str) -> Vec<Local> {
    let context = Context::of(machine);
    let bindings = context.bindings.borrow();
    let Some(frame) = frame else {
        let mut all = if name.is_empty() { bindings.settled.clone() } else { IndexMap::new() };
        let recent = bindings.recent.iter().flat_map(|batch| batch.bound(machine));
        let found = recent.filter(|_| name.is_empty()).cloned().chain(bindings.get(machine, name));
        all.extend(found.map(|binding| (binding.name.clone(), binding)));
        let local = |Binding { name, variable, declared, .. }| {
            Some(Local {
                name,
                role: Role::Local,
                declared,
                scope: None,
                live: machine.inspect().outer(variable)?,
            })
        };
        return all.into_values().rev().filter_map(local).collect();
    };
    // An entry takes its variables as parameters, and so has them before it has bound them.
    let is_unbound = |local: &Local| {
        bindings.recent.iter().any(|batch| {
            let unbound = &batch.bindings[batch.bound(machine).len()..];
            let is_it =
                |it: &Binding| it.variable == local.live.variable() && it.name == local.name;
            local.live.variable() == batch.progress || unbound.iter().any(is_it)
        })
    };
    let mut locals = machine.inspect().locals(&frame);
    locals.retain(|local| (name.is_empty() || &*local.name == name) && !is_unbound(local));
    // Nor is it the entry that has declared them.
    for local in &mut locals {
        let binding =
            bindings.get(machine, &local.name).filter(|it| it.variable == local.live.variable());
        local.declared = binding.map_or(local.declared, |it| it.declared);
    }
    locals
}
