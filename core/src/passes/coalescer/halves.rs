//! Joining a register with half of a pair, or with the narrow view of a wider register.

use super::{Candidate, Joiner};
use crate::ir::{ClassId, Function, InstId, Mark, Reg, View};

fn fits_part(function: &Function, register: Reg, part: Reg) -> bool {
    let (wanted, given) = (function.class_of(register), function.class_of(part).part);
    given != ClassId::NONE && {
        let given = function.class(given);
        wanted.bank == given.bank
            && wanted.view == given.view
            && given.members & !wanted.members == 0
    }
}

/// `half = COPY pair.part`: the half's readers read the pair, if that keeps its value for as long.
#[cold]
pub(super) fn join_read_half(joiner: &mut Joiner, half: Reg, part: Reg, copy: &Candidate) -> bool {
    let value =
        joiner.intervals.value_after(part, copy.slot - 1).filter(|&value| value < copy.slot);
    let joins = value.is_some()
        && joiner.tally(half).1 == 1
        && fits_part(joiner.function, half, part)
        && !joiner.conflict(half, part, value);
    if joins {
        joiner.merge(half, part, value);
    }
    joins
}

/// `pair.part = COPY half`: the half is made in place, if the copy is its only reader, it is made
/// in the same block, and in between the pair is only given its other half.
#[cold]
pub(super) fn join_written_half(
    joiner: &mut Joiner,
    part: Reg,
    half: Reg,
    copy: &Candidate,
) -> bool {
    let is_private = !joiner.is_joined(half) && joiner.tally(half) == (1, 1);
    let untouched = joiner.function[copy.id].result() == part && joiner.tally(part).1 == 2;
    let function = &mut *joiner.function;
    if !untouched
        || !is_private
        || function.definition(half).is_none()
        || function.class_of(part).view != View::Pair
        || !fits_part(function, half, part)
    {
        return false;
    }
    let definition = function.registers[half].definition;
    let Some(other_half) = writer_between(function, definition, copy.id, part) else {
        return false;
    };
    let mut starts_pair = function[copy.id].is(Mark::on(0, Mark::UNDEF));
    if let Some(later) = other_half {
        starts_pair |= function[later].is(Mark::on(0, Mark::UNDEF));
        function[later].marks &= !Mark::on(0, Mark::UNDEF);
    }
    function[definition].marks |= if starts_pair { Mark::on(0, Mark::UNDEF) } else { 0 };
    function[definition].set_result(part);
    function[copy.id].marks &= !Mark::on(0, Mark::UNDEF);
    function[copy.id].set_source(part);
    // Its definition's slot is a value that no other register holds, so later joins stay apart.
    let value = joiner.intervals.of(half).next().map(|segment| segment.start);
    joiner.merge(half, part, value);
    true
}

/// Walks back from the copy to the definition, and gives the instruction that writes the other
/// half, if there is one. Gives nothing if the pair is used in any other way, or the block ends.
fn writer_between(
    function: &Function,
    definition: InstId,
    copy: InstId,
    part: Reg,
) -> Option<Option<InstId>> {
    /// Pairs are assembled from values made just before, and the walk must stay short.
    const REACH: usize = 32;
    let (mut id, mut writer) = (copy, None);
    for _ in 0..REACH {
        id = function[id].previous();
        let inst = &function[id];
        if id == definition {
            return (function.def_slots(inst).len() == 1).then_some(writer);
        }
        let is_identity = inst.is_idle_copy();
        if is_identity {
            continue;
        }
        let names_pair = |register: Reg| register.index() == part.index();
        if inst.opcode == crate::ir::generic::BLOCK_END || function.uses(inst).any(names_pair) {
            return None;
        }
        if function.defs(inst).any(names_pair) {
            if inst.result() == part || inst.result().is_whole_virtual() {
                return None;
            }
            writer = Some(id);
        }
    }
    None
}
