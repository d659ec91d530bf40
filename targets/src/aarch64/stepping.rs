//! Lets an access step its own pointer, in place of the addition that follows it.
//!
//! Requires:   framed code.
//! Guarantees: no instruction is added.
//! Memory:     none.

use super::encode::word;
use super::formats::{Addressing, FORMATS, Format};
use super::instructions::*;
use crate::shared::within;
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, Inst, InstId, Mark, Opcode, Reg, flag, linked};

/// How many instructions the access may come before the addition.
const FARTHEST: usize = 64;

/// In the order of the accesses, and then of the pairs.
const STEPPING: [Opcode; 25] = [
    LDRWpost, LDRXpost, LDRSpost, LDRDpost, STRWpost, STRXpost, STRSpost, STRDpost, LDRHHpost,
    LDRSHWpost, LDRSHXpost, LDRSWpost, STRHHpost, LDRBBpost, LDRSBWpost, LDRSBXpost, STRBBpost,
    LDPWpost, LDPXpost, LDPSpost, LDPDpost, STPWpost, STPXpost, STPSpost, STPDpost,
];

pub fn run(function: &mut Function, _: &mut Arena) -> Result<(), Failure> {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            fold(function, id);
        }
    }
    Ok(())
}

/// The position in [`STEPPING`] of an access at an offset from `pointer`, if that is its only use of it.
fn kind_of(inst: &Inst, pointer: Reg) -> Option<usize> {
    let row = &ROWS[inst.opcode.index()];
    let (&base, values) = inst.registers(row).split_last()?;
    (base == pointer && !values.iter().any(|value| value.overlaps(pointer))).then_some(())?;
    let position = match FORMATS[usize::from(row.format)].0 {
        Format::Scaled | Format::Unscaled => {
            within(inst.opcode, LDRWui, STRBBroX)? / Addressing::COUNT
        }
        _ => 17 + within(inst.opcode, LDPWi, STPDi)?,
    };
    Some(position.into())
}

/// The row for an access to a vector, if it is right at `pointer`.
fn stepping_vector(inst: &Inst, pointer: Reg) -> Option<Opcode> {
    let with_offset = within(inst.opcode, LDRQui, STURSvi).map(|index| index / 2);
    let index = with_offset.or(within(inst.opcode, LD1Onev16b, ST1Onev8b).map(|index| index + 4))?;
    let is_plain =
        inst.base() == pointer && inst.immediate == 0 && !inst.is(Mark::on_all(Mark::UNDEF));
    is_plain.then_some(Opcode(LDRQpost.0 + index))
}

/// The same access, once its pointer has moved by `step`.
fn after_step(inst: &Inst, kind: usize, step: i32) -> Option<Inst> {
    let mut moved = inst.detached();
    moved.immediate -= step;
    if within(inst.opcode, LDPWi, STPDi).is_none() {
        let form = Addressing::for_offset(moved.immediate, ROWS[inst.opcode.index()].access_bytes)?;
        moved.opcode = form.of(Opcode(LDRWui.0 + kind as u16 * Addressing::COUNT));
    }
    word(&moved).map(|_| moved)
}

fn fold(function: &mut Function, addition: InstId) -> Option<()> {
    let Inst { opcode, slots: [pointer, source, shift, _], immediate, .. } = function[addition];
    let step = match opcode {
        ADDXri => immediate,
        SUBXri => -immediate,
        _ => return None,
    };
    (pointer == source && shift == Reg(0) && !function.reserved.touches(pointer)).then_some(())?;

    let (mut id, mut stepping) = (addition, None);
    for _ in 0..FARTHEST {
        id = function[id].previous();
        let inst = &function[id];
        if function.row(inst.opcode).has(flag::CALLS | flag::EFFECTS) {
            return None;
        } else if !(function.units_read(inst) | function.units_defined(inst)).touches(pointer) {
            continue;
        }
        if linked::VECTORS
            && let Some(opcode) = stepping_vector(inst, pointer)
        {
            let moving = Inst::new(opcode, [pointer, inst.value(), pointer], step);
            stepping = Some(moving.marked(inst.marks & !Mark::OPERANDS));
            break;
        }
        let kind = kind_of(inst, pointer).filter(|_| !inst.is(Mark::on_all(Mark::UNDEF)))?;
        if inst.immediate == 0 {
            let [first, second, third, _] = inst.slots;
            let last = if within(inst.opcode, LDPWi, STPDi).is_some() { third } else { Reg::NONE };
            stepping = Some(
                Inst::new(STEPPING[kind], [pointer, first, second, last], step)
                    .marked(inst.marks & !Mark::OPERANDS),
            );
            break;
        }
        after_step(inst, kind, step)?;
    }
    function.replace(id, stepping.filter(|inst| word(inst).is_some())?);
    while let next = function[id].next()
        && next != addition
    {
        id = next;
        if let Some(moved) =
            kind_of(&function[id], pointer).and_then(|kind| after_step(&function[id], kind, step))
        {
            function.replace(id, moved);
        }
    }
    function.remove(addition);
    Some(())
}
