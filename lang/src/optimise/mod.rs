//! Makes a graph do the same in fewer instructions.
//!
//! Invariants:
//! - On every path, the same sites come in the same order, and show the same values.
//! - No instruction that may fault or allocate is dropped, unless it is known to do neither.
//! - Each pass takes time in proportion to the size of the graph.

mod facts;
mod fold;
mod forward;
mod liveness;
mod propagate;

use crate::ir::Instr;
use crate::ir::graph::{Graph, Node};

pub fn optimise(graph: &mut Graph, frame_size: u16) {
    propagate::propagate(graph);
    let last_uses = liveness::remove_dead_stores(graph, frame_size);
    forward::forward(graph, &last_uses);
    graph.drop_hints();
    shorten_jumps(graph);
}

/// The most instructions and nodes that are copied to save a jump.
const MAX_TAIL: (usize, usize) = (2, 16);

/// Where a block would jump to a short one that ends in a branch or a return, gives it a copy instead.
fn shorten_jumps(graph: &mut Graph) {
    let mut layout = graph.layout();
    layout.retain(|&block| graph.blocks[block].instructions() > 0);
    for (index, &block) in layout.iter().enumerate() {
        let (mut tail, mut instructions, mut nodes) = (block, 0, 0);
        let mut steps = 0;
        while let Some(next) = graph.blocks[tail].goto() {
            tail = next;
            nodes += graph.blocks[tail].nodes.len() + 1;
            let falls_in = instructions == 0 && layout.get(index + 1) == Some(&tail);
            if falls_in || tail == block || nodes > MAX_TAIL.1 {
                break;
            }
            instructions += graph.blocks[tail].instructions();
            steps += 1;
            // What follows a read or a write is the likely way on, so that would still need the jump.
            let last = graph.blocks[tail].nodes.last().and_then(Node::instr);
            let seldom_jumps =
                matches!(last, Some(Instr::Get { .. } | Instr::Set { .. } | Instr::Pop { .. }));
            if instructions <= MAX_TAIL.0 && graph.blocks[tail].goto().is_none() && !seldom_jumps {
                (0..steps).for_each(|_| graph.absorb_next(block));
            }
        }
    }
}
