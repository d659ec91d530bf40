//! Common subexpressions: a value that a dominating instruction has computed is not computed again.
//!
//! Requires:   SSA, generic or selected.
//! Guarantees: no copy joins two virtual registers of one class. Loads are not merged across a
//!             store, a call or a volatile access, nor readers of a physical register across a
//!             write of it. A value that one instruction rebuilds is kept neither far nor across
//!             a call or into a loop.
//! Memory:     2 bytes a virtual register, 10 an instruction and 20 a block, all taken
//!             before the first edit.
//!
//! Blocks are visited down the dominator tree. A value whose block does not dominate the present
//! one will never be wanted again, so hiding it behind a newer one takes the place of closing a scope.

use super::values::{
    are_interchangeable, compute_alike, flags_are_read, is_memory_size, may_resize, only_computes,
};
use crate::analysis::{Dominators, Shape};
use crate::arena::{Arena, List, Table};
use crate::bits::power_of_two_up_to;
use crate::edit::Replacements;
use crate::error::Failure;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, Function, Inst, InstId, Mark, Row, flag};

/// How many instructions a cheap value may be kept for.
const FARTHEST_CHEAP: u16 = 64;

/// How many instructions of a bucket are tried, which keeps the time linear.
const LONGEST_CHAIN: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(4))]
struct Known {
    id: InstId,
    /// The next older row in its bucket.
    older: u16,
    block: Block,
    time: u16,
}

/// Times count instructions along the longest path from the entry, loops apart. A value is still
/// good if it is younger than the last change of everything that it depends on.
#[derive(Clone, Copy, Default)]
#[repr(align(4))]
struct Clocks {
    now: u16,
    memory: u16,
    /// The checked memory's size.
    size: u16,
    /// Any other physical register.
    registers: u16,
    /// A call or the start of a loop, which it is costly to keep a value across.
    barrier: u16,
}

struct Numbering<'a> {
    dominators: Dominators<'a>,
    replacements: Replacements<'a>,
    /// The newest row of `known` for each hash. Chaining through a row for each instruction takes a
    /// third of the time that a general table does.
    buckets: &'a mut Table<u16>,
    known: List<'a, Known>,
    clocks: Clocks,
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    let graph = &shape.graph;
    let rows = function.instruction_rows();
    let mut numbering = Numbering {
        dominators: Dominators::new(graph, scratch)?,
        replacements: Replacements::new(function, scratch)?,
        buckets: scratch.table(power_of_two_up_to(rows), u16::MAX)?,
        known: scratch.list(rows)?,
        clocks: Clocks::default(),
    };
    let at_ends = scratch.table(graph.blocks(), Clocks::default())?;
    for &block in numbering.dominators.preorder() {
        numbering.clocks = clocks_at_start(graph.predecessors(block), at_ends);
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            numbering.visit(function, block, id);
        }
        at_ends[block] = numbering.clocks;
    }
    let Numbering { replacements, dominators, .. } = &numbering;
    replacements.apply_to_rest(function, &|block| dominators.is_reachable(block));
    Ok(())
}

fn clocks_at_start(predecessors: &[Block], at_ends: &Table<Clocks>) -> Clocks {
    let (mut start, mut all_visited) = (Clocks::default(), true);
    for end in predecessors.iter().map(|from| &at_ends[from]) {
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
        self.clocks.now += 1;
        let row = function.row(function[id].opcode);
        if row.has(flag::LIST) {
            self.replacements.apply(function, id);
        }
        let inst = &mut function[id];
        // A sum, so that the operands' order does not matter.
        let mut hash = u32::from(inst.opcode.0) << 16 ^ inst.immediate as u32;
        for slot in row.defs..row.registers {
            let read = &mut inst.slots[usize::from(slot & 3)];
            *read = self.replacements.resolve(*read);
            hash = hash.wrapping_add(u32::from(read.0) << 8);
        }
        let [result, source, ..] = inst.slots;
        if only_computes(row, inst) {
            if inst.opcode == COPY
                && source.is_whole_virtual()
                && !inst.is(Mark::on(1, Mark::UNDEF))
                && are_interchangeable(function, result, source)
            {
                return self.replacements.replace(function, id, source);
            }
            if row.implicit_defs() != 0 {
                self.clocks.registers = self.clocks.now;
            }
        } else if !(inst.is(Mark::TRAPS) && row.flags == flag::CONDITIONAL_JUMP && row.defs == 0) {
            return self.note_changes(function, row, &function[id]);
        }
        match self.find_or_add(function, block, id, hash) {
            // A check that was passed once is passed again.
            Some(_) if row.defs == 0 => function.remove(id),
            Some(earlier) => self.replacements.replace(function, id, function[earlier].result()),
            None => {}
        }
    }

    #[inline(always)]
    fn note_changes(&mut self, function: &Function, row: &Row, inst: &Inst) {
        let clocks = &mut self.clocks;
        let now = clocks.now;
        if row.has(flag::STORES | flag::CALLS | flag::EFFECTS) || inst.is(Mark::VOLATILE) {
            clocks.memory = now;
        }
        if row.has(flag::CALLS) {
            clocks.barrier = now;
        }
        if row.has(flag::CALLS) || row.implicit_defs() != 0 || (row.defs > 0 && inst.opcode != PHI)
        {
            clocks.registers = now;
        }
        if may_resize(function, row, inst) {
            clocks.size = now;
        }
    }

    /// The earlier instruction that can stand for this one. Otherwise this one is remembered.
    #[inline(always)]
    fn find_or_add(
        &mut self,
        function: &Function,
        block: Block,
        id: InstId,
        hash: u32,
    ) -> Option<InstId> {
        let inst = &function[id];
        let index = (hash.wrapping_mul(0x9e37_79b1) >> 17) as usize & (self.buckets.len() - 1);
        let newest = self.buckets[index];
        let mut earlier = newest;
        for _ in 0..LONGEST_CHAIN {
            let Some(known) = self.known.get(usize::from(earlier)) else { break };
            let other = &function[known.id];
            if other.opcode == inst.opcode && compute_alike(function, other, inst) {
                if self.can_reuse(function, known, block, id) {
                    return Some(known.id);
                }
                break;
            }
            earlier = known.older;
        }
        if let Ok(row) = self.known.push(Known { id, older: newest, block, time: self.clocks.now })
        {
            self.buckets[index] = row as u16;
        }
        None
    }

    /// Whether the value of an instruction's twin is still good, and worth keeping until now.
    #[inline(never)]
    fn can_reuse(&self, function: &Function, twin: &Known, block: Block, id: InstId) -> bool {
        let (inst, clocks) = (&function[id], &self.clocks);
        let row = function.row(inst.opcode);
        let mut changed = if row.implicit_uses() == 0 { 0 } else { clocks.registers };
        let mut virtual_reads = 0;
        for &read in function.use_slots(inst) {
            virtual_reads += usize::from(read.is_virtual());
            if read.is_physical() && !function.constant.covers(read) {
                let is_size = is_memory_size(function, read);
                changed = changed.max(if is_size { clocks.size } else { clocks.registers });
            }
        }
        if row.has(flag::LOADS) {
            changed = changed.max(if inst.is(Mark::INVARIANT) { 0 } else { clocks.memory });
        } else if row.defs == 1 && virtual_reads < 2 {
            changed = changed.max(clocks.barrier).max(clocks.now.saturating_sub(FARTHEST_CHEAP));
        }
        twin.time > changed
            && self.dominators.dominates(twin.block, block)
            && (row.implicit_defs() == 0 || !flags_are_read(function, id))
    }
}
