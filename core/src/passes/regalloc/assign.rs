//! The order in which intervals choose, and what each chooses.

use super::occupancy::{Occupancy, RUN};
use super::{Allocator, BRIEF, CHEAP, Candidate, SPILLED, STRAIGHT_LINE};
use crate::analysis::{Intervals, Life};
use crate::arena::{Arena, Exhausted, Table};
use crate::ir::{Bank, Function, Part, Reg};
use crate::target::Class;

/// An interval no longer than this gains nothing from being spilled, so it chooses first.
const SHORT_SLOTS: u32 = 6;
/// The rank of short intervals, after those that are copied to or from a physical register.
const SHORT: usize = 1;
/// Longer ones rank by their hottest use, and then by their slots for each use, in half powers of two.
const HEATS: usize = 5;
const DENSITIES: usize = 20;
const RANKS: usize = 2 + HEATS * DENSITIES;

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
    class.register(best_tier(tiers, members).trailing_zeros() as u8)
}

#[inline(always)]
fn best_tier(tiers: &[u32], members: u32) -> u32 {
    tiers.iter().map(|tier| tier & members).find(|&tier| tier != 0).unwrap_or(members)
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

/// Puts each register that is named on its rank's list, in the order of their numbers.
#[inline(never)]
fn rank(
    function: &Function,
    intervals: &Intervals,
    candidates: &mut Table<Candidate>,
    occupancy: &mut [Occupancy; 2],
    heads: &mut Table<Reg>,
) {
    let mut register = Reg::from_index(candidates.len());
    for (candidate, life) in candidates.iter_mut().zip(intervals.lives.iter()).rev() {
        register = Reg(register.0 - Reg::from_index(1).0);
        if life.weight == 0 {
            continue;
        }
        let slots: u32 =
            intervals.of_life(life).map(|it| u32::from(it.end) - u32::from(it.start)).sum();
        if slots <= RUN as u32 {
            candidate.flags = BRIEF;
        }
        let rank = match slots > SHORT_SLOTS {
            false => SHORT - usize::from(candidate.hint.is_physical()),
            true => rank_long(function, intervals, occupancy, register, candidate, slots),
        };
        candidate.next = core::mem::replace(&mut heads[rank], register);
    }
}

/// It also asks the others to leave the interval's hint alone.
#[inline(never)]
fn rank_long(
    function: &Function,
    intervals: &Intervals,
    occupancy: &mut [Occupancy; 2],
    register: Reg,
    candidate: &mut Candidate,
    mut slots: u32,
) -> usize {
    let life @ &Life { weight, hottest, .. } = &intervals.lives[register];
    let hint = candidate.hint;
    if hint.is_physical() {
        let (class, segments) = (function.class_of(register), intervals.of_life(life));
        let occupancy = &mut occupancy[bank_index(class)];
        if hint.bank() == class.bank && occupancy.taken(segments.clone()).0 & hint.mask() == 0 {
            occupancy.want(segments, hint.mask());
        }
    }
    if is_cheap(function, register, life) {
        // Repeating the definition saves the store, and costs no more than the load.
        candidate.flags |= CHEAP;
        slots *= 2;
    }
    let mut sparseness = (slots * u32::from(hottest) / u32::from(weight.max(1))).clamp(2, 1 << 10);
    let mut rank = 2 + (HEATS - 1) * DENSITIES;
    while sparseness > 3 {
        (sparseness, rank) = (sparseness / 2, rank + 2);
    }
    let mut frequency = hottest;
    while frequency >= STRAIGHT_LINE {
        (frequency, rank) = (frequency / 8, rank - DENSITIES);
    }
    rank + sparseness as usize - 2
}

impl Candidate {
    #[inline(always)]
    fn is_temporary(&self) -> bool {
        self.flags & BRIEF != 0 && self.hint == Reg::NONE
    }
}

impl Allocator<'_, '_> {
    /// Gives each interval a register, or marks it as spilled.
    #[inline(never)]
    pub(super) fn assign_all(&mut self, scratch: &mut Arena) -> Result<(), Exhausted> {
        let heads = scratch.table(RANKS, Reg::NONE)?;
        rank(self.function, &self.intervals, self.candidates, &mut self.occupancy, heads);
        for &(mut register) in heads.iter().filter(|&&head| head != Reg::NONE) {
            while register != Reg::NONE {
                if self.candidates[register].is_temporary() {
                    register = self.assign_temporaries(register);
                }
                let Some(candidate) = self.candidates.get_mut(register.index()) else { break };
                let next = core::mem::replace(&mut candidate.next, self.last_to_choose);
                self.last_to_choose = register;
                self.assign(register);
                register = next;
            }
        }
        Ok(())
    }

    /// Most intervals are one short segment with no hint, and find a general register that costs
    /// nothing. This does what [`Self::assign`] would for those, and gives the first that is not one.
    #[inline(never)]
    fn assign_temporaries(&mut self, mut register: Reg) -> Reg {
        let (function, occupancy) = (&*self.function, &mut self.occupancy[0]);
        let (tiers, classes) =
            (function.target.machine.preference[0], function.target.machine.classes);
        let (classes, rows) = (Table::from_ref(classes), &*function.registers);
        let paid = !(function.reserved.0[0] | self.unpaid[0]);
        while let Some(candidate) = self.candidates.get_mut(register.index())
            && candidate.is_temporary()
        {
            let class = &classes[usize::from(rows[register].class.0)];
            let Some(segment) = self.intervals.of(register).next() else { break };
            if segment.next != Intervals::END || class.bank != Bank::General || class.is_pair() {
                break;
            }
            let gaps = segment.start.into()..segment.end.into();
            let chosen = occupancy.take_short(gaps, |taken, wanted| {
                let free = class.members & paid & !taken;
                let best =
                    best_tier(tiers, if free & !wanted != 0 { free & !wanted } else { free });
                (best != 0).then(|| best & best.wrapping_neg())
            });
            let Some(chosen) = chosen else { break };
            candidate.assigned = class.register(chosen.trailing_zeros() as u8);
            (register, candidate.next, self.last_to_choose) =
                (candidate.next, self.last_to_choose, register);
        }
        register
    }

    #[inline(always)]
    fn assign(&mut self, register: Reg) {
        let function = &*self.function;
        let class = function.class_of(register);
        let (bank, life) = (bank_index(class), &self.intervals.lives[register]);
        let (taken, wanted) = self.occupancy[bank].taken(self.intervals.of_life(life));
        let free = free_members(function, class, taken);
        let paid = free & !self.unpaid[bank];
        let candidate = &mut self.candidates[register];
        let hint = candidate.hint;
        if paid == 0 && is_cheap(function, register, life) {
            candidate.flags |= CHEAP;
        }
        // Saving a register costs more than building a constant a few times.
        let is_not_worth_it = || candidate.flags & CHEAP != 0 && life.weight <= 3 * STRAIGHT_LINE;
        if paid == 0 && (free == 0 || is_not_worth_it()) {
            candidate.flags |= SPILLED;
            self.any_spilled = true;
            return;
        }
        let mut chosen = if hint == Reg::NONE { Reg::NONE } else { self.hinted(hint, class, free) };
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
        self.occupancy[bank].take(self.intervals.of_life(life), chosen.mask());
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
