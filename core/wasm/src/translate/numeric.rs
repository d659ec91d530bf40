//! Arithmetic, comparisons and conversions. The builder's never trap, so the checks are added here.

use super::{Translator, machine_type};
use crate::TrapKind;
use crate::decode::opcode::{Operator, PREFIXED};
use crate::types::{F32, I32};
use thimble_core::arena::at;
use thimble_core::{BinaryOp, FloatCondition, IntCondition, Type, UnaryOp, Value};

/// Each list is in the order of the opcodes, and serves both widths.
const INTEGER_CONDITIONS: [IntCondition; 10] = {
    use IntCondition::*;
    [
        Equal,
        NotEqual,
        SignedLess,
        UnsignedLess,
        SignedGreater,
        UnsignedGreater,
        SignedLessOrEqual,
        UnsignedLessOrEqual,
        SignedGreaterOrEqual,
        UnsignedGreaterOrEqual,
    ]
};
const FLOAT_CONDITIONS: [FloatCondition; 6] = {
    use FloatCondition::*;
    [Equal, NotEqual, Less, Greater, LessOrEqual, GreaterOrEqual]
};
const INTEGER_BINARY: [BinaryOp; 15] = {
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
    ]
};
const FLOAT_BINARY: [BinaryOp; 7] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Min, Max, CopySign]
};
const INTEGER_UNARY: [UnaryOp; 3] =
    [UnaryOp::LeadingZeros, UnaryOp::TrailingZeros, UnaryOp::CountOnes];
const FLOAT_UNARY: [UnaryOp; 7] = {
    use UnaryOp::*;
    [Abs, Negate, Ceil, Floor, Trunc, Nearest, Sqrt]
};

/// The row of a list for an opcode, given the first opcodes of the 32-bit and 64-bit operators.
#[inline(always)]
fn row<Row: Copy>(list: &[Row], code: u8, narrow: u8, wide: u8) -> Row {
    *at(list, usize::from(code - if code < wide { narrow } else { wide }))
}

impl Translator<'_, '_, '_> {
    pub(super) fn binary(&mut self, operator: Operator) -> Value {
        let (code, right, left) = (operator.code, self.pop(), self.pop());
        let operation = match code {
            0x6a..0x8b => row(&INTEGER_BINARY, code, 0x6a, 0x7c),
            ..0x5b => {
                return self.builder.compare(
                    row(&INTEGER_CONDITIONS, code, 0x46, 0x51),
                    left,
                    right,
                );
            }
            0x5b..0x6a => {
                let condition = row(&FLOAT_CONDITIONS, code, 0x5b, 0x61);
                return self.builder.compare_floats(condition, left, right);
            }
            _ => row(&FLOAT_BINARY, code, 0x92, 0xa0),
        };
        if matches!(code, 0x6d..=0x70 | 0x7f..=0x82) {
            self.check_division(operator, operation, left, right);
        }
        self.builder.binary_with_nonzero_divisor(operation, left, right)
    }

    #[inline(never)]
    fn check_division(
        &mut self,
        operator: Operator,
        operation: BinaryOp,
        left: Value,
        right: Value,
    ) {
        let divisor = self.builder.constant_value(right);
        if divisor.is_none_or(|divisor| divisor == 0) {
            self.trap_when(right, IntCondition::Equal, 0, TrapKind::DivisionByZero);
        }
        if operation == BinaryOp::Div && divisor.is_none_or(|divisor| divisor == -1) {
            let least = if operator.operand == I32 { 1 << 31 } else { 1 << 63 };
            let is_least = self.compare_with(IntCondition::Equal, left, least);
            let negates = self.compare_with(IntCondition::Equal, right, u64::MAX);
            let overflows = self.builder.binary(BinaryOp::And, is_least, negates);
            self.trap_if(overflows, TrapKind::IntegerOverflow);
        }
    }

    pub(super) fn unary(&mut self, operator: Operator) -> Value {
        let (code, value, to) = (operator.code, self.pop(), machine_type(operator.result));
        let is_signed = match code {
            ..0x67 => return self.compare_with(IntCondition::Equal, value, 0),
            0x67..0x8b => return self.builder.unary(row(&INTEGER_UNARY, code, 0x67, 0x79), value),
            0x8b..0xa7 => return self.builder.unary(row(&FLOAT_UNARY, code, 0x8b, 0x99), value),
            0xbc..0xc0 => return self.builder.bitcast(value, to),
            0xc0..PREFIXED => {
                return self.builder.sign_extend_low(value, row(&[8, 16, 32], code, 0xc0, 0xc2));
            }
            // Each signed conversion comes before its unsigned twin.
            0xa7..0xb7 => code.is_multiple_of(2),
            0xb7..0xbc => !code.is_multiple_of(2),
            PREFIXED.. => (code - PREFIXED).is_multiple_of(2),
        };
        if matches!(code, 0xa8..=0xab | 0xae..=0xb1) {
            self.check_truncation(operator, is_signed, value);
        }
        if is_signed {
            self.builder.convert(value, to)
        } else {
            self.builder.convert_unsigned(value, to)
        }
    }

    /// Floats of one sign are ordered like their bits, so this needs no float instruction.
    fn check_truncation(&mut self, operator: Operator, is_signed: bool, value: Value) {
        let is_single = operator.operand == F32;
        // The fields are those of a single, or of the high half of a double.
        let (integer, bias, shift) =
            if is_single { (Type::I32, 127, 23) } else { (Type::I64, 1023, 20) };
        let widen = |high: u32| if is_single { high.into() } else { u64::from(high) << 32 };
        let power_of_two = |exponent: u32| widen((bias + exponent) << shift);
        let sign = widen(1 << 31);
        let width = if operator.result == I32 { 32 } else { 64 } - u32::from(is_signed);
        // The negative float nearest to zero that is too low.
        let too_low = sign
            | match (is_signed, is_single, width) {
                (false, ..) => power_of_two(0),
                (true, false, 31) => (f64::from(i32::MAX) + 2.0).to_bits(),
                _ => power_of_two(width) + 1,
            };

        let (bits, mask) =
            (self.builder.bitcast(value, integer), self.builder.constant(integer, sign - 1));
        let magnitude = self.builder.binary(BinaryOp::And, bits, mask);
        let infinity = power_of_two(bias + 1);
        self.trap_when(
            magnitude,
            IntCondition::UnsignedGreater,
            infinity,
            TrapKind::InvalidConversion,
        );
        let overflow = TrapKind::IntegerOverflow;
        self.trap_when(bits, IntCondition::SignedGreaterOrEqual, power_of_two(width), overflow);
        self.trap_when(bits, IntCondition::UnsignedGreaterOrEqual, too_low, overflow);
    }
}
