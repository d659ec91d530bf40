//! Questions about an instruction that combine its row, its marks and its list.

use super::generic::{PHI, REGION_ENTRIES};
use super::{Block, Entry, Function, Inst, InstId, Mark, Place, Reg, Units, flag};
use crate::arena::span;

impl Function<'_> {
    /// An instruction's list: empty unless its row has one.
    #[inline(never)]
    pub fn list(&self, inst: &Inst) -> &[Entry] {
        if self.row(inst.opcode).has(flag::LIST) { &self.pool[inst.list_range()] } else { &[] }
    }

    /// The slots that an instruction defines. A call's results are in its list instead.
    #[inline]
    pub fn def_slots<'i>(&self, inst: &'i Inst) -> &'i [Reg] {
        span(&inst.slots, 0..self.row(inst.opcode).defs.into())
    }

    /// The slots that an instruction reads, frame objects included.
    #[inline(never)]
    pub fn use_slots<'i>(&self, inst: &'i Inst) -> &'i [Reg] {
        inst.uses(self.row(inst.opcode))
    }

    /// Everything that an instruction names as read: its use slots, then its list.
    /// That includes frame objects, and `Reg::NONE` for each target of a table.
    #[inline]
    pub fn uses<'s>(&'s self, inst: &'s Inst) -> impl Iterator<Item = Reg> + 's {
        let listed = self.list(inst).iter().filter(|entry| !entry.is_definition());
        self.use_slots(inst).iter().copied().chain(listed.map(|entry| entry.register))
    }

    /// Everything that an instruction names as written: its definition slots, then its list.
    #[inline]
    pub fn defs<'s>(&'s self, inst: &'s Inst) -> impl Iterator<Item = Reg> + 's {
        let listed = self.list(inst).iter().filter(|entry| entry.is_definition());
        self.def_slots(inst).iter().copied().chain(listed.map(|entry| entry.register))
    }

    /// Lets `change` rewrite each operand that [`Self::uses`] gives. Marks stay as they are.
    #[inline]
    pub fn change_uses(&mut self, id: InstId, mut change: impl FnMut(&mut Reg)) {
        let row = self.row(self[id].opcode);
        let inst = &mut self[id];
        inst.uses_mut(row).iter_mut().for_each(&mut change);
        if row.has(flag::LIST) {
            let range = inst.list_range();
            for entry in self.pool[range].iter_mut().filter(|entry| !entry.is_definition()) {
                change(&mut entry.register);
            }
        }
    }

    /// The physical units that an instruction reads, the implicit ones included and `undef` ones not.
    pub fn units_read(&self, inst: &Inst) -> Units {
        let row = self.row(inst.opcode);
        let mut units = Units([0, 0, row.implicit_uses().into()]);
        let mut marks = inst.marks >> (3 * row.defs);
        for &operand in inst.uses(row) {
            if operand.is_physical() && marks & Mark::UNDEF == 0 {
                units.insert(operand);
            }
            marks >>= 3;
        }
        for entry in self.list(inst) {
            if entry.register.is_physical() && entry.tag & (Entry::DEFINES | Mark::UNDEF) == 0 {
                units.insert(entry.register);
            }
        }
        units
    }

    /// The physical units that an instruction gives a value, the implicit ones included.
    pub fn units_defined(&self, inst: &Inst) -> Units {
        let mut units = Units([0, 0, self.row(inst.opcode).implicit_defs().into()]);
        for &register in self.def_slots(inst) {
            if register.is_physical() {
                units.insert(register);
            }
        }
        for entry in self.list(inst) {
            if entry.is_definition() && entry.register.is_physical() {
                units.insert(entry.register);
            }
        }
        units
    }

    /// The physical units that an instruction may change: those it defines, and a call's clobbers.
    pub fn units_changed(&self, inst: &Inst) -> Units {
        let mut units = self.units_defined(inst);
        if self.row(inst.opcode).has(flag::CALLS) {
            units |= self.target.call_clobbered;
            units |= self.convention().changed_by_calls;
        }
        units
    }

    /// How many bytes a generic load or store touches.
    #[inline(never)]
    pub fn access_bytes(&self, inst: &Inst) -> u32 {
        match self.row(inst.opcode).access_bytes {
            0 => self.kind_of(inst.value()).bytes(),
            bytes => bytes.into(),
        }
    }

    /// Whether a pass may give an operand another register.
    pub fn is_renamable(&self, inst: &Inst, slot: usize) -> bool {
        let row = self.row(inst.opcode);
        let constraint =
            if slot < row.defs.into() { flag::CONSTRAINED_DEFS } else { flag::CONSTRAINED_USES };
        inst.is(Mark::on(slot, Mark::RENAMABLE))
            && self.target.machine.allows_renaming
            && !row.has(constraint)
    }

    /// Whether an instruction can be repeated anywhere, and is cheap enough for that.
    pub fn is_rematerialisable(&self, inst: &Inst) -> bool {
        let is_fixed = |register: &Reg| {
            !register.is_virtual() && (!register.is_physical() || self.constant.covers(*register))
        };
        self.row(inst.opcode).has(flag::REMATERIALISABLE)
            && inst.result().is_whole_virtual()
            && self.use_slots(inst).iter().all(is_fixed)
    }

    /// Whether an instruction belongs to the branches or the return that end its block.
    #[inline(never)]
    pub fn is_terminator(&self, inst: &Inst) -> bool {
        let row = self.row(inst.opcode);
        row.has(flag::BARRIER) || (row.has(flag::BRANCHES) && !inst.is(Mark::TRAPS))
    }

    /// The first of a block's terminators, or its end if it has none.
    pub fn first_terminator(&self, block: Block) -> InstId {
        let mut first = self.end(block);
        let mut earlier = self[first].previous();
        loop {
            let inst = &self[earlier];
            if !self.is_terminator(inst) {
                return first;
            }
            (first, earlier) = (earlier, inst.previous());
        }
    }

    /// The first instruction that is not a phi, or the block's end.
    pub fn after_phis(&self, block: Block) -> InstId {
        let mut id = self.first(block);
        while self[id].opcode == PHI {
            id = self[id].next();
        }
        id
    }

    /// Whether the entry block only stands for the outside world. It may hold rematerialisable
    /// instructions until the localiser has run, and no others: none of it is emitted.
    #[inline(never)]
    pub fn entry_is_virtual(&self) -> bool {
        self[self.last(Block::ENTRY)].opcode == REGION_ENTRIES
    }

    /// Whether control can run off the end of a block.
    #[inline(never)]
    pub fn falls_through(&self, block: Block) -> bool {
        !self.row(self[self.last(block)].opcode).has(flag::BARRIER)
    }

    /// Visits each edge out of a block, in order and with repeats. Valid until packets are formed.
    pub fn for_each_successor(&self, block: Block, visit: &mut dyn FnMut(Block)) {
        let mut id = self.first_terminator(block);
        while id != self.end(block) {
            let inst = &self[id];
            let row = self.row(inst.opcode);
            if row.has(flag::PLACE) {
                if let Place::Block(successor) = inst.place() {
                    visit(successor);
                }
            } else if row.has(flag::BRANCHES) {
                self.list(inst).iter().for_each(|entry| visit(entry.block()));
            }
            id = inst.next();
        }
        if self.falls_through(block) && block.index() + 1 < self.blocks.len() {
            visit(Block(block.0 + 1));
        }
    }

    /// Lets `change` redirect each edge that a block's terminators name, last to first.
    pub fn change_successors(&mut self, block: Block, change: &mut dyn FnMut(Block) -> Block) {
        self.reshaped = true;
        let mut id = self.last(block);
        while self.is_terminator(&self[id]) {
            let row = self.row(self[id].opcode);
            let inst = &mut self[id];
            id = inst.previous();
            if row.has(flag::PLACE) {
                if let Place::Block(successor) = inst.place() {
                    inst.immediate = change(successor).0.into();
                }
            } else if row.has(flag::BRANCHES) {
                let range = inst.list_range();
                for entry in &mut self.pool[range] {
                    entry.tag = change(entry.block()).0;
                }
            }
        }
    }
}
