//! Writes a region's part of the [code's map](crate::code::map).

use crate::arena::{Arena, Exhausted, List};
use crate::code::map::{NO_POSITION, Row, Trailer};
use crate::emit::Assembly;
use crate::error::Failure;
use crate::ir::{Function, InstId};

/// Without room for rows, it does nothing.
#[derive(Default)]
pub struct Mapping<'a> {
    rows: List<'a, Row>,
}

impl<'a> Mapping<'a> {
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        // Each block's end has a row in the function and no code, which leaves one for the stubs.
        Ok(Self { rows: arena.list(function.instruction_rows())? })
    }

    pub fn is_wanted(&self) -> bool {
        self.rows.capacity() != 0
    }

    pub fn note(&mut self, function: &Function, id: InstId, offset: u32, size_bytes: u32) {
        let position = function.positions.get(id).unwrap_or(NO_POSITION);
        if size_bytes != 0 && self.rows.last().is_none_or(|&[_, last]| last != position) {
            self.rows.push([offset, position]).ok();
        }
    }

    /// Appends it after the region that began at `start`, and moves `map_end` on.
    pub fn append(
        &self,
        code: &mut Assembly,
        start: u32,
        map_end: &mut u32,
    ) -> Result<(), Failure> {
        if self.is_wanted() {
            let trailer: Trailer = [*map_end, self.rows.len() as u32, start, code.length()];
            code.align(4)?;
            for word in self.rows.iter().flatten().chain(&trailer) {
                code.append(&word.to_le_bytes())?;
            }
            *map_end = code.length();
        }
        Ok(())
    }
}
