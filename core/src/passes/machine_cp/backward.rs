//! Deletes copies that nothing reads, and those whose source can be made in the right place.

use super::{can_rename, is_lone_copy, is_off_limits};
use crate::ir::generic::BLOCK_END;
use crate::ir::{Block, Function, InstId, Mark, Reg, flag};
use crate::passes::accesses::may_be_read;

/// How far before a copy its source's definition may be.
const FARTHEST: usize = 8;

/// Later copies go first, since that can leave earlier ones dead. The search for a copy's readers
/// is dear, so it is only made where some `may_be_dead`.
pub fn run(function: &mut Function, block: Block, mut copies: usize, mut may_be_dead: bool) {
    let mut cursor = function.backward(block);
    while copies > 0
        && let Some(id) = cursor.previous(function)
    {
        if is_lone_copy(function, &function[id]) {
            copies -= 1;
            if is_removable(function, id, may_be_dead) {
                may_be_dead = true;
                function.remove(id);
            }
        }
    }
}

/// May rename earlier operands to make it so.
fn is_removable(function: &mut Function, copy: InstId, may_be_dead: bool) -> bool {
    let inst = &function[copy];
    let [result, source, ..] = inst.slots;
    if is_off_limits(function, result) {
        return false;
    }
    if may_be_dead && !may_be_read(function, inst.next(), result) {
        return true;
    }
    if !function.is_renamable(inst, 1) || inst.is(Mark::on(1, Mark::UNDEF)) {
        return false;
    }
    let Some(definition) = renamable_definition(function, copy, source, result) else {
        return false;
    };
    if result.overlaps(source) || may_be_read(function, inst.next(), source) {
        return false;
    }
    let mut id = definition;
    while id != copy {
        let row = function.row(function[id].opcode);
        let slots = if id == definition { 0..row.defs } else { row.defs..row.registers };
        for slot in slots {
            if function[id].slots[usize::from(slot % 4)] == source {
                function[id].set_register(slot.into(), result);
            }
        }
        id = function[id].next();
    }
    true
}

/// The definition of `old`, if it and every reader up to the copy could name `new` instead.
fn renamable_definition(function: &Function, copy: InstId, old: Reg, new: Reg) -> Option<InstId> {
    let mut id = function[copy].previous();
    for _ in 0..FARTHEST {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        if inst.opcode == BLOCK_END || row.has(flag::LIST) || inst.is(Mark::BUNDLED) {
            return None;
        }
        let mut is_definition = false;
        for (slot, &named) in inst.slots.iter().take(row.registers.into()).enumerate() {
            // The definition's own reads come before its write, so they stay as they are.
            if is_definition && slot >= row.defs.into() {
                break;
            }
            if named.mask() & (old.mask() | new.mask()) != 0
                && named.is_physical()
                && (named.overlaps(old) || named.overlaps(new))
            {
                if named != old || !can_rename(function, inst, slot, new) {
                    return None;
                }
                is_definition |= slot < row.defs.into();
            }
        }
        if is_definition {
            return (!function[inst.previous()].is(Mark::BUNDLED)).then_some(id);
        }
        id = inst.previous();
    }
    None
}
