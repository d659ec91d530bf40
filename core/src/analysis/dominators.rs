//! The dominator tree, for any graph and any layout.
//!
//! Memory: 8 bytes a block, and 8 more while it is built.
//!
//! Built code is nearly always reducible, with each block after one of its predecessors. Then one
//! sweep of the layout finds the tree. Anything else is iterated in reverse post-order.

use super::Graph;
use crate::arena::{Arena, Exhausted, Table, at_mut};
use crate::ir::Block;

const UNREACHED: u16 = u16::MAX;

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    /// Its position in `preorder`, and how many blocks it dominates.
    position: u16,
    size: u16,
}

const LONE: Node = Node { parent: Block::NONE, position: UNREACHED, size: 1 };

pub struct Dominators<'a> {
    nodes: &'a Table<Node>,
    preorder: &'a [Block],
}

impl<'a> Dominators<'a> {
    #[inline(never)]
    pub fn new(graph: &Graph, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let nodes = arena.table(graph.blocks(), LONE)?;
        let preorder = arena.table(graph.blocks(), Block::NONE)?;
        let mut scratch = arena.scope();
        let ranks = scratch.table(graph.blocks(), UNREACHED)?;
        let order = scratch.table(graph.blocks(), Block::NONE)?;
        for (index, (rank, block)) in ranks.iter_mut().zip(order.iter_mut()).enumerate() {
            (*rank, *block) = (index as u16, Block(index as u16));
        }
        let mut order = &mut order[..];
        let swept = meet_predecessors(graph, order, ranks, nodes);
        if !swept.orphans {
            number(order, ranks, nodes, preorder);
        }
        if swept.orphans || (swept.skipped && !is_reducible(graph, nodes)) {
            nodes.fill(LONE);
            order = reverse_postorder(graph, order, ranks, &mut scratch)?;
            while meet_predecessors(graph, order, ranks, nodes).changed {}
            number(order, ranks, nodes, preorder);
        }
        Ok(Self { nodes, preorder: preorder.get(..order.len()).unwrap_or_default() })
    }

    /// The immediate dominator: `NONE` for the entry and for unreachable blocks.
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block].parent
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].position != UNREACHED
    }

    /// Whether every path to reachable `block` goes through `dominator`. A block dominates itself.
    #[inline(never)]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        dominates(self.nodes, dominator, block)
    }

    /// The reachable blocks, each followed by all that it dominates.
    pub fn preorder(&self) -> &'a [Block] {
        self.preorder
    }
}

#[inline(always)]
fn dominates(nodes: &Table<Node>, dominator: Block, block: Block) -> bool {
    let above = &nodes[dominator];
    nodes[block].position.wrapping_sub(above.position) < above.size
}

/// Whether each backward edge goes to a dominator, and so could not have changed the tree.
fn is_reducible(graph: &Graph, nodes: &Table<Node>) -> bool {
    (0..graph.blocks() as u16).map(Block).all(|block| {
        let mut backward =
            graph.predecessors(block).iter().rev().take_while(|&&from| from >= block);
        backward.all(|&from| dominates(nodes, block, from))
    })
}

/// Fills in positions and sizes. It uses the ranks up: each says where its block's next child goes.
#[inline(never)]
fn number(
    order: &[Block],
    ranks: &mut Table<u16>,
    nodes: &mut Table<Node>,
    preorder: &mut Table<Block>,
) {
    for block in order.iter().rev() {
        let Node { parent, size, .. } = nodes[block];
        if let Some(parent) = nodes.get_mut(parent.index()) {
            parent.size += size;
        }
    }
    for &block in order {
        let node = &mut nodes[block];
        node.position = ranks
            .get_mut(node.parent.index())
            .map_or(0, |next| core::mem::replace(next, *next + node.size));
        ranks[block] = node.position + 1;
        preorder[usize::from(node.position)] = block;
    }
}

/// Also sets each reachable block's rank, which grows along that order.
#[cold]
fn reverse_postorder<'o>(
    graph: &Graph,
    order: &'o mut [Block],
    ranks: &mut Table<u16>,
    arena: &mut Arena,
) -> Result<&'o mut [Block], Exhausted> {
    let mut path = arena.list(graph.blocks())?;
    let mut start = order.len();
    ranks.fill(UNREACHED);
    ranks[0] = 0;
    path.push((Block::ENTRY, 0u16))?;
    while let Some((block, visited)) = path.last_mut() {
        // Going through the successors backward keeps the result near the layout.
        let successor = graph.successors(*block).iter().nth_back((*visited).into());
        *visited += 1;
        match successor {
            Some(&next) if ranks[next] == UNREACHED => {
                ranks[next] = 0;
                path.push((next, 0))?;
            }
            Some(_) => {}
            None => {
                start -= 1;
                *at_mut(order, start) = *block;
                ranks[*block] = start as u16;
                path.pop();
            }
        }
    }
    Ok(order.get_mut(start..).unwrap_or_default())
}

#[derive(Default)]
struct Sweep {
    changed: bool,
    /// Some predecessor had no parent yet.
    skipped: bool,
    /// Some block had no other.
    orphans: bool,
}

/// Makes each block's parent the meeting point of its predecessors' chains of parents.
#[inline(never)]
fn meet_predecessors(
    graph: &Graph,
    order: &[Block],
    ranks: &Table<u16>,
    nodes: &mut Table<Node>,
) -> Sweep {
    let mut sweep = Sweep::default();
    for &block in order.iter().skip(1) {
        let mut parent = Block::NONE;
        for &predecessor in graph.predecessors(block).iter().rev() {
            let mut other = predecessor;
            if other != Block::ENTRY && nodes[other].parent == Block::NONE {
                sweep.skipped = true;
                continue;
            }
            while parent != Block::NONE && parent != other {
                if ranks[parent] < ranks[other] {
                    core::mem::swap(&mut parent, &mut other);
                }
                parent = nodes[parent].parent;
            }
            parent = other;
        }
        sweep.orphans |= parent == Block::NONE;
        sweep.changed |= core::mem::replace(&mut nodes[block].parent, parent) != parent;
    }
    sweep
}
