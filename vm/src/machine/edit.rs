//! Moving a paused machine to another version of the program.
//!
//! Frames keep the code that they are running. Every later call looks its callee up afresh, and one
//! that was inlined takes its detour.

use super::{Machine, Paused};
use crate::context::Context;
use crate::inspect::{Stop, call_of};
use cove_lang::defs::Version;
use cove_lang::event::Event;
use cove_lang::ir::{RoutineId, Site, SiteKind};
use cove_lang::types::Type;
use std::collections::BTreeSet;

impl Machine {
    pub(super) fn set_version(&mut self, version: Version) {
        self.context.code.set_version(version);
        self.events.follow_version(&self.context, self.log.host());
    }

    /// Sends the innermost call to the start of its function's new code, if it has run nothing yet.
    fn reenter_fresh_call(&mut self) -> Option<()> {
        let (inspector, context) = (self.inspect(), &self.context);
        let Stop { place, site, .. } = inspector.stop?;
        let frame = inspector.frames(inspector.current_task()).next()?;
        let (program, code) = (context.program(), context.code.compiled(place.code));
        let routine = &program.lowered.routines[frame.routine];
        let (here, earlier) = code.sites.get(..=site? as usize)?.split_last()?;
        let own = code.scopes[here.position.scope].frame;
        let is_own = |site: &Site, kind| {
            matches!(site.kind, SiteKind::Event { event, .. } if event == kind)
                && code.scopes[site.position.scope].frame == own
        };
        let from = context.tasks.came_from().map(|id| context.code.locate(id).1);
        let is_passed = |it: &Site| it.pc == here.pc && it.from.is_none_or(|it| Some(it) == from);
        // It is fresh if it has come from its `Call` to here without running an instruction or a statement.
        let mut passed =
            earlier.iter().rev().take_while(|it| it.pc == here.pc).filter(|it| is_passed(it));
        let last_own = passed.find(|it| is_own(it, Event::Call) || is_own(it, Event::Statement));
        let is_fresh = is_own(here, Event::Call)
            || is_own(here, Event::Statement) && is_own(last_own?, Event::Call);
        let is_edited = program.edited_between(routine.function, frame.version, self.version());
        if !is_edited || !is_fresh || routine.lambda.is_some() {
            return None;
        }
        if call_of(code, here.position).2.is_some() {
            let is_detour = |it: &Site| matches!(it.kind, SiteKind::Detour { callee, .. } if callee == routine.function);
            let detour = earlier.iter().rposition(|it| is_passed(it) && is_detour(it))?;
            drop(program);
            self.context.take_detour(place.code, detour as u32);
        } else if !program.lowered.instances[frame.instance].boxed_self {
            drop(program);
            let (entry, tasks) = (self.load(frame.instance), &mut self.context.tasks);
            tasks.current.reserve(tasks.current.frame + entry.frame_size as usize).ok()?;
            tasks.jump(entry.first);
        } else {
            return None;
        }
        Some(())
    }
}

impl Paused<'_> {
    /// The caller has gone through [`Paused::change`].
    pub fn set_version(&mut self, version: Version) {
        self.0.set_version(version);
        if let Some(stop) = self.inspect().stop {
            let place = self.inspect().place().0;
            self.0.events.set_stop(Stop { place, ..stop });
        }
    }

    /// Starts the innermost call again, if its function has been edited and it has run nothing yet. The
    /// machine then stands at no event. The caller has gone through [`Paused::change`].
    pub fn restart_fresh_call(&mut self) -> bool {
        let machine = &mut *self.0;
        let has_restarted = machine.reenter_fresh_call().is_some();
        if has_restarted {
            machine.note_jump();
            // Between the event that it stood at and the next.
            machine
                .events
                .set_stop(Stop { moment: machine.events.moment() + 1, ..Stop::default() });
        }
        has_restarted
    }

    /// The types of all the variables and objects that the program has, and the routines of its function values.
    pub fn census(&mut self) -> (BTreeSet<Type>, BTreeSet<RoutineId>) {
        let (Context { tasks, code, layouts, .. }, mut roots) = (&mut self.0.context, Vec::new());
        tasks.each_root(code, layouts, |&mut root| roots.push(root));
        self.inspect().census(roots)
    }
}
