//! The packetiser: a list scheduler that puts each instruction, in program order, into the earliest
//! packet of a bounded window that it can reach and that has a slot for it.
//!
//! Requires:   framed form, in final order.
//! Guarantees: each packet passes [`check`], with room for the extenders that its jumps may need.
//!             Traps keep their order among themselves and against stores.
//! Memory:     1 KiB and 4 bytes a block; when optimising, the graph and 16 bytes a block more.
//!
//! The window runs on into a block that only the one before it falls into. So an instruction can
//! move above a trap or a side exit if it is harmless there, and can share the branch's own packet
//! under the opposite predicate if it is not.

mod check;
mod detour;
mod flow;
mod loops;
mod memory;
mod packet;
mod reach;
mod rules;
mod spread;

pub use check::check;
pub use detour::{detour, detour_bytes};
pub use flow::Flow;
pub use loops::aim_loop_setups;
pub use rules::{reads, set_of, writes};

use super::atomics::stands_alone;
use super::forms::{Condition, IF, likely, new_value_jump, takes_new_value};
use super::instructions::*;
use super::is_tiny;
use super::layout::CONTROL;
use super::registers::{ALIGNED, SCRATCH};
use super::usage::{Demand, Usage};
use flow::needs_and_changes;
use packet::{Candidate, Form, Packet, pauses};
use reach::Reach;
use rules::{Set, set_of_units};
use thimble_core::arena::Arena;
use thimble_core::error::Failure;
use thimble_core::ir::generic::IMPLICIT_DEF;
use thimble_core::ir::{Block, Function, Inst, InstId, Mark, Place, Reg, flag, linked};

/// How many packets stay open.
const WINDOW: usize = 16;
/// How many are filled between two steps, as a long run of accesses is slow to place.
const PACKETS_PER_STEP: usize = 64;

struct Scheduler<'s, 'f, 'a> {
    function: &'s mut Function<'f>,
    /// Without it, nothing moves between blocks.
    flow: Option<Flow<'a>>,
    reach: Reach<'a>,
    /// A ring, in which the packets with the numbers `oldest..end` are open.
    window: &'a mut [Packet; WINDOW],
    oldest: usize,
    end: usize,
    /// The number of the first packet that the block has opened, or will.
    first_of_block: usize,
    /// How many packets there were at the last step.
    last_step: usize,
    empty: Usage,
    block: Block,
    /// The reserved registers that hold values across branches.
    pinned: Set,
    /// The register and the mask whose test `ALIGNED` holds.
    tested: Option<(Reg, i32)>,
}

pub fn run(function: &mut Function, arena: &mut Arena) -> Result<(), Failure> {
    if linked::TEXT && function.block_ids().any(|block| is_packed(function, block)) {
        return Ok(());
    }
    if function.optimising && !(linked::TEXT && loops::has_one(function)) {
        loops::run(function, &mut arena.scope())?;
    }
    let (block, empty) = (Block::ENTRY, Usage::empty(is_tiny(function.target)));
    let window = arena.slice(WINDOW, Packet::new(empty))?;
    let window = window.first_chunk_mut().ok_or(Failure::INTERNAL)?;
    let reach = Reach::new(function, arena)?;
    let flow = function.optimising.then(|| Flow::new(function, arena)).flatten();
    function.did_less |= function.optimising && flow.is_none();
    if let Some(flow) = &flow {
        spread::run(function, flow);
    }
    let pinned = set_of_units(function.reserved) & !(set_of(SCRATCH) | set_of(ALIGNED));
    let mut scheduler = Scheduler {
        function,
        flow,
        reach,
        window,
        oldest: 0,
        end: 0,
        first_of_block: 0,
        last_step: 0,
        empty,
        block,
        pinned,
        tested: None,
    };
    scheduler.function.block_ids().try_for_each(|block| scheduler.schedule(block))
}

/// Whether text has supplied what only this pass makes. The scheduler leaves such code as it is.
fn is_packed(function: &Function, block: Block) -> bool {
    let mut cursor = function.forward(block);
    while let Some(id) = cursor.next(function) {
        let (inst, row) = (&function[id], row(function[id].opcode));
        if row.format & IF == 0 && !row.has(flag::CONSTRAINED_USES) && !inst.is(Mark::BUNDLED) {
            continue;
        }
        let condition = Condition::of(inst).filter(|when| when.predicate != ALIGNED);
        if inst.is(Mark::BUNDLED) != (inst.opcode == PS_detour)
            || takes_new_value(inst.opcode)
            || condition.is_some_and(|when| when.new || !row.has(flag::BRANCHES))
        {
            return true;
        }
    }
    false
}

impl Scheduler<'_, '_, '_> {
    fn close_window(&mut self) {
        self.oldest = self.end;
        self.tested = None;
    }

    #[inline(never)]
    fn schedule(&mut self, block: Block) -> Result<(), Failure> {
        let only_falls_in = self.function.blocks[block.index()].label.is_none()
            && self.flow.as_ref().is_some_and(|flow| flow.predecessors(block) == [self.block]);
        if !only_falls_in {
            self.close_window();
        }
        (self.block, self.first_of_block) = (block, self.end);
        let mut cursor = self.function.forward(block);
        let mut is_tested = false;
        while let Some(id) = cursor.next(self.function) {
            let inst = &mut self.function[id];
            // The first is no code, so it cannot be a packet's member either.
            if inst.opcode == IMPLICIT_DEF || stands_alone(inst.opcode) {
                self.close_window();
                continue;
            }
            let test = is_test(inst).then_some((inst.slots[1], inst.immediate));
            if inst.opcode == PS_detour || (test.is_some() && test == self.tested) {
                is_tested = inst.opcode == PS_detour;
                self.function.remove(id);
                continue;
            }
            let row = row(inst.opcode);
            let mut closes = row.has(flag::CALLS | flag::BARRIER);
            if row.has(flag::BRANCHES) {
                closes |= inst.opcode == ENDLOOP0;
                if let Place::Block(to) = inst.place() {
                    closes |= to.0 == block.0 + 1;
                    inst.opcode = if to <= block { likely(inst.opcode) } else { inst.opcode };
                }
            }
            let is_tested = core::mem::take(&mut is_tested);
            let mut candidate = Candidate::new(self.function, &self.function[id], is_tested);
            if self.function.blocks[block].loads_are_free() {
                candidate.free_load();
            }
            self.place(id, &candidate)?;
            if linked::CONVENTIONS && self.end >= self.last_step + PACKETS_PER_STEP {
                self.last_step = self.end;
                self.function.step();
            }
            if test.is_some() {
                self.tested = test;
            } else if let Some((base, _)) = self.tested
                && (set_of(base) | set_of(ALIGNED)) & candidate.writes != 0
            {
                self.tested = None;
            }
            if closes {
                self.close_window();
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn packet(&self, number: usize) -> &Packet {
        &self.window[number % WINDOW]
    }

    #[inline(never)]
    fn place(&mut self, id: InstId, candidate: &Candidate) -> Result<(), Failure> {
        let (mut number, mut oldest) = (self.end, self.oldest);
        if candidate.row.has(CONTROL) {
            if candidate.row.has(flag::BRANCHES) && self.fuse_with_compare(id, candidate).is_some()
            {
                return Ok(());
            }
            // Of all that changes control, only a second exit can stand in another block.
            if candidate.row.has(flag::BARRIER) || !self.function.is_terminator(&candidate.inst) {
                oldest = oldest.max(self.first_of_block);
            }
        }
        let mut passed = true;
        while passed && number > oldest {
            number -= 1;
            passed = self.packet(number).lets_pass(self.function, candidate);
        }
        let demand = self.reach.demand(&candidate.inst, self.block);
        loop {
            let is_new = number == self.end;
            if is_new {
                self.window[number % WINDOW] = Packet::new(self.empty);
                self.end += 1;
                self.oldest = self.oldest.max(self.end.saturating_sub(WINDOW));
            }
            let packet = self.packet(number);
            let form = if !packet.admits(candidate) {
                None
            } else if passed && packet.takes_plainly(candidate) {
                Some(Form::Plain)
            } else {
                packet.form_for(self.function, candidate, passed)
            };
            match form {
                None => {}
                Some(Form::Plain) => {
                    if let Some(usage) = packet.usage.with(demand) {
                        self.join(number, id, usage, candidate.reads, candidate.writes);
                        return Ok(());
                    }
                }
                Some(form) if self.join_changed(number, id, form)? => return Ok(()),
                Some(_) => {}
            }
            if is_new {
                return Err(Failure::INTERNAL);
            }
            (number, passed) = (number + 1, true);
        }
    }

    /// Moves an instruction into a packet in another form, and says whether there was room.
    #[inline(never)]
    fn join_changed(&mut self, number: usize, id: InstId, form: Form) -> Result<bool, Failure> {
        let (mut earlier, mut last) = (Inst::new(A2_nop, [], 0), self.function[id].detached());
        let Some(has_earlier) = form.write(&mut earlier, &mut last) else { return Ok(false) };
        let first =
            if has_earlier { self.reach.demand(&earlier, self.block) } else { Demand::NONE };
        let usage = self.packet(number).usage.with(first);
        let Some(usage) = usage.and_then(|it| it.with(self.reach.demand(&last, self.block))) else {
            return Ok(false);
        };
        if has_earlier {
            let id = self.function.insert_from(id, &earlier)?;
            self.join(number, id, usage, reads(&earlier), writes(&earlier));
        }
        self.function.replace_from(id, &last);
        self.join(number, id, usage, reads(&last), writes(&last));
        Ok(true)
    }

    /// Moves an instruction that reads and writes these registers into a packet.
    #[inline(never)]
    fn join(&mut self, number: usize, id: InstId, usage: Usage, reads: Set, writes: Set) {
        let (function, packet) = (&mut *self.function, &mut self.window[number % WINDOW]);
        if packet.first == InstId::NONE {
            // It stays where it is: after everything that has been placed.
            (packet.first, packet.last) = (id, id);
        } else if packet.exit == InstId::NONE || function.is_terminator(&function[id]) {
            let last = &mut function[core::mem::replace(&mut packet.last, id)];
            last.marks |= Mark::BUNDLED;
            let next = last.next();
            if next != id {
                function.move_before(id, next);
            }
        } else {
            function[id].marks |= Mark::BUNDLED;
            function.move_before(id, packet.exit);
            packet.first = if packet.first == packet.exit { id } else { packet.first };
        }
        let (inst, row) = (&function[id], row(function[id].opcode));
        packet.usage = usage;
        packet.record(inst, id, reads, writes);
        packet.observable |= writes & self.pinned != 0;
        if pauses(function, inst) {
            packet.note_pause();
        }
        if row.has(flag::BRANCHES) {
            packet.needed_outside |= match (inst.place(), &self.flow) {
                (Place::Trap(_), _) => self.pinned,
                (Place::Block(to), Some(flow)) if row.has(flag::PLACE) => {
                    self.pinned | flow.live_in(to)
                }
                _ => Set::MAX,
            };
        }
    }

    /// If the newest packet is only a compare that waits for the one before, and this jump is its
    /// only reader, deletes it and makes the jump compare the new value in that earlier packet.
    #[inline(never)]
    fn fuse_with_compare(&mut self, id: InstId, candidate: &Candidate) -> Option<()> {
        let number = self.end.checked_sub(2).filter(|&number| number >= self.oldest)?;
        let (producer, newest) = (self.packet(number), self.packet(number + 1));
        let jump = &self.function[id];
        let compare = &self.function[newest.first];
        if number < self.first_of_block
            || !producer.admits(candidate)
            || newest.first != newest.last
            || compare.slots[0] != jump.slots[0]
        {
            return None;
        }
        let fresh = newest.reads & producer.writes;
        let operand =
            *compare.slots[1..3].iter().find(|&&one| set_of(one) == fresh && fresh != 0)?;
        let fused = new_value_jump(compare, jump, operand).filter(|it| it.slots[1] != operand)?;
        producer.produces(self.function, operand, true).then_some(())?;
        let usage = producer.usage.with(self.reach.demand(&fused, self.block))?;
        self.is_dead_after(id, jump.slots[0]).then_some(())?;
        self.function.remove(newest.first);
        self.end -= 1;
        self.function.replace_from(id, &fused);
        self.join(number, id, usage, reads(&fused), 0);
        Some(())
    }

    /// Each compare ends the search of the last one for its predicate, so these add up to little.
    fn is_dead_after(&self, id: InstId, predicate: Reg) -> bool {
        let mut rest = self.function.forward(self.block);
        rest.pending = self.function[id].next();
        while let Some(id) = rest.next(self.function) {
            let inst = &self.function[id];
            let (needs, changes) = needs_and_changes(self.function, inst, row(inst.opcode));
            if needs & set_of(predicate) != 0 {
                return false;
            } else if changes & set_of(predicate) != 0 {
                return true;
            }
        }
        self.flow.as_ref().is_some_and(|flow| flow.live_out(self.block) & set_of(predicate) == 0)
    }
}

fn is_test(inst: &Inst) -> bool {
    inst.opcode == C2_bitsclri && inst.slots[0] == ALIGNED
}
