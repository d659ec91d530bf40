//! Lets what follows a nest read each of its values from whichever version ran.

use super::cloning::{Twin, Versions};
use crate::analysis::Graph;
use crate::arena::{Arena, List, Table};
use crate::error::Failure;
use crate::ir::generic::PHI;
use crate::ir::{Block, Entry, Function, Inst, InstId, Reg};

/// A read of a value of the nest: an instruction, and the block at whose end or in which it reads.
#[derive(Clone, Copy)]
struct Read {
    value: Reg,
    reader: InstId,
    block: Block,
}

#[derive(Clone, Copy)]
struct Flow {
    is_live: bool,
    has_phi: bool,
    /// What holds the value in the block, once that is known.
    holder: Reg,
}

const UNTOUCHED: Flow = Flow { is_live: false, has_phi: false, holder: Reg::NONE };

#[inline(never)]
pub fn run(
    function: &mut Function,
    twin: &Twin,
    versions: &Versions,
    scratch: &mut Arena,
) -> Result<(), Failure> {
    let graph = &Graph::new(function, scratch)?;
    let flows = scratch.table(graph.blocks(), UNTOUCHED)?;
    let waiting = &mut scratch.list(graph.blocks())?;
    let is_outside = |block: Block| block < versions.fast.start || block >= versions.end;
    let reads = scratch.collect::<Read, Failure>(0, |_, reads| {
        for block in function.block_ids().filter(|&block| is_outside(block)) {
            for reader in function.instructions(block) {
                let inst = &function[reader];
                let mut note =
                    |value: Reg, block| match twin.register(value) != value && is_outside(block) {
                        true => reads.push(Read { value: value.whole(), reader, block }).map(drop),
                        false => Ok(()),
                    };
                match inst.opcode {
                    PHI => function
                        .list(inst)
                        .iter()
                        .try_for_each(|it| note(it.register, it.block()))?,
                    _ => function.uses(inst).try_for_each(|value| note(value, block))?,
                }
            }
        }
        Ok(())
    })?;

    for index in 0..reads.len() {
        let value = reads[index].value;
        if value == Reg::NONE {
            continue;
        }
        for (block, flow) in function.block_ids().zip(flows.iter_mut()) {
            let holder = if versions.fast.contains(&block) { value } else { twin.register(value) };
            *flow = if is_outside(block) { UNTOUCHED } else { Flow { holder, ..UNTOUCHED } };
        }
        for read in reads[index..].iter().filter(|read| read.value == value) {
            mark_live(graph, flows, waiting, read.block)?;
        }
        place_phis(function, graph, flows, value)?;
        for read in reads[index..].iter_mut().filter(|read| read.value == value) {
            redirect(function, read, flows[read.block].holder);
            read.value = Reg::NONE;
        }
        function.step();
    }
    Ok(())
}

/// The value was defined on every path, so going backward always ends in one of the versions.
fn mark_live(
    graph: &Graph,
    flows: &mut Table<Flow>,
    waiting: &mut List<Block>,
    from: Block,
) -> Result<(), Failure> {
    let mut next: &[Block] = &[from];
    loop {
        for &block in next {
            let flow = &mut flows[block];
            if flow.holder == Reg::NONE && !core::mem::replace(&mut flow.is_live, true) {
                waiting.push(block)?;
            }
        }
        let Some(block) = waiting.pop() else { return Ok(()) };
        next = graph.predecessors(block);
    }
}

/// Assumes that a block needs no phi until two of its predecessors are seen to differ.
fn place_phis(
    function: &mut Function,
    graph: &Graph,
    flows: &mut Table<Flow>,
    value: Reg,
) -> Result<(), Failure> {
    let mut again = true;
    while core::mem::take(&mut again) {
        for block in function.block_ids() {
            if !flows[block].is_live || flows[block].has_phi {
                continue;
            }
            let own = flows[block].holder;
            let holders = graph.predecessors(block).iter().map(|from| flows[from].holder);
            let mut holders = holders.filter(|&holder| holder != Reg::NONE);
            let Some(mut holder) = holders.next() else { continue };
            let has_phi = holders.any(|other| other != holder);
            if has_phi {
                holder = function.new_register_like(value)?;
            }
            again |= holder != own;
            flows[block] = Flow { is_live: true, has_phi, holder };
        }
    }
    // A block that nothing reaches may read anything.
    flows.iter_mut().filter(|flow| flow.holder == Reg::NONE).for_each(|flow| flow.holder = value);
    for block in function.block_ids().filter(|&block| flows[block].has_phi) {
        let (start, predecessors) = (function.pool.len(), graph.predecessors(block));
        for &from in predecessors {
            function.push_entry(Entry::edge(flows[from].holder, from))?;
        }
        let phi = Inst::new(PHI, [flows[block].holder], 0).with_list(start, predecessors.len());
        function.insert(function.first(block), phi)?;
    }
    Ok(())
}

fn redirect(function: &mut Function, read: &Read, holder: Reg) {
    let change = |operand: &mut Reg| {
        if operand.is_virtual() && operand.whole() == read.value {
            *operand = operand.moved_to(holder);
        }
    };
    if function[read.reader].opcode != PHI {
        return function.change_uses(read.reader, change);
    }
    let range = function[read.reader].list_range();
    let inputs = function.pool[range].iter_mut();
    inputs
        .filter(|input| input.block() == read.block)
        .for_each(|input| change(&mut input.register));
}
