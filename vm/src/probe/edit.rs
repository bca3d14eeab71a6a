//! Moving a stopped machine to another version of the program.
//!
//! Frames keep the code that they are running. Every later call looks its callee up afresh, and one
//! that was inlined takes its detour.

use super::Stop;
use super::frames::call_of;
use crate::Machine;
use crate::heap::{Kind, Object, references_in};
use crate::tasks::Edge;
use cove_lang::defs::Version;
use cove_lang::event::Event;
use cove_lang::ir::{InstanceId, RoutineId, Site, SiteKind};
use cove_lang::layout::object;
use cove_lang::types::Type;
use hashbrown::HashSet;
use std::collections::BTreeSet;

impl Machine {
    pub fn version(&self) -> Version {
        self.state.version
    }

    /// The caller has gone through [`Machine::change`]. True if the innermost frame had run nothing
    /// yet and is now about to start again in new code; the machine then stands at no event.
    pub fn apply(&mut self, version: Version) -> bool {
        self.state.version = version;
        self.adopt_version();
        if self.probe.is_stopped {
            self.probe.set_stop(Stop { place: self.place_of_top_frame().0, ..self.probe.stop() });
        }
        let restarted = self.restart_fresh_frame().is_some();
        if restarted {
            self.state.tasks.current.edge = Edge::default();
            self.probe.moved();
            // Between the event that it stood at and the next.
            self.probe.set_stop(Stop { moment: self.probe.moment() + 1, ..Stop::default() });
        }
        restarted
    }

    /// The types of all the variables and objects that the program has, and the routines of its function values.
    pub fn census(&mut self) -> (BTreeSet<Type>, BTreeSet<RoutineId>) {
        let (mut pending, mut seen) = (Vec::new(), HashSet::new());
        self.state.tasks.each_root(&self.code, &self.layouts, |&mut root| pending.push(root));
        let (mut types, mut routines) = (BTreeSet::new(), BTreeSet::new());
        while let Some(word) = pending.pop() {
            let object = Object::at(word);
            if word == 0 || object.kind() == Kind::Buffer || !seen.insert(word) {
                continue;
            }
            let layout = self.layouts.get(object.ty());
            types.insert(layout.ty);
            pending.extend(&*object.children());
            pending.extend(references_in(layout, object.values(layout.words as usize)));
            if object.kind() == Kind::Closure {
                let instance = InstanceId(object.get(object::INSTANCE.into()) as u32);
                routines.insert(self.runtime.program.borrow().lowered.instances[instance].routine);
            }
        }
        for number in self.state.tasks.numbers() {
            let locals = self.frames(number).flat_map(|frame| self.locals(&frame));
            types.extend(locals.map(|local| local.variable.ty));
            types.extend(
                self.state
                    .tasks
                    .get(number)
                    .iter()
                    .flat_map(|task| &task.outer_variables)
                    .map(|it| it.0),
            );
        }
        (types, routines)
    }

    pub(crate) fn adopt_version(&mut self) {
        self.code.forget_entries();
        self.chart_version();
    }

    fn restart_fresh_frame(&mut self) -> Option<()> {
        let Stop { place, site, .. } = self.probe.stop();
        let frame = self.frames(self.current_task()).next().filter(|_| self.probe.is_stopped)?;
        let routine = self.runtime.program.borrow().lowered.routines[frame.routine].clone();
        let is_edited = self.runtime.program.borrow().edited_between(
            routine.function,
            frame.version,
            self.state.version,
        );
        let code = self.code.loaded[place.code as usize].code.clone();
        let (here, earlier) = code.sites.get(..=site? as usize)?.split_last()?;
        let own = code.scopes[here.position.scope].frame;
        let is_own = |site: &Site, kind| {
            matches!(site.kind, SiteKind::Event { event, .. } if event == kind)
                && code.scopes[site.position.scope].frame == own
        };
        // It is fresh if it has come from its `Call` to here without running an instruction or a statement.
        let edge = self.state.tasks.current.edge;
        let from = (edge.arrival == self.state.tasks.executed_by_current())
            .then(|| self.code.locate(edge.from).1);
        let mut passed = earlier
            .iter()
            .rev()
            .take_while(|it| it.pc == here.pc)
            .filter(|it| it.from.is_none_or(|it| Some(it) == from));
        let last_own = passed.find(|it| is_own(it, Event::Call) || is_own(it, Event::Statement));
        let is_fresh = is_own(here, Event::Call)
            || is_own(here, Event::Statement) && is_own(last_own?, Event::Call);
        if !is_edited || !is_fresh || routine.lambda.is_some() {
            return None;
        }
        if call_of(&code, here.position).2.is_some() {
            let is_detour = |it: &Site| matches!(it.kind, SiteKind::Detour { callee, .. } if callee == routine.function);
            let detour = earlier.iter().rposition(|it| {
                it.pc == here.pc && it.from.is_none_or(|it| Some(it) == from) && is_detour(it)
            })?;
            self.take_detour(place.code, detour as u32);
        } else if !self.runtime.program.borrow().lowered.instances[frame.instance].boxed_self {
            let entry = self.load(frame.instance);
            let task = &mut self.state.tasks.current;
            task.reserve(task.frame + entry.frame_size as usize).ok()?;
            task.ip = entry.first;
            self.state.tasks.ticks += 1;
        } else {
            return None;
        }
        Some(())
    }
}
