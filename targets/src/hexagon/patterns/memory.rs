//! Loads and stores: a base with any offset, or with a scaled index.

use super::super::forms::after;
use super::super::instructions::*;
use super::{finish, is_wide, sole_operands};
use crate::shared::{any, fits_signed};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Inst, Opcode, Part, Reg, flag};
use thimble_core::patterns;
use thimble_core::target::pattern::*;

macro_rules! accesses {
    (loads: $($load:ident),*; stores: $($store:ident),*) => {
        patterns! {
            $(
                $load ANY [field_is(0), shared(G_ADD, ANY), reg(A), reg(B), when(can_index)] => {indexed};
                $load ANY [op(G_ADD), reg(A), reg(B), when(can_index), when(base_is_pinned)] => {indexed};
                $load ANY [any_address(A, B, any)] => {at_offset};
            )*
            $(
                $store ANY [field_is(0), reg(C), shared(G_ADD, ANY), reg(A), reg(B), when(can_index)] => {indexed};
                $store ANY [reg(C), any_address(A, B, any)] => {at_offset};
            )*
        }
    };
}

pub const PATTERNS: &[Pattern] = accesses! {
    loads: G_LOAD, G_SEXTLOAD8, G_ZEXTLOAD8, G_SEXTLOAD16, G_ZEXTLOAD16, G_SEXTLOAD32, G_ZEXTLOAD32;
    stores: G_STORE, G_STORE8, G_STORE16, G_STORE32
};

fn access_bytes(selection: &Selection) -> u32 {
    selection.function.access_bytes(&selection.root)
}

/// The legaliser leaves an access of unknown alignment only if it is likely to be aligned.
fn needs_test(selection: &Selection) -> bool {
    selection.root.alignment() < access_bytes(selection)
}

fn can_index(selection: &Selection) -> bool {
    selection.function.constant_value(selection.register(B)).is_none() && !needs_test(selection)
}

/// Adding the offset to a pinned base can happen before the index is known, or outside a loop.
fn base_is_pinned(selection: &Selection) -> bool {
    selection.register(A).is_physical()
}

fn is_store(selection: &Selection) -> bool {
    row(selection.root.opcode).has(flag::STORES)
}

fn extends_sign(selection: &Selection) -> bool {
    matches!(selection.root.opcode, G_SEXTLOAD8 | G_SEXTLOAD16 | G_SEXTLOAD32)
}

/// Adds the access, given the rows that a byte's load and store have with these operands.
fn access(
    selection: &mut Selection,
    [load, store]: [Opcode; 2],
    address: &[Reg],
    immediate: i32,
) -> Result<(), Failure> {
    let (value, size) = (selection.root.value(), access_bytes(selection).ilog2() as u16);
    let is_partial = size < 3 && is_wide(selection, value);
    let [base, index] = [0, 1].map(|slot| address.get(slot).copied().unwrap_or(Reg::NONE));
    let mut inst = Inst::new(after(store, size), [value, base, index], immediate);
    if is_store(selection) {
        inst.slots[0] = value.with_part(if is_partial { Part::Low } else { Part::Whole });
        return selection.emit(inst);
    }
    // Bytes and halves have a signed row and an unsigned one.
    let signed = extends_sign(selection);
    inst.opcode = after(load, if size < 2 { 2 * size + u16::from(!signed) } else { size + 2 });
    if !is_partial {
        return selection.emit(inst);
    }
    let word = selection.define(inst.opcode, address, immediate)?;
    finish(selection, if signed { A2_sxtw } else { A4_combineir }, &[word], 0)
}

fn indexed(selection: &mut Selection) -> Result<(), Failure> {
    // Rust 1.95 on x86-64 miscompiles returning the registers and the count as one tuple.
    let (mut address, mut count) = ([selection.register(A), selection.register(B)], 0);
    for (base, scaled) in [(A, B), (B, A)] {
        if let Some([index, shift]) = sole_operands(selection, selection.register(scaled), G_SHL)
            && let Some(bits @ 0..4) = selection.function.constant_value(shift)
        {
            (address[0], address[1], count) = (selection.register(base), index, bits as i32);
            break;
        }
    }
    if selection.root.immediate != 0 {
        address[0] = selection.define(A2_addi, &address[..1], selection.root.immediate)?;
    }
    access(selection, [L4_loadrb_rr, S4_storerb_rr], &address, count)
}

fn at_offset(selection: &mut Selection) -> Result<(), Failure> {
    let (mut base, mut offset) = (selection.register(A), selection.number(B));
    let bytes = access_bytes(selection);
    if needs_test(selection) {
        // The test looks at the base alone.
        let is_object = base.as_frame_object().is_some();
        if is_object || offset & (bytes as i32 - 1) != 0 {
            let add = if is_object { PS_fi } else { A2_addi };
            base = selection.define(add, &[base], core::mem::take(&mut offset))?;
        }
        // Bytes need no test, so their rows are missing from the front.
        let rows = [Opcode(PS_loadrh_tested.0 - 2), Opcode(PS_storerh_tested.0 - 1)];
        return access(selection, rows, &[base], offset);
    }
    if is_store(selection)
        && bytes < 8
        && let Some(value) = selection.function.constant_value(selection.register(C))
        && let opcode = after(S4_storeirb_io, bytes.ilog2() as u16)
        && fits_signed(value as i32, 8)
        && layout(opcode).holds(offset)
    {
        return selection.emit(Inst::new(opcode, [base, Reg(value as u16)], offset));
    }
    access(selection, [L2_loadrb_io, S2_storerb_io], &[base], offset)
}
