//! The operations on 128-bit vectors, one line each, and what a target says of its own.

use super::{ClassId, Kind, Opcode, generic};

/// How an operation divides a vector. Lane 0 has the lowest bits, and the lowest address in memory.
///
/// A vector itself has no shape: any operation may read it as any lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Lanes {
    /// Sixteen bytes. On its own, one is the low bits of an `I32`.
    I8x16,
    /// Eight 16-bit integers. On its own, one is the low bits of an `I32`.
    I16x8,
    /// Four `I32`.
    I32x4,
    /// Two `I64`.
    I64x2,
    /// Four `F32`.
    F32x4,
    /// Two `F64`.
    F64x2,
}

impl Lanes {
    /// The size of one.
    pub const fn bytes(self) -> usize {
        [1, 2, 4, 8, 4, 8][self as usize]
    }

    /// How many a vector has.
    pub const fn count(self) -> usize {
        [16, 8, 4, 2, 4, 2][self as usize]
    }
}

#[doc(hidden)]
impl Lanes {
    pub const ALL: [Self; 6] =
        [Self::I8x16, Self::I16x8, Self::I32x4, Self::I64x2, Self::F32x4, Self::F64x2];

    pub const fn name(self) -> &'static str {
        ["i8x16", "i16x8", "i32x4", "i64x2", "f32x4", "f64x2"][self as usize]
    }

    /// Integers of 1, 2, 4 or 8 bytes.
    pub const fn integers(bytes: usize) -> Self {
        Self::ALL[bytes.trailing_zeros() as usize % 4]
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32x4 | Self::F64x2)
    }

    /// The type of one on its own.
    pub const fn kind(self) -> Kind {
        [Kind::I32, Kind::I32, Kind::I32, Kind::I64, Kind::F32, Kind::F64][self as usize]
    }
}

/// What an operation takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorForm {
    Unary,
    Binary,
    Ternary,
    /// A vector and an `I32`.
    Shift,
    /// An `I32` from a vector.
    Reduction,
    /// A vector from a lane.
    Splat,
    /// A lane from a vector.
    Extract,
    /// A vector and a lane.
    Replace,
}

const I8: u8 = 1 << Lanes::I8x16 as u8;
const I16: u8 = 1 << Lanes::I16x8 as u8;
const I32: u8 = 1 << Lanes::I32x4 as u8;
const I64: u8 = 1 << Lanes::I64x2 as u8;
const F32: u8 = 1 << Lanes::F32x4 as u8;
const F64: u8 = 1 << Lanes::F64x2 as u8;
const NARROW: u8 = I8 | I16;
const SHORT: u8 = NARROW | I32;
const INTEGERS: u8 = SHORT | I64;
const FLOATS: u8 = F32 | F64;
const ANY: u8 = INTEGERS | FLOATS;

macro_rules! vector_operations {
    ($($(#[$meaning:meta])* $op:ident $name:literal $form:ident $lanes:expr;)*) => {
        /// An operation on vectors `a`, `b` and `c`, whose [`Lanes`] are named beside it.
        ///
        /// Unless a line says otherwise, it takes any lanes and works on each by itself, as the
        /// [`BinaryOp`](crate::BinaryOp) or [`UnaryOp`](crate::UnaryOp) of that name does. Integers
        /// count as signed unless the name says otherwise. *Short* lanes are integers of up to 32
        /// bits, and *narrow* ones of up to 16.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum VectorOp { $($(#[$meaning])* $op,)* }

        #[doc(hidden)]
        impl VectorOp {
            pub const ALL: &[Self] = &[$(Self::$op),*];

            /// In the text form.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$op => $name,)* }
            }

            pub const fn form(self) -> VectorForm {
                match self { $(Self::$op => VectorForm::$form,)* }
            }

            pub const fn takes(self, lanes: Lanes) -> bool {
                let taken: u8 = match self { $(Self::$op => $lanes,)* };
                taken >> lanes as u8 & 1 != 0
            }
        }
    };
}

// Saved images pass these numbers to the helper, so a new operation goes last.
vector_operations! {
    /// `!a`
    Not "not" Unary ANY;
    /// `a & b`
    And "and" Binary ANY;
    /// `a & !b`
    AndNot "and_not" Binary ANY;
    /// `a | b`
    Or "or" Binary ANY;
    /// `a ^ b`
    Xor "xor" Binary ANY;
    /// The bits of `b` where those of `a` are set, and elsewhere those of `c`.
    Select "select" Ternary ANY;

    /// `a + b`
    Add "add" Binary ANY;
    /// `a - b`
    Sub "sub" Binary ANY;
    /// `a * b`
    Mul "mul" Binary ANY;
    /// Floats: `a / b`.
    Div "div" Binary FLOATS;
    /// `-a`
    Negate "negate" Unary ANY;
    /// `|a|`
    Abs "abs" Unary ANY;
    /// Short lanes and floats: the lesser.
    Min "min" Binary SHORT | FLOATS;
    /// Short lanes: the lesser.
    MinUnsigned "min_u" Binary SHORT;
    /// Short lanes and floats: the greater.
    Max "max" Binary SHORT | FLOATS;
    /// Short lanes: the greater.
    MaxUnsigned "max_u" Binary SHORT;
    /// Floats: `if b < a { b } else { a }`.
    PseudoMin "pseudo_min" Binary FLOATS;
    /// Floats: `if a < b { b } else { a }`.
    PseudoMax "pseudo_max" Binary FLOATS;
    /// Short lanes: the greater less the lesser.
    Distance "distance" Binary SHORT;
    /// Short lanes: the greater less the lesser.
    DistanceUnsigned "distance_u" Binary SHORT;
    /// Short lanes: `a + b`, clamped to a lane's range.
    AddSaturating "add_sat" Binary SHORT;
    /// Short lanes: `a + b`, clamped to a lane's range.
    AddSaturatingUnsigned "add_sat_u" Binary SHORT;
    /// Short lanes: `a - b`, clamped to a lane's range.
    SubSaturating "sub_sat" Binary SHORT;
    /// Short lanes: `a - b`, or 0 if `b` is greater.
    SubSaturatingUnsigned "sub_sat_u" Binary SHORT;
    /// Narrow lanes: `(a + b + 1) / 2`, without wrapping.
    AverageUnsigned "average_u" Binary NARROW;
    /// `I16x8`: `(a * b + 0x4000) >> 15`, clamped to 16 bits.
    MulQ15 "mul_q15" Binary I16;
    /// `I8x16`: how many bits are set.
    CountOnes "count_ones" Unary I8;
    /// Floats: the square root.
    Sqrt "sqrt" Unary FLOATS;
    /// Floats: rounds up to a whole number.
    Ceil "ceil" Unary FLOATS;
    /// Floats: rounds down to a whole number.
    Floor "floor" Unary FLOATS;
    /// Floats: rounds toward zero.
    Trunc "trunc" Unary FLOATS;
    /// Floats: rounds to the nearest whole number, and a tie to the even one.
    Nearest "nearest" Unary FLOATS;

    /// Integers: `a << b`. In all three shifts `b` is one `I32`, taken modulo a lane's width.
    ShiftLeft "shift_left" Shift INTEGERS;
    /// Integers: `a >> b`, copying the sign bit.
    ShiftRight "shift_right" Shift INTEGERS;
    /// Integers: `a >> b`, shifting zeros in.
    ShiftRightUnsigned "shift_right_u" Shift INTEGERS;

    /// All ones if `a == b`, and otherwise zero. The next five give such lanes too.
    Equal "equal" Binary ANY;
    /// `a != b`, which alone holds of a NaN.
    NotEqual "not_equal" Binary ANY;
    /// `a < b`
    Less "less" Binary ANY;
    /// Integers: `a < b`.
    LessUnsigned "less_u" Binary INTEGERS;
    /// `a <= b`
    LessOrEqual "less_or_equal" Binary ANY;
    /// Integers: `a <= b`.
    LessOrEqualUnsigned "less_or_equal_u" Binary INTEGERS;

    /// Short lanes: those of the low half, each made twice as wide.
    ExtendLow "extend_low" Unary SHORT;
    /// Short lanes: those of the low half, each made twice as wide.
    ExtendLowUnsigned "extend_low_u" Unary SHORT;
    /// Short lanes: those of the high half, each made twice as wide.
    ExtendHigh "extend_high" Unary SHORT;
    /// Short lanes: those of the high half, each made twice as wide.
    ExtendHighUnsigned "extend_high_u" Unary SHORT;
    /// Short lanes: the whole products of those of the low halves, in lanes twice as wide.
    WideningMulLow "widening_mul_low" Binary SHORT;
    /// Short lanes: the whole products of those of the low halves, in lanes twice as wide.
    WideningMulLowUnsigned "widening_mul_low_u" Binary SHORT;
    /// Short lanes: the whole products of those of the high halves, in lanes twice as wide.
    WideningMulHigh "widening_mul_high" Binary SHORT;
    /// Short lanes: the whole products of those of the high halves, in lanes twice as wide.
    WideningMulHighUnsigned "widening_mul_high_u" Binary SHORT;
    /// Narrow lanes: the sum of each two neighbours, in a lane twice as wide.
    AddPairs "add_pairs" Unary NARROW;
    /// Narrow lanes: the sum of each two neighbours, in a lane twice as wide.
    AddPairsUnsigned "add_pairs_u" Unary NARROW;
    /// `I16x8`: the wrapping sum of each two neighbouring products, as `I32x4`.
    Dot "dot" Binary I16;
    /// `I16x8` and `I32x4`: the lanes of `a` and then of `b`, each clamped to half its width.
    Narrow "narrow" Binary I16 | I32;
    /// The same, but the signed lanes are clamped to the unsigned range.
    NarrowUnsigned "narrow_u" Binary I16 | I32;
    /// `I16x8`, `I32x4` and `I64x2`: the low halves of the lanes of `a` and then of `b`.
    Truncate "truncate" Binary I16 | I32 | I64;

    /// `I32x4` to `F32x4`.
    ToF32 "to_f32" Unary I32;
    /// `I32x4` to `F32x4`.
    ToF32Unsigned "to_f32_u" Unary I32;
    /// The low half of `I32x4` to `F64x2`.
    ToF64 "to_f64" Unary I32;
    /// The low half of `I32x4` to `F64x2`.
    ToF64Unsigned "to_f64_u" Unary I32;
    /// Floats to `I32x4`, rounded toward zero and clamped. NaN gives 0, as do the lanes past `F64x2`'s two.
    ToI32 "to_i32" Unary FLOATS;
    /// The same, clamped to the unsigned range.
    ToI32Unsigned "to_i32_u" Unary FLOATS;
    /// The low half of `F32x4` to `F64x2`.
    Promote "promote" Unary F32;
    /// `F64x2` to the low half of `F32x4`, with zeros above.
    Demote "demote" Unary F64;

    /// `I8x16`: the byte of `a` that each byte of `b` numbers, or 0 from 16 on.
    Swizzle "swizzle" Binary I8;
    /// A vector with `a`, which has a lane's type, in every lane.
    Splat "splat" Splat ANY;
    /// The `I32` 1 if any bit is set, and otherwise 0.
    AnyTrue "any_true" Reduction ANY;
    /// Integers: the `I32` 1 if no lane is zero, and otherwise 0.
    AllTrue "all_true" Reduction INTEGERS;
    /// Integers: an `I32` with the top bit of lane `n` as bit `n`.
    SignBits "sign_bits" Reduction INTEGERS;
    /// Short lanes: their wrapping sum, as an `I32`.
    Sum "sum" Reduction SHORT;
    /// Narrow lanes: their sum, as an `I32`.
    SumUnsigned "sum_u" Reduction NARROW;

    /// The bytes of `a` and then `b` that those of the constant `c` number, each below 32.
    #[doc(hidden)]
    Shuffle "shuffle" Ternary I8;
    #[doc(hidden)]
    ExtractLane "extract" Extract ANY;
    #[doc(hidden)]
    ExtractLaneUnsigned "extract_u" Extract NARROW;
    #[doc(hidden)]
    ReplaceLane "replace" Replace ANY;
}

#[doc(hidden)]
impl VectorOp {
    const fn is_within(self, first: Self, last: Self) -> bool {
        first as u8 <= self as u8 && self as u8 <= last as u8
    }

    pub const fn is_bitwise(self) -> bool {
        self.is_within(Self::Not, Self::Select)
    }

    pub const fn is_compare(self) -> bool {
        self.is_within(Self::Equal, Self::LessOrEqualUnsigned)
    }

    pub const fn is_extension(self) -> bool {
        self.is_within(Self::ExtendLow, Self::ExtendHighUnsigned)
    }

    pub const fn is_widening_product(self) -> bool {
        self.is_within(Self::WideningMulLow, Self::WideningMulHighUnsigned)
    }

    /// Whether it widens the high half.
    pub const fn is_high(self) -> bool {
        use VectorOp::*;
        matches!(self, ExtendHigh | ExtendHighUnsigned | WideningMulHigh | WideningMulHighUnsigned)
    }

    /// The same on the low half.
    pub const fn low(self) -> Self {
        if self.is_high() { Self::ALL[self as usize - 2] } else { self }
    }

    /// Whether its name ends so.
    pub const fn is_unsigned(self) -> bool {
        const MASK: u128 = {
            let (mut mask, mut index) = (0, 0);
            while index < VectorOp::ALL.len() {
                let ends_so = matches!(VectorOp::ALL[index].name().as_bytes(), [.., b'_', b'u']);
                mask |= (ends_so as u128) << index;
                index += 1;
            }
            mask
        };
        MASK.to_le_bytes()[self as usize / 8] >> (self as u8 % 8) & 1 != 0
    }
}

/// What the immediate of a vector operation says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorOperation {
    pub op: VectorOp,
    /// Those of the operands.
    pub lanes: Lanes,
    /// The one that is extracted or replaced, and otherwise 0.
    pub lane: u8,
}

impl VectorOperation {
    pub const fn new(op: VectorOp, lanes: Lanes) -> Self {
        // Lanes mean nothing to these, and equal operations should look alike.
        let is_shapeless = op.is_bitwise() || matches!(op, VectorOp::AnyTrue);
        Self { op, lanes: if is_shapeless { Lanes::I8x16 } else { lanes }, lane: 0 }
    }

    pub const fn at(self, lane: usize) -> Self {
        Self { lane: lane as u8, ..self }
    }

    pub const fn immediate(self) -> i32 {
        self.op as i32 | (self.lanes as i32) << 8 | (self.lane as i32) << 16
    }

    pub fn from_immediate(immediate: i32) -> Option<Self> {
        let [op, lanes, lane, 0] = immediate.to_le_bytes() else { return None };
        let (op, lanes) =
            (*VectorOp::ALL.get(usize::from(op))?, *Lanes::ALL.get(usize::from(lanes))?);
        Some(Self { op, lanes, lane })
    }

    pub fn is_valid(self) -> bool {
        let names_lane = matches!(self.op.form(), VectorForm::Extract | VectorForm::Replace);
        self.op.takes(self.lanes)
            && usize::from(self.lane) < if names_lane { self.lanes.count() } else { 1 }
    }

    /// The type of the result, and those of the operands.
    pub fn kinds(self) -> (Kind, &'static [Kind]) {
        use Kind::{F32, F64, I32, I64, V128};
        const WITH_LANE: [[Kind; 2]; 4] = [[V128, I32], [V128, I64], [V128, F32], [V128, F64]];
        let (lane, with_lane) = (self.lanes.kind(), &WITH_LANE[self.lanes.kind() as usize % 4]);
        match self.op.form() {
            VectorForm::Unary => (V128, &[V128]),
            VectorForm::Binary => (V128, &[V128; 2]),
            VectorForm::Ternary => (V128, &[V128; 3]),
            VectorForm::Shift => (V128, &[V128, I32]),
            VectorForm::Reduction => (I32, &[V128]),
            VectorForm::Splat => (V128, &with_lane[1..]),
            VectorForm::Extract => (lane, &[V128]),
            VectorForm::Replace => (V128, with_lane),
        }
    }

    /// On a machine that works on 64 bits at a time, the types that stand for its result and its vectors.
    pub fn packed_kinds(self) -> (Kind, Kind) {
        use VectorOp::*;
        match self.op {
            op if op.is_extension() || op.is_widening_product() => (Kind::I64, Kind::I32),
            Narrow | NarrowUnsigned | Truncate => (Kind::I32, Kind::I64),
            op if op.form() == VectorForm::Reduction => (Kind::I32, Kind::I64),
            _ => (Kind::I64, Kind::I64),
        }
    }

    pub fn opcode(self) -> Opcode {
        Opcode(generic::G_VECTOR_UNARY.0 + self.kinds().1.len() as u16 - 1)
    }

    /// The lanes of a result that is a vector. Those of a compare are integers.
    pub fn result_lanes(self) -> Lanes {
        use VectorOp::*;
        let bytes = self.lanes.bytes();
        match self.op {
            op if op.is_compare() => Lanes::integers(bytes),
            op if op.is_within(ExtendLow, Dot) => Lanes::integers(2 * bytes),
            Narrow | NarrowUnsigned | Truncate => Lanes::integers(bytes / 2),
            ToF32 | ToF32Unsigned | Demote => Lanes::F32x4,
            ToF64 | ToF64Unsigned | Promote => Lanes::F64x2,
            ToI32 | ToI32Unsigned => Lanes::I32x4,
            _ => self.lanes,
        }
    }
}

/// What a machine can do with vectors by itself.
pub struct VectorUnit {
    /// Where a whole vector lives. With `NONE`, the machine works on 64 bits at a time instead.
    pub class: ClassId,
    /// Whether it can select an operation. With a class, that includes all that move bits and lanes.
    pub has: fn(VectorOperation) -> bool,
}

/// Holds a [`VectorUnit`] only in a build that has vectors, so that no other links what it names.
#[derive(Clone, Copy)]
pub struct IfVectors {
    #[cfg(feature = "vectors")]
    unit: Option<&'static VectorUnit>,
}

impl IfVectors {
    pub const fn new(unit: Option<&'static VectorUnit>) -> Self {
        let _ = unit;
        Self {
            #[cfg(feature = "vectors")]
            unit,
        }
    }

    #[inline(always)]
    pub const fn unit(&self) -> Option<&'static VectorUnit> {
        core::cfg_select! {
            feature = "vectors" => { self.unit }
            _ => { None }
        }
    }

    /// The class of whole vectors, or `NONE`.
    #[inline(always)]
    pub fn class(&self) -> ClassId {
        self.unit().map_or(ClassId::NONE, |unit| unit.class)
    }

    /// Whether an access of this size to a vector's bytes can be selected at any alignment. Whole
    /// vectors and their halves can; a machine without them shifts two doublewords together for a load.
    pub fn reaches_anywhere(&self, bytes: u32, is_load: bool) -> bool {
        self.unit().is_some_and(|unit| bytes >= 8 && (is_load || unit.class != ClassId::NONE))
    }
}
