//! The fixed pieces of code around traps.

use super::encode::Assembler;
use super::instructions::{ADDI, EBREAK};
use super::registers::*;
use crate::shared::units;
use thimble_core::arena::at;
use thimble_core::error::Failure;
use thimble_core::ir::{Opcode, Reg, linked};
use thimble_core::sandbox::ContextHeader;
use thimble_core::target::{Description, Encoding, Sink, Stub};

/// Writes the instructions that stubs are made of.
struct Writer<'w, const POSSIBLE: u16> {
    target: &'w Description,
    code: Assembler<'w, POSSIBLE>,
}

impl<'w, const POSSIBLE: u16> Writer<'w, POSSIBLE> {
    fn new(target: &'w Description, out: &'w mut Encoding) -> Self {
        Self { target, code: Assembler::new(target, out) }
    }

    #[inline(never)]
    fn add(&mut self, opcode: Opcode, first: Reg, second: Reg, immediate: i32) {
        let written = self.code.immediate(opcode, first, second, immediate);
        debug_assert!(written.is_ok());
    }

    fn copy(&mut self, to: Reg, from: Reg) {
        self.add(ADDI, to, from, 0);
    }

    /// Loads or stores a word of the context.
    #[inline(never)]
    fn context(&mut self, loads: bool, register: Reg, word: u32) {
        let general = at(self.target.machine.classes, GPR.0.into());
        let opcode = if loads { general.reload } else { general.spill };
        self.add(opcode, register, CONTEXT, (word * self.target.pointer_bytes()) as i32);
    }

    fn entry_words(&mut self, loads: bool) {
        self.context(loads, STACK_POINTER, ContextHeader::STACK_POINTER);
        self.context(loads, LINK, ContextHeader::RESUME_ADDRESS);
    }

    /// Jumps to the address in a word of the context.
    #[inline(never)]
    fn go(&mut self, link: Reg, word: u32) {
        self.context(true, SCRATCH, word);
        self.code.jump_through(link, SCRATCH);
    }
}

pub fn stub<const POSSIBLE: u16>(target: &Description, stub: Stub, out: &mut Encoding) {
    let out = &mut Writer::<POSSIBLE>::new(target, out);
    match stub {
        Stub::Halt => out.add(EBREAK, ZERO, ZERO, 0),
        _ if !linked::CONVENTIONS => {}
        Stub::Enter => {
            out.entry_words(false);
            out.code.jump_through(ZERO, SECOND_ARGUMENT);
        }
        Stub::Unwind => out.go(ZERO, ContextHeader::UNWINDER),
        Stub::Leave => {
            out.copy(FIRST_ARGUMENT, LINK);
            out.copy(THIRD_ARGUMENT, STACK_POINTER);
            out.copy(x(13), CONTEXT);
            out.go(LINK, ContextHeader::TRAP_OBSERVER);
            out.entry_words(true);
            out.code.jump_through(ZERO, LINK);
        }
        Stub::KeepLink => out.copy(SECOND_ARGUMENT, LINK),
        Stub::Pause => {
            out.context(false, LINK, ContextHeader::KEPT_LINK);
            out.go(LINK, ContextHeader::PAUSER);
        }
        Stub::Trap(distance) => out.code.jump(LINK, distance),
    }
}

pub fn pauser<const POSSIBLE: u16>(target: &Description, write: &mut Sink) -> Result<(), Failure> {
    let [general, floats, _] = (target.call_clobbered - target.reserved).0;
    let float_class = if target.classes[3] == FPR64 { FPR64 } else { FPR32 };
    let banks = [(GPR, general & !LINK.mask()), (float_class, floats)];
    let frame_bytes = (8 * (units(general).count() + units(floats).count())).next_multiple_of(16);
    let mut bytes = Encoding::new();
    for restores in [false, true] {
        let out = &mut Writer::<POSSIBLE>::new(target, &mut bytes);
        if restores {
            out.copy(FIRST_ARGUMENT, LINK);
            out.copy(SECOND_ARGUMENT, CONTEXT);
            out.go(LINK, ContextHeader::PAUSE_HANDLER);
            out.copy(SCRATCH, FIRST_ARGUMENT);
        } else {
            out.add(ADDI, STACK_POINTER, STACK_POINTER, -(frame_bytes as i32));
        }
        let mut offset = 0;
        for (class, members) in banks {
            let class = at(target.machine.classes, class.0.into());
            let opcode = if restores { class.reload } else { class.spill };
            for unit in units(members) {
                let out = &mut Writer::<POSSIBLE>::new(target, &mut bytes);
                out.add(opcode, class.register(unit), STACK_POINTER, offset);
                write(&bytes)?;
                bytes.clear();
                offset += 8;
            }
        }
    }
    let out = &mut Writer::<POSSIBLE>::new(target, &mut bytes);
    out.add(ADDI, STACK_POINTER, STACK_POINTER, frame_bytes as i32);
    out.context(true, LINK, ContextHeader::KEPT_LINK);
    out.code.jump_through(ZERO, SCRATCH);
    write(&bytes)
}
