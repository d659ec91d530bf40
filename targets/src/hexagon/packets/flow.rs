//! Which registers hold values across the edges between blocks.

use super::super::registers::{FIRST_ARGUMENT, pair};
use super::rules::{Set, set_of, set_of_units};
use thimble_core::analysis::{Graph, PhysicalLiveness};
use thimble_core::arena::Arena;
use thimble_core::ir::{Block, Function};

pub struct Flow<'a> {
    graph: Graph<'a>,
    liveness: PhysicalLiveness<'a>,
    /// A jump to an epilogue in another region does not name the result that it carries.
    everywhere: Set,
}

impl<'a> Flow<'a> {
    #[inline(never)]
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Option<Self> {
        let graph = Graph::new(function, arena).ok()?;
        let liveness = PhysicalLiveness::new(function, &graph, arena).ok()?;
        let everywhere = function.epilogue_label.map_or(0, |_| set_of(pair(FIRST_ARGUMENT.unit())));
        Some(Self { graph, liveness, everywhere })
    }

    pub fn live_in(&self, block: Block) -> Set {
        self.everywhere | set_of_units(self.liveness.live_in(block))
    }

    pub fn live_out(&self, block: Block) -> Set {
        self.everywhere | set_of_units(self.liveness.live_out(&self.graph, block))
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.graph.predecessors(block)
    }
}
