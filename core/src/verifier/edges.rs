//! The edges out of a block, read without trusting where its terminators stand.

use crate::ir::{Block, Function, Place, flag};

/// Visits each edge with repeats. Unlike [`Function::for_each_successor`] it looks at every
/// instruction, so it also finds a branch in the middle of a packet.
pub fn for_each_edge(function: &Function, block: Block, visit: &mut dyn FnMut(Block)) {
    let mut falls_through = true;
    for id in function.instructions(block) {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        falls_through &= !row.has(flag::BARRIER);
        if !row.has(flag::BRANCHES) {
            continue;
        }
        if !row.has(flag::PLACE) {
            function.list(inst).iter().for_each(|entry| visit(entry.block()));
        } else if let Place::Block(successor) = inst.place() {
            visit(successor);
        }
    }
    if falls_through && block.index() + 1 < function.blocks.len() {
        visit(Block(block.0 + 1));
    }
}
