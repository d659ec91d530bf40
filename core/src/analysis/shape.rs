//! The graph and the loops, which the driver keeps from pass to pass while no edge changes.

use super::{Graph, Loops};
use crate::arena::{Arena, Exhausted};
use crate::ir::Function;

#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub graph: Graph<'a>,
    pub loops: Loops<'a>,
}

impl<'a> Shape<'a> {
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        let graph = Graph::new(function, arena)?;
        Ok(Self { graph, loops: Loops::new(&graph, arena)? })
    }

    /// Whether the function still has exactly these edges.
    #[cfg(feature = "verifier")]
    pub fn describes(&self, function: &Function) -> bool {
        let has_same_edges = |block| {
            let (known, mut all_known, mut found) = (self.graph.successors(block), true, 0u32);
            function.for_each_successor(block, &mut |next| match known
                .iter()
                .position(|&one| one == next)
            {
                Some(position) => found |= 1 << position.min(31),
                None => all_known = false,
            });
            all_known && found.count_ones() as usize == known.len().min(32)
        };
        function.blocks.len() == self.graph.blocks() && function.block_ids().all(has_same_edges)
    }
}
