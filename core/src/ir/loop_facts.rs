//! What `-O2` has learnt of a block that is a loop of its own, for the passes after it.

use super::BlockData;

/// It takes no room without that level. To forget a fact is always right.
#[derive(Clone, Copy, Debug)]
pub(super) struct LoopFacts([u8; super::linked::O2 as usize]);

const COUNTED: u8 = 1;
const LOADS_ARE_FREE: u8 = 2;

impl LoopFacts {
    pub const NONE: Self = Self([0; _]);
}

impl BlockData {
    #[inline(always)]
    fn has(&self, fact: u8) -> bool {
        self.facts.0.iter().any(|facts| facts & fact != 0)
    }

    /// Whether it goes round until a counter, which is positive on entry, has run down to zero.
    #[inline(always)]
    pub fn is_counted(&self) -> bool {
        self.has(COUNTED)
    }

    /// Whether no load in it, but from the frame, reads what an earlier store of the same round wrote.
    #[inline(always)]
    pub fn loads_are_free(&self) -> bool {
        self.has(LOADS_ARE_FREE)
    }

    pub fn describe_counted(&mut self, loads_are_free: bool) {
        self.facts.0.fill(COUNTED | if loads_are_free { LOADS_ARE_FREE } else { 0 });
    }
}
