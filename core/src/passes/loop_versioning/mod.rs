//! Loop versioning: one test before a loop stands for its checks of bounds and alignment.
//!
//! Requires:   generic SSA, best after `combine` and `compaction`.
//! Guarantees: the same results, memory and trap codes. A loop runs without a check only if every
//!             address that the check could see, in any round, would pass it. Otherwise a cold copy
//!             of the loop runs as it was written.
//! Memory:     the graph, the loops, the dominator tree, 7 bytes a virtual register and 3 KiB.
//!
//! A memory never shrinks or moves, so the test also holds after a call in the loop.

mod cloning;
mod counts;
mod finals;
mod guard;
mod merging;
mod nest;
mod plan;
mod stepping;
mod sums;

use super::compaction;
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::{Block, Function};
use crate::target::Tuning;
use cloning::Twin;
use nest::{Nest, Survey};
use plan::Plan;

/// Each nest costs a walk over the whole region, so a limit keeps the time linear.
const MOST_NESTS: usize = 48;
/// Tables that are fuller may have no room for another copy.
const CROWDED_PERCENT: usize = 60;

pub fn run(function: &mut Function, tuning: &Tuning, scratch: &mut Arena) -> Result<(), Failure> {
    if function.convention().memory.is_none() {
        return Ok(());
    }
    let mut resume = Block::ENTRY;
    for _ in 0..MOST_NESTS {
        let Some(next) = next_nest(function, tuning, resume, &mut scratch.scope())? else { break };
        compaction::if_fuller_than(CROWDED_PERCENT, function, &mut scratch.scope())?;
        resume = next;
        function.step();
    }
    if resume == Block::ENTRY { Ok(()) } else { compaction::if_fuller_than(0, function, scratch) }
}

/// Rewrites the first nest from `first` on that is worth it. Outer loops are tried first.
/// Gives the first block that may head another.
#[inline(never)]
fn next_nest(
    function: &mut Function,
    tuning: &Tuning,
    first: Block,
    scratch: &mut Arena,
) -> Result<Option<Block>, Failure> {
    if !nest::has_loop(function, first) {
        return Ok(None);
    }
    let survey = Survey::new(function, scratch)?;
    for root in survey.loops.all.iter().filter(|root| root.header >= first) {
        let scratch = &mut scratch.scope();
        let Some(nest) = &Nest::new(function, &survey, root, scratch)? else { continue };
        let plan = &mut Plan::new(scratch)?;
        let is_worth_it = plan.make(function, nest);
        function.step();
        if !is_worth_it {
            continue;
        }
        let tests = &mut scratch.list(guard::MOST_TESTS)?;
        let finals = &mut scratch.list(finals::MOST)?;
        guard::write(function, nest, plan, tests)?;
        let copy = match tests.is_empty() {
            true => None,
            false => Some(Twin::new(function, nest, scratch)?),
        };
        let entry = copy.as_ref().map_or(root.preheader, |copy| copy.fast_entry);
        stepping::run(function, tuning, nest, plan, entry, finals, &mut scratch.scope())?;
        let Some(copy) = copy else {
            finals::apply(function, finals);
            return Ok(Some(Block(root.header.0 + 1)));
        };
        let versions = copy.connect(function, nest, tests, scratch)?;
        merging::run(function, &copy, &versions, scratch)?;
        finals::apply(function, finals);
        return Ok(Some(versions.end));
    }
    Ok(None)
}
