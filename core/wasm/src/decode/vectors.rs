//! The operators behind the `0xfd` prefix, in terms of the back end's operations.

use super::Reader;
use crate::Cause;
use Action::*;
use thimble_core::Lanes::{self, *};
use thimble_core::VectorOp::{self, *};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Illegal,
    Operate(VectorOp, Lanes),
    /// The same, with the last operand first.
    Rotated(VectorOp, Lanes),
    Constant,
    Load,
    Store,
    /// Loads half a vector, and extends that.
    LoadExtended(VectorOp, Lanes),
    LoadSplat(Lanes),
    LoadFirst(Lanes),
    LoadLane(Lanes),
    StoreLane(Lanes),
}

impl Action {
    /// How many bytes of memory it touches, if any.
    pub fn access_bytes(self) -> Option<usize> {
        match self {
            Load | Store => Some(16),
            LoadExtended(..) => Some(8),
            LoadSplat(lanes) | LoadFirst(lanes) | LoadLane(lanes) | StoreLane(lanes) => {
                Some(lanes.bytes())
            }
            _ => None,
        }
    }

    /// How many bytes follow any alignment and offset, and a bound on each.
    pub fn literal(self) -> (usize, usize) {
        match self {
            Constant => (16, 256),
            Operate(Shuffle, _) => (16, 32),
            Operate(ExtractLane | ExtractLaneUnsigned | ReplaceLane, lanes)
            | LoadLane(lanes)
            | StoreLane(lanes) => (1, lanes.count()),
            _ => (0, 0),
        }
    }
}

/// Operators with neighbouring codes: the first code, their lanes, and their operations.
#[rustfmt::skip]
const RUNS: &[(usize, Lanes, &[VectorOp])] = {
    const NARROW_LANE: &[VectorOp] = &[ExtractLane, ExtractLaneUnsigned, ReplaceLane];
    const LANE: &[VectorOp] = &[ExtractLane, ReplaceLane];
    const SIGN: &[VectorOp] = &[Abs, Negate];
    const TESTS: &[VectorOp] = &[AllTrue, SignBits];
    const NARROWING: &[VectorOp] = &[Narrow, NarrowUnsigned];
    const SHIFTS_AND_ADD: &[VectorOp] = &[ShiftLeft, ShiftRight, ShiftRightUnsigned, Add];
    const SATURATING: &[VectorOp] = &[AddSaturating, AddSaturatingUnsigned, Sub, SubSaturating, SubSaturatingUnsigned];
    const EXTREMES: &[VectorOp] = &[Min, MinUnsigned, Max, MaxUnsigned];
    const PAIRS: &[VectorOp] = &[AddPairs, AddPairsUnsigned];
    const EXTENSIONS: &[VectorOp] = &[ExtendLow, ExtendHigh, ExtendLowUnsigned, ExtendHighUnsigned];
    const PRODUCTS: &[VectorOp] = &[WideningMulLow, WideningMulHigh, WideningMulLowUnsigned, WideningMulHighUnsigned];
    const ARITHMETIC: &[VectorOp] = &[Sqrt, Add, Sub, Mul, Div, Min, Max, PseudoMin, PseudoMax];
    const TO_I32: &[VectorOp] = &[ToI32, ToI32Unsigned];
    &[
        (0x0d, I8x16, &[Shuffle, Swizzle, Splat]), (0x10, I16x8, &[Splat]), (0x11, I32x4, &[Splat]),
        (0x12, I64x2, &[Splat]), (0x13, F32x4, &[Splat]), (0x14, F64x2, &[Splat]),
        (0x15, I8x16, NARROW_LANE), (0x18, I16x8, NARROW_LANE), (0x1b, I32x4, LANE),
        (0x1d, I64x2, LANE), (0x1f, F32x4, LANE), (0x21, F64x2, LANE),
        (0x4d, I8x16, &[Not, And, AndNot, Or, Xor]), (0x53, I8x16, &[AnyTrue]),
        (0x5e, F64x2, &[Demote]), (0x5f, F32x4, &[Promote]),
        // Sixteen results.
        (0x60, I8x16, SIGN), (0x62, I8x16, &[CountOnes]), (0x63, I8x16, TESTS), (0x65, I16x8, NARROWING),
        (0x6b, I8x16, SHIFTS_AND_ADD), (0x6f, I8x16, SATURATING), (0x76, I8x16, EXTREMES),
        (0x7b, I8x16, &[AverageUnsigned]),
        // Eight.
        (0x7c, I8x16, PAIRS), (0x80, I16x8, SIGN), (0x82, I16x8, &[MulQ15]), (0x83, I16x8, TESTS),
        (0x85, I32x4, NARROWING), (0x87, I8x16, EXTENSIONS), (0x8b, I16x8, SHIFTS_AND_ADD),
        (0x8f, I16x8, SATURATING), (0x95, I16x8, &[Mul]), (0x96, I16x8, EXTREMES),
        (0x9b, I16x8, &[AverageUnsigned]), (0x9c, I8x16, PRODUCTS),
        // Four.
        (0x7e, I16x8, PAIRS), (0xa0, I32x4, SIGN), (0xa3, I32x4, TESTS), (0xa7, I16x8, EXTENSIONS),
        (0xab, I32x4, SHIFTS_AND_ADD), (0xb1, I32x4, &[Sub]), (0xb5, I32x4, &[Mul]), (0xb6, I32x4, EXTREMES),
        (0xba, I16x8, &[Dot]), (0xbc, I16x8, PRODUCTS),
        // Two.
        (0xc0, I64x2, SIGN), (0xc3, I64x2, TESTS), (0xc7, I32x4, EXTENSIONS), (0xcb, I64x2, SHIFTS_AND_ADD),
        (0xd1, I64x2, &[Sub]), (0xd5, I64x2, &[Mul]), (0xdc, I32x4, PRODUCTS),
        // Floats.
        (0x67, F32x4, &[Ceil, Floor, Trunc, Nearest]), (0xe0, F32x4, SIGN), (0xe3, F32x4, ARITHMETIC),
        (0x74, F64x2, &[Ceil, Floor]), (0x7a, F64x2, &[Trunc]), (0x94, F64x2, &[Nearest]),
        (0xec, F64x2, SIGN), (0xef, F64x2, ARITHMETIC), (0xf8, F32x4, TO_I32), (0xfc, F64x2, TO_I32),
        (0xfa, I32x4, &[ToF32, ToF32Unsigned]), (0xfe, I32x4, &[ToF64, ToF64Unsigned]),
    ]
};

/// The first code of each run of compares, and whether it has unsigned ones.
const COMPARES: [(usize, Lanes, bool); 6] = [
    (0x23, I8x16, true),
    (0x2d, I16x8, true),
    (0x37, I32x4, true),
    (0xd6, I64x2, false),
    (0x41, F32x4, false),
    (0x47, F64x2, false),
];

static ACTIONS: [Action; 256] = {
    let mut actions = [Illegal; 256];
    (actions[0x00], actions[0x0b], actions[0x0c]) = (Load, Store, Constant);
    (actions[0x52], actions[0x5c], actions[0x5d]) =
        (Rotated(Select, I8x16), LoadFirst(I32x4), LoadFirst(I64x2));
    let mut index = 0;
    while index < COMPARES.len() {
        let ((first, lanes, has_unsigned), of_access) = (COMPARES[index], Lanes::ALL[index % 4]);
        (actions[first], actions[first + 1]) = (Operate(Equal, lanes), Operate(NotEqual, lanes));
        let (step, mut variant) = (1 + has_unsigned as usize, 0);
        while variant < 4 * step {
            let op = [[Less, LessUnsigned], [LessOrEqual, LessOrEqualUnsigned]][variant / step / 2]
                [variant % step];
            actions[first + 2 + variant] = if (variant / step).is_multiple_of(2) {
                Operate(op, lanes)
            } else {
                Rotated(op, lanes)
            };
            variant += 1;
        }
        actions[0x01 + index] =
            LoadExtended([ExtendLow, ExtendLowUnsigned][index % 2], Lanes::ALL[index / 2]);
        actions[0x07 + index % 4] = LoadSplat(of_access);
        (actions[0x54 + index % 4], actions[0x58 + index % 4]) =
            (LoadLane(of_access), StoreLane(of_access));
        index += 1;
    }
    let mut runs = RUNS;
    while let [(first, lanes, ops), rest @ ..] = runs {
        let mut index = 0;
        while index < ops.len() {
            actions[*first + index] = Operate(ops[index], *lanes);
            index += 1;
        }
        runs = rest;
    }
    actions
};

impl Reader<'_> {
    /// Reads the code that follows the prefix.
    pub fn vector_operator(&mut self) -> Action {
        let code = self.index();
        let action = ACTIONS.get(code).copied().unwrap_or(Illegal);
        self.require(
            action != Illegal,
            if (0x100..0x114).contains(&code) { Cause::RelaxedSimd } else { Cause::Opcode },
        );
        action
    }

    pub(super) fn skip_vector_immediates(&mut self) {
        let action = self.vector_operator();
        if action.access_bytes().is_some() {
            self.skip_immediates(super::opcode::Operator::LOAD);
        }
        self.take(action.literal().0);
    }
}
