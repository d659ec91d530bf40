//! Load forwarding: a load takes the value that a recent store or load has at hand.
//!
//! Requires:   generic SSA.
//! Guarantees: no load is forwarded across a call, a volatile or atomic access, or a store that may
//!             touch its bytes. The checked memory, the context and the frame never overlap, and nor do
//!             different offsets from one value.
//! Memory:     2 bytes a virtual register.

use crate::analysis::Shape;
use crate::arena::Arena;
use crate::edit::{Inserter, Replacements};
use crate::error::Failure;
use crate::ir::generic::*;
use crate::ir::{Block, Function, Inst, InstId, Mark, Opcode, Reg, flag};
use crate::machine::definition::Group;

/// A value that is kept for more instructions is likely to be spilled, and then saves nothing.
const FARTHEST: u32 = 48;

/// No byte is in two of the first three.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Memory,
    Context,
    Frame,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Location {
    space: Space,
    /// In the checked memory an index, or `NONE`. Elsewhere a pointer.
    root: Reg,
    offset: i32,
    bytes: u32,
}

struct Known {
    location: Location,
    opcode: Opcode,
    value: Reg,
    time: u32,
}

/// A register as another plus a constant, unless that other may change.
fn split_offset(function: &Function, mut register: Reg, mut offset: i32) -> Option<(Reg, i32)> {
    // `combine` has joined any chain of them.
    if let Some(sum) = function.definition(register).filter(|it| it.opcode == G_ADD)
        && let Some(constant) = function.constant_value(sum.right())
        && let Some(total) = i32::try_from(constant).ok().and_then(|it| it.checked_add(offset))
    {
        (register, offset) = (sum.left(), total);
    }
    (!register.is_physical() || function.constant.covers(register)).then_some((register, offset))
}

impl Location {
    fn of(function: &Function, access: &Inst) -> Option<Self> {
        let (pointer, offset) = split_offset(function, access.base(), access.immediate)?;
        let (convention, bytes) = (function.convention(), function.access_bytes(access));
        let base = convention.memory.map(|memory| memory.base);
        let at = |space, (root, offset)| Some(Self { space, root, offset, bytes });
        let index = match function.definition(pointer) {
            _ if Some(pointer) == base => return at(Space::Memory, (Reg::NONE, offset)),
            _ if pointer == convention.context => return at(Space::Context, (pointer, offset)),
            _ if pointer.as_frame_object().is_some() => return at(Space::Frame, (pointer, offset)),
            Some(inst) if inst.opcode == G_FRAME_INDEX => {
                return at(Space::Frame, (inst.source(), offset.checked_add(inst.immediate)?));
            }
            Some(inst) if inst.opcode == G_CHECKED_ADDRESS => inst.source(),
            Some(inst) if inst.opcode == G_ADD && Some(inst.left()) == base => {
                let extension = function
                    .definition(inst.right())
                    .filter(|it| matches!(it.opcode, G_SEXT | G_ZEXT));
                extension.map_or(inst.right(), Inst::source)
            }
            _ => return at(Space::Any, (pointer, offset)),
        };
        // Both accesses are in the memory, so what is equal modulo 2³² is equal.
        match function.constant_value(index) {
            Some(index) => at(Space::Memory, (Reg::NONE, offset.wrapping_add(index as i32))),
            None => at(Space::Memory, split_offset(function, index, offset)?),
        }
    }

    fn may_overlap(&self, other: &Self) -> bool {
        let reaches = |from: &Self, to: &Self| {
            to.offset.wrapping_sub(from.offset).cast_unsigned() < from.bytes
        };
        match self.space == other.space {
            true => self.root != other.root || reaches(self, other) || reaches(other, self),
            false => self.space == Space::Any || other.space == Space::Any,
        }
    }
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    let mut replacements = Replacements::new(function, scratch)?;
    let (mut known, mut time) = (heapless::Vec::<Known, 16, u8>::new(), 0);
    for block in function.block_ids() {
        if shape.graph.predecessors(block) != [Block(block.0.wrapping_sub(1))] {
            known.clear();
        }
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            time += 1;
            if !replacements.is_empty() {
                replacements.apply(function, id);
            }
            let inst = function[id].detached();
            let row = function.row(inst.opcode);
            let is_plain = inst.opcode.is_in(Group::Access)
                && !inst.is(Mark::VOLATILE)
                && inst.value().is_whole_virtual();
            let Some(location) = is_plain.then(|| Location::of(function, &inst)).flatten() else {
                let changes = row.has(flag::STORES | flag::CALLS | flag::EFFECTS)
                    && inst.opcode != G_CHECKED_ADDRESS;
                if changes || inst.is(Mark::VOLATILE) {
                    known.clear();
                }
                continue;
            };
            let stores = row.has(flag::STORES);
            known.retain(|it| {
                time - it.time < FARTHEST && !(stores && it.location.may_overlap(&location))
            });
            if let Some(earlier) = known.iter().rfind(|it| it.location == location)
                && forward(function, id, earlier, &mut replacements)?
            {
                continue;
            }
            if known.is_full() {
                known.remove(0);
            }
            _ = known.push(Known { location, opcode: inst.opcode, value: inst.value(), time });
        }
    }
    replacements.apply_everywhere(function);
    Ok(())
}

/// Replaces a load by what is known of the same bytes, if that is cheaper.
fn forward(
    function: &mut Function,
    id: InstId,
    earlier: &Known,
    replacements: &mut Replacements,
) -> Result<bool, Failure> {
    let (opcode, result) = (function[id].opcode, function[id].value());
    let kind = function.kind_of(result);
    if kind != function.kind_of(earlier.value) {
        return Ok(false);
    }
    if opcode == earlier.opcode || (opcode, earlier.opcode) == (G_LOAD, G_STORE) {
        replacements.replace(function, id, earlier.value);
        return Ok(true);
    }
    if opcode != G_ZEXTLOAD8 {
        return Ok(false);
    }
    let mut out = Inserter::new(function, id);
    let mask = out.constant(kind.machine(), 0xff);
    out.status()?;
    function.replace(id, Inst::new(G_AND, [result, earlier.value, mask], 0));
    Ok(true)
}
