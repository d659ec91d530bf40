//! Register allocation.
//!
//! Requires:   no phis; a class for every virtual register in use.
//! Guarantees: physical registers only, renamable where they were virtual. Values that share no
//!             slot share spill slots; cheap definitions are repeated instead of spilled.
//! Memory:     the graph and the loops; 12 bytes a virtual register, 8 a segment, and 5 a slot for
//!             each bank in use.
//!
//! Intervals take registers in order of merit, and never give them back to a later one. Those that
//! find none are first split around the loops that use them. What still has none lives in the
//! frame, and between its uses in whichever register is free, for as long as that stays free.
//! The fast allocator skips the order and the splitting, and gives registers only within blocks.

mod assign;
mod occupancy;
mod operands;
mod rewrite;
mod slots;
mod split;
mod survey;

use crate::analysis::{Detail, Graph, Intervals, Loops};
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::{Function, Reg, Units};
use occupancy::Occupancy;

/// What the allocator knows of a virtual register.
#[derive(Clone, Copy)]
struct Candidate {
    /// Its register. For a spilled one, the register that last held it.
    assigned: Reg,
    /// A register that it is copied to or from. Once spilled, its slot's offset in words.
    hint: Reg,
    /// Its uses and definitions, weighted by their loop depth.
    weight: u16,
    /// How hot its hottest use is, and the hint's copy.
    heat: u8,
    hint_heat: u8,
    flags: u8,
    /// Its place in the order: the lower, the earlier.
    rank: u8,
}

const DEFINED: u8 = 1;
/// It has one definition, which can be repeated.
const CHEAP: u8 = 2;
const SPILLED: u8 = 4;
const NAMED: u8 = 8;

struct Allocator<'a, 'f> {
    function: &'a mut Function<'f>,
    graph: Graph<'a>,
    intervals: Intervals<'a>,
    candidates: &'a mut [Candidate],
    /// For the general bank and the second.
    occupancy: [Occupancy<'a>; 2],
    /// The registers that have intervals, in the order in which they chose.
    order: &'a mut [Reg],
    /// The registers that have been given out, and so are saved anyway if they need to be.
    paid: Units,
    any_spilled: bool,
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if !allocate(function, &mut scratch.scope(), Detail::Extents, true)? {
        allocate(function, scratch, Detail::Extents, false)?;
    }
    Ok(())
}

pub fn run_fast(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    allocate(function, scratch, Detail::WithinBlocks, false).map(drop)
}

/// Gives `false` if it split intervals instead, and must run again.
fn allocate(
    function: &mut Function,
    scratch: &mut Arena,
    detail: Detail,
    may_split: bool,
) -> Result<bool, Failure> {
    let scratch = &mut scratch.scope();
    let graph = Graph::new(function, scratch)?;
    let loops = Loops::new(&graph, scratch)?;
    let block_starts = Intervals::number(function, scratch)?;
    let first = scratch.slice(function.registers.len(), Intervals::END)?;
    let intervals = Intervals::new(function, &graph, block_starts, first, detail, scratch)?;
    let blank = Candidate {
        assigned: Reg::NONE,
        hint: Reg::NONE,
        weight: 0,
        heat: 0,
        hint_heat: 0,
        flags: 0,
        rank: 0,
    };
    let candidates = scratch.slice(function.registers.len(), blank)?;
    let occupancy = survey::run(function, &graph, &loops, &intervals, candidates, scratch)?;
    let paid = function.frame.written;
    let mut allocator = Allocator {
        function,
        graph,
        intervals,
        candidates,
        occupancy,
        order: &mut [],
        paid,
        any_spilled: false,
    };
    allocator.order = allocator.rank(detail == Detail::Extents, scratch)?;
    allocator.assign_all();
    if allocator.any_spilled {
        if may_split && allocator.split_around_loops(&loops)? {
            return Ok(false);
        }
        allocator.occupancy.iter_mut().for_each(Occupancy::flatten);
        allocator.make_room_for_spilled()?;
    }
    let spill_area =
        if allocator.any_spilled { allocator.share_slots(scratch)? } else { Reg::NONE };
    allocator.rewrite(spill_area)?;
    Ok(true)
}
