//! One line for each instruction. The order matters where a comment says so.

use super::formats::Format::*;
use super::formats::{
    CALL_BRACKET, accumulate, after_nop, binary, branch, conditional_compare, constant, extended,
    float_compare, indexed, lanes, load, moving, past, row, select, store, swap, tested,
    tied_lanes, unary,
};
use super::registers::FLAGS;
use super::registers::class::{D, Q, S, W, W_COMMON, W_SP, X, X_COMMON, X_SP};
use thimble_core::instructions;
use thimble_core::ir::flag::*;

instructions! {
    #![only_for_o2_from = LDRWpost]
    #![only_for_vectors_from = ANDv]

    // Families in the order of `Operand`, each form for W and then for X.
    ADDWrr "add {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x0b00_0000).with(COMMUTES);
    ADDXrr "add {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x8b00_0000).with(COMMUTES);
    ADDWrs "add {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x0b00_0000);
    ADDXrs "add {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0x8b00_0000);
    ADDWri "add {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(W_SP, W_SP, Arithmetic, 0x1100_0000);
    ADDXri "add {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(X_SP, X_SP, Arithmetic, 0x9100_0000).with(REMATERIALISABLE);
    ADDWrx "add {0}, {1}, {2}, {extend}" "r1, r2, i" extended(W_SP, W_SP, W, 0x0b20_0000);
    ADDXrx "add {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X_SP, X_SP, W, 0x8b20_0000);
    ADDXrx64 "add {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X_SP, X_SP, X, 0x8b20_0000);
    SUBWrr "sub {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x4b00_0000);
    SUBXrr "sub {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xcb00_0000);
    SUBWrs "sub {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x4b00_0000);
    SUBXrs "sub {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xcb00_0000);
    SUBWri "sub {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(W_SP, W_SP, Arithmetic, 0x5100_0000);
    SUBXri "sub {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(X_SP, X_SP, Arithmetic, 0xd100_0000);
    SUBWrx "sub {0}, {1}, {2}, {extend}" "r1, r2, i" extended(W_SP, W_SP, W, 0x4b20_0000);
    SUBXrx "sub {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X_SP, X_SP, W, 0xcb20_0000);
    SUBXrx64 "sub {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X_SP, X_SP, X, 0xcb20_0000);
    ADDSWrr "adds {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x2b00_0000).with(COMMUTES).writes_special(FLAGS);
    ADDSXrr "adds {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xab00_0000).with(COMMUTES).writes_special(FLAGS);
    ADDSWrs "adds {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x2b00_0000).writes_special(FLAGS);
    ADDSXrs "adds {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xab00_0000).writes_special(FLAGS);
    ADDSWri "adds {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(W, W_SP, Arithmetic, 0x3100_0000).writes_special(FLAGS);
    ADDSXri "adds {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(X, X_SP, Arithmetic, 0xb100_0000).writes_special(FLAGS);
    ADDSWrx "adds {0}, {1}, {2}, {extend}" "r1, r2, i" extended(W, W_SP, W, 0x2b20_0000).writes_special(FLAGS);
    ADDSXrx "adds {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X, X_SP, W, 0xab20_0000).writes_special(FLAGS);
    ADDSXrx64 "adds {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X, X_SP, X, 0xab20_0000).writes_special(FLAGS);
    SUBSWrr "subs {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x6b00_0000).writes_special(FLAGS);
    SUBSXrr "subs {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xeb00_0000).writes_special(FLAGS);
    SUBSWrs "subs {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x6b00_0000).writes_special(FLAGS);
    SUBSXrs "subs {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xeb00_0000).writes_special(FLAGS);
    SUBSWri "subs {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(W, W_SP, Arithmetic, 0x7100_0000).writes_special(FLAGS);
    SUBSXri "subs {0}, {1}, #{i}{lsl}" "r1, i, n2" unary(X, X_SP, Arithmetic, 0xf100_0000).writes_special(FLAGS);
    SUBSWrx "subs {0}, {1}, {2}, {extend}" "r1, r2, i" extended(W, W_SP, W, 0x6b20_0000).writes_special(FLAGS);
    SUBSXrx "subs {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X, X_SP, W, 0xeb20_0000).writes_special(FLAGS);
    SUBSXrx64 "subs {0}, {1}, {2}, {extend}" "r1, r2, i" extended(X, X_SP, X, 0xeb20_0000).writes_special(FLAGS);
    ANDWrr "and {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x0a00_0000).with(COMMUTES);
    ANDXrr "and {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x8a00_0000).with(COMMUTES);
    ANDWrs "and {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x0a00_0000);
    ANDXrs "and {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0x8a00_0000);
    ANDWri "and {0}, {1}, {mask}" "r1, i" unary(W_SP, W, Logical, 0x1200_0000);
    ANDXri "and {0}, {1}, {mask}" "r1, i" unary(X_SP, X, Logical, 0x9200_0000);
    ORRWrr "orr {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x2a00_0000).with(COMMUTES);
    ORRXrr "orr {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xaa00_0000).with(COMMUTES);
    ORRWrs "orr {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x2a00_0000);
    ORRXrs "orr {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xaa00_0000);
    ORRWri "orr {0}, {1}, {mask}" "r1, i" unary(W_SP, W, Logical, 0x3200_0000);
    ORRXri "orr {0}, {1}, {mask}" "r1, i" unary(X_SP, X, Logical, 0xb200_0000);
    EORWrr "eor {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x4a00_0000).with(COMMUTES);
    EORXrr "eor {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xca00_0000).with(COMMUTES);
    EORWrs "eor {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x4a00_0000);
    EORXrs "eor {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xca00_0000);
    EORWri "eor {0}, {1}, {mask}" "r1, i" unary(W_SP, W, Logical, 0x5200_0000);
    EORXri "eor {0}, {1}, {mask}" "r1, i" unary(X_SP, X, Logical, 0xd200_0000);
    ANDSWrr "ands {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x6a00_0000).with(COMMUTES).writes_special(FLAGS);
    ANDSXrr "ands {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xea00_0000).with(COMMUTES).writes_special(FLAGS);
    ANDSWrs "ands {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x6a00_0000).writes_special(FLAGS);
    ANDSXrs "ands {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xea00_0000).writes_special(FLAGS);
    ANDSWri "ands {0}, {1}, {mask}" "r1, i" unary(W, W, Logical, 0x7200_0000).writes_special(FLAGS);
    ANDSXri "ands {0}, {1}, {mask}" "r1, i" unary(X, X, Logical, 0xf200_0000).writes_special(FLAGS);
    BICWrr "bic {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x0a20_0000);
    BICXrr "bic {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x8a20_0000);
    BICWrs "bic {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x0a20_0000);
    BICXrs "bic {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0x8a20_0000);
    ORNWrr "orn {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x2a20_0000);
    ORNXrr "orn {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xaa20_0000);
    ORNWrs "orn {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x2a20_0000);
    ORNXrs "orn {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xaa20_0000);
    EONWrr "eon {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x4a20_0000);
    EONXrr "eon {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0xca20_0000);
    EONWrs "eon {0}, {1}, {2}, {shift}" "r1, r2, i" binary(W, Shifted, 0x4a20_0000);
    EONXrs "eon {0}, {1}, {2}, {shift}" "r1, r2, i" binary(X, Shifted, 0xca20_0000);

    // Constants and addresses.
    MOVi32imm "mov {0}, #{i}" "i" constant(W, Pseudo, 0).with(PSEUDO);
    MOVi64imm "mov {0}, #{w}" "w" constant(X, Pseudo, 0).with(PSEUDO);
    MOVZWi "movz {0}, #{i}{lsl}" "i, n1" constant(W, MoveWide, 0x5280_0000);
    MOVZXi "movz {0}, #{i}{lsl}" "i, n1" constant(X, MoveWide, 0xd280_0000);
    MOVNWi "movn {0}, #{i}{lsl}" "i, n1" constant(W, MoveWide, 0x1280_0000);
    MOVNXi "movn {0}, #{i}{lsl}" "i, n1" constant(X, MoveWide, 0x9280_0000);
    MOVKWi "movk {0}, #{i}{lsl}" "r1, i, n2" unary(W, W, MoveKeep, 0x7280_0000).with(TIED);
    MOVKXi "movk {0}, #{i}{lsl}" "r1, i, n2" unary(X, X, MoveKeep, 0xf280_0000).with(TIED);
    ADR "adr {0}, {p}" "p" constant(X, Address, 0x1000_0000).with(PLACE);

    // Extensions. `SUBREG_TO_REG` is a real 32-bit move here, so it holds whatever became of its input.
    SUBREG_TO_REG "mov {w0}, {1}" "0, r1, %subreg.sub_32" unary(X, W, Move, 0x2a00_03e0);
    SXTW "sxtw {0}, {1}" "r1" unary(X, W, Plain, 0x9340_7c00);

    // Bit fields, shifts and bit counts.
    SBFMWri "sbfm {0}, {1}, #{i}, #{n2}" "r1, i, n2" unary(W, W, BitField, 0x1300_0000);
    SBFMXri "sbfm {0}, {1}, #{i}, #{n2}" "r1, i, n2" unary(X, X, BitField, 0x9340_0000);
    UBFMWri "ubfm {0}, {1}, #{i}, #{n2}" "r1, i, n2" unary(W, W, BitField, 0x5300_0000);
    UBFMXri "ubfm {0}, {1}, #{i}, #{n2}" "r1, i, n2" unary(X, X, BitField, 0xd340_0000);
    BFMWri "bfm {0}, {2}, #{i}, #{n3}" "r1, r2, i, n3" binary(W, BitInsert, 0x3300_0000).with(TIED);
    BFMXri "bfm {0}, {2}, #{i}, #{n3}" "r1, r2, i, n3" binary(X, BitInsert, 0xb340_0000).with(TIED);
    EXTRWrri "extr {0}, {1}, {2}, #{i}" "r1, r2, i" binary(W, Extract, 0x1380_0000);
    EXTRXrri "extr {0}, {1}, {2}, #{i}" "r1, r2, i" binary(X, Extract, 0x93c0_0000);
    LSLVWr "lsl {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x1ac0_2000);
    LSLVXr "lsl {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9ac0_2000);
    LSRVWr "lsr {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x1ac0_2400);
    LSRVXr "lsr {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9ac0_2400);
    ASRVWr "asr {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x1ac0_2800);
    ASRVXr "asr {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9ac0_2800);
    RORVWr "ror {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x1ac0_2c00);
    RORVXr "ror {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9ac0_2c00);
    RBITWr "rbit {0}, {1}" "r1" unary(W, W, Plain, 0x5ac0_0000);
    RBITXr "rbit {0}, {1}" "r1" unary(X, X, Plain, 0xdac0_0000);
    REVWr "rev {0}, {1}" "r1" unary(W, W, Plain, 0x5ac0_0800);
    REVXr "rev {0}, {1}" "r1" unary(X, X, Plain, 0xdac0_0c00);
    CLZWr "clz {0}, {1}" "r1" unary(W, W, Plain, 0x5ac0_1000);
    CLZXr "clz {0}, {1}" "r1" unary(X, X, Plain, 0xdac0_1000);

    // Products and quotients.
    MADDWrrr "madd {0}, {1}, {2}, {3}" "r1, r2, r3" accumulate(W, W, 0x1b00_0000);
    MADDXrrr "madd {0}, {1}, {2}, {3}" "r1, r2, r3" accumulate(X, X, 0x9b00_0000);
    MSUBWrrr "msub {0}, {1}, {2}, {3}" "r1, r2, r3" accumulate(W, W, 0x1b00_8000);
    MSUBXrrr "msub {0}, {1}, {2}, {3}" "r1, r2, r3" accumulate(X, X, 0x9b00_8000);
    SMADDLrrr "smaddl {0}, {1}, {2}, {3}" "r1, r2, r3" accumulate(X, W, 0x9b20_0000);
    UMADDLrrr "umaddl {0}, {1}, {2}, {3}" "r1, r2, r3" accumulate(X, W, 0x9ba0_0000);
    SMULHrr "smulh {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9b40_7c00).with(COMMUTES);
    UMULHrr "umulh {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9bc0_7c00).with(COMMUTES);
    UDIVWr "udiv {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x1ac0_0800);
    UDIVXr "udiv {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9ac0_0800);
    SDIVWr "sdiv {0}, {1}, {2}" "r1, r2" binary(W, Plain, 0x1ac0_0c00);
    SDIVXr "sdiv {0}, {1}, {2}" "r1, r2" binary(X, Plain, 0x9ac0_0c00);
    // For a product that follows an access: see `errata`.
    NOP_MADDXrrr "nop; madd {0}, {1}, {2}, {3}" "r1, r2, r3" after_nop(accumulate(X, X, 0x9b00_0000));
    NOP_MSUBXrrr "nop; msub {0}, {1}, {2}, {3}" "r1, r2, r3" after_nop(accumulate(X, X, 0x9b00_8000));
    NOP_SMADDLrrr "nop; smaddl {0}, {1}, {2}, {3}" "r1, r2, r3" after_nop(accumulate(X, W, 0x9b20_0000));
    NOP_UMADDLrrr "nop; umaddl {0}, {1}, {2}, {3}" "r1, r2, r3" after_nop(accumulate(X, W, 0x9ba0_0000));

    // Readers of the flags.
    CSELWr "csel {0}, {1}, {2}, {condition}" "r1, r2, i" select(W, 0x1a80_0000);
    CSELXr "csel {0}, {1}, {2}, {condition}" "r1, r2, i" select(X, 0x9a80_0000);
    CSINCWr "csinc {0}, {1}, {2}, {condition}" "r1, r2, i" select(W, 0x1a80_0400);
    CSINCXr "csinc {0}, {1}, {2}, {condition}" "r1, r2, i" select(X, 0x9a80_0400);
    CSINVWr "csinv {0}, {1}, {2}, {condition}" "r1, r2, i" select(W, 0x5a80_0000);
    CSINVXr "csinv {0}, {1}, {2}, {condition}" "r1, r2, i" select(X, 0xda80_0000);
    CSNEGWr "csneg {0}, {1}, {2}, {condition}" "r1, r2, i" select(W, 0x5a80_0400);
    CSNEGXr "csneg {0}, {1}, {2}, {condition}" "r1, r2, i" select(X, 0xda80_0400);
    CCMPWr "ccmp {0}, {1}, #{n2}, {condition}" "r0, r1, n2, i" conditional_compare(&[W, W], 0x7a40_0000);
    CCMPXr "ccmp {0}, {1}, #{n2}, {condition}" "r0, r1, n2, i" conditional_compare(&[X, X], 0xfa40_0000);
    CCMPWi "ccmp {0}, #{n1}, #{n2}, {condition}" "r0, n1, n2, i" conditional_compare(&[W], 0x7a40_0800);
    CCMPXi "ccmp {0}, #{n1}, #{n2}, {condition}" "r0, n1, n2, i" conditional_compare(&[X], 0xfa40_0800);

    // Control. A branch on zero or on a bit is two rows before its opposite.
    B "b {p}" "p" row(&[], &[], Jump, 0x1400_0000).with(JUMP);
    Bcc "b.{branch} {p}" "n0, p" branch(&[], BranchOnFlags, 0x5400_0000).reads_special(FLAGS);
    CBZW "cbz {0}, {p}" "r0, p" branch(&[W], BranchOnZero, 0x3400_0000);
    CBZX "cbz {0}, {p}" "r0, p" branch(&[X], BranchOnZero, 0xb400_0000);
    CBNZW "cbnz {0}, {p}" "r0, p" branch(&[W], BranchOnZero, 0x3500_0000);
    CBNZX "cbnz {0}, {p}" "r0, p" branch(&[X], BranchOnZero, 0xb500_0000);
    TBZW "tbz {0}, #{n1}, {p}" "r0, n1, p" branch(&[W], BranchOnBit, 0x3600_0000);
    TBZX "tbz {0}, #{n1}, {p}" "r0, n1, p" branch(&[X], BranchOnBit, 0xb600_0000);
    TBNZW "tbnz {0}, #{n1}, {p}" "r0, n1, p" branch(&[W], BranchOnBit, 0x3700_0000);
    TBNZX "tbnz {0}, #{n1}, {p}" "r0, n1, p" branch(&[X], BranchOnBit, 0xb700_0000);
    BR "br {0}" "r0" row(&[], &[X], Sources, 0xd61f_0000).with(TABLE_JUMP);
    BL "bl {p}" "p, implicit-def $lr, implicit $sp" row(&[], &[], Jump, 0x9400_0000).with(CALL | PLACE);
    BLR "blr {0}" "r0, implicit-def $lr, implicit $sp" row(&[], &[X], Sources, 0xd63f_0000).with(CALL);
    RET_ReallyLR "ret" "" row(&[], &[], Plain, 0xd65f_03c0).with(RETURN);
    RET "ret {0}" "r0" row(&[], &[X], Sources, 0xd65f_0000).with(RETURN);
    TCRETURNdi "b {p}" "p, 0" row(&[], &[], Jump, 0x1400_0000).with(TAIL_CALL | PLACE);
    TCRETURNri "br {0}" "r0, 0" row(&[], &[X], Sources, 0xd61f_0000).with(TAIL_CALL);
    DMB_LOADS "dmb ishld" "" row(&[], &[], Plain, 0xd503_39bf).with(EFFECTS);
    DMB_ALL "dmb ish" "" row(&[], &[], Plain, 0xd503_3bbf).with(EFFECTS);
    // The immediate is the ordering.
    CompareAndSwapW "1: ld{acquire}xr w16, [{1}]; cmp w16, {2}; b.ne 2f; st{release}xr w16, {3}, [{1}]; cbnz w16, 1b; mov w16, {2}; 2: mov {0}, w16" "r1, r2, r3, i" swap(W_COMMON, 0);
    CompareAndSwapX "1: ld{acquire}xr x16, [{1}]; cmp x16, {2}; b.ne 2f; st{release}xr w16, {3}, [{1}]; cbnz w16, 1b; mov x16, {2}; 2: mov {0}, x16" "r1, r2, r3, i" swap(X_COMMON, 1 << 31);
    BRK "brk #{i}" "i" row(&[], &[], Exception, 0xd420_0000).with(EFFECTS);
    ADJCALLSTACKDOWN "" "i, n0, implicit-def $sp, implicit $sp" CALL_BRACKET;
    ADJCALLSTACKUP "" "i, n0, implicit-def $sp, implicit $sp" CALL_BRACKET;

    // Loads and stores, each in the order of `Addressing`.
    LDRWui "ldr {0}, [{1}, #{i}]" "r1, i/4" load(W, Scaled, 0xb940_0000);
    LDURWi "ldur {0}, [{1}, #{i}]" "r1, i" load(W, Unscaled, 0xb840_0000);
    LDRWroW "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0xb860_4800), W);
    LDRWroX "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0xb860_6800), X);
    LDRXui "ldr {0}, [{1}, #{i}]" "r1, i/8" load(X, Scaled, 0xf940_0000);
    LDURXi "ldur {0}, [{1}, #{i}]" "r1, i" load(X, Unscaled, 0xf840_0000);
    LDRXroW "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0xf860_4800), W);
    LDRXroX "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0xf860_6800), X);
    LDRSui "ldr {0}, [{1}, #{i}]" "r1, i/4" load(S, Scaled, 0xbd40_0000);
    LDURSi "ldur {0}, [{1}, #{i}]" "r1, i" load(S, Unscaled, 0xbc40_0000);
    LDRSroW "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(S, Indexed, 0xbc60_4800), W);
    LDRSroX "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(S, Indexed, 0xbc60_6800), X);
    LDRDui "ldr {0}, [{1}, #{i}]" "r1, i/8" load(D, Scaled, 0xfd40_0000);
    LDURDi "ldur {0}, [{1}, #{i}]" "r1, i" load(D, Unscaled, 0xfc40_0000);
    LDRDroW "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(D, Indexed, 0xfc60_4800), W);
    LDRDroX "ldr {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(D, Indexed, 0xfc60_6800), X);
    STRWui "str {0}, [{1}, #{i}]" "r0, r1, i/4" store(W, Scaled, 0xb900_0000);
    STURWi "stur {0}, [{1}, #{i}]" "r0, r1, i" store(W, Unscaled, 0xb800_0000);
    STRWroW "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(W, Indexed, 0xb820_4800), W);
    STRWroX "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(W, Indexed, 0xb820_6800), X);
    STRXui "str {0}, [{1}, #{i}]" "r0, r1, i/8" store(X, Scaled, 0xf900_0000);
    STURXi "stur {0}, [{1}, #{i}]" "r0, r1, i" store(X, Unscaled, 0xf800_0000);
    STRXroW "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(X, Indexed, 0xf820_4800), W);
    STRXroX "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(X, Indexed, 0xf820_6800), X);
    STRSui "str {0}, [{1}, #{i}]" "r0, r1, i/4" store(S, Scaled, 0xbd00_0000);
    STURSi "stur {0}, [{1}, #{i}]" "r0, r1, i" store(S, Unscaled, 0xbc00_0000);
    STRSroW "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(S, Indexed, 0xbc20_4800), W);
    STRSroX "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(S, Indexed, 0xbc20_6800), X);
    STRDui "str {0}, [{1}, #{i}]" "r0, r1, i/8" store(D, Scaled, 0xfd00_0000);
    STURDi "stur {0}, [{1}, #{i}]" "r0, r1, i" store(D, Unscaled, 0xfc00_0000);
    STRDroW "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(D, Indexed, 0xfc20_4800), W);
    STRDroX "str {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(D, Indexed, 0xfc20_6800), X);
    LDRHHui "ldrh {0}, [{1}, #{i}]" "r1, i/2" load(W, Scaled, 0x7940_0000);
    LDURHHi "ldurh {0}, [{1}, #{i}]" "r1, i" load(W, Unscaled, 0x7840_0000);
    LDRHHroW "ldrh {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x7860_4800), W);
    LDRHHroX "ldrh {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x7860_6800), X);
    LDRSHWui "ldrsh {0}, [{1}, #{i}]" "r1, i/2" load(W, Scaled, 0x79c0_0000);
    LDURSHWi "ldursh {0}, [{1}, #{i}]" "r1, i" load(W, Unscaled, 0x78c0_0000);
    LDRSHWroW "ldrsh {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x78e0_4800), W);
    LDRSHWroX "ldrsh {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x78e0_6800), X);
    LDRSHXui "ldrsh {0}, [{1}, #{i}]" "r1, i/2" load(X, Scaled, 0x7980_0000);
    LDURSHXi "ldursh {0}, [{1}, #{i}]" "r1, i" load(X, Unscaled, 0x7880_0000);
    LDRSHXroW "ldrsh {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0x78a0_4800), W);
    LDRSHXroX "ldrsh {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0x78a0_6800), X);
    LDRSWui "ldrsw {0}, [{1}, #{i}]" "r1, i/4" load(X, Scaled, 0xb980_0000);
    LDURSWi "ldursw {0}, [{1}, #{i}]" "r1, i" load(X, Unscaled, 0xb880_0000);
    LDRSWroW "ldrsw {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0xb8a0_4800), W);
    LDRSWroX "ldrsw {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0xb8a0_6800), X);
    STRHHui "strh {0}, [{1}, #{i}]" "r0, r1, i/2" store(W, Scaled, 0x7900_0000);
    STURHHi "sturh {0}, [{1}, #{i}]" "r0, r1, i" store(W, Unscaled, 0x7800_0000);
    STRHHroW "strh {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(W, Indexed, 0x7820_4800), W);
    STRHHroX "strh {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(W, Indexed, 0x7820_6800), X);
    LDRBBui "ldrb {0}, [{1}, #{i}]" "r1, i" load(W, Scaled, 0x3940_0000);
    LDURBBi "ldurb {0}, [{1}, #{i}]" "r1, i" load(W, Unscaled, 0x3840_0000);
    LDRBBroW "ldrb {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x3860_4800), W);
    LDRBBroX "ldrb {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x3860_6800), X);
    LDRSBWui "ldrsb {0}, [{1}, #{i}]" "r1, i" load(W, Scaled, 0x39c0_0000);
    LDURSBWi "ldursb {0}, [{1}, #{i}]" "r1, i" load(W, Unscaled, 0x38c0_0000);
    LDRSBWroW "ldrsb {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x38e0_4800), W);
    LDRSBWroX "ldrsb {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(W, Indexed, 0x38e0_6800), X);
    LDRSBXui "ldrsb {0}, [{1}, #{i}]" "r1, i" load(X, Scaled, 0x3980_0000);
    LDURSBXi "ldursb {0}, [{1}, #{i}]" "r1, i" load(X, Unscaled, 0x3880_0000);
    LDRSBXroW "ldrsb {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0x38a0_4800), W);
    LDRSBXroX "ldrsb {0}, [{1}, {2}{index}]" "r1, r2, n3, i" indexed(load(X, Indexed, 0x38a0_6800), X);
    STRBBui "strb {0}, [{1}, #{i}]" "r0, r1, i" store(W, Scaled, 0x3900_0000);
    STURBBi "sturb {0}, [{1}, #{i}]" "r0, r1, i" store(W, Unscaled, 0x3800_0000);
    STRBBroW "strb {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(W, Indexed, 0x3820_4800), W);
    STRBBroX "strb {0}, [{1}, {2}{index}]" "r0, r1, r2, n3, i" indexed(store(W, Indexed, 0x3820_6800), X);

    // The accesses above that are wider than a byte, with a test of their alignment.
    LDRWchecked "{test}; b.ne {p}; ldr {0}, [{1}, #{i}]" "r1, i/4" tested(load(W, Checked, 0xb940_0000));
    LDRXchecked "{test}; b.ne {p}; ldr {0}, [{1}, #{i}]" "r1, i/8" tested(load(X, Checked, 0xf940_0000));
    LDRSchecked "{test}; b.ne {p}; ldr {0}, [{1}, #{i}]" "r1, i/4" tested(load(S, Checked, 0xbd40_0000));
    LDRDchecked "{test}; b.ne {p}; ldr {0}, [{1}, #{i}]" "r1, i/8" tested(load(D, Checked, 0xfd40_0000));
    STRWchecked "{test}; b.ne {p}; str {0}, [{1}, #{i}]" "r0, r1, i/4" tested(store(W, Checked, 0xb900_0000));
    STRXchecked "{test}; b.ne {p}; str {0}, [{1}, #{i}]" "r0, r1, i/8" tested(store(X, Checked, 0xf900_0000));
    STRSchecked "{test}; b.ne {p}; str {0}, [{1}, #{i}]" "r0, r1, i/4" tested(store(S, Checked, 0xbd00_0000));
    STRDchecked "{test}; b.ne {p}; str {0}, [{1}, #{i}]" "r0, r1, i/8" tested(store(D, Checked, 0xfd00_0000));
    LDRHHchecked "{test}; b.ne {p}; ldrh {0}, [{1}, #{i}]" "r1, i/2" tested(load(W, Checked, 0x7940_0000));
    LDRSHWchecked "{test}; b.ne {p}; ldrsh {0}, [{1}, #{i}]" "r1, i/2" tested(load(W, Checked, 0x79c0_0000));
    LDRSHXchecked "{test}; b.ne {p}; ldrsh {0}, [{1}, #{i}]" "r1, i/2" tested(load(X, Checked, 0x7980_0000));
    LDRSWchecked "{test}; b.ne {p}; ldrsw {0}, [{1}, #{i}]" "r1, i/4" tested(load(X, Checked, 0xb980_0000));
    STRHHchecked "{test}; b.ne {p}; strh {0}, [{1}, #{i}]" "r0, r1, i/2" tested(store(W, Checked, 0x7900_0000));

    // Pairs, in the order of the single accesses above.
    LDPWi "ldp {0}, {1}, [{2}, #{i}]" "r2, i/4" row(&[W, W], &[X_SP], Pair, 0x2940_0000).loads(8);
    LDPXi "ldp {0}, {1}, [{2}, #{i}]" "r2, i/8" row(&[X, X], &[X_SP], Pair, 0xa940_0000).loads(16);
    LDPSi "ldp {0}, {1}, [{2}, #{i}]" "r2, i/4" row(&[S, S], &[X_SP], Pair, 0x2d40_0000).loads(8);
    LDPDi "ldp {0}, {1}, [{2}, #{i}]" "r2, i/8" row(&[D, D], &[X_SP], Pair, 0x6d40_0000).loads(16);
    STPWi "stp {0}, {1}, [{2}, #{i}]" "r0, r1, r2, i/4" row(&[], &[W, W, X_SP], Pair, 0x2900_0000).stores(8);
    STPXi "stp {0}, {1}, [{2}, #{i}]" "r0, r1, r2, i/8" row(&[], &[X, X, X_SP], Pair, 0xa900_0000).stores(16);
    STPSi "stp {0}, {1}, [{2}, #{i}]" "r0, r1, r2, i/4" row(&[], &[S, S, X_SP], Pair, 0x2d00_0000).stores(8);
    STPDi "stp {0}, {1}, [{2}, #{i}]" "r0, r1, r2, i/8" row(&[], &[D, D, X_SP], Pair, 0x6d00_0000).stores(16);

    // Pushes and pops, each for X and then for D. The first slot is the base's new value.
    STRXpre "str {1}, [{2}, #{i}]!" "r1, r2, i" moving(&[X_SP], &[X, X_SP], 0xf800_0c00).stores(8);
    STRDpre "str {1}, [{2}, #{i}]!" "r1, r2, i" moving(&[X_SP], &[D, X_SP], 0xfc00_0c00).stores(8);
    LDRXpost "ldr {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, X], &[X_SP], 0xf840_0400).loads(8);
    LDRDpost "ldr {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, D], &[X_SP], 0xfc40_0400).loads(8);
    STPXpre "stp {1}, {2}, [{3}, #{i}]!" "r1, r2, r3, i/8" moving(&[X_SP], &[X, X, X_SP], 0xa980_0000).stores(16);
    STPDpre "stp {1}, {2}, [{3}, #{i}]!" "r1, r2, r3, i/8" moving(&[X_SP], &[D, D, X_SP], 0x6d80_0000).stores(16);
    LDPXpost "ldp {1}, {2}, [{3}], #{i}" "r3, i/8" moving(&[X_SP, X, X], &[X_SP], 0xa8c0_0000).loads(16);
    LDPDpost "ldp {1}, {2}, [{3}], #{i}" "r3, i/8" moving(&[X_SP, D, D], &[X_SP], 0x6cc0_0000).loads(16);

    // Float constants. `MOVf32imm` and `MOVf64imm` hold any bits, and become a literal or moves.
    MOVf32imm "fmov {0}, #{i}" "i" constant(S, Pseudo, 0).with(PSEUDO);
    MOVf64imm "fmov {0}, #{w}" "w" constant(D, Pseudo, 0).with(PSEUDO);
    // A literal holds its bits until they are placed, and then becomes a load from that place.
    LDRSliteral "ldr {0}, {p}" "i" constant(S, Literal, 0x1c00_0000);
    LDRDliteral "ldr {0}, {p}" "w" constant(D, Literal, 0x5c00_0000);
    LDRSl "ldr {0}, {p}" "p" constant(S, Literal, 0x1c00_0000).with(PLACE);
    LDRDl "ldr {0}, {p}" "p" constant(D, Literal, 0x5c00_0000).with(PLACE);
    FMOVS0 "fmov {0}, wzr" "" constant(S, Plain, 0x1e27_03e0);
    FMOVD0 "fmov {0}, xzr" "" constant(D, Plain, 0x9e67_03e0);
    FMOVSi "fmov {0}, {float}" "i" constant(S, SmallFloat, 0x1e20_1000);
    FMOVDi "fmov {0}, {float}" "i" constant(D, SmallFloat, 0x1e60_1000);

    // Float arithmetic, each for S and then for D.
    FADDSrr "fadd {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(S, Plain, 0x1e20_2800).with(COMMUTES);
    FADDDrr "fadd {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(D, Plain, 0x1e60_2800).with(COMMUTES);
    FSUBSrr "fsub {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(S, Plain, 0x1e20_3800);
    FSUBDrr "fsub {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(D, Plain, 0x1e60_3800);
    FMULSrr "fmul {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(S, Plain, 0x1e20_0800).with(COMMUTES);
    FMULDrr "fmul {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(D, Plain, 0x1e60_0800).with(COMMUTES);
    FDIVSrr "fdiv {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(S, Plain, 0x1e20_1800);
    FDIVDrr "fdiv {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(D, Plain, 0x1e60_1800);
    FMINSrr "fmin {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(S, Plain, 0x1e20_5800).with(COMMUTES);
    FMINDrr "fmin {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(D, Plain, 0x1e60_5800).with(COMMUTES);
    FMAXSrr "fmax {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(S, Plain, 0x1e20_4800).with(COMMUTES);
    FMAXDrr "fmax {0}, {1}, {2}" "r1, r2, implicit $fpcr" binary(D, Plain, 0x1e60_4800).with(COMMUTES);
    FMOVSr "fmov {0}, {1}" "r1" unary(S, S, Plain, 0x1e20_4000);
    FMOVDr "fmov {0}, {1}" "r1" unary(D, D, Plain, 0x1e60_4000);
    FABSSr "fabs {0}, {1}" "r1" unary(S, S, Plain, 0x1e20_c000);
    FABSDr "fabs {0}, {1}" "r1" unary(D, D, Plain, 0x1e60_c000);
    FNEGSr "fneg {0}, {1}" "r1" unary(S, S, Plain, 0x1e21_4000);
    FNEGDr "fneg {0}, {1}" "r1" unary(D, D, Plain, 0x1e61_4000);
    FSQRTSr "fsqrt {0}, {1}" "r1, implicit $fpcr" unary(S, S, Plain, 0x1e21_c000);
    FSQRTDr "fsqrt {0}, {1}" "r1, implicit $fpcr" unary(D, D, Plain, 0x1e61_c000);
    FRINTNSr "frintn {0}, {1}" "r1, implicit $fpcr" unary(S, S, Plain, 0x1e24_4000);
    FRINTNDr "frintn {0}, {1}" "r1, implicit $fpcr" unary(D, D, Plain, 0x1e64_4000);
    FRINTPSr "frintp {0}, {1}" "r1, implicit $fpcr" unary(S, S, Plain, 0x1e24_c000);
    FRINTPDr "frintp {0}, {1}" "r1, implicit $fpcr" unary(D, D, Plain, 0x1e64_c000);
    FRINTMSr "frintm {0}, {1}" "r1, implicit $fpcr" unary(S, S, Plain, 0x1e25_4000);
    FRINTMDr "frintm {0}, {1}" "r1, implicit $fpcr" unary(D, D, Plain, 0x1e65_4000);
    FRINTZSr "frintz {0}, {1}" "r1, implicit $fpcr" unary(S, S, Plain, 0x1e25_c000);
    FRINTZDr "frintz {0}, {1}" "r1, implicit $fpcr" unary(D, D, Plain, 0x1e65_c000);
    FCMPSrr "fcmp {0}, {1}" "r0, r1, implicit $fpcr" float_compare(&[S, S], 0x1e20_2000);
    FCMPDrr "fcmp {0}, {1}" "r0, r1, implicit $fpcr" float_compare(&[D, D], 0x1e60_2000);
    FCMPSri "fcmp {0}, #0.0" "r0, implicit $fpcr" float_compare(&[S], 0x1e20_2008);
    FCMPDri "fcmp {0}, #0.0" "r0, implicit $fpcr" float_compare(&[D], 0x1e60_2008);
    FCSELSrrr "fcsel {0}, {1}, {2}, {condition}" "r1, r2, i" select(S, 0x1e20_0c00);
    FCSELDrrr "fcsel {0}, {1}, {2}, {condition}" "r1, r2, i" select(D, 0x1e60_0c00);

    // Conversions, and moves between the banks.
    FCVTDSr "fcvt {0}, {1}" "r1, implicit $fpcr" unary(D, S, Plain, 0x1e22_c000);
    FCVTSDr "fcvt {0}, {1}" "r1, implicit $fpcr" unary(S, D, Plain, 0x1e62_4000);
    SCVTFUWSri "scvtf {0}, {1}" "r1, implicit $fpcr" unary(S, W, Plain, 0x1e22_0000);
    SCVTFUWDri "scvtf {0}, {1}" "r1, implicit $fpcr" unary(D, W, Plain, 0x1e62_0000);
    SCVTFUXSri "scvtf {0}, {1}" "r1, implicit $fpcr" unary(S, X, Plain, 0x9e22_0000);
    SCVTFUXDri "scvtf {0}, {1}" "r1, implicit $fpcr" unary(D, X, Plain, 0x9e62_0000);
    UCVTFUWSri "ucvtf {0}, {1}" "r1, implicit $fpcr" unary(S, W, Plain, 0x1e23_0000);
    UCVTFUWDri "ucvtf {0}, {1}" "r1, implicit $fpcr" unary(D, W, Plain, 0x1e63_0000);
    UCVTFUXSri "ucvtf {0}, {1}" "r1, implicit $fpcr" unary(S, X, Plain, 0x9e23_0000);
    UCVTFUXDri "ucvtf {0}, {1}" "r1, implicit $fpcr" unary(D, X, Plain, 0x9e63_0000);
    FCVTZSUWSr "fcvtzs {0}, {1}" "r1, implicit $fpcr" unary(W, S, Plain, 0x1e38_0000);
    FCVTZSUWDr "fcvtzs {0}, {1}" "r1, implicit $fpcr" unary(W, D, Plain, 0x1e78_0000);
    FCVTZSUXSr "fcvtzs {0}, {1}" "r1, implicit $fpcr" unary(X, S, Plain, 0x9e38_0000);
    FCVTZSUXDr "fcvtzs {0}, {1}" "r1, implicit $fpcr" unary(X, D, Plain, 0x9e78_0000);
    FCVTZUUWSr "fcvtzu {0}, {1}" "r1, implicit $fpcr" unary(W, S, Plain, 0x1e39_0000);
    FCVTZUUWDr "fcvtzu {0}, {1}" "r1, implicit $fpcr" unary(W, D, Plain, 0x1e79_0000);
    FCVTZUUXSr "fcvtzu {0}, {1}" "r1, implicit $fpcr" unary(X, S, Plain, 0x9e39_0000);
    FCVTZUUXDr "fcvtzu {0}, {1}" "r1, implicit $fpcr" unary(X, D, Plain, 0x9e79_0000);
    FMOVSWr "fmov {0}, {1}" "r1" unary(W, S, Plain, 0x1e26_0000);
    FMOVDXr "fmov {0}, {1}" "r1" unary(X, D, Plain, 0x9e66_0000);
    FMOVWSr "fmov {0}, {1}" "r1" unary(S, W, Plain, 0x1e27_0000);
    FMOVXDr "fmov {0}, {1}" "r1" unary(D, X, Plain, 0x9e67_0000);

    // A population count: the ones in each byte, then the bytes' sum with zeros above it.
    CNTv8i8 "cnt {v0}, {v1}" "r1" unary(D, D, Plain, 0x0e20_5800);
    ADDVBytes "addv {b0}, {v1}" "r1" unary(S, D, Plain, 0x0e31_b800);

    // Accesses that then step their pointers.
    LDRWpost    "ldr {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, W], &[X_SP], 0xb840_0400).loads(4);
    LDRSpost    "ldr {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, S], &[X_SP], 0xbc40_0400).loads(4);
    LDRHHpost   "ldrh {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, W], &[X_SP], 0x7840_0400).loads(2);
    LDRSHWpost  "ldrsh {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, W], &[X_SP], 0x78c0_0400).loads(2);
    LDRSHXpost  "ldrsh {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, X], &[X_SP], 0x7880_0400).loads(2);
    LDRSWpost   "ldrsw {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, X], &[X_SP], 0xb880_0400).loads(4);
    LDRBBpost   "ldrb {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, W], &[X_SP], 0x3840_0400).loads(1);
    LDRSBWpost  "ldrsb {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, W], &[X_SP], 0x38c0_0400).loads(1);
    LDRSBXpost  "ldrsb {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, X], &[X_SP], 0x3880_0400).loads(1);
    STRWpost    "str {1}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[W, X_SP], 0xb800_0400).stores(4);
    STRXpost    "str {1}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[X, X_SP], 0xf800_0400).stores(8);
    STRSpost    "str {1}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[S, X_SP], 0xbc00_0400).stores(4);
    STRDpost    "str {1}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[D, X_SP], 0xfc00_0400).stores(8);
    STRHHpost   "strh {1}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[W, X_SP], 0x7800_0400).stores(2);
    STRBBpost   "strb {1}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[W, X_SP], 0x3800_0400).stores(1);
    LDPWpost    "ldp {1}, {2}, [{3}], #{i}" "r3, i/4" moving(&[X_SP, W, W], &[X_SP], 0x28c0_0000).loads(8);
    LDPSpost    "ldp {1}, {2}, [{3}], #{i}" "r3, i/4" moving(&[X_SP, S, S], &[X_SP], 0x2cc0_0000).loads(8);
    STPWpost    "stp {1}, {2}, [{3}], #{i}" "r1, r2, r3, i/4" moving(&[X_SP], &[W, W, X_SP], 0x2880_0000).stores(8);
    STPXpost    "stp {1}, {2}, [{3}], #{i}" "r1, r2, r3, i/8" moving(&[X_SP], &[X, X, X_SP], 0xa880_0000).stores(16);
    STPSpost    "stp {1}, {2}, [{3}], #{i}" "r1, r2, r3, i/4" moving(&[X_SP], &[S, S, X_SP], 0x2c80_0000).stores(8);
    STPDpost    "stp {1}, {2}, [{3}], #{i}" "r1, r2, r3, i/8" moving(&[X_SP], &[D, D, X_SP], 0x6c80_0000).stores(16);

    // Vectors. The immediate says which lanes, and which variant: see `Shape`.
    ANDv "and {0B}, {1B}, {2B}" "r1, r2" lanes(2, Plain, 0x4e20_1c00);
    BICv "bic {0B}, {1B}, {2B}" "r1, r2" lanes(2, Plain, 0x4e60_1c00);
    ORRv "orr {0B}, {1B}, {2B}" "r1, r2" lanes(2, Plain, 0x4ea0_1c00);
    ORNv "orn {0B}, {1B}, {2B}" "r1, r2" lanes(2, Plain, 0x4ee0_1c00);
    EORv "eor {0B}, {1B}, {2B}" "r1, r2" lanes(2, Plain, 0x6e20_1c00);
    NOTv "mvn {0B}, {1B}" "r1" lanes(1, Plain, 0x6e20_5800);
    BSLv "bsl {0B}, {2B}, {3B}" "r1, r2, r3" tied_lanes(3, Plain, 0x6e60_1c00);
    CNTv "cnt {0B}, {1B}" "r1" lanes(1, Plain, 0x4e20_5800);
    TBLv "tbl {0B}, {1L}, {2B}" "r1, r2" lanes(2, Plain, 0x4e00_0000);
    TBXv "tbx {0B}, {2L}, {3B}" "r1, r2, r3" tied_lanes(3, Plain, 0x4e00_1000);
    EXTv "ext {0B}, {1B}, {2B}, #{k}" "r1, r2, i" lanes(2, ByteCount, 0x6e00_0000);
    ADDv "add {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e20_8400);
    SUBv "sub {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x6e20_8400);
    ADDPv "addp {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e20_bc00);
    CMEQv "cmeq {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x6e20_8c00);
    CMGTv "cmgt {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e20_3400);
    CMGEv "cmge {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e20_3c00);
    CMHIv "cmhi {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x6e20_3400);
    CMHSv "cmhs {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x6e20_3c00);
    UZP1v "uzp1 {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e00_1800);
    UZP2v "uzp2 {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e00_5800);
    ZIP1v "zip1 {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e00_3800);
    ZIP2v "zip2 {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e00_7800);
    TRN1v "trn1 {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e00_2800);
    TRN2v "trn2 {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyLanes, 0x4e00_6800);
    NEGv "neg {0T}, {1T}" "r1, i" lanes(1, AnyLanes, 0x6e20_b800);
    ABSv "abs {0T}, {1T}" "r1, i" lanes(1, AnyLanes, 0x4e20_b800);
    CMEQzv "cmeq {0T}, {1T}, #0" "r1, i" lanes(1, AnyLanes, 0x4e20_9800);
    CMLTzv "cmlt {0T}, {1T}, #0" "r1, i" lanes(1, AnyLanes, 0x4e20_a800);
    MULv "mul {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, ShortLanes, 0x4e20_9c00);
    MLAv "mla {0T}, {2T}, {3T}" "r1, r2, r3, i" tied_lanes(3, ShortLanes, 0x4e20_9400);
    MLSv "mls {0T}, {2T}, {3T}" "r1, r2, r3, i" tied_lanes(3, ShortLanes, 0x6e20_9400);
    REV64v "rev64 {0T}, {1T}" "r1, i" lanes(1, ShortLanes, 0x4e20_0800);
    REV32v16i8 "rev32 {0B}, {1B}" "r1" lanes(1, Plain, 0x6e20_0800);
    REV32v8i16 "rev32 {0V}.8h, {1V}.8h" "r1" lanes(1, Plain, 0x6e60_0800);
    REV16v16i8 "rev16 {0B}, {1B}" "r1" lanes(1, Plain, 0x4e20_1800);
    SQRDMULHv8i16 "sqrdmulh {0V}.8h, {1V}.8h, {2V}.8h" "r1, r2" lanes(2, Plain, 0x6e60_b400);
    MINv "{s}min {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, EitherSign, 0x4e20_6c00);
    MAXv "{s}max {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, EitherSign, 0x4e20_6400);
    ABDv "{s}abd {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, EitherSign, 0x4e20_7400);
    QADDv "{s}qadd {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, EitherSign, 0x4e20_0c00);
    QSUBv "{s}qsub {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, EitherSign, 0x4e20_2c00);
    RHADDv "{s}rhadd {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, EitherSign, 0x4e20_1400);
    ABAv "{s}aba {0T}, {2T}, {3T}" "r1, r2, r3, i" tied_lanes(3, EitherSign, 0x4e20_7c00);
    SHLregv "{s}shl {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, AnyEitherSign, 0x4e20_4400);
    ADDLPv "{s}addlp {0W}, {1T}" "r1, i" lanes(1, EitherSign, 0x4e20_2800);
    ADALPv "{s}adalp {0W}, {2T}" "r1, r2, i" tied_lanes(2, EitherSign, 0x4e20_6800);
    ADDLVv "{s}addlv {0w}, {1T}" "r1, i" lanes(1, EitherSign, 0x4e30_3800);
    ADDVv4i32 "addv {0S}, {1V}.4s" "r1" lanes(1, Plain, 0x4eb1_b800);
    UMAXVv4i32 "umaxv {0S}, {1V}.4s" "r1" lanes(1, Plain, 0x6eb0_a800);
    ADDLv "{s}addl{two} {0W}, {1H}, {2H}" "r1, r2, i" lanes(2, Long, 0x0e20_0000);
    SUBLv "{s}subl{two} {0W}, {1H}, {2H}" "r1, r2, i" lanes(2, Long, 0x0e20_2000);
    MULLv "{s}mull{two} {0W}, {1H}, {2H}" "r1, r2, i" lanes(2, Long, 0x0e20_c000);
    ABDLv "{s}abdl{two} {0W}, {1H}, {2H}" "r1, r2, i" lanes(2, Long, 0x0e20_7000);
    ADDWv "{s}addw{two} {0W}, {1W}, {2H}" "r1, r2, i" lanes(2, Long, 0x0e20_1000);
    SUBWv "{s}subw{two} {0W}, {1W}, {2H}" "r1, r2, i" lanes(2, Long, 0x0e20_3000);
    MLALv "{s}mlal{two} {0W}, {2H}, {3H}" "r1, r2, r3, i" tied_lanes(3, Long, 0x0e20_8000);
    MLSLv "{s}mlsl{two} {0W}, {2H}, {3H}" "r1, r2, r3, i" tied_lanes(3, Long, 0x0e20_a000);
    ABALv "{s}abal{two} {0W}, {2H}, {3H}" "r1, r2, r3, i" tied_lanes(3, Long, 0x0e20_5000);
    SHLLv "{s}shll{two} {0W}, {1H}, #{k}" "r1, i" lanes(1, LongLeft, 0x0f00_a400);
    SHLv "shl {0T}, {1T}, #{k}" "r1, i" lanes(1, Left, 0x4f00_5400);
    SHRv "{s}shr {0T}, {1T}, #{k}" "r1, i" lanes(1, Right, 0x4f00_0400);
    SRAv "{s}sra {0T}, {2T}, #{k}" "r1, r2, i" tied_lanes(2, Right, 0x4f00_1400);

    // Each of these narrows into the low half, and the next into the high half.
    SQXTNv "sqxtn {0H}, {1W}" "r1, i" lanes(1, ShortLanes, 0x0e21_4800);
    SQXTN2v "sqxtn2 {0T}, {2W}" "r1, r2, i" tied_lanes(2, ShortLanes, 0x4e21_4800);
    SQXTUNv "sqxtun {0H}, {1W}" "r1, i" lanes(1, ShortLanes, 0x2e21_2800);
    SQXTUN2v "sqxtun2 {0T}, {2W}" "r1, r2, i" tied_lanes(2, ShortLanes, 0x6e21_2800);
    UQXTNv "uqxtn {0H}, {1W}" "r1, i" lanes(1, ShortLanes, 0x2e21_4800);

    // Vectors of floats.
    FADDv "fadd {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x4e20_d400);
    FSUBv "fsub {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x4ea0_d400);
    FMULv "fmul {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x6e20_dc00);
    FDIVv "fdiv {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x6e20_fc00);
    FMINv "fmin {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x4ea0_f400);
    FMAXv "fmax {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x4e20_f400);
    FCMEQv "fcmeq {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x4e20_e400);
    FCMGTv "fcmgt {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x6ea0_e400);
    FCMGEv "fcmge {0T}, {1T}, {2T}" "r1, r2, i" lanes(2, FloatLanes, 0x6e20_e400);
    FNEGv "fneg {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x6ea0_f800);
    FABSv "fabs {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x4ea0_f800);
    FSQRTv "fsqrt {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x6ea1_f800);
    FRINTPv "frintp {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x4ea1_8800);
    FRINTMv "frintm {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x4e21_9800);
    FRINTZv "frintz {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x4ea1_9800);
    FRINTNv "frintn {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x4e21_8800);
    SCVTFv "scvtf {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x4e21_d800);
    UCVTFv "ucvtf {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x6e21_d800);
    FCVTZSv "fcvtzs {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x4ea1_b800);
    FCVTZUv "fcvtzu {0T}, {1T}" "r1, i" lanes(1, FloatLanes, 0x6ea1_b800);
    FCVTLv "fcvtl {0V}.2d, {1V}.2s" "r1" lanes(1, Plain, 0x0e61_7800);
    FCVTNv "fcvtn {0V}.2s, {1V}.2d" "r1" lanes(1, Plain, 0x0e61_6800);

    // Constants, and lanes to and from other registers: those of W, X, S and D stand in that order.
    MOVv128imm "dup {0V}.2d, #{w}" "w" constant(Q, Pseudo, 0).with(PSEUDO);
    MOVIv16b "movi {0B}, #{i}" "i" constant(Q, Byte, 0x4f00_e400);
    MOVIv2d "movi {0V}.2d, {bytes}" "i" constant(Q, Byte, 0x6f00_e400);
    DUPw "dup {0T}, {1}" "r1, i" unary(Q, W, ShortSplat, 0x4e00_0c00);
    DUPx "dup {0V}.2d, {1}" "r1" unary(Q, X, Plain, 0x4e08_0c00);
    DUPs "dup {0V}.4s, {1V}.s[0]" "r1" unary(Q, S, Plain, 0x4e04_0400);
    DUPd "dup {0V}.2d, {1V}.d[0]" "r1" unary(Q, D, Plain, 0x4e08_0400);
    DUPv "dup {0T}, {1E}" "r1, i" lanes(1, Lane, 0x4e00_0400);
    INSw "mov {0E}, {2}" "r1, r2, i" row(&[Q], &[Q, W], ShortLane, 0x4e00_1c00).with(TIED);
    INSx "mov {0E}, {2}" "r1, r2, i" row(&[Q], &[Q, X], DoubleLane, 0x4e00_1c00).with(TIED);
    INSs "mov {0E}, {2V}.s[0]" "r1, r2, i" row(&[Q], &[Q, S], WordLane, 0x6e00_0400).with(TIED);
    INSd "mov {0E}, {2V}.d[0]" "r1, r2, i" row(&[Q], &[Q, D], DoubleLane, 0x6e00_0400).with(TIED);
    INSv "mov {0E}, {2F}" "r1, r2, i" tied_lanes(2, TwoLanes, 0x6e00_0400);
    UMOVw "umov {0}, {1E}" "r1, i" unary(W, Q, ShortLane, 0x0e00_3c00);
    UMOVx "umov {0}, {1E}" "r1, i" unary(X, Q, DoubleLane, 0x4e00_3c00);
    UMOVs "mov {0}, {1E}" "r1, i" unary(S, Q, WordLane, 0x5e00_0400);
    UMOVd "mov {0}, {1E}" "r1, i" unary(D, Q, DoubleLane, 0x5e00_0400);
    SMOVw "smov {0}, {1E}" "r1, i" unary(W, Q, NarrowLane, 0x0e00_2c00);
    FMOVwv "fmov {0S}, {1}" "r1" unary(Q, W, Plain, 0x1e27_0000);
    FMOVxv "fmov {0D}, {1}" "r1" unary(Q, X, Plain, 0x9e67_0000);
    FMOVsv "fmov {0S}, {1}" "r1" unary(Q, S, Plain, 0x1e20_4000);
    FMOVdv "fmov {0D}, {1}" "r1" unary(Q, D, Plain, 0x1e60_4000);

    // Accesses to vectors. One to a word has zeros above it, and `ld1` and `st1` need only a lane's alignment.
    LDRQui "ldr {0}, [{1}, #{i}]" "r1, i/16" load(Q, Scaled, 0x3dc0_0000).loads(16);
    LDURQi "ldur {0}, [{1}, #{i}]" "r1, i" load(Q, Unscaled, 0x3cc0_0000).loads(16);
    LDRSvui "ldr {0S}, [{1}, #{i}]" "r1, i/4" load(Q, Scaled, 0xbd40_0000).loads(4);
    LDURSvi "ldur {0S}, [{1}, #{i}]" "r1, i" load(Q, Unscaled, 0xbc40_0000).loads(4);
    STRQui "str {0}, [{1}, #{i}]" "r0, r1, i/16" store(Q, Scaled, 0x3d80_0000).stores(16);
    STURQi "stur {0}, [{1}, #{i}]" "r0, r1, i" store(Q, Unscaled, 0x3c80_0000).stores(16);
    STRSvui "str {0S}, [{1}, #{i}]" "r0, r1, i/4" store(Q, Scaled, 0xbd00_0000).stores(4);
    STURSvi "stur {0S}, [{1}, #{i}]" "r0, r1, i" store(Q, Unscaled, 0xbc00_0000).stores(4);
    LD1Onev16b "ld1 {0L}, [{1}]" "r1" load(Q, Plain, 0x4c40_7000).loads(16);
    LD1Onev8b "ld1 {0l}, [{1}]" "r1" load(Q, Plain, 0x0c40_7000).loads(8);
    ST1Onev16b "st1 {0L}, [{1}]" "r0, r1" store(Q, Plain, 0x4c00_7000).stores(16);
    ST1Onev8b "st1 {0l}, [{1}]" "r0, r1" store(Q, Plain, 0x0c00_7000).stores(8);
    LD1Rv "ld1r {0R}, [{1}]" "r1, i" load(Q, LoadedLanes, 0x4d40_c000).loads(0);
    LD1lane "ld1 {0I}, [{2}]" "r1, r2, i" row(&[Q], &[Q, X_SP], AccessedLane, 0x0d40_0000).with(TIED).loads(0);
    ST1lane "st1 {0I}, [{1}]" "r0, r1, i" store(Q, AccessedLane, 0x0d00_0000).stores(0);

    // The same, stepping their pointers.
    LDRQpost "ldr {1}, [{2}], #{i}" "r2, i" moving(&[X_SP, Q], &[X_SP], 0x3cc0_0400).loads(16);
    LDRSvpost "ldr {1S}, [{2}], #{i}" "r2, i" moving(&[X_SP, Q], &[X_SP], 0xbc40_0400).loads(4);
    STRQpost "str {1}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[Q, X_SP], 0x3c80_0400).stores(16);
    STRSvpost "str {1S}, [{2}], #{i}" "r1, r2, i" moving(&[X_SP], &[Q, X_SP], 0xbc00_0400).stores(4);
    LD1Onev16bpost "ld1 {1L}, [{2}], #{i}" "r2, i" past(moving(&[X_SP, Q], &[X_SP], 0x4cdf_7000)).loads(16);
    LD1Onev8bpost "ld1 {1l}, [{2}], #{i}" "r2, i" past(moving(&[X_SP, Q], &[X_SP], 0x0cdf_7000)).loads(8);
    ST1Onev16bpost "st1 {1L}, [{2}], #{i}" "r1, r2, i" past(moving(&[X_SP], &[Q, X_SP], 0x4c9f_7000)).stores(16);
    ST1Onev8bpost "st1 {1l}, [{2}], #{i}" "r1, r2, i" past(moving(&[X_SP], &[Q, X_SP], 0x0c9f_7000)).stores(8);
}
