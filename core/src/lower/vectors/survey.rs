//! Notes where each register is defined, and chooses the pieces in which each vector is computed.

use super::pieces::{Fill, View};
use super::{Moment, accesses, has, keeps_vectors, lanes, needs_helper, word_bytes, words};
use crate::arena::Table;
use crate::ir::VectorOp::*;
use crate::ir::generic::*;
use crate::ir::{Block, Function, Inst, Mark, Reg, VectorOperation, flag};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// It only has to be fetched from somewhere, so any piece can be had. Its view is the cheapest.
    Fetched,
    /// It is computed in its view: lane by lane, or as a phi or bitwise operation.
    Computed,
    /// The same, by a trick on a word of lanes.
    InWords,
    /// The same, by the target's instruction for 64 bits.
    Packed,
    /// The helper leaves it in words.
    Called,
    /// It stays a vector.
    Kept,
}

#[derive(Clone, Copy)]
pub struct Note {
    pub defined: Moment,
    /// The last of its pieces that was made.
    pub latest: u16,
    pub view: View,
    pub way: Way,
    /// Something reads it other than as the value of a store.
    pub is_read: bool,
}

impl Note {
    pub const NONE: Self = Self {
        defined: Moment { block: Block::NONE, writes: 0 },
        latest: u16::MAX,
        view: View::new(8, Fill::Any),
        way: Way::Fetched,
        is_read: false,
    };
}

/// Whether a load cannot be moved past an instruction.
pub fn may_write(function: &Function, inst: &Inst) -> bool {
    let has_effects = function.row(inst.opcode).has(flag::STORES | flag::CALLS | flag::EFFECTS);
    (has_effects && inst.opcode != G_CHECKED_ADDRESS) || inst.is(Mark::VOLATILE)
}

pub fn run(function: &Function, notes: &mut Table<Note>, writes: &mut Table<u16>) {
    // A phi learns of its back edge in the second round, and its readers of the phi.
    for is_first in [true, false] {
        for block in function.block_ids() {
            let mut now = Moment { block, writes: 0 };
            for inst in function.instructions(block).map(|id| &function[id]) {
                let is_store = function.row(inst.opcode).has(flag::STORES);
                for operand in function.uses(inst).skip(is_store.into()).filter(|_| is_first) {
                    notes.get_mut(operand.index()).into_iter().for_each(|note| note.is_read = true);
                }
                for result in function.defs(inst).filter(|result| result.is_virtual()) {
                    notes[result].defined = now;
                    if function.kind_of(result).is_vector() {
                        let (way, view) = choose(function, notes, inst);
                        (notes[result].way, notes[result].view) = (way, view);
                    }
                }
                now.writes += u16::from(may_write(function, inst));
            }
            writes[block] = now.writes;
        }
    }
}

fn choose(function: &Function, notes: &Table<Note>, inst: &Inst) -> (Way, View) {
    let word = View::new(word_bytes(function), Fill::Any);
    let note = |register: Reg| notes.get(register.index()).unwrap_or(&Note::NONE);
    let operands = || function.uses(inst).filter(|&it| function.kind_of(it).is_vector()).map(note);
    // What is computed counts for more than what is fetched, and then the narrower.
    let merit = |note: &&Note| (note.way == Way::Fetched, note.view.bytes());
    let shared = || operands().min_by_key(merit).map_or(word, |note| note.view.at_most(word));
    let Some(operation @ VectorOperation { op, lanes, .. }) = inst.vector_operation() else {
        return match inst.opcode {
            _ if keeps_vectors(function) => (Way::Kept, word),
            G_LOAD if inst.is(Mark::VOLATILE) => (Way::Called, word),
            G_LOAD => (Way::Fetched, accesses::widest_view(function, inst)),
            PHI => (Way::Computed, shared()),
            _ => (Way::Fetched, shared()),
        };
    };
    let result = operation.result_lanes();
    let is_packable = has(function, operation);
    let of_scalar = |scalar: Reg| match function.definition(scalar) {
        Some(load) if load.opcode == G_LOAD => accesses::widest_view(function, load),
        _ => word,
    };
    match op {
        _ if keeps_vectors(function) && is_packable => (Way::Kept, word),
        _ if needs_helper(function, operation) => (Way::Called, word),
        Splat => (Way::Fetched, if lanes.is_float() { View::of(lanes, Fill::Any) } else { word }),
        ReplaceLane if function.constant_vector(inst.result()).is_some() => (Way::Fetched, word),
        ReplaceLane if lanes.bytes() < 4 || lanes.is_float() => {
            (Way::Fetched, View::of(lanes, Fill::Any))
        }
        ReplaceLane => (Way::Fetched, shared().at_most(of_scalar(inst.right()))),
        Shuffle | Truncate => (Way::Fetched, super::moves::shuffled_view(function, inst, shared())),
        _ if op.is_extension() && is_packable && result.bytes() < 4 && shared().bytes() >= 4 => {
            (Way::Fetched, word)
        }
        _ if op.is_extension() => (Way::Fetched, View::of(result, Fill::Any)),
        _ if op.is_bitwise() => (Way::Computed, shared().with_any_fill()),
        // Word lanes are at hand in a pair, and have more instructions and slots than it has.
        _ if is_packable
            && (lanes.bytes() < 4
                || result != lanes
                || operands().any(|it| it.way == Way::Packed)) =>
        {
            (Way::Packed, View::new(operation.packed_kinds().0.bytes() as usize, Fill::Any))
        }
        _ if words::has_trick(function, inst)
            && (op == CountOnes || operands().all(|it| it.view.bytes() >= word.bytes())) =>
        {
            (Way::InWords, word)
        }
        _ => (Way::Computed, View::of(result, lanes::fill_of(operation))),
    }
}
