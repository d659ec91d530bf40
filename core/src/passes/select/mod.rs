//! Instruction selection from the target's table of patterns.
//!
//! Requires:   legal SSA.
//! Guarantees: no generic operation; a class for every virtual register in use. Plain copies are
//!             bypassed, and what nothing reads is deleted.
//! Memory:     4 bytes a virtual register.
//!
//! The walk goes backward, so a pattern sees its operands' definitions while they are still
//! generic, and those that it absorbs are dead by the time they are reached.

mod matcher;
mod selection;

pub use selection::Selection;

use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{Block, ClassId, Function, Inst, InstId, Mark, Reg, flag};
use selection::Usage;

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let usage =
        scratch.slice(function.registers.len(), Usage { count: 0, defined_in: Block::NONE })?;
    count_uses(function, usage);
    let mut selection = Selection::new(function, usage);
    for block in selection.function.block_ids().rev() {
        selection.select_block(block)?;
    }
    let classes = function.target.classes;
    for register in function.registers.iter_mut().filter(|register| register.class == ClassId::NONE)
    {
        register.class = classes[register.kind.machine() as usize];
    }
    Ok(())
}

fn count_uses(function: &mut Function, usage: &mut [Usage]) {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            if let Some(defined) = usage.get_mut(inst.slots[0].index()).filter(|_| row.defs > 0) {
                defined.defined_in = block;
            }
            for slot in usize::from(row.defs)..usize::from(row.registers).min(4) {
                function[id].slots[slot] = count_use(function, usage, function[id].slots[slot]);
            }
            if row.has(flag::LIST) {
                for index in function[id].list_range() {
                    let entry = function.pool[index];
                    if !entry.is_definition() {
                        function.pool[index].register = count_use(function, usage, entry.register);
                    }
                }
            }
        }
    }
}

/// Gives the register that an operand should read instead.
#[inline(always)]
fn count_use(function: &Function, usage: &mut [Usage], mut register: Reg) -> Reg {
    if function.definition(register).is_some_and(|inst| inst.opcode == COPY) {
        register = origin(function, register);
    }
    if let Some(used) = usage.get_mut(register.index()) {
        used.count += 1;
    }
    register
}

#[inline(never)]
fn origin(function: &Function, mut register: Reg) -> Reg {
    // Copies already walked read their origin, so few steps are left. The bound stops a cycle in
    // unreachable text.
    for _ in 0..4 {
        let Some(&Inst { opcode: COPY, slots: [_, source, ..], .. }) =
            function.definition(register)
        else {
            break;
        };
        let shape = |register: Reg| {
            let row = &function.registers[register.index()];
            (row.kind.machine(), row.class)
        };
        if !source.is_whole_virtual() || shape(source) != shape(register) {
            break;
        }
        register = source;
    }
    register
}

impl Selection<'_, '_> {
    fn select_block(&mut self, block: Block) -> Result<(), Failure> {
        let end = self.function.end(block);
        let mut id = self.function[end].previous();
        self.block = block;
        while id != end {
            self.root = self.function[id];
            let mut earlier = self.root.previous();
            if self.root_is_dead() {
                self.remove_root(id);
            } else if self.root.opcode.needs_selection() {
                self.before = id;
                self.emitted_generic = false;
                self.replace_root()?;
                if self.emitted_generic {
                    earlier = self.function[id].previous();
                }
                self.remove_root(id);
            }
            id = earlier;
        }
        Ok(())
    }

    #[inline(always)]
    fn root_is_dead(&self) -> bool {
        let row = self.function.row(self.root.opcode);
        self.usage.get(self.root.slots[0].index()).is_some_and(|result| result.count == 0)
            && row.defs == 1
            && row.implicit_defs == 0
            && !row.has(flag::OBSERVABLE)
            && !self.root.is(Mark::VOLATILE)
    }

    fn remove_root(&mut self, id: InstId) {
        let mut forget = |register: Reg| {
            if let Some(used) = self.usage.get_mut(register.index()) {
                used.count -= 1;
            }
        };
        self.function.use_slots(&self.root).iter().copied().for_each(&mut forget);
        // A call's, return's or table's list lives on in the new instruction.
        if self.root.opcode == crate::ir::generic::PHI {
            self.function.list(&self.root).iter().for_each(|input| forget(input.register));
        }
        self.function.remove(id);
    }
}
