//! The operations that only the interpreter, a specialising builder and the helper for vectors evaluate.
//!
//! The passes leave float arithmetic alone, so that their code does not depend on whether a firmware
//! links the helpers.

use super::{basic, minimum, saturation_limits, signed_high, unsigned, unsigned_high, wrap};
use crate::ir::generic::*;
use crate::ir::{FloatCondition, Kind, Opcode};
use crate::semantics::helpers::{self, Purpose};

/// The result of any pure operation with at most two operands, before it is [wrapped](wrap).
///
/// `kinds` are the result's type and operand `a`'s. Only their sizes count, so this also serves
/// floats that have been retyped.
pub fn evaluate(opcode: Opcode, kinds: [Kind; 2], a: i64, b: i64, immediate: i32) -> Option<i64> {
    basic(opcode, kinds[1], a, b, immediate)
        .or_else(|| on_bits(opcode, kinds[1], a, b, immediate))
        .or_else(|| on_floats(opcode, kinds, a, b, immediate))
}

fn on_bits(opcode: Opcode, kind: Kind, a: i64, b: i64, immediate: i32) -> Option<i64> {
    let (bits, least) = (kind.bits(), minimum(kind));
    let (unsigned_a, unsigned_b) = (unsigned(kind, a), unsigned(kind, b));
    let sum = wrap(kind, a.wrapping_add(b));
    let difference = wrap(kind, a.wrapping_sub(b));
    let product = wrap(kind, a.wrapping_mul(b));
    let sum_overflows = (sum ^ a) & (sum ^ b) < 0;
    let difference_overflows = (a ^ b) & (a ^ difference) < 0;
    let carries = unsigned(kind, sum) < unsigned_a;
    Some(match opcode {
        G_ROTL | G_ROTR => {
            let left = if opcode == G_ROTL { b } else { b.wrapping_neg() } as u32 & (bits - 1);
            (unsigned_a << left | unsigned_a >> (left.wrapping_neg() & (bits - 1))) as i64
        }
        G_SMULH => signed_high(kind, a, b),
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
        G_SATURATE_SIGNED | G_SATURATE_UNSIGNED => {
            let (lowest, highest) = saturation_limits(opcode, kind, immediate);
            a.max(lowest).min(highest)
        }
        G_MERGE_VALUES => b << 32 | i64::from(a as u32),
        G_EXTRACT => a >> (immediate & 32),
        G_FNEG => a ^ least,
        G_FABS => a & !least,
        G_FCOPYSIGN => a & !least | b & least,
        _ => return None,
    })
}

/// It is what the helper gives.
fn on_floats(opcode: Opcode, kinds: [Kind; 2], a: i64, b: i64, immediate: i32) -> Option<i64> {
    let condition = FloatCondition::from_number(if opcode == G_FCMP { immediate } else { 0 });
    let (basic, swaps, negates) = helpers::basic_condition(condition);
    let index = Purpose::new(opcode, kinds[0], kinds[1], basic as u8).index()?;
    let mut operands = if swaps { [b, a] } else { [a, b] }.into_iter();
    let (_, result) = helpers::call(index, &mut |_| operands.next().unwrap_or(0) as u64)?;
    Some(result as i64 ^ i64::from(negates))
}
