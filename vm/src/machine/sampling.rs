//! Where a machine's time goes.
//!
//! A thread copies the time into a word at intervals. To read that word before and after a primitive
//! costs next to nothing, and if it has changed, the primitive is charged with the difference. So are
//! a collection and a wait. Whatever is left over was spent in the dispatch loop.
//!
//! Invariant: every step of that clock is in at most one spell.

use super::fiber::Running;
use super::primitive::Signature;
use super::{Machine, Paused};
use crate::fault::Wait;
use crate::inspect::Frame;
use crate::interrupt::Interrupt;
use cove_lang::Name;
use cove_lang::event::Event;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// A spell keeps the innermost calls of a deep stack, and a wait is shared among only so many tasks.
const MOST_FRAMES: usize = 200;
const MOST_WAITERS: usize = 32;

/// Nanoseconds. It stands still while no machine is sampled.
static CLOCK: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub(super) fn coarse_time() -> u64 {
    CLOCK.load(Relaxed)
}

/// As `std.monitor.Occupation`, which documents the cases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occupation {
    Computing,
    Builtin,
    Collecting,
    Host,
    Lock,
}

/// Some time that a task has spent at one place.
pub struct Spell {
    pub occupation: Occupation,
    /// That of the builtin or the host operation.
    pub name: Name,
    pub task: u64,
    pub nanoseconds: u64,
    pub frames: Vec<Frame>,
}

pub(super) struct Sampler {
    /// The clock's thread ends when this is dropped.
    _alive: Arc<()>,
    /// The time at which sampling began, plus all that is in spells.
    charged: u64,
    spells: Vec<Spell>,
    waits: usize,
}

impl Paused<'_> {
    /// From here on, notes spells, and pauses for a watcher that wants to whenever there are some.
    pub fn sample(&mut self, interval: Duration) -> std::io::Result<()> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let tick = || CLOCK.fetch_max(START.elapsed().as_nanos() as u64, Relaxed);
        let alive = Arc::new(());
        let watched = Arc::downgrade(&alive);
        tick();
        std::thread::Builder::new().spawn(move || {
            while watched.strong_count() > 0 {
                std::thread::sleep(interval);
                tick();
            }
        })?;
        self.0.sampler =
            Some(Sampler { _alive: alive, charged: coarse_time(), spells: Vec::new(), waits: 0 });
        Ok(())
    }

    pub fn take_spells(&mut self) -> Vec<Spell> {
        self.0.sampler.as_mut().map(|it| std::mem::take(&mut it.spells)).unwrap_or_default()
    }
}

impl Machine {
    /// Charges the current task with the time from `since`.
    #[cold]
    pub(super) fn charge(&mut self, occupation: Occupation, name: &str, since: u64) {
        self.add_spell(
            occupation,
            name.into(),
            self.context.tasks.current.number,
            coarse_time() - since,
        );
    }

    #[cold]
    pub(super) fn charge_primitive(&mut self, signature: &Signature, since: u64) {
        match &signature.operation {
            Some(it) => self.charge(
                Occupation::Host,
                it.public_name.as_deref().unwrap_or(&signature.name),
                since,
            ),
            None => self.charge(Occupation::Builtin, &signature.name, since),
        }
    }

    /// No task has been able to run from `since`. That is the doing of those which wait for the world
    /// or for a lock, and not of those which await them.
    pub(super) fn charge_waiters(&mut self, since: u64) {
        let is_due = coarse_time() != since && self.context.tasks.is_idle();
        let Some(sampler) = self.sampler.as_mut().filter(|_| is_due) else { return };
        sampler.waits += MOST_WAITERS;
        let (turn, time) = (sampler.waits, coarse_time() - since);
        let mut waiters =
            Vec::from_iter(self.context.tasks.all().filter_map(|task| match &task.wait {
                Some(Wait::Host(_, name)) => Some((Occupation::Host, name.clone(), task.number)),
                Some(Wait::Lock(_)) => Some((Occupation::Lock, "".into(), task.number)),
                _ => None,
            }));
        let first = turn % waiters.len().max(1);
        waiters.rotate_left(first);
        waiters.truncate(MOST_WAITERS);
        let share = time / waiters.len().max(1) as u64;
        for (occupation, name, task) in waiters {
            self.add_spell(occupation, name, task, share);
        }
    }

    fn add_spell(&mut self, occupation: Occupation, name: Name, task: u64, nanoseconds: u64) {
        let Machine { sampler: Some(sampler), events, context, .. } = self else { return };
        if nanoseconds == 0 {
            return;
        }
        let frames = events.inspect(context).frames(task).take(MOST_FRAMES).collect();
        sampler.charged += nanoseconds;
        sampler.spells.push(Spell { occupation, name, task, nanoseconds, frames });
    }
}

impl Running {
    /// At the end of a turn, charges it with the time that is in no spell yet.
    pub(super) fn sample_turn(&mut self) {
        let tasks = &self.context.tasks;
        let is_over = (tasks.turn_is_over || !tasks.current.can_run()) && !self.is_evaluating();
        let Some(sampler) = self.sampler.as_ref().filter(|_| is_over) else { return };
        let (charged, has_spells) = (sampler.charged, !sampler.spells.is_empty());
        // Sharing a wait leaves a few nanoseconds over.
        let is_due = coarse_time() > charged + 1000;
        if is_due {
            self.charge(Occupation::Computing, "", charged);
        }
        if is_due || has_spells {
            self.notify_between(Event::Pause, Interrupt::SAMPLE.into());
        }
    }
}
