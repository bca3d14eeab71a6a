//! Finds which slots will still be read, and drops the instructions whose results will not.

use crate::id::Table;
use crate::ir::graph::{BlockId, Graph, Node, NodeKind};
use crate::ir::*;
use std::ops::Range;

/// The most words that all the live sets may take. In a huge function the highest slots are not
/// tracked, and count as always live.
const MAX_WORDS: usize = 1 << 20;

#[derive(Clone, PartialEq)]
struct Live(Vec<u64>);

impl Live {
    fn any(&self, slots: Range<u32>) -> bool {
        masks(slots).any(|(index, mask)| self.0.get(index).is_none_or(|word| word & mask != 0))
    }

    fn set(&mut self, slots: Range<u32>, live: bool) {
        for (index, mask) in masks(slots) {
            if let Some(word) = self.0.get_mut(index) {
                *word = if live { *word | mask } else { *word & !mask };
            }
        }
    }

    fn add(&mut self, other: &Live) {
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine |= theirs);
    }

    /// Moves back over a node, and tells whether it is needed.
    fn step(&mut self, node: &Node, entering: &Table<BlockId, Live>) -> bool {
        match &node.kind {
            NodeKind::Instr { instr, .. } => {
                if is_idle(*instr) || is_pure(*instr) && !self.any(instr.writes()) {
                    return false;
                }
                self.set(instr.writes(), false);
                instr.reads(|slots| self.set(slots, true));
            }
            NodeKind::Event {
                subject: Some(Subject { words: SubjectWords::Scattered(words), .. }),
                ..
            } => {
                for word in words {
                    if let Word::Slot(slot) = *word {
                        self.set(run(slot, 1), true);
                    }
                }
            }
            NodeKind::Keep(slots) => self.set(slots.clone(), true),
            NodeKind::Event { .. } | NodeKind::Detour { .. } => {}
            NodeKind::Barrier | NodeKind::Anchor => {}
        }
        node.exit().inspect(|&exit| self.add(&entering[exit]));
        true
    }
}

/// Gives the copies that are the last to read their source, each as its block and index.
pub fn remove_dead_stores(graph: &mut Graph, frame_size: u16) -> Vec<(BlockId, usize)> {
    let order = graph.reverse_postorder();
    let nothing =
        Live(vec![0; usize::from(frame_size).div_ceil(64).min(MAX_WORDS / graph.blocks.len())]);
    let mut entering = graph.table(nothing.clone());
    let mut live = nothing.clone();
    // Without a loop one sweep is enough, and that can be the last one, which removes.
    let mut changed = graph.loop_heads(&order).iter().any(|(_, &is_head)| is_head);
    while std::mem::take(&mut changed) {
        for &id in order.iter().rev() {
            let block = &graph.blocks[id];
            live.0.copy_from_slice(&block.next.map_or(&nothing, |next| &entering[next]).0);
            block.nodes.iter().rev().for_each(|node| _ = live.step(node, &entering));
            changed |= live != entering[id];
            std::mem::swap(&mut live, &mut entering[id]);
        }
    }

    let mut last_uses = Vec::new();
    for &id in order.iter().rev() {
        let block = &mut graph.blocks[id];
        live.0.copy_from_slice(&block.next.map_or(&nothing, |next| &entering[next]).0);
        for (index, node) in block.nodes.iter_mut().enumerate().rev() {
            let is_last = matches!(node.instr(), Some(Instr::Copy { src, .. }) if !live.any(run(src.start, src.len)));
            if !live.step(node, &entering) {
                node.kind = NodeKind::NOTHING;
            } else if is_last {
                last_uses.push((id, index));
            }
        }
        std::mem::swap(&mut live, &mut entering[id]);
    }
    last_uses.reverse();
    last_uses
}

fn is_idle(instr: Instr) -> bool {
    matches!(instr, Instr::Copy { dst, src } if dst.start == src.start)
}

/// Whether writing its result is all that an instruction can do.
fn is_pure(instr: Instr) -> bool {
    use Op::*;
    match instr {
        Instr::Const { .. } | Instr::Zero { .. } | Instr::Copy { .. } | Instr::Literal { .. } => {
            true
        }
        Instr::Address { .. } | Instr::LoadVia { .. } | Instr::Load { .. } => true,
        Instr::Arith { op, .. } | Instr::ArithImm { op, .. } => !matches!(
            op,
            Add | Sub | Mul | Div | Rem | SubFrom | ShiftLeft | ShiftRight | ShiftRightLogical
        ),
        Instr::Unary { op, .. } => !matches!(op, UnaryOp::Negate | UnaryOp::Abs),
        _ => false,
    }
}
