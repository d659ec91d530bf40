//! The dominator tree, for any graph and any layout.
//!
//! Memory: 8 bytes a block, and 8 more while it is built.

use super::Graph;
use crate::arena::{Arena, Exhausted};
use crate::ir::Block;

const UNREACHED: u16 = u16::MAX;

pub struct Dominators<'a> {
    parents: &'a [Block],
    /// Each block's position in `preorder`, and how many blocks it dominates.
    spans: &'a [(u16, u16)],
    preorder: &'a [Block],
}

impl<'a> Dominators<'a> {
    pub fn new(graph: &Graph, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let parents = arena.slice(graph.blocks(), Block::NONE)?;
        let spans = arena.slice(graph.blocks(), (UNREACHED, 1u16))?;
        let preorder = arena.slice(graph.blocks(), Block::NONE)?;
        let mut scratch = arena.scope();
        let ranks = scratch.slice(graph.blocks(), UNREACHED)?;
        let order = reverse_postorder(graph, ranks, &mut scratch)?;
        find_parents(graph, order, ranks, parents);

        for block in order.iter().skip(1).rev() {
            spans[parents[block.index()].index()].1 += spans[block.index()].1;
        }
        // The ranks are done with: each now holds where its block's next child goes.
        for &block in order {
            let position = match ranks.get_mut(parents[block.index()].index()) {
                Some(next) => core::mem::replace(next, *next + spans[block.index()].1),
                None => 0,
            };
            spans[block.index()].0 = position;
            ranks[block.index()] = position + 1;
            preorder[usize::from(position)] = block;
        }
        Ok(Self { parents, spans, preorder: &preorder[..order.len()] })
    }

    /// The immediate dominator: `NONE` for the entry and for unreachable blocks.
    pub fn parent(&self, block: Block) -> Block {
        self.parents[block.index()]
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.spans[block.index()].0 != UNREACHED
    }

    /// Whether every path to reachable `block` goes through `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (start, size) = self.spans[dominator.index()];
        self.spans[block.index()].0.wrapping_sub(start) < size
    }

    /// The reachable blocks, each followed by all that it dominates.
    pub fn preorder(&self) -> &'a [Block] {
        self.preorder
    }
}

/// Also sets each reachable block's rank, which grows along that order.
fn reverse_postorder<'a>(
    graph: &Graph,
    ranks: &mut [u16],
    arena: &mut Arena<'a>,
) -> Result<&'a [Block], Exhausted> {
    let order = arena.slice(graph.blocks(), Block::NONE)?;
    let mut path = arena.list(graph.blocks())?;
    let mut start = order.len();
    path.push((Block::ENTRY, 0u16))?;
    ranks[0] = 0;
    while let Some((block, visited)) = path.last_mut() {
        // Going through the successors backward keeps the result near the layout.
        let successor = graph.successors(*block).iter().nth_back((*visited).into());
        *visited += 1;
        match successor {
            Some(&next) if ranks[next.index()] == UNREACHED => {
                ranks[next.index()] = 0;
                path.push((next, 0))?;
            }
            Some(_) => {}
            None => {
                start -= 1;
                order[start] = *block;
                ranks[block.index()] = start as u16;
                path.pop();
            }
        }
    }
    Ok(&order[start..])
}

/// Meets the predecessors' dominator chains until nothing changes.
fn find_parents(graph: &Graph, order: &[Block], ranks: &[u16], parents: &mut [Block]) {
    let mut first_round = true;
    loop {
        let mut again = false;
        for &block in order.iter().skip(1) {
            let mut parent = Block::NONE;
            for &predecessor in graph.predecessors(block).iter().rev() {
                let mut other = predecessor;
                if other != Block::ENTRY && parents[other.index()] == Block::NONE {
                    again |= ranks[other.index()] != UNREACHED;
                    continue;
                }
                while parent != Block::NONE && parent != other {
                    let later = ranks[parent.index()] > ranks[other.index()];
                    let climber = if later { &mut parent } else { &mut other };
                    *climber = parents[climber.index()];
                }
                parent = other;
            }
            let changed = core::mem::replace(&mut parents[block.index()], parent) != parent;
            again |= changed && !first_round;
        }
        if !again {
            return;
        }
        first_round = false;
    }
}
