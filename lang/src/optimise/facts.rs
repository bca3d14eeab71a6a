//! What is known about temporaries at one point: that they hold a constant, or a copy of other slots.

use crate::ir::graph::{Node, NodeKind};
use crate::ir::*;
use std::ops::Range;

/// The most that is remembered at once, which keeps a pass linear.
const MAX_FACTS: usize = 24;

#[derive(Clone, Default)]
pub struct Facts(Vec<Fact>);

#[derive(Clone, PartialEq)]
struct Fact {
    slots: Range<u32>,
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// In every slot.
    Constant(u64),
    /// The same as the slots from this one on.
    Copy(u32),
}

pub fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

impl Facts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Keeps what is also known on another path.
    pub fn meet(&mut self, other: &Facts) {
        self.0.retain(|fact| other.0.contains(fact));
    }

    pub fn constant(&self, slot: u16) -> Option<u64> {
        let slot = self.original(slot, 1).into();
        self.0.iter().find_map(|fact| match fact.holds {
            Holds::Constant(value) if fact.slots.contains(&slot) => Some(value),
            _ => None,
        })
    }

    /// Where a run of slots was copied from, or the run itself.
    pub fn original(&self, start: u16, len: u16) -> u16 {
        let wanted = run(start, len);
        let source = self.0.iter().find_map(|Fact { slots, holds }| match holds {
            Holds::Copy(from)
                if len > 0 && slots.start <= wanted.start && wanted.end <= slots.end =>
            {
                Some((from + wanted.start - slots.start) as u16)
            }
            _ => None,
        });
        source.unwrap_or(start)
    }

    /// Moves past a node.
    pub fn step(&mut self, node: &Node) {
        match &node.kind {
            NodeKind::Instr { instr, .. } => self.run(*instr),
            NodeKind::Barrier => self.forget_copies(),
            NodeKind::Keep(slots) => self.forget(slots.clone()),
            NodeKind::Event { .. } | NodeKind::Detour { .. } | NodeKind::Anchor => {}
        }
    }

    fn run(&mut self, instr: Instr) {
        let slots = instr.writes();
        self.forget(slots.clone());
        let holds = match instr {
            Instr::Const { value, .. } => Holds::Constant(value.0),
            Instr::Zero { .. } => Holds::Constant(0),
            Instr::Copy { src, .. } if !overlap(&slots, &run(src.start, src.len)) => {
                Holds::Copy(src.start.into())
            }
            Instr::Loop { counter, .. } => return self.forget(run(counter.0, 1)),
            _ => {
                if let Some(call) = instr.call() {
                    self.forget_copies();
                    self.forget(call.header()..u32::MAX);
                }
                return;
            }
        };
        if self.0.len() == MAX_FACTS {
            self.0.remove(0);
        }
        self.0.push(Fact { slots, holds });
    }

    fn forget(&mut self, changed: Range<u32>) {
        self.0.retain(|Fact { slots, holds }| {
            let source = match *holds {
                Holds::Copy(from) => from..from + slots.len() as u32,
                Holds::Constant(_) => 0..0,
            };
            !overlap(slots, &changed) && !overlap(&source, &changed)
        });
    }

    /// For where any variable may change. Only a copy can depend on one.
    fn forget_copies(&mut self) {
        self.0.retain(|fact| matches!(fact.holds, Holds::Constant(_)));
    }
}
