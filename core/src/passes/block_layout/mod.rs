//! Block layout: as few jumps as possible run, and rare code is out of the way.
//!
//! Requires:   no phis.
//! Guarantees: the entry is first and cold blocks are last; every block can be reached from the
//!             entry or from a label; no jump goes to the next block.
//! Memory:     34 bytes a block.

mod chains;
mod endings;
mod heat;

use crate::arena::{Arena, Table};
use crate::error::Failure;
use crate::ir::{Block, Function, Inst, Place, flag};
use endings::{Ending, exchange};

/// The most instructions that are copied to save a jump: up to a return, or up to a test's jump.
const LONGEST_RETURN: usize = 2;
const LONGEST_TEST: usize = 4;

/// All that the pass knows about a block, so that it reads the terminators only once.
#[derive(Clone, Copy)]
struct Node {
    ending: Ending,
    /// For a loop's header, the last block that goes back to it. Otherwise the entry.
    last_latch: Block,
    /// The neighbours that it falls into and out of.
    next: Block,
    previous: Block,
    /// For the first or last block of such a chain, its other end.
    far_end: Block,
    ways_in: u8,
    heat: u8,
    /// Higher turns choose their successor earlier, and 0 never does.
    turn: u8,
    /// Cold, or sure to end in a trap.
    is_rare: bool,
}

pub fn run(
    function: &mut Function,
    invert_branch: fn(&mut Inst) -> bool,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    if function.blocks.len() == 1 {
        return Ok(());
    }
    // Threading and copied tails change edges even where every block stays in its place.
    function.reshaped = true;
    let mut nodes = scratch.list(function.blocks.len())?;
    for block in function.block_ids() {
        function.end_fall_through(block)?;
        nodes.push(Node {
            ending: Ending::of(function, block),
            last_latch: Block::ENTRY,
            next: Block::NONE,
            previous: Block::NONE,
            far_end: block,
            ways_in: 0,
            heat: heat::UNREACHABLE,
            turn: 0,
            is_rare: false,
        })?;
    }
    endings::thread(function, &mut nodes);
    heat::estimate(function, &mut nodes, &mut scratch.scope())?;
    chains::link(&mut nodes);
    let mut order = scratch.list(nodes.len())?;
    chains::order(&nodes, &mut order)?;

    let next_after = |position: usize| order.get(position + 1).copied().unwrap_or(Block::NONE);
    for (position, &block) in order.iter().enumerate() {
        copy_tail(function, &mut nodes, block, next_after(position));
    }
    function.reorder_blocks(&order, scratch)?;
    for (block, old) in function.block_ids().zip(order.iter()) {
        let (Ending { jump, branch, .. }, next) = (nodes[old].ending, next_after(block.index()));
        let heat = |to: Block| nodes.get(to.index()).map_or(0, |node| node.heat);
        // Where neither successor is next, the commoner one costs one branch and not two.
        let exchanged = branch != Block::NONE
            && (jump != next || next == Block::NONE)
            && (branch == next || heat(jump) > heat(branch))
            && exchange(function, invert_branch, block);
        if next != Block::NONE && next == if exchanged { branch } else { jump } {
            function.remove(function.last(block));
        }
    }
    if function.convention().is_sandbox() && function.entry_is_virtual() {
        fall_through_empty_blocks(function);
    }
    Ok(())
}

/// A way in from another region cannot be threaded away, though it often has no code. So two
/// blocks may both be able to fall into the one after it.
fn fall_through_empty_blocks(function: &mut Function) {
    let mut next_with_code = Block::ENTRY;
    for block in function.block_ids().rev() {
        let last = function.last(block);
        if function[last].opcode == function.target.machine.jump
            && matches!(function[last].place(), Place::Block(to) if block < to && to <= next_with_code)
        {
            function.remove(last);
        }
        if function.first(block) != function.end(block) {
            next_with_code = block;
        }
    }
}

/// Turns a jump to a tiny block into a copy of that block, where the copy needs no jump itself.
fn copy_tail(function: &mut Function, nodes: &mut Table<Node>, block: Block, next: Block) {
    let Node { ending: Ending { jump: tail, branch, .. }, heat, .. } = nodes[block];
    let Some(node) = nodes.get(tail.index()) else { return };
    // A block that is fallen into stays reachable however many jumps to it go.
    if tail == next || branch != Block::NONE || heat == heat::COLD || node.previous == Block::NONE {
        return;
    }
    let onward = node.ending;
    let longest = if onward.branch == Block::NONE {
        let returns = function.row(function[function.last(tail)].opcode).has(flag::RETURNS);
        if returns { LONGEST_RETURN } else { return }
    } else if onward.branch == next || onward.jump == next {
        LONGEST_TEST
    } else {
        return;
    };
    let mut cursor = function.forward(tail);
    for length in 1.. {
        let Some(id) = cursor.next(function) else { break };
        if length > longest || function.row(function[id].opcode).has(flag::CALLS | flag::EFFECTS) {
            return;
        }
    }
    let jump = function.last(block);
    let mut cursor = function.forward(tail);
    while let Some(id) = cursor.next(function) {
        if function.insert(function.end(block), function[id].detached()).is_err() {
            while function.last(block) != jump {
                function.remove(function.last(block));
            }
            function.did_less = true;
            return;
        }
    }
    function.remove(jump);
    nodes[block].ending = Ending::of(function, block);
}
