//! Registers, types, places and constants as text.

use super::Printer;
use crate::ir::{Bank, Form, Inst, Kind, Mark, ObjectKind, Part, Place, Reg, flag};
use alloc::format;
use alloc::string::{String, ToString};

pub(in crate::text) fn type_name(kind: Kind, spell_floats: bool) -> &'static str {
    match kind {
        Kind::F32 if spell_floats => "f32",
        Kind::F64 if spell_floats => "f64",
        Kind::I32 | Kind::F32 => "s32",
        Kind::I64 | Kind::F64 => "s64",
        Kind::P32 | Kind::P64 => "p0",
        Kind::S1 => "s1",
        Kind::V128 => "s128",
    }
}

/// How an instruction names a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Definition,
    Use,
    TypedUse,
}

impl Printer<'_> {
    /// A register or frame object, with no flags, class or type.
    pub fn register(&self, register: Reg) -> String {
        if register.is_virtual() {
            let (index, named) = (register.index(), &self.names.registers);
            let name = match named.get(index) {
                Some(name) => name.clone(),
                None => (self.names.next_register + (index - named.len()) as u64).to_string(),
            };
            return match register.part() {
                Part::Whole => format!("%{name}"),
                part => format!("%{name}.{}", self.syntax.parts[part as usize - 1]),
            };
        }
        if let Some(index) = register.as_frame_object() {
            let object = self.function.objects.get(index);
            let fixed = object.is_some_and(|object| object.kind == ObjectKind::Incoming);
            let prefix = if fixed { "fixed-" } else { "" };
            return format!("%{prefix}stack.{}", self.object_id(index).0);
        }
        let mut name = String::from("$");
        match register.is_physical().then(|| (self.syntax.write_register)(register, &mut name)) {
            Some(Ok(())) => name,
            Some(Err(_)) => format!("$unknown{:x}", register.0),
            None => "$noreg".into(),
        }
    }

    /// A register with its flags, and its class or type where LLVM prints them.
    pub(super) fn operand(&self, register: Reg, marks: u16, role: Role) -> String {
        let mut text = String::new();
        let last = if role == Role::Definition { "dead " } else { "killed " };
        let flags = [(Mark::LAST, last), (Mark::UNDEF, "undef "), (Mark::RENAMABLE, "renamable ")];
        for (mark, word) in flags {
            if marks & mark != 0 && (register.is_virtual() || register.is_physical()) {
                text += word;
            }
        }
        text += &self.register(register);
        let Some(row) = self.function.registers.get(register.index()) else { return text };
        let declares = role == Role::Definition || !self.defined[register.index()];
        let written = self.names.classes.get(register.index()).and_then(Option::as_ref);
        let written = written.filter(|(class, _)| *class == row.class).map(|(_, name)| &**name);
        if let Some(class) = self.syntax.classes.get(usize::from(row.class.0)) {
            if declares {
                text += &format!(":{}", written.unwrap_or(class));
            }
            // A generic operation may take it as a type that is not its class's own.
            let own = self.function.class(row.class).kind;
            let is_implied = self.function.form > Form::Legal
                || row.kind == own
                || (row.kind != Kind::S1 && row.kind.machine() == own.machine());
            if declares && !is_implied {
                text += &format!("({})", type_name(row.kind, self.spells_floats));
            }
            return text;
        }
        if declares {
            text += ":";
            text +=
                written.unwrap_or(if self.has_banks() { self.bank_name(row.kind) } else { "_" });
        }
        if declares || role == Role::TypedUse {
            return format!("{text}({})", type_name(row.kind, self.spells_floats));
        }
        text
    }

    fn bank_name(&self, kind: Kind) -> &'static str {
        let target = self.function.target;
        let class = target.class_for(kind);
        let class = target.machine.classes.get(usize::from(class.0));
        self.syntax.banks[usize::from(class.is_some_and(|class| class.bank == Bank::Second))]
    }

    pub(super) fn place(&self, place: Place) -> String {
        match place {
            Place::Block(block) => format!("%bb.{}", block.0),
            Place::Label(number) => format!("label({number})"),
            Place::Symbol(number) => match self.names.symbols.get(&number) {
                Some(written) => written.clone(),
                None => format!("&symbol{number}"),
            },
            Place::Data(offset) => format!("data({offset})"),
            Place::JumpTable(start) => {
                let function = self.function;
                let owns = |inst: &Inst| {
                    function.row(inst.opcode).flags & flag::TABLE_JUMP == flag::TABLE_JUMP
                        && inst.list_range().start == start as usize
                };
                let mut blocks = function.block_ids();
                match blocks.find(|&at| function.instructions(at).any(|id| owns(&function[id]))) {
                    Some(block) => format!("table(%bb.{})", block.0),
                    None => "table()".into(),
                }
            }
            Place::HelperSlot(number) => format!("helper({number})"),
            Place::Trap(code) => format!("trap({code})"),
        }
    }
}

pub(super) fn constant(kind: Kind, bits: i64) -> String {
    match kind {
        Kind::S1 => format!("i1 {}", bits != 0),
        Kind::V128 => format!("splat {bits}"),
        Kind::F32 => format!("float {}", float(widen(bits as u32))),
        Kind::F64 => format!("double {}", float(bits as u64)),
        _ => format!("i{} {bits}", kind.bits()),
    }
}

/// LLVM writes a `float` as the `double` of the same value. A NaN keeps its payload.
fn widen(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        return u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29;
    }
    f64::from(value).to_bits()
}

/// Six decimals where they are exact, and otherwise the bits.
fn float(bits: u64) -> String {
    let value = f64::from_bits(bits);
    let decimal = format!("{value:.6e}");
    if let Some((digits, exponent)) = decimal.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
        && decimal.parse().is_ok_and(|read: f64| read.to_bits() == bits)
    {
        return format!("{digits}e{exponent:+03}");
    }
    format!("0x{bits:016X}")
}
