//! The control-flow graph, read from the terminators.
//!
//! Memory: 4 bytes a block and 4 an edge, and 2 more a block while it is built.

use crate::arena::{Arena, Exhausted, List, Table, span};
use crate::ir::{Block, Function, Mark, flag};

/// Each block's distinct successors, in branch order, and predecessors, in layout order.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    /// Where each block's successors and predecessors start, and then where the last ones end.
    starts: &'a Table<[u16; 2]>,
    successors: &'a [Block],
    predecessors: &'a [Block],
}

impl<'a> Graph<'a> {
    #[inline(never)]
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let blocks = function.blocks.len();
        let starts = arena.table(blocks + 1, [0u16; 2])?;
        let successors = arena.collect(blocks * size_of::<Block>(), |side, edges| {
            find_edges(function, starts, side.table(blocks, Block::NONE)?, edges)
        })?;
        let predecessors = arena.table(successors.len(), Block::NONE)?;
        // Each count becomes the end of its range, and filling from the back makes it the start.
        let mut total = 0;
        for start in starts.iter_mut() {
            total += start[1];
            start[1] = total;
        }
        let mut block = blocks;
        for (edge, successor) in successors.iter().enumerate().rev() {
            while usize::from(starts[block][0]) > edge {
                block -= 1;
            }
            let next = &mut starts[successor][1];
            *next -= 1;
            predecessors[usize::from(*next)] = Block(block as u16);
        }
        Ok(Self { starts, successors, predecessors })
    }

    #[inline]
    pub fn blocks(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    fn edges(&self, block: Block, which: usize, all: &'a [Block]) -> &'a [Block] {
        let end = self.starts[block.index() + 1][which];
        span(all, self.starts[block][which].into()..end.into())
    }

    #[inline(never)]
    pub fn successors(&self, block: Block) -> &'a [Block] {
        self.edges(block, 0, self.successors)
    }

    #[inline(never)]
    pub fn predecessors(&self, block: Block) -> &'a [Block] {
        self.predecessors_inline(block)
    }

    /// The same, for a loop that runs for each value and block.
    #[inline(always)]
    pub fn predecessors_inline(&self, block: Block) -> &'a [Block] {
        self.edges(block, 1, self.predecessors)
    }
}

/// Lists the successors, and counts each block's predecessors.
#[inline(never)]
fn find_edges(
    function: &Function,
    starts: &mut Table<[u16; 2]>,
    last_source: &mut [Block],
    edges: &mut List<Block>,
) -> Result<(), Exhausted> {
    for (index, data) in function.blocks.iter().enumerate() {
        let (block, first_edge) = (Block(index as u16), edges.len());
        let mut inst = &function[function[data.end].previous()];
        let mut flags = function.row(inst.opcode).flags;
        // Terminators are read last to first.
        let mut next = if flags & flag::BARRIER == 0 { index + 1 } else { usize::MAX };
        let mut listed = [].iter();
        loop {
            if let Some(source) = last_source.get_mut(next).filter(|source| **source != block) {
                *source = block;
                starts[next][1] += 1;
                edges.push(Block(next as u16))?;
            }
            if let Some(entry) = listed.next_back() {
                next = crate::ir::Entry::block(*entry).index();
                continue;
            }
            let traps = inst.is(Mark::TRAPS);
            if flags & flag::BARRIER == 0 && (flags & flag::BRANCHES == 0 || traps) {
                break;
            }
            // A place that is not a block has a number past every block.
            next = if flags & flag::PLACE != 0 && !traps {
                inst.immediate as u32 as usize
            } else {
                usize::MAX
            };
            if flags & (flag::LIST | flag::BRANCHES) == flag::LIST | flag::BRANCHES {
                listed = function.pool[inst.list_range()].iter();
            }
            inst = &function[inst.previous()];
            flags = function.row(inst.opcode).flags;
        }
        match edges.get_mut(first_edge..).unwrap_or_default() {
            [] | [_] => {}
            [first, second] => core::mem::swap(first, second),
            many => many.reverse(),
        }
        starts[index + 1][0] = edges.len().try_into().or(Err(Exhausted))?;
    }
    Ok(())
}
