//! What must come before what, within a round and from one to later ones.

use super::body::{Body, is_same, writes};
use crate::hexagon::instructions::row;
use thimble_core::arena::{Arena, List};
use thimble_core::ir::{Inst, Mark, Reg, flag};

/// A round has no more stages, so no instruction overtakes one from further back.
pub const MOST_STAGES: usize = 5;
const EDGES_PER_STEP: usize = 10;

/// `to`, `rounds` later, is in a later packet than `from`, or with no delay perhaps in the same one.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u8,
    pub to: u8,
    pub rounds: u8,
    pub delay: u8,
}

/// Two pointers, one stored through and one loaded through, that are taken to be apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Doubt {
    pub stores: u8,
    pub loads: u8,
}

pub struct Dependences<'a> {
    pub edges: List<'a, Edge>,
    pub doubts: List<'a, Doubt>,
    /// No load may read what a store has lately written, once the doubts are tested.
    pub loads_are_free: bool,
}

fn reads(inst: &Inst, register: Reg) -> bool {
    inst.uses(row(inst.opcode)).iter().any(|&it| is_same(it, register))
}

impl<'a> Dependences<'a> {
    /// With `may_test`, a load is free to overtake a store through another pointer.
    pub fn find(body: &Body, may_test: bool, arena: &mut Arena<'a>) -> Option<Self> {
        let mut found = Self {
            edges: arena.list(EDGES_PER_STEP * body.steps.len().max(16)).ok()?,
            doubts: arena.list(16).ok()?,
            loads_are_free: true,
        };
        for (from, earlier) in body.steps.iter().enumerate() {
            // Once a register has been written again, the order follows from what is noted of that.
            let mut is_current = row(earlier.opcode).defs > 0;
            let mut pending = (1u8 << earlier.uses(row(earlier.opcode)).len()) - 1;
            for distance in 1..=body.steps.len() {
                let to = (from + distance) % body.steps.len();
                let (later, rounds) = (&body.steps[to], u8::from(to <= from));
                let overwrites = is_current && writes(later, earlier.result());
                let mut delay =
                    (overwrites || (is_current && reads(later, earlier.result()))).then_some(1);
                is_current &= !overwrites;
                for (slot, &read) in earlier.uses(row(earlier.opcode)).iter().enumerate() {
                    if pending >> slot & 1 != 0 && writes(later, read) {
                        (pending, delay) = (pending & !(1 << slot), delay.or(Some(0)));
                    }
                }
                let mut note = |rounds, delay| match to == from {
                    true => Some(0),
                    false => found
                        .edges
                        .push(Edge { from: from as u8, to: to as u8, rounds, delay })
                        .ok(),
                };
                delay.map_or(Some(0), |delay| note(rounds, delay))?;
                let (first, second) = (row(earlier.opcode), row(later.opcode));
                let is_ordered = first.has(flag::LOADS | flag::STORES)
                    && second.has(flag::LOADS | flag::STORES)
                    && (first.flags | second.flags) & flag::STORES != 0
                    && (earlier.marks | later.marks) & Mark::INVARIANT == 0;
                if !is_ordered {
                    continue;
                }
                let flows = second.has(flag::LOADS);
                let nearest = match body.pointer_of(earlier).zip(body.pointer_of(later)) {
                    Some((one, other)) if one == other => {
                        (rounds..MOST_STAGES as u8).find(|&rounds| {
                            let apart = later
                                .immediate
                                .wrapping_sub(earlier.immediate)
                                .wrapping_add(i32::from(rounds) * body.pointers[one].stride);
                            -i32::from(second.access_bytes) < apart
                                && apart < first.access_bytes.into()
                        })
                    }
                    Some((stores, loads)) if may_test && flows => {
                        let doubt = Doubt { stores: stores as u8, loads: loads as u8 };
                        if !found.doubts.contains(&doubt) {
                            found.doubts.push(doubt).ok()?;
                        }
                        None
                    }
                    _ => Some(rounds),
                };
                if let Some(rounds) = nearest {
                    note(rounds, flows.into())?;
                    found.loads_are_free &= !flows;
                }
            }
        }
        Some(found)
    }
}
