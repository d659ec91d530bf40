//! Finds the virtual registers' hints, and notes where physical registers are already taken.
//!
//! It has no walk of its own: the one that finds the intervals shows it the few instructions that
//! matter.

use super::Candidate;
use super::occupancy::Occupancy;
use crate::analysis::{BlockStart, Graph, PhysicalLiveness};
use crate::arena::{Arena, Exhausted, Table};
use crate::ir::generic::COPY;
use crate::ir::{Bank, ClassId, Function, Inst, Mark, Reg, flag};
use core::ops::Range;

/// An empty table for each bank, with no gaps for one that is not used.
pub fn empty_banks<'a>(
    function: &Function,
    slots: usize,
    arena: &mut Arena<'a>,
) -> Result<[Occupancy<'a>; 2], Exhausted> {
    let classes = function.target.machine.classes;
    let is_second = |ClassId(class): ClassId| {
        classes.get(usize::from(class)).is_some_and(|class| class.bank == Bank::Second)
    };
    let uses_second = function.reserved.0[1] != u32::MAX
        && function.registers.iter().any(|register| is_second(register.class));
    let second_slots = if uses_second { slots } else { 0 };
    Ok([Occupancy::new(slots, arena)?, Occupancy::new(second_slots, arena)?])
}

/// Takes in one instruction, given its first slot. Those before it in its block have been seen.
#[inline(always)]
pub fn note(
    function: &Function,
    candidates: &mut Table<Candidate>,
    occupancy: &mut [Occupancy; 2],
    inst: &Inst,
    slot: usize,
    block: BlockStart,
) {
    if inst.opcode == COPY {
        hint(function, candidates, [inst.result(), inst.source()], block);
    }
    let row = function.row(inst.opcode);
    let calls = row.has(flag::CALLS);
    let take = |occupancy: &mut [Occupancy; 2], operand: Reg, defines: bool, marks: u16| {
        if operand.is_physical() && (defines || marks & Mark::UNDEF == 0) {
            let last = slot + usize::from(calls);
            let gaps = if defines { last..last + 1 } else { block.slot.into()..slot };
            take_operand(function, occupancy, operand, gaps);
        }
    };
    let mut marks = inst.marks;
    for (index, &operand) in inst.registers(row).iter().enumerate() {
        take(occupancy, operand, index < row.defs.into(), marks);
        marks >>= 3;
    }
    for entry in function.list(inst) {
        take(occupancy, entry.register, entry.is_definition(), entry.tag);
    }
    if calls {
        for (bank, &units) in occupancy.iter_mut().zip(&function.target.call_clobbered.0) {
            bank.take_back(slot..slot + 1, units);
        }
    }
}

#[inline(never)]
fn take_operand(
    function: &Function,
    occupancy: &mut [Occupancy; 2],
    operand: Reg,
    gaps: Range<usize>,
) {
    let bank = operand.bank() as usize;
    if let Some(occupancy) = occupancy.get_mut(bank) {
        occupancy.take_back(gaps, operand.mask() & !function.reserved.0[bank]);
    }
}

/// Takes the physical registers that are live out of blocks, once every instruction has been seen.
pub fn note_live_outs(
    function: &Function,
    graph: &Graph,
    blocks: &Table<BlockStart>,
    occupancy: &mut [Occupancy; 2],
    scratch: &mut Arena,
) -> Result<(), Exhausted> {
    let across = PhysicalLiveness::new(function, graph, scratch)?;
    for block in function.block_ids() {
        let gaps = usize::from(blocks[block].slot)..blocks[block.index() + 1].slot.into();
        for (bank, units) in occupancy.iter_mut().zip(across.live_out(graph, block).0) {
            bank.take_back(gaps.clone(), units);
        }
    }
    Ok(())
}

/// Each side keeps the other side of its hottest copy: among equals a physical one, and then the
/// last in the first block that has any.
#[inline(always)]
fn hint(
    function: &Function,
    candidates: &mut Table<Candidate>,
    sides: [Reg; 2],
    block: BlockStart,
) {
    for (operand, other) in [(sides[0], sides[1]), (sides[1], sides[0])] {
        let merit = block.frequency.min(254) as u8 + u8::from(other.is_physical());
        if let Some(candidate) = candidates.get_mut(operand.index())
            && u16::from(merit) + u16::from(candidate.next.0 == block.slot)
                > candidate.hint_merit.into()
            && !(other.is_physical() && function.reserved.touches(other))
        {
            (candidate.hint, candidate.hint_merit) = (other, merit);
            candidate.next = Reg(block.slot);
        }
    }
}
