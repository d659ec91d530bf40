//! The numbers by which C names the builder's operations. They never change, and each kind has a hundred.

#![expect(dead_code, reason = "only the header uses most of the constants")]

use thimble_core::{BinaryOp, FloatCondition, IntCondition, UnaryOp};

/// For `thimble_binary`. docs/ir.md has the meaning of each operation.
pub const THIMBLE_ADD: u32 = 100;
pub const THIMBLE_SUB: u32 = 101;
pub const THIMBLE_MUL: u32 = 102;
pub const THIMBLE_DIV: u32 = 103;
pub const THIMBLE_DIV_UNSIGNED: u32 = 104;
pub const THIMBLE_REM: u32 = 105;
pub const THIMBLE_REM_UNSIGNED: u32 = 106;
pub const THIMBLE_AND: u32 = 107;
pub const THIMBLE_OR: u32 = 108;
pub const THIMBLE_XOR: u32 = 109;
pub const THIMBLE_SHIFT_LEFT: u32 = 110;
pub const THIMBLE_SHIFT_RIGHT: u32 = 111;
pub const THIMBLE_SHIFT_RIGHT_UNSIGNED: u32 = 112;
pub const THIMBLE_ROTATE_LEFT: u32 = 113;
pub const THIMBLE_ROTATE_RIGHT: u32 = 114;
pub const THIMBLE_MUL_HIGH: u32 = 115;
pub const THIMBLE_MUL_HIGH_UNSIGNED: u32 = 116;
pub const THIMBLE_MIN: u32 = 117;
pub const THIMBLE_MAX: u32 = 118;
pub const THIMBLE_MIN_UNSIGNED: u32 = 119;
pub const THIMBLE_MAX_UNSIGNED: u32 = 120;
pub const THIMBLE_ADD_SATURATING: u32 = 121;
pub const THIMBLE_ADD_SATURATING_UNSIGNED: u32 = 122;
pub const THIMBLE_SUB_SATURATING: u32 = 123;
pub const THIMBLE_SUB_SATURATING_UNSIGNED: u32 = 124;
pub const THIMBLE_MUL_Q15: u32 = 125;
pub const THIMBLE_MUL_Q31: u32 = 126;
pub const THIMBLE_ADD_OVERFLOWS: u32 = 127;
pub const THIMBLE_ADD_OVERFLOWS_UNSIGNED: u32 = 128;
pub const THIMBLE_SUB_OVERFLOWS: u32 = 129;
pub const THIMBLE_SUB_OVERFLOWS_UNSIGNED: u32 = 130;
pub const THIMBLE_MUL_OVERFLOWS: u32 = 131;
pub const THIMBLE_MUL_OVERFLOWS_UNSIGNED: u32 = 132;
pub const THIMBLE_COPY_SIGN: u32 = 133;

pub fn binary(number: u32) -> Option<BinaryOp> {
    use BinaryOp::*;
    [
        Add,
        Sub,
        Mul,
        Div,
        DivUnsigned,
        Rem,
        RemUnsigned,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        ShiftRightUnsigned,
        RotateLeft,
        RotateRight,
        MulHigh,
        MulHighUnsigned,
        Min,
        Max,
        MinUnsigned,
        MaxUnsigned,
        AddSaturating,
        AddSaturatingUnsigned,
        SubSaturating,
        SubSaturatingUnsigned,
        MulQ15,
        MulQ31,
        AddOverflows,
        AddOverflowsUnsigned,
        SubOverflows,
        SubOverflowsUnsigned,
        MulOverflows,
        MulOverflowsUnsigned,
        CopySign,
    ]
    .get(number.wrapping_sub(THIMBLE_ADD) as usize)
    .copied()
}

/// For `thimble_unary`.
pub const THIMBLE_NEGATE: u32 = 200;
pub const THIMBLE_NOT: u32 = 201;
pub const THIMBLE_ABS: u32 = 202;
pub const THIMBLE_LEADING_ZEROS: u32 = 203;
pub const THIMBLE_TRAILING_ZEROS: u32 = 204;
pub const THIMBLE_COUNT_ONES: u32 = 205;
pub const THIMBLE_SWAP_BYTES: u32 = 206;
pub const THIMBLE_SQRT: u32 = 207;
pub const THIMBLE_CEIL: u32 = 208;
pub const THIMBLE_FLOOR: u32 = 209;
pub const THIMBLE_TRUNC: u32 = 210;
pub const THIMBLE_NEAREST: u32 = 211;

pub fn unary(number: u32) -> Option<UnaryOp> {
    use UnaryOp::*;
    [
        Negate,
        Not,
        Abs,
        LeadingZeros,
        TrailingZeros,
        CountOnes,
        SwapBytes,
        Sqrt,
        Ceil,
        Floor,
        Trunc,
        Nearest,
    ]
    .get(number.wrapping_sub(THIMBLE_NEGATE) as usize)
    .copied()
}

/// For `thimble_compare`, on integers and pointers.
pub const THIMBLE_EQUAL: u32 = 300;
pub const THIMBLE_NOT_EQUAL: u32 = 301;
pub const THIMBLE_SIGNED_LESS: u32 = 302;
pub const THIMBLE_SIGNED_GREATER_OR_EQUAL: u32 = 303;
pub const THIMBLE_SIGNED_GREATER: u32 = 304;
pub const THIMBLE_SIGNED_LESS_OR_EQUAL: u32 = 305;
pub const THIMBLE_UNSIGNED_LESS: u32 = 306;
pub const THIMBLE_UNSIGNED_GREATER_OR_EQUAL: u32 = 307;
pub const THIMBLE_UNSIGNED_GREATER: u32 = 308;
pub const THIMBLE_UNSIGNED_LESS_OR_EQUAL: u32 = 309;

pub fn int_condition(number: u32) -> Option<IntCondition> {
    use IntCondition::*;
    [
        Equal,
        NotEqual,
        SignedLess,
        SignedGreaterOrEqual,
        SignedGreater,
        SignedLessOrEqual,
        UnsignedLess,
        UnsignedGreaterOrEqual,
        UnsignedGreater,
        UnsignedLessOrEqual,
    ]
    .get(number.wrapping_sub(THIMBLE_EQUAL) as usize)
    .copied()
}

/// For `thimble_compare`, on floats.
pub const THIMBLE_FLOAT_EQUAL: u32 = 400;
pub const THIMBLE_FLOAT_NOT_EQUAL: u32 = 401;
pub const THIMBLE_FLOAT_LESS: u32 = 402;
pub const THIMBLE_FLOAT_LESS_OR_EQUAL: u32 = 403;
pub const THIMBLE_FLOAT_GREATER: u32 = 404;
pub const THIMBLE_FLOAT_GREATER_OR_EQUAL: u32 = 405;

pub fn float_condition(number: u32) -> Option<FloatCondition> {
    use FloatCondition::*;
    [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]
        .get(number.wrapping_sub(THIMBLE_FLOAT_EQUAL) as usize)
        .copied()
}
