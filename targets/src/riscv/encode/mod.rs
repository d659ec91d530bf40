//! Instructions to bytes. A compressed form is used wherever one exists.

mod alignment;
pub mod atomics;
mod compressed;
mod jumps;
mod plain;
mod sequences;

pub use alignment::{detour, shared_routines};
pub use jumps::{invert_branch, relink};

use super::features::{MISALIGNED_HANDLER, RV64};
use super::instructions::{format, required_features, rows};
use super::registers::ZERO;
use thimble_core::arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, Inst, InstId, Opcode, Reg, Row, generic, linked};
use thimble_core::target::{Description, Encoding};

pub fn encode<const POSSIBLE: u16>(
    function: &Function,
    id: InstId,
    distance: i32,
    out: &mut Encoding,
) -> Result<(), Failure> {
    let inst = &function[id];
    let row = Assembler::<POSSIBLE>::row(inst.opcode);
    let code = &mut Assembler::<POSSIBLE>::new(function.target, out);
    if !is_available(inst.opcode, row, code.features) {
        return Err(Failure::UNENCODABLE);
    }
    let (first, second) = (inst.slots[0], inst.slots[1]);
    match row.format & format::LAYOUT {
        ..format::BRANCH => code.plain(inst.opcode, first, second, inst.slots[2], inst.immediate),
        _ if distance & 1 != 0 => Err(Failure::UNENCODABLE),
        format::BRANCH => {
            code.branch(inst.opcode, first, second, distance);
            Ok(())
        }
        format::TESTED | format::SHARED
            if !linked::CONVENTIONS || !function.convention().is_sandbox() =>
        {
            Err(Failure::UNENCODABLE)
        }
        format::TESTED if code.features & MISALIGNED_HANDLER != 0 => Err(Failure::UNENCODABLE),
        format::TESTED => code.tested_access(inst, distance),
        format::SHARED => code.shared_access(inst, distance),
        _ => code.sequence(inst, distance, function.far),
    }
}

#[inline(always)]
fn is_available(opcode: Opcode, row: &Row, features: u16) -> bool {
    opcode.index() >= generic::COUNT && required_features(row) & !features == 0
}

pub fn write_run<const POSSIBLE: u16>(
    function: &Function,
    mut id: InstId,
    room: &mut [u8],
) -> (InstId, usize) {
    let (features, mut length) = (function.target.features, 0);
    while let Some(word) = room.get_mut(length..length + 4) {
        let inst = &function[id];
        let row = Assembler::<POSSIBLE>::row(inst.opcode);
        if row.format & format::LAYOUT >= format::BRANCH
            || !is_available(inst.opcode, row, features)
        {
            break;
        }
        let Some(bits) = plain::bits::<POSSIBLE>(inst, row, features) else { break };
        [word[0], word[1], word[2], word[3]] = bits.to_le_bytes();
        (id, length) = (inst.next(), length + if plain::is_compressed(bits) { 2 } else { 4 });
    }
    (id, length)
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

/// Code for features that are not `POSSIBLE` is left out of an image.
pub struct Assembler<'o, const POSSIBLE: u16> {
    features: u16,
    out: &'o mut Encoding,
}

impl<'o, const POSSIBLE: u16> Assembler<'o, POSSIBLE> {
    pub fn new(target: &Description, out: &'o mut Encoding) -> Self {
        Self { features: target.features, out }
    }

    #[inline(always)]
    fn row(opcode: Opcode) -> &'static Row {
        arena::at(rows(POSSIBLE), opcode.index())
    }

    #[inline(always)]
    fn has(&self, feature: u16) -> bool {
        POSSIBLE & feature != 0 && (feature == RV64 || self.features & feature != 0)
    }

    #[inline(always)]
    fn word(&mut self, word: u32) {
        self.out.word(word);
    }

    #[inline(always)]
    fn half(&mut self, half: u32) {
        self.out.half(half as u16);
    }

    /// An instruction with at most two registers.
    #[inline(always)]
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
    #[inline(never)]
    fn plain(
        &mut self,
        opcode: Opcode,
        first: Reg,
        second: Reg,
        third: Reg,
        immediate: i32,
    ) -> Result<(), Failure> {
        let inst = Inst::new(opcode, [first, second, third], immediate);
        let bits = plain::bits::<POSSIBLE>(&inst, Self::row(opcode), self.features);
        match bits.ok_or(Failure::UNENCODABLE)? {
            bits if plain::is_compressed(bits) => self.half(bits),
            bits => self.word(bits),
        }
        Ok(())
    }
}
