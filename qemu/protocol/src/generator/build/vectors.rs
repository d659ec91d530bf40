//! Builds a program's vectors.

use alloc::vec::Vec;

use thimble_core::ir::VectorOperation;
use thimble_core::{Type, Value, Variable, VectorOp};

use super::Translator;
use crate::generator::program::{Vector, canonical_nans};

impl Translator<'_, '_> {
    pub(super) fn vector_variable(&mut self, index: usize) -> Variable {
        *self.vectors[index].get_or_insert_with(|| self.builder.variable(Type::V128))
    }

    pub(super) fn vector(&mut self, vector: &Vector) -> Value {
        match vector {
            Vector::Number(expression) => self.value(expression),
            Vector::Constant(bits) => self.builder.v128(*bits),
            Vector::Get(index) => {
                let variable = self.vector_variable(*index);
                self.builder.get(variable)
            }
            Vector::Load(location) => {
                let (access, pointer) = self.locate(location);
                self.builder.load(access, pointer)
            }
            Vector::Operate(operation, operands) => self.operate(*operation, operands),
            Vector::Shuffle(order, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.vector(operand));
                self.builder.shuffle(a, b, *order)
            }
            Vector::Select(condition, operands) => {
                let (condition, [a, b]) =
                    (self.value(condition), operands.each_ref().map(|it| self.vector(it)));
                self.builder.select(condition, a, b)
            }
            Vector::Quiet(lanes, operand) => {
                let (a, nans) = (self.vector(operand), self.builder.v128(canonical_nans(*lanes)));
                let is_number = self.builder.vector(VectorOp::Equal, *lanes, &[a, a]);
                self.builder.vector(VectorOp::Select, *lanes, &[is_number, a, nans])
            }
        }
    }

    pub(super) fn operate(&mut self, operation: VectorOperation, operands: &[Vector]) -> Value {
        let values: Vec<_> = operands.iter().map(|operand| self.vector(operand)).collect();
        let (VectorOperation { op, lanes, lane }, builder) = (operation, &mut *self.builder);
        match op {
            VectorOp::ExtractLane => builder.extract_lane(lanes, values[0], lane.into()),
            VectorOp::ExtractLaneUnsigned => {
                builder.extract_lane_unsigned(lanes, values[0], lane.into())
            }
            VectorOp::ReplaceLane => builder.replace_lane(lanes, values[0], lane.into(), values[1]),
            _ => builder.vector(op, lanes, &values),
        }
    }
}
