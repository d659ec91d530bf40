//! The trace that validation leaves for liveness to be solved over, as bytes cannot be decoded
//! backwards. It shares its room with the open blocks, and gives way to them.

use thimble_core::arena::{at, at_mut};
use thimble_core::compiler::optimiser_is_linked;

/// A checkpoint comes before the first operator in each stretch of this many bytes.
pub(crate) const STRETCH_BYTES: usize = 512;

/// An event is one of these tags, plus the index of a local or a row.
pub(crate) mod event {
    pub const INDEX_LIMIT: u16 = 1 << 13;
    pub const READ: u16 = 0;
    pub const WRITE: u16 = INDEX_LIMIT;
    pub const BRANCH: u16 = 2 * INDEX_LIMIT;
    pub const LABEL: u16 = 3 * INDEX_LIMIT;
    pub const LOOP_HEAD: u16 = 4 * INDEX_LIMIT;
    /// Control does not reach the next operator.
    pub const STOP: u16 = 5 * INDEX_LIMIT;
}

/// A place where liveness is known. After the checkpoints, labels take rows in the order that their
/// blocks open: one for a block or loop, and for an `if` one for its second arm and one for its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Row(pub u16);

impl Row {
    /// The function's end, where nothing is live.
    pub const RETURN: Self = Self(0);
    /// The point that was last looked ahead from.
    pub const AHEAD: Self = Self(1);
    /// The locals that looking ahead has seen overwritten.
    pub const WRITTEN: Self = Self(2);
    /// Everything counts as live.
    pub const UNKNOWN: Self = Self(u16::MAX);

    /// That of the stretch which holds the byte at this distance from the first operator.
    pub fn checkpoint(distance_bytes: usize) -> Self {
        Self(3 + (distance_bytes / STRETCH_BYTES).min(event::INDEX_LIMIT.into()) as u16)
    }

    pub fn first_label(body_bytes: usize) -> Self {
        Self(Self::checkpoint(body_bytes).0 + 1)
    }

    /// Gives this row, and moves on to the next.
    pub fn take(&mut self) -> Self {
        core::mem::replace(self, Self(self.0.wrapping_add(1)))
    }

    /// Given the row of an `if`'s end.
    pub fn second_arm(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

pub(super) const WORDS_PER_BLOCK: usize = 3;
pub(super) type PackedBlock = [u16; WORDS_PER_BLOCK];

/// Blocks fill the room from its start, and events from its end.
pub(crate) struct Trace<'a> {
    room: &'a mut [u16],
    pub(super) depth: usize,
    latest_event: usize,
    /// False once an event has found no room, or if none was wanted.
    pub(super) is_whole: bool,
    /// A bit for each of the first locals that has an event since the last of another kind. Only
    /// the first matters.
    seen: u32,
    start: usize,
    next_checkpoint: usize,
}

impl<'a> Trace<'a> {
    pub(super) fn new(room: &'a mut [u16], start: usize, is_wanted: bool) -> Self {
        let (latest_event, next_checkpoint) = (room.len(), start + STRETCH_BYTES);
        Self { room, depth: 0, latest_event, is_whole: is_wanted, seen: 0, start, next_checkpoint }
    }

    /// Lets everything count as live.
    pub(super) fn give_up(&mut self) {
        self.is_whole = false;
    }

    /// The events, last first. They mean nothing if the rows went past [`event::INDEX_LIMIT`].
    pub fn events(&self) -> Option<&[u16]> {
        self.room.get(self.latest_event..).filter(|_| self.is_whole)
    }

    /// Notes an event of the operator at `position`.
    #[inline(never)]
    pub(super) fn note(&mut self, position: usize, event: u16) {
        if !optimiser_is_linked() {
            return;
        }
        while self.is_whole && position >= self.next_checkpoint {
            self.push(event::LABEL | Row::checkpoint(self.next_checkpoint - self.start).0);
            self.next_checkpoint += STRETCH_BYTES;
            self.seen = 0;
        }
        let local = event % event::INDEX_LIMIT;
        if event >= event::BRANCH {
            self.seen = 0;
        } else if local < 32 {
            if self.seen >> local & 1 != 0 {
                return;
            }
            self.seen |= 1 << local;
        }
        self.push(event);
    }

    #[inline(always)]
    fn push(&mut self, event: u16) {
        if self.latest_event > self.depth * WORDS_PER_BLOCK {
            self.latest_event -= 1;
            *at_mut(self.room, self.latest_event) = event;
        } else {
            self.is_whole = false;
        }
    }

    /// False if there is no room even without the events.
    pub(super) fn push_block(&mut self, block: PackedBlock) -> bool {
        let Some(place) = self.room.as_chunks_mut().0.get_mut(self.depth) else { return false };
        *place = block;
        self.depth += 1;
        self.is_whole &= self.depth * WORDS_PER_BLOCK <= self.latest_event;
        true
    }

    /// The block at a level below `depth`, counted from the outermost.
    pub(super) fn block(&self, level: usize) -> PackedBlock {
        *at(self.room.as_chunks().0, level)
    }
}
