//! The control-flow graph, read from the terminators.
//!
//! Memory: 4 bytes a block and 4 an edge, and 2 more a block while it is built.

use crate::arena::{Arena, Exhausted};
use crate::ir::{Block, Function};

/// Each block's distinct successors, in branch order, and predecessors, in layout order.
pub struct Graph<'a> {
    successor_starts: &'a [u16],
    successors: &'a [Block],
    predecessor_starts: &'a [u16],
    predecessors: &'a [Block],
}

impl<'a> Graph<'a> {
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let blocks = function.blocks.len();
        let successor_starts = arena.slice(blocks + 1, 0u16)?;
        // Counts go in two places up, so that filling turns them into starts.
        let predecessor_starts = arena.slice(blocks + 2, 0u16)?;
        let successors = arena.collect(blocks, Block::NONE, |last_source, edges| {
            let mut room = Ok(0);
            for block in function.block_ids() {
                function.for_each_successor(block, &mut |successor| {
                    if core::mem::replace(&mut last_source[successor.index()], block) != block {
                        predecessor_starts[successor.index() + 2] += 1;
                        room = edges.push(successor);
                    }
                });
                room?;
                successor_starts[block.index() + 1] = edges.len().try_into().or(Err(Exhausted))?;
            }
            Ok(())
        })?;
        for index in 2..blocks + 2 {
            predecessor_starts[index] += predecessor_starts[index - 1];
        }
        let predecessors = arena.slice(successors.len(), Block::NONE)?;
        for (block, range) in function.block_ids().zip(successor_starts.windows(2)) {
            for successor in &successors[range[0].into()..range[1].into()] {
                let next = &mut predecessor_starts[successor.index() + 1];
                predecessors[usize::from(*next)] = block;
                *next += 1;
            }
        }
        Ok(Self { successor_starts, successors, predecessor_starts, predecessors })
    }

    pub fn blocks(&self) -> usize {
        self.successor_starts.len() - 1
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &'a [Block] {
        let starts = self.successor_starts;
        &self.successors[starts[block.index()].into()..starts[block.index() + 1].into()]
    }

    #[inline]
    pub fn predecessors(&self, block: Block) -> &'a [Block] {
        let starts = self.predecessor_starts;
        &self.predecessors[starts[block.index()].into()..starts[block.index() + 1].into()]
    }
}
