//! Which numbers fit in an instruction, and the shortest way to build those that do not.

use super::formats::{Operand, sized};
use super::instructions::{MOVKWi, MOVNWi, MOVZWi, ORRWrr};
use super::registers::zero;
use thimble_core::error::Failure;
use thimble_core::ir::{Inst, Reg, View};

/// Twelve bits and their shift, for an addition or subtraction.
pub fn arithmetic(value: i64) -> Option<(i32, Reg)> {
    match value {
        0..=0xfff => Some((value as i32, Reg(0))),
        _ if value & !0xff_f000 == 0 => Some((value as i32 >> 12, Reg(12))),
        _ => None,
    }
}

/// The code of a mask for a logical instruction: a rotated run of ones, repeated to fill the width.
pub fn logical(value: u64, wide: bool) -> Option<i32> {
    let value = if wide { value } else { value << 32 | value & 0xffff_ffff };
    if value.wrapping_add(1) <= 1 {
        return None;
    }
    // Rotate a run's start to bit 0. One element is then its ones and the zeros at the very top.
    let rotation = (value & value.wrapping_add(1)).trailing_zeros();
    let upright = value.rotate_right(rotation);
    let ones = upright.trailing_ones();
    let size = ones + upright.leading_zeros();
    let length = (size << 1).wrapping_neg() & 63 | (ones - 1);
    let code = (size & 64) << 6 | (rotation.wrapping_neg() & (size - 1)) << 6 | length;
    (value.rotate_right(size) == value).then_some(code as i32)
}

/// The element size, run length and rotation that a code stands for, if it is valid.
pub fn logical_fields(code: i32, wide: bool) -> Option<(u32, u32, u32)> {
    let code = u32::try_from(code).ok().filter(|code| code >> 12 <= wide.into())?;
    let size = 1 << (code >> 6 & 64 | !code & 63).checked_ilog2()?;
    let ones = (code & (size - 1)) + 1;
    (ones < size).then_some((size, ones, code >> 6 & (size - 1)))
}

/// The eight bits that `fmov` expands to this float, given as its bits.
pub fn small_float(bits: u64, wide: bool) -> Option<i32> {
    let (top, fraction_bits) = if wide { ((bits >> 32) as u32, 16) } else { (bits as u32, 19) };
    let exponent = top << 1 >> (fraction_bits + 7);
    let middle = 1 << (24 - fraction_bits);
    let fits = top << (32 - fraction_bits) == 0
        && (!wide || bits as u32 == 0)
        && (exponent == middle || exponent == middle - 1);
    fits.then_some((top >> 31 << 7 | top >> fraction_bits & 0x7f) as i32)
}

fn halfwords(value: u64) -> [u16; 4] {
    [value as u16, (value >> 16) as u16, (value >> 32) as u16, (value >> 48) as u16]
}

/// How many `movk` turn one value into another.
pub fn differences(from: u64, to: u64) -> usize {
    halfwords(from ^ to).iter().filter(|&&halfword| halfword != 0).count()
}

/// A logical mask that fewer than `limit` `movk` turn into the value, with its code.
fn nearby_mask(value: u64, mut limit: usize) -> Option<(u64, i32)> {
    let mut best = None;
    let mut consider = |mask| {
        if differences(mask, value) < limit
            && let Some(code) = logical(mask, true)
        {
            limit = differences(mask, value);
            best = Some((mask, code));
        }
    };
    for position in [0, 16, 32, 48] {
        let hole = 0xffff_u64 << position;
        // A single run of ones, with up to two halfwords overwritten.
        for other in [0, hole.rotate_left(16), hole.rotate_left(32)] {
            for ones in [0, hole, other, hole | other] {
                consider(value & !(hole | other) | ones);
            }
        }
        consider(value & !hole | value.rotate_left(32) & hole);
        let word = value.rotate_right(position) & 0xffff_ffff;
        consider((word << 32 | word).rotate_left(position));
        consider((word & 0xffff) * 0x0001_0001_0001_0001);
    }
    best
}

/// Gives `emit` the shortest sequence that leaves a value in a physical general register.
pub fn build(
    register: Reg,
    value: u64,
    emit: &mut dyn FnMut(Inst) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let narrow_view = register.view() == View::Narrow;
    let value = if narrow_view { value & 0xffff_ffff } else { value };
    if let Ok(halfword) = u16::try_from(value) {
        return emit(Inst::new(
            MOVZWi,
            [register.with_view(View::Narrow), Reg(0)],
            halfword.into(),
        ));
    }
    // A write to the W view supplies the upper zeros, and has masks and a `movn` of its own.
    let wide = value >> 32 != 0;
    let register = if wide { register } else { register.with_view(View::Narrow) };
    let ones = if wide { u64::MAX } else { u32::MAX.into() };
    let inverted = differences(ones, value) < differences(0, value);
    let background = if inverted { ones } else { 0 };
    let plain_length = differences(background, value);

    let mask = match plain_length {
        0 | 1 => None,
        _ => logical(value, wide).map(|code| (value, code)),
    };
    let mask = mask.or_else(|| (plain_length > 2).then(|| nearby_mask(value, plain_length - 1))?);
    let start = if let Some((mask, code)) = mask {
        emit(Inst::new(Operand::Immediate.of(ORRWrr, wide), [register, zero(wide)], code))?;
        mask
    } else {
        let position = (value ^ background).trailing_zeros() & 48;
        let halfword = (value ^ background) >> position & 0xffff;
        let opcode = sized(if inverted { MOVNWi } else { MOVZWi }, wide);
        emit(Inst::new(opcode, [register, Reg(position as u16)], halfword as i32))?;
        background ^ halfword << position
    };
    for (index, (now, wanted)) in halfwords(start).into_iter().zip(halfwords(value)).enumerate() {
        if now != wanted {
            let slots = [register, register, Reg(16 * index as u16)];
            emit(Inst::new(sized(MOVKWi, wide), slots, wanted.into()))?;
        }
    }
    Ok(())
}
