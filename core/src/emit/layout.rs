//! Where each instruction with a place ends up, and the size that its distance then needs.

use super::assembly::overwrite;
use super::{Assembly, Encoder, Encoding, Listing};
use crate::arena::Table;
use crate::error::Failure;
use crate::ir::{Function, InstId, Mark, Place, linked};
use core::cell::Cell;

/// What the number in a [`Destination`] is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    Block,
    /// An offset in the code.
    Code,
    /// An offset among the region's trap stubs, or among its detours.
    Trap,
    Detour,
    /// These two are linked once the region's size is known.
    Label,
    Symbol,
}

#[derive(Clone, Copy)]
pub struct Destination(u32);

impl Destination {
    #[inline(always)]
    pub const fn new(aim: Aim, number: u32) -> Self {
        Self((aim as u32) << 28 | number)
    }

    #[inline(always)]
    pub const fn is(self, aim: Aim) -> bool {
        self.0 >> 28 == aim as u32
    }

    #[inline(always)]
    pub const fn number(self) -> u32 {
        self.0 & Place::LARGEST
    }
}

/// An instruction with a place.
#[derive(Clone, Copy)]
pub struct Fixup {
    /// Where it was first written.
    pub offset: u32,
    /// How much the fixups before it have grown.
    pub shift: u32,
    pub destination: Destination,
    pub id: InstId,
    pub first_size: u8,
    pub size: u8,
}

/// Where a block was first written, and how many fixups come before it.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub offset: u32,
    pub fixups_before: u32,
}

pub struct Layout<'l, 'f> {
    pub function: &'l Function<'f>,
    pub encoder: &'static Encoder,
    /// Ends with a row that stands for the end of the code.
    pub fixups: &'l mut Table<Fixup>,
    pub blocks: &'l Table<Anchor>,
    /// The size of all trap stubs.
    pub stub_bytes: u32,
    pub shared_routines: u32,
}

/// Moves all but the last bytes to the end. The pieces are too short for `memmove` to pay, and
/// instructions are whole pairs of bytes.
#[inline(always)]
fn shift_up(bytes: &mut [u8], distance: usize) {
    let pairs = Cell::from_mut(bytes.as_chunks_mut::<2>().0).as_slice_of_cells();
    for (to, from) in pairs.iter().rev().zip(pairs.iter().rev().skip(distance / 2)) {
        to.set(from.get());
    }
}

impl Layout<'_, '_> {
    #[inline]
    pub fn encode(&self, id: InstId, distance: i32, bytes: &mut Encoding) -> Result<(), Failure> {
        bytes.clear();
        (self.encoder.encode)(self.function, id, distance, bytes)
    }

    pub fn instructions(&self) -> &[Fixup] {
        &self.fixups[..self.fixups.len() - 1]
    }

    #[inline(always)]
    pub fn block_offset(&self, index: usize) -> u32 {
        let Anchor { offset, fixups_before } = self.blocks[index];
        offset + self.fixups[fixups_before as usize].shift
    }

    #[inline(always)]
    pub fn end_offset(&self) -> u32 {
        self.fixups.last().map_or(0, |end| end.offset + end.shift)
    }

    /// The start of the packet that a fixup is in.
    #[inline]
    pub fn packet_offset(&self, index: usize) -> Result<u32, Failure> {
        let Fixup { offset, shift, id, .. } = self.fixups[index];
        if linked::PACKETS && self.function[self.function[id].previous()].is(Mark::BUNDLED) {
            return Ok(offset + shift - self.bytes_before_in_packet(index)?);
        }
        Ok(offset + shift)
    }

    /// The end of the packet that a fixup is in, where no other follows it.
    #[inline]
    pub fn packet_end(&self, fixup: &Fixup) -> Result<u32, Failure> {
        let (mut id, mut end) = (fixup.id, fixup.offset + fixup.shift + u32::from(fixup.size));
        let mut bytes = Encoding::new();
        while linked::PACKETS && self.function[id].is(Mark::BUNDLED) {
            id = self.function[id].next();
            self.encode(id, 0, &mut bytes)?;
            end += bytes.len() as u32;
        }
        Ok(end)
    }

    #[inline(never)]
    fn bytes_before_in_packet(&self, mut index: usize) -> Result<u32, Failure> {
        let (mut total, mut bytes) = (0, Encoding::new());
        let mut id = self.function[self.fixups[index].id].previous();
        while self.function[id].is(Mark::BUNDLED) {
            if index > 0 && self.fixups[index - 1].id == id {
                index -= 1;
                total += u32::from(self.fixups[index].size);
            } else {
                self.encode(id, 0, &mut bytes)?;
                total += bytes.len() as u32;
            }
            id = self.function[id].previous();
        }
        Ok(total)
    }

    /// How far a fixup goes as things stand, unless it is linked later.
    #[inline(never)]
    fn distance(&self, index: usize) -> Result<Option<i32>, Failure> {
        let destination = self.fixups[index].destination;
        let offset = match destination.number() {
            block if destination.is(Aim::Block) => self.block_offset(block as usize),
            offset if destination.is(Aim::Trap) => self.end_offset() + offset,
            offset if destination.is(Aim::Code) => offset,
            offset if destination.is(Aim::Detour) => self.end_offset() + self.stub_bytes + offset,
            _ => return Ok(None),
        };
        Ok(Some(offset.wrapping_sub(self.packet_offset(index)?) as i32))
    }

    /// Sets the distance in the bytes that a fixup has at `start`, if the target can do that.
    #[inline(always)]
    fn patch(&self, fixup: &Fixup, distance: i32, code: &mut Assembly, start: usize) -> bool {
        let is_unchanged = linked::PACKETS && fixup.size == fixup.first_size;
        self.encoder.patch.filter(|_| is_unchanged).is_some_and(|patch| {
            let written = code.span(start..start + usize::from(fixup.size));
            patch(&self.function[fixup.id], distance, written)
        })
    }

    /// Gives each fixup the size that its distance needs, and says whether any grew. Distances
    /// only grow, so sizes do too, and this ends.
    #[inline(never)]
    pub fn grow(&mut self, code: &mut Assembly) -> Result<bool, Failure> {
        let (mut grew, mut bytes) = (false, Encoding::new());
        // Backward, so that the sizes that a packet's start depends on still match the shifts.
        for index in (0..self.fixups.len() - 1).rev() {
            let (Some(distance), fixup) = (self.distance(index)?, &self.fixups[index]) else {
                continue;
            };
            if distance.unsigned_abs() < self.encoder.sure_reach[usize::from(fixup.size > 2)].into()
                || self.patch(fixup, distance, code, fixup.offset as usize)
            {
                continue;
            }
            self.encode(fixup.id, distance, &mut bytes)?;
            if bytes.len() > fixup.size.into() {
                (self.fixups[index].size, grew) = (bytes.len() as u8, true);
            }
        }
        let mut shift = 0;
        for fixup in self.fixups.iter_mut().take_while(|_| grew) {
            fixup.shift = shift;
            shift += u32::from(fixup.size - fixup.first_size);
        }
        Ok(grew)
    }

    /// Moves the code apart, last part first, and writes each fixup's final bytes.
    #[inline(never)]
    pub fn rewrite(&self, code: &mut Assembly) -> Result<(), Failure> {
        code.extend_to(self.end_offset() as usize)?;
        let mut bytes = Encoding::new();
        for index in (0..self.fixups.len() - 1).rev() {
            let (fixup, next) = (&self.fixups[index], &self.fixups[index + 1]);
            let start = (fixup.offset + fixup.shift) as usize;
            if next.shift != 0 {
                let moved = fixup.offset as usize..(next.offset + next.shift) as usize;
                shift_up(code.span(moved), next.shift as usize);
            }
            if let Some(distance) = self.distance(index)?
                && !self.patch(fixup, distance, code, start)
            {
                self.encode(fixup.id, distance, &mut bytes)?;
                if bytes.len() != usize::from(fixup.size) {
                    return Err(Failure::INTERNAL);
                }
                overwrite(code.span(start..start + bytes.len()), &bytes);
            }
        }
        Ok(())
    }

    pub fn list(&self, listing: &mut Listing, mut offset: u32, end: u32) -> Result<(), Failure> {
        let (mut fixups, mut bytes) = (self.fixups.iter().peekable(), Encoding::new());
        let blocks = self.function.block_ids().skip(self.function.entry_is_virtual().into());
        for id in blocks.flat_map(|block| self.function.instructions(block)) {
            let size = match fixups.next_if(|fixup| fixup.id == id) {
                Some(fixup) => fixup.size.into(),
                None => self.encode(id, 0, &mut bytes).map(|()| bytes.len() as u32)?,
            };
            listing(self.function, id, offset, size);
            offset += size;
        }
        if offset == end { Ok(()) } else { Err(Failure::INTERNAL) }
    }
}
