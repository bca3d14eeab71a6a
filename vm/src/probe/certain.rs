//! The short way through a trap, for an instruction whose one wanted event is wanted every time.
//!
//! A monitor that counts or profiles meets little else, so all that can be known of such an event is
//! worked out once for each edition of the mask.

use super::TICK;
use super::charts::Mark;
use super::slots::FixedSlots;
use crate::Machine;
use crate::code::cell_at;
use crate::dispatch::Handler;
use cove_lang::event::Event;

/// By cell id, for as many cells as have had one.
#[derive(Default)]
pub(super) struct Certainties(Vec<Certain>);

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Certain {
    /// The edition of the mask that it holds for.
    edition: u64,
    plain: Handler,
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
                plain: charts.posts[id as usize].plain,
                ordinal: mark.ordinal.into(),
                depth: mark.depth.into(),
                mark: number,
                slots: charts.stop_at(number, 0, 0).fixed_slots(&[only.tag]),
            };
            let all = &mut self.probe.certainties.0;
            // No edition is zero.
            all.resize(all.len().max(id as usize + 1), Certain { edition: 0, ..certain });
            all[id as usize] = certain;
        }
    }

    /// Delivers the certain event of the current instruction, unless it has none or that is over
    /// already. Gives the instruction's own handler, and the edition of the mask that wanted no more.
    #[inline(always)]
    pub(super) fn deliver_certain(&mut self) -> Option<(Handler, u64)> {
        let (probe, tasks) = (&self.probe, &self.state.tasks);
        let certain = probe.certainties.0.get(cell_at(tasks.current.ip).id as usize)?;
        let Certain { edition, plain, ordinal, depth, mark, ref slots } = *certain;
        let moment = tasks.clock() << TICK | ordinal;
        if edition != probe.masks.edition
            || moment <= probe.moment()
            || probe.is_evaluating | probe.is_displaced
        {
            return None;
        }
        let depth = u64::from(depth) + tasks.current.depth;
        self.fill_slots(moment, depth, true, slots);
        self.probe.set_stop_at(mark, moment, depth);
        self.stand_still();
        Some((plain, edition))
    }
}

impl Mark {
    /// Whenever its instruction runs, and at its own place.
    fn always_happens(&self) -> bool {
        self.from.is_none() && !self.is_hidden && self.event != Event::ErrMade
    }
}
