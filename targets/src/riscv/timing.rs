//! The delays of a five-stage core such as VexRiscv: a load and a product are ready after the last
//! stage, and a shift after the one before.

use super::instructions::*;
use thimble_core::ir::{Bank, Function, Inst, flag};

pub fn delay(function: &Function, inst: &Inst) -> u8 {
    let row = function.row(inst.opcode);
    match inst.opcode {
        _ if row.has(flag::LOADS) => 2,
        MUL | MULH | MULHU | MULW => 2,
        SLLI | SRLI | SRAI | SLL | SRL | SRA => 1,
        _ if row.defs > 0
            && inst.result().is_virtual()
            && function.class_of(inst.result()).bank == Bank::Second =>
        {
            3
        }
        _ => 0,
    }
}
