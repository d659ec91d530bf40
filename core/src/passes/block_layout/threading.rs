//! A branch to a block that only jumps goes straight to where that leads.

use super::{Ending, can_go_to};
use crate::arena::{Arena, Exhausted};
use crate::ir::{Block, Function, Place, flag};

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Exhausted> {
    let onward = scratch.slice(function.blocks.len(), Block::NONE)?;
    let mut found = false;
    for block in function.block_ids().rev() {
        onward[block.index()] = match only_jump(function, block) {
            Some(Place::Block(to)) if to > block => onward[to.index()],
            Some(Place::Block(to)) => to,
            Some(_) => {
                found = true;
                block
            }
            None => block,
        };
        found |= onward[block.index()] != block;
    }
    if !found {
        return Ok(());
    }
    // The first round followed forward jumps and this follows backward ones. Neither can cycle.
    for index in 0..onward.len() {
        onward[index] = onward[onward[index].index()];
    }
    // A virtual entry lists the labelled blocks themselves.
    for block in function.block_ids().skip(function.entry_is_virtual().into()) {
        function.change_successors(block, &mut |to| onward[to.index()]);
        simplify_ending(function, block);
    }
    Ok(())
}

fn only_jump(function: &Function, block: Block) -> Option<Place> {
    if function.first(block) != function.last(block) {
        return None;
    }
    Ending::of(function, block).map(|ending| ending.place)
}

/// Drops a branch that decides nothing, and reaches traps and labels directly.
fn simplify_ending(function: &mut Function, block: Block) {
    let Some(Ending { jump, place, branch }) = Ending::of(function, block) else { return };
    if let Some((id, to)) = branch {
        let row = function.row(function[id].opcode);
        if place == Place::Block(to) && row.defs == 0 && !row.has(flag::EFFECTS) {
            function.remove(id);
        } else if let Some(trap @ Place::Trap(_)) = only_jump(function, to)
            && can_go_to(function, &function[id], trap)
        {
            function[id] = function[id].with_place(trap);
        }
    }
    if let Place::Block(to) = place {
        match only_jump(function, to) {
            Some(trap @ Place::Trap(_)) => function[jump] = function[jump].with_place(trap),
            // After a branch, a jump to a block can still be inverted away; one to a label cannot.
            Some(label @ Place::Label(_)) if branch.is_none() => {
                function[jump] = function[jump].with_place(label);
            }
            _ => {}
        }
    }
}
