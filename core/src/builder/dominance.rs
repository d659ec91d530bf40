//! Checks on a front end's control flow that only the finished graph allows.

use crate::analysis::{Dominators, Graph};
use crate::arena::{Arena, Exhausted};
use crate::error::{Failure, Misuse};
use crate::ir::{Block, Function};

/// Refuses a value that is used where its definition may not have run. Within a block, and in
/// layout order, definitions come first by construction. Says whether any block is unreachable.
pub fn check(function: &Function, scratch: &mut Arena) -> Result<bool, Failure> {
    let dominators = dominators(function, scratch)?;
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
    Ok(dominators.preorder().len() != function.blocks.len())
}

/// Deletes the loops that were bound where control could not reach, and never entered.
pub fn remove_unreachable(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let mut reachable = scratch.list(function.blocks.len())?;
    {
        let mut scratch = scratch.scope();
        let dominators = dominators(function, &mut scratch)?;
        for block in function.block_ids().filter(|&block| dominators.is_reachable(block)) {
            reachable.push(block)?;
        }
    }
    function.reorder_blocks(&reachable, scratch)
}

#[inline(never)]
fn dominators<'a>(function: &Function, arena: &mut Arena<'a>) -> Result<Dominators<'a>, Exhausted> {
    Dominators::new(&Graph::new(function, arena)?, arena)
}
