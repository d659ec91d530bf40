//! One generic instruction being replaced: what a pattern's own functions work with.

use crate::error::Failure;
use crate::ir::{Function, Inst, InstId, Mark, Opcode, Reg, flag};
use crate::target::pattern::Source;

pub struct Selection<'s, 'f> {
    pub function: &'s mut Function<'f>,
    /// The instruction being replaced.
    pub root: Inst,
    /// New instructions go before this one.
    pub(super) before: InstId,
    pub(super) bound: [i32; Source::NAMES],
    /// How many instructions read each virtual register.
    pub(super) use_counts: &'s mut [u16],
}

impl Selection<'_, '_> {
    /// The register bound to a name; for `D`, the root's result.
    pub fn register(&self, name: Source) -> Reg {
        Reg(self.bound[name.index()] as u16)
    }

    /// The number bound to a name.
    pub fn number(&self, name: Source) -> i32 {
        self.bound[name.index()]
    }

    /// Whether exactly one operand reads a register.
    pub fn has_one_use(&self, register: Reg) -> bool {
        self.use_counts.get(register.index()) == Some(&1)
    }

    /// Adds an instruction after those added so far. It may be generic, if it is legal: it is
    /// selected next. It takes the root's marks and list as a pattern's output does.
    pub fn emit(&mut self, mut inst: Inst) -> Result<(), Failure> {
        let row = self.function.row(inst.opcode);
        if row.has(flag::LOADS | flag::STORES | flag::BRANCHES) {
            inst.marks |= self.root.marks & !Mark::OPERANDS;
        }
        if row.has(flag::LIST) {
            inst = inst.with_upper(self.root.upper());
        }
        for register in self.function.use_slots(&inst) {
            if let Some(count) = self.use_counts.get_mut(register.index()) {
                *count += 1;
            }
        }
        self.function.insert(self.before, inst).map(drop)
    }

    /// Adds an instruction that defines a new register of its row's class, and gives that.
    pub fn define(&mut self, opcode: Opcode, uses: &[Reg], immediate: i32) -> Result<Reg, Failure> {
        let result = self.function.new_register_in(self.function.row(opcode).classes[0])?;
        let mut inst = Inst::new(opcode, [result], immediate);
        inst.slots[1..=uses.len()].copy_from_slice(uses);
        self.emit(inst)?;
        Ok(result)
    }
}
