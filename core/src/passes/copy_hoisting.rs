//! Copy hoisting: a copy that every successor makes is made once, in their predecessor.
//!
//! Requires:   selected code on virtual registers, in SSA form or not.
//! Guarantees: the form stays. A copy passes nothing, the predecessor's terminators included, that
//!             reads or writes any part of its result or writes any part of its source. The entry
//!             block gives up no copy, since the caller is one more of its predecessors.
//! Memory:     2 bytes a virtual register, taken before the first edit.

use super::accesses::{WRITES, access, may_be_read};
use super::values::are_interchangeable;
use crate::analysis::Shape;
use crate::arena::{Arena, at};
use crate::edit::Replacements;
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{Block, Form, Function, Inst, InstId, Oddities, linked};

/// How far into a block copies are looked for.
const WINDOW: usize = 16;

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    let graph = &shape.graph;
    let mut replacements = Replacements::new(function, scratch)?;
    // Going backward lets a copy climb through a tree of branches.
    for block in (function.entry_is_virtual().into()..graph.blocks() as u16).rev().map(Block) {
        let successors = graph.successors(block);
        if successors.len() < 2 {
            continue;
        }
        let mut all_can_give = true;
        for (index, &to) in successors.iter().enumerate() {
            let can_give = graph.predecessors(to).len() == 1
                && (to != Block::ENTRY && to != block)
                && function.blocks[to].label.is_none();
            all_can_give &= can_give;
            if can_give
                && (successors.len() == 2 && !is_ssa(function))
                && matches!(graph.successors(to), &[header] if header <= block)
            {
                hoist_back_edge(function, block, to, *at(successors, 1 - index));
            }
        }
        if all_can_give {
            hoist_common(function, block, successors, &mut replacements);
        }
    }
    if is_ssa(function) {
        replacements.apply_everywhere(function);
    }
    Ok(())
}

/// The pipeline runs this pass after phi elimination, so only `opt` gets here earlier.
#[inline(always)]
fn is_ssa(function: &Function) -> bool {
    linked::TEXT && function.form == Form::Selected
}

/// The next copy that could leave its block. The allocators are quicker while no physical register
/// is live across an edge, so none is made so.
fn find_copy(function: &Function, mut id: InstId, end: InstId) -> Option<InstId> {
    for _ in 0..WINDOW {
        let inst = &function[id];
        if id == end {
            break;
        }
        if inst.opcode == COPY {
            let [result, source, ..] = inst.slots;
            let is_free = result.is_virtual() || !function.reserved.touches(result);
            if (result.is_virtual() && source.is_virtual())
                || (function.may_hold(Oddities::PHYSICAL_ACROSS_BLOCKS) && is_free)
            {
                return Some(id);
            }
        }
        id = inst.next();
    }
    None
}

fn hoist_common(
    function: &mut Function,
    block: Block,
    successors: &[Block],
    replacements: &mut Replacements,
) {
    let first = *at(successors, 0);
    let (mut next, end) = (function.first(first), function.end(first));
    while let Some(id) = find_copy(function, next, end) {
        next = function[id].next();
        let has_twin = |&to: &Block| twin_in(function, to, id).is_some();
        if twin_in(function, first, id) != Some(id)
            || !successors.iter().skip(1).all(has_twin)
            || !passes_terminators(function, block, id)
        {
            continue;
        }
        let result = function[id].result();
        for &to in successors.iter().skip(1) {
            match twin_in(function, to, id) {
                Some(twin) if function[twin].result() == result => function.remove(twin),
                Some(twin) if is_ssa(function) => replacements.replace(function, twin, result),
                _ => {}
            }
        }
        function.move_before(id, function.first_terminator(block));
    }
}

/// If a split back edge holds one copy whose result is dead on the way out, the latch makes it.
/// The loop then ends in one branch to its header.
fn hoist_back_edge(function: &mut Function, latch: Block, edge: Block, exit: Block) {
    let id = function.first(edge);
    let copy = &function[id];
    if copy.opcode == COPY
        && copy.result().is_virtual()
        && copy.next() == function.first_terminator(edge)
        && exit > latch
        && passes_terminators(function, latch, id)
        && !may_be_read(function, function.first(exit), copy.result())
    {
        function.move_before(id, function.first_terminator(latch));
    }
}

/// The first copy in a block that does the same as `model`, if it could stand at the block's start.
fn twin_in(function: &Function, block: Block, model: InstId) -> Option<InstId> {
    let (first, end, model) = (function.first(block), function.end(block), &function[model]);
    let mut id = first;
    for _ in 0..WINDOW {
        let inst = &function[id];
        let (result, other) = (model.result(), inst.result());
        if id == end {
            break;
        }
        // In SSA form each successor has its own name for the result.
        if (inst.opcode, inst.source(), inst.marks) == (COPY, model.source(), model.marks)
            && (other == result
                || (is_ssa(function)
                    && result.is_whole_virtual()
                    && other.is_whole_virtual()
                    && are_interchangeable(function, result, other)))
        {
            return can_pass(function, inst, first, id).then_some(id);
        }
        id = inst.next();
    }
    None
}

fn passes_terminators(function: &Function, block: Block, copy: InstId) -> bool {
    can_pass(function, &function[copy], function.first_terminator(block), function.end(block))
}

/// Whether a copy can be made before a run of instructions instead of after it.
fn can_pass(function: &Function, copy: &Inst, mut id: InstId, end: InstId) -> bool {
    while id != end {
        let other = &function[id];
        if access(function, other, copy.result()) != 0
            || access(function, other, copy.source()) & WRITES != 0
        {
            return false;
        }
        id = other.next();
    }
    true
}
