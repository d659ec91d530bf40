//! The operand stack.
//!
//! Its top holds the builder's values. Those do not survive a cut and cannot be merged at a label,
//! so before either the stack is saved. The lowest operands go into variables, one for each depth and
//! type, and the others, which optimised code hardly has, straight into the frame.
//!
//! Memory: 2 bytes for each operand.

use super::{Translator, machine_type};
use crate::types::TypeCode;
use thimble_core::arena::{at, at_mut};
use thimble_core::{Type, Value};

/// The most operands that are not saved, so that saving them fits any region. As many have variables.
pub(super) const WINDOW: usize = 16;

impl Translator<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn push(&mut self, value: Value) {
        if self.height - self.saved == WINDOW {
            self.save_up_to(self.saved + 1);
        }
        self.values[self.height % WINDOW] = value;
        self.height += 1;
    }

    #[inline(never)]
    pub(super) fn pop(&mut self) -> Value {
        self.height -= 1;
        if self.height >= self.saved {
            return self.values[self.height % WINDOW];
        }
        self.saved = self.height;
        self.restore(self.height)
    }

    /// The operand at a depth, counted from the bottom.
    #[inline(never)]
    pub(super) fn peek(&mut self, depth: usize) -> Value {
        if depth < self.saved { self.restore(depth) } else { self.values[depth % WINDOW] }
    }

    #[inline(never)]
    fn restore(&mut self, depth: usize) -> Value {
        let of = *at(self.saved_types, depth);
        if depth < WINDOW {
            return self.builder.get(self.variables.operand(depth, of));
        }
        let (slot, offset_bytes) = self.variables.deep_operand(self.builder, depth);
        self.builder.load_from(slot, offset_bytes, of)
    }

    /// Drops the operands from `height` up.
    pub(super) fn lower(&mut self, height: usize) {
        self.height = height;
        self.saved = self.saved.min(height);
    }

    /// Saves a value for a depth, and gives its type.
    #[inline(never)]
    pub(super) fn place(&mut self, depth: usize, value: Value) -> Type {
        let of = self.builder.type_of(value);
        if depth < WINDOW {
            self.builder.set(self.variables.operand(depth, of), value);
        } else {
            let (slot, offset_bytes) = self.variables.deep_operand(self.builder, depth);
            self.builder.store_in(slot, offset_bytes, value);
        }
        of
    }

    /// Saves every operand.
    #[inline(always)]
    pub(super) fn save(&mut self) {
        self.save_up_to(self.height);
    }

    #[inline(never)]
    fn save_up_to(&mut self, height: usize) {
        for depth in self.saved..height {
            *at_mut(self.saved_types, depth) = self.place(depth, self.values[depth % WINDOW]);
        }
        self.saved = height;
    }

    /// Makes the stack what it is at a label: `height` saved operands, and saved ones of `codes`.
    pub(super) fn arrive(&mut self, height: usize, codes: &[TypeCode]) {
        self.height = height + codes.len();
        self.saved = self.height;
        for (of, &code) in self.saved_types.iter_mut().skip(height).zip(codes) {
            *of = machine_type(code);
        }
        self.environment.pace.spend(codes.len() / 8);
    }
}
