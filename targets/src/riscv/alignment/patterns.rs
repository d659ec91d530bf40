//! Selects the accesses that are not known to be aligned.

use crate::riscv::features::MISALIGNED_HANDLER;
use crate::riscv::instructions::*;
use crate::riscv::patterns::integer::SIMM12;
use crate::riscv::registers::{ROUTINE_ADDRESS, ROUTINE_VALUE, routine_operands};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{AlignmentHint, Inst, Kind, flag, linked};
use thimble_core::patterns;
use thimble_core::target::pattern::*;

fn is_unlikely(selection: &Selection) -> bool {
    selection.root.hint() == AlignmentHint::Unlikely
}

fn is_doubtful(selection: &Selection) -> bool {
    let (function, root) = (&*selection.function, &selection.root);
    function.target.strict_alignment
        && root.alignment() < function.access_bytes(root)
        && (function.target.features & MISALIGNED_HANDLER == 0 || is_unlikely(selection))
}

/// Calls a shared routine, which moves a whole register or a sign-extended word.
fn shared(selection: &mut Selection) -> Result<(), Failure> {
    let (opcode, mut value) = (selection.root.opcode, selection.root.value());
    let (kind, loads) =
        (selection.function.kind_of(value), selection.function.row(opcode).has(flag::LOADS));
    let is_double = selection.function.access_bytes(&selection.root) == 8;
    let row = [[SharedSW, SharedLW], [SharedSD, SharedLD]][usize::from(is_double)];
    let address = selection.define(ADDI, &[selection.register(A)], selection.number(B))?;
    if !loads {
        if kind.is_float() {
            value = selection.define(in_precision(FMV_X_W, kind), &[value], 0)?;
        }
        selection.emit(Inst::new(COPY, [ROUTINE_VALUE, value], 0))?;
    }
    selection.emit(Inst::new(COPY, [ROUTINE_ADDRESS, address], 0))?;
    selection.emit(Inst::new(row[usize::from(loads)], routine_operands(loads), 0))?;
    match opcode {
        G_ZEXTLOAD32 => {
            let raised = selection.define(SLLI, &[ROUTINE_VALUE], 32)?;
            selection.emit(Inst::new(SRLI, [value, raised], 32))
        }
        _ if !loads => Ok(()),
        _ => {
            let copy = if kind.is_float() { in_precision(FMV_W_X, kind) } else { COPY };
            selection.emit(Inst::new(copy, [value, ROUTINE_VALUE], 0))
        }
    }
}

fn tested(selection: &mut Selection) -> Result<(), Failure> {
    if is_unlikely(selection) {
        return shared(selection);
    }
    let value = selection.root.value();
    let opcode = match (selection.root.opcode, selection.function.kind_of(value).machine()) {
        (G_SEXTLOAD16, _) => TestedLH,
        (G_ZEXTLOAD16, _) => TestedLHU,
        (G_SEXTLOAD32, _) | (G_LOAD, Kind::I32) => TestedLW,
        (G_ZEXTLOAD32, _) => TestedLWU,
        (G_LOAD, Kind::I64) => TestedLD,
        (G_LOAD, Kind::F32) => TestedFLW,
        (G_LOAD, _) => TestedFLD,
        (G_STORE16, _) => TestedSH,
        (G_STORE32, _) | (_, Kind::I32) => TestedSW,
        (_, Kind::I64) => TestedSD,
        (_, Kind::F32) => TestedFSW,
        _ => TestedFSD,
    };
    let (mut base, mut offset) = (selection.register(A), selection.number(B));
    // A far frame object takes the scratch register, which the test needs.
    if base.as_frame_object().is_some() {
        base = selection.define(ADDI, &[base], core::mem::take(&mut offset))?;
    }
    selection.emit(Inst::new(opcode, [value, base], offset))
}

/// Only a sandbox's accesses are likely to be aligned.
pub const TESTED: &[Pattern] = if linked::CONVENTIONS { PATTERNS } else { &[] };

const PATTERNS: &[Pattern] = patterns! {
    G_LOAD ANY [when(is_doubtful), any_address(A, B, SIMM12)] if HINTED => {tested};
    G_SEXTLOAD16 ANY [when(is_doubtful), any_address(A, B, SIMM12)] if HINTED => {tested};
    G_ZEXTLOAD16 ANY [when(is_doubtful), any_address(A, B, SIMM12)] if HINTED => {tested};
    G_SEXTLOAD32 ANY [when(is_doubtful), any_address(A, B, SIMM12)] if HINTED => {tested};
    G_ZEXTLOAD32 ANY [when(is_doubtful), any_address(A, B, SIMM12)] if HINTED => {tested};
    G_STORE ANY [when(is_doubtful), reg(C), any_address(A, B, SIMM12)] if HINTED => {tested};
    G_STORE16 ANY [when(is_doubtful), reg(C), any_address(A, B, SIMM12)] if HINTED => {tested};
    G_STORE32 ANY [when(is_doubtful), reg(C), any_address(A, B, SIMM12)] if HINTED => {tested};
};
