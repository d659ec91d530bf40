//! Rewrites what text may hold, and built code never does, into what the passes expect.

mod ends;
mod undefined;
mod unreachable;

pub use ends::{close_last_block, reopen_last_block, separate_entry};

use crate::error::{Failure, Pass};
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, ClassId, Form, Function, Inst, InstId};
use crate::verifier::has_generic_type;
use alloc::vec::Vec;

/// Makes a function fit for one pass. `Pass::Build` stands for all of them.
pub fn prepare(function: &mut Function, pass: Pass) -> Result<(), Failure> {
    // It and the coalescer keep the `undef` marks that they are given.
    if pass == Pass::MachineCp {
        return Ok(());
    }
    undefined::simplify(function);
    unreachable::break_cycles(function)?;
    if pass == Pass::RegisterCoalescer {
        return Ok(());
    }
    undefined::define_reads(function)?;
    undefined::define_halves(function, matches!(pass, Pass::Build | Pass::RegallocFast))?;
    let is_generic = function.form <= Form::Legal;
    for block in function.block_ids().filter(|_| is_generic) {
        for id in function.instructions(block).collect::<Vec<_>>() {
            if function[id].opcode.needs_selection() || function[id].opcode == PHI {
                copy_operands_with_classes(function, block, id)?;
            }
        }
    }
    Ok(())
}

/// Passes replace a generic operation's operands freely, which would lose their classes.
fn copy_operands_with_classes(
    function: &mut Function,
    block: Block,
    id: InstId,
) -> Result<(), Failure> {
    let row = function.row(function[id].opcode);
    for slot in 0..usize::from(row.registers) {
        let (mut inst, register) = (function[id], function[id].slots[slot]);
        let Some(&declared) = function.registers.get(register.index()) else { continue };
        // A phi may hold what has no generic type, such as a predicate.
        if declared.class == ClassId::NONE || !has_generic_type(function, register) {
            continue;
        }
        let plain = function.new_register(declared.kind)?;
        inst.slots[slot] = plain;
        function.replace(id, inst.detached());
        let (at, copy) = match slot < row.defs.into() {
            true if inst.opcode == PHI => (function.after_phis(block), [register, plain]),
            true => (inst.next(), [register, plain]),
            false => (id, [plain, register]),
        };
        function.insert(at, Inst::new(COPY, copy, 0))?;
    }
    Ok(())
}
