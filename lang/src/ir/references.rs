//! Stack maps: which slots of a frame hold references.
//!
//! A slot counts if every path to the instruction last wrote a reference there. A dead one may
//! count, which is safe because the collector has then kept it up to date all along. The analysis
//! runs when a collection first meets the code.

use super::*;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

/// The longest run of instructions without a saved state, which bounds the cost of a query.
const STRIDE: u32 = 64;

pub(crate) struct StackMaps {
    parameters: Vec<u16>,
    /// Each instruction and slot where a reference is written, ascending.
    written: Vec<(u32, u16)>,
    /// The state before each reachable jump target, and before every [`STRIDE`]th instruction.
    saved: OnceCell<BTreeMap<u32, Slots>>,
}

impl StackMaps {
    pub(crate) fn new(parameters: Vec<u16>, written: Vec<(u32, u16)>) -> StackMaps {
        StackMaps { parameters, written, saved: OnceCell::new() }
    }
}

impl Code {
    /// The slots that hold references just before instruction `pc`, ascending. When control is known
    /// to have come straight from instruction `from`, this also covers what the sites on that edge read.
    pub fn references(&self, pc: u32, from: Option<u32>) -> Vec<u16> {
        from.map_or_else(|| self.before(pc), |from| self.along(self.before(from), from, pc)).list()
    }

    fn before(&self, pc: u32) -> Slots {
        let saved = self.maps.saved.get_or_init(|| self.analyse());
        let (&start, state) = saved.range(..=pc).next_back().expect("the entry is saved");
        (start..pc).fold(state.clone(), |state, at| self.after(state, at))
    }

    /// The state on the edge from `from` to `to`. An instruction that jumps writes nothing.
    fn along(&self, state: Slots, from: u32, to: u32) -> Slots {
        let instr = self.instrs[from as usize];
        let may_jump = instr.target().is_some_and(|target| from as i32 + target.0 == to as i32);
        match (from + 1 == to, may_jump) {
            (true, false) => self.after(state, from),
            (true, true) => {
                let mut both = self.after(state.clone(), from);
                both.intersect(&state);
                both
            }
            (false, _) => state,
        }
    }

    fn after(&self, mut state: Slots, pc: u32) -> Slots {
        let instr = self.instrs[pc as usize];
        if let Some(call) = instr.call() {
            state.remove(call.header()..self.frame_size);
        }
        state.remove(instr.writes());
        let written = &self.maps.written;
        let first = written.partition_point(|&(at, _)| at < pc);
        for &(_, slot) in written[first..].iter().take_while(|&&(at, _)| at == pc) {
            state.insert(slot);
        }
        state
    }

    fn analyse(&self) -> BTreeMap<u32, Slots> {
        let mut starts = vec![false; self.instrs.len()];
        let mut detours = Vec::new();
        for (pc, instr) in self.instrs.iter().enumerate() {
            starts[pc] |= (pc as u32).is_multiple_of(STRIDE);
            if let Some(to) = instr.target() {
                starts[(pc as i32 + to.0) as usize] = true;
            }
        }
        for site in &self.sites {
            if let SiteKind::Detour { to, .. } = site.kind {
                starts[to as usize] = true;
                detours.push((site.from.unwrap_or(site.pc), site.from.map(|_| site.pc), to));
            }
        }
        detours.sort_unstable();

        let mut entry = Slots::default();
        self.maps.parameters.iter().for_each(|&slot| entry.insert(slot));
        let mut flow = Flow::default();
        flow.reach(0, &entry);
        // Sweeping onward and then wrapping round keeps cold code from restarting the hot path.
        let mut pc = 0;
        while let Some(&start) = flow.pending.range(pc..).next().or(flow.pending.first()) {
            flow.pending.remove(&start);
            let mut state = flow.saved[&start].clone();
            pc = start;
            loop {
                let first = detours.partition_point(|&(at, ..)| at < pc);
                for &(_, edge, to) in detours[first..].iter().take_while(|&&(at, ..)| at == pc) {
                    match edge {
                        Some(next) => flow.reach(to, &self.along(state.clone(), pc, next)),
                        None => flow.reach(to, &state),
                    }
                }
                let instr = self.instrs[pc as usize];
                if let Some(to) = instr.target() {
                    flow.reach((pc as i32 + to.0) as u32, &state);
                }
                if !instr.falls_through() {
                    break;
                }
                state = self.after(state, pc);
                pc += 1;
                if starts[pc as usize] {
                    flow.reach(pc, &state);
                    break;
                }
            }
        }
        flow.saved
    }
}

#[derive(Default)]
struct Flow {
    saved: BTreeMap<u32, Slots>,
    pending: BTreeSet<u32>,
}

impl Flow {
    fn reach(&mut self, pc: u32, state: &Slots) {
        let changed = match self.saved.get_mut(&pc) {
            Some(known) => known.intersect(state),
            None => self.saved.insert(pc, state.clone()).is_none(),
        };
        if changed {
            self.pending.insert(pc);
        }
    }
}

/// A set of slots. Copies share their chunks, so the many states of a big frame stay small.
#[derive(Clone, Default)]
struct Slots(Vec<Rc<[u64; 16]>>);

const CHUNK: usize = 16 * 64;

impl Slots {
    fn contains(&self, slot: usize) -> bool {
        self.0[slot / CHUNK][slot % CHUNK / 64] >> (slot % 64) & 1 == 1
    }

    fn flip(&mut self, slot: usize) {
        Rc::make_mut(&mut self.0[slot / CHUNK])[slot % CHUNK / 64] ^= 1 << (slot % 64);
    }

    fn insert(&mut self, slot: u16) {
        let slot = slot as usize;
        self.0.resize_with(self.0.len().max(slot / CHUNK + 1), Rc::default);
        if !self.contains(slot) {
            self.flip(slot);
        }
    }

    fn remove(&mut self, slots: Range<u32>) {
        for (word, mask) in masks(slots.start..slots.end.min((self.0.len() * CHUNK) as u32)) {
            if self.0[word / 16][word % 16] & mask != 0 {
                Rc::make_mut(&mut self.0[word / 16])[word % 16] &= !mask;
            }
        }
    }

    /// Tells whether this may have removed anything.
    fn intersect(&mut self, other: &Slots) -> bool {
        let mut changed = self.0.len() > other.0.len();
        self.0.truncate(other.0.len());
        for (mine, theirs) in self.0.iter_mut().zip(&other.0) {
            if !Rc::ptr_eq(mine, theirs) && mine.iter().zip(**theirs).any(|(a, b)| a & !b != 0) {
                Rc::make_mut(mine).iter_mut().zip(**theirs).for_each(|(a, b)| *a &= b);
                changed = true;
            }
        }
        changed
    }

    fn list(&self) -> Vec<u16> {
        let mut slots = Vec::new();
        for (index, mut word) in self.0.iter().flat_map(|chunk| **chunk).enumerate() {
            while word != 0 {
                slots.push((index * 64) as u16 + word.trailing_zeros() as u16);
                word &= word - 1;
            }
        }
        slots
    }
}
