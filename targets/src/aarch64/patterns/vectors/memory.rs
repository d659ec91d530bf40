//! Loads and stores of vectors and their lanes.
//!
//! `ld1` and `st1` on bytes need no alignment, even where it is strict, but they take no offset.

use super::super::super::formats::Addressing;
use super::super::super::instructions::*;
use super::super::super::shapes::Shape;
use super::super::memory::{advanced, base_and_offset};
use super::moves::{for_lanes, origin};
use super::{first, is_on_vector, plain, step};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{AlignmentHint, Inst, Lanes, Mark, Opcode, Reg, VectorOp, VectorOperation};
use thimble_core::target::pattern::Selection;

fn is_aligned(selection: &Selection, access: &Inst) -> bool {
    !selection.function.target.strict_alignment
        || access.alignment() >= selection.function.access_bytes(access)
}

/// Whether it is a doubleword that the legaliser has left to be moved as bytes.
fn is_loose_half(selection: &Selection, access: &Inst) -> bool {
    matches!(access.hint(), AlignmentHint::OfVector(_))
        && selection.function.access_bytes(access) == 8
        && !is_aligned(selection, access)
}

/// The vector and lane that the root stores, if it can do so directly.
fn stored_lane(selection: &Selection) -> Option<(Reg, usize)> {
    let (store, bytes) = (&selection.root, selection.function.access_bytes(&selection.root));
    let is_possible =
        store.opcode != G_LOAD && (is_aligned(selection, store) || is_loose_half(selection, store));
    origin(selection, bytes as usize, store.value()).filter(|_| is_possible)
}

pub fn is_wanted(selection: &Selection) -> bool {
    is_on_vector(selection)
        || is_loose_half(selection, &selection.root)
        || stored_lane(selection).is_some()
}

fn pointer(selection: &mut Selection, access: &Inst) -> Result<Reg, Failure> {
    match base_and_offset(selection, access) {
        (base, 0) if base.as_frame_object().is_none() => Ok(base),
        (base, offset_bytes) => advanced(selection, base, offset_bytes),
    }
}

/// An aligned access by the row for scaled offsets or its neighbour, which lacks only its value.
fn at_offset(selection: &mut Selection, access: &Inst, scaled: Opcode) -> Result<Inst, Failure> {
    let (base, offset_bytes) = base_and_offset(selection, access);
    Ok(match Addressing::for_offset(offset_bytes, selection.function.row(scaled).access_bytes) {
        _ if base.as_frame_object().is_some() => Inst::new(scaled, [Reg::NONE, base], offset_bytes),
        Some(form) => Inst::new(form.of(scaled), [Reg::NONE, base], offset_bytes),
        None => plain(scaled, [advanced(selection, base, offset_bytes)?]),
    })
}

fn whole(selection: &mut Selection, [scaled, as_bytes]: [Opcode; 2]) -> Result<(), Failure> {
    let access = selection.root;
    // `finalize` sees to the alignment of one in the frame.
    let is_in_frame = base_and_offset(selection, &access).0.as_frame_object().is_some();
    let mut inst = match is_in_frame || is_aligned(selection, &access) {
        true => at_offset(selection, &access, scaled)?,
        false => plain(as_bytes, [pointer(selection, &access)?]),
    };
    inst.set_value(access.value());
    selection.emit(inst)
}

fn lanes_of(selection: &Selection, doubleword: Reg) -> Lanes {
    if selection.function.kind_of(doubleword).is_float() { Lanes::F64x2 } else { Lanes::I64x2 }
}

pub fn load(selection: &mut Selection) -> Result<(), Failure> {
    let access = selection.root;
    if is_on_vector(selection) {
        return whole(selection, [LDRQui, LD1Onev16b]);
    }
    let (lanes, base) = (lanes_of(selection, access.value()), pointer(selection, &access)?);
    let vector = first(selection, plain(LD1Onev8b, [base]))?;
    selection.emit(Inst::new(
        for_lanes(UMOVw, lanes),
        [access.value(), vector],
        Shape::of(lanes).immediate(),
    ))
}

pub fn store(selection: &mut Selection) -> Result<(), Failure> {
    let access = selection.root;
    if is_on_vector(selection) {
        return whole(selection, [STRQui, ST1Onev16b]);
    }
    let lanes = Lanes::integers(selection.function.access_bytes(&access) as usize);
    let (vector, lane) = match stored_lane(selection) {
        Some((vector, 1)) if !is_aligned(selection, &access) => {
            (first(selection, step(DUPv, [vector], Shape::of(lanes).at(1)))?, 0)
        }
        Some(found) => found,
        None => (
            first(
                selection,
                plain(for_lanes(FMOVwv, lanes_of(selection, access.value())), [access.value()]),
            )?,
            0,
        ),
    };
    let mut inst = match (lanes, lane) {
        (Lanes::I32x4, 0) => at_offset(selection, &access, STRSvui)?,
        (Lanes::I64x2, 0) => plain(ST1Onev8b, [pointer(selection, &access)?]),
        _ => step(ST1lane, [pointer(selection, &access)?], Shape::of(lanes).at(lane)),
    };
    inst.set_value(vector);
    selection.emit(inst)
}

/// A splat or a replacement that loads its own lane, in place of the load right before it. `is_alone`
/// says that the lane is the first, with zeros above.
pub fn load_lane(
    selection: &mut Selection,
    operation: VectorOperation,
    [a, b]: [Reg; 2],
    is_alone: bool,
) -> Result<Option<Inst>, Failure> {
    let VectorOperation { op, lanes, lane } = operation;
    let value = if op == VectorOp::Splat { a } else { b };
    let is_candidate = |load: &&Inst| {
        matches!(load.opcode, G_LOAD | G_ZEXTLOAD8 | G_ZEXTLOAD16 | G_SEXTLOAD8 | G_SEXTLOAD16)
            && selection.directly_follows(load)
            && selection.has_one_use(value)
            && !load.is(Mark::VOLATILE)
            && selection.function.access_bytes(load) as usize == lanes.bytes()
    };
    let Some(&load) = selection.function.definition(value).filter(is_candidate) else {
        return Ok(None);
    };
    let (is_aligned, same) = (is_aligned(selection, &load), Shape::of(lanes));
    Ok(Some(match op {
        _ if is_alone && lanes.bytes() == 8 => plain(LD1Onev8b, [pointer(selection, &load)?]),
        _ if !is_aligned => return Ok(None),
        _ if is_alone => at_offset(selection, &load, LDRSvui)?,
        VectorOp::Splat => step(LD1Rv, [pointer(selection, &load)?], same),
        _ => step(LD1lane, [a, pointer(selection, &load)?], same.at(lane.into())),
    }))
}
