//! Instruction selection from the target's table of patterns.
//!
//! Requires:   legal SSA.
//! Guarantees: no generic operation; a class for every virtual register in use. Plain copies are
//!             bypassed, and what nothing reads is deleted.
//! Memory:     10 bytes a virtual register.
//!
//! The walk goes backward, so a pattern sees its operands' definitions while they are still
//! generic, and those that it absorbs are dead by the time they are reached.

mod addresses;
mod matcher;
mod selection;

pub use selection::Selection;

use super::pattern;
use crate::arena::{Arena, Table};
use crate::edit::Replacements;
use crate::error::Failure;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, ClassId, Function, InstId, Mark, Reg, flag};
use selection::Usage;

pub fn run(
    function: &mut Function,
    patterns: &pattern::Table,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let usage = scratch.table(function.registers.len(), Usage::NONE)?;
    count_uses(function, usage, &mut Replacements::new(function, scratch)?);
    let mut selection = Selection::new(function, *patterns, usage);
    for block in selection.function.block_ids().rev() {
        selection.select_block(block)?;
    }
    let target = function.target;
    for register in function.registers.iter_mut() {
        if register.class == ClassId::NONE {
            register.class = target.class_for(register.kind);
        }
    }
    Ok(())
}

/// Also lets each operand that reads a plain copy read its origin.
#[inline(never)]
fn count_uses(function: &mut Function, usage: &mut Table<Usage>, origins: &mut Replacements) {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let row = function.row(function[id].opcode);
            let inst = &mut function[id];
            let (opcode, result) = (inst.opcode, inst.result());
            for slot in usize::from(row.defs)..usize::from(row.registers) {
                count_use(usage, origins, &mut inst.slots[slot % 4]);
            }
            if let Some(defined) = usage.get_mut(result.index()).filter(|_| row.defs > 0) {
                defined.defined_in = block;
                if opcode.needs_selection() {
                    defined.opcode = opcode.0 as u8;
                } else if opcode == COPY && is_plain_copy(function, result, function[id].source()) {
                    origins.set(result, function[id].source());
                }
            } else if row.has(flag::LIST) {
                count_list(function, id, usage, origins);
            }
        }
    }
    // A phi can read a copy that comes later.
    for block in function.block_ids() {
        let mut id = function.first(block);
        while function[id].opcode == PHI {
            count_list(function, id, usage, origins);
            id = function[id].next();
        }
    }
}

#[inline(always)]
fn count_use(usage: &mut Table<Usage>, origins: &Replacements, operand: &mut Reg) {
    if !origins.is_empty() && !operand.is_part() {
        *operand = origins.resolve(*operand);
    }
    if let Some(used) = usage.get_mut(operand.index()) {
        used.count += 1;
    }
}

#[inline(never)]
fn count_list(
    function: &mut Function,
    id: InstId,
    usage: &mut Table<Usage>,
    origins: &Replacements,
) {
    let range = function[id].list_range();
    for entry in &mut function.pool[range] {
        if !entry.is_definition() {
            count_use(usage, origins, &mut entry.register);
        }
    }
}

fn is_plain_copy(function: &Function, to: Reg, from: Reg) -> bool {
    let shape = |register: Reg| {
        function.registers.get(register.index()).map(|row| (row.kind as u8 & 3, row.class))
    };
    !to.is_part() && from.is_whole_virtual() && shape(from) == shape(to)
}

impl Selection<'_, '_> {
    #[inline(never)]
    fn select_block(&mut self, block: Block) -> Result<(), Failure> {
        let end = self.function.end(block);
        let mut id = self.function[end].previous();
        self.block = block;
        while id != end {
            let inst = &self.function[id];
            let (row, mut earlier) = (self.function.row(inst.opcode), inst.previous());
            let is_dead =
                self.usage.get(inst.result().index()).is_some_and(|result| result.count == 0)
                    && row.defs == 1
                    && row.implicit_defs() == 0
                    && !row.has(flag::OBSERVABLE)
                    && !inst.is(Mark::VOLATILE);
            if is_dead {
                // A call's, return's or table's list is never dead.
                if inst.opcode == PHI {
                    self.function
                        .list(inst)
                        .iter()
                        .for_each(|input| Usage::forget(self.usage, input.register));
                }
                inst.uses(row).iter().for_each(|&operand| Usage::forget(self.usage, operand));
                self.function.remove(id);
            } else if inst.opcode.needs_selection() {
                let later = inst.next();
                self.before = id;
                self.replace_root(row)?;
                if core::mem::take(&mut self.emitted_generic) {
                    earlier = self.function[later].previous();
                }
            }
            id = earlier;
        }
        Ok(())
    }
}
