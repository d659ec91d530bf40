//! Compares, selects and the conditions of branches.

use super::Combiner;
use crate::ir::IntCondition::{self, *};
use crate::ir::generic::*;
use crate::ir::{Inst, InstId, Kind, Mark, Reg};

impl Combiner<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn compare(&mut self, inst: &Inst, kind: Kind) -> Option<Reg> {
        let [_, a, b, _] = inst.slots;
        let condition = IntCondition::from_number(inst.immediate);
        let (left_facts, right_facts) = (self.facts(a), self.facts(b));
        if kind == Kind::I64 {
            let are_narrow = left_facts.is_narrow && right_facts.is_narrow;
            if are_narrow && self.out.function.target.pointer_bytes() == 4 {
                let unsigned = inst.immediate + if condition.is_signed() { 4 } else { 0 };
                let (a, b) = (self.low_half(a), self.low_half(b));
                return Some(self.out.compare(IntCondition::from_number(unsigned), a, b));
            }
        } else if left_facts.range.span != u32::MAX {
            let can_hold = |condition| {
                right_facts.range.related(condition).and_then(|to| left_facts.range.meet(to))
            };
            if can_hold(condition).is_none() {
                return Some(self.out.word(0));
            }
            if can_hold(condition.negated()).is_none() {
                return Some(self.out.word(1));
            }
        }
        let is_boolean = kind == Kind::I32 && left_facts.range.highest() <= 1;
        let is_known = right_facts.range.span == 0 && right_facts.is_whole(kind);
        match (condition, is_known.then_some(right_facts.range.low)) {
            (UnsignedLess, Some(1)) | (UnsignedLessOrEqual, Some(0)) => {
                Some(self.out.compare_with(Equal, a, 0))
            }
            (UnsignedGreaterOrEqual, Some(1)) | (UnsignedGreater, Some(0)) => {
                Some(self.out.compare_with(NotEqual, a, 0))
            }
            (Equal | NotEqual, Some(constant @ (0 | 1))) if is_boolean => {
                if (condition == Equal) == (constant == 1) {
                    return Some(a);
                }
                (constant == 1 || self.inner(a, G_ICMP).is_some())
                    .then(|| self.out.compare_with(Equal, a, 0))
            }
            (Equal | NotEqual, Some(0)) => {
                let [_, a, b, _] = self.inner(a, G_XOR)?.slots;
                Some(self.out.compare(condition, a, b))
            }
            _ => (a == b).then(|| self.out.compare(condition, a, b)),
        }
    }

    #[inline(never)]
    pub(super) fn branch(&mut self, id: InstId) {
        let inst = &self.out.function[id];
        let condition = inst.selector();
        if inst.is(Mark::TRAPS) && self.constant(condition) == Some(0) {
            self.out.function.remove(id);
        } else if let Some((NotEqual, tested)) = self.tested_for_zero(condition) {
            self.out.function[id].set_selector(tested);
        }
    }

    fn tested_for_zero(&self, condition: Reg) -> Option<(IntCondition, Reg)> {
        let compare =
            self.out.function.definition(condition).filter(|inst| inst.opcode == G_ICMP)?;
        let [_, tested, zero, _] = compare.slots;
        let is_test = compare.immediate <= NotEqual as i32
            && self.constant(zero) == Some(0)
            && tested.is_virtual()
            && self.out.kind(tested) == Kind::I32;
        is_test.then(|| (IntCondition::from_number(compare.immediate), tested))
    }

    #[inline(never)]
    pub(super) fn select(&mut self, inst: &Inst) -> Option<Reg> {
        let [_, condition, yes, no] = inst.slots;
        if yes == no || self.constant(condition).is_some() {
            return Some(self.out.select(condition, yes, no));
        }
        match self.tested_for_zero(condition) {
            Some((Equal, tested)) => return Some(self.out.select(tested, no, yes)),
            Some((_, tested)) => return Some(self.out.select(tested, yes, no)),
            None => {}
        }
        let compare = self.inner(condition, G_ICMP)?;
        let mut relation = IntCondition::from_number(compare.immediate);
        match compare.slots {
            [_, a, b, _] if (a, b) == (yes, no) => {}
            [_, a, b, _] if (a, b) == (no, yes) => relation = relation.swapped(),
            _ => return None,
        }
        let opcode = match relation {
            Equal => return Some(no),
            NotEqual => return Some(yes),
            SignedLess | SignedLessOrEqual => G_SMIN,
            SignedGreater | SignedGreaterOrEqual => G_SMAX,
            UnsignedLess | UnsignedLessOrEqual => G_UMIN,
            UnsignedGreater | UnsignedGreaterOrEqual => G_UMAX,
        };
        let kind = self.out.kind(yes);
        self.out.is_selectable(opcode, kind).then(|| self.out.binary(opcode, yes, no))
    }
}
