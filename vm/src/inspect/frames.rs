//! Frames as the source has them: an inlined call is a frame, and hidden code is none.
//!
//! A frame that is suspended in a call stands at that call, not after it.

use super::{Inspector, Place, Stop};
use crate::tasks::{Activation, Phase, Task};
use cove_lang::Program;
use cove_lang::defs::Version;
use cove_lang::event::Event;
use cove_lang::ir::{
    Code, InstanceId, Position, RoutineId, ScopeId, ScopeKind, SiteKind, Visibility,
};
use cove_lang::source::Span;

/// One call. What its variables are found by is private, so that it cannot be made up.
#[derive(Clone, Copy)]
pub struct Frame {
    pub(crate) epoch: u64,
    pub(crate) task: u64,
    /// Which loaded code, and where in it.
    pub(crate) code: u32,
    pub(crate) pc: u32,
    pub(crate) scope: ScopeId,
    /// Where its slots start in the task's stack. `None` for a frame that a task was spawned from,
    /// which is only remembered.
    pub(crate) base: Option<usize>,
    /// The entry is at 1.
    pub(crate) depth: u64,
    pub instance: InstanceId,
    pub routine: RoutineId,
    /// That of the source which it runs.
    pub version: Version,
    pub span: Span,
    pub is_library: bool,
}

impl Frame {
    /// The same for all frames of a machine that have the same variables in scope, in the same slots.
    pub fn point(&self) -> (u32, u32, ScopeId) {
        (self.code, self.pc, self.scope)
    }

    /// Whether it is only remembered from when a task was spawned, and so has no variables.
    pub fn is_remembered(&self) -> bool {
        self.base.is_none()
    }
}

/// The call that a position lies in, and the position of that call if it was inlined.
pub(crate) fn call_of(code: &Code, position: Position) -> (InstanceId, Version, Option<Position>) {
    match code.scopes[code.scopes[position.scope].frame].kind {
        ScopeKind::Frame { instance, version, call } => (instance, version, call),
        ScopeKind::Variable { .. } => unreachable!("a scope's frame is a frame"),
    }
}

pub(super) fn routine_of(program: &Program, instance: InstanceId) -> (RoutineId, Visibility) {
    let routine = program.lowered.instances[instance].routine;
    (routine, program.lowered.routines[routine].visibility)
}

impl<'a> Inspector<'a> {
    pub fn loaded_code(&self, index: u32) -> Option<&'a Code> {
        self.context.code.loaded.get(index as usize).map(|loaded| &*loaded.code)
    }

    /// Innermost first. Empty if there is no such task.
    pub fn frames(self, task: u64) -> impl Iterator<Item = Frame> {
        self.context.tasks.get(task).into_iter().flat_map(move |task| self.frames_of(task))
    }

    pub fn frame_at_depth(&self, task: u64, depth: u64) -> Option<Frame> {
        self.frames(task).find(|frame| frame.depth <= depth).filter(|frame| frame.depth == depth)
    }

    /// Whether the machine still stands where it did when this frame was found.
    pub fn is_current(&self, frame: &Frame) -> bool {
        frame.epoch == self.epoch
    }

    /// The raw slots of a live frame.
    pub fn frame_words(&self, frame: &Frame) -> &'a [u64] {
        let words = || {
            let (base, size) = (frame.base?, self.loaded_code(frame.code)?.frame_size as usize);
            self.context.tasks.get(frame.task)?.stack.get(base..base + size)
        };
        words().unwrap_or_default()
    }

    pub(super) fn frames_of(self, task: &'a Task) -> impl Iterator<Item = Frame> {
        let top = self.position_of_stop().filter(|_| task.number == self.current_task());
        let (gone, top) = match &task.phase {
            Phase::Unwinding(it) => (it.announced.saturating_sub(1), top.or(it.position)),
            _ => (0, top),
        };
        let calls = move |at: Activation| {
            self.calls_at(task.number, at.id(), Some(at), top.filter(|_| at.frame == task.frame))
        };
        task.activations().flat_map(calls).skip(gone)
    }

    /// Where the event is that the current task is at, unless that is at the instruction about to run.
    pub(super) fn position_of_stop(&self) -> Option<Position> {
        let (Stop { event, site, .. }, task) = (self.stop?, self.current());
        // The scheduler raises these once their instruction is over.
        let is_late = matches!(event, Event::Spawn | Event::Cancel) && task.is_running();
        let id = if is_late { task.edge.from } else { task.activations().next()?.id() };
        let (index, pc) = self.context.code.locate(id);
        let code = self.context.code.compiled(index);
        let at_site = site.map(|site| code.sites[site as usize].position);
        at_site.or(is_late.then(|| code.positions[pc as usize]))
    }

    /// The calls that one frame of a stack stands for, at an instruction or at another position near it.
    pub(super) fn calls_at(
        &self,
        task: u64,
        id: u32,
        at: Option<Activation>,
        position: Option<Position>,
    ) -> impl Iterator<Item = Frame> + use<'a> {
        let Inspector { context, epoch, .. } = *self;
        let (index, pc) = context.code.locate(id);
        let code = context.code.compiled(index);
        let innermost = position.unwrap_or(code.positions[pc as usize]);
        let frame = move |position: Position| {
            let (program, (instance, version, _)) = (context.program(), call_of(code, position));
            let (routine, visibility) = routine_of(&program, instance);
            (visibility != Visibility::Hidden).then(|| Frame {
                epoch,
                task,
                code: index,
                pc,
                scope: position.scope,
                base: at.map(|at| at.frame),
                depth: at.map_or(0, |at| at.depth + u64::from(code.scopes[position.scope].depth)),
                instance,
                routine,
                version,
                span: program.current_span(position.span),
                is_library: visibility == Visibility::Library,
            })
        };
        std::iter::successors(Some(innermost), move |&it| call_of(code, it).2).filter_map(frame)
    }

    /// How many calls the current task's innermost frame stands for.
    pub(crate) fn calls_on_top(&self, position: Option<Position>) -> usize {
        let top = self.current().activations().next();
        top.map_or(0, |at| self.calls_at(0, at.id(), Some(at), position).count())
    }

    /// Where the first site is that the current task would pass on its way to its instruction, and how
    /// many of the calls that its frame stands for there have not raised their `Call`.
    pub(crate) fn next_site(&self) -> (Option<Position>, usize) {
        let (index, pc) = self.context.code.locate(self.current().top().id());
        if pc == 0 {
            return (None, self.calls_on_top(None));
        }
        let (loaded, from) =
            (&self.context.code.loaded[index as usize], self.context.tasks.came_from());
        let mut here = loaded.code.sites_at(pc).iter();
        let passed =
            here.find(|site| site.from.is_none_or(|pc| Some(loaded.first_id + pc) == from));
        passed.map_or((None, 0), |site| {
            let is_call = matches!(site.kind, SiteKind::Event { event: Event::Call, .. });
            (Some(site.position), is_call.into())
        })
    }

    /// That of the current task's innermost frame, with its depth.
    pub(crate) fn place(&self) -> (Place, u64) {
        let Some(frame) = self.frames_of(self.current()).next() else { return (Place::NOWHERE, 0) };
        let code = self.context.code.compiled(frame.code);
        let position = Position { span: frame.span, scope: frame.scope };
        (Place::of(&self.context.program(), code, frame.code, frame.pc, position), frame.depth)
    }

    /// An event that the scheduler raises, where the current task stands.
    pub(crate) fn stop_here(&self, event: Event, moment: u64, amount: u64) -> Stop {
        let stop = Stop { event, moment, amount, ..Stop::default() };
        let (place, depth) = self.at(stop).place();
        Stop { place, depth, ..stop }
    }

    /// The function or the closure that a scope belongs to, and whose code that is.
    pub(crate) fn routine_at(&self, code: &Code, scope: ScopeId) -> (RoutineId, Visibility) {
        let position = Position { scope, ..code.positions[0] };
        routine_of(&self.context.program(), call_of(code, position).0)
    }
}
