//! The group that the device saves, and that the kept images hold. The workstation builds it too.

use thimble_core::{Access, BinaryOp, Builder, IntCondition, Signature, Type, UnaryOp};

pub const NAMES: [&str; 2] = ["twice", "offset"];
pub const SIGNATURES: [Signature; 4] = [
    Signature::new(&[Type::I32], Some(Type::I32)),
    Signature::new(&[Type::I32], Some(Type::I32)),
    Signature::new(&[Type::I64, Type::F64], Some(Type::F64)),
    Signature::with_two_results(&[Type::I32; 9], [Type::I32, Type::U8]),
];

/// 0 and 1 call each other: `f(0) = offset`, `f(n) = g(n - 1)` and `g(n) = twice(f(n))`.
/// 2 is `sqrt(1000 / a + b)`, and 3 gives the sum of its arguments twice over.
pub fn build(member: usize, builder: &mut Builder, [twice, offset]: [usize; 2]) {
    let first = builder.parameter(0);
    let result = match member {
        0 => {
            let (zero, one, deeper) = (builder.i32(0), builder.i32(1), builder.label());
            let goes_on = builder.compare(IntCondition::NotEqual, first, zero);
            builder.branch_if(goes_on, deeper);
            let offset = builder.external(offset);
            let offset = builder.load(Access::new(Type::I32), offset);
            builder.ret(Some(offset));
            builder.bind(deeper);
            let less = builder.sub(first, one);
            builder.call_member(1, &[less])
        }
        1 => {
            let (inner, twice) = (builder.call_member(0, &[first]), builder.external(twice));
            builder.call(twice, inner.as_slice(), Some(Type::I32))
        }
        2 => {
            let (thousand, second) = (builder.i64(1000), builder.parameter(1));
            let quotient = builder.binary(BinaryOp::Div, thousand, first);
            let quotient = builder.convert(quotient, Type::F64);
            let sum = builder.add(quotient, second);
            Some(builder.unary(UnaryOp::Sqrt, sum))
        }
        _ => {
            let sum = (1..9).fold(first, |sum, index| {
                let next = builder.parameter(index);
                builder.add(sum, next)
            });
            return builder.ret_pair(sum, sum);
        }
    };
    builder.ret(result);
}
