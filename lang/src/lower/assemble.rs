//! Lays a graph out as a row of instructions, and hangs its sites on them.
//!
//! A site goes before the next instruction of its block. A block that has only sites takes no room:
//! they go on each edge that leads through it. A `Nop` carries those that have nowhere else to be.

use crate::event::Event;
use crate::id::Table;
use crate::ir::graph::{Allocates, BlockId, ENTRY, Graph, Node, NodeKind};
use crate::ir::*;

/// The longest run of sites in one block, and through empty blocks. An edge can have one of each.
const MAX_RUN: usize = 450;

/// The fewest tests of one slot for consecutive numbers that are worth a `Switch`.
pub(super) const MIN_LADDER: usize = 5;

#[derive(Default)]
pub(super) struct Assembly {
    pub instrs: Vec<Instr>,
    pub positions: Vec<Position>,
    pub sites: Vec<Site>,
    /// Each instruction and slot where a reference is written.
    pub written: Vec<(u32, u16)>,
}

/// A way out of a block, followed as far as the next instruction.
struct Edge<'g> {
    sites: Vec<&'g Node>,
    to: BlockId,
}

struct Assembler<'g> {
    graph: &'g Graph,
    /// Whether each block has an instruction.
    solid: Table<BlockId, bool>,
    out: Assembly,
    /// The sites on edges that jump, with the block that each awaits.
    jumping: Vec<(usize, BlockId)>,
}

/// `start` is the position of the function itself.
pub(super) fn assemble(mut graph: Graph, start: Position) -> Assembly {
    let layout = graph.layout();
    graph.drop_hints();
    sink_sites(&mut graph, &layout);
    drop_anchors(&mut graph);
    let solid = bound_runs(&mut graph, &layout, start);
    let layout: Vec<_> =
        layout.into_iter().filter(|&block| solid[block] || block == ENTRY).collect();
    add_switches(&mut graph, &layout);

    let mut assembler =
        Assembler { graph: &graph, solid, out: Assembly::default(), jumping: Vec::new() };
    let mut starts = graph.table(None);
    for (index, &block) in layout.iter().enumerate() {
        starts[block] = Some(assembler.pc());
        assembler.block(block, layout.get(index + 1).copied(), &starts);
    }
    assembler.link(|block| starts[block].expect("every reachable block is placed"))
}

/// Moves the sites at the end of a block to the start of the next, if that has no other way in.
fn sink_sites(graph: &mut Graph, layout: &[BlockId]) {
    let ways_in = graph.ways_in(layout);
    for block in graph.reverse_postorder() {
        if let Some(next) = graph.blocks[block].goto().filter(|&next| ways_in[next] == 1) {
            let nodes = &mut graph.blocks[block].nodes;
            let mut sites = match nodes.iter().rev().take(MAX_RUN).position(|n| n.instr().is_some())
            {
                Some(trailing) => nodes.split_off(nodes.len() - trailing),
                None if nodes.len() < MAX_RUN => std::mem::take(nodes),
                None => continue,
            };
            if !sites.is_empty() {
                sites.append(&mut graph.blocks[next].nodes);
                graph.blocks[next].nodes = sites;
            }
        }
    }
}

/// An anchor in a block that has no instruction becomes a `Nop`.
fn drop_anchors(graph: &mut Graph) {
    let is_anchor = |node: &Node| matches!(node.kind, NodeKind::Anchor);
    for block in graph.blocks.values_mut() {
        if let Some(last) = block.nodes.iter().rposition(is_anchor) {
            if block.instructions() == 0 {
                block.nodes[last] = Node::bare(Instr::Nop, block.nodes[last].position);
            }
            block.nodes.retain(|node| !is_anchor(node));
        }
    }
}

/// Adds a `Nop` to each run of sites that is too long or is a loop. Tells which blocks are solid.
fn bound_runs(graph: &mut Graph, layout: &[BlockId], start: Position) -> Table<BlockId, bool> {
    // For each block, how many sites and empty blocks lie between its start and a solid one.
    let mut runs = graph.table(None);
    for &block in layout {
        let nodes = &mut graph.blocks[block].nodes;
        let (mut index, mut run) = (0, 0);
        while let Some(node) = nodes.get(index) {
            run = if node.instr().is_some() { 0 } else { run + 1 };
            if run == MAX_RUN {
                nodes.insert(index, Node::bare(Instr::Nop, node.position));
                run = 0;
            }
            index += 1;
        }
        runs[block] = (graph.blocks[block].instructions() > 0).then_some(0);
    }
    for &first in layout {
        let (mut chain, mut block) = (Vec::new(), first);
        while runs[block].is_none() {
            // If the chain comes round to this block again, it looks too long.
            runs[block] = Some(MAX_RUN);
            chain.push(block);
            block = graph.blocks[block].next.expect("a block without instructions goes on");
        }
        let mut run = runs[block].unwrap_or_default();
        for &block in chain.iter().rev() {
            let nodes = &mut graph.blocks[block].nodes;
            run += nodes.len() + 1;
            if run > MAX_RUN {
                nodes
                    .push(Node::bare(Instr::Nop, nodes.last().map_or(start, |node| node.position)));
                run = 0;
            }
            runs[block] = Some(run);
        }
    }
    let mut solid = graph.table(false);
    layout.iter().for_each(|&block| solid[block] = runs[block] == Some(0));
    solid
}

/// Puts a `Switch` before each long ladder of tests that lie side by side, with no site between.
fn add_switches(graph: &mut Graph, mut layout: &[BlockId]) {
    let rung = |node: &Node| match node.instr()? {
        Instr::BranchImm { test: Test::Eq, a, b, .. } => Some((a, b.0)),
        _ => None,
    };
    while let Some(&first) = layout.first() {
        let mut count = 1;
        if let Some((a, low)) = graph.blocks[first].nodes.last().and_then(rung) {
            let goes_on = |&(pair, step): &(&[BlockId], u16)| {
                let (above, below) = (&graph.blocks[pair[0]], &graph.blocks[pair[1]]);
                let wanted = Some((a, low.wrapping_add(step.into())));
                above.next == Some(pair[1])
                    && matches!(&below.nodes[..], [node] if rung(node) == wanted)
            };
            count += layout.windows(2).zip(1..u16::MAX).take_while(goes_on).count();
            if count >= MIN_LADDER {
                let (nodes, switch) = (
                    &mut graph.blocks[first].nodes,
                    Instr::Switch { a, low: Imm(low), count: count as u16 },
                );
                nodes.insert(nodes.len() - 1, Node::bare(switch, nodes[nodes.len() - 1].position));
            }
        }
        layout = &layout[count..];
    }
}

impl<'g> Assembler<'g> {
    fn pc(&self) -> u32 {
        self.out.instrs.len() as u32
    }

    fn follow(&self, mut to: BlockId, mut sites: Vec<&'g Node>) -> Edge<'g> {
        while !self.solid[to] {
            sites.extend(&self.graph.blocks[to].nodes);
            to = self.graph.blocks[to].next.expect("a block without instructions goes on");
        }
        Edge { sites, to }
    }

    fn block(
        &mut self,
        id: BlockId,
        following: Option<BlockId>,
        starts: &Table<BlockId, Option<u32>>,
    ) {
        let block = &self.graph.blocks[id];
        let mut pending = Vec::new();
        for node in &block.nodes {
            match node.instr() {
                Some(_) => self.instruction(node, std::mem::take(&mut pending)),
                None => pending.push(node),
            }
        }
        let Some(next) = block.next else { return };
        let mut onward = self.follow(next, pending);
        let last = self.solid[id].then(|| self.pc() - 1);
        let mut needs_carrier =
            last.is_none_or(|last| self.out.instrs[last as usize].call().is_some());

        if let (Some(taken), Some(last)) = (block.taken(), last) {
            let mut taken = self.follow(taken, Vec::new());
            let loops_back = |edge: &Edge| starts[edge.to].is_some();
            let better = Some(onward.to) != following
                && (Some(taken.to) == following || loops_back(&onward) && !loops_back(&taken));
            let instr = &mut self.out.instrs[last as usize];
            if better && negate(instr) {
                std::mem::swap(&mut taken, &mut onward);
            }
            retarget(instr, |_| taken.to.into());
            // Sites cannot tell two edges between the same instructions apart.
            let is_same_edge = taken.to == onward.to && Some(onward.to) == following;
            let addresses =
                |edge: &Edge| edge.sites.iter().map(|&site| &raw const *site).collect::<Vec<_>>();
            if !is_same_edge {
                self.hang_on_jump(last, taken);
            } else if addresses(&taken) != addresses(&onward) {
                self.hang_on_jump(last, taken);
                return self.bridge(onward, following);
            }
            needs_carrier = false;
        }
        if Some(onward.to) != following || needs_carrier && !onward.sites.is_empty() {
            return self.bridge(onward, following);
        }
        onward.sites.iter().for_each(|site| self.hang(site, self.pc(), last));
    }

    /// Takes an edge by an instruction of its own.
    fn bridge(&mut self, edge: Edge, following: Option<BlockId>) {
        let instr = if Some(edge.to) == following {
            Instr::Nop
        } else {
            Instr::Jump { to: edge.to.into() }
        };
        // Whatever is in scope where the edge leads is whole already.
        let position = self.graph.blocks[edge.to].nodes[0].position;
        self.instruction(&Node::bare(instr, position), edge.sites);
    }

    fn hang_on_jump(&mut self, from: u32, edge: Edge) {
        for site in edge.sites {
            self.jumping.push((self.out.sites.len(), edge.to));
            self.hang(site, 0, Some(from));
        }
    }

    fn hang(&mut self, node: &Node, pc: u32, from: Option<u32>) {
        let kind = match node.kind.clone() {
            NodeKind::Event { event, subject, name } => SiteKind::Event { event, subject, name },
            NodeKind::Detour { callee, stub } => SiteKind::Detour { callee, to: stub.0 },
            NodeKind::Instr { .. } | NodeKind::Keep(_) | NodeKind::Barrier | NodeKind::Anchor => {
                return;
            }
        };
        self.out.sites.push(Site { pc, from, position: node.position, kind });
    }

    fn instruction(&mut self, node: &Node, sites: Vec<&Node>) {
        let NodeKind::Instr { instr, references, allocates } = &node.kind else { return };
        let (pc, written) = (self.pc(), instr.writes());
        sites.iter().for_each(|site| self.hang(site, pc, None));
        self.out.instrs.push(*instr);
        self.out.positions.push(node.position);
        self.out
            .written
            .extend(references.iter().map(|offset| (pc, written.start as u16 + offset)));
        if let Some(allocates) = *allocates {
            let (ty, slots) = match allocates {
                Allocates::Result(ty) => (ty, written),
                Allocates::Growth(ty) => {
                    let mut first = None;
                    instr.reads(|slots| _ = first.get_or_insert(slots));
                    (ty, first.unwrap_or_default())
                }
            };
            let words =
                SubjectWords::Scattered(slots.map(|slot| Word::Slot(slot as u16)).collect());
            let kind = SiteKind::Event {
                event: Event::Allocation,
                subject: Some(Subject { ty, words }),
                name: None,
            };
            self.out.sites.push(Site { pc: pc + 1, from: Some(pc), position: node.position, kind });
        }
    }

    /// Turns blocks into addresses, now that all are placed.
    fn link(self, start: impl Fn(BlockId) -> u32) -> Assembly {
        let mut out = self.out;
        for (pc, instr) in out.instrs.iter_mut().enumerate() {
            retarget(instr, |block| Target(start(BlockId(block.0 as u32)) as i32 - pc as i32));
        }
        for (site, block) in self.jumping {
            out.sites[site].pc = start(block);
        }
        for site in &mut out.sites {
            if let SiteKind::Detour { to, .. } = &mut site.kind {
                *to = start(BlockId(*to));
            }
        }
        out.sites.sort_by_key(|site| (site.pc, site.from.is_none(), site.from));
        out
    }
}

fn retarget(instr: &mut Instr, to: impl Fn(Target) -> Target) {
    instr.operands(&mut |operand| {
        if let Operand::Target(target) = operand {
            *target = to(*target);
        }
    });
}

/// Makes a branch jump exactly when it used not to, if it can.
fn negate(instr: &mut Instr) -> bool {
    let (Instr::Branch { test, .. }
    | Instr::BranchImm { test, .. }
    | Instr::BranchText { test, .. }) = instr
    else {
        return false;
    };
    *test = test.negated();
    true
}
