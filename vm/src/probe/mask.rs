//! Masks: which events a watcher wants.
//!
//! A mask is a list of clauses, and wants an event if any clause does. A clause is tested twice: what
//! is known before the run ([`Clause::covers`]) decides where traps go, and the rest is tested when
//! one is hit.

use super::charts::Mark;
use super::{LocationId, Place, Stop, TICK};
use crate::Machine;
use crate::heap::Object;
use cove_lang::event::Event;

/// The words of a `std.monitor.Clause`. A narrowing that is negative is not in force.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Clause {
    /// A bit for each [`Event`].
    pub(super) kinds: u64,
    pub(super) routine: i64,
    /// With `first` and `last`: the event's span starts between these offsets of this source.
    pub(super) source: i64,
    pub(super) first: i64,
    pub(super) last: i64,
    pub(super) task: i64,
    /// With `depth`, one activation. With `low`, where a variable lives.
    pub(super) code: i64,
    pub(super) depth: i64,
    /// The event's value overlaps these offsets of the task's stack.
    pub(super) low: i64,
    pub(super) high: i64,
    /// Where the frame that has those words starts, if that is known.
    pub(super) base: i64,
    /// The event's value is the object with this serial.
    pub(super) serial: i64,
    pub(super) amount: i64,
    /// The event's value has this type.
    pub(super) subject: i64,
    /// The event changes this location.
    pub(super) location: i64,
    /// The event is earlier than this.
    pub(super) until: u64,
    /// The event is no earlier than this.
    pub(super) moment: i64,
    pub(super) skips_library: u64,
    /// Each site gives its first event only.
    pub(super) once: u64,
    /// See [`super::counting`].
    pub(super) counts: u64,
    pub(super) tag: i64,
}

impl Clause {
    pub const WORDS: usize = size_of::<Clause>() / 8;

    pub fn from_words(words: &[u64]) -> &[Clause] {
        // SAFETY: a clause is nothing but words, of any value.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len() / Clause::WORDS) }
    }

    pub(super) fn of(kinds: u64) -> Clause {
        let unlimited = Clause::from_words(&[!0; Clause::WORDS])[0];
        Clause { kinds, skips_library: 0, once: 0, counts: 0, tag: 0, ..unlimited }
    }

    #[inline(always)]
    fn admits(&self, place: &Place) -> bool {
        (self.routine < 0 || self.routine == place.routine.into())
            && (self.source < 0
                || self.source == place.span.source.0.into()
                    && (self.first..=self.last).contains(&place.span.start.into()))
            && (self.depth < 0 || self.code == place.code.into())
            && (self.skips_library == 0 || !place.is_library)
    }

    /// Whether an event at this mark could ever be wanted.
    pub(super) fn covers(&self, mark: &Mark) -> bool {
        self.kinds & mark.bit != 0
            && (mark.is_hidden || self.admits(&mark.place))
            && self.could_be_variable_of(mark)
            && (self.amount < 0 || !mark.is_self_contained() || self.amount == mark.amount.into())
            && (self.subject < 0 || mark.subject.is_some_and(|ty| self.subject == ty.0.into()))
            && (self.once == 0 || !mark.is_spent)
    }

    /// A frame writes directly only to its own variables, and those are at known slots.
    fn could_be_variable_of(&self, mark: &Mark) -> bool {
        let Some(slots) = mark.slots.as_ref().filter(|_| self.base >= 0) else { return true };
        let (start, end) = (self.base + i64::from(slots.start), self.base + i64::from(slots.end));
        self.code == mark.place.code.into() && start < self.high && self.low < end
    }

    /// Whether it covers every mark of its kinds in the code that it applies to at all.
    pub(super) fn is_broad(&self) -> bool {
        self.routine < 0
            && self.source < 0
            && self.low < 0
            && self.amount < 0
            && self.subject < 0
            && self.skips_library == 0
            && self.once == 0
    }

    /// Whether it wants every event at a mark that it covers.
    pub(super) fn is_unconditional(&self) -> bool {
        self.task.max(self.depth).max(self.low).max(self.serial).max(self.moment) < 0
            && self.until == u64::MAX
            && self.location < 0
            && self.once == 0
    }

    pub(super) fn wants_pauses(&self) -> bool {
        self.kinds & Event::Pause.bit() != 0 && self.moment < 0
    }

    pub(super) fn is_reached_between(&self, last: u64, now: u64) -> bool {
        self.moment > last as i64 && self.moment <= now as i64
    }
}

pub(super) struct Masks {
    /// The watcher's.
    requested: Vec<Clause>,
    /// Those that decide where traps go: the watcher's that are not over, with the writes that could
    /// change a location in place of that, and one that looks out for `next_change`.
    pub clauses: Vec<Clause>,
    /// Changes whenever what they cover does.
    pub edition: u64,
    /// All that any clause wants.
    pub kinds: u64,
    /// The moment at which a debugger once changed the run that is now being replayed.
    pub next_change: u64,
    /// Clauses that start later than this moment are not armed yet.
    pub horizon: i64,
    /// The first moment at which one of those starts.
    soonest: i64,
    /// The first moment at which one of `clauses` is over.
    expiry: u64,
    /// Whether a trap has been lifted that a clause will want again, in its own task or frame.
    pub has_dormant: bool,
    pub matched: Vec<i64>,
}

impl Default for Masks {
    fn default() -> Masks {
        Masks {
            clauses: Vec::new(),
            requested: Vec::new(),
            edition: 1,
            kinds: 0,
            next_change: u64::MAX,
            horizon: 0,
            soonest: i64::MAX,
            expiry: u64::MAX,
            has_dormant: false,
            matched: Vec::new(),
        }
    }
}

impl Masks {
    pub fn locations(&self) -> Vec<LocationId> {
        let named = self.clauses.iter().filter_map(|it| it.location.try_into().ok());
        named.map(LocationId).collect()
    }

    /// The clauses that cover a mark, of those that are armed.
    pub fn covering(&self, mark: &Mark) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|it| it.moment <= self.horizon && it.covers(mark))
    }
}

impl Machine {
    /// Costs nothing for the clauses that the last mask had too. Traps that no clause wants any
    /// more are left to lift themselves when they are next hit.
    pub(super) fn watch_for(&mut self, mask: &[Clause]) {
        if self.probe.masks.requested != mask {
            self.probe.masks.requested = mask.to_vec();
            self.refresh_mask();
        }
        self.update_tracking();
    }

    pub(crate) fn unwatch(&mut self) {
        self.watch_for(&[]);
    }

    fn refresh_mask(&mut self) {
        let (horizon, now, mut clauses) =
            (self.horizon(), self.state.tasks.clock() << TICK, Vec::new());
        for clause in self.probe.masks.requested.iter().filter(|it| it.until > now) {
            match clause.location {
                ..0 => clauses.push(*clause),
                _ => clauses.extend(self.clauses_to_track(clause)),
            }
        }
        let masks = &mut self.probe.masks;
        let change = i64::try_from(masks.next_change).ok();
        clauses.extend(change.map(|moment| Clause { moment, ..Clause::of(!0) }));
        let (old, old_horizon) = (std::mem::replace(&mut masks.clauses, clauses), masks.horizon);
        masks.edition += 1;
        masks.expiry = masks.clauses.iter().map(|it| it.until).min().unwrap_or(u64::MAX);
        masks.kinds = masks.clauses.iter().fold(0, |kinds, clause| kinds | clause.kinds);
        masks.horizon = horizon;
        masks.soonest = masks
            .clauses
            .iter()
            .map(|it| it.moment)
            .filter(|&it| it > horizon)
            .min()
            .unwrap_or(i64::MAX);
        for index in 0..masks.clauses.len() {
            let clause = self.probe.masks.clauses[index];
            let was_armed = clause.moment <= old_horizon && old.contains(&clause);
            if clause.moment <= horizon && !was_armed {
                self.arm(&clause);
            }
        }
    }

    /// The last moment that the dispatch loop could reach without coming back to the scheduler.
    fn horizon(&self) -> i64 {
        let tasks = &self.state.tasks;
        (tasks.clock() as i64 + tasks.fuel.max(0) + self.code.longest as i64 + 2) << TICK
    }

    /// The machine has been put at another point of its history.
    pub(crate) fn expect_change(&mut self, moment: Option<u64>) {
        self.probe.masks.next_change = moment.unwrap_or(u64::MAX);
        self.refresh_mask();
        self.wake_dormant();
    }

    /// Before the dispatch loop is entered, arms the clauses that could be wanted before it is left.
    pub(crate) fn arm_what_is_near(&mut self) {
        if !self.is_announcing() {
            return;
        }
        let masks = &self.probe.masks;
        if masks.soonest <= self.horizon() || masks.expiry <= self.state.tasks.clock() << TICK {
            self.refresh_mask();
            self.update_tracking();
        }
        let (masks, task) = (&self.probe.masks, &self.state.tasks.current);
        // Even if its frame is not on top: a trap that another task has lifted set no `wake_below`.
        let is_ours = |it: &Clause| it.task == task.number as i64;
        if masks.has_dormant && masks.clauses.iter().any(is_ours)
            || task.depth < self.probe.wake_below
        {
            self.wake_dormant();
        }
    }

    fn wake_dormant(&mut self) {
        (self.probe.masks.has_dormant, self.probe.wake_below) = (false, 0);
        for index in 0..self.probe.masks.clauses.len() {
            let clause = self.probe.masks.clauses[index];
            if (clause.task >= 0 || clause.depth >= 0) && clause.moment <= self.probe.masks.horizon
            {
                self.arm(&clause);
            }
        }
    }

    /// Also notes the tags of the clauses that want it.
    #[inline(always)]
    pub(super) fn is_wanted(&mut self, stop: &Stop, mark: Option<u32>) -> bool {
        self.probe.masks.matched.clear();
        let (task, mut is_news) = (self.state.tasks.current.number as i64, None);
        for index in 0..self.probe.masks.requested.len() {
            let clause = &self.probe.masks.requested[index];
            let is_wanted = clause.kinds & stop.event.bit() != 0
                && clause.admits(&stop.place)
                && (clause.task < 0 || clause.task == task)
                && (clause.depth < 0 || clause.depth == stop.depth as i64)
                && (clause.amount < 0 || clause.amount == stop.amount as i64)
                && clause.moment <= stop.moment as i64
                && stop.moment < clause.until
                && (clause.location < 0
                    || self
                        .probe
                        .tracking
                        .has_changed(LocationId(clause.location as usize), stop.moment))
                && (clause.low < 0 && clause.serial < 0 || self.concerns(clause, stop));
            let (tag, once, counts) = (clause.tag, clause.once != 0, clause.counts != 0);
            if is_wanted
                && !(once && mark.is_some_and(|mark| self.probe.charts.spend(mark)))
                && (!counts || *is_news.get_or_insert_with(|| self.probe.count(stop)))
            {
                self.probe.masks.matched.push(tag);
            }
        }
        !self.probe.masks.matched.is_empty()
    }

    /// Whether the event's value is the clause's variable or object.
    #[inline(never)]
    fn concerns(&self, clause: &Clause, stop: &Stop) -> bool {
        let Some(subject) = self.subject_of(stop) else {
            let unlocked = Object::at(self.state.tasks.current.unlocked);
            return stop.event == Event::Unlock && unlocked.serial() == Some(clause.serial as u64);
        };
        if clause.serial >= 0 {
            return self.serial_of(subject) == Some(clause.serial as u64);
        }
        let width = self.layouts.get(subject.ty).words as usize;
        self.address_of(subject)
            .is_some_and(|at| (at as i64) < clause.high && clause.low < (at + width) as i64)
    }
}

impl Clause {
    /// Whether it wants nothing until another task runs, or the frame at `depth` has returned.
    pub(super) fn is_dormant(&self, task: u64, depth: u64) -> bool {
        self.task >= 0 && self.task != task as i64 || self.depth >= 0 && depth as i64 >= self.depth
    }
}
