//! Makes expressions and addresses.

use alloc::boxed::Box;

use thimble_core::BinaryOp::{self, *};
use thimble_core::{FloatCondition, IntCondition, Type, UnaryOp};

use super::generate::Generator;
use super::program::Expression::{self, Apply, Constant, Get};
use super::program::*;

/// What instruction patterns are mostly made of.
pub const COMMON: [BinaryOp; 10] =
    [Add, Add, Sub, Mul, And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightUnsigned];

const OVERFLOWS: [BinaryOp; 6] = [
    AddOverflows,
    AddOverflowsUnsigned,
    SubOverflows,
    SubOverflowsUnsigned,
    MulOverflows,
    MulOverflowsUnsigned,
];

pub fn word(value: u32) -> Expression {
    Constant(Type::I32, value.into())
}

pub fn binary(operation: BinaryOp, a: Expression, b: Expression) -> Expression {
    Expression::Binary(operation, Box::new([a, b]))
}

fn is_float(of: Type) -> bool {
    matches!(of, Type::F32 | Type::F64)
}

/// Whether a float's bits are the same on every machine, even if it is a NaN.
fn is_exact(float: &Expression) -> bool {
    match float {
        Expression::Binary(operation, operands) => *operation == CopySign && is_exact(&operands[0]),
        Expression::Select(operands) => is_exact(&operands[1]) && is_exact(&operands[2]),
        Apply(Change::Unary(UnaryOp::Negate | UnaryOp::Abs), operand) => is_exact(operand),
        Apply(Change::Unary(_) | Change::Convert { .. }, _) => false,
        _ => true,
    }
}

/// Makes a value's bits the same on every machine.
pub fn quieted(of: Type, value: Expression) -> Expression {
    if is_float(of) && !is_exact(&value) { Apply(Change::Quiet, Box::new(value)) } else { value }
}

impl Generator<'_> {
    /// An expression whose bits may be looked at.
    pub fn exact(&mut self, of: Type, depth: u32) -> Expression {
        quieted(of, self.expression(of, depth))
    }

    fn leaf(&mut self, of: Type) -> Expression {
        if of == Type::I32 && !self.bounded.is_empty() && self.random.percent(25) {
            return Get(self.random.pick(&self.bounded));
        }
        let start = self.random.below(self.general.len() as u32) as usize;
        let mut all = self.general.clone().cycle().skip(start).take(self.general.len());
        match all.find(|&variable| self.variables[variable] == of) {
            Some(variable) if self.random.percent(88) => Get(variable),
            _ => Constant(of, self.random.bits(of)),
        }
    }

    /// Two operands, often with a constant.
    fn pair(&mut self, of: Type, depth: u32) -> Box<[Expression; 2]> {
        let left = self.expression(of, depth);
        let right = match self.random.below(20) {
            0..=7 => Constant(of, self.random.bits(of)),
            8 if matches!(left, Get(_)) => left.clone(),
            _ => self.expression(of, depth),
        };
        Box::new(if self.random.percent(12) { [right, left] } else { [left, right] })
    }

    pub fn condition(&mut self, depth: u32) -> Expression {
        let of = self.random.pick(self.style.types);
        match self.random.below(8) {
            0 => self.expression(Type::I32, depth),
            1 => {
                let operands =
                    [self.condition(depth.saturating_sub(1)), word(self.random.below(2))];
                Expression::Compare(self.random.pick(&IntCondition::ALL[..3]), Box::new(operands))
            }
            _ if is_float(of) => Expression::CompareFloats(
                self.random.pick(&FloatCondition::ALL),
                self.pair(of, depth),
            ),
            _ => Expression::Compare(self.random.pick(&IntCondition::ALL), self.pair(of, depth)),
        }
    }

    pub fn expression(&mut self, of: Type, depth: u32) -> Expression {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.random.percent(90)) else {
            return self.leaf(of);
        };
        if self.random.percent(self.style.calls) {
            let choice = self.random.below(2 * self.callees.0.len() as u32 + 1) / 2;
            return self.call(choice as usize, of);
        }
        if self.random.percent(self.style.memory / 2) {
            return Expression::Load(Box::new(self.location(of, false)));
        }
        match self.random.below(20) {
            0 | 1 => self.select(of, depth),
            2..=4 => self.conversion(of, depth),
            5 | 6 if of == Type::I32 => self.condition(depth),
            7 if self.sandbox.is_some() && of == Type::I32 && self.random.percent(30) => {
                Expression::MemorySize
            }
            8 | 9 => Apply(self.change(of), Box::new(self.expression(of, depth))),
            _ if is_float(of) => {
                match self.random.pick(&[Add, Sub, Mul, Div, Min, Max, CopySign]) {
                    CopySign => binary(CopySign, self.expression(of, depth), self.exact(of, depth)),
                    operation => Expression::Binary(operation, self.pair(of, depth)),
                }
            }
            _ => self.arithmetic(of, depth),
        }
    }

    fn select(&mut self, of: Type, depth: u32) -> Expression {
        let [a, b] = *self.pair(of, depth.min(1));
        let is_leaf = |value: &Expression| matches!(value, Get(_) | Constant(..));
        let condition = if !is_float(of) && is_leaf(&a) && is_leaf(&b) && self.random.percent(40) {
            let operands = if self.random.percent(50) { [&a, &b] } else { [&b, &a] };
            let relation = self.random.pick(&IntCondition::ALL);
            Expression::Compare(relation, Box::new(operands.map(Clone::clone)))
        } else {
            self.condition(depth)
        };
        Expression::Select(Box::new([condition, a, b]))
    }

    fn arithmetic(&mut self, of: Type, depth: u32) -> Expression {
        let operation = self.random.pick(&self.style.operations);
        let overflows = OVERFLOWS.contains(&operation);
        let is_narrow = overflows || matches!(operation, MulQ15 | MulQ31);
        if operation == CopySign || (is_narrow && of != Type::I32) {
            // A product of extended halves, or the like.
            let signed = self.random.percent(50);
            let extend = |half| Apply(Change::Convert { to: of, signed }, Box::new(half));
            let operation = self.random.pick(&[Mul, Mul, Add, Div, RemUnsigned]);
            return Expression::Binary(
                operation,
                Box::new(self.pair(Type::I32, depth).map(extend)),
            );
        }
        let operands = if overflows { self.random.pick(&[Type::I32, Type::I64]) } else { of };
        Expression::Binary(operation, self.pair(operands, depth))
    }

    fn change(&mut self, of: Type) -> Change {
        use UnaryOp::*;
        let width = 8 * u32::from(size_of_type(of));
        match self.random.below(4) {
            _ if is_float(of) => {
                Change::Unary(self.random.pick(&[Negate, Abs, Sqrt, Ceil, Floor, Trunc, Nearest]))
            }
            0 => Change::SignExtendLow(self.random.pick(&[8, 16, width / 2])),
            1 if self.random.percent(50) => {
                let any = 1 + self.random.below(width - 1);
                let bits = self.random.pick(&[8, 16, width / 2, width - 1, any]);
                Change::Saturate { bits, signed: self.random.percent(50) }
            }
            _ => Change::Unary(self.random.pick(&UnaryOp::ALL[..7])),
        }
    }

    fn conversion(&mut self, to: Type, depth: u32) -> Expression {
        let from = self.random.pick(self.style.types);
        if size_of_type(from) == size_of_type(to) && self.random.percent(40) {
            return Apply(Change::Bitcast(to), Box::new(self.exact(from, depth)));
        }
        let signed = self.random.percent(50);
        Apply(Change::Convert { to, signed }, Box::new(self.expression(from, depth)))
    }

    /// Calls one of the callees, or past those `mix`.
    pub fn call(&mut self, choice: usize, to: Type) -> Expression {
        let (callees, first) = self.callees;
        let call = match callees.get(choice) {
            Some(callee) => {
                let types = callee.variables[1..callee.parameters].iter();
                Expression::Call(first + choice, types.map(|&of| self.leaf(of)).collect())
            }
            None => Expression::Mix(MIX_PARAMETERS.iter().map(|&of| self.leaf(of)).collect()),
        };
        Apply(Change::Convert { to, signed: true }, Box::new(call))
    }

    fn masked(&mut self, mask: u32) -> Expression {
        binary(And, self.leaf(Type::I32), word(mask))
    }

    /// An index for the sandbox's memory that the compiler can bound only sometimes.
    pub fn pointer_value(&mut self) -> Expression {
        let near = self.random.pick(&[0, 0, 3, 8, 64, 256, 1000]);
        match self.random.below(6) {
            0 => binary(Add, Get(self.random.pick(&self.pointers)), word(near % 100)),
            1 => binary(Add, self.masked(0xf8), word(near)),
            2 => binary(Sub, Expression::MemorySize, word(near + 150)),
            // Always small, but no range shows it.
            _ => {
                let mask = self.random.pick(&[7, 0x78, 0xff]);
                let small = binary(Add, self.masked(mask), word(near));
                binary(RotateLeft, binary(RotateRight, small, word(3)), word(3))
            }
        }
    }

    /// A number that is usually small, in the ways that the combiner can bound.
    fn small(&mut self) -> Expression {
        let small = match self.random.below(8) {
            0..=3 if !self.bounded.is_empty() => Get(self.random.pick(&self.bounded)),
            0 => binary(ShiftRightUnsigned, self.leaf(Type::I32), word(26 + self.random.below(5))),
            1 => binary(RemUnsigned, self.leaf(Type::I32), word(1 + self.random.below(40))),
            2 => binary(ShiftRight, self.leaf(Type::I32), word(28)),
            3 => self.condition(0),
            4 => binary(self.random.pick(&[Or, Xor, Add, Mul]), self.masked(6), self.masked(9)),
            _ => {
                let mask = self.random.pick(&[1, 7, 15, 0x1c, 0xff]);
                self.masked(mask)
            }
        };
        match self.random.below(4) {
            0 => binary(ShiftLeft, small, word(self.random.below(4))),
            1 => binary(Mul, small, word(self.random.pick(&[3, 12, 4]))),
            _ => small,
        }
    }

    fn sandbox_index(&mut self, minimum: u32) -> Expression {
        let pointer = Get(self.random.pick(&self.pointers));
        let distances = [0, 1, 2, 4, 4, 8, 12, 16, 40, 100, u32::MAX, 4u32.wrapping_neg()];
        let distance = word(self.random.pick(&distances));
        let edge = minimum.saturating_sub(self.random.below(80));
        let start = word(self.random.pick(&[0, 32, 64, 2100, edge, edge]));
        match self.random.below(10) {
            0 | 1 => pointer,
            2..=4 => binary(Add, pointer, distance),
            5 => binary(Add, binary(Add, pointer, distance), self.small()),
            6 => binary(Add, binary(Add, self.small(), pointer), distance),
            7 => start,
            _ => binary(self.random.pick(&[Add, Add, Add, Or]), self.small(), start),
        }
    }

    pub fn location(&mut self, of: Type, is_written: bool) -> Location {
        let whole = size_of_type(of);
        let bytes = if is_float(of) { whole } else { self.random.pick(&[1, 2, 4, whole, whole]) };
        let signed = self.random.percent(50);
        let likely_alignment = self.random.pick(&[0, 2, 4, 8, 8]).min(bytes);
        if let Some(sandbox) = self.sandbox.filter(|_| self.random.percent(80)) {
            let index = self.sandbox_index(sandbox.minimum_memory_bytes);
            let offset = match self.random.below(60) {
                0 => self.random.pick(&[2040, 2048, 4100, 0x7fff_fff0]),
                1 => 2044,
                _ => self.random.pick(&[0, 0, 0, 1, 4, 8, 24, 64, 130]),
            };
            let space = Space::Memory(self.code());
            return Location {
                space,
                index,
                offset,
                of,
                bytes,
                alignment: 1,
                likely_alignment,
                signed,
                volatile: false,
            };
        }
        let (space, length) = match self.random.below(5) {
            0 if self.has_slot => (Space::Slot, SLOT_BYTES),
            1 if !is_written => (Space::Data, DATA_BYTES),
            // Mostly the start of it, so that accesses overlap.
            2 => (Space::Block, BLOCK_BYTES),
            _ => (Space::Block, 64),
        };
        let alignment = self.random.pick(&[1, 2, 4, 8, 8, 8]).min(bytes);
        let grain = u32::from(alignment);
        let index = match self.random.below(3) {
            0 => word(0),
            1 => binary(ShiftLeft, self.masked(3), word(grain.trailing_zeros())),
            _ => self.masked((length / 2 - 1) & grain.wrapping_neg()),
        };
        let offset = self.random.below(length / 2 - 7) & grain.wrapping_neg();
        let volatile = self.random.percent(5);
        Location { space, index, offset, of, bytes, alignment, likely_alignment, signed, volatile }
    }
}
