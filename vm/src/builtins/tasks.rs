//! The primitives of `builtin/tasks.cove`.
//!
//! One that has to wait is called again when the wait is over, so each first asks whether it is.

use crate::codec::Words;
use crate::context::Context;
use crate::fault::Halt;
use crate::heap::{Cell, Object};
use crate::machine::Call;
use crate::primitives;
use crate::tasks::{Guard, Handle, Status};
use crate::value::{Value, check_task_safe};

primitives! { TASKS, call;
    "Scope.spawn"(scope: Cell, body: Value) {
        let (entry, limit) = (call.machine.load(body.get::<Object>().instance()), call.machine.options.max_tasks);
        let Context { tasks, heap, code, layouts, .. } = &mut call.machine.context;
        let task = tasks.spawn((heap, code, layouts), scope, (body, entry), limit)?;
        tasks.may_switch();
        task.0
    }
    "Task.await"(task: Cell) {
        await_task(call, Handle(task))?;
        call.tasks().may_switch();
        Words(task.0.contents(call.layouts))
    }
    "Task.cancel"(task: Cell) { call.tasks().cancel(Handle(task))? }
    "finishedTask"(value: Value) { call.heap().new_cell(value.layout.ty, value.words)? }

    "openScope"(name: Value) {
        let scope = call.heap().new_cell(name.layout.ty, name.words)?;
        call.tasks().open_scope(scope);
        scope
    }
    "closeScope"(_scope: Cell) {
        let failed = leave_scope(call, false)?;
        if let Some(task) = failed.filter(|task| task.status() == Status::Faulted) {
            await_task(call, task)?;
        }
        let error = failed.and_then(|task| task.error(call.layouts));
        error.filter(|error| error.layout.ty == call.type_arg(0).ty).map(|error| Words(error.words))
    }
    "abandonScope"(_scope: Cell) { leave_scope(call, true)?; }

    "share"(value: Value) {
        check_task_safe(call.layouts, value, "be put in a `Shared`")?;
        call.heap().new_cell(value.layout.ty, value.words)?
    }
    "acquire"(cell: Cell) {
        let Context { tasks, heap, .. } = &mut call.machine.context;
        tasks.lock(heap, cell)?;
        tasks.may_switch();
        Words(cell.0.contents(call.layouts))
    }
    "writeBackLater"(offset: usize) { call.tasks().current.lend_lock_to(offset) }
    "release"(_cell: Cell) {
        let Context { tasks, heap, layouts, .. } = &mut call.machine.context;
        tasks.unlock(heap, layouts)?;
        tasks.may_switch();
    }
    "Shared.contents"(cell: Cell) { Words(call.machine.shared_contents(cell)) }
    "Shared.setContents"(cell: Cell, value: Value) {
        check_task_safe(call.layouts, value, "be put in a `Shared`")?;
        call.machine.set_shared_contents(cell, value.words)?
    }
    "takesVar"(body: Object) { call.machine.load(body.instance()).var_params != 0 }

    "guardUntil"(ticket: u64) { call.tasks().begin_guard(Guard::Until(ticket)) }
    "guardFaults"() { call.tasks().begin_guard(Guard::Faults) }
    "guardCancellation"() { call.tasks().begin_guard(Guard::Cancellation) }
    "endGuard"() { call.tasks().end_guard() }
}

fn await_task(call: &mut Call, task: Handle) -> Result<(), Halt> {
    let Context { tasks, heap, .. } = &mut call.machine.context;
    tasks.await_task(heap, task)
}

fn leave_scope(call: &mut Call, early: bool) -> Result<Option<Handle>, Halt> {
    let Context { tasks, heap, layouts, .. } = &mut call.machine.context;
    tasks.leave_scope(heap, layouts, early).or_else(|wait| tasks.wait_for(wait))
}
