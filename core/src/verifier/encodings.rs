//! Immediates and packets. Only the target knows their rules, so its encoder is asked.

use super::operands::class_of;
use super::{Rule, Verifier};
use crate::arena::{Arena, Exhausted};
use crate::error::Pass;
use crate::ir::generic::{self, COPY};
use crate::ir::{Capacity, ClassId, Form, Function, Inst, Kind, Mark, Reg, flag};
use crate::target::Encoding;

/// An instruction as it may be once the frame is laid out: with a member of its class for each
/// virtual register, and the start of the frame for an object.
pub fn stand_in(function: &Function, inst: &Inst) -> Option<Inst> {
    let (machine, row) = (function.target.machine, function.row(inst.opcode));
    let mut result = inst.detached();
    result.marks &= !Mark::BUNDLED;
    for (slot, &register) in inst.registers(row).iter().enumerate() {
        if register.as_frame_object().is_some() {
            (result.slots[slot], result.immediate) = (machine.stack_pointer, 0);
        } else if register.is_virtual() {
            let by_id = |id: ClassId| machine.classes.get(usize::from(id.0));
            let home = |kind: Kind| by_id(function.target.class_for(kind));
            let kind = function.kind_of(register);
            let class = by_id(row.classes[slot]).or(class_of(function, register));
            let class = class.or(home(kind)).or(home(kind.integer()))?;
            let usable = class.members & !function.reserved.0[class.bank as usize];
            result.slots[slot] = class.register(usable.trailing_zeros() as u8 & 31);
        }
    }
    // A tied use may still be a pinned register, which a copy will stand in for.
    if row.has(flag::TIED) {
        result.slots[usize::from(row.defs)] = result.slots[0];
    }
    Some(result)
}

pub fn check(verifier: &mut Verifier, scratch: &mut Arena) -> Result<(), Exhausted> {
    let function = verifier.function;
    let backend = verifier.backend;
    let capacity = Capacity { instructions: 2, registers: 0, blocks: 1, entries: 0, objects: 0 };
    let mut scope = scratch.scope();
    let mut trial = Function::new(function.target, capacity, &mut scope)?;
    trial.set_convention(function.convention());
    let block = trial.add_block().or(Err(Exhausted))?;
    let tried = trial.insert(trial.end(block), Inst::new(COPY, [], 0)).or(Err(Exhausted))?;
    let is_packed = verifier.report.after() == Some(Pass::Packetizer);
    let mut packet_is_legal = true;

    verifier.walk(&mut |verifier, id| {
        let inst = &function[id];
        let row = function.row(inst.opcode);
        let continues_packet = function[inst.previous()].is(Mark::BUNDLED);
        if !continues_packet {
            let is_packet = function.form >= Form::Physical && inst.is(Mark::BUNDLED);
            let check = backend.check_packet.filter(|_| is_packed || is_packet);
            let closed = !function[function.last(verifier.block)].is(Mark::BUNDLED);
            let verdict = check.filter(|_| closed).map_or(Ok(()), |check| check(function, id));
            packet_is_legal = closed && verdict.is_ok();
            if let Err(detail) = verdict
                && let Some(fault) = verifier.fault(Rule::BadPacket, Reg::NONE)
            {
                fault.detail = detail;
            }
        }
        // A rule beyond the classes only binds the finished code: a packet, or a framed instruction.
        let is_constrained = row.has(flag::CONSTRAINED_USES | flag::CONSTRAINED_DEFS);
        // The call of a shared routine has its operands' registers from the start.
        let is_finished = match backend.check_packet {
            Some(_) => is_packed,
            None => function.form == Form::Framed || row.has(flag::DETOURS),
        };
        let is_open = row.has(flag::PSEUDO) || (is_constrained && !is_finished);
        if inst.opcode.index() < generic::COUNT || is_open || !packet_is_legal {
            return;
        }
        let has_object = function.uses(inst).any(|register| register.as_frame_object().is_some());
        let encoded = match stand_in(function, inst) {
            _ if function.form >= Form::Physical && !has_object => {
                (backend.encoder.encode)(function, id, 0, &mut Encoding::new())
            }
            Some(stand_in) if !row.has(flag::LIST) => {
                trial.replace(tried, stand_in);
                (backend.encoder.encode)(&trial, tried, 0, &mut Encoding::new())
            }
            _ => Ok(()),
        };
        verifier.require(encoded.is_ok(), Rule::Unencodable);
    });
    Ok(())
}
