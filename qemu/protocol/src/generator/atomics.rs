//! Builds some volatile accesses out of atomic operations that come to the same.

use core::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use thimble_core::{Access, AtomicOp, BinaryOp, Builder, Type, UnaryOp, Value};

use super::program::{Location, Space};

const ORDERINGS: [Ordering; 5] = [Relaxed, Acquire, Release, AcqRel, SeqCst];

pub struct Atomic {
    access: Access,
    pointer: Value,
    of: Type,
    choice: u32,
}

impl Atomic {
    /// `widest_bytes` is the most that the target can swap.
    pub fn new(
        location: &Location,
        (access, pointer): (Access, Value),
        widest_bytes: u8,
    ) -> Option<Self> {
        let fits = location.volatile
            && location.space != Space::Data
            && matches!(location.of, Type::I32 | Type::I64)
            && location.bytes <= location.alignment.min(widest_bytes);
        let choice =
            location.offset / u32::from(location.bytes) + u32::from(location.likely_alignment);
        fits.then_some(Self { access, pointer, of: location.of, choice })
    }

    fn ordering(&self) -> Ordering {
        ORDERINGS[self.choice as usize % ORDERINGS.len()]
    }

    fn update(&self, builder: &mut Builder, operation: AtomicOp, operand: Value) -> Value {
        builder.atomic_update(operation, self.access, self.pointer, operand, self.ordering())
    }

    pub fn load(&self, builder: &mut Builder) -> Value {
        let zero = builder.constant(self.of, 0);
        match self.choice % 4 {
            0 => builder.atomic_load(self.access, self.pointer, SeqCst),
            1 => builder.compare_and_swap(self.access, self.pointer, zero, zero, self.ordering()),
            2 => self.update(builder, AtomicOp::Or, zero),
            _ => self.update(builder, AtomicOp::MaxUnsigned, zero),
        }
    }

    pub fn store(&self, builder: &mut Builder, value: Value) {
        match self.choice % 6 {
            0 => builder.atomic_store(self.access, self.pointer, value, Release),
            1 => _ = self.update(builder, AtomicOp::Exchange, value),
            2 => {
                let old = self.update(builder, AtomicOp::Xor, value);
                self.update(builder, AtomicOp::Xor, old);
            }
            3 => {
                let old = self.update(builder, AtomicOp::Add, value);
                self.update(builder, AtomicOp::Sub, old);
            }
            4 => {
                let old = self.update(builder, AtomicOp::And, value);
                let kept = builder.binary(BinaryOp::And, old, value);
                builder.compare_and_swap(self.access, self.pointer, kept, value, self.ordering());
            }
            _ => {
                let other = builder.unary(UnaryOp::Not, value);
                self.update(builder, AtomicOp::Min, value);
                self.update(builder, AtomicOp::Max, value);
                builder.compare_and_swap(self.access, self.pointer, other, other, self.ordering());
            }
        }
    }
}
