//! A switch with more cases than a region holds: a cut, and one indexed jump into a row of jumps.

use super::{Builder, Label, Value};
use crate::emit::Symbol;
use crate::ir::{IntCondition, Reg};

impl Builder<'_> {
    /// Whether a switch must be a cut. One that may fit is first tried whole, as values then last.
    pub(super) fn splits_switch(&mut self, count: usize) -> bool {
        let is_wide = count > self.switch_capacity() && self.is_reachable();
        self.sizing.met_wide_switch |= is_wide;
        is_wide && (self.sizing.splits_switches || count > self.function.pool.capacity())
    }

    pub(super) fn switch_across_cut(&mut self, index: Value, cases: &[Label], default: Label) {
        #[cfg(feature = "workstation")]
        if self.sizing.is_simulated {
            return self.compare_across_cuts(index, cases, default);
        }
        let limit = self.i32(cases.len() as i32);
        let beyond = self.compare(IntCondition::UnsignedGreaterOrEqual, index, limit);
        self.branch_if(beyond, default);
        if !self.is_reachable() {
            return;
        }
        let mut table = self.switch_across_regions(index, cases.len());
        let onward = self.end_region(&mut |_, _| true);
        self.onward_address = Reg::NONE;
        for &case in cases {
            let Some(row) = self.label_index(case) else { return };
            let mut bookmark = self.bookmark(case);
            self.link_case(&mut table, &mut bookmark);
            self.labels.symbols[row] = Symbol(bookmark);
        }
        self.open_region();
        self.bind(onward);
    }

    /// The simulator cannot run a row of the target's jumps.
    #[cfg(feature = "workstation")]
    fn compare_across_cuts(&mut self, index: Value, cases: &[Label], default: Label) {
        let kept = self.variable(super::Type::I32);
        self.set(kept, index);
        for (number, &case) in cases.iter().enumerate() {
            self.cut_if_full();
            let (index, number) = (self.get(kept), self.i32(number as i32));
            let matches = self.compare(IntCondition::Equal, index, number);
            self.branch_if(matches, case);
        }
        self.jump(default);
        self.cut();
    }
}
