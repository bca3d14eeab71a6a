//! Structured concurrency: spawning into a scope, ending a task, and leaving the scope.
//!
//! Invariant: a task's handle cannot cross to another task, so only its parent ever awaits or
//! cancels it, and no task outlives the scope that it was spawned in.

use super::{Cleanup, Duty, MAIN, Origin, Phase, TASK_LIMIT, Task, Tasks};
use crate::code::{CodeTable, Entry};
use crate::fault::{Cause, Halt, Outcome, Unwinding, Wait};
use crate::heap::{Cell, Heap, Object};
use crate::layouts::Layouts;
use crate::value::{self, Value};
use cove_lang::event::Event;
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

    /// What the task's `Err` holds, if it has returned one.
    pub fn error(self, layouts: &Layouts) -> Option<Value<'_>> {
        (self.status() == Status::Finished)
            .then(|| Value::inside(layouts, self.0.0).error(layouts))?
    }

    fn has_failed(self, layouts: &Layouts) -> bool {
        self.status() == Status::Faulted || self.error(layouts).is_some()
    }

    fn is_retired(self) -> bool {
        self.number() == 0 || self.0.state() & Handle::RETIRED != 0
    }

    fn set(self, heap: &mut Heap, number: u64, status: Status) {
        self.0.set_state(heap, number << 3 | status as u64);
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

impl Tasks {
    pub fn open_scope(&mut self, scope: Cell) {
        let (serial, handles) = (scope.serial(), Vec::new());
        let children = Children { serial, handles, seen: 0, failure: None, cancelled: false };
        self.current.push_cleanup(Duty::Scope(children));
    }

    /// Where `scope` is among the current task's cleanups, if a task can be spawned into it.
    fn room_in(&self, scope: Cell, limit: Option<u64>) -> Result<usize, Halt> {
        let is_this = |duty: &Duty| matches!(duty, Duty::Scope(it) if it.serial == scope.serial());
        let Some(index) = self.current.cleanups.iter().rposition(|it| is_this(&it.duty)) else {
            return Err(Halt::fault("this scope has been left, so nothing can be spawned into it"));
        };
        let (running, limit) = (self.alive, limit.map_or(TASK_LIMIT, |it| it.min(TASK_LIMIT)));
        if running >= limit {
            return Err(Halt::fault(format!(
                "execution stopped: concurrency limit of {limit} task(s) exceeded, with {running} already running"
            )));
        }
        Ok(index)
    }

    /// `body` is a closure, whose code starts at `entry`. At most `limit` tasks may be alive.
    pub fn spawn(
        &mut self,
        (heap, code, layouts): (&mut Heap, &CodeTable, &Layouts),
        scope: Cell,
        (body, entry): (Value, Entry),
        limit: Option<u64>,
    ) -> Result<Handle, Halt> {
        self.meet();
        let index = self.room_in(scope, limit)?;
        value::check_task_safe(layouts, body, "be captured by a spawned task")?;
        let result = layouts.get(code.compiled_at(entry).result);
        let handle = Handle(heap.new_cell(result.ty, &vec![0; result.words as usize])?);
        self.check_stack_room(entry.frame_size as usize)?;
        let (number, parent) = (self.newest + 1, &mut self.current);
        let mut child = Box::new(Task::new(number, parent.number));
        child.begin(code, entry, body.words)?;
        let instructions = parent.activations().take(ORIGIN_FRAMES).map(|it| it.id()).collect();
        let origin = Origin { task: number, instructions, outer: parent.origin.clone() };
        (child.origin, child.handle) = (Some(Rc::new(origin)), handle.0.0.word());
        handle.set(heap, number, Status::Running);
        if let Duty::Scope(Children { handles, .. }) = &mut parent.cleanups[index].duty {
            // A scope that spawns and awaits for ever must not grow for ever.
            if handles.len() == handles.capacity() {
                handles.retain(|&it| !Handle::at(it).is_retired());
                handles.reserve(handles.len());
            }
            handles.push(child.handle);
        }
        (self.newest, self.alive) = (number, self.alive + 1);
        self.set_aside(child);
        self.ready.push_back(number);
        self.announce(Event::Spawn, number);
        Ok(handle)
    }

    /// Succeeds once the task's value is in its handle.
    pub fn await_task(&mut self, heap: &mut Heap, task: Handle) -> Result<(), Halt> {
        let number = task.number();
        if task.status() == Status::Running {
            self.check_is_ours(task)?;
            return self.wait_for(Wait::Task(number));
        }
        // An evaluation that awaits one of the program's tasks only reads its value.
        if number > self.main {
            self.retire(heap, task);
        }
        match task.status() {
            Status::Finished => Ok(()),
            Status::Faulted if let Some(fault) = self.faults.get(&number) => {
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
        self.get(task.number()).map(drop).ok_or_else(stopped)
    }

    pub fn cancel(&mut self, task: Handle) -> Result<(), Halt> {
        if task.status() == Status::Running {
            self.check_is_ours(task)?;
            self.request_cancel(task.number());
        }
        Ok(())
    }

    fn request_cancel(&mut self, number: u64) {
        if let Some(task) = self.get_mut(number).filter(|task| !task.cancel_requested) {
            task.cancel_requested = true;
            self.meet();
            self.disturb(number);
            self.announce(Event::Cancel, number);
        }
    }

    fn retire(&mut self, heap: &mut Heap, task: Handle) {
        if !task.is_retired() {
            task.0.set_state(heap, task.0.state() | Handle::RETIRED);
            self.alive = self.alive.saturating_sub(1);
            self.meet();
        }
    }

    /// Works towards leaving the innermost scope. Gives what to wait for before trying again or,
    /// once the scope is left, the first child that failed and was never awaited.
    pub fn leave_scope(
        &mut self,
        heap: &mut Heap,
        layouts: &Layouts,
        early: bool,
    ) -> Result<Option<Handle>, Wait> {
        let cleanup = self.current.cleanups.pop();
        let Some(Cleanup { frame, duty: Duty::Scope(mut children) }) = cleanup else {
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
                self.current.cleanups.push(Cleanup { frame, duty: Duty::Scope(children) });
                return Err(Wait::Task(child.number()));
            }
            if children.failure.is_none() && !child.is_retired() && child.has_failed(layouts) {
                children.failure = Some(children.seen);
            }
            self.retire(heap, child);
            children.seen += 1;
        }
        Ok(children.failure.filter(|_| !early).map(|index| Handle::at(children.handles[index])))
    }

    /// The first frame of the current task has returned.
    pub fn finish_task(&mut self, heap: &mut Heap, layouts: &Layouts) -> Result<(), Halt> {
        let task = &mut self.current;
        task.phase = Phase::Ended(Status::Finished);
        if let Some(result) = task.result(layouts).filter(|_| task.handle != 0) {
            value::check_task_safe(layouts, result, "be the result of a task")?;
        }
        self.end_task(heap, layouts, None);
        Ok(())
    }

    /// The current task has no frames left: it returned, or was unwound for `reason`.
    pub(super) fn end_task(
        &mut self,
        heap: &mut Heap,
        layouts: &Layouts,
        reason: Option<Unwinding>,
    ) {
        self.meet();
        let task = &mut self.current;
        let status = match &reason {
            None => Status::Finished,
            Some(Unwinding::Fault(fault)) if !task.cancel_requested => {
                self.faults.insert(task.number, fault.clone());
                Status::Faulted
            }
            Some(_) => Status::Cancelled,
        };
        task.phase = Phase::Ended(status);
        let (number, parent, handle) = (task.number, task.parent, Handle::at(task.handle));
        if number == self.main {
            self.outcome = Some(match reason {
                None => self.outcome_of_return(layouts),
                Some(Unwinding::Fault(fault)) => Outcome::Faulted(fault),
                Some(_) => Outcome::Interrupted,
            });
        } else {
            handle.set(heap, number, status);
            task.result(layouts).inspect(|result| handle.0.set_value(heap, result.words));
            let awaits = |it: &Task| matches!(it.wait, Some(Wait::Task(it)) if it == number);
            if self.get(parent).is_some_and(awaits) {
                self.wake(parent);
            }
        }
        self.announce(Event::TaskEnd, status as u64);
    }

    /// To an evaluation, an `Err` is a value like any other.
    fn outcome_of_return(&self, layouts: &Layouts) -> Outcome {
        let result = self.result(layouts).filter(|_| self.main == MAIN);
        let Some(error) = result.and_then(|it| it.error(layouts)) else { return Outcome::Finished };
        let mut text = String::new();
        if value::render(layouts, error, &mut text).is_err() {
            text = "an error too large to show".into();
        }
        Outcome::Failed(text)
    }
}
