//! Which instructions need a word for an extender. The emitter cannot split a packet, so a jump
//! keeps one free unless its place is sure to be within reach.

use super::super::encode::always_extended;
use super::super::instructions::*;
use super::detour::DETOUR_BYTES_PER_BYTE;
use thimble_core::arena::{Arena, Exhausted};
use thimble_core::ir::{Block, Function, Inst, Mark, Place, flag};

/// An instruction opens at most one packet.
const PACKET_BYTES: u32 = 16;
/// Enough for a trap's own stub and the one that unwinds.
const TRAP_BYTES: u32 = 32;

pub struct Reach<'a> {
    /// The most bytes that can come before each block, and before the end.
    starts: &'a [u32],
    /// The same for the end of the stubs and detours.
    whole_bytes: u32,
    far: bool,
}

impl<'a> Reach<'a> {
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let starts = arena.slice(function.blocks.len() + 1, 0)?;
        let (mut code_bytes, mut stub_bytes) = (0, 0);
        for block in function.block_ids() {
            for id in function.instructions(block) {
                let inst = &function[id];
                code_bytes += PACKET_BYTES;
                if inst.is(Mark::TRAPS) {
                    stub_bytes += TRAP_BYTES;
                } else if row(inst.opcode).has(flag::DETOURS) {
                    let access = row(function[inst.next()].opcode);
                    stub_bytes += DETOUR_BYTES_PER_BYTE * u32::from(access.access_bytes);
                }
            }
            starts[block.index() + 1] = code_bytes;
        }
        Ok(Self { starts, whole_bytes: code_bytes + stub_bytes, far: function.far })
    }

    /// Whether an instruction that came from this block may have an extender.
    pub fn may_extend(&self, inst: &Inst, from: Block) -> bool {
        let row = row(inst.opcode);
        if always_extended(inst, self.far) {
            return true;
        } else if !row.has(flag::PLACE | flag::DETOURS) {
            return false;
        }
        let span = match inst.place() {
            Place::Block(to) if row.has(flag::PLACE) => {
                self.starts[from.max(to).index() + 1] - self.starts[from.min(to).index()]
            }
            Place::Label(_) | Place::Symbol(_) => 0,
            _ => self.whole_bytes,
        };
        !layout(inst.opcode).holds(span as i32)
    }
}
