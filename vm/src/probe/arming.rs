//! Arming: patching the instructions whose events are wanted.
//!
//! An armed instruction has a trap for its handler, so an event that nobody wants costs nothing. A
//! trap that is hit and finds itself unwanted is lifted, so changing a mask never has to hunt for them.
//!
//! Invariant: a mark that a clause covers is armed, unless the clause is dormant or starts beyond the
//! horizon; the scheduler arms it again before either stops being so.

use super::charts::{DETOUR, Mark};
use super::{Clause, Place};
use crate::Machine;
use crate::code::Trap;
use cove_lang::source::SourceId;

impl Machine {
    pub(crate) fn arm_new_code(&mut self, code: u32) {
        if self.is_watched() {
            self.chart_new_code();
            for index in 0..self.probe.masks.clauses.len() {
                let clause = self.probe.masks.clauses[index];
                if clause.moment <= self.probe.masks.horizon {
                    self.arm_in(code, &clause);
                }
            }
        }
    }

    pub(super) fn arm(&mut self, clause: &Clause) {
        self.chart_new_code();
        let count = self.code.loaded.len() as i64;
        let codes = match clause.depth {
            _ if clause.kinds & self.probe.charts.kinds == 0 => 0..0,
            ..0 => 0..count,
            _ => clause.code.max(0)..count.min(clause.code.saturating_add(1)),
        };
        codes.for_each(|code| self.arm_in(code as u32, clause));
    }

    fn arm_in(&mut self, code: u32, clause: &Clause) {
        let chart = &mut self.probe.charts.charts[code as usize];
        let missing = clause.kinds & chart.kinds & !chart.armed;
        let is_elsewhere = clause.routine >= 0
            && !chart.routines.contains(&(clause.routine as u32))
            || clause.source >= 0 && !chart.sources.contains(&SourceId(clause.source as u32));
        if missing == 0
            || is_elsewhere && !chart.has_hidden
            || clause.depth >= 0 && clause.code != code.into()
        {
            return;
        }
        if clause.is_broad() {
            chart.armed |= missing;
        }
        for number in chart.marks.clone() {
            let mark = &self.probe.charts.marks[number as usize];
            if mark.bit & missing != 0 && clause.covers(mark) {
                self.arm_mark(mark);
            }
        }
    }

    fn arm_mark(&self, mark: &Mark) {
        let loaded = &self.code.loaded[mark.place.code as usize];
        loaded.set_trap(mark.place.pc, Some(Trap::Raise));
        mark.from.inspect(|from| loaded.set_trap(from - loaded.first_id, Some(Trap::Raise)));
    }

    /// After a change of version: opens the detours round inlined code that is out of date, closes
    /// the others, and moves places to where their text is now.
    pub(super) fn chart_version(&mut self) {
        self.chart_new_code();
        let program = self.runtime.program.borrow();
        let codes = self.probe.charts.touched_by_edits(&program);
        let marks = |&code: &u32| self.probe.charts.charts[code as usize].marks.clone();
        for number in codes.iter().flat_map(marks).map(|it| it as usize).collect::<Vec<_>>() {
            let mark = &mut self.probe.charts.marks[number];
            let Place { code: index, pc, .. } = mark.place;
            let code = &self.code.loaded[index as usize].code;
            let site = mark.site.map(|site| &code.sites[site as usize]);
            let position = site.map_or(code.positions[pc as usize], |site| site.position);
            mark.place = Place::of(&program, code, index, pc, position);
            let sources = &mut self.probe.charts.charts[index as usize].sources;
            if !mark.is_hidden && !sources.contains(&mark.place.span.source) {
                sources.push(mark.place.span.source);
                self.probe.charts.by_source.insert((mark.place.span.source, index));
            }
        }
        for &(number, callee) in &self.probe.charts.detours {
            let mark = &mut self.probe.charts.marks[number as usize];
            let compiled = self.code.loaded[mark.place.code as usize].code.version;
            let is_open = program.edited_between(callee, compiled, self.state.version);
            mark.bit = if is_open { DETOUR } else { 0 };
            if is_open {
                self.arm_mark(&self.probe.charts.marks[number as usize]);
            }
        }
        drop(program);
        self.probe.masks.edition += 1;
        for clause in self.probe.masks.clauses.clone() {
            codes.iter().for_each(|&code| self.arm_in(code, &clause));
        }
    }

    #[inline(never)]
    pub(super) fn lift_if_unwanted(&mut self, id: u32) {
        let (charts, masks, task) =
            (&self.probe.charts, &self.probe.masks, &self.state.tasks.current);
        let post = &charts.posts[id as usize];
        let (mut kinds, mut wake_below, mut in_other_task) = (0, 0, false);
        for mark in post
            .marks
            .clone()
            .chain(post.feeds.iter().copied())
            .map(|it| &charts.marks[it as usize])
        {
            kinds |= mark.bit;
            if mark.bit == DETOUR {
                return;
            }
            for clause in masks.covering(mark) {
                if !clause.is_dormant(task.number, task.depth) {
                    return;
                } else if clause.task >= 0 && clause.task != task.number as i64 {
                    in_other_task = true;
                } else {
                    wake_below = wake_below.max(clause.depth as u64);
                }
            }
        }
        let (code, pc) = self.code.locate(id);
        self.code.loaded[code as usize].set_trap(pc, None);
        self.probe.charts.charts[code as usize].armed &= !kinds;
        self.probe.masks.has_dormant |= in_other_task;
        self.probe.wake_below = self.probe.wake_below.max(wake_below);
    }
}
