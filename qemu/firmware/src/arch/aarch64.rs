//! QEMU's Arm `virt` machine, at exception level 1.

use core::arch::{asm, global_asm};

use crate::counters::Counts;

/// `CPACR_EL1`: a soft-float image leaves the float and vector registers trapping.
const FLOAT_ACCESS: u64 = if cfg!(target_feature = "neon") { 3 << 20 } else { 0 };

global_asm!(
    ".section .text.start, \"ax\"",
    ".globl _start, __fault_entry",
    "_start:",
    "   ldr x0, =__stack_top",
    "   mov sp, x0",
    "   adr x0, 1f",
    "   msr vbar_el1, x0",
    "   mov x0, {float_access}",
    "   msr cpacr_el1, x0",
    "   isb",
    "   b {start}",
    ".balign 2048",
    "1:",
    ".rept 16",
    ".balign 128",
    "   b __fault_entry",
    ".endr",
    // The stack pointer may be what went wrong.
    "__fault_entry:",
    "   ldr x0, =__stack_top",
    "   mov sp, x0",
    "   mrs x0, esr_el1",
    "   mrs x1, elr_el1",
    "   mrs x2, far_el1",
    "   b {fault}",
    ".ltorg",
    float_access = const FLOAT_ACCESS,
    start = sym crate::start,
    fault = sym fault,
);

/// Maps the first four gigabytes to themselves, a gigabyte an entry.
#[repr(align(64))]
struct TranslationTable([u64; 4]);

/// A valid block that has been accessed, with attribute 0 (device) and no execution.
const DEVICE_BLOCK: u64 = 1 | 1 << 10 | 3 << 53;
/// A valid, inner-shareable block that has been accessed, with attribute 1 (cached memory).
const MEMORY_BLOCK: u64 = 1 | 1 << 10 | 3 << 8 | 1 << 2;

static IDENTITY: TranslationTable =
    TranslationTable([DEVICE_BLOCK, 1 << 30 | MEMORY_BLOCK, 2 << 30 | MEMORY_BLOCK, 0]);

/// Bits of `SCTLR_EL1`.
const TRANSLATION_AND_CACHES: u64 = 1 | 1 << 2 | 1 << 12;
const ALIGNMENT_CHECK: u64 = 1 << 1;
const STACK_ALIGNMENT_CHECK: u64 = 1 << 3;

/// Starts the cycle counter and the MMU. Without the MMU all memory counts as device memory, where
/// a misaligned access faults.
pub fn prepare() {
    // 32-bit addresses, 4 KiB granules, and no walks of the upper half.
    let translation_control: u64 = 32 | 1 << 23 | 2 << 30;
    // SAFETY: the table maps everything in use to its present address.
    unsafe {
        asm!(
            "msr pmcr_el0, {counting}",
            "msr pmcntenset_el0, {cycle_counter}",
            "msr mair_el1, {attributes}",
            "msr tcr_el1, {translation_control}",
            "msr ttbr0_el1, {table}",
            "isb",
            counting = in(reg) 1_u64 | 1 << 6,
            cycle_counter = in(reg) 1_u64 << 31,
            attributes = in(reg) 0xff00_u64,
            translation_control = in(reg) translation_control,
            table = in(reg) IDENTITY.0.as_ptr(),
        );
    }
    set_system_control(TRANSLATION_AND_CACHES | STACK_ALIGNMENT_CHECK);
}

/// Makes every later misaligned access fault, as it does on a `strict-align` core.
pub fn fault_on_misalignment() {
    set_system_control(ALIGNMENT_CHECK);
}

fn set_system_control(bits: u64) {
    // SAFETY: the image is built with strict alignment, and `prepare` has set up translation.
    unsafe {
        asm!(
            "mrs {control}, sctlr_el1",
            "orr {control}, {control}, {bits}",
            "msr sctlr_el1, {control}",
            "isb",
            control = out(reg) _,
            bits = in(reg) bits,
        );
    }
}

extern "C" fn fault(syndrome: usize, code_address: usize, data_address: usize) -> ! {
    let name = match (syndrome >> 26, syndrome & 0x3f) {
        (0x00, _) => "illegal instruction",
        (0x07, _) => "use of a float register",
        (0x21 | 0x22, _) => "instruction fetch fault",
        (0x25, 0x21) | (0x26, _) => "misaligned access",
        (0x25, _) => "data abort",
        (0x3c, _) => "breakpoint",
        _ => "exception",
    };
    crate::failure::report_fault(name, syndrome, code_address, data_address)
}

/// # Safety
///
/// `block` must be what `operation` expects, with addresses that are valid for it.
pub(super) unsafe fn call_host(operation: usize, block: &[usize]) -> usize {
    let result;
    // SAFETY: the caller vouches for the block.
    unsafe {
        asm!("hlt 0xf000", inout("x0") operation => result, in("x1") block.as_ptr(), options(nostack));
    }
    result
}

pub(crate) const COUNTER_MASK: u64 = u64::MAX;

/// Under `-icount shift=0` a cycle is an instruction.
pub(crate) fn counts() -> Counts {
    let instructions;
    // SAFETY: reading a register changes nothing.
    unsafe { asm!("mrs {}, pmccntr_el0", out(reg) instructions, options(nostack)) };
    Counts { instructions, packets: 0, cycles: 0 }
}

/// The caller's stack pointer.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let address;
    // SAFETY: reading a register changes nothing.
    unsafe { asm!("mov {}, sp", out(reg) address, options(nostack)) };
    address
}
