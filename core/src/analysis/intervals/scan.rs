//! The first step: the segments that each block's own operands call for.

use super::{BlockStart, FROM_ABOVE, Intervals, Life, Segment, add};
use crate::arena::{Exhausted, List, Table};
use crate::ir::{Function, Inst, Mark, flag, linked};

struct Scan<'s, 'l> {
    segments: &'s mut List<'l, Segment>,
    block: BlockStart,
    /// The value of a segment of this block whose definition has not been met.
    open: u16,
}

/// Walks backward, so that each new segment goes in front of its register's list.
#[inline(never)]
pub fn run(
    function: &Function,
    blocks: &Table<BlockStart>,
    lives: &mut Table<Life>,
    segments: &mut List<Segment>,
) -> Result<(), Exhausted> {
    for block in function.block_ids().rev() {
        let mut slot = blocks[block.index() + 1].slot;
        let mut scan = Scan { segments, block: blocks[block], open: FROM_ABOVE | block.0 };
        let mut cursor = function.backward(block);
        while let Some(id) = cursor.previous(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            slot -= 1;
            if row.has(flag::LIST)
                || inst.is(Mark::on_all(Mark::UNDEF))
                || row.defs > 1
                || (row.defs == 1 && inst.slots[0].is_part())
            {
                slot = Scan { segments: scan.segments, ..scan }
                    .unusual(function, inst, lives, slot)?;
                continue;
            }
            let mut operands = inst.registers(row).iter();
            if row.defs == 1
                && let Some(result) = operands.next()
                && let Some(life) = tracked(lives, result.index())
            {
                scan.define(life, slot)?;
            }
            for operand in operands {
                if let Some(life) = tracked(lives, operand.index()) {
                    scan.read(life, slot)?;
                }
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn tracked(lives: &mut Table<Life>, index: usize) -> Option<&mut Life> {
    lives.get_mut(index).filter(|life| life.first != Intervals::UNTRACKED)
}

impl Scan<'_, '_> {
    #[inline(always)]
    fn tally(&self, life: &mut Life) {
        life.weight = life.weight.saturating_add(self.block.frequency);
        if life.hottest < self.block.frequency {
            life.hottest = self.block.frequency;
        }
    }

    #[inline(always)]
    fn define(&mut self, life: &mut Life, slot: u16) -> Result<(), Exhausted> {
        self.tally(life);
        life.definitions += 1;
        let value = self.open - FROM_ABOVE;
        match self.segments.get_mut(usize::from(life.first)) {
            Some(segment) if segment.value == self.open => {
                (segment.start, segment.value) = (slot, value)
            }
            _ => {
                life.first = add(
                    self.segments,
                    Segment { start: slot, end: slot + 1, value, next: life.first },
                )?
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn read(&mut self, life: &mut Life, slot: u16) -> Result<(), Exhausted> {
        self.tally(life);
        if self
            .segments
            .get(usize::from(life.first))
            .is_none_or(|segment| segment.value != self.open)
        {
            let segment =
                Segment { start: self.block.slot, end: slot, value: self.open, next: life.first };
            life.first = add(self.segments, segment)?;
        }
        Ok(())
    }

    /// Any instruction. It comes with its last slot, and gives its first.
    #[inline(never)]
    fn unusual(
        &mut self,
        function: &Function,
        inst: &Inst,
        lives: &mut Table<Life>,
        last_slot: u16,
    ) -> Result<u16, Exhausted> {
        let first_slot = last_slot + 1 - Intervals::width(function, inst);
        let (row, list) = (function.row(inst.opcode), function.list(inst));
        for reading in [false, true] {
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
                let Some(life) = tracked(lives, operand.index()) else { continue };
                match (reading, defines) {
                    (false, true) => self.define(life, last_slot)?,
                    (true, false) if undefined => self.tally(life),
                    // Defining a part keeps the rest, and so reads it.
                    (true, _) if !defines || (operand.is_part() && !undefined) => {
                        self.read(life, first_slot)?
                    }
                    _ => {}
                }
            }
        }
        Ok(first_slot)
    }
}
