//! Combining: folds constants, simplifies, and drops bounds checks that cannot fail.
//!
//! Requires:   SSA.
//! Guarantees: the same results, memory and trap codes, on the same blocks and edges. What
//!             becomes unused is left for the selector to delete.
//! Memory:     14 bytes a virtual register, 6 an instruction, and the dominator tree.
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

use crate::analysis::{Dominators, Graph, Shape};
use crate::arena::{Arena, List, Table};
use crate::edit::{Inserter, Replacements};
use crate::error::Failure;
use crate::ir::generic::*;
use crate::ir::{AlignmentHint, Block, Function, Inst, InstId, Opcode, Reg};
use crate::machine::definition::Group;
use checks::Check;
use facts::Facts;
use flow::Refinement;

struct Combiner<'r, 'f, 'a> {
    out: Inserter<'r, 'f>,
    graph: &'a Graph<'a>,
    dominators: Dominators<'a>,
    block: Block,
    /// For each register that was there at the start.
    facts: &'a mut Table<Facts>,
    replacements: Replacements<'a>,
    /// These two are stacks, with the innermost dominator's rows on top.
    checks: List<'a, Check>,
    refinements: List<'a, Refinement>,
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    let graph = &shape.graph;
    let checks = if function.convention().memory.is_some() {
        function.instruction_rows() / 2 + 4
    } else {
        0
    };
    let mut combiner = Combiner {
        dominators: Dominators::new(graph, scratch)?,
        graph,
        block: Block::ENTRY,
        facts: scratch.table(function.registers.len(), Facts::UNKNOWN)?,
        checks: scratch.list(checks)?,
        refinements: scratch.list(function.blocks.len())?,
        replacements: Replacements::new(function, scratch)?,
        out: Inserter::new(function, InstId::NONE),
    };
    for &block in combiner.dominators.preorder() {
        combiner.enter(block);
        combiner.walk(block);
    }
    let Combiner { out, dominators, replacements, .. } = combiner;
    replacements.apply_to_rest(out.function, &|block| dominators.is_reachable(block));
    Ok(())
}

impl Combiner<'_, '_, '_> {
    #[inline(never)]
    fn walk(&mut self, block: Block) {
        let mut next = self.out.function.first(block);
        loop {
            let id = next;
            self.out.start(id);
            let (replacements, inst) = (&self.replacements, &mut self.out.function[id]);
            next = inst.next();
            let (opcode, result) = (inst.opcode, inst.result());
            let value = match opcode {
                _ if opcode.is_in(Group::Operation) => {
                    // Slots that an operation does not use are empty.
                    let [_, a, b, c] = &mut inst.slots;
                    (*a, *b) = (replacements.resolve(*a), replacements.resolve(*b));
                    *c = replacements.resolve(*c);
                    self.operation(id)
                }
                _ if opcode.is_in(Group::Access) => {
                    inst.set_value(replacements.resolve(inst.value()));
                    inst.set_base(replacements.resolve(inst.base()));
                    let inst = inst.detached();
                    self.access(id, &inst);
                    continue;
                }
                BLOCK_END => return,
                G_BR => continue,
                G_BRCOND => {
                    replacements.apply(self.out.function, id);
                    self.branch(id);
                    continue;
                }
                G_CONSTANT => {
                    let facts = Facts::constant(inst);
                    self.learn(result, facts);
                    continue;
                }
                COPY | G_CHECKED_ADDRESS => {
                    inst.set_source(replacements.resolve(inst.source()));
                    let inst = inst.detached();
                    match opcode {
                        COPY => self.copy(result, inst.source()),
                        _ => self.checked_address(&inst),
                    }
                }
                _ => {
                    replacements.apply(self.out.function, id);
                    if opcode == PHI { self.phi(id) } else { None }
                }
            };
            if let Some(value) = value {
                self.replace(id, result, value);
            }
        }
    }

    #[inline(never)]
    fn resolve(&self, register: Reg) -> Reg {
        self.replacements.resolve(register)
    }

    /// Deletes the instruction that defines `result`, whose readers get `value`. If the inserter
    /// could not write everything, the instruction stays.
    #[inline(never)]
    fn replace(&mut self, id: InstId, result: Reg, value: Reg) {
        if !self.out.forgive() {
            self.out.function.did_less = true;
            return;
        }
        // A register without facts would hide a constant from its readers.
        if value.index() >= self.facts.len() {
            if let Some(constant) = self.out.value(value) {
                let inst = Inst::new(G_CONSTANT, [result], 0).with_wide(constant);
                self.learn(result, Facts::constant(&inst));
                return self.out.function.replace(id, inst);
            }
            if self.out.rename(value, result) {
                return self.out.function.remove(id);
            }
        }
        if result.index() < self.facts.len() && value.is_whole_virtual() {
            self.replacements.replace(self.out.function, id, value);
        } else {
            self.out.function.replace(id, Inst::new(COPY, [result, value], 0));
        }
    }

    #[inline(always)]
    fn copy(&self, to: Reg, from: Reg) -> Option<Reg> {
        let registers = &self.out.function.registers;
        let (to_row, from_row) = (registers.get(to.index())?, registers.get(from.index())?);
        let is_plain = to.is_whole_virtual() && from.is_whole_virtual();
        let is_alike =
            to_row.kind.machine() == from_row.kind.machine() && to_row.class == from_row.class;
        (is_plain && is_alike).then_some(from)
    }

    /// The definition of a register, if it has this opcode and reads nothing that can change.
    #[inline(never)]
    fn inner(&self, register: Reg, opcode: Opcode) -> Option<&Inst> {
        let inst = self.out.function.definition(register).filter(|inst| inst.opcode == opcode)?;
        (inst.left().is_virtual() && !inst.right().is_physical()).then_some(inst)
    }

    /// The same for an operation with a constant on the right: its left side, and that constant.
    #[inline(never)]
    fn inner_with_constant(&self, register: Reg, opcode: Opcode) -> Option<(Reg, i64)> {
        let function = &*self.out.function;
        let inst = function.definition(register).filter(|inst| inst.opcode == opcode)?;
        let constant = function.constant_value(inst.right())?;
        inst.left().is_virtual().then_some((inst.left(), constant))
    }

    #[inline(always)]
    fn access(&mut self, id: InstId, inst: &Inst) {
        if self.out.function.target.strict_alignment {
            self.raise_alignment(id, inst);
        }
        match inst.opcode {
            G_LOAD | G_STORE | G_STORE32 => {}
            G_STORE8 | G_STORE16 => {
                let stored = if inst.opcode == G_STORE8 { 0xff } else { 0xffff };
                if let Some((unmasked, mask)) = self.inner_with_constant(inst.value(), G_AND)
                    && mask as u32 & stored == stored
                {
                    self.out.function[id].set_value(unmasked);
                }
            }
            opcode => self.learn(inst.value(), Facts::loaded(opcode)),
        }
    }

    #[inline(never)]
    fn raise_alignment(&mut self, id: InstId, inst: &Inst) {
        let bits = 1 << self.facts(inst.base()).zeros.min(3) | inst.immediate as u32;
        let known = bits & bits.wrapping_neg();
        if known > inst.alignment() {
            let bytes = self.out.function.access_bytes(inst);
            let inst = &mut self.out.function[id];
            inst.set_alignment(inst.alignment().max(known.min(bytes)));
            if known >= bytes {
                inst.set_hint(AlignmentHint::None);
            }
        }
    }
}
