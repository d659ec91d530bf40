//! Lets an instruction read past work that it would only undo or ignore.
//!
//! Requires:   selected SSA.
//! Guarantees: in a chain of `f32` arithmetic, only a result that something else reads needs `minu`;
//!             a misaligned copy moves its bytes without assembling them.
//! Memory:     none.

use super::forms::FLOAT;
use super::instructions::*;
use super::patterns::CANONICAL_NAN;
use crate::shared::within;
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, InstId, Oddities, Reg, flag};

/// Loose bytes take more registers than their word, so they are kept for this many instructions
/// at most.
const LONGEST_WAIT: usize = 40;

/// The register that is a NaN exactly when this one is, and otherwise equal to it.
fn before_repair(function: &Function, register: Reg) -> Option<Reg> {
    let repair = function.definition(register).filter(|inst| inst.opcode == A2_minu)?;
    let bound = function.definition(repair.right())?;
    let is_repair = bound.opcode == A2_tfrsi && bound.immediate == CANONICAL_NAN;
    (is_repair && repair.left().is_virtual()).then_some(repair.left())
}

/// The loaded byte that a register has at its low end, if the register is a word that was
/// assembled from loaded bytes, or such a word shifted right.
fn loaded_byte(function: &Function, register: Reg) -> Option<Reg> {
    let (mut word, wanted) = match function.definition(register)? {
        shift if shift.opcode == S2_lsr_i_r => (shift.left(), shift.immediate),
        _ => (register, 0),
    };
    let is_byte = |register| {
        let load = function.definition(register);
        load.is_some_and(|load| matches!(load.opcode, L2_loadrub_io | L4_loadrub_rr))
    };
    let (mut found, mut above) = (None, 32);
    while let Some(or) = function.definition(word).filter(|or| or.opcode == S2_asl_i_r_or) {
        (8 <= or.immediate && or.immediate + 8 <= above && is_byte(or.right())).then_some(())?;
        (word, above) = (or.left(), or.immediate);
        found = if above == wanted { Some(or.right()) } else { found };
    }
    is_byte(word).then_some(())?;
    if wanted == 0 { Some(word) } else { found }
}

/// Whether a register is defined shortly before an instruction, in its block and with no call between.
fn is_recent(function: &Function, register: Reg, mut id: InstId) -> bool {
    let earlier = core::iter::repeat_with(|| {
        id = function[id].previous();
        &function[id]
    });
    let mut near = earlier
        .take(LONGEST_WAIT)
        .take_while(|inst| !row(inst.opcode).has(flag::CALLS | flag::EFFECTS));
    near.any(|inst| inst.result() == register)
}

pub fn run(function: &mut Function, _: &mut Arena) -> Result<(), Failure> {
    let mut has_bypassed = false;
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let (opcode, row) = (function[id].opcode, row(function[id].opcode));
            if matches!(opcode, S2_storerb_io | S4_storerb_rr)
                && let Some(byte) = loaded_byte(function, function[id].value())
                && is_recent(function, byte, id)
            {
                function[id].set_value(byte);
                has_bypassed = true;
            } else if row.format & FLOAT != 0
                && within(opcode, F2_conv_w2sf, F2_conv_ud2df).is_none()
            {
                for slot in 1..usize::from(row.registers) {
                    if let Some(raw) = before_repair(function, function[id].slots[slot]) {
                        function[id].slots[slot] = raw;
                        has_bypassed = true;
                    }
                }
            }
        }
    }
    function.oddities.add(Oddities::UNREAD_VALUES, has_bypassed);
    Ok(())
}
