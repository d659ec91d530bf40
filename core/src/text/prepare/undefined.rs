//! Turns `undef` operands into `IMPLICIT_DEF`, where a pass would rebuild the instruction and lose
//! the mark.

use crate::error::Failure;
use crate::ir::generic::{self, COPY, IMPLICIT_DEF};
use crate::ir::{Block, Form, Function, Inst, InstId, Mark, Reg, Units, flag};
use crate::text::liveness;
use crate::verifier::first_register;
use alloc::vec::Vec;

/// A copy of nothing defines its result, and no more. On a whole result `undef` means nothing, but
/// would if that became half of a pair.
pub fn simplify(function: &mut Function) {
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            for slot in 0..usize::from(function.row(function[id].opcode).defs) {
                if !function[id].slots[slot].is_part() {
                    function[id].marks &= !Mark::on(slot, Mark::UNDEF);
                }
            }
            let inst = function[id];
            if inst.opcode == COPY && inst.is(Mark::on(1, Mark::UNDEF)) {
                let marks = inst.marks & Mark::on(0, Mark::UNDEF | Mark::RENAMABLE);
                function.replace(id, Inst::new(IMPLICIT_DEF, [inst.result()], 0).marked(marks));
            }
        }
    }
}

pub fn define_reads(function: &mut Function) -> Result<(), Failure> {
    let successors = liveness::successors(function);
    let live_ins = liveness::live_ins(function, &successors);
    let mut holding = function.reserved;
    if function.is_laid_out() {
        holding |= function.target.saved;
    }
    for block in function.block_ids() {
        let mut live = liveness::live_out(&successors[block.index()], &live_ins);
        let mut wanted = Units::NONE;
        let ids: Vec<_> = function.instructions(block).collect();
        for &id in ids.iter().rev() {
            let inst = function[id];
            live = liveness::before(function, &inst, live);
            if is_rebuilt(function, &inst) {
                wanted |= unmark(function, block, id)?;
            }
            // Nothing can stand between two terminators.
            if function.is_terminator(&inst) && id != function.first_terminator(block) {
                continue;
            }
            // What holds a value already must keep it.
            let mut missing = core::mem::take(&mut wanted) - live - holding;
            while !missing.is_empty() {
                let register = first_register(missing);
                missing.remove(register);
                function.insert(id, Inst::new(IMPLICIT_DEF, [register], 0))?;
            }
        }
    }
    Ok(())
}

/// Elsewhere `undef` stays: defining the `$lr` of `RET undef $lr` would make the prologue save it.
fn is_rebuilt(function: &Function, inst: &Inst) -> bool {
    inst.opcode.index() < generic::COUNT
        || function.target.machine.has_packets
        || function.row(inst.opcode).has(flag::TIED | flag::PSEUDO | flag::BRANCHES)
        || function.uses(inst).any(|register| register.as_frame_object().is_some())
        || function.list(inst).iter().any(|entry| entry.register.is_virtual())
}

/// Defines each virtual register that is read as `undef`, and gives the physical ones.
fn unmark(function: &mut Function, block: Block, id: InstId) -> Result<Units, Failure> {
    let (inst, mut physical) = (function[id], Units::NONE);
    let row = function.row(inst.opcode);
    let at = if function.is_terminator(&inst) { function.first_terminator(block) } else { id };
    let mut define = |function: &mut Function, register: Reg, is_tied: bool| {
        if register.is_physical() {
            physical.insert(register);
        }
        if !register.is_virtual() {
            return Ok(register);
        }
        let new = if is_tied { register } else { function.new_register_like(register.whole())? };
        function.insert(at, Inst::new(IMPLICIT_DEF, [new], 0))?;
        Ok::<_, Failure>(new.with_part(register.part()))
    };
    for slot in usize::from(row.defs)..row.registers.into() {
        if inst.is(Mark::on(slot, Mark::UNDEF)) {
            let is_tied =
                row.has(flag::TIED) && slot == row.defs.into() && function.form > Form::Selected;
            function[id].slots[slot] = define(function, inst.slots[slot], is_tied)?;
            function[id].marks &= !Mark::on(slot, Mark::UNDEF);
        }
    }
    let listed = if row.has(flag::CALLS | flag::RETURNS) { inst.list_range() } else { 0..0 };
    for index in listed {
        let entry = function.pool[index];
        if entry.tag & Mark::UNDEF != 0 && !entry.is_definition() {
            function.pool[index].register = define(function, entry.register, false)?;
            function.pool[index].tag &= !Mark::UNDEF;
        }
    }
    Ok(physical)
}

/// `undef` on the half of a pair that is written leaves the other half undefined. Unless that one is
/// written next, and the allocator never `moves_halfway`, the whole pair is defined first.
pub fn define_halves(function: &mut Function, moves_halfway: bool) -> Result<(), Failure> {
    if function.form != Form::Virtual {
        return Ok(());
    }
    for block in function.block_ids() {
        let ids: Vec<_> = function.instructions(block).collect();
        for (index, &id) in ids.iter().enumerate() {
            let half = function[id].result();
            if !starts_pair(function, &function[id]) {
                continue;
            }
            let is_same = |register: Reg| register.whole() == half.whole();
            let reads_other = |inst| function.uses(inst).any(|it| is_same(it) && it != half);
            let writes_other = |inst| function.defs(inst).any(|it| is_same(it) && it != half);
            let mut later = ids[index + 1..].iter().map(|&id| &function[id]);
            if moves_halfway
                || later
                    .find(|inst| reads_other(inst) || writes_other(inst))
                    .is_none_or(reads_other)
            {
                function[id].marks &= !Mark::on(0, Mark::UNDEF);
                if !function.uses(&function[id]).any(is_same) {
                    function.insert(id, Inst::new(IMPLICIT_DEF, [half.whole()], 0))?;
                }
            }
        }
    }
    Ok(())
}

fn starts_pair(function: &Function, inst: &Inst) -> bool {
    let written = function.def_slots(inst).first();
    inst.is(Mark::on(0, Mark::UNDEF))
        && written.is_some_and(|half| half.is_part() && function.class_of(half.whole()).is_pair())
}
