//! Operations on one lane. A narrow one is worked on as an `I32`, extended where its high bits matter.

use super::Lowering;
use super::pieces::{Fill, Piece, View};
use crate::ir::VectorOp::*;
use crate::ir::generic::*;
use crate::ir::{Inst, IntCondition, Kind, Reg, VectorForm, VectorOp, VectorOperation};
use crate::semantics::vectors::scalar_form;

fn extension(op: VectorOp) -> Fill {
    if op.is_unsigned() { Fill::Zeros } else { Fill::Signs }
}

/// What an operation leaves above a narrow lane.
pub fn fill_of(VectorOperation { op, .. }: VectorOperation) -> Fill {
    match op {
        Add | Sub | Mul | Negate | ShiftLeft => Fill::Any,
        Abs | Distance => Fill::Zeros,
        _ if op.is_compare() => Fill::Signs,
        _ => extension(op),
    }
}

impl Lowering<'_, '_, '_> {
    pub(super) fn lane(
        &mut self,
        piece: Piece,
        operation: VectorOperation,
        inst: &Inst,
    ) -> Option<Reg> {
        let (VectorOperation { op, lanes, .. }, [_, a, b, _]) = (operation, inst.slots);
        let (kind, mut index) = (piece.view.lanes().kind(), piece.offset() / piece.view.bytes());
        let has_signs = |vector| self.note(vector).view == View::of(lanes, Fill::Signs);
        let view = View::of(
            lanes,
            match op {
                Add | Sub | Mul | Negate | ShiftLeft => Fill::Any,
                Equal | NotEqual if !has_signs(a) && !has_signs(b) => Fill::Zeros,
                NarrowUnsigned => Fill::Signs,
                _ => extension(op),
            },
        );
        let at = |vector, index: usize| Piece::new(vector, index * lanes.bytes(), view);
        match op {
            Narrow | NarrowUnsigned => {
                let value = self
                    .need(at(if index < lanes.count() { a } else { b }, index % lanes.count()))?;
                let opcode = if op == Narrow { G_SATURATE_SIGNED } else { G_SATURATE_UNSIGNED };
                return Some(self.out.unary(opcode, kind, value, 4 * lanes.bytes() as i32));
            }
            AddPairs | AddPairsUnsigned => {
                let (even, odd) = (self.need(at(a, 2 * index))?, self.need(at(a, 2 * index + 1))?);
                return Some(self.out.binary(G_ADD, even, odd));
            }
            Dot => {
                let even = (self.need(at(a, 2 * index))?, self.need(at(b, 2 * index))?);
                let odd = (self.need(at(a, 2 * index + 1))?, self.need(at(b, 2 * index + 1))?);
                let [even, odd] = [even, odd].map(|(x, y)| self.out.binary(G_MUL, x, y));
                return Some(self.out.binary(G_ADD, even, odd));
            }
            _ if op.is_high() => index += lanes.count() / 2,
            _ if index >= lanes.count() => return Some(self.out.constant(kind, 0)),
            _ => {}
        }
        let x = self.need(at(a, index))?;
        let y = if op.form() == VectorForm::Binary { self.need(at(b, index))? } else { b };
        let Some((opcode, immediate)) = scalar_form(operation) else {
            return Some(self.integer_lane(operation, kind, x, y));
        };
        let value = self.out.define(
            opcode,
            if opcode == G_FCMP { Kind::I32 } else { kind },
            x,
            y,
            immediate,
        );
        Some(match op {
            PseudoMin | PseudoMax => self.out.select(value, y, x),
            _ if opcode == G_FCMP => self.mask(value, kind),
            _ => value,
        })
    }

    /// All ones if a compare holds.
    fn mask(&mut self, holds: Reg, kind: Kind) -> Reg {
        let ones = self.out.negate(holds);
        self.out.convert(G_SEXT, kind, ones)
    }

    /// A shift's count, modulo the width of the lanes.
    pub(super) fn count(&mut self, count: Reg, operation: VectorOperation) -> Reg {
        self.out.with(G_AND, count, 8 * operation.lanes.bytes() as i32 - 1)
    }

    fn integer_lane(&mut self, operation: VectorOperation, kind: Kind, x: Reg, y: Reg) -> Reg {
        let VectorOperation { op, lanes, .. } = operation;
        let (bits, is_narrow) = (8 * lanes.bytes() as i32, lanes.bytes() < 4);
        if op.form() == VectorForm::Shift {
            let count = if is_narrow {
                self.count(y, operation)
            } else {
                self.out.convert(G_ZEXT, kind, y)
            };
            return self.out.binary(
                [G_SHL, G_ASHR, G_LSHR][op as usize - ShiftLeft as usize],
                x,
                count,
            );
        } else if op.is_compare() {
            use IntCondition::*;
            const CONDITIONS: [IntCondition; 6] =
                [Equal, NotEqual, SignedLess, UnsignedLess, SignedLessOrEqual, UnsignedLessOrEqual];
            let holds = self.out.compare(CONDITIONS[op as usize - VectorOp::Equal as usize], x, y);
            return self.mask(holds, kind);
        }
        let out = &mut self.out;
        let opcode = match op {
            Negate => return out.negate(x),
            Abs => return out.unary(G_ABS, kind, x, 0),
            Distance | DistanceUnsigned if is_narrow => {
                let difference = out.binary(G_SUB, x, y);
                return out.unary(G_ABS, kind, difference, 0);
            }
            Distance | DistanceUnsigned => {
                let opcodes = if op == Distance { [G_SMAX, G_SMIN] } else { [G_UMAX, G_UMIN] };
                let [greater, lesser] = opcodes.map(|opcode| out.binary(opcode, x, y));
                return out.binary(G_SUB, greater, lesser);
            }
            AddSaturating | SubSaturating if is_narrow => {
                let exact = out.binary(if op == AddSaturating { G_ADD } else { G_SUB }, x, y);
                return out.unary(G_SATURATE_SIGNED, kind, exact, bits);
            }
            AddSaturatingUnsigned if is_narrow => {
                let exact = out.binary(G_ADD, x, y);
                return out.with(G_UMIN, exact, (1 << bits) - 1);
            }
            SubSaturatingUnsigned if is_narrow => {
                let exact = out.binary(G_SUB, x, y);
                return out.with(G_SMAX, exact, 0);
            }
            AverageUnsigned => {
                let sum = out.binary(G_ADD, x, y);
                let rounded = out.with(G_ADD, sum, 1);
                return out.with(G_LSHR, rounded, 1);
            }
            Add => G_ADD,
            Sub => G_SUB,
            Min => G_SMIN,
            Max => G_SMAX,
            MinUnsigned => G_UMIN,
            MaxUnsigned => G_UMAX,
            AddSaturating => G_SADDSAT,
            AddSaturatingUnsigned => G_UADDSAT,
            SubSaturating => G_SSUBSAT,
            SubSaturatingUnsigned => G_USUBSAT,
            MulQ15 => G_MUL_Q15,
            _ => G_MUL,
        };
        let widen = if op.is_unsigned() { G_ZEXT } else { G_SEXT };
        let (x, y) = (out.convert(widen, kind, x), out.convert(widen, kind, y));
        out.binary(opcode, x, y)
    }
}
