//! What an ELF object says about a RISC-V target.

use super::features::{A, C, D, F, M, RV64, ZBA, ZBB};
use crate::elf::Machine;
use alloc::vec::Vec;
use object::{Architecture, elf};
use thimble_core::Target;

pub fn machine(target: &Target) -> Machine {
    let float_abi = match target.abi.float_bytes {
        8 => elf::EF_RISCV_FLOAT_ABI_DOUBLE,
        4 => elf::EF_RISCV_FLOAT_ABI_SINGLE,
        _ => elf::EF_RISCV_FLOAT_ABI_SOFT,
    };
    let is_wide = target.features & RV64 != 0;
    Machine {
        architecture: if is_wide { Architecture::Riscv64 } else { Architecture::Riscv32 },
        flags: float_abi | if target.features & C != 0 { elf::EF_RISCV_RVC } else { 0 },
        attributes: Some((
            ".riscv.attributes",
            elf::SHT_RISCV_ATTRIBUTES,
            attributes(target.features),
        )),
    }
}

/// Names exactly the chosen extensions, so that a disassembler refuses any other instruction.
fn attributes(features: u16) -> Vec<u8> {
    const FILE_TAG: u8 = 1;
    const ARCHITECTURE_TAG: u8 = 5;
    let mut extensions = alloc::vec![if features & RV64 == 0 { "rv32i2p1" } else { "rv64i2p1" }];
    let versions = [
        (M, "m2p0"),
        (A, "a2p1"),
        (F, "f2p2"),
        (D, "d2p2"),
        (C, "c2p0"),
        (F, "zicsr2p0"),
        (ZBA, "zba1p0"),
        (ZBB, "zbb1p0"),
    ];
    extensions.extend(versions.iter().filter(|(bit, _)| features & bit != 0).map(|(_, name)| name));

    // Each length counts itself, and the inner one also its tag.
    let length = |rest: &[u8], header_bytes: u32| (rest.len() as u32 + header_bytes).to_le_bytes();
    let attribute = [&[ARCHITECTURE_TAG], extensions.join("_").as_bytes(), b"\0"].concat();
    let vendor = [&b"riscv\0"[..], &[FILE_TAG], &length(&attribute, 5), &attribute].concat();
    [&b"A"[..], &length(&vendor, 4), &vendor].concat()
}
