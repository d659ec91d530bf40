//! What `-O0` does instead of SSA construction: every note on a variable goes to its home.
//!
//! Requires:   blocks in the order in which they were placed, exits last.
//! Guarantees: no notes, and no jump to the next block. An assignment is stored unless no note reads
//!             the variable and it is dead at every exit.
//! Memory:     none.

use super::variables::{NOTE_BLOCK, NOTE_EARLIER, Region, Start, VariableData};
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::generic::*;
use crate::ir::{Block, Function, Inst, InstId};

/// The block that a function's body starts with. Nothing branches back to it.
const BODY: Block = Block(1);

pub fn lower(
    function: &mut Function,
    variables: &mut [VariableData],
    region: &mut Region,
    _: &mut Arena,
) -> Result<(), Failure> {
    let is_whole = region.start == Start::WholeFunction;
    for (index, data) in variables.iter_mut().enumerate() {
        if data.notes == InstId::NONE {
            continue;
        }
        // A read's immediate is the first block of its chain.
        let is_initial = |note: &Inst| is_whole && note.immediate == BODY.0.into();
        let (mut id, mut is_loaded) = (data.notes, false);
        while id != InstId::NONE {
            let note = &function[id];
            is_loaded |= note.opcode == READ_VARIABLE && !is_initial(note);
            id = InstId(note.slots[NOTE_EARLIER].0);
        }
        let is_stored = is_loaded || region.exits.iter().any(|exit| region.is_live_at(exit, index));
        let mut starts_unset = is_loaded && is_whole;
        let mut next = data.notes;
        while next != InstId::NONE {
            let (id, note) = (next, &function[next]);
            let value = note.slots[0];
            next = InstId(note.slots[NOTE_EARLIER].0);
            let replacement = if note.opcode == WRITE_VARIABLE {
                starts_unset &= note.slots[NOTE_BLOCK].0 != BODY.0;
                if !is_stored {
                    function.remove(id);
                    continue;
                }
                data.access(function, G_STORE, value)?
            } else if is_initial(note) {
                Inst::new(COPY, [value, data.initial_value(function, index)?], 0)
            } else {
                data.access(function, G_LOAD, value)?
            };
            function.replace(id, replacement);
        }
        if starts_unset {
            let value = data.initial_value(function, index)?;
            let store = data.access(function, G_STORE, value)?;
            function.insert(function.last(Block::ENTRY), store)?;
        }
    }
    for block in function.block_ids() {
        let last = &function[function.last(block)];
        if last.opcode == G_BR && last.marks == 0 && last.immediate == i32::from(block.0) + 1 {
            function.remove(function.last(block));
        }
    }
    Ok(())
}
