//! Masks: which events a watcher wants. A mask is a list of clauses, and wants an event if any does.

use super::sites::{DETOUR, Site};
use super::{Clause, Events};
use crate::context::Context;
use crate::heap::Object;
use crate::inspect::{Inspector, LocationId, Stop, TICK};
use cove_lang::event::Event;

pub(super) struct Masks {
    /// The watcher's.
    requested: Vec<Clause>,
    /// Those that decide where traps go. They are the watcher's, less those that are over. One that names
    /// a location is replaced by the writes that could change it, and one is added for `next_change`.
    pub clauses: Vec<Clause>,
    /// Changes whenever what they cover does.
    pub generation: u64,
    /// All that any clause wants.
    kinds: u64,
    /// The moment at which a debugger once changed the run that is now being replayed.
    pub next_change: u64,
    /// Clauses that start later than this moment are not armed yet.
    pub horizon: i64,
    /// The first moment at which one of those starts.
    soonest: i64,
    /// The first moment at which one of `clauses` is over.
    expiry: u64,
    /// The locations whose root objects exist, so that `clauses` need not wait for them to be made.
    pub born: Vec<LocationId>,
    /// Whether a trap has been lifted that a clause will want again, in its own task or frame.
    pub has_dormant: bool,
    /// The tags of the clauses that wanted the last event.
    pub matched: Vec<i64>,
}

impl Default for Masks {
    fn default() -> Masks {
        Masks {
            clauses: Vec::new(),
            requested: Vec::new(),
            generation: 1,
            kinds: 0,
            next_change: u64::MAX,
            horizon: 0,
            soonest: i64::MAX,
            expiry: u64::MAX,
            born: Vec::new(),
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

    /// The clauses that cover a site, of those that are armed.
    pub fn covering(&self, site: &Site) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|it| it.moment <= self.horizon && it.covers(site))
    }

    /// Whether a trap has something to do at a site.
    pub fn covers(&self, site: &Site) -> bool {
        site.bit == DETOUR || self.covering(site).next().is_some()
    }

    /// Has `clauses` worked out again before the next slice.
    pub fn expire(&mut self) {
        self.expiry = 0;
    }
}

/// The last moment that the dispatch loop could reach without coming back to the scheduler.
fn horizon(context: &Context) -> i64 {
    let tasks = &context.tasks;
    (tasks.clock() as i64 + tasks.fuel.max(0) + context.code.longest as i64 + 2) << TICK
}

impl Events {
    /// Costs nothing for the clauses that the last mask had too. Traps that no clause wants any
    /// more are left to lift themselves when they are next hit.
    pub fn watch_for(&mut self, context: &Context, mask: &[Clause]) {
        if self.masks.requested != mask {
            self.masks.requested = mask.to_vec();
            self.refresh_mask(context);
        }
        self.update_tracking(context);
    }

    pub fn may_want(&self, event: Event) -> bool {
        self.masks.kinds & event.bit() != 0
    }

    pub fn wants_pauses(&self) -> bool {
        self.masks.clauses.iter().any(Clause::wants_pauses)
    }

    /// Whether some clause starts after the last event, and no later than `now`.
    pub fn has_clause_starting_by(&self, now: u64) -> bool {
        self.masks.clauses.iter().any(|it| it.is_reached_between(self.moment(), now))
    }

    pub fn matched(&self) -> &[i64] {
        &self.masks.matched
    }

    /// The moment of the next change that a replay must repeat, or else the greatest number.
    pub fn next_change(&self) -> u64 {
        self.masks.next_change
    }

    /// The machine has been put at another point of its history.
    pub fn expect_change(&mut self, context: &mut Context, moment: Option<u64>) {
        self.masks.next_change = moment.unwrap_or(u64::MAX);
        self.refresh_mask(context);
        self.wake_dormant(context);
    }

    pub(super) fn refresh_mask(&mut self, context: &Context) {
        let (horizon, now, mut clauses) =
            (horizon(context), context.tasks.clock() << TICK, Vec::new());
        self.masks.born = self.tracking.born().collect();
        for clause in self.masks.requested.iter().filter(|it| it.until > now) {
            match clause.location {
                ..0 => clauses.push(*clause),
                _ => clauses.extend(self.clauses_to_track(context, clause)),
            }
        }
        let masks = &mut self.masks;
        let change = i64::try_from(masks.next_change).ok();
        clauses.extend(change.map(|moment| Clause { moment, ..Clause::of(!0) }));
        let (old, old_horizon) = (std::mem::replace(&mut masks.clauses, clauses), masks.horizon);
        masks.generation += 1;
        masks.expiry = masks.clauses.iter().map(|it| it.until).min().unwrap_or(u64::MAX);
        masks.kinds = masks.clauses.iter().fold(0, |kinds, clause| kinds | clause.kinds);
        masks.horizon = horizon;
        let later = masks.clauses.iter().map(|it| it.moment).filter(|&it| it > horizon);
        masks.soonest = later.min().unwrap_or(i64::MAX);
        for clause in masks.clauses.iter().filter(|it| it.moment <= horizon) {
            if clause.moment > old_horizon || !old.contains(clause) {
                self.sites.arm(&context.code, clause);
            }
        }
    }

    /// Before the dispatch loop is entered, arms the clauses that could be wanted before it is left.
    pub fn arm_what_is_near(&mut self, context: &mut Context) {
        if self.masks.soonest <= horizon(context)
            || self.masks.expiry <= context.tasks.clock() << TICK
        {
            self.refresh_mask(context);
            self.update_tracking(context);
        }
        let task = &context.tasks.current;
        // Even if its frame is not on top: a trap that another task has lifted set no `wake_below`.
        let is_ours = |it: &Clause| it.task == task.number as i64;
        if self.masks.has_dormant && self.masks.clauses.iter().any(is_ours)
            || task.depth < context.wake_below
        {
            self.wake_dormant(context);
        }
    }

    fn wake_dormant(&mut self, context: &mut Context) {
        (self.masks.has_dormant, context.wake_below) = (false, 0);
        for clause in &self.masks.clauses {
            if (clause.task >= 0 || clause.depth >= 0) && clause.moment <= self.masks.horizon {
                self.sites.arm(&context.code, clause);
            }
        }
    }

    /// Also notes the tags of the clauses that want it. `site` is where a trap found it.
    #[inline(always)]
    pub fn is_wanted(&mut self, context: &Context, stop: &Stop, site: Option<u32>) -> bool {
        self.masks.matched.clear();
        let (task, mut is_news) = (context.tasks.current.number as i64, None);
        for index in 0..self.masks.requested.len() {
            let clause = &self.masks.requested[index];
            let is_wanted = clause.kinds & stop.event.bit() != 0
                && clause.admits(&stop.place)
                && (clause.task < 0 || clause.task == task)
                && (clause.depth < 0 || clause.depth == stop.depth as i64)
                && (clause.amount < 0 || clause.amount == stop.amount as i64)
                && clause.moment <= stop.moment as i64
                && stop.moment < clause.until
                && (clause.location < 0
                    || self
                        .tracking
                        .has_changed(LocationId(clause.location as usize), stop.moment))
                && (clause.low < 0 && clause.serial < 0
                    || concerns(&self.inspect(context).at(*stop), clause));
            let (tag, once, counts) = (clause.tag, clause.once != 0, clause.counts != 0);
            if is_wanted
                && !(once && site.is_some_and(|site| self.sites.spend(site)))
                && (!counts || *is_news.get_or_insert_with(|| self.count(context, stop)))
            {
                self.masks.matched.push(tag);
            }
        }
        !self.masks.matched.is_empty()
    }
}

/// Whether the event's value is the clause's variable or object.
#[inline(never)]
fn concerns(at: &Inspector, clause: &Clause) -> bool {
    let has_serial = |object: Object| object.serial() == Some(clause.serial as u64);
    let Some(subject) = at.subject() else {
        let is_unlock = at.stop.is_some_and(|it| it.event == Event::Unlock);
        return is_unlock && has_serial(Object::at(at.context.tasks.current.unlocked));
    };
    if clause.serial >= 0 {
        return at.subject_object().is_some_and(has_serial);
    }
    let width = at.width_of(subject.ty);
    at.subject_address()
        .is_some_and(|at| (at as i64) < clause.high && clause.low < (at + width) as i64)
}
