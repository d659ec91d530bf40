//! Phi elimination: each edge gets the copies that its phis stand for.
//!
//! Requires:   SSA.
//! Guarantees: no phis; a tied use is its instruction's result. An edge's copies act as if made at
//!             once, and get a block of their own where the edge is critical.
//! Memory:     2 bytes a virtual register, and 18 a block.

use crate::analysis::{Graph, Shape};
use crate::arena::{Arena, List, Table};
use crate::error::Failure;
use crate::ir::generic::PHI;
use crate::ir::{Block, Function, InstId, Reg, flag};

#[derive(Clone, Copy)]
struct Move {
    to: Reg,
    from: Reg,
}

/// A new block, and twice the position of the old one that it goes before; one less if it belongs
/// with the block before that.
#[derive(Clone, Copy)]
struct Split {
    block: Block,
    rank: u16,
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    let mut most_phis = 0;
    for block in function.block_ids() {
        most_phis = most_phis.max(untie_and_count_phis(function, block)?);
    }
    if most_phis == 0 {
        return Ok(());
    }
    let old_blocks = function.blocks.len();
    let mut splits = scratch.list(function.blocks.capacity() - old_blocks)?;
    insert_copies(function, &shape.graph, most_phis, &mut splits, &mut scratch.scope())?;
    if splits.is_empty() {
        return Ok(());
    }
    let starts = scratch.table(2 * old_blocks + 2, 0u16)?;
    let order = scratch.table(function.blocks.len(), Block::NONE)?;
    splits.iter().for_each(|split| starts[usize::from(split.rank)] += 1);
    let mut position = 0u16;
    for (rank, start) in starts.iter_mut().enumerate() {
        position += core::mem::replace(start, position);
        if rank % 2 == 0 && rank / 2 < old_blocks {
            order[usize::from(position)] = Block(rank as u16 / 2);
            position += 1;
        }
    }
    for split in splits.iter() {
        let start = &mut starts[usize::from(split.rank)];
        order[usize::from(*start)] = split.block;
        *start += 1;
    }
    function.reorder_blocks(order, scratch)
}

fn untie_and_count_phis(function: &mut Function, block: Block) -> Result<usize, Failure> {
    let (mut phis, mut cursor) = (0, function.forward(block));
    while let Some(id) = cursor.next(function) {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        if inst.opcode == PHI {
            phis += 1;
        } else if !function.may_have(flag::TIED) {
            break;
        } else if row.has(flag::TIED) {
            let (result, tied) = (inst.result(), inst.slots[usize::from(row.defs % 4)]);
            if result != tied {
                function.insert_copy(id, result, tied)?;
                function[id].set_register(row.defs.into(), result);
            }
        }
    }
    Ok(phis)
}

#[inline(never)]
fn insert_copies(
    function: &mut Function,
    graph: &Graph,
    most_phis: usize,
    splits: &mut List<Split>,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let readers = scratch.table(function.registers.len(), 0u16)?;
    let mut moves = scratch.list(most_phis)?;
    for block in function.block_ids() {
        let body = function.after_phis(block);
        if body == function.first(block) {
            continue;
        }
        let predecessors = graph.predecessors(block);
        for (index, &earlier) in predecessors.iter().enumerate() {
            collect_moves(function, block, earlier, index, &mut moves)?;
            if moves.is_empty() {
                continue;
            }
            // A terminator that reads a register might read one that the copies change.
            let terminator = function.first_terminator(earlier);
            let before = if predecessors.len() == 1 {
                body
            } else if graph.successors(earlier).len() == 1
                && function.use_slots(&function[terminator]).is_empty()
            {
                terminator
            } else {
                split_edge(function, earlier, block, splits)?
            };
            sequence(function, before, &mut moves, readers)?;
        }
        while function[function.first(block)].opcode == PHI {
            function.remove(function.first(block));
        }
    }
    Ok(())
}

fn collect_moves(
    function: &Function,
    block: Block,
    earlier: Block,
    likely: usize,
    moves: &mut List<Move>,
) -> Result<(), Failure> {
    let mut phi = &function[function.first(block)];
    while phi.opcode == PHI {
        let inputs = function.list(phi);
        let input = inputs.get(likely).filter(|input| input.block() == earlier);
        let input = input
            .or_else(|| inputs.iter().find(|input| input.block() == earlier))
            .ok_or(Failure::INTERNAL)?;
        if input.register != phi.result() {
            moves.push(Move { to: phi.result(), from: input.register })?;
        }
        phi = &function[phi.next()];
    }
    Ok(())
}

/// Gives the new block's jump.
#[inline(never)]
fn split_edge(
    function: &mut Function,
    from: Block,
    to: Block,
    splits: &mut List<Split>,
) -> Result<InstId, Failure> {
    if from.index() + 1 + splits.len() < function.blocks.len() {
        function.end_fall_through(from)?;
    }
    let block = function.add_block()?;
    function.blocks[block].cold = function.blocks[from].cold || function.blocks[to].cold;
    function.change_successors(from, &mut |next| if next == to { block } else { next });
    // A backward edge stays in its loop's range, and an exit stays out of it.
    splits.push(Split { block, rank: if to <= from { 2 * from.0 + 1 } else { 2 * to.0 } })?;
    function.append_jump(block, to)
}

/// Orders the moves so that none overwrites what a later one reads, and empties the list.
#[inline(never)]
fn sequence(
    function: &mut Function,
    before: InstId,
    moves: &mut List<Move>,
    readers: &mut Table<u16>,
) -> Result<(), Failure> {
    let count = |readers: &mut Table<u16>, register: Reg, change: i16| {
        if let Some(count) = readers.get_mut(register.index()) {
            *count = count.wrapping_add_signed(change);
        }
    };
    moves.iter().for_each(|waiting| count(readers, waiting.from, 1));
    while let Some(&first) = moves.first() {
        let mut kept = 0;
        for index in 0..moves.len() {
            let Move { to, from } = moves[index];
            if readers[to] == 0 {
                function.insert_copy(before, to, from)?;
                count(readers, from, -1);
            } else {
                moves[kept] = moves[index];
                kept += 1;
            }
        }
        if kept == moves.len() {
            // Only cycles are left: one value steps aside.
            let aside = function.new_register_like(first.to)?;
            function.insert_copy(before, aside, first.to)?;
            for waiting in
                moves.iter_mut().filter(|waiting| waiting.from.index() == first.to.index())
            {
                waiting.from = aside.with_part(waiting.from.part());
            }
            readers[first.to] = 0;
        }
        moves.truncate(kept);
    }
    Ok(())
}
