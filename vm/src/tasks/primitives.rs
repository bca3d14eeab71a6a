//! The primitives of `builtin/tasks.cove`, and the locks behind `Shared`.
//!
//! One that has to wait is called again when the wait is over, so each first asks whether it is.

use super::scope::{Children, Handle};
use super::{Cleanup, Duty, Guard, Status, Wait};
use crate::fault::{Cause, Halt};
use crate::heap::{Cell, Object};
use crate::native::Value;
use crate::{Machine, primitives, value};
use cove_lang::ir::InstanceId;
use cove_lang::layout::object;

primitives! { PRIMITIVES, call;
    "Scope.spawn"(scope: Cell, body: Value) {
        let result = call.type_arg(0);
        let task = call.machine.spawn(scope, body, result)?;
        call.machine.may_switch();
        task.0
    }
    "Task.await"(task: Cell) {
        call.machine.await_task(Handle(task))?;
        call.machine.may_switch();
        task.0.contents(call.layouts)
    }
    "Task.cancel"(task: Cell) { call.machine.cancel(Handle(task))? }
    "finishedTask"(value: Value) { call.heap().new_cell(value.layout.ty, value.words)? }

    "openScope"(name: Value) {
        let scope = call.heap().new_cell(name.layout.ty, name.words)?;
        call.machine.push_cleanup(Duty::Scope(Children::new(scope)));
        scope
    }
    "closeScope"() {
        let failed = call.machine.leave_scope(false).or_else(|wait| call.machine.wait_for(wait))?;
        if let Some(task) = failed.filter(|task| task.status() == Status::Faulted) {
            call.machine.await_task(task)?;
        }
        let error = failed.and_then(|task| call.machine.error_in(Value::inside(call.layouts, task.0.0)));
        error.filter(|error| error.layout.ty == call.type_arg(0).ty).map(|error| Owned(error.words.into()))
    }
    "abandonScope"() {
        call.machine.leave_scope(true).or_else(|wait| call.machine.wait_for(wait))?;
    }

    "share"(value: Value) {
        value::check_task_safe(call.layouts, value, "be put in a `Shared`")?;
        call.heap().new_cell(value.layout.ty, value.words)?
    }
    "acquire"(cell: Cell) {
        call.machine.lock(cell)?;
        call.machine.may_switch();
        cell.0.contents(call.layouts)
    }
    "writeBackLater"(offset: usize) {
        if let Some(Duty::Lock { variable, .. }) = call.machine.innermost_duty() {
            *variable = Some(offset);
        }
    }
    "release"() {
        call.machine.unlock()?;
        call.machine.may_switch();
    }
    "takesVar"(body: Object) {
        call.machine.load(InstanceId(body.get(object::INSTANCE.into()) as u32)).var_params != 0
    }

    "guardUntil"(ticket: u64) {
        let tasks = &mut call.machine.state.tasks;
        tasks.tickets.insert(ticket, tasks.current.number);
        call.machine.push_cleanup(Duty::Guard(Guard::Until(ticket)));
    }
    "guardFaults"() { call.machine.push_cleanup(Duty::Guard(Guard::Faults)) }
    "guardCancellation"() { call.machine.push_cleanup(Duty::Guard(Guard::Cancellation)) }
    "endGuard"() { call.machine.end_guard() }
}

/// The words of a value, with no borrow of the machine.
struct Owned(Vec<u64>);

impl crate::native::Give for Owned {
    fn give(self, out: &mut crate::native::Out) -> Result<(), Halt> {
        self.0[..].give(out)
    }
}

impl Machine {
    fn push_cleanup(&mut self, duty: Duty) {
        let task = &mut self.state.tasks.current;
        task.cleanups.push(Cleanup { frame: task.frame, duty });
    }

    fn innermost_duty(&mut self) -> Option<&mut Duty> {
        self.state.tasks.current.cleanups.last_mut().map(|cleanup| &mut cleanup.duty)
    }

    fn wait_for<T>(&mut self, wait: Wait) -> Result<T, Halt> {
        self.obey_pending()?;
        Err(Cause::Wait(wait).into())
    }

    /// A cell's state is the number of the task that holds it, or zero.
    fn lock(&mut self, cell: Cell) -> Result<(), Halt> {
        let (holder, number) = (cell.state(), self.state.tasks.current.number);
        let was_handed_over = matches!(
            self.innermost_duty(),
            Some(Duty::Lock { cell: held, variable: None }) if *held == cell.0.word()
        );
        match holder {
            _ if was_handed_over => {}
            0 => {
                cell.set_state(number);
                self.push_cleanup(Duty::Lock { cell: cell.0.word(), variable: None });
            }
            _ if holder == number => {
                return Err(Halt::fault("this task already holds this `Shared`"));
            }
            _ if self.state.tasks.get(holder).is_none() => {
                return Err(Halt::fault(format!(
                    "this `Shared` is held by task {holder}, which is stopped"
                )));
            }
            _ => {
                self.obey_pending()?;
                self.state.tasks.lock_queues.entry(cell.serial()).or_default().holder = holder;
                return Err(Cause::Wait(Wait::Lock(cell.serial())).into());
            }
        }
        Ok(())
    }

    /// Stores what the innermost lock's variable holds, and hands the cell to whoever has waited longest.
    pub(super) fn unlock(&mut self) -> Result<(), Halt> {
        let tasks = &mut self.state.tasks;
        let Some(Duty::Lock { cell: word, variable }) =
            tasks.current.cleanups.pop().map(|it| it.duty)
        else {
            unreachable!("locks are released in the order that they were taken");
        };
        let cell = Cell(Object::at(word));
        let value = variable
            .map(|offset| Value::within(&self.layouts, cell.0.ty(), &tasks.current.stack, offset));
        let stored = match value.filter(|value| value.words != cell.0.contents(&self.layouts)) {
            Some(_) if self.heap.is_sealed(cell.serial()) => Err(Halt::effect("change a `Shared`")),
            Some(value) => value::check_task_safe(&self.layouts, value, "be left in a `Shared`")
                .map(|()| cell.set_value(value.words)),
            None => Ok(()),
        };
        let next = tasks.lock_queues.get_mut(&cell.serial()).and_then(|queue| {
            queue.holder = *queue.waiters.front()?;
            Some(queue.holder)
        });
        cell.set_state(next.unwrap_or(0));
        if let Some(heir) = next.and_then(|number| tasks.get_mut(number)) {
            heir.cleanups.push(Cleanup {
                frame: heir.frame,
                duty: Duty::Lock { cell: word, variable: None },
            });
            let heir = heir.number;
            self.wake(heir);
        }
        stored
    }
}
