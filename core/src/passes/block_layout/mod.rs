//! Block layout: as few jumps as possible run, and rare code is out of the way.
//!
//! Requires:   no phis.
//! Guarantees: the entry is first and cold blocks are last; every block can be reached from the
//!             entry or from a label; no jump goes to the next block.
//! Memory:     34 bytes a block, 4 an edge and 10 a loop.

mod chains;
mod heat;
mod tails;
mod threading;

use crate::analysis::Graph;
use crate::arena::Arena;
use crate::error::Failure;
use crate::ir::{Block, Function, Inst, InstId, Place, flag};

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    if function.blocks.len() == 1 {
        return Ok(());
    }
    for block in function.block_ids() {
        function.end_fall_through(block)?;
    }
    threading::run(function, &mut scratch.scope())?;

    let mut order = scratch.list(function.blocks.len())?;
    {
        let mut scratch = scratch.scope();
        let graph = Graph::new(function, &mut scratch)?;
        let heat = heat::estimate(function, &graph, &mut scratch)?;
        for block in function.block_ids() {
            branch_to_hotter(function, block, heat);
        }
        chains::order(function, &graph, heat, &mut order, &mut scratch)?;
    }
    function.reorder_blocks(&order, scratch)?;

    if function.optimising {
        tails::duplicate(function);
    }
    for block in function.block_ids() {
        fall_into_next(function, block);
    }
    Ok(())
}

/// The plain jump that ends a block, and the conditional branch to a block just before it.
#[derive(Clone, Copy)]
struct Ending {
    jump: InstId,
    place: Place,
    branch: Option<(InstId, Block)>,
}

impl Ending {
    fn of(function: &Function, block: Block) -> Option<Self> {
        let jump = function.last(block);
        let row = function.row(function[jump].opcode);
        if row.flags & (flag::JUMP | flag::EFFECTS) != flag::JUMP {
            return None;
        }
        let id = function[jump].previous();
        let is_conditional = function.row(function[id].opcode).flags & flag::JUMP;
        let branch = match function[id].place() {
            Place::Block(to) if is_conditional == flag::CONDITIONAL_JUMP => Some((id, to)),
            _ => None,
        };
        Some(Self { jump, place: function[jump].place(), branch })
    }

    /// Exchanges the two destinations, if the branch can be inverted and can reach the jump's.
    fn exchange(self, function: &mut Function) -> bool {
        let Some((id, to)) = self.branch else { return false };
        let mut branch = function[id];
        let possible = can_go_to(function, &branch, self.place)
            && (function.target.machine.invert_branch)(&mut branch);
        if possible {
            function.replace(id, branch.with_place(self.place));
            function[self.jump] = function[self.jump].with_place(Place::Block(to));
        }
        possible
    }
}

fn can_go_to(function: &Function, conditional: &Inst, place: Place) -> bool {
    match place {
        Place::Block(_) => true,
        // A conditional trap is no terminator, so it cannot follow one.
        Place::Trap(_) => !function.is_terminator(&function[conditional.previous()]),
        _ => false,
    }
}

/// Where neither successor ends up next, the commoner one then costs one branch and not two.
fn branch_to_hotter(function: &mut Function, block: Block, heat: &[u8]) {
    if let Some(ending) = Ending::of(function, block)
        && let Some((_, taken)) = ending.branch
        && let Place::Block(other) = ending.place
        && heat[other.index()] > heat[taken.index()]
    {
        ending.exchange(function);
    }
}

fn fall_into_next(function: &mut Function, block: Block) {
    let Some(ending) = Ending::of(function, block) else { return };
    let next = Block(block.0 + 1);
    let branches_to_next = ending.branch.is_some_and(|(_, to)| to == next);
    if ending.place == Place::Block(next) || (branches_to_next && ending.exchange(function)) {
        function.remove(ending.jump);
    }
}
