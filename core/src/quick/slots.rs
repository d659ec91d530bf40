//! Spill slots, and the loads and stores that use them.
//!
//! A value that is defined and reloaded within one block passes its slot on. Any other may be live
//! around a loop, so it keeps its own.

use super::{Allocator, Value};
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{Block, Function, Inst, InstId, Mark, Opcode, Reg, flag, linked};
use crate::machine::Class;

const WORD_BYTES: u32 = 4;
const SIZES: usize = 2 + linked::VECTORS as usize;

pub struct Slots {
    /// The frame object that they lie in. It is added last, when its size is known.
    area: Reg,
    words: u16,
    /// For each size, a dead value whose slot is free. Its `register` names the next.
    free: [Reg; SIZES],
    /// The last block whose definitions were noted in [`Value::block`].
    pub surveyed: Block,
}

impl Slots {
    pub fn new(function: &Function) -> Self {
        let area = Reg::frame_object(function.objects.len());
        Self { area, words: 0, free: [Reg::NONE; SIZES], surveyed: Block::NONE }
    }

    pub fn add_to_frame(&self, function: &mut Function) -> Result<(), Failure> {
        function.add_spill_area(u32::from(self.words) * WORD_BYTES).map(drop)
    }
}

/// Of a class's slots: 0 for one word, 1 for two, and 2 for four.
#[inline(always)]
pub fn size_index(class: &Class) -> usize {
    usize::from(class.kind.bytes() > WORD_BYTES) + usize::from(class.kind.is_vector())
}

impl Allocator<'_, '_> {
    /// The definition of a value that is cheaper to repeat than to reload.
    #[inline(never)]
    pub(super) fn cheap_definition(&self, value: Reg) -> Option<&Inst> {
        if linked::TEXT && self.values[value].varies {
            return None;
        }
        let inst = &self.function[self.function.registers[value].definition];
        let row = self.function.row(inst.opcode);
        let is_fixed = |operand: Reg| match operand.is_physical() {
            true => self.function.constant.touches(operand),
            false => !operand.is_virtual(),
        };
        // No such row has a second use.
        let is_cheap =
            row.has(flag::REMATERIALISABLE) && (row.registers == 1 || is_fixed(inst.source()));
        is_cheap.then_some(inst)
    }

    /// Puts a value into a register after an instruction: from `refuge`, unless that is `NONE`.
    #[inline(always)]
    pub(super) fn restore(
        &mut self,
        value: Reg,
        register: Reg,
        refuge: Reg,
        after: InstId,
    ) -> Result<(), Failure> {
        let mut inst = Inst::new(COPY, [register, refuge], 0);
        if refuge == Reg::NONE {
            let Some(definition) = self.cheap_definition(value) else {
                let class = self.function.class_of(value);
                if self.values[value].slot == Value::NO_SLOT {
                    self.give_slot(value, size_index(class));
                }
                return self.access(class.reload, value, register, after);
            };
            inst.overwrite(definition);
            (inst.slots[0], inst.marks) = (register, inst.marks | Mark::RENAMABLE);
        }
        self.function.insert_from(self.function[after].next(), &inst).map(drop)
    }

    /// Stores the value that the current instruction defines, which has left its register.
    #[inline(never)]
    pub(super) fn spill(&mut self, value: Reg, register: Reg) -> Result<(), Failure> {
        let class = self.function.class_of(value);
        let row = &mut self.values[value];
        if row.block == self.block {
            row.register = core::mem::replace(&mut self.slots.free[size_index(class)], value);
        }
        self.access(class.spill, value, register, self.at)
    }

    #[inline(always)]
    fn give_slot(&mut self, value: Reg, size: usize) {
        // Few blocks spill, so only those that do pay for this walk.
        if core::mem::replace(&mut self.slots.surveyed, self.block) != self.block {
            let mut id = self.function.first(self.block);
            while id != self.at {
                let inst = &self.function[id];
                if let Some(row) = self.values.get_mut(inst.result().index())
                    && self.function.registers[inst.result()].definition == id
                    && row.slot == Value::NO_SLOT
                    && !(linked::TEXT && row.varies)
                {
                    row.block = self.block;
                }
                id = inst.next();
            }
        }
        match self.values.get(self.slots.free[size].index()) {
            Some(&Value { register: next, slot, .. }) if self.values[value].block == self.block => {
                (self.slots.free[size], self.values[value].slot) = (next, slot);
            }
            _ => self.give_new_slot(value, size),
        }
    }

    #[inline(always)]
    pub(super) fn give_new_slot(&mut self, value: Reg, size: usize) {
        let more_words = if linked::VECTORS && size == 2 { 3 } else { size as u16 };
        let slot = self.slots.words + (self.slots.words.wrapping_neg() & more_words);
        (self.values[value].slot, self.slots.words) = (slot, slot + more_words + 1);
    }

    #[inline(never)]
    fn access(
        &mut self,
        opcode: Opcode,
        value: Reg,
        register: Reg,
        after: InstId,
    ) -> Result<(), Failure> {
        let offset = u32::from(self.values[value].slot) * WORD_BYTES;
        let access = Inst::new(opcode, [register, self.slots.area], offset as i32);
        self.function.insert(self.function[after].next(), access.marked(Mark::RENAMABLE)).map(drop)
    }
}
