//! The order in which intervals choose, and what each chooses.

use super::{Allocator, CHEAP, SPILLED, STRAIGHT_LINE};
use crate::analysis::Life;
use crate::arena::{Arena, Exhausted};
use crate::ir::{Bank, Function, Part, Reg};
use crate::target::Class;

/// An interval no longer than this gains nothing from being spilled, so it chooses first.
const SHORT_SLOTS: u32 = 6;
/// Longer ones rank by their hottest use, and then by their slots for each use, in half powers of two.
const HEATS: usize = 5;
const DENSITIES: usize = 20;
const RANKS: usize = 2 + HEATS * DENSITIES;
const UNRANKED: u8 = u8::MAX;

/// The members of a class that touch none of these units, nor a reserved one.
#[inline(always)]
pub fn free_members(function: &Function, class: &Class, taken: u32) -> u32 {
    let taken = taken | function.reserved.0[bank_index(class)];
    class.members & !if class.is_pair() { taken | taken >> 1 } else { taken }
}

/// The one of these members, of which there is some, that the target likes best.
#[inline(never)]
pub fn preferred(function: &Function, class: &Class, members: u32) -> Reg {
    let tiers = function.target.machine.preference[bank_index(class)];
    let best = tiers.iter().map(|tier| tier & members).find(|&tier| tier != 0).unwrap_or(members);
    class.register(best.trailing_zeros() as u8)
}

#[inline(always)]
pub fn bank_index(class: &Class) -> usize {
    usize::from(class.bank != Bank::General)
}

#[inline(never)]
fn is_cheap(function: &Function, register: Reg, life: &Life) -> bool {
    life.definitions == 1
        && function.definition(register).is_some_and(|inst| function.is_rematerialisable(inst))
}

impl<'a> Allocator<'a, '_> {
    /// Gives the registers that are named, best first. Without `by_merit` all long ones rank alike.
    #[inline(never)]
    pub(super) fn rank(
        &mut self,
        by_merit: bool,
        arena: &mut Arena<'a>,
    ) -> Result<&'a [Reg], Exhausted> {
        let order = arena.table(self.candidates.len(), Reg::NONE)?;
        let mut scratch = arena.scope();
        let ranks = scratch.table(self.candidates.len(), UNRANKED)?;
        let starts = scratch.table(if by_merit { RANKS } else { 3 }, 0u16)?;
        for (index, rank) in ranks.iter_mut().enumerate() {
            if self.intervals.lives[index].weight != 0 {
                let register = Reg::from_index(index);
                let slots: u32 = self
                    .intervals
                    .of(register)
                    .map(|segment| u32::from(segment.end - segment.start))
                    .sum();
                *rank = match slots > SHORT_SLOTS {
                    true if !by_merit => 2,
                    true => self.rank_long(register, slots),
                    false => u8::from(!self.candidates[index].hint.is_physical()),
                };
                starts[usize::from(*rank)] += 1;
            }
        }
        let named =
            starts.iter_mut().fold(0, |total, start| total + core::mem::replace(start, total));
        for (index, &rank) in ranks.iter().enumerate() {
            if let Some(start) = starts.get_mut(usize::from(rank)) {
                order[usize::from(*start)] = Reg::from_index(index);
                *start += 1;
            }
        }
        Ok(order.get(..named.into()).unwrap_or_default())
    }

    /// It also asks the others to leave the interval's hint alone.
    #[inline(never)]
    fn rank_long(&mut self, register: Reg, mut slots: u32) -> u8 {
        let life @ Life { weight, hottest, .. } = self.intervals.lives[register];
        let candidate = &mut self.candidates[register];
        let (class, hint) = (self.function.class_of(register), candidate.hint);
        let occupancy = &mut self.occupancy[bank_index(class)];
        if hint.is_physical()
            && hint.bank() == class.bank
            && occupancy.taken(self.intervals.of(register)).0 & hint.mask() == 0
        {
            occupancy.want(self.intervals.of(register), hint.mask());
        }
        if is_cheap(self.function, register, &life) {
            // Repeating the definition saves the store, and costs no more than the load.
            candidate.flags |= CHEAP;
            slots *= 2;
        }
        let mut sparseness =
            (slots * u32::from(hottest) / u32::from(weight.max(1))).clamp(2, 1 << 10);
        let mut rank = 2 + (HEATS - 1) * DENSITIES;
        while sparseness > 3 {
            (sparseness, rank) = (sparseness / 2, rank + 2);
        }
        let mut frequency = hottest;
        while frequency >= STRAIGHT_LINE {
            (frequency, rank) = (frequency / 8, rank - DENSITIES);
        }
        (rank as u32 + sparseness - 2) as u8
    }

    #[inline(never)]
    pub(super) fn assign_all(&mut self) {
        let function = &*self.function;
        for &register in self.order {
            let class = function.class_of(register);
            let (bank, life) = (bank_index(class), &self.intervals.lives[register]);
            let (taken, wanted) = self.occupancy[bank].taken(self.intervals.of(register));
            let free = free_members(function, class, taken);
            let paid = free & !self.unpaid[bank];
            let candidate = &mut self.candidates[register];
            let hint = candidate.hint;
            if paid == 0 && is_cheap(function, register, life) {
                candidate.flags |= CHEAP;
            }
            // Saving a register costs more than building a constant a few times.
            let is_not_worth_it =
                || candidate.flags & CHEAP != 0 && life.weight <= 3 * STRAIGHT_LINE;
            if paid == 0 && (free == 0 || is_not_worth_it()) {
                candidate.flags |= SPILLED;
                self.any_spilled = true;
                continue;
            }
            let mut chosen =
                if hint == Reg::NONE { Reg::NONE } else { self.hinted(hint, class, free) };
            if chosen == Reg::NONE {
                let members = if paid & !wanted != 0 {
                    paid & !wanted
                } else if paid != 0 {
                    paid
                } else {
                    free
                };
                chosen = preferred(function, class, members);
            }
            self.unpaid[bank] &= !chosen.mask();
            self.candidates[register].assigned = chosen;
            if let Some(partner) =
                self.candidates.get_mut(hint.index()).filter(|partner| !partner.hint.is_physical())
            {
                partner.hint = chosen;
            }
            self.occupancy[bank].take(self.intervals.of(register), chosen.mask());
        }
    }

    /// The free member that would make the hint's copy vanish, or `NONE`.
    #[inline(never)]
    fn hinted(&self, hint: Reg, class: &Class, free: u32) -> Reg {
        let mut physical = hint;
        if let Some(partner) = self.candidates.get(hint.index()) {
            physical = if partner.assigned == Reg::NONE { partner.hint } else { partner.assigned };
            if physical.is_physical() && hint.part() == Part::High {
                physical = physical.with_part(Part::High);
            }
        }
        let unit = if class.is_pair() { physical.unit() & !1 } else { physical.unit() };
        let is_free =
            physical.is_physical() && physical.bank() == class.bank && free >> unit & 1 != 0;
        if is_free { class.register(unit) } else { Reg::NONE }
    }
}
