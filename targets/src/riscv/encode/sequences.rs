//! Rows that stand for several machine instructions, or for one with fixed operands.

use super::{Assembler, at, split};
use crate::riscv::features::{C, F, RV64};
use crate::riscv::instructions::*;
use crate::riscv::registers::{LINK, RETURN_HINTS, SCRATCH, STACK_POINTER, ZERO};
use thimble_core::error::Failure;
use thimble_core::ir::{Bank, Inst, Opcode, Place, Reg, linked};

/// The least that the stack pointer may move by.
const STACK_STEP_BYTES: i32 = 16;

impl<const POSSIBLE: u16> Assembler<'_, POSSIBLE> {
    #[inline(never)]
    pub(super) fn sequence(
        &mut self,
        inst: &Inst,
        distance: i32,
        far: bool,
    ) -> Result<(), Failure> {
        let [first, second, third, _] = inst.slots;
        let opcode = match inst.opcode {
            PseudoTAIL if linked::FULL_CALLS => PseudoBR,
            PseudoTAILIndirect if linked::FULL_CALLS => PseudoBRIND,
            opcode => opcode,
        };
        match opcode {
            PseudoBR | PseudoCALL => {
                let link = if opcode == PseudoCALL { LINK } else { ZERO };
                match inst.place() {
                    Place::Label(_) | Place::Symbol(_) => self.fixed_jump(link, distance, far),
                    _ => self.jump(link, distance),
                }
            }
            PseudoCALLIndirect | PseudoBRIND => {
                let mut address = first;
                if address.mask() & RETURN_HINTS != 0 {
                    self.immediate(ADDI, SCRATCH, first, 0)?;
                    address = SCRATCH;
                }
                self.jump_through(if opcode == PseudoBRIND { ZERO } else { LINK }, address);
            }
            PseudoRET => self.jump_through(ZERO, LINK),
            PseudoLLA => self.relative(first, Self::row(ADDI).bits | at(first, 7), distance),
            PseudoLD if self.has(RV64) => {
                self.relative(first, Self::row(LD).bits | at(first, 7), distance);
            }
            PseudoMovImm if self.has(RV64) && inst.wide() != inst.immediate.into() => {
                self.wide_constant(first, inst.wide())?
            }
            PseudoMovImm => self.constant(first, inst.immediate)?,
            PseudoMoveIf => self.move_if(inst, ADDI)?,
            PseudoAtomicUpdate32
            | PseudoAtomicUpdate64
            | PseudoCompareAndSwap32
            | PseudoCompareAndSwap64
                if linked::ATOMICS =>
            {
                self.atomic(inst).ok_or(Failure::UNENCODABLE)?;
            }
            _ if !self.has(F) => return Err(Failure::UNENCODABLE),
            PseudoFLD => self.relative(SCRATCH, Self::row(FLD).bits | at(first, 7), distance),
            PseudoMoveIf_S => self.move_if(inst, FSGNJ_S)?,
            PseudoMoveIf_D => self.move_if(inst, FSGNJ_D)?,
            PseudoFloatImm_S => {
                let bits = self.scratch_holding(inst.immediate)?;
                self.immediate(FMV_W_X, first, bits, 0)?;
            }
            PseudoFloatImm_D if inst.wide() == 0 => self.immediate(FCVT_D_W, first, ZERO, 0)?,
            PseudoFloatImm_D if self.has(RV64) => {
                self.wide_constant(SCRATCH, inst.wide())?;
                self.immediate(FMV_D_X, first, SCRATCH, 0)?;
            }
            PseudoFloatImm_D => {
                self.borrow_stack()?;
                for (half, offset) in [(inst.immediate, 0), (inst.upper() as i32, 4)] {
                    let bits = self.scratch_holding(half)?;
                    self.immediate(SW, bits, STACK_POINTER, offset)?;
                }
                self.take_from_stack(FLD, first, 0)?;
            }
            BuildPairF64Pseudo => {
                self.borrow_stack()?;
                self.immediate(SW, second, STACK_POINTER, 0)?;
                self.immediate(SW, third, STACK_POINTER, 4)?;
                self.take_from_stack(FLD, first, 0)?;
            }
            PseudoExtractF64 if inst.immediate & !32 == 0 => {
                self.borrow_stack()?;
                self.immediate(FSD, second, STACK_POINTER, 0)?;
                self.take_from_stack(LW, first, inst.immediate / 8)?;
            }
            _ => return Err(Failure::UNENCODABLE),
        }
        Ok(())
    }

    /// There is no red zone: an interrupt may write anywhere below the stack pointer.
    fn borrow_stack(&mut self) -> Result<(), Failure> {
        self.immediate(ADDI, STACK_POINTER, STACK_POINTER, -STACK_STEP_BYTES)
    }

    fn take_from_stack(&mut self, load: Opcode, result: Reg, offset: i32) -> Result<(), Failure> {
        self.immediate(load, result, STACK_POINTER, offset)?;
        self.immediate(ADDI, STACK_POINTER, STACK_POINTER, STACK_STEP_BYTES)
    }

    fn move_if(&mut self, inst: &Inst, copy: Opcode) -> Result<(), Failure> {
        let [result, tied, source, _] = inst.slots;
        let skip = Skip::unpack(inst.immediate).filter(|_| result == tied && result != ZERO);
        let Skip { branch, operands } = skip.ok_or(Failure::UNENCODABLE)?;
        let [left, right] =
            operands.map(|slot| if slot == 0 { ZERO } else { inst.slots[slot % 4] });
        if left.bank() != Bank::General || right.bank() != Bank::General {
            return Err(Failure::UNENCODABLE);
        }
        self.skip(branch, left, right, if copy == ADDI && self.has(C) { 2 } else { 4 });
        self.plain(copy, result, source, source, 0)
    }

    fn scratch_holding(&mut self, value: i32) -> Result<Reg, Failure> {
        if value == 0 { Ok(ZERO) } else { self.constant(SCRATCH, value).map(|()| SCRATCH) }
    }

    /// A sign-extended 32-bit constant.
    fn constant(&mut self, result: Reg, value: i32) -> Result<(), Failure> {
        match split(value) {
            (0, lower) => self.immediate(ADDI, result, ZERO, lower),
            // The one power of two that neither field holds. This way both halves compress.
            (1, -2048) => {
                self.immediate(ADDI, result, ZERO, 1)?;
                self.immediate(SLLI, result, result, 11)
            }
            (upper, 0) => self.immediate(LUI, result, ZERO, upper),
            (upper, lower) => {
                self.immediate(LUI, result, ZERO, upper)?;
                // Just below 2^31 the upper part comes out negative, and the sum must wrap back.
                let wraps = self.has(RV64) && upper == 0x8_0000 && lower < 0;
                self.immediate(if wraps { ADDIW } else { ADDI }, result, result, lower)
            }
        }
    }

    fn wide_constant(&mut self, result: Reg, value: i64) -> Result<(), Failure> {
        let fits = |value: i64| value == i64::from(value as i32);
        let zeros = value.leading_zeros();
        let filled = !(!value).wrapping_shl(zeros);
        if !fits(value) && fits(filled) {
            self.constant(result, filled as i32)?;
            return self.immediate(SRLI, result, result, zeros as i32);
        }
        // Each step peels off twelve bits or more, to be put back by a shift and an addition.
        let (mut steps, mut count, mut rest) = ([(0, 0); 3], 0, value);
        while !fits(rest) {
            let lower = split(rest as i32).1;
            rest = rest.wrapping_sub(lower.into());
            let mut shift = rest.trailing_zeros();
            // Twelve zeros come free with `lui`.
            if shift > 12
                && rest >> shift != rest >> shift << 52 >> 52
                && fits(rest >> (shift - 12))
            {
                shift -= 12;
            }
            rest >>= shift;
            steps[count] = (shift as i32, lower);
            count += 1;
        }
        if count == steps.len() && result != SCRATCH {
            let low = value as i32;
            self.constant(result, (value.wrapping_sub(low.into()) >> 32) as i32)?;
            self.immediate(SLLI, result, result, 32)?;
            self.constant(SCRATCH, low)?;
            return self.plain(ADD, result, result, SCRATCH, 0);
        }
        self.constant(result, rest as i32)?;
        for &(shift, lower) in steps[..count].iter().rev() {
            self.immediate(SLLI, result, result, shift)?;
            if lower != 0 {
                self.immediate(ADDI, result, result, lower)?;
            }
        }
        Ok(())
    }
}
