//! What each generic operation computes. Folding and the interpreter both ask here.
//!
//! A value is its bits in an `i64`, sign-extended if its type has 32 bits.

#[cfg(feature = "interpreter")]
mod float;
#[cfg(feature = "interpreter")]
pub use float::float;

use crate::ir::generic::*;
use crate::ir::{IntCondition, Kind, Opcode};

/// The low bits of a number, as a value of this type.
#[inline]
pub const fn wrap(kind: Kind, value: i64) -> i64 {
    if kind.bytes() == 4 { value as i32 as i64 } else { value }
}

/// A value of this type, read as unsigned.
#[inline]
pub const fn unsigned(kind: Kind, value: i64) -> u64 {
    if kind.bytes() == 4 { value as u32 as u64 } else { value as u64 }
}

/// The least signed value of a type, which is also a float's sign bit.
pub const fn minimum(kind: Kind) -> i64 {
    if kind.bytes() == 4 { i32::MIN as i64 } else { i64::MIN }
}

/// Sign extension keeps both orders, so the width does not matter.
pub fn holds(condition: IntCondition, a: i64, b: i64) -> bool {
    let number = condition as u8;
    let positive = match number >> 1 {
        0 => a == b,
        1 => a < b,
        2 => a > b,
        3 => (a as u64) < b as u64,
        _ => a as u64 > b as u64,
    };
    positive != (number & 1 != 0)
}

/// The result of an operation that needs no float arithmetic and has at most two operands.
///
/// `kind` is the type of operand `a`. The caller [wraps](wrap) the result to its own type.
/// A zero divisor gives 0.
pub fn integer(opcode: Opcode, kind: Kind, a: i64, b: i64, immediate: i32) -> Option<i64> {
    let bits = kind.bits();
    let (unsigned_a, unsigned_b) = (unsigned(kind, a), unsigned(kind, b));
    let count = b as u32 & (bits - 1);
    let least = minimum(kind);
    let sum = wrap(kind, a.wrapping_add(b));
    let difference = wrap(kind, a.wrapping_sub(b));
    let product = wrap(kind, a.wrapping_mul(b));
    let sum_overflows = (sum ^ a) & (sum ^ b) < 0;
    let difference_overflows = (a ^ b) & (a ^ difference) < 0;
    let carries = unsigned(kind, sum) < unsigned_a;
    Some(match opcode {
        COPY | G_SEXT | G_TRUNC | G_BITCAST => a,
        G_ZEXT => unsigned_a as i64,
        G_ADD => sum,
        G_SUB => difference,
        G_MUL => product,
        G_SDIV | G_UDIV | G_SREM | G_UREM if b == 0 => 0,
        G_SDIV => a.wrapping_div(b),
        G_SREM => a.wrapping_rem(b),
        G_UDIV => unsigned_a.checked_div(unsigned_b)? as i64,
        G_UREM => unsigned_a.checked_rem(unsigned_b)? as i64,
        G_AND => a & b,
        G_OR => a | b,
        G_XOR => a ^ b,
        G_SHL => a << count,
        G_LSHR => (unsigned_a >> count) as i64,
        G_ASHR => a >> count,
        G_ROTL | G_ROTR => {
            let left = if opcode == G_ROTL { count } else { count.wrapping_neg() & (bits - 1) };
            (unsigned_a << left | unsigned_a >> (left.wrapping_neg() & (bits - 1))) as i64
        }
        G_SMULH => signed_high(kind, a, b),
        G_UMULH => unsigned_high(kind, a, b),
        G_SMIN => a.min(b),
        G_SMAX => a.max(b),
        G_UMIN => unsigned_a.min(unsigned_b) as i64,
        G_UMAX => unsigned_a.max(unsigned_b) as i64,
        G_SADDSAT if !sum_overflows => sum,
        G_SSUBSAT if !difference_overflows => difference,
        G_SADDSAT | G_SSUBSAT => !least ^ a >> 63,
        G_UADDSAT => sum | -i64::from(carries),
        G_USUBSAT => unsigned_a.saturating_sub(unsigned_b) as i64,
        G_MUL_Q15 => {
            let product = i32::from(a as i16) * i32::from(b as i16);
            ((product + 0x4000) >> 15).min(i16::MAX.into()).into()
        }
        G_MUL_Q31 => (a.wrapping_mul(b) >> 31).min(i32::MAX.into()),
        G_SADD_OVERFLOWS => sum_overflows.into(),
        G_UADD_OVERFLOWS => carries.into(),
        G_SSUB_OVERFLOWS => difference_overflows.into(),
        G_USUB_OVERFLOWS => (unsigned_a < unsigned_b).into(),
        G_SMUL_OVERFLOWS => (signed_high(kind, a, b) != product >> 63).into(),
        G_UMUL_OVERFLOWS => (unsigned_high(kind, a, b) != 0).into(),
        G_ABS => a.wrapping_abs(),
        G_CTLZ => (unsigned_a.leading_zeros() + bits - 64).into(),
        G_CTTZ => a.trailing_zeros().min(bits).into(),
        G_CTPOP => unsigned_a.count_ones().into(),
        G_BSWAP => a.swap_bytes() >> (64 - bits),
        G_SEXT_INREG => {
            let spare = (immediate as u32).wrapping_neg();
            a.wrapping_shl(spare).wrapping_shr(spare)
        }
        G_SATURATE_SIGNED | G_SATURATE_UNSIGNED => {
            let (lowest, highest) = saturation_limits(opcode, kind, immediate);
            a.max(lowest).min(highest)
        }
        G_MERGE_VALUES => b << 32 | a as u32 as i64,
        G_EXTRACT => a >> (immediate & 32),
        G_ICMP => holds(IntCondition::from_number(immediate), a, b).into(),
        G_FNEG => a ^ least,
        G_FABS => a & !least,
        G_FCOPYSIGN => a & !least | b & least,
        _ => return None,
    })
}

/// The least and greatest result of `G_SATURATE_SIGNED` or `G_SATURATE_UNSIGNED`.
pub fn saturation_limits(opcode: Opcode, kind: Kind, bits: i32) -> (i64, i64) {
    let signed = opcode == G_SATURATE_SIGNED;
    let value_bits = (bits as u32).wrapping_sub(signed.into()).min(kind.bits() - 1);
    let highest = !(-1 << value_bits);
    (if signed { !highest } else { 0 }, highest)
}

/// The high half of the unsigned double-width product.
#[inline(never)]
pub fn unsigned_high(kind: Kind, a: i64, b: i64) -> i64 {
    let product = u128::from(unsigned(kind, a)) * u128::from(unsigned(kind, b));
    if kind.bytes() == 4 { product as i64 >> 32 } else { (product >> 64) as i64 }
}

/// The high half of the signed double-width product.
pub fn signed_high(kind: Kind, a: i64, b: i64) -> i64 {
    wrap(kind, unsigned_high(kind, a, b).wrapping_sub(a >> 63 & b).wrapping_sub(b >> 63 & a))
}
