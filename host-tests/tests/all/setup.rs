//! Set-up yields tools that really run.

use host_tests::{Tool, run_with_input, tool};

#[test]
fn the_assembler_knows_every_target() {
    for triple in ["riscv32", "riscv64", "aarch64", "hexagon"] {
        let Some(mut assembler) = tool(Tool::LLVM_MC) else { return };
        let output = run_with_input(assembler.args(["-show-encoding", "-triple", triple]), b"nop");
        assert!(String::from_utf8_lossy(&output.stdout).contains("encoding"), "{output:?}");
    }
}

#[test]
fn every_emulator_starts() {
    for qemu in [Tool::QEMU_RISCV32, Tool::QEMU_RISCV64, Tool::QEMU_AARCH64, Tool::QEMU_HEXAGON] {
        let Some(mut qemu) = tool(qemu) else { return };
        let output = run_with_input(qemu.arg("--version"), b"");
        assert!(String::from_utf8_lossy(&output.stdout).contains("QEMU"), "{output:?}");
    }
}
