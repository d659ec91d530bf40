//! Reads one line: finds its row, and takes its list, implicit operands and memory operands.

use super::error::{Reading, refuse};
use super::operands::{marks, number};
use super::syntax::{Line, Operand, first_word, split};
use super::{Item, Reader};
use crate::ir::generic::{self, COPY, G_CALL, G_CALL_INDIRECT, PHI};
use crate::ir::{Bank, Entry, Frame, Inst, Mark, Opcode, Reg, Units, View, flag};
use crate::target::Abi;
use crate::text::spelling::{EXTENDING_COPY, Field, fields};
use alloc::string::String;
use alloc::vec::Vec;

/// What a line's memory operands say.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub marks: u16,
    pub bytes: Option<u32>,
    pub alignment: Option<u32>,
}

impl<'t> Reader<'_, 't> {
    pub(super) fn line(&mut self, line: &Line<'t>) -> Reading<'t, ()> {
        let first = self.items.len();
        let spellings = self.syntax.instructions.iter().enumerate();
        let mut rows = spellings.filter(|(_, spelling)| spelling.name == line.opcode).peekable();
        if line.opcode == "INSERT_SUBREG" {
            let item = self.insertion(line)?;
            self.items.push(item);
        } else if rows.peek().is_none() {
            if !self.is_dropped(line)? {
                self.generic(line)?;
            }
        } else {
            // Rows that share a name differ in an operand. The one that reads furthest complains.
            let mut refusals = Vec::new();
            let found = rows.find_map(|(index, spelling)| {
                let opcode = Opcode((generic::COUNT + index) as u16);
                let item = self.item(line, opcode, spelling.operands);
                item.map_err(|refusal| refusals.push(refusal)).ok()
            });
            match (found, refusals.into_iter().max_by_key(|refusal| refusal.at.as_ptr())) {
                (Some(item), _) => self.items.push(item),
                (None, refusal) => return refusal.map_or(Ok(()), Err),
            }
        }
        if let [item] = &mut self.items[first..] {
            item.remark.flags = line.flags.join(" ");
        }
        for item in self.items[first..].iter_mut().filter(|_| line.bundled) {
            item.inst.marks |= Mark::BUNDLED;
        }
        Ok(())
    }

    /// LLVM's bookkeeping, which stands for no code.
    fn is_dropped(&mut self, line: &Line<'t>) -> Reading<'t, bool> {
        match (line.opcode, &line.defs[..], &line.operands[..]) {
            ("CFI_INSTRUCTION" | "LIFETIME_START" | "LIFETIME_END", ..) => Ok(true),
            ("ADJCALLSTACKDOWN" | "ADJCALLSTACKUP", _, [bytes, ..]) => {
                let bytes = number(bytes.value, 0..=Frame::LARGEST_BYTES.into())? as u32;
                let outgoing = &mut self.keys.frame.outgoing_bytes;
                *outgoing = bytes.next_multiple_of(16).max(*outgoing);
                Ok(true)
            }
            ("KILL", [to], [from]) if !to.is_virtual() && !from.is_virtual() && !from.undef => {
                Ok(self.register(to)?.overlaps(self.register(from)?))
            }
            _ => Ok(false),
        }
    }

    pub(super) fn item(
        &mut self,
        line: &Line<'t>,
        opcode: Opcode,
        spelling: &'static str,
    ) -> Reading<'t, Item<'t>> {
        let row = self.row(opcode);
        let (inst, mut rest) = self.fill(line, opcode, spelling)?;
        let mut item = Item::new(line.at, inst);
        if opcode == PHI {
            while let [value, block, others @ ..] = rest {
                if value.undef {
                    item.undefined_inputs.push(item.list.len());
                }
                item.list.push(Entry::edge(self.register(value)?, self.block(block.value)?));
                rest = others;
            }
        } else if row.has(flag::BRANCHES) && row.has(flag::LIST) {
            for block in core::mem::take(&mut rest) {
                item.list.push(Entry::edge(Reg::NONE, self.block(block.value)?));
            }
        }
        let mut written = Vec::new();
        if let [mask, others @ ..] = rest
            && row.has(flag::CALLS)
            && !mask.is_register()
        {
            self.check_mask(mask.value)?;
            written.push(String::from(mask.value));
            rest = others;
        }
        if let [extra, ..] = rest {
            return refuse!(extra.at, "too many operands for {}", line.opcode);
        }
        for operand in &line.implicit {
            self.implicit(&mut item, spelling, operand)?;
            written.push(operand.at.into());
        }
        if !written.is_empty() && !line.implicit.iter().any(Operand::is_virtual) {
            item.remark.implicit = Some(written);
        }
        if let Some(memory) = line.memory.first()
            && !row.has(flag::LOADS | flag::STORES | flag::CALLS)
        {
            return refuse!(memory, "{} does not access memory", line.opcode);
        }
        item.inst.marks |= self.access(line)?.marks;
        Ok(item)
    }

    /// Every call follows the target's one convention, whichever floats it passes in registers.
    fn check_mask(&self, mask: &'t str) -> Reading<'t, ()> {
        let mask_for = |float_bytes| {
            let abi = Abi { float_bytes, ..self.target.abi };
            (self.syntax.call_mask)(&abi)
        };
        if [0, 4, 8].map(mask_for).contains(&mask) {
            return Ok(());
        }
        let own = (self.syntax.call_mask)(&self.target.abi);
        refuse!(
            mask,
            "the register mask '{mask}' is outside the supported subset of MIR; use {own}"
        )
    }

    fn implicit(
        &mut self,
        item: &mut Item<'t>,
        spelling: &'static str,
        operand: &Operand<'t>,
    ) -> Reading<'t, ()> {
        let is_spelled = |field| match field {
            Field::Literal(text) => {
                text.starts_with("implicit")
                    && text.starts_with("implicit-def") == operand.defines
                    && text.rsplit(' ').next() == Some(operand.value)
            }
            _ => false,
        };
        if fields(spelling).any(is_spelled) {
            return Ok(());
        }
        let (machine, row) = (self.target.machine, self.row(item.inst.opcode));
        let register = self.register(operand)?;
        let own = if operand.defines { row.implicit_defs() } else { row.implicit_uses() };
        let mut known = Units([0, 0, self.target.reserved.0[2] | u32::from(own)]);
        known.insert(machine.stack_pointer);
        if row.has(flag::CALLS) && operand.defines {
            known.insert(machine.link);
        }
        if register.is_physical() && known.covers(register) {
            return Ok(());
        }
        if row.has(flag::CALLS | flag::RETURNS) {
            // No prologue would save a register that only such an operand changes.
            let is_result = match register.is_physical() {
                true => self.target.call_clobbered.covers(register),
                false => matches!(item.inst.opcode, G_CALL | G_CALL_INDIRECT),
            };
            if operand.defines && !(row.has(flag::CALLS) && is_result) {
                let text = operand.at;
                return refuse!(
                    text,
                    "'{text}' is outside the supported subset of MIR: a return defines nothing, and a call only what can hold a result"
                );
            }
            let defines = if operand.defines { Entry::DEFINES } else { 0 };
            item.list.push(Entry { register, tag: defines | marks(operand) });
            return Ok(());
        }
        // What is left may only restate an explicit operand in a wider view.
        let explicit = if operand.defines { row.defs } else { row.registers };
        let overlaps = |slot: &Reg| slot.is_physical() && slot.overlaps(register);
        if !register.is_physical() || !item.inst.slots[..explicit.into()].iter().any(overlaps) {
            let text = operand.at;
            return refuse!(
                text,
                "'{text}' is outside the supported subset of MIR: only calls and returns take extra implicit operands"
            );
        }
        let narrow = item.inst.result();
        if item.inst.opcode == COPY && operand.defines && narrow.view() == View::Narrow {
            self.extend_copy(item, register)?;
        }
        Ok(())
    }

    /// A copy that also defines the wider register clears its upper half, which `COPY` never does.
    fn extend_copy(&self, item: &mut Item<'t>, wide: Reg) -> Reading<'t, ()> {
        let source = item.inst.source();
        match self.row_named(EXTENDING_COPY) {
            _ if wide.view() == View::Narrow || wide.bank() != Bank::General => {}
            Some(opcode) if source.is_physical() && source.bank() != Bank::Second => {
                item.inst = Inst::new(opcode, [wide, source], 0).marked(item.inst.marks);
            }
            _ => {
                return refuse!(
                    item.at,
                    "this extending COPY is outside the supported subset of MIR"
                );
            }
        }
        Ok(())
    }

    pub(super) fn access(&self, line: &Line<'t>) -> Reading<'t, Access> {
        let mut access = Access::default();
        for &text in &line.memory {
            let parts = split(text)?;
            let mut rest = parts.first().copied().unwrap_or(text);
            let (mut invariant, mut cannot_fault) = (false, false);
            loop {
                let word;
                (word, rest) = first_word(rest);
                match word {
                    "volatile" => access.marks |= Mark::VOLATILE,
                    "invariant" => invariant = true,
                    "dereferenceable" => cannot_fault = true,
                    "non-temporal" => {}
                    "load" | "store" => break,
                    _ => return refuse!(word, "expected 'load' or 'store', found '{word}'"),
                }
            }
            if invariant && cannot_fault && line.memory.len() == 1 {
                access.marks |= Mark::INVARIANT;
            }
            let (size, _) = first_word(rest);
            access.bytes = Some(match size {
                "(s8)" | "1" => 1,
                "(s16)" | "2" => 2,
                "(s32)" | "4" => 4,
                "(s64)" | "8" => 8,
                "(s128)" | "16" => 16,
                "(p0)" => self.target.pointer_bytes(),
                _ => {
                    return refuse!(
                        size,
                        "the access '{size}' is outside the supported subset of MIR"
                    );
                }
            });
            for &part in parts.iter().skip(1) {
                match first_word(part) {
                    ("align", bytes) => {
                        access.alignment = Some(number(bytes, 1..=1 << 32)?.min(1 << 12) as u32)
                    }
                    // Alias information is optional.
                    (word, _) if word == "basealign" || word.starts_with('!') => {}
                    (word, _) => {
                        return refuse!(word, "'{word}' is outside the supported subset of MIR");
                    }
                }
            }
        }
        Ok(access)
    }
}
