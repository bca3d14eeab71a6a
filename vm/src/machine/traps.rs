//! Traps: raising the events of an armed instruction.

use super::Machine;
use super::fiber::Running;
use crate::code::{Handler, Instruction};
use crate::events::{Finding, Step};

impl Running {
    /// Raises the events of the armed instruction that the current task has come to. Gives the
    /// handler that runs it, unless the task is no longer there.
    #[inline(always)]
    pub fn trap(&mut self) -> Option<Handler> {
        let Machine { events, context, .. } = &mut **self;
        if let Some((next, generation)) = events.take_fast_path(context) {
            self.stand_still();
            if self.events.is_unchanged_since(generation, &self.context) {
                return Some(next);
            }
            std::hint::cold_path();
        } else if context.is_evaluating {
            return events.pass_silently(context);
        } else {
            events.is_displaced = false;
        }
        self.raise_each_event()
    }

    #[inline(never)]
    fn raise_each_event(&mut self) -> Option<Handler> {
        let id = Instruction::at(self.context.tasks.current.ip).id;
        let (mut index, mut was_useful) = (0, false);
        while !self.events.is_displaced {
            let Machine { events, context, .. } = &mut **self;
            let site = match events.next_site(context, id, &mut index, was_useful) {
                Step::Site(site) => site,
                Step::Run(handler) => return Some(handler),
            };
            match events.examine(context, site) {
                Finding::Nothing | Finding::Detour => {}
                Finding::Wanted => {
                    self.stand_still();
                    was_useful = true;
                }
                Finding::Untested(stop) => was_useful |= self.offer(stop, Some(site)),
            }
        }
        None
    }
}
