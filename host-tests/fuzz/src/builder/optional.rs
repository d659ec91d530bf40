//! The calls of the features `atomics` and `full-calls`.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use thimble_core::{Access, AtomicOp, Callee, Signature, Type};

use super::TYPES;
use super::caller::Caller;
use super::choices::{CARELESS, MOST_OPERANDS};

const WITH_NARROW: [Type; 7] =
    [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr, Type::U8, Type::I16];

/// The upper half of the choices have two results.
pub fn signature(parameters: &[Type], choice: u8) -> Signature<'_> {
    let choice = usize::from(choice);
    match choice {
        ..128 => Signature::new(parameters, TYPES.get(choice % 6).copied()),
        _ => Signature::with_two_results(
            parameters,
            [choice % 7, choice / 7 % 7].map(|at| WITH_NARROW[at]),
        ),
    }
}

impl Caller<'_, '_> {
    pub fn use_atomics(&mut self) {
        let (choice, of) = (
            self.choices.byte(),
            self.choices.pick(&[Type::I32, Type::I64, Type::Ptr, Type::U8, Type::I16]),
        );
        let access = if choice >= 224 { self.access(of) } else { Access::new(of) };
        let ordering = self.choices.pick(&[SeqCst, SeqCst, Relaxed, Acquire, Release, AcqRel]);
        let (pointer, value, other) = (self.value(Type::Ptr), self.value(of), self.value(of));
        let old = match choice % 6 {
            0 => return self.builder.fence(ordering),
            1 => return self.builder.atomic_store(access, pointer, value, ordering),
            2 => self.builder.atomic_load(access, pointer, ordering),
            3 => self.builder.compare_and_swap(access, pointer, value, other, ordering),
            _ => self.builder.atomic_update(
                self.choices.pick(&AtomicOp::ALL),
                access,
                pointer,
                value,
                ordering,
            ),
        };
        self.keep(old);
    }

    pub fn call_by_signature(&mut self) {
        let (choice, count, pointer) =
            (self.choices.byte(), self.choices.small(), self.value(Type::Ptr));
        let types = [(); MOST_OPERANDS].map(|()| self.choices.pick(&WITH_NARROW));
        let (signature, types) = match choice % 4 {
            0 | 1 => (self.signature, self.signature.parameters()),
            2 => (signature(&types[..count], self.choices.byte()), &types[..count]),
            _ => (signature(&types[..count / 2], self.choices.byte()).variadic(), &types[..count]),
        };
        let callee =
            if choice % 4 == 0 { Callee::Itself } else { Callee::Pointer(pointer, signature) };
        let mut arguments = [pointer; MOST_OPERANDS];
        arguments.iter_mut().zip(types).for_each(|(argument, &of)| *argument = self.value(of));
        let arguments = &arguments[..types.len()];
        if choice >= CARELESS || choice % 8 < 2 {
            self.builder.tail_call(callee, arguments);
        } else if signature.second_result().is_some() {
            self.builder
                .call_pair(callee, arguments)
                .into_iter()
                .for_each(|value| self.keep(value));
        } else if let Some(value) = self.builder.call_with(callee, arguments) {
            self.keep(value);
        }
    }
}
