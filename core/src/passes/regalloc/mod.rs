//! Register allocation.
//!
//! Requires:   no phis; a class for every virtual register in use.
//! Guarantees: physical registers only, renamable where they were virtual. Values that share no
//!             slot share spill slots; cheap definitions are repeated instead of spilled.
//! Memory:     16 bytes a virtual register, 8 a segment, and 5 a slot for each bank in use.
//!
//! Intervals take registers in order of merit. Those that find none are first split around the
//! loops that use them. What still has none lives in the frame, and between its uses in whichever
//! register is free, for as long as that stays free. An interval loses its register only where
//! none is left to load a spilled operand into.

mod assign;
mod occupancy;
mod operands;
mod rewrite;
mod slots;
mod split;
mod survey;

use crate::analysis::{Detail, Graph, Intervals, Life, Shape};
use crate::arena::{Arena, Table};
use crate::error::Failure;
use crate::ir::{Function, Inst, Oddities, Reg};
use occupancy::Occupancy;

/// What one operand adds to a weight outside loops. A cold block counts half as much, and each of
/// up to three loops eight times as much.
const STRAIGHT_LINE: u16 = 2;

/// What the allocator knows of a virtual register, beside its [`Life`].
#[derive(Clone, Copy)]
#[repr(align(4))]
struct Candidate {
    /// Its register. For a spilled one, the register that last held it.
    assigned: Reg,
    /// A register that it is copied to or from.
    hint: Reg,
    /// Until it has chosen, the next of its rank. Afterwards, the one that chose before it. The
    /// survey borrows it for the first slot of the hint's block.
    next: Reg,
    hint_merit: u8,
    flags: u8,
}

impl Candidate {
    /// Where a spilled one lies in the spill area. It takes the place of the hint, which is spent.
    fn slot_offset_words(&self) -> u16 {
        self.hint.0
    }

    fn set_slot_offset_words(&mut self, words: u16) {
        self.hint = Reg(words);
    }
}

/// It has one definition, which can be repeated.
const CHEAP: u8 = 1;
const SPILLED: u8 = 2;
/// It covers no more gaps than one of the occupancy's runs.
const BRIEF: u8 = 4;

struct Allocator<'a, 'f> {
    function: &'a mut Function<'f>,
    graph: &'a Graph<'a>,
    intervals: Intervals<'a>,
    candidates: &'a mut Table<Candidate>,
    /// For the general bank and the second, as is the next.
    occupancy: [Occupancy<'a>; 2],
    /// The units that must be saved if they are used, and are not used yet.
    unpaid: [u32; 2],
    last_to_choose: Reg,
    any_spilled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    Weighing,
    /// If that leaves values without a register, it splits them and gives up.
    Splitting,
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    if !allocate(function, shape, Effort::Splitting, scratch)? {
        allocate(function, shape, Effort::Weighing, scratch)?;
    }
    Ok(())
}

/// Gives `false` if it split intervals, and must run again.
#[inline(never)]
fn allocate(
    function: &mut Function,
    Shape { graph, loops }: &Shape,
    effort: Effort,
    scratch: &mut Arena,
) -> Result<bool, Failure> {
    let scratch = &mut scratch.scope();
    let blocks = Intervals::number(function, scratch)?;
    for ((block, data), start) in
        function.block_ids().zip(function.blocks.iter()).zip(blocks.iter_mut())
    {
        start.frequency = if data.cold {
            STRAIGHT_LINE / 2
        } else {
            STRAIGHT_LINE << (3 * loops.depth(block).min(3))
        };
    }
    let lives = scratch.table(function.registers.len(), Life::WANTED)?;
    let (none, slots) = (Reg::NONE, blocks.last().map_or(0, |end| end.slot.into()));
    let blank = Candidate { assigned: none, hint: none, next: none, hint_merit: 0, flags: 0 };
    let candidates = scratch.table(function.registers.len(), blank)?;
    let mut occupancy = survey::empty_banks(function, slots, scratch)?;
    let survey = &mut |inst: &Inst, slot: u16, block| {
        survey::note(function, candidates, &mut occupancy, inst, slot.into(), block);
    };
    let intervals =
        Intervals::new(function, graph, blocks, lives, Detail::Extents, survey, scratch)?;
    function.step();
    if function.may_hold(Oddities::PHYSICAL_ACROSS_BLOCKS) {
        survey::note_live_outs(function, graph, blocks, &mut occupancy, &mut scratch.scope())?;
    }
    let [general, second, _] = (function.target.saved - function.frame.written).0;
    let mut allocator = Allocator {
        function,
        graph,
        intervals,
        candidates,
        occupancy,
        unpaid: [general, second],
        last_to_choose: Reg::NONE,
        any_spilled: false,
    };
    allocator.assign_all(&mut scratch.scope())?;
    let mut spill_area = Reg::NONE;
    if allocator.any_spilled {
        allocator.function.step();
        if effort == Effort::Splitting && allocator.split_around_loops(loops)? {
            return Ok(false);
        }
        allocator.make_room_for_spilled()?;
        spill_area = allocator.share_slots(scratch)?;
        allocator.function.step();
    }
    allocator.rewrite(spill_area, scratch)?;
    function.registers.clear();
    Ok(true)
}
