//! Starts the second core of QEMU's `virt` machines.

use core::arch::{asm, global_asm};

const STACK_BYTES: usize = 16 << 10;

static mut STACK: [u128; STACK_BYTES / 16] = [0; STACK_BYTES / 16];

extern "C" fn second() -> ! {
    thimble_firmware::arch::prepare();
    crate::swapping::keep_calling()
}

// Every hart comes out of reset here.
#[cfg(not(target_arch = "aarch64"))]
global_asm!(
    ".section .text.reset, \"ax\"",
    "   csrr t0, mhartid",
    "   bnez t0, 1f",
    "   tail _start",
    "1: la sp, {stack} + {bytes}",
    "   li t0, 1 << 13",
    "   csrs mstatus, t0",
    "   tail {second}",
    stack = sym STACK,
    bytes = const STACK_BYTES,
    second = sym second,
);

#[cfg(target_arch = "aarch64")]
global_asm!(
    ".section .text.second, \"ax\"",
    ".globl second_start",
    "second_start:",
    "   ldr x0, ={stack} + {bytes}",
    "   mov sp, x0",
    "   mov x0, 3 << 20",
    "   msr cpacr_el1, x0",
    "   isb",
    "   b {second}",
    stack = sym STACK,
    bytes = const STACK_BYTES,
    second = sym second,
);

/// RISC-V's is running already.
pub fn start_second() {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is PSCI's `CPU_ON`, for a core that nothing else uses.
    unsafe {
        unsafe extern "C" {
            fn second_start();
        }
        asm!("hvc 0", in("x0") 0xc400_0003_u64, in("x1") 1_u64, in("x2") second_start, in("x3") 0_u64, clobber_abi("C"));
    }
}

pub fn this_core() -> usize {
    let number: usize;
    // SAFETY: reading a register changes nothing.
    unsafe {
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, mpidr_el1", out(reg) number, options(nomem, nostack));
        #[cfg(not(target_arch = "aarch64"))]
        asm!("csrr {}, mhartid", out(reg) number, options(nomem, nostack));
    }
    number & 0xff
}
