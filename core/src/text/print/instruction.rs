//! One instruction as a line of text.

use super::Printer;
use super::operand::{Role, constant};
use crate::ir::generic::{self, *};
use crate::ir::{ClassId, Form, Inst, InstId, Kind, Mark, Place, Reg, Units, View, flag};
use crate::text::spelling::{
    EXTENDING_COPY, FLOAT_PREDICATES, Field, INT_PREDICATES, fields, generic_operands,
    vector_operation_name,
};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Write};

impl Printer<'_> {
    /// `internal` holds the units that earlier instructions of its bundle define.
    pub fn instruction(&self, id: InstId, internal: Units, out: &mut dyn Write) -> fmt::Result {
        let inst = &self.function[id];
        let row = self.function.row(inst.opcode);
        let remark = self.names.remarks.instructions.get(&(id.index() as u16));
        let (name, spelling) = self.spelling(inst);
        if name == EXTENDING_COPY && inst.result().is_physical() && inst.source().is_physical() {
            let mut narrow = *inst;
            narrow.set_result(inst.result().with_view(View::Narrow));
            let [to, from] = [(0, Role::Definition), (1, Role::Use)]
                .map(|(slot, role)| self.slot(&narrow, slot, role));
            return write!(
                out,
                "{to} = COPY {from}, implicit-def {}",
                self.register(inst.result())
            );
        }
        let defs: Vec<_> =
            (0..row.defs.into()).map(|slot| self.slot(inst, slot, Role::Definition)).collect();
        if !defs.is_empty() {
            write!(out, "{} = ", defs.join(", "))?;
        }
        if let Some(remark) = remark.filter(|remark| !remark.flags.is_empty()) {
            write!(out, "{} ", remark.flags)?;
        }
        out.write_str(remark.and_then(|remark| remark.opcode).unwrap_or(name))?;

        let (mut operands, mut implicit) = (Vec::new(), Vec::new());
        for field in fields(spelling) {
            match field {
                Field::Literal(text) if text.starts_with("implicit") => implicit.push(text.into()),
                _ => operands.extend(self.field(inst, field, internal)),
            }
        }
        if inst.opcode == PHI || row.has(flag::BRANCHES) {
            for entry in self.function.list(inst) {
                if inst.opcode == PHI {
                    operands.push(self.operand(entry.register, 0, Role::TypedUse));
                }
                operands.push(self.place(Place::Block(entry.block())));
            }
        }
        match remark.and_then(|remark| remark.implicit.as_ref()) {
            Some(written) => operands.extend(written.iter().cloned()),
            None => operands.extend(self.implicit_operands(inst, implicit, internal)),
        }
        if !operands.is_empty() {
            write!(out, " {}", operands.join(", "))?;
        }
        self.memory_operand(inst, out)
    }

    fn spelling(&self, inst: &Inst) -> (&'static str, &'static str) {
        let Some(own_name) = generic::name(inst.opcode) else {
            let spelling = self.syntax.instructions.get(inst.opcode.index() - generic::COUNT);
            return spelling.map_or(("UNKNOWN", ""), |found| (found.name, found.operands));
        };
        let generic_kind = |slot: usize| {
            let row = self.function.registers.get(inst.slots[slot].index());
            row.filter(|row| row.class == ClassId::NONE).map(|row| row.kind)
        };
        let is_pointer = |kind| matches!(kind, Kind::P32 | Kind::P64);
        let (result, source) = (generic_kind(0), generic_kind(1));
        let name = match inst.opcode {
            PHI if result.is_some() => "G_PHI",
            IMPLICIT_DEF if result.is_some() => "G_IMPLICIT_DEF",
            G_CONSTANT if result.is_some_and(|it| it.is_float() && !it.is_vector()) => {
                "G_FCONSTANT"
            }
            G_ADD if result.is_some_and(is_pointer) => return ("G_PTR_ADD", "r1, t2"),
            G_BR if inst.place() == Place::Trap(0) => return ("G_TRAP", ""),
            // LLVM's types do not tell floats from integers.
            G_BITCAST if !self.spells_floats && result.and(source).is_some() => "COPY",
            COPY => match (result.map(is_pointer), source.map(is_pointer)) {
                _ if (result, source) == (Some(Kind::I32), Some(Kind::S1)) => "G_ZEXT",
                (Some(true), Some(false)) => "G_INTTOPTR",
                (Some(false), Some(true)) => "G_PTRTOINT",
                _ => own_name,
            },
            G_SEXTLOAD8 | G_SEXTLOAD16 | G_SEXTLOAD32 => "G_SEXTLOAD",
            G_ZEXTLOAD8 | G_ZEXTLOAD16 | G_ZEXTLOAD32 => "G_ZEXTLOAD",
            G_STORE8 | G_STORE16 | G_STORE32 => "G_STORE",
            _ => own_name,
        };
        (name, generic_operands(inst.opcode))
    }

    fn slot(&self, inst: &Inst, slot: usize, role: Role) -> String {
        let mut marks = inst.marks >> (3 * slot) & (Mark::LAST | Mark::UNDEF);
        if self.function.is_renamable(inst, slot) {
            marks |= Mark::RENAMABLE;
        }
        self.operand(inst.slots[slot], marks, role)
    }

    fn field(&self, inst: &Inst, field: Field, internal: Units) -> Option<String> {
        let predicate =
            |names: &[&'static str]| *names.get(inst.immediate as usize).unwrap_or(&"?");
        Some(match field {
            Field::Register(slot) if is_within(inst.slots[slot], internal) => {
                format!("internal {}", self.slot(inst, slot, Role::Use))
            }
            Field::Register(slot) => self.slot(inst, slot, Role::Use),
            Field::TypedRegister(slot) => self.slot(inst, slot, Role::TypedUse),
            Field::Number(slot) => (inst.slots[slot].0 as i16).to_string(),
            Field::Immediate(scale) if inst.immediate % scale == 0 => {
                (inst.immediate / scale).to_string()
            }
            // Beside a frame object an offset need not be a multiple of the scale yet.
            Field::Immediate(_) => format!("offset({})", inst.immediate),
            Field::Wide => inst.wide().to_string(),
            Field::Place => self.place(inst.place()),
            Field::Constant => constant(self.function.kind_of(inst.result()), inst.wide()),
            Field::IntPredicate => format!("intpred({})", predicate(&INT_PREDICATES)),
            Field::FloatPredicate => format!("floatpred({})", predicate(&FLOAT_PREDICATES)),
            Field::VectorOperation => match inst.vector_operation() {
                Some(operation) => vector_operation_name(operation),
                None => inst.immediate.to_string(),
            },
            Field::Offset if inst.immediate == 0 => return None,
            Field::Offset => format!("offset({})", inst.immediate),
            Field::Named => format!("named({})", inst.named_arguments()?),
            Field::TrapCode => format!("trap({})", inst.upper()),
            Field::Literal(text) => text.into(),
        })
    }

    /// A call's mask, the row's own operands, and then the list of a call or return.
    fn implicit_operands(&self, inst: &Inst, spelled: Vec<String>, internal: Units) -> Vec<String> {
        let function = self.function;
        let row = function.row(inst.opcode);
        let mut operands = Vec::new();
        if row.has(flag::CALLS) && !inst.opcode.needs_selection() {
            operands.push((self.syntax.call_mask)(&function.target.abi).into());
            operands.retain(|mask: &String| !mask.is_empty());
        }
        let mut own = self.unit_names(Units([0, 0, row.implicit_defs().into()]), "implicit-def ");
        own.extend(self.unit_names(Units([0, 0, row.implicit_uses().into()]), "implicit "));
        own.retain(|operand| !spelled.iter().any(|text| text.replace("dead ", "") == *operand));
        operands.extend(own);
        operands.extend(spelled);
        if row.has(flag::CALLS | flag::RETURNS) {
            for entry in function.list(inst) {
                let (word, role) = match entry.is_definition() {
                    true => ("implicit-def", Role::Definition),
                    false if is_within(entry.register, internal) => {
                        ("implicit internal", Role::Use)
                    }
                    false => ("implicit", Role::TypedUse),
                };
                operands.push(format!("{word} {}", self.operand(entry.register, entry.tag, role)));
            }
        }
        operands
    }

    fn memory_operand(&self, inst: &Inst, out: &mut dyn Write) -> fmt::Result {
        let function = self.function;
        let row = function.row(inst.opcode);
        let is_generic = inst.opcode.needs_selection();
        let (access, preposition) = match row.flags & (flag::LOADS | flag::STORES) {
            _ if row.access_bytes == 0 && !is_generic => return Ok(()),
            flag::LOADS => ("load", "from"),
            flag::STORES => ("store", "into"),
            _ => return Ok(()),
        };
        let volatile = if inst.is(Mark::VOLATILE) { "volatile " } else { "" };
        let invariant = if inst.is(Mark::INVARIANT) { "dereferenceable invariant " } else { "" };
        write!(out, " :: ({volatile}{invariant}{access} ")?;
        let kind = function.kind_of(inst.result());
        let bytes = if row.access_bytes == 0 { kind.bytes() } else { row.access_bytes.into() };
        if row.access_bytes == 0 && matches!(kind, Kind::P32 | Kind::P64) {
            out.write_str("(p0)")?;
        } else {
            write!(out, "(s{})", 8 * bytes)?;
        }
        let uses = function.use_slots(inst).iter();
        if let Some(&object) = uses.rev().find(|slot| slot.as_frame_object().is_some())
            && function.form != Form::Generic
        {
            write!(out, " {preposition} {}", self.register(object))?;
            if inst.immediate > 0 {
                write!(out, " + {}", inst.immediate)?;
            }
        }
        if is_generic && inst.alignment() != bytes {
            write!(out, ", align {}", inst.alignment())?;
        }
        out.write_str(")")
    }
}

fn is_within(register: Reg, units: Units) -> bool {
    register.is_physical() && units.touches(register)
}
