//! What a target tells `-O2`.

use super::TargetPass;
use crate::ir::{Function, Inst};

#[derive(Clone, Copy)]
pub struct Tuning {
    /// A loop ends best by a counter that runs down to zero. Otherwise it compares two pointers.
    pub counts_down: bool,
    /// How many other instructions an in-order core can start before it has this one's result.
    pub delay: fn(&Function, &Inst) -> u8,
    /// How many later instructions are looked at for one that can run meanwhile.
    pub look_ahead: u8,
    /// The `pipeliner` pass, before allocation.
    pub pipeline_loops: Option<TargetPass>,
    /// The `loop-tuning` pass, after `block-layout`.
    pub tune_loops: Option<TargetPass>,
}

/// Holds a [`Tuning`] only in a build that has `-O2`, so that no other links what it names.
#[derive(Clone, Copy)]
pub struct IfThorough {
    #[cfg(feature = "o2")]
    tuning: Tuning,
}

impl IfThorough {
    pub const fn new(tuning: Tuning) -> Self {
        let _ = tuning;
        Self {
            #[cfg(feature = "o2")]
            tuning,
        }
    }
}

#[cfg(feature = "o2")]
impl super::Backend {
    pub fn tuning(&self) -> &Tuning {
        &self.tuning.tuning
    }
}
