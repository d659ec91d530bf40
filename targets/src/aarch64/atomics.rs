//! Compare-and-swap, as a loop on the exclusive accesses that every Armv8.0-A core has.

use super::formats::is_wide;
use super::registers::SCRATCH;
use thimble_core::ir::{Inst, Reg, Row};
use thimble_core::target::Encoding;

const LOAD_EXCLUSIVE: u32 = 0x885f_7c00;
const STORE_EXCLUSIVE: u32 = 0x8800_7c00;
/// Makes the load acquire, and the store release.
const ORDERED: u32 = 1 << 15;
const COMPARE: u32 = 0x6b00_001f;
const BRANCH_IF_UNEQUAL: u32 = 0x5400_0001;
const BRANCH_UNLESS_ZERO: u32 = 0x3500_0000;
const MOVE: u32 = 0x2a00_03e0;

/// The result is written last, so it may share a register with any operand.
pub fn compare_and_swap(inst: &Inst, row: &Row, out: &mut Encoding) -> Option<()> {
    let names_scratch = inst.uses(row).iter().any(|operand| operand.overlaps(SCRATCH));
    (inst.atomic().is_ordering() && !names_scratch).then_some(())?;
    let number = |register: Reg| u32::from(register.unit());
    let ([result, address, expected, new], scratch) = (inst.slots.map(number), number(SCRATCH));
    let (width, ordering) = (u32::from(is_wide(row)) << 31, inst.atomic());
    let access =
        |bits, is_ordered| bits | width >> 1 | address << 5 | if is_ordered { ORDERED } else { 0 };
    let words_away = |words: i32| (words as u32 & 0x7_ffff) << 5;
    let words = [
        access(LOAD_EXCLUSIVE, ordering.acquires()) | scratch,
        COMPARE | width | expected << 16 | scratch << 5,
        BRANCH_IF_UNEQUAL | words_away(4),
        access(STORE_EXCLUSIVE, ordering.releases()) | scratch << 16 | new,
        BRANCH_UNLESS_ZERO | words_away(-4) | scratch,
        MOVE | width | expected << 16 | scratch,
        MOVE | width | scratch << 16 | result,
    ];
    words.into_iter().for_each(|word| out.word(word));
    Some(())
}
