//! Instructions to bytes. A compressed form is used wherever one exists.

mod compressed;
mod jumps;
mod sequences;

pub use jumps::{invert_branch, relink};

use super::features::{C, RV64};
use super::instructions::{ROWS, format, required_features};
use super::registers::ZERO;
use crate::shared::{fits_signed, put};
use thimble_core::Target;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, InstId, Opcode, Reg};
use thimble_core::target::Encoding;

pub fn encode(
    function: &Function,
    id: InstId,
    distance: i32,
    out: &mut Encoding,
) -> Result<(), Failure> {
    let inst = &function[id];
    let row = function.row(inst.opcode);
    let code = &mut Assembler::new(function.target, out);
    if inst.opcode.index() < thimble_core::ir::generic::COUNT
        || required_features(row) & !code.features != 0
        || distance & 1 != 0
    {
        return Err(Failure::Unencodable);
    }
    let [first, second, third, _] = inst.slots;
    match row.format & format::LAYOUT {
        format::BRANCH => code.branch(inst.opcode, first, second, distance),
        format::SEQUENCE => return code.sequence(inst, distance, function.far),
        _ => return code.plain(inst.opcode, first, second, third, inst.immediate),
    }
    Ok(())
}

/// The 20-bit field of `lui` or `auipc`, and the 12-bit immediate that completes a value.
pub const fn split(value: i32) -> (i32, i32) {
    ((value.wrapping_add(0x800) as u32 >> 12) as i32, value << 20 >> 20)
}

/// `width` bits of a value, taken from one position to another.
#[inline(always)]
const fn field(value: i32, from: u32, width: u32, to: u32) -> u32 {
    (value as u32 >> from & ((1 << width) - 1)) << to
}

/// A register's number, at a position.
#[inline(always)]
const fn at(register: Reg, position: u32) -> u32 {
    (register.unit() as u32) << position
}

pub struct Assembler<'o> {
    features: u16,
    out: &'o mut Encoding,
}

impl<'o> Assembler<'o> {
    pub fn new(target: &Target, out: &'o mut Encoding) -> Self {
        Self { features: target.features, out }
    }

    fn has(&self, feature: u16) -> bool {
        self.features & feature != 0
    }

    fn word(&mut self, word: u32) {
        put(self.out, word);
    }

    fn half(&mut self, half: u32) {
        let appended = self.out.extend_from_slice(&(half as u16).to_le_bytes());
        debug_assert!(appended.is_ok());
    }

    /// An instruction with at most two registers.
    pub fn immediate(
        &mut self,
        opcode: Opcode,
        first: Reg,
        second: Reg,
        immediate: i32,
    ) -> Result<(), Failure> {
        self.plain(opcode, first, second, ZERO, immediate)
    }

    /// One machine instruction that has no place. The registers are in slot order.
    fn plain(
        &mut self,
        opcode: Opcode,
        first: Reg,
        second: Reg,
        third: Reg,
        immediate: i32,
    ) -> Result<(), Failure> {
        let row = &ROWS[opcode.index()];
        let wide = self.has(RV64);
        let two = at(first, 7) | at(second, 15);
        let registers = match row.registers {
            0 => 0,
            3 => two | at(third, 20),
            _ => two,
        };
        let bits = immediate as u32;
        let (fits, operands) = match row.format & format::LAYOUT {
            format::REGISTERS => (true, registers),
            format::ROUNDED => (bits <= 4 || bits == 7, registers | bits << 12),
            format::IMMEDIATE => (fits_signed(immediate, 12), two | bits << 20),
            format::SHIFT if wide => (bits < 64, two | bits << 20),
            format::SHIFT | format::WORD_SHIFT => (bits < 32, two | bits << 20),
            format::UPPER => (bits >> 20 == 0, at(first, 7) | bits << 12),
            _ => {
                let offset = field(immediate, 0, 5, 7) | field(immediate, 5, 7, 25);
                (fits_signed(immediate, 12), at(first, 20) | at(second, 15) | offset)
            }
        };
        if !fits {
            return Err(Failure::Unencodable);
        }
        let registers = [first, second, third].map(|register| at(register, 0));
        match self.has(C).then(|| compressed::form(opcode, registers, immediate, wide)).flatten() {
            Some(half) => self.half(half),
            None => self.word(row.bits | operands),
        }
        Ok(())
    }
}
