//! Frame lowering: fixes the frame, adds the prologue and epilogues, and finalises instructions.
//!
//! Requires:   physical registers only.
//! Guarantees: no frame object, `COPY` or pseudo row; every saved register that changes is restored.
//!             In a function that was cut, a return jumps to the shared epilogue instead.
//! Memory:     none.

use crate::error::{Failure, Resource};
use crate::ir::generic::COPY;
use crate::ir::{
    Bank, Block, Frame, FrameObject, Function, Inst, InstId, ObjectKind, Place, Units, flag, linked,
};
use crate::machine::Description;

/// What a prologue and its epilogues must do.
#[derive(Clone, Copy, Debug)]
pub struct FrameLayout {
    /// The bytes at the stack pointer that the body uses. The target's saves go above them.
    pub body_bytes: u32,
    /// The units to save and restore. The link register is among them if anything changes it.
    pub saved: Units,
    pub makes_calls: bool,
    /// Before moving the stack pointer, trap with this code if it is below the context's limit.
    /// A frame larger than [`Self::UNCHECKED_BYTES`] must also end above the limit.
    pub stack_check: Option<u32>,
}

impl FrameLayout {
    /// The embedder's reserve covers a frame this large, so its size need not be in the check.
    pub const UNCHECKED_BYTES: u32 = 256;
}

/// Inserts a prologue or epilogue before an instruction. An epilogue may replace that return.
pub type FrameBuilder = fn(&mut Function, InstId, &FrameLayout) -> Result<(), Failure>;

/// What frame lowering asks of a target.
#[derive(Clone, Copy)]
pub struct Frames {
    /// The whole frame's size, saves and alignment included.
    pub frame_bytes: fn(&Description, &FrameLayout) -> u32,
    pub prologue: FrameBuilder,
    pub epilogue: FrameBuilder,
    /// Makes an instruction encodable: a `COPY` between any two physical registers of one size, a
    /// pseudo row, or one whose frame object has just become the stack pointer and an offset.
    pub finalize: fn(&mut Function, InstId) -> Result<(), Failure>,
}

pub fn run(function: &mut Function, frames: &Frames) -> Result<(), Failure> {
    function.frame.outgoing_bytes = function.frame.outgoing_bytes.next_multiple_of(8);
    // Where the caller's frame lies is only known once the walk has found what must be saved.
    let has_incoming = finalize_all(function, frames, None)?;
    let layout = lay_out(function, frames)?;
    if has_incoming {
        finalize_all(function, frames, Some(function.frame.total_bytes))?;
    }
    for block in function.block_ids() {
        let last = function.last(block);
        if !function.row(function[last].opcode).has(flag::RETURNS) {
            continue;
        }
        match function.epilogue_label {
            Some(label) => jump_to_epilogue(function, last, label),
            None => (frames.epilogue)(function, last, &layout)?,
        }
    }
    if function.epilogue_label.is_none() && function.blocks[0].label.is_none() {
        (frames.prologue)(function, function.first(Block::ENTRY), &layout)?;
    }
    Ok(())
}

/// Replaces a return or a tail call, which names an epilogue of its own.
#[inline(always)]
fn jump_to_epilogue(function: &mut Function, id: InstId, label: u16) {
    let (inst, mut place) = (&function[id], Place::Label(label.into()));
    if linked::FULL_CALLS {
        if function.row(inst.opcode).is_tail_call() {
            place = inst.place();
        }
        let registers = function.list(inst).iter().map(|entry| entry.register);
        function.frame.carried |= registers.fold(Units::NONE, Units::with).0[0];
    }
    function.replace(id, Inst::new(function.target.machine.jump, [], 0).with_place(place));
}

/// Also notes what the code changes. Given where the caller's frame lies it finalises only the
/// accesses to that, and otherwise it leaves those and says whether there are any.
#[inline(never)]
fn finalize_all(
    function: &mut Function,
    frames: &Frames,
    incoming_offset: Option<u32>,
) -> Result<bool, Failure> {
    let (mut general, mut flags, mut has_incoming) = (0, 0, false);
    let unfinished = if incoming_offset.is_none() { flag::PSEUDO } else { 0 };
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            let (is_copy, result) = (inst.opcode == COPY, inst.result());
            let is_plain = row.all_of_three(
                #[inline(always)]
                |slot| inst.slots[slot].is_physical(),
            );
            let is_idle = inst.is_idle_copy();
            flags |= row.flags;
            // Nearly every instruction writes one general register, which then stays out of memory.
            // A call's results are left out, as they are never callee-saved.
            match row.defs {
                0 => {}
                1 if result.bank() == Bank::General => general |= result.mask(),
                _ => note_written(function, id),
            }
            if !is_plain && let Some(was_known) = address_object(function, id, incoming_offset) {
                if !was_known {
                    has_incoming = true;
                    continue;
                }
            } else if is_idle {
                function.remove(id);
                continue;
            } else if !is_copy && !row.has(unfinished) {
                continue;
            }
            (frames.finalize)(function, id)?;
        }
    }
    function.frame.written.0[0] |= general;
    if flags & flag::CALLS != 0 {
        function.frame.written.insert(function.target.machine.link);
        function.frame.makes_calls = true;
    }
    Ok(has_incoming)
}

#[inline(never)]
fn note_written(function: &mut Function, id: InstId) {
    let units = function.units_defined(&function[id]);
    function.frame.written |= units;
}

fn lay_out(function: &mut Function, frames: &Frames) -> Result<FrameLayout, Failure> {
    let (target, convention) = (function.target, function.convention());
    let (changed, stack_overflow_code) =
        (convention.changed_by_calls, convention.stack_overflow_code);
    let frame = &mut function.frame;
    let body_bytes = frame.outgoing_bytes + frame.local_bytes.next_multiple_of(8);
    if body_bytes > Frame::LARGEST_BYTES {
        return Err(Failure::full(Resource::Frame));
    }
    // What a call may change must outlast the function that changed it.
    let saved = (frame.written & target.saved) - changed;
    let mut layout =
        FrameLayout { body_bytes, saved, makes_calls: frame.makes_calls, stack_check: None };
    frame.total_bytes = (frames.frame_bytes)(target, &layout);
    // The reserve covers one small frame beyond the last that was checked.
    if frame.makes_calls || frame.total_bytes > FrameLayout::UNCHECKED_BYTES {
        layout.stack_check = stack_overflow_code;
    }
    Ok(layout)
}

/// If an instruction has a frame object, says whether its offset is known, and then turns it into
/// the stack pointer.
#[inline(never)]
fn address_object(function: &mut Function, id: InstId, incoming: Option<u32>) -> Option<bool> {
    let mut operands = function[id].registers(function.row(function[id].opcode)).iter().enumerate();
    let (slot, index) = operands.find_map(|(slot, it)| Some((slot, it.as_frame_object()?)))?;
    let FrameObject { kind, offset_bytes, .. } = function.objects[index];
    let local = function.frame.outgoing_bytes;
    let Some(area) = (if kind == ObjectKind::Incoming { incoming } else { Some(local) }) else {
        return Some(false);
    };
    let stack_pointer = function.target.machine.stack_pointer;
    let inst = &mut function[id];
    inst.set_register(slot, stack_pointer);
    inst.immediate = inst.immediate.wrapping_add_unsigned(area + offset_bytes);
    Some(true)
}
