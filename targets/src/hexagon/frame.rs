//! Prologues, epilogues, and the instructions that stand for others until registers are known.
//!
//! `allocframe` pushes the frame pointer and the link register. Below them come the saved
//! registers, eight bytes for each pair that has one, and then the body.

use super::forms::{Condition, after, guard, when_aligned};
use super::instructions::*;
use super::registers::*;
use crate::shared::{Inserter, fits_signed, units, within};
use thimble_core::error::Failure;
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Bank, Function, Inst, InstId, Mark, Opcode, Part, Place, Reg, View};
use thimble_core::sandbox::ContextHeader;
use thimble_core::target::{Description, FrameLayout};

const RECORD_BYTES: u32 = 8;

/// What to save, from the top down: a whole pair where both halves need it.
fn saves(layout: &FrameLayout) -> impl Iterator<Item = Reg> {
    let saved = layout.saved.0[0] & CALLEE_SAVED;
    units((saved | saved >> 1) & 0x5555_5555).map(move |even| match saved >> even & 3 {
        1 => general(even),
        2 => general(even + 1),
        _ => pair(even),
    })
}

pub fn frame_bytes(_: &Description, layout: &FrameLayout) -> u32 {
    let below_record = 8 * saves(layout).count() as u32 + layout.body_bytes.next_multiple_of(8);
    let needs_record = below_record != 0 || layout.makes_calls || layout.saved.touches(LINK);
    if needs_record { below_record + RECORD_BYTES } else { 0 }
}

/// Stores or loads the saved registers, with the opcodes for a word and for a pair.
fn move_saves(
    code: &mut Inserter,
    layout: &FrameLayout,
    opcodes: [Opcode; 2],
) -> Result<(), Failure> {
    saves(layout).zip(1..).try_for_each(|(register, place)| {
        let opcode = opcodes[usize::from(register.view() == View::Pair)];
        code.add(opcode, [register, FRAME_POINTER], -8 * place)
    })
}

fn check_stack(code: &mut Inserter, total_bytes: u32, trap: u32) -> Result<(), Failure> {
    let fails = predicate(0);
    let trap = |opcode| Inst::new(opcode, [fails], 0).with_place(Place::Trap(trap));
    code.add(L2_loadri_io, [SCRATCH, CONTEXT], 4 * ContextHeader::STACK_LIMIT as i32)?;
    code.add(C2_cmpgtu, [fails, SCRATCH, STACK_POINTER], 0)?;
    if total_bytes > FrameLayout::UNCHECKED_BYTES {
        // Adding the size to the limit instead could wrap.
        code.add(A2_sub, [SCRATCH, STACK_POINTER, SCRATCH], 0)?;
        code.add(C4_cmplteui, [predicate(1), SCRATCH], total_bytes as i32 - 1)?;
        code.add(C2_or, [fails, fails, predicate(1)], 0)?;
    }
    code.insert(trap(J2_jumpt))
}

pub fn prologue(
    function: &mut Function,
    before: InstId,
    layout: &FrameLayout,
) -> Result<(), Failure> {
    let total_bytes = frame_bytes(function.target, layout);
    let code = &mut Inserter { function, before };
    if let Some(trap) = layout.stack_check {
        check_stack(code, total_bytes, trap)?;
    }
    let Some(size) = total_bytes.checked_sub(RECORD_BYTES) else { return Ok(()) };
    code.function.frame.link_depth_bytes = 4;
    let at_once = super::instructions::layout(S2_allocframe).holds(size as i32);
    code.add(S2_allocframe, [STACK_POINTER; 2], if at_once { size as i32 } else { 0 })?;
    if !at_once {
        code.add(A2_addi, [STACK_POINTER; 2], -(size as i32))?;
    }
    move_saves(code, layout, [S2_storeri_io, S2_storerd_io])
}

pub fn epilogue(
    function: &mut Function,
    before: InstId,
    layout: &FrameLayout,
) -> Result<(), Failure> {
    if frame_bytes(function.target, layout) == 0 {
        return Ok(());
    }
    let code = &mut Inserter { function, before };
    move_saves(code, layout, [L2_loadri_io, L2_loadrd_io])?;
    let exit = code.function[before];
    if exit.opcode != PS_jmpret {
        return code.add(L2_deallocframe, [FRAME_RECORD, FRAME_POINTER], 0);
    }
    let both = Inst::new(L4_return, [FRAME_RECORD, FRAME_POINTER], 0);
    function.replace(before, both.with_upper(exit.upper()));
    Ok(())
}

fn copy(to: Reg, from: Reg) -> Inst {
    match (to.bank(), from.bank()) {
        (Bank::Second, Bank::Second) => Inst::new(C2_or, [to, from, from], 0),
        (Bank::Second, _) => Inst::new(C2_tfrrp, [to, from], 0),
        (_, Bank::Second) => Inst::new(C2_tfrpr, [to, from], 0),
        _ if to.view() == View::Pair => {
            Inst::new(A2_combinew, [to, from.with_part(Part::High), from.with_part(Part::Low)], 0)
        }
        _ => Inst::new(A2_tfr, [to, from], 0),
    }
}

/// Gives the last instruction that sets a pair, and inserts any that must come before it.
fn set_pair(code: &mut Inserter, to: Reg, value: i64) -> Result<Inst, Failure> {
    let (low, high) = (value as i32, (value >> 32) as i32);
    Ok(if fits_signed(low, 8) {
        Inst::new(A2_combineii, [to, Reg(low as u16)], high)
    } else if fits_signed(high, 8) {
        Inst::new(A4_combineii, [to, Reg(high as u16)], low)
    } else {
        code.add(A2_tfrsi, [to.with_part(Part::Low)], low)?;
        Inst::new(A2_tfrsi, [to.with_part(Part::High)], high)
    })
}

pub fn finalize(function: &mut Function, id: InstId) -> Result<(), Failure> {
    let inst = function[id].detached();
    let ([first, second, ..], immediate) = (inst.slots, inst.immediate);
    let code = &mut Inserter { function, before: id };
    let last = match inst.opcode {
        COPY | A2_tfrp => copy(first, second),
        CONST64 => set_pair(code, first, inst.wide())?,
        A2_tfrpi => set_pair(code, first, immediate.into())?,
        A2_not => Inst::new(A2_subri, [first, second], -1),
        A2_neg => Inst::new(A2_subri, [first, second], 0),
        M2_mpysmi => Inst::new(M2_mpysip, [first, second], immediate),
        REG_SEQUENCE | REG_SEQUENCE_UP => Inst::new(A2_combinew, inst.slots, 0),
        ADJCALLSTACKDOWN | ADJCALLSTACKUP => {
            function.remove(id);
            return Ok(());
        }
        PS_fi => Inst::new(A2_addi, [first, second], immediate),
        LDriw_pred => {
            code.add(L2_loadri_io, [SCRATCH, second], immediate)?;
            copy(first, SCRATCH)
        }
        STriw_pred => {
            code.insert(copy(SCRATCH, first))?;
            Inst::new(S2_storeri_io, [SCRATCH, second], immediate)
        }
        opcode if let Some(plain) = when_aligned(opcode) => {
            code.add(C2_bitsclri, [ALIGNED, second], i32::from(row(plain).access_bytes) - 1)?;
            code.insert(Inst::new(PS_detour, [ALIGNED], 0).marked(Mark::BUNDLED))?;
            let mut access = Inst::new(plain, [first, second], immediate);
            let aligned = Condition { predicate: ALIGNED, negated: false, new: false };
            guard(&mut access, aligned).ok_or(Failure::INTERNAL)?;
            access.marked(inst.marks & Mark::VOLATILE)
        }
        // Of all offsets, only that of a stored number cannot be extended.
        opcode => match within(opcode, S4_storeirb_io, S4_storeiri_io) {
            Some(size) if !layout(opcode).holds(immediate) => {
                code.add(A2_tfrsi, [SCRATCH], (second.0 as i16).into())?;
                Inst::new(after(S2_storerb_io, size), [SCRATCH, first], immediate)
                    .marked(inst.marks & Mark::VOLATILE)
            }
            _ => return Ok(()),
        },
    };
    function.replace(id, last);
    Ok(())
}
