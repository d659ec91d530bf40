//! The operand stack.
//!
//! Its top holds the builder's values. Those do not survive a cut and cannot be merged at a label,
//! so before either the stack is saved in a pool of variables, one for each depth and type.

use super::{Translator, machine_type};
use crate::types::{EXTERN_REF, F32, F64, FUNC_REF, I32, I64, TypeCode};
use crate::validate::Summary;
use thimble_core::arena::{at, at_mut};
use thimble_core::{Builder, Type, Value, Variable};

const TYPES: [Type; 5] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr];

/// The variables that follow the locals: one that is free for any use, then a row for each depth.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    first: usize,
    depths: usize,
    /// Bit `type as u8` is set for each type that a row has.
    types: u8,
    row_length: usize,
}

impl Pool {
    pub fn new(first: usize, summary: &Summary) -> Self {
        let codes = [I32, I64, F32, F64, FUNC_REF, EXTERN_REF].into_iter();
        let seen = codes.filter(|code| summary.types_seen >> (code % 32) & 1 != 0);
        let types = seen.fold(0_u8, |types, code| types | 1 << machine_type(code) as u8);
        Self {
            first,
            depths: summary.most_operands,
            types,
            row_length: types.count_ones() as usize,
        }
    }

    /// The number of variables, the pool's and those before it.
    pub fn end(&self) -> usize {
        self.first + 1 + self.depths * self.row_length
    }

    pub fn declare(&self, builder: &mut Builder<'_>) {
        builder.variable(Type::Ptr);
        for _ in 0..self.depths {
            for &of in TYPES.iter().filter(|&&of| self.types >> of as u8 & 1 != 0) {
                builder.variable(of);
            }
        }
    }

    /// A pointer variable that is never live across a cut.
    pub fn scratch(&self) -> Variable {
        Variable::from_index(self.first as u32)
    }

    #[inline(never)]
    pub fn variable(&self, depth: usize, of: Type) -> Variable {
        let column = (0..of as u8).filter(|earlier| self.types >> earlier & 1 != 0).count();
        Variable::from_index((self.first + 1 + depth * self.row_length + column) as u32)
    }

    /// Whether a variable is the pool's, and if so whether it holds one of the lowest `height`.
    pub fn holds(&self, variable: Variable, height: usize) -> Option<bool> {
        let index = variable.index().checked_sub(self.first)?;
        Some(index.wrapping_sub(1) < height * self.row_length)
    }
}

impl Translator<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn push(&mut self, value: Value) {
        *at_mut(self.values, self.height) = value;
        self.height += 1;
    }

    #[inline(never)]
    pub(super) fn pop(&mut self) -> Value {
        self.height -= 1;
        if self.height >= self.saved {
            return *at(self.values, self.height);
        }
        self.saved = self.height;
        self.restore(self.height)
    }

    /// The operand at a depth, counted from the bottom.
    #[inline(never)]
    pub(super) fn peek(&mut self, depth: usize) -> Value {
        if depth < self.saved { self.restore(depth) } else { *at(self.values, depth) }
    }

    #[inline(never)]
    fn restore(&mut self, depth: usize) -> Value {
        self.builder.get(self.pool.variable(depth, *at(self.saved_types, depth)))
    }

    /// Drops the operands from `height` up.
    pub(super) fn lower(&mut self, height: usize) {
        self.height = height;
        self.saved = self.saved.min(height);
    }

    /// Sets the pool's variable for a depth, and gives its type.
    pub(super) fn place(&mut self, depth: usize, value: Value) -> Type {
        let of = self.builder.type_of(value);
        self.builder.set(self.pool.variable(depth, of), value);
        of
    }

    /// Moves every operand into its variable.
    #[inline(never)]
    pub(super) fn save(&mut self) {
        for depth in self.saved..self.height {
            *at_mut(self.saved_types, depth) = self.place(depth, *at(self.values, depth));
        }
        self.saved = self.height;
    }

    /// Makes the stack what it is at a label: `height` saved operands, and saved ones of `codes`.
    pub(super) fn arrive(&mut self, height: usize, codes: &[TypeCode]) {
        self.height = height + codes.len();
        self.saved = self.height;
        for (of, &code) in self.saved_types.iter_mut().skip(height).zip(codes) {
            *of = machine_type(code);
        }
    }
}
