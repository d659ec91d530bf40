//! The fixed pieces of code around traps.

use super::encode::packet;
use super::instructions::*;
use super::is_tiny;
use super::registers::*;
use crate::shared::units;
use thimble_core::error::Failure;
use thimble_core::ir::{Inst, Opcode, Reg};
use thimble_core::sandbox::ContextHeader;
use thimble_core::target::{Description, Encoding, Sink, Stub};

const fn context(access: Opcode, register: Reg, word: u32) -> Inst {
    Inst::new(access, [register, CONTEXT], 4 * word as i32)
}

const fn copy(to: Reg, from: Reg) -> Inst {
    Inst::new(A2_tfr, [to, from], 0)
}

pub fn stub(target: &Description, stub: Stub, out: &mut Encoding) {
    let written = write(target, stub, out);
    debug_assert!(written.is_ok());
}

fn write(target: &Description, stub: Stub, out: &mut Encoding) -> Result<(), Failure> {
    let entry_words = |access| {
        [
            (LINK, ContextHeader::RESUME_ADDRESS),
            (STACK_POINTER, ContextHeader::STACK_POINTER),
            (FRAME_POINTER, ContextHeader::TARGET_WORD),
        ]
        .map(|(register, word)| context(access, register, word))
    };
    let leave = |[stack, frame]: [Inst; 2], to, out: &mut Encoding| {
        let jump = Inst::new(J2_jumpr, [to], 0);
        if is_tiny(target) {
            packet(&[stack], out)?;
            return packet(&[frame, jump], out);
        }
        packet(&[stack, frame, jump], out)
    };
    match stub {
        Stub::Enter => {
            let [link, stack, frame] = entry_words(S2_storeri_io);
            packet(&[link], out)?;
            leave([stack, frame], SECOND_ARGUMENT, out)
        }
        Stub::Unwind => {
            packet(&[context(L2_loadri_io, SCRATCH, ContextHeader::UNWINDER)], out)?;
            packet(&[Inst::new(J2_jumpr, [SCRATCH], 0)], out)
        }
        Stub::Leave => {
            let observer = context(L2_loadri_io, SCRATCH, ContextHeader::TRAP_OBSERVER);
            packet(&[copy(FIRST_ARGUMENT, LINK), observer], out)?;
            packet(&[copy(general(2), STACK_POINTER), copy(general(3), CONTEXT)], out)?;
            packet(&[Inst::new(J2_callr, [SCRATCH], 0)], out)?;
            let [link, stack, frame] = entry_words(L2_loadri_io);
            packet(&[link], out)?;
            leave([stack, frame], LINK, out)
        }
        Stub::KeepLink => packet(&[copy(SECOND_ARGUMENT, LINK)], out),
        Stub::Pause => {
            packet(&[context(S2_storeri_io, LINK, ContextHeader::KEPT_LINK)], out)?;
            packet(&[context(L2_loadri_io, SCRATCH, ContextHeader::PAUSER)], out)?;
            packet(&[Inst::new(J2_callr, [SCRATCH], 0)], out)
        }
        Stub::Trap(distance) => packet(&[Inst::new(J2_call, [], distance)], out),
        // User mode has no breakpoint, but a misaligned load raises an exception everywhere.
        Stub::Halt => {
            packet(&[Inst::new(A2_tfrsi, [SCRATCH], -1)], out)?;
            packet(&[Inst::new(L2_loadri_io, [SCRATCH; 2], 0), Inst::new(J2_jump, [], -4)], out)
        }
    }
}

/// The pauser's frame has a word for each of `r0` to `r15`, and then for each of these: `sa0`, `lc0`
/// and `p3:0`.
const CONTROL_REGISTERS: [u32; 3] = [0, 1, 4];
const PAUSER_FRAME_BYTES: i32 = 80;
/// `r0 = c0` and `c0 = r0`, each as a whole packet.
const READ_CONTROL: u32 = 0x6a00_c000;
const WRITE_CONTROL: u32 = 0x6220_c000;

pub fn pauser(target: &Description, write: &mut Sink) -> Result<(), Failure> {
    fn put(inst: Inst, write: &mut Sink) -> Result<(), Failure> {
        let mut bytes = Encoding::new();
        packet(&[inst], &mut bytes)?;
        write(&bytes)
    }
    let slot = |access, register, word: i32| Inst::new(access, [register, STACK_POINTER], 4 * word);
    let move_general = |access, write: &mut Sink| {
        let mut saved = units((target.call_clobbered - target.reserved).0[0]);
        saved.try_for_each(|unit| put(slot(access, general(unit), unit.into()), write))
    };
    put(Inst::new(A2_addi, [STACK_POINTER; 2], -PAUSER_FRAME_BYTES), write)?;
    move_general(S2_storeri_io, write)?;
    for (word, control) in (16..).zip(CONTROL_REGISTERS) {
        write(&(READ_CONTROL | control << 16).to_le_bytes())?;
        put(slot(S2_storeri_io, FIRST_ARGUMENT, word), write)?;
    }
    for inst in [
        copy(FIRST_ARGUMENT, LINK),
        copy(SECOND_ARGUMENT, CONTEXT),
        context(L2_loadri_io, SCRATCH, ContextHeader::PAUSE_HANDLER),
        Inst::new(J2_callr, [SCRATCH], 0),
        copy(SCRATCH, FIRST_ARGUMENT),
    ] {
        put(inst, write)?;
    }
    for (word, control) in (16..).zip(CONTROL_REGISTERS) {
        put(slot(L2_loadri_io, FIRST_ARGUMENT, word), write)?;
        write(&(WRITE_CONTROL | control).to_le_bytes())?;
    }
    move_general(L2_loadri_io, write)?;
    put(Inst::new(A2_addi, [STACK_POINTER; 2], PAUSER_FRAME_BYTES), write)?;
    put(context(L2_loadri_io, LINK, ContextHeader::KEPT_LINK), write)?;
    put(Inst::new(J2_jumpr, [SCRATCH], 0), write)
}
