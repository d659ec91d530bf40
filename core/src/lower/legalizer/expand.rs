//! Operations without an instruction, as straight-line formulas on the same type.

use super::Legalizer;
use crate::ir::IntCondition::*;
use crate::ir::generic::*;
use crate::ir::{Inst, Kind, Opcode, Reg};
use crate::semantics;

impl Legalizer<'_, '_, '_> {
    /// A value as the integer of its size.
    #[inline(never)]
    pub(super) fn bits(&mut self, value: Reg) -> Reg {
        let kind = self.kind(value).integer();
        self.convert(G_BITCAST, kind, value)
    }

    /// Gives the result's bits, or `None` if it takes a helper.
    pub(super) fn expand(&mut self, inst: &Inst) -> Option<Reg> {
        let [_, a, b, c] = inst.slots;
        let (opcode, kind) = (inst.opcode, self.kind(a));
        let sign_bit = semantics::minimum(kind);
        Some(match opcode {
            G_BITCAST if self.kind(inst.result()) == kind => a,
            G_EXTRACT if self.pointer == Kind::I64 => {
                let bits = self.bits(a);
                let shifted = self.with(G_LSHR, bits, inst.immediate);
                self.convert(G_TRUNC, Kind::I32, shifted)
            }
            G_MERGE_VALUES if self.pointer == Kind::I64 => {
                let (low, high) =
                    (self.convert(G_ZEXT, Kind::I64, a), self.convert(G_ZEXT, Kind::I64, b));
                let raised = self.with(G_SHL, high, 32);
                self.binary(G_OR, raised, low)
            }
            G_SELECT => self.expand_select(a, b, c),
            G_ROTL | G_ROTR => {
                let (toward, away, opposite) = if opcode == G_ROTL {
                    (G_SHL, G_LSHR, G_ROTR)
                } else {
                    (G_LSHR, G_SHL, G_ROTL)
                };
                let back = match self.value(b) {
                    Some(count) => self.constant(kind, (-(count & 63)) & (kind.bits() as i64 - 1)),
                    None => self.negate(b),
                };
                if self.has(opposite, kind) {
                    return Some(self.binary(opposite, a, back));
                }
                let (kept, wrapped) = (self.binary(toward, a, b), self.binary(away, a, back));
                self.binary(G_OR, kept, wrapped)
            }
            G_SREM | G_UREM => {
                let divide = if opcode == G_SREM { G_SDIV } else { G_UDIV };
                self.has(divide, kind).then_some(())?;
                let quotient = self.binary(divide, a, b);
                let product = self.binary(G_MUL, quotient, b);
                self.binary(G_SUB, a, product)
            }
            G_SMULH | G_UMULH if kind == Kind::I32 && self.has(G_MUL, Kind::I64) => {
                let extend = if opcode == G_SMULH { G_SEXT } else { G_ZEXT };
                let (a, b) =
                    (self.convert(extend, Kind::I64, a), self.convert(extend, Kind::I64, b));
                let product = self.binary(G_MUL, a, b);
                let high = self.with(G_LSHR, product, 32);
                self.convert(G_TRUNC, Kind::I32, high)
            }
            G_SMIN | G_SMAX | G_UMIN | G_UMAX => {
                let less =
                    if matches!(opcode, G_SMIN | G_SMAX) { SignedLess } else { UnsignedLess };
                let is_less = self.compare(less, a, b);
                let (yes, no) = if matches!(opcode, G_SMIN | G_UMIN) { (a, b) } else { (b, a) };
                self.select(is_less, yes, no)
            }
            G_SADDSAT | G_UADDSAT | G_SSUBSAT | G_USUBSAT => {
                let adds = matches!(opcode, G_SADDSAT | G_UADDSAT);
                let signed = matches!(opcode, G_SADDSAT | G_SSUBSAT);
                let (wrapped, overflows) = self.add_or_subtract(adds, signed, a, b);
                let limit = if signed {
                    let sign = self.sign(wrapped);
                    self.with_wide(G_XOR, sign, sign_bit)
                } else {
                    self.constant(kind, -i64::from(adds))
                };
                self.select(overflows, limit, wrapped)
            }
            G_SADD_OVERFLOWS => self.add_or_subtract(true, true, a, b).1,
            G_UADD_OVERFLOWS => self.add_or_subtract(true, false, a, b).1,
            G_SSUB_OVERFLOWS => self.add_or_subtract(false, true, a, b).1,
            G_USUB_OVERFLOWS => self.compare(UnsignedLess, a, b),
            G_SMUL_OVERFLOWS => {
                let (high, low) = (self.binary(G_SMULH, a, b), self.binary(G_MUL, a, b));
                let sign = self.sign(low);
                self.compare(NotEqual, high, sign)
            }
            G_UMUL_OVERFLOWS => {
                let high = self.binary(G_UMULH, a, b);
                self.compare_with(NotEqual, high, 0)
            }
            G_MUL_Q15 | G_MUL_Q31 => self.expand_fractional(opcode, a, b),
            G_ABS => {
                let sign = self.sign(a);
                let flipped = self.binary(G_XOR, a, sign);
                self.binary(G_SUB, flipped, sign)
            }
            G_CTLZ | G_CTTZ => self.expand_zero_count(opcode, a),
            G_CTPOP => self.expand_population(a),
            G_BSWAP => self.expand_byte_swap(a),
            G_SEXT_INREG => {
                let spare = kind.bits() as i32 - inst.immediate;
                let raised = self.with(G_SHL, a, spare);
                self.with(G_ASHR, raised, spare)
            }
            G_SATURATE_SIGNED | G_SATURATE_UNSIGNED => {
                let (lowest, highest) = semantics::saturation_limits(opcode, kind, inst.immediate);
                let raised = self.with_wide(G_SMAX, a, lowest);
                self.with_wide(G_SMIN, raised, highest)
            }
            G_FNEG => {
                let bits = self.bits(a);
                self.with_wide(G_XOR, bits, sign_bit)
            }
            G_FABS | G_FCOPYSIGN => {
                let bits = self.bits(a);
                let magnitude = self.with_wide(G_AND, bits, !sign_bit);
                if opcode == G_FABS {
                    return Some(magnitude);
                }
                let bits = self.bits(b);
                let sign = self.with_wide(G_AND, bits, sign_bit);
                self.binary(G_OR, magnitude, sign)
            }
            _ => return None,
        })
    }

    fn expand_select(&mut self, condition: Reg, yes: Reg, no: Reg) -> Reg {
        let kind = self.kind(yes);
        let (yes, no) = (self.bits(yes), self.bits(no));
        if kind.is_float() {
            return self.select(condition, yes, no);
        }
        let holds = self.compare_with(NotEqual, condition, 0);
        let holds = self.convert(G_ZEXT, kind, holds);
        if self.value(yes) == Some(0) {
            let mask = self.with(G_ADD, holds, -1);
            return self.binary(G_AND, no, mask);
        }
        let mask = self.negate(holds);
        if self.value(yes) == Some(-1) {
            return self.binary(G_OR, no, mask);
        }
        let difference = self.binary(G_XOR, yes, no);
        let change = self.binary(G_AND, difference, mask);
        self.binary(G_XOR, change, no)
    }

    /// The wrapped result, and whether it overflowed.
    fn add_or_subtract(&mut self, adds: bool, signed: bool, a: Reg, b: Reg) -> (Reg, Reg) {
        let wrapped = self.binary(if adds { G_ADD } else { G_SUB }, a, b);
        if !signed {
            let (left, right) = if adds { (wrapped, a) } else { (a, b) };
            return (wrapped, self.compare(UnsignedLess, left, right));
        }
        let changed = self.binary(G_XOR, wrapped, a);
        let could_not = self.binary(G_XOR, if adds { wrapped } else { a }, b);
        let both = self.binary(G_AND, changed, could_not);
        (wrapped, self.compare_with(SignedLess, both, 0))
    }

    /// Only -1 times -1 overflows, and it gives one more than the limit.
    fn expand_fractional(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        let (wrapped, overflows) = if opcode == G_MUL_Q15 {
            let [a, b] = self.on_both(G_SEXT_INREG, [a, b], 16);
            let product = self.binary(G_MUL, a, b);
            let rounded = self.with(G_ADD, product, 0x4000);
            let wrapped = self.with(G_ASHR, rounded, 15);
            (wrapped, self.compare_with(Equal, wrapped, 0x8000))
        } else {
            let (high, low) = (self.binary(G_SMULH, a, b), self.binary(G_MUL, a, b));
            let (upper, lowest) = (self.with(G_SHL, high, 1), self.with(G_LSHR, low, 31));
            (self.binary(G_OR, upper, lowest), self.compare_with(Equal, high, 1 << 30))
        };
        self.binary(G_SUB, wrapped, overflows)
    }

    /// Turns the zeros that count into the only ones, and counts those.
    fn expand_zero_count(&mut self, opcode: Opcode, a: Reg) -> Reg {
        let kind = self.kind(a);
        let ones = if opcode == G_CTTZ {
            let (below, inverted) = (self.with(G_ADD, a, -1), self.with(G_XOR, a, -1));
            self.binary(G_AND, below, inverted)
        } else {
            let (mut smeared, mut distance) = (a, 1);
            while distance < kind.bits() as i32 {
                let shifted = self.with(G_LSHR, smeared, distance);
                smeared = self.binary(G_OR, smeared, shifted);
                distance *= 2;
            }
            self.with(G_XOR, smeared, -1)
        };
        if opcode == G_CTTZ && self.has(G_CTLZ, kind) {
            let (width, above) =
                (self.constant(kind, kind.bits().into()), self.unary(G_CTLZ, kind, ones, 0));
            return self.binary(G_SUB, width, above);
        }
        self.unary(G_CTPOP, kind, ones, 0)
    }

    /// `(a >> distance) & mask`
    #[inline(never)]
    fn field(&mut self, a: Reg, distance: i32, mask: i64) -> Reg {
        let shifted = self.with(G_LSHR, a, distance);
        self.with_wide(G_AND, shifted, mask)
    }

    fn expand_population(&mut self, a: Reg) -> Reg {
        const BYTES: i64 = 0x0101_0101_0101_0101;
        let kind = self.kind(a);
        let odd = self.field(a, 1, 0x55 * BYTES);
        let pairs = self.binary(G_SUB, a, odd);
        let (low, high) = (self.field(pairs, 0, 0x33 * BYTES), self.field(pairs, 2, 0x33 * BYTES));
        let nibbles = self.binary(G_ADD, low, high);
        let high = self.with(G_LSHR, nibbles, 4);
        let sums = self.binary(G_ADD, nibbles, high);
        let mut bytes = self.with_wide(G_AND, sums, 0x0f * BYTES);
        if self.has(G_MUL, kind) {
            bytes = self.with_wide(G_MUL, bytes, BYTES);
        } else {
            let mut distance = 8;
            while distance < kind.bits() as i32 {
                let shifted = self.with(G_SHL, bytes, distance);
                bytes = self.binary(G_ADD, bytes, shifted);
                distance *= 2;
            }
        }
        self.with(G_LSHR, bytes, -8)
    }

    /// Exchanges the fields under the mask with those `distance` bits above them.
    fn exchange(&mut self, a: Reg, distance: i32, mask: i64) -> Reg {
        let (down, low) = (self.field(a, distance, mask), self.field(a, 0, mask));
        let up = self.with(G_SHL, low, distance);
        self.binary(G_OR, down, up)
    }

    fn expand_byte_swap(&mut self, a: Reg) -> Reg {
        let swapped = self.exchange(a, 8, 0x00ff_00ff_00ff_00ff);
        if self.kind(a) == Kind::I32 {
            return self.with(G_ROTR, swapped, 16);
        }
        let swapped = self.exchange(swapped, 16, 0x0000_ffff_0000_ffff);
        self.with(G_ROTR, swapped, 32)
    }
}
