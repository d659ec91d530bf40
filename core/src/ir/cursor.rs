//! Walks over the instructions of a block.

use super::{Block, Function, InstId};

/// A walk over one block.
///
/// It has already stepped past the instruction that it gives, so that one may be moved or removed,
/// and what is inserted beside it is not visited.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// The instruction that comes next.
    pub pending: InstId,
    end: InstId,
}

impl Cursor {
    #[inline(always)]
    pub fn next(&mut self, function: &Function) -> Option<InstId> {
        let id = self.pending;
        (id != self.end).then(|| {
            self.pending = function[id].next;
            id
        })
    }

    #[inline(always)]
    pub fn previous(&mut self, function: &Function) -> Option<InstId> {
        let id = self.pending;
        (id != self.end).then(|| {
            self.pending = function[id].previous;
            id
        })
    }
}

impl Function<'_> {
    /// Starts a walk that may edit the function. See [`Cursor`].
    #[inline]
    pub fn forward(&self, block: Block) -> Cursor {
        let end = self.end(block);
        Cursor { pending: self[end].next, end }
    }

    /// The same from the last instruction, with [`Cursor::previous`].
    #[inline]
    pub fn backward(&self, block: Block) -> Cursor {
        let end = self.end(block);
        Cursor { pending: self[end].previous, end }
    }

    /// A block's instructions in order.
    pub fn instructions(&self, block: Block) -> impl Iterator<Item = InstId> {
        let mut cursor = self.forward(block);
        core::iter::from_fn(move || cursor.next(self))
    }
}
