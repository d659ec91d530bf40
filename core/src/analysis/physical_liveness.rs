//! Which physical units hold a value that is read later, at each block's start.
//!
//! Memory: 12 bytes a block, and 12 more while it is built.

use super::Graph;
use crate::arena::{Arena, Exhausted, Table};
use crate::ir::{Block, Function, Units};

/// Reserved units are left out.
pub struct PhysicalLiveness<'a> {
    live_in: &'a Table<Units>,
}

impl<'a> PhysicalLiveness<'a> {
    #[inline(never)]
    pub fn new(
        function: &Function,
        graph: &Graph,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let live_in = arena.table(graph.blocks(), Units::NONE)?;
        let mut scratch = arena.scope();
        let changed = scratch.table(graph.blocks(), function.reserved)?;
        for block in function.block_ids() {
            let (live, changed) = (&mut live_in[block], &mut changed[block]);
            for id in function.instructions(block) {
                *live |= function.units_read(&function[id]) - *changed;
                *changed |= function.units_changed(&function[id]);
            }
        }
        let mut again = true;
        while core::mem::take(&mut again) {
            for block in function.block_ids().rev() {
                let through = live_out(live_in, graph, block) - changed[block];
                if !(through - live_in[block]).is_empty() {
                    live_in[block] |= through;
                    // Earlier blocks are still to come in this round.
                    again |= graph.predecessors(block).last().is_some_and(|&last| last >= block);
                }
            }
        }
        Ok(Self { live_in })
    }

    pub fn live_in(&self, block: Block) -> Units {
        self.live_in[block]
    }

    pub fn live_out(&self, graph: &Graph, block: Block) -> Units {
        live_out(self.live_in, graph, block)
    }
}

fn live_out(live_in: &Table<Units>, graph: &Graph, block: Block) -> Units {
    graph.successors(block).iter().fold(Units::NONE, |live, next| live | live_in[next])
}
