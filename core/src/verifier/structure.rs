//! Every index is in range, so that the later steps can follow them.

use super::{Rule, Verifier};
use crate::ir::generic::{BLOCK_END, PHI};
use crate::ir::{Block, ClassId, Function, InstId, Place, Reg, flag};

pub fn check(verifier: &mut Verifier) {
    let function = verifier.function;
    verifier.require(!function.blocks.is_empty(), Rule::NoBlocks);
    for block in function.block_ids() {
        verifier.block = block;
        verifier.require(is_circular(function, block), Rule::BrokenBlock);
    }
    if verifier.report.is_empty() {
        verifier.walk(&mut check_instruction);
    }
}

/// Each step is matched by a step back, so the walk cannot enter a cycle that misses the end.
fn is_circular(function: &Function, block: Block) -> bool {
    let (end, rows) = (function.end(block), function.instruction_rows());
    if end.index() >= rows
        || function[end].opcode != BLOCK_END
        || function[end].immediate != block.0.into()
    {
        return false;
    }
    let mut id = end;
    loop {
        let next = function[id].next();
        if next.index() >= rows || function[next].previous() != id {
            return false;
        }
        if function[next].opcode == BLOCK_END {
            return next == end;
        }
        id = next;
    }
}

fn check_instruction(verifier: &mut Verifier, id: InstId) {
    let function = verifier.function;
    let inst = &function[id];
    let Some(row) = function.target.machine.rows.get(inst.opcode.index()) else {
        return verifier.require(false, Rule::UnknownOpcode);
    };
    if row.has(flag::LIST) && inst.list_range().end > function.pool.len() {
        return verifier.require(false, Rule::BrokenList);
    }
    let exists = |block: Block| block.index() < function.blocks.len();
    if row.has(flag::PLACE)
        && let Place::Block(block) = inst.place()
    {
        verifier.require(exists(block) && inst.immediate == block.0.into(), Rule::UnknownBlock);
    }
    for &register in &inst.slots[..row.registers.into()] {
        check_register(verifier, register);
    }
    for entry in function.list(inst) {
        check_register(verifier, entry.register);
        if inst.opcode == PHI || row.has(flag::BRANCHES) {
            verifier.require(exists(entry.block()), Rule::UnknownBlock);
        }
    }
}

fn check_register(verifier: &mut Verifier, register: Reg) {
    let function = verifier.function;
    let exists = if let Some(row) = function.registers.get(register.index()) {
        row.class == ClassId::NONE
            || usize::from(row.class.0) < function.target.machine.classes.len()
    } else if let Some(index) = register.as_frame_object() {
        index < function.objects.len()
    } else if register.is_physical() {
        register == Reg::physical(register.bank(), register.view(), register.unit())
    } else {
        register == Reg::NONE
    };
    verifier.require_of(register, exists, Rule::UnknownRegister);
}
