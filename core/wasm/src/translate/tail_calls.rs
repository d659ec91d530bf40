//! What tail calls need beyond a jump.
//!
//! Arguments that have no register go in an area of the context, since the caller's frame is gone. In
//! a module that has that area, a function therefore takes all its arguments out of its own area before
//! it calls anything. If that was the context's, another word says where its several results go.

use super::calls::{CALLER_AREA, Callee};
use super::convention::Convention;
use super::{Body, Translator};
use crate::declarations::Declarations;
use crate::features;
use crate::layout::{SLOT_BYTES, Word};
use thimble_core::{IntCondition, Value};

/// A function that is cut has a label for each callee, and they take a tenth of the arena at most.
const ARENA_BYTES_PER_EXIT: usize = 220;
const FEWEST_EXITS: usize = 8;

impl Body<'_, '_> {
    /// How many labels to reserve for the function's tail calls.
    pub(super) fn tail_exits(&self, module: &Declarations<'_>, free_bytes: usize) -> u16 {
        if !features::TAIL_CALLS || self.summary.tail_calls == 0 {
            return 0;
        }
        let callees = usize::from(self.summary.tail_calls).min(module.functions.len() + 1);
        1 + callees.min((free_bytes / ARENA_BYTES_PER_EXIT).max(FEWEST_EXITS)) as u16
    }
}

impl Translator<'_, '_, '_> {
    /// Whether the parameters from `plain_locals` up lie in the function's own area, after the part
    /// for its calls.
    pub(super) fn keeps_parameters(&self) -> bool {
        self.module.tail_slots() != 0 && self.body.parameters > self.plain_locals
    }

    pub(super) fn kept_parameter_offset(&self, index: usize) -> u32 {
        let each_bytes =
            self.module.slot_bytes(self.module.function_signature(self.body.function).params);
        self.body.summary.widest_call as u32 * SLOT_BYTES
            + (index - self.plain_locals) as u32 * each_bytes
    }

    /// Leaves the caller's area with nothing but the results to take.
    #[inline(never)]
    pub(super) fn vacate_area(&mut self, convention: &Convention<'_>) {
        for index in self.plain_locals..self.body.parameters {
            self.make_room();
            let value = self.load_argument(index);
            self.store_parameter(index, value);
        }
        if !convention.area_results().is_empty() {
            let (given, tail_area) = (self.builder.get(CALLER_AREA), self.tail_area());
            let was_tail_called = self.builder.compare(IntCondition::Equal, given, tail_area);
            let passed_on = self.environment.load_word(self.builder, Word::ResultArea);
            let area = self.builder.select(was_tail_called, passed_on, given);
            self.builder.set(CALLER_AREA, area);
        }
    }

    pub(super) fn tail_area(&mut self) -> Value {
        self.context_address(self.environment.layout.tail_area)
    }

    /// Makes a prepared tail call.
    #[inline(never)]
    pub(super) fn jump_to_callee(
        &mut self,
        convention: &Convention<'_>,
        callee: Callee,
        arguments: &[Value],
    ) {
        if !convention.area_results().is_empty() {
            let area = self.builder.get(CALLER_AREA);
            self.store_word(Word::ResultArea, area);
        }
        let callee = match callee {
            Callee::Routine(routine) => Ok(routine.symbol(&self.module.outline) as u32),
            Callee::Address(address) | Callee::Import(address) => Err(address),
        };
        #[cfg(feature = "tail-calls")]
        self.builder.tail_call_trusted(callee, arguments);
        let _ = (callee, arguments);
    }
}
