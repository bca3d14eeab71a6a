//! Delivering an event to the watcher; and the events that no instruction raises.
//!
//! There is one way to move a target, [`Running::advance`]: run until an event that a mask wants.

use super::Machine;
use super::fiber::Running;
use crate::fault::{FaultKind, Outcome};
use crate::inspect::{Stop, TICK};
use crate::interrupt::Interrupt;
use cove_lang::event::Event;

/// The ordinal of an event that the scheduler raises. Zero is for what is not part of a replay.
const ANNOUNCED_ORDINAL: u64 = 2;

/// How many turns a watcher may take, without moving a target, before Ctrl-C is meant for it.
const PATIENCE: u32 = 100;

impl Running {
    /// Delivers an event of the run if it is wanted. `site` is where a trap found it. Tells whether the
    /// watcher has had control, or the machine has been put elsewhere.
    #[inline(never)]
    pub fn offer(&mut self, mut stop: Stop, site: Option<u32>) -> bool {
        if stop.moment >= self.events.next_change() {
            if !self.intervene(stop) || stop.moment != self.events.moment() {
                return true;
            }
            stop = Stop { event: stop.event, amount: stop.amount, ..self.events.stop() };
        }
        self.deliver_if_wanted(stop, site)
    }

    #[inline(always)]
    fn deliver_if_wanted(&mut self, stop: Stop, site: Option<u32>) -> bool {
        let Machine { events, context, .. } = &mut **self;
        let is_wanted = events.is_wanted(context, &stop, site);
        if is_wanted {
            events.describe(context, stop);
            self.stand_still();
        }
        is_wanted
    }

    /// Stays at the last stop until the watcher moves the machine on.
    #[inline(always)]
    pub fn stand_still(&mut self) {
        self.events.is_stopped = true;
        self.resume_watcher();
        self.events.is_stopped = false;
    }

    /// Raises an event that a task has announced.
    pub fn notify_announced(&mut self, event: Event, amount: u64) {
        let moment = self.context.tasks.clock() << TICK | ANNOUNCED_ORDINAL;
        self.context.tasks.ticks += 1;
        if self.events.may_want(event) {
            self.offer(self.inspect().stop_here(event, moment, amount), None);
        }
    }

    /// Raises an event that a replay need not repeat, and so takes no tick.
    pub fn notify_between(&mut self, event: Event, amount: u64) {
        if self.context.tasks.is_announcing && self.events.may_want(event) {
            self.deliver_if_wanted(
                self.inspect().stop_here(event, self.between_events(), amount),
                None,
            );
        }
    }

    /// No task can run, so no event will mark this moment for whoever waits to reach it.
    pub fn notify_idle(&mut self) -> bool {
        let now = self.between_events();
        if !self.context.tasks.is_announcing {
            return false;
        } else if self.events.next_change() <= now {
            self.intervene(self.inspect().stop_here(Event::Intervention, now, 0));
        } else if self.events.has_clause_starting_by(now) {
            self.notify_between(Event::Pause, 0);
            let moment = self.events.moment().max(now.min(self.between_events()));
            let stop = Stop { moment, ..self.events.stop() };
            self.events.set_stop(stop);
        } else {
            return false;
        }
        true
    }

    pub fn notify_end(&mut self) {
        if self.events.next_change() <= self.between_events() {
            self.intervene(self.inspect().stop_here(Event::Intervention, 0, 0));
            return;
        }
        self.events.is_stopped = false;
        self.events.clear_slots();
        self.resume_watcher();
    }

    /// A replay has come to a change that a debugger made at `here`. Announces and repeats it, unless the
    /// watcher then takes the machine elsewhere.
    #[cold]
    fn intervene(&mut self, here: Stop) -> bool {
        let moment = self.events.moment().max(self.events.next_change() - 1);
        self.events.is_displaced = false;
        self.deliver_if_wanted(
            Stop { event: Event::Intervention, moment, site_id: Stop::NO_SITE_ID, ..here },
            None,
        );
        let is_still_here = !self.events.is_displaced && self.events.next_change() != u64::MAX;
        if is_still_here {
            self.replay_change();
        }
        self.events.is_displaced = true;
        is_still_here
    }

    /// Acts on a signal from another thread, if there is one for this machine.
    pub fn heed_interrupt(&mut self) -> bool {
        if self.runtime.interrupt.peek(!0) == 0 || self.is_evaluating() {
            self.turns_ignoring_interrupt = 0;
            return false;
        }
        if self.fiber.target_count() == 0 && self.runtime.interrupt.take(Interrupt::SHOW_TASKS) != 0
        {
            self.runtime.show_tasks.get().inspect(|show| show(self));
        }
        // A watcher leaves the signal to its target, unless it seems never to get round to moving it.
        self.turns_ignoring_interrupt += 1;
        self.fiber.forget_last_request();
        let (interrupt, tasks) = (&self.runtime.interrupt, &self.context.tasks);
        if self.fiber.target_count() > 0
            && self.turns_ignoring_interrupt < PATIENCE
            && tasks.current.wait.is_none()
        {
            return false;
        }
        let (signals, catcher) =
            (interrupt.take(self.pause_signals()), tasks.all().find(|it| it.catches_faults()));
        if signals != 0 {
            self.notify_between(Event::Pause, signals.into());
        } else if self.leaves_stop_to_watcher() || interrupt.take(Interrupt::STOP) == 0 {
            return false;
        } else if let Some(number) = catcher.map(|task| task.number) {
            self.fault_task(number, FaultKind::Interrupt, "interrupted".into());
        } else {
            self.context.tasks.outcome = Some(Outcome::Interrupted);
        }
        true
    }
}

impl Machine {
    pub(super) fn between_events(&self) -> u64 {
        self.events.between_events(&self.context)
    }

    /// The signals that mean this machine should pause for its watcher.
    fn pause_signals(&self) -> u8 {
        match self.context.tasks.is_announcing && self.events.wants_pauses() {
            true if self.fiber.is_watched_from_the_top() => Interrupt::STOP | Interrupt::REQUEST,
            true => Interrupt::STOP,
            false => 0,
        }
    }

    fn leaves_stop_to_watcher(&self) -> bool {
        self.options.outlives_watcher && self.fiber.is_watched()
    }

    /// Answers a signal that came while the watcher ran, without moving.
    #[cold]
    pub(super) fn pause_at_once(&mut self) -> bool {
        if self.outcome().is_some() {
            return false;
        }
        let signals = self.runtime.interrupt.take(self.pause_signals());
        if signals == 0 {
            if !self.leaves_stop_to_watcher() && self.runtime.interrupt.take(Interrupt::STOP) != 0 {
                self.context.tasks.outcome = Some(Outcome::Interrupted);
                self.note_jump();
            }
            return false;
        }
        let inspector = self.inspect();
        let here =
            inspector.stop.unwrap_or_else(|| inspector.stop_here(Event::Pause, self.now(), 0));
        let stop =
            Stop { event: Event::Pause, amount: signals.into(), site_id: Stop::NO_SITE_ID, ..here };
        self.events.is_wanted(&self.context, &stop, None);
        self.events.describe(&mut self.context, stop);
        self.events.is_stopped = true;
        true
    }
}
