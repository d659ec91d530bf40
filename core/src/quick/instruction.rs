//! One step of the walk: an instruction's results free their registers, and its operands take some.
//!
//! Whatever is inserted below the instruction goes directly below it, so it runs in the reverse of
//! the order in which it was decided on, as the rest of the code does.

use super::registers::{avoiding, bank_of};
use super::{Allocator, Value};
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{Bank, Entry, InstId, Mark, Reg, Row, Units, flag, linked};

impl Allocator<'_, '_> {
    /// Gives the next instruction to allocate.
    #[inline(always)]
    pub(super) fn allocate(&mut self, id: InstId) -> Result<InstId, Failure> {
        self.at = id;
        let inst = &self.function[id];
        let (row, result) = (self.function.row(inst.opcode), inst.result());
        let mut earlier = inst.previous();
        if row.has(flag::REMATERIALISABLE)
            && self.values.get(result.index()).is_some_and(|value| value.register == Reg::NONE)
            && self.cheap_definition(result).is_some()
        {
            // Each reader has its own copy by now.
            self.function.remove(id);
            return Ok(earlier);
        }
        let reserved = self.function.reserved.0[0];
        let is_named = |operand: &Reg| {
            operand.is_physical()
                && (operand.bank() != Bank::General || reserved >> operand.unit() & 1 == 0)
        };
        let is_constrained = row.defs > 1
            || row.has(flag::LIST | flag::TIED)
            || (row.defs == 1 && result.is_part())
            || inst.slots.iter().take(row.registers.into()).any(is_named);
        let (mut hint, mut marks) = (Reg::NONE, 0);
        if is_constrained {
            self.meet_constraints(row)?;
            let inst = &self.function[id];
            (earlier, hint) = (inst.previous(), inst.result());
        } else if row.defs == 1 && result.is_virtual() {
            (hint, marks) = (self.define(result, Reg::NONE)?, Mark::RENAMABLE);
            let inst = &mut self.function[id];
            (inst.slots[0], inst.marks) = (hint, inst.marks & !Mark::UNDEF);
        }

        for slot in usize::from(row.defs)..usize::from(row.registers) {
            let inst = &self.function[id];
            let operand = inst.slots[slot % 4];
            if operand.is_virtual() {
                let own_marks = if linked::TEXT { inst.marks >> (3 * slot) } else { 0 };
                self.function[id].slots[slot % 4] = self.read(operand, own_marks, hint)?;
                marks |= Mark::on(slot, Mark::RENAMABLE);
            }
        }
        // Calls that were built list physical registers only.
        if linked::TEXT && row.has(flag::LIST) {
            for index in self.function[id].list_range() {
                let Entry { register, tag } = self.function.pool[index];
                if register.is_virtual() {
                    self.function.pool[index].register = self.read(register, tag, Reg::NONE)?;
                }
            }
        }
        let inst = &mut self.function[id];
        inst.marks |= marks;
        if inst.is_idle_copy() {
            self.function.remove(id);
        }
        if self.registers.rebuilt[0] | self.registers.rebuilt[1] != 0 {
            let rebuilt = core::mem::take(&mut self.registers.rebuilt);
            // Nothing may stand between two terminators.
            if !self.function.is_terminator(&self.function[earlier]) {
                self.vacate(rebuilt, earlier, false)?;
            }
        }
        Ok(earlier)
    }

    /// Gives the register of a whole result, which is free above its definition.
    #[inline(never)]
    fn define(&mut self, value: Reg, hint: Reg) -> Result<Reg, Failure> {
        let Value { register, slot, .. } = self.values[value];
        if register == Reg::NONE {
            self.assign(value, hint)?;
        }
        let register = self.release(value);
        if slot != Value::NO_SLOT {
            self.spill(value, register)?;
        }
        Ok(register)
    }

    /// Gives the register of an operand.
    #[inline(always)]
    fn read(&mut self, operand: Reg, marks: u16, hint: Reg) -> Result<Reg, Failure> {
        let value = operand.whole();
        let mut register = self.values[value].register;
        if marks & Mark::UNDEF != 0 {
            let class = self.function.class_of(value);
            let usable = avoiding(class, self.function.reserved.0[class.bank as usize]);
            register = class.register(usable.trailing_zeros() as u8);
        } else if register == Reg::NONE {
            register = self.assign(value, hint)?;
            if self.cheap_definition(value).is_some() {
                self.registers.rebuilt[bank_of(register)] |= register.mask();
            }
        }
        Ok(if operand.is_part() { register.with_part(operand.part()) } else { register })
    }

    /// Keeps virtual registers out of the physical ones that an instruction names or clobbers, and
    /// allocates its results.
    #[inline(never)]
    fn meet_constraints(&mut self, row: &Row) -> Result<(), Failure> {
        let id = self.at;
        let inst = &self.function[id];
        let (changed, mut read) =
            (self.function.units_changed(inst), self.function.units_read(inst));
        let below = self.registers.fixed;
        // A copy's result may well share its source's register.
        let [result, source, ..] = inst.slots;
        if inst.opcode == COPY
            && result.is_whole_virtual()
            && [Reg::NONE, source].contains(&self.values[result].register)
        {
            self.define_slot(0, source, &mut read)?;
        }
        for (bank, fixed) in self.registers.fixed.iter_mut().enumerate() {
            *fixed |= changed.0[bank] | read.0[bank];
        }
        if self.has_conflict() {
            self.vacate(self.registers.fixed, self.place_below()?, true)?;
        }
        for slot in 0..usize::from(row.defs) {
            self.define_slot(slot, Reg::NONE, &mut read)?;
        }
        if linked::TEXT && row.has(flag::LIST) {
            for index in self.function[id].list_range() {
                let entry = self.function.pool[index];
                if entry.register.is_virtual() && entry.is_definition() {
                    self.function.pool[index].register =
                        self.define_operand(entry.register, entry.tag, Reg::NONE, &mut read)?;
                }
            }
        }
        let inst = &mut self.function[id];
        let result = inst.result();
        if row.has(flag::TIED) {
            let is_undefined = inst.is(Mark::on(row.defs.into(), Mark::UNDEF));
            let tied = core::mem::replace(&mut inst.slots[usize::from(row.defs % 4)], result);
            if tied != result && !is_undefined {
                self.function.insert_copy(id, result, tied)?;
                read.insert(result);
            }
        }
        for (bank, fixed) in self.registers.fixed.iter_mut().enumerate() {
            *fixed = below[bank] & !changed.0[bank] | read.0[bank] | self.function.reserved.0[bank];
        }
        Ok(())
    }

    #[inline(never)]
    fn define_slot(&mut self, slot: usize, hint: Reg, read: &mut Units) -> Result<(), Failure> {
        let inst = &self.function[self.at];
        let (operand, marks) = (inst.slots[slot % 4], inst.marks >> (3 * slot));
        if operand.is_virtual() {
            let register = self.define_operand(operand, marks, hint, read)?;
            let inst = &mut self.function[self.at];
            inst.slots[slot % 4] = register;
            inst.marks &= !Mark::on(slot, Mark::UNDEF);
            inst.marks |= Mark::on(slot, Mark::RENAMABLE);
        }
        Ok(())
    }

    /// Writing a part keeps the rest, which a copy above brings into the same register.
    #[inline(always)]
    fn define_operand(
        &mut self,
        operand: Reg,
        marks: u16,
        hint: Reg,
        read: &mut Units,
    ) -> Result<Reg, Failure> {
        let register = self.define(operand.whole(), hint)?;
        self.registers.fixed[bank_of(register)] |= register.mask();
        if operand.is_part() && marks & Mark::UNDEF == 0 {
            self.function.insert_copy(self.at, register, operand.whole())?;
            read.insert(register);
        }
        Ok(register.with_part(operand.part()))
    }
}
