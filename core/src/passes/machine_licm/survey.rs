//! What a loop changes, and how many registers it leaves free.
//!
//! Values are taken to live from their definition to their last read in the layout. One that passes
//! a loop without being read is not counted, since the allocator spills those first. So the
//! registers that inner loops take do not count against the outer one, and each block is read once.

use super::Motion;
use crate::analysis::Loop;
use crate::bits;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Bank, Block, Function, Mark, Reg, flag};
use crate::passes::values::may_resize;

/// What a block does. A loop does whatever its blocks that go round do.
const SURVEYED: u8 = 1 << 0;
const OFTEN_CALLS: u8 = 1 << 1;
pub const WRITES_MEMORY: u8 = 1 << 2;
pub const RESIZES: u8 = 1 << 3;
/// What a block is to the present loop: it leads to the next round, it can be reached from the
/// header, and it is neither cold nor part of an inner loop.
pub const GOES_ROUND: u8 = 1 << 4;
pub const ENTERED: u8 = 1 << 5;
pub const OWN: u8 = 1 << 6;

/// Left for the allocator's own copies, and for the error of the estimate.
const MARGIN: i32 = 1;

pub struct Survey {
    /// The units of the general and second bank that can still be given to hoisted values.
    pub room: [i32; 2],
    pub facts: u8,
}

/// The bank of a virtual register, and how many of its units it takes.
#[inline(never)]
pub fn demand(function: &Function, register: Reg) -> (usize, i32) {
    let class = function.class_of(register);
    (usize::from(class.bank != Bank::General), 1 + i32::from(class.is_pair()))
}

/// The units of one bank that are in use.
#[derive(Default)]
struct Pressure {
    from_outside: i32,
    live: i32,
    most: i32,
    most_across_calls: i32,
}

impl Motion<'_> {
    /// Also sets the facts of the loop's blocks, and counts the reads of its values.
    pub(super) fn survey(&mut self, function: &Function, found: &Loop) -> Survey {
        let mut pressures = <[Pressure; 2]>::default();
        let mut phi = &function[function.first(found.header)];
        while phi.opcode == PHI {
            for input in function.list(phi).iter().filter(|input| found.contains(input.block())) {
                self.count_live(function, found, input.register, &mut pressures);
            }
            phi = &function[phi.next()];
        }
        let mut survey = Survey { room: [0; 2], facts: 0 };
        for block in found.blocks().rev() {
            let mut facts = self.facts[block] & !(GOES_ROUND | ENTERED | OWN);
            if self
                .graph
                .successors(block)
                .iter()
                .any(|&to| found.contains(to) && (to <= block || self.facts[to] & GOES_ROUND != 0))
            {
                if facts & SURVEYED == 0 {
                    facts = self.survey_block(function, found, block, &mut pressures);
                }
                facts |= GOES_ROUND;
                survey.facts |= facts;
            }
            self.facts[block] = facts;
        }
        for (bank, (room, pressure)) in survey.room.iter_mut().zip(&pressures).enumerate() {
            let all = function.target.machine.preference[bank].iter().fold(0, |all, one| all | one);
            let usable = all & !function.reserved.0[bank];
            *room = bits::count(usable) as i32 - pressure.most - MARGIN;
            if survey.facts & OFTEN_CALLS != 0 {
                let preserved = usable & !function.target.call_clobbered.0[bank];
                *room = (*room).min(bits::count(preserved) as i32 - pressure.most_across_calls);
            }
            *room -= pressure.from_outside;
        }
        survey
    }

    fn survey_block(
        &mut self,
        function: &Function,
        found: &Loop,
        block: Block,
        pressures: &mut [Pressure; 2],
    ) -> u8 {
        let is_hot = !function.blocks[block].cold;
        let mut facts = if is_hot { SURVEYED | OWN } else { SURVEYED };
        let mut cursor = function.backward(block);
        while let Some(id) = cursor.previous(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            if row.has(flag::STORES | flag::CALLS | flag::EFFECTS) || inst.is(Mark::VOLATILE) {
                facts |= WRITES_MEMORY;
            }
            if may_resize(function, row, inst) {
                facts |= RESIZES;
            }
            if let Some(value) = self.values.get(inst.result().index())
                && row.defs > 0
                && value.counted_in == found.header
            {
                let (bank, units) = demand(function, inst.result());
                let pressure = &mut pressures[bank & 1];
                pressure.most = pressure.most.max(pressure.live);
                pressure.live -= units;
            }
            if !is_hot {
                continue;
            }
            if row.has(flag::CALLS) {
                facts |= OFTEN_CALLS;
                for pressure in pressures.iter_mut() {
                    pressure.most_across_calls = pressure.most_across_calls.max(pressure.live);
                }
            }
            let profit = u8::from(inst.opcode != COPY || inst.result().is_virtual());
            for slot in row.defs..row.registers {
                let read = inst.slots[usize::from(slot & 3)];
                if let Some(value) = self.values.get_mut(read.index()) {
                    value.reads = value.reads.saturating_add(profit);
                    if value.counted_in != found.header {
                        self.count_live(function, found, read, pressures);
                    }
                }
            }
        }
        facts
    }

    #[inline(always)]
    fn count_live(
        &mut self,
        function: &Function,
        found: &Loop,
        read: Reg,
        pressures: &mut [Pressure; 2],
    ) {
        let Some(value) = self.values.get_mut(read.index()) else { return };
        if core::mem::replace(&mut value.counted_in, found.header) != found.header {
            let (bank, units) = demand(function, read);
            let pressure = &mut pressures[bank & 1];
            *(if found.contains(value.home) {
                &mut pressure.live
            } else {
                &mut pressure.from_outside
            }) += units;
        }
    }
}
