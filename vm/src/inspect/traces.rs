//! Tasks: what each is doing, where it was spawned, and the trace that a fault records.

use super::{Frame, Inspector};
use crate::fault::{Fault, FaultKind, Step, Wait};
use crate::tasks::{MAIN, Origin, Phase, Task};
use std::rc::Rc;

/// A trace keeps this many of its innermost calls, and as many of its outermost.
const TRACE_END: usize = 2_000;

/// How many generations of spawners a trace follows.
const TRACE_SPAWNS: usize = 16;

/// How many tasks the report of a deadlock names.
const MOST_DEADLOCKED: usize = 20;

crate::record! {
    /// A `std.monitor.TaskState`.
    pub struct TaskView {
        pub id: u64,
        /// Zero for the main task.
        pub parent: u64,
        /// `running`, `ready`, `waiting`, `faulted`, `unwinding` or `ended`.
        pub state: &'static str,
        pub waits_for: Option<String>,
    }
}

impl Inspector<'_> {
    pub fn tasks(&self) -> Vec<TaskView> {
        let tasks = &self.context.tasks;
        let is_current = |task: &Task| task.number == tasks.current.number;
        let view = |task: &Task| TaskView {
            id: task.number,
            parent: task.parent,
            state: match task.phase {
                Phase::Ended(_) => "ended",
                _ if task.wait.is_some() => "waiting",
                Phase::Unwinding(_) if is_current(task) && tasks.fault().is_some() => "faulted",
                Phase::Unwinding(_) => "unwinding",
                _ if is_current(task) => "running",
                _ => "ready",
            },
            waits_for: self.describe_wait(task),
        };
        tasks.all().map(view).collect()
    }

    fn describe_wait(&self, task: &Task) -> Option<String> {
        Some(match task.wait.as_ref()? {
            Wait::Task(number) => format!("task {number}"),
            Wait::Lock(serial) => {
                format!("a `Shared` that task {} holds", self.context.tasks.holder_of(*serial)?)
            }
            Wait::Host(_, operation) => format!("`{operation}`"),
        })
    }

    pub(crate) fn describe_deadlock(&self) -> String {
        let waiting: Vec<&Task> = self.context.tasks.all().filter(|it| it.wait.is_some()).collect();
        let mut message = String::from("deadlock: no task can go on");
        for task in waiting.iter().take(MOST_DEADLOCKED) {
            let own = self.frames(task.number).find(|frame| !frame.is_library);
            let place =
                own.map(|it| format!(" at {}", self.context.program().sources.place(it.span)));
            let (place, wait) =
                (place.unwrap_or_default(), self.describe_wait(task).unwrap_or_default());
            message += &format!("\n  task {} waits{place} for {wait}", task.number);
        }
        if waiting.len() > MOST_DEADLOCKED {
            message += &format!("\n  and so do {} more", waiting.len() - MOST_DEADLOCKED);
        }
        message
    }

    /// Where a task was spawned, where its spawner was, and so on: each a task's number and the
    /// frames that spawned it.
    pub fn spawn_sites(&self, task: u64) -> Vec<(u64, Vec<Frame>)> {
        let first = self.context.tasks.get(task).and_then(|task| task.origin.as_deref());
        let site = |origin: &Origin| {
            let spawner = origin.outer.as_ref().map_or(MAIN, |outer| outer.task);
            let frames =
                origin.instructions.iter().flat_map(|&id| self.calls_at(spawner, id, None, None));
            (origin.task, frames.collect())
        };
        let origins = std::iter::successors(first, |origin| origin.outer.as_deref());
        origins.take(TRACE_SPAWNS).map(site).collect()
    }

    /// A fault of the current task, where it stands.
    pub(crate) fn fault_here(&self, kind: FaultKind, message: String) -> Rc<Fault> {
        let task = self.current_task();
        Rc::new(Fault { kind, message, task, trace: self.trace_of(task) })
    }

    /// Starts at the user's own code if there is any: a fault in the library is blamed on its caller.
    pub fn trace_of(&self, task: u64) -> Vec<Step> {
        let step = |frame: Frame| Step {
            function: self.context.program().lowered.routines[frame.routine].name.clone(),
            span: frame.span,
            spawned: None,
            omitted: 0,
        };
        let library = self.frames(task).position(|frame| !frame.is_library).unwrap_or(0);
        let mut frames = self.frames(task).skip(library);
        let mut trace: Vec<Step> = frames.by_ref().take(TRACE_END).map(step).collect();
        let mut outermost = frames.skip_while(|frame| frame.depth > TRACE_END as u64);
        if let Some(first) = outermost.next() {
            let top = self.frames(task).next().map_or(0, |frame| frame.depth);
            let omitted = (top - first.depth) as usize - library - TRACE_END;
            trace.push(Step { omitted, ..step(first) });
            trace.extend(outermost.map(step));
        }
        for (number, frames) in self.spawn_sites(task) {
            let mut spawned = Some(number);
            trace.extend(frames.into_iter().map(|it| Step { spawned: spawned.take(), ..step(it) }));
        }
        trace
    }
}
