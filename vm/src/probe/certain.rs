//! The short way through a trap, for an instruction whose one wanted event is wanted every time.
//! Its own event may be [counted](super::counting) besides.
//!
//! A monitor that counts or profiles meets little else, so all that can be known of such an event is
//! worked out once for each edition of the mask.

use super::charts::Mark;
use super::slots::FixedSlots;
use super::surveyed::Entry;
use super::{Clause, TICK};
use crate::Machine;
use crate::code::{Trap, cell_at};
use crate::dispatch::{self, Handler};

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Certain {
    /// Runs the instruction, and counts it too if that is wanted.
    next: Handler,
    ordinal: u64,
    /// Within its frame.
    depth: u32,
    mark: u32,
    slots: FixedSlots,
}

impl Machine {
    /// Finds the short ways through an instruction that has no edge to note, and gives its trap.
    pub(super) fn find_short_ways(&mut self, id: u32) -> Trap {
        let post = &self.probe.charts.posts[id as usize];
        let (covered, own, mut next) = (&post.covered[..], post.marks.end - 1, post.plain);
        let is_counted = self.certain_clause(own).is_some_and(|it| it.counts != 0);
        let others = &covered[..covered.len() - usize::from(is_counted)];
        let (only, trap) = match *others {
            [] if is_counted => (None, Trap::Count),
            [only] => (Some(only), Trap::Raise),
            _ => return Trap::Raise,
        };
        if is_counted {
            self.probe.add_shortcut(id, own);
            next = dispatch::count;
        }
        only.inspect(|&mark| self.note_if_certain(id, mark, next));
        trap
    }

    /// The clause that covers a mark, if there is just one, and it wants the event every time.
    fn certain_clause(&self, number: u32) -> Option<&Clause> {
        let mark = &self.probe.charts.marks[number as usize];
        let mut clauses = self.probe.masks.covering(mark);
        let only = clauses.next().filter(|_| clauses.next().is_none())?;
        (only.is_unconditional() && mark.from.is_none() && mark.is_self_contained()).then_some(only)
    }

    fn note_if_certain(&mut self, id: u32, mark: u32, next: Handler) {
        let Some(clause) = self.certain_clause(mark).filter(|it| it.counts == 0) else { return };
        let Mark { ordinal, depth, .. } = self.probe.charts.marks[mark as usize];
        let certain = Certain {
            next,
            ordinal: ordinal.into(),
            depth: depth.into(),
            mark,
            slots: self.probe.charts.stop_at(mark, 0, 0).fixed_slots(&[clause.tag]),
        };
        self.probe.certainties.set(id, self.probe.masks.edition, certain);
    }

    /// Delivers the certain event of the current instruction, unless it has none or that is over
    /// already. Gives the handler that comes next, and the edition of the mask that wanted no more.
    #[inline(always)]
    pub(super) fn deliver_certain(&mut self) -> Option<(Handler, u64)> {
        let (probe, tasks) = (&self.probe, &self.state.tasks);
        let Entry { edition, ref finding } =
            *probe.certainties.get(cell_at(tasks.current.ip).id)?;
        let Certain { next, ordinal, depth, mark, ref slots } = *finding;
        let moment = tasks.clock() << TICK | ordinal;
        if !probe.is_as_surveyed(edition) || moment <= probe.moment() {
            return None;
        }
        let depth = u64::from(depth) + tasks.current.depth;
        self.fill_slots(moment, depth, true, slots);
        self.probe.set_stop_at(mark, moment, depth);
        self.stand_still();
        Some((next, edition))
    }
}
