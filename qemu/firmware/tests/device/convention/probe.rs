//! Calls a function with chosen values in the registers that it must not change.

use core::arch::naked_asm;

/// A caller-saved register, which only a reservation can protect.
pub const RESERVED: u8 = if cfg!(target_arch = "aarch64") { 9 } else { 7 };

/// A slot for each general register by its number, and then for each float register.
pub type Slots = [u64; 64];

#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
macro_rules! riscv {
    ($load:literal $store:literal $float:literal) => {
        naked_asm!(
            ".option push; .option arch, +d",
            ".macro exchange",
            ".irp n, 3,4,7,8,9,18,19,20,21,22,23,24,25,26,27",
            concat!($load, " t0, 8*\\n(a4); ", $store, " x\\n, 8*\\n(a4); mv x\\n, t0"),
            ".endr",
            "beqz a5, 1f",
            ".irp n, 8,9,18,19,20,21,22,23,24,25,26,27",
            concat!("f", $load, " ft0, 256+8*\\n(a4); f", $store, " f\\n, 256+8*\\n(a4)"),
            concat!("fmv.", $float, " f\\n, ft0"),
            ".endr",
            "1:",
            ".endm",
            "addi sp, sp, -32",
            concat!($store, " ra, 0(sp); ", $store, " a4, 8(sp); ", $store, " a5, 16(sp)"),
            "exchange",
            "jalr a3",
            concat!($load, " ra, 0(sp); ", $load, " a4, 8(sp); ", $load, " a5, 16(sp)"),
            "exchange",
            "addi sp, sp, 32; ret",
            ".purgem exchange",
            ".option pop",
        )
    };
}

/// Exchanges the registers with the slots, calls `callee(a, b, c)`, and exchanges them back.
///
/// # Safety
///
/// The callee takes those arguments, and runs no Rust code: `gp` and `tp` hold sentinels too.
#[unsafe(naked)]
pub unsafe extern "C" fn probe(
    a: usize,
    b: usize,
    c: usize,
    callee: usize,
    slots: &mut Slots,
    has_floats: bool,
) -> usize {
    #[cfg(target_arch = "riscv32")]
    riscv!("lw" "sw" "s");
    #[cfg(target_arch = "riscv64")]
    riscv!("ld" "sd" "d");
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".arch_extension fp",
        ".macro exchange",
        ".irp n, 9,18,19,20,21,22,23,24,25,26,27,28,29",
        "ldr x10, [x4, 8*\\n]; str x\\n, [x4, 8*\\n]; mov x\\n, x10",
        ".endr",
        "tbz w5, 0, 1f",
        ".irp n, 8,9,10,11,12,13,14,15",
        "ldr x10, [x4, 256+8*\\n]; str d\\n, [x4, 256+8*\\n]; fmov d\\n, x10",
        ".endr",
        "1:",
        ".endm",
        "stp x4, x5, [sp, -32]!; str x30, [sp, 16]",
        "exchange",
        "blr x3",
        "ldr x30, [sp, 16]; ldp x4, x5, [sp], 32",
        "exchange",
        "ret",
        ".purgem exchange",
    );
    #[cfg(target_arch = "hexagon")]
    naked_asm!(
        ".macro exchange",
        ".irp n, 7,16,17,18,19,20,21,22,23,24,25,26,27,30",
        "r6 = memw(r4+#8*\\n)",
        "memw(r4+#8*\\n) = r\\n",
        "r\\n = r6",
        ".endr",
        ".endm",
        "r29 = add(r29, #-8)",
        "memw(r29+#0) = r31",
        "memw(r29+#4) = r4",
        "exchange",
        "callr r3",
        "r31 = memw(r29+#0)",
        "r4 = memw(r29+#4)",
        "exchange",
        "r29 = add(r29, #8)",
        "jumpr r31",
        ".purgem exchange",
    );
}
