//! The vector operations that WebAssembly's scripts do not reach, and the builder's rules for vectors.

use thimble_core::VectorOp::{self, *};
use thimble_core::workstation::Simulator;
use thimble_core::{Access, Builder, Compiler, Error, Lanes, Level, Misuse, Signature, Type};

use super::{UNARY, checking, compiled, targets};

fn words(lanes: [i32; 4]) -> u128 {
    lanes.into_iter().rev().fold(0, |bits, lane| bits << 32 | u128::from(lane as u32))
}

fn halves(lanes: [i16; 8]) -> u128 {
    lanes.into_iter().rev().fold(0, |bits, lane| bits << 16 | u128::from(lane as u16))
}

/// Reads the operands from an odd address, and checks what is written over the first.
fn check(op: VectorOp, lanes: Lanes, operands: &[u128], expected: u128) {
    let front_end = |builder: &mut Builder| {
        let pointer = builder.parameter(0);
        let loaded: Vec<_> = (0..operands.len() as i32)
            .map(|index| builder.load(Access::new(Type::V128).offset(1 + 16 * index), pointer))
            .collect();
        let mut result = builder.vector(op, lanes, &loaded);
        if builder.type_of(result) == Type::I32 {
            let zero = builder.v128(0);
            result = builder.replace_lane(Lanes::I32x4, zero, 0, result);
        }
        builder.store(Access::new(Type::V128).offset(1), pointer, result);
        builder.ret(None);
    };
    let bytes: Vec<u8> =
        [0].into_iter().chain(operands.iter().flat_map(|it| it.to_le_bytes())).collect();
    for (target, level) in targets().into_iter().flat_map(|it| [(it, Level::O0), (it, Level::O2)]) {
        let mut simulator = Simulator::new(target, checking().level(level)).unwrap();
        let function = simulator.build(&Signature::new(&[Type::Ptr], None), front_end).unwrap();
        let address = simulator.allocate(&bytes).unwrap();
        simulator.call(function, &[address]).unwrap();
        let found = simulator.memory().read(address + 1, 16).unwrap().to_vec();
        assert_eq!(found, expected.to_le_bytes(), "{op:?} on {lanes:?}, {target:?} {level:?}");
    }
}

#[test]
fn words_saturate() {
    let (a, b) = (words([i32::MAX, i32::MIN, 5, -1]), words([1, -1, 7, 2]));
    check(AddSaturating, Lanes::I32x4, &[a, b], words([i32::MAX, i32::MIN, 12, 1]));
    check(AddSaturatingUnsigned, Lanes::I32x4, &[a, b], words([i32::MIN, -1, 12, -1]));
    check(SubSaturating, Lanes::I32x4, &[b, a], words([2 - i32::MAX - 1, i32::MAX, 2, 3]));
    check(SubSaturatingUnsigned, Lanes::I32x4, &[a, b], words([i32::MAX - 1, 0, 0, -3]));
}

#[test]
fn a_distance_is_the_greater_less_the_lesser() {
    let (a, b) =
        (halves([i16::MIN, 3, -3, 0, 9, 9, 1, -1]), halves([i16::MAX, -4, 4, 0, 2, 10, -1, 1]));
    check(Distance, Lanes::I16x8, &[a, b], halves([-1, 7, 7, 0, 7, 1, 2, 2]));
    check(DistanceUnsigned, Lanes::I16x8, &[a, b], halves([1, -7, -7, 0, 7, 1, -2, -2]));
}

#[test]
fn a_sum_is_wider_than_its_lanes() {
    let lanes = halves([i16::MIN, i16::MIN, -1, 0, 1, 2, 3, 4]);
    check(Sum, Lanes::I16x8, &[lanes], words([-65527, 0, 0, 0]));
    check(SumUnsigned, Lanes::I16x8, &[lanes], words([131_081, 0, 0, 0]));
    check(Sum, Lanes::I8x16, &[u128::MAX], words([-16, 0, 0, 0]));
    check(SumUnsigned, Lanes::I8x16, &[u128::MAX], words([4080, 0, 0, 0]));
    check(Sum, Lanes::I32x4, &[words([i32::MAX, 1, 2, 3])], words([i32::MIN + 5, 0, 0, 0]));
}

#[test]
fn truncation_wraps_where_narrowing_clamps() {
    let operands = [words([0x1_2345, -0x1_0001, 7, -7]), words([0x8000, 0, 1, i32::MIN])];
    check(Truncate, Lanes::I32x4, &operands, halves([0x2345, -1, 7, -7, i16::MIN, 0, 1, 0]));
    let clamped = halves([i16::MAX, i16::MIN, 7, -7, i16::MAX, 0, 1, i16::MIN]);
    check(Narrow, Lanes::I32x4, &operands, clamped);
}

#[test]
fn each_misuse_is_named() {
    type FrontEnd = fn(&mut Builder, thimble_core::Value);
    let cases: [(Misuse, FrontEnd); 8] = [
        (Misuse::WrongLanes, |builder, a| _ = builder.vector(Sqrt, Lanes::I32x4, &[a])),
        (Misuse::WrongArgumentCount, |builder, a| _ = builder.vector(Add, Lanes::I32x4, &[a])),
        (Misuse::WrongType, |builder, a| _ = builder.vector(ShiftLeft, Lanes::I32x4, &[a, a])),
        (Misuse::Vector, |builder, a| _ = builder.add(a, a)),
        (Misuse::Vector, |builder, a| _ = builder.bitcast(a, Type::I64)),
        (Misuse::OutOfRange, |builder, a| _ = builder.extract_lane(Lanes::I64x2, a, 2)),
        (Misuse::OutOfRange, |builder, a| _ = builder.shuffle(a, a, [32; 16])),
        (Misuse::Vector, |builder, a| {
            let callee = builder.external(64);
            builder.call(callee, &[a], None);
        }),
    ];
    let mut compiler = Compiler::new(targets()[2], checking()).unwrap();
    for (index, (misuse, front_end)) in cases.into_iter().enumerate() {
        let front_end = |builder: &mut Builder| {
            let (vector, number) = (builder.v128(1), builder.parameter(0));
            front_end(builder, vector);
            builder.ret(Some(number));
        };
        let refused = compiled(&mut compiler, &UNARY, front_end, |_| ());
        assert_eq!(refused, Err(Error::Invalid(misuse)), "case {index}");
    }
    let takes_one = Signature::new(&[Type::V128], None);
    let refused = compiled(&mut compiler, &takes_one, |builder| builder.ret(None), |_| ());
    assert_eq!(refused, Err(Error::Invalid(Misuse::Vector)));
}
