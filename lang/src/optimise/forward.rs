//! Destination forwarding: `t = a + b; x = t` becomes `x = a + b`.

use super::facts::overlap;
use crate::event::Event;
use crate::id::Table;
use crate::ir::graph::{Allocates, BlockId, Graph, Node, NodeKind};
use crate::ir::*;
use std::ops::Range;

/// How many nodes and blocks one search may pass.
const MAX_STEPS: usize = 48;

/// A walk back from a copy to each instruction that may have written its source.
struct Search<'g> {
    graph: &'g Graph,
    predecessors: &'g Table<BlockId, Vec<BlockId>>,
    dst: Range<u32>,
    src: Range<u32>,
    /// Those instructions, and the sites between them and the copy.
    found: Vec<(BlockId, usize)>,
    steps: usize,
}

/// `copies` are those after which the source is dead, in an order that control could take.
pub fn forward(graph: &mut Graph, copies: &[(BlockId, usize)]) {
    if copies.is_empty() {
        return;
    }
    let predecessors = graph.predecessors(&graph.reverse_postorder());
    for &(block, index) in copies {
        let Some(Instr::Copy { dst, src }) = graph.blocks[block].nodes[index].instr() else {
            continue;
        };
        let (dst, src) = (run(dst.start, dst.len), run(src.start, src.len));
        let mut search =
            Search { graph, predecessors: &predecessors, dst, src, found: Vec::new(), steps: 0 };
        if overlap(&search.dst, &search.src) || !search.back_from(block, index) {
            continue;
        }
        let Search { dst, src, found, .. } = search;
        let moved = |slot: &mut u16| {
            if src.contains(&u32::from(*slot)) {
                *slot = (u32::from(*slot) - src.start + dst.start) as u16;
            }
        };
        for (block, index) in found {
            let node = &mut graph.blocks[block].nodes[index];
            if let NodeKind::Instr { instr, .. } = &mut node.kind {
                instr.operands(&mut |operand| {
                    if let Operand::Write(start, _) = operand {
                        moved(start);
                    }
                });
            }
            for word in node.subject_words() {
                if let Word::Slot(slot) = word {
                    moved(slot);
                }
            }
        }
        graph.blocks[block].nodes[index].kind = NodeKind::NOTHING;
    }
}

impl Search<'_> {
    fn back_from(&mut self, id: BlockId, end: usize) -> bool {
        for (index, node) in self.graph.blocks[id].nodes[..end].iter().enumerate().rev() {
            self.steps += 1;
            if self.steps > MAX_STEPS || !(self.defines(node) || self.may_pass(node)) {
                return false;
            }
            self.found.push((id, index));
            if node.instr().is_some() {
                return true;
            }
        }
        let sources = &self.predecessors[id];
        self.steps += sources.len();
        !sources.is_empty()
            && self.steps <= MAX_STEPS
            && sources.iter().all(|&source| {
                let block = &self.graph.blocks[source];
                block.next == Some(id)
                    && block.taken() != Some(id)
                    && self.back_from(source, block.nodes.len())
            })
    }

    fn defines(&self, node: &Node) -> bool {
        let NodeKind::Instr { instr, allocates, .. } = &node.kind else { return false };
        // The event of a vector that grows reads its slot afterwards.
        let mut spoils = false;
        if let Some(Allocates::Growth(_)) = allocates {
            instr.reads(|slots| spoils |= overlap(&slots, &self.dst));
        }
        instr.writes() == self.src && !spoils
    }

    /// Whether the destination may be written before this node. It may be a variable, so only the
    /// events that report the very instruction that writes it can see that.
    fn may_pass(&self, node: &Node) -> bool {
        use Event::*;
        match &node.kind {
            NodeKind::Keep(slots) => slots.is_empty(),
            NodeKind::Event {
                event,
                subject: Some(Subject { words: SubjectWords::Scattered(words), .. }),
                name,
            } => {
                let in_dst = |word: &Word| matches!(*word, Word::Slot(slot) if self.dst.contains(&slot.into()));
                let reports = matches!(event.category(), "strings" | "conversions")
                    || matches!(event, MapInsert | MapRemove | SetInsert | SetRemove | HostAnswer)
                    || *event == ErrMade && name.is_some();
                reports && !words.iter().any(in_dst)
            }
            _ => false,
        }
    }
}
