//! How one attempt at a function spends the arena, and what the next attempt gives up.
//!
//! Each kind of step down happens a bounded number of times, so retries keep compile time linear.

use super::options::{Level, Options};
use super::pipeline::{OPTIONAL, Pipeline, QUICK, Stage};
use crate::builder::{Request, Sizing};
use crate::error::{Failure, Pass, Resource};

const MOST_SHRINKS: u8 = 5;
const LEAST_REGION_WEIGHT: usize = 12;

pub(super) struct Plan {
    pub pipeline: &'static Pipeline,
    pub optimising: bool,
    /// An optional pass did less, or was left out, for lack of memory.
    pub reduced: bool,
    /// A later region needed more room for outgoing arguments.
    pub frame_grew: bool,
    skipped: u32,
}

/// The sizes of a first attempt.
pub(super) fn first_sizing(options: &Options, plan: &Plan, request: &Request) -> Sizing {
    let share = options.arena_bytes.min(1 << 20) / 1024;
    Sizing {
        method: &plan.pipeline.method,
        variables: request.variables.unwrap_or(share),
        labels: request.labels.unwrap_or(share / 2),
        outgoing_bytes: 0,
        region_weight: usize::MAX,
        most_weight: 0,
        shrinks: 0,
        recovers: true,
        last_weight: 0,
        front_end_cuts: false,
        #[cfg(feature = "specialise")]
        met_wide_switch: false,
        #[cfg(feature = "specialise")]
        splits_switches: false,
        #[cfg(feature = "workstation")]
        is_simulated: options.is_simulated,
        #[cfg(feature = "positions")]
        maps: options.code_map,
        #[cfg(feature = "positions")]
        details: Default::default(),
    }
}

impl Plan {
    pub fn new(options: &Options, pipeline: &'static Pipeline, request: &Request) -> Self {
        let is_unwanted = cfg!(feature = "specialise") && !request.specialises;
        Self {
            pipeline,
            optimising: options.level != Level::O0,
            reduced: false,
            frame_grew: false,
            skipped: options.skipped & OPTIONAL
                | u32::from(is_unwanted) << Pass::BranchFolding as u32,
        }
    }

    pub fn runs(&self, stage: &Stage) -> bool {
        self.skipped >> stage.pass as u32 & 1 == 0
    }

    pub fn can_shrink(&self, sizing: &Sizing) -> bool {
        sizing.front_end_cuts
            && sizing.shrinks < MOST_SHRINKS
            && sizing.region_weight > LEAST_REGION_WEIGHT
    }

    /// Prepares another attempt after a failure, if one could do better.
    pub fn step_down(&mut self, sizing: &mut Sizing, failure: Failure, during: Pass) -> bool {
        let Some(resource) = failure.resource() else { return false };
        match resource {
            _ if core::mem::take(&mut self.frame_grew) => {}
            Resource::Code | Resource::Frame | Resource::MachineRegisters => return false,
            Resource::Variables => sizing.variables = sizing.variables.saturating_mul(2).max(8),
            Resource::Labels if sizing.labels > usize::from(u16::MAX) => return false,
            Resource::Labels => sizing.labels = (sizing.labels * 2).max(8),
            #[cfg(feature = "specialise")]
            _ if sizing.met_wide_switch && !sizing.splits_switches => sizing.splits_switches = true,
            _ if self.can_shrink(sizing) => {
                sizing.shrinks += 1;
                let kept_eighths = if sizing.shrinks == 1 { 6 } else { 4 };
                let weight =
                    sizing.region_weight.min(sizing.last_weight.max(sizing.region_weight / 2));
                sizing.region_weight = (weight * kept_eighths / 8).max(LEAST_REGION_WEIGHT);
            }
            _ if !self.optimising => return false,
            _ if OPTIONAL >> during as u32 & 1 != 0 => {
                self.skipped |= 1 << during as u32;
                self.reduced = true;
            }
            #[cfg(feature = "o2")]
            _ if sizing.method.is_thorough() => {
                let pipeline = &super::pipeline::OPTIMISING;
                (self.pipeline, self.reduced, sizing.method) = (pipeline, true, &pipeline.method);
            }
            _ => (self.pipeline, self.optimising, sizing.method) = (&QUICK, false, &QUICK.method),
        }
        true
    }
}
