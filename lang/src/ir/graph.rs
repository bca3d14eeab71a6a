//! Code between lowering and assembly: basic blocks, in which sites are nodes like instructions.
//!
//! Invariants:
//! - A [`Target`] is a block's id, and only the last node of a block has one. There is no `Jump`.
//! - Every write of a variable is followed by a [`NodeKind::Keep`], so no pass needs to know scopes.

use super::*;
use std::ops::Range;

crate::ids! {
    BlockId;
}

pub const ENTRY: BlockId = BlockId(0);

#[derive(Default)]
pub struct Graph {
    pub blocks: Table<BlockId, Block>,
    /// The order of the source, which assembly keeps for the blocks that are not cold.
    pub order: Vec<BlockId>,
}

#[derive(Default)]
pub struct Block {
    pub nodes: Vec<Node>,
    /// Where control goes from the end, unless the last node jumps or leaves.
    pub next: Option<BlockId>,
    /// Seldom run, and so is whatever can be reached only through it.
    pub cold: bool,
    /// Whether the stub of a detour comes back here.
    pub rejoins: bool,
}

#[derive(Clone)]
pub struct Node {
    pub kind: NodeKind,
    pub position: Position,
}

#[derive(Clone)]
pub enum NodeKind {
    Instr {
        instr: Instr,
        /// Which of the words that it writes are references, counted from the first.
        references: Vec<u16>,
        allocates: Option<Allocates>,
    },
    Event {
        event: Event,
        subject: Option<Subject>,
        name: Option<Name>,
    },
    Detour {
        callee: FunctionId,
        stub: BlockId,
    },
    /// These slots can be read and written from outside, by a debugger or through an address.
    Keep(Range<u32>),
    /// A debugger may change any variable here, as it may during a call.
    Barrier,
    /// The sites before it must not hang on the way out of a loop, where a trap would be hit at every turn.
    Anchor,
}

/// What the `Allocation` event of an instruction shows.
#[derive(Clone, Copy)]
pub enum Allocates {
    Result(Type),
    /// The vector or buffer that is its first operand.
    Growth(Type),
}

impl From<BlockId> for Target {
    fn from(block: BlockId) -> Target {
        Target(block.0 as i32)
    }
}

impl NodeKind {
    /// Takes the place of a node that has gone, so that the indices of the others stay good.
    pub const NOTHING: NodeKind = NodeKind::Keep(0..0);
}

impl Node {
    pub fn bare(instr: Instr, position: Position) -> Node {
        Node { kind: NodeKind::Instr { instr, references: Vec::new(), allocates: None }, position }
    }

    pub fn instr(&self) -> Option<Instr> {
        match self.kind {
            NodeKind::Instr { instr, .. } => Some(instr),
            _ => None,
        }
    }

    /// Where control may go from here, other than on.
    pub fn exit(&self) -> Option<BlockId> {
        match self.kind {
            NodeKind::Instr { instr, .. } => instr.target().map(|to| BlockId(to.0 as u32)),
            NodeKind::Detour { stub, .. } => Some(stub),
            _ => None,
        }
    }

    /// The words of an event's subject, unless it is in a variable.
    pub fn subject_words(&mut self) -> &mut [Word] {
        match &mut self.kind {
            NodeKind::Event {
                subject: Some(Subject { words: SubjectWords::Scattered(words), .. }),
                ..
            } => words,
            _ => &mut [],
        }
    }
}

impl Block {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        self.nodes.iter().filter_map(Node::exit).chain(self.next)
    }

    /// Where the last instruction jumps.
    pub fn taken(&self) -> Option<BlockId> {
        self.nodes.last().filter(|node| node.instr().is_some())?.exit()
    }

    /// Where control goes from the end, if there is no choice.
    pub fn goto(&self) -> Option<BlockId> {
        self.next.filter(|_| self.taken().is_none())
    }

    pub fn instructions(&self) -> usize {
        self.nodes.iter().filter(|node| node.instr().is_some()).count()
    }
}

impl Graph {
    /// The reachable blocks, each after its predecessors unless a loop forbids that.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut seen = vec![false; self.blocks.len()];
        let (mut order, mut stack) = (Vec::new(), vec![(ENTRY, false)]);
        while let Some((block, finished)) = stack.pop() {
            if finished {
                order.push(block);
            } else if !std::mem::replace(&mut seen[block.0 as usize], true) {
                stack.push((block, true));
                stack.extend(self.blocks[block].successors().map(|next| (next, false)));
            }
        }
        order.reverse();
        order
    }

    /// Whether each block is one that a later block in reverse postorder comes back to.
    pub fn loop_heads(&self, order: &[BlockId]) -> Table<BlockId, bool> {
        let (mut seen, mut heads) = (self.table(false), self.table(false));
        for &block in order {
            seen[block] = true;
            self.blocks[block].successors().for_each(|next| heads[next] |= seen[next]);
        }
        heads
    }

    /// For each block, how many edges come into it from `reachable` blocks.
    pub fn ways_in(&self, reachable: &[BlockId]) -> Table<BlockId, u32> {
        let mut counts = self.table(0);
        reachable
            .iter()
            .flat_map(|&block| self.blocks[block].successors())
            .for_each(|next| counts[next] += 1);
        counts
    }

    /// For each block, where the edges into it come from. `reachable` lists the blocks to count.
    pub fn predecessors(&self, reachable: &[BlockId]) -> Table<BlockId, Vec<BlockId>> {
        let mut sources = self.table(Vec::new());
        for &block in reachable {
            self.blocks[block].successors().for_each(|next| sources[next].push(block));
        }
        sources
    }

    /// The reachable blocks as they will lie: in source order, with the cold ones last.
    pub fn layout(&self) -> Vec<BlockId> {
        let (hot, reachable) = (self.reach(|block| !block.cold), self.reach(|_| true));
        let mut order: Vec<_> = self.order.iter().copied().filter(|&id| reachable[id]).collect();
        order.sort_by_key(|&id| !hot[id]);
        order
    }

    fn reach(&self, passes: impl Fn(&Block) -> bool) -> Table<BlockId, bool> {
        let (mut seen, mut stack) = (self.table(false), vec![ENTRY]);
        while let Some(block) = stack.pop() {
            if !std::mem::replace(&mut seen[block], true) {
                stack
                    .extend(self.blocks[block].successors().filter(|&id| passes(&self.blocks[id])));
            }
        }
        seen
    }

    /// Removes the nodes that only the optimiser reads.
    pub fn drop_hints(&mut self) {
        for block in self.blocks.values_mut() {
            block.nodes.retain(|node| !matches!(node.kind, NodeKind::Keep(_) | NodeKind::Barrier));
        }
    }

    /// One value for each block.
    pub fn table<T: Clone>(&self, value: T) -> Table<BlockId, T> {
        Table::filled(self.blocks.len(), value)
    }

    /// Replaces a block's jump with a copy of the block that it jumps to.
    pub fn absorb_next(&mut self, block: BlockId) {
        let Some(next) = self.blocks[block].goto() else { return };
        let (nodes, next) = (self.blocks[next].nodes.clone(), self.blocks[next].next);
        self.blocks[block].nodes.extend(nodes);
        self.blocks[block].next = next;
    }
}
