//! What a loop's counters end as, worked out before it. A counter that only stepped for the sake of
//! what follows the loop is then dead.

use crate::arena::List;
use crate::edit::Inserter;
use crate::ir::generic::{G_ADD, PHI};
use crate::ir::{Block, Function, InstId, Kind, Reg};

pub const MOST: usize = 16;

#[derive(Clone, Copy)]
pub struct Final {
    /// The end of the loop's only block.
    block_end: InstId,
    value: Reg,
    last: Reg,
}

/// Writes them for a loop of one block that runs this many times. Those that nothing reads are dead code.
pub fn write(out: &mut Inserter, block: Block, visits: Reg, finals: &mut List<Final>) {
    let (block_end, mut id) = (out.function.end(block), out.function.first(block));
    while out.function[id].opcode == PHI {
        let (counter, inputs) = (out.function[id].result(), out.function.list(&out.function[id]));
        id = out.function[id].next();
        let input = |goes_round: bool| {
            inputs.iter().find(|it| (it.block() == block) == goes_round).map(|it| it.register)
        };
        let Some((start, next)) = input(false).zip(input(true)) else { continue };
        let increment = out.defined_by(next, G_ADD).filter(|it| it.left() == counter);
        let Some(step) = increment
            .and_then(|it| out.value(it.right()))
            .filter(|_| out.kind(counter) == Kind::I32)
        else {
            continue;
        };
        let travel = super::sums::scaled(out, visits, Reg::NONE, step as i32);
        let after = out.binary(G_ADD, start, travel);
        let before = out.with(G_ADD, after, (step as i32).wrapping_neg());
        for (value, last) in [(next, after), (counter, before)] {
            _ = finals.push(Final { block_end, value, last });
        }
    }
}

pub fn apply(function: &mut Function, finals: &[Final]) {
    // Most reads are told from these by one bit.
    let bit = |register: Reg| 1u32 << (register.index() % 32);
    let (likely, mut is_after) = (finals.iter().fold(0, |all, it| all | bit(it.value)), false);
    for block in function.block_ids().filter(|_| likely != 0) {
        let (end, mut cursor) = (function.end(block), function.forward(block));
        is_after |= finals.iter().any(|it| it.block_end == end);
        while let Some(id) = cursor.next(function) {
            // An earlier block can hardly read them but by a phi, and one that is missed is still right.
            if !is_after && function[id].opcode != PHI {
                break;
            }
            function.change_uses(id, |read| {
                if likely & bit(*read) != 0
                    && let Some(found) =
                        finals.iter().find(|it| it.value == *read && it.block_end != end)
                {
                    *read = found.last;
                }
            });
        }
    }
}
