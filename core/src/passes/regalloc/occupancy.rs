//! Which units of one bank are taken in each gap between slots.
//!
//! One word a gap answers for all 32 units at once. A summary of each run of gaps keeps long
//! intervals cheap.

use crate::arena::{Arena, Exhausted};

const RUN: usize = 16;

#[derive(Clone, Copy)]
struct Run {
    /// Taken in some gap of the run.
    somewhere: u32,
    /// Taken in all of them, though the gaps' own words may not say so.
    throughout: u32,
    /// Hinted to an interval that passes through, and has not chosen yet.
    wanted: u32,
}

#[derive(Default)]
pub struct Occupancy<'a> {
    /// Exact before the first `take`, and after `flatten`. Empty if the bank is not used.
    pub gaps: &'a mut [u32],
    runs: &'a mut [Run],
}

impl<'a> Occupancy<'a> {
    pub fn new(slots: usize, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let runs =
            arena.slice(slots.div_ceil(RUN), Run { somewhere: 0, throughout: 0, wanted: 0 })?;
        Ok(Self { gaps: arena.slice(slots, 0)?, runs })
    }

    /// Takes units in one gap, if the bank is used.
    #[inline]
    pub fn take_one(&mut self, gap: usize, units: u32) {
        if let Some(word) = self.gaps.get_mut(gap) {
            *word |= units;
            self.runs[gap / RUN].somewhere |= units;
        }
    }

    /// The units that are taken anywhere in a range, and those that others want near it.
    pub fn taken(&self, start: u16, end: u16) -> (u32, u32) {
        let (mut gap, end) = (usize::from(start), usize::from(end));
        let (mut taken, mut wanted) = (0, 0);
        while gap < end {
            let (run, stop) = (&self.runs[gap / RUN], end.min(gap / RUN * RUN + RUN));
            wanted |= run.wanted;
            taken |= match stop - gap {
                RUN => run.somewhere,
                _ => self.gaps[gap..stop].iter().fold(run.throughout, |all, word| all | word),
            };
            gap = stop;
        }
        (taken, wanted)
    }

    pub fn take(&mut self, start: u16, end: u16, units: u32) {
        let (mut gap, end) = (usize::from(start), usize::from(end));
        while gap < end {
            let (run, stop) = (&mut self.runs[gap / RUN], end.min(gap / RUN * RUN + RUN));
            run.somewhere |= units;
            match stop - gap {
                RUN => run.throughout |= units,
                _ => self.gaps[gap..stop].iter_mut().for_each(|word| *word |= units),
            }
            gap = stop;
        }
    }

    pub fn want(&mut self, start: u16, end: u16, units: u32) {
        for run in &mut self.runs[usize::from(start) / RUN..usize::from(end).div_ceil(RUN)] {
            run.wanted |= units;
        }
    }

    /// Makes `gaps` exact. The summaries mean nothing afterwards.
    pub fn flatten(&mut self) {
        for (words, run) in self.gaps.chunks_mut(RUN).zip(self.runs.iter()) {
            words.iter_mut().for_each(|word| *word |= run.throughout);
        }
    }
}
