//! Spreads short-lived values over the free registers.
//!
//! The allocator reuses the same few registers, and each reuse is an order that the scheduler has to
//! keep. Doing this afterwards, and only with caller-saved registers, can never cost a spill.

use super::super::instructions::*;
use super::super::registers::CLASSES;
use super::flow::Flow;
use super::rules::{Set, reads, set_of, set_of_units, writes};
use thimble_core::ir::generic::BLOCK_END;
use thimble_core::ir::{Bank, Block, Function, InstId, Reg, View, flag};

/// The longest stretch of instructions over which a value is moved.
const LONGEST: usize = 24;
/// A register counts as busy for between one and two times this many instructions.
const RECENT: u32 = 6;

struct Spreader {
    /// The registers that may be given out.
    spare: Set,
    /// For each bank, where the next search starts.
    turn: [u32; 2],
}

pub fn run(function: &mut Function, flow: &Flow) {
    let spare = set_of_units(function.target.call_clobbered - function.reserved);
    let mut spreader = Spreader { spare, turn: [0; 2] };
    function.block_ids().rev().for_each(|block| spreader.block(function, flow, block));
}

impl Spreader {
    fn block(&mut self, function: &mut Function, flow: &Flow, block: Block) {
        let reserved = set_of_units(function.reserved);
        // What is needed after the block before cannot be written above that one's branch.
        let beside = block.0.checked_sub(1).map_or(0, |before| flow.live_out(Block(before)));
        let (mut live, mut recent, mut count) = (flow.live_out(block), [0; 2], 0);
        let mut cursor = function.backward(block);
        while let Some(id) = cursor.previous(function) {
            let row = row(function[id].opcode);
            live &= !writes(&function[id]);
            if row.has(flag::LIST) {
                live &= !set_of_units(function.units_changed(&function[id]));
            }
            let first_use = row.defs + u8::from(row.has(flag::TIED));
            for slot in usize::from(first_use)..row.registers.into() {
                let value = function[id].slots[slot];
                if set_of(value) & (live | reserved) == 0 && !row.has(flag::LIST | flag::EFFECTS) {
                    self.value(function, id, value, live, [recent[0] | recent[1], beside]);
                }
            }
            let read = set_of_units(function.units_read(&function[id]));
            live |= read;
            count += 1;
            if count % RECENT == 0 {
                recent = [0, recent[0]];
            }
            recent[0] |= read | writes(&function[id]);
        }
    }

    /// Moves a value whose last reader is `last`, if it starts nearby. The sets to avoid come in
    /// order of importance.
    fn value(
        &mut self,
        function: &mut Function,
        last: InstId,
        value: Reg,
        live: Set,
        avoid: [Set; 2],
    ) {
        let Some((first, touched)) = stretch(function, last, value) else { return };
        let bank = usize::from(value.bank() == Bank::Second);
        let members = |set: Set| {
            let units = (set >> (32 * bank)) as u32;
            if value.view() == View::Pair { units & units >> 1 & CLASSES[1].members } else { units }
        };
        let free = self.spare & !(live | touched);
        let choices = [free & !avoid[0] & !avoid[1], free & !avoid[0]].map(members);
        let Some(choices) = choices.into_iter().find(|&units| units != 0) else { return };
        let onward = choices & u32::MAX << self.turn[bank];
        let unit = if onward == 0 { choices } else { onward }.trailing_zeros();
        self.turn[bank] = unit + 1 + u32::from(value.view() == View::Pair);
        let new = Reg::physical(value.bank(), value.view(), unit as u8);

        function[first].slots[0] = new;
        let mut id = first;
        while id != last {
            id = function[id].next();
            let row = row(function[id].opcode);
            let skipped = if id == last { row.defs } else { 0 };
            let operands = &mut function[id].slots[skipped.into()..row.registers.into()];
            operands.iter_mut().filter(|one| **one == value).for_each(|one| *one = new);
        }
    }
}

/// The instruction that starts a value, and every register that is named from there to `last`.
/// There is none if something on the way sees the value as a half, or in a pair.
fn stretch(function: &Function, last: InstId, value: Reg) -> Option<(InstId, Set)> {
    let (mut id, mut touched) = (last, 0);
    for _ in 0..LONGEST {
        let (inst, row) = (&function[id], row(function[id].opcode));
        touched |= reads(inst) | writes(inst);
        let defines = row.defs != 0 && inst.slots[0] == value;
        if row.has(flag::LIST) || inst.opcode == BLOCK_END {
            return None;
        } else if defines && id != last && !row.has(flag::TIED) {
            return Some((id, touched));
        }
        let is_partial = |&one: &Reg| one != value && set_of(one) & set_of(value) != 0;
        let stays_tied = defines && id == last && row.has(flag::TIED);
        if stays_tied || inst.slots[..row.registers.into()].iter().any(is_partial) {
            return None;
        }
        id = inst.previous();
    }
    None
}
