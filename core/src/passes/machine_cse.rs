//! Common subexpressions: a value that a dominating instruction has computed is not computed again.
//!
//! Requires:   SSA, generic or selected.
//! Guarantees: no copy joins two virtual registers of one class. Loads are not merged across a
//!             store, a call or a volatile access, nor readers of a physical register across a
//!             write of it. A value that one instruction rebuilds is kept neither far nor across
//!             a call or into a loop.
//! Memory:     8 bytes a virtual register, 6 an instruction, 30 a block and 4 an edge, all taken
//!             before the first edit.
//!
//! Blocks are visited down the dominator tree. A value whose block does not dominate the present
//! one will never be wanted again, so overwriting it takes the place of closing a scope.

use super::values::{
    Replacements, are_interchangeable, compute_alike, flags_are_read, only_computes,
};
use crate::analysis::{Dominators, Graph};
use crate::arena::{Arena, HashTable};
use crate::error::Failure;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, Function, Inst, InstId, Mark, Reg, flag};

/// How many instructions a cheap value may be kept for.
const FARTHEST_CHEAP: u16 = 64;

#[derive(Clone, Copy)]
struct Known {
    id: InstId,
    block: Block,
    time: u16,
}

/// Times count instructions along the longest path from the entry, loops apart. A value is still
/// good if it is younger than the last change of everything that it depends on.
#[derive(Clone, Copy, Default)]
struct Clocks {
    now: u16,
    memory: u16,
    /// The sandbox's memory size.
    size: u16,
    /// Any other physical register.
    registers: u16,
    /// A call or the start of a loop, which it is costly to keep a value across.
    barrier: u16,
}

struct Numbering<'a> {
    dominators: Dominators<'a>,
    replacements: Replacements<'a>,
    /// The first instruction to have this register as its newest operand. Most have only one, and
    /// so are never hashed.
    first_readers: &'a mut [Known],
    others: HashTable<'a, Known>,
    clocks: Clocks,
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let graph = Graph::new(function, scratch)?;
    let nothing = Known { id: InstId::NONE, block: Block::NONE, time: 0 };
    let mut numbering = Numbering {
        dominators: Dominators::new(&graph, scratch)?,
        replacements: Replacements::new(function, scratch)?,
        first_readers: scratch.slice(function.registers.len(), nothing)?,
        others: scratch.hash_table(function.instruction_rows() / 3 + 8)?,
        clocks: Clocks::default(),
    };
    let at_ends = scratch.slice(graph.blocks(), Clocks::default())?;
    for &block in numbering.dominators.preorder() {
        numbering.clocks = clocks_at_start(graph.predecessors(block), at_ends);
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            numbering.visit(function, block, id);
        }
        at_ends[block.index()] = numbering.clocks;
    }
    numbering.finish(function);
    Ok(())
}

fn clocks_at_start(predecessors: &[Block], at_ends: &[Clocks]) -> Clocks {
    let (mut start, mut all_visited) = (Clocks::default(), true);
    for end in predecessors.iter().map(|from| &at_ends[from.index()]) {
        all_visited &= end.now != 0;
        start.now = start.now.max(end.now);
        start.memory = start.memory.max(end.memory);
        start.size = start.size.max(end.size);
        start.registers = start.registers.max(end.registers);
        start.barrier = start.barrier.max(end.barrier);
    }
    let now = start.now + 1;
    if all_visited {
        Clocks { now, ..start }
    } else {
        Clocks { now, memory: now, size: now, registers: now, barrier: now }
    }
}

impl Numbering<'_> {
    #[inline(always)]
    fn visit(&mut self, function: &mut Function, block: Block, id: InstId) {
        if !self.replacements.is_empty() {
            self.replacements.apply(function, id);
        }
        self.clocks.now += 1;
        let inst = &function[id];
        let row = function.row(inst.opcode);
        let [result, source, ..] = inst.slots;
        if only_computes(row, inst) {
            let survivor = if inst.opcode == COPY
                && source.is_whole_virtual()
                && !inst.is(Mark::on(1, Mark::UNDEF))
                && are_interchangeable(function, result, source)
            {
                Some(source)
            } else {
                self.find_or_add(function, block, id).map(|earlier| function[earlier].slots[0])
            };
            if let Some(survivor) = survivor {
                return self.replacements.replace(function, id, survivor);
            }
            if row.implicit_defs == 0 {
                return;
            }
        } else if inst.is(Mark::TRAPS) && row.flags == flag::CONDITIONAL_JUMP && row.defs == 0 {
            // A check that was passed once is passed again.
            if self.find_or_add(function, block, id).is_some() {
                return function.remove(id);
            }
        }
        self.note_changes(function, &function[id]);
    }

    fn note_changes(&mut self, function: &Function, inst: &Inst) {
        let (row, clocks) = (function.row(inst.opcode), &mut self.clocks);
        if row.has(flag::STORES | flag::CALLS | flag::EFFECTS) || inst.is(Mark::VOLATILE) {
            clocks.memory = clocks.now;
        }
        if row.has(flag::CALLS) {
            clocks.barrier = clocks.now;
        }
        if row.has(flag::CALLS) || row.implicit_defs != 0 || (row.defs > 0 && inst.opcode != PHI) {
            let changed = function.units_changed(inst);
            if !changed.is_empty() {
                clocks.registers = clocks.now;
            }
            if changed.touches(function.target.machine.memory_size) {
                clocks.size = clocks.now;
            }
        }
    }

    /// The earlier instruction that can stand for this one. Otherwise this one is remembered.
    fn find_or_add(&mut self, function: &Function, block: Block, id: InstId) -> Option<InstId> {
        let inst = &function[id];
        let new = Known { id, block, time: self.clocks.now };
        // Physical registers are negative, so they lose.
        let newest = function.use_slots(inst).iter().fold(-1, |most, read| most.max(read.0 as i16));
        let is_alike = |known: &Known| compute_alike(function, &function[known.id], inst);
        let known = match self.first_readers.get_mut(Reg(newest as u16).index()) {
            Some(first) if first.id == InstId::NONE => {
                *first = new;
                return None;
            }
            Some(first) if is_alike(first) => first,
            _ => {
                let hash = hash(function, inst);
                let Some(known) = self.others.find(hash, is_alike) else {
                    // A full table starts afresh, as old values are the least useful.
                    while self.others.insert(hash, new).is_err() {
                        self.others.clear();
                    }
                    return None;
                };
                known
            }
        };
        if self.dominators.dominates(known.block, block)
            && known.time > oldest_usable(function, inst, &self.clocks)
            && (function.row(inst.opcode).implicit_defs == 0 || !flags_are_read(function, id))
        {
            return Some(known.id);
        }
        *known = new;
        None
    }

    /// Phis and unreachable blocks may read what was replaced after the walk had passed them.
    fn finish(&self, function: &mut Function) {
        if self.replacements.is_empty() {
            return;
        }
        for block in function.block_ids() {
            let was_visited = self.dominators.is_reachable(block);
            let mut cursor = function.forward(block);
            while let Some(id) = cursor.next(function)
                && (function[id].opcode == PHI || !was_visited)
            {
                self.replacements.apply(function, id);
            }
        }
    }
}

/// The same for operands in either order.
fn hash(function: &Function, inst: &Inst) -> u32 {
    let [first, a, b, rest] = inst.slots.map(|slot| u32::from(slot.0));
    let first = if function.row(inst.opcode).defs == 0 { first } else { 0 };
    let operands = (first + a + b + rest) << 8 ^ u32::from(inst.opcode.0);
    operands.wrapping_mul(0x0101_0193).wrapping_add(inst.immediate as u32)
}

/// The time after which an instruction's twin must have run.
fn oldest_usable(function: &Function, inst: &Inst, clocks: &Clocks) -> u16 {
    let row = function.row(inst.opcode);
    let mut oldest = 0;
    if row.has(flag::LOADS) {
        if !inst.is(Mark::INVARIANT) {
            oldest = clocks.memory;
        }
    } else if row.defs == 1
        && function.use_slots(inst).iter().filter(|read| read.is_virtual()).count() < 2
    {
        oldest = clocks.barrier.max(clocks.now.saturating_sub(FARTHEST_CHEAP));
    }
    let mut changing = function.units_read(inst) - function.constant;
    if changing.touches(function.target.machine.memory_size) {
        changing.remove(function.target.machine.memory_size);
        oldest = oldest.max(clocks.size);
    }
    if changing.is_empty() { oldest } else { oldest.max(clocks.registers) }
}
