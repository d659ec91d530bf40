//! What each operation on vectors computes.
//!
//! Every value is 16 bytes here. One that is not a vector lies in the first of them.

use crate::ir::VectorOp::*;
use crate::ir::generic::*;
use crate::ir::{FloatCondition, Kind, Lanes, Opcode, VectorForm, VectorOp, VectorOperation};

pub type Bytes = [u8; 16];

/// An integer lane's value, or a float lane's bits. There are zeros past the last.
fn lane(vector: &Bytes, lanes: Lanes, index: usize, is_unsigned: bool) -> i64 {
    let size = lanes.bytes();
    let Some((&top, rest)) =
        vector.get(index * size..(index + 1) * size).and_then(<[u8]>::split_last)
    else {
        return 0;
    };
    let top = if is_unsigned { i64::from(top) } else { i64::from(top as i8) };
    rest.iter().rfold(top, |value, &byte| value << 8 | i64::from(byte))
}

fn from_lanes(lanes: Lanes, value_of: &dyn Fn(usize) -> i64) -> Bytes {
    let mut vector = [0; 16];
    for (index, bytes) in vector.chunks_mut(lanes.bytes()).enumerate() {
        bytes.iter_mut().zip(value_of(index).to_le_bytes()).for_each(|(to, byte)| *to = byte);
    }
    vector
}

/// A value that is not a vector.
pub fn from_scalar(value: i64) -> Bytes {
    u128::from(value as u64).to_le_bytes()
}

/// The result of a valid operation.
pub fn evaluate(operation: VectorOperation, operands @ [a, b, c]: &[Bytes; 3]) -> Bytes {
    let VectorOperation { op, lanes, lane: named } = operation;
    let of = |vector, index| lane(vector, lanes, index, op.is_unsigned());
    let all = || (0..lanes.count()).map(|index| of(a, index));
    let byte_at = |vectors: &[u8], index: u8| vectors.get(usize::from(index)).copied().unwrap_or(0);
    match op {
        Swizzle => b.map(|index| byte_at(a, index)),
        Shuffle => c.map(|index| byte_at(operands.as_flattened(), index % 32)),
        Splat => from_lanes(lanes, &|_| of(a, 0)),
        ReplaceLane => {
            from_lanes(lanes, &|it| if it == named.into() { of(b, 0) } else { of(a, it) })
        }
        ExtractLane | ExtractLaneUnsigned => from_scalar(of(a, named.into())),
        AnyTrue => from_scalar(all().any(|value| value != 0).into()),
        AllTrue => from_scalar(all().all(|value| value != 0).into()),
        SignBits => from_scalar(all().rfold(0, |bits, value| bits << 1 | i64::from(value < 0))),
        Sum | SumUnsigned => from_scalar(all().sum()),
        _ => from_lanes(operation.result_lanes(), &|index| match scalar_form(operation) {
            Some(form) => float_lane(operation, form, operands, index),
            None => integer_lane(operation, operands, index),
        }),
    }
}

/// For an operation that takes or gives floats, the generic one that makes a lane, and its immediate.
/// The two that choose between their operands give the compare that decides.
pub fn scalar_form(operation: VectorOperation) -> Option<(Opcode, i32)> {
    let compare = |condition: FloatCondition| Some((G_FCMP, condition as i32));
    let opcode = match operation.op {
        ToF32 | ToF64 => G_SITOFP,
        ToF32Unsigned | ToF64Unsigned => G_UITOFP,
        _ if !operation.lanes.is_float() => return None,
        Equal => return compare(FloatCondition::Equal),
        NotEqual => return compare(FloatCondition::NotEqual),
        Less | PseudoMax => return compare(FloatCondition::Less),
        LessOrEqual => return compare(FloatCondition::LessOrEqual),
        PseudoMin => return compare(FloatCondition::Greater),
        Add => G_FADD,
        Sub => G_FSUB,
        Mul => G_FMUL,
        Div => G_FDIV,
        Negate => G_FNEG,
        Abs => G_FABS,
        Min => G_FMINIMUM,
        Max => G_FMAXIMUM,
        Sqrt => G_FSQRT,
        Ceil => G_FCEIL,
        Floor => G_FFLOOR,
        Trunc => G_INTRINSIC_TRUNC,
        Nearest => G_INTRINSIC_ROUNDEVEN,
        ToI32 => G_FPTOSI_SAT,
        ToI32Unsigned => G_FPTOUI_SAT,
        Promote => G_FPEXT,
        Demote => G_FPTRUNC,
        _ => return None,
    };
    Some((opcode, 0))
}

fn float_lane(
    VectorOperation { op, lanes, .. }: VectorOperation,
    (opcode, immediate): (Opcode, i32),
    [a, b, _]: &[Bytes; 3],
    index: usize,
) -> i64 {
    // Zeros convert to zeros, which is what the lanes past the last must be.
    let [a, b] = [a, b].map(|vector| lane(vector, lanes, index, false));
    let result = VectorOperation::new(op, lanes).result_lanes().kind();
    let kinds = [if opcode == G_FCMP { Kind::I32 } else { result }, lanes.kind()];
    let value = super::evaluate(opcode, kinds, a, b, immediate).unwrap_or(0);
    match op {
        PseudoMin | PseudoMax => [a, b][usize::from(value != 0)],
        _ if opcode == G_FCMP => -value,
        _ => value,
    }
}

fn integer_lane(operation: VectorOperation, [a, b, c]: &[Bytes; 3], index: usize) -> i64 {
    let VectorOperation { op, lanes, .. } = operation;
    let is_unsigned = op.is_unsigned() && op != NarrowUnsigned;
    let of = |vector, index| lane(vector, lanes, index, is_unsigned);
    let source = index + if op.is_high() { lanes.count() / 2 } else { 0 };
    let (x, y) = (of(a, source), of(b, source));
    let pairs = |term: &dyn Fn(usize) -> i64| term(2 * index) + term(2 * index + 1);
    let joined = index.checked_sub(lanes.count()).map_or(x, |index| of(b, index));
    let count = match op.form() {
        VectorForm::Shift => usize::from(b[0]) % (8 * lanes.bytes()),
        _ => 0,
    };
    let clamped = |value| clamp(value, op, operation.result_lanes());
    match op {
        Not => !x,
        And => x & y,
        AndNot => x & !y,
        Or => x | y,
        Xor => x ^ y,
        Select => x & y | !x & of(c, index),
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Negate => x.wrapping_neg(),
        Abs => x.wrapping_abs(),
        Min | MinUnsigned => x.min(y),
        Max | MaxUnsigned => x.max(y),
        Distance | DistanceUnsigned => x.max(y) - x.min(y),
        AddSaturating | AddSaturatingUnsigned => clamped(x + y),
        SubSaturating | SubSaturatingUnsigned => clamped(x - y),
        AverageUnsigned => (x + y + 1) >> 1,
        MulQ15 => clamped((x * y + 0x4000) >> 15),
        CountOnes => (x as u8).count_ones().into(),
        ShiftLeft => x << count,
        ShiftRight => x >> count,
        ShiftRightUnsigned => (x as u64 >> count) as i64,
        Equal => -i64::from(x == y),
        NotEqual => -i64::from(x != y),
        Less => -i64::from(x < y),
        LessUnsigned => -i64::from((x as u64) < y as u64),
        LessOrEqual => -i64::from(x <= y),
        LessOrEqualUnsigned => -i64::from(x as u64 <= y as u64),
        AddPairs | AddPairsUnsigned => pairs(&|index| of(a, index)),
        Dot => pairs(&|index| of(a, index) * of(b, index)),
        Narrow | NarrowUnsigned => clamped(joined),
        Truncate => joined,
        _ if op.is_extension() => x,
        _ => x.wrapping_mul(y),
    }
}

fn clamp(value: i64, op: VectorOp, lanes: Lanes) -> i64 {
    let opcode = if op.is_unsigned() { G_SATURATE_UNSIGNED } else { G_SATURATE_SIGNED };
    let (lowest, highest) = super::saturation_limits(opcode, Kind::I64, 8 * lanes.bytes() as i32);
    value.max(lowest).min(highest)
}
