//! The registers that an instruction needs for its spilled operands, and making sure of them.

use super::assign::{bank_index, free_members};
use super::{Allocator, CHEAP, SPILLED};
use crate::analysis::Intervals;
use crate::error::{Failure, Resource};
use crate::ir::generic::COPY;
use crate::ir::{Inst, InstId, Mark, Part, Reg, View, flag};

/// One spilled register that an instruction names.
#[derive(Clone, Copy)]
pub struct Need {
    pub register: Reg,
    pub reads: bool,
    pub writes: bool,
    /// The physical register that stands in for it.
    pub holder: Reg,
}

pub type Needs = heapless::Vec<Need, 6>;

/// The units of each bank that are not to be had just before and just after an instruction.
#[derive(Clone, Copy)]
pub struct Busy {
    pub before: [u32; 2],
    pub after: [u32; 2],
}

impl Busy {
    pub fn of(&self, need: &Need, bank: usize) -> u32 {
        (if need.reads { self.before[bank] } else { 0 })
            | if need.writes { self.after[bank] } else { 0 }
    }

    pub fn give(&mut self, need: &mut Need, bank: usize, holder: Reg) {
        need.holder = holder;
        self.before[bank] |= if need.reads { holder.mask() } else { 0 };
        self.after[bank] |= if need.writes { holder.mask() } else { 0 };
    }
}

impl Allocator<'_, '_> {
    #[inline(always)]
    pub(super) fn is_spilled(&self, operand: Reg) -> bool {
        self.candidates.get(operand.index()).is_some_and(|candidate| candidate.flags & SPILLED != 0)
    }

    #[inline(always)]
    pub(super) fn names_spilled(&self, inst: &Inst) -> bool {
        let row = self.function.row(inst.opcode);
        inst.slots.iter().take(row.registers.into()).any(|&operand| self.is_spilled(operand))
            || (row.has(flag::LIST)
                && self.function.list(inst).iter().any(|entry| self.is_spilled(entry.register)))
    }

    /// Whether an instruction is the definition of a spilled value that is rebuilt at its uses.
    pub(super) fn is_rebuilt_elsewhere(&self, id: InstId) -> bool {
        let result = self.function[id].slots[0].index();
        self.candidates
            .get(result)
            .is_some_and(|candidate| candidate.flags & (SPILLED | CHEAP) == SPILLED | CHEAP)
            && self.function.registers[result].definition == id
    }

    /// For a copy between a spilled register and one that could hold it: the slot of the spilled
    /// one, and the other's physical register. Such a copy becomes the load or the store itself.
    pub(super) fn direct_copy(&self, inst: &Inst) -> Option<(usize, Reg)> {
        let slot = usize::from(self.is_spilled(inst.slots[1]));
        let (spilled, other) = (inst.slots[slot], inst.slots[1 - slot]);
        if inst.opcode != COPY || !spilled.is_whole_virtual() || self.is_spilled(other) {
            return None;
        }
        let (class, physical) = (self.function.class_of(spilled), self.physical(other));
        (physical != class.special && class.contains(physical)).then_some((slot, physical))
    }

    /// The physical register of an operand that is not spilled, or is held for now.
    #[inline(always)]
    pub(super) fn physical(&self, operand: Reg) -> Reg {
        match self.candidates.get(operand.index()) {
            Some(candidate) if operand.part() == Part::Whole => candidate.assigned,
            Some(candidate) => candidate.assigned.with_part(operand.part()),
            None => operand,
        }
    }

    /// Lists the spilled operands: those hardest to place first.
    pub(super) fn needs(&self, inst: &Inst) -> Result<Needs, Failure> {
        let mut needs = Needs::new();
        let mut note = |operand: Reg, reads: bool, writes: bool| {
            if !self.is_spilled(operand) {
                return Ok(());
            }
            if let Some(need) = needs.iter_mut().find(|need| need.register == operand.whole()) {
                (need.reads, need.writes) = (need.reads | reads, need.writes | writes);
                return Ok(());
            }
            let need = Need { register: operand.whole(), reads, writes, holder: Reg::NONE };
            let is_hard = writes || self.function.class_of(operand).view == View::Pair;
            let position = if is_hard {
                needs.iter().take_while(|need| need.writes).count()
            } else {
                needs.len()
            };
            needs.insert(position, need).or(Err(Failure::Full(Resource::MachineRegisters)))
        };
        let row = self.function.row(inst.opcode);
        for (slot, &operand) in inst.slots.iter().enumerate().take(row.registers.into()) {
            let writes = slot < row.defs.into();
            let keeps_rest = operand.part() != Part::Whole && !inst.is(Mark::on(slot, Mark::UNDEF));
            note(operand, !writes || keeps_rest, writes)?;
        }
        for entry in self.function.list(inst) {
            note(entry.register, !entry.is_definition(), entry.is_definition())?;
        }
        Ok(needs)
    }

    /// Also gives the instruction that loads must go before: none may stand between terminators.
    pub(super) fn busy_around(&self, id: InstId, slot: usize) -> (Busy, InstId) {
        let after = slot + usize::from(Intervals::width(self.function, &self.function[id])) - 1;
        let word =
            |bank: usize, gap: usize| self.occupancy[bank].gaps.get(gap).copied().unwrap_or(0);
        let mut busy = Busy {
            before: [word(0, slot - 1), word(1, slot - 1)],
            after: [word(0, after), word(1, after)],
        };
        let (mut first, mut gap) = (id, slot - 1);
        while self.function.is_terminator(&self.function[self.function[first].previous()]) {
            (first, gap) = (self.function[first].previous(), gap - 1);
            let read = self.function.units_read(&self.function[first]).0;
            busy.before = [0, 1].map(|bank| busy.before[bank] | word(bank, gap) | read[bank]);
        }
        (busy, first)
    }

    /// Gives each need the lowest register that is free. Fails with the bank that ran out, and
    /// whether that was before the instruction.
    pub(super) fn place_plainly(
        &self,
        needs: &mut Needs,
        mut busy: Busy,
    ) -> Result<(), (usize, Need)> {
        for need in needs {
            let class = self.function.class_of(need.register);
            let bank = bank_index(class);
            match free_members(self.function, class, busy.of(need, bank)) {
                0 => return Err((bank, *need)),
                free => busy.give(need, bank, class.register(free.trailing_zeros() as u8)),
            }
        }
        Ok(())
    }

    /// Spills more intervals until every spilled operand can be given a register. Each leaves its
    /// own register free wherever it is named, so this needs no second round.
    pub(super) fn make_room_for_spilled(&mut self) -> Result<(), Failure> {
        for block in self.function.block_ids() {
            let mut slot = usize::from(self.intervals.block_starts[block.index()]) + 1;
            let mut cursor = self.function.forward(block);
            while let Some(id) = cursor.next(self.function) {
                let inst = self.function[id];
                while self.names_spilled(&inst)
                    && !self.is_rebuilt_elsewhere(id)
                    && self.direct_copy(&inst).is_none()
                    && let Err((bank, need)) =
                        self.place_plainly(&mut self.needs(&inst)?, self.busy_around(id, slot).0)
                {
                    self.evict(
                        &inst,
                        bank,
                        if need.reads { slot - 1 } else { slot } as u16,
                        slot as u16,
                    )?;
                }
                slot += usize::from(Intervals::width(self.function, &inst));
            }
        }
        Ok(())
    }

    /// Spills the least deserving interval that is live in either gap and that `inst` does not name.
    fn evict(&mut self, inst: &Inst, bank: usize, gap: u16, other_gap: u16) -> Result<(), Failure> {
        let is_victim = |register: Reg, gap: u16| {
            !self.is_spilled(register)
                && self.intervals.value_after(register, gap).is_some()
                && bank_index(self.function.class_of(register)) == bank
                && !self
                    .function
                    .uses(inst)
                    .chain(self.function.defs(inst))
                    .any(|operand| operand.index() == register.index())
        };
        let find =
            |gap: u16| self.order.iter().rev().copied().find(|&register| is_victim(register, gap));
        let victim = [gap, other_gap]
            .into_iter()
            .find_map(find)
            .ok_or(Failure::Full(Resource::MachineRegisters))?;
        let candidate = &mut self.candidates[victim.index()];
        candidate.flags |= SPILLED;
        let kept = !candidate.assigned.mask();
        for segment in self.intervals.of(victim) {
            self.occupancy[bank].gaps[segment.start.into()..segment.end.into()]
                .iter_mut()
                .for_each(|word| *word &= kept);
        }
        Ok(())
    }
}
