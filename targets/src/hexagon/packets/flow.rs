//! Which registers hold values across the edges between blocks.

use super::super::instructions::row;
use super::super::registers::{FIRST_ARGUMENT, pair};
use super::rules::{Set, operand_written, operands_read, set_of, set_of_units};
use thimble_core::analysis::Graph;
use thimble_core::arena::{Arena, Table};
use thimble_core::ir::{Block, Function, Inst, Mark, Row, flag};

/// Reserved registers are left out.
pub struct Flow<'a> {
    graph: Graph<'a>,
    live_in: &'a Table<Set>,
    /// A jump to an epilogue in another region does not name the values that it carries.
    everywhere: Set,
}

/// The registers whose values an instruction needs, and those that it may change. Reserved ones may
/// be left out.
#[inline(always)]
pub fn needs_and_changes(function: &Function, inst: &Inst, row: &Row) -> (Set, Set) {
    if row.has(flag::LIST) || inst.is(Mark::on_all(Mark::UNDEF)) {
        return in_general(function, inst);
    }
    (operands_read(inst, row), operand_written(inst, row))
}

#[inline(never)]
fn in_general(function: &Function, inst: &Inst) -> (Set, Set) {
    (set_of_units(function.units_read(inst)), set_of_units(function.units_changed(inst)))
}

#[inline(always)]
fn live_out(live_in: &Table<Set>, graph: &Graph, block: Block) -> Set {
    graph.successors(block).iter().fold(0, |live, next| live | live_in[next])
}

impl<'a> Flow<'a> {
    #[inline(never)]
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Option<Self> {
        let graph = Graph::new(function, arena).ok()?;
        let live_in = arena.table::<Set>(graph.blocks(), 0).ok()?;
        let mut scratch = arena.scope();
        let changed = scratch.table(graph.blocks(), set_of_units(function.reserved)).ok()?;
        for block in function.block_ids() {
            let (mut live, mut gone, mut cursor) = (0, changed[block], function.forward(block));
            while let Some(id) = cursor.next(function) {
                let inst = &function[id];
                let (needs, changes) = needs_and_changes(function, inst, row(inst.opcode));
                (live, gone) = (live | needs & !gone, gone | changes);
            }
            (live_in[block], changed[block]) = (live, gone);
        }
        let mut again = true;
        while core::mem::take(&mut again) {
            for block in function.block_ids().rev() {
                let through = live_out(live_in, &graph, block) & !changed[block];
                if through & !live_in[block] != 0 {
                    live_in[block] |= through;
                    // Earlier blocks are still to come in this round.
                    again |= graph.predecessors(block).last().is_some_and(|&last| last >= block);
                }
            }
        }
        let carried = set_of(pair(FIRST_ARGUMENT.unit())) | Set::from(function.frame.carried);
        let everywhere = function.epilogue_label.map_or(0, |_| carried);
        Some(Self { graph, live_in, everywhere })
    }

    pub fn live_in(&self, block: Block) -> Set {
        self.everywhere | self.live_in[block]
    }

    pub fn live_out(&self, block: Block) -> Set {
        self.everywhere | live_out(self.live_in, &self.graph, block)
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.graph.predecessors(block)
    }
}
