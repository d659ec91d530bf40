//! Operations as the inserter is asked for them: it writes one only if no value at hand is the same.

use super::Inserter;
use crate::ir::IntCondition::{self, Equal, NotEqual, UnsignedGreater, UnsignedLess};
use crate::ir::generic::*;
use crate::ir::{Inst, Kind, Opcode, Reg, flag};
use crate::semantics;

#[inline(always)]
fn is_shift(opcode: Opcode) -> bool {
    matches!(opcode, G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR)
}

impl Inserter<'_, '_> {
    /// Any operation on one or two values. `kind` is the type of its result.
    #[inline(never)]
    pub fn operation(&mut self, opcode: Opcode, kind: Kind, a: Reg, b: Reg, immediate: i32) -> Reg {
        let is_special = |constant: &Inst| {
            let low = constant.immediate;
            (-1..=1).contains(&low) || opcode == G_SUB || (is_shift(opcode) && low as u32 >= 32)
        };
        if a == b
            || self.function.constant_definition(a).is_some()
            || self.function.constant_definition(b).is_some_and(is_special)
        {
            self.fold(opcode, kind, a, b, immediate)
        } else {
            self.define(opcode, kind, a, b, immediate)
        }
    }

    #[inline(never)]
    fn fold(&mut self, opcode: Opcode, kind: Kind, a: Reg, b: Reg, immediate: i32) -> Reg {
        let (left, right) = (self.value(a), if b == Reg::NONE { Some(0) } else { self.value(b) });
        match (left, right) {
            (Some(left), Some(right))
                if !kind.is_float()
                    && let Some(value) =
                        semantics::basic(opcode, self.kind(a), left, right, immediate) =>
            {
                self.constant(kind, value)
            }
            _ if opcode == G_ICMP => {
                let condition = IntCondition::from_number(immediate);
                match left {
                    Some(_) => self.fold_compare(condition.swapped(), b, a, left),
                    None => self.fold_compare(condition, a, b, right),
                }
            }
            (Some(0), _) if is_shift(opcode) => a,
            // A pointer stays on the left of its offset.
            (Some(left), None)
                if self.function.row(opcode).has(flag::COMMUTES) && kind == kind.machine() =>
            {
                self.fold_constant(opcode, kind, b, a, left)
            }
            (None, Some(right)) if immediate == 0 => self.fold_constant(opcode, kind, a, b, right),
            _ => self.define(opcode, kind, a, b, immediate),
        }
    }

    /// `b` is the constant `right`.
    fn fold_constant(&mut self, mut opcode: Opcode, kind: Kind, a: Reg, b: Reg, right: i64) -> Reg {
        let count = right as u32 & (kind.bits() - 1);
        let other = match (opcode, right) {
            (G_ADD | G_SUB | G_OR | G_XOR, 0) | (G_AND, -1) | (G_MUL, 1) => return a,
            (G_AND | G_MUL | G_UMULH | G_SMULH, 0) | (G_OR, -1) => return b,
            (G_SUB, _) => {
                opcode = G_ADD;
                right.wrapping_neg()
            }
            _ if !is_shift(opcode) => right,
            _ if count == 0 => return a,
            _ => count.into(),
        };
        let b = if other == right { b } else { self.constant(kind, other) };
        self.define(opcode, kind, a, b, 0)
    }

    /// `a` is not a constant, and `right` is the value of `b` if that is one.
    fn fold_compare(&mut self, condition: IntCondition, a: Reg, b: Reg, right: Option<i64>) -> Reg {
        let (mut operands, mut number) = ([a, b], condition as i32);
        match (condition, right) {
            (UnsignedLess, Some(0)) | (UnsignedGreater, Some(-1)) => return self.word(0),
            _ if a == b => return self.word(semantics::holds(condition, 0, 0).into()),
            (Equal | NotEqual, Some(0)) if let Some(inner) = self.defined_by(a, G_ICMP) => {
                if condition == NotEqual {
                    return a;
                }
                // A pinned register may have changed since.
                if inner.left().is_virtual() && inner.right().is_virtual() {
                    (operands, number) = ([inner.left(), inner.right()], inner.immediate ^ 1);
                }
            }
            _ => {}
        }
        self.define(G_ICMP, Kind::I32, operands[0], operands[1], number)
    }

    /// An operation whose operands and result have one type.
    #[inline(never)]
    pub fn binary(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        self.operation(opcode, self.kind(a), a, b, 0)
    }

    /// The same with a small constant on the right.
    #[inline(never)]
    pub fn with(&mut self, opcode: Opcode, a: Reg, value: i32) -> Reg {
        self.with_wide(opcode, a, value.into())
    }

    #[inline(never)]
    pub fn with_wide(&mut self, opcode: Opcode, a: Reg, value: i64) -> Reg {
        let kind = self.kind(a);
        let b = self.constant(kind, value);
        self.operation(opcode, kind, a, b, 0)
    }

    #[inline(never)]
    pub fn negate(&mut self, a: Reg) -> Reg {
        let zero = self.constant(self.kind(a), 0);
        self.binary(G_SUB, zero, a)
    }

    /// All ones if `a` is negative, and otherwise zero.
    #[inline(never)]
    pub fn sign(&mut self, a: Reg) -> Reg {
        self.with(G_ASHR, a, self.kind(a).bits() as i32 - 1)
    }

    #[inline(never)]
    pub fn unary(&mut self, opcode: Opcode, kind: Kind, a: Reg, immediate: i32) -> Reg {
        self.operation(opcode, kind, a, Reg::NONE, immediate)
    }

    /// Applies a conversion, unless `a` has the type already.
    #[inline(never)]
    pub fn convert(&mut self, opcode: Opcode, kind: Kind, a: Reg) -> Reg {
        if self.kind(a) == kind { a } else { self.unary(opcode, kind, a, 0) }
    }

    #[inline(never)]
    pub fn compare(&mut self, condition: IntCondition, a: Reg, b: Reg) -> Reg {
        self.operation(G_ICMP, Kind::I32, a, b, condition as i32)
    }

    #[inline(never)]
    pub fn compare_with(&mut self, condition: IntCondition, a: Reg, value: i32) -> Reg {
        let b = self.constant(self.kind(a), value.into());
        self.compare(condition, a, b)
    }

    #[inline(never)]
    pub fn select(&mut self, condition: Reg, a: Reg, b: Reg) -> Reg {
        match self.value(condition) {
            Some(0) => b,
            None if a != b => {
                let result = self.register(self.function.kind_of(a));
                self.insert(Inst::new(G_SELECT, [result, condition, a, b], 0));
                result
            }
            _ => a,
        }
    }
}
