//! Rewrites what text may hold, and built code never does, into what the passes expect.

mod undefined;
mod unreachable;

pub use undefined::starts_pair;

use super::liveness;
use crate::arena::Arena;
use crate::failure::Failure;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Block, ClassId, Form, Function, Inst, InstId, Mark, Place};
use crate::pipeline::Pass;
use crate::verifier::has_generic_type;
use alloc::vec::Vec;

/// Makes a function fit for one pass. `Pass::Build` stands for all of them.
pub fn prepare(function: &mut Function, pass: Pass) -> Result<(), Failure> {
    // These two keep the `undef` marks that they are given.
    if pass == Pass::MachineCp {
        return Ok(());
    }
    undefined::replace_copies(function);
    unreachable::break_cycles(function)?;
    if pass == Pass::RegisterCoalescer {
        return Ok(());
    }
    undefined::define_reads(function)?;
    undefined::define_halves(function)?;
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

/// The prologue must run once, so an entry that is branched to gets a new block before it.
pub fn separate_entry(function: &mut Function, arena: &mut Arena) -> Result<(), Failure> {
    if !liveness::entry_has_predecessors(&liveness::successors(function)) {
        return Ok(());
    }
    close_last_block(function)?;
    let others = function.block_ids();
    let entry = function.add_block()?;
    function.append_jump(entry, Block::ENTRY)?;
    let order: Vec<_> = core::iter::once(entry).chain(others).collect();
    function.reorder_blocks(&order, &mut arena.scope())
}

/// A last block without a branch is never left. It gets a trap, so that blocks can come after it.
pub fn close_last_block(function: &mut Function) -> Result<Option<InstId>, Failure> {
    let last = Block(function.blocks.len() as u16 - 1);
    let trap = Inst::new(function.jump_opcode(), [], 0).with_place(Place::Trap(0));
    function.falls_through(last).then(|| function.insert(function.end(last), trap)).transpose()
}

/// Takes that trap away again, if no block has come after it.
pub fn reopen_last_block(function: &mut Function, trap: InstId) {
    let last = function.last(Block(function.blocks.len() as u16 - 1));
    if last == trap && function[last].is(Mark::TRAPS) {
        function.remove(last);
    }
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
        let Some(&row_of_register) = function.registers.get(register.index()) else { continue };
        // A phi may hold what has no generic type, such as a predicate.
        if row_of_register.class == ClassId::NONE || !has_generic_type(function, register) {
            continue;
        }
        let plain = function.new_register(row_of_register.kind)?;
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
