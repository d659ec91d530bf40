//! Which units of one bank are taken in each gap between slots.
//!
//! One word a gap answers for all 32 units at once. A summary of each run of gaps keeps long
//! intervals cheap.

use crate::analysis::Segments;
use crate::arena::{Arena, Exhausted, Table};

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

pub struct Occupancy<'a> {
    /// Exact before the first `take`, and after `flatten`. Empty if the bank is not used.
    pub gaps: &'a mut Table<u32>,
    runs: &'a mut Table<Run>,
}

impl<'a> Occupancy<'a> {
    pub fn new(slots: usize, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let runs =
            arena.table(slots.div_ceil(RUN), Run { somewhere: 0, throughout: 0, wanted: 0 })?;
        Ok(Self { gaps: arena.table(slots, 0)?, runs })
    }

    /// Takes units in one gap, if the bank is used.
    #[inline]
    pub fn take_one(&mut self, gap: usize, units: u32) {
        if let Some(word) = self.gaps.get_mut(gap) {
            *word |= units;
            self.runs[gap / RUN].somewhere |= units;
        }
    }

    /// The units that are taken anywhere in an interval, and those that others want near it.
    #[inline(never)]
    pub fn taken(&self, segments: Segments) -> (u32, u32) {
        let (mut taken, mut wanted) = (0, 0);
        for segment in segments {
            let (mut gap, end) = (usize::from(segment.start), usize::from(segment.end));
            while gap < end {
                let (run, stop) = (&self.runs[gap / RUN], end.min((gap | (RUN - 1)) + 1));
                wanted |= run.wanted;
                taken |= run.throughout;
                if stop - gap == RUN {
                    taken |= run.somewhere;
                } else {
                    self.gaps[gap..stop].iter().for_each(|word| taken |= word);
                }
                gap = stop;
            }
        }
        (taken, wanted)
    }

    #[inline(never)]
    pub fn take(&mut self, segments: Segments, units: u32) {
        for segment in segments {
            let (mut gap, end) = (usize::from(segment.start), usize::from(segment.end));
            while gap < end {
                let (run, stop) = (&mut self.runs[gap / RUN], end.min((gap | (RUN - 1)) + 1));
                run.somewhere |= units;
                if stop - gap == RUN {
                    run.throughout |= units;
                } else {
                    self.gaps[gap..stop].iter_mut().for_each(|word| *word |= units);
                }
                gap = stop;
            }
        }
    }

    pub fn want(&mut self, segments: Segments, units: u32) {
        for segment in segments {
            for run in &mut self.runs
                [usize::from(segment.start) / RUN..usize::from(segment.end).div_ceil(RUN)]
            {
                run.wanted |= units;
            }
        }
    }

    /// Makes `gaps` exact. The summaries mean nothing afterwards.
    pub fn flatten(&mut self) {
        for (gap, word) in self.gaps.iter_mut().enumerate() {
            *word |= self.runs[gap / RUN].throughout;
        }
    }
}
