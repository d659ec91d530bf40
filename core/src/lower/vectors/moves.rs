//! The pieces of vectors that only move bits about: each is a piece of something else.

use super::pieces::{Fill, Piece, View};
use super::{Lowering, has};
use crate::ir::VectorOp::*;
use crate::ir::generic::*;
use crate::ir::{Function, Inst, Kind, Lanes, Reg, VectorOperation};

/// For each byte of a shuffle or a truncation, its number among those of the two operands.
fn sources(function: &Function, inst: &Inst) -> [u8; 16] {
    match inst.vector_operation() {
        Some(VectorOperation { op: Truncate, lanes, .. }) => {
            let half = lanes.bytes() / 2;
            core::array::from_fn(|byte| (byte / half * lanes.bytes() + byte % half) as u8)
        }
        _ => function.constant_bytes(inst.slots[3]).unwrap_or_default().map(|number| number % 32),
    }
}

fn is_run(numbers: &[u8]) -> bool {
    numbers.windows(2).all(|pair| pair[0] + 1 == pair[1])
}

/// The truncation that the target has for these bytes, if they are the even lanes of a doubleword.
fn truncation(function: &Function, numbers: &[u8]) -> Option<VectorOperation> {
    let lanes = match *numbers {
        [first, ..] if !first.is_multiple_of(8) => return None,
        [a, b, c, d] if [b, c, d] == [a + 2, a + 4, a + 6] => Lanes::I16x8,
        [a, b, c, d] if [b, c, d] == [a + 1, a + 4, a + 5] => Lanes::I32x4,
        _ => return None,
    };
    Some(VectorOperation::new(Truncate, lanes)).filter(|&operation| has(function, operation))
}

/// The widest view in which a shuffle is cheap, given that of its operands. The first piece stands for
/// all, as compilers fill the lanes that they do not need with anything.
pub fn shuffled_view(function: &Function, inst: &Inst, operands: View) -> View {
    let numbers = sources(function, inst);
    if operands.bytes() == 8 && truncation(function, &numbers[..4]).is_some() {
        return View::new(4, Fill::Any);
    }
    let is_cheap =
        |&bytes: &usize| is_run(&numbers[..bytes]) && (bytes >= 4 || numbers[0].is_multiple_of(2));
    let widest = [8, 4, 2].into_iter().find(is_cheap).unwrap_or(1);
    if widest >= operands.bytes() { operands } else { View::new(widest, Fill::Any) }
}

impl Lowering<'_, '_, '_> {
    pub(super) fn fetch(&mut self, piece: Piece, inst: &Inst) -> Option<Reg> {
        let ([_, a, b, _], offset, view) = (inst.slots, piece.offset(), piece.view);
        let Some(operation @ VectorOperation { op, lanes, lane }) = inst.vector_operation() else {
            return match inst.opcode {
                G_LOAD => self.load(piece, piece.vector, offset),
                COPY => self.need(piece.of(a)),
                _ => {
                    let bits = if inst.opcode == G_CONSTANT {
                        inst.wide() >> (8 * (offset % 8))
                    } else {
                        0
                    };
                    let spare = 64 - 8 * view.bytes();
                    let is_unsigned = view.fill == Fill::Zeros;
                    let value = if is_unsigned {
                        ((bits << spare) as u64 >> spare) as i64
                    } else {
                        bits << spare >> spare
                    };
                    Some(self.out.constant(view.lanes().kind(), value))
                }
            };
        };
        let (size, start) = (lanes.bytes(), usize::from(lane) * lanes.bytes());
        match op {
            Splat if offset >= size.max(view.bytes()) => {
                self.need(Piece::new(piece.vector, offset % size.max(view.bytes()), view))
            }
            Splat if view.bytes() <= size => self.of_scalar(piece, a, offset),
            ReplaceLane if offset + view.bytes() <= start || start + size <= offset => {
                self.need(piece.of(a))
            }
            ReplaceLane if view.bytes() <= size => self.of_scalar(piece, b, offset - start),
            Splat | ReplaceLane => self.take_from_halves(piece),
            Shuffle | Truncate => self.shuffled(piece, inst),
            _ => self.extended(piece, operation, a),
        }
    }

    /// A piece that is the bytes from `offset` on of a value.
    fn of_scalar(&mut self, piece: Piece, scalar: Reg, offset: usize) -> Option<Reg> {
        if self.can_load_again(scalar, offset + piece.view.bytes()) {
            return self.load(piece, scalar, offset);
        }
        Some(self.extract(scalar, offset, piece.view))
    }

    fn shuffled(&mut self, piece: Piece, inst: &Inst) -> Option<Reg> {
        let (numbers, view, size) =
            (sources(self.out.function, inst), piece.view, piece.view.bytes());
        let numbers = numbers.get(piece.offset()..piece.offset() + size).unwrap_or(&[0]);
        let first = usize::from(numbers[0]);
        let at =
            |number: usize, view| Piece::new(inst.slots[1 + number / 16 % 2], number % 16, view);
        let has_whole = |number, bytes| self.note(at(number, view).vector).view.bytes() >= bytes;
        if is_run(numbers) && first.is_multiple_of(size) {
            self.need(at(first, view))
        } else if is_run(numbers)
            && size >= 4
            && has_whole(first, size)
            && has_whole(first + size, size)
        {
            let (whole, below) = (view.with_any_fill(), first % size);
            let (low, high) =
                (self.need(at(first - below, whole))?, self.need(at(first - below + size, whole))?);
            let low = self.out.with(G_LSHR, low, 8 * below as i32);
            let high = self.out.with(G_SHL, high, 8 * (size - below) as i32);
            let bits = self.out.binary(G_OR, high, low);
            Some(self.extract(bits, 0, view))
        } else if let Some(operation) =
            truncation(self.out.function, numbers).filter(|_| has_whole(first, 8))
        {
            let whole = self.need(at(first, View::new(8, Fill::Any)))?;
            let bits = self.operate(operation, Kind::I32, [whole; 2]);
            Some(self.extract(bits, 0, view))
        } else {
            self.take_from_halves(piece)
        }
    }

    fn extended(&mut self, piece: Piece, operation: VectorOperation, source: Reg) -> Option<Reg> {
        let (VectorOperation { op, lanes, .. }, view) = (operation, piece.view);
        let fill = if op.is_unsigned() { Fill::Zeros } else { Fill::Signs };
        let own = View::of(operation.result_lanes(), fill);
        let is_packable = has(self.out.function, operation) && self.note(source).view.bytes() >= 4;
        if view.bytes() > own.bytes() && is_packable {
            let whole = View::new(8, Fill::Any);
            let inst = Inst::new(operation.opcode(), [Reg::NONE, source], 0);
            return if view == whole {
                self.packed(piece, operation, &inst)
            } else {
                self.take_from_view(piece, whole)
            };
        } else if view.bytes() != own.bytes()
            || view.fill == Fill::Float
            || (view.fill, fill) == (Fill::Zeros, Fill::Signs)
        {
            return self.take_from_view(piece, own);
        }
        let offset = piece.offset() / 2 + 8 * usize::from(op.is_high());
        let lane = self.need(Piece::new(source, offset, View::of(lanes, fill)))?;
        Some(self.out.convert(
            if op.is_unsigned() { G_ZEXT } else { G_SEXT },
            own.lanes().kind(),
            lane,
        ))
    }
}
