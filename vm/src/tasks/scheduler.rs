//! Whose turn it is, and what happens between turns.
//!
//! Invariant: a watcher may rewind or change the machine whenever it is resumed. So each pass of
//! [`Machine::schedule`] does one thing, and decides the next from the state as it then is.

use super::{Edge, Phase, SLICE, Status, Tally, Task, Unwinding, Wait};
use crate::code::cell_at;
use crate::dispatch::{self, Exit};
use crate::fault::{Cause, FaultKind, Halt};
use crate::host::{Data, Ticket, WakeUp};
use crate::{Machine, Outcome};
use cove_lang::event::Event;
use cove_lang::ir::InstanceId;

impl Machine {
    /// Runs the tasks until the main one has ended.
    pub(crate) fn schedule(&mut self) {
        loop {
            let tasks = &mut self.state.tasks;
            tasks.attention = false;
            if let Some((event, amount)) = tasks.announcements.pop_front() {
                self.notify_runtime(event, amount);
            } else if tasks.outcome.is_some() {
                return;
            } else if self.heap.collection_is_due() {
                self.collect();
            } else if tasks.turn_is_over || !tasks.current.can_run() {
                self.next_turn();
            } else {
                match tasks.current.phase {
                    Phase::Running => self.run_slice(),
                    Phase::InPrimitive => {
                        tasks.current.phase = Phase::Running;
                        dispatch::finish_native(self);
                    }
                    _ => self.unwind_a_step(),
                }
            }
        }
    }

    fn run_slice(&mut self) {
        self.arm_what_is_near();
        match dispatch::run(self) {
            Exit::Finished => self.finish_task(),
            Exit::Slice | Exit::SliceAtSafePoint if self.is_mid_write() => {}
            exit @ (Exit::Slice | Exit::SliceAtSafePoint) => {
                self.state.tasks.current.at_safe_point = exit == Exit::SliceAtSafePoint;
                self.state.tasks.turn_is_over = true;
            }
            _ => {}
        }
    }

    fn next_turn(&mut self) {
        if self.heed_interrupt() || self.heed_budget() {
            return;
        }
        let tasks = &self.state.tasks;
        let idle = !tasks.current.can_run() && tasks.ready.is_empty();
        if idle && self.notify_idle() {
            return;
        }
        if idle && self.state.tasks.tickets.is_empty() {
            return self.deadlock();
        }
        self.consider_checkpoint();
        let wake_ups = self.poll_host(idle);
        for wake_up in wake_ups {
            match wake_up {
                WakeUp::Answer(ticket, answer) => self.answer(ticket, answer),
                WakeUp::Stop(message) => return self.stop_the_run(message),
            }
        }
        let tasks = &mut self.state.tasks;
        if tasks.current.can_run() {
            tasks.ready.push_back(tasks.current.number);
        }
        // How often an idle machine comes here depends on the clock, so that must draw no number.
        let is_drawn = self.options.schedule_seed.is_some() && !tasks.ready.is_empty();
        let (choice, tasks) = (if is_drawn { self.random() } else { 0 }, &mut self.state.tasks);
        let chosen = choice.checked_rem(tasks.ready.len() as u64);
        if let Some(next) = chosen.and_then(|index| tasks.ready.swap_remove_front(index as usize)) {
            self.switch_to(next);
            self.begin_turn();
        }
    }

    fn begin_turn(&mut self) {
        let tasks = &mut self.state.tasks;
        tasks.turn_is_over = false;
        let pending = tasks.current.pending();
        // With no fuel, the task comes back at the first place where it might be stopped.
        tasks.refuel(if pending.is_some() { 0 } else { SLICE });
        let at_safe_point = std::mem::take(&mut tasks.current.at_safe_point);
        if let Some(reason) = pending.filter(|_| at_safe_point) {
            self.unwind_from_safe_point(reason);
        }
    }

    /// Makes another task the current one. The caller sees to the queue.
    pub(super) fn switch_to(&mut self, number: u64) {
        let totals = self.totals();
        let tasks = &mut self.state.tasks;
        let Some(mut other) = tasks.take_up(number) else { return };
        std::mem::swap(&mut tasks.current, &mut *other);
        tasks.current.tally = totals.less(tasks.current.tally);
        other.tally = totals.less(other.tally);
        if !matches!(other.phase, Phase::Ended(_)) || other.number == tasks.main {
            tasks.set_aside(other);
        }
        self.probe.has_switched = true;
        self.announce(Event::Switch, 0);
    }

    #[inline]
    fn totals(&self) -> Tally {
        Tally {
            instructions: self.state.tasks.executed(),
            allocations: self.heap.allocations,
            words: self.heap.words_allocated(),
        }
    }

    /// The current task's own counts.
    #[inline]
    pub(crate) fn tally(&self) -> Tally {
        self.totals().less(self.state.tasks.current.tally)
    }

    /// Under a schedule seed, now and then ends the turn after this primitive.
    pub(crate) fn may_switch(&mut self) {
        if self.options.schedule_seed.is_some() && self.random() & 1 == 0 {
            (self.state.tasks.turn_is_over, self.state.tasks.attention) = (true, true);
        }
    }

    /// SplitMix64.
    fn random(&mut self) -> u64 {
        self.state.random = self.state.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |bits: u64, shift: u32| bits ^ bits >> shift;
        let bits = mix(self.state.random, 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mix(mix(bits, 27).wrapping_mul(0x94d0_49bb_1331_11eb), 31)
    }

    pub(crate) fn begin_main(&mut self, entry: InstanceId, arguments: &[u64]) {
        let (entry, result) = self.load_entry(entry);
        self.state.tasks.current.tally = self.totals();
        if let Err(halt) = self.state.tasks.current.begin(entry, arguments, result) {
            self.halt(halt);
        }
    }

    /// With the type of its result.
    pub(super) fn load_entry(
        &mut self,
        instance: InstanceId,
    ) -> (crate::code::Entry, cove_lang::types::Type) {
        let entry = self.load(instance);
        (entry, self.code.loaded[self.code.locate(cell_at(entry.first).id).0 as usize].code.result)
    }

    /// Moves the current task on from an instruction that has run, and remembers the way, because
    /// there may be events on it.
    #[inline(never)]
    pub(crate) fn cross_edge(&mut self, distance: i32, exit: Exit) -> Exit {
        let tally = self.tally();
        let task = &mut self.state.tasks.current;
        let from = cell_at(task.ip).id;
        if (task.edge.from, task.edge.arrival) != (from, tally.instructions) {
            task.edge = Edge { from, arrival: tally.instructions, words_before: tally.words };
        }
        task.ip = task.ip.wrapping_offset(distance as isize);
        // Opaque, so that a handler can jump here instead of calling.
        std::hint::black_box(exit)
    }

    /// Acts on why the current task's instruction did not finish.
    #[cold]
    pub(crate) fn halt(&mut self, halt: Halt) {
        match *halt.0 {
            _ if self.is_glancing() => {}
            Cause::Fault(kind, message) => self.raise_fault(kind, message),
            Cause::Unwind(reason) => self.state.tasks.current.unwind(reason),
            Cause::Stop(message) => self.stop_the_run(message),
            Cause::Exit(status) => self.state.tasks.outcome = Some(Outcome::Exited(status)),
            Cause::Wait(wait) => {
                self.state.tasks.current.phase = Phase::InPrimitive;
                self.begin_wait(wait);
            }
        }
    }

    pub(super) fn begin_wait(&mut self, wait: Wait) {
        let tasks = &mut self.state.tasks;
        let number = tasks.current.number;
        match wait {
            Wait::Host(ticket, _) => drop(tasks.tickets.insert(ticket, number)),
            Wait::Lock(serial) => {
                tasks.lock_queues.entry(serial).or_default().waiters.push_back(number)
            }
            Wait::Task(_) => {}
        }
        tasks.current.wait = Some(wait);
        self.announce(Event::Wait, 0);
    }

    /// Ends a task's wait, whether or not what it waited for has happened.
    pub(super) fn wake(&mut self, number: u64) {
        let tasks = &mut self.state.tasks;
        let Some(wait) = tasks.get_mut(number).and_then(|task| task.wait.take()) else { return };
        if number != tasks.current.number {
            tasks.ready.push_back(number);
        }
        match wait {
            Wait::Host(ticket, _) => self.drop_ticket(ticket),
            Wait::Lock(serial) => {
                let queue = &mut tasks.lock_queues.entry(serial).or_default().waiters;
                queue.iter().position(|&waiter| waiter == number).map(|index| queue.remove(index));
                if queue.is_empty() {
                    tasks.lock_queues.remove(&serial);
                }
            }
            Wait::Task(_) => {}
        }
    }

    pub(super) fn drop_ticket(&mut self, ticket: Ticket) {
        if self.state.tasks.tickets.remove(&ticket).is_some() && !self.is_replaying() {
            self.abandon(ticket);
        }
    }

    fn answer(&mut self, ticket: Ticket, answer: Data) {
        let tasks = &mut self.state.tasks;
        let Some(task) = tasks.tickets.remove(&ticket).and_then(|number| tasks.get_mut(number))
        else {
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
        let Some(task) = self.state.tasks.get_mut(number) else { return };
        if task.wait.is_some() && task.pending().is_some() {
            task.at_safe_point = true;
            self.wake(number);
        }
    }

    /// For a primitive that is a place where a task may be stopped.
    pub(crate) fn obey_pending(&mut self) -> Result<(), Halt> {
        self.state
            .tasks
            .current
            .pending()
            .map_or(Ok(()), |reason| Err(Cause::Unwind(reason).into()))
    }

    /// Every task waits for another. The fault goes to one that waits for a lock, if any does.
    fn deadlock(&mut self) {
        let tasks = &self.state.tasks;
        let waiting: Vec<&Task> = tasks
            .numbers()
            .into_iter()
            .filter_map(|it| tasks.get(it))
            .filter(|it| it.wait.is_some())
            .collect();
        let victim = waiting
            .iter()
            .find(|task| matches!(task.wait, Some(Wait::Lock(_))))
            .or(waiting.first());
        let victim = victim.map_or(tasks.main, |task| task.number);
        let describe = |task: &&Task| {
            let place =
                self.place_text(task).map(|place| format!(" at {place}")).unwrap_or_default();
            format!(
                "\n  task {} waits{place} for {}",
                task.number,
                self.describe_wait(task).unwrap_or_default()
            )
        };
        let mut message: String = waiting.iter().take(20).map(describe).collect();
        if waiting.len() > 20 {
            message += &format!("\n  and so do {} more", waiting.len() - 20);
        }
        self.fault_task(
            victim,
            FaultKind::Ordinary,
            format!("deadlock: no task can go on{message}"),
        );
    }

    /// Between turns, faults a task that need not be the current one, and gives it the turn.
    pub(crate) fn fault_task(&mut self, number: u64, kind: FaultKind, message: String) {
        let tasks = &mut self.state.tasks;
        if number != tasks.current.number {
            tasks.ready.retain(|&other| other != number);
            tasks.ready.extend(tasks.current.can_run().then_some(tasks.current.number));
            self.switch_to(number);
        }
        self.wake(number);
        self.state.tasks.turn_is_over = false;
        self.raise_fault(kind, message);
    }

    /// A fault that ends the whole run without unwinding, as at a deadline.
    fn stop_the_run(&mut self, message: String) {
        if matches!(self.state.tasks.current.phase, Phase::Ended(_)) {
            self.switch_to(self.state.tasks.main);
        }
        let fault = self.record_fault(FaultKind::Ordinary, message);
        self.state.tasks.current.unwind(Unwinding::Fault(fault.clone()));
        self.announce(Event::Fault, 0);
        self.state.tasks.outcome = Some(Outcome::Faulted(fault));
    }

    pub(crate) fn unwind_all(&mut self) {
        for number in self.state.tasks.numbers() {
            self.wake(number);
            if let Some(task) = self.state.tasks.get_mut(number).filter(|task| task.can_run()) {
                task.unwind(Unwinding::Abort);
            }
        }
    }

    /// The first frame of the current task has returned.
    fn finish_task(&mut self) {
        let task = &mut self.state.tasks.current;
        task.phase = Phase::Ended(Status::Finished);
        let crossing = task.result(&self.layouts).filter(|_| task.handle != 0);
        let safe = crossing
            .map(|it| crate::value::check_task_safe(&self.layouts, it, "be the result of a task"));
        match safe {
            Some(Err(halt)) => self.halt(halt),
            _ => self.end_task(None),
        }
    }
}
