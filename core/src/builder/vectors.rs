//! 128-bit vectors.

use super::{Builder, Signature, Type, Value};
use crate::error::Misuse;
use crate::ir::generic::G_SUB;
use crate::ir::{Inst, IntCondition, Kind, Lanes, Reg, VectorOp, VectorOperation};
use crate::lower::vectors;

impl Builder<'_> {
    /// A constant vector.
    pub fn v128(&mut self, bits: u128) -> Value {
        let (low, high) = (bits as i64, (bits >> 64) as i64);
        let twice = self.constant_of(Kind::V128, low);
        if low == high {
            return twice;
        }
        let high = self.i64(high);
        self.replace_lane(Lanes::I64x2, twice, 1, high)
    }

    /// Any operation on vectors, which reads its operands as these lanes.
    ///
    /// ```
    /// use thimble_core::{Builder, Lanes, Value, VectorOp};
    ///
    /// /// The sum of the products of eight 16-bit samples and eight taps.
    /// fn dot_product(builder: &mut Builder, samples: Value, taps: Value) -> Value {
    ///     let pairs = builder.vector(VectorOp::Dot, Lanes::I16x8, &[samples, taps]);
    ///     builder.vector(VectorOp::Sum, Lanes::I32x4, &[pairs])
    /// }
    /// ```
    pub fn vector(&mut self, operation: VectorOp, lanes: Lanes, operands: &[Value]) -> Value {
        self.require(operation != VectorOp::Shuffle, Misuse::OutOfRange);
        self.operate(VectorOperation::new(operation, lanes), operands)
    }

    /// One lane of a vector. One of 8 or 16 bits is sign-extended.
    pub fn extract_lane(&mut self, lanes: Lanes, vector: Value, lane: usize) -> Value {
        self.at_lane(VectorOp::ExtractLane, lanes, lane, &[vector])
    }

    /// The same, but one of 8 or 16 bits is extended with zeros.
    pub fn extract_lane_unsigned(&mut self, lanes: Lanes, vector: Value, lane: usize) -> Value {
        let op =
            if lanes.bytes() < 4 { VectorOp::ExtractLaneUnsigned } else { VectorOp::ExtractLane };
        self.at_lane(op, lanes, lane, &[vector])
    }

    /// A vector with another value in one lane.
    pub fn replace_lane(&mut self, lanes: Lanes, vector: Value, lane: usize, with: Value) -> Value {
        self.at_lane(VectorOp::ReplaceLane, lanes, lane, &[vector, with])
    }

    /// The bytes with these numbers, which are below 16 for those of `a` and below 32 for those of `b`.
    pub fn shuffle(&mut self, a: Value, b: Value, bytes: [u8; 16]) -> Value {
        self.require(bytes.iter().all(|&number| number < 32), Misuse::OutOfRange);
        let numbers = self.v128(u128::from_le_bytes(bytes));
        self.operate(VectorOperation::new(VectorOp::Shuffle, Lanes::I8x16), &[a, b, numbers])
    }

    fn at_lane(&mut self, op: VectorOp, lanes: Lanes, lane: usize, operands: &[Value]) -> Value {
        self.require(lane < lanes.count(), Misuse::OutOfRange);
        self.operate(VectorOperation::new(op, lanes).at(lane), operands)
    }

    #[inline(never)]
    fn operate(&mut self, operation: VectorOperation, operands: &[Value]) -> Value {
        let (result, kinds) = operation.kinds();
        self.require(operation.op.takes(operation.lanes), Misuse::WrongLanes);
        self.require_count(kinds.len(), operands.len());
        let mut slots = [Reg::NONE; 4];
        for ((slot, &operand), &kind) in slots.iter_mut().skip(1).zip(operands).zip(kinds) {
            *slot = self.expect(operand, kind);
        }
        let weight = self.weight + vectors::weight(&self.function, operation);
        let value =
            self.define(result, Inst::new(operation.opcode(), slots, operation.immediate()));
        if self.is_reachable() {
            self.weight = weight;
        }
        value
    }

    pub(super) fn select_vector(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let zero = self.i32(0);
        let holds = self.compare(IntCondition::NotEqual, condition, zero);
        let ones = self.compute(Kind::I32, G_SUB, [zero.register, holds.register], 0);
        let mask = self.vector(VectorOp::Splat, Lanes::I32x4, &[ones]);
        self.vector(VectorOp::Select, Lanes::I32x4, &[mask, a, b])
    }

    pub(super) fn refuse_vectors_in(&mut self, signature: &Signature) {
        let mut types = signature.parameters().iter().copied().chain(signature.result());
        self.require(!types.any(|of| of == Type::V128), Misuse::Vector);
        #[cfg(feature = "full-calls")]
        self.require(signature.second_result() != Some(Type::V128), Misuse::Vector);
    }
}
