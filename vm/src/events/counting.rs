//! Counted events: those that a clause wants added up by site, and delivered only when they are news.
//!
//! One is news if it is the first at its site, or may be in another task, function or depth than the
//! last stop. So a watcher knows of every site, and of where each instruction ran, at a few events
//! for each call.

use super::Events;
use super::cache::{Cache, Entry};
use crate::code::Handler;
use crate::context::Context;
use crate::inspect::Stop;

#[derive(Default)]
pub(super) struct Counts {
    by_site: Vec<u64>,
    shortcuts: Cache<Shortcut>,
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

impl Events {
    /// How many events have been counted at a site.
    pub fn count_at(&self, site_id: usize) -> u64 {
        self.counts.by_site.get(site_id).copied().unwrap_or(0)
    }

    /// Counts an event, and tells whether it is news.
    pub(super) fn count(&mut self, context: &Context, stop: &Stop) -> bool {
        if stop.site_id == Stop::NO_SITE_ID {
            return true;
        }
        let count = crate::code::at(&mut self.counts.by_site, stop.site_id);
        *count += 1;
        *count == 1 || !self.is_where_it_stopped(context, stop.place.routine, stop.depth)
    }

    /// Counts the instruction with this id and gives its own handler, unless there is more to do.
    #[inline(always)]
    pub fn count_quietly(&mut self, context: &Context, id: u32, depth: u64) -> Option<Handler> {
        let Entry { generation, value: shortcut } = *self.counts.shortcuts.get(id)?;
        let is_quiet = self.is_unchanged_since(generation, context)
            && self.is_where_it_stopped(context, shortcut.routine, depth + shortcut.depth);
        let count = self.counts.by_site.get_mut(shortcut.site_id as usize)?;
        (is_quiet && *count > 0).then(|| {
            *count += 1;
            shortcut.plain
        })
    }

    #[inline(always)]
    fn is_where_it_stopped(&self, context: &Context, routine: u32, depth: u64) -> bool {
        let last = self.stop();
        !context.tasks.has_switched && (last.place.routine, last.depth) == (routine, depth)
    }

    pub(super) fn add_shortcut(&mut self, id: u32, site: u32) {
        let Stop { site_id, place, .. } = self.sites.stop_at(site, 0, 0);
        let shortcut = Shortcut {
            plain: self.sites.instructions[id as usize].plain,
            site_id,
            routine: place.routine,
            depth: self.sites.all[site as usize].depth.into(),
        };
        self.counts.shortcuts.set(id, self.masks.generation, shortcut);
    }
}
