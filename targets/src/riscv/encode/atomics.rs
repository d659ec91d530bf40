//! The A extension's updates, and its loop for compare-and-swap.

use super::{Assembler, at};
use crate::riscv::features::C;
use crate::riscv::instructions::{ADDI, BNE};
use crate::riscv::registers::{SCRATCH, ZERO};
use thimble_core::ir::{Atomic, AtomicOp, Inst};

const LOAD_RESERVED: u32 = 0b00010;
const STORE_CONDITIONAL: u32 = 0b00011;

/// The orderings of the loop's load and store, as the psABI maps them.
pub const fn loop_orderings(ordering: Atomic) -> [Atomic; 2] {
    let load = if ordering.0 == Atomic::SEQUENTIAL.0 {
        ordering.0
    } else {
        ordering.0 & Atomic::ACQUIRE.0
    };
    [Atomic(load), Atomic(ordering.0 & Atomic::RELEASE.0)]
}

/// An update's function field and its mnemonic. There is no subtraction.
pub const fn update_of(operation: AtomicOp) -> Option<(u32, &'static str)> {
    Some(match operation {
        AtomicOp::Add => (0b00000, "amoadd"),
        AtomicOp::Exchange => (0b00001, "amoswap"),
        AtomicOp::Xor => (0b00100, "amoxor"),
        AtomicOp::Or => (0b01000, "amoor"),
        AtomicOp::And => (0b01100, "amoand"),
        AtomicOp::Min => (0b10000, "amomin"),
        AtomicOp::Max => (0b10100, "amomax"),
        AtomicOp::MinUnsigned => (0b11000, "amominu"),
        AtomicOp::MaxUnsigned => (0b11100, "amomaxu"),
        _ => return None,
    })
}

impl<const POSSIBLE: u16> Assembler<'_, POSSIBLE> {
    pub(super) fn atomic(&mut self, inst: &Inst) -> Option<()> {
        let ([result, address, operand, new], row) = (inst.slots, Self::row(inst.opcode));
        let word = |function: u32, ordering: Atomic, to, from| {
            let order = u32::from(ordering.acquires()) << 26 | u32::from(ordering.releases()) << 25;
            row.bits | function << 27 | order | at(from, 20) | at(address, 15) | at(to, 7)
        };
        if row.registers == 3 {
            let (function, _) = update_of(inst.atomic().operation()?)?;
            self.word(word(function, inst.atomic(), result, operand));
            return Some(());
        } else if !inst.atomic().is_ordering() || inst.uses(row).contains(&SCRATCH) {
            return None;
        }
        // The result is written last, so it may share a register with any operand.
        let [load, store] = loop_orderings(inst.atomic());
        self.word(word(LOAD_RESERVED, load, SCRATCH, ZERO));
        self.skip(BNE, SCRATCH, operand, if self.has(C) { 10 } else { 12 });
        self.word(word(STORE_CONDITIONAL, store, SCRATCH, new));
        self.branch(BNE, SCRATCH, ZERO, -12);
        self.immediate(ADDI, SCRATCH, operand, 0).ok()?;
        self.immediate(ADDI, result, SCRATCH, 0).ok()
    }
}
