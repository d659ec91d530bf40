//! Copy propagation on physical registers.
//!
//! Requires:   physical registers only.
//! Guarantees: within a block, a renamable operand reads a copy's source instead of its result,
//!             and a result that is only copied is made in the copy's register. A copy goes
//!             if it changes nothing or if nothing reads it. An operand that was changed is no
//!             longer renamable. A packet keeps its members and what they write.
//! Memory:     none of the arena, whatever the number of copies. Of the copies in force, the oldest
//!             is forgotten when a seventeenth is made, and a copy stays unless the code close by
//!             shows that it is not needed.

mod backward;
mod forward;

use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{ClassId, Function, Inst, Mark, Oddities, Reg, flag};

pub fn run(function: &mut Function, _: &mut Arena) -> Result<(), Failure> {
    for block in function.block_ids() {
        let (copies, changed) = forward::run(function, block);
        backward::run(
            function,
            block,
            copies,
            changed || function.may_hold(Oddities::UNREAD_COPIES),
        );
    }
    Ok(())
}

/// Whether an instruction is a copy that is not part of a packet.
#[inline(always)]
fn is_lone_copy(function: &Function, inst: &Inst) -> bool {
    inst.opcode == COPY && !inst.is(Mark::BUNDLED) && !function[inst.previous()].is(Mark::BUNDLED)
}

/// Whether a register is reserved for more than to hold a variable.
#[inline(always)]
fn is_off_limits(function: &Function, register: Reg) -> bool {
    function.reserved.touches(register) && !function.is_home(register)
}

/// Whether an operand may be changed to this register.
fn can_rename(function: &Function, inst: &Inst, slot: usize, register: Reg) -> bool {
    let row = function.row(inst.opcode);
    let is_tied = row.has(flag::TIED) && (slot == 0 || slot == row.defs.into());
    if is_tied || !function.is_renamable(inst, slot) {
        return false;
    }
    if inst.opcode == COPY {
        // A move between banks is slower, and one into a reserved register may have no encoding.
        let [result, source, ..] = inst.slots;
        let stays_simple = register.bank() == result.bank() || register.bank() == source.bank();
        return stays_simple && !is_off_limits(function, result);
    }
    let class = row.classes[slot % 4];
    class != ClassId::NONE && function.class(class).contains(register)
}
