//! Reads a counted loop: its work, apart from the counter and the pointers that only step.

use crate::hexagon::instructions::*;
use crate::shared::within;
use thimble_core::analysis::Graph;
use thimble_core::arena::{Arena, List, Table};
use thimble_core::ir::generic::{COPY, IMPLICIT_DEF};
use thimble_core::ir::{Block, Function, Inst, Mark, Place, Reg, flag};

pub const MOST_STEPS: usize = 96;
pub const MOST_POINTERS: usize = 12;
/// With the limit on rounds, this keeps the distances between pointers far from wrapping.
const LARGEST_STRIDE: u32 = 256;

/// A register that the loop only steps, or never changes, and accesses memory by.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub register: Reg,
    pub stride: i32,
}

pub struct Body<'a> {
    pub preheader: Block,
    pub header: Block,
    /// The block of the back edge's copies, or the header.
    pub latch: Block,
    pub exit: Block,
    pub counter: Reg,
    /// The decrement, the compare, and the branch that goes round.
    pub control: [Inst; 3],
    pub rounds: Option<usize>,
    /// In order. An offset counts from where its pointer was as the round began.
    pub steps: List<'a, Inst>,
    pub pointers: List<'a, Pointer>,
    /// The back edge's copies run in the last round too. These, whose second register the loop's end
    /// must copy to their first, keep what they overwrite for whatever follows.
    pub restored: List<'a, [Reg; 2]>,
    /// For each register that was there at the start, whether anything reads it after the loop.
    is_read_outside: &'a Table<bool>,
}

/// Whether an instruction is an access at a base plus any offset.
pub fn has_offset(inst: &Inst) -> bool {
    within(inst.opcode, L2_loadrb_io, L2_loadrd_io)
        .or(within(inst.opcode, S2_storerb_io, S2_storerd_io))
        .is_some()
}

pub fn is_same(one: Reg, other: Reg) -> bool {
    if one.is_virtual() { one.index() == other.index() } else { one == other }
}

fn names(inst: &Inst, register: Reg) -> usize {
    inst.registers(row(inst.opcode)).iter().filter(|&&it| is_same(it, register)).count()
}

pub fn writes(inst: &Inst, register: Reg) -> bool {
    row(inst.opcode).defs > 0 && is_same(inst.result(), register)
}

fn is_increment(inst: &Inst) -> bool {
    inst.opcode == A2_addi && inst.result() == inst.source() && inst.result().is_whole_virtual()
}

fn can_move(inst: &Inst) -> bool {
    let row = row(inst.opcode);
    let is_sequence = row.has(flag::PSEUDO) && row.has(flag::LOADS | flag::STORES);
    !(row.has(flag::EFFECTS | flag::BRANCHES | flag::LIST | flag::PLACE)
        || is_sequence
        || inst.is(Mark::VOLATILE)
        || inst.opcode == IMPLICIT_DEF)
        && (row.defs == 0 || (row.defs == 1 && inst.result().is_virtual()))
}

impl<'a> Body<'a> {
    pub fn read(
        function: &mut Function,
        graph: &Graph,
        header: Block,
        arena: &mut Arena<'a>,
    ) -> Option<Self> {
        let &[preheader, latch] = graph.predecessors(header) else { return None };
        let jump = &function[function.last(header)];
        let mut branch = function[jump.previous()].detached();
        let (Place::Block(taken), Place::Block(other)) = (branch.place(), jump.place()) else {
            return None;
        };
        let exit = match (jump.opcode, branch.opcode) {
            (J2_jump, J2_jumpf) if taken == latch => other,
            (J2_jump, J2_jumpt) if other == latch => taken,
            _ => return None,
        };
        branch.opcode = J2_jumpf;
        let is_simple = preheader < header
            && graph.successors(preheader).len() == 1
            && function[function.last(preheader)].opcode == J2_jump
            && function.first_terminator(preheader) == function.last(preheader)
            && (latch == header
                || (latch.0 == header.0 + 1
                    && graph.predecessors(latch).len() == 1
                    && graph.successors(latch).len() == 1));
        is_simple.then_some(())?;

        let is_read_outside = arena.table(function.registers.len(), false).ok()?;
        for block in function.block_ids().filter(|block| ![header, latch].contains(block)) {
            // What the preheader has just written is not the loop's.
            for id in function.instructions(block) {
                for read in function.uses(&function[id]).filter(|read| read.is_virtual()) {
                    let mut earlier = function.instructions(block).take_while(|&it| it != id);
                    is_read_outside[read] |= block != preheader
                        || !earlier
                            .any(|it| function[it].result() == read && writes(&function[it], read));
                }
            }
        }
        let mut body = Self {
            preheader,
            header,
            latch,
            exit,
            counter: Reg::NONE,
            control: [branch; 3],
            rounds: None,
            steps: arena.list(MOST_STEPS).ok()?,
            pointers: arena.list(MOST_POINTERS).ok()?,
            restored: arena.list(MOST_POINTERS).ok()?,
            is_read_outside,
        };
        body.gather(function)?;
        body.take_counter(function)?;
        body.take_pointers();
        (!body.steps.is_empty()).then_some(body)
    }

    fn gather(&mut self, function: &mut Function) -> Option<()> {
        for block in (self.header.0..=self.latch.0).map(Block) {
            let (mut id, end) = (function.first(block), function.first_terminator(block));
            while id != end {
                let inst = Some(function[id].detached()).filter(can_move)?;
                if block != self.header {
                    (inst.opcode == COPY || row(inst.opcode).has(flag::REMATERIALISABLE))
                        .then_some(())?;
                    let old = inst.result().whole();
                    if self.is_read_outside[old] && self.restored.iter().all(|it| it[0] != old) {
                        let kept = function.new_register_like(old).ok()?;
                        self.restored.push([old, kept]).ok()?;
                        self.steps.push(Inst::new(COPY, [kept, old], 0)).ok()?;
                    }
                }
                self.steps.push(inst).ok()?;
                id = function[id].next();
            }
        }
        Some(())
    }

    fn remove(&mut self, position: usize) -> Inst {
        let inst = self.steps[position];
        self.steps.copy_within(position + 1.., position);
        self.steps.pop();
        inst
    }

    fn is_private(&self, register: Reg) -> bool {
        self.is_read_outside.get(register.index()) == Some(&false)
    }

    fn take_counter(&mut self, function: &Function) -> Option<()> {
        let predicate = self.control[2].selector();
        let position = self.steps.iter().position(|inst| writes(inst, predicate))?;
        let compare = self.remove(position);
        self.counter = compare.source();
        let position = self.steps[..position].iter().position(|inst| writes(inst, self.counter))?;
        let decrement = self.remove(position);
        let is_spare = |register| {
            self.is_private(register) && self.steps.iter().all(|it| names(it, register) == 0)
        };
        let is_counter = (compare.opcode, compare.immediate, decrement.immediate)
            == (C2_cmpeqi, 0, -1)
            && is_increment(&decrement)
            && is_spare(predicate)
            && is_spare(self.counter);
        self.control[..2].copy_from_slice(&[decrement, compare]);
        let before = function.instructions(self.preheader).map(|id| &function[id]);
        let start = before.filter(|inst| writes(inst, self.counter)).last();
        self.rounds = start
            .filter(|inst| inst.opcode == A2_tfrsi)
            .map(|inst| inst.immediate.cast_unsigned() as usize);
        is_counter.then_some(())
    }

    fn take_pointers(&mut self) {
        for position in (0..self.steps.len()).rev() {
            let Some(access) = self.steps.get(position).filter(|it| has_offset(it)) else {
                continue;
            };
            let register = access.base();
            if self.pointers.iter().any(|it| it.register == register)
                || !register.is_whole_virtual()
            {
                continue;
            }
            let mut changes =
                self.steps.iter().enumerate().filter(|(_, inst)| writes(inst, register));
            let (change, None) = (changes.next(), changes.next()) else { continue };
            let Some((position, increment)) = change else {
                _ = self.pointers.push(Pointer { register, stride: 0 });
                continue;
            };
            let stride = increment.immediate;
            let is_base = |inst: &Inst| {
                has_offset(inst)
                    && inst.base() == register
                    && inst.immediate.unsigned_abs() < 1 << 16
            };
            let only_steps = is_increment(increment)
                && (1..=LARGEST_STRIDE).contains(&stride.unsigned_abs())
                && self.is_private(register)
                && self
                    .steps
                    .iter()
                    .all(|it| writes(it, register) || names(it, register) == is_base(it).into());
            if only_steps && self.pointers.push(Pointer { register, stride }).is_ok() {
                self.remove(position);
                let later = self.steps[position..].iter_mut();
                later
                    .filter(|inst| names(inst, register) > 0)
                    .for_each(|inst| inst.immediate += stride);
            }
        }
    }

    /// The position among the pointers of the one that an access goes by.
    pub fn pointer_of(&self, inst: &Inst) -> Option<usize> {
        self.pointers.iter().position(|it| has_offset(inst) && it.register == inst.base())
    }
}
