//! Arming: patching the instructions whose events are wanted.
//!
//! An armed instruction has a trap for its handler, so an event that nobody wants costs nothing. A
//! trap that is hit and finds itself unwanted is lifted, so changing a mask never has to hunt for them.
//!
//! A clause is *dormant* while another task runs than the one it names, or a deeper call than its frame.
//!
//! Invariant: a site that a clause covers is armed, unless the clause is dormant or starts beyond the
//! horizon; the scheduler arms it again before either stops being so.

use super::sites::{DETOUR, Site, SiteTable};
use super::{Clause, Events};
use crate::code::{CodeTable, Trap};
use crate::context::Context;
use crate::host::Host;
use cove_lang::source::SourceId;

impl Site {
    /// On an edge, it has both ends armed: the first notes the way taken, and the second raises it.
    fn arm(&self, code: &CodeTable) {
        let id = code.loaded[self.place.code as usize].first_id + self.place.pc;
        self.from.into_iter().chain([id]).for_each(|id| code.set_trap(id, Some(Trap::Raise)));
    }
}

impl SiteTable {
    pub fn arm(&mut self, code: &CodeTable, clause: &Clause) {
        let count = self.functions.len() as i64;
        let indexes = match clause.depth {
            _ if clause.kinds & self.kinds == 0 => 0..0,
            ..0 => 0..count,
            _ => clause.code.max(0)..count.min(clause.code.saturating_add(1)),
        };
        indexes.for_each(|index| self.arm_in(code, index as u32, clause));
    }

    fn arm_in(&mut self, code: &CodeTable, index: u32, clause: &Clause) {
        let function = &mut self.functions[index as usize];
        let missing = clause.kinds & function.kinds & !function.armed;
        let is_elsewhere = clause.function >= 0
            && !function.routines.contains(&(clause.function as u32))
            || clause.source >= 0 && !function.sources.contains(&SourceId(clause.source as u32));
        if missing == 0
            || is_elsewhere && !function.has_hidden
            || clause.depth >= 0 && clause.code != index.into()
        {
            return;
        }
        if clause.is_broad() {
            function.armed |= missing;
        }
        let sites = function.sites.clone().map(|number| &self.all[number as usize]);
        sites.filter(|it| it.bit & missing != 0 && clause.covers(it)).for_each(|it| it.arm(code));
    }
}

impl Events {
    /// Finds the sites of the code that has been loaded since this was last called, and arms them.
    pub fn arm_new_code(&mut self, context: &Context, host: &dyn Host) {
        let new = self.sites.add_new_code(context, host);
        self.arm_in(context, new);
    }

    fn arm_in(&mut self, context: &Context, indexes: impl IntoIterator<Item = u32>) {
        for index in indexes {
            for clause in self.masks.clauses.iter().filter(|it| it.moment <= self.masks.horizon) {
                self.sites.arm_in(&context.code, index, clause);
            }
        }
    }

    /// After a change of version: opens the detours round inlined code that is out of date, closes
    /// the others, and moves sites to where their text is now.
    pub fn follow_version(&mut self, context: &Context, host: &dyn Host) {
        self.arm_new_code(context, host);
        let (program, code) = (context.program(), &context.code);
        let touched = self.sites.follow_edits(&program);
        for &(number, callee) in &self.sites.detours {
            let site = &mut self.sites.all[number as usize];
            let is_open = program.edited_between(
                callee,
                code.compiled(site.place.code).version,
                code.version(),
            );
            site.bit = if is_open { DETOUR } else { 0 };
            if is_open {
                site.arm(code);
            }
        }
        self.masks.generation += 1;
        self.arm_in(context, touched);
    }

    #[inline(never)]
    pub(super) fn lift_if_unwanted(&mut self, context: &mut Context, id: u32) {
        let (here, task) = (&self.sites.instructions[id as usize], &context.tasks.current);
        let (mut kinds, mut wake_below, mut in_other_task) = (0, 0, false);
        for number in here.sites.clone().chain(here.outgoing.iter().copied()) {
            let site = &self.sites.all[number as usize];
            kinds |= site.bit;
            if site.bit == DETOUR {
                return;
            }
            for clause in self.masks.covering(site) {
                if !clause.is_dormant(task.number, task.depth) {
                    return;
                } else if clause.task >= 0 && clause.task != task.number as i64 {
                    in_other_task = true;
                } else {
                    wake_below = wake_below.max(clause.depth as u64);
                }
            }
        }
        context.code.set_trap(id, None);
        self.sites.functions[context.code.locate(id).0 as usize].armed &= !kinds;
        self.masks.has_dormant |= in_other_task;
        context.wake_below = context.wake_below.max(wake_below);
    }
}
