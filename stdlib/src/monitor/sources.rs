//! The program's text: sources, spans, functions and statements.

use super::{Context, Target};
use cove_lang::defs::{FunctionId, ModuleId, Origin, Version};
use cove_lang::flow::{Expression, Form};
use cove_lang::hir::ExprKind;
use cove_lang::ir::{RoutineId, Visibility};
use cove_lang::report::{Step, Trace};
use cove_lang::source::{Source, SourceId, Span};
use cove_lang::{CallKind, CallPlace, Program};
use cove_vm::codec::CoveSpan;
use cove_vm::inspect::FrameHandle;
use cove_vm::{Call, cases, primitives, record};
use std::collections::BTreeSet;
use std::path::Path;

record! {
    /// A `std.monitor.Source`.
    #[derive(Clone, Copy)]
    struct CoveSource {
        id: u64,
    }
}

cases! { struct CoveCallKind(CallKind): Own, Indirect, Library, Builtin }

cases! { struct CoveForm(Form): Computed, Unknown, Same, Whole, Err, Part, Caught, Try, Choice, Scope, Binding, Assignment, Variable, Parameter, Closure, Call, Builtin, Guard, Get, Elements, Item, Default, Spread }

primitives! { SOURCES, call;
    "std.monitor.Target.sources"(target: Target) {
        let context = Context::of(target.machine(call)?);
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let modules = own_modules(&context, program);
        let mut own: BTreeSet<_> = modules.into_iter().flat_map(|module| program.sources_of(module)).collect();
        own.extend(&context.entries.borrow().sources);
        let library = program.sources.iter().filter(|(_, source)| source.is_library && source.name.ends_with(".cove"));
        own.into_iter().chain(library.map(|(id, _)| id)).map(|id| CoveSource { id: id.0.into() }).collect::<Vec<_>>()
    }
    "std.monitor.Target.declarations"(target: Target, in_library: bool) {
        let context = Context::of(target.machine(call)?);
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let library = program.defs.modules.iter().filter(|(_, it)| !matches!(it.origin, Origin::User(_)));
        let library: Vec<_> = library.map(|(id, _)| id).collect();
        let modules = if in_library { library } else { own_modules(&context, program) };
        let all = modules.into_iter().flat_map(|module| program.declarations(module));
        all.map(|(name, span, it)| (name, CoveSpan::from(span), it.declaration, it.doc)).collect::<Vec<_>>()
    }
    "std.monitor.Source.name"(it: CoveSource) { it.ask(call, |_, _, source| source.name.clone()) }
    "std.monitor.Source.path"(it: CoveSource) {
        it.ask(call, |program, id, source| {
            let is_newer = |(other, it): (SourceId, &Source)| {
                other > id && it.path == source.path && it.text != source.text && !functions_in(program, other).is_empty()
            };
            source.path.as_ref().filter(|_| !program.sources.iter().any(is_newer)).map(|path| path.display().to_string())
        })
    }
    "std.monitor.Source.isCalled"(it: CoveSource, file: &str) {
        it.ask(call, |_, _, source| {
            let is_same = |path: &Path| path.canonicalize().is_ok_and(|it| Path::new(file).canonicalize().is_ok_and(|other| it == other));
            Path::new(&source.name).ends_with(file) || source.path.as_deref().is_some_and(|it| it.ends_with(file) || is_same(it))
        })
    }
    "std.monitor.Source.isLibrary"(it: CoveSource) { it.ask(call, |_, _, source| source.is_library) }
    "std.monitor.Source.lineCount"(it: CoveSource) {
        it.ask(call, |_, _, source| u64::from(source.line(source.text.len().saturating_sub(1) as u32)))
    }
    "std.monitor.Source.line"(it: CoveSource, line: i64) {
        it.ask(call, |_, _, source| source.line_text(line.try_into().ok()?).map(String::from))
    }
    "std.monitor.Source.lineStart"(it: CoveSource, line: i64) {
        it.ask(call, |_, id, source| {
            let text = source.line_text(line.try_into().ok()?)?;
            let start = (text.as_ptr().addr() - source.text.as_ptr().addr()) as u32;
            Some(CoveSpan::from(Span { source: id, start, end: start }))
        })
    }
    "std.monitor.lineAt"(id: u64, offset: u64) { CoveSource { id }.ask(call, |_, _, source| u64::from(source.line(offset as u32))) }
    "std.monitor.columnAt"(id: u64, offset: u64) { CoveSource { id }.ask(call, |_, _, source| u64::from(source.column(offset as u32))) }
    "std.monitor.Span.text"(span: CoveSpan) {
        let program = call.machine().runtime.program.borrow();
        span.span().map(|span| program.sources.text(span).to_string()).unwrap_or_default()
    }
    "std.monitor.Span.afterEdits"(span: CoveSpan) {
        let program = call.machine().runtime.program.borrow();
        span.span().map_or(span, |span| program.current_span(span).into())
    }

    "std.monitor.Source.functions"(source: CoveSource) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let mut found = functions_in(program, SourceId(source.id as u32));
        found.retain(|&id| program.visibility(id) != Visibility::Hidden);
        found.into_iter().map(|id| describe_function(program, id)).collect::<Vec<_>>()
    }
    "std.monitor.statementsOf"(routine: u64) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let function = function_of(program, routine);
        function.map(|function| statements(program, function, program.version())).unwrap_or_default()
    }
    "std.monitor.Frame.statements"(frame: FrameHandle) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        frame.frame.map(|it| statements(program, program.lowered.routines[it.routine].function, it.version)).unwrap_or_default()
    }
    "std.monitor.Frame.calls"(frame: FrameHandle) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let found = frame.frame.and_then(|it| program.calls_around(it.routine, it.version, it.span));
        let describe = |it: CallPlace| (it.name, CoveSpan::from(it.span), CoveCallKind(it.kind), it.is_nested);
        found.map(|(statement, calls)| (CoveSpan::from(statement), calls.into_iter().map(describe).collect::<Vec<_>>()))
    }
    "std.monitor.Frame.expressions"(frame: FrameHandle) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let all = frame.frame.map(|it| program.flow(program.lowered.routines[it.routine].function, it.version));
        let describe = |it: Expression| (CoveForm(it.form), CoveSpan::from(it.span), CoveSpan::from(it.statement), it.operands, it.index, it.name);
        all.into_iter().flatten().map(describe).collect::<Vec<_>>()
    }
    "std.monitor.traitMethodOf"(routine: u64) {
        let program = call.machine().runtime.program.borrow();
        function_of(&program, routine).and_then(|id| program.implemented_method(id)).map(|id| program.function_name(id))
    }
    "std.monitor.drawTrace"(message: &str, steps: Vec<TraceStep>) {
        let trace = Trace { code: "cove::err", message: message.into(), steps: trace_steps(steps), help: None };
        Context::of(call.machine()).renderer(&call.machine().runtime.program.borrow()).trace(&trace)
    }
}

/// A `std.monitor.Function`.
pub(super) fn describe_function(program: &mut Program, id: FunctionId) -> (u64, String, CoveSpan) {
    let routine = program.routine_of(id);
    (
        routine.0.into(),
        program.lowered.routines[routine].name.to_string(),
        program.defs.functions[id].span.into(),
    )
}

/// The modules of a machine's package and of its policies, with their prompts.
fn own_modules(context: &Context, program: &mut Program) -> Vec<ModuleId> {
    let mut modules = Vec::new();
    for package in context.package(program).into_iter().chain(context.policies.borrow().clone()) {
        modules.extend(program.modules(package));
        modules.push(program.prompt(package));
    }
    modules
}

/// A `std.monitor.TraceStep`.
pub(super) type TraceStep = (String, CoveSpan, String);

pub(super) fn trace_steps(steps: Vec<TraceStep>) -> Vec<Step> {
    let step =
        |(function, span, note): TraceStep| Some(Step::new(function.into(), span.span()?, note));
    steps.into_iter().filter_map(step).collect()
}

/// Embedded in the binary, or made up for it.
pub fn is_library(source: &Source) -> bool {
    source.is_library
}

impl CoveSource {
    /// An event with no place has no source.
    fn ask<T: Default>(
        self,
        call: &Call,
        question: impl FnOnce(&Program, SourceId, &Source) -> T,
    ) -> T {
        let (program, id) = (call.machine().runtime.program.borrow(), SourceId(self.id as u32));
        program.sources.get(id).map(|source| question(&program, id, source)).unwrap_or_default()
    }
}

/// The function that a routine is, or is a closure of.
pub(super) fn function_of(program: &Program, routine: u64) -> Option<FunctionId> {
    Some(program.lowered.routines.get(RoutineId(routine.try_into().ok()?))?.function)
}

/// Those with bodies, in source order.
pub(super) fn functions_in(program: &Program, source: SourceId) -> Vec<FunctionId> {
    let declared =
        program.defs.functions.iter().filter(|(_, it)| it.span.source == source && it.has_body);
    let mut found: Vec<_> = declared.map(|(id, function)| (function.span, id)).collect();
    found.sort();
    found.dedup_by_key(|&mut (span, _)| span);
    found.into_iter().map(|(_, id)| id).collect()
}

/// Each is a `std.monitor.Statement`.
fn statements(
    program: &mut Program,
    function: FunctionId,
    version: Version,
) -> Vec<(CoveSpan, CoveSpan, usize, bool)> {
    let Ok(body) = program.body(function, version) else { return Vec::new() };
    let mut loops = BTreeSet::new();
    body.each_expr(|expr| {
        if matches!(expr.kind, ExprKind::While(..) | ExprKind::For(..)) {
            loops.insert(program.current_span(expr.span));
        }
    });
    let closures = body.lambdas.iter().map(|(_, lambda)| lambda.span);
    let defaults = body.defaults.iter().flatten().map(|default| default.span);
    let homes: Vec<Span> = closures.chain(defaults).map(|it| program.current_span(it)).collect();
    let depths: Vec<usize> =
        homes.iter().map(|&inner| homes.iter().filter(|it| it.contains(inner)).count()).collect();
    let whole = program.defs.functions[function].span;
    let describe = |place: cove_lang::StatementPlace| {
        let default = (body.lambdas.len()..homes.len()).find(|&it| homes[it].contains(place.span));
        let index = place.lambda.map(|id| id.0 as usize).or(default);
        let (home, depth) = index.map_or((whole, 0), |index| (homes[index], depths[index]));
        (place.span.into(), home.into(), depth, loops.contains(&place.span))
    };
    program.statements_at(function, version).into_iter().map(describe).collect()
}
