//! Makes statements on vectors, with the nestings that lowering and selection look for.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use thimble_core::VectorOp::{self, *};
use thimble_core::ir::{Kind, VectorForm, VectorOperation};
use thimble_core::{Lanes, Type};

use super::expressions::{quieted, word};
use super::generate::Generator;
use super::program::*;
use super::random::Random;

fn gives_number(operation: &VectorOperation) -> bool {
    !operation.kinds().0.is_vector()
}

fn type_of(kind: Kind) -> Type {
    [Type::I32, Type::I64, Type::F32, Type::F64][kind as usize % 4]
}

fn every_operation() -> impl Iterator<Item = VectorOperation> {
    let pairs = VectorOp::ALL.iter().flat_map(|&op| Lanes::ALL.map(|lanes| (op, lanes)));
    pairs
        .filter(|&(op, lanes)| op.takes(lanes) && op != Shuffle)
        .map(|(op, lanes)| VectorOperation::new(op, lanes))
}

/// Those that one program uses. At least one gives a number, and one a vector.
pub fn some_operations(random: &mut Random) -> Vec<VectorOperation> {
    let (share, has_floats) = (random.pick(&[5, 20, 100]), random.percent(40));
    let is_allowed =
        |it: &VectorOperation| has_floats || !(it.lanes.is_float() || it.result_lanes().is_float());
    let mut operations: Vec<_> =
        every_operation().filter(|it| is_allowed(it) && random.percent(share)).collect();
    operations.extend(
        [ExtractLane, Add].map(|op| VectorOperation::new(op, random.pick(&Lanes::ALL[..4]))),
    );
    operations
}

/// Orders that instructions have, of either operand or both, now and then with one lane changed.
pub fn shuffle_order(random: &mut Random) -> [u8; 16] {
    let bytes = random.pick(&[1, 2, 4, 8]);
    let (count, form, turn) = (16 / bytes, random.below(10), random.index(32));
    let mut lanes: Vec<_> = (0..count)
        .map(|lane| match form {
            0 => 2 * lane + turn % 2,
            1 => (lane + turn % 2 * count) / 2 + lane % 2 * count,
            2 => (lane & !1) + turn % 2 + lane % 2 * count,
            3 | 4 => lane + turn,
            5 => lane ^ [1, 3, 7][turn % 3],
            6 => turn,
            7 => lane,
            8 => 4 * lane,
            _ => random.index(32),
        })
        .collect();
    if form == 7 || random.percent(15) {
        lanes[random.index(count)] = random.index(32);
    }
    let (kept, flipped) = random.pick(&[(31, 0), (31, 0), (31, 16), (15, 0), (15, 16)]);
    core::array::from_fn(|byte| (lanes[byte / bytes] * bytes + byte % bytes) as u8 & kept ^ flipped)
}

/// Lanes at the edges of their ranges, often all alike.
pub fn vector_bits(random: &mut Random) -> u128 {
    let (lanes, is_uniform) = (random.pick(&Lanes::ALL), random.percent(50));
    let (width, mut lane) = (8 * lanes.bytes(), 0);
    (0..lanes.count()).fold(0, |all, index| {
        if index == 0 || !is_uniform {
            let (top, any) = (1 << (width - 1), random.bits(type_of(lanes.kind())));
            lane = random.pick(&[
                0,
                1,
                u64::MAX,
                top,
                top - 1,
                u64::MAX >> (64 - width / 2),
                any,
                any,
                any,
            ]);
        }
        all << width | u128::from(lane & u64::MAX >> (64 - width))
    })
}

fn operate(op: VectorOp, lanes: Lanes, operands: Vec<Vector>) -> Vector {
    Vector::Operate(VectorOperation::new(op, lanes), operands)
}

impl Generator<'_> {
    /// Adds a statement for each vector variable, given a place in the block.
    pub fn for_each_vector(&mut self, skew: usize, make: fn(usize, Location) -> Statement) {
        for index in (0..VECTORS).filter(|_| !self.style.vectors.is_empty()) {
            let offset = 256 + 16 * (index + skew + self.callees.1) as u32;
            let home = Location {
                of: Type::V128,
                bytes: 16,
                alignment: 8,
                offset,
                ..self.home(self.general.start, 0)
            };
            self.statements.push(make(index, home));
        }
    }

    pub fn on_vectors(&mut self, variable: usize) -> Statement {
        let depth = self.style.depth.min(2);
        match self.random.below(10) {
            0 | 1 => Statement::StoreVector(self.vector_location(true), self.vector(depth)),
            2 => {
                let (to, (_, number)) = (self.variables[variable], self.number_from_vector(depth));
                Statement::Set(
                    variable,
                    quieted(
                        to,
                        Expression::Apply(Change::Convert { to, signed: true }, Box::new(number)),
                    ),
                )
            }
            3 => {
                let (of, number) = self.number_from_vector(depth);
                Statement::Store(self.location(of, true), number)
            }
            _ => Statement::SetVector(self.random.index(VECTORS), self.vector(depth)),
        }
    }

    fn number_from_vector(&mut self, depth: u32) -> (Type, Expression) {
        let operation = self.operation(gives_number);
        (
            type_of(operation.kinds().0),
            Expression::FromVector(operation, Box::new(self.vector(depth - 1))),
        )
    }

    fn operation(&mut self, is_wanted: impl Fn(&VectorOperation) -> bool) -> VectorOperation {
        let choices: Vec<_> = self.style.vectors.iter().copied().filter(is_wanted).collect();
        let operation = self.random.pick(&choices);
        match operation.op.form() {
            VectorForm::Extract | VectorForm::Replace if self.random.percent(70) => {
                operation.at(self.random.index(operation.lanes.count()))
            }
            _ => operation,
        }
    }

    fn vector_location(&mut self, is_written: bool) -> Location {
        let location = self.location(Type::I64, is_written);
        let offset = location.offset.min(if matches!(location.space, Space::Memory(_)) {
            0x7fff_ffe0
        } else {
            16
        });
        Location {
            of: Type::V128,
            bytes: 16,
            offset,
            likely_alignment: self.random.pick(&[0, 1, 2, 4, 16]),
            ..location
        }
    }

    fn vector(&mut self, depth: u32) -> Vector {
        let both = |it: &mut Self| Box::new([it.vector(depth - 1), it.vector(0)]);
        match self.random.below(20) {
            0..=11 if depth == 0 => Vector::Get(self.random.index(VECTORS)),
            12..=15 if depth == 0 => Vector::Load(Box::new(self.vector_location(false))),
            _ if depth == 0 => Vector::Constant(vector_bits(self.random)),
            0..=2 => Vector::Shuffle(shuffle_order(self.random), both(self)),
            3 => Vector::Select(self.condition(0), both(self)),
            4..=8 => self.nested(),
            _ => {
                let operation = self.operation(|it| !gives_number(it));
                self.with_operands(operation, depth - 1)
            }
        }
    }

    fn with_operands(&mut self, operation: VectorOperation, depth: u32) -> Vector {
        let mut operand = |&kind: &Kind| match self.random.below(3) {
            _ if kind.is_vector() => self.vector(depth),
            0 if operation.op.form() == VectorForm::Shift => {
                Vector::Number(word(self.random.below(70)))
            }
            1 => Vector::Number(Expression::Load(Box::new(self.location(type_of(kind), false)))),
            _ => Vector::Number(self.exact(type_of(kind), 0)),
        };
        let (value, lanes) = (
            Vector::Operate(operation, operation.kinds().1.iter().map(&mut operand).collect()),
            operation.result_lanes(),
        );
        if lanes.is_float() { Vector::Quiet(lanes, Box::new(value)) } else { value }
    }

    fn nested(&mut self) -> Vector {
        let lanes = self.random.pick(&Lanes::ALL[1..4]);
        let [a, b, c] = [0; 3].map(|_| Vector::Get(self.random.index(VECTORS)));
        let (narrower, half_bits) = (Lanes::integers(lanes.bytes() / 2), 4 * lanes.bytes() as u32);
        let extension =
            self.random.pick(&[ExtendLow, ExtendLowUnsigned, ExtendHigh, ExtendHighUnsigned]);
        let extended = |it: &mut Self| {
            it.with_operands(
                VectorOperation::new(extension, narrower),
                u32::from(lanes == Lanes::I16x8),
            )
        };
        let count = Vector::Number(word(half_bits - 1 + self.random.pick(&[1, 1, 2, 0])));
        match self.random.below(9) {
            0 => operate(
                self.random.pick(&[Add, Sub, Mul]),
                lanes,
                vec![extended(self), extended(self)],
            ),
            1 => operate(ShiftLeft, lanes, vec![extended(self), count]),
            2 if lanes != Lanes::I64x2 => {
                let mask = Vector::Constant(
                    (u128::MAX / ((1 << half_bits) + 1)) << self.random.pick(&[0, 0, 1]),
                );
                let operands = vec![
                    operate(And, lanes, vec![a, mask]),
                    operate(ShiftRightUnsigned, lanes, vec![b, count]),
                ];
                operate(NarrowUnsigned, lanes, operands)
            }
            3 => {
                let extremes =
                    [self.random.pick(&[Max, MaxUnsigned]), self.random.pick(&[Min, MinUnsigned])];
                let distance = operate(
                    Sub,
                    narrower,
                    extremes.map(|op| operate(op, narrower, vec![a.clone(), b.clone()])).into(),
                );
                operate(Add, lanes, vec![c, operate(extension, narrower, vec![distance])])
            }
            4 => {
                let compare = self.random.pick(&[
                    Equal,
                    NotEqual,
                    Less,
                    LessUnsigned,
                    LessOrEqual,
                    LessOrEqualUnsigned,
                ]);
                operate(Select, lanes, vec![operate(compare, narrower, vec![a.clone(), b]), a, c])
            }
            5 => operate(
                Truncate,
                lanes,
                [a, b].map(|it| operate(ShiftRight, lanes, vec![it, count.clone()])).into(),
            ),
            _ => {
                let is_term =
                    |it: &VectorOperation| !gives_number(it) && it.result_lanes() == lanes;
                let terms: Vec<_> = every_operation().filter(is_term).collect();
                let term = self.random.pick(&terms);
                operate(
                    self.random.pick(&[Add, Add, Sub, Or]),
                    lanes,
                    vec![a, self.with_operands(term, 0)],
                )
            }
        }
    }
}
