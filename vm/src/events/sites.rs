//! The table of sites: where in a machine's code each event can happen.
//!
//! It restates the compiler's sites in the form that a trap needs, and is filled only for a machine
//! that is watched or edited. Invariant: its functions, instructions and sites are in the order of the
//! loaded code, its instructions and their events, and are never removed.

use crate::code::{Handler, Loaded};
use crate::context::Context;
use crate::host::Host;
use crate::inspect::{FIRST_SITE_ORDINAL, Place, Stop};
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
const INSTRUCTION_ORDINAL: u16 = 0xfffe;

#[derive(Default)]
pub(super) struct SiteTable {
    /// By loaded code.
    pub functions: Vec<FunctionSites>,
    /// By instruction id.
    pub instructions: Vec<InstructionSites>,
    pub all: Vec<Site>,
    /// The site id of each hidden site, for each code and instruction that it has been reported at.
    caller_ids: HashMap<(u32, u32, u32), u32>,
    /// The sites that are detours, each with the function whose edits open it.
    pub detours: Vec<(u32, FunctionId)>,
    /// The kinds that any code has sites of.
    pub kinds: u64,
    /// The code that has text from each source, so that an edit need not look at the rest.
    by_source: BTreeSet<(SourceId, u32)>,
    /// How much of [`Program::superseded`] has been taken into account.
    edits_seen: usize,
}

#[derive(Default)]
pub(super) struct FunctionSites {
    pub sites: Range<u32>,
    pub kinds: u64,
    /// The kinds whose every site is known to be armed.
    pub armed: u64,
    /// Whether some of its events are reported as those of whoever calls it.
    pub has_hidden: bool,
    /// The routines and the sources of its other sites, to pass it over quickly.
    pub routines: Vec<u32>,
    pub sources: Vec<SourceId>,
}

pub(super) struct InstructionSites {
    /// Runs the instruction, and no other.
    pub plain: Handler,
    /// In the order that they happen.
    pub sites: Range<u32>,
    /// The sites on the edges out of it.
    pub outgoing: Vec<u32>,
    /// The generation of the mask that the rest was worked out for.
    pub generation: u64,
    /// The sites that the mask covers.
    pub covered: Vec<u32>,
    /// Whether the trap is of use in every task and frame.
    pub is_needed: bool,
}

/// One of the compiler's sites, or an instruction's own `Instruction` event.
pub(super) struct Site {
    /// Zero for what never happens, such as a detour whose callee has not been edited.
    pub bit: u64,
    pub event: Event,
    pub ordinal: u16,
    /// For an `Instruction`, its opcode. For a `Statement`, whether it follows a `Call` at once.
    pub amount: u8,
    /// The calls that its frame stands for.
    pub depth: u16,
    /// The id of the instruction that its edge comes from.
    pub from: Option<u32>,
    /// Its index among the compiler's sites of its code.
    pub index: Option<u32>,
    pub place: Place,
    /// Whether it lies in code that has no frame.
    pub is_hidden: bool,
    /// The slots of its value, if that is a variable of its own frame or a field of one.
    pub slots: Option<Range<u32>>,
    /// The type of its value.
    pub subject: Option<Type>,
    /// Whether a clause that wants each site once has had it.
    pub is_spent: bool,
    /// The next in a ring of the copies that the optimiser has made of it.
    twin: u32,
}

impl Site {
    /// Whether [`SiteTable::stop_at`] tells all of its event.
    #[inline(always)]
    pub fn is_self_contained(&self) -> bool {
        let detailed = DETOUR | Event::Allocation.bit() | Event::ErrMade.bit() | Event::Await.bit();
        !self.is_hidden && self.bit & detailed == 0
    }
}

impl FunctionSites {
    fn note(&mut self, site: &Site) {
        self.kinds |= site.bit & !DETOUR;
        self.has_hidden |= site.is_hidden;
        if !site.is_hidden && !self.routines.contains(&site.place.routine) {
            self.routines.push(site.place.routine);
        }
        if !site.is_hidden && !self.sources.contains(&site.place.span.source) {
            self.sources.push(site.place.span.source);
        }
    }
}

impl SiteTable {
    /// What is known of the event at a site without looking at the run.
    #[inline(always)]
    pub fn stop_at(&self, site: u32, moment: u64, depth: u64) -> Stop {
        let Site { event, place, index, amount, .. } = self.all[site as usize];
        Stop { event, moment, amount: amount.into(), place, depth, site: index, site_id: 2 * site }
    }

    /// The site id of a hidden site, when it is reported at the caller at `place`.
    pub fn id_at_caller(&mut self, site: u32, place: &Place) -> u32 {
        let next = 2 * self.caller_ids.len() as u32 + 1;
        *self.caller_ids.entry((site, place.code, place.pc)).or_insert(next)
    }

    /// Spends its twins too, or one on an edge that is never taken would keep a hot instruction
    /// trapped. Tells whether it had been spent already.
    pub fn spend(&mut self, site: u32) -> bool {
        let (was_spent, mut at) = (self.all[site as usize].is_spent, site as usize);
        while !std::mem::replace(&mut self.all[at].is_spent, true) {
            at = self.all[at].twin as usize;
        }
        was_spent
    }

    /// Moves sites to where their text is now, and gives the code that may have had some moved.
    pub fn follow_edits(&mut self, program: &Program) -> BTreeSet<u32> {
        let edits = program.superseded();
        let first = std::mem::replace(&mut self.edits_seen, edits.len());
        let users = |&source: &SourceId| self.by_source.range((source, 0)..=(source, !0));
        let touched: BTreeSet<_> = edits[first..].iter().flat_map(users).map(|it| it.1).collect();
        for &index in &touched {
            let function = &mut self.functions[index as usize];
            for number in function.sites.clone() {
                let site = &mut self.all[number as usize];
                site.place = site.place.after_edits(program);
                function.note(site);
            }
            self.by_source.extend(function.sources.iter().map(|&source| (source, index)));
        }
        touched
    }

    /// Adds the sites of the code that has been loaded since this was last called, and gives its indexes.
    pub fn add_new_code(&mut self, context: &Context, host: &dyn Host) -> Range<u32> {
        let first = self.functions.len();
        for loaded in &context.code.loaded[first..] {
            let start = self.all.len() as u32;
            self.add_sites(context, host, loaded);
            self.add_function(context, &loaded.code, start..self.all.len() as u32);
        }
        first as u32..self.functions.len() as u32
    }

    fn add_sites(&mut self, context: &Context, host: &dyn Host, loaded: &Loaded) {
        let (code, program, index) =
            (&*loaded.code, context.program(), self.functions.len() as u32);
        let new_site = |event: Event, pc, position: Position| Site {
            bit: event.bit(),
            event,
            ordinal: INSTRUCTION_ORDINAL,
            amount: 0,
            depth: code.scopes[position.scope].depth,
            from: None,
            index: None,
            place: Place::of(&program, code, index, pc, position),
            is_hidden: code.scopes[position.scope].depth == 0,
            slots: None,
            subject: None,
            is_spent: false,
            twin: 0,
        };
        let mut compiled = code.sites.iter().zip(0..).peekable();
        for (pc, &instr) in (0..).zip(&code.instrs) {
            let (start, mut ordinal) = (self.all.len() as u32, FIRST_SITE_ORDINAL);
            while let Some((site, index)) = compiled.next_if(|(site, _)| site.pc == pc) {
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
                        self.detours.push((self.all.len() as u32, *callee));
                        (0, Event::Call)
                    }
                };
                let from = site.from.map(|from| loaded.first_id + from);
                let last = self.all[start as usize..].last();
                let follows_call =
                    last.is_some_and(|it| it.bit == Event::Call.bit() && it.from == from);
                let amount = (event == Event::Statement && follows_call).into();
                let index = Some(index);
                self.all.push(Site {
                    bit,
                    amount,
                    ordinal,
                    from,
                    index,
                    ..new_site(event, pc, site.position)
                });
                ordinal = (ordinal + 2).min(INSTRUCTION_ORDINAL - 2);
            }
            let own = new_site(Event::Instruction, pc, code.positions[pc as usize]);
            self.all.push(Site { amount: instr.opcode(), ..own });
            self.instructions.push(InstructionSites {
                plain: (context.code.handlers.for_one)(instr),
                sites: start..self.all.len() as u32,
                outgoing: Vec::new(),
                generation: 0,
                covered: Vec::new(),
                is_needed: false,
            });
        }
    }

    fn add_function(&mut self, context: &Context, code: &Code, sites: Range<u32>) {
        self.link_twins(code, sites.clone());
        let mut function = FunctionSites { sites: sites.clone(), ..Default::default() };
        for number in sites {
            let site = &mut self.all[number as usize];
            function.note(site);
            site.from.inspect(|&from| self.instructions[from as usize].outgoing.push(number));
            let kind = site.index.map(|index| &code.sites[index as usize].kind);
            if let Some(SiteKind::Event { subject: Some(Subject { ty, words }), .. }) = kind {
                site.subject = Some(*ty);
                if let SubjectWords::At(Home::Slot(slot)) = *words {
                    site.slots =
                        Some(slot.into()..u32::from(slot) + context.layouts.get(*ty).words);
                }
            }
        }
        let index = self.functions.len() as u32;
        self.by_source.extend(function.sources.iter().map(|&source| (source, index)));
        self.kinds |= function.kinds;
        self.functions.push(function);
    }

    /// The optimiser may copy a site. For the events that coverage asks for `once`, the copies are linked so that
    /// one hit spends them all. The two answers of a `Branch` are different sites, though they have one span.
    fn link_twins(&mut self, code: &Code, sites: Range<u32>) {
        let mut firsts = HashMap::new();
        for number in sites {
            let site = &mut self.all[number as usize];
            site.twin = number;
            if let Some(compiled) = site.index.map(|index| &code.sites[index as usize])
                && let SiteKind::Event { event, subject, .. } = &compiled.kind
                && matches!(event, Event::Statement | Event::Branch | Event::Arm)
            {
                let is_true = matches!(
                    subject.as_ref().map(|it| &it.words),
                    Some(SubjectWords::Scattered(words)) if words[..] == [Word::Constant(1)]
                );
                let first =
                    *firsts.entry((*event, compiled.position.span, is_true)).or_insert(number);
                self.all[number as usize].twin =
                    std::mem::replace(&mut self.all[first as usize].twin, number);
            }
        }
    }
}
