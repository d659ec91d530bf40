//! Terminators, places, bundles, and phis against the graph.

use super::edges::for_each_edge;
use super::{Rule, Verifier};
use crate::arena::{Arena, Exhausted};
use crate::ir::generic::{G_BR, G_PARAMETER, PHI, REGION_ENTRIES};
use crate::ir::{Block, Form, InstId, Mark, Place, Reg, flag};

pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    for block in function.block_ids() {
        check_order(verifier, block);
    }
    verifier.walk(&mut check_place);
    if function.entry_is_virtual() {
        verifier.walk_block(Block::ENTRY, &mut |verifier, id| {
            let inst = &function[id];
            let fits = inst.opcode == REGION_ENTRIES
                || function.row(inst.opcode).has(flag::REMATERIALISABLE);
            verifier.require(fits, Rule::InVirtualEntry);
        });
    }
    check_phis(verifier, scratch)
}

/// A packet counts as one instruction, since its members stand in the order of their slots.
fn check_order(verifier: &mut Verifier, block: Block) {
    let function = verifier.function;
    let (mut branched, mut barred) = (false, false);
    let (mut packet_branches, mut packet_bars) = (false, false);
    verifier.walk_block(block, &mut |verifier, id| {
        let inst = &function[id];
        let previous = &function[inst.previous()];
        let is_first = inst.previous() == function.end(block);
        if inst.opcode == PHI {
            let leads = block != Block::ENTRY && (is_first || previous.opcode == PHI);
            verifier.require(leads, Rule::MisplacedPhi);
        }
        if matches!(inst.opcode, G_PARAMETER | REGION_ENTRIES) {
            verifier.require(block == Block::ENTRY, Rule::OutsideEntry);
        }
        packet_branches |= function.is_terminator(inst);
        packet_bars |= function.row(inst.opcode).has(flag::BARRIER);
        if inst.is(Mark::BUNDLED) {
            let fits = function.form >= Form::Physical && id != function.last(block);
            return verifier.require(fits, Rule::MisplacedBundle);
        }
        // Any other terminator becomes several instructions, or gets an epilogue before it.
        let is_final = function.form == Form::Framed
            || inst.opcode == G_BR
            || (!inst.opcode.needs_selection() && !function.row(inst.opcode).has(flag::RETURNS));
        let may_follow = !barred && (!branched || (packet_branches && is_final));
        verifier.require(may_follow, Rule::AfterTerminator);
        branched = core::mem::take(&mut packet_branches);
        barred = core::mem::take(&mut packet_bars);
    });
    // A last block with no branch at all is one whose end is never reached, as in LLVM.
    if branched && !barred && block.index() + 1 == function.blocks.len() {
        verifier.at = function.last(block);
        verifier.require(false, Rule::FallsOffEnd);
    }
}

fn check_place(verifier: &mut Verifier, id: InstId) {
    let inst = &verifier.function[id];
    let row = verifier.function.row(inst.opcode);
    if !row.has(flag::PLACE) {
        verifier.require(!inst.is(Mark::TRAPS), Rule::WrongPlace);
        // In a function that was cut, an indirect jump may lead to other regions alone.
        let has_targets = !row.has(flag::BRANCHES)
            || !verifier.function.list(inst).is_empty()
            || verifier.function.epilogue_label.is_some();
        return verifier.require(has_targets, Rule::EmptyTable);
    }
    let fits = match inst.place() {
        Place::Block(_) => !row.has(flag::CALLS | flag::RETURNS),
        // After a pause there must be code to go on with.
        Place::Trap(code) if verifier.function.convention().pauses(code) => {
            row.has(flag::BRANCHES) && !row.has(flag::BARRIER)
        }
        Place::Trap(_) => row.has(flag::BRANCHES),
        Place::Label(_) => row.has(flag::BARRIER),
        Place::Symbol(_) => row.has(flag::CALLS) || row.is_tail_call(),
        Place::Data(_) | Place::JumpTable(_) | Place::HelperSlot(_) => {
            !row.has(flag::BRANCHES | flag::RETURNS)
        }
    };
    verifier.require(fits, Rule::WrongPlace);
}

/// For each block with phis, finds its predecessors afresh: that needs no graph in memory.
fn check_phis(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    const NOT_A_PREDECESSOR: InstId = InstId::NONE;
    let function = verifier.function;
    // For each predecessor, the last phi that has named it.
    let named_by = scratch.slice(function.blocks.len(), NOT_A_PREDECESSOR)?;
    // The range of each block's predecessors, so that the search for them stays short.
    let ranges = scratch.slice(function.blocks.len(), (u16::MAX, 0u16))?;
    for block in function.block_ids() {
        for_each_edge(function, block, &mut |successor| {
            let (first, end) = &mut ranges[successor.index()];
            (*first, *end) = (block.0.min(*first), block.0 + 1);
        });
    }
    for block in function.block_ids().filter(|&block| function[function.first(block)].opcode == PHI)
    {
        let (first, end) = ranges[block.index()];
        for other in (first..end).map(Block) {
            for_each_edge(function, other, &mut |successor| {
                if successor == block {
                    named_by[other.index()] = function.end(block);
                }
            });
        }
        verifier.walk_block(block, &mut |verifier, id| {
            if function[id].opcode != PHI {
                return;
            }
            for entry in function.list(&function[id]) {
                let last = &mut named_by[entry.block().index()];
                if *last == NOT_A_PREDECESSOR || core::mem::replace(last, id) == id {
                    verifier.fault_from(entry.block(), Rule::PhiExtraInput, entry.register);
                }
            }
            for other in (first..end).map(Block) {
                if ![NOT_A_PREDECESSOR, id].contains(&named_by[other.index()]) {
                    verifier.fault_from(other, Rule::PhiLacksInput, function[id].slots[0]);
                }
            }
        });
        (first..end).for_each(|other| named_by[usize::from(other)] = NOT_A_PREDECESSOR);
    }
    Ok(())
}

impl Verifier<'_> {
    pub(super) fn fault_from(&mut self, predecessor: Block, rule: Rule, register: Reg) {
        if let Some(fault) = self.fault(rule, register) {
            fault.predecessor = predecessor;
        }
    }
}
