//! Checks on a front end's control flow that only the finished graph allows.

use crate::analysis::{Dominators, Graph};
use crate::arena::Arena;
use crate::error::{Failure, Misuse};
use crate::ir::{Block, Function};

/// Refuses a value that is used where its definition may not have run. Within a block, and in
/// layout order, definitions come first by construction.
pub fn check(function: &Function, scratch: &mut Arena) -> Result<(), Failure> {
    let graph = Graph::new(function, scratch)?;
    let dominators = Dominators::new(&graph, scratch)?;
    let defined_in = scratch.table(function.registers.len(), Block::NONE)?;
    for block in function.block_ids().filter(|&block| dominators.is_reachable(block)) {
        for id in function.instructions(block) {
            let inst = &function[id];
            let (row, list) = (function.row(inst.opcode), function.list(inst));
            for position in 0..usize::from(row.registers) + list.len() {
                let (register, defines) =
                    match list.get(position.wrapping_sub(row.registers.into())) {
                        Some(entry) => (entry.register, entry.is_definition()),
                        None => (inst.slots[position % 4], position < row.defs.into()),
                    };
                let Some(origin) = defined_in.get_mut(register.index()) else { continue };
                if defines {
                    *origin = block;
                } else if *origin == Block::NONE || !dominators.dominates(*origin, block) {
                    function.positions.blame(id);
                    return Err(Misuse::NotDominated.into());
                }
            }
        }
    }
    Ok(())
}

/// Deletes the loops that were bound where control could not reach, and never entered.
pub fn remove_unreachable(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let mut reachable = scratch.list(function.blocks.len())?;
    {
        let mut scratch = scratch.scope();
        let graph = Graph::new(function, &mut scratch)?;
        let has_earlier_way_in =
            |block| graph.predecessors(block).first().is_some_and(|&first| first < block);
        if function.block_ids().skip(1).all(has_earlier_way_in) {
            return Ok(());
        }
        let dominators = Dominators::new(&graph, &mut scratch)?;
        for block in function.block_ids().filter(|&block| dominators.is_reachable(block)) {
            reachable.push(block)?;
        }
    }
    function.reorder_blocks(&reachable, scratch)
}
