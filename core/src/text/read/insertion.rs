//! `INSERT_SUBREG`, as whichever of the target's rows makes a register from its parts.

use super::error::{Reading, refuse};
use super::syntax::Line;
use super::{Item, Reader};
use crate::ir::{Inst, Mark, Opcode, Part, generic};
use crate::text::spelling::EXTENDING_COPY;

impl<'t> Reader<'_, 't> {
    pub(super) fn insertion(&mut self, line: &Line<'t>) -> Reading<'t, Item<'t>> {
        let ([result], [base, value, index]) = (&line.defs[..], &line.operands[..]) else {
            return refuse!(line.at, "INSERT_SUBREG takes a register, a value and an index");
        };
        let name = index.value.strip_prefix("%subreg.").filter(|name| !name.is_empty());
        let Some(part) = self.syntax.parts.iter().position(|&part| Some(part) == name) else {
            return refuse!(index.at, "unknown sub-register index '{}'", index.value);
        };
        if let Some(operand) =
            [result, base].iter().find(|it| !it.is_virtual() || it.part.is_some())
        {
            return refuse!(operand.at, "expected a whole virtual register");
        }
        let undefined = |slot, holds: bool| if holds { Mark::on(slot, Mark::UNDEF) } else { 0 };
        let (result, new) = (self.register(result)?, self.register(value)?);
        let inst = if let Some(opcode) = self.row_named("REG_SEQUENCE") {
            // The first such row takes the high half first.
            let (new_slot, kept_slot, kept) =
                if part == 0 { (2, 1, Part::High) } else { (1, 2, Part::Low) };
            let mut inst = Inst::new(opcode, [result], 0);
            inst.slots[new_slot] = new;
            inst.slots[kept_slot] = self.register(base)?.with_part(kept);
            inst.marked(undefined(new_slot, value.undef) | undefined(kept_slot, base.undef))
        } else if let Some(opcode) = self.row_named(EXTENDING_COPY) {
            // Writing the narrow view of a register clears the rest, whatever that held.
            Inst::new(opcode, [result, new], 0).marked(undefined(1, value.undef))
        } else {
            return refuse!(line.at, "{} has no sub-registers", self.target.name());
        };
        Ok(Item::new(line.at, inst))
    }

    pub(super) fn row_named(&self, name: &str) -> Option<Opcode> {
        let index = self.syntax.instructions.iter().position(|row| row.name == name)?;
        Some(Opcode((generic::COUNT + index) as u16))
    }
}
