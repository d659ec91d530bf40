//! Fills an instruction from its operands, as its spelling directs.

use super::Reader;
use super::error::{Reading, refuse};
use super::syntax::{Line, Operand, argument, first_word, integer, numbered};
use crate::ir::{Bank, Block, ClassId, Inst, Kind, Mark, Opcode, Place, Reg, View, flag};
use crate::target::Class;
use crate::text::spelling::{
    FLOAT_PREDICATES, Field, INT_PREDICATES, fields, vector_operation_named,
};
use alloc::string::String;
use core::ops::RangeInclusive;

/// Hexadecimal and unsigned spellings of a 32-bit immediate wrap.
const WORD: RangeInclusive<i128> = i32::MIN as i128..=u32::MAX as i128;
const DOUBLE_WORD: RangeInclusive<i128> = i64::MIN as i128..=u64::MAX as i128;
const HALF_WORD: RangeInclusive<i128> = i16::MIN as i128..=u16::MAX as i128;

pub fn number(text: &str, range: RangeInclusive<i128>) -> Reading<'_, i128> {
    match integer(text) {
        Some(value) if range.contains(&value) => Ok(value),
        Some(_) => refuse!(text, "the immediate {text} is out of range"),
        None if text.starts_with(['@', '&']) || text.contains('(') => {
            refuse!(text, "the operand '{text}' is outside the supported subset of MIR")
        }
        None => refuse!(text, "expected an integer, found '{text}'"),
    }
}

/// An operand's marks, for slot 0.
pub fn marks(operand: &Operand) -> u16 {
    let all = [
        (operand.renamable, Mark::RENAMABLE),
        (operand.killed || operand.dead, Mark::LAST),
        (operand.undef, Mark::UNDEF),
    ];
    all.iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| mark).sum()
}

impl<'t> Reader<'_, 't> {
    /// Gives the instruction, and the explicit operands that its spelling does not cover.
    pub(super) fn fill<'l>(
        &mut self,
        line: &'l Line<'t>,
        opcode: Opcode,
        spelling: &'static str,
    ) -> Reading<'t, (Inst, &'l [Operand<'t>])> {
        let (name, defs) = (line.opcode, self.row(opcode).defs);
        if line.defs.len() != defs.into() {
            let found = line.defs.len();
            return refuse!(line.at, "{name} defines {defs} register operand(s), not {found}");
        }
        let mut inst = Inst::new(opcode, [], 0);
        for (slot, operand) in line.defs.iter().enumerate() {
            self.field(&mut inst, Field::Register(slot), operand)?;
        }
        let mut rest = &line.operands[..];
        let mut all = fields(spelling).peekable();
        while let Some(field) = all.next() {
            let takes_object = matches!(all.peek(), Some(Field::Immediate(_) | Field::Offset))
                && self.row(opcode).has(flag::LOADS | flag::STORES | flag::REMATERIALISABLE);
            if let Some(next) = rest.first().filter(|it| it.is_frame_object() && !takes_object) {
                return refuse!(next.at, "{name} cannot take a stack object here");
            }
            let comes = |start| rest.first().is_some_and(|next| next.value.starts_with(start));
            match (field, rest) {
                (Field::Literal(text), _) if text.starts_with("implicit") => {}
                (Field::Offset, _) if !comes("offset(") => {}
                (Field::Named, _) if !comes("named(") => {}
                (_, [operand, others @ ..]) => {
                    self.field(&mut inst, field, operand)?;
                    rest = others;
                }
                (_, []) => return refuse!(line.opcode, "too few operands for {name}"),
            }
        }
        Ok((inst, rest))
    }

    fn field(&mut self, inst: &mut Inst, field: Field, operand: &Operand<'t>) -> Reading<'t, ()> {
        let text = operand.value;
        let predicate = |word, names: &[&str]| match argument(text, word) {
            Some(name) => match names.iter().position(|known| *known == name) {
                Some(index) => Ok(index as i32),
                None => {
                    refuse!(name, "the predicate '{name}' is outside the supported subset of MIR")
                }
            },
            None => refuse!(text, "expected {word}(…), found '{text}'"),
        };
        match field {
            Field::Register(slot) | Field::TypedRegister(slot) => {
                inst.slots[slot] = self.register(operand)?;
                inst.marks |= Mark::on(slot, marks(operand));
            }
            Field::Number(slot) => inst.slots[slot] = Reg(number(text, HALF_WORD)? as u16),
            Field::Immediate(_) | Field::Offset if let Some(bytes) = argument(text, "offset") => {
                inst.immediate = number(bytes, WORD)? as i32;
            }
            Field::Offset => return refuse!(text, "expected offset(…), found '{text}'"),
            Field::Immediate(scale) => {
                let scale = i128::from(scale);
                let range = WORD.start() / scale..=WORD.end() / scale;
                inst.immediate = (number(text, range)? * scale) as i32;
            }
            Field::Named => match argument(text, "named") {
                Some(count) => inst.immediate = number(count, 0..=u16::MAX.into())? as i32 + 1,
                None => return refuse!(text, "expected named(…), found '{text}'"),
            },
            Field::Wide => *inst = inst.with_wide(number(text, DOUBLE_WORD)? as i64),
            Field::Place => *inst = inst.with_place(self.place(text)?),
            Field::Constant => {
                let kind = self.registers.rows.get(inst.result().index()).map(|row| row.kind);
                *inst = inst.with_wide(constant(text, kind)?);
            }
            Field::IntPredicate => inst.immediate = predicate("intpred", &INT_PREDICATES)?,
            Field::FloatPredicate => inst.immediate = predicate("floatpred", &FLOAT_PREDICATES)?,
            Field::VectorOperation => match vector_operation_named(text) {
                Some(operation) => inst.immediate = operation.immediate(),
                None => {
                    return refuse!(
                        text,
                        "expected an operation such as add.i16x8, found '{text}'"
                    );
                }
            },
            Field::TrapCode => match self.place(text)? {
                Place::Trap(code) => *inst = inst.with_upper(code),
                _ => return refuse!(text, "expected trap(…), found '{text}'"),
            },
            Field::Literal(wanted) => {
                if text != first_word(wanted.trim_start_matches("undef")).0 {
                    return refuse!(text, "only '{wanted}' is supported here, not '{text}'");
                }
            }
        }
        Ok(())
    }

    /// A virtual or physical register, or a frame object.
    pub(super) fn register(&self, operand: &Operand<'t>) -> Reading<'t, Reg> {
        let text = operand.value;
        if operand.is_virtual() {
            let register = self.registers.get(self.syntax, operand)?;
            let class = self.registers.rows[register.index()].class;
            if let Some(class) = self.target.machine.classes.get(usize::from(class.0)) {
                self.check_offered(text, class.bank, class.view)?;
            }
            return Ok(register);
        }
        for (prefix, fixed) in [("%stack.", false), ("%fixed-stack.", true)] {
            if text.starts_with(prefix) {
                return match self.keys.object(numbered(text, prefix)?, fixed) {
                    Some(index) => Ok(Reg::frame_object(index)),
                    None => refuse!(text, "the stack object '{text}' is not declared"),
                };
            }
        }
        if let Some(extra) = operand.part.or(operand.class).or(operand.kind) {
            return refuse!(extra, "a physical register cannot have '{extra}'");
        }
        let register = self.physical(text)?;
        if register.is_physical() && !operand.implicit {
            self.check_offered(text, register.bank(), register.view())?;
        }
        Ok(register)
    }

    /// A copy needs no feature by itself, so its float registers must be checked.
    fn check_offered(&self, text: &'t str, bank: Bank, view: View) -> Reading<'t, ()> {
        let is_such = |class: &&Class| (class.bank, class.view) == (bank, view);
        let mut classes = self.target.machine.classes.iter().filter(is_such);
        let is_off = |class: &Class| self.target.classes[class.kind as usize & 3] == ClassId::NONE;
        if bank == Bank::Second && classes.any(|class| class.kind.is_float() && is_off(class)) {
            return refuse!(text, "'{text}' needs floating-point registers that the features lack");
        }
        Ok(())
    }

    pub(super) fn physical(&self, text: &'t str) -> Reading<'t, Reg> {
        match self.file.physical.get(text) {
            Some(&register) => Ok(register),
            None if text == "$noreg" => Ok(Reg::NONE),
            None if text.starts_with('$') => {
                refuse!(text, "{} has no register '{text}'", self.target.name())
            }
            None => refuse!(text, "expected a register, found '{text}'"),
        }
    }

    pub(super) fn block(&self, text: &'t str) -> Reading<'t, Block> {
        match self.block_numbers.get(&numbered(text, "%bb.")?) {
            Some(&block) => Ok(block),
            None => refuse!(text, "the block '{text}' is not defined"),
        }
    }

    fn place(&mut self, text: &'t str) -> Reading<'t, Place> {
        if text.starts_with("%bb.") {
            return self.block(text).map(Place::Block);
        }
        if let Some(code) = argument(text, "trap") {
            return Ok(Place::Trap(number(code, 0..=u32::MAX.into())? as u32));
        }
        // Until the pool is laid out, a table goes by the block whose jump uses it.
        if let Some(block) = argument(text, "table") {
            return Ok(Place::JumpTable(self.block(block)?.0.into()));
        }
        type Maker = fn(u32) -> Place;
        let numbered: [(&str, Maker); 3] =
            [("label", Place::Label), ("data", Place::Data), ("helper", Place::HelperSlot)];
        for (word, place) in numbered {
            if let Some(digits) = argument(text, word) {
                return Ok(place(number(digits, 0..=Place::LARGEST.into())? as u32));
            }
        }
        let symbol = match text.strip_prefix("target-flags(").and_then(|it| it.split_once(')')) {
            Some((_, symbol)) => symbol.trim_start(),
            None => text,
        };
        let name = symbol.strip_prefix(['@', '&']);
        let quoted = name.and_then(|name| name.strip_prefix('"')?.strip_suffix('"'));
        let Some(name) = quoted.or(name.filter(|name| !name.is_empty() && !name.contains(' ')))
        else {
            return refuse!(text, "expected a block or a symbol, found '{text}'");
        };
        let number = self.file.symbol(name);
        self.symbols.entry(number).or_insert_with(|| String::from(text));
        Ok(Place::Symbol(number))
    }
}

/// The bits of `i32 7` or `float 1.0`, for a register of this type.
fn constant(text: &str, kind: Option<Kind>) -> Reading<'_, i64> {
    let (written, value) = first_word(text);
    let bits = kind.map(|kind| if kind == Kind::S1 { 1 } else { kind.bits() });
    Ok(match (written, bits) {
        ("i1", Some(1)) => match value {
            "true" => 1,
            "false" => 0,
            _ => number(value, -1..=1)? as i64 & 1,
        },
        ("i32", Some(32)) => (number(value, WORD)? as i32).into(),
        ("i64", Some(64)) => number(value, DOUBLE_WORD)? as i64,
        ("splat", Some(128)) => number(value, DOUBLE_WORD)? as i64,
        ("double", Some(64)) => double(value)? as i64,
        ("float", Some(32)) => {
            let bits = double(value)?;
            let wide = f64::from_bits(bits);
            let (narrow, is_exact) = if wide.is_nan() {
                let payload = (bits >> 29) as u32 & 0x7f_ffff;
                ((bits >> 32) as u32 & 0xff80_0000 | payload, bits << 35 == 0)
            } else {
                ((wide as f32).to_bits(), f64::from(wide as f32) == wide)
            };
            if !is_exact {
                return refuse!(value, "{value} is not exactly a float");
            }
            (narrow as i32).into()
        }
        _ => return refuse!(text, "expected a constant of the result's type, found '{text}'"),
    })
}

fn double(text: &str) -> Reading<'_, u64> {
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().map(f64::to_bits),
    };
    bits.map_or_else(|| refuse!(text, "expected a floating-point number, found '{text}'"), Ok)
}
