//! The names of registers, and what the text declares about each virtual one.

use super::error::{Reading, refuse};
use super::syntax::{BlockText, Operand};
use crate::ir::{Bank, ClassId, InstId, Kind, Part, Reg, View, VirtualRegister};
use crate::target::{Syntax, Target};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;

/// A target's physical registers by name, `$` included.
pub fn physical_names(syntax: &Syntax) -> BTreeMap<String, Reg> {
    let mut names = BTreeMap::new();
    for bank in [Bank::General, Bank::Second, Bank::Special] {
        for view in [View::Whole, View::Narrow, View::Pair, View::Vector] {
            for unit in (0..32).step_by(if view == View::Pair { 2 } else { 1 }) {
                let (register, mut name) = (Reg::physical(bank, view, unit), String::from("$"));
                if (syntax.write_register)(register, &mut name).is_ok() {
                    names.entry(name).or_insert(register);
                }
            }
        }
    }
    names
}

pub fn parse_type<'t>(target: &Target, text: &'t str) -> Reading<'t, Kind> {
    Ok(match text {
        "s1" => Kind::S1,
        "s32" => Kind::I32,
        "s64" => Kind::I64,
        "s128" => Kind::V128,
        "f32" => Kind::F32,
        "f64" => Kind::F64,
        "p0" => target.machine.pointer,
        _ => return refuse!(text, "the type '{text}' is outside the supported subset of MIR"),
    })
}

#[derive(Clone, Copy, Default)]
pub struct Declaration<'t> {
    /// Its first mention, without the `%`.
    pub name: &'t str,
    /// The class or bank, as written.
    pub class: Option<&'t str>,
    kind: Option<Kind>,
    /// A target instruction names it, or an operand names a part of it.
    needs_class: bool,
    mentioned: bool,
}

pub struct Registers<'t> {
    indices: BTreeMap<&'t str, usize>,
    pub declarations: Vec<Declaration<'t>>,
    pub rows: Vec<VirtualRegister>,
    /// Whether each is a float, where its class, bank or type says.
    pub floats: Vec<Option<bool>>,
}

impl<'t> Registers<'t> {
    /// Numbered registers come first, in order, so a file that counts from 0 keeps its indices.
    pub fn collect(
        target: &Target,
        syntax: &Syntax,
        listed: &[(&'t str, &'t str)],
        blocks: &[BlockText<'t>],
    ) -> Reading<'t, Self> {
        let mut found = BTreeMap::<&str, Declaration>::new();
        for &(name, class) in listed {
            let class = Some(class).filter(|&class| class != "_");
            if found.insert(name, Declaration { name, class, ..Default::default() }).is_some() {
                return refuse!(name, "register %{name} is declared twice");
            }
        }
        let own: BTreeSet<_> = syntax.instructions.iter().map(|row| row.name).collect();
        for line in blocks.iter().flat_map(|block| &block.lines) {
            let operands = line.defs.iter().chain(&line.operands).chain(&line.implicit);
            for operand in operands.filter(|operand| operand.is_virtual()) {
                let name = &operand.value[1..];
                let entry = found.entry(name).or_insert(Declaration { name, ..Default::default() });
                entry.needs_class |= operand.part.is_some()
                    || own.contains(line.opcode)
                    || line.opcode == "INSERT_SUBREG";
                entry.note(target, operand)?;
            }
        }
        let mut declarations: Vec<_> = found.into_values().collect();
        declarations.sort_by_key(|it| (it.name.parse().unwrap_or(u64::MAX), it.name.as_ptr()));
        if let Some(excess) = declarations.get(Reg::VIRTUAL_LIMIT / 2) {
            return refuse!(excess.name, "the function has too many virtual registers");
        }
        let indices = declarations.iter().enumerate().map(|(index, it)| (it.name, index)).collect();
        let resolved: Result<Vec<_>, _> =
            declarations.iter().map(|it| it.resolve(target, syntax)).collect();
        let (rows, floats) = resolved?.into_iter().unzip();
        Ok(Self { indices, declarations, rows, floats })
    }

    pub fn get(&self, syntax: &Syntax, operand: &Operand<'t>) -> Reading<'t, Reg> {
        let index = self.indices.get(&operand.value[1..]).copied().unwrap_or_default();
        let part = match operand.part {
            None => Part::Whole,
            Some(name) if name == syntax.parts[0] => Part::Low,
            Some(name) if name == syntax.parts[1] => Part::High,
            Some(name) => return refuse!(name, "unknown sub-register index '{name}'"),
        };
        Ok(Reg::from_index(index).with_part(part))
    }

    /// A register for an operation that takes several of ours.
    pub fn temporary(&mut self, at: &'t str, kind: Kind) -> Reading<'t, Reg> {
        if self.rows.len() == Reg::VIRTUAL_LIMIT {
            return refuse!(at, "the function has too many virtual registers");
        }
        self.rows.push(VirtualRegister { definition: InstId::NONE, kind, class: ClassId::NONE });
        self.floats.push(Some(kind.is_float()));
        Ok(Reg::from_index(self.rows.len() - 1))
    }

    /// The type of a virtual register that has no class.
    pub fn generic_kind(&self, register: Reg) -> Option<Kind> {
        self.rows.get(register.index()).filter(|row| row.class == ClassId::NONE).map(|row| row.kind)
    }
}

impl<'t> Declaration<'t> {
    fn note(&mut self, target: &Target, operand: &Operand<'t>) -> Reading<'t, ()> {
        self.mentioned = true;
        if let Some(class) = operand.class.filter(|&class| class != "_")
            && let earlier = *self.class.get_or_insert(class)
            && earlier != class
        {
            return refuse!(class, "%{} was declared as '{earlier}' before", self.name);
        }
        if let Some(text) = operand.kind {
            let kind = parse_type(target, text)?;
            if *self.kind.get_or_insert(kind) != kind {
                return refuse!(text, "%{} had another type before", self.name);
            }
        }
        Ok(())
    }

    fn resolve(
        &self,
        target: &Target,
        syntax: &Syntax,
    ) -> Reading<'t, (VirtualRegister, Option<bool>)> {
        let written = self.class.unwrap_or("_");
        let alias = syntax.class_aliases.iter().find(|(alias, _)| *alias == written);
        let name = alias.map_or(written, |(_, name)| name);
        let class = syntax.classes.iter().position(|class| *class == name);
        let class = class.and_then(|index| Some((index, target.machine.classes.get(index)?)));
        // A narrow integer has a place in a wide register, but a narrow float has its own class.
        if let Some(((_, class), kind)) = class.zip(self.kind)
            && class.kind.is_float()
            && kind.bytes() < class.kind.bytes()
        {
            return refuse!(written, "the type of %{} is too narrow for '{written}'", self.name);
        }
        let row = |kind, class| VirtualRegister { definition: InstId::NONE, kind, class };
        // LLVM's targets spell their banks with and without the last letter.
        let bank = match (class, written) {
            (Some((index, class)), _) if self.needs_class || self.kind.is_none() => {
                if self.kind.is_some_and(|kind| kind.bytes() > class.kind.bytes()) {
                    return refuse!(
                        written,
                        "the type of %{} is too wide for '{written}'",
                        self.name
                    );
                }
                // Nothing would keep it at 0 or 1.
                if self.kind == Some(Kind::S1) {
                    return refuse!(written, "%{} is an s1, so it cannot have a class", self.name);
                }
                let kind = self.kind.filter(|kind| kind.is_float() == class.kind.is_float());
                let row = row(kind.unwrap_or(class.kind), ClassId(index as u8));
                return Ok((row, Some(class.kind.is_float())));
            }
            (Some((_, class)), _) => Some(class.bank),
            (_, "_") => None,
            _ if [syntax.banks[0], "gpr", "gprb"].contains(&written) => Some(Bank::General),
            _ if [syntax.banks[1], "fpr", "fprb"].contains(&written) => Some(Bank::Second),
            _ => {
                return refuse!(
                    written,
                    "{} has no register class or bank '{written}'",
                    target.name()
                );
            }
        };
        let Some(kind) = self.kind.or((!self.mentioned).then_some(Kind::I32)) else {
            return refuse!(self.name, "%{} has neither a register class nor a type", self.name);
        };
        let float_class = target.classes[kind as usize & 1 | Kind::F32 as usize];
        let float_class = target.machine.classes.get(usize::from(float_class.0));
        let has_float_bank = float_class.is_some_and(|class| class.bank == Bank::Second);
        let is_float = match kind {
            Kind::I32 | Kind::I64 => bank.filter(|_| has_float_bank).map(|it| it == Bank::Second),
            _ => Some(kind.is_float()),
        };
        Ok((row(kind, ClassId::NONE), is_float))
    }
}
