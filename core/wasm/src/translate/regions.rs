//! Decides where a long function is cut, tells the back end what is live there, and goes back to
//! the last cut when a region does not fit.

use super::labels::Destination;
use super::{Progress, Translator};
use crate::decode::opcode::Kind;
use crate::decode::outline::Section;
use crate::validate::trace::Row;
use thimble_core::arena::{span, span_mut};
use thimble_core::compiler::optimiser_is_linked;

/// A region this full is not worth filling with the start of a loop that needs several.
const NEARLY_FULL_PERCENT: usize = 60;
/// A region this empty would gain nothing by a cut.
const NEARLY_EMPTY_PERCENT: usize = 4;
/// How much a region that begins inside an operator may hold, as it has no second try.
const CAUTIOUS_PERCENT: usize = 70;

/// A full region takes this much more to reach the end of an expression.
const OVERFULL_PERCENT: usize = 106;

/// A larger loop has no room for a second version in a region.
const COPIED_LOOP_PERCENT: usize = 50;
/// About what the test before two versions of a loop takes.
const GUARD_WEIGHT: usize = 40;

/// Where the region began.
#[derive(Clone, Copy)]
pub(super) enum Start {
    /// The back end tries this one again itself.
    Entry,
    /// Before the operator at `position`, which control reaches by the label of `bookmark`.
    Cut { position: u32, bookmark: u32, height: u16, progress: Progress },
    /// Inside an operator with more operands than a region holds.
    Inside,
}

impl Translator<'_, '_, '_> {
    /// Makes the region count as full, if one of the translator's own tables nearly is.
    pub(super) fn ask_for_cut_unless(&mut self, has_room: bool) {
        if !has_room {
            self.builder.count_as_full();
        }
    }

    /// Cuts before this operator, unless the region has room for so much more.
    #[inline(never)]
    pub(super) fn make_room_for(&mut self, weight: usize) {
        if self.builder.fullness() + weight * 100 / self.builder.region_capacity() > 100 {
            self.cut();
        }
    }

    /// Cuts if the region is full, and says whether it did. Operators with many operands call this as they go, so they keep
    /// their values on the stack, and hold no label or slot of a block meanwhile.
    #[inline(never)]
    pub(super) fn make_room(&mut self) -> bool {
        let most = if matches!(self.start, Start::Inside) { CAUTIOUS_PERCENT } else { 100 };
        if self.builder.fullness() < most {
            return false;
        }
        let Some(bookmark) = self.end_region() else { return false };
        self.begin_region(bookmark);
        self.start = Start::Inside;
        true
    }

    /// Cuts before a loop that would otherwise be cut inside.
    pub(super) fn make_room_for_loop(&mut self) {
        let Some(mut weight) = self.flow.loop_weight(self.progress.loops as usize) else { return };
        let may_be_copied = self.builder.is_thorough()
            && self.copied_loop.is_none()
            // In an interpreter's loop, more cuts would cost more than its inner loops could gain.
            && (self.progress.open_loops == 0 || self.body.summary.dispatch.number == 0)
            && weight * 100 <= COPIED_LOOP_PERCENT * self.builder.region_capacity();
        if may_be_copied {
            weight = 2 * weight + GUARD_WEIGHT;
        }
        let (used, needed) =
            (self.builder.fullness(), weight * 100 / self.builder.region_capacity());
        let least = if needed <= 100 { NEARLY_EMPTY_PERCENT } else { NEARLY_FULL_PERCENT };
        // A weight is a guess and is rounded down, and a cut inside costs far more than an early one.
        if used + needed + needed / 4 + 2 > 100 && used > least {
            self.cut();
        }
        if may_be_copied {
            self.copied_loop = Some((self.progress.open_loops, self.builder.weight() as u16));
        }
    }

    /// At the end of a loop that `-O2` may copy, keeps room for that.
    pub(super) fn keep_room_for_copy(&mut self) {
        let open_loops = self.progress.open_loops;
        if let Some((_, before)) = self.copied_loop.take_if(|(around, _)| *around == open_loops) {
            self.builder
                .set_aside(self.builder.weight().saturating_sub(before.into()) + GUARD_WEIGHT);
        }
    }

    /// Cuts a full region, if possible where no operand has to cross.
    #[cold]
    pub(super) fn cut_soon(&mut self) {
        if self.height == self.saved || self.builder.fullness() >= OVERFULL_PERCENT {
            self.cut();
        }
    }

    /// Ends the region before the operator that is being translated, which has changed nothing yet.
    #[cold]
    pub(super) fn cut(&mut self) {
        // A region that holds nothing would fit, and let the next one fail for ever.
        if !matches!(self.start, Start::Cut { position, .. } if position == self.reader.mark as u32)
            && let Some(bookmark) = self.end_region()
        {
            self.begin_region_at(self.reader.mark, bookmark);
        }
    }

    /// Compiles the region. Gives the bookmark of where control goes on, unless that fails.
    #[inline(never)]
    pub(super) fn end_region(&mut self) -> Option<u32> {
        if self.builder.has_failed() {
            return None;
        }
        self.save();
        if optimiser_is_linked() {
            self.look_ahead();
        }
        let bookmark = self.compile_region(false);
        if self.builder.has_failed() {
            return None;
        }
        self.end_loans();
        self.nesting.commit();
        Some(bookmark)
    }

    #[inline(never)]
    fn look_ahead(&mut self) {
        let mut ahead = self.reader.clone();
        ahead.position = ahead.mark;
        if self.body.locals.has_others() {
            self.variables.live_temporaries = self.body.locals.live_temporaries(ahead.clone());
        }
        self.flow.look_ahead(ahead, self.progress.next_row, &|depth| {
            let frame = (depth < self.nesting.depth).then(|| self.nesting.frame(depth));
            frame.map_or((Row::RETURN, false), |frame| (frame.row, frame.kind == Kind::Loop))
        });
    }

    pub(super) fn compile_region(&mut self, is_last: bool) -> u32 {
        let here = Destination::new(Row::AHEAD, self.height);
        self.builder.leave_region(is_last, &mut |variable, label| {
            let loan = label.map(|label| self.loans.get(label.index()));
            let destination =
                loan.map_or(here, |loan| loan.map_or(Destination::UNKNOWN, |it| it.destination));
            self.variables.is_live(variable, destination, self.flow)
        })
    }

    /// Starting a large module again with long jumps costs little if it is done early.
    pub(super) fn foresee_reach(&mut self) {
        let bodies = self.module.outline.reader(Section::Code);
        self.builder.foresee_reach(self.reader.position - bodies.position, bodies.remaining());
    }

    pub(super) fn begin_region(&mut self, bookmark: u32) {
        if !self.environment.pace.step() {
            self.builder.abandon();
        }
        self.foresee_reach();
        if self.builder.is_thorough() {
            self.copied_loop = None;
        }
        self.variables.forget_visitors();
        self.builder.enter_region(bookmark, self.variables.first_visitor);
    }

    /// Begins a region that can be tried again, before the operator at `position`.
    #[inline(never)]
    pub(super) fn begin_region_at(&mut self, position: usize, bookmark: u32) {
        let (height, progress) = (self.height, self.progress);
        self.start =
            Start::Cut { position: position as u32, bookmark, height: height as u16, progress };
        span_mut(self.types_at_cut, 0..height).copy_from_slice(span(self.saved_types, 0..height));
        self.begin_region(bookmark);
    }

    /// After a failure, makes everything what it was at the last cut. False if that would not help.
    #[inline(never)]
    pub(super) fn go_back(&mut self) -> bool {
        self.end_loans();
        let Start::Cut { position, bookmark, height, progress } = self.start else { return false };
        if !self.builder.retry_region() {
            return false;
        }
        let (position, height) = (position as usize, usize::from(height));
        self.nesting.go_back();
        (self.reader.position, self.progress) = (position, progress);
        (self.height, self.saved) = (height, height);
        span_mut(self.saved_types, 0..height).copy_from_slice(span(self.types_at_cut, 0..height));
        self.begin_region(bookmark);
        true
    }
}
