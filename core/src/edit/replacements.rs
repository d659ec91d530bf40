//! For each virtual register, the one that has taken its place.

use crate::arena::{Arena, Exhausted, Table};
use crate::ir::generic::PHI;
use crate::ir::{Block, Function, InstId, Reg};

pub struct Replacements<'a> {
    /// Registers that were made later are past its end, and are never replaced.
    by_index: &'a mut Table<Reg>,
    is_empty: bool,
}

impl<'a> Replacements<'a> {
    pub fn new(function: &Function, arena: &mut Arena<'a>) -> Result<Self, Exhausted> {
        Ok(Self { by_index: arena.table(function.registers.len(), Reg::NONE)?, is_empty: true })
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Lets the readers of a whole register read another, or a part of one. A physical survivor is
    /// only noted: [`Self::get`] gives it, as not every operand can name it.
    #[inline(always)]
    pub fn set(&mut self, register: Reg, survivor: Reg) {
        self.by_index[register] = survivor;
        self.is_empty = false;
    }

    /// What an operand's register was last given, or `NONE`.
    #[inline(always)]
    pub fn get(&self, operand: Reg) -> Reg {
        self.by_index.get(operand.index()).copied().unwrap_or(Reg::NONE)
    }

    /// Deletes an instruction, whose readers are to read `survivor` instead.
    #[inline(never)]
    pub fn replace(&mut self, function: &mut Function, id: InstId, survivor: Reg) {
        self.set(function[id].result(), survivor);
        function.remove(id);
    }

    /// What an operand has become.
    #[inline(always)]
    pub fn resolve(&self, mut operand: Reg) -> Reg {
        while let Some(&survivor) = self.by_index.get(operand.index())
            && survivor.is_virtual()
        {
            operand = operand.moved_to(survivor);
        }
        operand
    }

    /// The same, and then [`Self::get`] reaches it in one step.
    #[inline(never)]
    pub fn shorten(&mut self, operand: Reg) -> Reg {
        let found = self.resolve(operand);
        if found != operand && operand.is_whole_virtual() {
            self.by_index[operand] = found;
        }
        found
    }

    #[inline(never)]
    pub fn apply(&self, function: &mut Function, id: InstId) {
        function.change_uses(id, |operand| *operand = self.resolve(*operand));
    }

    /// Applies them to all that a walk may have missed: the phis of the blocks that it `visited`,
    /// and the whole of the others.
    #[inline(never)]
    pub fn apply_to_rest(&self, function: &mut Function, visited: &dyn Fn(Block) -> bool) {
        for block in function.block_ids().filter(|_| !self.is_empty) {
            let (mut cursor, was_visited) = (function.forward(block), visited(block));
            while let Some(id) = cursor.next(function)
                && (!was_visited || function[id].opcode == PHI)
            {
                self.apply(function, id);
            }
        }
    }

    pub fn apply_everywhere(&self, function: &mut Function) {
        self.apply_to_rest(function, &|_| false);
    }
}
