//! The barrier, and compare-and-swap as a loop on the locked accesses.
//!
//! Each of those may share a packet with next to nothing, so the packetiser leaves them alone.

use super::encode::packet;
use super::instructions::*;
use super::registers::{ALIGNED, SCRATCH, general, pair};
use super::words::ENDS_PACKET;
use crate::shared::{is_wide, within};
use thimble_core::error::Failure;
use thimble_core::ir::generic::{COPY, G_ATOMIC_CMPXCHG, G_FENCE};
use thimble_core::ir::{Inst, Opcode, Reg, linked};
use thimble_core::patterns;
use thimble_core::target::Encoding;
use thimble_core::target::pattern::*;

const BARRIER: u32 = 0xa800_0000;
/// For a word and for a pair.
const LOAD_LOCKED: [u32; 2] = [0x9200_0000, 0x9200_1000];
const STORE_CONDITIONAL: [u32; 2] = [0xa0a0_0000, 0xa0e0_0000];
/// The length of the longest.
pub const SEQUENCE_BYTES: u32 = 24;

pub const PATTERNS: &[Pattern] = only_if(
    linked::ATOMICS,
    patterns! {
        G_FENCE ANY [] => [Y2_barrier()];
        G_ATOMIC_CMPXCHG I32 [reg(A), fixed(general(2)), fixed(general(4))] => {select_swap};
        G_ATOMIC_CMPXCHG I64 [reg(A), fixed(pair(2)), fixed(pair(4))] => {select_swap};
    },
);

/// Fixed registers keep the result apart from the values, which the loop reads after writing it.
fn select_swap(selection: &mut Selection) -> Result<(), Failure> {
    let (result, address) = (selection.register(D), selection.register(A));
    let (opcode, register): (_, fn(u8) -> Reg) =
        if is_wide(selection, result) { (PS_swap64, pair) } else { (PS_swap32, general) };
    selection.emit(Inst::new(opcode, [register(0), address, register(2), register(4)], 0))?;
    selection.emit(Inst::new(COPY, [result, register(0)], 0))
}

#[inline(always)]
pub fn stands_alone(opcode: Opcode) -> bool {
    linked::ATOMICS && within(opcode, Y2_barrier, PS_swap64).is_some()
}

pub fn encode(inst: &Inst, out: &mut Encoding) -> Result<(), Failure> {
    if inst.opcode == Y2_barrier {
        out.word(BARRIER | ENDS_PACKET);
        return Ok(());
    }
    let [result, address, expected, new] = inst.slots;
    let clashes = |value: Reg| value.overlaps(result) || value.overlaps(SCRATCH);
    if clashes(expected) || clashes(new) || result.overlaps(SCRATCH) {
        return Err(Failure::UNENCODABLE);
    }
    let (size, number) = (usize::from(inst.opcode == PS_swap64), |it: Reg| u32::from(it.unit()));
    let access = ENDS_PACKET | number(SCRATCH) << 16;
    packet(&[Inst::new(A2_tfr, [SCRATCH, address], 0)], out)?;
    out.word(LOAD_LOCKED[size] | access | number(result));
    packet(&[Inst::new([C2_cmpeq, C2_cmpeqp][size], [ALIGNED, result, expected], 0)], out)?;
    packet(&[Inst::new(J2_jumpf, [ALIGNED], 12)], out)?;
    out.word(STORE_CONDITIONAL[size] | access | number(new) << 8 | number(ALIGNED));
    packet(&[Inst::new(J2_jumpf, [ALIGNED], -16)], out)
}
