//! Copy hoisting: a copy that every successor makes is made once, in their predecessor.
//!
//! Requires:   selected code on virtual registers, in SSA form or not.
//! Guarantees: the form stays. A copy passes nothing, the predecessor's terminators included, that
//!             reads or writes any part of its result or writes any part of its source. The entry
//!             block gives up no copy, since the caller is one more of its predecessors.
//! Memory:     6 bytes a virtual register, 9 a block and 4 an edge, all taken before the first edit.

mod back_edges;

use super::values::{Replacements, are_interchangeable};
use crate::analysis::Graph;
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, Form, Function, Inst, InstId, Reg};
use back_edges::BackEdges;

/// How far into a block copies are looked for.
const WINDOW: usize = 32;

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if function.blocks.len() < 3 {
        return Ok(());
    }
    let graph = Graph::new(function, scratch)?;
    let is_ssa = function.form == Form::Selected;
    let mut replacements = if is_ssa { Some(Replacements::new(function, scratch)?) } else { None };
    let mut back_edges = if is_ssa { None } else { Some(BackEdges::new(function, scratch)?) };
    // Going backward lets a copy climb through a tree of branches.
    for block in function.block_ids().rev() {
        let successors = graph.successors(block);
        if successors.len() < 2 || (block == Block::ENTRY && function.entry_is_virtual()) {
            continue;
        }
        if successors.iter().all(|&to| is_private(function, &graph, to) && to != block) {
            hoist_common(function, block, successors, replacements.as_mut());
        }
        if let Some(back_edges) = &mut back_edges {
            back_edges.hoist(function, &graph, block);
        }
    }
    if let Some(replacements) = replacements {
        replacements.apply_everywhere(function);
    }
    Ok(())
}

/// Whether there is only one way into a block.
fn is_private(function: &Function, graph: &Graph, block: Block) -> bool {
    graph.predecessors(block).len() == 1
        && block != Block::ENTRY
        && function.blocks[block.index()].label.is_none()
}

fn hoist_common(
    function: &mut Function,
    block: Block,
    successors: &[Block],
    mut replacements: Option<&mut Replacements>,
) {
    let mut cursor = function.forward(successors[0]);
    for _ in 0..WINDOW {
        let Some(id) = cursor.next(function) else { return };
        if function[id].opcode != COPY || !is_movable(function, &function[id]) {
            continue;
        }
        let copy = function[id];
        let twin = |function: &Function, to| twin_in(function, to, &copy);
        if twin(function, successors[0]) != Some(id)
            || !successors[1..].iter().all(|&to| twin(function, to).is_some())
            || !passes_terminators(function, block, &copy)
        {
            continue;
        }
        for &to in &successors[1..] {
            match (twin(function, to), &mut replacements) {
                (Some(twin), Some(replacements)) if copy.slots[0].is_virtual() => {
                    replacements.replace(function, twin, copy.slots[0]);
                }
                (Some(twin), _) => function.remove(twin),
                (None, _) => {}
            }
        }
        function.move_before(id, function.first_terminator(block));
    }
}

/// The allocators are quicker while no physical register is live across an edge.
fn is_movable(function: &Function, copy: &Inst) -> bool {
    let result = copy.slots[0];
    result.is_virtual() || (function.physical_across_blocks && !function.reserved.touches(result))
}

/// The first copy in a block that does the same as `copy`, if it could stand at the block's start.
fn twin_in(function: &Function, block: Block, copy: &Inst) -> Option<InstId> {
    let [result, source, ..] = copy.slots;
    // In SSA form each successor has its own name for the result.
    let is_result = |other: Reg| {
        other == result
            || (function.form == Form::Selected
                && result.is_whole_virtual()
                && other.is_whole_virtual()
                && are_interchangeable(function, result, other))
    };
    let is_twin = |&id: &InstId| {
        let inst = &function[id];
        inst.opcode == COPY
            && inst.slots[1] == source
            && inst.marks == copy.marks
            && is_result(inst.slots[0])
    };
    let twin = function.instructions(block).take(WINDOW).find(is_twin)?;
    let mut earlier = function.instructions(block).take_while(|&id| id != twin);
    earlier.all(|id| can_pass(function, &function[twin], &function[id])).then_some(twin)
}

fn passes_terminators(function: &Function, block: Block, copy: &Inst) -> bool {
    let mut cursor = function.forward(block);
    cursor.pending = function.first_terminator(block);
    core::iter::from_fn(|| cursor.next(function)).all(|id| can_pass(function, copy, &function[id]))
}

/// Whether a copy can be made before another instruction instead of after it.
fn can_pass(function: &Function, copy: &Inst, other: &Inst) -> bool {
    let [result, source, ..] = copy.slots;
    let writes = |register: Reg| {
        if register.is_physical() {
            return function.units_changed(other).touches(register);
        }
        function.defs(other).any(|written| written.index() == register.index())
    };
    let reads_result = if result.is_physical() {
        function.units_read(other).touches(result)
    } else {
        other.opcode != PHI && function.uses(other).any(|read| read.index() == result.index())
    };
    !reads_result && !writes(result) && !writes(source)
}
