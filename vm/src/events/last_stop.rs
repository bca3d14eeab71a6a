//! The last event that was delivered.

use super::Events;
use crate::inspect::Stop;

#[derive(Default)]
pub(super) struct LastStop {
    moment: u64,
    depth: u64,
    /// The site that has the rest of it. Few stops are ever looked at, and to copy each would add an
    /// eighth to the cost of an event.
    site: Option<u32>,
    /// All of it, if no site has.
    whole: Stop,
}

impl Events {
    #[inline(always)]
    pub fn stop(&self) -> Stop {
        let LastStop { moment, depth, site, whole } = self.last;
        site.map_or(whole, |site| self.sites.stop_at(site, moment, depth))
    }

    /// The moment of that event.
    #[inline(always)]
    pub fn moment(&self) -> u64 {
        self.last.moment
    }

    #[inline(always)]
    pub fn set_stop(&mut self, stop: Stop) {
        (self.last.moment, self.last.site, self.last.whole) = (stop.moment, None, stop);
    }

    #[inline(always)]
    pub(super) fn set_stop_at(&mut self, site: u32, moment: u64, depth: u64) {
        (self.last.moment, self.last.depth, self.last.site) = (moment, depth, Some(site));
    }
}
