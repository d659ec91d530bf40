//! One walk that weighs the virtual registers, finds their hints, and notes where physical
//! registers are already taken.

use super::occupancy::Occupancy;
use super::{CHEAP, Candidate, DEFINED, NAMED};
use crate::analysis::{Graph, Intervals, Loops, PhysicalLiveness};
use crate::arena::{Arena, Exhausted};
use crate::ir::generic::COPY;
use crate::ir::{Bank, ClassId, Function, Inst, Reg, Units, flag};

/// A cold block has heat 0; any other, one more than its loop depth, up to this.
pub const HOTTEST: u8 = 4;

/// What one use adds to a weight: each loop counts as eight rounds.
pub const fn frequency(heat: u8) -> u16 {
    if heat == 0 { 1 } else { 2 << (3 * (heat - 1)) }
}

pub fn run<'a>(
    function: &mut Function,
    graph: &Graph,
    loops: &Loops,
    intervals: &Intervals,
    candidates: &mut [Candidate],
    arena: &mut Arena<'a>,
) -> Result<[Occupancy<'a>; 2], Exhausted> {
    let is_second =
        |class: ClassId| class != ClassId::NONE && function.class(class).bank == Bank::Second;
    let second_slots = if function.registers.iter().any(|register| is_second(register.class)) {
        intervals.slots()
    } else {
        0
    };
    let mut occupancy =
        [Occupancy::new(intervals.slots(), arena)?, Occupancy::new(second_slots, arena)?];
    let mut scratch = arena.scope();
    let across = function
        .physical_across_blocks
        .then(|| PhysicalLiveness::new(function, graph, &mut scratch))
        .transpose()?;

    for block in function.block_ids() {
        let heat = if function.blocks[block.index()].cold {
            0
        } else {
            loops.depth(block).min(HOTTEST - 1) + 1
        };
        let mut live = across.as_ref().map_or(Units::NONE, |across| across.live_out(graph, block));
        let mut gap = usize::from(intervals.block_starts[block.index() + 1]) - 1;
        let mut cursor = function.backward(block);
        while let Some(id) = cursor.previous(function) {
            let inst = function[id];
            let row = function.row(inst.opcode);
            let mut physical = row.has(flag::LIST) || live.0[0] | live.0[1] != 0;
            for (index, &operand) in inst.slots.iter().enumerate().take(row.registers.into()) {
                let Some(candidate) = candidates.get_mut(operand.index()) else {
                    physical |= operand.is_physical() && !function.reserved.touches(operand);
                    continue;
                };
                candidate.weigh(heat);
                if index < row.defs.into() {
                    let cheap = candidate.flags & DEFINED == 0
                        && row.has(flag::REMATERIALISABLE)
                        && function.is_rematerialisable(&inst);
                    candidate.flags =
                        candidate.flags & !CHEAP | DEFINED | if cheap { CHEAP } else { 0 };
                    function.registers[operand.index()].definition = id;
                }
            }
            if inst.opcode == COPY {
                hint(function, candidates, inst.slots[0], inst.slots[1], heat);
                hint(function, candidates, inst.slots[1], inst.slots[0], heat);
            }
            if physical {
                weigh_list(function, &inst, candidates, heat);
                gap = step_over(function, &inst, &mut live, gap, &mut occupancy);
            }
            gap -= 1;
        }
        take(&mut occupancy, gap, live);
    }
    Ok(occupancy)
}

impl Candidate {
    #[inline(always)]
    fn weigh(&mut self, heat: u8) {
        self.weight = self.weight.saturating_add(frequency(heat));
        self.heat = self.heat.max(heat);
        self.flags |= NAMED;
    }
}

fn weigh_list(function: &Function, inst: &Inst, candidates: &mut [Candidate], heat: u8) {
    for entry in function.list(inst) {
        if let Some(candidate) = candidates.get_mut(entry.register.index()) {
            candidate.weigh(heat);
            if entry.is_definition() {
                candidate.flags = candidate.flags & !CHEAP | DEFINED;
            }
        }
    }
}

/// Keeps the hottest copy's other side, and among equals a physical one.
fn hint(function: &Function, candidates: &mut [Candidate], operand: Reg, other: Reg, heat: u8) {
    let Some(candidate) = candidates.get_mut(operand.index()) else { return };
    let merit = 2 * heat + 1 + u8::from(other.is_physical());
    if merit > candidate.hint_heat && !(other.is_physical() && function.reserved.touches(other)) {
        (candidate.hint, candidate.hint_heat) = (other, merit);
    }
}

/// Takes the physical registers of the gaps after an instruction's slots, and gives its first slot.
fn step_over(
    function: &Function,
    inst: &Inst,
    live: &mut Units,
    mut gap: usize,
    occupancy: &mut [Occupancy; 2],
) -> usize {
    let defined = function.units_defined(inst);
    take(occupancy, gap, *live | defined);
    *live = *live - defined;
    if function.row(inst.opcode).has(flag::CALLS) {
        gap -= 1;
        take(occupancy, gap, *live | function.target.call_clobbered);
    }
    *live |= function.units_read(inst) - function.reserved;
    gap
}

fn take(occupancy: &mut [Occupancy; 2], gap: usize, units: Units) {
    occupancy[0].take_one(gap, units.0[0]);
    occupancy[1].take_one(gap, units.0[1]);
}
