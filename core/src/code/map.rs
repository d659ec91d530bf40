//! The map that `Options::code_map` keeps beside the code.
//!
//! Each region is followed by its rows and then a trailer, all of little-endian words. A row is an
//! offset, and the position of the code from there on. The trailer is the end of the trailer before
//! it or 0, the number of rows, and the start and end of the region's instructions.

use core::ops::Range;

pub const NO_POSITION: u32 = u32::MAX;
pub type Row = [u32; 2];
pub type Trailer = [u32; 4];

#[derive(Clone, Copy)]
pub struct Map<'c> {
    pub code: &'c [u8],
    pub address: usize,
    /// The end of the last trailer, or 0.
    pub end: u32,
}

type RowBytes = [[u8; 4]; 2];

impl<'c> Map<'c> {
    /// Each region's instructions and rows, last to first.
    fn regions(self) -> impl Iterator<Item = (Range<u32>, &'c [RowBytes])> {
        let mut end = self.end;
        core::iter::from_fn(move || {
            let (_, words) = self.code.get(..end as usize)?.as_rchunks::<4>();
            let (words, trailer) = words.split_last_chunk::<4>()?;
            let [earlier, count, first, last]: Trailer = trailer.map(u32::from_le_bytes);
            let (_, rows) = words.as_rchunks::<2>();
            end = earlier;
            Some((first..last, rows.get(rows.len().checked_sub(count as usize)?..)?))
        })
    }

    pub fn instruction_ranges(self) -> impl Iterator<Item = Range<usize>> {
        let at = move |offset: u32| self.address + offset as usize;
        self.regions().map(move |(range, _)| at(range.start)..at(range.end))
    }

    pub fn position_at(self, address: usize) -> Option<u32> {
        let offset = u32::try_from(address.checked_sub(self.address)?).ok()?;
        let (_, rows) = self.regions().find(|(range, _)| range.contains(&offset))?;
        let after = rows.partition_point(|&[start, _]| u32::from_le_bytes(start) <= offset);
        let &[_, position] = rows.get(after.checked_sub(1)?)?;
        Some(u32::from_le_bytes(position)).filter(|&position| position != NO_POSITION)
    }
}
