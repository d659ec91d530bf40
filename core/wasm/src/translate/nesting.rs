//! The open blocks, packed into words, and the way back to those that were open at the last cut.
//!
//! A word that stands for a label is a *slot*. Between regions it holds the builder's bookmark for
//! the label, which is zero until something branches there.
//!
//! Memory: 8 bytes for each level and 4 for each `if` in its first arm. A level takes 4 more if
//! liveness is known or 8 more if the function has a `try_table`, and 4 more if some `br_table`
//! carries values.

use crate::decode::entries::BlockType;
use crate::decode::opcode::Kind;
use crate::validate::Summary;
use crate::validate::trace::Row;
use crate::{features, limits};
use thimble_core::arena::{Arena, Exhausted, at, at_mut};

/// The words of a level. Those from the third on are there only if they are needed: a landing, and
/// then either a row, or a handler's slot and a word that says which level is the innermost `try_table`.
const SHAPE: usize = 0;
const TARGET: usize = 1;
const LANDING: usize = 2;

/// The slot of the label after a `br_if` that moves values.
pub(super) const NOT_TAKEN: usize = 0;
/// The slot of the function's last handler.
pub(super) const UNCAUGHT: usize = 1;

/// In the last word of a `try_table`'s level, above the position of its clauses. Any other level has
/// there how many levels further out the nearest is, or zero.
const IS_TRY: u32 = 1 << 31;

const ARENA_BYTES_PER_SPARE_LEVEL: usize = 1024;
const MOST_SPARE_LEVELS: usize = 512;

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
    /// The slot of the label at which the `br_table` being translated moves its values. A loop
    /// that runs in strips has no table, and keeps its outer head there.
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

/// A level has at most five words, and an arm one.
const _: () = assert!(6 * (limits::NESTING + MOST_SPARE_LEVELS + 3) < u16::MAX as usize);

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
    has_tries: bool,
    /// How many blocks are open, the function's own included.
    pub depth: usize,
    depth_at_cut: usize,
}

/// What the tables of a function take at least.
pub(crate) fn nesting_bytes(
    deepest: usize,
    first_arms: usize,
    has_landings: bool,
    has_tries: bool,
) -> usize {
    4 * (deepest * level_words(has_landings, has_tries) + first_arms)
}

fn level_words(has_landings: bool, has_tries: bool) -> usize {
    LANDING + usize::from(has_landings) + if features::EXCEPTIONS && has_tries { 2 } else { 0 }
}

impl<'a> Nesting<'a> {
    pub fn new(
        summary: &Summary,
        has_rows: bool,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let most_spare = (arena.free_bytes() / ARENA_BYTES_PER_SPARE_LEVEL).min(MOST_SPARE_LEVELS);
        let with_gap = |entries: usize| entries + entries.min(most_spare) + 1;
        let has_tries = summary.has_tries;
        let stride = level_words(summary.tables_carry_values, has_tries) + usize::from(has_rows);
        let levels = Stack::new(UNCAUGHT as u16 + 1, stride, with_gap(summary.deepest + 1));
        let arms = Stack::new(levels.limit, 1, with_gap(summary.most_first_arms));
        let words = arena.slice(arms.limit.into(), 0)?;
        Ok(Self { words, levels, arms, has_rows, has_tries, depth: 0, depth_at_cut: 0 })
    }

    pub fn clear(&mut self) {
        self.levels.empty_gap_at(self.levels.bottom);
        self.arms.empty_gap_at(self.arms.bottom);
        (self.depth, *at_mut(self.words, NOT_TAKEN)) = (0, 0);
        *at_mut(self.words, UNCAUGHT) = 0;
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
        if features::EXCEPTIONS && self.has_tries {
            let distance = self.innermost_try(1).unwrap_or(0);
            *at_mut(self.words, usize::from(self.levels.top) - 1) = distance as u32;
        }
        first + TARGET
    }

    /// Makes the block that has just been opened a `try_table`, whose clauses lie at `position`.
    pub fn mark_as_try(&mut self, position: usize) {
        *at_mut(self.words, usize::from(self.levels.top) - 1) = IS_TRY | position as u32;
    }

    /// The slot of the handler of a `try_table`.
    pub fn handler(&self, frame: &Frame) -> usize {
        usize::from(frame.target) - TARGET + usize::from(self.levels.stride) - 2
    }

    /// Where a block's clauses lie, if it is a `try_table`. The function must have one.
    pub fn clauses(&self, frame: &Frame) -> Option<usize> {
        Some(at(self.words, self.handler(frame) + 1).checked_sub(IS_TRY)? as usize)
    }

    /// The depth of the nearest `try_table`, from the block at `depth` outward.
    pub fn innermost_try(&self, depth: usize) -> Option<usize> {
        (self.has_tries && depth < self.depth).then_some(())?;
        match *at(self.words, self.handler(&self.frame(depth)) + 1) {
            0 => None,
            IS_TRY.. => Some(depth),
            distance => Some(depth + distance as usize),
        }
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
