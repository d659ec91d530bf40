//! Software pipelining: the rounds of a counted loop overlap, so that its packets are full.
//!
//! Requires:   virtual form, after the coalescer.
//! Guarantees: every instruction of every round runs once, on the same values. Nothing runs for a round
//!             that the loop does not make. Where there are too few rounds, or a load might overtake a
//!             store that it depends on, the loop runs as it was.
//! Memory:     the graph, a byte a virtual register, and 5 KiB.
//!
//! A round is cut into stages. The kernel holds one of each, from different rounds, in the order of the
//! packets that they are meant for, and the packetiser then finds those packets again.

mod body;
mod dependences;
mod schedule;
mod writing;

use super::features::HARDWARE_LOOPS;
use body::Body;
use dependences::Dependences;
use schedule::Schedule;
use thimble_core::analysis::Graph;
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Block, Function};

/// Testing for overlap takes some packets each time that the loop is entered.
const MOST_TESTS: usize = 4;

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if function.target.features & HARDWARE_LOOPS == 0 {
        return Ok(());
    }
    // From the last, as each adds blocks after the one that leads into it.
    for header in function.block_ids().rev() {
        if function.blocks[header].is_counted() && !function.blocks[header].cold {
            pipeline(function, header, &mut scratch.scope())?;
            function.step();
        }
    }
    Ok(())
}

#[inline(never)]
fn pipeline(function: &mut Function, header: Block, scratch: &mut Arena) -> Result<(), Failure> {
    // A loop is right as it is, so a small arena only leaves it so.
    let Ok(graph) = Graph::new(function, scratch) else { return Ok(()) };
    let Some(body) = &Body::read(function, &graph, header, scratch) else { return Ok(()) };
    let rows: usize =
        function.block_ids().map(|block| 1 + function.instructions(block).count()).sum();
    // The allocator adds rows too.
    let free_rows =
        (function.instruction_capacity() * 7 / 8).saturating_sub(rows + 16 + 8 * MOST_TESTS);
    let most_stages = (free_rows / (body.steps.len() + body.pointers.len()))
        .min(body.rounds.unwrap_or(usize::MAX));
    if most_stages == 0 || function.blocks.len() + MOST_TESTS + 4 > function.blocks.capacity() {
        return Ok(());
    }
    let mut best: Option<(Schedule, Dependences)> = None;
    for may_test in [false, true] {
        let Some(dependences) = Dependences::find(body, may_test, scratch) else { continue };
        if may_test && !(1..=MOST_TESTS).contains(&dependences.doubts.len()) {
            break;
        }
        let longest = best.as_ref().map_or(u8::MAX, |(schedule, _)| schedule.interval - 1);
        if let Some(schedule) =
            Schedule::find(function, body, &dependences, longest, most_stages, scratch)
        {
            best = Some((schedule, dependences));
        }
    }
    best.map_or(Ok(()), |(schedule, dependences)| {
        writing::write(function, body, &schedule, &dependences, scratch)
    })
}
