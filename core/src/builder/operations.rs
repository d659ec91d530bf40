//! Arithmetic, compares and conversions.

use super::{Builder, Thing, Type, Value};
use crate::error::Misuse;
use crate::ir::generic::*;
use crate::ir::{FloatCondition, IntCondition, Kind, Opcode, Reg};

/// Stands in the tables for a type that an operation does not take.
const NEVER: Opcode = BLOCK_END;

macro_rules! operations {
    ($(#[$about:meta])* $name:ident {
        $($(#[$meaning:meta])* $variant:ident $integer:ident $float:ident,)*
    }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum $name { $($(#[$meaning])* $variant,)* }

        impl $name {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// What it takes.
            #[inline(always)]
            fn operand(self) -> Thing {
                match (self.opcode(Kind::I32), self.opcode(Kind::F32)) {
                    (NEVER, _) => Thing::Float,
                    (_, NEVER) => Thing::Integer,
                    _ => Thing::Number,
                }
            }

            fn opcode(self, kind: Kind) -> Opcode {
                const TABLE: &[[u8; 2]] = &[$([$integer.0 as u8, $float.0 as u8]),*];
                match kind {
                    Kind::P32 | Kind::P64 => NEVER,
                    _ => Opcode(TABLE[self as usize][usize::from(kind.is_float())].into()),
                }
            }
        }
    };
}

operations! {
    /// An operation on two values of one type.
    ///
    /// Integers wrap, and count as signed unless the name says otherwise. Floats follow IEEE 754,
    /// round to nearest even, and give a quiet NaN for any NaN result. Only the operations that say
    /// so take floats.
    BinaryOp {
        /// `a + b`. Floats too.
        Add G_ADD G_FADD,
        /// `a - b`. Floats too.
        Sub G_SUB G_FSUB,
        /// `a * b`. Floats too.
        Mul G_MUL G_FMUL,
        /// `a / b` toward zero. `a / 0` is -1, and `MIN / -1` is `MIN`. Floats too.
        Div G_SDIV G_FDIV,
        /// `a / b`. `a / 0` has every bit set.
        DivUnsigned G_UDIV NEVER,
        /// `a % b`, with the sign of `a`. `a % 0` is `a`, and `MIN % -1` is 0.
        Rem G_SREM NEVER,
        /// `a % b`. `a % 0` is `a`.
        RemUnsigned G_UREM NEVER,
        /// `a & b`
        And G_AND NEVER,
        /// `a | b`
        Or G_OR NEVER,
        /// `a ^ b`
        Xor G_XOR NEVER,
        /// `a << b`. Shifts and rotates take `b` modulo the width.
        ShiftLeft G_SHL NEVER,
        /// `a >> b`, copying the sign bit.
        ShiftRight G_ASHR NEVER,
        /// `a >> b`, shifting zeros in.
        ShiftRightUnsigned G_LSHR NEVER,
        /// Rotates toward the high bits.
        RotateLeft G_ROTL NEVER,
        /// Rotates toward the low bits.
        RotateRight G_ROTR NEVER,
        /// The high half of the double-width product.
        MulHigh G_SMULH NEVER,
        /// The high half of the double-width product.
        MulHighUnsigned G_UMULH NEVER,
        /// The lesser. Floats too: NaN if either is, and -0 is less than +0.
        Min G_SMIN G_FMINIMUM,
        /// The greater. Floats too, as for `Min`.
        Max G_SMAX G_FMAXIMUM,
        /// The lesser.
        MinUnsigned G_UMIN NEVER,
        /// The greater.
        MaxUnsigned G_UMAX NEVER,
        /// `a + b`, clamped to the type's range.
        AddSaturating G_SADDSAT NEVER,
        /// `a + b`, clamped to the type's range.
        AddSaturatingUnsigned G_UADDSAT NEVER,
        /// `a - b`, clamped to the type's range.
        SubSaturating G_SSUBSAT NEVER,
        /// `a - b`, or 0 if `b` is greater.
        SubSaturatingUnsigned G_USUBSAT NEVER,
        /// `I32` only: `(a * b + 0x4000) >> 15` of the low 16 bits of each, clamped to 16 bits.
        MulQ15 G_MUL_Q15 NEVER,
        /// `I32` only: `(a * b) >> 31`, rounded down and clamped to 32 bits.
        MulQ31 G_MUL_Q31 NEVER,
        /// The `I32` 1 if `Add` wraps, and otherwise 0.
        AddOverflows G_SADD_OVERFLOWS NEVER,
        /// The `I32` 1 if `Add` carries, and otherwise 0.
        AddOverflowsUnsigned G_UADD_OVERFLOWS NEVER,
        /// The `I32` 1 if `Sub` wraps, and otherwise 0.
        SubOverflows G_SSUB_OVERFLOWS NEVER,
        /// The `I32` 1 if `Sub` borrows, and otherwise 0.
        SubOverflowsUnsigned G_USUB_OVERFLOWS NEVER,
        /// The `I32` 1 if `Mul` wraps, and otherwise 0.
        MulOverflows G_SMUL_OVERFLOWS NEVER,
        /// The `I32` 1 if `Mul` wraps, and otherwise 0.
        MulOverflowsUnsigned G_UMUL_OVERFLOWS NEVER,
        /// Floats only: `a` with the sign bit of `b`.
        CopySign NEVER G_FCOPYSIGN,
    }
}

operations! {
    /// An operation on one value, giving the same type.
    UnaryOp {
        /// `-a`. On a float it flips the sign bit alone.
        Negate G_SUB G_FNEG,
        /// Integers only: `!a`.
        Not G_XOR NEVER,
        /// `|a|`, where `MIN` stays `MIN`. On a float it clears the sign bit alone.
        Abs G_ABS G_FABS,
        /// Integers only. Zero gives the width.
        LeadingZeros G_CTLZ NEVER,
        /// Integers only. Zero gives the width.
        TrailingZeros G_CTTZ NEVER,
        /// Integers only: how many bits are set.
        CountOnes G_CTPOP NEVER,
        /// Integers only: reverses the bytes.
        SwapBytes G_BSWAP NEVER,
        /// Floats only: the square root.
        Sqrt NEVER G_FSQRT,
        /// Floats only: rounds up to a whole number.
        Ceil NEVER G_FCEIL,
        /// Floats only: rounds down to a whole number.
        Floor NEVER G_FFLOOR,
        /// Floats only: rounds toward zero.
        Trunc NEVER G_INTRINSIC_TRUNC,
        /// Floats only: rounds to the nearest whole number, and a tie to the even one.
        Nearest NEVER G_INTRINSIC_ROUNDEVEN,
    }
}

impl Builder<'_> {
    /// `a + b`, on integers or floats.
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Add, a, b)
    }

    /// `a - b`, on integers or floats.
    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Sub, a, b)
    }

    /// `a * b`, on integers or floats.
    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::Mul, a, b)
    }

    /// Any operation on two values of one type.
    #[inline(never)]
    pub fn binary(&mut self, operation: BinaryOp, a: Value, b: Value) -> Value {
        let result = self.binary_with_nonzero_divisor(operation, a, b);
        let divides = matches!(operation as u8, 3..=6) && !self.type_is_float(a);
        const _: () = assert!(BinaryOp::Div as u8 == 3 && BinaryOp::RemUnsigned as u8 == 6);
        if !divides || self.function.constant_value(b.register).is_some_and(|value| value != 0) {
            return result;
        }
        let kind = self.checked_kind(a);
        let zero = self.constant_of(kind, 0);
        let usable = self.compare(IntCondition::NotEqual, b, zero);
        let is_quotient = matches!(operation, BinaryOp::Div | BinaryOp::DivUnsigned);
        let otherwise = if is_quotient { self.constant_of(kind, -1) } else { a };
        self.select(usable, result, otherwise)
    }

    fn type_is_float(&mut self, value: Value) -> bool {
        self.checked_kind(value).is_float()
    }

    /// As [`Self::binary`], but an integer division by zero gives any value: for a front end that
    /// has already trapped on it.
    #[doc(hidden)]
    pub fn binary_with_nonzero_divisor(
        &mut self,
        operation: BinaryOp,
        a: Value,
        b: Value,
    ) -> Value {
        let mut kind = self.checked_kind(a);
        let uses = [a.register, self.expect(b, kind)];
        let opcode = operation.opcode(kind);
        let too_wide = matches!(opcode, G_MUL_Q15 | G_MUL_Q31) && kind != Kind::I32;
        let expected = if too_wide { Thing::Type(Type::I32) } else { operation.operand() };
        self.require_type(opcode != NEVER && !too_wide, expected, kind);
        if opcode.is_condition() {
            kind = Kind::I32;
        }
        self.compute(kind, opcode, uses, 0)
    }

    /// Any operation on one value.
    pub fn unary(&mut self, operation: UnaryOp, a: Value) -> Value {
        let kind = self.checked_kind(a);
        let opcode = operation.opcode(kind);
        self.require_type(opcode != NEVER, operation.operand(), kind);
        let uses = match opcode {
            G_SUB => [self.constant_of(kind, 0).register, a.register],
            G_XOR => [a.register, self.constant_of(kind, -1).register],
            _ => [a.register, Reg::NONE],
        };
        self.compute(kind, opcode, uses, 0)
    }

    /// The `I32` 1 if two integers or two pointers are so related, and otherwise 0.
    pub fn compare(&mut self, condition: IntCondition, a: Value, b: Value) -> Value {
        let kind = self.checked_kind(a);
        let uses = [a.register, self.expect(b, kind)];
        self.require_type(!kind.is_float(), Thing::Integer, kind);
        self.weight += self.cost(kind) - 1;
        self.compute(Kind::I32, G_ICMP, uses, condition as i32)
    }

    /// The `I32` 1 if two floats are so related, and otherwise 0.
    pub fn compare_floats(&mut self, condition: FloatCondition, a: Value, b: Value) -> Value {
        let kind = self.checked_kind(a);
        let uses = [a.register, self.expect(b, kind)];
        self.require_type(kind.is_float(), Thing::Float, kind);
        self.weight += self.cost(kind) - 1;
        self.compute(Kind::I32, G_FCMP, uses, condition as i32)
    }

    /// `a` if the `I32` condition holds, and otherwise `b`.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        #[cfg(feature = "vectors")]
        if self.is_vector(a) {
            return self.select_vector(condition, a, b);
        }
        let kind = self.checked_kind(a);
        let (condition, b) = (self.expect(condition, Kind::I32), self.expect(b, kind));
        if !self.is_reachable() {
            return a;
        }
        self.note_appending(1 + self.cost(kind));
        self.write(|inserter| inserter.select(condition, a.register, b))
    }

    /// Sign-extends the low 8, 16 or 32 bits of a wider integer.
    pub fn sign_extend_low(&mut self, a: Value, bits: u32) -> Value {
        self.require(matches!(bits, 8 | 16 | 32), Misuse::OutOfRange);
        self.narrow(G_SEXT_INREG, a, bits)
    }

    /// Clamps a signed integer to what fewer signed bits can hold. The type stays.
    pub fn saturate(&mut self, a: Value, bits: u32) -> Value {
        self.narrow(G_SATURATE_SIGNED, a, bits)
    }

    /// Clamps a signed integer to what fewer unsigned bits can hold. The type stays.
    pub fn saturate_unsigned(&mut self, a: Value, bits: u32) -> Value {
        self.narrow(G_SATURATE_UNSIGNED, a, bits)
    }

    fn narrow(&mut self, opcode: Opcode, a: Value, bits: u32) -> Value {
        let kind = self.checked_kind(a);
        self.require_type(matches!(kind, Kind::I32 | Kind::I64), Thing::Integer, kind);
        self.require(0 < bits && bits < kind.bits(), Misuse::OutOfRange);
        self.compute(kind, opcode, [a.register, Reg::NONE], bits as i32)
    }

    /// Converts as Rust's `as` does between signed types: an integer is sign-extended or truncated,
    /// and a float is rounded toward zero and clamped, NaN giving 0. A pointer counts as an integer.
    pub fn convert(&mut self, a: Value, to: Type) -> Value {
        self.convert_with([G_SEXT, G_SITOFP, G_FPTOSI_SAT], a, to)
    }

    /// The same as [`Self::convert`], with the integers unsigned.
    pub fn convert_unsigned(&mut self, a: Value, to: Type) -> Value {
        self.convert_with([G_ZEXT, G_UITOFP, G_FPTOUI_SAT], a, to)
    }

    fn convert_with(
        &mut self,
        [extend, to_float, to_integer]: [Opcode; 3],
        a: Value,
        to: Type,
    ) -> Value {
        #[cfg(feature = "full-calls")]
        if let Some((bytes, is_signed)) = to.narrowness() {
            let (is_float, word) = (self.type_is_float(a), self.convert(a, Type::I32));
            return match (is_float, is_signed) {
                (false, _) => self.extend(word, to),
                (true, true) => self.saturate(word, 8 * u32::from(bytes)),
                (true, false) => self.saturate_unsigned(word, 8 * u32::from(bytes)),
            };
        }
        let (from, to) = (self.checked_kind(a), self.scalar(self.kind(to)));
        let opcode = match (from.machine(), to.machine()) {
            _ if from == to => return a,
            (Kind::I32, Kind::I64) => extend,
            (Kind::I64, Kind::I32) => G_TRUNC,
            (Kind::F32, Kind::F64) => G_FPEXT,
            (Kind::F64, Kind::F32) => G_FPTRUNC,
            _ if to.is_float() => to_float,
            _ if from.is_float() => to_integer,
            _ => COPY,
        };
        self.compute(to, opcode, [a.register, Reg::NONE], 0)
    }

    /// The same bits, as another type of the same size.
    pub fn bitcast(&mut self, a: Value, to: Type) -> Value {
        self.require(to.narrowness().is_none(), Misuse::NarrowType);
        let (from, to) = (self.checked_kind(a), self.kind(to));
        self.require_type(from.bytes() == to.bytes(), Thing::Size(to.bytes()), from);
        let opcode = if from.is_float() == to.is_float() { COPY } else { G_BITCAST };
        self.compute(to, opcode, [a.register, Reg::NONE], 0)
    }
}
