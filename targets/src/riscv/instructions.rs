//! One line for each instruction.

use super::features::{A, D, F, M, RV64, ZBA, ZBB, ZBB_32};
use super::registers::{FPR32, FPR64, GPR};
use format::*;
use thimble_core::ir::flag::*;
use thimble_core::ir::{ClassId, Kind, Opcode, Row, linked};

/// The low half of a row's format says where its operands go; the high half, what it needs.
pub mod format {
    pub const LAYOUT: u8 = 0xf;
    pub const REGISTERS: u8 = 0;
    /// Registers, and a rounding mode as the immediate.
    pub const ROUNDED: u8 = 1;
    pub const IMMEDIATE: u8 = 2;
    pub const SHIFT: u8 = 3;
    pub const WORD_SHIFT: u8 = 4;
    pub const STORE: u8 = 5;
    pub const UPPER: u8 = 6;
    pub const BRANCH: u8 = 7;
    /// The encoder has code of its own for the row.
    pub const SEQUENCE: u8 = 8;
    pub const TESTED: u8 = 9;
    pub const SHARED: u8 = 10;
}

const BASE: u8 = 0;
const WIDE: u8 = 1 << 4;
const IN_M: u8 = needs(M);
const IN_A: u8 = needs(A);
const IN_F: u8 = needs(F);
const IN_D: u8 = needs(D);
const IN_ZBA: u8 = needs(ZBA);
const IN_ZBB: u8 = needs(ZBB);
const IN_ZBB_32: u8 = needs(ZBB_32);

const fn needs(feature: u16) -> u8 {
    (feature.trailing_zeros() as u8) << 5
}

/// The features without which a row does not exist.
pub const fn required_features(row: &Row) -> u16 {
    1 << (row.format >> 5) | if row.format & WIDE != 0 { RV64 } else { 0 }
}

/// A row on singles, or its twin on doubles.
pub const fn in_precision(single: Opcode, kind: Kind) -> Opcode {
    Opcode(single.0 + (kind.bytes() == 8) as u16)
}

/// Rounding modes. Ours are always static: `frm` is spelled only so that LLVM's text reads.
pub mod rounding {
    pub const NEAREST: i32 = 0;
    pub const TOWARD_ZERO: i32 = 1;
    pub const DOWN: i32 = 2;
    pub const UP: i32 = 3;
}

/// The immediate of `PseudoMoveIf`, which copies slot 2 to slot 0 unless a branch skips that.
#[derive(Clone, Copy)]
pub struct Skip {
    pub branch: Opcode,
    /// The slots that the branch compares. Slot 0 stands for zero.
    pub operands: [usize; 2],
}

impl Skip {
    pub const fn pack(self) -> i32 {
        ((self.branch.index() - BEQ.index()) << 4 | self.operands[0] << 2 | self.operands[1]) as i32
    }

    pub const fn unpack(immediate: i32) -> Option<Self> {
        let bits = immediate as usize;
        if bits >> 4 > BGEU.index() - BEQ.index() {
            return None;
        }
        Some(Self {
            branch: Opcode(BEQ.0 + (bits >> 4) as u16),
            operands: [bits >> 2 & 3, bits & 3],
        })
    }
}

/// The conditional branch that is taken exactly when this one is not.
pub const fn opposite(branch: Opcode) -> Opcode {
    Opcode(BEQ.0 + ((branch.0 - BEQ.0) ^ 1))
}

const fn unary(format: u8, bits: u32) -> Row {
    convert(GPR, GPR, format, bits)
}

const fn binary(format: u8, bits: u32) -> Row {
    float(GPR, GPR, format, bits)
}

const fn symmetric(format: u8, bits: u32) -> Row {
    binary(format, bits).with(COMMUTES)
}

const fn convert(to: ClassId, from: ClassId, format: u8, bits: u32) -> Row {
    Row::new(&[to], &[from]).encoded(format, bits)
}

const fn float(to: ClassId, from: ClassId, format: u8, bits: u32) -> Row {
    Row::new(&[to], &[from, from]).encoded(format, bits)
}

const fn load(class: ClassId, needs: u8, bits: u32, bytes: u8) -> Row {
    convert(class, GPR, IMMEDIATE | needs, bits).loads(bytes)
}

const fn store(class: ClassId, needs: u8, bits: u32, bytes: u8) -> Row {
    Row::new(&[], &[class, GPR]).encoded(STORE | needs, bits).stores(bytes)
}

/// An access that first tests its address. In place of bits, it names the plain access.
const fn tested(access: Row, plain: Opcode) -> Row {
    access.encoded(access.format & !LAYOUT | TESTED, plain.0 as u32).with(DETOURS)
}

/// An access at any alignment, by a shared routine. It names the plain access too.
const fn shared(access: Row, plain: Opcode) -> Row {
    let defs = access.defs + 1;
    let row = Row { defs, registers: 3, classes: [GPR, GPR, GPR, ClassId::NONE], ..access };
    row.encoded(access.format & !LAYOUT | SHARED, plain.0 as u32).with(DETOURS | FIXED)
}

const FIXED: u16 = CONSTRAINED_DEFS | CONSTRAINED_USES;

const fn branch(bits: u32) -> Row {
    Row::new(&[], &[GPR, GPR]).encoded(BRANCH, bits).with(CONDITIONAL_JUMP)
}

const fn control(uses: &[ClassId], flags: u16) -> Row {
    Row::new(&[], uses).encoded(SEQUENCE, 0).with(flags)
}

const fn fence(bits: u32) -> Row {
    Row::new(&[], &[]).encoded(REGISTERS, bits).with(EFFECTS)
}

/// Its bits are those that every atomic instruction of its width has.
const fn atomic(uses: &[ClassId], needs: u8, bits: u32) -> Row {
    Row::new(&[GPR], uses).encoded(SEQUENCE | IN_A | needs, bits).with(EFFECTS)
}

const fn constant(class: ClassId, needs: u8) -> Row {
    Row::new(&[class], &[]).encoded(SEQUENCE | needs, 0).with(REMATERIALISABLE)
}

const fn move_if(class: ClassId, needs: u8) -> Row {
    Row::new(&[class], &[class, class, GPR]).encoded(SEQUENCE | needs, 0).with(TIED)
}

thimble_core::instructions! {
    LUI "lui {0}, {i}" "i" Row::new(&[GPR], &[]).encoded(UPPER, 0x37).with(REMATERIALISABLE);
    ADDI "addi {0}, {1}, {i}" "r1, i" unary(IMMEDIATE, 0x0000_0013).with(REMATERIALISABLE);
    SLTI "slti {0}, {1}, {i}" "r1, i" unary(IMMEDIATE, 0x0000_2013);
    SLTIU "sltiu {0}, {1}, {i}" "r1, i" unary(IMMEDIATE, 0x0000_3013);
    XORI "xori {0}, {1}, {i}" "r1, i" unary(IMMEDIATE, 0x0000_4013);
    ORI "ori {0}, {1}, {i}" "r1, i" unary(IMMEDIATE, 0x0000_6013);
    ANDI "andi {0}, {1}, {i}" "r1, i" unary(IMMEDIATE, 0x0000_7013);
    SLLI "slli {0}, {1}, {i}" "r1, i" unary(SHIFT, 0x0000_1013);
    SRLI "srli {0}, {1}, {i}" "r1, i" unary(SHIFT, 0x0000_5013);
    SRAI "srai {0}, {1}, {i}" "r1, i" unary(SHIFT, 0x4000_5013);
    ADD "add {0}, {1}, {2}" "r1, r2" symmetric(BASE, 0x0000_0033);
    SUB "sub {0}, {1}, {2}" "r1, r2" binary(BASE, 0x4000_0033);
    SLL "sll {0}, {1}, {2}" "r1, r2" binary(BASE, 0x0000_1033);
    SLT "slt {0}, {1}, {2}" "r1, r2" binary(BASE, 0x0000_2033);
    SLTU "sltu {0}, {1}, {2}" "r1, r2" binary(BASE, 0x0000_3033);
    XOR "xor {0}, {1}, {2}" "r1, r2" symmetric(BASE, 0x0000_4033);
    SRL "srl {0}, {1}, {2}" "r1, r2" binary(BASE, 0x0000_5033);
    SRA "sra {0}, {1}, {2}" "r1, r2" binary(BASE, 0x4000_5033);
    OR "or {0}, {1}, {2}" "r1, r2" symmetric(BASE, 0x0000_6033);
    AND "and {0}, {1}, {2}" "r1, r2" symmetric(BASE, 0x0000_7033);
    LB "lb {0}, {i}({1})" "r1, i" load(GPR, BASE, 0x0000_0003, 1);
    LH "lh {0}, {i}({1})" "r1, i" load(GPR, BASE, 0x0000_1003, 2);
    LW "lw {0}, {i}({1})" "r1, i" load(GPR, BASE, 0x0000_2003, 4);
    LBU "lbu {0}, {i}({1})" "r1, i" load(GPR, BASE, 0x0000_4003, 1);
    LHU "lhu {0}, {i}({1})" "r1, i" load(GPR, BASE, 0x0000_5003, 2);
    SB "sb {0}, {i}({1})" "r0, r1, i" store(GPR, BASE, 0x0000_0023, 1);
    SH "sh {0}, {i}({1})" "r0, r1, i" store(GPR, BASE, 0x0000_1023, 2);
    SW "sw {0}, {i}({1})" "r0, r1, i" store(GPR, BASE, 0x0000_2023, 4);
    EBREAK "ebreak" "" Row::new(&[], &[]).encoded(REGISTERS, 0x0010_0073).with(EFFECTS);
    // Opposites are neighbours.
    BEQ "beq {0}, {1}, {p}" "r0, r1, p" branch(0x0000_0063);
    BNE "bne {0}, {1}, {p}" "r0, r1, p" branch(0x0000_1063);
    BLT "blt {0}, {1}, {p}" "r0, r1, p" branch(0x0000_4063);
    BGE "bge {0}, {1}, {p}" "r0, r1, p" branch(0x0000_5063);
    BLTU "bltu {0}, {1}, {p}" "r0, r1, p" branch(0x0000_6063);
    BGEU "bgeu {0}, {1}, {p}" "r0, r1, p" branch(0x0000_7063);

    MUL "mul {0}, {1}, {2}" "r1, r2" symmetric(IN_M, 0x0200_0033);
    MULH "mulh {0}, {1}, {2}" "r1, r2" symmetric(IN_M, 0x0200_1033);
    MULHU "mulhu {0}, {1}, {2}" "r1, r2" symmetric(IN_M, 0x0200_3033);
    DIV "div {0}, {1}, {2}" "r1, r2" binary(IN_M, 0x0200_4033);
    DIVU "divu {0}, {1}, {2}" "r1, r2" binary(IN_M, 0x0200_5033);
    REM "rem {0}, {1}, {2}" "r1, r2" binary(IN_M, 0x0200_6033);
    REMU "remu {0}, {1}, {2}" "r1, r2" binary(IN_M, 0x0200_7033);

    SH1ADD "sh1add {0}, {1}, {2}" "r1, r2" binary(IN_ZBA, 0x2000_2033);
    SH2ADD "sh2add {0}, {1}, {2}" "r1, r2" binary(IN_ZBA, 0x2000_4033);
    SH3ADD "sh3add {0}, {1}, {2}" "r1, r2" binary(IN_ZBA, 0x2000_6033);

    ANDN "andn {0}, {1}, {2}" "r1, r2" binary(IN_ZBB, 0x4000_7033);
    ORN "orn {0}, {1}, {2}" "r1, r2" binary(IN_ZBB, 0x4000_6033);
    XNOR "xnor {0}, {1}, {2}" "r1, r2" symmetric(IN_ZBB, 0x4000_4033);
    MIN "min {0}, {1}, {2}" "r1, r2" symmetric(IN_ZBB, 0x0a00_4033);
    MINU "minu {0}, {1}, {2}" "r1, r2" symmetric(IN_ZBB, 0x0a00_5033);
    MAX "max {0}, {1}, {2}" "r1, r2" symmetric(IN_ZBB, 0x0a00_6033);
    MAXU "maxu {0}, {1}, {2}" "r1, r2" symmetric(IN_ZBB, 0x0a00_7033);
    ROL "rol {0}, {1}, {2}" "r1, r2" binary(IN_ZBB, 0x6000_1033);
    ROR "ror {0}, {1}, {2}" "r1, r2" binary(IN_ZBB, 0x6000_5033);
    RORI "rori {0}, {1}, {i}" "r1, i" unary(SHIFT | IN_ZBB, 0x6000_5013);
    CLZ "clz {0}, {1}" "r1" unary(IN_ZBB, 0x6000_1013);
    CTZ "ctz {0}, {1}" "r1" unary(IN_ZBB, 0x6010_1013);
    CPOP "cpop {0}, {1}" "r1" unary(IN_ZBB, 0x6020_1013);
    SEXT_B "sext.b {0}, {1}" "r1" unary(IN_ZBB, 0x6040_1013);
    SEXT_H "sext.h {0}, {1}" "r1" unary(IN_ZBB, 0x6050_1013);
    ZEXT_H_RV32 "zext.h {0}, {1}" "r1" unary(IN_ZBB_32, 0x0800_4033);
    REV8_RV32 "rev8 {0}, {1}" "r1" unary(IN_ZBB_32, 0x6980_5013);

    PseudoCALL "jal {p}" "p" control(&[], CALL | PLACE);
    PseudoCALLIndirect "jalr {0}" "r0" control(&[GPR], CALL);
    PseudoRET "ret" "" control(&[], RETURN);
    PseudoBR "j {p}" "p" control(&[], JUMP);
    PseudoBRIND "jr {0}" "r0, 0" control(&[GPR], TABLE_JUMP);
    PseudoLLA "lla {0}, {p}" "p" constant(GPR, BASE).with(PLACE);
    PseudoMovImm "li {0}, {w}" "w" constant(GPR, BASE);
    PseudoMoveIf "{skip}, 1f; mv {0}, {2}; 1:" "r1, r2, r3, i" move_if(GPR, BASE);

    // An image for RV32 without floats ends its rows with the last group here that it needs.
    PseudoTAIL "j {p}" "p" control(&[], TAIL_CALL | PLACE);
    PseudoTAILIndirect "jr {0}" "r0" control(&[GPR], TAIL_CALL);

    FENCE_ACQUIRE "fence r, rw" "" fence(0x0230_000f);
    FENCE_RELEASE "fence rw, w" "" fence(0x0310_000f);
    FENCE_BOTH "fence rw, rw" "" fence(0x0330_000f);
    // The immediate is that of the generic operation.
    PseudoAtomicUpdate32 "{amo}.w{order} {0}, {2}, ({1})" "r1, r2, i" atomic(&[GPR; 2], BASE, 0x0000_202f);
    PseudoAtomicUpdate64 "{amo}.d{order} {0}, {2}, ({1})" "r1, r2, i" atomic(&[GPR; 2], WIDE, 0x0000_302f);
    PseudoCompareAndSwap32 "1: lr.w{lr} t6, ({1}); bne t6, {2}, 2f; sc.w{sc} t6, {3}, ({1}); bnez t6, 1b; mv t6, {2}; 2: mv {0}, t6"
        "r1, r2, r3, i" atomic(&[GPR; 3], BASE, 0x0000_202f);
    PseudoCompareAndSwap64 "1: lr.d{lr} t6, ({1}); bne t6, {2}, 2f; sc.d{sc} t6, {3}, ({1}); bnez t6, 1b; mv t6, {2}; 2: mv {0}, t6"
        "r1, r2, r3, i" atomic(&[GPR; 3], WIDE, 0x0000_302f);

    SharedLW "jal {p}" "r2" shared(load(GPR, BASE, 0, 4), LW);
    SharedLD "jal {p}" "r2" shared(load(GPR, WIDE, 0, 8), LD);
    SharedSW "jal {p}" "r1, r2" shared(store(GPR, BASE, 0, 4), SW);
    SharedSD "jal {p}" "r1, r2" shared(store(GPR, WIDE, 0, 8), SD);
    TestedLH "{test}; bnez t6, {p}; lh {0}, {i}({1})" "r1, i" tested(load(GPR, BASE, 0, 2), LH);
    TestedLHU "{test}; bnez t6, {p}; lhu {0}, {i}({1})" "r1, i" tested(load(GPR, BASE, 0, 2), LHU);
    TestedLW "{test}; bnez t6, {p}; lw {0}, {i}({1})" "r1, i" tested(load(GPR, BASE, 0, 4), LW);
    TestedLWU "{test}; bnez t6, {p}; lwu {0}, {i}({1})" "r1, i" tested(load(GPR, WIDE, 0, 4), LWU);
    TestedLD "{test}; bnez t6, {p}; ld {0}, {i}({1})" "r1, i" tested(load(GPR, WIDE, 0, 8), LD);
    TestedFLW "{test}; bnez t6, {p}; flw {0}, {i}({1})" "r1, i" tested(load(FPR32, IN_F, 0, 4), FLW);
    TestedFLD "{test}; bnez t6, {p}; fld {0}, {i}({1})" "r1, i" tested(load(FPR64, IN_D, 0, 8), FLD);
    TestedSH "{test}; bnez t6, {p}; sh {0}, {i}({1})" "r0, r1, i" tested(store(GPR, BASE, 0, 2), SH);
    TestedSW "{test}; bnez t6, {p}; sw {0}, {i}({1})" "r0, r1, i" tested(store(GPR, BASE, 0, 4), SW);
    TestedSD "{test}; bnez t6, {p}; sd {0}, {i}({1})" "r0, r1, i" tested(store(GPR, WIDE, 0, 8), SD);
    TestedFSW "{test}; bnez t6, {p}; fsw {0}, {i}({1})" "r0, r1, i" tested(store(FPR32, IN_F, 0, 4), FSW);
    TestedFSD "{test}; bnez t6, {p}; fsd {0}, {i}({1})" "r0, r1, i" tested(store(FPR64, IN_D, 0, 8), FSD);

    // Such an image has no rows from here on.
    PseudoLD "ld {0}, {p}" "p" constant(GPR, WIDE).with(PLACE);
    LD "ld {0}, {i}({1})" "r1, i" load(GPR, WIDE, 0x0000_3003, 8);
    LWU "lwu {0}, {i}({1})" "r1, i" load(GPR, WIDE, 0x0000_6003, 4);
    SD "sd {0}, {i}({1})" "r0, r1, i" store(GPR, WIDE, 0x0000_3023, 8);
    ADDIW "addiw {0}, {1}, {i}" "r1, i" unary(IMMEDIATE | WIDE, 0x0000_001b);
    SLLIW "slliw {0}, {1}, {i}" "r1, i" unary(WORD_SHIFT | WIDE, 0x0000_101b);
    SRLIW "srliw {0}, {1}, {i}" "r1, i" unary(WORD_SHIFT | WIDE, 0x0000_501b);
    SRAIW "sraiw {0}, {1}, {i}" "r1, i" unary(WORD_SHIFT | WIDE, 0x4000_501b);
    ADDW "addw {0}, {1}, {2}" "r1, r2" symmetric(WIDE, 0x0000_003b);
    SUBW "subw {0}, {1}, {2}" "r1, r2" binary(WIDE, 0x4000_003b);
    SLLW "sllw {0}, {1}, {2}" "r1, r2" binary(WIDE, 0x0000_103b);
    SRLW "srlw {0}, {1}, {2}" "r1, r2" binary(WIDE, 0x0000_503b);
    SRAW "sraw {0}, {1}, {2}" "r1, r2" binary(WIDE, 0x4000_503b);
    MULW "mulw {0}, {1}, {2}" "r1, r2" symmetric(IN_M | WIDE, 0x0200_003b);
    DIVW "divw {0}, {1}, {2}" "r1, r2" binary(IN_M | WIDE, 0x0200_403b);
    DIVUW "divuw {0}, {1}, {2}" "r1, r2" binary(IN_M | WIDE, 0x0200_503b);
    REMW "remw {0}, {1}, {2}" "r1, r2" binary(IN_M | WIDE, 0x0200_603b);
    REMUW "remuw {0}, {1}, {2}" "r1, r2" binary(IN_M | WIDE, 0x0200_703b);
    ADD_UW "add.uw {0}, {1}, {2}" "r1, r2" binary(IN_ZBA | WIDE, 0x0800_003b);
    ROLW "rolw {0}, {1}, {2}" "r1, r2" binary(IN_ZBB | WIDE, 0x6000_103b);
    RORW "rorw {0}, {1}, {2}" "r1, r2" binary(IN_ZBB | WIDE, 0x6000_503b);
    RORIW "roriw {0}, {1}, {i}" "r1, i" unary(WORD_SHIFT | IN_ZBB | WIDE, 0x6000_501b);
    CLZW "clzw {0}, {1}" "r1" unary(IN_ZBB | WIDE, 0x6000_101b);
    CTZW "ctzw {0}, {1}" "r1" unary(IN_ZBB | WIDE, 0x6010_101b);
    CPOPW "cpopw {0}, {1}" "r1" unary(IN_ZBB | WIDE, 0x6020_101b);
    ZEXT_H_RV64 "zext.h {0}, {1}" "r1" unary(IN_ZBB | WIDE, 0x0800_403b);
    REV8_RV64 "rev8 {0}, {1}" "r1" unary(IN_ZBB | WIDE, 0x6b80_5013);

    // The floats come last. Each row on singles is followed by the same on doubles.
    FLW "flw {0}, {i}({1})" "r1, i" load(FPR32, IN_F, 0x0000_2007, 4);
    FLD "fld {0}, {i}({1})" "r1, i" load(FPR64, IN_D, 0x0000_3007, 8);
    FSW "fsw {0}, {i}({1})" "r0, r1, i" store(FPR32, IN_F, 0x0000_2027, 4);
    FSD "fsd {0}, {i}({1})" "r0, r1, i" store(FPR64, IN_D, 0x0000_3027, 8);
    FADD_S "fadd.s {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR32, FPR32, ROUNDED | IN_F, 0x0000_0053);
    FADD_D "fadd.d {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR64, FPR64, ROUNDED | IN_D, 0x0200_0053);
    FSUB_S "fsub.s {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR32, FPR32, ROUNDED | IN_F, 0x0800_0053);
    FSUB_D "fsub.d {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR64, FPR64, ROUNDED | IN_D, 0x0a00_0053);
    FMUL_S "fmul.s {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR32, FPR32, ROUNDED | IN_F, 0x1000_0053);
    FMUL_D "fmul.d {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR64, FPR64, ROUNDED | IN_D, 0x1200_0053);
    FDIV_S "fdiv.s {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR32, FPR32, ROUNDED | IN_F, 0x1800_0053);
    FDIV_D "fdiv.d {0}, {1}, {2}, {rm}" "r1, r2, i, implicit $frm"
        float(FPR64, FPR64, ROUNDED | IN_D, 0x1a00_0053);
    FSGNJ_S "fsgnj.s {0}, {1}, {2}" "r1, r2" float(FPR32, FPR32, IN_F, 0x2000_0053);
    FSGNJ_D "fsgnj.d {0}, {1}, {2}" "r1, r2" float(FPR64, FPR64, IN_D, 0x2200_0053);
    FSGNJN_S "fsgnjn.s {0}, {1}, {2}" "r1, r2" float(FPR32, FPR32, IN_F, 0x2000_1053);
    FSGNJN_D "fsgnjn.d {0}, {1}, {2}" "r1, r2" float(FPR64, FPR64, IN_D, 0x2200_1053);
    FSGNJX_S "fsgnjx.s {0}, {1}, {2}" "r1, r2" float(FPR32, FPR32, IN_F, 0x2000_2053);
    FSGNJX_D "fsgnjx.d {0}, {1}, {2}" "r1, r2" float(FPR64, FPR64, IN_D, 0x2200_2053);
    FMIN_S "fmin.s {0}, {1}, {2}" "r1, r2" float(FPR32, FPR32, IN_F, 0x2800_0053);
    FMIN_D "fmin.d {0}, {1}, {2}" "r1, r2" float(FPR64, FPR64, IN_D, 0x2a00_0053);
    FMAX_S "fmax.s {0}, {1}, {2}" "r1, r2" float(FPR32, FPR32, IN_F, 0x2800_1053);
    FMAX_D "fmax.d {0}, {1}, {2}" "r1, r2" float(FPR64, FPR64, IN_D, 0x2a00_1053);
    FLE_S "fle.s {0}, {1}, {2}" "r1, r2" float(GPR, FPR32, IN_F, 0xa000_0053);
    FLE_D "fle.d {0}, {1}, {2}" "r1, r2" float(GPR, FPR64, IN_D, 0xa200_0053);
    FLT_S "flt.s {0}, {1}, {2}" "r1, r2" float(GPR, FPR32, IN_F, 0xa000_1053);
    FLT_D "flt.d {0}, {1}, {2}" "r1, r2" float(GPR, FPR64, IN_D, 0xa200_1053);
    FEQ_S "feq.s {0}, {1}, {2}" "r1, r2" float(GPR, FPR32, IN_F, 0xa000_2053);
    FEQ_D "feq.d {0}, {1}, {2}" "r1, r2" float(GPR, FPR64, IN_D, 0xa200_2053);
    FSQRT_S "fsqrt.s {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR32, FPR32, ROUNDED | IN_F, 0x5800_0053);
    FSQRT_D "fsqrt.d {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR64, FPR64, ROUNDED | IN_D, 0x5a00_0053);
    FCVT_W_S "fcvt.w.s {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR32, ROUNDED | IN_F, 0xc000_0053);
    FCVT_W_D "fcvt.w.d {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR64, ROUNDED | IN_D, 0xc200_0053);
    FCVT_WU_S "fcvt.wu.s {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR32, ROUNDED | IN_F, 0xc010_0053);
    FCVT_WU_D "fcvt.wu.d {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR64, ROUNDED | IN_D, 0xc210_0053);
    FCVT_L_S "fcvt.l.s {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR32, ROUNDED | IN_F | WIDE, 0xc020_0053);
    FCVT_L_D "fcvt.l.d {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR64, ROUNDED | IN_D | WIDE, 0xc220_0053);
    FCVT_LU_S "fcvt.lu.s {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR32, ROUNDED | IN_F | WIDE, 0xc030_0053);
    FCVT_LU_D "fcvt.lu.d {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(GPR, FPR64, ROUNDED | IN_D | WIDE, 0xc230_0053);
    FCVT_S_W "fcvt.s.w {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR32, GPR, ROUNDED | IN_F, 0xd000_0053);
    FCVT_D_W "fcvt.d.w {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR64, GPR, ROUNDED | IN_D, 0xd200_0053);
    FCVT_S_WU "fcvt.s.wu {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR32, GPR, ROUNDED | IN_F, 0xd010_0053);
    FCVT_D_WU "fcvt.d.wu {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR64, GPR, ROUNDED | IN_D, 0xd210_0053);
    FCVT_S_L "fcvt.s.l {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR32, GPR, ROUNDED | IN_F | WIDE, 0xd020_0053);
    FCVT_D_L "fcvt.d.l {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR64, GPR, ROUNDED | IN_D | WIDE, 0xd220_0053);
    FCVT_S_LU "fcvt.s.lu {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR32, GPR, ROUNDED | IN_F | WIDE, 0xd030_0053);
    FCVT_D_LU "fcvt.d.lu {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR64, GPR, ROUNDED | IN_D | WIDE, 0xd230_0053);
    FCVT_S_D "fcvt.s.d {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR32, FPR64, ROUNDED | IN_D, 0x4010_0053);
    FCVT_D_S "fcvt.d.s {0}, {1}, {rm}" "r1, i, implicit $frm"
        convert(FPR64, FPR32, ROUNDED | IN_D, 0x4200_0053);
    FMV_X_W "fmv.x.w {0}, {1}" "r1" convert(GPR, FPR32, IN_F, 0xe000_0053);
    FMV_X_D "fmv.x.d {0}, {1}" "r1" convert(GPR, FPR64, IN_D | WIDE, 0xe200_0053);
    FMV_W_X "fmv.w.x {0}, {1}" "r1" convert(FPR32, GPR, IN_F, 0xf000_0053);
    FMV_D_X "fmv.d.x {0}, {1}" "r1" convert(FPR64, GPR, IN_D | WIDE, 0xf200_0053);
    PseudoFloatImm_S "{float}" "w" constant(FPR32, IN_F);
    PseudoFloatImm_D "{float}" "w" constant(FPR64, IN_D);
    PseudoMoveIf_S "{skip}, 1f; fmv.s {0}, {2}; 1:" "r1, r2, r3, i" move_if(FPR32, IN_F);
    PseudoMoveIf_D "{skip}, 1f; fmv.d {0}, {2}; 1:" "r1, r2, r3, i" move_if(FPR64, IN_D);
    PseudoFLD "fld {0}, {p}, t6" "p" constant(FPR64, IN_D).with(PLACE);
    // RV32 has no move between a double and general registers, so these cross the stack.
    BuildPairF64Pseudo "{join}" "r1, r2" float(FPR64, GPR, SEQUENCE | IN_D, 0);
    PseudoExtractF64 "{extract}" "r1, i" convert(GPR, FPR64, SEQUENCE | IN_D, 0);

    // Only text makes these.
    UNIMP "unimp" "" Row::new(&[], &[]).encoded(REGISTERS, 0xc000_1073).with(EFFECTS);
    MULHSU "mulhsu {0}, {1}, {2}" "r1, r2" binary(IN_M, 0x0200_2033);
    // LLVM brackets calls with these. The frame already has room for arguments, so they vanish.
    ADJCALLSTACKDOWN "" "i, 0" control(&[], EFFECTS | LIST | PSEUDO);
    ADJCALLSTACKUP "" "i, 0" control(&[], EFFECTS | LIST | PSEUDO);
}

const fn first_rows<const COUNT: usize>() -> [Row; COUNT] {
    match ROWS.first_chunk() {
        Some(rows) => *rows,
        None => unreachable!(),
    }
}

/// The rows of a machine that can have these features. Text can name any.
pub const fn rows(possible: u16) -> &'static [Row] {
    const PLAIN_END: Opcode = match (linked::FULL_CALLS, linked::ATOMICS) {
        (_, true) => SharedLW,
        (true, false) => FENCE_ACQUIRE,
        (false, false) => PseudoTAIL,
    };
    static PLAIN: [Row; PLAIN_END.index()] = first_rows();
    static NARROW: [Row; PseudoLD.index()] = first_rows();
    static WITHOUT_FLOATS: [Row; FLW.index()] = first_rows();
    if possible & F != 0 || cfg!(feature = "text") {
        &ROWS
    } else if possible & RV64 != 0 {
        &WITHOUT_FLOATS
    } else if linked::CONVENTIONS {
        &NARROW
    } else {
        &PLAIN
    }
}
