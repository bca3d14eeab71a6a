//! The short way through a trap, for an instruction whose one wanted event is wanted every time.
//!
//! A monitor that counts or profiles meets little else, so all that can be known of such an event is
//! worked out once for each edition of the mask.

use super::TICK;
use super::charts::Mark;
use super::slots::FixedSlots;
use crate::Machine;
use crate::dispatch::Handler;
use cove_lang::event::Event;

/// By cell id, for as many cells as have had one.
#[derive(Default)]
pub(super) struct Certainties(Vec<Certain>);

#[derive(Clone, Copy, Default)]
#[repr(C, align(128))]
struct Certain {
    /// The edition of the mask that it holds for. No edition is zero.
    edition: u64,
    plain: Option<Handler>,
    ordinal: u64,
    /// Within its frame.
    depth: u32,
    mark: u32,
    slots: FixedSlots,
}

impl Machine {
    /// The mark of this `number` is the only one at the cell that the mask covers.
    pub(super) fn note_if_certain(&mut self, id: u32, number: u32) {
        let (charts, masks) = (&self.probe.charts, &self.probe.masks);
        let mark = &charts.marks[number as usize];
        let mut clauses = masks.covering(mark);
        if let (Some(only), None) = (clauses.next(), clauses.next())
            && only.is_unconditional()
            && mark.always_happens()
        {
            let certain = Certain {
                edition: masks.edition,
                plain: Some(charts.posts[id as usize].plain),
                ordinal: mark.ordinal.into(),
                depth: mark.depth.into(),
                mark: number,
                slots: charts.stop_at(number, 0, 0).fixed_slots(&[only.tag]),
            };
            let all = &mut self.probe.certainties.0;
            all.resize(all.len().max(id as usize + 1), Certain::default());
            all[id as usize] = certain;
        }
    }

    /// Delivers the cell's certain event. False if it has none, or if that is over already.
    #[inline(always)]
    pub(super) fn deliver_certain(&mut self, id: u32) -> bool {
        let Some(certain) = self.certain(id).filter(|_| !self.is_evaluating()) else {
            return false;
        };
        let tasks = &self.state.tasks;
        let moment = tasks.clock() << TICK | certain.ordinal;
        if moment <= self.probe.moment() {
            return false;
        }
        let depth = u64::from(certain.depth) + tasks.current.depth;
        self.fill_slots(moment, depth, true, &certain.slots);
        self.probe.set_stop_at(certain.mark, moment, depth);
        self.stand_still();
        true
    }

    /// The cell's own handler, if the watcher has changed nothing that its trap must look into.
    #[inline(always)]
    pub(super) fn handler_after_certain(&self, id: u32) -> Option<Handler> {
        self.certain(id)?.plain
    }

    #[inline(always)]
    fn certain(&self, id: u32) -> Option<&Certain> {
        let certain = self.probe.certainties.0.get(id as usize)?;
        (certain.edition == self.probe.masks.edition && !self.probe.is_displaced).then_some(certain)
    }
}

impl Mark {
    /// Whenever its instruction runs, and at its own place.
    fn always_happens(&self) -> bool {
        self.from.is_none() && !self.is_hidden && self.event != Event::ErrMade
    }
}
