//! Constant shifts, and the shifts and masks that together move one field of bits.

use super::super::formats::sized;
use super::super::instructions::{BFMWri, EXTRWrri, REVWr, SBFMWri, UBFMWri};
use super::{INTEGER, constant_in, sole_source};
use crate::shared::any;
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Inst, Opcode, Reg};
use thimble_core::patterns;
use thimble_core::target::pattern::*;

pub const PATTERNS: &[Pattern] = patterns! {
    G_SHL INTEGER [reg(A), constant(B, any)] => {unsigned};
    G_LSHR INTEGER [reg(A), constant(B, any)] => {unsigned};
    G_AND INTEGER [reg(A), constant(B, any), when(masks_a_shift)] => {unsigned};
    G_ASHR INTEGER [op(G_SHL), reg(A), constant(C, any), constant(B, any)]
        => {|selection| signed(selection, selection.number(C), selection.number(B))};
    G_ASHR INTEGER [reg(A), constant(B, any)] => {|s| signed(s, 0, s.number(B))};
    G_SEXT_INREG INTEGER [reg(A), any_field(B)] => {|s| signed(s, -s.number(B), -s.number(B))};
    G_ROTR INTEGER [reg(A), constant(B, any)] => {|s| extract(s, [A, A], s.number(B))};
    G_ROTL INTEGER [reg(A), constant(B, any)]
        => {|selection| extract(selection, [A, A], selection.number(B).wrapping_neg())};
    G_OR INTEGER [
        op(G_SHL), reg(A), constant(E, any), op(G_LSHR), reg(C), constant(B, any), when(fills_width)
    ] => {|selection| extract(selection, [A, C], selection.number(B))};
    G_OR INTEGER [op(G_AND), reg(A), constant(C, any), reg(B), when(|s| insertion(s).is_some())]
        => {insert};
    G_OR INTEGER [reg(A), reg(B), when(|selection| swapped(selection).is_some())] => {swap};
};

fn width(selection: &Selection) -> u32 {
    selection.function.kind_of(selection.root.result()).bits()
}

/// A register rotated right, of which only the bits in `mask` are kept.
#[derive(Clone, Copy)]
struct Field {
    register: Reg,
    rotation: u32,
    mask: u64,
}

impl Field {
    /// What a constant shift, rotation or mask does.
    fn of(selection: &Selection, inst: &Inst) -> Option<Self> {
        if !matches!(inst.opcode, G_SHL | G_LSHR | G_ROTL | G_ROTR | G_AND) {
            return None;
        }
        let (top, constant) = (width(selection) - 1, constant_in(selection, inst.right())?);
        let (ones, amount) = (u64::MAX >> (63 - top), constant as u32 & top);
        let (rotation, mask) = match inst.opcode {
            G_SHL => (amount.wrapping_neg() & top, ones << amount),
            G_LSHR => (amount, ones >> amount),
            G_ROTL => (amount.wrapping_neg() & top, ones),
            G_ROTR => (amount, ones),
            _ => (0, constant as u64),
        };
        Some(Self { register: inst.left(), rotation, mask: mask & ones })
    }

    /// The same as `after_source`, if one instruction can do it.
    fn through(self, selection: &Selection) -> Option<Self> {
        self.after_source(selection).filter(|both| both.top_bit(width(selection)).is_some())
    }

    /// This applied to the result of its register's definition.
    fn after_source(self, selection: &Selection) -> Option<Self> {
        let inner = Self::of(selection, &sole_source(selection, self.register)?)?;
        let width = width(selection);
        let moved = match width {
            32 => (inner.mask as u32).rotate_right(self.rotation).into(),
            _ => inner.mask.rotate_right(self.rotation),
        };
        let rotation = (inner.rotation + self.rotation) & (width - 1);
        Some(Self { register: inner.register, rotation, mask: moved & self.mask })
    }

    /// The field's highest bit in the source, if it starts at bit 0 of the source or of the result.
    fn top_bit(self, width: u32) -> Option<Reg> {
        let start = self.mask.trailing_zeros();
        let run = self.mask.checked_shr(start).filter(|run| run & run.wrapping_add(1) == 0)?;
        let from = (start + self.rotation) & (width - 1);
        let top = from + run.trailing_ones() - 1;
        ((start == 0 || from == 0) && top < width).then_some(Reg(top as u16))
    }
}

fn combined(selection: &Selection) -> Option<Field> {
    Field::of(selection, &selection.root)?.through(selection)
}

fn masks_a_shift(selection: &Selection) -> bool {
    combined(selection).is_some()
}

fn emit(
    selection: &mut Selection,
    row: Opcode,
    uses: [Reg; 3],
    rotation: u32,
) -> Result<(), Failure> {
    let width = width(selection);
    let slots = [selection.register(D), uses[0], uses[1], uses[2]];
    selection.emit(Inst::new(sized(row, width == 64), slots, (rotation & (width - 1)) as i32))
}

fn unsigned(selection: &mut Selection) -> Result<(), Failure> {
    let field = combined(selection).or_else(|| Field::of(selection, &selection.root));
    let field = field.ok_or(Failure::INTERNAL)?;
    let top_bit = field.top_bit(width(selection)).ok_or(Failure::INTERNAL)?;
    emit(selection, UBFMWri, [field.register, top_bit, Reg::NONE], field.rotation)
}

/// `A` shifted left, and then right with its sign.
fn signed(selection: &mut Selection, left: i32, right: i32) -> Result<(), Failure> {
    let top_bit = Reg((!left as u32 & (width(selection) - 1)) as u16);
    let uses = [selection.register(A), top_bit, Reg::NONE];
    emit(selection, SBFMWri, uses, right.wrapping_sub(left) as u32)
}

fn fills_width(selection: &Selection) -> bool {
    let top = width(selection) as i32 - 1;
    (selection.number(E) & top) + (selection.number(B) & top) == top + 1
}

fn extract(selection: &mut Selection, [high, low]: [Source; 2], from: i32) -> Result<(), Failure> {
    let uses = [selection.register(high), selection.register(low), Reg::NONE];
    emit(selection, EXTRWrri, uses, from as u32)
}

/// The field `B` and its top bit, if the root's other side clears exactly the room for it.
fn insertion(selection: &Selection) -> Option<(Field, Reg)> {
    let [_, left, right, _] = selection.root.slots;
    let inserted = selection.register(B);
    let cleared = sole_source(selection, if inserted == right { left } else { right })?;
    let kept = Field::of(selection, &cleared)?.mask;
    let field = Field::of(selection, &sole_source(selection, inserted)?)?;
    let field = field.through(selection).unwrap_or(field);
    let width = width(selection);
    let top_bit = field.top_bit(width)?;
    (kept ^ field.mask == u64::MAX >> (64 - width)).then_some((field, top_bit))
}

fn insert(selection: &mut Selection) -> Result<(), Failure> {
    let (field, top_bit) = insertion(selection).ok_or(Failure::INTERNAL)?;
    emit(selection, BFMWri, [selection.register(A), field.register, top_bit], field.rotation)
}

/// The register whose bytes the root reverses, in whatever order it shifts, masks and joins them.
fn swapped(selection: &Selection) -> Option<Reg> {
    let width = width(selection);
    let ones = u64::MAX >> (64 - width);
    let mut pending = heapless::Vec::<Reg, 8>::from_slice(&selection.root.slots[1..3]).ok()?;
    let (mut origin, mut covered) = (None, 0);
    while let Some(register) = pending.pop() {
        let inst = sole_source(selection, register)?;
        if inst.opcode == G_OR {
            pending.extend_from_slice(&inst.slots[1..3]).ok()?;
            continue;
        }
        let outer = Field::of(selection, &inst)?;
        let field = outer.after_source(selection).unwrap_or(outer);
        // A rotation brings two bytes to their places, half the width apart.
        let twice = (width - 8).wrapping_sub(field.rotation) % width;
        let placed =
            if twice.is_multiple_of(16) { (0xff << (width / 2) | 0xff) << (twice / 2) } else { 0 };
        if field.mask & !placed != 0 || *origin.get_or_insert(field.register) != field.register {
            return None;
        }
        covered |= field.mask;
    }
    origin.filter(|_| covered == ones)
}

fn swap(selection: &mut Selection) -> Result<(), Failure> {
    let origin = swapped(selection).ok_or(Failure::INTERNAL)?;
    emit(selection, REVWr, [origin, Reg::NONE, Reg::NONE], 0)
}
