//! Selection patterns.

mod conditions;
mod float;
mod integer;
mod memory;
mod vectors;

use super::instructions::*;
use super::registers::LINK;
use crate::shared::{is_wide, jump_to_tail_register};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Inst, Opcode, Reg, linked};
use thimble_core::target::pattern::*;
use thimble_core::{pattern_table, patterns};

pub use float::CANONICAL_NAN;
pub use vectors::VECTOR_UNIT;

pub const TABLE: Table = pattern_table!(
    BASICS,
    vectors::PATTERNS,
    integer::WORDS,
    integer::PAIRS,
    conditions::PATTERNS,
    memory::PATTERNS,
    float::PATTERNS,
    TAIL_CALLS,
    super::atomics::PATTERNS,
);

const TAIL_CALLS: &[Pattern] = only_if(
    linked::FULL_CALLS,
    patterns! {
        G_TAIL_CALL ANY [] => [PS_tailcall_i(; KEEP)];
        G_TAIL_CALL_INDIRECT ANY [] => {|it| jump_to_tail_register(it, PS_tailcall_r)};
    },
);

const BASICS: &[Pattern] = patterns! {
    G_CONSTANT I32 [] => [A2_tfrsi(D; KEEP)];
    G_CONSTANT I64 [] => [CONST64(D, NOTHING, KEEP, KEEP; KEEP)];
    G_FRAME_INDEX ANY [reg(A)] => [PS_fi(D, A; KEEP)];
    G_CODE_ADDRESS ANY [] => [C4_addipc(D; KEEP)];
    G_BR ANY [] => [J2_jump(; KEEP)];
    G_BRINDIRECT ANY [reg(A)] => [J2_jumpr(A)];
    G_CALL ANY [] => [J2_call(; KEEP)];
    G_CALL_INDIRECT ANY [reg(A)] => [J2_callr(A)];
    G_RETURN ANY [] => [PS_jmpret(physical(LINK))];
};

/// Adds the instruction that defines the root's result.
fn finish(
    selection: &mut Selection,
    opcode: Opcode,
    uses: &[Reg],
    immediate: i32,
) -> Result<(), Failure> {
    let mut inst = Inst::new(opcode, [selection.register(D)], immediate);
    inst.slots[1..=uses.len()].copy_from_slice(uses);
    selection.emit(inst)
}

/// Builds a constant in a register, or in a pair if it is `wide`.
fn build_constant(selection: &mut Selection, value: i64, wide: bool) -> Result<Reg, Failure> {
    if !wide {
        return selection.define(A2_tfrsi, &[], value as i32);
    }
    let result = selection.function.new_register_in(super::registers::PAIR)?;
    selection.emit(Inst::new(CONST64, [result], 0).with_wide(value))?;
    Ok(result)
}

/// The uses of the operation that defines a register, if nothing else reads its result and they
/// hold the same values here.
fn sole_operands(selection: &Selection, register: Reg, opcode: Opcode) -> Option<[Reg; 2]> {
    let inst = selection.function.definition(register).filter(|inst| inst.opcode == opcode)?;
    let operands = [inst.left(), inst.right()];
    (selection.has_one_use(register) && operands.iter().all(|one| one.is_virtual()))
        .then_some(operands)
}
