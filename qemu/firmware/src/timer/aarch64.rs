//! The virtual generic timer, through the `virt` machine's GICv2.

use core::arch::{asm, global_asm};

const DISTRIBUTOR_CONTROL: *mut u32 = 0x0800_0000 as _;
const DISTRIBUTOR_ENABLE: *mut u32 = 0x0800_0100 as _;
const CORE_CONTROL: *mut u32 = 0x0801_0000 as _;
const CORE_PRIORITY_MASK: *mut u32 = 0x0801_0004 as _;
const CORE_ACKNOWLEDGE: *const u32 = 0x0801_000c as _;
const CORE_END_OF_INTERRUPT: *mut u32 = 0x0801_0010 as _;
const TIMER_INTERRUPT: u32 = 27;

/// Stores or loads each integer register that a call may change.
macro_rules! caller_saved {
    ($access:literal) => {
        concat!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n",
            $access,
            " x\\n, [sp, #8 * \\n]\n.endr\n",
            $access,
            " x30, [sp, #152]",
        )
    };
}

global_asm!(
    ".section .text.timer_vectors, \"ax\"",
    ".globl __timer_vectors",
    ".balign 2048",
    "__timer_vectors:",
    ".rept 5",
    "   b __fault_entry",
    ".balign 128",
    ".endr",
    // The sixth vector is an interrupt at this level. The later ones cannot happen.
    "   sub sp, sp, #160",
    caller_saved!("str"),
    "   bl {interrupt}",
    caller_saved!("ldr"),
    "   add sp, sp, #160",
    "   eret",
    interrupt = sym interrupt,
);

extern "C" fn interrupt() {
    // SAFETY: this stops the timer, and tells the interrupt controller that it was heard.
    unsafe {
        let interrupt = CORE_ACKNOWLEDGE.read_volatile();
        asm!("msr cntv_ctl_el0, xzr", "isb");
        CORE_END_OF_INTERRUPT.write_volatile(interrupt);
    }
    super::fire();
}

pub fn arm(microseconds: u32) {
    // SAFETY: these are the `virt` machine's registers, and the vectors save what they use.
    unsafe {
        DISTRIBUTOR_ENABLE.write_volatile(1 << TIMER_INTERRUPT);
        DISTRIBUTOR_CONTROL.write_volatile(1);
        CORE_PRIORITY_MASK.write_volatile(0xff);
        CORE_CONTROL.write_volatile(1);
        let ticks_per_second: u64;
        asm!("mrs {}, cntfrq_el0", out(reg) ticks_per_second);
        asm!(
            "adrp {vectors}, __timer_vectors",
            "add {vectors}, {vectors}, :lo12:__timer_vectors",
            "msr vbar_el1, {vectors}",
            "msr cntv_tval_el0, {ticks}",
            "msr cntv_ctl_el0, {enable}",
            "msr daifclr, #2",
            vectors = out(reg) _,
            ticks = in(reg) u64::from(microseconds) * ticks_per_second / 1_000_000,
            enable = in(reg) 1_u64,
        );
    }
}
