//! LLVM's generic operations as ours. Where the two differ, one line becomes several instructions.

use super::error::{Reading, refuse};
use super::syntax::{Line, Operand};
use super::{Item, Reader};
use crate::ir::generic::{self, *};
use crate::ir::{Inst, Kind, Opcode, Place, Reg, flag};
use crate::text::single_bits::means_the_same;
use crate::text::spelling::generic_operands;
use alloc::vec;

/// LLVM's names for operations that ours can stand for.
const ALIASES: [(&str, Opcode); 16] = [
    ("G_PHI", PHI),
    ("G_IMPLICIT_DEF", IMPLICIT_DEF),
    ("G_FCONSTANT", G_CONSTANT),
    ("G_PTR_ADD", G_ADD),
    ("G_PTRTOINT", COPY),
    ("G_INTTOPTR", COPY),
    ("G_FREEZE", COPY),
    ("G_ANYEXT", G_SEXT),
    ("G_CTLZ_ZERO_UNDEF", G_CTLZ),
    ("G_CTTZ_ZERO_UNDEF", G_CTTZ),
    ("G_FPTOSI", G_FPTOSI_SAT),
    ("G_FPTOUI", G_FPTOUI_SAT),
    ("G_SEXTLOAD", G_LOAD),
    ("G_ZEXTLOAD", G_LOAD),
    ("G_ASSERT_SEXT", COPY),
    ("G_ASSERT_ZEXT", COPY),
];

/// Operations with two results: ours for the value, and for whether it overflows.
const OVERFLOWING: [(&str, Opcode, Opcode); 6] = [
    ("G_SADDO", G_ADD, G_SADD_OVERFLOWS),
    ("G_UADDO", G_ADD, G_UADD_OVERFLOWS),
    ("G_SSUBO", G_SUB, G_SSUB_OVERFLOWS),
    ("G_USUBO", G_SUB, G_USUB_OVERFLOWS),
    ("G_SMULO", G_MUL, G_SMUL_OVERFLOWS),
    ("G_UMULO", G_MUL, G_UMUL_OVERFLOWS),
];

fn own_opcode(name: &str) -> Option<Opcode> {
    let mut opcodes = (COPY.0..generic::COUNT as u16).map(Opcode);
    let is_sized = |opcode: Opcode| generic::ROWS[opcode.index()].access_bytes != 0;
    opcodes.find(|&opcode| !is_sized(opcode) && generic::name(opcode) == Some(name))
}

impl<'t> Reader<'_, 't> {
    pub(super) fn generic(&mut self, line: &Line<'t>) -> Reading<'t, ()> {
        let name = line.opcode;
        if self.two_results(line)? {
            return Ok(());
        }
        let alias = ALIASES.iter().find(|(alias, _)| *alias == name);
        let Some(opcode) = alias.map(|(_, opcode)| *opcode).or_else(|| own_opcode(name)) else {
            let target = self.target.name();
            return refuse!(
                name,
                "the opcode '{name}' is unknown, or outside the subset of MIR supported for {target}"
            );
        };
        // An assertion's number only tells LLVM what it may assume.
        let operands =
            if name.starts_with("G_ASSERT_") { "r1, n2" } else { generic_operands(opcode) };
        let mut item = self.item(line, opcode, operands)?;
        if opcode == COPY {
            item.inst.slots[2] = Reg::NONE;
        }
        let [result, source, ..] = item.inst.slots;
        if opcode == G_CONSTANT
            && let Some(is_float) = self.registers.floats.get_mut(result.index())
        {
            is_float.get_or_insert(name == "G_FCONSTANT");
        }
        if self.row(opcode).has(flag::LOADS | flag::STORES) {
            self.size_access(line, &mut item.inst)?;
        }
        self.check_single_bits(line, &item.inst)?;

        let kinds = [result, source].map(|register| self.registers.generic_kind(register));
        let result_kind = kinds[0].unwrap_or(Kind::I32);
        let slots = &mut item.inst.slots;
        match (opcode, kinds) {
            (G_SEXT, [Some(Kind::I32 | Kind::I64), Some(Kind::S1)]) if name == "G_SEXT" => {
                let bit = self.registers.temporary(line.at, result_kind)?;
                let widen = if result_kind == Kind::I32 { COPY } else { G_ZEXT };
                self.push(line, Inst::new(widen, [bit, source], 0));
                let zero = self.registers.temporary(line.at, result_kind)?;
                self.push(line, Inst::new(G_CONSTANT, [zero], 0).with_wide(0));
                item.inst = Inst::new(G_SUB, [result, zero, bit], 0);
            }
            (G_SEXT | G_ZEXT, [Some(Kind::I32), Some(Kind::S1)]) => item.inst.opcode = COPY,
            (COPY, [Some(_), Some(_)]) if matches!(name, "G_PTRTOINT" | "G_INTTOPTR") => {
                slots[1] = self.resized(line, source, result_kind, G_ZEXT)?;
            }
            (G_ADD, _) if name == "G_PTR_ADD" => {
                slots[2] = self.resized(line, slots[2], result_kind, G_SEXT)?;
            }
            (G_SHL | G_LSHR | G_ASHR | G_ROTL | G_ROTR, _) => {
                slots[2] = self.resized(line, slots[2], result_kind, G_ZEXT)?;
            }
            (G_CTLZ | G_CTTZ | G_CTPOP, [Some(to), Some(from)]) if to.bytes() != from.bytes() => {
                return self.push_resized(line, item, from);
            }
            (G_ICMP | G_FCMP, [Some(Kind::I64), _]) => {
                return self.push_resized(line, item, Kind::I32);
            }
            (G_BRCOND | G_BRJT, _) => slots[0] = self.resized(line, result, Kind::I32, G_ZEXT)?,
            (G_SELECT, _) => slots[1] = self.resized(line, source, Kind::I32, G_ZEXT)?,
            _ => {}
        }
        // The printer works out the other aliases by itself.
        let only_alias = ALIASES[6..12].iter().find(|(alias, _)| *alias == name);
        item.remark.opcode = only_alias.map(|(alias, _)| *alias);
        self.items.push(item);
        Ok(())
    }

    /// LLVM's trap is no terminator. Where the text goes on after one, it becomes a conditional
    /// trap that is always taken, which leaves the graph as the text has it.
    pub(super) fn trap(&mut self, line: &Line<'t>, ends_block: bool) -> Reading<'t, ()> {
        if !(line.defs.is_empty() && line.operands.is_empty()) {
            return refuse!(line.opcode, "G_TRAP takes no operands");
        }
        let mut trap = Inst::new(G_BR, [], 0);
        if !ends_block {
            let always = self.registers.temporary(line.at, Kind::S1)?;
            self.push(line, Inst::new(G_CONSTANT, [always], 0).with_wide(1));
            trap = Inst::new(G_BRCOND, [always], 0);
        }
        self.push(line, trap.with_place(Place::Trap(0)));
        Ok(())
    }

    fn push(&mut self, line: &Line<'t>, inst: Inst) {
        self.items.push(Item::new(line.at, inst));
    }

    fn two_results(&mut self, line: &Line<'t>) -> Reading<'t, bool> {
        let overflowing = OVERFLOWING.iter().find(|(name, ..)| *name == line.opcode);
        let register = |operand: &Operand<'t>| self.register(operand);
        let made = match (overflowing, &line.defs[..], &line.operands[..]) {
            (Some(&(_, value, overflows)), [first, second], [a, b]) => {
                let (a, b) = (register(a)?, register(b)?);
                vec![
                    Inst::new(value, [register(first)?, a, b], 0),
                    Inst::new(overflows, [register(second)?, a, b], 0),
                ]
            }
            (None, [low, high], [whole]) if line.opcode == "G_UNMERGE_VALUES" => vec![
                Inst::new(G_EXTRACT, [register(low)?, register(whole)?], 0),
                Inst::new(G_EXTRACT, [register(high)?, register(whole)?], 32),
            ],
            (None, ..) if line.opcode != "G_UNMERGE_VALUES" => return Ok(false),
            _ => return refuse!(line.opcode, "wrong number of operands for {}", line.opcode),
        };
        for inst in made {
            self.check_single_bits(line, &inst)?;
            let is_wide = self.registers.generic_kind(inst.slots[0]) == Some(Kind::I64);
            if is_wide && overflowing.is_some_and(|&(.., overflows)| inst.opcode == overflows) {
                self.push_resized(line, Item::new(line.at, inst), Kind::I32)?;
            } else {
                self.push(line, inst);
            }
        }
        Ok(true)
    }

    /// The register itself if it has the size of `kind`, or else a new one that does.
    fn resized(
        &mut self,
        line: &Line<'t>,
        value: Reg,
        kind: Kind,
        widen: Opcode,
    ) -> Reading<'t, Reg> {
        let Some(from) = self.registers.generic_kind(value).filter(|it| it.bytes() != kind.bytes())
        else {
            return Ok(value);
        };
        let resized = self.registers.temporary(line.at, kind.integer())?;
        let opcode = if from.bytes() < kind.bytes() { widen } else { G_TRUNC };
        self.push(line, Inst::new(opcode, [resized, value], 0));
        Ok(resized)
    }

    /// Adds an operation whose own result has type `natural`, and converts that.
    fn push_resized(
        &mut self,
        line: &Line<'t>,
        mut item: Item<'t>,
        natural: Kind,
    ) -> Reading<'t, ()> {
        let temporary = self.registers.temporary(line.at, natural)?;
        let result = core::mem::replace(&mut item.inst.slots[0], temporary);
        self.items.push(item);
        let opcode = if natural.bytes() == 4 { G_ZEXT } else { G_TRUNC };
        self.push(line, Inst::new(opcode, [result, temporary], 0));
        Ok(())
    }

    fn check_single_bits(&self, line: &Line<'t>, inst: &Inst) -> Reading<'t, ()> {
        let is_bit = |register| self.registers.generic_kind(register) == Some(Kind::S1);
        // The caller spells out the extension of a bit's sign.
        let extends_bit = inst.opcode == G_SEXT && !is_bit(inst.slots[0]);
        if extends_bit || means_the_same(inst, self.row(inst.opcode), &is_bit) {
            return Ok(());
        }
        refuse!(line.opcode, "this {} on s1 is outside the supported subset of MIR", line.opcode)
    }

    /// Picks the opcode for the size in the memory operand, and notes the alignment.
    fn size_access(&self, line: &Line<'t>, inst: &mut Inst) -> Reading<'t, ()> {
        let access = self.access(line)?;
        let (Some(bytes), [memory]) = (access.bytes, &line.memory[..]) else {
            return refuse!(line.opcode, "{} needs one memory operand", line.opcode);
        };
        let whole = self.registers.rows.get(inst.slots[0].index()).map(|row| row.kind.bytes());
        let narrow = match line.opcode {
            "G_STORE" => [G_STORE8, G_STORE16, G_STORE32],
            "G_SEXTLOAD" => [G_SEXTLOAD8, G_SEXTLOAD16, G_SEXTLOAD32],
            _ => [G_ZEXTLOAD8, G_ZEXTLOAD16, G_ZEXTLOAD32],
        };
        let extends = line.opcode.ends_with("EXTLOAD");
        match whole.unwrap_or(bytes) {
            16 if bytes < 16 => return refuse!(memory, "an access to a vector moves all of it"),
            whole if bytes < whole => inst.opcode = narrow[bytes.ilog2() as usize],
            whole if bytes == whole && !extends => {}
            _ => return refuse!(memory, "the access is too large for the register's type"),
        }
        inst.set_alignment(access.alignment.unwrap_or(bytes));
        Ok(())
    }
}
