//! Copy propagation on physical registers.
//!
//! Requires:   physical registers only.
//! Guarantees: within a block, a renamable operand reads a copy's source instead of its result,
//!             and a result that is only copied is made in the copy's register. No copy is left
//!             that changes nothing or that nothing reads. An operand that was changed is no
//!             longer renamable. A packet keeps its members and what they write.
//! Memory:     at most 28 bytes a block and 4 an edge, plus 64, whatever the number of copies.
//!             Without that room every register counts as live between blocks. Of the copies in
//!             force, the oldest is forgotten when a seventeenth is made.

mod backward;
mod forward;

use crate::analysis::{Graph, PhysicalLiveness};
use crate::arena::{Arena, Exhausted};
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{Block, ClassId, Function, Inst, InstId, Mark, Reg, Units, flag};

const EVERYTHING: Units = Units([u32::MAX; 3]);

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    let mut needs_liveness = false;
    for block in function.block_ids() {
        let Some(first) = first_copy(function, block) else { continue };
        if forward::run(function, block, first) {
            let mut goes_on = false;
            function.for_each_successor(block, &mut |_| goes_on = true);
            needs_liveness |= goes_on;
            if !goes_on {
                backward::run(function, block, Units::NONE);
            }
        }
    }
    if needs_liveness {
        let liveness = analyse(function, scratch).ok();
        function.did_less |= liveness.is_none();
        for block in function.block_ids() {
            match &liveness {
                Some((graph, _)) if graph.successors(block).is_empty() => {}
                Some((graph, live)) => backward::run(function, block, live.live_out(graph, block)),
                None => backward::run(function, block, EVERYTHING),
            }
        }
    }
    Ok(())
}

fn analyse<'a>(
    function: &Function,
    arena: &mut Arena<'a>,
) -> Result<(Graph<'a>, PhysicalLiveness<'a>), Exhausted> {
    let graph = Graph::new(function, arena)?;
    let liveness = PhysicalLiveness::new(function, &graph, arena)?;
    Ok((graph, liveness))
}

fn first_copy(function: &Function, block: Block) -> Option<InstId> {
    function.instructions(block).find(|&id| is_lone_copy(function, &function[id]))
}

/// Whether an instruction is a copy that is not part of a packet.
#[inline(always)]
fn is_lone_copy(function: &Function, inst: &Inst) -> bool {
    inst.opcode == COPY && !inst.is(Mark::BUNDLED) && !function[inst.previous()].is(Mark::BUNDLED)
}

/// Whether an operand may be changed to this register.
fn can_rename(function: &Function, inst: &Inst, slot: usize, register: Reg) -> bool {
    let row = function.row(inst.opcode);
    let is_tied = row.has(flag::TIED) && (slot == 0 || slot == row.defs.into());
    if is_tied || !function.is_renamable(inst, slot) {
        return false;
    }
    if inst.opcode == COPY {
        // A move between banks is slower, and one into a reserved register may have no encoding.
        let other = inst.slots[1 - slot];
        let stays_simple = [inst.slots[slot], other].map(Reg::bank).contains(&register.bank());
        return stays_simple && !function.reserved.touches(inst.slots[0]);
    }
    row.classes[slot] != ClassId::NONE && function.class(row.classes[slot]).contains(register)
}
