//! Tasks and frames as the source has them: an inlined call is a frame, and hidden code is none.
//!
//! A frame that is suspended in a call stands at that call, not after it.

use super::{Place, Stop, Variable};
use crate::Machine;
use crate::fault::Step;
use crate::tasks::{Activation, Origin, Phase, Task, Wait};
use cove_lang::defs::Version;
use cove_lang::event::Event;
use cove_lang::ir::{
    self, Code, Home, InstanceId, Position, Role, RoutineId, ScopeId, ScopeKind, SiteKind,
    Visibility,
};
use cove_lang::source::Span;
use cove_lang::{Name, Program};
use std::rc::Rc;

/// A trace keeps this many of its innermost calls, and as many of its outermost.
const TRACE_END: usize = 2_000;

/// How many generations of spawners a trace follows.
const TRACE_SPAWNS: usize = 16;

#[derive(Clone, Copy)]
pub struct Frame {
    pub task: u64,
    /// Which loaded code, and where in it.
    pub code: u32,
    pub pc: u32,
    pub scope: ScopeId,
    /// Where its slots start in the task's stack. `None` for a frame that a task was spawned from,
    /// which is only remembered.
    pub base: Option<usize>,
    /// The entry is at 1.
    pub depth: u64,
    pub instance: InstanceId,
    pub routine: RoutineId,
    /// That of the source which it runs.
    pub version: Version,
    pub span: Span,
    pub is_library: bool,
}

pub struct Local {
    pub name: Name,
    pub role: Role,
    pub declared: Span,
    pub home: Home,
    /// Where the frame's code declares it.
    pub scope: ScopeId,
    pub variable: Variable,
}

pub struct TaskView {
    pub number: u64,
    /// Zero for the main task.
    pub parent: u64,
    /// `running`, `ready`, `waiting`, `faulted`, `unwinding` or `ended`.
    pub state: &'static str,
    pub waits_for: Option<String>,
}

/// The activation that a position lies in, and the position of its call if it was inlined.
pub(super) fn call_of(code: &Code, position: Position) -> (InstanceId, Version, Option<Position>) {
    match code.scopes[code.scopes[position.scope].frame].kind {
        ScopeKind::Frame { instance, version, call } => (instance, version, call),
        ScopeKind::Variable { .. } => unreachable!("a scope's frame is a frame"),
    }
}

fn routine_of(program: &Program, instance: InstanceId) -> (RoutineId, Visibility) {
    let routine = program.lowered.instances[instance].routine;
    (routine, program.lowered.routines[routine].visibility)
}

impl Place {
    pub(super) fn of(
        program: &Program,
        code: &Code,
        index: u32,
        pc: u32,
        position: Position,
    ) -> Place {
        let (routine, visibility) = routine_of(program, call_of(code, position).0);
        let span = program.current_span(position.span);
        Place {
            routine: routine.0,
            outer_routine: routine_of(program, code.instance).0.0,
            code: index,
            pc,
            span,
            line: program.sources[span.source].line(span.start),
            is_library: visibility != Visibility::User,
        }
    }
}

impl Machine {
    pub fn loaded_code(&self, index: u32) -> Option<&Rc<Code>> {
        self.code.loaded.get(index as usize).map(|loaded| &loaded.code)
    }

    /// The number of the task whose turn it is.
    pub fn current_task(&self) -> u64 {
        self.state.tasks.current.number
    }

    /// Innermost first. Empty if there is no such task.
    pub fn frames(&self, task: u64) -> impl Iterator<Item = Frame> {
        self.state.tasks.get(task).into_iter().flat_map(|task| self.frames_of(task))
    }

    pub fn frame_at_depth(&self, task: u64, depth: u64) -> Option<Frame> {
        self.frames(task).find(|frame| frame.depth <= depth).filter(|frame| frame.depth == depth)
    }

    fn frames_of<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = Frame> + 'a {
        let is_here =
            self.probe.is_stopped && task.number == self.current_task() && !self.is_evaluating();
        let Stop { event, site, .. } = self.probe.stop();
        self.frames_from(task, is_here.then(|| self.position_of(event, site)).flatten())
    }

    /// Where an event of the current task is, unless that is at the instruction about to run.
    fn position_of(&self, event: Event, site: Option<u32>) -> Option<Position> {
        let task = &self.state.tasks.current;
        // The scheduler raises these once their instruction is over.
        let is_late = matches!(event, Event::Spawn | Event::Cancel) && task.is_running();
        let id = if is_late { task.edge.from } else { task.activations().next()?.id() };
        let (index, pc) = self.code.locate(id);
        let code = &self.code.loaded[index as usize].code;
        let at_site = site.map(|site| code.sites[site as usize].position);
        at_site.or(is_late.then(|| code.positions[pc as usize]))
    }

    fn frames_from<'a>(
        &'a self,
        task: &'a Task,
        top: Option<Position>,
    ) -> impl Iterator<Item = Frame> + 'a {
        let (gone, top) = match &task.phase {
            Phase::Unwinding(it) => (it.announced.saturating_sub(1), top.or(it.position)),
            _ => (0, top),
        };
        let calls = move |at: Activation| {
            self.calls_at(task.number, at.id(), Some(at), top.filter(|_| at.frame == task.frame))
        };
        task.activations().flat_map(calls).skip(gone)
    }

    /// The calls that one frame of a stack stands for, at a cell or at another position near it.
    fn calls_at(
        &self,
        task: u64,
        id: u32,
        at: Option<Activation>,
        position: Option<Position>,
    ) -> impl Iterator<Item = Frame> {
        let (index, pc) = self.code.locate(id);
        let code = &*self.code.loaded[index as usize].code;
        let innermost = position.unwrap_or(code.positions[pc as usize]);
        std::iter::successors(Some(innermost), |&position| call_of(code, position).2).filter_map(
            move |position| {
                let program = self.runtime.program.borrow();
                let (instance, version, _) = call_of(code, position);
                let (routine, visibility) = routine_of(&program, instance);
                (visibility != Visibility::Hidden).then(|| Frame {
                    task,
                    code: index,
                    pc,
                    scope: position.scope,
                    base: at.map(|at| at.frame),
                    depth: at
                        .map_or(0, |at| at.depth + u64::from(code.scopes[position.scope].depth)),
                    instance,
                    routine,
                    version,
                    span: program.current_span(position.span),
                    is_library: visibility == Visibility::Library,
                })
            },
        )
    }

    pub(crate) fn calls_in(&self, at: Activation, position: Option<Position>) -> usize {
        self.calls_at(0, at.id(), Some(at), position).count()
    }

    /// Where the first site is that the current task would pass on its way to its instruction, and how
    /// many of the calls that its frame stands for there have not raised their `Call`.
    pub(crate) fn next_site(&self) -> (Option<Position>, usize) {
        let (tasks, top) = (&self.state.tasks, self.state.tasks.current.top());
        let (index, pc) = self.code.locate(top.id());
        if pc == 0 {
            return (None, self.calls_in(top, None));
        }
        let (loaded, edge) = (&self.code.loaded[index as usize], tasks.current.edge);
        let from = (edge.arrival == tasks.executed_by_current()).then_some(edge.from);
        let mut here = loaded.code.sites_at(pc).iter();
        let passed =
            here.find(|site| site.from.is_none_or(|pc| Some(loaded.first_id + pc) == from));
        passed.map_or((None, 0), |site| {
            let is_call = matches!(site.kind, SiteKind::Event { event: Event::Call, .. });
            (Some(site.position), is_call.into())
        })
    }

    /// With its depth. The machine is not at a stop.
    pub(super) fn place_of_top_frame(&self) -> (Place, u64) {
        self.place_of(self.frames_of(&self.state.tasks.current).next())
    }

    /// The same, for an event that the scheduler raises.
    pub(super) fn place_of_event(&self, event: Event) -> (Place, u64) {
        self.place_of(
            self.frames_from(&self.state.tasks.current, self.position_of(event, None)).next(),
        )
    }

    fn place_of(&self, frame: Option<Frame>) -> (Place, u64) {
        let Some(frame) = frame else { return (Place::NOWHERE, 0) };
        let (code, position) = (
            &self.code.loaded[frame.code as usize].code,
            Position { span: frame.span, scope: frame.scope },
        );
        (
            Place::of(&self.runtime.program.borrow(), code, frame.code, frame.pc, position),
            frame.depth,
        )
    }

    /// Where a task was spawned, where its spawner was, and so on: each a task's number and the
    /// frames that spawned it.
    pub fn spawn_sites(&self, task: u64) -> Vec<(u64, Vec<Frame>)> {
        let first = self.state.tasks.get(task).and_then(|task| task.origin.as_deref());
        let site = |origin: &Origin| {
            let spawner = origin.outer.as_ref().map_or(crate::MAIN_TASK, |outer| outer.task);
            (
                origin.task,
                origin
                    .cells
                    .iter()
                    .flat_map(|&id| self.calls_at(spawner, id, None, None))
                    .collect(),
            )
        };
        std::iter::successors(first, |origin| origin.outer.as_deref())
            .take(TRACE_SPAWNS)
            .map(site)
            .collect()
    }

    /// Starts at the user's own code if there is any: a fault in the library is blamed on its caller.
    pub(crate) fn trace_of(&self, task: &Task) -> Vec<Step> {
        let step = |frame: Frame| Step {
            function: self.runtime.program.borrow().lowered.routines[frame.routine].name.clone(),
            span: frame.span,
            spawned: None,
            omitted: 0,
        };
        let library = self.frames_of(task).position(|frame| !frame.is_library).unwrap_or(0);
        let mut frames = self.frames_of(task).skip(library);
        let mut trace: Vec<Step> = frames.by_ref().take(TRACE_END).map(step).collect();
        let mut outermost = frames
            .skip_while(|frame| frame.depth > TRACE_END as u64)
            .map(|it| (it.depth, step(it)));
        if let Some((depth, first)) = outermost.next() {
            let top = self.frames_of(task).next().map_or(0, |frame| frame.depth);
            trace.push(Step { omitted: (top - depth) as usize - library - TRACE_END, ..first });
            trace.extend(outermost.map(|(_, step)| step));
        }
        for (number, frames) in self.spawn_sites(task.number) {
            let spawned = std::iter::once(Some(number)).chain(std::iter::repeat(None));
            trace.extend(
                frames
                    .into_iter()
                    .zip(spawned)
                    .map(|(frame, spawned)| Step { spawned, ..step(frame) }),
            );
        }
        trace
    }

    /// The variables in scope in a frame that is live now, the newest first.
    pub fn locals(&self, frame: &Frame) -> Vec<Local> {
        let (Some(task), Some(base)) = (self.state.tasks.get(frame.task), frame.base) else {
            return Vec::new();
        };
        let loaded = &self.code.loaded[frame.code as usize];
        let at = Activation { cell: loaded.cell(frame.pc), frame: base, depth: 0 };
        let (mut scope, mut locals) = (frame.scope, Vec::new());
        while let ScopeKind::Variable { variable, outer } = &loaded.code.scopes[scope].kind {
            locals.extend(self.whole_variable(task, at, variable).map(|found| Local {
                name: variable.name.clone(),
                role: variable.role,
                declared: variable.span,
                home: variable.home,
                scope,
                variable: found,
            }));
            scope = *outer;
        }
        locals
    }

    /// Between two sites a variable may be half made, or dead and so unknown to the collector.
    fn whole_variable(
        &self,
        task: &Task,
        at: Activation,
        variable: &ir::Variable,
    ) -> Option<Variable> {
        let offsets = &self.layouts.get(variable.ty).references;
        if let (Home::Slot(start), false) = (variable.home, offsets.is_empty()) {
            let (slots, count) =
                task.references(&self.code, at, self.state.tasks.executed_by(task));
            let is_traced =
                |offset: &u32| slots[..count].binary_search(&(start + *offset as u16)).is_ok();
            if !offsets.iter().all(is_traced) {
                return None;
            }
        }
        Some(Variable {
            task: task.number,
            offset: task.offset_of(at.frame, variable.home),
            ty: variable.ty,
        })
    }

    /// The variable that `code` declares at `scope`, if it is in scope in the call at `depth` of a task.
    /// `stop` is the event that the current task is at.
    pub(super) fn local_in_scope(
        &self,
        task: u64,
        depth: u64,
        code: u32,
        scope: ScopeId,
        stop: Option<&Stop>,
    ) -> Option<Variable> {
        let task = self.state.tasks.get(task)?;
        let at = task.activations().find(|at| at.depth < depth)?;
        let (_, pc) = Some(self.code.locate(at.id())).filter(|&(running, _)| running == code)?;
        let code = &self.code.loaded[code as usize].code;
        let is_here = task.number == self.current_task() && at.frame == task.frame;
        let position = stop.filter(|_| is_here).and_then(|it| self.position_of(it.event, it.site));
        let mut around = code.scopes_around(position.unwrap_or(code.positions[pc as usize]).scope);
        let is_in_scope =
            at.depth + u64::from(code.scopes[scope].depth) == depth && around.any(|it| it == scope);
        self.whole_variable(task, at, code.variable(scope).filter(|_| is_in_scope)?)
    }

    /// The function or the closure that a scope belongs to, and whose code that is.
    pub(super) fn routine_at(&self, code: &Code, scope: ScopeId) -> (RoutineId, Visibility) {
        let position = Position { scope, ..code.positions[0] };
        routine_of(&self.runtime.program.borrow(), call_of(code, position).0)
    }

    /// Where a variable of a live frame is now.
    #[inline]
    pub fn variable_at(
        &self,
        frame: &Frame,
        home: Home,
        ty: cove_lang::types::Type,
    ) -> Option<Variable> {
        Some(Variable {
            task: frame.task,
            offset: self.state.tasks.get(frame.task)?.offset_of(frame.base?, home),
            ty,
        })
    }

    pub fn tasks(&self) -> Vec<TaskView> {
        let tasks = &self.state.tasks;
        let view = |task: &Task| TaskView {
            number: task.number,
            parent: task.parent,
            state: match task.phase {
                Phase::Ended(_) => "ended",
                _ if task.wait.is_some() => "waiting",
                Phase::Unwinding(_)
                    if task.number == self.current_task() && self.fault().is_some() =>
                {
                    "faulted"
                }
                Phase::Unwinding(_) => "unwinding",
                _ if task.number == self.current_task() => "running",
                _ => "ready",
            },
            waits_for: self.describe_wait(task),
        };
        tasks.numbers().into_iter().filter_map(|number| tasks.get(number)).map(view).collect()
    }

    pub(crate) fn describe_wait(&self, task: &Task) -> Option<String> {
        Some(match task.wait.as_ref()? {
            Wait::Task(number) => format!("task {number}"),
            Wait::Lock(serial) => {
                format!("a `Shared` that task {} holds", self.state.tasks.holder_of(*serial)?)
            }
            Wait::Host(_, operation) => format!("`{operation}`"),
        })
    }

    /// Where the user's code in a task stands.
    pub(crate) fn place_text(&self, task: &Task) -> Option<String> {
        let frame = self.frames_of(task).find(|frame| !frame.is_library)?;
        Some(self.runtime.program.borrow().sources.place(frame.span))
    }

    /// The raw slots of a live frame.
    pub fn frame_words(&self, frame: &Frame) -> &[u64] {
        let size = self.code.loaded[frame.code as usize].code.frame_size as usize;
        let words = || self.state.tasks.get(frame.task)?.stack.get(frame.base?..frame.base? + size);
        words().unwrap_or_default()
    }
}

impl Task {
    #[inline]
    pub(super) fn offset_of(&self, base: usize, home: Home) -> usize {
        match home {
            Home::Slot(slot) => base + usize::from(slot),
            Home::Via { address, offset } => {
                self.stack[base + usize::from(address)] as usize + usize::from(offset)
            }
        }
    }
}
