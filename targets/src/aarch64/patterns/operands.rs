//! The second operand of an arithmetic or logical instruction: an immediate, or a register that is
//! shifted or extended on the way in.

use super::super::formats::{Operand, extend, shift};
use super::super::immediates;
use super::super::instructions::{ADDSWrr, ADDWrr, ORNWrr, SUBSWrr, SUBWrr};
use super::super::registers::zero;
use super::{conditions, constant_in, is_wide, or_zero, source, temporary};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Inst, Opcode, Part, Reg, flag};
use thimble_core::target::pattern::{A, B, D, Selection};

#[derive(Clone, Copy)]
pub struct Second {
    pub form: Operand,
    /// With an immediate, its shift.
    pub register: Reg,
    pub immediate: i32,
}

/// The W register that an instruction extends, and how.
fn extension(selection: &Selection, inst: &Inst) -> Option<(Reg, i32)> {
    let kind = match inst.opcode {
        G_ZEXT => return Some((inst.left(), extend::UXTW)),
        G_SEXT => return Some((inst.left(), extend::SXTW)),
        _ if !selection.has_one_use(inst.result()) => return None,
        G_SEXT_INREG => match inst.immediate {
            8 => extend::SXTB,
            16 => extend::SXTH,
            32 => extend::SXTW,
            _ => return None,
        },
        G_AND => match constant_in(selection, inst.right())? {
            0xff => extend::UXTB,
            0xffff => extend::UXTH,
            0xffff_ffff => extend::UXTW,
            _ => return None,
        },
        _ => return None,
    };
    let part = if is_wide(selection, inst.left()) { Part::Low } else { Part::Whole };
    Some((inst.left().with_part(part), kind))
}

/// What an instruction of a family can do in place of the one that defines an operand.
pub fn folded(selection: &Selection, operand: Reg, is_arithmetic: bool) -> Option<Second> {
    let inst = source(selection, operand)?;
    let extended = |inst: &Inst, amount: i32| {
        let (register, kind) = extension(selection, inst).filter(|_| is_arithmetic)?;
        Some(Second { form: Operand::Extended, register, immediate: kind | amount })
    };
    let kind = match inst.opcode {
        G_SHL => shift::LSL,
        G_LSHR => shift::LSR,
        G_ASHR => shift::ASR,
        G_ROTL | G_ROTR if !is_arithmetic => shift::ROR,
        _ => return extended(&inst, 0),
    };
    let amount = constant_in(selection, inst.right())? as i32;
    let amount = if inst.opcode == G_ROTL { amount.wrapping_neg() } else { amount };
    let amount = amount & (selection.function.kind_of(operand).bits() as i32 - 1);
    let is_scale = kind == shift::LSL && amount <= 4;
    let register = inst.left();
    if is_scale && let Some(both) = source(selection, register).and_then(|i| extended(&i, amount)) {
        return Some(both);
    }
    // A result that stays for other readers would keep two registers busy in place of one.
    let second = Second { form: Operand::Shifted, register, immediate: kind | amount };
    (is_scale || selection.has_one_use(operand)).then_some(second)
}

/// The family that does the same with the operand negated.
fn opposite(family: Opcode) -> Opcode {
    match family {
        ADDWrr => SUBWrr,
        SUBWrr => ADDWrr,
        ADDSWrr => SUBSWrr,
        _ => ADDSWrr,
    }
}

/// The immediate form of an arithmetic family, if a constant fits it either way round.
pub fn with_immediate(family: Opcode, value: i64) -> Option<(Opcode, Second)> {
    let (immediate, register) = immediates::arithmetic(value.wrapping_abs())?;
    let family = if value < 0 { opposite(family) } else { family };
    Some((family, Second { form: Operand::Immediate, register, immediate }))
}

pub fn emit(
    selection: &mut Selection,
    family: Opcode,
    [result, first]: [Reg; 2],
    second: Second,
) -> Result<(), Failure> {
    let opcode = second.form.of(family, is_wide(selection, result));
    // In the other two forms, number 31 is the stack pointer.
    let takes_zero = matches!(second.form, Operand::Register | Operand::Shifted);
    let first = if takes_zero { or_zero(selection, first) } else { first };
    selection.emit(Inst::new(opcode, [result, first, second.register], second.immediate))
}

/// Emits `result = first OP second` in the family's best form.
pub fn operate(
    selection: &mut Selection,
    family: Opcode,
    [result, first, second]: [Reg; 3],
) -> Result<(), Failure> {
    let is_arithmetic = matches!(family, ADDWrr | SUBWrr | ADDSWrr | SUBSWrr);
    // The logical families that invert their operand neither commute nor take an immediate.
    let commutes = selection.function.row(family).has(flag::COMMUTES);
    let immediate = constant_in(selection, second).and_then(|value| {
        if is_arithmetic {
            return with_immediate(family, value);
        }
        let immediate = immediates::logical(value as u64, is_wide(selection, result))?;
        let mask = Second { form: Operand::Immediate, register: Reg::NONE, immediate };
        commutes.then_some((family, mask))
    });
    let fold = |operand, other| {
        let negates = constant_in(selection, other) == Some(0);
        let second = folded(selection, operand, is_arithmetic)?;
        (second.form == Operand::Shifted || !negates).then_some((family, other, second))
    };
    let plain = Second { form: Operand::Register, register: second, immediate: 0 };
    let (family, first, second) = (immediate.map(|(family, second)| (family, first, second)))
        .or_else(|| fold(second, first))
        .or_else(|| commutes.then(|| fold(first, second))?)
        .unwrap_or((family, first, plain));
    emit(selection, family, [result, first], second)
}

fn named(selection: &Selection) -> [Reg; 3] {
    [selection.register(D), selection.register(A), selection.register(B)]
}

/// Adds less than 16 MiB either way, twelve bits at a time.
pub fn add_in_steps(
    selection: &mut Selection,
    [result, mut first]: [Reg; 2],
    value: i32,
) -> Result<(), Failure> {
    let wide = is_wide(selection, result);
    let opcode = Operand::Immediate.of(if value < 0 { SUBWrr } else { ADDWrr }, wide);
    let (upper, lower) = (value.abs() >> 12, value.abs() & 0xfff);
    if upper != 0 {
        let partial = if lower == 0 { result } else { temporary(selection, wide)? };
        selection.emit(Inst::new(opcode, [partial, first, Reg(12)], upper))?;
        first = partial;
    }
    if first != result {
        selection.emit(Inst::new(opcode, [result, first, Reg(0)], lower))?;
    }
    Ok(())
}

pub fn add(selection: &mut Selection) -> Result<(), Failure> {
    let [result, first, second] = named(selection);
    match constant_in(selection, second) {
        // No loop changes this sum, so nothing is gained by a constant that can leave the loop.
        Some(value @ -0xff_ffff..=0xff_ffff)
            if first.is_physical() && selection.function.constant.covers(first) =>
        {
            add_in_steps(selection, [result, first], value as i32)
        }
        None if conditions::increment(selection, [result, first, second])? => Ok(()),
        _ => operate(selection, ADDWrr, [result, first, second]),
    }
}

pub fn subtract(selection: &mut Selection) -> Result<(), Failure> {
    operate(selection, SUBWrr, named(selection))
}

pub fn logical(selection: &mut Selection, family: Opcode) -> Result<(), Failure> {
    operate(selection, family, named(selection))
}

pub fn not(selection: &mut Selection) -> Result<(), Failure> {
    let (result, operand) = (selection.register(D), selection.register(B));
    operate(selection, ORNWrr, [result, zero(is_wide(selection, result)), operand])
}
