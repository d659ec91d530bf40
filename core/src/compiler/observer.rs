//! A way to watch the pipeline: for dumps, listings, checkers and benchmarks.

use crate::error::Pass;
use crate::ir::{Function, InstId};

/// What it does is outside the budget, and must not change the code.
#[allow(unused_variables)]
pub trait Observer: core::any::Any {
    /// An attempt at a function starts, writing code from this offset.
    fn begin_function(&mut self, symbol: Option<u32>, offset: u32) {}

    /// The attempt is over. Unless it is kept, all that was reported since it began is void.
    fn end_function(&mut self, kept: bool) {}

    /// A pass is done with a region. `Build` comes first and `Emit` last; a region that does not
    /// get that far was given up. The peak is the most of the arena that was in use during the
    /// pass, beyond the function's own tables.
    fn after_pass(&mut self, pass: Pass, function: &Function, scratch_peak_bytes: usize) {}

    /// Whether to keep the front end's positions and to call [`Self::placed`]. Needs the `text`
    /// feature.
    fn wants_listing(&self) -> bool {
        false
    }

    /// May take a region that has just been built, which then gets no code.
    #[cfg(feature = "workstation")]
    fn takes_region(&mut self, function: &Function, labels: &mut [super::Symbol]) -> bool {
        false
    }

    /// An instruction took these bytes of the code. `InstId::NONE` stands for a stub. They come in
    /// order, and what lies between them is data.
    fn placed(&mut self, function: &Function, id: InstId, offset: u32, size_bytes: u32) {}
}
