//! Constant and copy propagation, and jump threading, in one forward pass.
//!
//! Threading is what makes `Option` free: a block that has just written a tag, and is about to join
//! others at a test of that tag, takes a copy of the code up to the test, and so decides it.

use super::facts::Facts;
use super::fold::{outcome, simplified};
use crate::id::Table;
use crate::ir::graph::{BlockId, ENTRY, Graph, Node, NodeKind};
use crate::ir::{Instr, Word};

/// How many instructions and nodes threading looks ahead, and so may copy at one step.
const MAX_AHEAD: (usize, usize) = (10, 56);

/// How many blocks one block may absorb.
const MAX_ABSORBED: usize = 32;

struct Pass<'g> {
    graph: &'g mut Graph,
    /// Nothing is known at the head of a loop.
    heads: Table<BlockId, bool>,
    ways_in: Table<BlockId, u32>,
}

pub fn propagate(graph: &mut Graph) {
    let order = graph.reverse_postorder();
    let (heads, ways_in) = (graph.loop_heads(&order), graph.ways_in(&order));
    let mut arriving = graph.table(None);
    arriving[ENTRY] = Some(Facts::default());
    let mut pass = Pass { graph, heads, ways_in };
    for block in order {
        let Some(facts) = arriving[block].take() else { continue };
        let facts = if pass.heads[block] { Facts::default() } else { facts };
        pass.block(block, facts, &mut |next, facts| match &mut arriving[next] {
            Some(known) => known.meet(facts),
            unknown => *unknown = Some(facts.clone()),
        });
    }
}

impl Pass<'_> {
    fn block(&mut self, id: BlockId, mut facts: Facts, reach: &mut impl FnMut(BlockId, &Facts)) {
        let (mut done, mut absorbed) = (0, 0);
        loop {
            let block = &mut self.graph.blocks[id];
            while let Some(node) = block.nodes.get_mut(done) {
                simplify(node, &facts);
                if let Some(jumps) = node.instr().and_then(|instr| outcome(instr, &facts)) {
                    block.next = if jumps { node.exit() } else { block.next };
                    block.nodes.pop();
                    break;
                }
                facts.step(node);
                node.exit().inspect(|&exit| reach(exit, &facts));
                done += 1;
            }
            let steps = block
                .goto()
                .filter(|_| absorbed < MAX_ABSORBED)
                .and_then(|next| self.gain(next, &facts));
            let Some(steps) = steps else { break };
            (0..steps).for_each(|_| self.graph.absorb_next(id));
            absorbed += steps;
        }
        self.graph.blocks[id].next.inspect(|&next| reach(next, &facts));
    }

    /// How many blocks from `next` on are worth copying for what `facts` would do for them.
    fn gain(&self, mut next: BlockId, facts: &Facts) -> Option<usize> {
        if self.ways_in[next] < 2 || facts.is_empty() {
            return None;
        }
        // After an inlined call, only the cold stub keeps the result from being known.
        let rejoins = self.graph.blocks[next].rejoins;
        let (mut facts, mut instructions, mut nodes) = (facts.clone(), 0, 0);
        let mut simplifies = false;
        for steps in 1.. {
            let block = &self.graph.blocks[next];
            nodes += block.nodes.len() + 1;
            if self.heads[next] || nodes > MAX_AHEAD.1 {
                return None;
            }
            for node in &block.nodes {
                if let Some(instr) = node.instr() {
                    let simple = simplified(instr, &facts);
                    if outcome(simple, &facts).is_some() {
                        return Some(steps);
                    }
                    simplifies |=
                        rejoins && instructions < 2 && simple != instr && !is_move(simple);
                    instructions += 1;
                    facts.step(&Node::bare(simple, node.position));
                } else {
                    facts.step(node);
                }
            }
            if instructions > MAX_AHEAD.0 {
                return None;
            }
            if simplifies {
                return Some(steps);
            }
            next = block.goto()?;
        }
        None
    }
}

fn is_move(instr: Instr) -> bool {
    matches!(instr, Instr::Copy { .. })
}

fn simplify(node: &mut Node, facts: &Facts) {
    if let NodeKind::Instr { instr, .. } = &mut node.kind {
        *instr = simplified(*instr, facts);
    }
    for word in node.subject_words() {
        if let Word::Slot(slot) = *word {
            *word =
                facts.constant(slot).map_or(Word::Slot(facts.original(slot, 1)), Word::Constant);
        }
    }
}
