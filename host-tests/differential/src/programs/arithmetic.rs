//! The builder's operations as its documentation states them, in Rust's own arithmetic.
//!
//! It shares nothing with the compiler's `semantics`, so that each checks the other.

use thimble_core::{BinaryOp, FloatCondition, IntCondition, Type, UnaryOp};
use thimble_protocol::generator::program::{Change, canonical_nan};

/// A type, and bits that are zero-extended.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub Type, pub u64);

impl Number {
    pub fn truth(holds: bool) -> Self {
        Self(Type::I32, holds.into())
    }

    pub fn integer(of: Type, value: i128) -> Self {
        Self(of, if of == Type::I32 { (value as u32).into() } else { value as u64 })
    }

    /// Rounding twice is harmless for the operations here, as `f64` is more than twice as precise.
    fn from_float(of: Type, value: f64) -> Self {
        Self(of, if of == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    fn width(self) -> u32 {
        if matches!(self.0, Type::I32 | Type::F32) { 32 } else { 64 }
    }

    fn is_float(self) -> bool {
        matches!(self.0, Type::F32 | Type::F64)
    }

    fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    fn signed(self) -> i128 {
        if self.width() == 32 { (self.1 as i32).into() } else { (self.1 as i64).into() }
    }

    fn float(self) -> f64 {
        if self.0 == Type::F32 {
            f32::from_bits(self.1 as u32).into()
        } else {
            f64::from_bits(self.1)
        }
    }
}

pub fn binary(operation: BinaryOp, left: Number, right: Number) -> Number {
    use BinaryOp::*;
    if left.is_float() {
        return binary_float(operation, left, right);
    }
    let width = left.width();
    let (a, b, x, y) = (left.signed(), right.signed(), i128::from(left.1), i128::from(right.1));
    let (least, greatest, ones) = (-1 << (width - 1), (1 << (width - 1)) - 1, (1 << width) - 1);
    let count = right.1 as u32 % width;
    let wraps = |value| Number::truth(!(least..=greatest).contains(&value));
    let unsigned_high = ((x as u128 * y as u128) >> width) as i128;
    let value = match operation {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a.checked_div(b).unwrap_or(-1),
        DivUnsigned => x.checked_div(y).unwrap_or(-1),
        Rem => a.checked_rem(b).unwrap_or(a),
        RemUnsigned => x.checked_rem(y).unwrap_or(x),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a << count,
        ShiftRight => a >> count,
        ShiftRightUnsigned => x >> count,
        RotateLeft => x << count | x >> (width - count),
        RotateRight => x >> count | x << (width - count),
        MulHigh => (a * b) >> width,
        MulHighUnsigned => unsigned_high,
        Min => a.min(b),
        Max => a.max(b),
        MinUnsigned => x.min(y),
        MaxUnsigned => x.max(y),
        AddSaturating => (a + b).clamp(least, greatest),
        AddSaturatingUnsigned => (x + y).min(ones),
        SubSaturating => (a - b).clamp(least, greatest),
        SubSaturatingUnsigned => (x - y).max(0),
        MulQ15 => {
            ((i128::from(a as i16) * i128::from(b as i16) + 0x4000) >> 15).clamp(-32768, 32767)
        }
        MulQ31 => ((a * b) >> 31).clamp(least, greatest),
        AddOverflows => return wraps(a + b),
        SubOverflows => return wraps(a - b),
        MulOverflows => return wraps(a * b),
        AddOverflowsUnsigned => return Number::truth(x + y > ones),
        SubOverflowsUnsigned => return Number::truth(x < y),
        MulOverflowsUnsigned => return Number::truth(unsigned_high != 0),
        _ => unreachable!("{operation:?} on integers"),
    };
    Number::integer(left.0, value)
}

fn binary_float(operation: BinaryOp, left: Number, right: Number) -> Number {
    let (a, b, sign) = (left.float(), right.float(), left.sign_bit());
    let value = match operation {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::CopySign => return Number(left.0, left.1 & !sign | right.1 & sign),
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        BinaryOp::Min => std::cmp::min_by(a, b, f64::total_cmp),
        BinaryOp::Max => std::cmp::max_by(a, b, f64::total_cmp),
        _ => unreachable!("{operation:?} on floats"),
    };
    Number::from_float(left.0, value)
}

pub fn compare(condition: IntCondition, left: Number, right: Number) -> Number {
    use IntCondition::*;
    let (signed, unsigned) = (left.signed().cmp(&right.signed()), left.1.cmp(&right.1));
    Number::truth(match condition {
        Equal => signed.is_eq(),
        NotEqual => signed.is_ne(),
        SignedLess => signed.is_lt(),
        SignedGreaterOrEqual => signed.is_ge(),
        SignedGreater => signed.is_gt(),
        SignedLessOrEqual => signed.is_le(),
        UnsignedLess => unsigned.is_lt(),
        UnsignedGreaterOrEqual => unsigned.is_ge(),
        UnsignedGreater => unsigned.is_gt(),
        UnsignedLessOrEqual => unsigned.is_le(),
        _ => unreachable!("{condition:?}"),
    })
}

pub fn compare_floats(condition: FloatCondition, left: Number, right: Number) -> Number {
    let (a, b) = (left.float(), right.float());
    Number::truth(match condition {
        FloatCondition::Equal => a == b,
        FloatCondition::NotEqual => a != b,
        FloatCondition::Less => a < b,
        FloatCondition::LessOrEqual => a <= b,
        FloatCondition::Greater => a > b,
        FloatCondition::GreaterOrEqual => a >= b,
        _ => unreachable!("{condition:?}"),
    })
}

pub fn apply(change: Change, a: Number) -> Number {
    let integer = |value| Number::integer(a.0, value);
    match change {
        Change::Unary(operation) => unary(operation, a),
        Change::SignExtendLow(bits) => integer(a.signed() << (128 - bits) >> (128 - bits)),
        Change::Saturate { bits, signed: true } => {
            integer(a.signed().clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1))
        }
        Change::Saturate { bits, signed: false } => integer(a.signed().clamp(0, (1 << bits) - 1)),
        Change::Convert { to, .. } if to == a.0 => a,
        Change::Convert { to, signed } => convert(a, to, signed),
        Change::Bitcast(to) => Number(to, a.1),
        Change::Quiet if a.float().is_nan() => Number(a.0, canonical_nan(a.0)),
        Change::Quiet => a,
    }
}

fn convert(a: Number, to: Type, signed: bool) -> Number {
    let whole = if signed { a.signed() } else { a.1.into() };
    match (a.is_float(), to, signed) {
        (false, Type::F32, _) => Number(to, (whole as f32).to_bits().into()),
        (false, Type::F64, _) => Number(to, (whole as f64).to_bits()),
        (false, ..) => Number::integer(to, whole),
        (true, Type::I32, true) => Number::integer(to, (a.float() as i32).into()),
        (true, Type::I32, false) => Number::integer(to, (a.float() as u32).into()),
        (true, Type::I64, true) => Number::integer(to, (a.float() as i64).into()),
        (true, Type::I64, false) => Number(to, a.float() as u64),
        (true, ..) => Number::from_float(to, a.float()),
    }
}

fn unary(operation: UnaryOp, a: Number) -> Number {
    let integer = |value: i128| Number::integer(a.0, value);
    let float = |function: fn(f64) -> f64| Number::from_float(a.0, function(a.float()));
    let spare = 64 - a.width();
    match operation {
        UnaryOp::Negate if a.is_float() => Number(a.0, a.1 ^ a.sign_bit()),
        UnaryOp::Abs if a.is_float() => Number(a.0, a.1 & !a.sign_bit()),
        UnaryOp::Negate => integer(-a.signed()),
        UnaryOp::Abs => integer(a.signed().abs()),
        UnaryOp::Not => integer(!a.signed()),
        UnaryOp::LeadingZeros => integer((a.1.leading_zeros() - spare).into()),
        UnaryOp::TrailingZeros => integer(a.1.trailing_zeros().min(a.width()).into()),
        UnaryOp::CountOnes => integer(a.1.count_ones().into()),
        UnaryOp::SwapBytes => Number(a.0, a.1.swap_bytes() >> spare),
        UnaryOp::Sqrt => float(f64::sqrt),
        UnaryOp::Ceil => float(f64::ceil),
        UnaryOp::Floor => float(f64::floor),
        UnaryOp::Trunc => float(f64::trunc),
        UnaryOp::Nearest => float(f64::round_ties_even),
        _ => unreachable!("{operation:?}"),
    }
}
