//! What more than one target needs.

use crate::OptionError;
use thimble_core::error::{Failure, Resource};
use thimble_core::ir::{Function, Inst, InstId, Opcode, Reg};
use thimble_core::target::Assembly;
use thimble_core::target::pattern::Selection;

/// Whether a number fits a signed field of fewer than 32 bits.
#[inline(always)]
pub const fn fits_signed(value: i32, bits: u32) -> bool {
    value << (32 - bits) >> (32 - bits) == value
}

/// A pattern's filter for a signed field of up to 32 bits.
pub fn signed<const BITS: u32>(value: i64) -> Option<i32> {
    i32::try_from(value).ok().filter(|&value| fits_signed(value, BITS))
}

/// A pattern's filter for an unsigned field of fewer than 32 bits.
pub fn unsigned<const BITS: u32>(value: i64) -> Option<i32> {
    (value >> BITS == 0).then_some(value as i32)
}

/// A pattern's filter that takes the low half of any number.
pub fn any(value: i64) -> Option<i32> {
    Some(value as i32)
}

/// Whether an operand has 64 bits.
pub fn is_wide(selection: &Selection, register: Reg) -> bool {
    selection.function.kind_of(register).bytes() == 8
}

/// Selects an indirect tail call as this row, which jumps through the target's tail register.
pub fn jump_to_tail_register(selection: &mut Selection, opcode: Opcode) -> Result<(), Failure> {
    let register = selection.function.target.tail_register();
    let register = register.ok_or(Failure::full(Resource::MachineRegisters))?;
    selection.emit(Inst::new(opcode, [register], selection.root.immediate))
}

/// How far a row is into a run of rows, if it is among them.
pub fn within(opcode: Opcode, first: Opcode, last: Opcode) -> Option<u16> {
    (first.0..=last.0).contains(&opcode.0).then(|| opcode.0 - first.0)
}

/// The spelling of one of a target's own rows.
#[cfg(feature = "text")]
pub fn spelling(
    spellings: &'static [thimble_core::target::Spelling],
    opcode: Opcode,
) -> Result<&'static thimble_core::target::Spelling, core::fmt::Error> {
    let own = opcode.index().wrapping_sub(thimble_core::ir::generic::COUNT);
    spellings.get(own).ok_or(core::fmt::Error)
}

/// The units in a mask, lowest first.
pub fn units(mut mask: u32) -> impl Iterator<Item = u8> {
    core::iter::from_fn(move || {
        let unit = (mask != 0).then(|| mask.trailing_zeros() as u8)?;
        mask &= mask - 1;
        Some(unit)
    })
}

/// The mask of a general register that a user wants reserved, unless it is among those `in_use`.
pub const fn reservable(number: u8, in_use: u32) -> Result<u32, OptionError> {
    match 1u32.checked_shl(number as u32) {
        None => Err(OptionError::NoSuchRegister),
        Some(mask) if mask & in_use != 0 => Err(OptionError::RegisterInUse),
        Some(mask) => Ok(mask),
    }
}

/// Finds a constant among those of its size from offset `first` on, which is a multiple of that
/// size. Otherwise appends it at such a multiple.
pub fn literal_offset<const N: usize>(
    constant: [u8; N],
    first: usize,
    code: &mut Assembly,
) -> Result<u32, Failure> {
    /// How many of the last constants a new one is compared with, which keeps the time linear.
    const REMEMBERED: usize = 64;
    code.align(N)?;
    let end = code.length() as usize;
    let placed = code.span(first..end).as_chunks().0;
    match placed.iter().rev().take(REMEMBERED).position(|&other| other == constant) {
        Some(age) => Ok((end - N * (age + 1)) as u32),
        None => code.append(&constant).map(|()| end as u32),
    }
}

/// Adds instructions, in order, before one that is already there.
pub struct Inserter<'i, 'f> {
    pub function: &'i mut Function<'f>,
    pub before: InstId,
}

impl Inserter<'_, '_> {
    pub fn insert(&mut self, inst: Inst) -> Result<(), Failure> {
        self.function.insert(self.before, inst).map(drop)
    }

    #[inline(never)]
    pub fn add<const N: usize>(
        &mut self,
        opcode: Opcode,
        slots: [Reg; N],
        immediate: i32,
    ) -> Result<(), Failure> {
        self.insert(Inst::new(opcode, slots, immediate))
    }
}

#[inline(always)]
pub fn bit_if<Bits: Default>(is_set: bool, bit: Bits) -> Bits {
    if is_set { bit } else { Bits::default() }
}
