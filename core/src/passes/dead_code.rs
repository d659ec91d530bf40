//! Dead code: deletes what nothing observable depends on, cycles of phis included.
//!
//! Requires:   SSA, generic or selected.
//! Guarantees: every instruction has an effect, writes a physical register, or feeds one that does.
//! Memory:     3 bytes a virtual register, taken before the first edit.

use super::values::flags_are_read;
use crate::arena::{Arena, Exhausted, List};
use crate::error::Failure;
use crate::ir::{Function, Inst, InstId, Mark, Reg, flag};

struct Search<'a> {
    needed: &'a mut [bool],
    /// Definitions of needed registers whose operands are still to be marked.
    pending: List<'a, InstId>,
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let count = function.registers.len();
    let mut search = Search { needed: scratch.slice(count, false)?, pending: scratch.list(count)? };
    // Deleting the reader of some flags can leave their writer dead.
    for _ in 0..2 {
        if !search.mark(function)? || !search.sweep(function) {
            break;
        }
        search.needed.fill(false);
    }
    Ok(())
}

#[inline(always)]
fn is_observable(function: &Function, id: InstId) -> bool {
    let inst = &function[id];
    let row = function.row(inst.opcode);
    let is_kept = |result: &Reg| result.is_physical() && *result != zero_like(function, *result);
    row.has(flag::OBSERVABLE)
        || inst.is(Mark::VOLATILE)
        || function.def_slots(inst).iter().any(is_kept)
        || (row.implicit_defs != 0 && flags_are_read(function, id))
}

/// The zero register, in another's view.
fn zero_like(function: &Function, register: Reg) -> Reg {
    function.target.machine.zero.with_view(register.view())
}

impl Search<'_> {
    /// Tells whether anything may be dead.
    fn mark(&mut self, function: &Function) -> Result<bool, Exhausted> {
        let mut unproven = 0;
        for block in function.block_ids() {
            for id in function.instructions(block) {
                if is_observable(function, id) {
                    self.need_operands(function, &function[id])?;
                } else {
                    unproven += 1;
                }
            }
        }
        while let Some(id) = self.pending.pop() {
            let inst = &function[id];
            // One with several results could be counted twice, so it is never counted.
            if !is_observable(function, id) {
                unproven -= usize::from(function.row(inst.opcode).defs == 1);
                self.need_operands(function, inst)?;
            }
        }
        Ok(unproven > 0)
    }

    fn need_operands(&mut self, function: &Function, inst: &Inst) -> Result<(), Exhausted> {
        for &register in function.use_slots(inst) {
            self.need(function, register)?;
        }
        for entry in function.list(inst).iter().filter(|entry| !entry.is_definition()) {
            self.need(function, entry.register)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn need(&mut self, function: &Function, register: Reg) -> Result<(), Exhausted> {
        if let Some(needed @ false) = self.needed.get_mut(register.index()) {
            *needed = true;
            // A call's result, or an undefined value, has no definition in a slot.
            let id = function.registers[register.index()].definition;
            let names_it = |result: &Reg| result.index() == register.index();
            if id != InstId::NONE && function.def_slots(&function[id]).iter().any(names_it) {
                self.pending.push(id)?;
            }
        }
        Ok(())
    }

    /// Tells whether a reader of flags was deleted.
    fn sweep(&self, function: &mut Function) -> bool {
        let mut freed_flags = false;
        for block in function.block_ids() {
            let mut cursor = function.forward(block);
            while let Some(id) = cursor.next(function) {
                let is_needed = |result: &Reg| self.needed.get(result.index()) == Some(&true);
                if !function.def_slots(&function[id]).iter().any(is_needed)
                    && !is_observable(function, id)
                {
                    freed_flags |= function.row(function[id].opcode).implicit_uses != 0;
                    function.remove(id);
                }
            }
        }
        freed_flags
    }
}
