//! Makes expressions.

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

pub fn is_float(of: Type) -> bool {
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

    pub fn leaf(&mut self, of: Type) -> Expression {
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
        let operand = if to == Type::I64 && self.random.percent(50) {
            // The register's upper half is not that of the narrow value.
            let wide = Box::new(self.arithmetic(to, depth));
            Apply(Change::Convert { to: Type::I32, signed }, wide)
        } else {
            self.expression(from, depth)
        };
        Apply(Change::Convert { to, signed }, Box::new(operand))
    }

    /// Calls one of the callees, or past those `mix`.
    pub fn call(&mut self, choice: usize, to: Type) -> Expression {
        Apply(Change::Convert { to, signed: true }, Box::new(self.plain_call(choice)))
    }

    pub fn plain_call(&mut self, choice: usize) -> Expression {
        let (callees, first) = self.callees;
        match callees.get(choice) {
            Some(callee) => {
                let types = callee.variables[1..callee.parameters].iter();
                Expression::Call(first + choice, types.map(|&of| self.leaf(of)).collect())
            }
            None => Expression::Mix(MIX_PARAMETERS.iter().map(|&of| self.leaf(of)).collect()),
        }
    }
}
