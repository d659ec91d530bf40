//! Dead code: deletes what nothing observable depends on, cycles of phis included.
//!
//! Requires:   SSA, generic or selected.
//! Guarantees: every instruction has an effect, writes a physical register, or feeds one that does.
//! Memory:     3 bytes a virtual register, taken before the first edit.
//!
//! Going backward meets most readers before their definitions. A definition that has no reader yet
//! is only suspected, and cleared if one turns up later.

use super::values::flags_are_read;
use crate::analysis::Shape;
use crate::arena::{Arena, Exhausted, List, Table};
use crate::error::Failure;
use crate::ir::{Function, Inst, InstId, Mark, Oddities, Reg, flag};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    Needed,
    Suspected,
}

struct Search<'a> {
    states: &'a mut Table<State>,
    /// Suspects that were cleared, and whose operands are still to be marked.
    cleared: List<'a, Reg>,
    suspects: usize,
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    // The selector has deleted all that is dead, but for what goes round a loop.
    let was_swept = !function.may_hold(Oddities::UNREAD_VALUES);
    if was_swept && shape.loops.all.is_empty() {
        return Ok(());
    }
    sweep(function, scratch)
}

/// The same for any code, whatever the selector has seen.
#[inline(always)]
pub fn sweep(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let count = function.registers.len();
    let states = scratch.table(count, State::Unseen)?;
    let mut search = Search { states, cleared: scratch.list(count)?, suspects: 0 };
    // Deleting the reader of some flags can leave their writer dead.
    for _ in 0..2 {
        search.mark(function)?;
        if search.suspects == 0 || !search.sweep(function) {
            break;
        }
    }
    Ok(())
}

impl Search<'_> {
    fn mark(&mut self, function: &mut Function) -> Result<(), Exhausted> {
        for block in function.block_ids().rev() {
            let mut cursor = function.backward(block);
            while let Some(id) = cursor.previous(function) {
                let inst = &function[id];
                let row = function.row(inst.opcode);
                let state = self.states.get_mut(inst.result().index());
                if row.has(flag::OBSERVABLE)
                    || state.as_deref() == Some(&State::Needed)
                    || must_stay(function, id)
                {
                    self.need_operands(function, inst)?;
                } else if let Some(state) = state {
                    *state = State::Suspected;
                    self.suspects += 1;
                } else {
                    function.remove(id);
                }
            }
        }
        while let Some(register) = self.cleared.pop() {
            self.suspects -= 1;
            self.need_operands(function, &function[function.registers[register].definition])?;
        }
        Ok(())
    }

    #[inline(always)]
    fn need_operands(&mut self, function: &Function, inst: &Inst) -> Result<(), Exhausted> {
        let row = function.row(inst.opcode);
        for slot in row.defs..row.registers {
            self.need(inst.slots[usize::from(slot & 3)])?;
        }
        if row.has(flag::LIST) {
            // A call's results count as read, which does no harm: a call always stays.
            for entry in function.list(inst) {
                self.need(entry.register)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn need(&mut self, register: Reg) -> Result<(), Exhausted> {
        if let Some(state) = self.states.get_mut(register.index())
            && core::mem::replace(state, State::Needed) == State::Suspected
        {
            self.cleared.push(register)?;
        }
        Ok(())
    }

    /// Tells whether a reader of flags was deleted, and gets ready for another search.
    fn sweep(&mut self, function: &mut Function) -> bool {
        let mut freed_flags = false;
        for (index, state) in self.states.iter_mut().enumerate() {
            if core::mem::replace(state, State::Unseen) == State::Suspected {
                let id = function.registers[index].definition;
                freed_flags |= function.row(function[id].opcode).implicit_uses() != 0;
                function.remove(id);
            }
        }
        self.suspects = 0;
        freed_flags
    }
}

/// For an instruction whose first result, if it has one, is not known to be read.
#[inline(never)]
fn must_stay(function: &Function, id: InstId) -> bool {
    let inst = &function[id];
    let (row, result) = (function.row(inst.opcode), inst.result());
    let is_zero = result == function.target.machine.zero.with_view(result.view());
    row.defs != 1
        || inst.is(Mark::VOLATILE)
        || (result.is_physical() && !is_zero)
        || (row.implicit_defs() != 0 && flags_are_read(function, id))
}
