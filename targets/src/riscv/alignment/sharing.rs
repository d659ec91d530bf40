//! Lets one test of alignment stand for the accesses that follow it.
//!
//! Requires:   framed form, in final order.
//! Guarantees: an access loses its test only if its address is aligned, or if a test has failed and
//!             [`step`](super::stepping::step) is still running the code when it comes to it.
//! Memory:     12 bytes a block.
//!
//! So what a test shows is forgotten wherever the stepping may stop: at a branch back, and at each
//! instruction that it does not know.

use crate::riscv::features::RV64;
use crate::riscv::instructions::*;
use crate::riscv::registers::{CONTEXT, MEMORY_BASE, SCRATCH, STACK_POINTER, ZERO};
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Bank, Function, Inst, InstId, Opcode, Place, Reg, Row, flag};

/// The registers that hold multiples of 2, of 4 and of 8.
#[derive(Clone, Copy)]
struct Known([u32; 3]);

impl Known {
    /// Before any edge has been seen.
    const ALL: Self = Self([u32::MAX; 3]);
    const FIXED: Self =
        Self([ZERO.mask() | STACK_POINTER.mask() | MEMORY_BASE.mask() | CONTEXT.mask(); 3]);

    /// Bit `n` says that the register is a multiple of `2 << n`.
    #[inline(always)]
    fn zeros(&self, register: Reg) -> u32 {
        let ([two, four, eight], unit) = (self.0, register.unit());
        two >> unit & 1 | (four >> unit & 1) << 1 | (eight >> unit & 1) << 2
    }

    #[inline(always)]
    fn set(&mut self, register: Reg, zeros: u32) {
        let ([two, four, eight], bit) = (self.0, register.mask());
        self.0 = [two & !bit, four & !bit, eight & !bit];
        // Most values are not known to be even.
        if zeros & 1 != 0 {
            let with =
                |set: u32, level: u32| if zeros & level != 0 { set | bit } else { set & !bit };
            self.0 = [two | bit, with(four, 2), with(eight, 4)];
        }
    }

    fn meet(&mut self, other: &Self) {
        self.0 = [self.0[0] & other.0[0], self.0[1] & other.0[1], self.0[2] & other.0[2]];
    }
}

/// A mask of a number's trailing zeros.
const fn zeros_of(number: i32) -> u32 {
    (!number & number.wrapping_sub(1)) as u32
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if !function.convention().is_sandbox() || !function.may_have(flag::DETOURS) {
        return Ok(());
    }
    let on_entry = scratch.table(function.blocks.len(), Known::ALL)?;
    for block in function.block_ids() {
        if block.0 == 0 || function.blocks[block].label.is_some() {
            on_entry[block] = Known::FIXED;
        }
        let is_indirect = function.row(function[function.last(block)].opcode).has(flag::LIST);
        function.for_each_successor(block, &mut |to| {
            if to <= block || is_indirect {
                on_entry[to] = Known::FIXED;
            }
        });
    }
    for block in function.block_ids() {
        let mut known = on_entry[block];
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let mut inst = &function[id];
            let mut row = function.row(inst.opcode);
            if row.has(flag::DETOURS) {
                simplify(function, id, &mut known);
                inst = &function[id];
                row = function.row(inst.opcode);
            }
            if !is_stepped(inst, row, function.target.features) {
                known = Known::FIXED;
            } else if row.defs != 0 && inst.slots[0].bank() == Bank::General {
                known.set(inst.slots[0], result_zeros(inst, &known));
            } else if row.has(flag::BRANCHES)
                && let Place::Block(to) = inst.place()
            {
                on_entry[to].meet(&known);
            }
        }
        if function.falls_through(block)
            && let Some(next) = on_entry.get_mut(block.index() + 1)
        {
            next.meet(&known);
        }
    }
    Ok(())
}

/// Makes an access plain if its alignment is known, and otherwise learns from its test.
#[inline(never)]
fn simplify(function: &mut Function, id: InstId, known: &mut Known) {
    let inst = &function[id];
    let row = function.row(inst.opcode);
    let is_tested = row.format & format::LAYOUT == format::TESTED;
    let [value, base] = match (is_tested, row.has(flag::LOADS)) {
        (true, _) => [inst.slots[0], inst.slots[1]],
        (false, true) => [inst.slots[0], inst.slots[2]],
        (false, false) => [inst.slots[1], inst.slots[2]],
    };
    let needed = u32::from(row.access_bytes) - 1;
    if inst.immediate as u32 & needed != 0 {
        return;
    }
    if known.zeros(base) & needed == needed {
        let plain = Inst::new(Opcode(row.bits as u16), [value, base], inst.immediate);
        function.replace(id, plain);
    } else if is_tested {
        known.set(base, known.zeros(base) | needed);
    }
}

/// Whether the stepping gets through an instruction, unless that branches back.
#[inline(always)]
pub(super) fn is_stepped(inst: &Inst, row: &Row, features: u16) -> bool {
    let is_known = match inst.opcode {
        // A longer constant may be built in the scratch register.
        PseudoMovImm => features & RV64 == 0 || inst.wide() == inst.immediate.into(),
        MULW | SH1ADD | SH2ADD | SH3ADD | PseudoBR | PseudoLLA | PseudoMoveIf => true,
        EBREAK | PseudoLD => false,
        Opcode(number) => {
            (LUI.0..=MULHU.0).contains(&number)
                || (TestedLH.0..=SRAW.0).contains(&number)
                || (FLW.0..=FSD.0).contains(&number)
        }
    };
    is_known && (row.defs == 0 || !matches!(inst.slots[0], SCRATCH | STACK_POINTER))
}

#[inline(always)]
fn result_zeros(inst: &Inst, known: &Known) -> u32 {
    let [_, left, right, _] = inst.slots;
    match inst.opcode {
        ADDI | ADDIW => known.zeros(left) & zeros_of(inst.immediate),
        ADD | SUB | ADDW | SUBW | PseudoMoveIf => known.zeros(left) & known.zeros(right),
        ANDI => known.zeros(left) | zeros_of(inst.immediate),
        SLLI | SLLIW => !(!known.zeros(left) << (inst.immediate as u32).min(3)),
        SH1ADD | SH2ADD | SH3ADD => {
            !(!known.zeros(left) << (inst.opcode.0 - SH1ADD.0 + 1)) & known.zeros(right)
        }
        LUI => u32::MAX,
        PseudoMovImm => zeros_of(inst.immediate),
        _ => 0,
    }
}
