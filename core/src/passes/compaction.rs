//! Compaction: deletes dead code, and gives back the numbers of registers and the entries of lists
//! that nothing names any more. Those tables never reuse a row, and later passes pay for each.
//!
//! Requires:   SSA, generic or selected.
//! Guarantees: where the tables were crowded, every virtual register has a definition.
//! Memory:     3 bytes a virtual register, or 2 for each and for each entry.

use super::dead_code;
use super::values::for_each_result;
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::{Function, InstId, Place, Reg, flag};

/// Lowering may take twice as many rows again as the code has.
pub const CROWDED_BEFORE_LOWERING: usize = 30;

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if_fuller_than(CROWDED_BEFORE_LOWERING, function, scratch)
}

/// It costs three walks, so it waits until one of the two tables is so many percent full.
pub fn if_fuller_than(
    percent: usize,
    function: &mut Function,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let (registers, pool) = (&function.registers, &function.pool);
    if registers.len() * 100 <= registers.capacity() * percent
        && pool.len() * 100 <= pool.capacity() * percent
    {
        return Ok(());
    }
    dead_code::sweep(function, &mut scratch.scope())?;
    let numbers = scratch.table(function.registers.len(), Reg::NONE)?;
    let owners = scratch.table(function.pool.len(), InstId::NONE)?;
    for block in function.block_ids() {
        for id in function.instructions(block) {
            let inst = &function[id];
            for_each_result(function, inst, |result| numbers[result] = result);
            if function.row(inst.opcode).has(flag::LIST) && !inst.list_range().is_empty() {
                owners[inst.list_range().start] = id;
            }
        }
    }
    let mut kept = 0;
    for (index, number) in numbers.iter_mut().enumerate().filter(|it| *it.1 != Reg::NONE) {
        (*number, function.registers[kept]) = (Reg::from_index(kept), function.registers[index]);
        kept += 1;
    }
    function.registers.truncate(kept);
    let renumber = |register: &mut Reg| {
        if let Some(&number) = numbers.get(register.index()) {
            *register = if number == Reg::NONE { number } else { register.moved_to(number) };
        }
    };

    kept = 0;
    for &id in owners.iter().filter(|&&id| id != InstId::NONE) {
        let range = function[id].list_range();
        function[id].set_list(kept, range.len());
        function.pool.copy_within(range.clone(), kept);
        kept += range.len();
    }
    function.pool.truncate(kept);
    function.pool.iter_mut().for_each(|entry| renumber(&mut entry.register));
    function.constants.iter_mut().for_each(renumber);
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let row = function.row(function[id].opcode);
            // A jump table goes by where its list starts.
            if row.has(flag::PLACE)
                && let Place::JumpTable(start) = function[id].place()
            {
                let start = function[owners[start as usize]].list_range().start as u32;
                function[id] = function[id].with_place(Place::JumpTable(start));
            }
            let inst = &mut function[id];
            inst.registers_mut(row).iter_mut().for_each(renumber);
            if row.has(flag::LIST) && inst.list_range().is_empty() {
                inst.set_list(0, 0);
            }
        }
    }
    Ok(())
}
