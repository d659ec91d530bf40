//! The operators on vectors.

use super::Translator;
use crate::decode::vectors::Action;
use thimble_core::arena::span_mut;
use thimble_core::ir::VectorOperation;
use thimble_core::{Access, Lanes, Type, Value, VectorOp};

impl Translator<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn vector(&mut self) -> Option<Value> {
        let action = self.reader.vector_operator();
        Some(match action {
            Action::Illegal => return None,
            Action::Operate(op, lanes) => self.operate(op, lanes, 0),
            Action::Rotated(op, lanes) => self.operate(op, lanes, 1),
            Action::Constant => {
                let bytes = self.sixteen_bytes();
                self.builder.v128(u128::from_le_bytes(bytes))
            }
            Action::Load => {
                let (access, address) = self.checked_access(Type::V128, 16);
                self.builder.load(access, address)
            }
            Action::Store => {
                let (value, (access, address)) = (self.pop(), self.checked_access(Type::V128, 16));
                self.builder.store(access, address, value);
                return None;
            }
            Action::LoadExtended(op, lanes) => {
                let half = self.load_first(Lanes::I64x2);
                self.builder.vector(op, lanes, &[half])
            }
            Action::LoadSplat(lanes) => {
                let value = self.load_lane(lanes);
                self.builder.vector(VectorOp::Splat, lanes, &[value])
            }
            Action::LoadFirst(lanes) => self.load_first(lanes),
            Action::LoadLane(lanes) => {
                let (vector, value, lane) = (self.pop(), self.load_lane(lanes), self.reader.byte());
                self.builder.replace_lane(lanes, vector, lane.into(), value)
            }
            Action::StoreLane(lanes) => {
                let (vector, (access, address), lane) =
                    (self.pop(), self.lane_access(lanes), self.reader.byte());
                let value = self.builder.extract_lane_unsigned(lanes, vector, lane.into());
                self.builder.store(access, address, value);
                return None;
            }
        })
    }

    fn sixteen_bytes(&mut self) -> [u8; 16] {
        self.reader.take(16).try_into().unwrap_or_default()
    }

    /// The operands move this many places to the right.
    fn operate(&mut self, op: VectorOp, lanes: Lanes, rotation: usize) -> Value {
        let count =
            VectorOperation::new(op, lanes).kinds().1.len() - usize::from(op == VectorOp::Shuffle);
        let mut values = [Value::NONE; 3];
        for index in (0..count).rev() {
            values[(index + rotation) % count % 3] = self.pop();
        }
        let [a, b, _] = values;
        match op {
            VectorOp::Shuffle => {
                let numbers = self.sixteen_bytes();
                self.builder.shuffle(a, b, numbers)
            }
            VectorOp::ExtractLane => self.builder.extract_lane(lanes, a, self.reader.byte().into()),
            VectorOp::ExtractLaneUnsigned => {
                self.builder.extract_lane_unsigned(lanes, a, self.reader.byte().into())
            }
            VectorOp::ReplaceLane => {
                self.builder.replace_lane(lanes, a, self.reader.byte().into(), b)
            }
            _ => self.builder.vector(op, lanes, span_mut(&mut values, 0..count)),
        }
    }

    fn lane_access(&mut self, lanes: Lanes) -> (Access, Value) {
        let (of, bytes) =
            (if lanes == Lanes::I64x2 { Type::I64 } else { Type::I32 }, lanes.bytes() as u8);
        let (access, address) = self.checked_access(of, bytes);
        (access.narrow(bytes), address)
    }

    fn load_lane(&mut self, lanes: Lanes) -> Value {
        let (access, address) = self.lane_access(lanes);
        self.builder.load(access, address)
    }

    /// Loads the first lane, with zeros above it.
    fn load_first(&mut self, lanes: Lanes) -> Value {
        let (zeros, value) = (self.builder.v128(0), self.load_lane(lanes));
        self.builder.replace_lane(lanes, zeros, 0, value)
    }
}
