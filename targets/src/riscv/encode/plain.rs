//! One machine instruction that has no place, as a number.

use super::{at, compressed, field};
use crate::riscv::features::{C, RV64};
use crate::riscv::instructions::format;
use crate::shared::fits_signed;
use thimble_core::ir::{Inst, Row};

/// The two lowest bits of any longer instruction are set.
#[inline(always)]
pub const fn is_compressed(bits: u32) -> bool {
    bits & 3 != 3
}

/// Its shortest encoding, unless an operand is out of range.
#[inline(never)]
pub fn bits<const POSSIBLE: u16>(inst: &Inst, row: &Row, features: u16) -> Option<u32> {
    let (opcode, immediate, is_wide) = (inst.opcode, inst.immediate, POSSIBLE & RV64 != 0);
    let (first, second, third) = (at(inst.slots[0], 0), at(inst.slots[1], 0), at(inst.slots[2], 0));
    let (two, bits) = (first << 7 | second << 15, immediate as u32);
    let layout = row.format & format::LAYOUT;
    // The commonest layouts come first, and each looks only for its own compressed forms.
    let (operands, short) = if layout == format::IMMEDIATE && fits_signed(immediate, 12) {
        let short = match row.access_bytes {
            0 => compressed::with_immediate(opcode, first, second, immediate),
            _ => compressed::access(row, first, second, immediate, is_wide),
        };
        (two | bits << 20, short)
    } else if layout == format::REGISTERS && row.registers == 3 {
        (two | third << 20, compressed::on_registers(opcode, first, second, third))
    } else if layout == format::STORE && fits_signed(immediate, 12) {
        let offset = field(immediate, 0, 5, 7) | field(immediate, 5, 7, 25);
        let short = compressed::access(row, first, second, immediate, is_wide);
        (first << 20 | second << 15 | offset, short)
    } else {
        let last = if row.registers == 3 { third << 20 } else { 0 };
        let widest = if layout == format::SHIFT && is_wide { 64 } else { 32 };
        let operands = match layout {
            format::SHIFT | format::WORD_SHIFT if bits < widest => two | bits << 20,
            format::UPPER if bits >> 20 == 0 => first << 7 | bits << 12,
            format::REGISTERS if row.registers == 0 => 0,
            format::REGISTERS => two,
            format::ROUNDED if bits <= 4 || bits == 7 => two | last | bits << 12,
            _ => return None,
        };
        (operands, compressed::other(opcode, first, second, immediate))
    };
    Some(short.filter(|_| features & C != 0).unwrap_or(row.bits | operands))
}
