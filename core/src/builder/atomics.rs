//! Atomic accesses and fences.
//!
//! A target supplies fences, compare-and-swap on whole words, and any updates that it has. Loads and
//! stores are volatile accesses between fences, and everything else is a loop round the swap.

use super::{Access, BinaryOp, Builder, Thing, Type, UnaryOp, Value};
use crate::error::{Failure, Misuse};
use crate::ir::generic::{G_ATOMIC_CMPXCHG, G_ATOMICRMW, G_FENCE};
use crate::ir::{Atomic, AtomicOp, Inst, IntCondition, Kind, Opcode, Reg};
use core::sync::atomic::Ordering;

fn encode(ordering: Ordering) -> Atomic {
    match ordering {
        Ordering::Relaxed => Atomic::RELAXED,
        Ordering::Acquire => Atomic::ACQUIRE,
        Ordering::Release => Atomic::RELEASE,
        Ordering::AcqRel => Atomic::ACQUIRE_RELEASE,
        _ => Atomic::SEQUENTIAL,
    }
}

/// The bytes that an update changes, within the aligned word that it swaps.
struct Cell {
    address: Value,
    word: Type,
    bytes: u8,
    /// For 8 or 16 bits: the first of them in the word, and a mask of the others.
    part: Option<(Value, Value)>,
}

impl Builder<'_> {
    /// Orders the accesses before it and after it, as [`core::sync::atomic::fence`] does.
    pub fn fence(&mut self, ordering: Ordering) {
        self.require(ordering != Ordering::Relaxed, Misuse::WrongOrdering);
        #[cfg(feature = "specialise")]
        self.facts.forget_memory();
        self.append(Inst::new(G_FENCE, [], encode(ordering).0));
    }

    /// Reads memory in one step. Every atomic access must be aligned to its size.
    ///
    /// Compiling gives [`Error::Unsupported`](crate::Error::Unsupported) for what the processor
    /// cannot do: 64 bits on RV32, and any update on RISC-V without the A extension.
    pub fn atomic_load(&mut self, access: Access, pointer: Value, ordering: Ordering) -> Value {
        let releases = matches!(ordering, Ordering::Release | Ordering::AcqRel);
        self.require(!releases, Misuse::WrongOrdering);
        self.atomic_bytes(access);
        if ordering == Ordering::SeqCst {
            self.fence(ordering);
        }
        let value = self.load(access.volatile(), pointer);
        if ordering != Ordering::Relaxed {
            self.fence(Ordering::Acquire);
        }
        value
    }

    /// Writes memory in one step.
    pub fn atomic_store(
        &mut self,
        access: Access,
        pointer: Value,
        value: Value,
        ordering: Ordering,
    ) {
        let acquires = matches!(ordering, Ordering::Acquire | Ordering::AcqRel);
        self.require(!acquires, Misuse::WrongOrdering);
        self.atomic_bytes(access);
        if ordering != Ordering::Relaxed {
            self.fence(Ordering::Release);
        }
        self.store(access.volatile(), pointer, value);
        if ordering == Ordering::SeqCst {
            self.fence(ordering);
        }
    }

    /// Combines an operand into an integer or a pointer in memory in one step, and gives what was
    /// there. One of 8 or 16 bits swaps the aligned 32 bits around it, and leaves the others as they are.
    pub fn atomic_update(
        &mut self,
        operation: AtomicOp,
        access: Access,
        pointer: Value,
        operand: Value,
        ordering: Ordering,
    ) -> Value {
        let cell = self.cell(access, pointer);
        let (operand, ordering) = (self.enter(&cell, access, operand), encode(ordering));
        let old = if cell.part.is_none() && self.selects(G_ATOMICRMW, cell.word) {
            let (operation, operand) = match operation {
                AtomicOp::Sub => (AtomicOp::Add, self.unary(UnaryOp::Negate, operand)),
                _ => (operation, operand),
            };
            self.update(G_ATOMICRMW, &cell, [operand, Value::NONE], ordering.with(operation))
        } else {
            self.repeat(&cell, &mut |builder, old| {
                let new = builder.combine(operation, &cell, old, operand);
                let seen = builder.update(G_ATOMIC_CMPXCHG, &cell, [old, new], ordering);
                (old, builder.compare(IntCondition::NotEqual, seen, old))
            })
        };
        self.leave(&cell, access, old)
    }

    /// Writes `new` if the integer or pointer in memory is `expected`, in one step, and gives what
    /// was there. It never fails spuriously. When it writes nothing it releases nothing.
    pub fn compare_and_swap(
        &mut self,
        access: Access,
        pointer: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
    ) -> Value {
        let cell = self.cell(access, pointer);
        let operands = [expected, new].map(|operand| self.enter(&cell, access, operand));
        let old = match cell.part {
            None => self.update(G_ATOMIC_CMPXCHG, &cell, operands, encode(ordering)),
            Some((_, others)) => self.repeat(&cell, &mut |builder, old| {
                let words = operands.map(|operand| builder.put_in_word(&cell, old, operand));
                let seen = builder.update(G_ATOMIC_CMPXCHG, &cell, words, encode(ordering));
                // Only a change in the neighbours calls for another try.
                let changes = builder.binary(BinaryOp::Xor, seen, old);
                (seen, builder.binary(BinaryOp::And, changes, others))
            }),
        };
        self.leave(&cell, access, old)
    }

    fn selects(&self, opcode: Opcode, of: Type) -> bool {
        self.function.target.legal.allows(opcode, self.kind(of), self.kind(Type::Ptr))
    }

    fn require_swap(&mut self, of: Type) {
        if !self.selects(G_ATOMIC_CMPXCHG, of) {
            self.fail(Failure::unsupported(G_ATOMIC_CMPXCHG));
        }
    }

    /// The size of an access, having checked that it can be made in one step.
    fn atomic_bytes(&mut self, access: Access) -> u8 {
        let whole = self.scalar(self.kind(access.of)).bytes() as u8;
        let bytes = access.narrow_bytes.unwrap_or(whole);
        let is_aligned = access.alignment.is_none_or(|alignment| alignment >= bytes);
        self.require(is_aligned && bytes.is_power_of_two() && bytes <= whole, Misuse::OutOfRange);
        if u32::from(bytes) > self.function.target.pointer_bytes() {
            self.require_swap(Type::I64);
        }
        bytes
    }

    fn cell(&mut self, access: Access, pointer: Value) -> Cell {
        let (bytes, kind) = (self.atomic_bytes(access), self.kind(access.of));
        self.require_type(!kind.is_float(), Thing::Integer, kind);
        let word = if bytes == 8 { Type::I64 } else { Type::I32 };
        self.require_swap(word);
        let offset = self.i32(access.offset_bytes);
        let address = self.offset(pointer, offset);
        if !matches!(bytes, 1 | 2) {
            return Cell { address, word, bytes, part: None };
        }
        let low = self.convert(address, Type::I32);
        let within = self.with_number(BinaryOp::And, low, 3);
        let first_bit = self.with_number(BinaryOp::ShiftLeft, within, 3);
        let ones = self.i32((1 << (8 * bytes)) - 1);
        let own = self.binary(BinaryOp::ShiftLeft, ones, first_bit);
        let (others, back) = (self.unary(UnaryOp::Not, own), self.unary(UnaryOp::Negate, within));
        Cell { address: self.offset(address, back), word, bytes, part: Some((first_bit, others)) }
    }

    fn with_number(&mut self, operation: BinaryOp, value: Value, number: i32) -> Value {
        let number = self.i32(number);
        self.binary(operation, value, number)
    }

    /// An operand in the type of the word.
    fn enter(&mut self, cell: &Cell, access: Access, operand: Value) -> Value {
        self.expect(operand, self.kind(access.of));
        self.convert(operand, cell.word)
    }

    /// The cell's bits of a word, as a load would give them.
    fn leave(&mut self, cell: &Cell, access: Access, word: Value) -> Value {
        let value = self.take_from_word(cell, word, access.signed);
        match access.signed {
            true => self.convert(value, access.of),
            false => self.convert_unsigned(value, access.of),
        }
    }

    fn take_from_word(&mut self, cell: &Cell, word: Value, is_signed: bool) -> Value {
        let Some((first_bit, _)) = cell.part else { return word };
        let lowered = self.binary(BinaryOp::ShiftRightUnsigned, word, first_bit);
        self.extend_low(lowered, cell.bytes, is_signed)
    }

    fn put_in_word(&mut self, cell: &Cell, word: Value, value: Value) -> Value {
        let Some((first_bit, others)) = cell.part else { return value };
        let own = self.extend_low(value, cell.bytes, false);
        let raised = self.binary(BinaryOp::ShiftLeft, own, first_bit);
        let kept = self.binary(BinaryOp::And, word, others);
        self.binary(BinaryOp::Or, kept, raised)
    }

    /// The word that an update leaves.
    fn combine(&mut self, update: AtomicOp, cell: &Cell, word: Value, mut operand: Value) -> Value {
        let operation = match update {
            AtomicOp::Exchange => return self.put_in_word(cell, word, operand),
            AtomicOp::Add => BinaryOp::Add,
            AtomicOp::Sub => BinaryOp::Sub,
            AtomicOp::And => BinaryOp::And,
            AtomicOp::Or => BinaryOp::Or,
            AtomicOp::Xor => BinaryOp::Xor,
            AtomicOp::Min => BinaryOp::Min,
            AtomicOp::Max => BinaryOp::Max,
            AtomicOp::MinUnsigned => BinaryOp::MinUnsigned,
            AtomicOp::MaxUnsigned => BinaryOp::MaxUnsigned,
        };
        let is_signed = matches!(update, AtomicOp::Min | AtomicOp::Max);
        if cell.part.is_some() {
            operand = self.extend_low(operand, cell.bytes, is_signed);
        }
        let old = self.take_from_word(cell, word, is_signed);
        let new = self.binary(operation, old, operand);
        self.put_in_word(cell, word, new)
    }

    /// Reads the word and makes an attempt, which gives a result and whether to try again.
    fn repeat(
        &mut self,
        cell: &Cell,
        attempt: &mut dyn FnMut(&mut Self, Value) -> (Value, Value),
    ) -> Value {
        if !self.is_reachable() {
            return self.constant(cell.word, 0);
        }
        let again = self.label();
        self.bind_loop(again);
        let old = self.load(Access::new(cell.word).volatile(), cell.address);
        let (result, has_failed) = attempt(self, old);
        self.branch_if(has_failed, again);
        self.seal(again);
        result
    }

    fn update(&mut self, opcode: Opcode, cell: &Cell, [b, c]: [Value; 2], how: Atomic) -> Value {
        #[cfg(feature = "specialise")]
        self.facts.forget_memory();
        // A target may move the operands to registers of its own choosing.
        self.weight += 3;
        let kind = if cell.word == Type::I64 { Kind::I64 } else { Kind::I32 };
        let slots = [Reg::NONE, cell.address.register, b.register, c.register];
        self.define(kind, Inst::new(opcode, slots, how.0))
    }
}
