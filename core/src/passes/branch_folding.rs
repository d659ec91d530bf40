//! Branch folding: a branch on a constant goes one way, and what only the other reached is deleted.
//!
//! Requires:   generic SSA.
//! Guarantees: no branch to a block or a label tests a constant. If one did, every block can be reached.
//! Memory:     13 bytes a block, only if a branch is folded.

use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::generic::{G_BR, G_BRCOND, G_BRJT, PHI};
use crate::ir::{Block, Function, Inst, InstId, Place, flag};

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    for block in function.block_ids() {
        let mut id = function.first_terminator(block);
        while id != function.end(block) {
            id = fold(function, block, id)?;
        }
    }
    if function.reshaped { remove_unreached(function, scratch) } else { Ok(()) }
}

/// Gives the next terminator to look at.
fn fold(function: &mut Function, block: Block, id: InstId) -> Result<InstId, Failure> {
    let inst = function[id].detached();
    let place = match (inst.opcode, function.constant_value(inst.selector())) {
        (G_BRCOND, Some(0)) => None,
        (G_BRCOND, Some(_)) => Some(inst.place()),
        (G_BRJT, Some(index))
            if let Some(case) = function.list(&inst).get(index as u32 as usize) =>
        {
            Some(Place::Block(case.block()))
        }
        _ => return Ok(function[id].next()),
    };
    function.reshaped = true;
    function.end_fall_through(block)?;
    let mut next = function[id].next();
    match place {
        None => function.remove(id),
        Some(place) => function.replace(id, Inst::new(G_BR, [], 0).with_place(place)),
    }
    forget_edges(function, block, &inst);
    while place.is_some() && next != function.end(block) {
        let (skipped, after) = (function[next].detached(), function[next].next());
        function.remove(core::mem::replace(&mut next, after));
        forget_edges(function, block, &skipped);
    }
    Ok(next)
}

/// Takes a block out of the phis that a deleted branch led to, unless it still leads there.
fn forget_edges(function: &mut Function, from: Block, branch: &Inst) {
    let row = function.row(branch.opcode);
    if row.has(flag::PLACE) {
        if let Place::Block(to) = branch.place() {
            forget_edge(function, from, to);
        }
    } else if row.has(flag::BRANCHES) {
        for index in branch.list_range() {
            forget_edge(function, from, function.pool[index].block());
        }
    }
}

fn forget_edge(function: &mut Function, from: Block, to: Block) {
    let (mut remains, mut id) = (false, function.first(to));
    function.for_each_successor(from, &mut |other| remains |= other == to);
    while !remains && function[id].opcode == PHI {
        let range = function[id].list_range();
        let inputs = &mut function.pool[range.clone()];
        if let Some(position) = inputs.iter().position(|input| input.block() == from) {
            inputs.copy_within(position + 1.., position);
            function[id].set_list(range.start, range.len() - 1);
        }
        id = function[id].next();
    }
}

fn remove_unreached(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let is_reached = scratch.table(function.blocks.len(), false)?;
    let mut blocks = scratch.list(function.blocks.len())?;
    blocks.push(Block::ENTRY)?;
    is_reached[Block::ENTRY] = true;
    while let Some(block) = blocks.pop() {
        function.for_each_successor(block, &mut |next| {
            if !core::mem::replace(&mut is_reached[next], true) {
                blocks.push(next).ok();
            }
        });
    }
    for block in function.block_ids().filter(|&block| is_reached[block]) {
        blocks.push(block)?;
    }
    function.reorder_blocks(&blocks, scratch)
}
