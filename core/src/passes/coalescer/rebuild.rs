//! What becomes of the copies that were not joined: rematerialisation, and physical registers.

use super::{Candidate, Joiner};
use crate::arena::Table;
use crate::ir::generic::COPY;
use crate::ir::{Bank, ClassId, Function, InstId, Mark, Oddities, Reg, flag};

impl Joiner<'_, '_> {
    /// Says whether operands must now be renamed.
    #[inline(never)]
    pub(super) fn rebuild(&mut self, copy: &Candidate) -> bool {
        let [to, from, ..] = self.function[copy.id].slots;
        if from.is_physical() {
            let follows = to.is_whole_virtual() && self.tally(to).1 == 1 && !self.is_joined(to);
            if follows {
                self.leaders.set(to, from);
            }
            return follows;
        }
        if from.is_whole_virtual() && !self.is_joined(from) && self.tally(from).1 == 1 {
            self.rematerialise(copy, to, from);
        }
        false
    }

    fn rematerialise(&mut self, copy: &Candidate, to: Reg, from: Reg) {
        let function = &*self.function;
        let Some(definition) = function.definition(from) else { return };
        let (row, source, (uses, _)) =
            (function.row(definition.opcode), &self.registers[from], self.tally(from));
        // A pseudo may be several instructions, which should not move into a loop.
        let costs_more = row.has(flag::PSEUDO) && copy.turn / 2 > source.heat;
        // With other readers and no call in the way, the allocator can build it in the wanted register.
        let built_anyway = to.is_physical() && uses > 1 && source.calls == copy.calls;
        if costs_more
            || built_anyway
            || !function.is_rematerialisable(definition)
            || !can_hold(function, row.classes[0], to)
        {
            return;
        }
        let mut repeated = definition.detached();
        repeated.set_result(to);
        repeated.marks =
            repeated.marks & !Mark::on(0, 7) | function[copy.id].marks & Mark::on(0, 7);
        self.function.replace_from(copy.id, &repeated);
        self.intervals.lives[from].weight -= 1;
        if uses == 1 {
            self.function.remove(self.function.registers[from].definition);
        }
    }

    /// Lets an operand read the constant physical register that it is a copy of, if its class allows.
    #[cold]
    pub(super) fn read_physical(&mut self, id: InstId, slot: usize, physical: Reg) {
        let (operand, row) =
            (self.function[id].slots[slot], self.function.row(self.function[id].opcode));
        // A special register can be copied only to and from the general ones.
        let is_special = |register: Reg| register.is_physical() && register.bank() == Bank::Special;
        let may_lack_code = self.function.may_hold(Oddities::SPECIAL_COPIES)
            && self.function[id].opcode == COPY
            && (is_special(physical) || is_special(self.function[id].result()));
        if slot >= row.defs.into()
            && !may_lack_code
            && operand.is_whole_virtual()
            && can_hold(self.function, row.classes[slot], physical)
        {
            self.function[id].slots[slot] = physical;
            self.intervals.lives[operand].weight -= 1;
        }
    }

    pub(super) fn remove_unread_copies(&mut self, copies: &Table<Candidate>) {
        for copy in copies {
            let (opcode, to) = (self.function[copy.id].opcode, self.function[copy.id].result());
            if opcode == COPY && self.leaders.get(to).is_physical() && self.tally(to).0 == 0 {
                self.function.remove(copy.id);
            }
        }
    }
}

/// Whether an operand may stand where this class is wanted.
fn can_hold(function: &Function, class: ClassId, operand: Reg) -> bool {
    if class == ClassId::NONE {
        return true;
    }
    let class = function.class(class);
    if operand.is_physical() {
        return class.contains(operand);
    }
    let given = function.class_of(operand);
    operand.is_whole_virtual() && given.bank == class.bank && given.view == class.view
}
