//! Hardware loops.
//!
//! Requires:   framed form, in final order, before packets are formed.
//! Guarantees: the back edge of a counted inner loop is `ENDLOOP0`.
//! Memory:     the graph and 16 bytes a block, for each loop in turn.
//!
//! ```text
//! setup:  loop0(header, count)
//! header: ...
//! latch:  ...; i += step; ENDLOOP0 header
//! rest:   p = cmp(i, bound); if (p) jump setup
//! ```
//!
//! The loop's own test stays, around the hardware loop. So any count will do that is not above the
//! true one, and a count of zero, which runs once, needs no guard. That keeps the meaning of a loop
//! whose counter wraps or never meets its bound.

use super::super::features::HARDWARE_LOOPS;
use super::super::forms::Condition;
use super::super::instructions::*;
use super::super::registers::SCRATCH;
use super::flow::Flow;
use super::rules::{Set, reads, set_of, writes};
use crate::shared::{Inserter, within};
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Block, Function, Inst, InstId, Place, Reg, flag};

/// The rows that converting one loop can add, those of its two blocks included.
const MOST_NEW_ROWS: usize = 12;

#[derive(Clone, Copy)]
enum Bound {
    Register(Reg),
    Number(i32),
}

#[derive(Clone, Copy)]
struct Counted {
    header: Block,
    latch: Block,
    jump: InstId,
    compare: InstId,
    counter: Reg,
    step: i32,
    bound: Bound,
    /// For a loop that ends on passing its bound and not on meeting it: whether that is signed.
    ordered: Option<bool>,
}

/// Whether text has set up a loop of its own, whose registers another would overwrite.
pub fn has_one(function: &Function) -> bool {
    let ends_ours =
        |block: Block| function.blocks.get(block.index()).is_some_and(|it| it.is_counted());
    let others =
        function.block_ids().filter(|&block| !ends_ours(block) && !ends_ours(Block(block.0 + 1)));
    let mut all = others.flat_map(|block| function.instructions(block));
    all.any(|id| matches!(function[id].opcode, J2_loop0i | J2_loop0r | ENDLOOP0))
}

#[inline(never)]
pub fn run(function: &mut Function, arena: &mut Arena) -> Result<(), Failure> {
    if function.target.features & HARDWARE_LOOPS == 0 {
        return Ok(());
    }
    // From the last block, since converting a loop renumbers those after its header.
    let mut latch = Block(function.blocks.len() as u16);
    let mut converted = false;
    while latch > Block::ENTRY {
        latch.0 -= 1;
        let Some(counted) = recognise(function, latch) else { continue };
        let has_room = function.instruction_rows() + MOST_NEW_ROWS
            <= function.instruction_capacity()
            && function.blocks.len() + 2 <= function.blocks.capacity();
        if has_room && is_closed(function, &counted, &mut arena.scope()) {
            convert(function, &counted)?;
            converted = true;
        }
        latch = counted.header;
    }
    if converted {
        aim_loop_setups(function);
    }
    Ok(())
}

/// Renumbering changes only the places of terminators, so those of `loop0` are filled in last.
pub fn aim_loop_setups(function: &mut Function) {
    for block in function.block_ids() {
        let last = function.last(block);
        if function[last].opcode == J2_loop0r {
            function[last] = function[last].with_place(Place::Block(Block(block.0 + 1)));
        }
    }
}

/// The last instruction before another in its block that writes a register.
fn last_write(function: &Function, block: Block, before: InstId, register: Reg) -> Option<InstId> {
    let mut cursor = function.backward(block);
    cursor.pending = function[before].previous();
    core::iter::from_fn(|| cursor.previous(function))
        .find(|&id| writes(&function[id]) & set_of(register) != 0)
}

fn recognise(function: &Function, latch: Block) -> Option<Counted> {
    let jump = function.last(latch);
    within(function[jump].opcode, J2_jumpt, J2_jumpf)?;
    let (Place::Block(header), goes_on) = (function[jump].place(), Condition::of(&function[jump])?)
    else {
        return None;
    };
    (Block::ENTRY < header && header <= latch && function.first_terminator(latch) == jump)
        .then_some(())?;
    let compare = last_write(function, latch, jump, goes_on.predicate)?;
    let test = function[compare];
    let mut between = function.forward(latch);
    between.pending = test.next();
    while let Some(id) = between.next(function).filter(|&id| id != jump) {
        (reads(&function[id]) & writes(&test) == 0).then_some(())?;
    }
    let relation = within(test.opcode, C2_cmpeq, C2_cmpgtui)?;

    let (mut written, mut written_twice): (Set, Set) = (0, 0);
    for block in (header.0..=latch.0).map(Block) {
        for id in function.instructions(block).filter(|&id| id != jump) {
            let (inst, row) = (&function[id], row(function[id].opcode));
            // A loop that can leave early tends to, and then does not repay its set-up.
            let strays = row.has(flag::BRANCHES)
                && matches!(inst.place(), Place::Block(to) if to <= block || latch < to);
            if row.has(flag::CALLS | flag::LIST) || strays {
                return None;
            }
            written_twice |= written & writes(inst);
            written |= writes(inst);
        }
    }
    let on_left = written & set_of(test.left()) != 0;
    let [counter, other] = if on_left { [1, 2] } else { [2, 1] }.map(|slot| test.slots[slot]);
    let other = if relation < 3 { other } else { on_left.then_some(Reg::NONE)? };
    let increment = function[last_write(function, latch, compare, counter)?];
    let step = increment.immediate;
    let is_counted = increment.opcode == A2_addi
        && increment.left() == counter
        && step.unsigned_abs().is_power_of_two()
        && written_twice & set_of(counter) == 0
        && written & set_of(other) == 0;
    // It must go on while the two differ, or while the counter is still on its way to the bound.
    let (ordered, goes_on_rightly) = match relation % 3 {
        0 => (None, goes_on.negated),
        kind => (Some(kind == 1), (on_left != goes_on.negated) == (step < 0)),
    };
    let bound = if relation < 3 { Bound::Register(other) } else { Bound::Number(test.immediate) };
    (is_counted && goes_on_rightly).then_some(Counted {
        header,
        latch,
        jump,
        compare,
        counter,
        step,
        bound,
        ordered,
    })
}

/// Whether every way into the loop is through its header, and no iteration reads the last one's test.
fn is_closed(function: &Function, counted: &Counted, arena: &mut Arena) -> bool {
    let Counted { header, latch, compare, .. } = *counted;
    let Some(flow) = Flow::new(function, arena) else { return false };
    let is_inside = |from: &Block| header <= *from && *from <= latch;
    flow.live_in(header) & writes(&function[compare]) == 0
        && (header.0..=latch.0).map(Block).all(|block| {
            function.blocks[block.index()].label.is_none()
                && (block == header || flow.predecessors(block).iter().all(is_inside))
        })
}

/// Gives a register that holds how many whole steps lie between the counter and its bound.
fn count(code: &mut Inserter, counted: &Counted) -> Result<Reg, Failure> {
    let Counted { counter, step, bound, ordered, .. } = *counted;
    let rises = step > 0;
    let mut distance = SCRATCH;
    match (bound, ordered) {
        (Bound::Number(0), None) if !rises => distance = counter,
        (Bound::Number(bound), None) if rises => code.add(A2_subri, [SCRATCH, counter], bound)?,
        (Bound::Number(bound), None) => {
            code.add(A2_addi, [SCRATCH, counter], bound.wrapping_neg())?
        }
        _ => {
            let mut far = match bound {
                Bound::Register(bound) => bound,
                Bound::Number(bound) => code.add(A2_tfrsi, [SCRATCH], bound).map(|()| SCRATCH)?,
            };
            if let Some(signed) = ordered {
                let clamp = [[A2_minu, A2_maxu], [A2_min, A2_max]];
                let clamp = clamp[usize::from(signed)][usize::from(rises)];
                code.add(clamp, [SCRATCH, far, counter], 0)?;
                far = SCRATCH;
            }
            let [high, low] = if rises { [far, counter] } else { [counter, far] };
            code.add(A2_sub, [SCRATCH, high, low], 0)?;
        }
    }
    match step.trailing_zeros() {
        0 => Ok(distance),
        shift => code.add(S2_lsr_i_r, [SCRATCH, distance], shift as i32).map(|()| SCRATCH),
    }
}

fn convert(function: &mut Function, counted: &Counted) -> Result<(), Failure> {
    function.insert_block(Block(counted.latch.0 + 1))?;
    function.insert_block(counted.header)?;
    let [setup, header] = [0, 1].map(|count| Block(counted.header.0 + count));
    let rest = Block(counted.latch.0 + 2);
    // The loop's own jump is among these.
    for block in function.block_ids() {
        function.change_successors(block, &mut |to| if to == header { setup } else { to });
    }
    let end_of_latch = function[counted.jump].next();
    function.move_before(counted.compare, function.end(rest));
    function.move_before(counted.jump, function.end(rest));
    function.insert(end_of_latch, Inst::new(ENDLOOP0, [], 0).with_place(Place::Block(header)))?;
    let code = &mut Inserter { before: function.end(setup), function };
    let count = count(code, counted)?;
    code.add(J2_loop0r, [count], 0)
}
