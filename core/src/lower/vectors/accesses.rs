//! Loads and stores of pieces.

use super::pieces::{Fill, Piece, View};
use super::{Lowering, keeps_vectors, word_bytes};
use crate::ir::generic::*;
use crate::ir::{AlignmentHint, Function, Inst, Mark, Reg, flag};
use crate::machine::DoubtfulAccesses;
use crate::machine::definition::Group;

/// A region with fewer rows has no room to move a vector byte by byte.
const FEWEST_ROWS_FOR_BYTES: usize = 256;

fn is_cramped(function: &Function) -> bool {
    function.instruction_capacity() < FEWEST_ROWS_FOR_BYTES
}

fn likely_alignment(function: &Function, access: &Inst) -> u32 {
    match access.hint() {
        _ if !function.target.strict_alignment => 16,
        AlignmentHint::Likely(bytes) | AlignmentHint::OfVector(bytes) => {
            access.alignment().max(bytes.into())
        }
        _ => access.alignment(),
    }
}

/// The widest pieces in which an access is likely to move as they are.
pub fn widest_view(function: &Function, access: &Inst) -> View {
    let is_whole = function.target.vectors.unit().is_some()
        || is_cramped(function)
        || access.hint() == AlignmentHint::Unlikely;
    let likely = if is_whole { 16 } else { likely_alignment(function, access) };
    View::new(word_bytes(function).min(likely as usize), Fill::Any)
}

/// Gives an access what is known and hoped of its address, which is `offset` into that of `whole`.
pub fn align(function: &Function, access: &mut Inst, whole: &Inst, offset: usize, bytes: u32) {
    let at_offset = |alignment: u32| 1 << (alignment | offset as u32 | bytes).trailing_zeros();
    let (known, likely): (u32, u32) =
        (at_offset(whole.alignment()), at_offset(likely_alignment(function, whole)));
    let target = function.target;
    let has_routines = target.machine.doubtful_accesses == DoubtfulAccesses::TestedOrShared;
    access.set_alignment(known);
    access.set_hint(match whole.hint() {
        _ if known == bytes || !target.strict_alignment => AlignmentHint::None,
        _ if is_cramped(function) && likely < bytes && !keeps_vectors(function) => {
            match has_routines {
                true => AlignmentHint::Unlikely,
                false => AlignmentHint::Likely(bytes as u16),
            }
        }
        _ if target.vectors.unit().is_some() && bytes >= 4 => {
            AlignmentHint::OfVector(likely as u16)
        }
        AlignmentHint::Likely(_) | AlignmentHint::OfVector(_) => {
            AlignmentHint::Likely(likely as u16)
        }
        hint => hint,
    });
}

impl Lowering<'_, '_, '_> {
    /// Whether a value's first `bytes` are those of a load that may be repeated.
    pub(super) fn can_load_again(&self, scalar: Reg, bytes: usize) -> bool {
        let function = &*self.out.function;
        function.definition(scalar).is_some_and(|inst| {
            inst.opcode.is_in(Group::Access)
                && function.row(inst.opcode).has(flag::LOADS)
                && !inst.is(Mark::VOLATILE)
                && bytes <= function.access_bytes(inst) as usize
                && scalar.index() < self.notes.len()
        })
    }

    /// Loads a piece that lies `offset` bytes into what an earlier load gave.
    pub(super) fn load(&mut self, piece: Piece, loaded: Reg, offset: usize) -> Option<Reg> {
        let function = &*self.out.function;
        let (id, view) = (function.registers[loaded].definition, piece.view);
        let whole = function[id].detached();
        let size = function.access_bytes(&whole);
        // One load of two words takes one slot, and has a way to any address.
        if view.bytes() == 4 && size >= 8 && function.target.vectors.reaches_anywhere(8, true) {
            return self.take_from_view(piece, View::new(8, Fill::Any));
        }
        if self.moment != Some(self.note(loaded).defined) {
            self.out.before = id;
        }
        Some(self.load_at(&whole, offset, view))
    }

    pub(super) fn load_at(&mut self, whole: &Inst, offset: usize, view: View) -> Reg {
        let opcode = match (view.bytes(), view.fill) {
            (1, Fill::Signs) => G_SEXTLOAD8,
            (1, _) => G_ZEXTLOAD8,
            (2, Fill::Signs) => G_SEXTLOAD16,
            (2, _) => G_ZEXTLOAD16,
            _ => G_LOAD,
        };
        let value = self.out.register(view.lanes().kind());
        self.access(Inst::new(opcode, [value], 0), whole, offset, view);
        value
    }

    fn access(&mut self, mut access: Inst, whole: &Inst, offset: usize, view: View) {
        let (mut base, mut start) = (whole.base(), whole.immediate);
        if start > i32::MAX - 16 && base.as_frame_object().is_none() {
            base = self.out.with(G_ADD, base, core::mem::take(&mut start));
        }
        access.set_base(base);
        (access.immediate, access.marks) =
            (start.wrapping_add(offset as i32), whole.marks & !Mark::OPERANDS);
        align(self.out.function, &mut access, whole, offset, view.bytes() as u32);
        self.out.insert(access);
    }

    /// Writes a store of a vector's bytes from `start` on. All are fetched first, as the store may
    /// overwrite where they come from.
    pub(super) fn store(&mut self, store: &Inst, vector: Reg, start: usize, bytes: usize) {
        let function = &*self.out.function;
        let (own, word) = (self.note(vector).view, View::new(word_bytes(function), Fill::Any));
        let mut view = if own.fill == Fill::Float { own } else { own.with_any_fill() };
        if (function.target.vectors.unit().is_some() && view.bytes() == 4)
            || store.is(Mark::VOLATILE)
        {
            view = word;
        } else if own.fill != Fill::Float && self.note(vector).way == super::Way::Fetched {
            view = view.at_most(widest_view(function, store));
        }
        if view.bytes() > bytes {
            view = View::new(bytes, Fill::Any);
        }
        let offsets = (0..bytes).step_by(view.bytes());
        for offset in offsets.clone() {
            self.demand(Piece::new(vector, start + offset, view));
        }
        for offset in offsets {
            let value = self.demand(Piece::new(vector, start + offset, view));
            self.store_at(store, offset, value, view);
        }
    }

    pub(super) fn store_at(&mut self, whole: &Inst, offset: usize, value: Reg, view: View) {
        let opcode = [G_STORE8, G_STORE16, G_STORE][view.bytes().min(3) - 1];
        self.access(Inst::new(opcode, [value], 0), whole, offset, view);
    }
}
