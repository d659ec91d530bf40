//! Frame objects, and the registers that a prologue must save.

use super::edges::for_each_edge;
use super::physical::first_register;
use super::{Rule, Verifier};
use crate::arena::{Arena, Exhausted};
use crate::ir::{Form, Function, InstId, Mark, ObjectKind, Units, flag};

pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    verifier.walk(&mut |verifier, id| {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        for &register in function.use_slots(inst) {
            let Some(index) = register.as_frame_object() else { continue };
            verifier.require_of(register, function.form < Form::Framed, Rule::ObjectAfterFrame);
            let object = function.objects[index];
            if object.kind == ObjectKind::Spill {
                let end = (inst.immediate as u32).saturating_add(row.access_bytes.into());
                let inside = row.has(flag::LOADS | flag::STORES) && end <= object.size_bytes;
                verifier.require_of(register, inside, Rule::OutsideSpillSlot);
                let end = object.offset_bytes.saturating_add(object.size_bytes);
                let inside = end <= function.frame.local_bytes;
                verifier.require_of(register, inside, Rule::OutsideFrame);
            }
        }
    });
    // The epilogue of a cut function, which has a label, restores what another region saved.
    let has_prologue = function.epilogue_label.is_none() && function.blocks[0].label.is_none();
    if function.is_laid_out() && has_prologue {
        check_saves(verifier, scratch)?;
    }
    Ok(())
}

/// On every path, a callee-saved register must be stored before it is changed.
fn check_saves(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    let at_starts = unsaved_at_starts(function, scratch)?;
    let mut reported = Units::NONE;
    for block in function.block_ids() {
        let mut unsaved = at_starts[block.index()];
        verifier.walk_block(block, &mut |verifier, id| {
            unsaved = unsaved - stored_by_packet(function, id);
            let lost = (function.units_defined(&function[id]) & unsaved) - reported;
            verifier.require_of(first_register(lost), lost.is_empty(), Rule::NotSaved);
            reported |= lost;
        });
    }
    Ok(())
}

/// For each block, the callee-saved registers that some path to it has not stored.
fn unsaved_at_starts<'a>(
    function: &Function,
    scratch: &mut Arena<'a>,
) -> Result<&'a [Units], Exhausted> {
    let at_starts = scratch.slice(function.blocks.len(), Units::NONE)?;
    // A target may save the link register without naming it.
    at_starts[0] = function.target.saved - function.reserved.with(function.target.machine.link);
    let mut again = true;
    while core::mem::take(&mut again) {
        for block in function.block_ids() {
            let stores = function.instructions(block).map(|id| stored_by_packet(function, id));
            let at_end = stores.fold(at_starts[block.index()], |unsaved, stored| unsaved - stored);
            for_each_edge(function, block, &mut |successor| {
                let at_start = &mut at_starts[successor.index()];
                again |= successor < block && !(at_end - *at_start).is_empty();
                *at_start |= at_end;
            });
        }
    }
    Ok(at_starts)
}

/// What an instruction stores, with the rest of its packet: they all read before any writes.
fn stored_by_packet(function: &Function, mut id: InstId) -> Units {
    let mut stored = Units::NONE;
    loop {
        let inst = &function[id];
        if function.row(inst.opcode).has(flag::STORES) {
            stored |= function.units_read(inst);
        }
        if !inst.is(Mark::BUNDLED) {
            return stored;
        }
        id = inst.next();
    }
}
