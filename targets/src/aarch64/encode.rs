//! From an instruction to its bytes, with the longer forms of whatever cannot reach its place.

use super::formats::{FORMATS, Format, TIED_LANES, UNENCODED, condition, is_wide, shift};
use super::immediates::logical_fields;
use super::instructions::{
    ADDXri, ADR, B, BL, BLR, BR, Bcc, CBZW, EXTRXrri, LDRDl, LDRDui, LDRSui, ROWS, SUBXri, TBNZX,
};
use super::registers::{CLASSES, SCRATCH, class};
use super::shapes::Shape;
use super::{alignment, atomics};
use crate::shared::{fits_signed, within};
use thimble_core::error::Failure;
use thimble_core::ir::{Bank, Function, Inst, InstId, Opcode, Place, Row, flag, linked};
use thimble_core::target::Encoding;

const NOP: u32 = 0xd503_201f;

/// The fixed bits of a row.
fn bits(opcode: Opcode) -> u32 {
    ROWS[opcode.index()].bits
}

/// An unsigned field.
fn field(value: impl Into<i32>, width: u32, position: u32) -> Option<u32> {
    let value = value.into() as u32;
    (value >> width == 0).then_some(value << position)
}

/// A signed field that counts in units of `1 << scale` bytes.
fn signed_field(bytes: i32, scale: u32, width: u32, position: u32) -> Option<u32> {
    let fits = bytes & ((1 << scale) - 1) == 0 && fits_signed(bytes >> scale, width);
    fits.then_some(((bytes >> scale) as u32 & ((1 << width) - 1)) << position)
}

/// The bits of everything but registers and places.
fn numbers(inst: &Inst, row: &Row, format: Format) -> Option<u32> {
    let immediate = inst.immediate;
    let next_slot = inst.slots[usize::from(row.registers) & 3].0;
    let count_width = 5 + u32::from(is_wide(row));
    let scale = row.access_bytes.trailing_zeros();
    let require = |holds: bool| holds.then_some(());
    Some(match format {
        Format::Pseudo => return None,
        Format::Plain | Format::AfterNop | Format::Sources | Format::Move | Format::Swap => 0,
        Format::Address | Format::Literal | Format::Jump | Format::BranchOnZero => 0,
        Format::Shifted => {
            let is_arithmetic = row.bits & 1 << 24 != 0;
            require(!is_arithmetic || immediate < shift::ROR)?;
            field(immediate >> 6, 2, 22)? | field(immediate & 63, count_width, 10)?
        }
        Format::Extended => {
            let takes_x = immediate >> 3 & 3 == 3 && is_wide(row);
            require(immediate & 7 <= 4 && takes_x == (row.classes[2] == class::X))?;
            field(immediate, 6, 10)?
        }
        Format::Arithmetic => {
            require(next_slot == 0 || next_slot == 12)?;
            field(immediate, 12, 10)? | u32::from(next_slot != 0) << 22
        }
        Format::Logical => logical_fields(immediate, is_wide(row)).and(field(immediate, 13, 10))?,
        Format::MoveWide | Format::MoveKeep => {
            require(next_slot & 15 == 0)?;
            field(immediate, 16, 5)? | field(next_slot, count_width, 17)?
        }
        Format::BitField | Format::BitInsert => {
            field(immediate, count_width, 16)? | field(next_slot, count_width, 10)?
        }
        Format::Extract => field(immediate, count_width, 10)?,
        Format::Select => field(immediate, 4, 12)?,
        Format::ConditionalCompare => {
            let operand = if row.registers == 1 { field(next_slot, 5, 16)? } else { 0 };
            operand | field(immediate, 4, 12)? | field(inst.slots[2].0, 4, 0)?
        }
        Format::SmallFloat => field(immediate, 8, 13)?,
        Format::Exception => field(immediate, 16, 5)?,
        Format::Scaled | Format::Checked => {
            require(immediate.trailing_zeros() >= scale)?;
            field(immediate >> scale, 12, 10)?
        }
        Format::Unscaled => signed_field(immediate, 0, 9, 12)?,
        Format::Indexed => field(next_slot, 1, 15)? | field(immediate, 1, 12)?,
        Format::Pair => signed_field(immediate, scale - 1, 7, 15)?,
        Format::Moving => signed_field(immediate, 0, 9, 12)?,
        Format::MovingPair => signed_field(immediate, scale - 1, 7, 15)?,
        Format::BranchOnFlags => field(next_slot, 4, 0)?,
        Format::BranchOnBit => field(next_slot ^ u16::from(is_wide(row)) << 5, 5, 19)?,
        _ if !linked::VECTORS => return None,
        Format::MovingPast => require(immediate == row.access_bytes.into()).map(|()| 0)?,
        Format::Byte => field(immediate >> 5, 3, 16)? | field(immediate & 31, 5, 5)?,
        _ => Shape::from_immediate(immediate).bits(format)?,
    })
}

/// One instruction's word, with nothing in the field for its place.
pub fn word(inst: &Inst) -> Option<u32> {
    let row = &ROWS[inst.opcode.index()];
    let (format, mut positions) = FORMATS[usize::from(row.format)];
    if linked::VECTORS && row.has(flag::TIED) && row.classes[0] == class::Q {
        positions = TIED_LANES;
    }
    let mut word = row.bits | numbers(inst, row, format)?;
    for (slot, &register) in inst.slots.iter().enumerate().take(row.registers.into()) {
        // The class is all that tells the stack pointer from the zero register.
        if !CLASSES[usize::from(row.classes[slot].0)].contains(register) || !register.is_physical()
        {
            return None;
        }
        if positions[slot] != UNENCODED {
            let number = if register.bank() == Bank::Special { 31 } else { register.unit() };
            word |= u32::from(number) << positions[slot];
        } else if register != inst.slots[if slot == 0 { usize::from(row.registers) - 1 } else { 0 }]
        {
            return None;
        }
    }
    Some(word)
}

/// A far address is built from this many low bits of the distance, and then the rest.
const NEAR_BITS: u32 = 20;

fn address_field(distance: i32) -> u32 {
    (distance as u32 & 3) << 29 | (distance as u32 >> 2 & 0x7_ffff) << 5
}

/// Builds an address at any distance, with no other register and no flags.
///
/// `adrp` would tie the code to its position within a page. Instead the address is rotated, so that
/// a 12-bit addition reaches its upper bits, and rotated back.
fn far_address(register: u32, distance: i32) -> [u32; 4] {
    let twice = register << 5 | register;
    let rotate = |amount: u32| bits(EXTRXrri) | register << 16 | amount << 10 | twice;
    let upper = distance >> NEAR_BITS;
    [
        bits(ADR) | address_field(distance & ((1 << NEAR_BITS) - 1)) | register,
        rotate(NEAR_BITS),
        bits(if upper < 0 { SUBXri } else { ADDXri }) | upper.unsigned_abs() << 10 | twice,
        rotate(64 - NEAR_BITS),
    ]
}

/// Appends `B` or `BL`, through the scratch register if it is `far` or has to be.
pub fn jump(opcode: Opcode, distance: i32, far: bool, out: &mut Encoding) {
    match signed_field(distance, 2, 26, 0).filter(|_| !far) {
        Some(field) => out.word(bits(opcode) | field),
        None => {
            let scratch = u32::from(SCRATCH.unit());
            far_address(scratch, distance).into_iter().for_each(|word| out.word(word));
            out.word(bits(if opcode == BL { BLR } else { BR }) | scratch << 5);
        }
    }
}

/// Appends a conditional branch, or its opposite over a jump.
pub fn branch(inst: &Inst, word: u32, width: u32, distance: i32, out: &mut Encoding) {
    if let Some(field) = signed_field(distance, 2, width, 5) {
        return out.word(word | field);
    }
    if inst.opcode == Bcc && i32::from(inst.slots[0].0) >= condition::AL {
        return jump(B, distance, false, out);
    }
    let mut over = Encoding::new();
    jump(B, distance.wrapping_sub(4), false, &mut over);
    let opposite = word ^ if inst.opcode == Bcc { 1 } else { 1 << 24 };
    out.word(opposite | (over.len() as u32 / 4 + 1) << 5);
    out.append(&over);
}

pub fn encode(
    function: &Function,
    id: InstId,
    distance: i32,
    out: &mut Encoding,
) -> Result<(), Failure> {
    let inst = &function[id];
    let row = function.row(inst.opcode);
    let word = word(inst).ok_or(Failure::UNENCODABLE)?;
    if !row.has(flag::PLACE | flag::DETOURS) {
        if row.format == Format::AfterNop as u8 {
            out.word(NOP);
        } else if linked::ATOMICS && row.format == Format::Swap as u8 {
            return atomics::compare_and_swap(inst, row, out).ok_or(Failure::UNENCODABLE);
        }
        out.word(word);
        return Ok(());
    }
    match FORMATS[usize::from(row.format)].0 {
        Format::Address if fits_signed(distance, NEAR_BITS + 1) => {
            out.word(word | address_field(distance));
        }
        Format::Address => far_address(word & 31, distance).into_iter().for_each(|w| out.word(w)),
        _ if distance & 3 != 0 => return Err(Failure::UNENCODABLE),
        Format::Checked => alignment::encode(inst, distance, out).ok_or(Failure::UNENCODABLE)?,
        Format::Literal => match signed_field(distance, 2, 19, 5) {
            Some(field) => out.word(word | field),
            None => {
                let scratch = u32::from(SCRATCH.unit());
                far_address(scratch, distance).into_iter().for_each(|word| out.word(word));
                let load = if inst.opcode == LDRDl { LDRDui } else { LDRSui };
                out.word(bits(load) | scratch << 5 | word & 31);
            }
        },
        Format::Jump => {
            let far = function.far && matches!(inst.place(), Place::Label(_) | Place::Symbol(_));
            jump(inst.opcode, distance, far, out);
        }
        Format::BranchOnBit => branch(inst, word, 14, distance, out),
        _ => branch(inst, word, 19, distance, out),
    }
    Ok(())
}

pub fn relink(code: &mut [u8], far: bool, distance: i32) -> Option<i32> {
    let (words, _) = code.as_chunks_mut::<4>();
    if !far {
        let word = words.first_mut()?;
        let old = u32::from_le_bytes(*word);
        *word = (old >> 26 << 26 | signed_field(distance, 2, 26, 0)?).to_le_bytes();
        return Some((old << 6) as i32 >> 4);
    }
    let words = words.first_chunk_mut::<4>()?;
    let [address, _, addition, _] = words.map(u32::from_le_bytes);
    let upper = (addition >> 10 & 0xfff) as i32;
    let upper = if addition & bits(SUBXri) == bits(SUBXri) { -upper } else { upper };
    *words = far_address(address & 31, distance).map(u32::to_le_bytes);
    Some(upper << NEAR_BITS | ((address >> 5 & 0x7_ffff) << 2 | address >> 29 & 3) as i32)
}

pub fn invert_branch(inst: &mut Inst) -> bool {
    if inst.opcode == Bcc && i32::from(inst.slots[0].0) < condition::AL {
        inst.slots[0].0 ^= 1;
    } else if let Some(index) = within(inst.opcode, CBZW, TBNZX) {
        inst.opcode = Opcode(CBZW.0 + (index ^ 2));
    } else {
        return false;
    }
    true
}
