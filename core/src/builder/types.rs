//! Types, values and signatures.

use crate::ir::{Kind, Reg};
use crate::machine::Description;

/// The type of a value. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Type {
    /// A 32-bit integer. Conditions have this type, and hold when they are not zero.
    I32,
    /// A 64-bit integer.
    I64,
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// An address on the target.
    Ptr,
    /// A vector of 128 bits, for values, variables and accesses. It cannot be passed or returned, as
    /// each target's C does that differently: pass a pointer.
    #[cfg(feature = "vectors")]
    V128,
    /// C's `int8_t`. This and the next three are for signatures, accesses, constants and
    /// conversions. The value itself is an `I32`, which they extend from its low bits.
    #[cfg(feature = "full-calls")]
    I8,
    /// C's `uint8_t` and `bool`.
    #[cfg(feature = "full-calls")]
    U8,
    /// C's `int16_t`.
    #[cfg(feature = "full-calls")]
    I16,
    /// C's `uint16_t`.
    #[cfg(feature = "full-calls")]
    U16,
}

impl Type {
    #[doc(hidden)]
    #[inline(never)]
    pub fn kind(self, target: &Description) -> Kind {
        match self {
            Self::I32 => Kind::I32,
            Self::I64 => Kind::I64,
            Self::F32 => Kind::F32,
            Self::F64 => Kind::F64,
            Self::Ptr => target.machine.pointer,
            #[cfg(feature = "vectors")]
            Self::V128 => Kind::V128,
            #[cfg(feature = "full-calls")]
            Self::I8 | Self::U8 | Self::I16 | Self::U16 => Kind::I32,
        }
    }

    /// For an 8- or 16-bit type, its size in bytes and whether it is signed.
    #[inline(always)]
    pub(super) const fn narrowness(self) -> Option<(u8, bool)> {
        match self {
            #[cfg(feature = "full-calls")]
            Self::I8 | Self::U8 => Some((1, matches!(self, Self::I8))),
            #[cfg(feature = "full-calls")]
            Self::I16 | Self::U16 => Some((2, matches!(self, Self::I16))),
            _ => None,
        }
    }

    pub(super) fn of(kind: Kind) -> Self {
        match kind {
            Kind::I32 | Kind::S1 => Self::I32,
            Kind::I64 => Self::I64,
            Kind::F32 => Self::F32,
            #[cfg(feature = "vectors")]
            Kind::V128 => Self::V128,
            #[cfg(not(feature = "vectors"))]
            Kind::V128 => Self::F64,
            Kind::F64 => Self::F64,
            Kind::P32 | Kind::P64 => Self::Ptr,
        }
    }
}

/// The result of an operation.
///
/// It can be used wherever every path has passed through that operation, until the next
/// [cut](super::Builder::cut).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(4))]
#[repr(C)]
pub struct Value {
    pub(super) register: Reg,
    pub(super) region_tag: u16,
}

impl Value {
    /// Fills a table's unused rows. Using it is a fault.
    #[doc(hidden)]
    pub const NONE: Self = Self { register: Reg::NONE, region_tag: 0 };
}

/// What a function takes and gives, in the platform's C calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    parameters: &'a [Type],
    result: Option<Type>,
    #[cfg(feature = "full-calls")]
    second_result: Option<Type>,
    #[cfg(feature = "full-calls")]
    is_variadic: bool,
}

impl<'a> Signature<'a> {
    /// A signature with these parameters and at most one result.
    pub const fn new(parameters: &'a [Type], result: Option<Type>) -> Self {
        Self {
            parameters,
            result,
            #[cfg(feature = "full-calls")]
            second_result: None,
            #[cfg(feature = "full-calls")]
            is_variadic: false,
        }
    }

    /// The parameters' types.
    pub const fn parameters(&self) -> &'a [Type] {
        self.parameters
    }

    /// The result's type, or the first of two.
    pub const fn result(&self) -> Option<Type> {
        self.result
    }
}

#[cfg(feature = "full-calls")]
impl<'a> Signature<'a> {
    /// A signature with two results, which travel as a C structure of those two fields does.
    ///
    /// Where C would return that through memory, as a 32-bit target does if it takes more than
    /// eight bytes, they take more registers instead. Only members of one group can call each other so.
    pub const fn with_two_results(parameters: &'a [Type], [first, second]: [Type; 2]) -> Self {
        Self { second_result: Some(second), ..Self::new(parameters, Some(first)) }
    }

    /// The same with `...` after the parameters, for calling a C function such as `printf`.
    #[must_use]
    pub const fn variadic(self) -> Self {
        Self { is_variadic: true, ..self }
    }

    /// The second result's type.
    pub const fn second_result(&self) -> Option<Type> {
        self.second_result
    }

    /// Whether it takes more arguments than it has parameters.
    pub const fn is_variadic(&self) -> bool {
        self.is_variadic
    }
}

#[cfg(feature = "images")]
impl<'a> Signature<'a> {
    pub(crate) const fn with_parameters(self, parameters: &'a [Type]) -> Self {
        Self { parameters, ..self }
    }
}
