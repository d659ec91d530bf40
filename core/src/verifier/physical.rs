//! Every physical register that is read holds a value, on every path.

use super::edges::for_each_edge;
use super::{Rule, Verifier};
use crate::arena::{Arena, Exhausted};
use crate::ir::{Bank, Block, Form, Function, Inst, InstId, Mark, Reg, Units, View, flag};

const EVERYTHING: Units = Units([u32::MAX; 3]);

pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    let mut always = function.reserved;
    if function.is_laid_out() {
        // The caller's values, which the prologue reads to save them.
        always |= function.target.saved;
    }
    let on_entry = always.with(function.target.machine.link) | function.live_in;

    let declared = &*function.declared_live_ins;
    if declared.len() == function.blocks.len() {
        for block in function.block_ids() {
            let start = if block == Block::ENTRY { on_entry } else { always };
            let end = run_block(verifier, block, start | declared[block.index()], true);
            let mut last = Block::NONE;
            for_each_edge(function, block, &mut |successor| {
                let missing = declared[successor.index()] - end - restored(function);
                if !missing.is_empty() && core::mem::replace(&mut last, successor) != successor {
                    report_live_ins(verifier, block, successor, missing);
                }
            });
        }
        return Ok(());
    }

    let starts = scratch.slice(function.blocks.len(), EVERYTHING)?;
    let pending = scratch.slice(function.blocks.len(), false)?;
    (starts[0], pending[0]) = (on_entry, true);
    while pending.contains(&true) {
        for block in function.block_ids() {
            if core::mem::take(&mut pending[block.index()]) {
                let end = run_block(verifier, block, starts[block.index()], false);
                for_each_edge(function, block, &mut |successor| {
                    let start = &mut starts[successor.index()];
                    pending[successor.index()] |= !(*start - end).is_empty();
                    *start = *start & end;
                });
            }
        }
    }
    for block in function.block_ids() {
        run_block(verifier, block, starts[block.index()], true);
    }
    Ok(())
}

/// What a return may read in any case, as the epilogue is going to restore it.
fn restored(function: &Function) -> Units {
    if function.form < Form::Framed { Units::of(function.target.machine.link) } else { Units::NONE }
}

fn report_live_ins(verifier: &mut Verifier, from: Block, to: Block, mut missing: Units) {
    verifier.block = to;
    while !missing.is_empty() {
        let register = first_register(missing);
        missing.remove(register);
        verifier.fault_from(from, Rule::LiveInNotProvided, register);
    }
}

/// Gives the units that hold values at the block's end.
fn run_block(verifier: &mut Verifier, block: Block, mut defined: Units, reports: bool) -> Units {
    let function = verifier.function;
    let mut clobbered = Units::NONE;
    verifier.walk_block(block, &mut |verifier, id| {
        let inst = &function[id];
        let in_packet = inst.is(Mark::BUNDLED) || function[inst.previous()].is(Mark::BUNDLED);
        if inst.is(Mark::BUNDLED) {
            defined |= defined_later_in_packet(function, inst.next());
        }
        let mut missing = function.units_read(inst) - defined;
        if function.row(inst.opcode).has(flag::RETURNS) {
            missing = missing - restored(function);
        }
        while reports && !missing.is_empty() {
            let named = function.uses(inst).find(|&it| it.is_physical() && missing.touches(it));
            let register = named.unwrap_or(first_register(missing));
            missing.remove(register);
            let by_call = clobbered.touches(register);
            verifier
                .fault(if by_call { Rule::Clobbered } else { Rule::UndefinedPhysical }, register);
        }
        let (killed, dead) =
            if in_packet { Default::default() } else { marked_last(function, inst) };
        let (changed, written) = (function.units_changed(inst), function.units_defined(inst));
        clobbered = (clobbered | changed) - written;
        defined = (defined - changed - killed) | (written - dead) | function.reserved;
    });
    defined
}

/// A `.new` operand reads what another member of its packet writes, wherever that stands.
fn defined_later_in_packet(function: &Function, mut id: InstId) -> Units {
    let mut units = function.units_defined(&function[id]);
    while function[id].is(Mark::BUNDLED) {
        id = function[id].next();
        units |= function.units_defined(&function[id]);
    }
    units
}

/// The units that an instruction marks `killed`, and `dead`.
fn marked_last(function: &Function, inst: &Inst) -> (Units, Units) {
    let row = function.row(inst.opcode);
    let (mut killed, mut dead) = (Units::NONE, Units::NONE);
    let mut note = |register: Reg, is_definition: bool| {
        if register.is_physical() {
            if is_definition { &mut dead } else { &mut killed }.insert(register);
        }
    };
    if inst.is(Mark::on_all(Mark::LAST)) {
        for slot in (0..row.registers.into()).filter(|&slot| inst.is(Mark::on(slot, Mark::LAST))) {
            note(inst.slots[slot], slot < row.defs.into());
        }
    }
    if row.has(flag::CALLS) {
        for entry in function.list(inst).iter().filter(|entry| entry.tag & Mark::LAST != 0) {
            note(entry.register, entry.is_definition());
        }
    }
    (killed, dead)
}

/// The lowest unit of a set, or `NONE`.
pub fn first_register(units: Units) -> Reg {
    let banks = [Bank::General, Bank::Second, Bank::Special];
    let found = banks.into_iter().zip(units.0).find(|&(_, mask)| mask != 0);
    found.map_or(Reg::NONE, |(bank, mask)| {
        Reg::physical(bank, View::Whole, mask.trailing_zeros() as u8)
    })
}
