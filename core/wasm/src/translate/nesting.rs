//! The open blocks, packed into words, and the way back to those that were open at the last cut.
//!
//! A word that stands for a label is a *slot*. Between regions it holds the builder's bookmark for
//! the label, which is zero until something branches there.
//!
//! Memory: 8 bytes for each level and 4 for each `if` in its first arm. A level takes 4 more if
//! liveness is known, and 4 more if some `br_table` carries values.

use crate::decode::entries::BlockType;
use crate::decode::opcode::Kind;
use crate::limits;
use crate::validate::Summary;
use crate::validate::trace::Row;
use thimble_core::arena::{Arena, Exhausted, at, at_mut};

/// The words of a level. The last two are there only if they are needed.
const SHAPE: usize = 0;
const TARGET: usize = 1;
const LANDING: usize = 2;

/// The slot of the label after a `br_if` that moves values.
pub(super) const NOT_TAKEN: usize = 0;

const ARENA_BYTES_PER_SPARE_LEVEL: usize = 1024;
const MOST_SPARE_LEVELS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The operator that opened the block, or its second arm.
    pub kind: Kind,
    pub block_type: BlockType,
    /// The operands that belong to the blocks around it.
    pub height: u16,
    pub row: Row,
    /// The slot of the label that branches go to.
    pub target: u16,
}

impl Frame {
    /// The slot of the label at which the `br_table` being translated moves its values.
    pub fn landing(&self) -> usize {
        usize::from(self.target) - TARGET + LANDING
    }
}

/// What was open at the last cut is not overwritten: later entries go above it, past a gap. All but
/// `stride` are indexes of words.
#[derive(Clone, Copy)]
struct Stack {
    stride: u16,
    bottom: u16,
    gap_start: u16,
    gap_end: u16,
    top: u16,
    limit: u16,
}

/// A level has at most four words, and an arm one.
const _: () = assert!(5 * (limits::NESTING + MOST_SPARE_LEVELS + 3) < u16::MAX as usize);

impl Stack {
    fn new(bottom: u16, stride: usize, capacity: usize) -> Self {
        let (limit, stride) = (bottom + (stride * capacity) as u16, stride as u16);
        Self { stride, bottom, gap_start: bottom, gap_end: bottom, top: bottom, limit }
    }

    /// The entry that has `depth` others above it.
    fn below_top(&self, depth: usize) -> usize {
        let (distance, fresh) = ((depth as u16 + 1) * self.stride, self.top - self.gap_end);
        if distance <= fresh { self.top - distance } else { self.gap_start - (distance - fresh) }
            .into()
    }

    fn push(&mut self) -> usize {
        self.top += self.stride;
        (self.top - self.stride).into()
    }

    fn pop(&mut self) -> usize {
        let end = if self.top > self.gap_end { &mut self.top } else { &mut self.gap_start };
        *end -= self.stride;
        (*end).into()
    }

    #[inline(never)]
    fn close_gap(&mut self, words: &mut [u32]) {
        for fresh in self.gap_end..self.top {
            *at_mut(words, self.gap_start.into()) = *at(words, fresh.into());
            self.gap_start += 1;
        }
        self.empty_gap_at(self.gap_start);
    }

    fn empty_gap_at(&mut self, top: u16) {
        (self.gap_start, self.gap_end, self.top) = (top, top, top);
    }
}

pub(super) struct Nesting<'a> {
    pub words: &'a mut [u32],
    levels: Stack,
    /// The slots of the second arms that have not begun.
    arms: Stack,
    has_rows: bool,
    /// How many blocks are open, the function's own included.
    pub depth: usize,
    depth_at_cut: usize,
}

/// What the tables of a function take at least.
pub(crate) fn nesting_bytes(deepest: usize, first_arms: usize, has_landings: bool) -> usize {
    4 * (deepest * (LANDING + usize::from(has_landings)) + first_arms)
}

impl<'a> Nesting<'a> {
    pub fn new(
        summary: &Summary,
        has_rows: bool,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let most_spare = (arena.free_bytes() / ARENA_BYTES_PER_SPARE_LEVEL).min(MOST_SPARE_LEVELS);
        let with_gap = |entries: usize| entries + entries.min(most_spare) + 1;
        let stride = LANDING + usize::from(summary.tables_carry_values) + usize::from(has_rows);
        let levels = Stack::new(NOT_TAKEN as u16 + 1, stride, with_gap(summary.deepest + 1));
        let arms = Stack::new(levels.limit, 1, with_gap(summary.most_first_arms));
        let words = arena.slice(arms.limit.into(), 0)?;
        Ok(Self { words, levels, arms, has_rows, depth: 0, depth_at_cut: 0 })
    }

    pub fn clear(&mut self) {
        self.levels.empty_gap_at(self.levels.bottom);
        self.arms.empty_gap_at(self.arms.bottom);
        (self.depth, *at_mut(self.words, NOT_TAKEN)) = (0, 0);
    }

    /// Whether a cut must close the gaps before another block opens.
    pub fn is_full(&self) -> bool {
        self.levels.top == self.levels.limit || self.arms.top == self.arms.limit
    }

    /// Opens a block, and gives its target's slot.
    #[inline(never)]
    pub fn push(&mut self, frame: Frame) -> usize {
        let first = self.levels.push();
        for word in first..self.levels.top.into() {
            *at_mut(self.words, word) = 0;
        }
        let shape = (frame.kind as u32) << 30 | u32::from(frame.height) << 16;
        *at_mut(self.words, first + SHAPE) = shape | u32::from(frame.block_type.0);
        if self.has_rows {
            *at_mut(self.words, usize::from(self.levels.top) - 1) = frame.row.0.into();
        }
        self.depth += 1;
        first + TARGET
    }

    pub fn pop(&mut self) {
        self.levels.pop();
        self.depth -= 1;
    }

    /// The block that a branch names by this depth.
    #[inline(never)]
    pub fn frame(&self, depth: usize) -> Frame {
        let first = self.levels.below_top(depth);
        let shape = *at(self.words, first + SHAPE);
        let row = if self.has_rows {
            *at(self.words, first + usize::from(self.levels.stride) - 1)
        } else {
            0
        };
        Frame {
            kind: Kind::of_block(shape >> 30),
            block_type: BlockType(shape as u16),
            height: (shape << 2 >> 18) as u16,
            row: Row(row as u16),
            target: (first + TARGET) as u16,
        }
    }

    pub fn push_arm(&mut self) -> usize {
        let slot = self.arms.push();
        *at_mut(self.words, slot) = 0;
        slot
    }

    pub fn pop_arm(&mut self) -> usize {
        self.arms.pop()
    }

    /// Makes what is open now the state to go back to. Slots move.
    pub fn commit(&mut self) {
        self.levels.close_gap(self.words);
        self.arms.close_gap(self.words);
        self.depth_at_cut = self.depth;
    }

    pub fn go_back(&mut self) {
        self.levels.empty_gap_at(self.levels.gap_end);
        self.arms.empty_gap_at(self.arms.gap_end);
        self.depth = self.depth_at_cut;
    }
}
