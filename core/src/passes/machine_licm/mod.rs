//! Loop-invariant code motion: what is the same on every round is computed before the loop.
//!
//! Requires:   selected SSA.
//! Guarantees: a value is hoisted only while a register is left to hold it, also across the loop's
//!             calls; equal hoisted values are one. Cold blocks and virtual entries stay as they are.
//! Memory:     8 bytes a virtual register, 9 a block, 4 an edge and 10 a loop, all taken before the
//!             first edit.

mod survey;

use super::values::{Replacements, compute_alike, only_computes};
use crate::analysis::{Graph, Loop, Loops};
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::{Block, Function, Inst, InstId, Mark, Reg, flag};
use survey::{Survey, demand};

/// A loop with more levels than this inside it is left alone, which keeps the time linear.
const MOST_INNER_LEVELS: u8 = 2;
/// What only some rounds compute must leave this many registers free.
const RESERVE_IF_CONDITIONAL: i32 = 4;

#[derive(Clone, Copy)]
struct Value {
    home: Block,
    /// The header of the loop that `reads` is about.
    counted_in: Block,
    /// The reads that would profit from hoisting. It sticks at its largest value.
    reads: u8,
}

#[derive(Clone, Copy, Default)]
struct Role {
    /// The next round can be reached from it.
    goes_round: bool,
    /// It can be reached from the header.
    entered: bool,
}

struct Motion<'a> {
    graph: Graph<'a>,
    loops: Loops<'a>,
    values: &'a mut [Value],
    roles: &'a mut [Role],
    replacements: Replacements<'a>,
    /// What the present loop has hoisted. No target has registers for more.
    hoisted: heapless::Vec<InstId, 48>,
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if function.blocks.len() == 1 {
        return Ok(());
    }
    let graph = Graph::new(function, scratch)?;
    let loops = Loops::new(&graph, scratch)?;
    if loops.all.is_empty() {
        return Ok(());
    }
    let unknown = Value { home: Block::NONE, counted_in: Block::NONE, reads: 0 };
    let mut motion = Motion {
        values: scratch.slice(function.registers.len(), unknown)?,
        roles: scratch.slice(graph.blocks(), Role::default())?,
        replacements: Replacements::new(function, scratch)?,
        hoisted: heapless::Vec::new(),
        graph,
        loops,
    };
    // Inner loops come first, so that a value can go out one level at a time.
    let all = motion.loops.all;
    all.iter()
        .filter(|found| found.depth == 1)
        .for_each(|found| motion.find_homes(function, found));
    for found in all.iter().rev() {
        let is_shallow = |block| motion.loops.depth(block) - found.depth <= MOST_INNER_LEVELS;
        let is_real = found.preheader != Block::ENTRY || !function.entry_is_virtual();
        if found.preheader != Block::NONE && is_real && found.blocks().all(is_shallow) {
            motion.hoist_from(function, found);
        }
    }
    motion.replacements.apply_everywhere(function);
    Ok(())
}

impl Motion<'_> {
    fn find_homes(&mut self, function: &Function, outermost: &Loop) {
        for block in outermost.blocks() {
            for id in function.instructions(block) {
                for result in function.def_slots(&function[id]) {
                    if let Some(value) = self.values.get_mut(result.index()) {
                        value.home = block;
                    }
                }
            }
        }
    }

    fn hoist_from(&mut self, function: &mut Function, found: &Loop) {
        let mut survey = self.survey(function, found);
        self.hoisted.clear();
        self.roles[found.header.index()].entered = true;
        // Blocks that every round runs have the first claim on registers.
        for conditional in [false, true] {
            let mut farthest_jump = found.header;
            for block in found.blocks() {
                let role = self.roles[block.index()];
                if !role.goes_round || !role.entered {
                    continue;
                }
                if (farthest_jump > block) == conditional
                    && self.loops.depth(block) == found.depth
                    && !function.blocks[block.index()].cold
                {
                    let reserve = if conditional { RESERVE_IF_CONDITIONAL } else { 0 };
                    self.hoist_block(function, found, block, reserve, &mut survey);
                }
                for &to in self.graph.successors(block).iter().filter(|&&to| found.contains(to)) {
                    self.roles[to.index()].entered = true;
                    if self.roles[to.index()].goes_round {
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
        let mut may_load = block == found.header && !survey.writes_memory;
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            may_load &= !row.has(flag::BRANCHES);
            if only_computes(row, inst)
                && self.reads_invariants(function, found, inst, survey)
                && row.implicit_defs == 0
                && (!row.has(flag::LOADS) || inst.is(Mark::INVARIANT) || may_load)
            {
                self.try_hoist(function, found, id, reserve, survey);
            }
        }
    }

    fn reads_invariants(
        &self,
        function: &Function,
        found: &Loop,
        inst: &Inst,
        survey: &Survey,
    ) -> bool {
        let varies = |&read: &Reg| {
            let value = self.values.get(self.replacements.resolve(read).index());
            value.is_some_and(|value| found.contains(value.home))
        };
        !function.use_slots(inst).iter().any(varies)
            && (function.units_read(inst) - survey.steady_units).is_empty()
    }

    fn try_hoist(
        &mut self,
        function: &mut Function,
        found: &Loop,
        id: InstId,
        reserve: i32,
        survey: &mut Survey,
    ) {
        self.replacements.apply(function, id);
        let inst = function[id];
        let Value { counted_in, reads, .. } = self.values[inst.slots[0].index()];
        // Where the value only feeds a copy, hoisting it would just leave the copy in its place.
        if counted_in != found.header || reads == 0 {
            return;
        }
        let is_alike = |&other: &InstId| compute_alike(function, &function[other], &inst);
        let twin = self.hoisted.iter().copied().find(is_alike);
        let holder = twin.map_or(inst.slots[0], |twin| function[twin].slots[0]);

        let mut room = survey.room;
        for &read in function.use_slots(&inst) {
            if self.values.get(read.index()).is_some_and(|value| value.reads == 1) {
                let (bank, units) = demand(function, read);
                room[bank] += units;
            }
        }
        if twin.is_none() || self.values[holder.index()].reads == 0 {
            let (bank, units) = demand(function, holder);
            room[bank] -= units;
            if room[bank] < reserve && room[bank] < survey.room[bank] {
                return;
            }
        }
        if twin.is_some() {
            let value = &mut self.values[holder.index()];
            value.reads = value.reads.saturating_add(reads);
            self.replacements.replace(function, id, holder);
        } else if self.hoisted.push(id).is_ok() {
            self.values[holder.index()].home = found.preheader;
            function.move_before(id, function.first_terminator(found.preheader));
        } else {
            return;
        }
        survey.room = room;
        for read in function.use_slots(&inst) {
            if let Some(value) = self.values.get_mut(read.index())
                && value.reads != u8::MAX
            {
                value.reads = value.reads.saturating_sub(1);
            }
        }
    }
}
