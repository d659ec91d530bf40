//! Questions about one register outside SSA form, answered by looking at the code nearby.

use crate::ir::generic::BLOCK_END;
use crate::ir::{Bank, Block, Function, Inst, InstId, Mark, Part, Reg, View, flag, linked};

pub const READS: u8 = 1;
/// Changes at least part of it.
pub const WRITES: u8 = 2;
/// Leaves nothing of a virtual register, or of a physical one that is one unit.
const OVERWRITES: u8 = 4;

/// How far [`may_be_read`] looks before it gives up.
const MOST_INSTRUCTIONS: usize = 48;
const MOST_BLOCKS: usize = 8;

/// Whether two operands name parts of one virtual register, or share a physical unit.
#[inline(always)]
fn overlap(operand: Reg, register: Reg) -> bool {
    if register.is_virtual() {
        return operand.index() == register.index();
    }
    operand.is_physical() && operand.overlaps(register)
}

/// What an instruction does to a register, by name, implicitly or by a call's clobbers.
pub fn access(function: &Function, inst: &Inst, register: Reg) -> u8 {
    let row = function.row(inst.opcode);
    let mut access = 0;
    for (slot, &operand) in inst.slots.iter().take(row.registers.into()).enumerate() {
        if !overlap(operand, register) {
            continue;
        }
        if slot < row.defs.into() {
            let is_whole = operand.is_physical() || operand.part() == Part::Whole;
            access |= if is_whole { WRITES | OVERWRITES } else { WRITES };
        } else if !inst.is(Mark::on(slot, Mark::UNDEF)) {
            access |= READS;
        }
    }
    for entry in function.list(inst) {
        if overlap(entry.register, register) {
            access |= if entry.is_definition() { WRITES } else { READS };
        }
    }
    if register.is_physical() {
        let is_special = register.bank() == Bank::Special;
        if is_special && register.mask() & u32::from(row.implicit_uses()) != 0 {
            access |= READS;
        }
        if (is_special || row.has(flag::CALLS)) && function.units_changed(inst).touches(register) {
            access |= WRITES | OVERWRITES;
        }
    }
    access
}

/// Whether some path from an instruction on may read what a register holds now. Says yes if the
/// answer lies too far away. There must be no phis.
pub fn may_be_read(function: &Function, from: InstId, register: Reg) -> bool {
    if linked::CONVENTIONS && register.is_physical() && function.is_home(register) {
        return true;
    }
    if register.is_physical() && register.view() == View::Pair {
        return search(function, from, register.with_part(Part::Low))
            || search(function, from, register.with_part(Part::High));
    }
    search(function, from, register)
}

fn search(function: &Function, mut id: InstId, register: Reg) -> bool {
    let mut reached = heapless::Vec::<Block, MOST_BLOCKS>::new();
    let (mut visited, mut is_full) = (0, false);
    for _ in 0..MOST_INSTRUCTIONS {
        let inst = &function[id];
        if inst.opcode == BLOCK_END {
            function.for_each_successor(Block(inst.immediate as u16), &mut |to| {
                is_full |= !reached.contains(&to) && reached.push(to).is_err();
            });
        } else {
            let access = access(function, inst, register);
            if access & READS != 0 {
                break;
            }
            // An earlier branch may leave with the old value.
            if access & OVERWRITES == 0 || function.is_terminator(inst) {
                id = inst.next();
                continue;
            }
        }
        let Some(&next) = reached.get(visited) else { return is_full };
        visited += 1;
        id = function.first(next);
    }
    true
}
