//! The selection patterns.
//!
//! Second operands, conditions and addresses each combine with many roots, so a function matches
//! each of those once, where the table would need a line for every combination.

mod bit_fields;
mod conditions;
mod memory;
mod operands;
mod vectors;

use super::FLOAT;
use super::formats::condition::{GT, HI, HS, LO, LT, MI};
use super::formats::sized;
use super::immediates::small_float;
use super::instructions::{B as JUMP, *};
use super::registers::{WZR, XZR, class, zero};
use crate::shared::{any, is_wide, jump_to_tail_register};
use conditions::{choose, materialise};
use memory::access;
use operands::{add, logical, subtract};
use thimble_core::error::Failure;
use thimble_core::ir::generic::*;
use thimble_core::ir::{Atomic, Inst, Opcode, Part, Reg, linked};
use thimble_core::target::pattern::{B, *};
use thimble_core::{pattern_table, patterns};

pub use vectors::VECTOR_UNIT;

const INTEGER: Types = I32.or(I64);
const FLOATS: Types = F32.or(F64);
const W0: Source = physical(WZR);
const X0: Source = physical(XZR);

const ARITHMETIC: &[Pattern] = patterns! {
    G_CONSTANT I32 [] => [MOVi32imm(D; KEEP)];
    G_CONSTANT I64 [] => [MOVi64imm(D, NOTHING, KEEP, KEEP; KEEP)];
    G_FRAME_INDEX ANY [reg(A)] => [ADDXri(D, A, number(0); KEEP)];
    G_CODE_ADDRESS ANY [] => [ADR(D; KEEP)];

    G_ADD I32 [op(G_MUL), reg(A), reg(B), reg(C)] => [MADDWrrr(D, A, B, C)];
    G_ADD I64 [op(G_MUL), reg(A), reg(B), reg(C)] => {multiply_add};
    G_ADD INTEGER [reg(A), reg(B)] => {add};
    G_SUB I32 [reg_or_zero(C), op(G_MUL), reg(A), reg(B)] => [MSUBWrrr(D, A, B, C)];
    G_SUB I64 [reg_or_zero(C), op(G_MUL), reg(A), reg(B)] => [MSUBXrrr(D, A, B, C)];
    G_SUB INTEGER [reg(A), reg(B)] => {subtract};
    G_MUL I32 [reg(A), constant(B, one_past_power)] => [ADDWrs(D, A, A; B)];
    G_MUL I64 [reg(A), constant(B, one_past_power)] => [ADDXrs(D, A, A; B)];
    G_MUL I32 [reg(A), reg(B)] => [MADDWrrr(D, A, B, W0)];
    G_MUL I64 [reg(A), reg(B)] => {|selection| multiply(selection, XZR)};
    G_SMULH I32 [reg(A), reg(B)] => {|selection| high_product(selection, SMADDLrrr, 0)};
    G_UMULH I32 [reg(A), reg(B)] => {|selection| high_product(selection, UMADDLrrr, 0)};
    G_SMULH I64 [reg(A), reg(B)] => [SMULHrr(D, A, B)];
    G_UMULH I64 [reg(A), reg(B)] => [UMULHrr(D, A, B)];
    G_LSHR I32 [op(G_UMULH), reg(A), reg(B), constant(C, any)]
        => {|selection| high_product(selection, UMADDLrrr, selection.number(C) & 31)};
    G_SDIV I32 [reg(A), reg(B)] => [SDIVWr(D, A, B)];
    G_SDIV I64 [reg(A), reg(B)] => [SDIVXr(D, A, B)];
    G_UDIV I32 [reg(A), reg(B)] => [UDIVWr(D, A, B)];
    G_UDIV I64 [reg(A), reg(B)] => [UDIVXr(D, A, B)];
    G_SREM I32 [reg(A), reg(B)] => [SDIVWr(T, A, B), MSUBWrrr(D, T, B, A)];
    G_SREM I64 [reg(A), reg(B)] => [SDIVXr(T, A, B), MSUBXrrr(D, T, B, A)];
    G_UREM I32 [reg(A), reg(B)] => [UDIVWr(T, A, B), MSUBWrrr(D, T, B, A)];
    G_UREM I64 [reg(A), reg(B)] => [UDIVXr(T, A, B), MSUBXrrr(D, T, B, A)];

    G_SMIN INTEGER [reg(A), reg(B)] => {|selection| conditions::extreme(selection, LT)};
    G_SMAX INTEGER [reg(A), reg(B)] => {|selection| conditions::extreme(selection, GT)};
    G_UMIN INTEGER [reg(A), reg(B)] => {|selection| conditions::extreme(selection, LO)};
    G_UMAX INTEGER [reg(A), reg(B)] => {|selection| conditions::extreme(selection, HI)};
    G_ABS I32 [reg(A)] => [SUBSWri(W0, A, number(0)), CSNEGWr(D, A, A; code(MI ^ 1))];
    G_ABS I64 [reg(A)] => [SUBSXri(X0, A, number(0)), CSNEGXr(D, A, A; code(MI ^ 1))];
    G_UADDSAT I32 [reg(A), reg(B)] => [ADDSWrr(T, A, B), CSINVWr(D, T, W0; code(LO))];
    G_UADDSAT I64 [reg(A), reg(B)] => [ADDSXrr(T, A, B), CSINVXr(D, T, X0; code(LO))];
    G_USUBSAT I32 [reg(A), reg(B)] => [SUBSWrr(T, A, B), CSELWr(D, T, W0; code(HS))];
    G_USUBSAT I64 [reg(A), reg(B)] => [SUBSXrr(T, A, B), CSELXr(D, T, X0; code(HS))];
};

const BITS: &[Pattern] = patterns! {
    G_AND INTEGER [reg(A), shared(G_XOR, ANY), reg(B), is(-1)] => {|s| logical(s, BICWrr)};
    G_AND INTEGER [reg(A), reg(B)] => {|selection| logical(selection, ANDWrr)};
    G_OR INTEGER [reg(A), shared(G_XOR, ANY), reg(B), is(-1)] => {|s| logical(s, ORNWrr)};
    G_OR INTEGER [reg(A), reg(B)] => {|selection| logical(selection, ORRWrr)};
    G_XOR INTEGER [op(G_XOR), reg(A), reg(B), is(-1)] => {|s| logical(s, EONWrr)};
    G_XOR INTEGER [reg(B), is(-1)] => {operands::not};
    G_XOR INTEGER [reg(A), shared(G_XOR, ANY), reg(B), is(-1)] => {|s| logical(s, EONWrr)};
    G_XOR INTEGER [reg(A), reg(B)] => {|selection| logical(selection, EORWrr)};

    G_SHL I32 [reg(A), reg(B)] => [LSLVWr(D, A, B)];
    G_SHL I64 [reg(A), reg(B)] => [LSLVXr(D, A, B)];
    G_LSHR I32 [reg(A), reg(B)] => [LSRVWr(D, A, B)];
    G_LSHR I64 [reg(A), reg(B)] => [LSRVXr(D, A, B)];
    G_ASHR I32 [reg(A), reg(B)] => [ASRVWr(D, A, B)];
    G_ASHR I64 [reg(A), reg(B)] => [ASRVXr(D, A, B)];
    G_ROTR I32 [reg(A), reg(B)] => [RORVWr(D, A, B)];
    G_ROTR I64 [reg(A), reg(B)] => [RORVXr(D, A, B)];
    G_ROTL I32 [reg(A), reg(B)] => [SUBWrr(T, W0, B), RORVWr(D, A, T)];
    G_ROTL I64 [reg(A), reg(B)] => [SUBXrr(T, X0, B), RORVXr(D, A, T)];

    G_CTLZ I32 [reg(A)] => [CLZWr(D, A)];
    G_CTLZ I64 [reg(A)] => [CLZXr(D, A)];
    G_CTTZ I32 [reg(A)] => [RBITWr(T, A), CLZWr(D, T)];
    G_CTTZ I64 [reg(A)] => [RBITXr(T, A), CLZXr(D, T)];
    G_BSWAP I32 [reg(A)] => [REVWr(D, A)];
    G_BSWAP I64 [reg(A)] => [REVXr(D, A)];
    G_CTPOP I32 [reg(A)] if FLOAT
        => [SUBREG_TO_REG(T, A), FMOVXDr(U, T), CNTv8i8(V, U), ADDVBytes(T, V), FMOVSWr(D, T)];
    G_CTPOP I64 [reg(A)] if FLOAT
        => [FMOVXDr(U, A), CNTv8i8(V, U), ADDVBytes(T, V), FMOVSWr(U, T), SUBREG_TO_REG(D, U)];

    G_ZEXT I64 [reg(A)] => [SUBREG_TO_REG(D, A)];
    G_SEXT I64 [reg(A)] => [SXTW(D, A)];
    G_TRUNC I32.from(I64) [reg(A)] => [COPY(D, A_LOW)];
};

const CONTROL: &[Pattern] = patterns! {
    G_ICMP I32.from(INTEGER) [reg(A), reg(B)] => {materialise};
    G_SADD_OVERFLOWS I32.from(INTEGER) [reg(A), reg(B)] => {materialise};
    G_UADD_OVERFLOWS I32.from(INTEGER) [reg(A), reg(B)] => {materialise};
    G_SSUB_OVERFLOWS I32.from(INTEGER) [reg(A), reg(B)] => {materialise};
    G_USUB_OVERFLOWS I32.from(INTEGER) [reg(A), reg(B)] => {materialise};
    G_SELECT INTEGER [reg(C), reg(A), reg(B)] => {choose};
    G_BRCOND ANY [reg(C)] => {conditions::branch};
    G_BR ANY [] => [JUMP(; KEEP)];
    G_BRINDIRECT ANY [reg(A)] => [BR(A)];
    G_CALL ANY [] => [BL(; KEEP)];
    G_CALL_INDIRECT ANY [reg(A)] => [BLR(A)];
    G_RETURN ANY [] => [RET_ReallyLR()];
};

const MEMORY: &[Pattern] = patterns! {
    G_LOAD I32 [reg(A)] => {|selection| access(selection, LDRWui)};
    G_LOAD I64 [reg(A)] => {|selection| access(selection, LDRXui)};
    G_ZEXTLOAD8 INTEGER [reg(A)] => {|selection| access(selection, LDRBBui)};
    G_ZEXTLOAD16 INTEGER [reg(A)] => {|selection| access(selection, LDRHHui)};
    G_ZEXTLOAD32 I64 [reg(A)] => {|selection| access(selection, LDRWui)};
    G_SEXTLOAD8 I32 [reg(A)] => {|selection| access(selection, LDRSBWui)};
    G_SEXTLOAD8 I64 [reg(A)] => {|selection| access(selection, LDRSBXui)};
    G_SEXTLOAD16 I32 [reg(A)] => {|selection| access(selection, LDRSHWui)};
    G_SEXTLOAD16 I64 [reg(A)] => {|selection| access(selection, LDRSHXui)};
    G_SEXTLOAD32 I64 [reg(A)] => {|selection| access(selection, LDRSWui)};
    G_STORE I32 [reg(B), reg(A)] => {|selection| access(selection, STRWui)};
    G_STORE I64 [reg(B), reg(A)] => {|selection| access(selection, STRXui)};
    G_STORE8 INTEGER [reg(B), reg(A)] => {|selection| access(selection, STRBBui)};
    G_STORE16 INTEGER [reg(B), reg(A)] => {|selection| access(selection, STRHHui)};
    G_STORE32 I64 [reg(B), reg(A)] => {|selection| access(selection, STRWui)};
};

const FLOAT_OPERATIONS: &[Pattern] = patterns! {
    G_CONSTANT FLOATS [] if FLOAT => {float_constant};
    G_LOAD F32 [reg(A)] if FLOAT => {|selection| access(selection, LDRSui)};
    G_LOAD F64 [reg(A)] if FLOAT => {|selection| access(selection, LDRDui)};
    G_STORE F32 [reg(B), reg(A)] if FLOAT => {|selection| access(selection, STRSui)};
    G_STORE F64 [reg(B), reg(A)] if FLOAT => {|selection| access(selection, STRDui)};
    G_FCMP I32.from(FLOATS) [reg(A), reg(B)] if FLOAT => {materialise};
    G_SELECT FLOATS [reg(C), reg(A), reg(B)] if FLOAT => {choose};

    G_FADD FLOATS [reg(A), reg(B)] if FLOAT => {|selection| same_operands(selection, FADDSrr)};
    G_FSUB FLOATS [reg(A), reg(B)] if FLOAT => {|selection| same_operands(selection, FSUBSrr)};
    G_FMUL FLOATS [reg(A), reg(B)] if FLOAT => {|selection| same_operands(selection, FMULSrr)};
    G_FDIV FLOATS [reg(A), reg(B)] if FLOAT => {|selection| same_operands(selection, FDIVSrr)};
    G_FMINIMUM FLOATS [reg(A), reg(B)] if FLOAT => {|selection| same_operands(selection, FMINSrr)};
    G_FMAXIMUM FLOATS [reg(A), reg(B)] if FLOAT => {|selection| same_operands(selection, FMAXSrr)};
    G_FNEG FLOATS [reg(A)] if FLOAT => {|selection| same_operands(selection, FNEGSr)};
    G_FABS FLOATS [reg(A)] if FLOAT => {|selection| same_operands(selection, FABSSr)};
    G_FSQRT FLOATS [reg(A)] if FLOAT => {|selection| same_operands(selection, FSQRTSr)};
    G_FCEIL FLOATS [reg(A)] if FLOAT => {|selection| same_operands(selection, FRINTPSr)};
    G_FFLOOR FLOATS [reg(A)] if FLOAT => {|selection| same_operands(selection, FRINTMSr)};
    G_INTRINSIC_TRUNC FLOATS [reg(A)] if FLOAT => {|s| same_operands(s, FRINTZSr)};
    G_INTRINSIC_ROUNDEVEN FLOATS [reg(A)] if FLOAT => {|s| same_operands(s, FRINTNSr)};
    G_FCOPYSIGN F32 [reg(A), reg(B)] if FLOAT
        => [FMOVSWr(T, B), FMOVSWr(U, A), BFMWri(V, T, U, number(30)), FMOVWSr(D, V)];
    G_FCOPYSIGN F64 [reg(A), reg(B)] if FLOAT
        => [FMOVDXr(T, B), FMOVDXr(U, A), BFMXri(V, T, U, number(62)), FMOVXDr(D, V)];

    G_FPEXT F64.from(F32) [reg(A)] if FLOAT => [FCVTDSr(D, A)];
    G_FPTRUNC F32.from(F64) [reg(A)] if FLOAT => [FCVTSDr(D, A)];
    G_SITOFP FLOATS.from(INTEGER) [reg(A)] if FLOAT => {|s| convert(s, SCVTFUWSri)};
    G_UITOFP FLOATS.from(INTEGER) [reg(A)] if FLOAT => {|s| convert(s, UCVTFUWSri)};
    G_FPTOSI_SAT INTEGER.from(FLOATS) [reg(A)] if FLOAT => {|s| convert(s, FCVTZSUWSr)};
    G_FPTOUI_SAT INTEGER.from(FLOATS) [reg(A)] if FLOAT => {|s| convert(s, FCVTZUUWSr)};
    G_BITCAST INTEGER.from(FLOATS) [reg(A)] if FLOAT => {|s| same_operands(s, FMOVSWr)};
    G_BITCAST FLOATS.from(INTEGER) [reg(A)] if FLOAT => {|s| same_operands(s, FMOVWSr)};
};

pub const TABLE: Table = pattern_table!(
    vectors::PATTERNS,
    ARITHMETIC,
    bit_fields::PATTERNS,
    BITS,
    CONTROL,
    MEMORY,
    FLOAT_OPERATIONS,
    TAIL_CALLS,
    ATOMICS
);

const TAIL_CALLS: &[Pattern] = only_if(
    linked::FULL_CALLS,
    patterns! {
        G_TAIL_CALL ANY [] => [TCRETURNdi(; KEEP)];
        G_TAIL_CALL_INDIRECT ANY [] => {|it| jump_to_tail_register(it, TCRETURNri)};
    },
);

const ATOMICS: &[Pattern] = only_if(
    linked::ATOMICS,
    patterns! {
        G_FENCE ANY [field_is(Atomic::ACQUIRE.0)] => [DMB_LOADS()];
        G_FENCE ANY [] => [DMB_ALL()];
        G_ATOMIC_CMPXCHG I32 [reg(A), reg(B), reg(C)] => [CompareAndSwapW(D, A, B, C; KEEP)];
        G_ATOMIC_CMPXCHG I64 [reg(A), reg(B), reg(C)] => [CompareAndSwapX(D, A, B, C; KEEP)];
    },
);

const fn code(condition: i32) -> Source {
    number(condition as i16)
}

/// Accepts `2^n + 1`, and gives `n`.
fn one_past_power(value: i64) -> Option<i32> {
    let power = value.wrapping_sub(1);
    (power > 0 && power & (power - 1) == 0).then(|| power.trailing_zeros() as i32)
}

/// The instruction that defines an operand, if its own operands still hold their values at the root.
fn source(selection: &Selection, register: Reg) -> Option<Inst> {
    let function = &selection.function;
    let inst = function.definition(register)?;
    selection.can_repeat(inst, function.row(inst.opcode)).then_some(*inst)
}

/// The same, if nothing else needs its result.
fn sole_source(selection: &Selection, register: Reg) -> Option<Inst> {
    source(selection, register).filter(|_| selection.has_one_use(register))
}

fn constant_in(selection: &Selection, register: Reg) -> Option<i64> {
    selection.function.constant_value(register)
}

/// The zero register in place of the constant zero.
fn or_zero(selection: &Selection, register: Reg) -> Reg {
    match constant_in(selection, register) {
        Some(0) => zero(is_wide(selection, register)),
        _ => register,
    }
}

/// A new general register that every row accepts.
fn temporary(selection: &mut Selection, wide: bool) -> Result<Reg, Failure> {
    selection.function.new_register_in(if wide { class::X_COMMON } else { class::W_COMMON })
}

/// Gives the root's operands to a row, or to the next one if the result is wide.
fn same_operands(selection: &mut Selection, narrow: Opcode) -> Result<(), Failure> {
    let slots = selection.root.slots;
    selection.emit(Inst::new(sized(narrow, is_wide(selection, slots[0])), slots, 0))
}

/// A conversion has four rows: W and S, W and D, X and S, X and D.
fn convert(selection: &mut Selection, first: Opcode) -> Result<(), Failure> {
    let slots = [selection.register(D), selection.register(A)];
    let step = |register| {
        let kind = selection.function.kind_of(register);
        u16::from(kind.bytes() == 8) << u16::from(!kind.is_float())
    };
    selection.emit(Inst::new(Opcode(first.0 + step(slots[0]) + step(slots[1])), slots, 0))
}

fn float_constant(selection: &mut Selection) -> Result<(), Failure> {
    let (result, bits) = (selection.register(D), selection.root.wide());
    let wide = is_wide(selection, result);
    selection.emit(match small_float(bits as u64, wide) {
        Some(code) => Inst::new(sized(FMOVSi, wide), [result], code),
        None if bits == 0 => Inst::new(sized(FMOVS0, wide), [result], 0),
        None if wide => Inst::new(MOVf64imm, [result], 0).with_wide(bits),
        None => Inst::new(MOVf32imm, [result], bits as i32),
    })
}

fn multiply_add(selection: &mut Selection) -> Result<(), Failure> {
    multiply(selection, selection.register(C))
}

/// The W register that a 64-bit factor is the extension of, and the row that multiplies two such.
fn narrow_factor(selection: &Selection, factor: Reg) -> Option<(Reg, Opcode)> {
    let inst = source(selection, factor)?;
    let low = |register: Reg| register.with_part(Part::Low);
    match (inst.opcode, constant_in(selection, inst.right())) {
        (G_ZEXT, _) => Some((inst.left(), UMADDLrrr)),
        (G_SEXT, _) => Some((inst.left(), SMADDLrrr)),
        (G_SEXT_INREG, _) if inst.immediate == 32 => Some((low(inst.left()), SMADDLrrr)),
        (G_AND, Some(0xffff_ffff)) => Some((low(inst.left()), UMADDLrrr)),
        (G_LSHR, Some(32..64)) | (G_ZEXTLOAD32, _) => Some((low(factor), UMADDLrrr)),
        (G_ASHR, Some(32..64)) | (G_SEXTLOAD32, _) => Some((low(factor), SMADDLrrr)),
        _ => None,
    }
}

/// The 64-bit `A * B + addend`, from the factors' W registers if both are extended alike.
fn multiply(selection: &mut Selection, addend: Reg) -> Result<(), Failure> {
    let [result, left, right] = [D, A, B].map(|name| selection.register(name));
    let (opcode, left, right) = match [left, right].map(|it| narrow_factor(selection, it)) {
        [Some((left, row)), Some((right, same))] if row == same => (row, left, right),
        _ => (MADDXrrr, left, right),
    };
    selection.emit(Inst::new(opcode, [result, left, right, addend], 0))
}

/// The high half of the 32-bit `A * B`, shifted right.
fn high_product(selection: &mut Selection, opcode: Opcode, shift: i32) -> Result<(), Failure> {
    let [result, left, right] = [D, A, B].map(|name| selection.register(name));
    let (product, high) = (temporary(selection, true)?, temporary(selection, true)?);
    selection.emit(Inst::new(opcode, [product, left, right, XZR], 0))?;
    selection.emit(Inst::new(UBFMXri, [high, product, Reg(63)], 32 + shift))?;
    selection.emit(Inst::new(COPY, [result, high.with_part(Part::Low)], 0))
}
