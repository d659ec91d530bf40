//! A loop with those inside it, and what is known of the region around them.

use crate::analysis::{Dominators, Graph, Loop, Loops};
use crate::arena::{Arena, Exhausted, Table};
use crate::ir::generic::{G_CHECKED_ADDRESS, PHI};
use crate::ir::{Block, Function, Inst, Kind, Reg, flag};
use crate::passes::values::for_each_result;

/// A nest that spans more blocks is not copied, so it is not looked at either.
const MOST_BLOCKS: usize = 64;

/// Whether a block from `first` on heads a loop that is not cold.
pub fn has_loop(function: &Function, first: Block) -> bool {
    let later = function.block_ids().skip(first.index());
    later.filter(|&block| !function.blocks[block].cold).any(|block| {
        let mut goes_back = false;
        function.for_each_successor(block, &mut |next| goes_back |= first <= next && next <= block);
        goes_back
    })
}

pub struct Survey<'a> {
    pub graph: Graph<'a>,
    pub loops: Loops<'a>,
    pub dominators: Dominators<'a>,
    /// The block that defines each register.
    homes: &'a Table<Block>,
    /// About how many rows the region will come to.
    pub rows: usize,
}

/// About how many rows an instruction is once it is lowered.
#[inline(always)]
fn rows_of(function: &Function, inst: &Inst, has_pairs: bool) -> usize {
    let row = function.row(inst.opcode);
    let is_pair = |slot: u8| {
        let facts = function.registers.get(inst.slots[usize::from(slot)].index());
        slot < row.registers && facts.is_some_and(|it| matches!(it.kind, Kind::I64 | Kind::F64))
    };
    let rows = match inst.opcode {
        G_CHECKED_ADDRESS => 3,
        _ if !row.has(flag::LIST) || row.has(flag::BRANCHES) => 1,
        opcode => usize::from(opcode != PHI) + inst.list_range().len(),
    };
    rows << usize::from(has_pairs && (is_pair(0) || is_pair(1)))
}

impl<'a> Survey<'a> {
    #[inline(never)]
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let graph = Graph::new(function, arena)?;
        let homes = arena.table(function.registers.len(), Block::NONE)?;
        let (mut rows, has_pairs) = (function.blocks.len(), function.target.pointer_bytes() == 4);
        for block in function.block_ids() {
            for inst in function.instructions(block).map(|id| &function[id]) {
                rows += rows_of(function, inst, has_pairs);
                for_each_result(function, inst, |result| homes[result] = block);
            }
        }
        let (loops, dominators) = (Loops::new(&graph, arena)?, Dominators::new(&graph, arena)?);
        Ok(Self { graph, loops, dominators, homes, rows })
    }

    /// `NONE` for a register that is newer than the survey.
    pub fn home(&self, register: Reg) -> Block {
        self.homes.get(register.index()).copied().unwrap_or(Block::NONE)
    }

    /// Whether a register is defined before a loop, and so has one value throughout.
    pub fn is_invariant(&self, register: Reg, within: &Loop) -> bool {
        register.is_whole_virtual() && !within.contains(self.home(register))
    }

    /// The loop that a block is the header of, if it is entered and goes round in one way each.
    pub fn simple_loop(&self, header: Block) -> Option<&'a Loop> {
        let found = self.loops.around(header).filter(|found| found.header == header)?;
        (found.preheader != Block::NONE && self.graph.predecessors(header).len() == 2)
            .then_some(found)
    }

    /// The only block that goes back to the header of a simple loop.
    pub fn latch(&self, simple: &Loop) -> Block {
        self.graph.predecessors(simple.header).last().copied().unwrap_or(simple.last)
    }
}

pub struct Nest<'a> {
    pub survey: &'a Survey<'a>,
    pub root: &'a Loop,
    /// From the header on, whether each block can lead to another round. The others only leave.
    goes_round: &'a Table<bool>,
    pub rows: usize,
}

impl<'a> Nest<'a> {
    #[inline(never)]
    pub fn new<'s: 'a>(
        function: &Function,
        survey: &'a Survey<'a>,
        root: &'a Loop,
        arena: &mut Arena<'s>,
    ) -> Result<Option<Self>, Exhausted> {
        let length = root.blocks().count();
        if root.preheader == Block::NONE
            || (root.preheader == Block::ENTRY && function.entry_is_virtual())
            || length > MOST_BLOCKS
            || function.blocks[root.header].cold
            || !survey.dominators.is_reachable(root.header)
            || root.blocks().any(|block| function.blocks[block].label.is_some())
        {
            return Ok(None);
        }
        let goes_round = arena.table(length, false)?;
        let mut waiting = heapless::Vec::<Block, MOST_BLOCKS>::new();
        goes_round[0] = true;
        let mut next = Some(root.header);
        while let Some(block) = next {
            for &earlier in survey.graph.predecessors(block).iter().filter(|&&it| root.contains(it))
            {
                if !core::mem::replace(&mut goes_round[earlier.index() - root.header.index()], true)
                {
                    waiting.push(earlier).or(Err(Exhausted))?;
                }
            }
            next = waiting.pop();
        }
        let mut nest = Self { survey, root, goes_round, rows: 0 };
        let all = nest.blocks().flat_map(|block| function.instructions(block));
        nest.rows = all
            .map(|id| rows_of(function, &function[id], function.target.pointer_bytes() == 4))
            .sum::<usize>()
            + nest.blocks().count();
        Ok(Some(nest))
    }

    pub fn contains(&self, block: Block) -> bool {
        self.goes_round.get(block.index().wrapping_sub(self.root.header.index())) == Some(&true)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.root.blocks().filter(|&block| self.contains(block))
    }

    /// The loops of the nest around one of its blocks, from the innermost to the root.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = &'a Loop> {
        let loops = &self.survey.loops;
        let all = core::iter::successors(loops.around(block), |inner| loops.parent(inner));
        all.take_while(|found| found.header >= self.root.header)
    }

    /// Whether every round of the root makes a call, beside which its checks hardly count.
    pub fn always_calls(&self, function: &Function) -> bool {
        let calls = |block| {
            function
                .instructions(block)
                .any(|id| function.row(function[id].opcode).has(flag::CALLS))
        };
        let latch = self.survey.latch(self.root);
        self.blocks().any(|block| self.survey.dominators.dominates(block, latch) && calls(block))
    }

    pub fn is_innermost(&self, found: &Loop) -> bool {
        found.blocks().all(|block| {
            !self.contains(block)
                || self.survey.loops.around(block).is_some_and(|it| it.header == found.header)
        })
    }
}
