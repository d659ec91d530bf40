//! Every virtual register that is read has been defined, on every path.
//!
//! With one definition that is dominance, so the check owes nothing to the passes' dominator tree.
//! The registers that cross a block's edge go through a forward data flow, in batches.

use super::{Rule, Verifier};
use crate::arena::{Arena, Exhausted};
use crate::ir::generic::{BLOCK_END, PHI};
use crate::ir::{Block, Form, Function, Inst, InstId, Mark, Part, Reg};

/// In the first walk a register's row holds the last block that defined it, or `NEVER`, and this
/// bit if it crosses an edge. Afterwards it holds its number among those that cross, or `LOCAL`.
const CROSSES: u16 = 1 << 15;
const NEVER: u16 = CROSSES - 1;
const LOCAL: u16 = u16::MAX;
const UNDEFINED: u16 = u16::MAX - 1;

pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    if function.form >= Form::Physical {
        return Ok(());
    }
    let rows = scratch.slice(function.registers.len(), NEVER)?;
    verifier.walk(&mut |verifier, id| note_instruction(verifier, id, rows));
    let mut crossing = 0;
    for row in rows.iter_mut() {
        *row = match *row {
            ..CROSSES => LOCAL,
            _ if *row == CROSSES | NEVER => UNDEFINED,
            _ => {
                crossing += 1;
                crossing - 1
            }
        };
    }
    if rows.contains(&UNDEFINED) {
        verifier.walk(&mut |verifier, id| {
            for_each_read(function, &function[id], &mut |register, _| {
                let is_defined = rows[register.index()] != UNDEFINED;
                verifier.require_of(register, is_defined, Rule::UndefinedVirtual);
            });
        });
    }

    // Wider batches save time, where the registers' own table shows that there is room.
    let blocks = function.blocks.len();
    let words = (2 * rows.len()).min(scratch.free_bytes()) / (8 * blocks);
    let words = words.min(usize::from(crossing).div_ceil(32)).max(1);
    let (starts, defined) = scratch.slice(2 * blocks * words, 0u32)?.split_at_mut(blocks * words);
    for first in (0..crossing.into()).step_by(32 * words) {
        Batch { rows, first, words, starts, defined }.check(verifier);
    }
    Ok(())
}

/// Visits each virtual register that is read, and for a phi the block that it comes from.
/// Writing a part reads the rest, unless it is marked `undef`.
pub fn for_each_read(function: &Function, inst: &Inst, visit: &mut dyn FnMut(Reg, Block)) {
    let row = function.row(inst.opcode);
    for (slot, &register) in inst.slots[..row.registers.into()].iter().enumerate() {
        if register.is_virtual()
            && !inst.is(Mark::on(slot, Mark::UNDEF))
            && (slot >= row.defs.into() || register.part() != Part::Whole)
        {
            visit(register, Block::NONE);
        }
    }
    for entry in function.list(inst).iter().filter(|entry| entry.register.is_virtual()) {
        if inst.opcode == PHI {
            visit(entry.register, entry.block());
        } else if !entry.is_definition() && entry.tag & Mark::UNDEF == 0 {
            visit(entry.register, Block::NONE);
        }
    }
}

fn note_instruction(verifier: &mut Verifier, id: InstId, rows: &mut [u16]) {
    let (function, block) = (verifier.function, verifier.block);
    let inst = &function[id];
    for_each_read(function, inst, &mut |register, from| {
        let row = &mut rows[register.index()];
        if from != Block::NONE || *row & NEVER != block.0 {
            *row |= CROSSES;
        }
    });
    for register in function.defs(inst).filter(|register| register.is_virtual()) {
        let row = &mut rows[register.index()];
        if function.form <= Form::Selected {
            let is_first = *row & NEVER == NEVER;
            verifier.require_of(register, is_first, Rule::DefinedTwice);
            verifier.require_of(register, !register.is_part(), Rule::PartDefined);
            if is_first && function.def_slots(inst).contains(&register) {
                let recorded = function.registers[register.index()].definition;
                // With two definitions the last is recorded, and the fault is reported there.
                let is_sound = recorded.index() < function.instruction_rows()
                    && (recorded == id || function[recorded].result() == register)
                    && function[recorded].opcode != BLOCK_END;
                verifier.require_of(register, is_sound, Rule::StaleDefinition);
            }
        }
        *row = *row & CROSSES | block.0;
    }
    if inst.is(Mark::on_all(Mark::LAST)) {
        check_kills(verifier, id);
    }
}

/// Only text has these marks, and they are checked within their block.
fn check_kills(verifier: &mut Verifier, id: InstId) {
    let function = verifier.function;
    let inst = &function[id];
    let row = function.row(inst.opcode);
    for (slot, &register) in inst.slots[..row.registers.into()].iter().enumerate() {
        let defines = |inst| function.defs(inst).any(|it| it.index() == register.index());
        if !register.is_whole_virtual()
            || !inst.is(Mark::on(slot, Mark::LAST))
            || (slot >= row.defs.into() && defines(inst))
        {
            continue;
        }
        let mut cursor = function.forward(verifier.block);
        cursor.pending = inst.next();
        while let Some(later) = cursor.next(function) {
            let mut is_read = false;
            for_each_read(function, &function[later], &mut |read, from| {
                is_read |= read.whole() == register && from == Block::NONE;
            });
            verifier.at = later;
            verifier.require_of(register, !is_read, Rule::UsedAfterKill);
            if is_read || defines(&function[later]) {
                break;
            }
        }
    }
}

struct Batch<'b> {
    rows: &'b [u16],
    /// The number of its first register.
    first: usize,
    /// The length of a block's set, in each of the two tables.
    words: usize,
    /// What every path to a block's start has defined.
    starts: &'b mut [u32],
    /// What a block defines.
    defined: &'b mut [u32],
}

impl Batch<'_> {
    /// A register's word and bit in a block's set, if it is in this batch.
    fn bit(&self, block: Block, register: Reg) -> Option<(usize, u32)> {
        let row = *self.rows.get(register.index()).filter(|&&row| row < UNDEFINED)?;
        let number = usize::from(row).checked_sub(self.first).filter(|&it| it < 32 * self.words)?;
        Some((block.index() * self.words + number / 32, 1 << (number % 32)))
    }

    fn check(&mut self, verifier: &mut Verifier) {
        let function = verifier.function;
        self.defined.fill(0);
        self.starts.fill(u32::MAX);
        self.starts[..self.words].fill(0);
        verifier.walk(&mut |verifier, id| {
            for register in function.defs(&function[id]) {
                if let Some((word, bit)) = self.bit(verifier.block, register) {
                    self.defined[word] |= bit;
                }
            }
        });
        let mut again = true;
        while core::mem::take(&mut again) {
            for block in function.block_ids() {
                function.for_each_successor(block, &mut |successor| {
                    for word in 0..self.words {
                        let from = block.index() * self.words + word;
                        let end = self.starts[from] | self.defined[from];
                        let start = &mut self.starts[successor.index() * self.words + word];
                        again |= *start & !end != 0 && successor <= block;
                        *start &= end;
                    }
                });
            }
        }
        // From here on a block's start set grows with the walk.
        verifier.walk(&mut |verifier, id| {
            let block = verifier.block;
            for_each_read(function, &function[id], &mut |register, from| {
                let at = if from == Block::NONE { block } else { from };
                let Some((word, bit)) = self.bit(at, register) else { return };
                let by_end = if from == Block::NONE { 0 } else { self.defined[word] };
                if (self.starts[word] | by_end) & bit == 0 {
                    verifier.fault_from(from, Rule::NotDominated, register);
                }
            });
            for register in function.defs(&function[id]) {
                if let Some((word, bit)) = self.bit(block, register) {
                    self.starts[word] |= bit;
                }
            }
        });
    }
}
