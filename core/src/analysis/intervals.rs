//! Live intervals: where each virtual register holds a value that is read later, and which value.
//!
//! Requires: no phis.
//! Memory:   2 bytes a virtual register, 8 a segment and 2 a block; 8 more a block while built.
//!
//! Each block's start and each instruction has a *slot*, counted along the layout. A call has two:
//! it reads in the first and defines in the second, so its clobbers have a gap to themselves.
//! Segment `start..end` covers the gaps after those slots: it begins at a definition or a block's
//! start, and ends at the last use or the next block's start. A dead definition covers one gap.
//!
//! A value's number is the slot that made it: its definition, or the start of a block where
//! several definitions may meet. Two registers with the same number of that kind may differ.

use super::Graph;
use crate::arena::{Arena, Exhausted, List};
use crate::ir::{Block, Function, Inst, Mark, Part, Reg, flag};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: u16,
    pub end: u16,
    pub value: u16,
    /// The register's next segment, which starts no earlier than this one ends.
    pub next: u16,
}

/// How much to find out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A register that is live into any block is left [untracked](Intervals::UNTRACKED).
    WithinBlocks,
    /// Segments that touch are one, and values mean nothing.
    Extents,
    Values,
}

pub struct Intervals<'a> {
    /// Each register's first segment, or one of the two constants.
    pub first: &'a mut [u16],
    pub segments: &'a mut [Segment],
    /// Each block's first slot, and then the number of slots.
    pub block_starts: &'a [u16],
}

/// While building, a segment's value is its block, with this bit until its definition is found.
const FROM_ABOVE: u16 = 1 << 15;

/// What is known of one register in one block. A field counts if it equals the register's stamp.
#[derive(Clone, Copy)]
struct Passage {
    live_in: u16,
    live_out: u16,
    /// Before the block is swept, whether it defines the register; afterwards, the value at its end.
    defines_or_value: u16,
    /// The work list runs through here.
    next: Block,
}

impl<'a> Intervals<'a> {
    /// No segment.
    pub const END: u16 = u16::MAX;
    /// In `first`: the register's liveness is not known.
    pub const UNTRACKED: u16 = u16::MAX - 1;

    /// How many slots an instruction takes.
    #[inline(always)]
    pub fn width(function: &Function, inst: &Inst) -> u16 {
        1 + u16::from(function.row(inst.opcode).has(flag::CALLS))
    }

    /// Numbers the slots.
    pub fn number(function: &Function, arena: &mut Arena<'a>) -> Result<&'a [u16], Exhausted> {
        let starts = arena.slice(function.blocks.len() + 1, 0u16)?;
        for block in function.block_ids() {
            let (mut slot, mut cursor) = (starts[block.index()] + 1, function.forward(block));
            while let Some(id) = cursor.next(function) {
                slot += Self::width(function, &function[id]);
            }
            starts[block.index() + 1] = slot;
        }
        Ok(starts)
    }

    /// Every register's interval, with values.
    pub fn of_all(
        function: &Function,
        graph: &Graph,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let block_starts = Self::number(function, arena)?;
        let first = arena.slice(function.registers.len(), Self::END)?;
        Self::new(function, graph, block_starts, first, Detail::Values, arena)
    }

    /// `first` comes in as `END` for each register that is wanted, and `UNTRACKED` for the others.
    pub fn new(
        function: &Function,
        graph: &Graph,
        block_starts: &'a [u16],
        first: &'a mut [u16],
        detail: Detail,
        arena: &mut Arena<'a>,
    ) -> Result<Self, Exhausted> {
        let unmarked = Passage { live_in: 0, live_out: 0, defines_or_value: 0, next: Block::NONE };
        let segments = arena.collect(graph.blocks(), unmarked, |passages, segments| {
            for block in function.block_ids().rev() {
                scan(function, block, block_starts, first, segments)?;
            }
            let mut spreader =
                Spreader { graph, block_starts, passages, segments, free: Self::END, detail };
            for (index, head) in
                first.iter_mut().enumerate().filter(|(_, head)| **head < Self::UNTRACKED)
            {
                *head = spreader.spread(*head, FROM_ABOVE | index as u16)?;
            }
            Ok(())
        })?;
        Ok(Self { first, segments, block_starts })
    }

    /// A register's segments, in order.
    #[inline]
    pub fn of(&self, register: Reg) -> impl Iterator<Item = Segment> + Clone {
        let mut next = self.first[register.index()];
        core::iter::from_fn(move || {
            let segment = *self.segments.get(usize::from(next))?;
            next = segment.next;
            Some(segment)
        })
    }

    /// The value that a register holds in the gap after a slot, if it is live there.
    pub fn value_after(&self, register: Reg, slot: u16) -> Option<u16> {
        let segment = self.of(register).find(|segment| slot < segment.end)?;
        (segment.start <= slot).then_some(segment.value)
    }

    pub fn slots(&self) -> usize {
        self.block_starts.last().map_or(0, |&slots| slots.into())
    }
}

/// Puts a block's own segments in front of each register's list.
fn scan(
    function: &Function,
    block: Block,
    starts: &[u16],
    first: &mut [u16],
    segments: &mut List<Segment>,
) -> Result<(), Exhausted> {
    let (start, mut slot) = (starts[block.index()], starts[block.index() + 1]);
    let open = FROM_ABOVE | block.0;
    let mut note = |register: Reg, slot: u16, defines: bool| {
        let Some(head) =
            first.get_mut(register.index()).filter(|head| **head != Intervals::UNTRACKED)
        else {
            return Ok(());
        };
        match segments.get_mut(usize::from(*head)) {
            Some(segment) if segment.value == open && defines => {
                (segment.start, segment.value) = (slot, block.0)
            }
            Some(segment) if segment.value == open => {}
            _ => {
                let segment = match defines {
                    true => Segment { start: slot, end: slot + 1, value: block.0, next: *head },
                    false => Segment { start, end: slot, value: open, next: *head },
                };
                *head = add(segments, segment)?;
            }
        }
        Ok(())
    };
    let mut cursor = function.backward(block);
    while let Some(id) = cursor.previous(function) {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        slot -= 1;
        if row.has(flag::LIST) {
            let list = function.list(inst);
            list.iter()
                .filter(|entry| entry.is_definition())
                .try_for_each(|entry| note(entry.register, slot, true))?;
            slot -= u16::from(row.has(flag::CALLS));
            list.iter()
                .filter(|entry| !entry.is_definition())
                .try_for_each(|entry| note(entry.register, slot, false))?;
        }
        let mut undefined = inst.marks & Mark::on_all(Mark::UNDEF);
        for (index, &register) in inst.slots.iter().enumerate().take(row.registers.into()) {
            let defines = index < row.defs.into();
            if register.is_virtual() {
                if defines {
                    note(register, slot, true)?;
                }
                // Defining a part keeps the rest, and so reads it.
                if (!defines || register.part() != Part::Whole) && undefined & Mark::UNDEF == 0 {
                    note(register, slot, false)?;
                }
            }
            undefined >>= 3;
        }
    }
    Ok(())
}

#[inline]
fn add(segments: &mut List<Segment>, segment: Segment) -> Result<u16, Exhausted> {
    let index = segments.push(segment)?;
    if index < Intervals::UNTRACKED.into() { Ok(index as u16) } else { Err(Exhausted) }
}

/// Extends one register at a time through the blocks between its definitions and its uses.
struct Spreader<'s, 'l> {
    graph: &'s Graph<'s>,
    block_starts: &'s [u16],
    passages: &'s mut [Passage],
    segments: &'s mut List<'l, Segment>,
    /// Segments that can be used again.
    free: u16,
    detail: Detail,
}

impl Spreader<'_, '_> {
    /// Gives the register's new first segment. No value number equals a stamp.
    #[inline]
    fn spread(&mut self, head: u16, stamp: u16) -> Result<u16, Exhausted> {
        let (mut work, mut definitions, mut definition) = (Block::NONE, 0, 0);
        let mut next = head;
        while let Some(segment) = self.segments.get_mut(usize::from(next)) {
            let block = Block(segment.value & !FROM_ABOVE);
            let passage = &mut self.passages[block.index()];
            if segment.value & FROM_ABOVE != 0 {
                (passage.live_in, passage.next) = (stamp, core::mem::replace(&mut work, block));
            } else {
                passage.defines_or_value = stamp;
                (definitions, definition) = (definitions + 1, segment.start);
            }
            (segment.value, next) = (segment.start, segment.next);
        }
        if work == Block::NONE {
            return Ok(head);
        }
        if self.detail == Detail::WithinBlocks {
            return Ok(Intervals::UNTRACKED);
        }
        let sole_value = if self.detail == Detail::Extents || definitions == 1 {
            Some(definition)
        } else {
            None
        };
        let span = self.mark(work, stamp);
        self.sweep(head, stamp, span, sole_value)
    }

    /// Marks the blocks that the register is live into and out of, and gives the first and last.
    fn mark(&mut self, mut work: Block, stamp: u16) -> (Block, Block) {
        let (mut low, mut high) = (work, work);
        while let Some(passage) = self.passages.get(work.index()) {
            let block = core::mem::replace(&mut work, passage.next);
            (low, high) = (low.min(block), high.max(block));
            for &earlier in self.graph.predecessors(block) {
                let passage = &mut self.passages[earlier.index()];
                passage.live_out = stamp;
                if passage.defines_or_value == stamp {
                    (low, high) = (low.min(earlier), high.max(earlier));
                } else if passage.live_in != stamp {
                    (passage.live_in, passage.next) =
                        (stamp, core::mem::replace(&mut work, earlier));
                }
            }
        }
        (low, high)
    }

    /// Rebuilds the list, block by block.
    fn sweep(
        &mut self,
        mut old: u16,
        stamp: u16,
        (low, high): (Block, Block),
        sole_value: Option<u16>,
    ) -> Result<u16, Exhausted> {
        let (mut head, mut tail) = (Intervals::END, Intervals::END);
        for block in (low.0..high.0 + 1).map(Block) {
            let Passage { live_in, live_out, .. } = self.passages[block.index()];
            if live_in != stamp && live_out != stamp {
                continue;
            }
            let (start, end) =
                (self.block_starts[block.index()], self.block_starts[block.index() + 1]);
            self.keep_until(start, &mut old, &mut head, &mut tail)?;
            if live_in == stamp {
                let value = sole_value.unwrap_or_else(|| self.value_into(block).unwrap_or(start));
                match self
                    .segments
                    .get_mut(usize::from(old))
                    .filter(|segment| segment.start == start)
                {
                    Some(segment) => segment.value = value,
                    None => self.append(
                        Segment { start, end, value, next: Intervals::END },
                        &mut head,
                        &mut tail,
                    )?,
                }
            }
            self.keep_until(end, &mut old, &mut head, &mut tail)?;
            if live_out == stamp {
                let last = &mut self.segments[usize::from(tail)];
                last.end = end;
                self.passages[block.index()].defines_or_value = last.value;
            }
        }
        self.keep_until(u16::MAX, &mut old, &mut head, &mut tail)?;
        Ok(head)
    }

    /// The value that every way into a block brings, if they are all earlier blocks and agree.
    fn value_into(&self, block: Block) -> Option<u16> {
        let predecessors = self.graph.predecessors(block);
        let at_end = |earlier: &Block| self.passages[earlier.index()].defines_or_value;
        let value = at_end(predecessors.last().filter(|&&last| last < block)?);
        predecessors.iter().all(|earlier| at_end(earlier) == value).then_some(value)
    }

    /// Moves the old segments that start before a slot to the new list.
    #[inline]
    fn keep_until(
        &mut self,
        slot: u16,
        old: &mut u16,
        head: &mut u16,
        tail: &mut u16,
    ) -> Result<(), Exhausted> {
        while let Some(&segment) =
            self.segments.get(usize::from(*old)).filter(|segment| segment.start < slot)
        {
            self.segments[usize::from(*old)].next = core::mem::replace(&mut self.free, *old);
            *old = segment.next;
            self.append(segment, head, tail)?;
        }
        Ok(())
    }

    fn append(
        &mut self,
        segment: Segment,
        head: &mut u16,
        tail: &mut u16,
    ) -> Result<(), Exhausted> {
        if let Some(last) = self.segments.get_mut(usize::from(*tail))
            && last.end == segment.start
            && (last.value == segment.value || self.detail == Detail::Extents)
        {
            last.end = segment.end;
            return Ok(());
        }
        let segment = Segment { next: Intervals::END, ..segment };
        let index = match self.segments.get_mut(usize::from(self.free)) {
            Some(row) => core::mem::replace(&mut self.free, core::mem::replace(row, segment).next),
            None => add(self.segments, segment)?,
        };
        match self.segments.get_mut(usize::from(core::mem::replace(tail, index))) {
            Some(last) => last.next = index,
            None => *head = index,
        }
        Ok(())
    }
}
