//! The tests for fuel and for an interrupt.
//!
//! Each is a trap that pauses, so it ends no block and keeps every register. Where they stand depends
//! only on the module, which makes the count of fuel the same at every level and on every target.
//! A function that makes no calls has none on entry: it can only go on for long in a loop.

use super::{Translator, at};
use crate::TrapKind;
use crate::layout::Word;
use thimble_core::ir::Convention;
use thimble_core::{Access, IntCondition, Type};

impl Translator<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn check_in(&mut self) {
        let (conduct, layout) = (self.environment.conduct, self.environment.layout);
        if conduct.is_metered() {
            let access = at(Type::I32, layout.word(Word::Fuel)).volatile();
            let (fuel, step) = (self.builder.load(access, self.context), self.builder.i32(-1));
            let left = self.builder.add(fuel, step);
            self.builder.store(access, self.context, left);
            let is_spent = self.compare_with(IntCondition::SignedLess, left, 0);
            self.builder.trap_if(is_spent, self.trap_code(TrapKind::OutOfFuel) | Convention::PAUSE);
        }
        if conduct.is_interruptible() {
            let flag = self.linked(layout.word(Word::Interrupt));
            let raised = self.builder.load(Access::new(Type::I32).narrow(1).volatile(), flag);
            self.builder.trap_if(raised, self.trap_code(TrapKind::Interrupted) | Convention::PAUSE);
        }
    }
}
