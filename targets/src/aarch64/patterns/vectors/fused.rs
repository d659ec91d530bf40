//! The instructions that do the work of two or three operations.

use super::super::super::instructions::*;
use super::super::super::shapes::Shape;
use super::{known_count, plain, step, variant};
use thimble_core::ir::VectorOp::*;
use thimble_core::ir::{Inst, Lanes, Reg, VectorOperation};
use thimble_core::target::pattern::Selection;

pub fn find(selection: &Selection, operation: VectorOperation, [a, b]: [Reg; 2]) -> Option<Inst> {
    let VectorOperation { op, lanes, .. } = operation;
    let either_way = |find: &dyn Fn(Reg, Reg) -> Option<Inst>| find(a, b).or_else(|| find(b, a));
    match op {
        And | Or => either_way(&|a, b| match selection.function.vector_definition(b)? {
            (VectorOperation { op: Not, .. }, [b, ..]) => {
                Some(plain(if op == And { BICv } else { ORNv }, [a, b]))
            }
            _ => None,
        }),
        _ if lanes.is_float() => None,
        Add | Sub
            if let Some(((shape, a), (other, b))) =
                extension(selection, lanes, a).zip(extension(selection, lanes, b))
                && shape.immediate() == other.immediate() =>
        {
            Some(step(if op == Add { ADDLv } else { SUBLv }, [a, b], shape))
        }
        Add => {
            either_way(&|sums, term| accumulate(selection, operation, sums, term)).or_else(|| {
                either_way(&|a, b| {
                    extension(selection, lanes, b).map(|(shape, b)| step(ADDWv, [a, b], shape))
                })
            })
        }
        Sub => accumulate(selection, operation, a, b).or_else(|| {
            extension(selection, lanes, b).map(|(shape, b)| step(SUBWv, [a, b], shape))
        }),
        ShiftLeft => {
            let ((shape, a), count) =
                extension(selection, lanes, a).zip(known_count(selection, lanes, b))?;
            (count < 4 * lanes.bytes()).then(|| step(SHLLv, [a], shape.at(count)))
        }
        Equal => either_way(&|a, b| {
            (selection.function.constant_vector(b)? == [0; 2])
                .then(|| step(CMEQzv, [a], Shape::of(lanes)))
        }),
        Truncate => {
            let [a, b] = [a, b].map(|operand| high_halves(selection, lanes, operand));
            Some(step(UZP2v, [a?, b?], Shape::of(operation.result_lanes())))
        }
        _ if op.is_extension() => match long_distance(selection, operation, a) {
            Some((shape, operands)) => Some(step(ABDLv, operands, shape)),
            None => {
                half(selection, variant(operation), a).map(|(shape, a)| step(SHLLv, [a], shape))
            }
        },
        _ if op.is_widening_product() => {
            let ((shape, a), (other, b)) = half(selection, variant(operation), a).zip(half(
                selection,
                variant(operation),
                b,
            ))?;
            (shape.is_high == other.is_high).then(|| step(MULLv, [a, b], shape))
        }
        _ => None,
    }
}

/// If a half is a shuffle's copy of a whole half of another vector, that one.
fn half(selection: &Selection, shape: Shape, vector: Reg) -> Option<(Shape, Reg)> {
    let (VectorOperation { op: Shuffle, .. }, [a, b, numbers]) =
        selection.function.vector_definition(vector)?
    else {
        return None;
    };
    let numbers = selection.function.constant_vector(numbers)?[usize::from(shape.is_high)];
    let start =
        (0..4).find(|start| numbers == 0x0706_0504_0302_0100 + start * 0x0808_0808_0808_0808)?;
    Some((Shape { is_high: start % 2 == 1, ..shape }, if start < 2 { a } else { b }))
}

/// The half that a vector of these lanes is extended from.
fn extension(selection: &Selection, lanes: Lanes, vector: Reg) -> Option<(Shape, Reg)> {
    let (inner, [source, ..]) = selection.function.vector_definition(vector)?;
    (inner.op.is_extension() && inner.result_lanes() == lanes).then_some(())?;
    half(selection, variant(inner), source).or(Some((variant(inner), source)))
}

/// The operands of a distance that is extended with zeros.
fn long_distance(
    selection: &Selection,
    extension: VectorOperation,
    source: Reg,
) -> Option<(Shape, [Reg; 2])> {
    let (inner, [a, b, _]) = selection.sole_vector_operation(source)?;
    let fits = matches!(inner.op, Distance | DistanceUnsigned)
        && inner.lanes == extension.lanes
        && extension.op.is_unsigned();
    fits.then(|| (Shape { is_unsigned: inner.op.is_unsigned(), ..variant(extension) }, [a, b]))
}

/// The vector whose lanes' high halves are the low halves of this one's.
fn high_halves(selection: &Selection, lanes: Lanes, vector: Reg) -> Option<Reg> {
    let (inner, [source, count, _]) = selection.function.vector_definition(vector)?;
    let is_shift = matches!(inner.op, ShiftRight | ShiftRightUnsigned) && inner.lanes == lanes;
    (is_shift && known_count(selection, lanes, count) == Some(4 * lanes.bytes())).then_some(source)
}

/// Adds or subtracts a term while making it.
fn accumulate(selection: &Selection, sum: VectorOperation, sums: Reg, term: Reg) -> Option<Inst> {
    let (inner, [a, b, _]) =
        selection.sole_vector_operation(term).filter(|(it, _)| it.result_lanes() == sum.lanes)?;
    let (adds, shape) = (sum.op == Add, variant(inner));
    Some(match inner.op {
        Mul if sum.lanes != Lanes::I64x2 => {
            step(if adds { MLAv } else { MLSv }, [sums, a, b], shape)
        }
        op if op.is_widening_product() => {
            step(if adds { MLALv } else { MLSLv }, [sums, a, b], shape)
        }
        _ if !adds => return None,
        AddPairs | AddPairsUnsigned => step(ADALPv, [sums, a], shape),
        Distance | DistanceUnsigned => step(ABAv, [sums, a, b], shape),
        ShiftRight | ShiftRightUnsigned => step(
            SRAv,
            [sums, a],
            shape.at(known_count(selection, sum.lanes, b).filter(|&count| count != 0)?),
        ),
        op if op.is_extension() => {
            let (shape, [a, b]) = long_distance(selection, inner, a)?;
            step(ABALv, [sums, a, b], shape)
        }
        _ => return None,
    })
}
