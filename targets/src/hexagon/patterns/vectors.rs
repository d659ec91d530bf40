//! The operations on the lanes of a pair, and loads of a pair from any address.

use super::super::forms::after;
use super::super::instructions::*;
use super::{build_constant, finish};
use crate::shared::any;
use thimble_core::error::Failure;
use thimble_core::ir::VectorOp::*;
use thimble_core::ir::generic::*;
use thimble_core::ir::{
    AlignmentHint, ClassId, Inst, Lanes, Opcode, Part, Reg, VectorOperation, linked,
};
use thimble_core::patterns;
use thimble_core::target::VectorUnit;
use thimble_core::target::pattern::*;

pub static VECTOR_UNIT: VectorUnit = VectorUnit { class: ClassId::NONE, has };

pub const PATTERNS: &[Pattern] = only_if(
    linked::VECTORS,
    patterns! {
        G_LOAD I64 [any_address(A, B, any), when(may_straddle)] => {load_anywhere};
        G_VECTOR_UNARY ANY [reg(A)] => {select};
        G_VECTOR_BINARY ANY [reg(A), reg(B)] => {select};
        G_XOR I64 [op(G_AND), op(G_XOR), reg(A), reg(B), reg(C), reg(B), when(is_compare)] => {choose};
    },
);

/// The one instruction that does an operation on the same operands.
fn row_for(VectorOperation { op, lanes, .. }: VectorOperation) -> Option<Opcode> {
    let size = [Lanes::I8x16, Lanes::I16x8, Lanes::I32x4].iter().position(|&it| it == lanes)?;
    let sized = |first| Some(after(first, size as u16));
    let one_of = |rows: &[Option<Opcode>]| *rows.get(size)?;
    match op.low() {
        Add => sized(A2_vaddub),
        Sub => sized(A2_vsubub),
        Min => sized(A2_vminb),
        MinUnsigned => sized(A2_vminub),
        Max => sized(A2_vmaxb),
        MaxUnsigned => sized(A2_vmaxub),
        AddSaturating => one_of(&[None, Some(A2_vaddhs), Some(A2_vaddws)]),
        SubSaturating => one_of(&[None, Some(A2_vsubhs), Some(A2_vsubws)]),
        AddSaturatingUnsigned => one_of(&[Some(A2_vaddubs), Some(A2_vadduhs)]),
        SubSaturatingUnsigned => one_of(&[Some(A2_vsububs), Some(A2_vsubuhs)]),
        AverageUnsigned => one_of(&[Some(A2_vavgubr), Some(A2_vavguhr)]),
        Abs => one_of(&[None, Some(A2_vabsh), Some(A2_vabsw)]),
        Distance => one_of(&[None, Some(M2_vabsdiffh), Some(M2_vabsdiffw)]),
        ExtendLow => one_of(&[Some(S2_vsxtbh), Some(S2_vsxthw)]),
        ExtendLowUnsigned => one_of(&[Some(S2_vzxtbh), Some(S2_vzxthw)]),
        Narrow => one_of(&[None, Some(S2_vsathb), Some(S2_vsatwh)]),
        NarrowUnsigned => one_of(&[None, Some(S2_vsathub), Some(S2_vsatwuh)]),
        Truncate => one_of(&[None, Some(S2_vtrunehb)]),
        WideningMulLow => one_of(&[None, Some(M2_vmpy2s_s0)]),
        WideningMulLowUnsigned => one_of(&[Some(M5_vmpybuu)]),
        _ => None,
    }
}

fn has(operation: VectorOperation) -> bool {
    let VectorOperation { op, lanes, .. } = operation;
    let is_in_steps = match lanes {
        Lanes::I8x16 => matches!(op.low(), DistanceUnsigned | WideningMulLow | SumUnsigned),
        Lanes::I16x8 => matches!(
            op,
            DistanceUnsigned
                | Mul
                | MulQ15
                | Dot
                | AddPairs
                | Sum
                | SumUnsigned
                | ShiftLeft
                | ShiftRight
                | ShiftRightUnsigned
        ),
        Lanes::I32x4 => matches!(op, Truncate | ShiftLeft | ShiftRight | ShiftRightUnsigned),
        _ => return false,
    };
    is_in_steps || op == Negate || op.is_compare() || row_for(operation).is_some()
}

fn halves(pair: Reg) -> [Reg; 2] {
    [pair.with_part(Part::Low), pair.with_part(Part::High)]
}

fn select(selection: &mut Selection) -> Result<(), Failure> {
    let unsupported = Failure::unsupported(selection.root.opcode);
    let operation = selection.root.vector_operation().filter(|&it| has(it)).ok_or(unsupported)?;
    let (VectorOperation { op, lanes, .. }, [_, a, b, _]) = (operation, selection.root.slots);
    let like = |op| row_for(VectorOperation::new(op, lanes)).ok_or(unsupported);
    if op == Add && (accumulate(selection, lanes, a, b)? || accumulate(selection, lanes, b, a)?) {
        return Ok(());
    } else if let Some(opcode) = row_for(operation) {
        return finish(selection, opcode, &[a, b][..usize::from(row(opcode).registers) - 1], 0);
    }
    match op {
        Negate => {
            let zero = build_constant(selection, 0, true)?;
            finish(selection, like(Sub)?, &[zero, a], 0)
        }
        DistanceUnsigned => {
            let above = selection.define(like(SubSaturatingUnsigned)?, &[a, b], 0)?;
            let below = selection.define(like(SubSaturatingUnsigned)?, &[b, a], 0)?;
            finish(selection, A2_orp, &[above, below], 0)
        }
        ShiftLeft | ShiftRight | ShiftRightUnsigned => {
            let index = op as u16 - ShiftLeft as u16 + if lanes == Lanes::I32x4 { 3 } else { 0 };
            match selection.function.constant_value(b) {
                Some(count) => finish(
                    selection,
                    after(S2_asl_i_vh, index),
                    &[a],
                    count as i32 & (8 * lanes.bytes() as i32 - 1),
                ),
                None => {
                    let count = selection.define(A2_andir, &[b], 8 * lanes.bytes() as i32 - 1)?;
                    finish(selection, after(S2_asl_r_vh, index), &[a, count], 0)
                }
            }
        }
        Mul => multiply_halves(selection, a, b),
        WideningMulLow => {
            let (a, b) =
                (selection.define(S2_vsxtbh, &[a], 0)?, selection.define(S2_vsxtbh, &[b], 0)?);
            multiply_halves(selection, a, b)
        }
        MulQ15 => in_halves(selection, M2_vmpy2s_s1pack, [a, b], A2_combinew),
        Dot => dot(selection, None, [a, b]),
        AddPairs => {
            let ones = build_constant(selection, 0x0001_0001_0001_0001, true)?;
            let odd = selection.define(S2_asr_i_vw, &[a], 16)?;
            finish(selection, M2_vmac2es, &[odd, a, ones], 0)
        }
        Truncate => {
            let twice = selection.define(S2_vtrunewh, &[a, a], 0)?;
            finish(selection, COPY, &[twice.with_part(Part::Low)], 0)
        }
        Sum | SumUnsigned => {
            let zero = build_constant(selection, 0, true)?;
            if lanes == Lanes::I16x8 {
                return finish(
                    selection,
                    if op == Sum { M2_vraddh } else { M2_vradduh },
                    &[a, zero],
                    0,
                );
            }
            let sums = selection.define(A2_vraddub, &[a, zero], 0)?;
            finish(selection, A2_add, &halves(sums), 0)
        }
        _ => {
            let (mut holds, is_negated) = compare(selection, operation, [a, b])?;
            if is_negated {
                holds = selection.define(C2_not, &[holds], 0)?;
            }
            finish(selection, C2_mask, &[holds], 0)
        }
    }
}

/// Applies an instruction to the low words and to the high ones, and another to the two results.
fn in_halves(
    selection: &mut Selection,
    each: Opcode,
    pairs: [Reg; 2],
    join: Opcode,
) -> Result<(), Failure> {
    let [a, b] = pairs.map(halves);
    let (low, high) =
        (selection.define(each, &[a[0], b[0]], 0)?, selection.define(each, &[a[1], b[1]], 0)?);
    finish(selection, join, &[high, low], 0)
}

fn multiply_halves(selection: &mut Selection, a: Reg, b: Reg) -> Result<(), Failure> {
    in_halves(selection, M2_vmpy2s_s0, [a, b], S2_vtrunewh)
}

/// `vdmpy` would do, but it saturates where both products are the greatest.
fn dot(selection: &mut Selection, sums: Option<Reg>, [a, b]: [Reg; 2]) -> Result<(), Failure> {
    let even = match sums {
        Some(sums) => selection.define(M2_vmac2es, &[sums, a, b], 0)?,
        None => selection.define(M2_vmpy2es_s0, &[a, b], 0)?,
    };
    let (a, b) =
        (selection.define(S2_asr_i_vw, &[a], 16)?, selection.define(S2_asr_i_vw, &[b], 16)?);
    finish(selection, M2_vmac2es, &[even, a, b], 0)
}

/// Adds products to `sums` as it makes them, if that is what `term` is.
fn accumulate(
    selection: &mut Selection,
    lanes: Lanes,
    sums: Reg,
    term: Reg,
) -> Result<bool, Failure> {
    let Some((product, [a, b, _])) = selection.sole_vector_operation(term) else {
        return Ok(false);
    };
    match (product.op, product.lanes, lanes) {
        (WideningMulLow, Lanes::I16x8, Lanes::I32x4) => {
            finish(selection, M2_vmac2, &[sums, a, b], 0)?
        }
        (WideningMulLowUnsigned, Lanes::I8x16, Lanes::I16x8) => {
            finish(selection, M5_vmacbuu, &[sums, a, b], 0)?
        }
        (Dot, _, Lanes::I32x4) => dot(selection, Some(sums), [a, b])?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// A predicate with a bit for each byte, and whether it is the opposite of what was asked.
fn compare(
    selection: &mut Selection,
    operation: VectorOperation,
    [a, b]: [Reg; 2],
) -> Result<(Reg, bool), Failure> {
    let (relation, operands, is_negated) = match operation.op {
        Equal | NotEqual => (0, [a, b], operation.op == NotEqual),
        Less | LessUnsigned => (1, [b, a], false),
        _ => (1, [a, b], true),
    };
    let index = 3 * operation.lanes as u16 + relation + u16::from(operation.op.is_unsigned());
    Ok((selection.define(after(A2_vcmpbeq, index), &operands, 0)?, is_negated))
}

fn is_compare(selection: &Selection) -> bool {
    selection.sole_vector_operation(selection.register(C)).is_some_and(|(it, _)| it.op.is_compare())
}

/// The bytes of `A` where the compare `C` holds, and elsewhere those of `B`.
fn choose(selection: &mut Selection) -> Result<(), Failure> {
    let (operation, [a, b, _]) =
        selection.sole_vector_operation(selection.register(C)).ok_or(Failure::INTERNAL)?;
    let (holds, is_negated) = compare(selection, operation, [a, b])?;
    let [yes, no] = if is_negated { [B, A] } else { [A, B] }.map(|name| selection.register(name));
    finish(selection, C2_vmux, &[holds, yes, no], 0)
}

fn may_straddle(selection: &Selection) -> bool {
    matches!(selection.root.hint(), AlignmentHint::OfVector(_)) && selection.root.alignment() < 8
}

/// Loads the doublewords that hold the first byte and the last, which may be one, and shifts them together.
fn load_anywhere(selection: &mut Selection) -> Result<(), Failure> {
    let (base, offset) = (selection.register(A), selection.number(B));
    let first = match offset & 7 {
        rest if base.as_frame_object().is_some() => selection.define(PS_fi, &[base], rest)?,
        0 => base,
        rest => selection.define(A2_addi, &[base], rest)?,
    };
    let mut words = [first, selection.define(A2_addi, &[first], 7)?];
    for word in &mut words {
        let aligned = selection.define(A2_andir, &[*word], -8)?;
        *word = selection.define(L2_loadrd_io, &[aligned], offset & !7)?;
    }
    let distance = selection.define(C2_tfrrp, &[first], 0)?;
    selection.emit(Inst::new(S2_valignrb, [selection.register(D), words[1], words[0], distance], 0))
}
