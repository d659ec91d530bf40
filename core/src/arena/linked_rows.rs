//! The rows that instructions live in.
//!
//! A row is named by its offset in words. Reaching it then takes one shift, where an index would
//! take a multiplication by 20, in several hundred places.

use super::tables::out_of_range;
use super::{Arena, Exhausted};
use crate::ir::{Inst, InstId};
use core::mem::MaybeUninit;
use core::ops::{Index, IndexMut};

const WORDS: usize = InstId::STEP as usize;
const _: () = assert!(size_of::<Inst>() == 4 * WORDS && align_of::<Inst>() == 4);

#[derive(Default)]
pub struct LinkedRows<'a> {
    words: &'a mut [MaybeUninit<u32>],
    /// A whole row's worth of initialised words follows each offset below this.
    limit: usize,
    end: usize,
}

impl<'a> Arena<'a> {
    /// Takes room for this many instructions, or for as many as can be named.
    pub fn linked_rows(&mut self, capacity: usize) -> Result<LinkedRows<'a>, Exhausted> {
        let words = self.uninitialised(capacity.min(InstId::LIMIT) * WORDS)?;
        Ok(LinkedRows { words, limit: 0, end: 0 })
    }
}

impl LinkedRows<'_> {
    /// How many rows have been made.
    pub fn count(&self) -> usize {
        self.end / WORDS
    }

    pub fn capacity(&self) -> usize {
        self.words.len() / WORDS
    }

    pub fn clear(&mut self) {
        (self.limit, self.end) = (0, 0);
    }

    /// Makes a row, whose contents mean nothing.
    #[inline(always)]
    pub fn add(&mut self) -> Option<InstId> {
        let (start, end) = (self.end, self.end + WORDS);
        // A constant here would become a call of `memset`.
        *self.words.get_mut(start..end)?.first_chunk_mut()? =
            [MaybeUninit::new(start as u32); WORDS];
        (self.limit, self.end) = (start + 1, end);
        Some(InstId(start as u16))
    }

    #[inline(always)]
    pub fn get(&self, id: InstId) -> Option<&Inst> {
        let offset = usize::from(id.0);
        // SAFETY: the words are initialised, by `limit`. An `Inst` is made of integers with no
        // padding, so any words make one, even at an offset where no row starts.
        (offset < self.limit).then(|| unsafe { &*self.words.as_ptr().add(offset).cast() })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: InstId) -> Option<&mut Inst> {
        let offset = usize::from(id.0);
        // SAFETY: as in `get`, and writing an `Inst` leaves every word initialised.
        (offset < self.limit).then(|| unsafe { &mut *self.words.as_mut_ptr().add(offset).cast() })
    }
}

impl Index<InstId> for LinkedRows<'_> {
    type Output = Inst;

    #[inline(always)]
    fn index(&self, id: InstId) -> &Inst {
        self.get(id).unwrap_or_else(|| out_of_range())
    }
}

impl IndexMut<InstId> for LinkedRows<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: InstId) -> &mut Inst {
        self.get_mut(id).unwrap_or_else(|| out_of_range())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Budget;
    use super::*;

    #[test]
    fn only_what_was_made_can_be_reached() -> Result<(), Exhausted> {
        let mut budget = Budget::take(1 << 12)?;
        let mut rows = budget.arena().linked_rows(2)?;
        assert!(rows.get(InstId(0)).is_none());
        let ids = [rows.add(), rows.add(), rows.add()];
        assert_eq!(ids, [Some(InstId::from_index(0)), Some(InstId::from_index(1)), None]);
        assert_eq!((rows.count(), rows.capacity()), (2, 2));
        assert!(rows.get(InstId(InstId::STEP)).is_some());
        assert!(rows.get(InstId(InstId::STEP + 1)).is_none());
        rows.clear();
        assert!(rows.get(InstId(0)).is_none());
        Ok(())
    }
}
