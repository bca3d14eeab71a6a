//! Traps: patching the instructions whose events are wanted, and raising those events.
//!
//! Arming an instruction swaps its handler for [`dispatch::trap`], so an event that nobody wants
//! costs nothing. An event on an edge arms both ends: the first notes the way taken, and the second
//! raises it. A trap that is hit and finds itself unwanted is lifted, so changing a mask never has
//! to walk the code.
//!
//! Invariant: a mark that a clause covers is armed, unless the clause is dormant or starts beyond the
//! horizon; the scheduler arms it again before either stops being so.

use super::slots::FixedSlots;
use super::{Clause, Place, Stop, TICK};
use crate::Machine;
use crate::dispatch::{self, Handler};
use crate::host::Host;
use crate::tasks::Edge;
use cove_lang::Program;
use cove_lang::defs::Version;
use cove_lang::event::Event;
use cove_lang::ir::{Code, Home, Position, SiteKind, Subject, SubjectWords, Word};
use cove_lang::source::SourceId;
use hashbrown::HashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// Stands for a detour among the bits of events.
const DETOUR: u64 = 1 << 63;
const FIRST_SITE_ORDINAL: u16 = 4;
const INSTRUCTION_ORDINAL: u16 = 0xfffe;

/// Where events can happen, for all the code that a watched machine has loaded.
#[derive(Default)]
pub(super) struct Charts {
    /// By loaded code.
    charts: Vec<Chart>,
    /// By cell id.
    posts: Vec<Post>,
    marks: Vec<Mark>,
    /// The kinds that any code has marks of.
    kinds: u64,
    /// The code that has text from each source, so that an edit need not look at the rest.
    by_source: BTreeSet<(SourceId, u32)>,
    /// How much of [`Program::superseded`] has been taken into account, and for which version.
    edits_seen: (usize, u32),
}

struct Chart {
    marks: Range<u32>,
    kinds: u64,
    /// The kinds whose every mark is known to be armed.
    armed: u64,
    /// Whether some of its events are those of whoever calls it.
    has_hidden: bool,
    /// What it has other marks of, to pass it over quickly.
    routines: Vec<u32>,
    sources: Vec<SourceId>,
}

/// One instruction.
struct Post {
    plain: Handler,
    /// In the order that they happen.
    marks: Range<u32>,
    /// The marks on the edges out of it.
    feeds: Vec<u32>,
    /// The edition of the mask that the rest was worked out for.
    surveyed: u64,
    /// The marks that the mask covers.
    covered: Vec<u32>,
    /// Set if there is only one, it happens every time, and the mask wants it every time.
    certain: Option<Box<Certain>>,
    /// Whether the trap is of use in every task and frame.
    is_needed: bool,
}

/// All of an event that can be known beforehand.
struct Certain {
    /// With the ordinal for a moment, and the depth within its frame.
    stop: Stop,
    slots: FixedSlots,
}

/// A site, or an instruction's own `Instruction` event.
pub(super) struct Mark {
    /// Zero for what never happens, such as a detour whose callee has not been edited.
    pub bit: u64,
    event: Event,
    ordinal: u16,
    /// For an `Instruction`, its opcode.
    amount: u8,
    /// The calls that its frame stands for.
    depth: u16,
    /// The id of the cell that its edge comes from.
    from: Option<u32>,
    site: Option<u32>,
    pub place: Place,
    pub is_hidden: bool,
    /// The slots of its value, if that is a variable of its own frame or a field of one.
    pub slots: Option<Range<u32>>,
    pub is_spent: bool,
    /// The next in a ring of the copies that the optimiser has made of its site.
    twin: u32,
}

impl Mark {
    /// `clauses` are those that cover it.
    fn certain<'a>(&self, mut clauses: impl Iterator<Item = &'a Clause>) -> Option<Box<Certain>> {
        let only = clauses.next().filter(|it| it.is_unconditional() && clauses.next().is_none())?;
        let Mark { event, place, site, .. } = *self;
        let stop = Stop {
            event,
            place,
            site,
            moment: self.ordinal.into(),
            amount: self.amount.into(),
            depth: self.depth.into(),
        };
        let is_plain = self.from.is_none() && !self.is_hidden && event != Event::ErrMade;
        is_plain.then(|| Box::new(Certain { stop, slots: stop.fixed_slots(&[only.tag]) }))
    }
}

impl Charts {
    /// Spends its twins too, or one on an edge that is never taken would keep a hot instruction
    /// trapped. Tells whether it had been spent already.
    pub fn spend(&mut self, mark: u32) -> bool {
        let (was_spent, mut at) = (self.marks[mark as usize].is_spent, mark as usize);
        while !std::mem::replace(&mut self.marks[at].is_spent, true) {
            at = self.marks[at].twin as usize;
        }
        was_spent
    }

    /// The code that may be affected by the edits since this was last asked, or by going to `version`.
    fn touched_by_edits(&mut self, program: &Program, version: Version) -> BTreeSet<u32> {
        let edits = program.superseded();
        let (seen, before) = std::mem::replace(&mut self.edits_seen, (edits.len(), version.0));
        let first = edits.partition_point(|(since, _)| since.0 <= version.0.min(before)).min(seen);
        let users = |&(_, source): &(_, SourceId)| self.by_source.range((source, 0)..=(source, !0));
        edits[first..].iter().flat_map(users).map(|&(_, code)| code).collect()
    }

    /// The two answers of a `Branch` are different sites, though they have one span.
    fn link_twins(&mut self, code: &Code, marks: Range<u32>) {
        let mut firsts = HashMap::new();
        for number in marks {
            let mark = &mut self.marks[number as usize];
            mark.twin = number;
            if let Some(site) = mark.site.map(|site| &code.sites[site as usize])
                && let SiteKind::Event { event, subject, .. } = &site.kind
                && matches!(event, Event::Statement | Event::Branch | Event::Arm)
            {
                let is_true = matches!(
                    subject.as_ref().map(|it| &it.words),
                    Some(SubjectWords::Scattered(words)) if words[..] == [Word::Constant(1)]
                );
                let first = *firsts.entry((*event, site.position.span, is_true)).or_insert(number);
                self.marks[number as usize].twin =
                    std::mem::replace(&mut self.marks[first as usize].twin, number);
            }
        }
    }

    fn draw(&mut self, program: &Program, host: &dyn Host, code: &Code, first_id: u32) {
        let (index, first_mark) = (self.charts.len() as u32, self.marks.len() as u32);
        let mark = |event: Event, pc, position: Position| Mark {
            bit: event.bit(),
            event,
            ordinal: INSTRUCTION_ORDINAL,
            amount: 0,
            depth: code.scopes[position.scope].depth,
            from: None,
            site: None,
            place: Place::of(program, code, index, pc, position),
            is_hidden: code.scopes[position.scope].depth == 0,
            slots: None,
            is_spent: false,
            twin: 0,
        };
        let mut sites = code.sites.iter().zip(0..).peekable();
        for (pc, &instr) in (0..).zip(&code.instrs) {
            let (start, mut ordinal) = (self.marks.len() as u32, FIRST_SITE_ORDINAL);
            while let Some((site, number)) = sites.next_if(|(site, _)| site.pc == pc) {
                let (bit, event) = match &site.kind {
                    // The later steps of a host operation that is written in Cove are not calls of their own.
                    SiteKind::Event {
                        event: event @ (Event::HostCall | Event::HostAnswer),
                        name: Some(name),
                        ..
                    } if host.operation(name).is_some_and(|it| it.public_name.is_none()) => {
                        (0, *event)
                    }
                    SiteKind::Event { event, .. } => (event.bit(), *event),
                    SiteKind::Detour { .. } => (0, Event::Call),
                };
                self.marks.push(Mark {
                    bit,
                    ordinal,
                    from: site.from.map(|from| first_id + from),
                    site: Some(number),
                    ..mark(event, pc, site.position)
                });
                ordinal = (ordinal + 2).min(INSTRUCTION_ORDINAL - 2);
            }
            let own = mark(Event::Instruction, pc, code.positions[pc as usize]);
            self.marks.push(Mark { amount: instr.opcode(), ..own });
            let marks = start..self.marks.len() as u32;
            self.posts.push(Post {
                plain: dispatch::handler_for(instr),
                marks,
                feeds: Vec::new(),
                surveyed: 0,
                covered: Vec::new(),
                certain: None,
                is_needed: false,
            });
        }
        let marks = first_mark..self.marks.len() as u32;
        self.link_twins(code, marks.clone());
        let mut chart = Chart {
            marks: marks.clone(),
            kinds: 0,
            armed: 0,
            has_hidden: false,
            routines: Vec::new(),
            sources: Vec::new(),
        };
        for (number, mark) in marks.zip(&self.marks[first_mark as usize..]) {
            chart.kinds |= mark.bit;
            chart.has_hidden |= mark.is_hidden;
            mark.from.inspect(|&from| self.posts[from as usize].feeds.push(number));
            if !mark.is_hidden && !chart.routines.contains(&mark.place.routine) {
                chart.routines.push(mark.place.routine);
            }
            if !mark.is_hidden && !chart.sources.contains(&mark.place.span.source) {
                chart.sources.push(mark.place.span.source);
            }
        }
        self.kinds |= chart.kinds;
        let positions = code.sites.iter().map(|site| &site.position).chain(&code.positions);
        let mut sources: Vec<_> = positions.map(|it| it.span.source).collect();
        sources.extend(&chart.sources);
        sources.dedup();
        self.by_source.extend(sources.into_iter().map(|source| (source, index)));
        self.charts.push(chart);
    }
}

impl Machine {
    fn chart_new_code(&mut self) {
        let charts = &mut self.probe.charts;
        for loaded in &self.code.loaded[charts.charts.len()..] {
            let first = charts.marks.len();
            charts.draw(&self.runtime.program.borrow(), &*self.host, &loaded.code, loaded.first_id);
            for mark in &mut charts.marks[first..] {
                let site = mark.site.map(|site| &loaded.code.sites[site as usize].kind);
                if let Some(SiteKind::Event { subject: Some(Subject { ty, words }), .. }) = site
                    && let SubjectWords::At(Home::Slot(slot)) = *words
                {
                    mark.slots = Some(slot.into()..u32::from(slot) + self.layouts.get(*ty).words);
                }
            }
        }
    }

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
        loaded.set_trap(mark.place.pc, true);
        mark.from.inspect(|from| loaded.set_trap(from - loaded.first_id, true));
    }

    /// After a change of version: opens the detours round inlined code that is out of date, closes
    /// the others, and moves places to where their text is now.
    pub(super) fn chart_version(&mut self) {
        self.chart_new_code();
        let program = self.runtime.program.borrow();
        let codes = self.probe.charts.touched_by_edits(&program, self.state.version);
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
            if let Some(&SiteKind::Detour { callee, .. }) = site.map(|site| &site.kind) {
                let version = super::frames::call_of(code, position).1;
                mark.bit = if program.edited_between(callee, version, self.state.version) {
                    DETOUR
                } else {
                    0
                };
                self.arm_mark(&self.probe.charts.marks[number]);
            }
        }
        drop(program);
        self.probe.masks.edition += 1;
        for clause in self.probe.masks.clauses.clone() {
            codes.iter().for_each(|&code| self.arm_in(code, &clause));
        }
    }

    /// Raises the events of an armed instruction, whose registers have been saved. Gives the handler
    /// that runs it, unless the task is no longer there.
    #[inline(always)]
    pub(crate) fn trap(&mut self, id: u32) -> Option<Handler> {
        let (probe, tasks) = (&mut self.probe, &self.state.tasks);
        let (post, edition) = (&probe.charts.posts[id as usize], probe.masks.edition);
        // An evaluation runs on top of another trap, which has yet to learn that it was displaced.
        probe.is_displaced &= probe.is_evaluating;
        if let Some(certain) = &post.certain
            && post.surveyed == edition
            && !probe.is_evaluating
            && let moment = tasks.clock() << TICK | certain.stop.moment
            && moment > probe.stop.moment
        {
            probe.stop = certain.stop;
            (probe.stop.moment, probe.stop.depth) =
                (moment, certain.stop.depth + tasks.current.depth);
            let plain = post.plain;
            self.fill_slots(&self.probe.charts.posts[id as usize].certain.as_ref()?.slots);
            self.stand_still();
            if self.probe.masks.edition == edition && !self.probe.is_displaced {
                return Some(plain);
            }
        }
        self.trap_in_general(id)
    }

    #[inline(never)]
    fn trap_in_general(&mut self, id: u32) -> Option<Handler> {
        if self.is_evaluating() {
            return self.trap_in_evaluation(id);
        }
        let (mut index, mut is_useful) = (0, false);
        while !self.probe.is_displaced {
            // The watcher may change the mask at any event. Those that are over are known by their moments.
            if self.probe.charts.posts[id as usize].surveyed != self.probe.masks.edition {
                self.survey(id);
                index = 0;
            }
            let post = &self.probe.charts.posts[id as usize];
            let Some(&mark) = post.covered.get(index) else {
                let (plain, is_needed) = (post.plain, post.is_needed);
                if !post.feeds.is_empty() {
                    self.note_departure(id);
                }
                if !is_needed && !is_useful {
                    self.lift_if_unwanted(id);
                }
                return Some(plain);
            };
            is_useful |= self.raise(mark);
            index += 1;
        }
        None
    }

    /// Raises the event at a mark, if it happens this time. True if the watcher wanted it.
    #[inline(always)]
    fn raise(&mut self, number: u32) -> bool {
        let (mark, tasks) = (&self.probe.charts.marks[number as usize], &self.state.tasks);
        let moment = tasks.clock() << TICK | u64::from(mark.ordinal);
        if moment <= self.probe.stop.moment || !self.has_come_to(mark) {
            return false;
        }
        let depth = tasks.current.depth + u64::from(mark.depth);
        let (event, site, mut amount) = (mark.event, mark.site, mark.amount.into());
        if let (DETOUR, Some(site)) = (mark.bit, site) {
            self.take_detour(mark.place.code, site);
            self.probe.is_displaced = true;
            return true;
        }
        if event == Event::Allocation {
            amount = self.tally().words - self.state.tasks.current.edge.words_before;
            if amount == 0 {
                return false;
            }
        } else if event == Event::ErrMade && self.is_success_at(site) {
            return false;
        }
        let (place, depth) =
            if mark.is_hidden { self.place_of_top_frame() } else { (mark.place, depth) };
        self.offer(Stop { event, moment, amount, place, depth, site }, Some(number))
    }

    /// Whether the task has come by the mark's edge, if it is on one.
    #[inline(always)]
    fn has_come_to(&self, mark: &Mark) -> bool {
        let (edge, tasks) = (&self.state.tasks.current.edge, &self.state.tasks);
        mark.from
            .is_none_or(|from| edge.from == from && edge.arrival == tasks.executed_by_current())
    }

    #[inline(always)]
    fn note_departure(&mut self, from: u32) {
        let tally = self.tally();
        self.state.tasks.current.edge =
            Edge { from, arrival: tally.instructions + 1, words_before: tally.words };
    }

    /// An evaluation raises no events, but it must not run code that has been edited.
    #[inline(never)]
    fn trap_in_evaluation(&mut self, id: u32) -> Option<Handler> {
        let charts = &self.probe.charts;
        let post = &charts.posts[id as usize];
        let mut marks = post.marks.clone().map(|number| &charts.marks[number as usize]);
        if let Some(mark) = marks.find(|mark| mark.bit == DETOUR && self.has_come_to(mark)) {
            self.take_detour(mark.place.code, mark.site?);
            return None;
        }
        let plain = post.plain;
        self.note_departure(id);
        Some(plain)
    }

    /// Works out what the mask wants of an instruction, so that a trap need not each time it is hit.
    #[inline(never)]
    fn survey(&mut self, id: u32) {
        let (Charts { posts, marks, .. }, masks) = (&mut self.probe.charts, &self.probe.masks);
        let post = &mut posts[id as usize];
        let covering = |number: u32| {
            let mark = &marks[number as usize];
            masks
                .clauses
                .iter()
                .filter(move |clause| clause.moment <= masks.horizon && clause.covers(mark))
        };
        let is_covered = |&number: &u32| {
            covering(number).next().is_some() || marks[number as usize].bit == DETOUR
        };
        post.covered.clear();
        post.covered.extend(post.marks.clone().filter(is_covered));
        let is_fed = post.feeds.iter().any(is_covered);
        post.certain = match post.covered[..] {
            [number] if !is_fed => marks[number as usize].certain(covering(number)),
            _ => None,
        };
        let mut all = post.marks.clone().chain(post.feeds.iter().copied());
        post.is_needed = all.any(|number| covering(number).any(Clause::is_unconditional));
        post.surveyed = masks.edition;
    }

    /// Sends the current task to the real call that stands by for an inlined one.
    pub(super) fn take_detour(&mut self, code: u32, site: u32) {
        let loaded = &self.code.loaded[code as usize];
        if let SiteKind::Detour { to, .. } = loaded.code.sites[site as usize].kind {
            let tasks = &mut self.state.tasks;
            (tasks.current.ip, tasks.current.edge) = (loaded.cell(to), Edge::default());
            // The events there need moments after those here.
            tasks.ticks += 1;
        }
    }

    #[inline(never)]
    fn lift_if_unwanted(&mut self, id: u32) {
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
            for clause in
                masks.clauses.iter().filter(|it| it.covers(mark) && it.moment <= masks.horizon)
            {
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
        self.code.loaded[code as usize].set_trap(pc, false);
        self.probe.charts.charts[code as usize].armed &= !kinds;
        self.probe.masks.has_dormant |= in_other_task;
        self.probe.wake_below = self.probe.wake_below.max(wake_below);
    }
}
