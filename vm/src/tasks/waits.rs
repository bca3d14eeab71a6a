//! Waiting for a task, a lock or the host, and being woken.

use super::Tasks;
use crate::fault::{Cause, Halt, Wait};
use crate::host::{Data, Ticket};
use cove_lang::event::Event;

impl Tasks {
    /// For a primitive that is a place where a task may be stopped.
    pub fn obey_pending(&self) -> Result<(), Halt> {
        self.current.pending().map_or(Ok(()), |reason| Err(Cause::Unwind(reason).into()))
    }

    /// For a primitive that cannot go on yet.
    pub fn wait_for<T>(&self, wait: Wait) -> Result<T, Halt> {
        self.obey_pending()?;
        Err(Cause::Wait(wait).into())
    }

    pub fn begin_wait(&mut self, wait: Wait) {
        let number = self.current.number;
        match wait {
            Wait::Host(ticket, _) => drop(self.tickets.insert(ticket, number)),
            Wait::Lock(serial) => {
                self.lock_queues.entry(serial).or_default().waiters.push_back(number)
            }
            Wait::Task(_) => {}
        }
        // The call of the host has been counted already.
        if !matches!(wait, Wait::Host(..)) {
            self.meet();
        }
        self.current.wait = Some(wait);
        self.announce(Event::Wait, 0);
    }

    /// Ends a task's wait, whether or not what it waited for has happened.
    pub(super) fn wake(&mut self, number: u64) {
        let Some(wait) = self.get_mut(number).and_then(|task| task.wait.take()) else { return };
        if number != self.current.number {
            self.ready.push_back(number);
        }
        match wait {
            Wait::Host(ticket, _) => self.drop_ticket(ticket),
            Wait::Lock(serial) => {
                let queue = &mut self.lock_queues.entry(serial).or_default().waiters;
                queue.remove(number);
                if queue.is_empty() {
                    self.lock_queues.remove(&serial);
                }
            }
            Wait::Task(_) => {}
        }
    }

    pub(super) fn drop_ticket(&mut self, ticket: Ticket) {
        if self.tickets.remove(&ticket).is_some() {
            self.abandoned.push(ticket);
            self.attention = true;
        }
    }

    /// Passes the host's answer to the task that waits for it, or rings the guard that does.
    pub fn answer(&mut self, ticket: Ticket, answer: Data) {
        let Some(task) = self.tickets.remove(&ticket).and_then(|it| self.get_mut(it)) else {
            return;
        };
        let number = task.number;
        if matches!(task.wait, Some(Wait::Host(awaited, _)) if awaited == ticket) {
            task.answer = Some(answer);
            self.wake(number);
        } else {
            task.ring(ticket);
            self.disturb(number);
        }
    }

    /// Gets a task that waits to notice that it has been cancelled or timed out.
    pub(super) fn disturb(&mut self, number: u64) {
        let Some(task) = self.get_mut(number) else { return };
        if task.wait.is_some() && task.pending().is_some() {
            task.at_safe_point = true;
            self.wake(number);
        }
    }

    pub fn waits_for(&self, ticket: Ticket) -> bool {
        self.tickets.contains_key(&ticket)
    }

    /// If every task waits for another, the one to be told: one that waits for a lock, if any does.
    pub fn deadlocked(&self) -> Option<u64> {
        if !self.is_idle() || !self.tickets.is_empty() {
            return None;
        }
        let for_lock = self.all().find(|task| matches!(task.wait, Some(Wait::Lock(_))));
        let task = for_lock.or_else(|| self.all().find(|task| task.wait.is_some()));
        Some(task.map_or(self.main, |task| task.number))
    }
}
