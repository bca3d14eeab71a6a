//! What text can name at some place of a target, and checking it there.

use super::sources::functions_in;
use super::{Context, bindings};
use cove_lang::defs::{FunctionId, ModuleId};
use cove_lang::diagnostic::{Diagnostic, UNSATISFIED_BOUND};
use cove_lang::source::{Source, SourceId, Span};
use cove_lang::types::Type;
use cove_lang::{CheckedSnippet, Entered, Name, Program, Snippet, Variable};
use cove_vm::Machine;
use cove_vm::inspect::Frame;

/// The name of the source of an evaluated text.
pub(super) const EXPRESSION: &str = "<expression>";

pub(super) struct Surroundings<'a> {
    pub module: ModuleId,
    type_args: Vec<(Name, Type)>,
    /// The newest of each name first.
    variables: Vec<(Name, Variable)>,
    /// The variables of its prompt come after those.
    machine: Option<&'a Machine>,
}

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
        let mut variables: Vec<_> = locals
            .iter()
            .map(|local| (local.name.clone(), access(local.live.variable().ty)))
            .collect();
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
pub(super) fn check_at(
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
    let is_sure = |error: &Diagnostic| !is_generic || error.code != UNSATISFIED_BOUND;
    errors.into_iter().flatten().find(is_sure).map_or(Ok(()), |error| Err(summary(&error)))
}

/// What can stand in place of the last name in `text`.
pub(super) fn complete(machine: &Machine, frame: Option<Frame>, text: &str) -> Vec<String> {
    let locals = [frame, None].map(|frame| bindings::locals(machine, frame, ""));
    let surroundings = Surroundings::at(machine, frame);
    let program = &mut *machine.runtime.program.borrow_mut();
    let source = program.sources.push(Source::new(EXPRESSION.into(), None, text));
    let (mut names, takes_variables) =
        surroundings.with_snippet(source, |snippet| program.complete_snippet(&snippet));
    if takes_variables {
        names.extend(locals.into_iter().flatten().map(|local| local.name));
    }
    names.iter().map(Name::to_string).collect()
}
