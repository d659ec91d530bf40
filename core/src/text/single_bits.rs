//! An `s1` is held as an `I32` that is 0 or 1. LLVM's `s1` wraps and has a sign, so the two agree
//! only on some operations.

use super::source::instructions;
use crate::error::Failure;
use crate::ir::generic::*;
use crate::ir::{ClassId, Function, Inst, IntCondition, Kind, Reg, Row};
use alloc::vec::Vec;

/// Whether an operation keeps every `s1` at 0 or 1, and reads it unsigned.
pub fn means_the_same(inst: &Inst, row: &Row, is_bit: &dyn Fn(Reg) -> bool) -> bool {
    let bits: Vec<_> = inst.registers(row).iter().map(|&register| is_bit(register)).collect();
    match inst.opcode {
        COPY => !bits[0] || bits[1],
        G_ICMP => !bits[1] || !IntCondition::from_number(inst.immediate).is_signed(),
        G_ZEXT | G_UITOFP | G_BITCAST => !bits[0],
        PHI | IMPLICIT_DEF | G_CONSTANT | G_TRUNC | G_AND | G_OR | G_XOR | G_SELECT | G_FCMP
        | G_BRCOND => true,
        opcode if opcode.is_condition() => !bits[1..].contains(&true),
        _ => !bits.contains(&true),
    }
}

/// Passes do not tell an `s1` from an `I32`. This restores the difference, so that their output
/// reads back with its meaning.
pub fn widen_misused(function: &mut Function) -> Result<(), Failure> {
    let is_bit = |function: &Function, register: Reg| {
        let row = function.registers.get(register.index());
        row.is_some_and(|row| row.kind == Kind::S1 && row.class == ClassId::NONE)
    };
    let misuses = |function: &Function, inst: &Inst| {
        inst.opcode.index() < COUNT
            && !means_the_same(inst, function.row(inst.opcode), &|it| is_bit(function, it))
    };
    let is_wrong_result = |function: &Function, inst: &Inst| {
        let mut results = function.def_slots(inst).iter();
        misuses(function, inst) && results.any(|&result| is_bit(function, result))
    };
    loop {
        let found = instructions(function).find(|inst| is_wrong_result(function, inst));
        let Some(result) = found.map(|inst| inst.result()) else { break };
        function.registers[result.index()].kind = Kind::I32;
    }
    let ids = function.block_ids().flat_map(|block| function.instructions(block));
    for id in ids.filter(|&id| misuses(function, &function[id])).collect::<Vec<_>>() {
        let row = function.row(function[id].opcode);
        for slot in usize::from(row.defs)..row.registers.into() {
            let bit = function[id].slots[slot];
            if is_bit(function, bit) {
                let word = function.new_register(Kind::I32)?;
                function.insert(id, Inst::new(COPY, [word, bit], 0))?;
                function[id].slots[slot] = word;
            }
        }
    }
    Ok(())
}
