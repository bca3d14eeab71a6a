//! Going through the sites of an armed instruction, to find the events that happen this time.

use super::sites::{DETOUR, Site, SiteTable};
use super::slots::SiteSlots;
use super::{Clause, Events};
use crate::code::{Handler, Instruction, Trap};
use crate::context::Context;
use crate::inspect::{Stop, TICK};
use cove_lang::event::Event;

/// How far a trap has come.
pub(crate) enum Step {
    /// This site is the next that the mask covers.
    Site(u32),
    /// There are no more, and this handler runs the instruction.
    Run(Handler),
}

/// What there is at a site this time.
pub(crate) enum Finding {
    /// No event, or none that is wanted.
    Nothing,
    /// An event that is wanted. It is described in the slots.
    Wanted,
    /// The task has been sent round inlined code that is out of date.
    Detour,
    /// An event that has yet to be tested against the mask, and the moment of the next change.
    Untested(Stop),
}

impl Site {
    /// Whether the task has come by its edge, if it is on one.
    #[inline(always)]
    fn is_passed(&self, context: &Context) -> bool {
        self.from.is_none() || self.from == context.tasks.came_from()
    }
}

impl Events {
    /// The covered site at `index` of the instruction with this id. `was_useful` tells whether the
    /// watcher has wanted one of the earlier ones.
    #[inline(always)]
    pub fn next_site(
        &mut self,
        context: &mut Context,
        id: u32,
        index: &mut usize,
        was_useful: bool,
    ) -> Step {
        // The watcher may change the mask at any event. Those that are over are known by their moments.
        if self.sites.instructions[id as usize].generation != self.masks.generation {
            self.find_covered(context, id);
            *index = 0;
        }
        let here = &self.sites.instructions[id as usize];
        if let Some(&site) = here.covered.get(*index) {
            *index += 1;
            return Step::Site(site);
        }
        let (plain, is_needed) = (here.plain, here.is_needed);
        if !here.outgoing.is_empty() {
            context.tasks.note_departure(id, &context.heap);
        }
        if self.write_filters.get(id).is_some_and(|it| it.generation == self.masks.generation) {
            // Waking a clause arms its sites with plain traps.
            context.code.set_trap(id, Some(Trap::FilterWrites));
        } else if !is_needed && !was_useful {
            self.lift_if_unwanted(context, id);
        }
        Step::Run(plain)
    }

    #[inline(always)]
    pub fn examine(&mut self, context: &mut Context, number: u32) -> Finding {
        let site = &self.sites.all[number as usize];
        let moment = context.tasks.clock() << TICK | u64::from(site.ordinal);
        if moment <= self.moment() || !site.is_passed(context) {
            return Finding::Nothing;
        }
        let depth = context.tasks.current.depth + u64::from(site.depth);
        let is_plain = site.is_self_contained() && moment < self.masks.next_change;
        if self.tracking.is_on() && site.bit != DETOUR {
            self.track(context, self.sites.stop_at(number, moment, depth));
        }
        if !is_plain {
            return self.examine_closely(context, number, moment, depth);
        } else if !self.is_wanted(context, &self.sites.stop_at(number, moment, depth), Some(number))
        {
            return Finding::Nothing;
        }
        // From the site again: to copy the stop that has just been built would stall.
        let slots = SiteSlots::of(&self.sites.stop_at(number, moment, depth), &self.masks.matched);
        context.tasks.has_switched = false;
        self.fill_slots(context, moment, depth, true, &slots);
        self.set_stop_at(number, moment, depth);
        Finding::Wanted
    }

    /// The same, where some of the event has to be worked out from the run.
    #[inline(never)]
    fn examine_closely(
        &mut self,
        context: &mut Context,
        number: u32,
        moment: u64,
        depth: u64,
    ) -> Finding {
        let site = &self.sites.all[number as usize];
        if let (DETOUR, Some(index)) = (site.bit, site.index) {
            context.take_detour(site.place.code, index);
            self.is_displaced = true;
            return Finding::Detour;
        }
        let mut stop = self.sites.stop_at(number, moment, depth);
        let (inspector, tasks) = (self.inspect(context), &context.tasks);
        match stop.event {
            Event::Allocation => {
                match tasks.tally(&context.heap).words - tasks.current.edge.words_before {
                    0 => return Finding::Nothing,
                    words => stop.amount = words,
                }
            }
            Event::ErrMade if inspector.at(stop).is_success() => return Finding::Nothing,
            Event::Await => stop.amount = inspector.at(stop).awaited_task().unwrap_or(0),
            _ => {}
        }
        if site.is_hidden {
            (stop.place, stop.depth) = inspector.place();
            stop.site_id = self.sites.id_at_caller(number, &stop.place);
        }
        Finding::Untested(stop)
    }

    /// An evaluation raises no events, but it must not run code that has been edited. Gives the handler
    /// that runs the instruction, unless the task has taken a detour.
    #[inline(never)]
    pub fn pass_silently(&self, context: &mut Context) -> Option<Handler> {
        let id = Instruction::at(context.tasks.current.ip).id;
        let here = &self.sites.instructions[id as usize];
        let mut sites = here.sites.clone().map(|number| &self.sites.all[number as usize]);
        if let Some(site) = sites.find(|site| site.bit == DETOUR && site.is_passed(context)) {
            context.take_detour(site.place.code, site.index?);
            return None;
        }
        context.tasks.note_departure(id, &context.heap);
        Some(here.plain)
    }

    /// Works out what the mask wants of an instruction, so that a trap need not each time it is hit.
    #[inline(never)]
    fn find_covered(&mut self, context: &Context, id: u32) {
        let (SiteTable { instructions, all, .. }, masks) = (&mut self.sites, &self.masks);
        let here = &mut instructions[id as usize];
        let covering = |number: u32| masks.covering(&all[number as usize]);
        let is_covered = |&number: &u32| masks.covers(&all[number as usize]);
        here.covered.clear();
        here.covered.extend(here.sites.clone().filter(is_covered));
        let notes_edge = here.outgoing.iter().any(is_covered);
        let mut sites = here.sites.clone().chain(here.outgoing.iter().copied());
        let is_always_wanted =
            |it: &Clause| it.is_unconditional() || it.location >= 0 && it.task < 0;
        here.is_needed = sites.any(|number| covering(number).any(is_always_wanted));
        here.generation = masks.generation;
        let trap = if self.add_write_filter(context, id) {
            Trap::FilterWrites
        } else if notes_edge {
            Trap::Raise
        } else {
            self.find_fast_paths(context, id)
        };
        context.code.set_trap(id, Some(trap));
    }
}
