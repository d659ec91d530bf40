//! `try_table`, `throw` and `throw_ref`.
//!
//! An exception in flight is a word of the context. In a module that may catch, each call is followed
//! by a test of that word, and a branch to the innermost handler. That lies at its `try_table`'s end
//! and tries the clauses. A function's outermost handler returns, with results that mean nothing.
//! Any other module lets an exception pass as it does a trap, and so pays nothing.

use super::labels::Destination;
use super::nesting::{NOT_TAKEN, UNCAUGHT};
use super::{Translator, at, machine_type};
use crate::TrapKind;
use crate::decode::opcode::Kind;
use crate::layout::{EXCEPTION_IS_HELD, EXCEPTION_REFERENCE, EXCEPTION_TAG, Service, Word};
use crate::types::is_vector;
use crate::validate::trace::Row;
use thimble_core::{Access, IntCondition, Label, Type, Value};

impl Translator<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn open_try(&mut self) {
        self.open(Kind::Block);
        self.nesting.mark_as_try(self.reader.position);
        let start = self.reader.position;
        self.reader.skip_catches();
        self.environment.pace.spend((self.reader.position - start) / 8);
    }

    /// Where an exception goes from the block at a depth.
    #[inline(never)]
    fn handler(&mut self, depth: usize) -> Label {
        let Some(depth) = self.nesting.innermost_try(depth) else {
            return self.label(UNCAUGHT, Destination::new(Row::RETURN, 0));
        };
        let frame = self.nesting.frame(depth);
        self.label(self.nesting.handler(&frame), Destination::new(frame.row, frame.height.into()))
    }

    fn exception(&mut self) -> Value {
        self.environment.load_word(self.builder, Word::Exception)
    }

    fn go_to_handler(&mut self, depth: usize) {
        let handler = self.handler(depth);
        self.builder.jump(handler);
    }

    #[inline(never)]
    pub(super) fn test_for_exception(&mut self) {
        let exception = self.exception();
        let was_thrown = self.compare_with(IntCondition::NotEqual, exception, 0);
        let handler = self.handler(0);
        self.builder.branch_if(was_thrown, handler);
    }

    #[inline(never)]
    pub(super) fn throw(&mut self) {
        let tag = self.reader.index();
        let payload = self.module.payload(tag);
        self.builder.mark_cold();
        let site = self.builder.i32(self.reader.mark as i32);
        self.service(Service::Throw.with(0, tag), [site; 3]);
        for index in (0..payload.len()).rev() {
            self.make_room();
            let (value, exception) = (self.pop(), self.exception());
            self.builder.store(self.slot(payload, index), exception, value);
        }
        self.go_to_handler(0);
    }

    #[inline(never)]
    pub(super) fn throw_again(&mut self) {
        let reference = self.pop();
        self.builder.mark_cold();
        self.trap_when(reference, IntCondition::Equal, 0, TrapKind::NullException);
        let is_lost = self.service(Service::ThrowAgain.with(0, 0), [reference; 3]);
        self.trap_if(is_lost, TrapKind::LostException);
        self.go_to_handler(0);
    }

    /// Adds the handler of the innermost block, if that is a `try_table` in which something may throw.
    #[inline(never)]
    pub(super) fn add_handler(&mut self) {
        let frame = self.nesting.frame(0);
        let Some(clauses) = self.nesting.clauses(&frame) else { return };
        let handler = self.nesting.handler(&frame);
        if !self.is_branched_to(handler) {
            return;
        }
        self.finish_arm();
        self.bind(handler);
        self.arrive(frame.height.into(), &[]);
        let after = core::mem::replace(&mut self.reader.position, clauses);
        for _ in 0..self.reader.count() {
            self.environment.pace.spend(8);
            if self.builder.is_reachable() {
                self.make_room();
                self.add_clause();
            }
        }
        self.reader.position = after;
        if self.builder.is_reachable() {
            self.go_to_handler(1);
        }
    }

    #[inline(never)]
    fn add_clause(&mut self) {
        let (catch, depth, height) = (self.reader.catch(), self.reader.index(), self.height);
        self.builder.mark_cold();
        if let Some(tag) = catch.tag {
            let exception = self.exception();
            let thrown = self.builder.load(Access::new(Type::Ptr).offset(EXCEPTION_TAG), exception);
            let wanted = self.linked(self.environment.layout.tag(tag));
            let differs = self.builder.compare(IntCondition::NotEqual, thrown, wanted);
            let next_clause = self.label(NOT_TAKEN, Destination::UNKNOWN);
            self.builder.branch_if(differs, next_clause);
            let payload = self.module.payload(tag);
            for index in 0..payload.len() {
                if index > 0 {
                    self.make_room();
                }
                let exception = self.exception();
                let value = self.builder.load(self.slot(payload, index), exception);
                self.push(value);
            }
        }
        if catch.gives_reference {
            let (exception, one) = (self.exception(), self.builder.i32(1));
            let access = Access::new(Type::I32).offset(EXCEPTION_REFERENCE);
            let reference = self.builder.load(access, exception);
            let reference = self.builder.convert_unsigned(reference, Type::Ptr);
            self.builder.store(
                at(Type::I32, 0).narrow(1).offset(EXCEPTION_IS_HELD),
                exception,
                one,
            );
            self.push(reference);
        }
        let none = self.builder.constant(Type::Ptr, 0);
        self.store_word(Word::Exception, none);
        self.branch(depth + 1);
        self.lower(height);
        self.bind_and_clear(NOT_TAKEN);
    }

    /// Ends the function with the handler that leaves an exception to its caller.
    #[inline(never)]
    pub(super) fn add_last_handler(&mut self) {
        if self.is_branched_to(UNCAUGHT) {
            self.bind(UNCAUGHT);
            self.builder.mark_cold();
            let result = match *self.module.function_signature(self.body.function).results {
                [only] if !is_vector(only) => Some(self.builder.constant(machine_type(only), 0)),
                _ => None,
            };
            self.builder.ret(result);
        }
    }
}
