//! Frame objects, and the registers that a prologue must save.

use super::edges::for_each_edge;
use super::physical::first_register;
use super::{Rule, Verifier};
use crate::arena::{Arena, Exhausted};
use crate::ir::{Form, Function, ObjectKind, Units, flag};

fn reached_blocks<'a>(
    function: &Function,
    scratch: &mut Arena<'a>,
) -> Result<&'a [bool], Exhausted> {
    let is_reached = scratch.slice(function.blocks.len(), false)?;
    let mut again = true;
    is_reached[0] = true;
    while core::mem::take(&mut again) {
        for block in function.block_ids() {
            if is_reached[block.index()] {
                for_each_edge(function, block, &mut |successor| {
                    let was_reached = core::mem::replace(&mut is_reached[successor.index()], true);
                    again |= !was_reached && successor < block;
                });
            }
        }
    }
    Ok(is_reached)
}

pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    let mut stored = Units::NONE;
    let is_reached = reached_blocks(function, scratch)?;
    verifier.walk(&mut |verifier, id| {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        if function.form == Form::Framed
            && row.has(flag::STORES)
            && is_reached[verifier.block.index()]
        {
            stored |= function.units_read(inst);
        }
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
    if function.form == Form::Framed && has_prologue {
        // A target may save the link register without naming it.
        let exempt = function.reserved.with(function.target.machine.link);
        let mut unsaved = function.target.saved - exempt - stored;
        verifier.walk(&mut |verifier, id| {
            if !is_reached[verifier.block.index()] {
                return;
            }
            let lost = function.units_defined(&function[id]) & unsaved;
            verifier.require_of(first_register(lost), lost.is_empty(), Rule::NotSaved);
            unsaved = unsaved - lost;
        });
    }
    Ok(())
}
