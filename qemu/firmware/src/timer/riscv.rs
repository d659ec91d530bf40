//! The machine timer of the core-local interruptor.

use core::arch::{asm, global_asm};

const TIME: *const u64 = 0x0200_bff8 as _;
const TIME_COMPARE: *mut u64 = 0x0200_4000 as _;
const TICKS_PER_MICROSECOND: u64 = 10;
/// In `mie`.
const TIMER_INTERRUPT: usize = 1 << 7;

#[cfg(target_arch = "riscv32")]
macro_rules! word {
    ($access:literal) => {
        concat!($access, "w")
    };
}
#[cfg(target_arch = "riscv64")]
macro_rules! word {
    ($access:literal) => {
        concat!($access, "d")
    };
}

/// Stores or loads each register that a call may change.
macro_rules! caller_saved {
    ($access:literal) => {
        concat!(
            ".set slot, 0\n",
            ".irp register, ra,t0,t1,t2,t3,t4,t5,t6,a0,a1,a2,a3,a4,a5,a6,a7\n",
            word!($access),
            " \\register, slot(sp)\n.set slot, slot + 8\n.endr",
        )
    };
}

global_asm!(
    ".section .text.timer_vectors, \"ax\"",
    ".globl __timer_vectors",
    ".option push",
    ".option norvc",
    ".balign 64",
    "__timer_vectors:",
    ".rept 7",
    "   j 1f",
    ".endr",
    ".option pop",
    "   addi sp, sp, -128",
    caller_saved!("s"),
    "   call {interrupt}",
    caller_saved!("l"),
    "   addi sp, sp, 128",
    "   mret",
    "1: tail __fault_entry",
    interrupt = sym interrupt,
);

extern "C" fn interrupt() {
    // SAFETY: this only masks the timer.
    unsafe { asm!("csrc mie, {}", in(reg) TIMER_INTERRUPT) };
    super::fire();
}

pub fn arm(microseconds: u32) {
    // SAFETY: these are the `virt` machine's timer registers, and the vectors save what they use.
    unsafe {
        let ticks = u64::from(microseconds) * TICKS_PER_MICROSECOND;
        TIME_COMPARE.write_volatile(TIME.read_volatile() + ticks);
        asm!(
            "la {vectors}, __timer_vectors + 1",
            "csrw mtvec, {vectors}",
            "csrs mie, {timer}",
            "csrsi mstatus, 8",
            vectors = out(reg) _,
            timer = in(reg) TIMER_INTERRUPT,
        );
    }
}
