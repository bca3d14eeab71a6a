//! Traps: raising the events of an armed instruction.
//!
//! An event on an edge has both ends armed: the first notes the way taken, and the second raises it.

use super::charts::{Charts, DETOUR, Mark};
use super::{Clause, TICK};
use crate::Machine;
use crate::code::{Trap, cell_at};
use crate::dispatch::Handler;
use crate::tasks::Edge;
use cove_lang::event::Event;
use cove_lang::ir::SiteKind;

impl Machine {
    /// Raises the events of the armed instruction that the current task has come to. Gives the
    /// handler that runs it, unless the task is no longer there.
    #[inline(always)]
    pub(crate) fn trap(&mut self) -> Option<Handler> {
        match self.deliver_certain() {
            Some((next, edition))
                if self.probe.masks.edition == edition && !self.probe.is_displaced =>
            {
                return Some(next);
            }
            Some(_) => std::hint::cold_path(),
            // An evaluation runs on top of another trap, which has yet to learn that it was displaced.
            None => self.probe.is_displaced &= self.probe.is_evaluating,
        }
        self.trap_in_general()
    }

    #[inline(never)]
    fn trap_in_general(&mut self) -> Option<Handler> {
        let id = cell_at(self.state.tasks.current.ip).id;
        if self.is_evaluating() {
            return self.trap_in_evaluation(id);
        }
        let (mut index, mut is_useful) = (0, false);
        while !self.probe.is_displaced {
            // The watcher may change the mask at any event. Those that are over are known by their moments.
            if self.probe.charts.posts[id as usize].surveyed != self.probe.masks.edition {
                self.survey(id);
                index = 0;
            }
            let post = &self.probe.charts.posts[id as usize];
            let Some(&mark) = post.covered.get(index) else {
                let (plain, is_needed) = (post.plain, post.is_needed);
                if !post.feeds.is_empty() {
                    self.note_departure(id);
                }
                if !is_needed && !is_useful {
                    self.lift_if_unwanted(id);
                }
                return Some(plain);
            };
            is_useful |= self.raise(mark);
            index += 1;
        }
        None
    }

    /// Raises the event at a mark, if it happens this time. True if the watcher wanted it.
    #[inline(always)]
    fn raise(&mut self, number: u32) -> bool {
        let (mark, tasks) = (&self.probe.charts.marks[number as usize], &self.state.tasks);
        let moment = tasks.clock() << TICK | u64::from(mark.ordinal);
        if moment <= self.probe.moment() || !self.has_come_to(mark) {
            return false;
        }
        let depth = tasks.current.depth + u64::from(mark.depth);
        let is_plain = mark.is_self_contained() && moment < self.probe.masks.next_change;
        if self.probe.tracking.is_on() && mark.bit != DETOUR {
            self.track(&self.probe.charts.stop_at(number, moment, depth));
        }
        if !is_plain {
            return self.raise_with_details(number, moment, depth);
        }
        let is_wanted =
            self.is_wanted(&self.probe.charts.stop_at(number, moment, depth), Some(number));
        if is_wanted {
            // From the mark again: to copy the stop that has just been built would stall.
            let stop = self.probe.charts.stop_at(number, moment, depth);
            self.probe.has_switched = false;
            self.fill_slots(moment, depth, true, &stop.fixed_slots(&self.probe.masks.matched));
            self.probe.set_stop_at(number, moment, depth);
            self.stand_still();
        }
        is_wanted
    }

    /// The same, where some of the event has to be worked out from the run.
    #[inline(never)]
    fn raise_with_details(&mut self, number: u32, moment: u64, depth: u64) -> bool {
        let mark = &self.probe.charts.marks[number as usize];
        let mut stop = self.probe.charts.stop_at(number, moment, depth);
        if let (DETOUR, Some(site)) = (mark.bit, mark.site) {
            self.take_detour(mark.place.code, site);
            self.probe.is_displaced = true;
            return true;
        }
        if stop.event == Event::Allocation {
            stop.amount = self.tally().words - self.state.tasks.current.edge.words_before;
            if stop.amount == 0 {
                return false;
            }
        } else if stop.event == Event::ErrMade && self.is_success_at(stop.site) {
            return false;
        } else if stop.event == Event::Await {
            stop.amount = self.awaited_at(&stop).unwrap_or(0);
        }
        if mark.is_hidden {
            (stop.place, stop.depth) = self.place_of_top_frame();
            stop.site_id = self.probe.charts.blame(number, &stop.place);
        }
        self.offer(stop, Some(number))
    }

    /// Whether the task has come by the mark's edge, if it is on one.
    #[inline(always)]
    fn has_come_to(&self, mark: &Mark) -> bool {
        let (edge, tasks) = (&self.state.tasks.current.edge, &self.state.tasks);
        mark.from
            .is_none_or(|from| edge.from == from && edge.arrival == tasks.executed_by_current())
    }

    #[inline(always)]
    fn note_departure(&mut self, from: u32) {
        let tally = self.tally();
        self.state.tasks.current.edge =
            Edge { from, arrival: tally.instructions + 1, words_before: tally.words };
    }

    /// An evaluation raises no events, but it must not run code that has been edited.
    #[inline(never)]
    fn trap_in_evaluation(&mut self, id: u32) -> Option<Handler> {
        let charts = &self.probe.charts;
        let post = &charts.posts[id as usize];
        let mut marks = post.marks.clone().map(|number| &charts.marks[number as usize]);
        if let Some(mark) = marks.find(|mark| mark.bit == DETOUR && self.has_come_to(mark)) {
            self.take_detour(mark.place.code, mark.site?);
            return None;
        }
        let plain = post.plain;
        self.note_departure(id);
        Some(plain)
    }

    /// Works out what the mask wants of an instruction, so that a trap need not each time it is hit.
    #[inline(never)]
    fn survey(&mut self, id: u32) {
        let (Charts { posts, marks, .. }, masks) = (&mut self.probe.charts, &self.probe.masks);
        let post = &mut posts[id as usize];
        let covering = |number: u32| masks.covering(&marks[number as usize]);
        let is_covered = |&number: &u32| {
            covering(number).next().is_some() || marks[number as usize].bit == DETOUR
        };
        post.covered.clear();
        post.covered.extend(post.marks.clone().filter(is_covered));
        let is_fed = post.feeds.iter().any(is_covered);
        let mut all = post.marks.clone().chain(post.feeds.iter().copied());
        let is_always_wanted =
            |it: &Clause| it.is_unconditional() || it.location >= 0 && it.task < 0;
        post.is_needed = all.any(|number| covering(number).any(is_always_wanted));
        post.surveyed = masks.edition;
        let trap = if is_fed { Trap::Raise } else { self.find_short_ways(id) };
        let (code, pc) = self.code.locate(id);
        self.code.loaded[code as usize].set_trap(pc, Some(trap));
    }

    /// Sends the current task to the real call that stands by for an inlined one.
    pub(super) fn take_detour(&mut self, code: u32, site: u32) {
        let loaded = &self.code.loaded[code as usize];
        if let SiteKind::Detour { to, .. } = loaded.code.sites[site as usize].kind {
            let tasks = &mut self.state.tasks;
            (tasks.current.ip, tasks.current.edge) = (loaded.cell(to), Edge::default());
            // The events there need moments after those here.
            tasks.ticks += 1;
        }
    }
}
