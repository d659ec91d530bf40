//! A guess at how often each block runs.

use crate::analysis::{Graph, Loops};
use crate::arena::{Arena, Exhausted};
use crate::ir::{Block, Function, Mark, Place, flag};

pub const UNREACHABLE: u8 = 0;
pub const COLD: u8 = 1;
/// Outside every loop. Each loop around a block adds one, up to [`HOTTEST`].
pub const WARM: u8 = 2;
pub const HOTTEST: u8 = 7;

pub fn estimate<'a>(
    function: &Function,
    graph: &Graph,
    arena: &mut Arena<'a>,
) -> Result<&'a [u8], Exhausted> {
    let heat = arena.slice(graph.blocks(), UNREACHABLE)?;
    let mut scratch = arena.scope();
    let rare = scratch.slice(graph.blocks(), false)?;
    for block in function.block_ids().rev() {
        let (last, successors) = (&function[function.last(block)], graph.successors(block));
        let ends_in_trap = function.is_terminator(last) && last.is(Mark::TRAPS);
        let only_leads_on = !successors.is_empty() && !leaves_region(function, block);
        rare[block.index()] = function.blocks[block.index()].cold
            || ((ends_in_trap || only_leads_on) && successors.iter().all(|to| rare[to.index()]));
    }
    spread_from_entries(function, graph, rare, heat, &mut scratch.scope())?;
    if function.optimising {
        add_loop_depths(function, graph, heat, &mut scratch)?;
    }
    Ok(heat)
}

fn leaves_region(function: &Function, block: Block) -> bool {
    let last = &function[function.last(block)];
    let row = function.row(last.opcode);
    row.has(flag::RETURNS) || (row.has(flag::PLACE) && matches!(last.place(), Place::Label(_)))
}

/// A block is warm if some path reaches it without passing a rare one.
fn spread_from_entries(
    function: &Function,
    graph: &Graph,
    rare: &[bool],
    heat: &mut [u8],
    scratch: &mut Arena,
) -> Result<(), Exhausted> {
    // A block is pushed each time that it gets warmer, which is at most twice.
    let mut pending = scratch.list(2 * graph.blocks())?;
    for block in function.block_ids() {
        let data = &function.blocks[block.index()];
        if block == Block::ENTRY || data.label.is_some() {
            heat[block.index()] = if data.cold && block != Block::ENTRY { COLD } else { WARM };
            pending.push(block)?;
        }
    }
    while let Some(block) = pending.pop() {
        for &to in graph.successors(block) {
            // Where there is no choice, going on is as common as having come here.
            let is_rare = rare[to.index()] && !rare[block.index()];
            let reached = if is_rare { COLD } else { heat[block.index()] };
            if reached > heat[to.index()] {
                heat[to.index()] = reached;
                pending.push(to)?;
            }
        }
    }
    Ok(())
}

/// A block within a loop's range only counts as inside if it can go round again.
fn add_loop_depths(
    function: &Function,
    graph: &Graph,
    heat: &mut [u8],
    scratch: &mut Arena,
) -> Result<(), Exhausted> {
    let loops = Loops::new(graph, scratch)?;
    if loops.all.is_empty() {
        return Ok(());
    }
    for block in function.block_ids().rev() {
        if heat[block.index()] != WARM {
            continue;
        }
        for &to in graph.successors(block) {
            let mut common = loops.around(block);
            while let Some(inner) = common.filter(|inner| !inner.contains(to)) {
                common = loops.parent(inner);
            }
            let shared = WARM + common.map_or(0, |found| found.depth).min(HOTTEST - WARM);
            let onward = if to > block { shared.min(heat[to.index()]) } else { shared };
            heat[block.index()] = heat[block.index()].max(onward);
        }
    }
    Ok(())
}
