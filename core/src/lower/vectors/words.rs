//! Operations on several lanes at once: bitwise ones, tricks that keep carries within their lanes, and
//! the target's own instructions.

use super::Lowering;
use super::pieces::{Fill, Piece, View};
use super::simplify::repeated;
use crate::ir::VectorOp::*;
use crate::ir::generic::*;
use crate::ir::{Function, Inst, Reg, VectorForm, VectorOp, VectorOperation};

pub fn has_trick(function: &Function, inst: &Inst) -> bool {
    inst.vector_operation().is_some_and(|VectorOperation { op, lanes, .. }| match op {
        // Two lanes are quicker one by one.
        Add | Sub => 4 * lanes.bytes() <= super::word_bytes(function),
        ShiftLeft | ShiftRightUnsigned => {
            lanes.bytes() < 4 && function.constant_value(inst.right()).is_some()
        }
        _ => matches!(op, AverageUnsigned | CountOnes | AddPairsUnsigned),
    })
}

impl Lowering<'_, '_, '_> {
    pub(super) fn bitwise(&mut self, piece: Piece, op: VectorOp, inst: &Inst) -> Option<Reg> {
        let [_, a, b, c] = inst.slots;
        let x = self.need(piece.of(a))?;
        if op == Not {
            return Some(self.out.with(G_XOR, x, -1));
        }
        let y = self.need(piece.of(b))?;
        Some(match op {
            AndNot => {
                let kept = self.out.with(G_XOR, y, -1);
                self.out.binary(G_AND, x, kept)
            }
            Select => {
                let otherwise = self.need(piece.of(c))?;
                let difference = self.out.binary(G_XOR, y, otherwise);
                let change = self.out.binary(G_AND, difference, x);
                self.out.binary(G_XOR, change, otherwise)
            }
            And => self.out.binary(G_AND, x, y),
            Or => self.out.binary(G_OR, x, y),
            _ => self.out.binary(G_XOR, x, y),
        })
    }

    pub(super) fn trick(
        &mut self,
        piece: Piece,
        operation: VectorOperation,
        inst: &Inst,
    ) -> Option<Reg> {
        let (VectorOperation { op, lanes, .. }, [_, a, b, _]) = (operation, inst.slots);
        let x = self.need(piece.of(a))?;
        let y = if op.form() == VectorForm::Binary { self.need(piece.of(b))? } else { b };
        let (out, bits) = (&mut self.out, 8 * lanes.bytes() as i32);
        let ones = (1 << bits) - 1;
        // The lanes' bits that are set in `mask`, after the word has moved down.
        let field = |out: &mut crate::edit::Inserter, word, distance, mask| {
            let moved = out.with(G_LSHR, word, distance);
            out.with_wide(G_AND, moved, mask)
        };
        let below_top = repeated(lanes, ones >> 1);
        Some(match op {
            // With each top bit taken out or put in, no carry or borrow leaves its lane.
            Add | Sub => {
                let (right, tops) = (field(out, y, 0, below_top), out.binary(G_XOR, x, y));
                let (exact, tops) = if op == Add {
                    let left = field(out, x, 0, below_top);
                    (out.binary(G_ADD, left, right), tops)
                } else {
                    let left = out.with_wide(G_OR, x, !below_top);
                    (out.binary(G_SUB, left, right), out.with(G_XOR, tops, -1))
                };
                let tops = field(out, tops, 0, !below_top);
                out.binary(G_XOR, exact, tops)
            }
            AverageUnsigned => {
                let (either, difference) = (out.binary(G_OR, x, y), out.binary(G_XOR, x, y));
                let half = field(out, difference, 1, below_top);
                out.binary(G_SUB, either, half)
            }
            AddPairsUnsigned => {
                let low = repeated(operation.result_lanes(), ones);
                let (even, odd) = (field(out, x, 0, low), field(out, x, bits, low));
                out.binary(G_ADD, even, odd)
            }
            CountOnes => {
                [(1, 0x55), (2, 0x33), (4, 0x0f)].into_iter().fold(x, |sums, (width, mask)| {
                    let [low, high] = [0, width]
                        .map(|distance| field(out, sums, distance, repeated(lanes, mask)));
                    out.binary(G_ADD, low, high)
                })
            }
            _ => {
                let count = out.value(y).unwrap_or(0) as i32 & (bits - 1);
                let (opcode, kept) =
                    if op == ShiftLeft { (G_SHL, ones << count) } else { (G_LSHR, ones >> count) };
                let moved = out.with(opcode, x, count);
                field(out, moved, 0, repeated(lanes, kept))
            }
        })
    }

    pub(super) fn packed(
        &mut self,
        piece: Piece,
        operation: VectorOperation,
        inst: &Inst,
    ) -> Option<Reg> {
        let (op, [_, a, b, _]) = (operation.op, inst.slots);
        let (result, operand) = operation.packed_kinds();
        let view = View::new(operand.bytes() as usize, Fill::Any);
        let offset =
            piece.offset() * view.bytes() / piece.view.bytes() + 8 * usize::from(op.is_high());
        let operands = match op.form() {
            _ if matches!(op, Narrow | NarrowUnsigned) => {
                [self.need(Piece::new(if offset < 16 { a } else { b }, offset % 16, view))?; 2]
            }
            VectorForm::Binary => {
                [self.need(Piece::new(a, offset, view))?, self.need(Piece::new(b, offset, view))?]
            }
            VectorForm::Shift => {
                [self.need(Piece::new(a, offset, view))?, self.count(b, operation)]
            }
            _ => [self.need(Piece::new(a, offset, view))?, Reg::NONE],
        };
        Some(self.operate(VectorOperation { op: op.low(), ..operation }, result, operands))
    }
}
