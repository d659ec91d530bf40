//! Integers, memory and control flow.
//!
//! On RV64 an `I32` is always sign-extended in its register. Bitwise operations and compares keep
//! that by themselves; arithmetic uses the instructions on words.

use super::conditions::{branch, compare, select};
use super::extensions::{sign_extend, truncate, zero_extend};
use crate::riscv::encode::split;
use crate::riscv::features::{M, ZBA, ZBB};
use crate::riscv::instructions::*;
use crate::riscv::registers::ZERO;
use crate::shared::signed;
use thimble_core::error::Failure;
use thimble_core::ir::Inst;
use thimble_core::ir::generic::*;
use thimble_core::patterns;
use thimble_core::target::pattern::*;

const X0: Source = physical(ZERO);
const BOTH: Types = I32.or(I64);
pub const SIMM12: Filter = signed::<12>;

fn negated(value: i64) -> Option<i32> {
    SIMM12(value.wrapping_neg())
}

/// One function for all three forms is quicker than trying a pattern for each.
fn build_constant(selection: &mut Selection) -> Result<(), Failure> {
    let (root, result) = (&selection.root, selection.register(D));
    let inst = match i32::try_from(root.wide()).map(split) {
        Ok((0, lower)) => Inst::new(ADDI, [result, ZERO], lower),
        Ok((upper, 0)) => Inst::new(LUI, [result], upper),
        _ => Inst::new(PseudoMovImm, [result], 0).with_wide(root.wide()),
    };
    selection.emit(inst)
}

fn modulo<const BITS: i32>(count: i64) -> Option<i32> {
    Some(count as i32 & (BITS - 1))
}

fn complement<const BITS: i32>(count: i64) -> Option<i32> {
    modulo::<BITS>(count.wrapping_neg())
}

/// For a mask of low bits that `andi` cannot hold, how many of a register's bits are above it.
fn above_mask<const BITS: i32>(mask: i64) -> Option<i32> {
    let above = if BITS == 32 { (mask as u32).leading_zeros() } else { mask.leading_zeros() };
    (mask > 0x7ff && mask & mask.wrapping_add(1) == 0).then_some(above as i32)
}

/// What differs between words and doublewords only in the opcode.
macro_rules! arithmetic {
    ($types:ident $bits:literal:
        $addi:ident $add:ident $sub:ident $mul:ident $div:ident $divu:ident $rem:ident $remu:ident
        $slli:ident $srli:ident $srai:ident $sll:ident $srl:ident $sra:ident
        $rori:ident $rol:ident $ror:ident $clz:ident $ctz:ident $cpop:ident $load:ident $store:ident
    ) => {
        patterns! {
            G_ADD $types [reg(A), constant(B, SIMM12)] => [$addi(D, A; B)];
            G_ADD $types [reg(A), reg(B)] => [$add(D, A, B)];
            G_SUB $types [reg(A), constant(B, negated)] => [$addi(D, A; B)];
            G_SUB $types [reg_or_zero(A), reg(B)] => [$sub(D, A, B)];
            G_MUL $types [reg(A), reg(B)] if M => [$mul(D, A, B)];
            G_SDIV $types [reg(A), reg(B)] if M => [$div(D, A, B)];
            G_UDIV $types [reg(A), reg(B)] if M => [$divu(D, A, B)];
            G_SREM $types [reg(A), reg(B)] if M => [$rem(D, A, B)];
            G_UREM $types [reg(A), reg(B)] if M => [$remu(D, A, B)];
            G_SHL $types [reg(A), constant(B, modulo::<$bits>)] => [$slli(D, A; B)];
            G_SHL $types [reg(A), reg(B)] => [$sll(D, A, B)];
            G_LSHR $types [reg(A), constant(B, modulo::<$bits>)] => [$srli(D, A; B)];
            G_LSHR $types [reg(A), reg(B)] => [$srl(D, A, B)];
            G_ASHR $types [reg(A), constant(B, modulo::<$bits>)] => [$srai(D, A; B)];
            G_ASHR $types [reg(A), reg(B)] => [$sra(D, A, B)];
            G_ROTL $types [reg(A), constant(B, complement::<$bits>)] if ZBB => [$rori(D, A; B)];
            G_ROTL $types [reg(A), reg(B)] if ZBB => [$rol(D, A, B)];
            G_ROTR $types [reg(A), constant(B, modulo::<$bits>)] if ZBB => [$rori(D, A; B)];
            G_ROTR $types [reg(A), reg(B)] if ZBB => [$ror(D, A, B)];
            G_CTLZ $types [reg(A)] if ZBB => [$clz(D, A)];
            G_CTTZ $types [reg(A)] if ZBB => [$ctz(D, A)];
            G_CTPOP $types [reg(A)] if ZBB => [$cpop(D, A)];
            G_LOAD $types [any_address(A, B, SIMM12)] => [$load(D, A; B)];
            G_STORE $types [reg_or_zero(C), any_address(A, B, SIMM12)] => [$store(C, A; B)];
        }
    };
}

/// What is the same at both widths. `$all` is every integer type, and `$full` a whole register's.
macro_rules! common {
    ($all:ident $full:ident $bits:literal: $zext_h:ident $rev8:ident) => {
        patterns! {
            G_CONSTANT $all [] => {build_constant};
            G_FRAME_INDEX $full [reg(A)] => [ADDI(D, A; KEEP)];
            G_CODE_ADDRESS $full [] => [PseudoLLA(D; KEEP)];

            G_ADD $full [op(G_SHL), reg(A), is(1), reg(B)] if ZBA => [SH1ADD(D, A, B)];
            G_ADD $full [op(G_SHL), reg(A), is(2), reg(B)] if ZBA => [SH2ADD(D, A, B)];
            G_ADD $full [op(G_SHL), reg(A), is(3), reg(B)] if ZBA => [SH3ADD(D, A, B)];
            G_SMULH $full [reg(A), reg(B)] if M => [MULH(D, A, B)];
            G_UMULH $full [reg(A), reg(B)] if M => [MULHU(D, A, B)];
            G_AND $all [reg(A), constant(B, SIMM12)] => [ANDI(D, A; B)];
            G_AND $all [reg(A), is(0xffff)] if ZBB => [$zext_h(D, A)];
            G_AND $all [reg(A), constant(B, above_mask::<$bits>)] => [SLLI(T, A; B), SRLI(D, T; B)];
            G_AND $all [op(G_XOR), reg(B), is(-1), reg(A)] if ZBB => [ANDN(D, A, B)];
            G_AND $all [reg(A), reg(B)] => [AND(D, A, B)];
            G_OR $all [reg(A), constant(B, SIMM12)] => [ORI(D, A; B)];
            G_OR $all [op(G_XOR), reg(B), is(-1), reg(A)] if ZBB => [ORN(D, A, B)];
            G_OR $all [reg(A), reg(B)] => [OR(D, A, B)];
            G_XOR $all [op(G_XOR), reg(A), reg(B), is(-1)] if ZBB => [XNOR(D, A, B)];
            G_XOR $all [reg(A), constant(B, SIMM12)] => [XORI(D, A; B)];
            G_XOR $all [reg(A), reg(B)] => [XOR(D, A, B)];
            G_SMIN $all [reg(A), reg_or_zero(B)] if ZBB => [MIN(D, A, B)];
            G_SMAX $all [reg(A), reg_or_zero(B)] if ZBB => [MAX(D, A, B)];
            G_UMIN $all [reg(A), reg(B)] if ZBB => [MINU(D, A, B)];
            G_UMAX $all [reg(A), reg(B)] if ZBB => [MAXU(D, A, B)];
            G_BSWAP $full [reg(A)] if ZBB => [$rev8(D, A)];
            G_SEXT_INREG $all [reg(A)] => {sign_extend};

            G_ICMP I32.from($all) [any_field(C), reg(A), reg(B)] => {compare};
            G_SELECT $all [reg(A), reg(B), reg(C)] => {select};

            G_SEXTLOAD8 $all [any_address(A, B, SIMM12)] => [LB(D, A; B)];
            G_ZEXTLOAD8 $all [any_address(A, B, SIMM12)] => [LBU(D, A; B)];
            G_SEXTLOAD16 $all [any_address(A, B, SIMM12)] => [LH(D, A; B)];
            G_ZEXTLOAD16 $all [any_address(A, B, SIMM12)] => [LHU(D, A; B)];
            G_STORE8 $all [reg_or_zero(C), any_address(A, B, SIMM12)] => [SB(C, A; B)];
            G_STORE16 $all [reg_or_zero(C), any_address(A, B, SIMM12)] => [SH(C, A; B)];

            G_BR ANY [] => [PseudoBR(; KEEP)];
            G_BRCOND ANY [shared(G_ICMP, ANY), any_field(C), reg(A), reg(B)] => {branch};
            G_BRCOND ANY [reg(A)] => [BNE(A, X0; KEEP)];
            G_BRINDIRECT ANY [reg(A)] => [PseudoBRIND(A)];
            G_CALL ANY [] => [PseudoCALL(; KEEP)];
            G_CALL_INDIRECT ANY [reg(A)] => [PseudoCALLIndirect(A)];
            G_RETURN ANY [] => [PseudoRET()];
        }
    };
}

pub const COMMON_32: &[Pattern] = common!(I32 I32 32: ZEXT_H_RV32 REV8_RV32);
pub const COMMON_64: &[Pattern] = common!(BOTH I64 64: ZEXT_H_RV64 REV8_RV64);

pub const WORDS_32: &[Pattern] = arithmetic!(I32 32:
    ADDI ADD SUB MUL DIV DIVU REM REMU SLLI SRLI SRAI SLL SRL SRA RORI ROL ROR CLZ CTZ CPOP LW SW);
pub const DOUBLEWORDS: &[Pattern] = arithmetic!(I64 64:
    ADDI ADD SUB MUL DIV DIVU REM REMU SLLI SRLI SRAI SLL SRL SRA RORI ROL ROR CLZ CTZ CPOP LD SD);
pub const WORDS_64: &[Pattern] = arithmetic!(I32 32:
    ADDIW ADDW SUBW MULW DIVW DIVUW REMW REMUW SLLIW SRLIW SRAIW SLLW SRLW SRAW
    RORIW ROLW RORW CLZW CTZW CPOPW LW SW);

/// Any count that shifts a word's upper half out of a doubleword.
fn past_half(count: i64) -> Option<i32> {
    (count & 32 != 0).then_some(count as i32 & 63)
}

/// For a count below 32, how far a word must fall from the top to end up raised by that.
fn from_top(count: i64) -> Option<i32> {
    (count & 32 == 0).then_some(32 - (count as i32 & 31))
}

const HALF: Source = number(32);

pub const ONLY_64: &[Pattern] = patterns! {
    G_ADD I64 [reg(A), shared(G_SEXT, ANY), reg(B)] => [ADD(D, A, B)];
    G_ADD I64 [reg(A), op(G_ZEXT), reg(B)] if ZBA => [ADD_UW(D, B, A)];
    G_MUL I64 [op(G_ZEXT), reg(A), op(G_ZEXT), reg(B)] if M
        => [SLLI(T, A; HALF), SLLI(U, B; HALF), MULHU(D, T, U)];
    G_SHL I64 [shared(G_ZEXT, ANY), reg(A), constant(B, past_half)] => [SLLI(D, A; B)];
    G_SHL I64 [op(G_ZEXT), reg(A), constant(B, from_top)] => [SLLI(T, A; HALF), SRLI(D, T; B)];
    G_SMULH I32 [reg(A), reg(B)] if M => [MUL(T, A, B), SRAI(D, T; HALF)];
    G_UMULH I32 [reg(A), reg(B)] if M
        => [SLLI(T, A; HALF), SLLI(U, B; HALF), MULHU(V, T, U), SRAI(D, V; HALF)];
    G_BSWAP I32 [reg(A)] if ZBB => [REV8_RV64(T, A), SRAI(D, T; HALF)];
    G_SEXT I64 [reg(A)] => [COPY(D, A)];
    G_ZEXT I64 [shared(G_TRUNC, ANY), reg(A)] => {zero_extend};
    G_ZEXT I64 [reg(A)] => {zero_extend};
    G_TRUNC I32 [op(G_LSHR), reg(A), is(32)] => [SRAI(D, A; HALF)];
    G_TRUNC I32 [op(G_ADD), reg(A), constant(B, SIMM12)] => [ADDIW(D, A; B)];
    G_TRUNC I32 [op(G_ADD), reg(A), reg(B)] => [ADDW(D, A, B)];
    G_TRUNC I32 [op(G_SUB), reg_or_zero(A), reg(B)] => [SUBW(D, A, B)];
    G_TRUNC I32 [op(G_MUL), reg(A), reg(B)] if M => [MULW(D, A, B)];
    G_TRUNC I32 [reg(A)] => {truncate};
    G_SEXTLOAD32 I64 [any_address(A, B, SIMM12)] => [LW(D, A; B)];
    G_ZEXTLOAD32 I64 [any_address(A, B, SIMM12)] => [LWU(D, A; B)];
    G_STORE32 I64 [reg_or_zero(C), any_address(A, B, SIMM12)] => [SW(C, A; B)];
};
