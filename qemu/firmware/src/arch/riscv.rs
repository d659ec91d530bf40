//! QEMU's RISC-V `virt` machine or the VexRiscv board, in machine mode.

use core::arch::{asm, global_asm};

use crate::counters::Counts;

global_asm!(
    ".section .text.start, \"ax\"",
    ".globl _start, __fault_entry",
    "_start:",
    "   la sp, __stack_top",
    "   la t0, __fault_entry",
    "   csrw mtvec, t0",
    // `mstatus.FS`: the float unit is on, where there is one.
    "   li t0, 1 << 13",
    "   csrs mstatus, t0",
    "   tail {start}",
    ".balign 4",
    // The stack pointer may be what went wrong.
    "__fault_entry:",
    "   la sp, __stack_top",
    "   csrr a0, mcause",
    "   csrr a1, mepc",
    "   csrr a2, mtval",
    "   tail {fault}",
    start = sym crate::start,
    fault = sym fault,
);

/// Readies the core that calls it.
pub fn prepare() {}

extern "C" fn fault(cause: usize, code_address: usize, data_address: usize) -> ! {
    let name = match cause {
        0 | 1 => "instruction fetch fault",
        2 => "illegal instruction",
        3 => "breakpoint",
        4 | 6 => "misaligned access",
        5 => "load fault",
        7 => "store fault",
        _ => "exception",
    };
    crate::failure::report_fault(name, cause, code_address, data_address)
}

/// # Safety
///
/// `block` must be what `operation` expects, with addresses that are valid for it.
#[cfg(not(vexriscv))]
pub(super) unsafe fn call_host(operation: usize, block: &[usize]) -> usize {
    let result;
    // SAFETY: the caller vouches for the block. QEMU recognises the three instructions only
    // uncompressed and on one page.
    unsafe {
        asm!(
            ".balign 16",
            ".option push",
            ".option norvc",
            "slli zero, zero, 0x1f",
            "ebreak",
            "srai zero, zero, 7",
            ".option pop",
            inout("a0") operation => result,
            in("a1") block.as_ptr(),
            options(nostack),
        );
    }
    result
}

macro_rules! read_register {
    ($instruction:expr) => {{
        let value: usize;
        // SAFETY: reading a register changes nothing.
        unsafe { asm!($instruction, out(reg) value, options(nostack)) };
        value
    }};
}

#[cfg(target_arch = "riscv32")]
macro_rules! read_counter {
    ($name:literal) => {
        loop {
            let high = read_register!(concat!("csrr {}, ", $name, "h"));
            let low = read_register!(concat!("csrr {}, ", $name));
            if high == read_register!(concat!("csrr {}, ", $name, "h")) {
                break (high as u64) << 32 | low as u64;
            }
        }
    };
}

#[cfg(target_arch = "riscv64")]
macro_rules! read_counter {
    ($name:literal) => {
        read_register!(concat!("csrr {}, ", $name)) as u64
    };
}

pub(crate) const COUNTER_MASK: u64 = u64::MAX;

pub(crate) fn counts() -> Counts {
    // QEMU has no notion of a cycle, and would give the instructions again.
    let cycles = if cfg!(vexriscv) { read_counter!("mcycle") } else { 0 };
    Counts { instructions: read_counter!("minstret"), packets: 0, cycles }
}

/// The caller's stack pointer.
#[inline(always)]
pub fn stack_pointer() -> usize {
    read_register!("mv {}, sp")
}

/// Does nothing: under QEMU every misaligned access succeeds, and on VexRiscv every one faults.
pub fn fault_on_misalignment() {}
