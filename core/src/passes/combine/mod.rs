//! Combining: folds constants, simplifies, and drops bounds checks that cannot fail.
//!
//! Requires:   SSA.
//! Guarantees: the same results, memory and trap codes, on the same blocks and edges. What
//!             becomes unused is left for the selector to delete.
//! Memory:     12 bytes a virtual register, 6 an instruction, and the dominator tree.
//!
//! One walk down the dominator tree. What a branch or a check proves holds for the blocks that it
//! dominates, and is forgotten on leaving them.

mod checks;
mod compares;
mod division;
mod facts;
mod flow;
mod range;
mod rules;

use super::rewriter::Rewriter;
use crate::analysis::{Dominators, Graph, Shape};
use crate::arena::{Arena, List};
use crate::error::Failure;
use crate::ir::generic::{self, *};
use crate::ir::{Block, Function, Inst, InstId, Mark, Opcode, Reg, flag};
use checks::Check;
use facts::{Facts, Link};
use flow::Refinement;

struct Combiner<'r, 'f, 'a> {
    out: Rewriter<'r, 'f>,
    graph: Graph<'a>,
    dominators: Dominators<'a>,
    block: Block,
    /// For each register that was there at the start.
    facts: &'a mut [Facts],
    /// These two are stacks, with the innermost dominator's rows on top.
    checks: List<'a, Check>,
    refinements: List<'a, Refinement>,
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    let graph = shape.graph;
    let checks = if function.sandbox.is_some() { function.instruction_rows() / 3 + 4 } else { 0 };
    let mut combiner = Combiner {
        dominators: Dominators::new(&graph, scratch)?,
        graph,
        block: Block::ENTRY,
        facts: scratch.slice(function.registers.len(), Facts::UNKNOWN)?,
        checks: scratch.list(checks)?,
        refinements: scratch.list(function.blocks.len())?,
        out: Rewriter::new(function),
    };
    for &block in combiner.dominators.preorder() {
        combiner.enter(block);
        let mut cursor = combiner.out.function.forward(block);
        while let Some(id) = cursor.next(combiner.out.function) {
            combiner.visit(id);
        }
    }
    combiner.resolve_the_rest();
    Ok(())
}

impl Combiner<'_, '_, '_> {
    #[inline(always)]
    fn visit(&mut self, id: InstId) {
        self.resolve_uses(id);
        let inst = self.out.function[id];
        self.out.start(id);
        let value = match inst.opcode {
            G_CONSTANT => {
                if self.block == Block::ENTRY {
                    self.out.remember(&inst);
                }
                return self.learn(inst.slots[0], Facts::constant(&inst));
            }
            PHI => self.phi(&inst),
            COPY => self.copy(&inst),
            G_CHECKED_ADDRESS => self.checked_address(&inst),
            G_BRCOND => return self.branch(id, &inst),
            opcode if (G_LOAD.0..=G_STORE32.0).contains(&opcode.0) => {
                return self.access(id, &inst);
            }
            opcode if (G_ADD.0..G_LOAD.0).contains(&opcode.0) => self.operation(id, inst),
            _ => None,
        };
        if let Some(value) = value {
            self.replace(id, inst.slots[0], value);
        }
    }

    #[inline(always)]
    fn resolve_uses(&mut self, id: InstId) {
        let facts = &*self.facts;
        self.out.function.change_uses(id, |register| {
            if let Some(row) = facts.get(register.index())
                && let Some(replacement) = row.link.replacement()
            {
                *register = replacement.with_part(register.part());
            }
        });
    }

    /// The walk saw neither the inputs that reach phis from below, nor unreachable blocks.
    fn resolve_the_rest(&mut self) {
        for block in self.out.function.block_ids() {
            let is_reachable = self.dominators.is_reachable(block);
            let mut cursor = self.out.function.forward(block);
            while let Some(id) = cursor.next(self.out.function)
                && (!is_reachable || self.out.function[id].opcode == PHI)
            {
                self.resolve_uses(id);
            }
        }
    }

    fn resolve(&self, register: Reg) -> Reg {
        let row = self.facts.get(register.index());
        row.and_then(|row| row.link.replacement()).unwrap_or(register)
    }

    /// Whether everything asked of the rewriter was written. If not, the old instruction stays.
    fn succeeded(&mut self) -> bool {
        let succeeded = self.out.forgive();
        self.out.function.did_less |= !succeeded;
        succeeded
    }

    /// Deletes the instruction that defines `result`, whose readers get `value`.
    #[inline(never)]
    fn replace(&mut self, id: InstId, result: Reg, value: Reg) {
        if !self.succeeded() {
            return;
        }
        if !self.out.rename(value, result) {
            match self.facts.get_mut(result.index()) {
                Some(row) if value.is_whole_virtual() => row.link = Link::replaced_by(value),
                _ => return self.out.function.replace(id, Inst::new(COPY, [result, value], 0)),
            }
        }
        self.out.function.remove(id);
    }

    fn copy(&self, inst: &Inst) -> Option<Reg> {
        let registers = &self.out.function.registers;
        let [to, from, ..] = inst.slots;
        let (to_row, from_row) = (registers.get(to.index())?, registers.get(from.index())?);
        let is_plain = to.is_whole_virtual() && from.is_whole_virtual();
        let is_alike =
            to_row.kind.machine() == from_row.kind.machine() && to_row.class == from_row.class;
        (is_plain && is_alike).then_some(from)
    }

    /// The definition of a register, if it has this opcode and reads nothing that can change.
    #[inline(never)]
    fn inner(&self, register: Reg, opcode: Opcode) -> Option<Inst> {
        let inst = self.out.function.definition(register).filter(|inst| inst.opcode == opcode)?;
        let is_binary = generic::ROWS[opcode.index()].registers > 2;
        (inst.slots[1].is_virtual() && (!is_binary || inst.slots[2].is_virtual())).then_some(*inst)
    }

    /// The same for an operation with a constant on the right: its left side, and that constant.
    #[inline(never)]
    fn inner_with_constant(&self, register: Reg, opcode: Opcode) -> Option<(Reg, i64)> {
        let function = &*self.out.function;
        let inst = function.definition(register).filter(|inst| inst.opcode == opcode)?;
        let constant = function.constant_value(inst.slots[2])?;
        inst.slots[1].is_virtual().then_some((inst.slots[1], constant))
    }

    fn branch(&mut self, id: InstId, inst: &Inst) {
        let condition = self.condition(inst.slots[0]);
        if inst.is(Mark::TRAPS) && self.out.value(condition) == Some(0) {
            self.out.function.remove(id);
        } else {
            self.out.function[id].slots[0] = condition;
        }
    }

    fn access(&mut self, id: InstId, inst: &Inst) {
        let [value, address, alignment, _] = inst.slots;
        let row = self.out.function.row(inst.opcode);
        if self.out.function.target.strict_alignment {
            let bits = 1 << self.facts(address).zeros.min(3) | inst.immediate;
            let known = bits & bits.wrapping_neg();
            let bytes = self.out.function.access_bytes(inst);
            self.out.function[id].slots[2] = Reg(alignment.0.max((known as u32).min(bytes) as u16));
        }
        if row.has(flag::LOADS) {
            self.learn(value, Facts::loaded(inst.opcode));
        } else if row.access_bytes != 0
            && let Some((unmasked, mask)) = self.inner_with_constant(value, G_AND)
            && (mask as u32).trailing_ones() >= 8 * u32::from(row.access_bytes)
        {
            self.out.function[id].slots[0] = unmasked;
        }
    }
}
