//! Finds the operations that WebAssembly can only spell as several.

use crate::edit::Inserter;
use crate::error::Failure;
use crate::ir::VectorOp::*;
use crate::ir::generic::G_CONSTANT;
use crate::ir::{Function, Inst, InstId, Kind, Lanes, Reg, VectorOp, VectorOperation};

pub fn run(function: &mut Function) -> Result<(), Failure> {
    let mut out = Inserter::new(function, InstId::NONE);
    for block in out.function.block_ids() {
        let mut cursor = out.function.forward(block);
        while let Some(id) = cursor.next(out.function) {
            let result = out.function[id].result();
            out.start(id);
            if out.function[id].vector_operation().is_some()
                && out.kind(result).is_vector()
                && let Some(mut simpler) = simplified(&mut out, result)
            {
                out.status()?;
                simpler.set_result(result);
                out.function.replace(id, simpler);
            }
        }
    }
    out.status()
}

fn instruction(op: VectorOp, lanes: Lanes, [a, b, c]: [Reg; 3]) -> Inst {
    let operation = VectorOperation::new(op, lanes);
    Inst::new(operation.opcode(), [Reg::NONE, a, b, c], operation.immediate())
}

/// A lane's bits, in every lane of a doubleword.
pub fn repeated(lanes: Lanes, value: i64) -> i64 {
    let mask = u64::MAX >> (64 - 8 * lanes.bytes());
    (value as u64 & mask).wrapping_mul(u64::MAX / mask) as i64
}

fn simplified(out: &mut Inserter, result: Reg) -> Option<Inst> {
    let function = &*out.function;
    let (VectorOperation { op, lanes, .. }, [a, b, _]) = function.vector_definition(result)?;
    let both = || function.vector_definition(a).zip(function.vector_definition(b));
    match op {
        Splat => {
            let bits = repeated(lanes, function.constant_value(a)?);
            Some(Inst::new(G_CONSTANT, [], 0).with_wide(bits))
        }
        Mul => {
            let ((left, [a, ..]), (right, [b, ..])) = both()?;
            (left == right && left.op.is_extension() && left.result_lanes() == lanes)
                .then_some(())?;
            let product = WideningMulLow as usize + left.op as usize - ExtendLow as usize;
            Some(instruction(*VectorOp::ALL.get(product)?, left.lanes, [a, b, Reg::NONE]))
        }
        Sub if !lanes.is_float() => {
            let ((greater, [a, b, none]), (lesser, others)) = both()?;
            let distance = match (greater.op, lesser.op) {
                (Max, Min) => Distance,
                (MaxUnsigned, MinUnsigned) => DistanceUnsigned,
                _ => return None,
            };
            let is_alike = others == [a, b, none] || others == [b, a, none];
            (is_alike && [greater.lanes, lesser.lanes] == [lanes; 2])
                .then(|| instruction(distance, lanes, [a, b, none]))
        }
        NarrowUnsigned => {
            let [a, b] = [a, b].map(|operand| with_low_half_of(function, lanes, operand));
            Some(instruction(Truncate, lanes, [a?, b?, Reg::NONE]))
        }
        Swizzle => {
            let numbers = function.constant_bytes(b)?.map(|number| number.min(16));
            let (zeros, numbers) = (out.constant(Kind::V128, 0), constant(out, numbers));
            Some(instruction(Shuffle, lanes, [a, zeros, numbers]))
        }
        _ => None,
    }
}

fn constant(out: &mut Inserter, bytes: [u8; 16]) -> Reg {
    let bits = u128::from_le_bytes(bytes);
    let low = out.constant(Kind::V128, bits as i64);
    let high = out.constant(Kind::I64, (bits >> 64) as i64);
    let join = VectorOperation::new(ReplaceLane, Lanes::I64x2).at(1);
    out.define(join.opcode(), Kind::V128, low, high, join.immediate())
}

/// If the high half of each of a vector's lanes is zero, a vector with the same low halves.
fn with_low_half_of(function: &Function, lanes: Lanes, vector: Reg) -> Option<Reg> {
    let half_bits = 4 * lanes.bytes() as i64;
    let low = repeated(lanes, (1 << half_bits) - 1);
    if let Some((VectorOperation { op: And, .. }, [a, mask, _])) =
        function.vector_definition(vector)
        && function.constant_vector(mask) == Some([low; 2])
    {
        return Some(a);
    }
    let possible = match function.vector_definition(vector) {
        // Two steps make bytes of words.
        Some((VectorOperation { op: Truncate, lanes: Lanes::I32x4, .. }, [a, b, _])) => {
            let bits = possible_bits(function, a) | possible_bits(function, b);
            repeated(Lanes::I16x8, bits | bits >> 32)
        }
        _ => possible_bits(function, vector),
    };
    (possible & !low == 0).then_some(vector)
}

/// The bits that may be set in either half of a vector.
fn possible_bits(function: &Function, vector: Reg) -> i64 {
    let of_constant =
        |vector| function.constant_vector(vector).map_or(-1, |[low, high]| low | high);
    match function.vector_definition(vector) {
        Some((VectorOperation { op: And, .. }, [a, b, _])) => of_constant(a) & of_constant(b),
        Some((VectorOperation { op: ShiftRightUnsigned, lanes, .. }, [_, count, _])) => {
            let (bits, count) = (8 * lanes.bytes(), function.constant_value(count).unwrap_or(0));
            repeated(lanes, (u64::MAX >> (64 - bits + count as usize % bits)) as i64)
        }
        _ => of_constant(vector),
    }
}
