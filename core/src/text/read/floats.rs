//! Tells floats from integers, which LLVM's types do not.
//!
//! A bank decides, or else the definition, or else a use. Where the text then uses a value as the
//! other kind, a `G_BITCAST` goes in between.

use super::error::Reading;
use super::{Item, Reader};
use crate::ir::generic::{COPY, G_BITCAST, G_PARAMETER, G_SELECT, PHI};
use crate::ir::{Bank, ClassId, Inst, Kind, Reg};
use crate::verifier::needs_float;
use alloc::vec::Vec;

/// The registers whose value an instruction passes on to its result.
fn sources(item: &Item) -> Vec<Reg> {
    match item.inst.opcode {
        COPY => item.inst.slots[1..2].to_vec(),
        G_SELECT => item.inst.slots[2..].to_vec(),
        PHI => item.list.iter().map(|entry| entry.register).collect(),
        _ => Vec::new(),
    }
}

impl<'t> Reader<'_, 't> {
    pub(super) fn infer_floats(&mut self, blocks: &mut [Vec<Item<'t>>]) -> Reading<'t, ()> {
        for from_uses in [false, true] {
            for item in blocks.iter().flatten() {
                let row = self.row(item.inst.opcode);
                for slot in 0..usize::from(if from_uses { row.registers } else { row.defs }) {
                    self.decide(item.inst.slots[slot], self.wanted(&item.inst, slot));
                }
            }
            // A cast is printed as a copy, so what goes on to a general class must not inherit a kind.
            for item in blocks.iter().flatten().filter(|item| item.inst.opcode == COPY) {
                let result = item.inst.result();
                if self.registers.generic_kind(result).is_none() {
                    self.decide(item.inst.source(), self.is_float(result).filter(|&it| !it));
                }
            }
            let mut again = true;
            while core::mem::take(&mut again) {
                for item in blocks.iter().flatten() {
                    let result = item.inst.result();
                    for source in sources(item) {
                        again |= self.decide(result, self.is_float(source));
                        again |= from_uses && self.decide(source, self.is_float(result));
                    }
                }
            }
        }
        for index in 0..self.registers.rows.len() {
            let kind = self.registers.rows[index].kind;
            if self.registers.floats[index] == Some(true) && !kind.is_float() && self.has(kind) {
                self.registers.rows[index].kind = as_kind(kind, true);
            }
        }
        self.cast_phi_inputs(blocks)?;
        for block in blocks {
            for item in core::mem::take(block) {
                self.cast_operands(item, block)?;
            }
        }
        Ok(())
    }

    /// Whether floats of this size are a type of their own, in the function's form.
    fn has(&self, kind: Kind) -> bool {
        !self.keys.legalized || self.target.classes[as_kind(kind, true) as usize] != ClassId::NONE
    }

    fn wanted(&self, inst: &Inst, slot: usize) -> Option<bool> {
        match inst.opcode {
            G_PARAMETER => {
                self.keys.parameters.get(inst.immediate as usize).map(|it| it.is_float())
            }
            _ if let Some(operation) = inst.vector_operation() => {
                let (result, operands) = operation.kinds();
                let kind = slot.checked_sub(1).map_or(Some(&result), |index| operands.get(index));
                kind.filter(|kind| !kind.is_vector()).map(|kind| kind.is_float())
            }
            opcode => needs_float(opcode, slot),
        }
    }

    /// A general register may well carry a float, so it says nothing.
    fn is_float(&self, register: Reg) -> Option<bool> {
        let mut classes = self.target.machine.classes.iter();
        if register.is_physical() && register.bank() == Bank::Second {
            return classes.any(|it| it.contains(register) && it.kind.is_float()).then_some(true);
        }
        *self.registers.floats.get(register.index())?
    }

    /// Gives whether that was news.
    fn decide(&mut self, register: Reg, is_float: Option<bool>) -> bool {
        let undecided = self.registers.floats.get_mut(register.index()).filter(|it| it.is_none());
        undecided.map(|known| *known = is_float).is_some() && is_float.is_some()
    }

    /// A new register of the other kind, if this one is generic and not as wanted.
    fn twin(&mut self, at: &'t str, of: Reg, wanted: Option<bool>) -> Reading<'t, Option<Reg>> {
        match (self.registers.generic_kind(of), wanted) {
            (Some(kind @ (Kind::I32 | Kind::I64 | Kind::F32 | Kind::F64)), Some(float))
                if kind.is_float() != float && self.has(kind) && !self.spells_floats =>
            {
                self.registers.temporary(at, as_kind(kind, float)).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn cast_phi_inputs(&mut self, blocks: &mut [Vec<Item<'t>>]) -> Reading<'t, ()> {
        let mut casts = Vec::new();
        for item in blocks.iter_mut().flatten().filter(|item| item.inst.opcode == PHI) {
            let wanted = self.registers.generic_kind(item.inst.result()).map(Kind::is_float);
            for entry in &mut item.list {
                if let Some(twin) = self.twin(item.at, entry.register, wanted)? {
                    let cast = Inst::new(G_BITCAST, [twin, entry.register], 0);
                    casts.push((entry.block(), Item::new(item.at, cast)));
                    entry.register = twin;
                }
            }
        }
        for (block, cast) in casts {
            self.insert_before_terminators(&mut blocks[block.index()], cast);
        }
        Ok(())
    }

    fn cast_operands(&mut self, mut item: Item<'t>, block: &mut Vec<Item<'t>>) -> Reading<'t, ()> {
        let (at, row) = (item.at, self.row(item.inst.opcode));
        let [result, source, ..] = item.inst.slots.map(|slot| self.registers.generic_kind(slot));
        if let (COPY, Some(result), Some(source)) = (item.inst.opcode, result, source)
            && result.is_float() != source.is_float()
        {
            item.inst.opcode = G_BITCAST;
        }
        let mut after = None;
        for slot in 0..usize::from(row.registers) {
            let wanted = match item.inst.opcode {
                G_SELECT if slot > 1 => result.map(Kind::is_float),
                COPY => Some(item.inst.slots[1 - slot])
                    .filter(|&it| self.registers.generic_kind(it).is_none())
                    .and_then(|it| self.is_float(it)),
                _ => self.wanted(&item.inst, slot),
            };
            let Some(twin) = self.twin(at, item.inst.slots[slot], wanted)? else { continue };
            let written = core::mem::replace(&mut item.inst.slots[slot], twin);
            if slot < row.defs.into() {
                after = Some(Item::new(at, Inst::new(G_BITCAST, [written, twin], 0)));
            } else {
                block.push(Item::new(at, Inst::new(G_BITCAST, [twin, written], 0)));
            }
        }
        block.push(item);
        block.extend(after);
        Ok(())
    }
}

fn as_kind(size: Kind, is_float: bool) -> Kind {
    match (is_float, size.bytes()) {
        (false, _) => size.integer(),
        (true, 4) => Kind::F32,
        (true, _) => Kind::F64,
    }
}
