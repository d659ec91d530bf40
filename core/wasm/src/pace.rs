//! Counts the work of loading and instantiating, and calls the embedder after so much of it.

use core::cell::Cell;
use core::ops::Range;
use thimble_core::Error;

/// A unit of work is what checking one operator or one entry of a section costs: a few hundred instructions
/// at most.
const UNITS_PER_STEP: usize = 2048;
/// This many bytes are cleared, copied, compared or hashed for a unit.
const BYTES_PER_UNIT: usize = 16;
const BYTES_PER_PIECE: usize = 4096;

pub(crate) struct Pace<'p> {
    /// Gives false to abandon the work. It is not called again after that.
    callback: &'p dyn Fn() -> bool,
    units_left: Cell<usize>,
    is_abandoned: Cell<bool>,
}

impl<'p> Pace<'p> {
    pub fn new(callback: &'p dyn Fn() -> bool) -> Self {
        Self { callback, units_left: Cell::new(UNITS_PER_STEP), is_abandoned: Cell::new(false) }
    }

    /// For work that nobody watches.
    pub fn unwatched() -> Self {
        Self::new(&|| true)
    }

    /// Calls the embedder now. False if the work is abandoned.
    #[inline(never)]
    pub fn step(&self) -> bool {
        let goes_on = !self.is_abandoned.get() && (self.callback)();
        self.units_left.set(if goes_on { UNITS_PER_STEP } else { 0 });
        self.is_abandoned.set(!goes_on);
        goes_on
    }

    /// False if the work is abandoned. A caller may finish all the same, as [`Self::status`] is
    /// asked before anything is published.
    #[inline(never)]
    pub fn spend(&self, units: usize) -> bool {
        let units_left = self.units_left.get().saturating_sub(units);
        self.units_left.set(units_left);
        units_left != 0 || self.step()
    }

    pub fn status(&self) -> Result<(), Error> {
        if self.is_abandoned.get() { Err(Error::Abandoned) } else { Ok(()) }
    }

    /// Gives `work` the ranges that make up `0..length_bytes`. False if it or the embedder gives up.
    #[inline(never)]
    pub fn in_pieces(
        &self,
        length_bytes: usize,
        work: &mut dyn FnMut(Range<usize>) -> bool,
    ) -> bool {
        let mut start = 0;
        while start < length_bytes {
            let length = BYTES_PER_PIECE.min(length_bytes - start);
            if !work(start..start + length) || !self.spend(length / BYTES_PER_UNIT) {
                return false;
            }
            start += length;
        }
        true
    }
}
