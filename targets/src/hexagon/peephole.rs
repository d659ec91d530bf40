//! Float instructions read a result from before its NaN was made canonical.
//!
//! Requires:   selected SSA.
//! Guarantees: in a chain of `f32` arithmetic, only a result that something else reads needs `minu`.
//! Memory:     none.

use super::forms::FLOAT;
use super::instructions::*;
use super::patterns::CANONICAL_NAN;
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, Reg};

/// The register that is a NaN exactly when this one is, and otherwise equal to it.
fn before_repair(function: &Function, register: Reg) -> Option<Reg> {
    let repair = function.definition(register).filter(|inst| inst.opcode == A2_minu)?;
    let bound = function.definition(repair.slots[2])?;
    let is_repair = bound.opcode == A2_tfrsi && bound.immediate == CANONICAL_NAN;
    (is_repair && repair.slots[1].is_virtual()).then_some(repair.slots[1])
}

pub fn run(function: &mut Function, _: &mut Arena) -> Result<(), Failure> {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let (opcode, row) = (function[id].opcode, row(function[id].opcode));
            let reads_integers =
                super::forms::within(opcode, F2_conv_w2sf, F2_conv_ud2df).is_some();
            if row.format != FLOAT || reads_integers {
                continue;
            }
            for slot in 1..usize::from(row.registers) {
                if let Some(raw) = before_repair(function, function[id].slots[slot]) {
                    function[id].slots[slot] = raw;
                }
            }
        }
    }
    Ok(())
}
