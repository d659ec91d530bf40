//! The first step: the segments that each block's own operands call for.

use super::{BlockStart, FROM_ABOVE, Intervals, Life, Segment, Watcher};
use crate::arena::{Exhausted, List, Table};
use crate::ir::generic::COPY;
use crate::ir::{Bank, Function, Inst, Mark, flag, linked};

/// What an operand does to its register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Reads,
    Defines,
    /// It is an `undef` use.
    Names,
}

/// The block that is being walked.
#[derive(Clone, Copy)]
struct Scan {
    block: u16,
    start: BlockStart,
    /// The segments from this one on are the block's.
    first_segment: usize,
}

/// Each new segment goes in front of its register's list, so the lists come out last to first.
#[inline(never)]
pub fn run(
    function: &Function,
    blocks: &Table<BlockStart>,
    lives: &mut Table<Life>,
    segments: &mut List<Segment>,
    watcher: &mut Watcher,
) -> Result<(), Exhausted> {
    let reserved = function.reserved.0[0];
    for (block, &start) in function.block_ids().zip(blocks) {
        let scan = Scan { block: block.0, start, first_segment: segments.len() };
        let (mut cursor, mut slot) = (function.forward(block), u32::from(start.slot));
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            slot += 1;
            let mut is_watched = inst.opcode == COPY;
            if row.has(flag::LIST)
                || inst.is(Mark::on_all(Mark::UNDEF))
                || (row.defs > 0 && inst.result().is_part())
                || (linked::REGISTER_PARTS && row.defs > 1)
            {
                scan.unusual(function, inst, lives, segments, slot as u16)?;
                watcher(inst, slot as u16, start);
                slot += u32::from(row.has(flag::CALLS));
                continue;
            }
            // Backward, so that the uses come before the definitions.
            for index in (0..usize::from(row.registers)).rev() {
                let operand = inst.slots[index % 4];
                if let Some(life) = lives.get_mut(operand.index()) {
                    let role = if index < row.defs.into() { Role::Defines } else { Role::Reads };
                    scan.note(life, role, segments, slot as u16)?;
                } else if operand.bank() != Bank::General || reserved >> operand.unit() & 1 == 0 {
                    is_watched = true;
                }
            }
            if is_watched {
                watcher(inst, slot as u16, start);
            }
        }
    }
    // Past this, the lists' links have wrapped.
    if segments.len() <= Intervals::UNTRACKED.into() { Ok(()) } else { Err(Exhausted) }
}

impl Scan {
    #[inline(always)]
    fn note(
        self,
        life: &mut Life,
        role: Role,
        segments: &mut List<Segment>,
        slot: u16,
    ) -> Result<(), Exhausted> {
        let next = life.first;
        if next == Intervals::UNTRACKED {
            return Ok(());
        }
        life.weight = life.weight.saturating_add(self.start.frequency);
        let segment = if role == Role::Defines {
            life.definitions += 1;
            Segment { start: slot, end: slot + 1, value: self.block, next }
        } else if role == Role::Names {
            life.hottest = life.hottest.max(self.start.frequency);
            return Ok(());
        } else if usize::from(next) >= self.first_segment
            && let Some(latest) = segments.get_mut(usize::from(next))
        {
            latest.end = slot;
            return Ok(());
        } else {
            Segment { start: self.start.slot, end: slot, value: FROM_ABOVE | self.block, next }
        };
        life.hottest = life.hottest.max(self.start.frequency);
        life.first = segments.push(segment)? as u16;
        Ok(())
    }

    /// Any instruction, given its first slot.
    #[inline(never)]
    fn unusual(
        self,
        function: &Function,
        inst: &Inst,
        lives: &mut Table<Life>,
        segments: &mut List<Segment>,
        first_slot: u16,
    ) -> Result<(), Exhausted> {
        let last_slot = first_slot + Intervals::width(function, inst) - 1;
        let (row, list) = (function.row(inst.opcode), function.list(inst));
        for reading in [true, false] {
            for index in 0..usize::from(row.registers) + list.len() {
                let (operand, defines, undefined) =
                    match list.get(index.wrapping_sub(row.registers.into())) {
                        Some(entry) => (
                            entry.register,
                            entry.is_definition(),
                            linked::TEXT && entry.tag & Mark::UNDEF != 0,
                        ),
                        None => (
                            inst.slots[index % 4],
                            index < row.defs.into(),
                            inst.is(Mark::on(index, Mark::UNDEF)),
                        ),
                    };
                let Some(life) = lives.get_mut(operand.index()) else { continue };
                let (role, slot) = match (reading, defines) {
                    (false, true) => (Role::Defines, last_slot),
                    (true, false) if undefined => (Role::Names, first_slot),
                    // Defining a part keeps the rest, and so reads it.
                    (true, _) if !defines || (operand.is_part() && !undefined) => {
                        (Role::Reads, first_slot)
                    }
                    _ => continue,
                };
                self.note(life, role, segments, slot)?;
            }
        }
        Ok(())
    }
}
