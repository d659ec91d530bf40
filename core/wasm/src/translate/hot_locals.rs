//! Finds the locals of an interpreter's loop that are worth a register throughout the function.
//!
//! Such a loop is too large for a region, and each round passes through several. One scan shares a
//! round's frequency out among the branches, and counts how often each local would go through the frame.
//!
//! Memory: borrows 12 bytes for each resident local, and 8 for each level of nesting.

use super::Body;
use crate::decode::opcode::Kind;
use crate::pace::Pace;
use crate::types::{I32, I64};
use thimble_core::Target;
use thimble_core::arena::{Arena, List};
use thimble_core::sandbox::Sandbox;

/// The frequency of the loop's head.
const ROUND: u32 = 1 << 20;
/// A local must cost this much to take a register from everything else.
const LEAST_COST: u32 = ROUND / 8;
/// If more of a round enters inner loops, the time goes there, and they need the registers more.
const MOST_INTO_LOOPS: u32 = ROUND / 8;
/// About what a region of weight 1 takes.
const ARENA_BYTES_PER_WEIGHT: usize = 72;
const THOROUGH_BYTES_PER_WEIGHT: usize = 61;

/// The hottest first.
pub(super) type HotLocals = heapless::Vec<u16, 6, u8>;

#[derive(Clone, Copy, Default)]
struct Traffic {
    loads: u32,
    stores: u32,
    /// The stretch between labels that last used it.
    stretch: u32,
}

/// Frequencies that wait for a block's end, and for its second arm.
#[derive(Clone, Copy)]
struct Level {
    arriving: u32,
    second_arm: u32,
}

impl Level {
    const LOOP: Self = Self { arriving: 0, second_arm: u32::MAX };
}

#[inline(never)]
pub(crate) fn choose(
    body: &mut Body<'_, '_>,
    target: &Target,
    is_thorough: bool,
    arena: &mut Arena<'_>,
    pace: &Pace<'_>,
) {
    let bytes_per_weight =
        if is_thorough { THOROUGH_BYTES_PER_WEIGHT } else { ARENA_BYTES_PER_WEIGHT };
    if body.summary.dispatch.weight as usize <= arena.free_bytes() / bytes_per_weight {
        return;
    }
    let (arena, residents) = (&mut arena.scope(), &*body.locals.residents);
    let Ok(traffic) = arena.slice(residents.len(), Traffic::default()) else { return };
    let Ok(mut levels) = arena.list(body.summary.deepest) else { return };
    if measure(body, traffic, &mut levels, pace).is_none() {
        return;
    }
    for _ in 0..Sandbox::most_register_homes(target) {
        let (mut hottest, mut most) = (None, LEAST_COST);
        for (local, (traffic, &code)) in traffic.iter().zip(residents).enumerate() {
            // What is never loaded is dead at the labels, and so is not stored either.
            let cost = traffic.loads.saturating_add(traffic.stores.min(traffic.loads));
            if cost > most && (code == I32 || code == I64 && target.pointer_bytes() == 8) {
                (hottest, most) = (Some(local), cost);
            }
        }
        let Some(local) = hottest else { return };
        traffic[local].loads = 0;
        _ = body.hot_locals.push(local as u16);
    }
}

/// Gives `None` if the loop is not an interpreter's after all.
fn measure(
    body: &Body<'_, '_>,
    traffic: &mut [Traffic],
    levels: &mut List<'_, Level>,
    pace: &Pace<'_>,
) -> Option<()> {
    let mut into_loops = 0;
    let (mut reader, mut frequency, mut stretch, mut loops) = (body.reader.clone(), 0_u32, 0, 0);
    while pace.spend(1) {
        let operator = reader.operator();
        match operator.kind {
            Kind::LocalGet | Kind::LocalSet | Kind::LocalTee => {
                let Some(local) = traffic.get_mut(reader.index()) else { continue };
                let is_first = core::mem::replace(&mut local.stretch, stretch) != stretch;
                if operator.kind != Kind::LocalGet {
                    local.stores = local.stores.saturating_add(frequency);
                } else if is_first {
                    local.loads = local.loads.saturating_add(frequency);
                }
                continue;
            }
            Kind::Loop => {
                (loops, into_loops) = (loops + 1, into_loops + frequency);
                (into_loops <= MOST_INTO_LOOPS).then_some(())?;
                if loops == body.summary.dispatch.number {
                    (frequency, stretch) = (ROUND, stretch + 1);
                }
                _ = levels.push(Level::LOOP);
            }
            Kind::Block | Kind::If | Kind::TryTable => {
                let second_arm = if operator.kind == Kind::If { frequency / 2 } else { 0 };
                frequency -= second_arm;
                _ = levels.push(Level { arriving: 0, second_arm });
            }
            Kind::Else => {
                let level = levels.last_mut()?;
                level.arriving += frequency;
                frequency = core::mem::take(&mut level.second_arm);
            }
            Kind::End => match levels.pop() {
                None => return Some(()),
                Some(Level { second_arm: u32::MAX, .. }) => {}
                Some(Level { arriving, second_arm }) => {
                    frequency += arriving + second_arm;
                    stretch += u32::from(arriving != 0);
                }
            },
            Kind::Branch | Kind::BranchIf | Kind::BranchTable => {
                let ways = if operator.kind == Kind::BranchTable { reader.u32() + 1 } else { 1 };
                let share = frequency / (ways + u32::from(operator.kind == Kind::BranchIf));
                for _ in (0..ways).take_while(|_| pace.spend(1)) {
                    // What goes round a loop comes out of it in the end.
                    let level = levels.iter_mut().nth_back(reader.index());
                    if let Some(level) = level.filter(|level| level.second_arm != u32::MAX) {
                        level.arriving += share;
                        frequency -= share;
                    }
                }
                frequency = if operator.kind == Kind::BranchIf { frequency } else { 0 };
                continue;
            }
            Kind::Return
            | Kind::Unreachable
            | Kind::ReturnCall
            | Kind::ReturnCallIndirect
            | Kind::Throw
            | Kind::ThrowRef => frequency = 0,
            Kind::Illegal => break,
            _ => {}
        }
        reader.skip_immediates(operator);
    }
    None
}
