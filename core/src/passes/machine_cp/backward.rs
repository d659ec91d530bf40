//! Deletes copies that nothing reads, and those whose source can be made in the right place.

use super::{can_rename, first_copy, is_lone_copy};
use crate::ir::generic::BLOCK_END;
use crate::ir::{Block, Function, InstId, Mark, Reg, Units, flag};

/// How many instructions may lie between a definition and its copy.
const FARTHEST: usize = 16;

pub fn run(function: &mut Function, block: Block, mut live: Units) {
    let Some(first) = first_copy(function, block) else { return };
    let mut cursor = function.backward(block);
    while let Some(id) = cursor.previous(function) {
        let inst = &function[id];
        if is_lone_copy(function, inst) && is_removable(function, id, live) {
            function.remove(id);
        } else {
            let inst = &function[id];
            live = (live - function.units_changed(inst)) | function.units_read(inst);
        }
        if id == first {
            break;
        }
    }
}

/// May rename earlier operands to make it so.
fn is_removable(function: &mut Function, copy: InstId, live_after: Units) -> bool {
    let [result, source, ..] = function[copy].slots;
    if function.reserved.touches(result) {
        return false;
    }
    if !live_after.touches(result) {
        return true;
    }
    if !function.is_renamable(&function[copy], 1)
        || function[copy].is(Mark::on(1, Mark::UNDEF))
        || (live_after | function.reserved).touches(source)
        || result.overlaps(source)
    {
        return false;
    }
    let Some(definition) = renamable_definition(function, copy, source, result) else {
        return false;
    };
    let mut id = definition;
    while id != copy {
        let row = function.row(function[id].opcode);
        let slots = if id == definition { 0..row.defs } else { row.defs..row.registers };
        for slot in slots.map(usize::from) {
            if function[id].slots[slot] == source {
                function[id].set_register(slot, result);
            }
        }
        id = function[id].next();
    }
    true
}

/// The definition of `old`, if it and every reader up to the copy could name `new` instead.
fn renamable_definition(function: &Function, copy: InstId, old: Reg, new: Reg) -> Option<InstId> {
    let mut id = copy;
    for _ in 0..=FARTHEST {
        id = function[id].previous();
        let inst = &function[id];
        let (row, changed) = (function.row(inst.opcode), function.units_changed(inst));
        if inst.opcode == BLOCK_END
            || row.has(flag::LIST)
            || changed.touches(new)
            || inst.is(Mark::BUNDLED)
            || function[inst.previous()].is(Mark::BUNDLED)
        {
            return None;
        }
        let is_definition = changed.touches(old);
        let slots = if is_definition { 0..row.defs } else { row.defs..row.registers };
        for slot in slots.map(usize::from) {
            let named = inst.slots[slot];
            let is_involved = named.is_physical() && (named.overlaps(old) || named.overlaps(new));
            if is_involved && !(named == old && can_rename(function, inst, slot, new)) {
                return None;
            }
        }
        if is_definition {
            return function.def_slots(inst).contains(&old).then_some(id);
        }
    }
    None
}
