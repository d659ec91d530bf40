//! The delays of an in-order core such as the Cortex-A55: three cycles for a load or a product, and
//! four for float arithmetic.

use super::instructions::*;
use crate::shared::within;
use thimble_core::ir::{Function, Inst, flag, linked};

pub fn delay(function: &Function, inst: &Inst) -> u8 {
    match inst.opcode {
        opcode if function.row(opcode).has(flag::LOADS) => 2,
        opcode if within(opcode, MADDWrrr, UMULHrr).is_some() => 2,
        opcode if within(opcode, FADDSrr, FDIVDrr).is_some() => 3,
        opcode if linked::VECTORS && within(opcode, ANDv, FCVTNv).is_some() => 1,
        _ => 0,
    }
}
