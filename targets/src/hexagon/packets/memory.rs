//! Which accesses must keep their order, and which loads cannot fault.

use super::super::instructions::*;
use super::super::layout::Layout;
use super::super::registers::*;
use crate::shared::within;
use thimble_core::ir::{Function, Inst, Mark, Reg, flag, linked};

pub const ACCESSES: u16 = flag::LOADS | flag::STORES;

fn base(access: &Inst) -> Reg {
    access.slots[usize::from(within(access.opcode, S4_storeirb_io, S4_storeiri_io).is_none())]
}

fn offset(access: &Inst) -> i32 {
    // These add their immediate afterwards.
    if linked::O2 && access.opcode.0 >= L2_loadrb_pi.0 { 0 } else { access.immediate }
}

fn is_indexed(access: &Inst) -> bool {
    layout(access.opcode).is(Layout::INDEXED)
}

/// For two accesses with one value in their base, whether they share a byte; otherwise `None`.
pub fn overlap(first: &Inst, second: &Inst) -> Option<bool> {
    let reaches = |from: &Inst, to: &Inst| {
        (offset(to).wrapping_sub(offset(from)) as u32) < row(from.opcode).access_bytes.into()
    };
    (base(first) == base(second) && !is_indexed(first) && !is_indexed(second))
        .then(|| reaches(first, second) || reaches(second, first))
}

/// Whether an access is to a spill slot or a saved register, where no pointer reaches.
fn is_private(function: &Function, access: &Inst) -> bool {
    let (start, size) = function.frame.spill_area;
    let offset = (access.immediate as u32).wrapping_sub(function.frame.outgoing_bytes + start);
    !is_indexed(access)
        && (base(access) == FRAME_POINTER || (base(access) == STACK_POINTER && offset < size))
}

/// Whether the order of two instructions' accesses matters. No register that they share may change
/// between them.
pub fn conflict(function: &Function, first: &Inst, second: &Inst) -> bool {
    let (first_row, second_row) = (row(first.opcode), row(second.opcode));
    if !first_row.has(ACCESSES) || !second_row.has(ACCESSES) {
        return false;
    }
    let (marks, flags) = (first.marks | second.marks, first_row.flags | second_row.flags);
    if marks & Mark::VOLATILE != 0 {
        return true;
    }
    // The frame record is ordered through the stack pointer and the frame pointer.
    if flags & flag::STORES == 0
        || flags & (flag::EFFECTS | flag::RETURNS) != 0
        || marks & Mark::INVARIANT != 0
    {
        return false;
    }
    overlap(first, second).unwrap_or_else(|| {
        let is_linear =
            |access| function.convention().memory.is_some() && base(access) == MEMORY_BASE;
        let apart = |one, other| {
            (is_private(function, one) && !is_in_frame(other))
                || (is_linear(one) && is_always_mapped(function, other))
        };
        !apart(first, second) && !apart(second, first)
    })
}

pub fn is_in_frame(access: &Inst) -> bool {
    base(access) == STACK_POINTER || base(access) == FRAME_POINTER
}

fn is_always_mapped(function: &Function, access: &Inst) -> bool {
    let in_context = function.convention().is_sandbox() && base(access) == CONTEXT;
    !is_indexed(access) && (is_in_frame(access) || in_context)
}

/// Whether a load may run on a path that did not ask for it.
pub fn is_harmless(function: &Function, load: &Inst) -> bool {
    !load.is(Mark::VOLATILE) && (load.is(Mark::INVARIANT) || is_always_mapped(function, load))
}
