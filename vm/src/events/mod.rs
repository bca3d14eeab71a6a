//! Which events a watcher wants, and finding them as the program runs.
//!
//! An instruction whose events may be wanted is *armed*: its handler is a trap. This module says where
//! traps go, and whether the event at one is wanted. It filters by the mask and decides nothing else.
//! Passing control to the watcher is the machine's business.
//!
//! Invariants:
//! - A mask gives exactly the events that filtering the stream of all events would give.
//! - Every event has a *moment*, the same in every replay: the machine's clock, then the event's
//!   place among those at that tick. Moments only grow.
//! - Watching changes nothing that the target can see, and none of its counts.

mod arming;
mod cache;
mod changes;
mod clause;
mod counting;
mod fast_path;
mod finding;
mod last_stop;
mod mask;
mod shadow;
mod sites;
mod slots;
mod write_filter;

pub(crate) use clause::Clause;
pub(crate) use finding::{Finding, Step};
pub(crate) use slots::{Request, slots_fit};

use crate::context::Context;
use crate::heap::Tracer;
use crate::inspect::{Inspector, LocationId, Locations, Stop, TICK};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The low bits of an epoch count a machine's moves, and the rest number the machine.
const MOVE_BITS: u32 = 44;

pub(crate) struct Events {
    masks: mask::Masks,
    /// What the watcher has asked of this machine.
    pub request: Request,
    sites: sites::SiteTable,
    fast_paths: cache::Cache<fast_path::FastPath>,
    write_filters: cache::Cache<write_filter::WriteFilter>,
    counts: counting::Counts,
    /// The places that a mask can name.
    pub locations: Locations,
    tracking: changes::Tracking,
    last: last_stop::LastStop,
    /// Whether the machine still stands at the last stop.
    pub is_stopped: bool,
    /// Set when the watcher has changed where the machine is, so that a trap must not just go on.
    pub is_displaced: bool,
    /// Changes whenever the machine moves, which expires its frames.
    epoch: u64,
}

impl Events {
    pub fn new() -> Events {
        static MACHINES: AtomicU64 = AtomicU64::new(0);
        Events {
            masks: Default::default(),
            request: Request::default(),
            sites: Default::default(),
            fast_paths: Default::default(),
            write_filters: Default::default(),
            counts: Default::default(),
            locations: Locations::default(),
            tracking: Default::default(),
            last: Default::default(),
            is_stopped: false,
            is_displaced: false,
            epoch: MACHINES.fetch_add(1, Relaxed) << MOVE_BITS,
        }
    }

    #[inline]
    pub fn inspect<'a>(&self, context: &'a Context) -> Inspector<'a> {
        let stop = (self.is_stopped && !context.is_evaluating).then(|| self.stop());
        Inspector { context, stop, moment: self.moment(), epoch: self.epoch }
    }

    #[inline]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Differs from that of any other machine.
    #[inline]
    pub fn machine_id(&self) -> u64 {
        self.epoch >> MOVE_BITS
    }

    /// The machine is about to move.
    #[inline(always)]
    pub fn next_epoch(&mut self) {
        self.epoch += 1;
    }

    /// The moment of the last event or, between events, of the present tick.
    pub fn now(&self, context: &Context) -> u64 {
        if self.is_stopped { self.moment() } else { self.between_events(context) }
    }

    pub fn between_events(&self, context: &Context) -> u64 {
        (context.tasks.clock() << TICK).max(self.moment())
    }

    /// The watcher has written to the machine, or put it somewhere else.
    pub fn forget_values(&mut self) {
        self.tracking.forget();
    }

    /// The run is to start from nothing.
    pub fn start_again(&mut self) {
        self.set_stop(Stop::default());
        self.counts = Default::default();
    }

    /// The root objects of the locations that the mask names.
    pub fn known_roots(&self) -> Vec<(LocationId, u64)> {
        self.tracking.roots().collect()
    }

    pub fn trace(&mut self, tracer: &mut Tracer) {
        self.tracking.trace(tracer);
    }

    /// Whether what was worked out for this generation of the mask is all that a trap need know.
    #[inline(always)]
    pub fn is_unchanged_since(&self, generation: u64, context: &Context) -> bool {
        generation == self.masks.generation && !(context.is_evaluating | self.is_displaced)
    }
}
