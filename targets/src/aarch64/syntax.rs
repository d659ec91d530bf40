//! The spellings of registers, classes and operands, in MIR and in assembly.

use super::formats::{condition, is_wide};
use super::immediates::logical_fields;
use super::instructions::{ROWS, SPELLINGS};
use super::registers::{LR, NZCV, SP, WSP, WZR, XZR, x, zero};
use super::shapes::Shape;
use crate::shared::spelling;
use core::fmt::{self, Write};
use thimble_core::ir::{Bank, Inst, Reg, View};
use thimble_core::target::{Description, Syntax, write_template};

pub static SYNTAX: Syntax = Syntax {
    instructions: SPELLINGS,
    classes: &[
        "gpr32",
        "gpr64",
        "gpr32common",
        "gpr64common",
        "gpr32sp",
        "gpr64sp",
        "gpr32all",
        "gpr64all",
        "fpr32",
        "fpr64",
        "fpr128",
    ],
    class_aliases: &[
        ("gpr32arg", "gpr32common"),
        ("gpr64arg", "gpr64common"),
        ("gpr64noip", "gpr64"),
        ("gpr64common_and_gpr64noip", "gpr64common"),
        ("tcgpr64", "gpr64common"),
    ],
    banks: ["gpr", "fpr"],
    comment: "//",
    parts: ["sub_32", ""],
    call_mask: |_| "csr_aarch64_aapcs",
    write_register,
};

const CONDITIONS: [&str; 16] = [
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv",
];
const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];

fn write_register(register: Reg, out: &mut dyn Write) -> fmt::Result {
    const FP: Reg = x(29);
    match register {
        FP => out.write_str("fp"),
        LR => out.write_str("lr"),
        _ => write_assembly_register(register, out),
    }
}

fn write_assembly_register(register: Reg, out: &mut dyn Write) -> fmt::Result {
    let prefix = match (register, register.bank(), register.view()) {
        (XZR, ..) => return out.write_str("xzr"),
        (WZR, ..) => return out.write_str("wzr"),
        (SP, ..) => return out.write_str("sp"),
        (WSP, ..) => return out.write_str("wsp"),
        (NZCV, ..) => return out.write_str("nzcv"),
        (_, Bank::General, View::Whole) => 'x',
        (_, Bank::General, View::Narrow) => 'w',
        (_, Bank::Second, View::Whole) => 'd',
        (_, Bank::Second, View::Narrow) => 's',
        (_, Bank::Second, View::Vector) => 'q',
        _ => return Err(fmt::Error),
    };
    write!(out, "{prefix}{}", register.unit())
}

fn write_mask(code: i32, wide: bool, out: &mut dyn Write) -> fmt::Result {
    let (size, ones, rotation) = logical_fields(code, wide).ok_or(fmt::Error)?;
    let run = (1u64 << ones) - 1;
    let mask = (0..64).step_by(size as usize).fold(0, |mask, position| mask | run << position);
    let mask = mask.rotate_right(rotation);
    write!(out, "#{:#x}", if wide { mask } else { mask >> 32 })
}

fn write_small_float(code: i32, out: &mut dyn Write) -> fmt::Result {
    let in_128ths = (16 + (code & 15)) << ((code >> 4 & 7) ^ 4);
    let sign = if code & 0x80 == 0 { "" } else { "-" };
    write!(out, "#{sign}{}.{:07}", in_128ths / 128, in_128ths % 128 * 78_125)
}

fn write_index(inst: &Inst, access_bytes: u8, out: &mut dyn Write) -> fmt::Result {
    let is_scaled = inst.immediate != 0;
    out.write_str(match (inst.slots[2].view(), inst.slots[3].0 != 0) {
        (View::Narrow, false) => ", uxtw",
        (View::Narrow, true) => ", sxtw",
        (_, true) => ", sxtx",
        (_, false) if is_scaled => ", lsl",
        (_, false) => "",
    })?;
    if is_scaled { write!(out, " #{}", access_bytes.trailing_zeros()) } else { Ok(()) }
}

/// A vector register, in the form that a template's letter names.
fn write_vector(register: Reg, form: u8, shape: Shape, out: &mut dyn Write) -> fmt::Result {
    const WHOLE: [&str; 4] = ["16b", "8h", "4s", "2d"];
    const HALF: [&str; 4] = ["8b", "4h", "2s", "1d"];
    const LANE: [&str; 4] = ["b", "h", "s", "d"];
    let (unit, size, wider) = (register.unit(), shape.size as usize, (shape.size as usize + 1) % 4);
    match form {
        b'V' => write!(out, "v{unit}"),
        b'B' => write!(out, "v{unit}.16b"),
        b'T' => write!(out, "v{unit}.{}", WHOLE[size]),
        b'W' => write!(out, "v{unit}.{}", WHOLE[wider]),
        b'H' => write!(out, "v{unit}.{}", if shape.is_high { WHOLE[size] } else { HALF[size] }),
        b'E' => write!(out, "v{unit}.{}[{}]", LANE[size], shape.number),
        b'F' => write!(out, "v{unit}.{}[{}]", LANE[size], shape.source),
        b'w' => write!(out, "{}{unit}", LANE[wider]),
        b'S' => write!(out, "s{unit}"),
        b'D' => write!(out, "d{unit}"),
        b'L' => write!(out, "{{ v{unit}.16b }}"),
        b'l' => write!(out, "{{ v{unit}.8b }}"),
        b'R' => write!(out, "{{ v{unit}.{} }}", WHOLE[size]),
        b'I' => write!(out, "{{ v{unit}.{} }}[{}]", LANE[size], shape.number),
        _ => Err(fmt::Error),
    }
}

/// The template of the alias that a programmer would write, where the operands allow one.
fn alias(name: &str, inst: &Inst, wide: bool) -> Option<&'static str> {
    let is_zero = |slot: usize| inst.slots[slot] == zero(wide);
    let (rotation, top_bit) = (inst.immediate, i32::from(inst.slots[2].0));
    let (family, form) = name.split_once(['W', 'X'])?;
    Some(match (family, form) {
        ("ORR", "rr") if is_zero(1) => "mov {0}, {2}",
        ("ORR", "rs") if is_zero(1) && inst.immediate == 0 => "mov {0}, {2}",
        ("ORN", "rr") if is_zero(1) => "mvn {0}, {2}",
        ("SUB", "rr") if is_zero(1) => "neg {0}, {2}",
        ("MADD", _) if is_zero(3) => "mul {0}, {1}, {2}",
        ("CSINC", _) if is_zero(1) && is_zero(2) && inst.immediate < condition::AL => {
            "cset {0}, {opposite}"
        }
        ("EXTR", _) if inst.slots[1] == inst.slots[2] => "ror {0}, {1}, #{i}",
        ("UBFM", _) if top_bit == 31 | i32::from(wide) << 5 => "lsr {0}, {1}, #{i}",
        ("SBFM", _) if top_bit == 31 | i32::from(wide) << 5 => "asr {0}, {1}, #{i}",
        ("UBFM", _) if top_bit + 1 == rotation => "lsl {0}, {1}, #{to}",
        ("UBFM", _) if top_bit < rotation => "ubfiz {0}, {1}, #{to}, #{length}",
        ("SBFM", _) if top_bit < rotation => "sbfiz {0}, {1}, #{to}, #{length}",
        ("UBFM", _) => "ubfx {0}, {1}, #{i}, #{length}",
        ("SBFM", _) => "sbfx {0}, {1}, #{i}, #{length}",
        _ => return None,
    })
}

pub fn write_assembly(
    _: &Description,
    inst: &Inst,
    place: &str,
    out: &mut dyn Write,
) -> fmt::Result {
    let spelling = spelling(SPELLINGS, inst.opcode)?;
    let row = &ROWS[inst.opcode.index()];
    let (code, shape) = (inst.immediate, Shape::from_immediate(inst.immediate));
    let slot = |digit: &u8| inst.slots[usize::from(digit & 3)];
    let template = alias(spelling.name, inst, is_wide(row)).unwrap_or(spelling.assembly);
    // An instruction that only sets the flags has a name of its own, and no result.
    let compares = [("subs {0},", "cmp"), ("adds {0},", "cmn"), ("ands {0},", "tst")];
    let compare =
        compares.iter().find_map(|(long, short)| Some((*short, template.strip_prefix(long)?)));
    let (mnemonic, template) =
        compare.filter(|_| inst.slots[0] == zero(is_wide(row))).unwrap_or(("", template));
    out.write_str(mnemonic)?;
    let number = i32::from(inst.slots[usize::from(row.registers) & 3].0);
    write_template(template, inst, place, out, &mut |field, out| match field.as_bytes() {
        [digit @ b'0'..=b'3'] => write_assembly_register(slot(digit), out),
        [b'w', digit] => write_assembly_register(slot(digit).with_view(View::Narrow), out),
        [b'b', digit] => write!(out, "b{}", slot(digit).unit()),
        [b'v', digit] => write!(out, "v{}.8b", slot(digit).unit()),
        b"lsl" if number == 0 => Ok(()),
        b"lsl" => write!(out, ", lsl #{number}"),
        b"to" => write!(out, "{}", (32 << u32::from(is_wide(row))) - code),
        b"length" => write!(out, "{}", number + 1 - if number < code { 0 } else { code }),
        b"opposite" => out.write_str(CONDITIONS[code as usize & 15 ^ 1]),
        b"shift" => write!(out, "{} #{}", SHIFTS[code as usize >> 6 & 3], code & 63),
        b"extend" if code & 7 == 0 => out.write_str(EXTENSIONS[code as usize >> 3 & 7]),
        b"extend" => write!(out, "{} #{}", EXTENSIONS[code as usize >> 3 & 7], code & 7),
        b"condition" => out.write_str(CONDITIONS[code as usize & 15]),
        b"branch" => out.write_str(CONDITIONS[usize::from(inst.slots[0].0 & 15)]),
        b"mask" => write_mask(code, is_wide(row), out),
        b"acquire" => out.write_str(if inst.atomic().acquires() { "a" } else { "" }),
        b"release" => out.write_str(if inst.atomic().releases() { "l" } else { "" }),
        b"float" => write_small_float(code, out),
        b"test" => write!(out, "tst x{}, #{}", inst.slots[1].unit(), row.access_bytes - 1),
        b"index" => write_index(inst, row.access_bytes, out),
        [digit @ b'0'..=b'3', form] => write_vector(slot(digit), *form, shape, out),
        b"s" => out.write_str(if shape.is_unsigned { "u" } else { "s" }),
        b"two" => out.write_str(if shape.is_high { "2" } else { "" }),
        b"k" => write!(out, "{}", shape.number),
        b"bytes" => write!(
            out,
            "#{:#x}",
            (0..8).map(|bit| ((code as u64 >> bit & 1) * 0xff) << (8 * bit)).sum::<u64>()
        ),
        _ => Err(fmt::Error),
    })
}
