//! Turns the stack slots that nothing else can reach into variables.
//!
//! Requires:   a whole function, with its blocks in order and its notes not yet resolved.
//! Guarantees: a slot has no loads or stores left if its address is only used by those, if they
//!             move whole values, and if any two of them either coincide or lie apart.
//! Memory:     12 bytes for each of 64 cells.

use super::specialise::origin_of;
use super::variables::VariableData;
use crate::arena::{Arena, List};
use crate::error::Failure;
use crate::ir::generic::*;
use crate::ir::{Block, Function, Inst, InstId, Kind, Mark, Reg};

const MOST_CELLS: usize = 64;

/// One value in a slot. Without a variable, it says that the slot stays in memory.
#[derive(Clone, Copy)]
struct Cell {
    /// Where the slot starts in the frame, and the cell in the slot.
    slot: i32,
    offset: i32,
    variable: u16,
    kind: Kind,
}

const STAYS: u16 = u16::MAX;

/// The slot that a pointer is known to lead into, and how far.
fn locate(function: &Function, pointer: Reg) -> Option<(i32, i64)> {
    let (_, offset, address) = origin_of(function, pointer);
    address.filter(|inst| inst.opcode == G_FRAME_INDEX).map(|inst| (inst.immediate, offset))
}

/// The cell that an instruction loads or stores.
fn cell_of(function: &Function, inst: &Inst) -> Option<Cell> {
    let is_whole = matches!(inst.opcode, G_LOAD | G_STORE) && inst.value().is_virtual();
    (is_whole && !inst.is(Mark::VOLATILE)).then_some(())?;
    let (slot, offset) = locate(function, inst.base())?;
    let offset = u16::try_from(offset.wrapping_add(inst.immediate.into())).ok()?.into();
    Some(Cell { slot, offset, variable: 0, kind: function.kind_of(inst.value()) })
}

pub fn run(
    function: &mut Function,
    variables: &mut List<VariableData>,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let mut cells = scratch.list(MOST_CELLS)?;
    if function.frame.local_bytes == 0 || survey(function, &mut cells).is_none() {
        return Ok(());
    }
    let count = cells.iter().filter(|cell| cell.variable != STAYS).count();
    if variables.len() + count > variables.capacity().min(STAYS.into()) {
        return Ok(());
    }
    for cell in cells.iter_mut().filter(|cell| cell.variable != STAYS) {
        cell.variable = variables.push(VariableData::new(cell.kind))? as u16;
    }
    if count == cells.len() {
        function.frame.local_bytes = 0;
    }
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let Some(Cell { slot, offset, .. }) = cell_of(function, &function[id]) else {
                continue;
            };
            let cell = cells.iter().find(|cell| (cell.slot, cell.offset) == (slot, offset));
            if let Some(data) = cell.and_then(|cell| variables.get_mut(usize::from(cell.variable)))
            {
                turn_into_note(function, block, id, data);
            }
        }
    }
    Ok(())
}

/// Gives `None` if there are too many cells to tell.
fn survey(function: &Function, cells: &mut List<Cell>) -> Option<()> {
    for id in function.block_ids().flat_map(|block| function.instructions(block)) {
        let inst = &function[id];
        let cell = cell_of(function, inst);
        // A sum that is still known to lead into the slot is judged by its own uses.
        let is_offset = inst.opcode == G_ADD && locate(function, inst.result()).is_some();
        let stored = (inst.opcode == G_STORE).then_some(inst.value());
        let escaping = function.uses(inst).filter(|_| cell.is_none() && !is_offset).chain(stored);
        for (slot, _) in escaping.filter_map(|pointer| locate(function, pointer)) {
            keep_in_memory(cells, slot)?;
        }
        let Some(cell) = cell else { continue };
        let end = |cell: &Cell| cell.offset + cell.kind.bytes() as i32;
        let meets = |other: &&Cell| {
            other.slot == cell.slot
                && (other.variable == STAYS
                    || (other.offset < end(&cell) && cell.offset < end(other)))
        };
        match cells.iter().find(meets) {
            None => _ = cells.push(cell).ok()?,
            Some(other) if (other.offset, other.kind) == (cell.offset, cell.kind) => {}
            Some(_) => keep_in_memory(cells, cell.slot)?,
        }
    }
    Some(())
}

fn keep_in_memory(cells: &mut List<Cell>, slot: i32) -> Option<()> {
    let mut is_known = false;
    for cell in cells.iter_mut().filter(|cell| cell.slot == slot) {
        (cell.variable, is_known) = (STAYS, true);
    }
    let mark = Cell { slot, offset: 0, variable: STAYS, kind: Kind::I32 };
    if is_known { Some(()) } else { cells.push(mark).ok().map(drop) }
}

/// Leaves what the builder's `get` or `set` would have, on a chain that starts with this block.
fn turn_into_note(function: &mut Function, block: Block, id: InstId, data: &mut VariableData) {
    let (value, is_known) = (function[id].value(), data.block == block);
    let opcode = if function[id].opcode == G_LOAD { READ_VARIABLE } else { WRITE_VARIABLE };
    if is_known && opcode == READ_VARIABLE {
        return function.replace(id, Inst::new(COPY, [value, data.current], 0));
    }
    let mut earlier = Reg(data.notes.0);
    if is_known && function[data.notes].opcode == WRITE_VARIABLE {
        earlier = function[data.notes].slots[super::variables::NOTE_EARLIER];
        function.remove(data.notes);
    }
    function.replace(id, Inst::new(opcode, [value, Reg(block.0), earlier], 0));
    (data.current, data.notes, data.block) = (value, id, block);
}
