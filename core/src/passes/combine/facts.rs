//! What is known about each value, and how operations pass it on.

use super::Combiner;
use super::range::{BIAS, Range};
use crate::ir::generic::*;
use crate::ir::{Inst, Kind, Opcode, Reg};

/// The range and the zeros are about the low 32 bits, whatever the type.
#[derive(Clone, Copy)]
pub struct Facts {
    pub range: Range,
    /// The row of the last check on an index that was made from it. It may be past their end.
    pub check: u16,
    /// How many of the lowest bits are zero, up to 32.
    pub zeros: u8,
    /// Of a 64-bit value: the high half is zero.
    pub is_narrow: bool,
}

const _: () = assert!(size_of::<Facts>() == 12);

impl Facts {
    pub const UNKNOWN: Self = Self::new(Range::FULL, 0, false);

    #[inline(never)]
    pub const fn new(range: Range, zeros: u8, is_narrow: bool) -> Self {
        Self { range, check: u16::MAX, zeros, is_narrow }
    }

    #[inline(never)]
    pub fn constant(constant: &Inst) -> Self {
        let low = constant.immediate as u32;
        Self::new(Range::only(low), trailing_zeros(low), constant.upper() == 0)
    }

    #[inline]
    pub fn loaded(opcode: Opcode) -> Self {
        let (range, is_narrow) = match opcode {
            G_ZEXTLOAD8 => (Range::up_to(0xff), true),
            G_ZEXTLOAD16 => (Range::up_to(0xffff), true),
            G_SEXTLOAD8 => (Range::signed(8), false),
            G_SEXTLOAD16 => (Range::signed(16), false),
            _ => (Range::FULL, opcode == G_ZEXTLOAD32),
        };
        Self::new(range, 0, is_narrow)
    }

    pub fn join(&self, other: &Self) -> Self {
        let zeros = self.zeros.min(other.zeros);
        Self::new(self.range.join(other.range), zeros, self.is_narrow & other.is_narrow)
    }

    /// The bits of the low half that may be set.
    pub fn possible_ones(&self) -> u32 {
        smear(self.range.highest()) & u32::MAX.checked_shl(self.zeros.into()).unwrap_or(0)
    }

    /// Whether the range describes the whole of a value of this type.
    #[inline(always)]
    pub fn is_whole(&self, kind: Kind) -> bool {
        self.is_narrow || kind.bytes() == 4
    }

    pub fn is_non_negative(&self, kind: Kind) -> bool {
        if kind.bytes() == 4 { self.range.highest() < BIAS } else { self.is_narrow }
    }
}

/// Up to 4. More are seldom worth knowing, and small machines have no instruction to count them.
pub fn trailing_zeros(value: u32) -> u8 {
    static ZEROS: [u8; 16] = [4, 0, 1, 0, 2, 0, 1, 0, 3, 0, 1, 0, 2, 0, 1, 0];
    ZEROS[value as usize & 15]
}

/// Sets every bit below the highest that is set.
fn smear(mut value: u32) -> u32 {
    value |= value >> 1;
    value |= value >> 2;
    value |= value >> 4;
    value |= value >> 8;
    value | value >> 16
}

impl Combiner<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn facts(&self, register: Reg) -> &Facts {
        self.facts.get(register.index()).filter(|_| !register.is_part()).unwrap_or(&Facts::UNKNOWN)
    }

    /// The value of a constant that the walk has seen.
    #[inline(always)]
    pub(super) fn constant(&self, register: Reg) -> Option<i64> {
        if self.facts(register).range.span == 0 { self.out.value(register) } else { None }
    }

    #[inline(never)]
    pub(super) fn learn(&mut self, register: Reg, facts: Facts) {
        if let Some(row) = self.facts.get_mut(register.index()) {
            *row = facts;
        }
    }

    /// What is known about an operation's result. `kind` is the type of its first operand.
    #[inline(never)]
    pub(super) fn infer(&self, inst: &Inst, kind: Kind) -> Facts {
        let a = self.facts(inst.left());
        let b = self.facts(inst.right());
        let (left, right) = (a.range, b.range);
        let fewest_zeros = a.zeros.min(b.zeros);
        let both_narrow = a.is_narrow & b.is_narrow;
        let count = (right.span == 0).then_some(right.low & (kind.bits() - 1));
        let scaled = |factor: u32, zeros: u8| {
            let fits = a.is_narrow && left.highest().checked_mul(factor).is_some();
            Facts::new(left.times(factor), (a.zeros + zeros).min(32), fits)
        };
        let at_most = |highest: u32| Facts::new(Range::up_to(highest), 0, true);
        match (inst.opcode, count) {
            (G_ADD, _) => {
                let fits = both_narrow && left.highest().checked_add(right.highest()).is_some();
                Facts::new(left.plus(right), fewest_zeros, fits)
            }
            (G_SUB, _) => Facts::new(left.plus(right.negated()), fewest_zeros, false),
            (G_AND, _) => {
                let range = Range::up_to(left.highest().min(right.highest()));
                Facts::new(range, a.zeros.max(b.zeros), a.is_narrow | b.is_narrow)
            }
            (G_OR | G_XOR, _) => {
                let (left, right) = (left.highest(), right.highest());
                let highest = left.saturating_add(right).min(smear(left | right));
                Facts::new(Range::up_to(highest), fewest_zeros, both_narrow)
            }
            (G_MUL, Some(_)) if b.is_whole(kind) => scaled(right.low, b.zeros),
            (G_SHL, Some(count @ ..32)) => scaled(1 << count, count as u8),
            (G_LSHR, Some(count @ 32..)) => at_most(u32::MAX >> (count - 32)),
            (G_LSHR, Some(count)) if a.is_whole(kind) => {
                let range = Range::between(left.lowest() >> count, left.highest() >> count);
                Facts::new(range, 0, true)
            }
            (G_ASHR, Some(count)) if kind == Kind::I32 => {
                let ordered = left.moved(BIAS);
                let [lowest, highest] = [ordered.lowest(), ordered.highest()]
                    .map(|bound| ((bound ^ BIAS) as i32 >> count) as u32);
                Facts::new(Range::between(lowest, highest), 0, false)
            }
            (G_LSHR, _) if a.is_whole(kind) => at_most(left.highest()),
            (G_UDIV, Some(_)) if a.is_whole(kind) && right.low != 0 => {
                at_most(left.highest() / right.low)
            }
            (G_UREM, Some(_)) if b.is_whole(kind) && right.low != 0 => at_most(right.low - 1),
            (G_ICMP | G_FCMP, _) => at_most(1),
            (G_CTLZ | G_CTTZ | G_CTPOP, _) => at_most(kind.bits()),
            (G_SEXT_INREG, _) if (1..32).contains(&inst.immediate) => {
                Facts::new(Range::signed(inst.immediate as u32), 0, false)
            }
            (G_ZEXT | G_TRUNC, _) => Facts::new(left, a.zeros, true),
            (G_SEXT, _) => Facts::new(left, a.zeros, left.highest() < BIAS),
            (G_SELECT, _) => b.join(self.facts(inst.slots[3])),
            _ => Facts::UNKNOWN,
        }
    }
}
