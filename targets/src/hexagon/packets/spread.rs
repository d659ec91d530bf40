//! Spreads short-lived values over the free registers.
//!
//! The allocator reuses the same few registers, and each reuse is an order that the scheduler has to
//! keep. Doing this afterwards, and only with registers that need no new save, can never cost a spill.

use super::super::forms::IF;
use super::super::instructions::*;
use super::super::registers::CLASSES;
use super::flow::{Flow, needs_and_changes};
use super::rules::{Set, index_of, operands_read, set_of, set_of_operand, set_of_units};
use thimble_core::ir::generic::BLOCK_END;
use thimble_core::ir::{Bank, Block, Function, InstId, Reg, View, flag, linked};

/// The longest stretch of instructions over which a value is moved.
const LONGEST: usize = 24;
/// A register that is next named this many instructions on is as good as any.
const FAR_ENOUGH: u32 = 12;
/// One instruction on the clock. The bits below it break ties between registers.
const TICK: u32 = 128;

struct Spreader {
    /// The registers that may be given out.
    spare: Set,
    /// What is needed after the block before, and so cannot be written above that one's branch.
    beside: Set,
    /// How many instructions the walk has passed, in ticks.
    clock: u32,
    /// The clock when the walk last met each register, plus how far that is from the table's end.
    seen: [u32; REGISTERS],
}

const REGISTERS: usize = Set::BITS as usize;

#[inline(never)]
pub fn run(function: &mut Function, flow: &Flow) {
    // The prologue saves what the function writes, on every path.
    let paid = function.target.call_clobbered | function.frame.written;
    let spare = set_of_units(paid - function.reserved);
    let mut spreader =
        Spreader { spare, beside: 0, clock: FAR_ENOUGH * TICK, seen: [0; REGISTERS] };
    spreader.seen.iter_mut().rev().zip(1..).for_each(|(seen, place)| *seen = place);
    function.block_ids().rev().for_each(|block| spreader.block(function, flow, block));
}

impl Spreader {
    fn block(&mut self, function: &mut Function, flow: &Flow, block: Block) {
        let reserved = set_of_units(function.reserved);
        self.beside = block.0.checked_sub(1).map_or(0, |before| flow.live_out(Block(before)));
        let mut live = flow.live_out(block) | reserved;
        let mut cursor = function.backward(block);
        while let Some(id) = cursor.previous(function) {
            let row = row(function[id].opcode);
            let (mut needs, changes) = needs_and_changes(function, &function[id], row);
            live = live & !changes | reserved;
            let is_fixed = row.has(flag::LIST | flag::EFFECTS)
                || (linked::O2 && row.has(flag::CONSTRAINED_DEFS));
            if needs & !live != 0 && !is_fixed {
                for slot in row.defs + u8::from(row.has(flag::TIED))..row.registers {
                    let value = function[id].slots[usize::from(slot) % 4];
                    if set_of_operand(value) & live == 0 && !self.is_well_placed(value) {
                        self.value(function, id, value, live);
                    }
                }
                needs = operands_read(&function[id], row);
            }
            live |= needs;
            self.clock += TICK;
            for &register in function[id].registers(row) {
                let index = index_of(register);
                let seen = self.clock + (REGISTERS - index) as u32;
                self.seen[index] = seen;
                if register.view() == View::Pair {
                    self.seen[index | 1] = seen - 1;
                }
            }
        }
    }

    /// Whether no other register could be better for a value that ends here.
    #[inline(always)]
    fn is_well_placed(&self, value: Reg) -> bool {
        value.view() != View::Pair
            && self.seen[index_of(value)] / TICK + FAR_ENOUGH <= self.clock / TICK
            && set_of_operand(value) & self.beside == 0
    }

    /// Moves a value whose last reader is `last`, if it starts nearby.
    #[inline(never)]
    fn value(&self, function: &mut Function, last: InstId, value: Reg, live: Set) {
        let Some((first, touched)) = stretch(function, last, value) else { return };
        let (reader, reader_row) = (&function[last], row(function[last].opcode));
        let mut result = if reader_row.defs == 0 { Reg::NONE } else { reader.result() };
        let mut free = self.spare & !(live | touched | set_of(value));
        // A tested load that overwrites its own address has a longer detour.
        if reader_row.format & IF != 0 {
            free &= !set_of(core::mem::replace(&mut result, Reg::NONE));
        }
        let new = self.choose(value, result, free);
        if new == value {
            return;
        }
        function[first].set_result(new);
        let mut id = function[first].next();
        loop {
            let inst = &mut function[id];
            let (row, next) = (row(inst.opcode), inst.next());
            for operand in if id == last { inst.uses_mut(row) } else { inst.registers_mut(row) } {
                *operand = if *operand == value { new } else { *operand };
            }
            if core::mem::replace(&mut id, next) == last {
                return;
            }
        }
    }

    /// The register, of the free ones and the value's own, that stays unnamed for longest.
    /// Among those that are as good as any, one that is not needed beside the block comes first.
    #[inline(always)]
    fn choose(&self, value: Reg, result: Reg, free: Set) -> Reg {
        let (base, is_pair) = (index_of(value) & 32, value.view() == View::Pair);
        let (mut free, mut beside) = ((free >> base) as u32, (self.beside >> base) as u32);
        if is_pair {
            (free, beside) = (free & free >> 1, beside | beside >> 1);
        }
        let class = &CLASSES[if value.bank() == Bank::Second { 2 } else { usize::from(is_pair) }];
        let (own, result_bit) = (1 << value.unit(), 1 << result.unit());
        let candidates = free & class.members | own;
        // Taking the reader's own result adds no order that the data does not have.
        let result_bit = if result == class.register(result.unit()) { result_bit } else { 0 };
        let oldest = |mut pool: u32| {
            if pool & result_bit != 0 {
                return (0, result.unit());
            }
            // The value stays where it is unless another register is better.
            let stays = self.seen[index_of(value)] / TICK * TICK;
            let mut best = if pool & own != 0 { stays } else { u32::MAX };
            while pool != 0 {
                best = best.min(self.seen[(base + pool.trailing_zeros() as usize) % REGISTERS]);
                pool &= pool - 1;
            }
            let unit = if best == stays { value.unit() } else { best.wrapping_neg() as u8 % 32 };
            (best / TICK, unit)
        };
        let (mut best, mut pool) = ((u32::MAX, 0), candidates & !beside);
        for _ in 0..2 {
            let found = oldest(pool);
            best = if found.0 < best.0 { found } else { best };
            if best.0 <= self.clock / TICK - FAR_ENOUGH {
                break;
            }
            pool = candidates & beside;
        }
        class.register(best.1)
    }
}

/// The instruction that starts a value, and every other register that is named from there until
/// `last` has read its operands.
/// There is none if something on the way sees the value as a half, or in a pair.
#[inline(always)]
fn stretch(function: &Function, last: InstId, value: Reg) -> Option<(InstId, Set)> {
    let (mut inst, mut touched) = (&function[last], 0);
    let mut row = row(inst.opcode);
    if row.defs != 0 {
        let stays_tied = inst.result() == value && row.has(flag::TIED);
        let is_partial = inst.result() != value && inst.result().overlaps(value);
        (!stays_tied && !is_partial).then_some(())?;
    }
    let mut operands = inst.uses(row);
    for _ in 1..LONGEST {
        for &register in operands {
            touched |= if register == value { 0 } else { set_of_operand(register) };
        }
        let id = inst.previous();
        inst = &function[id];
        row = super::row(inst.opcode);
        operands = inst.registers(row);
        if row.has(flag::LIST) || inst.opcode == BLOCK_END {
            return None;
        } else if inst.result() == value && row.defs != 0 && !row.has(flag::TIED) {
            let is_whole = touched & set_of(value) == 0;
            return is_whole.then(|| (id, touched | operands_read(inst, row)));
        }
    }
    None
}
