//! Which value each physical register holds, and making room in them.

use super::Allocator;
use crate::error::{Failure, Resource};
use crate::ir::{Bank, InstId, Reg, linked};
use crate::machine::Class;

/// A bit for each unit, in the general bank and in the second.
pub type Masks = [u32; 2];

#[repr(C)]
pub struct Registers {
    /// Those that hold a virtual register.
    taken: Masks,
    /// Those that are reserved, or that the code below or the current instruction names.
    pub fixed: Masks,
    /// Those whose values are to be rebuilt just above the current instruction.
    pub rebuilt: Masks,
    /// Those that were last emptied by force, so that the others get their turn.
    evicted: Masks,
    /// The value in each unit that is taken.
    owners: [Reg; 64],
}

impl Registers {
    pub const EMPTY: Self = Self {
        taken: [0; 2],
        fixed: [0; 2],
        rebuilt: [0; 2],
        evicted: [0; 2],
        owners: [Reg(0); 64],
    };
}

/// Of an allocatable register, as is the next.
#[inline(always)]
pub fn bank_of(register: Reg) -> usize {
    position_of(register) / 32
}

/// The position of its first unit, counting through both banks.
#[inline(always)]
fn position_of(register: Reg) -> usize {
    usize::from(register.0) % 64
}

#[inline(always)]
fn bank_of_class(class: &Class) -> usize {
    usize::from(class.bank != Bank::General)
}

/// The members of a class that touch none of these units.
#[inline(always)]
pub fn avoiding(class: &Class, units: u32) -> u32 {
    class.members & !if class.is_pair() { units | units >> 1 } else { units }
}

#[inline(never)]
fn lowest(units: u32) -> u8 {
    units.trailing_zeros() as u8
}

impl Allocator<'_, '_> {
    /// Gives a value the hint if that is free, or else the free register that the target likes
    /// best, or else `NONE`.
    #[inline(never)]
    fn take_free(&mut self, value: Reg, hint: Reg) -> Reg {
        let class = self.function.class(self.function.registers[value].class);
        let (bank, registers) = (bank_of_class(class), &mut self.registers);
        let free = avoiding(class, registers.taken[bank] | registers.fixed[bank]);
        let mut register = hint;
        if hint != class.register(hint.unit()) || free >> hint.unit() & 1 == 0 {
            let tiers = self.function.target.machine.preference[bank];
            let Some(tier) = tiers.iter().find(|&tier| tier & free != 0) else { return Reg::NONE };
            register = class.register(lowest(tier & free));
        }
        registers.taken[bank] |= register.mask();
        registers.owners[position_of(register)] = value;
        registers.owners[position_of(register) | usize::from(class.is_pair())] = value;
        self.values[value].register = register;
        register
    }

    /// Gives a value a register, if need be another value's.
    #[inline(always)]
    pub(super) fn assign(&mut self, value: Reg, hint: Reg) -> Result<Reg, Failure> {
        match self.take_free(value, hint) {
            Reg::NONE => self.evict_for(value),
            register => Ok(register),
        }
    }

    /// Takes a value's register away, and gives it.
    #[inline(always)]
    pub(super) fn release(&mut self, value: Reg) -> Reg {
        let register = core::mem::replace(&mut self.values[value].register, Reg::NONE);
        self.registers.taken[bank_of(register)] &= !register.mask();
        register
    }

    #[cold]
    #[inline(never)]
    fn evict_for(&mut self, value: Reg) -> Result<Reg, Failure> {
        let class = self.function.class_of(value);
        let bank = bank_of_class(class);
        // These are the operands that have their registers already.
        let mut read = self.function.units_read(&self.function[self.at]).0[bank];
        // Taking either half of a pair evicts it whole, though only the other may be read.
        let mut held = if linked::REGISTER_PARTS { read & self.registers.taken[bank] } else { 0 };
        while held != 0 {
            let owner = self.registers.owners[(32 * bank + usize::from(lowest(held))) % 64];
            read |= self.values[owner].register.mask();
            held &= held - 1;
        }
        let candidates = avoiding(class, self.registers.fixed[bank] | read);
        if candidates == 0 {
            return Err(Failure::full(Resource::MachineRegisters));
        }
        let evicted = &mut self.registers.evicted[bank];
        if candidates & !*evicted == 0 {
            *evicted = 0;
        }
        let register = class.register(lowest(candidates & !*evicted));
        *evicted |= register.mask();
        let mut units = [0; 2];
        units[bank] = register.mask();
        self.vacate(units, self.place_below()?, false)?;
        Ok(self.take_free(value, register))
    }

    /// The instruction that code must follow to run next after the current one.
    #[inline(never)]
    pub(super) fn place_below(&self) -> Result<InstId, Failure> {
        match self.function.is_terminator(&self.function[self.at]) {
            false => Ok(self.at),
            true if self.continues => Ok(self.function.blocks[self.block.index() + 1].end),
            // Only the terminators' own operands are in registers, and they do not fit.
            true => Err(Failure::full(Resource::MachineRegisters)),
        }
    }

    /// Whether a value is in a unit that is fixed.
    #[inline(always)]
    pub(super) fn has_conflict(&self) -> bool {
        let Registers { taken, fixed, .. } = &self.registers;
        taken[0] & fixed[0] | taken[1] & fixed[1] != 0
    }

    /// Frees some units. Their values come back after an instruction: from the frame, rebuilt, or
    /// with `may_move` from a free register.
    #[inline(never)]
    pub(super) fn vacate(
        &mut self,
        units: Masks,
        after: InstId,
        may_move: bool,
    ) -> Result<(), Failure> {
        loop {
            let bank = usize::from(self.registers.taken[0] & units[0] == 0);
            let held = self.registers.taken[bank] & units[bank];
            if held == 0 {
                return Ok(());
            }
            let value = self.registers.owners[(32 * bank + usize::from(lowest(held))) % 64];
            let expected = self.release(value);
            let refuge = if may_move { self.take_free(value, Reg::NONE) } else { Reg::NONE };
            self.restore(value, expected, refuge, after)?;
        }
    }
}
