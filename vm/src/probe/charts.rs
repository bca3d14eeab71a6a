//! Charts: where in a machine's code each event can happen.
//!
//! They restate the compiler's sites in the form that a trap needs, and are drawn only for a machine
//! that is watched. Invariant: charts, posts and marks are in the order of the loaded code, its cells
//! and their events, and are never removed.

use super::Place;
use crate::Machine;
use crate::dispatch::{self, Handler};
use crate::host::Host;
use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_lang::event::Event;
use cove_lang::ir::{Code, Home, Position, SiteKind, Subject, SubjectWords, Word};
use cove_lang::source::SourceId;
use cove_lang::types::Type;
use hashbrown::HashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// Stands for a detour among the bits of events.
pub(super) const DETOUR: u64 = 1 << 63;
pub(super) const FIRST_SITE_ORDINAL: u16 = 4;
const INSTRUCTION_ORDINAL: u16 = 0xfffe;

/// Where events can happen, for all the code that a watched machine has loaded.
#[derive(Default)]
pub(super) struct Charts {
    /// By loaded code.
    pub charts: Vec<Chart>,
    /// By cell id.
    pub posts: Vec<Post>,
    pub marks: Vec<Mark>,
    /// The site id of each hidden mark, for each code and instruction that it has been blamed on.
    pub blames: HashMap<(u32, u32, u32), u32>,
    /// The marks that are detours, each with the function whose edits open it.
    pub detours: Vec<(u32, FunctionId)>,
    /// The kinds that any code has marks of.
    pub kinds: u64,
    /// The code that has text from each source, so that an edit need not look at the rest.
    pub by_source: BTreeSet<(SourceId, u32)>,
    /// How much of [`Program::superseded`] has been taken into account.
    edits_seen: usize,
}

pub(super) struct Chart {
    pub marks: Range<u32>,
    pub kinds: u64,
    /// The kinds whose every mark is known to be armed.
    pub armed: u64,
    /// Whether some of its events are those of whoever calls it.
    pub has_hidden: bool,
    /// What it has other marks of, to pass it over quickly.
    pub routines: Vec<u32>,
    pub sources: Vec<SourceId>,
}

/// One instruction.
pub(super) struct Post {
    pub plain: Handler,
    /// In the order that they happen.
    pub marks: Range<u32>,
    /// The marks on the edges out of it.
    pub feeds: Vec<u32>,
    /// The edition of the mask that the rest was worked out for.
    pub surveyed: u64,
    /// The marks that the mask covers.
    pub covered: Vec<u32>,
    /// Whether the trap is of use in every task and frame.
    pub is_needed: bool,
}

/// A site, or an instruction's own `Instruction` event.
pub(super) struct Mark {
    /// Zero for what never happens, such as a detour whose callee has not been edited.
    pub bit: u64,
    pub event: Event,
    pub ordinal: u16,
    /// For an `Instruction`, its opcode. For a `Statement`, whether it follows a `Call` at once.
    pub amount: u8,
    /// The calls that its frame stands for.
    pub depth: u16,
    /// The id of the cell that its edge comes from.
    pub from: Option<u32>,
    pub site: Option<u32>,
    pub place: Place,
    pub is_hidden: bool,
    /// The slots of its value, if that is a variable of its own frame or a field of one.
    pub slots: Option<Range<u32>>,
    /// The type of its value.
    pub subject: Option<Type>,
    pub is_spent: bool,
    /// The next in a ring of the copies that the optimiser has made of its site.
    twin: u32,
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

    /// The code whose text may have moved since this was last asked.
    pub fn touched_by_edits(&mut self, program: &Program) -> BTreeSet<u32> {
        let edits = program.superseded();
        let first = std::mem::replace(&mut self.edits_seen, edits.len());
        let users = |&source: &SourceId| self.by_source.range((source, 0)..=(source, !0));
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
            subject: None,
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
                    SiteKind::Detour { callee, .. } => {
                        self.detours.push((self.marks.len() as u32, *callee));
                        (0, Event::Call)
                    }
                };
                let follows_call = self.marks[start as usize..].last().is_some_and(|last| {
                    last.bit == Event::Call.bit() && last.from == site.from.map(|it| first_id + it)
                });
                self.marks.push(Mark {
                    bit,
                    amount: (event == Event::Statement && follows_call).into(),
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
    pub(super) fn chart_new_code(&mut self) {
        let charts = &mut self.probe.charts;
        for loaded in &self.code.loaded[charts.charts.len()..] {
            let first = charts.marks.len();
            charts.draw(&self.runtime.program.borrow(), &*self.host, &loaded.code, loaded.first_id);
            for mark in &mut charts.marks[first..] {
                let site = mark.site.map(|site| &loaded.code.sites[site as usize].kind);
                let Some(SiteKind::Event { subject: Some(Subject { ty, words }), .. }) = site
                else {
                    continue;
                };
                mark.subject = Some(*ty);
                if let SubjectWords::At(Home::Slot(slot)) = *words {
                    mark.slots = Some(slot.into()..u32::from(slot) + self.layouts.get(*ty).words);
                }
            }
        }
    }
}
