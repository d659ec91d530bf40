//! Prologues, epilogues, and the last rewrites before encoding.
//!
//! Saved registers lie at the top of the frame: floats, then `ra`, then the other general ones.

use super::instructions::*;
use super::registers::{CONTEXT, FPR32, FPR64, GPR, LINK, SCRATCH, STACK_POINTER, ZERO};
use super::{encode::split, float_register_bytes};
use crate::shared::{Inserter, fits_signed, units};
use thimble_core::bits;
use thimble_core::error::Failure;
use thimble_core::ir::generic::{self, COPY};
use thimble_core::ir::{Bank, Function, Inst, InstId, Place, Reg, linked};
use thimble_core::sandbox::ContextHeader;
use thimble_core::target::{Description, FrameLayout};

const ALIGNMENT: u32 = 16;

/// The room for one saved float, which keeps the general registers below it aligned.
fn float_slot_bytes(target: &Description) -> u32 {
    target.pointer_bytes().max(float_register_bytes(target.features).into())
}

fn save_bytes(target: &Description, layout: &FrameLayout) -> u32 {
    let [general, floats, _] = layout.saved.0;
    bits::count(general) * target.pointer_bytes() + bits::count(floats) * float_slot_bytes(target)
}

pub fn frame_bytes(target: &Description, layout: &FrameLayout) -> u32 {
    (layout.body_bytes + save_bytes(target, layout)).next_multiple_of(ALIGNMENT)
}

/// How far the stack pointer moves before the saves, and after them. A large frame takes two
/// steps, so that the saves stay within reach of the compressed forms.
fn steps(target: &Description, layout: &FrameLayout) -> (i32, i32) {
    let total = frame_bytes(target, layout);
    let reach = 64 * target.pointer_bytes();
    let first =
        if total <= reach { total } else { save_bytes(target, layout).next_multiple_of(ALIGNMENT) };
    (first as i32, (total - first) as i32)
}

fn move_stack_pointer(code: &mut Inserter, bytes: i32) -> Result<(), Failure> {
    if bytes == 0 {
        Ok(())
    } else if fits_signed(bytes, 12) {
        code.add(ADDI, [STACK_POINTER, STACK_POINTER], bytes)
    } else {
        code.insert(Inst::new(PseudoMovImm, [SCRATCH], 0).with_wide(bytes.into()))?;
        code.add(ADD, [STACK_POINTER, STACK_POINTER, SCRATCH], 0)
    }
}

/// Saves or restores the layout's registers, downward from `offset`.
fn transfer(
    code: &mut Inserter,
    layout: &FrameLayout,
    mut offset: i32,
    restore: bool,
) -> Result<(), Failure> {
    let target = code.function.target;
    let floats = if target.classes[3] == FPR64 { FPR64 } else { FPR32 };
    for (class, slot_bytes) in
        [(floats, float_slot_bytes(target)), (target.classes[0], target.pointer_bytes())]
    {
        let class = code.function.class(class);
        for unit in units(layout.saved.0[class.bank as usize]) {
            offset -= slot_bytes as i32;
            let opcode = if restore { class.reload } else { class.spill };
            code.add(opcode, [class.register(unit), STACK_POINTER], offset)?;
        }
    }
    Ok(())
}

fn check_stack(code: &mut Inserter, frame_bytes: u32, trap: Place) -> Result<(), Failure> {
    let target = code.function.target;
    let limit_offset = (ContextHeader::STACK_LIMIT * target.pointer_bytes()) as i32;
    code.add(code.function.class(GPR).reload, [SCRATCH, CONTEXT], limit_offset)?;
    code.insert(Inst::new(BLTU, [STACK_POINTER, SCRATCH], 0).with_place(trap))?;
    if frame_bytes > FrameLayout::UNCHECKED_BYTES {
        // With one register to work in, the size has to fit an immediate: it is rounded up to
        // ten significant bits.
        let shift = bits::logarithm(frame_bytes).saturating_sub(9);
        code.add(SUB, [SCRATCH, STACK_POINTER, SCRATCH], 0)?;
        if shift != 0 {
            code.add(SRLI, [SCRATCH, SCRATCH], shift as i32)?;
        }
        code.add(SLTIU, [SCRATCH, SCRATCH], ((frame_bytes - 1) >> shift) as i32 + 1)?;
        code.insert(Inst::new(BNE, [SCRATCH, ZERO], 0).with_place(trap))?;
    }
    Ok(())
}

pub fn prologue(
    function: &mut Function,
    before: InstId,
    layout: &FrameLayout,
) -> Result<(), Failure> {
    let (first, second) = steps(function.target, layout);
    if linked::CONVENTIONS && layout.saved.touches(LINK) {
        let float_bytes = bits::count(layout.saved.0[1]) * float_slot_bytes(function.target);
        function.frame.link_depth_bytes = (float_bytes + function.target.pointer_bytes()) as u8;
    }
    let code = &mut Inserter { function, before };
    if let Some(trap) = layout.stack_check {
        check_stack(code, (first + second) as u32, Place::Trap(trap))?;
    }
    move_stack_pointer(code, -first)?;
    transfer(code, layout, first, false)?;
    move_stack_pointer(code, -second)
}

pub fn epilogue(
    function: &mut Function,
    before: InstId,
    layout: &FrameLayout,
) -> Result<(), Failure> {
    let (first, second) = steps(function.target, layout);
    let code = &mut Inserter { function, before };
    move_stack_pointer(code, second)?;
    transfer(code, layout, first, true)?;
    move_stack_pointer(code, first)
}

/// Whether an access just before has left the scratch register at `base` plus this upper part.
/// Sandboxed code comes from compilers, whose frames can be far larger than an offset reaches.
fn scratch_reaches(function: &Function, mut id: InstId, base: Reg, upper: i32) -> bool {
    /// Keeps the time linear.
    const FARTHEST: usize = 16;
    for _ in 0..FARTHEST {
        id = function[id].previous();
        let (inst, row) = (&function[id], function.row(function[id].opcode));
        // Only the target's single instructions are sure to name all that they change.
        let is_single =
            inst.opcode.index() >= generic::COUNT && row.format & format::LAYOUT < format::BRANCH;
        // An access to the caller's frame is finalised later, and may need the register then.
        let is_pending = inst.base().as_frame_object().is_some();
        if !is_single || is_pending || (row.defs != 0 && inst.result() == base) {
            break;
        } else if row.defs != 0 && inst.result() == SCRATCH {
            let before = &function[inst.previous()];
            return (inst.opcode, inst.left(), inst.right()) == (ADD, SCRATCH, base)
                && (before.opcode, before.result(), before.immediate) == (LUI, SCRATCH, upper);
        }
    }
    false
}

pub fn finalize(function: &mut Function, id: InstId) -> Result<(), Failure> {
    let &Inst { opcode, slots: [to, from, ..], immediate, .. } = &function[id];
    if opcode == COPY {
        let float = |single, register| in_precision(single, function.kind_of(register));
        let copy = match (to.bank(), from.bank()) {
            (Bank::General, Bank::General) => Inst::new(ADDI, [to, from], 0),
            (Bank::General, _) => Inst::new(float(FMV_X_W, from), [to, from], 0),
            (_, Bank::General) => Inst::new(float(FMV_W_X, to), [to, from], 0),
            _ => Inst::new(float(FSGNJ_S, to), [to, from, from], 0),
        };
        function.replace(id, copy);
    } else if linked::TEXT && matches!(opcode, ADJCALLSTACKDOWN | ADJCALLSTACKUP) {
        function.remove(id);
    } else if !fits_signed(immediate, 12) {
        let (upper, lower) = split(immediate);
        function[id].set_register(1, SCRATCH);
        function[id].immediate = lower;
        if function.convention().is_sandbox() && scratch_reaches(function, id, from, upper) {
            return Ok(());
        }
        let code = &mut Inserter { function, before: id };
        code.add(LUI, [SCRATCH], upper)?;
        code.add(ADD, [SCRATCH, SCRATCH, from], 0)?;
    }
    Ok(())
}
