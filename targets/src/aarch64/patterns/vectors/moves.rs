//! Lanes to and from other registers, and shuffles.

use super::super::super::instructions::*;
use super::super::super::shapes::Shape;
use super::{constant, first, memory, plain, step};
use thimble_core::error::Failure;
use thimble_core::ir::VectorOp::*;
use thimble_core::ir::generic::COPY;
use thimble_core::ir::{Inst, Lanes, Opcode, Reg, VectorOperation};
use thimble_core::target::pattern::Selection;

/// Among four rows, the one for a lane's type.
pub fn for_lanes(first: Opcode, lanes: Lanes) -> Opcode {
    Opcode(first.0 + lanes.kind() as u16)
}

/// The vector and lane that a value of these lanes was extracted from.
pub fn origin(selection: &Selection, bytes: usize, value: Reg) -> Option<(Reg, usize)> {
    let (VectorOperation { op, lanes, lane }, [vector, ..]) =
        selection.function.vector_definition(value)?;
    (matches!(op, ExtractLane | ExtractLaneUnsigned) && lanes.bytes() == bytes)
        .then_some((vector, lane.into()))
}

pub fn lane(
    selection: &mut Selection,
    operation: VectorOperation,
    [a, b]: [Reg; 2],
) -> Result<Inst, Failure> {
    let VectorOperation { op, lanes, lane } = operation;
    let (same, at_lane) = (Shape::of(lanes), Shape::of(lanes).at(lane.into()));
    let is_alone = op == ReplaceLane
        && lane == 0
        && lanes.bytes() >= 4
        && selection.function.constant_vector(a) == Some([0; 2]);
    Ok(match op {
        ExtractLane if lanes.bytes() < 4 => step(SMOVw, [a], at_lane),
        ExtractLane | ExtractLaneUnsigned => step(for_lanes(UMOVw, lanes), [a], at_lane),
        _ if let Some(load) = memory::load_lane(selection, operation, [a, b], is_alone)? => load,
        Splat if let Some((vector, lane)) = origin(selection, lanes.bytes(), a) => {
            step(DUPv, [vector], same.at(lane))
        }
        Splat if for_lanes(DUPw, lanes) == DUPw => step(DUPw, [a], same),
        Splat => plain(for_lanes(DUPw, lanes), [a]),
        _ if is_alone => plain(for_lanes(FMOVwv, lanes), [b]),
        _ if let Some((vector, source)) = origin(selection, lanes.bytes(), b) => {
            step(INSv, [a, vector], Shape { source: source as u32, ..at_lane })
        }
        _ => step(for_lanes(INSw, lanes), [a, b], at_lane),
    })
}

/// For one lane of `count`, its number among those of two vectors.
type Order = fn(usize, usize) -> usize;

const PERMUTATIONS: [(Opcode, Order); 6] = [
    (UZP1v, |lane, _| 2 * lane),
    (UZP2v, |lane, _| 2 * lane + 1),
    (ZIP1v, |lane, count| lane / 2 + lane % 2 * count),
    (ZIP2v, |lane, count| (count + lane) / 2 + lane % 2 * count),
    (TRN1v, |lane, count| lane / 2 * 2 + lane % 2 * count),
    (TRN2v, |lane, count| (lane | 1) + lane % 2 * count),
];

/// The one instruction for a shuffle, if there is one. It may take the operands either way round, or one twice.
fn known(numbers: [u8; 16], operands: [Reg; 2]) -> Option<Inst> {
    let byte_of = |operands: [Reg; 2], number: usize| (operands[number / 16 % 2], number % 16);
    let wanted = numbers.map(|number| byte_of(operands, number.into()));
    let [a, b] = operands;
    [[a, b], [b, a], [a, a], [b, b]].into_iter().find_map(|pair @ [a, b]| {
        let is = |bytes: usize, order: &dyn Fn(usize) -> usize| {
            (0..16).all(|byte| {
                wanted[byte] == byte_of(pair, order(byte / bytes) * bytes + byte % bytes)
            })
        };
        let start = wanted[0].1;
        if is(1, &|byte| start + byte) {
            return Some(if start == 0 {
                plain(COPY, [a])
            } else {
                step(EXTv, [a, b], Shape::default().at(start))
            });
        }
        for (opcode, bytes, flipped) in [(REV16v16i8, 1, 1), (REV32v16i8, 1, 3), (REV32v8i16, 2, 1)]
        {
            if is(bytes, &|lane| lane ^ flipped) {
                return Some(plain(opcode, [a]));
            }
        }
        [8, 4, 2, 1].into_iter().find_map(|bytes| {
            let (same, count) = (Shape::of(Lanes::integers(bytes)), 16 / bytes);
            let permutation =
                PERMUTATIONS.iter().find(|(_, order)| is(bytes, &|lane| order(lane, count)));
            let changed =
                (0..count).find(|lane| wanted[lane * bytes] != (a, lane * bytes)).unwrap_or(0);
            let source = wanted[changed * bytes].1 / bytes;
            match permutation {
                Some(&(opcode, _)) => Some(step(opcode, [a, b], same)),
                None if is(bytes, &|_| start / bytes) => {
                    Some(step(DUPv, [a], same.at(start / bytes)))
                }
                None if bytes < 8 && is(bytes, &|lane| lane ^ (count / 2 - 1)) => {
                    Some(step(REV64v, [a], same))
                }
                None => is(bytes, &|lane| if lane == changed { count + source } else { lane })
                    .then(|| {
                        step(INSv, [a, b], Shape { source: source as u32, ..same.at(changed) })
                    }),
            }
        })
    })
}

pub fn shuffle(selection: &mut Selection, [a, b, numbers]: [Reg; 3]) -> Result<Inst, Failure> {
    let bytes = selection.function.constant_bytes(numbers);
    if let Some(inst) = bytes.and_then(|bytes| known(bytes, [a, b])) {
        return Ok(inst);
    }
    // A table gives zero for a number past its end, and its extension leaves that byte as it is.
    let adds_nothing = |vector, is_second: bool| {
        selection.function.constant_vector(vector) == Some([0; 2])
            || bytes.is_some_and(|bytes| bytes.iter().all(|&it| (it >= 16) != is_second))
    };
    if adds_nothing(b, true) {
        return Ok(plain(TBLv, [a, numbers]));
    }
    let is_only_second = adds_nothing(a, false);
    let flip = constant(selection, 0x1010_1010_1010_1010)?;
    let flipped = first(selection, plain(EORv, [numbers, flip]))?;
    Ok(match is_only_second {
        true => plain(TBLv, [b, flipped]),
        false => plain(TBXv, [first(selection, plain(TBLv, [a, numbers]))?, b, flipped]),
    })
}
