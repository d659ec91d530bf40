//! What a loop changes, and how many registers it leaves free.
//!
//! Values are taken to live from their definition to their last read in the layout. One that
//! passes the loop without being read is not counted: the allocator spills those first.

use super::{Motion, Role};
use crate::analysis::Loop;
use crate::ir::generic::{COPY, PHI};
use crate::ir::{Bank, Function, Mark, Reg, Units, View, flag};

/// Left for the allocator's own copies, and for the error of the estimate.
const MARGIN: i32 = 1;

pub struct Survey {
    /// The units of the general and second bank that can still be given to hoisted values.
    pub room: [i32; 2],
    /// Reserved units that hold one value for as long as the loop goes round.
    pub steady_units: Units,
    pub writes_memory: bool,
}

/// The bank of a virtual register, and how many of its units it takes.
pub fn demand(function: &Function, register: Reg) -> (usize, i32) {
    let class = function.class_of(register);
    (usize::from(class.bank != Bank::General), 1 + i32::from(class.view == View::Pair))
}

/// Units in use, by bank.
#[derive(Default)]
struct Pressure {
    from_outside: [i32; 2],
    live: [i32; 2],
    most: [i32; 2],
    most_across_calls: Option<[i32; 2]>,
}

impl Motion<'_> {
    /// Also sets the roles of the loop's blocks, and counts the reads of its values.
    pub(super) fn survey(&mut self, function: &Function, found: &Loop) -> Survey {
        let mut pressure = Pressure::default();
        let (mut changed, mut writes_memory) = (Units::NONE, false);
        for id in function.instructions(found.header).take_while(|&id| function[id].opcode == PHI) {
            for input in function.list(&function[id]) {
                if found.contains(input.block()) {
                    self.note_read(function, found, input.register, 0, &mut pressure);
                }
            }
        }
        for block in found.blocks().rev() {
            let goes_round = self.graph.successors(block).iter().any(|&to| {
                found.contains(to) && (to <= block || self.roles[to.index()].goes_round)
            });
            self.roles[block.index()] = Role { goes_round, entered: false };
            let is_hot = !function.blocks[block.index()].cold;
            let mut cursor = function.backward(block);
            while goes_round && let Some(id) = cursor.previous(function) {
                let inst = &function[id];
                let row = function.row(inst.opcode);
                let mut writes_units = row.has(flag::CALLS) || row.implicit_defs != 0;
                for &result in function.def_slots(inst) {
                    match self.values.get(result.index()) {
                        Some(value) if value.counted_in == found.header => {
                            let (bank, units) = demand(function, result);
                            pressure.most[bank] = pressure.most[bank].max(pressure.live[bank]);
                            pressure.live[bank] -= units;
                        }
                        Some(_) => {}
                        None => writes_units = true,
                    }
                }
                if writes_units {
                    changed |= function.units_changed(inst);
                }
                writes_memory |=
                    row.has(flag::STORES | flag::CALLS | flag::EFFECTS) || inst.is(Mark::VOLATILE);
                if is_hot && row.has(flag::CALLS) {
                    let most = pressure.most_across_calls.get_or_insert([0; 2]);
                    *most = [most[0].max(pressure.live[0]), most[1].max(pressure.live[1])];
                }
                if is_hot {
                    let profit = u8::from(inst.opcode != COPY || inst.slots[0].is_virtual());
                    for &read in function.use_slots(inst) {
                        self.note_read(function, found, read, profit, &mut pressure);
                    }
                }
            }
        }
        let steady_units = (function.reserved - changed) | function.constant;
        Survey {
            room: [0, 1].map(|bank| pressure.room(function, bank)),
            steady_units,
            writes_memory,
        }
    }

    fn note_read(
        &mut self,
        function: &Function,
        found: &Loop,
        read: Reg,
        profit: u8,
        pressure: &mut Pressure,
    ) {
        let read = self.replacements.resolve(read);
        let Some(value) = self.values.get_mut(read.index()) else { return };
        if value.counted_in != found.header {
            (value.counted_in, value.reads) = (found.header, 0);
            let (bank, units) = demand(function, read);
            let is_inside = found.contains(value.home);
            (if is_inside { &mut pressure.live } else { &mut pressure.from_outside })[bank] +=
                units;
        }
        value.reads = value.reads.saturating_add(profit);
    }
}

impl Pressure {
    fn room(&self, function: &Function, bank: usize) -> i32 {
        let target = function.target;
        let all = target.machine.preference[bank].iter().fold(0, |all, mask| all | mask);
        let usable = all & !function.reserved.0[bank];
        let mut room = usable.count_ones() as i32 - self.most[bank] - MARGIN;
        if let Some(across_calls) = self.most_across_calls {
            let preserved = usable & !target.call_clobbered.0[bank];
            room = room.min(preserved.count_ones() as i32 - across_calls[bank]);
        }
        room - self.from_outside[bank]
    }
}
