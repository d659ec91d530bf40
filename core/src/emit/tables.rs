//! Jump tables and helpers' addresses. They go before the code, where relaxation cannot move them.

use super::Assembly;
use crate::arena::{Arena, Exhausted};
use crate::error::Failure;
use crate::ir::{Block, Function, InstId, Place, flag};
use crate::semantics::helpers;

#[derive(Clone, Copy)]
struct Table {
    offset: u32,
    /// The indirect jump, or an instruction that names the helper's slot.
    id: InstId,
}

pub struct Tables<'t, 'f> {
    function: &'t Function<'f>,
    rows: &'t [Table],
}

impl<'t, 'f> Tables<'t, 'f> {
    pub fn reserve<'a: 't>(
        function: &'t Function<'f>,
        code: &mut Assembly,
        scratch: &mut Arena<'a>,
    ) -> Result<Self, Failure> {
        let rows = scratch.collect::<Table, Exhausted>(0, |_, rows| {
            for block in function.block_ids().skip(function.entry_is_virtual().into()) {
                // Where helpers are found through the context, only a last packet matters.
                let mut cursor = function.backward(block);
                let mut budget = match function.convention().helper_table {
                    Some(_) if function.target.machine.has_packets => LARGEST_PACKET,
                    Some(_) => 1,
                    None => usize::MAX,
                };
                while let Some(id) = cursor.previous(function).filter(|_| budget > 0) {
                    budget -= 1;
                    let place = place_of(function, id);
                    if place.is_some()
                        && !rows.iter().any(|row: &Table| place_of(function, row.id) == place)
                    {
                        rows.push(Table { offset: 0, id })?;
                    }
                }
            }
            Ok(())
        })?;
        for row in rows.iter_mut() {
            row.offset = if let Some(Place::HelperSlot(helper)) = place_of(function, row.id) {
                let address = if function.target.abi.native { helpers::address(helper) } else { 0 };
                code.append_data(
                    &(address as u64).to_le_bytes()[..function.target.pointer_bytes() as usize],
                )?
            } else {
                code.align(4)?;
                let offset = code.length();
                code.extend_to(offset as usize + 4 * function[row.id].list_range().len())?;
                offset
            };
        }
        Ok(Self { function, rows })
    }

    pub fn offset_of(&self, place: Place) -> u32 {
        let row = self.rows.iter().find(|row| place_of(self.function, row.id) == Some(place));
        // A table whose jump was deleted as unreachable is never read.
        row.map_or(0, |row| row.offset)
    }

    pub fn fill(
        &self,
        function: &Function,
        code: &mut Assembly,
        block_offset: &dyn Fn(Block) -> u32,
    ) {
        let end = code.length() as usize;
        for row in self.rows {
            let words = code.span(row.offset as usize..end).as_chunks_mut().0.iter_mut();
            for (word, entry) in words.zip(function.list(&function[row.id])) {
                *word = block_offset(entry.block()).wrapping_sub(row.offset).to_le_bytes();
            }
        }
    }
}

/// In instructions, markers that take no bytes included.
const LARGEST_PACKET: usize = 5;

/// The table that an instruction calls for.
#[inline(never)]
fn place_of(function: &Function, id: InstId) -> Option<Place> {
    let inst = &function[id];
    match function.row(inst.opcode).flags & (flag::BRANCHES | flag::LIST | flag::PLACE) {
        flags if flags == flag::BRANCHES | flag::LIST => {
            Some(Place::JumpTable(inst.list_range().start as u32))
        }
        flag::PLACE => Some(inst.place()).filter(|place| matches!(place, Place::HelperSlot(_))),
        _ => None,
    }
}
