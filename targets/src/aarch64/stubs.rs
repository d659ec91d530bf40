//! The fixed sequences that enter the sandbox, pause it, and leave it through a trap.

use super::encode::{jump, word};
use super::instructions::*;
use super::registers::{CONTEXT, LR, SCRATCH, SP, XZR, x};
use crate::shared::units;
use thimble_core::error::Failure;
use thimble_core::ir::{Inst, Opcode, Reg};
use thimble_core::sandbox::ContextHeader;
use thimble_core::target::{Description, Encoding, Sink, Stub};

const ENTRY_WORDS: i32 = 8 * ContextHeader::STACK_POINTER as i32;
const _: () = assert!(ContextHeader::RESUME_ADDRESS == ContextHeader::STACK_POINTER + 1);

const fn context(access: Opcode, register: Reg, word: u32) -> Inst {
    Inst::new(access, [register, CONTEXT], 8 * word as i32)
}

const fn copy(to: Reg, from: Reg) -> Inst {
    Inst::new(ORRXrr, [to, XZR, from], 0)
}

const ENTER: &[Inst] = &[
    Inst::new(ADDXri, [SCRATCH, SP, Reg(0)], 0),
    Inst::new(STPXi, [SCRATCH, LR, CONTEXT], ENTRY_WORDS),
    Inst::new(BR, [x(1)], 0),
];

const UNWIND: &[Inst] =
    &[context(LDRXui, SCRATCH, ContextHeader::UNWINDER), Inst::new(BR, [SCRATCH], 0)];

const LEAVE: &[Inst] = &[
    copy(x(0), LR),
    Inst::new(ADDXri, [x(2), SP, Reg(0)], 0),
    copy(x(3), CONTEXT),
    context(LDRXui, SCRATCH, ContextHeader::TRAP_OBSERVER),
    Inst::new(BLR, [SCRATCH], 0),
    Inst::new(LDPXi, [SCRATCH, LR, CONTEXT], ENTRY_WORDS),
    Inst::new(ADDXri, [SP, SCRATCH, Reg(0)], 0),
    Inst::new(RET_ReallyLR, [], 0),
];

const KEEP_LINK: &[Inst] = &[copy(x(1), LR)];

const PAUSE: &[Inst] = &[
    context(STRXui, LR, ContextHeader::KEPT_LINK),
    context(LDRXui, SCRATCH, ContextHeader::PAUSER),
    Inst::new(BLR, [SCRATCH], 0),
];

const HALT: &[Inst] = &[Inst::new(BRK, [], 1)];

pub fn stub(_: &Description, stub: Stub, out: &mut Encoding) {
    let instructions = match stub {
        Stub::Enter => ENTER,
        Stub::Unwind => UNWIND,
        Stub::Leave => LEAVE,
        Stub::KeepLink => KEEP_LINK,
        Stub::Pause => PAUSE,
        Stub::Halt => HALT,
        Stub::Trap(distance) => return jump(BL, distance, false, out),
    };
    instructions.iter().filter_map(word).for_each(|word| out.word(word));
}

/// The pauser's frame: a word for each of `x0` to `x18`, the flags, and every vector register whole,
/// as a callee keeps only the low half of some.
const FLAGS_OFFSET: i32 = 8 * 19;
const VECTORS_OFFSET: u32 = 160;
/// `mrs x0, nzcv` and `msr nzcv, x0`
const MOVE_FLAGS: [u32; 2] = [0xd53b_4200, 0xd51b_4200];
/// `stp q0, q0, [sp]` and `ldp q0, q0, [sp]`
const MOVE_VECTORS: [u32; 2] = [0xad00_03e0, 0xad40_03e0];

pub fn pauser(target: &Description, write: &mut Sink) -> Result<(), Failure> {
    let [general, floats, _] = (target.call_clobbered - target.reserved).0;
    let vector_pairs = if floats == 0 { 0 } else { 16 };
    let frame_bytes = (VECTORS_OFFSET + 32 * vector_pairs) as i32;
    let mut put = |word: Option<u32>| write(&word.ok_or(Failure::INTERNAL)?.to_le_bytes());
    put(word(&Inst::new(SUBXri, [SP, SP, Reg(0)], frame_bytes)))?;
    for (phase, access) in [STRXui, LDRXui].into_iter().enumerate() {
        for unit in units(general & !LR.mask()) {
            put(word(&Inst::new(access, [x(unit), SP], 8 * i32::from(unit))))?;
        }
        for pair in 0..vector_pairs {
            let offset = VECTORS_OFFSET / 16 + 2 * pair;
            put(Some(MOVE_VECTORS[phase] | offset << 15 | (2 * pair + 1) << 10 | (2 * pair)))?;
        }
        if access == STRXui {
            put(Some(MOVE_FLAGS[0]))?;
            for inst in &[
                Inst::new(STRXui, [x(0), SP], FLAGS_OFFSET),
                copy(x(0), LR),
                copy(x(1), CONTEXT),
                context(LDRXui, SCRATCH, ContextHeader::PAUSE_HANDLER),
                Inst::new(BLR, [SCRATCH], 0),
                copy(SCRATCH, x(0)),
                Inst::new(LDRXui, [x(0), SP], FLAGS_OFFSET),
            ] {
                put(word(inst))?;
            }
            put(Some(MOVE_FLAGS[1]))?;
        }
    }
    put(word(&Inst::new(ADDXri, [SP, SP, Reg(0)], frame_bytes)))?;
    put(word(&context(LDRXui, LR, ContextHeader::KEPT_LINK)))?;
    put(word(&Inst::new(BR, [SCRATCH], 0)))
}
