//! What monitors need for their reports: the ways that a function could go, its label, and flame graphs.

use super::sources::function_of;
use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_lang::event::Event;
use cove_lang::hir::{ExprKind, Part};
use cove_lang::ir::RoutineId;
use cove_lang::source::Span;
use cove_vm::codec::CoveSpan;
use cove_vm::primitives;
use inferno::flamegraph;

primitives! { REPORTS, call;
    "std.monitor.isTestFunction"(routine: u64) {
        let program = call.machine().runtime.program.borrow();
        function_of(&program, routine).is_some_and(|id| program.defs.functions[id].is_test)
    }
    "std.monitor.choicesOf"(routine: u64) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        let choices = function_of(program, routine).map(|id| choices(program, id)).unwrap_or_default();
        let way = |(span, event, answer): Way| (event, CoveSpan::from(program.current_span(span)), answer);
        choices.into_iter().map(|ways| ways.into_iter().map(way).collect::<Vec<_>>()).collect::<Vec<_>>()
    }
    "std.report.functionLabel"(routine: u64) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        routine.try_into().ok().and_then(|id| label(program, RoutineId(id))).unwrap_or_default()
    }
    "std.report.flameLabel"(routine: u64) {
        let program = &mut *call.machine().runtime.program.borrow_mut();
        routine.try_into().ok().and_then(|id| flame_label(program, RoutineId(id))).unwrap_or_default()
    }
    "std.report.flameGraph"(stacks: &str, title: &str, unit: &str) {
        let mut options = flamegraph::Options::default();
        (options.title, options.count_name) = (title.into(), unit.into());
        // With a fixed width the labels are right even where the picture's script does not run.
        (options.deterministic, options.image_width) = (true, Some(1200));
        options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
        let mut picture = Vec::new();
        let drawn = flamegraph::from_lines(&mut options, stacks.lines(), &mut picture);
        drawn.map(|()| String::from_utf8_lossy(&picture).into_owned()).map_err(|error| error.to_string())
    }
}

/// A narrow box shows only the start of its label, so the module comes last.
fn flame_label(program: &mut Program, routine: RoutineId) -> Option<String> {
    let label = label(program, routine)?;
    let function = &program.defs.functions[program.lowered.routines[routine].function];
    let module = &program.defs.modules[function.module].name;
    Some(
        label
            .strip_prefix(&format!("{module}."))
            .map_or(label.clone(), |name| format!("{name} ({module})")),
    )
}

fn label(program: &mut Program, routine: RoutineId) -> Option<String> {
    let routine = program.lowered.routines.get(routine)?;
    let (name, function) = (routine.name.to_string(), routine.function);
    let Some((version, id)) = routine.lambda else { return Some(name) };
    let body = program.body(function, version).ok()?;
    let lambda = &body.lambdas[id];
    let namesakes = body.lambdas.iter().filter(|(_, other)| other.name == lambda.name).count();
    if lambda.name.is_some() && namesakes == 1 {
        return Some(name);
    }
    let Span { source, start, .. } = program.current_span(lambda.span);
    let source = &program.sources[source];
    Some(format!("{name}@{}:{}", source.line(start), source.column(start)))
}

/// The span and the kind of an event, and for a `Branch` its answer.
type Way = (Span, Event, bool);

/// In source order. A constant condition, as in `while true`, is no choice.
fn choices(program: &mut Program, function: FunctionId) -> Vec<Vec<Way>> {
    let Ok(body) = program.body(function, program.version()) else { return Vec::new() };
    let mut found: Vec<Vec<Way>> = Vec::new();
    for (_, root) in body.roots() {
        root.walk(&mut |part| {
            let Part::Expr(expr) = part else { return };
            found.push(match &expr.kind {
                ExprKind::If(head, ..) | ExprKind::While(head, _) | ExprKind::For(_, head, _)
                    if !matches!(head.kind, ExprKind::Scalar(_)) =>
                {
                    [true, false].map(|answer| (head.span, Event::Branch, answer)).into()
                }
                ExprKind::Match(_, arms) if arms.len() > 1 => {
                    arms.iter().map(|arm| (arm.span, Event::Arm, false)).collect()
                }
                _ => return,
            });
        });
    }
    found.sort_by_key(|ways| ways[0].0);
    found
}
