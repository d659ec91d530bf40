//! What the passes that merge, move and delete SSA values have in common.

use crate::ir::generic::{BLOCK_END, IMPLICIT_DEF};
use crate::ir::{CheckedMemory, ClassId, Function, Inst, InstId, Mark, Oddities, Reg, Row, flag};

/// Whether all that an instruction does is to give one virtual register a value, flags apart.
#[inline(always)]
pub fn only_computes(row: &Row, inst: &Inst) -> bool {
    row.defs == 1
        && !row.has(flag::OBSERVABLE | flag::LIST)
        && !inst.is(Mark::VOLATILE)
        && inst.result().is_whole_virtual()
        && inst.opcode != IMPLICIT_DEF
}

/// Whether a physical register is the one that holds the checked memory's size.
#[inline(always)]
pub fn is_memory_size(function: &Function, register: Reg) -> bool {
    function.convention().memory.is_some_and(|memory| register == memory.size)
}

/// Whether an instruction may change that register.
#[inline(always)]
pub fn may_resize(function: &Function, row: &Row, inst: &Inst) -> bool {
    let Some(CheckedMemory { size, .. }) = function.convention().memory else { return false };
    if row.has(flag::CALLS) {
        return !function.constant.covers(size);
    }
    row.defs > 1 || (row.defs == 1 && inst.result().is_physical() && inst.result().overlaps(size))
}

/// Whether every reader of one whole virtual register could read the other.
pub fn are_interchangeable(function: &Function, one: Reg, other: Reg) -> bool {
    let (one, other) = (&function.registers[one], &function.registers[other]);
    one.class == other.class && (one.class != ClassId::NONE || one.kind == other.kind)
}

/// Whether two instructions, each with at most one result, do the same to the same operands.
#[inline(never)]
pub fn compute_alike(function: &Function, one: &Inst, other: &Inst) -> bool {
    if one.opcode != other.opcode || one.immediate != other.immediate || one.marks != other.marks {
        return false;
    }
    let row = function.row(one.opcode);
    let [first, a, b, rest] = one.slots;
    let is = |a, b| other.slots[1] == a && other.slots[2] == b && other.slots[3] == rest;
    if row.defs == 0 {
        return is(a, b) && other.slots[0] == first;
    }
    (is(a, b) || (row.has(flag::COMMUTES) && is(b, a)))
        && are_interchangeable(function, first, other.result())
}

/// Whether anything may read the special units that an instruction writes implicitly.
pub fn flags_are_read(function: &Function, id: InstId) -> bool {
    /// Flags are read at once or not at all, so a longer search would only cost time.
    const FARTHEST: usize = 16;
    let mut written = u32::from(function.row(function[id].opcode).implicit_defs());
    let mut later = &function[id];
    for _ in 0..FARTHEST {
        later = &function[later.next()];
        if written == 0 || later.opcode == BLOCK_END {
            return written != 0 && function.may_hold(Oddities::PHYSICAL_ACROSS_BLOCKS);
        }
        if function.units_read(later).0[2] & written != 0 {
            break;
        }
        written &= !function.units_changed(later).0[2];
    }
    true
}

/// Visits the virtual registers that an instruction defines, without an iterator's cost.
#[cfg(feature = "o2")]
#[inline(always)]
pub fn for_each_result(function: &Function, inst: &Inst, mut visit: impl FnMut(Reg)) {
    let row = function.row(inst.opcode);
    if row.defs > 1 || (row.has(flag::LIST) && inst.opcode != crate::ir::generic::PHI) {
        function.defs(inst).filter(|result| result.is_virtual()).for_each(visit);
    } else if row.defs == 1 && inst.result().is_virtual() {
        visit(inst.result());
    }
}
