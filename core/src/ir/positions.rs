//! The front end's position for each instruction.

use super::InstId;
use core::marker::PhantomData;

const NONE: u32 = u32::MAX;

/// It keeps nothing until it is given rows, and takes no room without the `positions` feature.
#[derive(Default)]
pub struct Positions<'a> {
    #[cfg(feature = "positions")]
    in_arena: &'a mut [u32],
    /// For a listing, which must not change where the budget runs out.
    #[cfg(feature = "text")]
    on_heap: alloc::vec::Vec<u32>,
    /// The position of the instruction that a pass has refused.
    #[cfg(feature = "positions")]
    blamed: core::cell::Cell<Option<u32>>,
    arena: PhantomData<&'a ()>,
}

#[cfg(feature = "positions")]
impl<'a> Positions<'a> {
    pub fn keep_in_arena(
        &mut self,
        rows: usize,
        arena: &mut crate::arena::Arena<'a>,
    ) -> Result<(), crate::arena::Exhausted> {
        arena.slice(rows, NONE).map(|rows| self.in_arena = rows)
    }

    #[cfg(feature = "text")]
    pub fn keep_on_heap(&mut self, rows: usize) {
        self.on_heap.resize(rows, NONE);
    }

    pub fn blamed(&self) -> Option<u32> {
        self.blamed.get()
    }
}

impl Positions<'_> {
    #[inline(always)]
    pub fn get(&self, id: InstId) -> Option<u32> {
        let rows: &[u32] = core::cfg_select! {
            feature = "text" => { if self.on_heap.is_empty() { self.in_arena } else { &self.on_heap } }
            feature = "positions" => { self.in_arena }
            _ => { &[] }
        };
        rows.get(id.index()).copied().filter(|&position| position != NONE)
    }

    #[inline(always)]
    pub fn set(&mut self, id: InstId, position: Option<u32>) {
        let rows: &mut [u32] = core::cfg_select! {
            feature = "text" => { if self.on_heap.is_empty() { self.in_arena } else { &mut self.on_heap } }
            feature = "positions" => { self.in_arena }
            _ => { &mut [] }
        };
        if let Some(row) = rows.get_mut(id.index()) {
            *row = position.unwrap_or(NONE);
        }
    }

    /// Says which instruction a failure is about.
    #[inline(always)]
    pub fn blame(&self, id: InstId) {
        #[cfg(feature = "positions")]
        self.blamed.set(self.get(id));
        let _ = id;
    }
}
