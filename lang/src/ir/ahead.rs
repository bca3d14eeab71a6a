//! What code is about to do from a point where it has stopped, and so what a debugger may change there.
//!
//! Both questions are answered by walking forwards to the next statement or call. The optimiser
//! assumes nothing of a variable across those.

use super::*;
use hashbrown::HashSet;
use std::ops::Range;

/// A point just before an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Point {
    pub pc: u32,
    /// The instruction that control came from, if that is known.
    pub from: Option<u32>,
    /// How many of the sites before the instruction lie behind.
    pub passed: usize,
}

impl Site {
    fn event(&self) -> Option<Event> {
        match self.kind {
            SiteKind::Event { event, .. } => Some(event),
            SiteKind::Detour { .. } => None,
        }
    }

    fn subject(&self) -> Option<&SubjectWords> {
        match &self.kind {
            SiteKind::Event { subject, .. } => subject.as_ref().map(|it| &it.words),
            SiteKind::Detour { .. } => None,
        }
    }
}

impl Code {
    /// The sites before an instruction, on whatever edge.
    pub fn sites_at(&self, pc: u32) -> &[Site] {
        let first = self.sites.partition_point(|site| site.pc < pc);
        let count = self.sites[first..].iter().take_while(|site| site.pc == pc).count();
        &self.sites[first..first + count]
    }

    /// Those that control passes at a point: the ones behind, and the ones ahead.
    fn sites_around(&self, point: Point) -> [impl DoubleEndedIterator<Item = &Site>; 2] {
        let sites = self.sites_at(point.pc);
        let (behind, ahead) = sites.split_at(point.passed.min(sites.len()));
        [behind, ahead]
            .map(|it| it.iter().filter(move |it| it.from.is_none() || it.from == point.from))
    }

    fn successors(&self, pc: u32) -> impl Iterator<Item = Point> {
        let instr = self.instrs[pc as usize];
        let jump = instr.target().map(|to| pc.wrapping_add_signed(to.0));
        let next = instr.falls_through().then_some(pc + 1);
        next.into_iter().chain(jump).map(move |to| Point { pc: to, from: Some(pc), passed: 0 })
    }

    /// Whether a variable or a vector has been written, and the event that says so is still ahead.
    pub fn is_mid_write(&self, mut point: Point) -> bool {
        let settles = |event: Event| {
            event.is_write() || matches!(event, Event::Statement | Event::Call | Event::Binding)
        };
        let [mut behind, _] = self.sites_around(point);
        if behind.any(|site| site.event().is_some_and(settles)) {
            return false;
        }
        // Between a write and its event, only the result of `set` or `pop` is put together.
        let mut written = Vec::<Range<u32>>::new();
        for _ in 0..self.instrs.len() {
            let [_, mut ahead] = self.sites_around(point);
            if let Some(site) = ahead.find(|site| site.event().is_some_and(settles)) {
                let is_still_to_come = matches!(site.subject(), Some(&SubjectWords::At(Home::Slot(slot)))
                    if written.iter().any(|slots| slots.contains(&slot.into())));
                return site.event().is_some_and(Event::is_write) && !is_still_to_come;
            }
            let instr = self.instrs[point.pc as usize];
            let is_move = matches!(
                instr,
                Instr::Nop
                    | Instr::Poll
                    | Instr::Jump { .. }
                    | Instr::Const { .. }
                    | Instr::Zero { .. }
                    | Instr::Copy { .. }
            );
            let Some(next) = self.successors(point.pc).next().filter(|_| is_move) else { break };
            written.push(instr.writes());
            point = next;
        }
        false
    }

    /// Whether these slots may be read on the strength of an earlier look at them, as the payload of
    /// an enum is after a test of its case. `is_user` tells the program's own code from the library's.
    pub fn relies_on(
        &self,
        start: Point,
        slots: Range<u32>,
        is_user: impl Fn(Position) -> bool,
    ) -> bool {
        let is_barrier =
            |site: &Site| site.event() == Some(Event::Statement) && is_user(site.position);
        let shows = |site: &Site| match site.subject() {
            Some(SubjectWords::Scattered(words)) => words
                .iter()
                .any(|it| matches!(*it, Word::Slot(slot) if slots.contains(&slot.into()))),
            _ => false,
        };
        if self.sites_around(start)[0].any(is_barrier) {
            return false;
        }
        // The value of the event at which it stands may still be asked for.
        let start = Point { passed: start.passed.saturating_sub(1), ..start };
        let (mut pending, mut seen) = (vec![start], HashSet::new());
        while let Some(point) = pending.pop() {
            let [_, mut ahead] = self.sites_around(point);
            match ahead.find(|site| is_barrier(site) || shows(site)) {
                Some(site) if is_barrier(site) => continue,
                Some(_) => return true,
                None => {}
            }
            let (instr, mut reads) = (self.instrs[point.pc as usize], false);
            instr.reads(|read| reads |= read.start.max(slots.start) < read.end.min(slots.end));
            if reads {
                return true;
            } else if instr.call().is_none() {
                pending.extend(self.successors(point.pc).filter(|&next| seen.insert(next)));
            }
        }
        false
    }
}
