//! Surviving a fault that a test expects.

use core::arch::{asm, global_asm, naked_asm};

use crate::protection::{Fault, FaultKind};

pub const RETURN: u32 = 0xd65f_03c0;

/// Classes of exception, and a data abort's flag, in `ESR_EL1`.
const INSTRUCTION_ABORT: usize = 0x21;
const DATA_ABORT: usize = 0x25;
const WHILE_WRITING: usize = 1 << 6;

global_asm!(
    ".section .text.attempt_vectors, \"ax\"",
    ".globl __attempt_vectors",
    ".balign 2048",
    "__attempt_vectors:",
    // The fifth vector is a fault at this level. No other can happen during an attempt.
    ".skip 4 * 128",
    "   mrs x20, esr_el1",
    "   mrs x21, elr_el1",
    "   mrs x22, far_el1",
    "   msr elr_el1, x30",
    "   eret",
);

/// Calls `address` with one argument. A fault comes back as a return would.
///
/// # Safety
///
/// The call is sound, and the callee has no frame and calls nothing.
pub unsafe fn attempt(address: usize, argument: usize) -> Option<Fault> {
    let (syndrome, code_address, data_address): (usize, _, _);
    // SAFETY: with no frame to undo, only registers that any call may change have changed.
    unsafe {
        asm!(
            "mrs x23, vbar_el1",
            "adrp x21, __attempt_vectors",
            "add x21, x21, :lo12:__attempt_vectors",
            "msr vbar_el1, x21",
            "isb",
            "blr {address}",
            "msr vbar_el1, x23",
            "isb",
            address = in(reg) address,
            in("x0") argument,
            inout("x20") 0_usize => syndrome,
            out("x21") code_address,
            out("x22") data_address,
            out("x23") _,
            clobber_abi("C"),
        );
    }
    let kind = match syndrome >> 26 {
        _ if syndrome == 0 => return None,
        INSTRUCTION_ABORT => FaultKind::Fetch,
        DATA_ABORT if syndrome & WHILE_WRITING != 0 => FaultKind::Write,
        _ => FaultKind::Other,
    };
    Some(Fault { kind, code_address, data_address })
}

/// Writes the byte that is at `address` already.
#[unsafe(naked)]
pub unsafe extern "C" fn rewrite_byte(address: usize) {
    naked_asm!("ldrb w1, [x0]", "strb w1, [x0]", "ret")
}
