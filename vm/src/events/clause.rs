//! Clauses: the tests that a mask is made of.
//!
//! A clause is tested twice. What is known before the run ([`Clause::covers`]) decides where traps go,
//! and the rest is tested when one is hit.

use super::sites::Site;
use crate::codec::flat;
use crate::inspect::Place;
use cove_lang::event::Event;

flat! {
    /// The words of a `std.monitor.Clause`. A narrowing that is negative is not in force.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Clause {
        /// A bit for each [`Event`].
        pub(super) kinds: u64,
        pub(super) function: i64,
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
    pub(super) fn admits(&self, place: &Place) -> bool {
        (self.function < 0 || self.function == place.routine.into())
            && (self.source < 0
                || self.source == place.span.source.0.into()
                    && (self.first..=self.last).contains(&place.span.start.into()))
            && (self.depth < 0 || self.code == place.code.into())
            && (self.skips_library == 0 || !place.is_library)
    }

    /// Whether an event at this site could ever be wanted.
    pub(super) fn covers(&self, site: &Site) -> bool {
        self.kinds & site.bit != 0
            && (site.is_hidden || self.admits(&site.place))
            && self.could_be_variable_of(site)
            && (self.amount < 0 || !site.is_self_contained() || self.amount == site.amount.into())
            && (self.subject < 0 || site.subject.is_some_and(|ty| self.subject == ty.0.into()))
            && (self.once == 0 || !site.is_spent)
    }

    /// A frame writes directly only to its own variables, and those are at known slots.
    fn could_be_variable_of(&self, site: &Site) -> bool {
        let Some(slots) = site.slots.as_ref().filter(|_| self.base >= 0) else { return true };
        let (start, end) = (self.base + i64::from(slots.start), self.base + i64::from(slots.end));
        self.code == site.place.code.into() && start < self.high && self.low < end
    }

    /// Whether it covers every site of its kinds in the code that it applies to at all.
    pub(super) fn is_broad(&self) -> bool {
        self.function < 0
            && self.source < 0
            && self.low < 0
            && self.amount < 0
            && self.subject < 0
            && self.skips_library == 0
            && self.once == 0
    }

    /// Whether it wants every event at a site that it covers.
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

    /// Whether it wants nothing until another task runs, or the frame at `depth` has returned.
    pub(super) fn is_dormant(&self, task: u64, depth: u64) -> bool {
        self.task >= 0 && self.task != task as i64 || self.depth >= 0 && depth as i64 >= self.depth
    }
}
