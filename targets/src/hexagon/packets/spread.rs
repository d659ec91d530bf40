//! Spreads short-lived values over the free registers.
//!
//! The allocator reuses the same few registers, and each reuse is an order that the scheduler has to
//! keep. Doing this afterwards, and only with registers that need no new save, can never cost a spill.

use super::super::forms::Condition;
use super::super::instructions::*;
use super::super::registers::CLASSES;
use super::flow::Flow;
use super::rules::{Set, reads, set_of, set_of_units, writes};
use crate::shared::units;
use thimble_core::ir::generic::BLOCK_END;
use thimble_core::ir::{Bank, Block, Function, InstId, Reg, View, flag};

/// The longest stretch of instructions over which a value is moved.
const LONGEST: usize = 24;
/// A register that is next named this many instructions on is as good as any.
const FAR_ENOUGH: u16 = 12;

struct Spreader {
    /// The registers that may be given out.
    spare: Set,
    /// How many instructions the walk has passed, and how many when it last met each register.
    clock: u16,
    seen: [u16; Set::BITS as usize],
}

#[inline(never)]
pub fn run(function: &mut Function, flow: &Flow) {
    // The prologue saves what the function writes, on every path.
    let paid = function.target.call_clobbered | function.frame.written;
    let spare = set_of_units(paid - function.reserved);
    let mut spreader = Spreader { spare, clock: FAR_ENOUGH, seen: [0; Set::BITS as usize] };
    function.block_ids().rev().for_each(|block| spreader.block(function, flow, block));
}

impl Spreader {
    fn block(&mut self, function: &mut Function, flow: &Flow, block: Block) {
        let reserved = set_of_units(function.reserved);
        // What is needed after the block before cannot be written above that one's branch.
        let beside = block.0.checked_sub(1).map_or(0, |before| flow.live_out(Block(before)));
        let mut live = flow.live_out(block);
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
                    self.value(function, id, value, live, beside);
                }
            }
            live |= set_of_units(function.units_read(&function[id]));
            self.clock += 1;
            for &register in &function[id].slots[..row.registers.into()] {
                let index = index_of(register);
                self.seen[index..=index + usize::from(register.view() == View::Pair)]
                    .fill(self.clock);
            }
        }
    }

    /// Moves a value whose last reader is `last`, if it starts nearby.
    fn value(&self, function: &mut Function, last: InstId, value: Reg, live: Set, beside: Set) {
        let Some((first, touched)) = stretch(function, last, value) else { return };
        // A tested load that overwrites its own address has a longer detour.
        let result = function.def_slots(&function[last]).first().copied();
        let is_tested = Condition::of(&function[last]).is_some();
        let free =
            self.spare & !(live | touched | if is_tested { writes(&function[last]) } else { 0 });
        let merit = |&register: &Reg| {
            let unnamed_for = self.clock - self.seen[index_of(register)];
            // Taking the reader's own result adds no order that the data does not have.
            let distance =
                if Some(register) == result && !is_tested { u16::MAX } else { unnamed_for };
            (distance.min(FAR_ENOUGH), set_of(register) & beside == 0, distance)
        };
        let class = &CLASSES[if value.bank() == Bank::Second {
            2
        } else {
            usize::from(value.view() == View::Pair)
        }];
        let others = units(class.members & (free >> (index_of(value) & 32)) as u32)
            .map(|unit| class.register(unit));
        let others = others.filter(|&other| set_of(other) & !free == 0);
        let new = others.chain([value]).max_by_key(merit).unwrap_or(value);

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

/// A register's bit in a [`Set`].
fn index_of(register: Reg) -> usize {
    set_of(register).trailing_zeros() as usize % Set::BITS as usize
}

/// The instruction that starts a value, and every register that is named from there until `last`
/// has read its operands.
/// There is none if something on the way sees the value as a half, or in a pair.
fn stretch(function: &Function, last: InstId, value: Reg) -> Option<(InstId, Set)> {
    let (mut id, mut touched) = (last, 0);
    for _ in 0..LONGEST {
        let (inst, row) = (&function[id], row(function[id].opcode));
        touched |= reads(inst) | if id == last { 0 } else { writes(inst) };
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
