//! Constant expressions.

use super::Reader;
use super::opcode::{Kind, Operator, why_illegal};
use crate::types::TypeCode;
use crate::{Cause, features, limits};

/// Without arithmetic, a longer expression is refused without a search for a better reason.
const MOST_PLAIN_CONSTANTS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum Constant {
    /// A number, a null reference, or where a vector's bytes are in the module.
    Bits(TypeCode, u64),
    Function(usize),
    Global(usize),
    /// Arithmetic on the others, which starts at this position in the module.
    Extended(usize),
}

enum Term {
    Value(Constant),
    /// An addition, subtraction or multiplication of integers.
    Arithmetic(Operator),
    /// The end, or a failure.
    End,
}

impl Operator {
    /// The result of a constant expression's arithmetic. The high half of an `i32` means nothing.
    pub fn apply(self, left: u64, right: u64) -> u64 {
        match self.code {
            0x6a | 0x7c => left.wrapping_add(right),
            0x6b | 0x7d => left.wrapping_sub(right),
            _ => left.wrapping_mul(right),
        }
    }
}

impl Reader<'_> {
    #[inline]
    fn term(&mut self) -> Term {
        let operator = self.operator();
        Term::Value(match operator.kind {
            Kind::I32Const => Constant::Bits(operator.result, (self.i32() as u32).into()),
            Kind::I64Const => Constant::Bits(operator.result, self.i64() as u64),
            Kind::FloatConst => Constant::Bits(operator.result, self.float_bits(operator)),
            Kind::RefNull => Constant::Bits(self.heap_type(), 0),
            #[cfg(feature = "vectors")]
            Kind::Vector => {
                let is_constant = self.vector_operator() == super::vectors::Action::Constant;
                self.require(is_constant, Cause::ConstantRequired);
                let start = self.position;
                self.take(16);
                Constant::Bits(operator.result, start as u64)
            }
            Kind::RefFunc => Constant::Function(self.index()),
            Kind::GlobalGet => Constant::Global(self.index()),
            Kind::End => return Term::End,
            kind => {
                self.refuse(match (kind, operator.code) {
                    (Kind::Illegal, code) => why_illegal(code),
                    (_, 0x6a..=0x6c | 0x7c..=0x7e) if features::EXTENDED_CONSTANTS => {
                        return Term::Arithmetic(operator);
                    }
                    (_, 0x6a..=0x6c | 0x7c..=0x7e) => Cause::ExtendedConstants,
                    _ => Cause::ConstantRequired,
                });
                return Term::End;
            }
        })
    }

    pub fn constant(&mut self) -> Constant {
        let (start, mut last) = (self.position, Constant::Bits(0, 0));
        for count in 0.. {
            match self.term() {
                Term::Value(value) => last = value,
                Term::Arithmetic(_) => last = Constant::Extended(start),
                Term::End => {
                    // Only arithmetic, last of all, can leave one value of several.
                    let is_one = count == 1 || matches!(last, Constant::Extended(_));
                    self.require(is_one, Cause::TypeMismatch);
                    break;
                }
            }
            if features::EXTENDED_CONSTANTS {
                self.require(count < limits::CONSTANT_OPERATORS, Cause::ConstantTooLong);
            } else {
                self.require(count < MOST_PLAIN_CONSTANTS, Cause::TypeMismatch);
            }
        }
        last
    }

    /// Works out the extended constant that starts here, in values or in types. `step` is given each
    /// plain constant, and each operator with its operands.
    pub fn fold_constant(
        &mut self,
        step: &mut dyn FnMut(Result<Constant, (Operator, u64, u64)>) -> u64,
    ) -> Result<u64, Cause> {
        let mut stack = heapless::Vec::<u64, { limits::CONSTANT_OPERANDS }>::new();
        loop {
            let next = match (self.term(), &stack[..]) {
                (Term::Value(value), _) => Ok(value),
                (Term::Arithmetic(operator), &[.., left, right]) => {
                    stack.truncate(stack.len() - 2);
                    Err((operator, left, right))
                }
                (Term::End, &[result]) => return Ok(result),
                _ => return Err(Cause::TypeMismatch),
            };
            stack.push(step(next)).or(Err(Cause::ConstantTooLong))?;
        }
    }
}
