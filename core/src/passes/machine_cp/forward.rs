//! Forwards copies into their readers, and deletes those that change nothing.

use super::{can_rename, is_lone_copy};
use crate::ir::{Block, Function, InstId, Mark, Part, Reg, View};

/// A copy whose two sides still hold the same value.
#[derive(Clone, Copy)]
struct Equal {
    result: Reg,
    source: Reg,
}

/// Oldest first. No two results overlap.
type Tracker = heapless::Vec<Equal, 16>;

/// Starts at a copy. Tells whether the block still has one.
pub fn run(function: &mut Function, block: Block, first: InstId) -> bool {
    let mut tracker = Tracker::new();
    let mut any_left = false;
    let mut cursor = function.forward(block);
    cursor.pending = first;
    while let Some(id) = cursor.next(function) {
        let is_copy = is_lone_copy(function, &function[id]);
        if !is_copy && tracker.is_empty() {
            continue;
        }
        let mut is_redundant = is_copy && changes_nothing(function, id, &tracker);
        if !is_redundant {
            forward_into(function, id, &tracker);
            is_redundant = is_copy && changes_nothing(function, id, &tracker);
        }
        if is_redundant {
            function.remove(id);
            continue;
        }
        let changed = function.units_changed(&function[id]);
        tracker.retain(|copy| !changed.touches(copy.result) && !changed.touches(copy.source));
        if is_copy {
            any_left = true;
            track(function, id, &mut tracker);
        }
    }
    any_left
}

fn track(function: &Function, id: InstId, tracker: &mut Tracker) {
    let [result, source, ..] = function[id].slots;
    // A reserved register may change without any instruction saying so.
    let unsteady = function.reserved - function.constant;
    if source.is_physical()
        && !function[id].is(Mark::on(1, Mark::UNDEF))
        && !function.reserved.touches(result)
        && !unsteady.touches(source)
        && !result.overlaps(source)
    {
        while tracker.push(Equal { result, source }).is_err() {
            tracker.remove(0);
        }
    }
}

/// The register that holds what `read` does, according to a copy to it or to something wider.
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

fn changes_nothing(function: &Function, id: InstId, tracker: &Tracker) -> bool {
    let [result, source, ..] = function[id].slots;
    let held = |register| origin(tracker, register);
    // A copy of `undef` may be all that defines its result.
    !function[id].is(Mark::on(1, Mark::UNDEF))
        && (result == source
            || held(result) == Some(source)
            || held(source).is_some_and(|origin| origin == result || held(result) == Some(origin)))
}

fn forward_into(function: &mut Function, id: InstId, tracker: &Tracker) {
    let row = function.row(function[id].opcode);
    for slot in usize::from(row.defs)..row.registers.into() {
        let inst = &function[id];
        if inst.marks & Mark::on(slot, Mark::RENAMABLE | Mark::UNDEF)
            == Mark::on(slot, Mark::RENAMABLE)
            && let Some(source) = origin(tracker, inst.slots[slot])
            && can_rename(function, inst, slot, source)
        {
            function[id].set_register(slot, source);
        }
    }
}
