//! What becomes of the copies that were not joined: rematerialisation, and physical registers.

use super::{Candidate, Register, resolve};
use crate::ir::generic::COPY;
use crate::ir::{ClassId, Function, InstId, Mark, Reg, flag};

/// Says whether operands must now be renamed.
pub(super) fn try_copy(
    function: &mut Function,
    registers: &mut [Register],
    copy: &Candidate,
) -> bool {
    let [to, from, ..] = function[copy.id].slots;
    if from.is_physical() {
        let follows = to.is_whole_virtual()
            && function.constant.covers(from)
            && registers[to.index()].definitions == 1
            && !registers[to.index()].joined;
        if follows {
            registers[to.index()].leader = from;
        }
        return follows;
    }
    let is_joined = to.is_virtual() && resolve(registers, to) == resolve(registers, from);
    if from.is_whole_virtual() && !is_joined {
        rematerialise(function, registers, copy);
    }
    false
}

fn rematerialise(function: &mut Function, registers: &mut [Register], copy: &Candidate) {
    let [to, from, ..] = function[copy.id].slots;
    let source = &mut registers[from.index()];
    if source.definitions != 1 || source.joined {
        return;
    }
    let id = function.registers[from.index()].definition;
    let (mut definition, row) = (function[id], function.row(function[id].opcode));
    if !function.is_rematerialisable(&definition) || !can_hold(function, row.classes[0], to) {
        return;
    }
    // A pseudo may be several instructions, which should not move into a loop.
    let costs_more = row.has(flag::PSEUDO) && copy.heat > source.heat;
    // With other readers and no call in the way, the allocator can build it in the wanted register.
    let built_anyway = to.is_physical() && source.uses > 1 && source.calls == copy.calls;
    if costs_more || built_anyway {
        return;
    }
    definition.slots[0] = to;
    definition.marks =
        definition.marks & !Mark::on(0, 7) | function[copy.id].marks & Mark::on(0, 7);
    function.replace(copy.id, definition);
    source.uses -= 1;
    if source.uses == 0 {
        function.remove(id);
        source.definitions = 0;
    }
}

/// Whether a result of this class may be written to an operand.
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

/// Lets an operand read the constant physical register that it is a copy of, if its class allows.
pub(super) fn read_physical(
    function: &mut Function,
    registers: &mut [Register],
    id: InstId,
    slot: usize,
) {
    let (operand, row) = (function[id].slots[slot], function.row(function[id].opcode));
    let register = &mut registers[operand.index()];
    let allowed = row.classes[slot] == ClassId::NONE
        || function.class(row.classes[slot]).contains(register.leader);
    if slot >= row.defs.into() && operand.is_whole_virtual() && allowed {
        function[id].slots[slot] = register.leader;
        register.uses -= 1;
    }
}

pub(super) fn remove_unread_copies(
    function: &mut Function,
    registers: &[Register],
    copies: &[Candidate],
) {
    for copy in copies {
        let inst = &function[copy.id];
        let is_unread = |register: &Register| register.leader.is_physical() && register.uses == 0;
        if inst.opcode == COPY && registers.get(inst.slots[0].index()).is_some_and(is_unread) {
            function.remove(copy.id);
        }
    }
}
