//! Changes of width, which on RV64 are often free.

use crate::riscv::features::{ZBA, ZBB};
use crate::riscv::instructions::*;
use crate::riscv::registers::ZERO;
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Function, Inst, Reg};
use thimble_core::target::pattern::{A, D, Selection};

/// Whether one look at a value's definition shows that it is from 0 to 2^31 - 1, so that both
/// extensions of its low half give the same.
fn is_small(function: &Function, value: Reg) -> bool {
    let Some(inst) = function.definition(value) else { return false };
    let constant = || function.constant_value(inst.right());
    let bits = i64::from(function.kind_of(value).bits());
    match inst.opcode {
        G_ICMP | G_FCMP | G_ZEXTLOAD8 | G_ZEXTLOAD16 | G_CTLZ | G_CTTZ | G_CTPOP => true,
        G_LSHR => constant().is_some_and(|count| count & (bits - 1) > bits - 32),
        G_AND | G_UMIN => constant().is_some_and(|most| most >> 31 == 0),
        G_UREM => constant().is_some_and(|divisor| divisor != 0 && divisor >> 31 == 0),
        _ => false,
    }
}

pub fn truncate(selection: &mut Selection) -> Result<(), Failure> {
    let (result, value) = (selection.register(D), selection.register(A));
    let opcode = if is_small(selection.function, value) { COPY } else { ADDIW };
    selection.emit(Inst::new(opcode, [result, value], 0))
}

pub fn zero_extend(selection: &mut Selection) -> Result<(), Failure> {
    let (result, value) = (selection.register(D), selection.register(A));
    let inst = if is_small(selection.function, value) {
        Inst::new(COPY, [result, value], 0)
    } else if selection.function.target.features & ZBA != 0 {
        Inst::new(ADD_UW, [result, value, ZERO], 0)
    } else {
        Inst::new(SRLI, [result, selection.define(SLLI, &[value], 32)?], 32)
    };
    selection.emit(inst)
}

pub fn sign_extend(selection: &mut Selection) -> Result<(), Failure> {
    let target = selection.function.target;
    let (result, value) = (selection.register(D), selection.register(A));
    let opcode = match selection.root.immediate {
        32 => ADDIW,
        8 if target.features & ZBB != 0 => SEXT_B,
        16 if target.features & ZBB != 0 => SEXT_H,
        bits => {
            let count = target.machine.pointer.bits() as i32 - bits;
            let raised = selection.define(SLLI, &[value], count)?;
            return selection.emit(Inst::new(SRAI, [result, raised], count));
        }
    };
    selection.emit(Inst::new(opcode, [result, value], 0))
}
