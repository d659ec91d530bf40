//! Scheduling for in-order cores: later work moves up between a slow instruction and its reader.
//!
//! Requires:   selected SSA.
//! Guarantees: stores, calls and traps keep their order, and a load passes none of them. Nothing moves
//!             out of its block, or further than a few instructions, so few more registers are needed.
//! Memory:     4 bytes a virtual register.

use super::compaction;
use super::values::{is_memory_size, only_computes};
use crate::arena::{Arena, Table};
use crate::error::Failure;
use crate::ir::generic::{BLOCK_END, COPY, PHI};
use crate::ir::{Function, Inst, InstId, Mark, Reg, flag};
use crate::target::Tuning;

/// From further off, an instruction moves only if it frees a register for the one that it takes.
const NEAR: usize = 8;
const FARTHEST: usize = 48;
/// The allocator has a row for each register, and needs new ones to spill.
const CROWDED_PERCENT: usize = 50;

#[derive(Clone, Copy)]
struct Value {
    /// The phi that it flows into. If both were live at once, they would need a copy.
    phi: Reg,
    /// By the instructions that are not placed yet.
    reads: u16,
}

/// The results that are not ready, and how many more instructions each takes.
type Pending = heapless::Vec<(Reg, u8), 8, u8>;

pub fn run(function: &mut Function, tuning: &Tuning, scratch: &mut Arena) -> Result<(), Failure> {
    compaction::if_fuller_than(CROWDED_PERCENT, function, &mut scratch.scope())?;
    let counts_reads = usize::from(tuning.look_ahead) > NEAR;
    let values = scratch.table(function.registers.len(), Value { phi: Reg::NONE, reads: 0 })?;
    for block in function.block_ids().filter(|&block| !function.blocks[block].cold) {
        let all = function.instructions(block).map(|id| &function[id]);
        for inst in all.take_while(|inst| counts_reads || inst.opcode == PHI) {
            for read in function.uses(inst).filter(|read| read.is_virtual()) {
                let value = &mut values[read];
                match inst.opcode {
                    PHI => value.phi = inst.result(),
                    _ => value.reads += 1,
                }
            }
        }
    }
    for block in function.block_ids() {
        let (mut id, mut pending) = (function.after_phis(block), Pending::new());
        while !function.blocks[block].cold && id != function.end(block) {
            let mut must_wait = !pending.is_empty() && waits(function, &pending, &function[id]);
            if must_wait
                && let Some(filler) =
                    find_filler(function, values, &pending, id, tuning.look_ahead.into())
            {
                function.move_before(filler, id);
                (id, must_wait) = (filler, false);
            }
            let inst = &function[id];
            if counts_reads {
                function
                    .uses(inst)
                    .filter(|read| read.is_virtual())
                    .for_each(|read| values[read].reads -= 1);
            }
            // An instruction that has had to wait leaves nothing to wait for.
            if must_wait {
                pending.clear();
            } else if !pending.is_empty() && inst.opcode != COPY {
                pending.retain_mut(|(_, left)| {
                    *left -= 1;
                    *left > 0
                });
            }
            if let delay @ 1.. = (tuning.delay)(function, inst)
                && function.row(inst.opcode).defs > 0
            {
                _ = pending.push((inst.result(), delay));
            }
            id = inst.next();
        }
    }
    Ok(())
}

fn reads(function: &Function, inst: &Inst, register: Reg) -> bool {
    register.is_virtual()
        && function.use_slots(inst).iter().any(|it| it.index() == register.index())
}

fn waits(function: &Function, pending: &Pending, inst: &Inst) -> bool {
    pending.iter().any(|&(result, _)| reads(function, inst, result))
}

/// The first instruction after `waiting` that is ready, and can go before it.
fn find_filler(
    function: &Function,
    values: &Table<Value>,
    pending: &Pending,
    waiting: InstId,
    look_ahead: usize,
) -> Option<InstId> {
    let mut passed = heapless::Vec::<InstId, FARTHEST, u8>::new();
    let (mut id, mut passed_flags) = (waiting, 0);
    loop {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        let is_fixed = |it: &Reg| it.is_physical() && !function.constant.covers(*it);
        let is_barrier = inst.opcode == BLOCK_END
            || row.has(flag::LIST | flag::EFFECTS)
            || inst.is(Mark::VOLATILE)
            || function.is_terminator(inst)
            || function.def_slots(inst).iter().any(is_fixed)
            || function
                .use_slots(inst)
                .iter()
                .any(|it| is_fixed(it) && !is_memory_size(function, *it));
        if is_barrier {
            return None;
        }
        let is_ordered = row.has(flag::LOADS) || inst.is(Mark::TRAPS);
        let can_move = (only_computes(row, inst) || (inst.is(Mark::TRAPS) && row.defs == 0))
            && inst.opcode != COPY
            && row.implicit_defs() | row.implicit_uses() == 0
            && !(is_ordered && passed_flags & (flag::STORES | flag::BRANCHES) != 0);
        // Whoever reads either of these must do so before it is overwritten.
        let overwritten = [
            if row.defs == 0 {
                Reg::NONE
            } else {
                values.get(inst.result().index()).map_or(Reg::NONE, |it| it.phi)
            },
            if row.has(flag::TIED) { inst.source() } else { Reg::NONE },
        ];
        let is_held_by = |&earlier: &InstId| {
            let earlier = &function[earlier];
            function.def_slots(earlier).iter().any(|&result| reads(function, inst, result))
                || overwritten.iter().any(|&old| reads(function, earlier, old))
        };
        let frees = |read: &Reg| {
            values.get(read.index()).is_some_and(|it| it.reads <= 2 && it.phi == Reg::NONE)
        };
        let is_worth_it = passed.len() < NEAR || function.use_slots(inst).iter().any(frees);
        if id != waiting
            && can_move
            && is_worth_it
            && !waits(function, pending, inst)
            && !passed.iter().any(is_held_by)
        {
            return Some(id);
        }
        passed.push(id).ok().filter(|()| passed.len() < look_ahead)?;
        (id, passed_flags) = (inst.next(), passed_flags | row.flags);
    }
}
