//! The copies of a split back edge move into the latch, if the way out of the loop does not mind.
//!
//! The loop then ends in one branch to its header, for the price of making the copies once more.

use super::{is_private, passes_terminators};
use crate::analysis::Graph;
use crate::arena::{Arena, Exhausted, List};
use crate::ir::generic::COPY;
use crate::ir::{Block, Function, InstId, Reg};

const MOST_COPIES: usize = 2;
/// Blocks and instructions that all searches together may visit, for each instruction.
const STEPS_PER_INSTRUCTION: usize = 4;

pub struct BackEdges<'a> {
    /// The first and last block that name each register, found when they are first needed.
    spans: &'a mut [(Block, Block)],
    has_spans: bool,
    /// The search that last reached each block.
    reached: &'a mut [u16],
    search: u16,
    pending: List<'a, Block>,
    steps_left: usize,
}

impl<'a> BackEdges<'a> {
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        Ok(Self {
            spans: arena.slice(function.registers.len(), (Block::NONE, Block::ENTRY))?,
            has_spans: false,
            reached: arena.slice(function.blocks.len(), 0)?,
            search: 0,
            pending: arena.list(function.blocks.len())?,
            steps_left: STEPS_PER_INSTRUCTION * function.instruction_rows(),
        })
    }

    pub fn hoist(&mut self, function: &mut Function, graph: &Graph, latch: Block) {
        let &[one, other] = graph.successors(latch) else { return };
        for (edge, exit) in [(one, other), (other, one)] {
            if !matches!(graph.successors(edge), &[header] if header <= latch && header < exit)
                || exit <= latch
                || !is_private(function, graph, edge)
            {
                continue;
            }
            let jump = function.first_terminator(edge);
            let mut body = function.instructions(edge).take_while(|&id| id != jump).enumerate();
            let is_free = |(count, id): (usize, InstId)| {
                let copy = &function[id];
                count < MOST_COPIES
                    && copy.opcode == COPY
                    && copy.slots[0].is_virtual()
                    && passes_terminators(function, latch, copy)
                    && !self.may_be_live(function, graph, exit, copy.slots[0])
            };
            let is_wholly_free = body.all(is_free);
            drop(body);
            if is_wholly_free {
                while function.first(edge) != jump {
                    function.move_before(function.first(edge), function.first_terminator(latch));
                }
                return;
            }
        }
    }

    /// Whether some path from a block's start may read a register before it is overwritten.
    fn may_be_live(&mut self, function: &Function, graph: &Graph, from: Block, value: Reg) -> bool {
        if !core::mem::replace(&mut self.has_spans, true) {
            self.find_spans(function, graph);
        }
        let (first, last) = self.spans[value.index()];
        self.search += 1;
        self.pending.clear();
        self.reached[from.index()] = self.search;
        let mut next = Some(from);
        while let Some(block) = next {
            let mut is_overwritten = false;
            let mut cursor = function.forward(block);
            while (first..=last).contains(&block)
                && !is_overwritten
                && let Some(id) = cursor.next(function)
            {
                let inst = &function[id];
                if function.uses(inst).any(|read| read.index() == value.index()) {
                    return true;
                }
                is_overwritten = function.def_slots(inst).contains(&value.whole());
                self.steps_left = self.steps_left.saturating_sub(1);
            }
            if self.steps_left == 0 {
                return true;
            }
            self.steps_left -= 1;
            for &to in graph.successors(block).iter().filter(|_| !is_overwritten) {
                if core::mem::replace(&mut self.reached[to.index()], self.search) != self.search
                    && self.pending.push(to).is_err()
                {
                    return true;
                }
            }
            next = self.pending.pop();
        }
        false
    }

    /// A copy may yet move to another block, so its source counts as named everywhere.
    fn find_spans(&mut self, function: &Function, graph: &Graph) {
        for block in function.block_ids() {
            for id in function.instructions(block) {
                let inst = &function[id];
                let may_move = inst.opcode == COPY && is_private(function, graph, block);
                for (slot, register) in function.defs(inst).chain(function.uses(inst)).enumerate() {
                    if let Some((first, last)) = self.spans.get_mut(register.index()) {
                        (*first, *last) = ((*first).min(block), (*last).max(block));
                        // Missing a write is safe, but missing a read is not.
                        if may_move && slot == 1 {
                            (*first, *last) = (Block::ENTRY, Block::NONE);
                        }
                    }
                }
            }
        }
    }
}
