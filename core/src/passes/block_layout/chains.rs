//! Chooses which successor each block falls into, and lays out the chains that this makes.
//!
//! Only one block can fall into another, so the blocks with most to lose choose first: those in
//! deeper loops, and among them those that would otherwise need a jump. A latch that only jumps
//! therefore takes its header, and the block that would close the ring falls out of the loop
//! instead. That rotates the loop, and runs the copies of a split back edge without a jump.

use super::Node;
use super::heat::{COLD, UNREACHABLE};
use crate::arena::{Exhausted, List, Table};
use crate::ir::Block;

/// The turns at each heat, from the last to the first.
const LEAVES_LOOP: u8 = 1;
const BRANCHES: u8 = 2;
const JUMPS: u8 = 3;
const TURNS: u8 = 4;

pub fn link(nodes: &mut Table<Node>) {
    let mut turns = 0u32;
    for index in 0..nodes.len() {
        let Node { ending, heat, .. } = nodes[index];
        let leaves =
            |to: Block| nodes.get(to.index()).is_some_and(|to| COLD < to.heat && to.heat < heat);
        let turn = match ending.branch {
            _ if heat == UNREACHABLE => continue,
            Block::NONE if ending.jump == Block::NONE => continue,
            Block::NONE => JUMPS,
            branch if leaves(branch) || leaves(ending.jump) => LEAVES_LOOP,
            _ => BRANCHES,
        };
        nodes[index].turn = heat * TURNS + turn;
        turns |= 1 << nodes[index].turn;
    }
    for turn in (0..32).rev().filter(|turn| turns >> turn & 1 != 0) {
        // Of several jumps to one block, the last is the one that was meant to fall into it.
        let (mut index, step) = if turn % TURNS == JUMPS { (nodes.len() - 1, -1) } else { (0, 1) };
        while let Some(node) = nodes.get(index) {
            if node.turn == turn {
                link_to_best(nodes, Block(index as u16));
            }
            index = index.wrapping_add_signed(step);
        }
    }
}

#[inline(never)]
fn link_to_best(nodes: &mut Table<Node>, block: Block) {
    let Node { ending, heat, far_end: head, .. } = nodes[block];
    let score = |to: Block| match nodes.get(to.index()) {
        // A branch back to a loop's header is free already, and moving the header would cost a jump.
        Some(node)
            if (to > block || ending.branch == Block::NONE)
                && node.previous == Block::NONE
                && (to != head && to != Block::ENTRY)
                && (node.heat == COLD) == (heat == COLD) =>
        {
            // Leave a block that others can reach to them, and otherwise keep the source's order.
            u32::from(node.heat.min(heat)) << 17
                | u32::from(node.ways_in == 1) << 16
                | u32::from(!to.0)
        }
        _ => 0,
    };
    let best = score(ending.jump).max(score(ending.branch));
    if best > 0 {
        let to = Block(!best as u16);
        let tail = nodes[to].far_end;
        nodes[to].previous = block;
        nodes[block].next = to;
        nodes[head].far_end = tail;
        nodes[tail].far_end = head;
    }
}

/// Each chain goes where its first block was.
pub fn order(nodes: &Table<Node>, order: &mut List<Block>) -> Result<(), Exhausted> {
    for cold in 0..2 {
        for (index, first) in nodes.iter().enumerate() {
            if first.previous == Block::NONE
                && first.heat != UNREACHABLE
                && u8::from(first.heat == COLD) == cold
            {
                let mut member = Block(index as u16);
                while let Some(node) = nodes.get(member.index()) {
                    order.push(member)?;
                    member = node.next;
                }
            }
        }
    }
    Ok(())
}
