//! The coalescer: gives both sides of a copy one register wherever they never hold different values.
//!
//! Requires:   no phis.
//! Guarantees: the same values reach every use. Copies in deep loops are tried first. A half that
//!             is only read is read from its pair, and a copy of a constant physical register from
//!             that register. A copy that stays may become its source's cheap definition, but not
//!             where that would build a value twice for nothing.
//! Memory:     the graph and the loops; 10 bytes a virtual register, 6 a copy, 2 a slot, and 8 a
//!             segment of the registers that are copied. With less, it joins nothing and says so.
//!
//! Only registers that a copy joins are ever compared, by walking their two lists of segments.

mod halves;
mod join;
mod rebuild;

use crate::analysis::{Detail, Graph, Intervals, Loops};
use crate::arena::{Arena, Exhausted};
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{Function, InstId, Mark, Reg, flag};
use join::Joiner;

#[derive(Clone, Copy)]
struct Candidate {
    id: InstId,
    slot: u16,
    /// 0 in a cold block, and otherwise one more than the loop depth, up to `HOTTEST`.
    heat: u8,
    /// How many calls come before it in the layout, modulo 256.
    calls: u8,
}

const HOTTEST: u8 = 4;

#[derive(Clone, Copy)]
struct Register {
    /// What stands for it: itself, another register, a part of one, or a physical register.
    leader: Reg,
    /// How many operands read it, and how many define it or those that it leads. Both saturate.
    uses: u16,
    definitions: u8,
    /// The heat and the number of calls at its last definition.
    heat: u8,
    calls: u8,
    /// It has been joined with another.
    joined: bool,
}

pub fn run(function: &mut Function, scratch: &mut Arena) -> Result<(), Failure> {
    function.did_less |= coalesce(function, scratch).is_err();
    Ok(())
}

fn coalesce(function: &mut Function, scratch: &mut Arena) -> Result<(), Exhausted> {
    let graph = Graph::new(function, scratch)?;
    let loops = Loops::new(&graph, scratch)?;
    let blank =
        Register { leader: Reg::NONE, uses: 0, definitions: 0, heat: 0, calls: 0, joined: false };
    let registers = scratch.slice(function.registers.len(), blank)?;
    let first = scratch.slice(registers.len(), Intervals::UNTRACKED)?;
    let block_starts = scratch.slice(graph.blocks() + 1, 0u16)?;
    let mut any_virtual = false;
    let copies = scratch.collect(0, (), |_, copies| {
        let (mut slot, mut calls) = (0u16, 0u8);
        for block in function.block_ids() {
            let heat = if function.blocks[block.index()].cold {
                0
            } else {
                loops.depth(block).min(HOTTEST - 1) + 1
            };
            let mut cursor = function.forward(block);
            while let Some(id) = cursor.next(function) {
                slot += 1;
                count_operands(function, id, registers, heat, calls);
                let inst = &function[id];
                if inst.opcode == COPY && !inst.is(Mark::on(1, Mark::UNDEF)) {
                    copies.push(Candidate { id, slot, heat, calls })?;
                    if inst.slots[0].is_virtual() && inst.slots[1].is_virtual() {
                        first[inst.slots[0].index()] = Intervals::END;
                        first[inst.slots[1].index()] = Intervals::END;
                        any_virtual = true;
                    }
                } else if function.row(inst.opcode).has(flag::CALLS) {
                    (slot, calls) = (slot + 1, calls.wrapping_add(1));
                }
            }
            slot += 1;
            block_starts[block.index() + 1] = slot;
        }
        Ok(())
    })?;

    let mut renamed = false;
    if any_virtual {
        let origins = scratch.slice(block_starts[graph.blocks()].into(), u16::MAX)?;
        let intervals =
            Intervals::new(function, &graph, block_starts, first, Detail::Values, scratch)?;
        renamed = Joiner { function, intervals, origins, registers }.join_all(copies);
    }
    // Later copies go first: once they are rebuilt, an earlier one may be the only use left.
    for copy in copies.iter().rev() {
        renamed |= rebuild::try_copy(function, registers, copy);
    }
    if renamed {
        rename(function, registers);
        rebuild::remove_unread_copies(function, registers, copies);
    }
    Ok(())
}

#[inline(always)]
fn count_operands(
    function: &mut Function,
    id: InstId,
    registers: &mut [Register],
    heat: u8,
    calls: u8,
) {
    let inst = function[id];
    let row = function.row(inst.opcode);
    for (index, operand) in inst.slots.iter().enumerate().take(row.registers.into()) {
        let Some(register) = registers.get_mut(operand.index()) else { continue };
        if index < row.defs.into() {
            (register.definitions, register.heat, register.calls) =
                (register.definitions.saturating_add(1), heat, calls);
            function.registers[operand.index()].definition = id;
        } else {
            register.uses = register.uses.saturating_add(1);
        }
    }
    for entry in function.list(&inst) {
        let Some(register) = registers.get_mut(entry.register.index()) else { continue };
        if entry.is_definition() {
            register.definitions = u8::MAX;
        } else {
            register.uses = register.uses.saturating_add(1);
        }
    }
}

/// The register, or the part of one, that an operand has become.
fn resolve(registers: &mut [Register], operand: Reg) -> Reg {
    let mut found = operand;
    while let Some(leader) =
        registers.get(found.index()).map(|row| row.leader).filter(|leader| leader.is_virtual())
    {
        // A part has no parts, so at most one of the two names one.
        found = Reg(leader.0 | found.0 & 3);
    }
    if found != operand && operand.is_whole_virtual() {
        registers[operand.index()].leader = found;
    }
    found
}

fn rename(function: &mut Function, registers: &mut [Register]) {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let row = function.row(function[id].opcode);
            for slot in 0..usize::from(row.registers).min(4) {
                let operand = function[id].slots[slot];
                match registers.get(operand.index()).map(|register| register.leader) {
                    None | Some(Reg::NONE) => {}
                    Some(leader) if leader.is_physical() => {
                        rebuild::read_physical(function, registers, id, slot)
                    }
                    Some(_) => function[id].slots[slot] = resolve(registers, operand),
                }
            }
            if row.has(flag::LIST) {
                for index in function[id].list_range() {
                    function.pool[index].register =
                        resolve(registers, function.pool[index].register);
                }
            } else if function[id].opcode == COPY && function[id].slots[0] == function[id].slots[1]
            {
                function.remove(id);
            }
        }
    }
}
