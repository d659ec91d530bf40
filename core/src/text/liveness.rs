//! Successors and physical live-ins, for a function that the verifier has not passed yet.

use crate::ir::{Block, Function, Inst, Units};
use crate::verifier::edges::for_each_edge;
use alloc::vec;
use alloc::vec::Vec;

/// Each block's distinct successors.
pub fn successors(function: &Function) -> Vec<Vec<Block>> {
    let of_block = |block| {
        let mut successors = Vec::new();
        for_each_edge(function, block, &mut |successor| {
            if !successors.contains(&successor) {
                successors.push(successor);
            }
        });
        successors
    };
    function.block_ids().map(of_block).collect()
}

/// For each block, the units that are not reserved and are read before they are written.
/// `PhysicalLiveness` gives the same, but only for a sound graph.
pub fn live_ins(function: &Function, successors: &[Vec<Block>]) -> Vec<Units> {
    let mut live_ins = vec![Units::NONE; successors.len()];
    let mut again = true;
    while core::mem::take(&mut again) {
        for block in function.block_ids().rev() {
            let mut live = live_out(&successors[block.index()], &live_ins);
            let mut cursor = function.backward(block);
            while let Some(id) = cursor.previous(function) {
                live = before(function, &function[id], live);
            }
            live = live - function.reserved;
            again |= core::mem::replace(&mut live_ins[block.index()], live) != live;
        }
    }
    live_ins
}

pub fn live_out(successors: &[Block], live_ins: &[Units]) -> Units {
    let entered = successors.iter().filter_map(|successor| live_ins.get(successor.index()));
    entered.fold(Units::NONE, |all, one| all | *one)
}

/// What is live before an instruction, given what is live after it.
pub fn before(function: &Function, inst: &Inst, after: Units) -> Units {
    (after - function.units_changed(inst)) | function.units_read(inst)
}

pub fn entry_has_predecessors(successors: &[Vec<Block>]) -> bool {
    successors.iter().flatten().any(|&successor| successor == Block::ENTRY)
}
