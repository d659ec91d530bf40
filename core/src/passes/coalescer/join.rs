//! Joining two virtual registers, on their intervals.

use super::{Candidate, HOTTEST, JOINED, Joiner, halves};
use crate::analysis::Intervals;
use crate::arena::Table;
use crate::ir::Reg;

/// The origin of a block's start. Every register that has several definitions meeting there has
/// that slot as its value, so equal numbers do not mean equal values.
const MERGED: u16 = u16::MAX - 1;

impl Joiner<'_, '_> {
    /// Says whether anything was joined.
    #[inline(never)]
    pub fn join_all(&mut self, copies: &Table<Candidate>) -> bool {
        for start in self.intervals.blocks {
            self.origins
                .get_mut(usize::from(start.slot))
                .into_iter()
                .for_each(|origin| *origin = MERGED);
        }
        let mut turns = 0u16;
        for copy in copies {
            let [to, from, ..] = self.function[copy.id].slots;
            turns |= 1 << copy.turn;
            // The origin comes earlier in the layout, so it cannot run again while the copy lives.
            if to.is_whole_virtual()
                && from.is_whole_virtual()
                && let Some(value) = self
                    .intervals
                    .value_after(from, copy.slot - 1)
                    .filter(|&value| value < copy.slot)
            {
                if self.is_merged(value) {
                    self.renumber(from, value, copy.slot);
                } else {
                    self.origins[usize::from(copy.slot)] = self.origin(value);
                }
            }
        }
        let mut joined = false;
        for turn in (0..=2 * HOTTEST + 1).rev().filter(|turn| turns >> turn & 1 != 0) {
            for copy in copies.iter().filter(|copy| copy.turn == turn) {
                joined |= self.join(copy);
            }
        }
        joined
    }

    /// The two results of one instruction share a number too.
    pub fn note_shared_slots(&mut self) {
        let function = &*self.function;
        for (block, start) in function.block_ids().zip(self.intervals.blocks) {
            let mut slot = start.slot;
            for inst in function.instructions(block).map(|id| &function[id]) {
                slot += Intervals::width(function, inst);
                if function.row(inst.opcode).defs > 1 {
                    self.origins[usize::from(slot)] = MERGED;
                }
            }
        }
    }

    fn is_merged(&self, value: u16) -> bool {
        self.origins[usize::from(value)] == MERGED
    }

    /// Gives a merged value the number of its first copy, which no other register's value has.
    fn renumber(&mut self, register: Reg, old: u16, new: u16) {
        let mut next = self.intervals.lives[register].first;
        while let Some(segment) = self.intervals.segments.get_mut(usize::from(next)) {
            if segment.value == old {
                segment.value = new;
            }
            next = segment.next;
        }
    }

    #[inline]
    fn origin(&self, value: u16) -> u16 {
        (self.origins[usize::from(value)]).min(value)
    }

    fn join(&mut self, copy: &Candidate) -> bool {
        let [to, from, ..] = self.function[copy.id].slots;
        if !to.is_virtual() || !from.is_virtual() {
            return false;
        }
        let (to, from) = (self.leaders.shorten(to), self.leaders.shorten(from));
        match (!to.is_part(), !from.is_part()) {
            _ if to == from => true,
            _ if to.index() == from.index() => false,
            (true, true) => self.join_whole(to, from),
            (true, false) => halves::join_read_half(self, to, from, copy),
            (false, true) => halves::join_written_half(self, to, from, copy),
            (false, false) => false,
        }
    }

    fn join_whole(&mut self, to: Reg, from: Reg) -> bool {
        let (wanted, given) = (self.function.class_of(to), self.function.class_of(from));
        let shared = wanted.members & given.members;
        let compatible = wanted.bank == given.bank && wanted.view == given.view;
        if !compatible
            || (shared != wanted.members && shared != given.members)
            || self.conflict(to, from, None)
        {
            return false;
        }
        if shared != given.members {
            self.function.registers[from].class = self.function.registers[to].class;
        }
        self.merge(to, from, None);
        true
    }

    /// Whether two registers hold different values in some gap. `value`, one of the host's,
    /// overrides those of `guest`.
    pub fn conflict(&self, guest: Reg, host: Reg, value: Option<u16>) -> bool {
        let segment = |index: u16| self.intervals.segments.get(usize::from(index));
        let (mut left, mut right) =
            (segment(self.intervals.lives[guest].first), segment(self.intervals.lives[host].first));
        while let (Some(ours), Some(theirs)) = (left, right) {
            let overlap = ours.start < theirs.end && theirs.start < ours.end;
            let differs = || self.origin(value.unwrap_or(ours.value)) != self.origin(theirs.value);
            if overlap && (differs() || (value.is_none() && self.is_merged(theirs.value))) {
                return true;
            }
            if ours.end <= theirs.end {
                left = segment(ours.next)
            } else {
                right = segment(theirs.next)
            }
        }
        false
    }

    /// Makes `host`, or the part of it that is named, stand for `guest`.
    pub fn merge(&mut self, guest: Reg, host: Reg, value: Option<u16>) {
        let Intervals { lives, segments, .. } = &mut self.intervals;
        let mut ours = core::mem::replace(&mut lives[guest].first, Intervals::END);
        let mut theirs = core::mem::replace(&mut lives[host].first, Intervals::END);
        let mut tail = Intervals::END;
        while ours != Intervals::END || theirs != Intervals::END {
            // Once one list is used up, the rest of the other can stay as it is.
            let rest =
                segments.get(usize::from(ours.min(theirs))).map_or(0, |segment| segment.start);
            if (ours == Intervals::END || (theirs == Intervals::END && value.is_none()))
                && let Some(last) =
                    segments.get_mut(usize::from(tail)).filter(|last| last.end <= rest)
            {
                last.next = ours.min(theirs);
                break;
            }
            let start = |index: u16| {
                segments.get(usize::from(index)).map_or(u16::MAX, |segment| segment.start)
            };
            let is_ours = start(ours) < start(theirs);
            let source = if is_ours { &mut ours } else { &mut theirs };
            let (index, segment) = (*source, &mut segments[usize::from(*source)]);
            *source = core::mem::replace(&mut segment.next, Intervals::END);
            segment.value = value.filter(|_| is_ours).unwrap_or(segment.value);
            let segment = *segment;
            match segments.get_mut(usize::from(tail)) {
                // What overlaps has one value.
                Some(last) if segment.start < last.end => {
                    last.end = last.end.max(segment.end);
                    continue;
                }
                Some(last) => last.next = index,
                None => lives[host].first = index,
            }
            tail = index;
        }
        // The copy itself defines nothing any more.
        lives[host].definitions += lives[guest].definitions.saturating_sub(1);
        self.registers[host].heat |= JOINED;
        self.registers[guest].heat = JOINED;
        self.leaders.set(guest, host);
    }
}
