//! The order in which intervals choose, and what each chooses.

use super::survey::{HOTTEST, frequency};
use super::{Allocator, CHEAP, NAMED, SPILLED};
use crate::analysis::Intervals;
use crate::arena::{Arena, Exhausted};
use crate::ir::{Bank, Function, Part, Reg, View};
use crate::target::Class;

/// An interval no longer than this gains nothing from being spilled, so it chooses first.
const SHORT_SLOTS: u32 = 6;
/// Within one heat, intervals rank by their slots for each use, in half powers of two.
const DENSITIES: u8 = 20;
const RANKS: usize = 2 + (HOTTEST as usize + 1) * DENSITIES as usize;

/// The members of a class that touch none of these units, nor a reserved one.
#[inline]
pub fn free_members(function: &Function, class: &Class, taken: u32) -> u32 {
    let taken = taken | function.reserved.0[class.bank as usize];
    class.members & !if class.view == View::Pair { taken | taken >> 1 } else { taken }
}

/// The one of these members, of which there is some, that the target likes best.
pub fn preferred(function: &Function, class: &Class, members: u32) -> Reg {
    let tiers = function.target.machine.preference[bank_index(class)];
    let best = tiers.iter().map(|tier| tier & members).find(|&tier| tier != 0).unwrap_or(members);
    class.register(best.trailing_zeros() as u8)
}

#[inline(always)]
pub fn bank_index(class: &Class) -> usize {
    usize::from(class.bank != Bank::General)
}

impl<'a> Allocator<'a, '_> {
    /// Gives the registers that have intervals, best first if `by_merit`.
    pub(super) fn rank(
        &mut self,
        by_merit: bool,
        arena: &mut Arena<'a>,
    ) -> Result<&'a mut [Reg], Exhausted> {
        let order = arena.slice(
            self.candidates.iter().filter(|candidate| candidate.flags & NAMED != 0).count(),
            Reg::NONE,
        )?;
        let mut scratch = arena.scope();
        let starts = scratch.slice(if by_merit { RANKS } else { 2 }, 0u16)?;
        for index in 0..self.candidates.len() {
            let candidate = self.candidates[index];
            if candidate.flags & NAMED != 0 {
                let rank = if by_merit {
                    self.merit(Reg::from_index(index))
                } else {
                    u8::from(!candidate.hint.is_physical())
                };
                self.candidates[index].rank = rank;
                starts[usize::from(rank)] += 1;
            }
        }
        starts.iter_mut().fold(0, |total, start| total + core::mem::replace(start, total));
        for (index, candidate) in
            self.candidates.iter().enumerate().filter(|(_, candidate)| candidate.flags & NAMED != 0)
        {
            let start = &mut starts[usize::from(candidate.rank)];
            order[usize::from(*start)] = Reg::from_index(index);
            *start += 1;
        }
        Ok(order)
    }

    /// An interval's rank. A long one also asks the others to leave its hint alone.
    fn merit(&mut self, register: Reg) -> u8 {
        let candidate = self.candidates[register.index()];
        let slots: u32 =
            self.intervals.of(register).map(|segment| u32::from(segment.end - segment.start)).sum();
        if slots <= SHORT_SLOTS {
            return u8::from(!candidate.hint.is_physical());
        }
        let class = self.function.class_of(register);
        if candidate.hint.is_physical()
            && candidate.hint.bank() == class.bank
            && self.taken(register, class).0 & candidate.hint.mask() == 0
        {
            for segment in self.intervals.of(register) {
                self.occupancy[bank_index(class)].want(
                    segment.start,
                    segment.end,
                    candidate.hint.mask(),
                );
            }
        }
        // Repeating a cheap definition saves the store, and costs no more than the load.
        let slots = if candidate.flags & CHEAP != 0 { 2 * slots } else { slots };
        let sparseness = (slots * u32::from(frequency(candidate.heat))
            / u32::from(candidate.weight))
        .clamp(2, 1 << 10);
        let octave = sparseness.ilog2();
        let density = (2 * octave + (sparseness >> (octave - 1) & 1) - 2) as u8;
        2 + (HOTTEST - candidate.heat) * DENSITIES + density
    }

    fn taken(&self, register: Reg, class: &Class) -> (u32, u32) {
        let occupancy = &self.occupancy[bank_index(class)];
        self.intervals.of(register).fold((0, 0), |(taken, wanted), segment| {
            let more = occupancy.taken(segment.start, segment.end);
            (taken | more.0, wanted | more.1)
        })
    }

    pub(super) fn assign_all(&mut self) {
        for position in 0..self.order.len() {
            let register = self.order[position];
            let class = self.function.class_of(register);
            let (taken, wanted) = self.taken(register, class);
            let mut free = free_members(self.function, class, taken);
            let unpaid = self.function.target.saved.0[class.bank as usize]
                & !self.paid.0[class.bank as usize];
            let candidate = self.candidates[register.index()];
            if candidate.flags & CHEAP != 0 && candidate.weight <= 3 * frequency(1) {
                free &= !unpaid;
            }
            if free == 0 || self.intervals.first[register.index()] == Intervals::UNTRACKED {
                self.candidates[register.index()].flags |= SPILLED;
                self.any_spilled = true;
                continue;
            }
            let chosen = self.hinted(candidate.hint, class, free).unwrap_or_else(|| {
                let choices = [free & !wanted & !unpaid, free & !unpaid, free];
                preferred(
                    self.function,
                    class,
                    choices.into_iter().find(|&members| members != 0).unwrap_or(free),
                )
            });
            self.paid.insert(chosen);
            self.candidates[register.index()].assigned = chosen;
            if let Some(partner) = self
                .candidates
                .get_mut(candidate.hint.index())
                .filter(|partner| !partner.hint.is_physical())
            {
                partner.hint = chosen;
            }
            for segment in self.intervals.of(register) {
                self.occupancy[bank_index(class)].take(segment.start, segment.end, chosen.mask());
            }
        }
    }

    /// The free member that would make the hint's copy vanish.
    fn hinted(&self, hint: Reg, class: &Class, free: u32) -> Option<Reg> {
        let mut physical = hint;
        if let Some(partner) = self.candidates.get(hint.index()) {
            physical = if partner.assigned == Reg::NONE { partner.hint } else { partner.assigned };
            if physical.is_physical() && hint.part() == Part::High {
                physical = physical.with_part(Part::High);
            }
        }
        let unit = if class.view == View::Pair { physical.unit() & !1 } else { physical.unit() };
        (physical.is_physical() && physical.bank() == class.bank && free >> unit & 1 != 0)
            .then(|| class.register(unit))
    }
}
