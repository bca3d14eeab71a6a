//! Counted events: those that a clause wants added up by site, and delivered only when they are news.
//!
//! One is news if it is the first at its site, or may be in another task, function or depth than the
//! last stop. So a watcher knows of every site, and of where each instruction ran, at a few events
//! for each call.

use super::Probe;
use super::stop::{NO_SITE_ID, Stop};
use super::surveyed::{Entry, Surveyed};
use crate::Machine;
use crate::dispatch::Handler;

#[derive(Default)]
pub(super) struct Counts {
    by_site: Vec<u64>,
    shortcuts: Surveyed<Shortcut>,
}

/// For an instruction whose own event is counted every time, and is its last.
#[derive(Clone, Copy)]
struct Shortcut {
    plain: Handler,
    site_id: u32,
    routine: u32,
    /// Within its frame.
    depth: u64,
}

impl Probe {
    /// Counts an event, and tells whether it is news.
    pub(super) fn count(&mut self, stop: &Stop) -> bool {
        if stop.site_id == NO_SITE_ID {
            return true;
        }
        let count = crate::code::at(&mut self.counts.by_site, stop.site_id);
        *count += 1;
        *count == 1 || !self.is_where_it_stopped(stop.place.routine, stop.depth)
    }

    #[inline(always)]
    fn is_where_it_stopped(&self, routine: u32, depth: u64) -> bool {
        let last = self.stop();
        !self.has_switched && (last.place.routine, last.depth) == (routine, depth)
    }

    pub(super) fn add_shortcut(&mut self, id: u32, mark: u32) {
        let Stop { site_id, place, .. } = self.charts.stop_at(mark, 0, 0);
        let shortcut = Shortcut {
            plain: self.charts.posts[id as usize].plain,
            site_id,
            routine: place.routine,
            depth: self.charts.marks[mark as usize].depth.into(),
        };
        self.counts.shortcuts.set(id, self.masks.edition, shortcut);
    }
}

impl Machine {
    /// How many events have been counted at a site.
    pub fn count_at(&self, site_id: usize) -> u64 {
        self.probe.counts.by_site.get(site_id).copied().unwrap_or(0)
    }

    /// Counts the instruction with this id and gives its own handler, unless there is more to do.
    #[inline(always)]
    pub(crate) fn count_quietly(&mut self, id: u32, depth: u64) -> Option<Handler> {
        let probe = &mut self.probe;
        let Entry { edition, finding: shortcut } = *probe.counts.shortcuts.get(id)?;
        let is_quiet = probe.is_as_surveyed(edition)
            && probe.is_where_it_stopped(shortcut.routine, depth + shortcut.depth);
        let count = probe.counts.by_site.get_mut(shortcut.site_id as usize)?;
        (is_quiet && *count > 0).then(|| {
            *count += 1;
            shortcut.plain
        })
    }
}
