//! Accesses that test their address, and the detours that take a misaligned one byte by byte.

use super::sequences::STACK_STEP_BYTES;
use super::{Assembler, jumps};
use crate::riscv::instructions::*;
use crate::riscv::registers::{FIRST_ARGUMENT, GPR, SCRATCH, STACK_POINTER, ZERO};
use crate::shared::fits_signed;
use thimble_core::Target;
use thimble_core::failure::Failure;
use thimble_core::ir::{Bank, Function, Inst, InstId, Opcode, Reg, flag};
use thimble_core::target::Encoding;

/// Where a detour through the stack keeps the bytes, above the register that it borrows.
const BUFFER: i32 = 8;

impl<const POSSIBLE: u16> Assembler<'_, POSSIBLE> {
    /// Appends the test, the branch to the detour at this distance, and the access.
    pub(super) fn tested_access(&mut self, inst: &Inst, distance: i32) -> Result<(), Failure> {
        let (row, [value, base, ..]) = (Self::row(inst.opcode), inst.slots);
        let (low_bits, mut address) = (i32::from(row.access_bytes) - 1, base);
        if inst.immediate & low_bits != 0 {
            self.immediate(ADDI, SCRATCH, base, inst.immediate)?;
            address = SCRATCH;
        }
        self.immediate(ANDI, SCRATCH, address, low_bits)?;
        self.branch(BNE, SCRATCH, ZERO, distance.wrapping_sub(self.out.len() as i32));
        self.immediate(Opcode(row.bits as u16), value, base, inst.immediate)
    }
}

/// Writes a detour one instruction at a time, as the whole outgrows an `Encoding`.
struct Writer<'w, const POSSIBLE: u16> {
    target: &'w Target,
    write: &'w mut dyn FnMut(&[u8]) -> Result<(), Failure>,
    /// From the next instruction to where the detour comes back.
    back: i32,
}

pub fn detour<const POSSIBLE: u16>(
    function: &Function,
    id: InstId,
    back: i32,
    write: &mut dyn FnMut(&[u8]) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (inst, target) = (&function[id], function.target);
    let (row, [value, base, ..]) = (function.row(inst.opcode), inst.slots);
    let (plain, bytes) = (Opcode(row.bits as u16), i32::from(row.access_bytes));
    let mut out = Writer::<POSSIBLE> { target, write, back };
    let is_simple = value.bank() == Bank::General && fits_signed(inst.immediate + bytes - 1, 12);
    match row.has(flag::LOADS) {
        true if is_simple && value != base => {
            out.gather(inst, bytes, !matches!(plain, LHU | LWU))?
        }
        false if is_simple => out.scatter(inst, bytes)?,
        loads => out.through_stack(function, inst, plain, bytes, loads)?,
    }
    if !fits_signed(out.back, jumps::JAL_BITS) {
        return Err(Failure::OUT_OF_REACH);
    }
    let mut jump = Encoding::new();
    Assembler::<POSSIBLE>::new(target, &mut jump).fixed_jump(ZERO, out.back, false);
    (out.write)(&jump)
}

impl<const POSSIBLE: u16> Writer<'_, POSSIBLE> {
    #[inline(never)]
    fn add(
        &mut self,
        opcode: Opcode,
        first: Reg,
        second: Reg,
        immediate: i32,
    ) -> Result<(), Failure> {
        let mut bytes = Encoding::new();
        // Only `OR` has a third register.
        Assembler::<POSSIBLE>::new(self.target, &mut bytes)
            .plain(opcode, first, second, SCRATCH, immediate)?;
        self.back -= bytes.len() as i32;
        (self.write)(&bytes)
    }

    fn gather(&mut self, inst: &Inst, bytes: i32, is_signed: bool) -> Result<(), Failure> {
        let [value, base, ..] = inst.slots;
        self.add(if is_signed { LB } else { LBU }, value, base, inst.immediate + bytes - 1)?;
        for byte in (0..bytes - 1).rev() {
            self.add(SLLI, value, value, 8)?;
            self.add(LBU, SCRATCH, base, inst.immediate + byte)?;
            self.add(OR, value, value, 0)?;
        }
        Ok(())
    }

    fn scatter(&mut self, inst: &Inst, bytes: i32) -> Result<(), Failure> {
        let [value, base, ..] = inst.slots;
        self.add(SB, value, base, inst.immediate)?;
        for byte in 1..bytes {
            self.add(SRLI, SCRATCH, value, 8 * byte)?;
            self.add(SB, SCRATCH, base, inst.immediate + byte)?;
        }
        Ok(())
    }

    /// Copies the bytes to or from the stack, where the access itself is aligned.
    fn through_stack(
        &mut self,
        function: &Function,
        inst: &Inst,
        plain: Opcode,
        bytes: i32,
        loads: bool,
    ) -> Result<(), Failure> {
        let ([value, base, ..], general) = (inst.slots, function.class(GPR));
        // An argument register, since nobody can have reserved one.
        let borrowed = FIRST_ARGUMENT;
        self.add(ADDI, SCRATCH, base, inst.immediate)?;
        self.add(ADDI, STACK_POINTER, STACK_POINTER, -STACK_STEP_BYTES)?;
        if !loads {
            self.add(plain, value, STACK_POINTER, BUFFER)?;
        }
        self.add(general.spill, borrowed, STACK_POINTER, 0)?;
        let (memory, buffer) = ((SCRATCH, 0), (STACK_POINTER, BUFFER));
        let (from, to) = if loads { (memory, buffer) } else { (buffer, memory) };
        for byte in 0..bytes {
            self.add(LBU, borrowed, from.0, from.1 + byte)?;
            self.add(SB, borrowed, to.0, to.1 + byte)?;
        }
        self.add(general.reload, borrowed, STACK_POINTER, 0)?;
        if loads {
            self.add(plain, value, STACK_POINTER, BUFFER)?;
        }
        self.add(ADDI, STACK_POINTER, STACK_POINTER, STACK_STEP_BYTES)
    }
}
