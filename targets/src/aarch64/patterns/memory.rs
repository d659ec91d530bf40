//! Addressing modes: a base and an offset, or a base and an extended, scaled index.

use super::super::alignment::checked;
use super::super::formats::{Addressing, Operand, extend};
use super::super::instructions::{
    ADDXri, ADDXrr, MOVi64imm, ROWS, STRDui, STRSui, STRWui, STRXui, SUBREG_TO_REG, UBFMWri,
};
use super::super::registers::{class, zero};
use super::operands::{add_in_steps, folded};
use super::{constant_in, is_wide, sole_source, source, temporary};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Frame, Inst, Opcode, Part, Reg, flag};
use thimble_core::target::pattern::Selection;

/// What an access needs besides its value.
struct Address {
    form: Addressing,
    /// The base, then any index and whether that is signed.
    slots: [Reg; 3],
    immediate: i32,
}

impl Address {
    fn at_offset(form: Addressing, base: Reg, offset_bytes: i32) -> Self {
        Self { form, slots: [base, Reg::NONE, Reg::NONE], immediate: offset_bytes }
    }

    /// With an index that is extended or scaled, if the access can do that to this one.
    fn with_folded(selection: &Selection, base: Reg, index: Reg, size: u8) -> Option<Self> {
        let second = folded(selection, index, true)?;
        let (form, is_signed, amount) = match (second.form, second.immediate & !7) {
            (Operand::Shifted, _) => (Addressing::WideIndex, false, second.immediate),
            (_, extend::UXTW) => (Addressing::NarrowIndex, false, second.immediate & 7),
            (_, extend::SXTW) => (Addressing::NarrowIndex, true, second.immediate & 7),
            _ => return None,
        };
        let slots = [base, second.register, Reg(is_signed.into())];
        let fits = amount == 0 || amount == size.trailing_zeros() as i32;
        fits.then_some(Self { form, slots, immediate: (amount != 0).into() })
    }

    /// The two sides of a sum as a base and an index.
    fn indexed(selection: &Selection, pointer: Reg, size: u8) -> Option<Self> {
        let [_, left, right, _] = source(selection, pointer).filter(|i| i.opcode == G_ADD)?.slots;
        // A sum that stays for other readers is better than both its sides staying too.
        if !left.is_physical() && !selection.has_one_use(pointer) {
            return None;
        }
        let slots = [left, right, Reg(0)];
        (Self::with_folded(selection, left, right, size))
            .or_else(|| Self::with_folded(selection, right, left, size))
            .or(Some(Self { form: Addressing::WideIndex, slots, immediate: 0 }))
    }
}

/// An upper bound on how many bits a 32-bit value has, from its definition alone.
fn own_bits(selection: &Selection, value: Reg) -> u32 {
    let Some(inst) = selection.function.definition(value) else { return 32 };
    let operand = || constant_in(selection, inst.right()).map(|constant| constant as u32);
    match inst.opcode {
        G_ZEXTLOAD8 => 8,
        G_ZEXTLOAD16 => 16,
        G_AND => operand().map_or(32, |mask| 32 - mask.leading_zeros()),
        G_LSHR => operand().map_or(32, |count| 32 - count % 32),
        _ => 32,
    }
}

/// The same, looking one step further.
fn significant_bits(selection: &Selection, value: Reg) -> u32 {
    match selection.function.definition(value) {
        Some(inst) if matches!(inst.opcode, G_OR | G_XOR | G_ADD) => {
            let [left, right] = [1, 2].map(|slot| own_bits(selection, inst.slots[slot]));
            left.max(right) + u32::from(inst.opcode == G_ADD)
        }
        _ => own_bits(selection, value),
    }
}

/// A 32-bit byte offset as a number of elements, if that saves an instruction. The access scales in
/// 64 bits, so a shift counts only if it cannot wrap.
fn elements(selection: &mut Selection, offset: Reg, scale: u32) -> Result<Option<Reg>, Failure> {
    let with_constant = |register| {
        let inst = sole_source(selection, register)
            .filter(|i| matches!(i.opcode, G_SHL | G_LSHR | G_AND))?;
        Some((inst.opcode, inst.left(), constant_in(selection, inst.right())? as u32))
    };
    match with_constant(offset) {
        Some((G_SHL, index, count)) if count == scale => {
            Ok((significant_bits(selection, index) + scale <= 32).then_some(index))
        }
        Some((G_AND, shifted, mask))
            if mask != 0 && mask == ((1 << (mask >> scale).trailing_ones()) - 1) << scale =>
        {
            let Some((G_LSHR, word, count)) = with_constant(shifted).filter(|it| it.2 < 32 - scale)
            else {
                return Ok(None);
            };
            let (index, top_bit) = (temporary(selection, false)?, (count + mask.ilog2()).min(31));
            let slots = [index, word, Reg(top_bit as u16)];
            selection.emit(Inst::new(UBFMWri, slots, (count + scale) as i32)).map(|()| Some(index))
        }
        _ => Ok(None),
    }
}

/// Adds constants and frame offsets that make up a pointer to the access's own offset.
pub fn base_and_offset(selection: &Selection, access: &Inst) -> (Reg, i32) {
    let (mut base, mut offset_bytes) = (access.base(), access.immediate);
    while let Some(inst) = source(selection, base) {
        let step = match inst.opcode {
            G_ADD => constant_in(selection, inst.right()),
            G_FRAME_INDEX => Some(inst.immediate.into()),
            _ => None,
        };
        match step.map(|step| step.wrapping_add(offset_bytes.into())) {
            Some(sum) if (-256..Frame::LARGEST_BYTES.into()).contains(&sum) => {
                (base, offset_bytes) = (inst.left(), sum as i32);
            }
            _ => break,
        }
    }
    (base, offset_bytes)
}

pub fn advanced(selection: &mut Selection, base: Reg, bytes: i32) -> Result<Reg, Failure> {
    let sum = temporary(selection, true)?;
    if base.as_frame_object().is_some() {
        selection.emit(Inst::new(ADDXri, [sum, base, Reg(0)], bytes))?;
    } else if bytes.unsigned_abs() < 1 << 24 {
        add_in_steps(selection, [sum, base], bytes)?;
    } else {
        let step = temporary(selection, true)?;
        selection.emit(Inst::new(MOVi64imm, [step], 0).with_wide(bytes.into()))?;
        selection.emit(Inst::new(ADDXrr, [sum, base, step], 0))?;
    }
    Ok(sum)
}

/// An address whose base is aligned exactly when the whole is.
fn testable_address(selection: &mut Selection, size: u8) -> Result<Address, Failure> {
    let (mut base, offset_bytes) = base_and_offset(selection, &selection.root);
    let fits = |offset| matches!(Addressing::for_offset(offset, size), Some(Addressing::Scaled));
    let kept = [offset_bytes, offset_bytes & 0xfff].into_iter().find(|&offset| fits(offset));
    let kept = kept.filter(|_| base.as_frame_object().is_none()).unwrap_or(0);
    if kept != offset_bytes || base.as_frame_object().is_some() {
        base = advanced(selection, base, offset_bytes - kept)?;
    }
    Ok(Address::at_offset(Addressing::Scaled, base, kept))
}

fn address(selection: &mut Selection, size: u8) -> Result<Address, Failure> {
    let (base, offset_bytes) = base_and_offset(selection, &selection.root);
    if base.as_frame_object().is_some() {
        return Ok(Address::at_offset(Addressing::Scaled, base, offset_bytes));
    }
    if offset_bytes == 0
        && let Some(address) = Address::indexed(selection, base, size)
    {
        return Ok(address);
    }
    if let Some(form) = Addressing::for_offset(offset_bytes, size) {
        return Ok(Address::at_offset(form, base, offset_bytes));
    }
    // A table at a distant, fixed address: its start can leave a loop, where the index cannot.
    if selection.has_one_use(base)
        && let Some(mut address) = Address::indexed(selection, base, size)
        && address.slots[0].is_physical()
    {
        address.slots[0] = advanced(selection, address.slots[0], offset_bytes)?;
        return Ok(address);
    }
    let lower = offset_bytes & 0xfff;
    let (form, kept) =
        Addressing::for_offset(lower, size).map_or((Addressing::Scaled, 0), |form| (form, lower));
    Ok(Address::at_offset(form, advanced(selection, base, offset_bytes - kept)?, kept))
}

/// Selects the root load or store, given the access's first row.
pub fn access(selection: &mut Selection, mut first: Opcode) -> Result<(), Failure> {
    let row = &ROWS[first.index()];
    let whole = selection.root.value();
    // Rows that move fewer than 64 bits without a sign have only a W form.
    let narrowed = row.classes[0] == class::W && is_wide(selection, whole);
    let value = if row.has(flag::LOADS) {
        if narrowed { temporary(selection, false)? } else { whole }
    } else if constant_in(selection, whole) == Some(0) {
        first = match first {
            STRSui => STRWui,
            STRDui => STRXui,
            _ => first,
        };
        zero(first == STRXui)
    } else {
        whole.with_part(if narrowed { Part::Low } else { Part::Whole })
    };
    let (size, known_alignment) = (row.access_bytes, selection.root.alignment());
    let is_tested = selection.function.target.strict_alignment && known_alignment < size.into();
    let Address { form, slots: [base, mut index, is_signed], mut immediate } =
        if is_tested { testable_address(selection, size)? } else { address(selection, size)? };
    if matches!(form, Addressing::NarrowIndex)
        && (is_signed, immediate) == (Reg(0), 0)
        && size > 1
        && let Some(scaled) = elements(selection, index, size.trailing_zeros())?
    {
        (index, immediate) = (scaled, 1);
    }
    let opcode = if is_tested { checked(first) } else { form.of(first) };
    selection.emit(Inst::new(opcode, [value, base, index, is_signed], immediate))?;
    if narrowed && row.has(flag::LOADS) {
        selection.emit(Inst::new(SUBREG_TO_REG, [whole, value], 0))?;
    }
    Ok(())
}
