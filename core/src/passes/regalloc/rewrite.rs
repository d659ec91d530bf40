//! Puts physical registers into the code, and the loads and stores of spilled values.
//!
//! A spilled value is stored where it is defined, so the frame always has it. It also stays in the
//! register that last held it until that is needed, or control flow merges.

use super::assign::{bank_index, free_members, preferred};
use super::operands::{Busy, Needs};
use super::slots::WORD_BYTES;
use super::{Allocator, CHEAP, Candidate, SPILLED};
use crate::analysis::Intervals;
use crate::arena::{Arena, Table};
use crate::error::{Failure, Resource};
use crate::ir::generic::COPY;
use crate::ir::{Block, Function, Inst, InstId, Mark, Reg, Row, View, flag};
use crate::target::Class;

/// How far ahead to look for the register that stays free the longest.
const FORESIGHT: usize = 48;

/// The spilled values that one bank's free registers hold.
#[derive(Clone, Copy)]
struct Held {
    units: u32,
    values: [Reg; 32],
    /// The slot at which each was last named.
    last_named: [u16; 32],
}

struct Rewriter<'r, 'a, 'f> {
    allocator: &'r mut Allocator<'a, 'f>,
    spill_area: Reg,
    held: &'r mut [Held; 2],
    /// The slot of the last instruction that named a spilled value. `held` is right just before it.
    slot: usize,
}

impl Allocator<'_, '_> {
    #[inline(never)]
    pub(super) fn rewrite(&mut self, spill_area: Reg, scratch: &mut Arena) -> Result<(), Failure> {
        let held =
            scratch.table(2, Held { units: 0, values: [Reg(0); 32], last_named: [0; 32] })?;
        let held = held.first_chunk_mut().ok_or(Failure::INTERNAL)?;
        let mut rewriter = Rewriter { allocator: self, spill_area, held, slot: 0 };
        for block in rewriter.allocator.function.block_ids() {
            rewriter.rewrite_block(block)?;
        }
        if self.any_spilled {
            for (index, candidate) in self.candidates.iter().enumerate() {
                if candidate.flags & (SPILLED | CHEAP) == SPILLED | CHEAP {
                    self.function.remove(self.function.registers[index].definition);
                }
            }
        }
        Ok(())
    }

    /// Gives every operand the register that its value is in now.
    #[inline(never)]
    fn substitute(&mut self, id: InstId) {
        let (function, candidates) = (&mut *self.function, &*self.candidates);
        let row = function.row(function[id].opcode);
        let inst = &mut function[id];
        for slot in 0..usize::from(row.registers).min(4) {
            substitute_slot(inst, slot, candidates, 0);
        }
        forget_undefined_rest(inst, row);
        if inst.is_idle_copy() {
            function.remove(id);
        } else if row.has(flag::LIST) {
            let range = inst.list_range();
            for entry in &mut function.pool[range] {
                if let Some(candidate) = candidates.get(entry.register.index()) {
                    entry.register = candidate.holder_of(entry.register);
                }
            }
        }
    }
}

/// Says whether it could: it leaves a register that has one of the `refused` flags.
#[inline(always)]
fn substitute_slot(
    inst: &mut Inst,
    slot: usize,
    candidates: &Table<Candidate>,
    refused: u8,
) -> bool {
    let operand = inst.slots[slot];
    if let Some(candidate) = candidates.get(operand.index()) {
        if candidate.flags & refused != 0 {
            return false;
        }
        inst.slots[slot] = candidate.holder_of(operand);
        inst.marks |= Mark::on(slot, Mark::RENAMABLE);
    }
    true
}

/// A physical result has no other part.
#[inline(always)]
fn forget_undefined_rest(inst: &mut Inst, row: &Row) {
    if row.defs > 0 {
        inst.marks &= !Mark::on(0, Mark::UNDEF);
    }
}

/// Rewrites up to the first instruction that is a copy, or has a list, a fourth register or a
/// spilled one. Gives that, perhaps rewritten in part, and its slot.
#[inline(never)]
fn substitute_plain(
    function: &mut Function,
    candidates: &Table<Candidate>,
    mut id: InstId,
    end: InstId,
    mut slot: usize,
) -> (InstId, usize) {
    while id != end {
        let row = function.row(function[id].opcode);
        let inst = &mut function[id];
        if inst.opcode == COPY
            || row.has(flag::LIST)
            || !row.all_of_three(
                #[inline(always)]
                |slot| substitute_slot(inst, slot, candidates, SPILLED),
            )
        {
            break;
        }
        forget_undefined_rest(inst, row);
        (id, slot) = (inst.next(), slot + 1);
    }
    (id, slot)
}

fn last_unit(register: Reg) -> u8 {
    register.unit() + u8::from(register.view() == View::Pair)
}

impl Rewriter<'_, '_, '_> {
    fn rewrite_block(&mut self, block: Block) -> Result<(), Failure> {
        if self.held[0].units | self.held[1].units != 0
            && self.allocator.graph.predecessors(block) != [Block(block.0.wrapping_sub(1))]
        {
            self.held.iter_mut().for_each(|held| held.units = 0);
        }
        let end = self.allocator.function.end(block);
        let mut next = self.allocator.function[end].next();
        let mut slot = usize::from(self.allocator.intervals.start_of(block.index())) + 1;
        loop {
            let Allocator { function, candidates, .. } = self.allocator;
            let id;
            (id, slot) = substitute_plain(function, candidates, next, end, slot);
            if id == end {
                return Ok(());
            }
            let inst = &self.allocator.function[id];
            let width = Intervals::width(self.allocator.function, inst);
            next = inst.next();
            if !self.allocator.any_spilled || !self.allocator.names_spilled(inst) {
                self.allocator.substitute(id);
            } else {
                let direct = self.allocator.direct_copy(inst);
                self.advance_to(slot);
                if let Some((spilled_slot, physical)) = direct {
                    self.rewrite_copy(id, spilled_slot, physical)?;
                } else if !self.allocator.is_rebuilt_elsewhere(id) {
                    self.rewrite_spilled(id)?;
                }
            }
            slot += usize::from(width);
        }
    }

    /// Forgets what is held in registers that are taken on the way to a slot.
    #[inline(always)]
    fn advance_to(&mut self, slot: usize) {
        for (held, occupancy) in self.held.iter_mut().zip(&self.allocator.occupancy) {
            if held.units != 0 {
                occupancy.gaps[self.slot..slot].iter().for_each(|taken| held.units &= !taken);
            }
        }
        self.slot = slot;
    }

    /// The register that still holds a spilled value.
    fn holder(&self, value: Reg, bank: usize) -> Option<Reg> {
        let bank = bank % 2;
        let (register, held) = (self.allocator.candidates[value].assigned, &self.held[bank]);
        let holds = |unit: u32| held.values[unit as usize % 32] == value;
        (register != Reg::NONE
            && !held.units & register.mask() == 0
            && holds(register.unit().into())
            && holds(last_unit(register).into()))
        .then_some(register)
    }

    /// Notes that a register holds a value, unless nothing reads that value again.
    fn hold(&mut self, value: Reg, bank: usize, register: Reg) {
        let bank = bank % 2;
        let intervals = &self.allocator.intervals;
        let is_live = intervals.value_after(value, self.slot as u16).is_some();
        let held = &mut self.held[bank];
        held.units =
            if is_live { held.units | register.mask() } else { held.units & !register.mask() };
        for unit in register.unit()..=last_unit(register) {
            let unit = usize::from(unit % 32);
            (held.values[unit], held.last_named[unit]) = (value, self.slot as u16);
        }
        self.allocator.candidates[value].assigned = register;
    }

    #[inline(never)]
    fn rewrite_copy(
        &mut self,
        id: InstId,
        spilled_slot: usize,
        physical: Reg,
    ) -> Result<(), Failure> {
        let [to, from, ..] = self.allocator.function[id].slots;
        let (value, other) = if spilled_slot == 0 { (to, from) } else { (from, to) };
        let bank = bank_index(self.allocator.function.class_of(value));
        let marks = if other.is_virtual() { Mark::RENAMABLE } else { 0 };
        let mut access = if spilled_slot == 0 {
            // A reserved register may change without being seen as taken.
            self.allocator.candidates[value].assigned = Reg::NONE;
            if !self.allocator.function.reserved.touches(physical) {
                self.hold(value, bank, physical);
            }
            self.store(value, physical)
        } else if let Some(holder) = self.holder(value, bank) {
            self.hold(value, bank, holder);
            self.allocator.substitute(id);
            return Ok(());
        } else {
            self.load(value, physical)
        };
        access.marks = access.marks & !Mark::RENAMABLE | marks;
        self.allocator.function.replace(id, access);
        Ok(())
    }

    #[inline(never)]
    fn rewrite_spilled(&mut self, id: InstId) -> Result<(), Failure> {
        let later = self.allocator.function[id].next();
        let mut needs = Needs::new();
        self.allocator.find_needs(&self.allocator.function[id], &mut needs)?;
        let (busy, first) = self.allocator.busy_around(id, self.slot);
        if !self.place_well(&mut needs, busy) {
            self.allocator
                .place_plainly(&mut needs, busy)
                .or(Err(Failure::full(Resource::MachineRegisters)))?;
        }

        for need in needs.iter().filter(|need| need.reads) {
            let bank = need.bank();
            if self.holder(need.register, bank) != Some(need.holder) {
                let load = self.load(need.register, need.holder);
                self.allocator.function.insert(first, load)?;
            }
            self.hold(need.register, bank, need.holder);
        }
        for need in needs.iter().filter(|need| need.writes) {
            let bank = need.bank();
            let store = self.store(need.register, need.holder);
            self.allocator.function.insert(later, store)?;
            self.hold(need.register, bank, need.holder);
        }
        self.allocator.substitute(id);
        Ok(())
    }

    /// Uses the registers that hold the values already, and for the rest those that will last.
    fn place_well(&mut self, needs: &mut Needs, mut busy: Busy) -> bool {
        let function = &*self.allocator.function;
        for need in needs.iter_mut().filter(|need| need.reads) {
            let bank = need.bank();
            if let Some(holder) =
                self.holder(need.register, bank).filter(|holder| busy.of(need) & holder.mask() == 0)
            {
                busy.give(need, holder);
            }
        }
        // Results go last, so that they can take the register of an operand that dies.
        for need in needs.iter_mut().rev().filter(|need| need.holder == Reg::NONE) {
            let class = need.class;
            let free = free_members(function, class, busy.of(need));
            if free == 0 {
                return false;
            }
            busy.give(need, self.choose(class, free));
        }
        true
    }

    fn choose(&self, class: &Class, free: u32) -> Reg {
        let (function, bank) = (&*self.allocator.function, bank_index(class) % 2);
        let held = &self.held[bank];
        let unpaid = self.allocator.unpaid[bank];
        let free = if free & !unpaid != 0 { free & !unpaid } else { free };
        let mut empty = free & free_members(function, class, held.units);
        if empty == 0 {
            let oldest = (0..32u8)
                .filter(|unit| free >> unit & 1 != 0)
                .min_by_key(|&unit| held.last_named[usize::from(unit % 32)]);
            return class.register(oldest.unwrap_or(0));
        }
        for &taken in self.allocator.occupancy[bank].gaps[self.slot..].iter().take(FORESIGHT) {
            match empty & !taken {
                0 => break,
                lasting => empty = lasting,
            }
            if empty.is_power_of_two() {
                break;
            }
        }
        preferred(function, class, empty)
    }

    fn load(&self, value: Reg, register: Reg) -> Inst {
        let function = &*self.allocator.function;
        if self.allocator.candidates[value].flags & CHEAP == 0 {
            return self.access(value, register, function.class_of(value).reload);
        }
        let mut definition = function[function.registers[value].definition].detached();
        definition.set_result(register);
        definition.marked(Mark::RENAMABLE)
    }

    fn store(&self, value: Reg, register: Reg) -> Inst {
        self.access(value, register, self.allocator.function.class_of(value).spill)
    }

    fn access(&self, value: Reg, register: Reg, opcode: crate::ir::Opcode) -> Inst {
        let offset = u32::from(self.allocator.candidates[value].slot_offset_words()) * WORD_BYTES;
        Inst::new(opcode, [register, self.spill_area], offset as i32).marked(Mark::RENAMABLE)
    }
}
