//! What each generic operation computes. Folding and the interpreter both ask here.
//!
//! A value is its bits in an `i64`, sign-extended if its type has 32 bits.

#[cfg(any(feature = "interpreter", feature = "specialise", feature = "vectors"))]
mod complete;
#[cfg(any(feature = "interpreter", feature = "specialise", feature = "vectors"))]
pub use complete::evaluate;

pub mod helpers;
#[cfg(feature = "vectors")]
pub mod vectors;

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

/// The result of one of the operations that are worth a firmware's flash to fold.
///
/// `kind` is the type of operand `a`. The caller [wraps](wrap) the result to its own type.
/// A zero divisor gives 0.
#[inline(never)]
pub fn basic(opcode: Opcode, kind: Kind, a: i64, b: i64, immediate: i32) -> Option<i64> {
    let (unsigned_a, unsigned_b) = (unsigned(kind, a), unsigned(kind, b));
    let count = b as u32 & (kind.bits() - 1);
    Some(match opcode {
        COPY | G_SEXT | G_TRUNC | G_BITCAST => a,
        G_ZEXT => unsigned_a as i64,
        G_ADD => a.wrapping_add(b),
        G_SUB => a.wrapping_sub(b),
        G_MUL => a.wrapping_mul(b),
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
        G_UMULH => unsigned_high(kind, a, b),
        G_SEXT_INREG if immediate == 8 => (a as i8).into(),
        G_SEXT_INREG if immediate == 16 => (a as i16).into(),
        G_SEXT_INREG => (a as i32).into(),
        G_ICMP => holds(IntCondition::from_number(immediate), a, b).into(),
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
