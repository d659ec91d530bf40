//! A jump to a tiny block becomes a copy of that block, where the copy needs no jump itself.

use super::Ending;
use crate::ir::{Block, Function, InstId, Place, flag};

/// The most instructions to copy, a final jump apart.
const LONGEST_RETURN: usize = 2;
const LONGEST_TEST: usize = 3;

/// Every block still ends in a barrier.
pub fn duplicate(function: &mut Function) {
    for block in function.block_ids() {
        if let Some(Ending { jump, place: Place::Block(tail), branch: None }) =
            Ending::of(function, block)
            && tail != block
            && !function.blocks[block.index()].cold
            && tail.0 != block.0 + 1
            && is_worth_copying(function, tail, Block(block.0 + 1))
            && is_fallen_into(function, tail)
        {
            copy_over(function, tail, jump);
        }
    }
}

fn is_worth_copying(function: &Function, tail: Block, next: Block) -> bool {
    let longest = match Ending::of(function, tail) {
        Some(Ending { place, branch: Some((_, to)), .. })
            if to == next || place == Place::Block(next) =>
        {
            LONGEST_TEST + 1
        }
        None if function.row(function[function.last(tail)].opcode).has(flag::RETURNS) => {
            LONGEST_RETURN
        }
        _ => return false,
    };
    let is_plain = |id: InstId| !function.row(function[id].opcode).has(flag::CALLS | flag::EFFECTS);
    function.instructions(tail).nth(longest).is_none() && function.instructions(tail).all(is_plain)
}

/// Such a block stays reachable however many jumps to it are replaced.
fn is_fallen_into(function: &Function, block: Block) -> bool {
    let mut found = false;
    if let Some(previous) = block.0.checked_sub(1) {
        function.for_each_successor(Block(previous), &mut |to| found |= to == block);
    }
    found
}

fn copy_over(function: &mut Function, tail: Block, jump: InstId) {
    let kept = function[jump].previous();
    let mut cursor = function.forward(tail);
    while let Some(id) = cursor.next(function) {
        if function.insert(jump, function[id]).is_err() {
            while function[jump].previous() != kept {
                function.remove(function[jump].previous());
            }
            function.did_less = true;
            return;
        }
    }
    function.remove(jump);
}
