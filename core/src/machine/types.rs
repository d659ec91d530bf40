//! What a virtual register holds, and the conditions that compares test.

use super::linked;

/// The type of a virtual register.
///
/// Only the first four and `V128` reach the machine. The others are spellings of those: see [`Self::machine`].
/// After legalisation `F32` and `F64` mean "in a float register": a float that lives in integer
/// registers is retyped, and its opcode says how to read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    I32 = 0,
    I64 = 1,
    F32 = 2,
    F64 = 3,
    /// A 32-bit pointer.
    P32 = 4,
    /// A 64-bit pointer.
    P64 = 5,
    /// An `I32` that is 0 or 1. Only the text form makes it.
    S1 = 8,
    /// Its low bits are those of `F64`, so whatever leaves floats alone does the same for it.
    V128 = 19,
}

impl Kind {
    /// The type that the machine sees.
    #[inline]
    pub const fn machine(self) -> Self {
        match self as u8 & 3 {
            _ if self.is_vector() => Self::V128,
            0 => Self::I32,
            1 => Self::I64,
            2 => Self::F32,
            _ => Self::F64,
        }
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        4 << ((self as u32 & 1) + self.is_vector() as u32)
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        32 << ((self as u32 & 1) + self.is_vector() as u32)
    }

    #[inline(always)]
    pub const fn is_vector(self) -> bool {
        linked::VECTORS && matches!(self, Self::V128)
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self as u8 & 2 != 0
    }

    /// The integer type of the same size.
    #[inline]
    pub const fn integer(self) -> Self {
        if self as u8 & 1 == 0 { Self::I32 } else { Self::I64 }
    }
}

/// A relation between two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum IntCondition {
    /// `a == b`
    Equal,
    /// `a != b`
    NotEqual,
    /// `a < b`, signed
    SignedLess,
    /// `a >= b`, signed
    SignedGreaterOrEqual,
    /// `a > b`, signed
    SignedGreater,
    /// `a <= b`, signed
    SignedLessOrEqual,
    /// `a < b`, unsigned
    UnsignedLess,
    /// `a >= b`, unsigned
    UnsignedGreaterOrEqual,
    /// `a > b`, unsigned
    UnsignedGreater,
    /// `a <= b`, unsigned
    UnsignedLessOrEqual,
}

#[doc(hidden)]
impl IntCondition {
    /// In the order of their numbers, which a compare holds as its immediate.
    pub const ALL: [Self; 10] = [
        Self::Equal,
        Self::NotEqual,
        Self::SignedLess,
        Self::SignedGreaterOrEqual,
        Self::SignedGreater,
        Self::SignedLessOrEqual,
        Self::UnsignedLess,
        Self::UnsignedGreaterOrEqual,
        Self::UnsignedGreater,
        Self::UnsignedLessOrEqual,
    ];

    #[inline(never)]
    pub const fn from_number(number: i32) -> Self {
        if (number as usize) < Self::ALL.len() { Self::ALL[number as usize] } else { Self::Equal }
    }

    /// Holds exactly when `self` does not.
    pub const fn negated(self) -> Self {
        Self::from_number(self as i32 ^ 1)
    }

    /// The same relation with its operands exchanged.
    pub const fn swapped(self) -> Self {
        match self as i32 {
            0 | 1 => self,
            number => Self::from_number(((number - 2) ^ 2) + 2),
        }
    }

    pub const fn is_signed(self) -> bool {
        matches!(self as u8, 2..=5)
    }

    pub const fn is_unsigned(self) -> bool {
        self as u8 >= 6
    }
}

/// A relation between two floats. Only `NotEqual` holds when either is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum FloatCondition {
    /// `a == b`
    Equal,
    /// `a != b`
    NotEqual,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
}

#[doc(hidden)]
impl FloatCondition {
    /// In the order of their numbers, which a compare holds as its immediate.
    pub const ALL: [Self; 6] = [
        Self::Equal,
        Self::NotEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
    ];

    pub const fn from_number(number: i32) -> Self {
        if (number as usize) < Self::ALL.len() { Self::ALL[number as usize] } else { Self::Equal }
    }
}
