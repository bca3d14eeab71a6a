//! The probe: how one machine watches another.
//!
//! There is one way to move a target, [`Machine::advance`]: run until an event that a mask wants.
//! The probe filters events by the mask and decides nothing else.
//!
//! Invariants:
//! - A mask gives exactly the events that filtering the stream of all events would give.
//! - Every event has a *moment*, the same in every replay: the machine's clock, then the event's
//!   place among those at that tick. Moments only grow.
//! - Watching changes nothing that the target can see, and none of its counts.

mod arming;
mod certain;
mod changes;
mod charts;
mod counting;
mod edit;
mod entry;
mod evaluate;
mod frames;
mod glance;
mod location;
mod mask;
mod mirror;
mod point;
mod shadow;
mod slots;
mod stop;
mod surveyed;
mod traps;
mod view;

pub use evaluate::{Effects, Variable};
pub use frames::{Frame, Local, TaskView};
pub use glance::Footing;
pub use location::{Link, LocationId, Owner};
pub(crate) use mask::Clause;
pub use mirror::{MirrorKey, Part};
pub(crate) use slots::Errand;
pub(crate) use stop::Stop;
use stop::{NO_SITE_ID, Place};

use crate::code::CodeTable;
use crate::fault::FaultKind;
use crate::heap::Tracer;
use crate::interrupt::Interrupt;
use crate::tasks::Tasks;
use crate::{Machine, Outcome};
use cove_lang::event::Event;
use hashbrown::HashMap;

/// A moment is `clock << TICK | ordinal`. Ordinals are even, which leaves room for an edit between two.
const TICK: u32 = 16;

/// The ordinal of an event that the scheduler raises. Zero is for what is not part of a replay.
const RUNTIME_ORDINAL: u64 = 2;

/// How many turns a watcher may take, without moving a target, before Ctrl-C is meant for it.
const PATIENCE: u32 = 100;

#[derive(Default)]
pub(crate) struct Probe {
    masks: mask::Masks,
    /// What the watcher has asked of this machine.
    errand: Errand,
    /// What this machine last asked, and of which target; unless something has happened since that
    /// would make the same errand mean something else.
    last_errand: (Errand, *mut Machine),
    charts: charts::Charts,
    certainties: surveyed::Surveyed<certain::Certain>,
    counts: counting::Counts,
    /// Whether the task has changed since the last stop was delivered, or has been put elsewhere.
    pub has_switched: bool,
    mirrors: mirror::Mirrors,
    locations: location::Locations,
    tracking: changes::Tracking,
    /// For each variable of a prompt, by its offset: see [`Machine::add_variables`].
    bound_after: HashMap<usize, (Variable, usize)>,
    last: stop::LastStop,
    /// Whether the machine still stands at the last stop.
    pub is_stopped: bool,
    /// Changes whenever the machine moves, which expires its frames.
    epoch: u64,
    /// Set when the watcher has changed where the machine is, so that a trap must not just go on.
    is_displaced: bool,
    /// A return to a depth below this one must go through the scheduler.
    pub wake_below: u64,
    /// During an evaluation, the program's own tasks; otherwise a spare set for the next one.
    other_tasks: Option<Box<Tasks>>,
    is_evaluating: bool,
    /// Unless it is only a glance.
    evaluation: Option<evaluate::Progress>,
    turns_ignoring_interrupt: u32,
}

impl Probe {
    /// The watcher has put the machine somewhere else.
    pub fn moved(&mut self) {
        self.move_on();
        self.changed();
        (self.is_displaced, self.has_switched, self.is_stopped) = (true, true, false);
    }

    /// The watcher has written to the machine.
    pub fn changed(&mut self) {
        self.forget_last_errand();
        self.tracking.forget();
    }

    /// The run is to start from nothing.
    pub fn start_again(&mut self) {
        self.set_stop(Stop::default());
        self.counts = Default::default();
    }

    /// Whether what was worked out for this edition of the mask is all that a trap need know.
    #[inline(always)]
    fn is_as_surveyed(&self, edition: u64) -> bool {
        edition == self.masks.edition && !(self.is_evaluating | self.is_displaced)
    }

    pub fn forget_last_errand(&mut self) {
        self.last_errand = Default::default();
    }

    #[inline(always)]
    fn move_on(&mut self) {
        self.epoch += 1;
        self.mirrors.expire();
    }

    pub fn trace(&mut self, code: &CodeTable, tracer: &mut Tracer) {
        self.mirrors.trace(tracer);
        self.tracking.trace(tracer);
        if let Some(tasks) = self.other_tasks.as_mut().filter(|_| self.evaluation.is_some()) {
            tasks.trace(code, tracer);
        }
    }
}

impl Machine {
    /// The tags of the clauses that wanted the last event, if there were several.
    pub fn matched(&self) -> &[i64] {
        &self.probe.masks.matched
    }

    pub fn epoch(&self) -> u64 {
        self.probe.epoch
    }

    /// The moment of the last event or, between events, of the present tick.
    pub fn now(&self) -> u64 {
        if self.probe.is_stopped { self.probe.moment() } else { self.between_events() }
    }

    pub(crate) fn next_change(&self) -> u64 {
        self.probe.masks.next_change
    }

    pub(crate) fn between_events(&self) -> u64 {
        (self.state.tasks.clock() << TICK).max(self.probe.moment())
    }

    #[inline]
    pub(crate) fn is_announcing(&self) -> bool {
        (self.is_watched() || self.history.is_recording()) && !self.is_evaluating()
    }

    /// Has the scheduler raise an event about the current task, before anything else happens.
    pub(crate) fn announce(&mut self, event: Event, amount: u64) {
        if self.is_announcing() {
            self.state.tasks.announcements.push_back((event, amount));
            self.state.tasks.attention = true;
        }
    }

    pub(crate) fn notify_runtime(&mut self, event: Event, amount: u64) {
        let moment = self.state.tasks.clock() << TICK | RUNTIME_ORDINAL;
        self.state.tasks.ticks += 1;
        if self.probe.masks.kinds & event.bit() != 0 {
            self.offer(self.stop_here(event, moment, amount), None);
        }
    }

    /// Raises an event that a replay need not repeat, and so takes no tick.
    pub(crate) fn notify_between(&mut self, event: Event, amount: u64) {
        if self.is_announcing() && self.probe.masks.kinds & event.bit() != 0 {
            let stop = self.stop_here(event, self.between_events(), amount);
            if self.is_wanted(&stop, None) {
                self.deliver(stop);
            }
        }
    }

    /// No task can run, so no event will mark this moment for whoever waits to reach it.
    pub(crate) fn notify_idle(&mut self) -> bool {
        let (masks, now) = (&self.probe.masks, self.between_events());
        if !self.is_announcing() {
            return false;
        }
        if masks.next_change <= now {
            self.intervene(self.stop_here(Event::Intervention, now, 0));
        } else if masks.clauses.iter().any(|it| it.is_reached_between(self.probe.moment(), now)) {
            self.notify_between(Event::Pause, 0);
            let moment = self.probe.moment().max(now.min(self.between_events()));
            self.probe.set_stop(Stop { moment, ..self.probe.stop() });
        } else {
            return false;
        }
        true
    }

    pub(crate) fn notify_end(&mut self) {
        if self.probe.masks.next_change <= self.between_events() {
            self.intervene(self.stop_here(Event::Intervention, 0, 0));
            return;
        }
        self.probe.is_stopped = false;
        self.clear_slots();
        self.resume_watcher();
    }

    fn stop_here(&self, event: Event, moment: u64, amount: u64) -> Stop {
        let (place, depth) = self.place_of_event(event);
        Stop { event, moment, amount, place, depth, ..Stop::default() }
    }

    /// A replay has come to a change that a debugger made at `here`. Announces and repeats it, unless the
    /// watcher then takes the machine elsewhere.
    #[cold]
    fn intervene(&mut self, here: Stop) -> bool {
        let moment = self.probe.moment().max(self.next_change() - 1);
        let stop = Stop { event: Event::Intervention, moment, site_id: NO_SITE_ID, ..here };
        self.probe.is_displaced = false;
        if self.is_wanted(&stop, None) {
            self.deliver(stop);
        }
        let is_still_here = !self.probe.is_displaced && self.next_change() != u64::MAX;
        if is_still_here {
            self.keeping_track(Machine::replay_change);
        }
        self.probe.is_displaced = true;
        is_still_here
    }

    /// Delivers an event of the run if it is wanted. `mark` is where a trap found it.
    #[inline(always)]
    fn offer(&mut self, mut stop: Stop, mark: Option<u32>) -> bool {
        if stop.moment >= self.probe.masks.next_change {
            if !self.intervene(stop) || stop.moment != self.probe.moment() {
                return true;
            }
            stop = Stop { event: stop.event, amount: stop.amount, ..self.probe.stop() };
        }
        let is_wanted = self.is_wanted(&stop, mark);
        if is_wanted {
            self.deliver(stop);
        }
        is_wanted
    }

    #[inline(always)]
    fn deliver(&mut self, stop: Stop) {
        self.describe(stop);
        self.stand_still();
    }

    /// Makes it the last stop, and describes it in the slots.
    #[inline(always)]
    fn describe(&mut self, stop: Stop) {
        self.probe.set_stop(stop);
        self.probe.has_switched = false;
        let fixed = stop.fixed_slots(&self.probe.masks.matched);
        self.fill_slots(stop.moment, stop.depth, self.state.tasks.current.is_running(), &fixed);
    }

    /// Stays at the last stop until the watcher moves the machine on.
    #[inline(always)]
    fn stand_still(&mut self) {
        self.probe.is_stopped = true;
        self.resume_watcher();
        self.probe.is_stopped = false;
    }

    /// The signals that mean this machine should pause for its watcher.
    fn pause_signals(&self) -> u8 {
        let is_wanted =
            self.is_announcing() && self.probe.masks.clauses.iter().any(Clause::wants_pauses);
        match is_wanted {
            true if self.is_watched_from_the_top() => Interrupt::STOP | Interrupt::REQUEST,
            true => Interrupt::STOP,
            false => 0,
        }
    }

    /// Answers a signal that came while the watcher ran, without moving.
    #[cold]
    fn pause_at_once(&mut self) -> bool {
        if self.outcome().is_some() {
            return false;
        }
        let signals = self.interrupt.take(self.pause_signals());
        if signals == 0 {
            if self.interrupt.take(Interrupt::STOP) != 0 {
                self.state.tasks.outcome = Some(Outcome::Interrupted);
                self.probe.moved();
            }
            return false;
        }
        let here = if self.probe.is_stopped {
            self.probe.stop()
        } else {
            self.stop_here(Event::Pause, self.now(), 0)
        };
        let stop =
            Stop { event: Event::Pause, amount: signals.into(), site_id: NO_SITE_ID, ..here };
        self.is_wanted(&stop, None);
        self.describe(stop);
        self.probe.is_stopped = true;
        true
    }

    /// Acts on a signal from another thread, if there is one for this machine.
    pub(crate) fn heed_interrupt(&mut self) -> bool {
        let interrupt = &self.interrupt;
        if interrupt.peek(!0) == 0 || self.is_evaluating() {
            self.probe.turns_ignoring_interrupt = 0;
            return false;
        }
        // A watcher leaves the signal to its target, unless it seems never to get round to moving it.
        self.probe.turns_ignoring_interrupt += 1;
        self.probe.forget_last_errand();
        let is_waiting = self.state.tasks.current.wait.is_some();
        if self.target_count() > 0 && self.probe.turns_ignoring_interrupt < PATIENCE && !is_waiting
        {
            return false;
        }
        let signals = interrupt.take(self.pause_signals());
        if signals != 0 {
            self.notify_between(Event::Pause, signals.into());
        } else if interrupt.take(Interrupt::STOP) == 0 {
            return false;
        } else if let Some(number) = self.task_that_catches_faults() {
            self.fault_task(number, FaultKind::Interrupt, "interrupted".into());
        } else {
            self.state.tasks.outcome = Some(Outcome::Interrupted);
        }
        true
    }

    fn task_that_catches_faults(&self) -> Option<u64> {
        let tasks = &self.state.tasks;
        tasks
            .numbers()
            .into_iter()
            .find(|&number| tasks.get(number).is_some_and(|task| task.catches_faults()))
    }
}
