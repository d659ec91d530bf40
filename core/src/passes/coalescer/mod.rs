//! The coalescer: gives both sides of a copy one register wherever they never hold different values.
//!
//! Requires:   no phis.
//! Guarantees: the same values reach every use. Copies in deep loops are tried first. A half that
//!             is only read is read from its pair, and a copy of a constant physical register from
//!             that register. A copy that stays may become its source's cheap definition, but not
//!             where that would build a value twice for nothing.
//! Memory:     at most 12 bytes a virtual register, 6 a copy, 2 a slot, 12 a block, 8 a segment of
//!             the registers that are copied, and 64. With less, it joins nothing and says so.
//!
//! Only registers that a copy joins are ever compared, by walking their two lists of segments.

mod halves;
mod join;
mod rebuild;

use crate::analysis::{BlockStart, Detail, Intervals, Life, Loops, Shape};
use crate::arena::{Arena, Exhausted, List, Table};
use crate::edit::Replacements;
use crate::error::Failure;
use crate::ir::generic::COPY;
use crate::ir::{Function, Inst, InstId, Mark, Oddities, Reg, flag};

#[derive(Clone, Copy)]
struct Candidate {
    id: InstId,
    slot: u16,
    /// Higher turns are joined earlier. It is twice the heat, and one more for a copy of a cheap
    /// value that an earlier copy has read too: left over, each of those would build it again.
    turn: u8,
    /// How many calls come before it in the layout, modulo 256.
    calls: u8,
}

/// Heat is 0 in a cold block, and otherwise one more than the loop depth, up to this.
const HOTTEST: u8 = 4;

#[derive(Clone, Copy)]
#[repr(align(2))]
struct Register {
    /// The number of calls before its last cheap definition.
    calls: u8,
    /// The heat there, and [`JOINED`].
    heat: u8,
}

/// It has been joined with another register.
const JOINED: u8 = 0x80;

/// The state of the pass. A register's life counts the definitions of those that it leads too.
struct Joiner<'j, 'f> {
    function: &'j mut Function<'f>,
    intervals: Intervals<'j>,
    /// For the slot of a copy, the value that it copies; otherwise `MERGED` or `u16::MAX`.
    origins: &'j mut Table<u16>,
    registers: &'j mut Table<Register>,
    /// What stands for a register: another, a part of one, or a physical register.
    leaders: Replacements<'j>,
}

impl Joiner<'_, '_> {
    /// How many operands read a register that a copy names, and how many define it.
    fn tally(&self, register: Reg) -> (u16, u16) {
        let life = &self.intervals.lives[register];
        (life.weight.saturating_sub(life.definitions), life.definitions)
    }

    fn is_joined(&self, register: Reg) -> bool {
        self.registers[register].heat & JOINED != 0
    }
}

pub fn run(function: &mut Function, shape: &Shape, scratch: &mut Arena) -> Result<(), Failure> {
    function.did_less |= coalesce(function, shape, scratch).is_err();
    Ok(())
}

fn coalesce(
    function: &mut Function,
    Shape { graph, loops }: &Shape,
    scratch: &mut Arena,
) -> Result<(), Exhausted> {
    let registers = scratch.table(function.registers.len(), Register { calls: 0, heat: 0 })?;
    let leaders = Replacements::new(function, scratch)?;
    let lives = scratch.table(registers.len(), Life::UNWANTED)?;
    let blocks = scratch.table(graph.blocks() + 1, BlockStart { slot: 0, frequency: 1 })?;
    let copies = scratch
        .collect(0, |_, copies| find_copies(function, loops, registers, lives, blocks, copies))?;
    if copies.is_empty() {
        return Ok(());
    }
    let origins = scratch.table(blocks.last().map_or(0, |end| end.slot.into()), u16::MAX)?;
    let intervals =
        Intervals::new(function, graph, blocks, lives, Detail::Values, &mut |_, _, _| {}, scratch)?;
    function.step();
    let mut joiner = Joiner { function, intervals, origins, registers, leaders };
    if joiner.function.may_hold(Oddities::TWO_RESULTS) {
        joiner.note_shared_slots();
    }
    let mut renamed = joiner.join_all(copies);
    // Later copies go first: once they are rebuilt, an earlier one may be the only use left.
    for copy in copies.iter().rev() {
        renamed |= joiner.rebuild(copy);
    }
    if renamed {
        joiner.rename();
        joiner.remove_unread_copies(copies);
    }
    Ok(())
}

/// Numbers the slots, lists the copies that something may be done about, and asks for their lives.
#[inline(never)]
fn find_copies(
    function: &Function,
    loops: &Loops,
    registers: &mut Table<Register>,
    lives: &mut Table<Life>,
    blocks: &mut Table<BlockStart>,
    copies: &mut List<Candidate>,
) -> Result<(), Exhausted> {
    let (mut slot, mut calls) = (0u16, 0u8);
    for (block, next) in function.block_ids().zip(blocks.iter_mut().skip(1)) {
        let heat =
            if function.blocks[block].cold { 0 } else { loops.depth(block).min(HOTTEST - 1) + 1 };
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            let row = function.row(inst.opcode);
            slot += Intervals::width(function, inst);
            if inst.opcode == COPY {
                if is_promising(function, inst) {
                    let from = inst.source().index();
                    let is_shared = registers.get(from).is_some_and(|it| it.heat != 0)
                        && lives[from].first != Intervals::UNTRACKED;
                    copies.push(Candidate {
                        id,
                        slot,
                        turn: 2 * heat + u8::from(is_shared),
                        calls,
                    })?;
                    for side in [inst.result(), inst.source()] {
                        lives
                            .get_mut(side.index())
                            .into_iter()
                            .for_each(|life| *life = Life::WANTED);
                    }
                }
            } else if row.has(flag::CALLS) {
                calls = calls.wrapping_add(1);
            } else if row.has(flag::REMATERIALISABLE)
                && let Some(register) = registers.get_mut(inst.result().index())
            {
                (register.heat, register.calls) = (heat, calls);
            }
        }
        slot += 1;
        next.slot = slot;
    }
    Ok(())
}

/// Other copies to and from physical registers are left to the allocator's hints.
#[inline(never)]
fn is_promising(function: &Function, copy: &Inst) -> bool {
    let [to, from, ..] = copy.slots;
    let is_cheap = |inst: &Inst| function.row(inst.opcode).has(flag::REMATERIALISABLE);
    !copy.is(Mark::on(1, Mark::UNDEF))
        && match (to.is_virtual(), from.is_virtual()) {
            (true, true) => true,
            (true, false) => function.constant.covers(from),
            (false, _) => function.definition(from).is_some_and(is_cheap),
        }
}

/// Renames up to the first instruction that needs more: a list, a fourth register, one that follows
/// a physical register, or a copy to itself. Gives that, perhaps renamed in part.
#[inline(never)]
fn rename_plain(
    function: &mut Function,
    leaders: &Replacements,
    mut id: InstId,
    end: InstId,
) -> InstId {
    while id != end {
        let row = function.row(function[id].opcode);
        let inst = &mut function[id];
        let is_renamed = row.all_of_three(
            #[inline(always)]
            |slot| match leaders.get(inst.slots[slot]) {
                Reg::NONE => true,
                leader if leader.is_virtual() => {
                    inst.slots[slot] = inst.slots[slot].moved_to(leader);
                    true
                }
                _ => false,
            },
        );
        if !is_renamed || row.has(flag::LIST) || (inst.is_idle_copy()) {
            break;
        }
        id = inst.next();
    }
    id
}

impl Joiner<'_, '_> {
    #[inline(never)]
    fn rename(&mut self) {
        // One step then reaches the last leader.
        for register in (0..self.registers.len()).map(Reg::from_index) {
            if self.leaders.get(register).is_virtual() {
                self.leaders.shorten(register);
            }
        }
        for block in self.function.block_ids() {
            let end = self.function.end(block);
            let mut next = self.function[end].next();
            loop {
                let id = rename_plain(self.function, &self.leaders, next, end);
                if id == end {
                    break;
                }
                next = self.function[id].next();
                self.finish_renaming(id);
            }
        }
    }

    #[inline(always)]
    fn finish_renaming(&mut self, id: InstId) {
        let row = self.function.row(self.function[id].opcode);
        for slot in 0..usize::from(row.registers).min(4) {
            let operand = self.function[id].slots[slot];
            match self.leaders.get(operand) {
                Reg::NONE => {}
                leader if leader.is_physical() => self.read_physical(id, slot, leader),
                leader => self.function[id].slots[slot] = operand.moved_to(leader),
            }
        }
        let inst = &self.function[id];
        if row.has(flag::LIST) {
            let range = inst.list_range();
            for entry in &mut self.function.pool[range] {
                entry.register = self.leaders.resolve(entry.register);
            }
        } else if inst.is_idle_copy() {
            self.function.remove(id);
        }
    }
}
