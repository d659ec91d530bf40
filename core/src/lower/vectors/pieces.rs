//! Pieces of vectors: how one is asked for, where it goes, and how it comes from other pieces.

use super::survey::Way;
use super::{Lowering, Moment};
use crate::arena::Exhausted;
use crate::ir::generic::*;
use crate::ir::{Block, Inst, InstId, Kind, Lanes, Reg, VectorOp, VectorOperation};

/// What the rest of a piece's register holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Any,
    Zeros,
    Signs,
    /// There is no rest, and the register is a float's.
    Float,
}

/// The size of a piece, and how it lies in its register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct View {
    bytes: u8,
    pub fill: Fill,
}

impl View {
    pub const fn new(bytes: usize, fill: Fill) -> Self {
        let is_full = bytes >= 4 && !matches!(fill, Fill::Float);
        Self { bytes: bytes as u8, fill: if is_full { Fill::Any } else { fill } }
    }

    /// One lane.
    pub const fn of(lanes: Lanes, fill: Fill) -> Self {
        Self::new(lanes.bytes(), if lanes.is_float() { Fill::Float } else { fill })
    }

    pub const fn bytes(self) -> usize {
        self.bytes as usize
    }

    pub const fn lanes(self) -> Lanes {
        match (self.fill, self.bytes) {
            (Fill::Float, 4) => Lanes::F32x4,
            (Fill::Float, _) => Lanes::F64x2,
            _ => Lanes::integers(self.bytes()),
        }
    }

    pub const fn with_any_fill(self) -> Self {
        Self::new(self.bytes(), Fill::Any)
    }

    /// The narrower. A lane that is wider than a word stays whole.
    pub fn at_most(self, other: Self) -> Self {
        if self.bytes <= other.bytes || self.fill == Fill::Float { self } else { other }
    }
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub vector: Reg,
    /// A multiple of its size.
    offset: u8,
    pub view: View,
}

impl Piece {
    pub const NONE: Self = Self::new(Reg::NONE, 0, View::new(0, Fill::Any));

    pub const fn new(vector: Reg, offset: usize, view: View) -> Self {
        Self { vector, offset: offset as u8, view }
    }

    pub const fn offset(self) -> usize {
        self.offset as usize
    }

    /// The same bytes of another vector.
    pub const fn of(self, vector: Reg) -> Self {
        Self { vector, ..self }
    }

    /// The piece with this view that holds its first byte.
    pub const fn seen_as(self, view: View) -> Self {
        Self::new(self.vector, self.offset() / view.bytes() * view.bytes(), view)
    }
}

/// A piece that is in a register.
#[derive(Clone, Copy)]
pub struct Made {
    offset: u8,
    view: View,
    /// It is a phi, whose inputs are still the whole vectors.
    is_open: bool,
    value: Reg,
    /// The one that was made before it, of the same vector.
    earlier: u16,
}

impl Lowering<'_, '_, '_> {
    fn find(&self, piece: Piece) -> Option<Reg> {
        let mut index = self.note(piece.vector).latest;
        while let Some(made) = self.made.get(usize::from(index)) {
            let serves = made.view == piece.view
                || (piece.view.fill == Fill::Any
                    && made.view.bytes == piece.view.bytes
                    && made.view.fill != Fill::Float);
            if made.offset == piece.offset && serves {
                return Some(made.value);
            }
            index = made.earlier;
        }
        None
    }

    fn remember(&mut self, piece: Piece, value: Reg) {
        let Piece { vector, offset, view } = piece;
        let is_vector = |register| self.out.function.kind_of(register).is_vector();
        let is_open = self.out.defined_by(vector, PHI).is_some()
            && self
                .out
                .defined_by(value, PHI)
                .is_some_and(|phi| self.out.function.uses(phi).any(is_vector))
            && view == self.note(vector).view;
        match self.made.push(Made {
            offset,
            view,
            is_open,
            value,
            earlier: self.note(vector).latest,
        }) {
            Ok(index) => self.notes[vector].latest = index as u16,
            Err(full) => self.out.fail(full.into()),
        }
    }

    /// For the making of another piece, which asks for all that it needs before it writes anything.
    /// If this one is missing, it is made, and that attempt is repeated.
    pub(super) fn need(&mut self, piece: Piece) -> Option<Reg> {
        self.missing = piece;
        self.find(piece)
    }

    /// For a sink, after which the inserter stands before it.
    pub(super) fn demand(&mut self, piece: Piece) -> Reg {
        let mut pushed = self.wanted.push(piece);
        while let Some(&top) = self.wanted.last() {
            if pushed.is_err() || self.out.status().is_err() {
                self.out.fail(Exhausted.into());
                self.wanted.clear();
                break;
            }
            self.place(top.vector);
            if self.find(top).is_none() {
                let Some(value) = self.make(top) else {
                    pushed = self.wanted.push(self.missing);
                    continue;
                };
                self.remember(top, value);
            }
            self.wanted.pop();
        }
        (self.out.before, self.moment) = (self.sink.0, Some(self.sink.1));
        self.find(piece).unwrap_or_else(|| {
            self.out.fail(Exhausted.into());
            Reg::NONE
        })
    }

    /// Moves the inserter as late as it can go in a vector's own block. Every reader comes after that,
    /// and so does every piece that was made earlier.
    fn place(&mut self, vector: Reg) {
        let (function, (sink, now)) = (&*self.out.function, self.sink);
        let block = self.note(vector).defined.block;
        let definition = function.registers.get(vector.index()).map_or(sink, |row| row.definition);
        (self.out.before, self.moment) = if block == now.block || block == Block::NONE {
            (sink, Some(now))
        } else if block < now.block {
            (function.first_terminator(block), Some(Moment { block, writes: self.writes[block] }))
        } else {
            (self.after(definition, block), None)
        };
    }

    /// The first of the original instructions after one, but for phis.
    fn after(&self, mut id: InstId, block: Block) -> InstId {
        let function = &*self.out.function;
        let is_new = |id: InstId| {
            let inst = &function[id];
            inst.opcode == PHI
                || function
                    .def_slots(inst)
                    .iter()
                    .any(|it| it.is_virtual() && it.index() >= self.notes.len())
        };
        id = function[id].next();
        while id != function.end(block) && is_new(id) {
            id = function[id].next();
        }
        id
    }

    /// Gives a piece the value that a sink has found for it.
    pub(super) fn supply(&mut self, piece: Piece, value: Reg) {
        match self.find(piece) {
            Some(promised) => _ = self.out.copy(promised, value),
            None => self.remember(piece, value),
        }
    }

    fn make(&mut self, piece: Piece) -> Option<Reg> {
        let (note, view) = (self.note(piece.vector), piece.view);
        let Some(inst) = self.out.function.definition(piece.vector).map(Inst::detached) else {
            return Some(self.out.constant(view.lanes().kind(), 0));
        };
        match (note.way, inst.vector_operation()) {
            (Way::Fetched, _) => self.fetch(piece, &inst),
            (Way::Kept, _) => {
                let is_unsigned = view.fill == Fill::Zeros;
                let op =
                    if is_unsigned { VectorOp::ExtractLaneUnsigned } else { VectorOp::ExtractLane };
                let operation =
                    VectorOperation::new(op, view.lanes()).at(piece.offset() / view.bytes());
                Some(self.operate(operation, view.lanes().kind(), [piece.vector, Reg::NONE]))
            }
            _ if view != note.view => self.take_from_view(piece, note.view),
            // Its block comes later, and then defines this register.
            (Way::Called, _) => Some(self.out.register(view.lanes().kind())),
            (_, None) => Some(self.open_phi(piece, &inst)),
            (_, Some(operation)) if operation.op.is_bitwise() => {
                self.bitwise(piece, operation.op, &inst)
            }
            (Way::Computed, Some(operation)) => self.lane(piece, operation, &inst),
            (Way::InWords, Some(operation)) => self.trick(piece, operation, &inst),
            (Way::Packed, Some(operation)) => self.packed(piece, operation, &inst),
        }
    }

    pub(super) fn operate(
        &mut self,
        operation: VectorOperation,
        kind: Kind,
        [a, b]: [Reg; 2],
    ) -> Reg {
        self.out.define(operation.opcode(), kind, a, b, operation.immediate())
    }

    /// Makes a piece from those that its vector has in another view.
    pub(super) fn take_from_view(&mut self, piece: Piece, own: View) -> Option<Reg> {
        if piece.view.bytes > own.bytes {
            return self.take_from_halves(piece);
        }
        // The lanes of a doubleword share the work of taking it apart.
        let outer =
            if own.bytes == 8 && piece.view.bytes < 4 { View::new(4, Fill::Any) } else { own };
        let outer = piece.seen_as(outer);
        let value = self.need(outer)?;
        Some(self.extract(value, piece.offset() - outer.offset(), piece.view))
    }

    pub(super) fn take_from_halves(&mut self, piece: Piece) -> Option<Reg> {
        let (half, fill) = (piece.view.bytes() / 2, piece.view.fill);
        let part =
            |offset, fill| Piece::new(piece.vector, piece.offset() + offset, View::new(half, fill));
        let low = self.need(part(0, Fill::Zeros))?;
        let high = self.need(part(half, if fill == Fill::Float { Fill::Any } else { fill }))?;
        let bits = match (half, self.out.value(low), self.out.value(high)) {
            (4, Some(low), Some(high)) => {
                self.out.constant(Kind::I64, high << 32 | i64::from(low as u32))
            }
            (4, _, Some(0)) => self.out.unary(G_ZEXT, Kind::I64, low, 0),
            (4, ..) => self.out.define(G_MERGE_VALUES, Kind::I64, low, high, 0),
            _ => {
                let raised = self.out.with(G_SHL, high, 8 * half as i32);
                self.out.binary(G_OR, raised, low)
            }
        };
        Some(self.out.convert(G_BITCAST, piece.view.lanes().kind(), bits))
    }

    /// The bytes from `offset` on of a value that is no vector.
    pub(super) fn extract(&mut self, value: Reg, offset: usize, view: View) -> Reg {
        let (out, kind, bits) = (&mut self.out, view.lanes().kind(), 8 * view.bytes() as i32);
        if let Some(constant) = out.value(value) {
            let raised = constant >> (8 * offset) << (64 - bits);
            let is_unsigned = view.fill == Fill::Zeros;
            return out.constant(
                kind,
                if is_unsigned {
                    (raised as u64 >> (64 - bits)) as i64
                } else {
                    raised >> (64 - bits)
                },
            );
        } else if out.kind(value).bytes() as usize == view.bytes() {
            return out.convert(G_BITCAST, kind, value);
        }
        let mut word = out.convert(G_BITCAST, out.kind(value).integer(), value);
        if out.kind(word) == Kind::I64 {
            let (opcode, start) = if offset < 4 { (G_TRUNC, 0) } else { (G_EXTRACT, 32) };
            word = out.unary(opcode, Kind::I32, word, start);
        }
        let below = 8 * (offset % 4) as i32;
        match view.fill {
            Fill::Float => out.convert(G_BITCAST, kind, word),
            Fill::Signs if below == 0 => out.unary(G_SEXT_INREG, kind, word, bits),
            Fill::Signs => {
                let raised = out.with(G_SHL, word, 32 - bits - below);
                out.with(G_ASHR, raised, 32 - bits)
            }
            Fill::Zeros if below + bits < 32 => {
                let lowered = out.with(G_LSHR, word, below);
                out.with(G_AND, lowered, (1 << bits) - 1)
            }
            _ => out.with(G_LSHR, word, below),
        }
    }

    fn open_phi(&mut self, piece: Piece, phi: &Inst) -> Reg {
        let (value, start) =
            (self.out.register(piece.view.lanes().kind()), self.out.function.pool.len());
        for index in phi.list_range() {
            if let Err(failure) = self.out.function.push_entry(self.out.function.pool[index]) {
                self.out.fail(failure);
            }
        }
        let before = self.out.function.registers[piece.vector].definition;
        self.out.insert_before(
            before,
            &Inst::new(PHI, [value], 0).with_list(start, phi.list_range().len()),
        );
        value
    }

    /// Gives each phi of pieces its inputs, which may open more.
    pub(super) fn complete_phis(&mut self) {
        self.sink = (InstId::NONE, Moment { block: Block::NONE, writes: 0 });
        let mut next = 0;
        while let Some(&Made { offset, view, is_open, value, .. }) = self.made.get(next) {
            let phi = self.out.function.definition(value).filter(|_| is_open);
            for index in phi.map_or(0..0, Inst::list_range) {
                let vector = self.out.function.pool[index].register;
                self.out.function.pool[index].register =
                    self.demand(Piece { vector, offset, view });
            }
            next += 1;
        }
    }
}
