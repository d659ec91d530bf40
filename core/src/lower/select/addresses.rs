//! Folding what is added to a pointer into a load's or store's offset.

use super::Selection;
use crate::error::Failure;
use crate::ir::generic::{G_ADD, G_CONSTANT, G_FRAME_INDEX};
use crate::ir::{Inst, Opcode, Reg, Row};
use crate::lower::pattern::Filter;

impl Selection<'_, '_> {
    #[cold]
    pub(super) fn add_to_base(&mut self, base: u8, offset: i32) -> Result<(), Failure> {
        let pointer = self.function.target.machine.pointer;
        let constant = self.function.new_register(pointer.integer())?;
        self.emit(Inst::new(G_CONSTANT, [constant], 0).with_wide(offset.into()))?;
        let mut sum = Reg(*self.binding(base) as u16);
        let mut terms = [constant, Reg::NONE];
        // A register that never changes takes the offset first, so that loops can hoist that sum.
        if let Some(&Inst { opcode: G_ADD, slots: [_, fixed, index, _], .. }) =
            self.function.definition(sum)
            && fixed.is_physical()
            && self.function.constant.covers(fixed)
            && index.is_virtual()
        {
            (sum, terms[1]) = (fixed, index);
        }
        for term in terms.into_iter().filter(|&term| term != Reg::NONE) {
            let result = self.function.new_register(pointer)?;
            self.emit(Inst::new(G_ADD, [result, sum, term], 0))?;
            sum = result;
        }
        *self.binding(base) = sum.0.into();
        Ok(())
    }

    /// If the root load or store can keep its operands, clears its other slots and gives its offset.
    /// `defined_by` has the opcodes behind its first two uses.
    #[inline(always)]
    pub(super) fn keep_address(
        &mut self,
        row: &Row,
        defined_by: [u8; 2],
        fits: Filter,
    ) -> Option<i32> {
        let access = &self.function[self.before];
        let [first, second] = defined_by.map(|opcode| Opcode(opcode.into()));
        let may_fold = match if row.defs == 0 { second } else { first } {
            G_FRAME_INDEX => true,
            G_ADD => self
                .function
                .constant_value(self.function.definition(access.base())?.right())
                .is_some(),
            _ => false,
        };
        // A stored constant may have a form of its own.
        if may_fold || (row.defs == 0 && first == G_CONSTANT) {
            return None;
        }
        let offset = match access.base().as_frame_object() {
            Some(_) => access.immediate,
            None => fits(access.immediate.into())?,
        };
        self.function[self.before].clear_upper();
        Some(offset)
    }

    #[inline(never)]
    pub(super) fn bind_address(
        &mut self,
        mut base: Reg,
        names: [u8; 2],
        total: bool,
        fits: Filter,
    ) -> bool {
        let mut offset = self.root.immediate;
        let mut best = fits(offset.into()).map(|bound| (base, bound));
        for _ in 0..3 {
            if base.as_frame_object().is_some() {
                best = Some((base, offset));
                break;
            }
            let Some(inst) = self.function.definition(base) else { break };
            let added = match inst.opcode {
                G_FRAME_INDEX => Some(inst.immediate),
                G_ADD => self
                    .function
                    .constant_value(inst.right())
                    .and_then(|value| value.try_into().ok()),
                _ => None,
            };
            let sum = added.and_then(|added| offset.checked_add(added));
            // A frame is small, so an offset past that range is never reached by working code.
            let Some(sum) =
                sum.filter(|sum| sum.unsigned_abs() < 1 << 23 && self.keeps_its_value(inst.left()))
            else {
                break;
            };
            (base, offset) = (inst.left(), sum);
            best = fits(offset.into()).map(|bound| (base, bound)).or(best);
        }
        // Accesses near one another then share a sum, where each would need its own constant.
        let is_anchored = base.is_physical() && best.is_some_and(|(near, _)| near != base);
        if total && (best.is_none() || is_anchored) {
            let low_parts = [offset << 20 >> 20, offset & 0xfff, 0];
            best = low_parts.into_iter().find_map(|low| {
                self.far_offset = Some((names[0], offset.checked_sub(low)?));
                Some((base, fits(low.into())?))
            });
        }
        let Some((base, offset)) = best else { return false };
        *self.binding(names[0]) = base.0.into();
        *self.binding(names[1]) = offset;
        true
    }
}
