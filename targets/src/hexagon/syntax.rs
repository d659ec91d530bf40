//! Names in MIR and in assembly.

use super::instructions::{SPELLINGS, layout};
use crate::shared::spelling;
use core::fmt::{self, Write};
use thimble_core::ir::{Bank, Inst, Reg, View};
use thimble_core::target::{Description, Syntax, write_template};

pub static SYNTAX: Syntax = Syntax {
    instructions: SPELLINGS,
    classes: &["intregs", "doubleregs", "predregs"],
    class_aliases: &[
        ("generalsubregs", "intregs"),
        ("intregslow8", "intregs"),
        ("generaldoublelow8regs", "doubleregs"),
    ],
    banks: ["gpr", "pred"],
    comment: "//",
    parts: ["isub_lo", "isub_hi"],
    call_mask: |_| "hexagoncsr",
    write_register,
};

const SPECIAL_NAMES: [&str; 6] = ["pc", "usr_ovf", "lc0", "sa0", "usr", "m0"];

fn write_register(register: Reg, out: &mut dyn Write) -> fmt::Result {
    let unit = register.unit();
    match (register.bank(), register.view()) {
        (Bank::General, View::Whole) => write!(out, "r{unit}"),
        (Bank::General, View::Pair) if unit.is_multiple_of(2) => write!(out, "d{}", unit / 2),
        (Bank::Second, View::Whole) if unit < 4 => write!(out, "p{unit}"),
        (Bank::Special, View::Whole) => {
            out.write_str(SPECIAL_NAMES.get(usize::from(unit)).ok_or(fmt::Error)?)
        }
        _ => Err(fmt::Error),
    }
}

pub fn write_assembly(
    _: &Description,
    inst: &Inst,
    place: &str,
    out: &mut dyn Write,
) -> fmt::Result {
    let template = spelling(SPELLINGS, inst.opcode)?.assembly;
    write_template(template, inst, place, out, &mut |field, out| match field.as_bytes() {
        [slot @ b'0'..=b'3'] => match inst.slots[usize::from(slot - b'0')] {
            both if both.view() == View::Pair => {
                write!(out, "r{}:{}", both.unit() + 1, both.unit())
            }
            register => write_register(register, out),
        },
        _ if layout(inst.opcode).holds(inst.immediate) => write!(out, "#{}", inst.immediate),
        _ => write!(out, "##{}", inst.immediate),
    })
}
