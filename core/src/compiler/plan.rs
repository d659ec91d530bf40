//! How one attempt at a function spends the arena, and what the next attempt gives up.
//!
//! Each kind of step down happens a bounded number of times, so retries keep compile time linear.

use super::options::{Level, Options};
use super::session::Request;
use crate::arena::Exhausted;
use crate::error::Resource;
use crate::failure::Failure;
use crate::ir::{Capacity, Reg};
use crate::pipeline::{Need, Pass, Stage};

/// An instruction row, its share of the other tables, and its share of the hungriest pass.
const BYTES_PER_ROW: usize = 62;
const FEWEST_ROWS: usize = 40;
/// The builder fills this share of the rows, in sixteenths. Passes grow into the rest.
const BUILT_SIXTEENTHS: usize = 14;
const MOST_SHRINKS: u8 = 5;
const LEAST_REGION_WEIGHT: usize = 12;

pub(crate) struct Plan {
    pub variables: usize,
    pub labels: usize,
    /// Room for outgoing arguments, which the first region fixes for the others.
    pub outgoing_bytes: u32,
    /// What the builder lets a region hold.
    pub region_weight: usize,
    /// What the last region of the attempt held.
    pub last_weight: usize,
    /// Whether the front end has asked when to cut. If not, smaller regions cannot be had.
    pub front_end_cuts: bool,
    pub optimising: bool,
    /// An optional pass did less, or was left out, for lack of memory.
    pub reduced: bool,
    /// A later region needed more room for outgoing arguments.
    pub frame_grew: bool,
    skipped: u32,
    shrinks: u8,
}

impl Plan {
    pub fn new(options: &Options, request: &Request) -> Self {
        let share = options.arena_bytes.min(1 << 20) / 1024;
        Self {
            variables: request.variables.unwrap_or(share),
            labels: request.labels.unwrap_or(share / 2),
            outgoing_bytes: 0,
            region_weight: usize::MAX,
            last_weight: 0,
            front_end_cuts: false,
            optimising: options.level == Level::O1,
            reduced: false,
            frame_grew: false,
            skipped: options.skipped,
            shrinks: 0,
        }
    }

    /// Divides what the budget leaves after the client's and the function's own tables.
    pub fn fit(&mut self, bytes: usize) -> Result<Capacity, Exhausted> {
        let rows = (bytes / BYTES_PER_ROW).min(Reg::VIRTUAL_LIMIT - 192);
        if rows < FEWEST_ROWS {
            return Err(Exhausted);
        }
        self.region_weight = self.region_weight.min(rows * BUILT_SIXTEENTHS / 16);
        Ok(Capacity {
            instructions: rows,
            registers: rows,
            blocks: rows / 4,
            entries: rows * 3 / 4,
            objects: 4,
        })
    }

    pub fn runs(&self, stage: &Stage) -> bool {
        match stage.need {
            Need::Always => true,
            Need::Optional => self.optimising && self.skipped >> stage.pass as u32 & 1 == 0,
            Need::OnlyOptimising => self.optimising,
            Need::OnlyQuick => !self.optimising,
        }
    }

    pub fn can_shrink(&self) -> bool {
        self.front_end_cuts
            && self.shrinks < MOST_SHRINKS
            && self.region_weight > LEAST_REGION_WEIGHT
    }

    /// Prepares another attempt after a failure, if one could do better.
    pub fn step_down(&mut self, failure: Failure, during: Pass) -> bool {
        let Some(resource) = failure.resource() else { return false };
        match resource {
            _ if core::mem::take(&mut self.frame_grew) => {}
            Resource::Code | Resource::Frame | Resource::MachineRegisters => return false,
            Resource::Variables => self.variables = self.variables.saturating_mul(2).max(8),
            Resource::Labels if self.labels > usize::from(u16::MAX) => return false,
            Resource::Labels => self.labels = (self.labels * 2).max(8),
            _ if self.can_shrink() => {
                self.shrinks += 1;
                let kept_eighths = if self.shrinks == 1 { 6 } else { 4 };
                let weight = self.region_weight.min(self.last_weight.max(self.region_weight / 2));
                self.region_weight = (weight * kept_eighths / 8).max(LEAST_REGION_WEIGHT);
            }
            _ if !self.optimising => return false,
            _ if Stage::of(during).is_some_and(|stage| stage.need == Need::Optional) => {
                self.skipped |= 1 << during as u32;
                self.reduced = true;
            }
            _ => self.optimising = false,
        }
        true
    }
}
