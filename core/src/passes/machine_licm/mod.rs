//! Loop-invariant code motion: what is the same on every round is computed before the loop.
//!
//! Requires:   selected SSA.
//! Guarantees: a value is hoisted only while a register is left to hold it, also across the loop's
//!             calls; equal hoisted values are one. Cold blocks and virtual entries stay as they are.
//! Memory:     8 bytes a virtual register and 1 a block, taken before the first edit.

mod survey;

use super::values::{compute_alike, is_memory_size, only_computes};
use crate::analysis::{Graph, Loop, Shape};
use crate::arena::{Arena, Table};
use crate::edit::Replacements;
use crate::error::Failure;
use crate::ir::{Block, Function, Inst, InstId, Mark, flag};
use survey::{ENTERED, GOES_ROUND, OWN, RESIZES, Survey, WRITES_MEMORY, demand};

/// Deeper loops count as part of the one around them, which keeps the time linear.
const DEEPEST: u8 = 12;
/// What only some rounds compute must leave this many registers free.
const RESERVE_IF_CONDITIONAL: i32 = 4;

#[derive(Clone, Copy)]
struct Value {
    home: Block,
    /// The header of the last loop that was seen to read it.
    counted_in: Block,
    /// The reads in loops that would profit from hoisting it. It sticks at its largest value.
    reads: u8,
}

struct Motion<'a> {
    graph: &'a Graph<'a>,
    values: &'a mut Table<Value>,
    /// The bits of `survey`, for each block.
    facts: &'a mut Table<u8>,
    replacements: Replacements<'a>,
    /// What the present loop has hoisted. No target has registers for more.
    hoisted: heapless::Vec<InstId, 48>,
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    let (graph, loops) = (&shape.graph, shape.loops.all);
    if loops.is_empty() {
        return Ok(());
    }
    let unknown = Value { home: Block::NONE, counted_in: Block::NONE, reads: 0 };
    let mut motion = Motion {
        values: scratch.table(function.registers.len(), unknown)?,
        facts: scratch.table(graph.blocks(), 0)?,
        replacements: Replacements::new(function, scratch)?,
        hoisted: heapless::Vec::new(),
        graph,
    };
    for outermost in loops.iter().filter(|found| found.depth == 1) {
        motion.find_homes(function, outermost);
    }
    // Inner loops come first, so that a value can go out one level at a time.
    for found in loops.iter().rev() {
        let is_real = found.preheader != Block::ENTRY || !function.entry_is_virtual();
        if found.preheader != Block::NONE && is_real && found.depth <= DEEPEST {
            motion.hoist_from(function, found);
        }
    }
    motion.replacements.apply_everywhere(function);
    Ok(())
}

impl Motion<'_> {
    fn find_homes(&mut self, function: &Function, outermost: &Loop) {
        for block in outermost.blocks() {
            let mut cursor = function.forward(block);
            while let Some(id) = cursor.next(function) {
                let inst = &function[id];
                for slot in 0..function.row(inst.opcode).defs {
                    if let Some(value) =
                        self.values.get_mut(inst.slots[usize::from(slot & 3)].index())
                    {
                        value.home = block;
                    }
                }
            }
        }
    }

    fn hoist_from(&mut self, function: &mut Function, found: &Loop) {
        let mut survey = self.survey(function, found);
        self.hoisted.clear();
        self.facts[found.header] |= ENTERED;
        // Blocks that every round runs have the first claim on registers.
        for reserve in (0..2).map(|round| round * RESERVE_IF_CONDITIONAL) {
            let mut farthest_jump = found.header;
            for block in found.blocks() {
                let facts = self.facts[block];
                if !facts & (GOES_ROUND | ENTERED) != 0 {
                    continue;
                }
                if facts & OWN != 0 && (farthest_jump > block) == (reserve > 0) {
                    self.hoist_block(function, found, block, reserve, &mut survey);
                }
                for &to in self.graph.successors(block) {
                    if found.contains(to) && self.facts[to] & GOES_ROUND != 0 {
                        self.facts[to] |= ENTERED;
                        farthest_jump = farthest_jump.max(to);
                    }
                }
            }
        }
    }

    fn hoist_block(
        &mut self,
        function: &mut Function,
        found: &Loop,
        block: Block,
        reserve: i32,
        survey: &mut Survey,
    ) {
        // An ordinary load could fault, unless the loop is sure to make it first thing.
        let mut may_load = block == found.header && survey.facts & WRITES_MEMORY == 0;
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            may_load &= !row.has(flag::BRANCHES);
            if only_computes(row, inst)
                && (!row.has(flag::LOADS) || inst.is(Mark::INVARIANT) || may_load)
                && row.implicit_defs() | row.implicit_uses() == 0
                && self.reads_invariants(function, found, inst, survey.facts)
            {
                self.try_hoist(function, found, id, reserve, survey);
            }
        }
    }

    #[inline(always)]
    fn reads_invariants(&self, function: &Function, found: &Loop, inst: &Inst, facts: u8) -> bool {
        (1..function.row(inst.opcode).registers).all(|slot| {
            let read = self.replacements.resolve(inst.slots[usize::from(slot & 3)]);
            match self.values.get(read.index()) {
                Some(value) => !found.contains(value.home),
                None if is_memory_size(function, read) => facts & RESIZES == 0,
                None => !read.is_physical() || function.constant.covers(read),
            }
        })
    }

    #[inline(never)]
    fn try_hoist(
        &mut self,
        function: &mut Function,
        found: &Loop,
        id: InstId,
        reserve: i32,
        survey: &mut Survey,
    ) {
        let result = function[id].result();
        let reads = self.values[result].reads;
        // Where the value only feeds a copy, hoisting it would just leave the copy in its place.
        if reads == 0 {
            return;
        }
        self.replacements.apply(function, id);
        let inst = &function[id];
        let twin = self.hoisted.iter().map(|&other| &function[other]).find(|other| {
            other.immediate == inst.immediate && compute_alike(function, other, inst)
        });
        let holder = twin.map_or(result, |twin| twin.result());

        // An operand that nothing else reads hands its register on.
        let (bank, mut units) = demand(function, holder);
        if holder != result && self.values[holder].reads > 0 {
            units = 0;
        }
        for &read in function.use_slots(inst) {
            if self.values.get(read.index()).is_some_and(|value| value.reads == 1)
                && let (freed_bank, freed) = demand(function, read)
                && freed_bank == bank
            {
                units -= freed;
            }
        }
        if (units > 0 && survey.room[bank] - units < reserve)
            || (holder == result && self.hoisted.push(id).is_err())
        {
            return;
        }
        survey.room[bank] -= units;
        for read in function.use_slots(inst) {
            if let Some(value) = self.values.get_mut(read.index())
                && value.reads != u8::MAX
            {
                value.reads = value.reads.saturating_sub(1);
            }
        }
        let value = &mut self.values[holder];
        if holder == result {
            value.home = found.preheader;
            function.move_before(id, function.first_terminator(found.preheader));
        } else {
            value.reads = value.reads.saturating_add(reads);
            self.replacements.replace(function, id, holder);
        }
    }
}
