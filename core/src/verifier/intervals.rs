//! Live intervals against the code, and the range that a liveness fault concerns.
//!
//! The rules are local, and share nothing with the way in which intervals are built: each read is
//! covered, each definition makes a value, each segment has a reason to start and to end, and what
//! is live into a block is live out of its predecessors.

use super::values::for_each_read;
use super::{Fault, Rule, Verifier};
use crate::analysis::{Graph, Intervals, Segment};
use crate::arena::{Arena, Exhausted};
use crate::ir::{Block, Form, Function, InstId, Reg, flag};

const STARTS_AT_DEFINITION: u8 = 1;
const ENDS_AT_OPERAND: u8 = 2;

/// Builds the intervals that the next pass would, and checks them.
pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    if function.form != Form::Virtual || !function.optimising || !verifier.report.is_empty() {
        return Ok(());
    }
    let graph = Graph::new(function, scratch)?;
    let intervals = Intervals::of_all(function, &graph, scratch)?;
    compare(verifier, &graph, &intervals, scratch)
}

pub fn compare(
    verifier: &mut Verifier,
    graph: &Graph,
    intervals: &Intervals,
    scratch: &mut Arena,
) -> Result<(), Exhausted> {
    let function = verifier.function;
    let registers = (0..intervals.lives.len()).map(Reg::from_index);
    verifier.block = Block::NONE;
    for register in registers.clone() {
        let mut end = 0;
        let misplaced = intervals.of(register).find(|segment| {
            let follows = core::mem::replace(&mut end, segment.end) <= segment.start;
            !follows || segment.start >= end || usize::from(end) > intervals.slots()
        });
        if let Some(&segment) = misplaced {
            verifier.fault_in(segment, Block::NONE, Rule::SegmentsOutOfOrder, register);
            return Ok(());
        }
    }

    let reasons = scratch.slice(intervals.segments.len(), 0u8)?;
    for (block, start) in function.block_ids().zip(intervals.blocks) {
        let mut slot = start.slot + 1;
        verifier.walk_block(block, &mut |verifier, id| {
            let inst = &function[id];
            for_each_read(function, inst, &mut |register, _| match covering(
                intervals,
                register,
                slot - 1,
            ) {
                Some((index, it)) if it.end == slot => reasons[index] |= ENDS_AT_OPERAND,
                found => verifier.require_of(register, found.is_some(), Rule::NotLiveAtUse),
            });
            slot += 1 + u16::from(function.row(inst.opcode).has(flag::CALLS));
            for register in function.defs(inst).filter(|register| register.is_virtual()) {
                match covering(intervals, register, slot - 1) {
                    Some((index, it)) if it.value == slot - 1 => {
                        reasons[index] |=
                            if it.start == it.value { STARTS_AT_DEFINITION } else { 0 };
                        reasons[index] |= if it.end == slot { ENDS_AT_OPERAND } else { 0 };
                    }
                    Some((_, it)) => {
                        verifier.fault_in(it, Block::NONE, Rule::NoValueAtDefinition, register)
                    }
                    None => verifier.require_of(register, false, Rule::NoValueAtDefinition),
                }
            }
        });
    }
    for register in registers {
        let mut index = usize::from(intervals.lives[register.index()].first);
        while let Some(&segment) = intervals.segments.get(index) {
            check_segment(verifier, graph, intervals, register, segment, reasons[index]);
            index = segment.next.into();
        }
    }
    Ok(())
}

/// The segment that covers the gap after a slot, and its index.
fn covering(intervals: &Intervals, register: Reg, slot: u16) -> Option<(usize, Segment)> {
    let mut index = usize::from(intervals.lives.get(register.index())?.first);
    loop {
        let segment = *intervals.segments.get(index).filter(|segment| segment.start <= slot)?;
        if slot < segment.end {
            return Some((index, segment));
        }
        index = segment.next.into();
    }
}

fn check_segment(
    verifier: &mut Verifier,
    graph: &Graph,
    intervals: &Intervals,
    register: Reg,
    segment: Segment,
    reasons: u8,
) {
    let starts = intervals.blocks;
    let block_at = |slot: u16| Block(starts.partition_point(|start| start.slot <= slot) as u16 - 1);
    let (first, last) = (block_at(segment.start), block_at(segment.end - 1));
    for block in (first.0..last.0 + 1).map(Block) {
        let (start, end) = (starts[block.index()].slot, starts[block.index() + 1].slot);
        verifier.block = block;
        if segment.start <= start {
            for &earlier in graph.predecessors(block) {
                match covering(intervals, register, starts[earlier.index() + 1].slot - 1) {
                    Some((_, it)) if it.value == segment.value || segment.value == start => {}
                    Some(_) => {
                        verifier.fault_in(segment, earlier, Rule::OtherValueLiveOut, register)
                    }
                    None => verifier.fault_in(segment, earlier, Rule::NotLiveOut, register),
                }
            }
        }
        let is_live_into =
            |next: &Block| covering(intervals, register, starts[next.index()].slot).is_some();
        let may_start = segment.start <= start || reasons & STARTS_AT_DEFINITION != 0;
        let may_end = (block == last && reasons & ENDS_AT_OPERAND != 0)
            || (segment.end >= end && graph.successors(block).iter().any(is_live_into));
        if !(may_start && may_end) {
            verifier.fault_in(segment, Block::NONE, Rule::SegmentTooLong, register);
        }
    }
}

impl Verifier<'_> {
    fn fault_in(&mut self, segment: Segment, predecessor: Block, rule: Rule, register: Reg) {
        if let Some(fault) = self.fault(rule, register) {
            fault.predecessor = predecessor;
            fault.range = Some((segment.start.into(), segment.end.into(), segment.value.into()));
        }
    }
}

/// The range within its block over which a faulty read, or a live-in, needs its register.
/// It starts at the block's start or at whatever destroyed the value, and that slot is its number.
pub fn needed_range(function: &Function, fault: &Fault) -> (u32, u32, u32) {
    let width = |id: InstId| 1 + u32::from(function.row(function[id].opcode).has(flag::CALLS));
    let earlier = function.block_ids().take(fault.block.index());
    let mut start =
        earlier.map(|block| 1 + function.instructions(block).map(width).sum::<u32>()).sum();
    let (mut slot, mut last_read) = (start + 1, None);
    let register = fault.register;
    for id in function.instructions(fault.block) {
        let inst = &function[id];
        let is_physical = register.is_physical();
        if id == fault.instruction || (is_physical && function.units_read(inst).touches(register)) {
            last_read = Some(slot);
        }
        let changes = match is_physical {
            true => function.units_changed(inst).touches(register),
            false => function.defs(inst).any(|it| it.index() == register.index()),
        };
        if id == fault.instruction || (changes && fault.instruction == InstId::NONE) {
            break;
        }
        slot += width(id);
        if changes {
            start = slot - 1;
        }
    }
    (start, last_read.unwrap_or(slot), start)
}
