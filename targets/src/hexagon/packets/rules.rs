//! What an instruction reads and writes within a packet.

use super::super::instructions::*;
use super::super::registers::*;
use thimble_core::ir::{Inst, Reg, Row, Units, linked};

/// A set of registers: the general ones, then the predicates. The last bit stands for any special
/// register that is named as an operand.
pub type Set = u64;
const PREDICATE_SHIFT: u32 = 32;
const SPECIAL_INDEX: u32 = Set::BITS - 1;

#[inline(always)]
pub const fn set_of_units(Units([general, predicates, special]): Units) -> Set {
    let named = (special >> STASH.unit() & 1) << (SPECIAL_INDEX - PREDICATE_SHIFT);
    ((predicates & PREDICATES | named) as Set) << PREDICATE_SHIFT | general as Set
}

/// The lowest bit of a physical register in a [`Set`]. Its bank lies just above its unit.
#[inline(always)]
pub const fn index_of(register: Reg) -> usize {
    let index = register.0 as u32 & 0x7f;
    (if index < SPECIAL_INDEX { index } else { SPECIAL_INDEX }) as usize
}

#[inline(always)]
pub const fn set_of(register: Reg) -> Set {
    if register.is_physical() { set_of_operand(register) } else { 0 }
}

/// The same for a slot that is known to hold a register.
#[inline(always)]
pub const fn set_of_operand(register: Reg) -> Set {
    ((1 | register.0 as u32 >> 7 & 2) as Set) << index_of(register)
}

const _: () = {
    assert!(set_of(pair(4)) == set_of_units(Units::of(pair(4))));
    assert!(set_of(ALIGNED) == set_of_units(Units::of(ALIGNED)));
    assert!(set_of(STASH) == set_of_units(Units::of(STASH)));
};

/// The registers that an instruction reads as its packet starts. A call's arguments and a return's
/// results are not among them: they are read after it.
#[inline(never)]
pub fn reads(inst: &Inst) -> Set {
    let implied = if inst.opcode == S2_allocframe { set_of(FRAME_RECORD) } else { 0 };
    implied | operands_read(inst, row(inst.opcode))
}

/// The same, less those that no operand names, which are all reserved.
#[inline(always)]
pub fn operands_read(inst: &Inst, row: &Row) -> Set {
    let slots = usize::from(row.defs)..usize::from(row.registers);
    slots.fold(0, |set, slot| set | set_of_operand(inst.slots[slot % 4]))
}

/// The registers that no other instruction of the packet may write. Any number may set the sticky
/// overflow bit.
#[inline(never)]
pub fn writes(inst: &Inst) -> Set {
    let result = operand_written(inst, row(inst.opcode));
    // Rows that write more come late in the table.
    const { assert!(J2_call.0 < S2_allocframe.0 && J2_call.0 < L4_return.0) };
    const { assert!(J2_call.0 < L2_deallocframe.0 && J2_call.0 < PS_detour.0) };
    if inst.opcode.0 < J2_call.0 {
        return result;
    }
    result
        | match inst.opcode {
            S2_allocframe => set_of(FRAME_POINTER),
            L2_deallocframe | L4_return => set_of(STACK_POINTER),
            J2_call | J2_callr => set_of(LINK),
            PS_detour | PS_detournew => set_of(SCRATCH),
            _ => 0,
        }
}

/// The same, less those that no operand names, which are all reserved.
#[inline(always)]
pub fn operand_written(inst: &Inst, row: &Row) -> Set {
    match row.defs {
        0 => 0,
        2 if linked::O2 => set_of_operand(inst.result()) | set_of_operand(inst.base()),
        _ => set_of_operand(inst.result()),
    }
}
