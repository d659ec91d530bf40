//! `br_table`. One that is too large for a region ends it, with a jump into a row of jumps.

use super::Translator;
use super::labels::{Destination, Loan};
use super::nesting::Frame;
use super::regions::Start;
use thimble_core::arena::{at, at_mut};
use thimble_core::compiler::JumpTable;
use thimble_core::{IntCondition, Label};

/// What a label adds to a region's weight, if it lies in another.
const WEIGHT_PER_LABEL: usize = 5;

/// The slot that a table goes to for a block. `base` is the depth of the first value that it
/// carries, if it carries any.
fn slot_for(frame: &Frame, base: Option<usize>) -> usize {
    match base {
        Some(base) if base != frame.height.into() => frame.landing(),
        _ => frame.target.into(),
    }
}

/// A table's immediates.
struct Cases {
    /// Where they start in the module, and how many come before the default.
    position: usize,
    count: usize,
    default_depth: usize,
    /// A bound on how many labels they name.
    labels: usize,
    /// The depth of the first value that they carry, if they carry any.
    base: Option<usize>,
}

// Most steps are out of line, to keep their frames off the back end's stack.
impl Translator<'_, '_, '_> {
    pub(super) fn branch_table(&mut self) {
        let position = self.reader.position;
        if self.choose_case() {
            self.reader.position = position;
            self.add_landings();
        }
    }

    /// Says whether the table carries values.
    #[inline(never)]
    fn choose_case(&mut self) -> bool {
        let cases = &self.read_cases();
        let (weight, end) = (cases.count + WEIGHT_PER_LABEL * cases.labels, self.reader.position);
        let fits = weight <= self.builder.region_capacity() * 3 / 4
            && self.could_have_labels_for(cases.labels);
        if fits && !self.has_labels_for(cases.labels) {
            self.cut();
        } else if fits {
            self.make_room_for(weight);
        }
        if let Some(table) = &mut self.dispatch(cases, fits)
            && self.end_region().is_some()
        {
            self.link_cases(cases, table);
        }
        self.reader.position = end;
        cases.base.is_some()
    }

    #[inline(never)]
    fn read_cases(&mut self) -> Cases {
        let (count, position) = (self.reader.index(), self.reader.position);
        let (mut least, mut most, mut changes, mut last) = (usize::MAX, 0, 0, usize::MAX);
        for _ in 0..count {
            let depth = self.reader.index();
            (least, most) = (least.min(depth), most.max(depth));
            changes += usize::from(core::mem::replace(&mut last, depth) != depth);
            self.environment.pace.spend(1);
        }
        let labels = changes.min(most.saturating_sub(least) + 1) + 1;
        let default_depth = self.reader.index();
        let arity = self.arity(&self.nesting.frame(default_depth));
        let base = (arity != 0).then(|| self.height - 1 - arity);
        Cases { position, count, default_depth, labels, base }
    }

    /// Gives the row of jumps, unless the table `fits` the region.
    #[inline(never)]
    fn dispatch(&mut self, cases: &Cases, fits: bool) -> Option<JumpTable> {
        let (&Cases { count, base, .. }, index) = (cases, self.pop());
        self.save();
        let default = self.case(cases.default_depth, base);
        self.reader.position = cases.position;
        if !fits && count != 0 {
            let beyond =
                self.compare_with(IntCondition::UnsignedGreaterOrEqual, index, count as u64);
            self.builder.branch_if(beyond, default);
            return Some(self.builder.switch_across_regions(index, count));
        }
        let mut depths = self.reader.clone();
        // The labels are made first, as the builder is busy while it asks for them.
        for _ in 0..count {
            let depth = self.reader.index();
            self.case(depth, base);
        }
        let case = &mut |_| {
            let slot = slot_for(&self.nesting.frame(depths.index()), base);
            Loan::label_of(self.loans, *at(self.nesting.words, slot)).unwrap_or(Label::NONE)
        };
        self.builder.switch_with(index, count, case, default);
        None
    }

    /// Fills the row of jumps, and begins a region that control does not fall into.
    #[inline(never)]
    fn link_cases(&mut self, cases: &Cases, table: &mut JumpTable) {
        for _ in 0..cases.count {
            let slot = slot_for(&self.nesting.frame(self.reader.index()), cases.base);
            self.builder.link_case(table, at_mut(self.nesting.words, slot));
            self.environment.pace.spend(2);
        }
        self.start = Start::Inside;
        self.begin_region(0);
    }

    /// The label that a table goes to for the block at a depth.
    #[inline(never)]
    fn case(&mut self, depth: usize, base: Option<usize>) -> Label {
        let frame = self.nesting.frame(depth);
        let operands = if base.is_some() { self.height } else { frame.height.into() };
        self.label(slot_for(&frame, base), Destination::new(frame.row, operands))
    }

    /// Moves the values for each block that wants them at other depths.
    #[inline(never)]
    fn add_landings(&mut self) {
        for _ in 0..=self.reader.index() {
            let depth = self.reader.index();
            self.environment.pace.spend(1);
            if self.is_branched_to(self.nesting.frame(depth).landing()) {
                self.make_room();
                self.bind_and_clear(self.nesting.frame(depth).landing());
                self.branch(depth);
            }
        }
    }
}
