//! Validates the operators on vectors.

use super::Body;
use crate::Cause;
use crate::decode::vectors::Action;
use crate::types::{I32, TypeCode, V128};
use thimble_core::ir::{Kind, VectorOperation};

/// Kinds and codes have the same order, though one counts up and the other down.
fn code_of(kind: Kind) -> TypeCode {
    if kind.is_vector() { V128 } else { I32 - kind as u8 }
}

impl Body<'_, '_, '_, '_, '_, '_> {
    /// Gives the type of the result.
    #[inline(never)]
    pub(super) fn vector(&mut self) -> Option<TypeCode> {
        let action = self.stacks.reader.vector_operator();
        if let Some(bytes) = action.access_bytes() {
            self.place(bytes.ilog2());
        }
        let (reader, (length, bound)) = (&mut self.stacks.reader, action.literal());
        let is_in_range = reader.take(length).iter().all(|&byte| usize::from(byte) < bound);
        reader.require(is_in_range, Cause::LaneIndex);
        if let Some(loops) = &mut self.loops {
            loops.add_vector(action);
        }
        match action {
            Action::Operate(op, lanes) | Action::Rotated(op, lanes) => {
                let (result, operands) = VectorOperation::new(op, lanes).kinds();
                // A shuffle's third operand is its literal.
                for &kind in operands.iter().rev().skip(length / 16) {
                    self.stacks.pop(code_of(kind));
                }
                return Some(code_of(result));
            }
            Action::Constant | Action::Illegal => {}
            Action::Store | Action::LoadLane(_) | Action::StoreLane(_) => {
                self.stacks.pop_all(&[I32, V128])
            }
            _ => _ = self.stacks.pop(I32),
        }
        (!matches!(action, Action::Store | Action::StoreLane(_))).then_some(V128)
    }
}
