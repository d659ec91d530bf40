//! Folding and identities of arithmetic.

use super::Combiner;
use super::facts::Facts;
use super::range::{BIAS, Range};
use crate::ir::generic::*;
use crate::ir::{Inst, InstId, IntCondition, Kind, Opcode, Reg, flag};
use crate::semantics;

impl Combiner<'_, '_, '_> {
    /// Learns about a pure operation's result, and gives a better way to get it.
    #[inline(never)]
    pub(super) fn operation(&mut self, id: InstId) -> Option<Reg> {
        let mut inst = self.out.function[id].detached();
        let (opcode, [result, a, b, _]) = (inst.opcode, inst.slots);
        let kind = self.out.function.kind_of(a).machine();
        if opcode == G_TRUNC && self.out.function.kind_of(result) == Kind::S1 {
            self.learn(result, Facts::new(Range::up_to(1), 0, true));
            return None;
        }
        if self.facts(a).range.span == 0
            && let Some(folded) = self.constant_on_the_left(id, &mut inst, kind)
        {
            return Some(folded);
        }
        let facts = self.infer(&inst, kind);
        self.learn(result, facts);
        if facts.range.span == 0
            && let result_kind @ (Kind::I32 | Kind::I64) = self.out.kind(result)
            && facts.is_whole(result_kind)
        {
            return Some(self.out.constant(result_kind, facts.range.low.into()));
        }
        let simpler = match opcode {
            G_ICMP => return self.compare(&inst, kind),
            G_SELECT => return self.select(&inst),
            _ if b != Reg::NONE
                && let Some(constant) = self.constant(inst.right()) =>
            {
                self.with_constant(&inst, kind, constant)
            }
            _ => self.without_constant(&inst, kind),
        };
        if simpler.is_none() && kind == Kind::I64 { self.narrow(&inst) } else { simpler }
    }

    /// Folds the operation, or moves the constant to the right if it can go there.
    #[inline(never)]
    fn constant_on_the_left(&mut self, id: InstId, inst: &mut Inst, kind: Kind) -> Option<Reg> {
        let [result, a, b, _] = inst.slots;
        let left = self.out.value(a)?;
        if let Some(right) = if b == Reg::NONE { Some(0) } else { self.out.value(b) } {
            let value = semantics::basic(inst.opcode, kind, left, right, inst.immediate)?;
            return Some(self.out.constant(self.out.kind(result), value));
        }
        if inst.opcode == G_ICMP {
            inst.immediate = IntCondition::from_number(inst.immediate).swapped() as i32;
        } else if !self.out.function.row(inst.opcode).has(flag::COMMUTES) {
            return None;
        }
        (inst.slots[1], inst.slots[2]) = (b, a);
        self.out.function.replace_from(id, inst);
        None
    }

    #[inline(never)]
    fn with_constant(&mut self, inst: &Inst, kind: Kind, constant: i64) -> Option<Reg> {
        let (opcode, a) = (inst.opcode, inst.left());
        match opcode {
            G_SUB => return Some(self.add(a, constant.wrapping_neg())),
            G_ADD => {
                let simplifies = constant == 0 || self.inner_with_constant(a, G_ADD).is_some();
                return simplifies.then(|| self.add(a, constant));
            }
            G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR => {
                return self.shift(opcode, kind, a, constant);
            }
            G_SDIV | G_UDIV | G_SREM | G_UREM => return self.divide(opcode, kind, a, constant),
            G_MUL => return self.multiply(kind, a, constant),
            G_AND | G_OR | G_XOR => {}
            _ => return None,
        }
        let facts = self.facts(a);
        let is_whole = facts.is_whole(kind);
        match opcode {
            G_AND if is_whole && facts.possible_ones() & !(constant as u32) == 0 => return Some(a),
            G_XOR if constant == 1 && self.inner(a, G_ICMP).is_some() => {
                return Some(self.out.compare_with(IntCondition::Equal, a, 0));
            }
            // As a sum, it can fold into an address.
            G_OR if kind == Kind::I32 && (constant as u64) < 1 << facts.zeros => {
                return Some(self.add(a, constant));
            }
            _ => {}
        }
        if let Some((inner, first)) = self.inner_with_constant(a, opcode) {
            let both = semantics::basic(opcode, kind, first, constant, 0)?;
            return Some(self.out.with_wide(opcode, inner, both));
        }
        let is_identity = constant == 0 || (constant == -1 && opcode != G_XOR);
        is_identity.then(|| self.out.binary(opcode, a, inst.right()))
    }

    fn add(&mut self, a: Reg, constant: i64) -> Reg {
        let (root, first) = self.inner_with_constant(a, G_ADD).unwrap_or((a, 0));
        self.out.with_wide(G_ADD, root, first.wrapping_add(constant))
    }

    fn shift(&mut self, opcode: Opcode, kind: Kind, a: Reg, given: i64) -> Option<Reg> {
        let bits = kind.bits() as i32;
        let count = given as i32 & (bits - 1);
        let kept = bits - count;
        if opcode == G_ASHR
            && matches!(kept, 8 | 16 | 32)
            && count != 0
            && let Some((inner, first)) = self.inner_with_constant(a, G_SHL)
            && first == count.into()
        {
            return Some(self.out.unary(G_SEXT_INREG, kind, inner, kept));
        }
        (count == 0 || given != count.into()).then(|| self.out.with(opcode, a, count))
    }

    #[inline(never)]
    fn without_constant(&mut self, inst: &Inst, kind: Kind) -> Option<Reg> {
        let [_, a, b, _] = inst.slots;
        match inst.opcode {
            G_SUB | G_XOR if a == b => Some(self.out.constant(kind, 0)),
            G_AND | G_OR if a == b => Some(a),
            G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR => {
                let (count, mask) = self.inner_with_constant(b, G_AND)?;
                (!mask as u32 & (kind.bits() - 1) == 0)
                    .then(|| self.out.binary(inst.opcode, a, count))
            }
            G_SEXT_INREG => {
                let (facts, bits) = (self.facts(a), (inst.immediate as u32).clamp(1, 32));
                let fits = facts.range.is_within(Range::signed(bits));
                (fits && (kind == Kind::I32 || (facts.is_narrow && facts.range.highest() < BIAS)))
                    .then_some(a)
            }
            G_TRUNC => Some(self.inner(a, G_ZEXT).or_else(|| self.inner(a, G_SEXT))?.source()),
            G_ZEXT | G_SEXT => {
                if inst.opcode == G_SEXT && self.facts(a).range.highest() >= BIAS {
                    return None;
                }
                if let Some(&Inst { slots: [_, wide, ..], .. }) = self.inner(a, G_TRUNC)
                    && self.out.function.kind_of(a) != Kind::S1
                    && self.facts(wide).is_narrow
                {
                    return Some(wide);
                }
                let cheapest = self.out.cheapest_extension();
                (cheapest != inst.opcode && self.facts(a).range.highest() < BIAS)
                    .then(|| self.out.convert(cheapest, Kind::I64, a))
            }
            G_BITCAST => {
                let source = self.inner(a, G_BITCAST)?.source();
                (self.out.kind(source) == self.out.kind(inst.result())).then_some(source)
            }
            _ => None,
        }
    }

    /// On a 32-bit machine, does in 32 bits what needs no more.
    #[inline(never)]
    fn narrow(&mut self, inst: &Inst) -> Option<Reg> {
        let [result, a, b, _] = inst.slots;
        if self.out.function.target.pointer_bytes() == 8
            || !(self.facts(a).is_narrow && self.facts(b).is_narrow)
        {
            return None;
        }
        let opcode = match inst.opcode {
            G_ADD | G_MUL if self.facts(result).is_narrow => inst.opcode,
            G_UDIV | G_SDIV => G_UDIV,
            G_UREM | G_SREM => G_UREM,
            _ => return None,
        };
        let (a, b) = (self.low_half(a), self.low_half(b));
        let value = self.out.binary(opcode, a, b);
        Some(self.out.convert(G_ZEXT, Kind::I64, value))
    }

    #[inline(never)]
    pub(super) fn low_half(&mut self, wide: Reg) -> Reg {
        match self.inner(wide, G_ZEXT) {
            Some(extension) => extension.source(),
            None => self.out.convert(G_TRUNC, Kind::I32, wide),
        }
    }
}
