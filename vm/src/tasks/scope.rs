//! Structured concurrency: spawning into a scope, ending a task, and leaving the scope.
//!
//! Invariant: a task's handle cannot cross to another task, so only its parent ever awaits or
//! cancels it, and no task outlives the scope that it was spawned in.

use super::{Duty, Origin, Phase, TASK_LIMIT, Task, Unwinding, Wait};
use crate::fault::{Cause, Halt};
use crate::heap::{Cell, Object};
use crate::native::Value;
use crate::{Machine, Outcome, value};
use cove_lang::event::Event;
use cove_lang::ir::InstanceId;
use cove_lang::layout::{Layout, object};
use std::rc::Rc;

/// How much of the spawner's stack a task remembers.
const ORIGIN_FRAMES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Finished,
    Faulted,
    Cancelled,
    Running,
}

/// A `Task<T>`. Its cell holds the result, and the state word the rest.
#[derive(Clone, Copy)]
pub(crate) struct Handle(pub Cell);

impl Handle {
    /// Awaited, or left behind by its scope: it no longer counts against the limit.
    const RETIRED: u64 = 4;

    fn at(word: u64) -> Handle {
        Handle(Cell(Object::at(word)))
    }

    /// Zero for the task of an `async` call.
    pub fn number(self) -> u64 {
        self.0.state() >> 3
    }

    pub fn status(self) -> Status {
        [Status::Finished, Status::Faulted, Status::Cancelled, Status::Running]
            [self.0.state() as usize & 3]
    }

    fn is_retired(self) -> bool {
        self.number() == 0 || self.0.state() & Handle::RETIRED != 0
    }

    fn set(self, number: u64, status: Status) {
        self.0.set_state(number << 3 | status as u64);
    }
}

/// The tasks of one open scope.
#[derive(Clone)]
pub(crate) struct Children {
    /// That of the scope's cell.
    serial: u64,
    /// In spawn order.
    pub handles: Vec<u64>,
    /// How many of them have been waited for, on the way out.
    seen: usize,
    /// The first of those that failed.
    failure: Option<usize>,
    cancelled: bool,
}

impl Children {
    pub fn new(scope: Cell) -> Children {
        Children {
            serial: scope.serial(),
            handles: Vec::new(),
            seen: 0,
            failure: None,
            cancelled: false,
        }
    }
}

impl Machine {
    pub(super) fn spawn(
        &mut self,
        scope: Cell,
        body: Value,
        result: &Layout,
    ) -> Result<Handle, Halt> {
        let (tasks, limit) =
            (&self.state.tasks, self.options.max_tasks.map_or(TASK_LIMIT, |it| it.min(TASK_LIMIT)));
        let is_this = |duty: &Duty| matches!(duty, Duty::Scope(it) if it.serial == scope.serial());
        let Some(index) = tasks.current.cleanups.iter().rposition(|it| is_this(&it.duty)) else {
            return Err(Halt::fault("this scope has been left, so nothing can be spawned into it"));
        };
        if tasks.alive >= limit {
            let running = tasks.alive;
            return Err(Halt::fault(format!(
                "execution stopped: concurrency limit of {limit} task(s) exceeded, with {running} already running"
            )));
        }
        value::check_task_safe(&self.layouts, body, "be captured by a spawned task")?;
        let handle = Handle(self.heap.new_cell(result.ty, &vec![0; result.words as usize])?);
        let (entry, _) =
            self.load_entry(InstanceId(body.get::<Object>().get(object::INSTANCE.into()) as u32));

        let tasks = &mut self.state.tasks;
        tasks.check_stack_room(entry.frame_size as usize)?;
        let (number, parent) = (tasks.newest + 1, &mut tasks.current);
        let mut child = Box::new(Task::new(number, parent.number));
        child.begin(entry, body.words, result.ty)?;
        let cells = parent.activations().take(ORIGIN_FRAMES).map(|it| it.id()).collect();
        child.origin = Some(Rc::new(Origin { task: number, cells, outer: parent.origin.clone() }));
        child.handle = handle.0.0.word();
        handle.set(number, Status::Running);
        if let Duty::Scope(Children { handles, .. }) = &mut parent.cleanups[index].duty {
            // A scope that spawns and awaits for ever must not grow for ever.
            if handles.len() == handles.capacity() {
                handles.retain(|&it| !Handle::at(it).is_retired());
                handles.reserve(handles.len());
            }
            handles.push(child.handle);
        }
        (tasks.newest, tasks.alive) = (number, tasks.alive + 1);
        tasks.set_aside(child);
        tasks.ready.push_back(number);
        self.announce(Event::Spawn, number);
        Ok(handle)
    }

    /// Succeeds once the task's value is in its handle.
    pub(super) fn await_task(&mut self, task: Handle) -> Result<(), Halt> {
        let number = task.number();
        if task.status() == Status::Running {
            self.check_is_ours(task)?;
            self.obey_pending()?;
            return Err(Cause::Wait(Wait::Task(number)).into());
        }
        // An evaluation that awaits one of the program's tasks only reads its value.
        if !self.is_evaluating() || number > self.state.tasks.main {
            self.retire(task);
        }
        match task.status() {
            Status::Finished => Ok(()),
            Status::Faulted if let Some(fault) = self.state.tasks.faults.get(&number) => {
                Err(Cause::Unwind(Unwinding::Fault(fault.clone())).into())
            }
            Status::Faulted => {
                Err(Halt::fault(format!("task {number} faulted, so it has no value")))
            }
            _ => Err(Halt::fault(format!(
                "task {number} was cancelled, so it has no value to await"
            ))),
        }
    }

    /// An evaluation can see the program's tasks, which do not run meanwhile.
    fn check_is_ours(&self, task: Handle) -> Result<(), Halt> {
        let stopped = || Halt::fault(format!("task {} is stopped with the program", task.number()));
        self.state.tasks.get(task.number()).map(drop).ok_or_else(stopped)
    }

    pub(super) fn cancel(&mut self, task: Handle) -> Result<(), Halt> {
        if task.status() == Status::Running {
            self.check_is_ours(task)?;
            self.request_cancel(task.number());
        }
        Ok(())
    }

    fn request_cancel(&mut self, number: u64) {
        if let Some(task) = self.state.tasks.get_mut(number).filter(|task| !task.cancel_requested) {
            task.cancel_requested = true;
            self.disturb(number);
            self.announce(Event::Cancel, number);
        }
    }

    fn retire(&mut self, task: Handle) {
        if !task.is_retired() {
            task.0.set_state(task.0.state() | Handle::RETIRED);
            self.state.tasks.alive = self.state.tasks.alive.saturating_sub(1);
        }
    }

    /// Works towards leaving the innermost scope. Gives what to wait for before trying again or,
    /// once the scope is left, the first child that failed and was never awaited.
    pub(super) fn leave_scope(&mut self, early: bool) -> Result<Option<Handle>, Wait> {
        let cleanup = self.state.tasks.current.cleanups.pop();
        let Some(super::Cleanup { frame, duty: Duty::Scope(mut children) }) = cleanup else {
            unreachable!("scopes are left in the order that they were opened");
        };
        while let Some(&handle) = children.handles.get(children.seen) {
            let child = Handle::at(handle);
            if (early || children.failure.is_some())
                && !std::mem::replace(&mut children.cancelled, true)
            {
                children.handles[children.seen..]
                    .iter()
                    .for_each(|&it| self.request_cancel(Handle::at(it).number()));
            }
            if child.status() == Status::Running {
                self.state
                    .tasks
                    .current
                    .cleanups
                    .push(super::Cleanup { frame, duty: Duty::Scope(children) });
                return Err(Wait::Task(child.number()));
            }
            if children.failure.is_none() && !child.is_retired() && self.has_failed(child) {
                children.failure = Some(children.seen);
            }
            self.retire(child);
            children.seen += 1;
        }
        Ok(children.failure.filter(|_| !early).map(|index| Handle::at(children.handles[index])))
    }

    fn has_failed(&self, task: Handle) -> bool {
        match task.status() {
            Status::Finished => self.error_in(Value::inside(&self.layouts, task.0.0)).is_some(),
            status => status == Status::Faulted,
        }
    }

    /// The current task has no frames left: it returned, or was unwound for `reason`.
    pub(super) fn end_task(&mut self, reason: Option<Unwinding>) {
        let tasks = &mut self.state.tasks;
        let task = &mut tasks.current;
        let status = match &reason {
            None => Status::Finished,
            Some(Unwinding::Fault(fault)) if !task.cancel_requested => {
                tasks.faults.insert(task.number, fault.clone());
                Status::Faulted
            }
            Some(_) => Status::Cancelled,
        };
        task.phase = Phase::Ended(status);
        let (number, parent, handle) = (task.number, task.parent, Handle::at(task.handle));
        if number == tasks.main {
            self.state.tasks.outcome = Some(match reason {
                None => self.outcome_of_return(),
                Some(Unwinding::Fault(fault)) => Outcome::Faulted(fault),
                Some(_) => Outcome::Interrupted,
            });
        } else {
            handle.set(number, status);
            task.result(&self.layouts).inspect(|result| handle.0.set_value(result.words));
            if tasks
                .get(parent)
                .is_some_and(|it| matches!(it.wait, Some(Wait::Task(it)) if it == number))
            {
                self.wake(parent);
            }
        }
        self.announce(Event::TaskEnd, status as u64);
    }

    fn outcome_of_return(&self) -> Outcome {
        let error =
            self.result().filter(|_| !self.is_evaluating()).and_then(|it| self.error_in(it));
        let Some(error) = error else { return Outcome::Finished };
        let mut text = String::new();
        if value::render(&self.layouts, error, &mut text).is_err() {
            text = "an error too large to show".into();
        }
        Outcome::Failed(text)
    }
}
