//! Finishes a counted loop: its accesses step their pointers, and `loop0` takes the place of its counter.
//!
//! Requires:   framed form, in final order, before packets are formed.
//! Guarantees: the loop makes the same rounds. Its counter and its test's predicate are dead after it.
//! Memory:     the graph and 16 bytes a block, for each loop in turn.

use super::features::HARDWARE_LOOPS;
use super::forms::after;
use super::instructions::*;
use super::packets::{Flow, aim_loop_setups, reads, set_of, writes};
use crate::shared::within;
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::{Block, Function, Inst, InstId, Mark, Opcode, Place, Reg, flag};

fn stepping_row(access: &Inst) -> Option<Opcode> {
    let load = within(access.opcode, L2_loadrb_io, L2_loadrd_io).map(|it| after(L2_loadrb_pi, it));
    load.or(within(access.opcode, S2_storerb_io, S2_storerd_io).map(|it| after(S2_storerb_pi, it)))
}

/// Whether an access, if its offset were zero, could add this to its base.
pub fn can_step(access: &Inst, stride: i32) -> bool {
    stepping_row(access).is_some_and(|opcode| layout(opcode).holds(stride))
}

pub fn run(function: &mut Function, arena: &mut Arena) -> Result<(), Failure> {
    let blocks = function.blocks.len();
    // From the last block, since a loop's set-up renumbers those after it.
    for block in function.block_ids().rev() {
        if !function.blocks[block].is_counted() {
            continue;
        }
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            fold_step(function, block, id);
        }
        if let Some(control) = find_control(function, block, &mut arena.scope()) {
            convert(function, block, control)?;
        }
    }
    if function.blocks.len() > blocks {
        aim_loop_setups(function);
    }
    Ok(())
}

/// The last instruction before another in its block that names a register.
fn last_mention(
    function: &Function,
    block: Block,
    before: InstId,
    register: Reg,
) -> Option<InstId> {
    let mut cursor = function.backward(block);
    cursor.pending = function[before].previous();
    core::iter::from_fn(|| cursor.previous(function))
        .find(|&id| (reads(&function[id]) | writes(&function[id])) & set_of(register) != 0)
}

fn fold_step(function: &mut Function, block: Block, addition: InstId) -> Option<()> {
    let Inst { opcode, slots: [pointer, source, ..], immediate: stride, .. } = function[addition];
    (opcode == A2_addi && pointer == source).then_some(())?;
    let id = last_mention(function, block, addition, pointer)?;
    let access = &function[id];
    let (opcode, value) = (stepping_row(access)?, access.value());
    (access.base() == pointer
        && access.immediate == 0
        && !value.overlaps(pointer)
        && can_step(access, stride))
    .then_some(())?;
    let slots =
        if row(opcode).defs == 2 { [value, pointer, pointer] } else { [pointer, pointer, value] };
    function.replace(id, Inst::new(opcode, slots, stride).marked(access.marks & !Mark::OPERANDS));
    function.remove(addition);
    Some(())
}

/// The decrement, the compare and the branch of a loop, if they serve nothing else.
fn find_control(function: &Function, block: Block, arena: &mut Arena) -> Option<[InstId; 3]> {
    // The end of a hardware loop falls into what follows it.
    let branch = function.last(block);
    let has_room = function.instruction_rows() + 2 <= function.instruction_capacity()
        && function.blocks.len() < function.blocks.capacity();
    (has_room && function.target.features & HARDWARE_LOOPS != 0 && block != Block::ENTRY)
        .then_some(())?;
    (function[branch].opcode == J2_jumpf && function[branch].place() == Place::Block(block))
        .then_some(())?;
    let predicate = function[branch].selector();
    let compare = last_mention(function, block, branch, predicate)?;
    let counter = function[compare].source();
    let decrement = last_mention(function, block, compare, counter)?;
    let is = |id: InstId, opcode, result, immediate| {
        let inst = &function[id];
        (inst.opcode, inst.result(), inst.source(), inst.immediate)
            == (opcode, result, counter, immediate)
    };
    let names_counter =
        |&id: &InstId| (reads(&function[id]) | writes(&function[id])) & set_of(counter) != 0;
    let is_plain = is(compare, C2_cmpeqi, predicate, 0)
        && is(decrement, A2_addi, counter, -1)
        && function.instructions(block).filter(names_counter).count() == 2
        && function.instructions(block).all(|id| !row(function[id].opcode).has(flag::CALLS))
        && function.blocks[block].label.is_none();
    let flow = is_plain.then(|| Flow::new(function, arena)).flatten()?;
    let mut needed = flow.live_in(block) & set_of(predicate);
    function.for_each_successor(block, &mut |next| {
        needed |= if next == block { 0 } else { flow.live_in(next) }
    });
    (needed & (set_of(counter) | set_of(predicate)) == 0).then_some([decrement, compare, branch])
}

fn convert(
    function: &mut Function,
    setup: Block,
    [decrement, compare, branch]: [InstId; 3],
) -> Result<(), Failure> {
    let (counter, body) = (function[decrement].result(), Block(setup.0 + 1));
    function.insert_block(setup)?;
    for block in function.block_ids() {
        function.change_successors(block, &mut |to| if to == body { setup } else { to });
    }
    function.remove(decrement);
    function.remove(compare);
    function.replace(branch, Inst::new(ENDLOOP0, [], 0).with_place(Place::Block(body)));
    function.insert(function.end(setup), Inst::new(J2_loop0r, [counter], 0)).map(drop)
}
