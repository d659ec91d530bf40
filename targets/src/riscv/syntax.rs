//! Names in MIR and in assembly.

use super::encode::atomics::{loop_orderings, update_of};
use super::features::RV64;
use super::instructions::{PseudoFloatImm_S, ROWS, SPELLINGS, Skip};
use super::registers::{RETURN_HINTS, ZERO};
use crate::shared::spelling;
use core::fmt::{self, Write};
use thimble_core::ir::{Bank, Inst, Reg, View};
use thimble_core::target::{Description, Syntax, write_template};

pub static SYNTAX: Syntax = Syntax {
    instructions: SPELLINGS,
    classes: &["gpr", "fpr32", "fpr64"],
    class_aliases: &[
        ("gprnox0", "gpr"),
        ("gprnox0x2", "gpr"),
        ("gprjalr", "gpr"),
        ("gprjalrnonx7", "gpr"),
    ],
    banks: ["gprb", "fprb"],
    comment: "#",
    parts: ["sub_gpr_even", "sub_gpr_odd"],
    call_mask: |abi| match abi.float_bytes {
        0 => "csr_ilp32_lp64",
        4 => "csr_ilp32f_lp64f",
        _ => "csr_ilp32d_lp64d",
    },
    write_register,
};

fn write_register(register: Reg, out: &mut dyn Write) -> fmt::Result {
    let unit = register.unit();
    match (register.bank(), register.view()) {
        (Bank::General, View::Whole) => write!(out, "x{unit}"),
        (Bank::Second, View::Narrow) => write!(out, "f{unit}_f"),
        (Bank::Second, View::Whole) => write!(out, "f{unit}_d"),
        _ => Err(fmt::Error),
    }
}

/// Writes the name that the C convention gives a register.
fn write_abi_name(register: Reg, out: &mut dyn Write) -> fmt::Result {
    let is_float = register.bank() == Bank::Second;
    let (role, number) = match register.unit() {
        unit @ 0..=4 if !is_float => {
            return out.write_str(["zero", "ra", "sp", "gp", "tp"][usize::from(unit)]);
        }
        unit @ 0..=7 => ('t', if is_float { unit } else { unit - 5 }),
        unit @ 8..=9 => ('s', unit - 8),
        unit @ 10..=17 => ('a', unit - 10),
        unit @ 18..=27 => ('s', unit - 16),
        unit => ('t', unit - if is_float { 20 } else { 25 }),
    };
    write!(out, "{}{role}{number}", if is_float { "f" } else { "" })
}

pub fn write_assembly(
    target: &Description,
    inst: &Inst,
    place: &str,
    out: &mut dyn Write,
) -> fmt::Result {
    let template = match spelling(SPELLINGS, inst.opcode)?.assembly {
        "{float}" if inst.opcode == PseudoFloatImm_S && inst.immediate == 0 => "fmv.w.x {0}, zero",
        "{float}" if inst.opcode == PseudoFloatImm_S => "li t6, {i}; fmv.w.x {0}, t6",
        "{float}" if inst.wide() == 0 => "fcvt.d.w {0}, zero",
        "{float}" if target.features & RV64 != 0 => "li t6, {w}; fmv.d.x {0}, t6",
        "{float}" => "addi sp, sp, -16; {halves}; fld {0}, 0(sp); addi sp, sp, 16",
        "{join}" => {
            "addi sp, sp, -16; sw {1}, 0(sp); sw {2}, 4(sp); fld {0}, 0(sp); addi sp, sp, 16"
        }
        "{extract}" => "addi sp, sp, -16; fsd {1}, 0(sp); lw {0}, {byte}(sp); addi sp, sp, 16",
        "jalr {0}" if inst.slots[0].mask() & RETURN_HINTS != 0 => "mv t6, {0}; jalr t6",
        "jr {0}" if inst.slots[0].mask() & RETURN_HINTS != 0 => "mv t6, {0}; jr t6",
        template => template,
    };
    write_template(template, inst, place, out, &mut |field, out| write_field(field, inst, out))
}

fn write_field(field: &str, inst: &Inst, out: &mut dyn Write) -> fmt::Result {
    match field {
        "rm" => {
            let modes = ["rne", "rtz", "rdn", "rup", "rmm", "5", "6", "dyn"];
            out.write_str(modes.get(inst.immediate as usize).ok_or(fmt::Error)?)
        }
        "test" => {
            let low_bits = i32::from(ROWS[inst.opcode.index()].access_bytes) - 1;
            out.write_str("andi t6, ")?;
            write_abi_name(inst.slots[1], out)?;
            write!(out, ", {low_bits}")?;
            match inst.immediate & low_bits {
                0 => Ok(()),
                _ => write!(out, "; addi t6, t6, {}", inst.immediate | !low_bits),
            }
        }
        "amo" => {
            let (_, name) = inst.atomic().operation().and_then(update_of).ok_or(fmt::Error)?;
            out.write_str(name)
        }
        "order" | "lr" | "sc" => {
            let [load, store] = loop_orderings(inst.atomic());
            let ordering = match field {
                "lr" => load,
                "sc" => store,
                _ => inst.atomic(),
            };
            let suffixes = [["", ".rl"], [".aq", ".aqrl"]];
            out.write_str(
                suffixes[usize::from(ordering.acquires())][usize::from(ordering.releases())],
            )
        }
        "byte" => write!(out, "{}", inst.immediate / 8),
        "halves" => {
            for (half, offset, joint) in [(inst.immediate, 0, "; "), (inst.upper() as i32, 4, "")] {
                match half {
                    0 => write!(out, "sw zero, {offset}(sp){joint}"),
                    _ => write!(out, "li t6, {half}; sw t6, {offset}(sp){joint}"),
                }?;
            }
            Ok(())
        }
        "skip" => {
            let Skip { branch, operands } = Skip::unpack(inst.immediate).ok_or(fmt::Error)?;
            let [left, right] =
                operands.map(|slot| if slot == 0 { ZERO } else { inst.slots[slot] });
            let template = spelling(SPELLINGS, branch)?.assembly.trim_end_matches(", {p}");
            write_template(template, inst, "", out, &mut |slot, out| {
                write_abi_name(if slot == "0" { left } else { right }, out)
            })
        }
        slot => {
            let slot = slot.parse::<usize>().ok().and_then(|slot| inst.slots.get(slot));
            write_abi_name(*slot.ok_or(fmt::Error)?, out)
        }
    }
}
