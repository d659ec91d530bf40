//! Forwards copies into their readers, and deletes those that change nothing.

use super::{can_rename, is_lone_copy, is_off_limits};
use crate::arena::{at, at_mut};
use crate::ir::{Bank, Block, Function, Inst, InstId, Mark, Part, Reg, Units, View, flag};

/// A copy whose two sides still hold the same value.
#[derive(Clone, Copy)]
struct Equal {
    result: Reg,
    source: Reg,
}

/// Oldest first. Two results overlap only where one was copied to a variable's home.
type Tracker = heapless::Vec<Equal, 16>;

/// Gives the number of copies that are left, and whether anything changed.
pub fn run(function: &mut Function, block: Block) -> (usize, bool) {
    let mut tracker = Tracker::new();
    // Has a bit for each unit that the tracker names, in any bank: a quick way to say no.
    let mut named = 0;
    let (mut copies, mut changed) = (0, false);
    let mut cursor = function.forward(block);
    while let Some(id) = cursor.next(function) {
        let is_copy = is_lone_copy(function, &function[id]);
        if !is_copy && named == 0 {
            continue;
        }
        let is_redundant = |function: &Function| is_copy && changes_nothing(function, id, &tracker);
        let mut goes = is_redundant(function);
        if !goes && named != 0 && forward_into(function, id, &tracker, named) {
            (changed, goes) = (true, is_redundant(function));
        }
        if goes {
            changed = true;
            function.remove(id);
            continue;
        }
        let inst = &function[id];
        let row = function.row(inst.opcode);
        if named != 0
            && (row.has(flag::CALLS)
                || row.defs > 1
                || (row.defs == 1 && inst.result().mask() & named != 0))
        {
            named = forget(&mut tracker, function.units_changed(inst));
        }
        if is_copy {
            copies += 1;
            named |= track(function, inst, &mut tracker);
        }
    }
    (copies, changed)
}

/// Gives the units that are still named.
fn forget(tracker: &mut Tracker, changed: Units) -> u32 {
    let (mut kept, mut named) = (0, 0);
    for index in 0..tracker.len() {
        let copy = *at(tracker, index);
        if !changed.touches(copy.result) && !changed.touches(copy.source) {
            named |= copy.result.mask() | copy.source.mask();
            *at_mut(tracker, kept) = copy;
            kept += 1;
        }
    }
    tracker.truncate(kept);
    named
}

/// Gives the units that are newly named.
fn track(function: &Function, copy: &Inst, tracker: &mut Tracker) -> u32 {
    let [mut result, mut source, ..] = copy.slots;
    if function.is_home(result) && source.is_physical() && !function.reserved.touches(source) {
        // Once its later readers read the home, the value can be made there.
        (result, source) = (source, result);
    }
    // A reserved or special register may change without any operand saying so.
    let is_plain = |side: Reg| side.bank() != Bank::Special && !is_off_limits(function, side);
    if !source.is_physical()
        || copy.is(Mark::on(1, Mark::UNDEF))
        || !is_plain(result)
        || !(is_plain(source) || function.constant.covers(source))
        || result.overlaps(source)
    {
        return 0;
    }
    let mut later = Equal { result, source };
    if tracker.push(later).is_err() {
        tracker.iter_mut().rev().for_each(|copy| core::mem::swap(copy, &mut later));
    }
    result.mask() | source.mask()
}

/// The register that holds what `read` does, according to a copy to it or to something wider.
#[inline(never)]
fn origin(tracker: &Tracker, read: Reg) -> Option<Reg> {
    let copy = tracker.iter().find(|copy| copy.result.overlaps(read))?;
    if copy.result == read {
        return Some(copy.source);
    }
    if copy.result.bank() != copy.source.bank() || copy.result.view() != copy.source.view() {
        return None;
    }
    let is_high = copy.result.view() == View::Pair && read.unit() != copy.result.unit();
    let part = if is_high { Part::High } else { Part::Low };
    (copy.result.with_part(part) == read).then(|| copy.source.with_part(part))
}

#[inline(never)]
fn changes_nothing(function: &Function, id: InstId, tracker: &Tracker) -> bool {
    let [result, source, ..] = function[id].slots;
    let (old, new) = (origin(tracker, result), origin(tracker, source));
    // A copy of `undef` may be all that defines its result.
    !function[id].is(Mark::on(1, Mark::UNDEF))
        && (result == source
            || old == Some(source)
            || new == Some(result)
            || (old == new && old.is_some()))
}

/// Tells whether an operand changed.
fn forward_into(function: &mut Function, id: InstId, tracker: &Tracker, named: u32) -> bool {
    let row = function.row(function[id].opcode);
    let mut changed = false;
    for slot in usize::from(row.defs)..usize::from(row.registers).min(4) {
        let inst = &function[id];
        if inst.slots[slot].mask() & named != 0
            && inst.marks & Mark::on(slot, Mark::RENAMABLE | Mark::UNDEF)
                == Mark::on(slot, Mark::RENAMABLE)
            && let Some(source) = origin(tracker, inst.slots[slot])
            && can_rename(function, inst, slot, source)
        {
            function[id].set_register(slot, source);
            changed = true;
        }
    }
    changed
}
