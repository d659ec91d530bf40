//! The registers that an instruction needs for its spilled operands, and making sure of them.

use super::assign::{bank_index, free_members, preferred};
use super::occupancy::Occupancy;
use super::{Allocator, CHEAP, Candidate, SPILLED};
use crate::analysis::Intervals;
use crate::error::{Failure, Resource};
use crate::ir::generic::COPY;
use crate::ir::{Function, Inst, InstId, Mark, Part, Reg, flag};
use crate::target::Class;

/// One spilled register that an instruction names.
#[derive(Clone, Copy)]
pub struct Need {
    pub class: &'static Class,
    pub register: Reg,
    pub reads: bool,
    pub writes: bool,
    /// The physical register that stands in for it.
    pub holder: Reg,
}

impl Need {
    pub fn bank(&self) -> usize {
        bank_index(self.class)
    }
}

impl Candidate {
    /// The physical register of an operand that names this one, which is not spilled or is held for now.
    #[inline(always)]
    pub(super) fn holder_of(&self, operand: Reg) -> Reg {
        if operand.part() == Part::Whole {
            self.assigned
        } else {
            self.assigned.with_part(operand.part())
        }
    }
}

pub type Needs = heapless::Vec<Need, 6>;

/// The units of each bank that are not to be had just before and just after an instruction.
#[derive(Clone, Copy)]
pub struct Busy {
    pub before: [u32; 2],
    pub after: [u32; 2],
}

impl Busy {
    pub fn of(&self, need: &Need) -> u32 {
        let bank = need.bank();
        (if need.reads { self.before[bank] } else { 0 })
            | if need.writes { self.after[bank] } else { 0 }
    }

    pub fn give(&mut self, need: &mut Need, holder: Reg) {
        let bank = need.bank();
        need.holder = holder;
        self.before[bank] |= if need.reads { holder.mask() } else { 0 };
        self.after[bank] |= if need.writes { holder.mask() } else { 0 };
    }
}

fn names(function: &Function, inst: &Inst, register: Reg) -> bool {
    let is_it = |operand: Reg| operand.index() == register.index();
    inst.registers(function.row(inst.opcode)).iter().any(|&operand| is_it(operand))
        || function.list(inst).iter().any(|entry| is_it(entry.register))
}

impl Allocator<'_, '_> {
    #[inline(always)]
    pub(super) fn is_spilled(&self, operand: Reg) -> bool {
        self.candidates.get(operand.index()).is_some_and(|candidate| candidate.flags & SPILLED != 0)
    }

    #[inline(always)]
    pub(super) fn names_spilled(&self, inst: &Inst) -> bool {
        let row = self.function.row(inst.opcode);
        inst.registers(row).iter().any(|&operand| self.is_spilled(operand))
            || (row.has(flag::LIST)
                && self.function.list(inst).iter().any(|entry| self.is_spilled(entry.register)))
    }

    /// Whether an instruction is the definition of a spilled value that is rebuilt at its uses.
    pub(super) fn is_rebuilt_elsewhere(&self, id: InstId) -> bool {
        let result = self.function[id].result().index();
        self.candidates
            .get(result)
            .is_some_and(|candidate| candidate.flags & (SPILLED | CHEAP) == SPILLED | CHEAP)
            && self.function.registers[result].definition == id
    }

    /// For a copy between a spilled register and one that could hold it: the slot of the spilled
    /// one, and the other's physical register. Such a copy becomes the load or the store itself.
    pub(super) fn direct_copy(&self, inst: &Inst) -> Option<(usize, Reg)> {
        let slot = usize::from(self.is_spilled(inst.source()));
        let (spilled, other) = (inst.slots[slot], inst.slots[1 - slot]);
        if inst.opcode != COPY || !spilled.is_whole_virtual() || self.is_spilled(other) {
            return None;
        }
        let class = self.function.class_of(spilled);
        let physical = self
            .candidates
            .get(other.index())
            .map_or(other, |candidate| candidate.holder_of(other));
        (physical != class.special && class.contains(physical)).then_some((slot, physical))
    }

    /// Lists the spilled operands: those hardest to place first.
    #[inline(never)]
    pub(super) fn find_needs(&self, inst: &Inst, needs: &mut Needs) -> Result<(), Failure> {
        let mut note = |operand: Reg, reads: bool, writes: bool| -> Result<(), Failure> {
            if !self.is_spilled(operand) {
                return Ok(());
            }
            if let Some(need) = needs.iter_mut().find(|need| need.register == operand.whole()) {
                (need.reads, need.writes) = (need.reads | reads, need.writes | writes);
                return Ok(());
            }
            let class = self.function.class_of(operand);
            let need = Need { class, register: operand.whole(), reads, writes, holder: Reg::NONE };
            needs.push(need).or(Err(Failure::full(Resource::MachineRegisters)))?;
            // Results come first by their slots. A pair goes ahead of the other uses.
            let (last, uses_start) =
                (needs.len() - 1, needs.iter().take_while(|need| need.writes).count());
            if class.is_pair() && uses_start < last {
                needs.swap(uses_start, last);
            }
            Ok(())
        };
        let row = self.function.row(inst.opcode);
        for (slot, &operand) in inst.registers(row).iter().enumerate() {
            let writes = slot < row.defs.into();
            let keeps_rest = operand.part() != Part::Whole && !inst.is(Mark::on(slot, Mark::UNDEF));
            note(operand, !writes || keeps_rest, writes)?;
        }
        for entry in self.function.list(inst) {
            note(entry.register, !entry.is_definition(), entry.is_definition())?;
        }
        Ok(())
    }

    #[inline(never)]
    fn taken_in(&self, gap: usize) -> [u32; 2] {
        let word = |bank: &Occupancy| bank.gaps.get(gap).copied().unwrap_or(0);
        [word(&self.occupancy[0]), word(&self.occupancy[1])]
    }

    /// Also gives the instruction that loads must go before: none may stand between terminators.
    pub(super) fn busy_around(&self, id: InstId, slot: usize) -> (Busy, InstId) {
        let after = slot + usize::from(Intervals::width(self.function, &self.function[id])) - 1;
        let mut busy = Busy { before: self.taken_in(slot - 1), after: self.taken_in(after) };
        let (mut first, mut gap) = (id, slot - 1);
        loop {
            let earlier = self.function[first].previous();
            let inst = &self.function[earlier];
            if !self.function.is_terminator(inst) {
                break;
            }
            (first, gap) = (earlier, gap - 1);
            let (taken, read) = (self.taken_in(gap), self.function.units_read(inst).0);
            busy.before =
                [busy.before[0] | taken[0] | read[0], busy.before[1] | taken[1] | read[1]];
        }
        (busy, first)
    }

    /// Gives each need the lowest register that is free. Fails with the one that finds none.
    pub(super) fn place_plainly(&self, needs: &mut Needs, mut busy: Busy) -> Result<(), Need> {
        for need in needs {
            match free_members(self.function, need.class, busy.of(need)) {
                0 => return Err(*need),
                free => busy
                    .give(need, preferred(self.function, need.class, free & free.wrapping_neg())),
            }
        }
        Ok(())
    }

    /// Spills more intervals until every spilled operand can be given a register. Each leaves its
    /// own register free wherever it is named, so this needs no second round.
    #[inline(never)]
    pub(super) fn make_room_for_spilled(&mut self) -> Result<(), Failure> {
        self.occupancy.iter_mut().for_each(Occupancy::flatten);
        for block in self.function.block_ids() {
            let mut slot = usize::from(self.intervals.start_of(block.index())) + 1;
            let mut cursor = self.function.forward(block);
            while let Some(id) = cursor.next(self.function) {
                let inst = &self.function[id];
                let width = Intervals::width(self.function, inst);
                if self.names_spilled(inst) {
                    self.make_room_at(id, slot)?;
                }
                slot += usize::from(width);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn make_room_at(&mut self, id: InstId, slot: usize) -> Result<(), Failure> {
        if self.is_rebuilt_elsewhere(id) || self.direct_copy(&self.function[id]).is_some() {
            return Ok(());
        }
        let mut needs = Needs::new();
        self.find_needs(&self.function[id], &mut needs)?;
        while let Err(need) = self.place_plainly(&mut needs, self.busy_around(id, slot).0) {
            self.evict(id, need.bank(), (slot - usize::from(need.reads)) as u16, slot as u16)?;
        }
        Ok(())
    }

    /// Spills the least deserving interval that is live in either gap and that `inst` does not name.
    #[inline(never)]
    fn evict(
        &mut self,
        id: InstId,
        bank: usize,
        mut gap: u16,
        other_gap: u16,
    ) -> Result<(), Failure> {
        let inst = &self.function[id];
        let is_victim = |register: Reg, gap: u16| {
            !self.is_spilled(register)
                && self.intervals.value_after(register, gap).is_some()
                && bank_index(self.function.class_of(register)) == bank
                && !names(self.function, inst, register)
        };
        let earlier = |register: &Reg| self.candidates.get(register.index()).map(|it| it.next);
        let find = |gap: u16| {
            core::iter::successors(Some(self.last_to_choose), earlier)
                .find(|&register| register != Reg::NONE && is_victim(register, gap))
        };
        let victim = loop {
            match find(gap) {
                Some(victim) => break victim,
                None if gap == other_gap => return Err(Failure::full(Resource::MachineRegisters)),
                None => gap = other_gap,
            }
        };
        let candidate = &mut self.candidates[victim];
        candidate.flags |= SPILLED;
        let kept = !candidate.assigned.mask();
        for segment in self.intervals.of(victim) {
            self.occupancy[bank % 2].gaps[segment.start.into()..segment.end.into()]
                .iter_mut()
                .for_each(|word| *word &= kept);
        }
        Ok(())
    }
}
