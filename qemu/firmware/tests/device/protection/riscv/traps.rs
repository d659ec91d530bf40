//! Going between user and machine mode, and surviving a fault that a test expects.

use core::arch::{asm, global_asm, naked_asm};

use crate::protection::{Fault, FaultKind};

pub const RETURN: u32 = 0x0000_8067;

/// `s2` holds this during an attempt.
const EXPECTING: usize = 0x7e57_fa17;
const BREAKPOINT: usize = 3;
const CALL_FROM_USER_MODE: usize = 8;
/// In `mstatus`: the mode that `mret` goes to.
const PREVIOUS_MODE: usize = 3 << 11;

global_asm!(
    ".section .text.protection_vector, \"ax\"",
    ".globl __protection_vector",
    ".balign 4",
    "__protection_vector:",
    "   csrw mscratch, t0",
    "   li t0, {expecting}",
    "   bne s2, t0, 1f",
    "   csrr s2, mcause",
    "   csrr s3, mepc",
    "   csrr s4, mtval",
    "   csrw mepc, ra",
    "   mret",
    // `ecall` carries on in machine mode. A kernel would instead do the work and return.
    "1: csrr t0, mcause",
    "   addi t0, t0, -{call}",
    "   bnez t0, 2f",
    "   csrr t0, mepc",
    "   jr 4(t0)",
    "2: addi t0, t0, {call} - {breakpoint}",
    "   beqz t0, 3f",
    "   tail __fault_entry",
    // A failed test is reporting through semihosting, which only machine mode may use.
    "3: la t0, __fault_entry",
    "   csrw mtvec, t0",
    "   li t0, {previous_mode}",
    "   csrs mstatus, t0",
    "   csrr t0, mscratch",
    "   mret",
    expecting = const EXPECTING,
    call = const CALL_FROM_USER_MODE,
    breakpoint = const BREAKPOINT,
    previous_mode = const PREVIOUS_MODE,
);

fn enter_user_mode() {
    // SAFETY: execution goes on at the next instruction, on the same stack.
    unsafe {
        asm!(
            "csrc mstatus, {previous_mode}",
            "la {address}, __protection_vector",
            "csrw mtvec, {address}",
            "la {address}, 2f",
            "csrw mepc, {address}",
            "mret",
            "2:",
            previous_mode = in(reg) PREVIOUS_MODE,
            address = out(reg) _,
        );
    }
}

fn enter_machine_mode() {
    // SAFETY: the vector goes on at the next instruction, and changes only `t0`.
    unsafe { asm!("ecall", out("t0") _) };
}

pub fn in_user_mode(work: impl FnOnce()) {
    enter_user_mode();
    work();
    enter_machine_mode();
}

pub fn in_machine_mode(work: impl FnOnce()) {
    enter_machine_mode();
    work();
    enter_user_mode();
}

/// Calls `address` with one argument. In user mode, a fault comes back as a return would.
///
/// # Safety
///
/// The call is sound, and the callee has no frame and calls nothing.
pub unsafe fn attempt(address: usize, argument: usize) -> Option<Fault> {
    let (cause, code_address, data_address);
    // SAFETY: with no frame to undo, only registers that any call may change have changed.
    unsafe {
        asm!(
            "jalr {address}",
            "mv a0, s2",
            "li s2, 0",
            address = in(reg) address,
            inout("a0") argument => cause,
            inout("s2") EXPECTING => _,
            out("s3") code_address,
            out("s4") data_address,
            clobber_abi("C"),
        );
    }
    let kind = match cause {
        EXPECTING => return None,
        1 => FaultKind::Fetch,
        7 => FaultKind::Write,
        _ => FaultKind::Other,
    };
    Some(Fault { kind, code_address, data_address })
}

/// Writes the byte that is at `address` already.
#[unsafe(naked)]
pub unsafe extern "C" fn rewrite_byte(address: usize) {
    naked_asm!("lb t0, (a0)", "sb t0, (a0)", "ret")
}
