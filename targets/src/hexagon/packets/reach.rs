//! Which instructions need a word for an extender. The emitter cannot split a packet, so a jump
//! keeps one free unless its place is sure to be within reach.

use super::super::atomics::{SEQUENCE_BYTES, stands_alone};
use super::super::encode::is_widened;
use super::super::instructions::*;
use super::super::layout::Layout;
use super::super::usage::Demand;
use super::detour::DETOUR_BYTES_PER_BYTE;
use thimble_core::arena::{Arena, Exhausted, Table};
use thimble_core::ir::{Block, Function, Inst, Mark, Place, flag};

/// An instruction opens at most one packet.
const PACKET_BYTES: u32 = 16;
/// Enough for a trap's own stub and the one that unwinds.
const TRAP_BYTES: u32 = 32;

pub struct Reach<'a> {
    /// The most bytes that can come before each block, and before the end.
    starts: &'a Table<u32>,
    /// The same for the end of the stubs and detours.
    whole_bytes: u32,
    far: bool,
}

impl<'a> Reach<'a> {
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let starts = arena.table(function.blocks.len() + 1, 0)?;
        let (mut code_bytes, mut stub_bytes) = (0, 0);
        for block in function.block_ids() {
            let mut cursor = function.forward(block);
            while let Some(id) = cursor.next(function) {
                let inst = &function[id];
                code_bytes += if stands_alone(inst.opcode) { SEQUENCE_BYTES } else { PACKET_BYTES };
                if inst.is(Mark::TRAPS) {
                    stub_bytes += TRAP_BYTES;
                } else if inst.opcode == PS_detour {
                    let access = row(function[inst.next()].opcode);
                    stub_bytes += DETOUR_BYTES_PER_BYTE * u32::from(access.access_bytes);
                }
            }
            starts[block.index() + 1] = code_bytes;
        }
        Ok(Self { starts, whole_bytes: code_bytes + stub_bytes, far: function.far })
    }

    /// What an instruction that came from this block may take of a packet.
    #[inline(never)]
    pub fn demand(&self, inst: &Inst, from: Block) -> Demand {
        let layout = layout(inst.opcode);
        if !layout.is(Layout::TAKES_DISTANCE) {
            return layout.demand.extended(!layout.holds(inst.immediate));
        }
        let row = row(inst.opcode);
        let span = match inst.place() {
            Place::Block(to) if row.has(flag::PLACE) => {
                self.starts[from.max(to).index() + 1] - self.starts[from.min(to).index()]
            }
            Place::Label(_) | Place::Symbol(_) => 0,
            _ => self.whole_bytes,
        };
        layout.demand.extended(is_widened(inst, self.far) || !layout.holds(span as i32))
    }
}
