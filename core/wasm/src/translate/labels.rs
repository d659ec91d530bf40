//! Lends the builder's labels to the slots that a region uses. All go back at its end.
//!
//! Memory: 22 bytes for each label, the builder's included, and a twentieth of the arena at most.

use super::{Body, Translator};
use crate::declarations::Declarations;
use crate::features;
use crate::validate::trace::Row;
use thimble_core::Label;
use thimble_core::arena::{at, at_mut};

/// A slot with these bits holds a label's index. No bookmark has both.
const LENT: u32 = 3 << 30;
const NO_SLOT: u16 = u16::MAX;
const ARENA_BYTES_PER_LABEL: usize = 448;
/// The builder adds this many to those that are asked for.
pub(super) const BUILDERS_LABELS: usize = 4;
/// Enough for any operator but a `br_table`, and for a cut.
const SPARE_LABELS: usize = 4;

/// What is live at a label.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    pub row: Row,
    pub operands: u16,
}

impl Destination {
    pub const UNKNOWN: Self = Self { row: Row::UNKNOWN, operands: u16::MAX };

    pub fn new(row: Row, operands: usize) -> Self {
        Self { row, operands: operands as u16 }
    }
}

/// The row for one label's index.
#[derive(Clone, Copy)]
pub(super) struct Loan {
    label: Label,
    pub destination: Destination,
    slot: u16,
}

impl Loan {
    pub const NONE: Self =
        Self { label: Label::NONE, destination: Destination::UNKNOWN, slot: NO_SLOT };

    /// Each level has an end, a second arm and a landing, and one more that the last cut left.
    pub fn capacity(
        body: &Body<'_, '_>,
        module: &Declarations<'_>,
        tail_exits: u16,
        free_bytes: usize,
    ) -> usize {
        let share = (free_bytes / ARENA_BYTES_PER_LABEL).clamp(6, 2048);
        let for_exits = usize::from(tail_exits) + usize::from(module.catches());
        (4 * (body.summary.deepest + 1)).min(share) + for_exits + BUILDERS_LABELS + SPARE_LABELS
    }

    /// The label that is lent to a slot with this word.
    pub fn label_of(loans: &[Self], word: u32) -> Option<Label> {
        Some(loans.get(word.wrapping_sub(LENT) as usize)?.label)
    }
}

impl Translator<'_, '_, '_> {
    /// The label of a slot, to branch to.
    #[inline(never)]
    pub(super) fn label(&mut self, slot: usize, destination: Destination) -> Label {
        let word = at_mut(self.nesting.words, slot);
        if let Some(label) = Loan::label_of(self.loans, *word) {
            return label;
        }
        let label = self.builder.adopt(*word);
        let Some(loan) = self.loans.get_mut(label.index()) else {
            self.builder.overflow();
            return label;
        };
        (*loan, *word) =
            (Loan { label, destination, slot: slot as u16 }, LENT | label.index() as u32);
        self.loans_used = self.loans_used.max(label.index() + 1);
        self.ask_for_cut_unless(self.has_labels_for(0));
        label
    }

    /// Whether the region has this many more labels.
    pub(super) fn has_labels_for(&self, count: usize) -> bool {
        self.loans_used + count + SPARE_LABELS <= self.loans.len()
    }

    /// Whether an empty region would.
    pub(super) fn could_have_labels_for(&self, count: usize) -> bool {
        let tail_exits = if features::TAIL_CALLS { self.tail_exits.into() } else { 0 };
        BUILDERS_LABELS + tail_exits + count + SPARE_LABELS <= self.loans.len()
    }

    /// Takes back a slot's label, if it has one, and leaves the slot as the region found it.
    #[inline(never)]
    pub(super) fn end_loan(&mut self, slot: usize) -> Option<Label> {
        let word = at_mut(self.nesting.words, slot);
        let loan = self.loans.get_mut(word.wrapping_sub(LENT) as usize)?;
        (*word, loan.slot) = (self.builder.bookmark(loan.label), NO_SLOT);
        Some(loan.label)
    }

    /// Gives a new slot what an old one holds.
    pub(super) fn move_slot(&mut self, word: u32, slot: usize) {
        *at_mut(self.nesting.words, slot) = word;
        if let Some(loan) = self.loans.get_mut(word.wrapping_sub(LENT) as usize) {
            loan.slot = slot as u16;
        }
    }

    pub(super) fn is_branched_to(&self, slot: usize) -> bool {
        *at(self.nesting.words, slot) != 0
    }

    /// Places a slot's label here, if anything branches to it.
    #[inline(never)]
    pub(super) fn bind(&mut self, slot: usize) {
        if self.is_branched_to(slot) {
            let label = self.label(slot, Destination::UNKNOWN);
            self.end_loan(slot);
            self.builder.bind(label);
        }
    }

    /// The same for a slot that serves within one operator, and is used again.
    pub(super) fn bind_and_clear(&mut self, slot: usize) {
        self.bind(slot);
        *at_mut(self.nesting.words, slot) = 0;
    }

    /// Leaves a bookmark in every slot. Only a region that was compiled has changed them.
    #[inline(never)]
    pub(super) fn end_loans(&mut self) {
        for index in 0..core::mem::take(&mut self.loans_used) {
            let slot = at(self.loans, index).slot;
            if slot != NO_SLOT {
                self.end_loan(slot.into());
            }
        }
    }
}
