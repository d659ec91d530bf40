//! Multiplication and division by constants.
//!
//! A quotient is the high half of a product with a rounded-up reciprocal, as in Granlund and
//! Montgomery's "Division by invariant integers using multiplication".

use super::Combiner;
use crate::ir::generic::*;
use crate::ir::{Kind, Opcode, Reg};
use crate::{bits, semantics};

/// The position of the highest bit that is set, and whether it is the only one.
#[inline(never)]
fn logarithm(value: u64) -> (u32, bool) {
    let position = match (value >> 32) as u32 {
        0 => bits::logarithm(value as u32),
        high => 32 + bits::logarithm(high),
    };
    (position, value != 0 && value & (value - 1) == 0)
}

/// The quotient, modulo 2⁶⁴, and the remainder of 2 to the `power` divided by `divisor`.
fn divide_power(power: u32, divisor: u64) -> (u64, u64) {
    let (mut quotient, mut remainder) = (0u64, 1u64);
    for _ in 0..power {
        let fits = remainder >= divisor - remainder;
        remainder = if fits { remainder - (divisor - remainder) } else { remainder << 1 };
        quotient = quotient << 1 | u64::from(fits);
    }
    (quotient, remainder)
}

impl Combiner<'_, '_, '_> {
    pub(super) fn multiply(&mut self, kind: Kind, a: Reg, factor: i64) -> Option<Reg> {
        let exponent = |value: i64| {
            let (exponent, is_exact) = logarithm(semantics::unsigned(kind, value));
            is_exact.then_some(exponent as i32)
        };
        match factor {
            0 => return Some(self.out.constant(kind, 0)),
            -1 => return Some(self.out.negate(a)),
            _ if let Some(count) = exponent(factor) => return Some(self.out.with(G_SHL, a, count)),
            _ => {}
        }
        let (opcode, count) = match exponent(factor.wrapping_sub(1)) {
            Some(count) => (G_ADD, count),
            None => (G_SUB, exponent(factor.wrapping_add(1))?),
        };
        // Two instructions beat only a call.
        (!self.out.is_selectable(G_MUL, Kind::I32)).then(|| {
            let shifted = self.out.with(G_SHL, a, count);
            self.out.binary(opcode, shifted, a)
        })
    }

    #[inline(never)]
    pub(super) fn divide(&mut self, opcode: Opcode, kind: Kind, a: Reg, by: i64) -> Option<Reg> {
        let facts = *self.facts(a);
        let is_remainder = matches!(opcode, G_SREM | G_UREM);
        let is_signed =
            matches!(opcode, G_SDIV | G_SREM) && !(by > 0 && facts.is_non_negative(kind));
        let divisor = if is_signed { by.unsigned_abs() } else { semantics::unsigned(kind, by) };
        if logarithm(divisor).1 {
            if is_remainder && !is_signed {
                return Some(self.out.with_wide(G_AND, a, by.wrapping_sub(1)));
            }
        } else if divisor == 0 || !self.out.is_selectable(G_MUL, Kind::I32) {
            return None;
        } else if kind == Kind::I64 && facts.is_narrow && !is_signed && divisor >> 32 == 0 {
            let low = self.low_half(a);
            let quotient = self.unsigned_quotient(Kind::I32, low, divisor, facts.range.highest());
            let value =
                if is_remainder { self.remainder(low, quotient, divisor) } else { quotient };
            return Some(self.out.convert(G_ZEXT, Kind::I64, value));
        }
        let quotient = if is_signed {
            self.signed_quotient(kind, a, divisor)
        } else {
            let highest = if kind == Kind::I32 { facts.range.highest() } else { u32::MAX };
            self.unsigned_quotient(kind, a, divisor, highest)
        };
        Some(match (is_remainder, is_signed && by < 0) {
            (true, _) => self.remainder(a, quotient, divisor),
            (false, true) => self.out.negate(quotient),
            (false, false) => quotient,
        })
    }

    fn remainder(&mut self, a: Reg, quotient: Reg, divisor: u64) -> Reg {
        let product = match logarithm(divisor) {
            (shift, true) => self.out.with(G_SHL, quotient, shift as i32),
            _ => self.out.with_wide(G_MUL, quotient, divisor as i64),
        };
        self.out.binary(G_SUB, a, product)
    }

    /// The top word of `a` is at most `highest`.
    fn unsigned_quotient(&mut self, kind: Kind, a: Reg, divisor: u64, highest: u32) -> Reg {
        let (shift, is_power) = logarithm(divisor);
        if is_power {
            return self.out.with(G_LSHR, a, shift as i32);
        }
        let (reciprocal, remainder) = divide_power(kind.bits() + shift, divisor);
        let error = divisor - remainder;
        let high = if highest >> 31 == 0 || error <= 1 << shift {
            self.out.with_wide(G_UMULH, a, reciprocal.wrapping_add(1) as i64)
        } else {
            // The reciprocal needs one bit more than fits, so that bit's share is added apart.
            let longer = (reciprocal << 1 | u64::from(remainder >= error)).wrapping_add(1);
            let partial = self.out.with_wide(G_UMULH, a, longer as i64);
            let rest = self.out.binary(G_SUB, a, partial);
            let half = self.out.with(G_LSHR, rest, 1);
            self.out.binary(G_ADD, half, partial)
        };
        self.out.with(G_LSHR, high, shift as i32)
    }

    fn signed_quotient(&mut self, kind: Kind, a: Reg, divisor: u64) -> Reg {
        let (shift, is_power) = logarithm(divisor);
        if shift == 0 {
            return a;
        }
        let sign = self.out.sign(a);
        if is_power {
            let bias = self.out.with(G_LSHR, sign, (kind.bits() - shift) as i32);
            let biased = self.out.binary(G_ADD, a, bias);
            return self.out.with(G_ASHR, biased, shift as i32);
        }
        let (reciprocal, remainder) = divide_power(kind.bits() + shift - 1, divisor);
        let error = divisor - remainder;
        let floor = if error <= 1 << shift {
            let high = self.out.with_wide(G_SMULH, a, reciprocal as i64 + 1);
            self.out.with(G_ASHR, high, shift as i32 - 1)
        } else {
            // This reciprocal has its top bit set, so the signed product is short by `a`.
            let longer = (reciprocal << 1 | u64::from(remainder >= error)).wrapping_add(1);
            let short = self.out.with_wide(G_SMULH, a, longer as i64);
            let high = self.out.binary(G_ADD, short, a);
            self.out.with(G_ASHR, high, shift as i32)
        };
        self.out.binary(G_SUB, floor, sign)
    }
}
