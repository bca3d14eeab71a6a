//! The fast path through a trap, for an instruction whose one wanted event is wanted every time.
//! Its own event may be [counted](super::counting) besides.
//!
//! A monitor that counts or profiles meets little else, so all that can be known of such an event is
//! worked out once for each generation of the mask.

use super::cache::Entry;
use super::sites::Site;
use super::slots::SiteSlots;
use super::{Clause, Events};
use crate::code::{Handler, Instruction, Trap};
use crate::context::Context;
use crate::inspect::TICK;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct FastPath {
    /// Runs the instruction, and counts it too if that is wanted.
    next: Handler,
    ordinal: u64,
    /// Within its frame.
    depth: u32,
    site: u32,
    slots: SiteSlots,
}

impl Events {
    /// Finds the fast paths through an instruction that has no edge to note, and gives its trap.
    pub(super) fn find_fast_paths(&mut self, context: &Context, id: u32) -> Trap {
        let here = &self.sites.instructions[id as usize];
        let (covered, own, mut next) = (&here.covered[..], here.sites.end - 1, here.plain);
        let is_counted = self.only_clause(own).is_some_and(|it| it.counts != 0);
        let others = &covered[..covered.len() - usize::from(is_counted)];
        let (only, trap) = match *others {
            [] if is_counted => (None, Trap::Count),
            [only] => (Some(only), Trap::Raise),
            _ => return Trap::Raise,
        };
        if is_counted {
            self.add_shortcut(id, own);
            next = context.code.handlers.count;
        }
        only.inspect(|&site| self.add_fast_path(id, site, next));
        trap
    }

    /// The clause that covers a site, if there is just one, and it wants the event every time.
    fn only_clause(&self, number: u32) -> Option<&Clause> {
        let site = &self.sites.all[number as usize];
        let mut clauses = self.masks.covering(site);
        let only = clauses.next().filter(|_| clauses.next().is_none())?;
        (only.is_unconditional() && site.from.is_none() && site.is_self_contained()).then_some(only)
    }

    fn add_fast_path(&mut self, id: u32, site: u32, next: Handler) {
        let Some(clause) = self.only_clause(site).filter(|it| it.counts == 0) else { return };
        let Site { ordinal, depth, .. } = self.sites.all[site as usize];
        let slots = SiteSlots::of(&self.sites.stop_at(site, 0, 0), &[clause.tag]);
        let path = FastPath { next, ordinal: ordinal.into(), depth: depth.into(), site, slots };
        self.fast_paths.set(id, self.masks.generation, path);
    }

    /// Describes the event of the current instruction's fast path in the slots, unless it has none or
    /// that is over already. Gives the handler that comes next, and the generation that this holds for.
    #[inline(always)]
    pub fn take_fast_path(&mut self, context: &Context) -> Option<(Handler, u64)> {
        let tasks = &context.tasks;
        let Entry { generation, ref value } =
            *self.fast_paths.get(Instruction::at(tasks.current.ip).id)?;
        let FastPath { next, ordinal, depth, site, ref slots } = *value;
        let moment = tasks.clock() << TICK | ordinal;
        if !self.is_unchanged_since(generation, context) || moment <= self.moment() {
            return None;
        }
        let depth = u64::from(depth) + tasks.current.depth;
        self.fill_slots(context, moment, depth, true, slots);
        self.set_stop_at(site, moment, depth);
        Some((next, generation))
    }
}
