//! An instruction's word, and the words of a packet.
//!
//! Instructions come in program order. The hardware wants them from the highest slot to the lowest,
//! so they are sorted here.

use super::instructions::*;
use super::layout::{Layout, Slots, fits};
use super::registers::CLASSES;
use super::usage::{Demand, Usage};
use thimble_core::ir::{Inst, Reg};
use thimble_core::target::Encoding;

pub const PACKET_WORDS: usize = 4;

const MORE_FOLLOWS: u32 = 0b01 << 14;
const ENDS_LOOP: u32 = 0b10 << 14;
pub const ENDS_PACKET: u32 = 0b11 << 14;
/// An extender holds all but the low six bits of a value.
pub const EXTENDER_MASK: u32 = 0x0fff_3fff;

/// For each class, its first register and the bits in which no other differs from that. The last
/// entry is for operands without a class.
const REGISTER_BITS: [(u16, u16); 4] = {
    let (mut table, mut index) = ([(0, 0); 4], 0);
    while index < CLASSES.len() {
        let class = &CLASSES[index];
        let last_unit = 31 - class.members.leading_zeros() as u16;
        table[index] = (Reg::physical(class.bank, class.view, 0).0, !last_unit);
        index += 1;
    }
    table
};

/// Spreads a value's low bits over the bits of a mask.
#[inline(always)]
pub fn deposit(mut value: u32, mut mask: u32) -> u32 {
    let mut word = 0;
    while mask != 0 && value != 0 {
        // The carry clears the lowest run of ones.
        let start = mask.trailing_zeros();
        let run = mask & !mask.wrapping_add(1 << start);
        word |= value << start & run;
        (value, mask) = (value.wrapping_shr(run.count_ones()), mask ^ run);
    }
    word
}

#[inline(never)]
fn deposit_number(slot: Reg, layout: &Layout) -> Option<u32> {
    let number = i32::from(slot.0 as i16);
    fits(number, layout.number_mask, layout.is(Layout::SIGNED_NUMBER))
        .then(|| deposit(number as u32, layout.number_mask))
}

const NO_EXTENDER: u32 = u32::MAX;

/// A packet being put together.
// Neighbours start with unlike bytes, or starting one would be a slow call of `memset`.
#[repr(C)]
pub struct Words {
    /// These three are in program order. Their parse bits are still to come.
    words: [u32; PACKET_WORDS],
    extenders: [u32; PACKET_WORDS],
    results: [Reg; PACKET_WORDS],
    count: u32,
    /// The operand that is a new value, and the lowest bit of the field for its producer.
    fresh: (Reg, u8),
    usage: Usage,
    /// A byte for each member that needs slot 2 or 3: its rank, above its index.
    upper: u32,
    /// The same for slots 0 and 1.
    lower: u32,
    /// A bit for each of the others.
    any: u32,
    ends_loop: bool,
}

impl Words {
    #[inline(always)]
    pub const fn new(usage: Usage) -> Self {
        Self {
            words: [0; PACKET_WORDS],
            extenders: [NO_EXTENDER; PACKET_WORDS],
            results: [Reg(0); PACKET_WORDS],
            count: 0,
            usage,
            upper: 0,
            lower: 0,
            any: 0,
            fresh: (Reg::NONE, 0),
            ends_loop: false,
        }
    }

    /// Empties the packet.
    #[inline(always)]
    pub fn restart(&mut self, usage: Usage) {
        (self.count, self.usage, self.upper, self.lower, self.any) = (0, usage, 0, 0, 0);
        (self.fresh.0, self.ends_loop) = (Reg::NONE, false);
    }

    #[inline(always)]
    pub fn has_room(&self, demand: Demand) -> bool {
        self.usage.with(demand).is_some()
    }

    /// Adds an instruction, with `value` for its immediate. It has an extender if it needs one or
    /// is `widened`.
    #[inline(never)]
    pub fn add(&mut self, inst: &Inst, value: i32, widened: bool) -> Option<()> {
        let (row, layout) = (row(inst.opcode), layout(inst.opcode));
        let extended = widened || !layout.holds(value);
        self.usage = self.usage.with(layout.demand.extended(extended))?;
        let index = self.count % PACKET_WORDS as u32;
        // Beside another store, `allocframe` takes slot 0.
        let key = rank(layout.slots) + 4 * u32::from(inst.opcode == S2_allocframe) + index;
        match layout.slots {
            Slots::Any => self.any |= 1 << index,
            upper if upper < Slots::Any => self.upper = self.upper << 8 | key,
            Slots::None => {
                self.ends_loop = inst.opcode == ENDLOOP0;
                return self.ends_loop.then_some(());
            }
            _ => self.lower = self.lower << 8 | key,
        }
        self.count += 1;

        let (mut word, mut strays) = (row.bits, 0);
        let registers = inst.slots.iter().zip(&row.classes).zip(&layout.positions);
        for ((register, class), &position) in registers.take(row.registers.into()) {
            let (first, fixed) = REGISTER_BITS[usize::from(class.0) % 4];
            let unit = register.0 ^ first;
            strays |= unit & fixed;
            word ^= u64::from(unit).wrapping_shl(position.into()) as u32;
        }
        (strays == 0).then_some(())?;
        if layout.number_mask != 0 {
            word |= deposit_number(inst.slots[usize::from(row.registers) % 4], layout)?;
        }
        if layout.is(Layout::NEW_VALUE) {
            // The field is for the producer's place, not for the register.
            word ^= u32::from(inst.slots[0].unit()) << layout.positions[0];
            self.fresh = (inst.slots[0], layout.positions[0] + 1);
        }
        let (field, extender) = if extended {
            layout.is(Layout::EXTENDABLE).then_some(())?;
            let high = value as u32 >> 6;
            (value & 0x3f, high >> 14 << 16 | high & 0x3fff)
        } else {
            (value >> layout.scale, NO_EXTENDER)
        };
        let index = index as usize;
        self.words[index] = word | deposit(field as u32, layout.immediate_mask);
        self.extenders[index] = extender;
        self.results[index] = if row.defs == 0 { Reg::NONE } else { inst.slots[0] };
        Some(())
    }

    /// The end of a loop is marked on a word that is not the last, so it needs two. A `nop` takes
    /// the higher slot, unless the instruction needs that.
    #[inline(never)]
    fn pad(&mut self) -> Option<()> {
        while self.count == 0 || (self.count == 1 && self.extenders[0] == NO_EXTENDER) {
            self.add(&Inst::new(A2_nop, [], 0), 0, false)?;
            if self.any == 0b11 {
                self.words.swap(0, 1);
            }
        }
        Some(())
    }

    /// Appends the words.
    #[inline(never)]
    pub fn finish(&mut self, out: &mut Encoding) -> Option<()> {
        let mut parse = MORE_FOLLOWS;
        if self.ends_loop {
            self.pad()?;
            parse = ENDS_LOOP;
        }
        let sorted =
            |keys: u32| if keys >> 8 > keys & 0xff { keys.swap_bytes() >> 16 } else { keys };
        let takes_three = self.upper < rank(Slots::TwoOrThree);
        let upper = if takes_three { self.upper << 8 } else { sorted(self.upper) };
        let (mut slots, mut any) = (upper << 16 | sorted(self.lower), self.any);
        let mut since_producer = i32::MIN;
        while slots | any != 0 {
            let mut index = slots >> 24;
            slots <<= 8;
            if index == 0 {
                if any == 0 {
                    continue;
                }
                (index, any) = (any.trailing_zeros(), any & (any - 1));
            }
            let index = index as usize % PACKET_WORDS;
            if self.extenders[index] != NO_EXTENDER {
                out.word(self.extenders[index] | core::mem::replace(&mut parse, MORE_FOLLOWS));
            }
            let mut word = self.words[index];
            since_producer += 1;
            if slots | any == 0 {
                // What takes a new value is in slot 0, and so comes last.
                if self.fresh.0 != Reg::NONE {
                    word |= u32::try_from(since_producer).ok()? << self.fresh.1;
                }
                out.word(word | ENDS_PACKET);
                return Some(());
            }
            out.word(word | core::mem::replace(&mut parse, MORE_FOLLOWS));
            if self.results[index] == self.fresh.0 {
                since_producer = 0;
            }
        }
        None
    }
}

/// Whether a word is a constant extender.
pub const fn is_extender(word: u32) -> bool {
    word >> 28 == 0
}

/// Of two members that share a pair of slots, the lower in rank takes the higher slot.
#[inline(always)]
const fn rank(slots: Slots) -> u32 {
    8 * (slots as u32 + 1)
}
