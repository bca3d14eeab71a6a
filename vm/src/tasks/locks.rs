//! The locks behind `Shared`.
//!
//! A cell's state is the number of the task that holds it, or zero. While it is held, its value is in a
//! variable of the holder, and the cell is out of date.

use super::{Cleanup, Duty, Task, Tasks, Variable};
use crate::fault::{Cause, Halt, Wait};
use crate::heap::{Cell, Heap, Object};
use crate::layouts::Layouts;
use crate::value::{Value, check_task_safe};

impl Task {
    pub fn push_cleanup(&mut self, duty: Duty) {
        self.cleanups.push(Cleanup { frame: self.frame, duty });
    }

    /// Says which variable has the value of the cell that was locked last.
    pub fn lend_lock_to(&mut self, offset: usize) {
        if let Some(Cleanup { duty: Duty::Lock { variable, .. }, .. }) = self.cleanups.last_mut() {
            *variable = Some(offset);
        }
    }

    /// The cells that it holds, each with the variable that has its value.
    pub fn locks(&self) -> impl Iterator<Item = (Cell, Variable)> {
        self.cleanups.iter().filter_map(|cleanup| match cleanup.duty {
            Duty::Lock { cell, variable: Some(offset) } => {
                let cell = Object::at(cell);
                Some((Cell(cell), Variable { task: self.number, offset, ty: cell.ty() }))
            }
            _ => None,
        })
    }
}

impl Tasks {
    /// The task that holds a `Shared` for which others wait.
    pub fn holder_of(&self, serial: u64) -> Option<u64> {
        self.lock_queues.get(&serial).map(|queue| queue.holder)
    }

    /// If it has to wait, it is called again once the cell has been handed over.
    pub fn lock(&mut self, heap: &mut Heap, cell: Cell) -> Result<(), Halt> {
        let (holder, number) = (cell.state(), self.current.number);
        let was_handed_over = matches!(
            self.current.cleanups.last().map(|it| &it.duty),
            Some(Duty::Lock { cell: held, variable: None }) if *held == cell.0.word()
        );
        match holder {
            _ if was_handed_over => {}
            0 => {
                self.meet();
                cell.set_state(heap, number);
                self.current.push_cleanup(Duty::Lock { cell: cell.0.word(), variable: None });
            }
            _ if holder == number => {
                return Err(Halt::fault("this task already holds this `Shared`"));
            }
            _ if self.get(holder).is_none() => {
                return Err(Halt::fault(format!(
                    "this `Shared` is held by task {holder}, which is stopped"
                )));
            }
            _ => {
                self.obey_pending()?;
                self.lock_queues.entry(cell.serial()).or_default().holder = holder;
                return Err(Cause::Wait(Wait::Lock(cell.serial())).into());
            }
        }
        Ok(())
    }

    /// Stores what the innermost lock's variable holds, and hands the cell to whoever has waited longest.
    pub fn unlock(&mut self, heap: &mut Heap, layouts: &Layouts) -> Result<(), Halt> {
        let Some(Duty::Lock { cell: word, variable }) =
            self.current.cleanups.pop().map(|it| it.duty)
        else {
            unreachable!("locks are released in the order that they were taken");
        };
        self.meet();
        let cell = Cell(Object::at(word));
        let value =
            variable.map(|offset| Value::within(layouts, cell.0.ty(), &self.current.stack, offset));
        let stored = match value.filter(|value| value.words != cell.0.contents(layouts)) {
            Some(_) if heap.is_sealed(cell.serial()) => Err(Halt::effect("change a `Shared`")),
            Some(value) => check_task_safe(layouts, value, "be left in a `Shared`")
                .map(|()| cell.set_value(heap, value.words)),
            None => Ok(()),
        };
        let next = self.lock_queues.get_mut(&cell.serial()).and_then(|queue| {
            queue.holder = *queue.waiters.front()?;
            Some(queue.holder)
        });
        cell.set_state(heap, next.unwrap_or(0));
        if let Some(heir) = next.and_then(|number| self.get_mut(number)) {
            heir.push_cleanup(Duty::Lock { cell: word, variable: None });
            let heir = heir.number;
            self.wake(heir);
        }
        stored
    }
}
