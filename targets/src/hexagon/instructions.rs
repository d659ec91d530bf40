//! The instruction table: name, assembly, MIR operands, [bit diagram](super::layout) and row.
//!
//! In assembly, `{#}` is an immediate that an extender can widen.

use super::forms::{FLOAT, HEAVY, IF, IF_NEW, IF_NOT, IF_NOT_NEW};
use super::layout::{Layout, with_bits};
use super::registers::special::*;
use super::registers::{PAIR as D, PREDICATE as P, WORD as R};
use thimble_core::arena::at;
use thimble_core::ir::flag::*;
use thimble_core::ir::{ClassId, Opcode, Row, generic};

const fn gives(result: ClassId, uses: &[ClassId]) -> Row {
    Row::new(&[result], uses)
}

const fn takes(uses: &[ClassId]) -> Row {
    Row::new(&[], uses)
}

const fn tied(result: ClassId, uses: &[ClassId]) -> Row {
    gives(result, uses).with(TIED)
}

const fn saturating(row: Row) -> Row {
    row.writes_special(OVERFLOW)
}

const fn float(row: Row) -> Row {
    Row { format: FLOAT, ..row.reads_special(STATUS) }
}

const fn heavy(row: Row) -> Row {
    Row { format: row.format | HEAVY, ..row }
}

/// Adds a predicate as the last use.
const fn when(condition: u8, mut row: Row) -> Row {
    row.classes[row.registers as usize] = P;
    Row { format: condition, registers: row.registers + 1, ..row }
}

/// Slot 0 must stay the register that another instruction of the packet writes.
const fn new_value(row: Row) -> Row {
    row.with(CONSTRAINED_USES)
}

/// Its last definition and its first use are one register.
const fn stepping(row: Row) -> Row {
    row.with(CONSTRAINED_DEFS | CONSTRAINED_USES)
}

const fn branch(row: Row, flags: u16) -> Row {
    row.with(flags).writes_special(PC)
}

const fn loop_setup(row: Row) -> Row {
    row.with(PLACE | EFFECTS).writes_special(LOOP_COUNT | LOOP_START | STATUS)
}

/// Its result must overlap neither of the two values.
const fn swap(class: ClassId) -> Row {
    gives(class, &[R, class, class]).with(EFFECTS | CONSTRAINED_DEFS | CONSTRAINED_USES)
}

const BRANCH: Row = branch(takes(&[]), CONDITIONAL_JUMP);

/// A row's layout. Generic rows have an empty one.
#[inline(always)]
pub fn layout(opcode: Opcode) -> &'static Layout {
    LAYOUTS.get(opcode.index().wrapping_sub(generic::COUNT)).unwrap_or(&Layout::EMPTY)
}

#[inline(always)]
pub fn row(opcode: Opcode) -> &'static Row {
    at(&ROWS, opcode.index())
}

macro_rules! table {
    ($($name:ident $(as $alias:literal)? $assembly:literal $operands:literal $diagram:literal $row:expr;)*) => {
        thimble_core::instructions! {
            #![only_for_o2_from = L2_loadrb_pi]
            #![only_for_vectors_from = A2_vaddub]
            $($name $(as $alias)? $assembly $operands with_bits($row, $diagram);)* }
        const ALL_LAYOUTS: &[Layout] = &[$(Layout::new($diagram, with_bits($row, $diagram))),*];
        static LAYOUTS: [Layout; LINKED_ROWS - generic::COUNT] = *ALL_LAYOUTS.first_chunk().unwrap();
    };
}

table! {
    // Any slot.
    A2_nop "nop" "" "0111111100000000..00000000000000" takes(&[]);
    A2_tfr "{0} = {1}" "r1" "01110000011bbbbb..000000000aaaaa" gives(R, &[R]);
    A2_tfrsi "{0} = {#}" "i" "01111000SS0SSSSS..SSSSSSSSSaaaaa" gives(R, &[]).with(REMATERIALISABLE);
    A2_add "{0} = add({1},{2})" "r1, r2" "11110011000bbbbb..0ccccc000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A2_addi "{0} = add({1},{#})" "r1, i" "1011SSSSSSSbbbbb..SSSSSSSSSaaaaa" gives(R, &[R]);
    A2_sub "{0} = sub({1},{2})" "r1, r2" "11110011001ccccc..0bbbbb000aaaaa" gives(R, &[R, R]);
    A2_subri "{0} = sub({#},{1})" "i, r1" "0111011001Sbbbbb..SSSSSSSSSaaaaa" gives(R, &[R]);
    A2_and "{0} = and({1},{2})" "r1, r2" "11110001000bbbbb..0ccccc000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A2_andir "{0} = and({1},{#})" "r1, i" "0111011000Sbbbbb..SSSSSSSSSaaaaa" gives(R, &[R]);
    A4_andn "{0} = and({1},~{2})" "r1, r2" "11110001100ccccc..0bbbbb000aaaaa" gives(R, &[R, R]);
    A2_or "{0} = or({1},{2})" "r1, r2" "11110001001bbbbb..0ccccc000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A2_orir "{0} = or({1},{#})" "r1, i" "0111011010Sbbbbb..SSSSSSSSSaaaaa" gives(R, &[R]);
    A4_orn "{0} = or({1},~{2})" "r1, r2" "11110001101ccccc..0bbbbb000aaaaa" gives(R, &[R, R]);
    A2_xor "{0} = xor({1},{2})" "r1, r2" "11110001011bbbbb..0ccccc000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A2_sxtb "{0} = sxtb({1})" "r1" "01110000101bbbbb..000000000aaaaa" gives(R, &[R]);
    A2_sxth "{0} = sxth({1})" "r1" "01110000111bbbbb..000000000aaaaa" gives(R, &[R]);
    A2_zxtb "{0} = zxtb({1})" "r1" "01110110000bbbbb..011111111aaaaa" gives(R, &[R]);
    A2_zxth "{0} = zxth({1})" "r1" "01110000110bbbbb..000000000aaaaa" gives(R, &[R]);
    A2_aslh "{0} = aslh({1})" "r1" "01110000000bbbbb..000000000aaaaa" gives(R, &[R]);
    A2_asrh "{0} = asrh({1})" "r1" "01110000001bbbbb..000000000aaaaa" gives(R, &[R]);
    A2_addsat "{0} = add({1},{2}):sat" "r1, r2" "11110110010bbbbb..0ccccc000aaaaa" saturating(gives(R, &[R, R]));
    A2_subsat "{0} = sub({1},{2}):sat" "r1, r2" "11110110110ccccc..0bbbbb000aaaaa" saturating(gives(R, &[R, R]));
    A2_combinew "{0} = combine({1},{2})" "r1, r2" "11110101000bbbbb..0ccccc000aaaaa" gives(D, &[R, R]);
    A2_combineii "{0} = combine({#},#{n1})" "i, n1" "011111000BBBBBBB..BSSSSSSSSaaaaa" gives(D, &[]).with(REMATERIALISABLE);
    A4_combineii "{0} = combine(#{n1},{#})" "n1, i" "01111100100UUUUU..UBBBBBBBBaaaaa" gives(D, &[]).with(REMATERIALISABLE);
    A4_combineir "{0} = combine({#},{1})" "i, r1" "01110011001bbbbb..1SSSSSSSSaaaaa" gives(D, &[R]);
    A4_combineri "{0} = combine({1},{#})" "r1, i" "01110011000bbbbb..1SSSSSSSSaaaaa" gives(D, &[R]);
    C2_mux "{0} = mux({1},{2},{3})" "r1, r2, r3" "11110100000ccccc..0ddddd0bbaaaaa" gives(R, &[P, R, R]);
    C2_muxir "{0} = mux({1},{2},{#})" "r1, r2, i" "011100110bbccccc..0SSSSSSSSaaaaa" gives(R, &[P, R]);
    C2_muxri "{0} = mux({1},{#},{2})" "r1, i, r2" "011100111bbccccc..0SSSSSSSSaaaaa" gives(R, &[P, R]);
    C2_muxii "{0} = mux({1},{#},#{n2})" "r1, i, n2" "0111101bbCCCCCCC..CSSSSSSSSaaaaa" gives(R, &[P]);
    A4_rcmpeq "{0} = cmp.eq({1},{2})" "r1, r2" "11110011010bbbbb..0ccccc000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A4_rcmpneq "{0} = !cmp.eq({1},{2})" "r1, r2" "11110011011bbbbb..0ccccc000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A4_rcmpeqi "{0} = cmp.eq({1},{#})" "r1, i" "01110011010bbbbb..1SSSSSSSSaaaaa" gives(R, &[R]);
    A4_rcmpneqi "{0} = !cmp.eq({1},{#})" "r1, i" "01110011011bbbbb..1SSSSSSSSaaaaa" gives(R, &[R]);
    C2_cmpeq "{0} = cmp.eq({1},{2})" "r1, r2" "11110010000bbbbb..0ccccc000000aa" gives(P, &[R, R]).with(COMMUTES);
    C2_cmpgt "{0} = cmp.gt({1},{2})" "r1, r2" "11110010010bbbbb..0ccccc000000aa" gives(P, &[R, R]);
    C2_cmpgtu "{0} = cmp.gtu({1},{2})" "r1, r2" "11110010011bbbbb..0ccccc000000aa" gives(P, &[R, R]);
    C2_cmpeqi "{0} = cmp.eq({1},{#})" "r1, i" "0111010100Sbbbbb..SSSSSSSSS000aa" gives(P, &[R]);
    C2_cmpgti "{0} = cmp.gt({1},{#})" "r1, i" "0111010101Sbbbbb..SSSSSSSSS000aa" gives(P, &[R]);
    C2_cmpgtui "{0} = cmp.gtu({1},{#})" "r1, i" "01110101100bbbbb..UUUUUUUUU000aa" gives(P, &[R]);
    C4_cmpneq "{0} = !cmp.eq({1},{2})" "r1, r2" "11110010000bbbbb..0ccccc000100aa" gives(P, &[R, R]).with(COMMUTES);
    C4_cmplte "{0} = !cmp.gt({1},{2})" "r1, r2" "11110010010bbbbb..0ccccc000100aa" gives(P, &[R, R]);
    C4_cmplteu "{0} = !cmp.gtu({1},{2})" "r1, r2" "11110010011bbbbb..0ccccc000100aa" gives(P, &[R, R]);
    C4_cmpneqi "{0} = !cmp.eq({1},{#})" "r1, i" "0111010100Sbbbbb..SSSSSSSSS100aa" gives(P, &[R]);
    C4_cmpltei "{0} = !cmp.gt({1},{#})" "r1, i" "0111010101Sbbbbb..SSSSSSSSS100aa" gives(P, &[R]);
    C4_cmplteui "{0} = !cmp.gtu({1},{#})" "r1, i" "01110101100bbbbb..UUUUUUUUU100aa" gives(P, &[R]);

    // Predicated rows come in fours: if true, if false, and the same on a new predicate.
    A2_paddit "if ({2}) {0} = add({1},{#})" "r2, r1, i" "011101000ccbbbbb..0SSSSSSSSaaaaa" when(IF, gives(R, &[R]));
    A2_paddif "if (!{2}) {0} = add({1},{#})" "r2, r1, i" "011101001ccbbbbb..0SSSSSSSSaaaaa" when(IF_NOT, gives(R, &[R]));
    A2_padditnew "if ({2}.new) {0} = add({1},{#})" "r2, r1, i" "011101000ccbbbbb..1SSSSSSSSaaaaa" when(IF_NEW, gives(R, &[R]));
    A2_paddifnew "if (!{2}.new) {0} = add({1},{#})" "r2, r1, i" "011101001ccbbbbb..1SSSSSSSSaaaaa" when(IF_NOT_NEW, gives(R, &[R]));
    C2_cmoveit "if ({1}) {0} = {#}" "r1, i" "011111100bb0SSSS..0SSSSSSSSaaaaa" when(IF, gives(R, &[]));
    C2_cmoveif "if (!{1}) {0} = {#}" "r1, i" "011111101bb0SSSS..0SSSSSSSSaaaaa" when(IF_NOT, gives(R, &[]));
    C2_cmovenewit "if ({1}.new) {0} = {#}" "r1, i" "011111100bb0SSSS..1SSSSSSSSaaaaa" when(IF_NEW, gives(R, &[]));
    C2_cmovenewif "if (!{1}.new) {0} = {#}" "r1, i" "011111101bb0SSSS..1SSSSSSSSaaaaa" when(IF_NOT_NEW, gives(R, &[]));

    // Shifts and bit fields.
    S2_asl_i_r "{0} = asl({1},#{i})" "r1, i" "10001100000bbbbb..0uuuuu010aaaaa" gives(R, &[R]);
    S2_lsr_i_r "{0} = lsr({1},#{i})" "r1, i" "10001100000bbbbb..0uuuuu001aaaaa" gives(R, &[R]);
    S2_asr_i_r "{0} = asr({1},#{i})" "r1, i" "10001100000bbbbb..0uuuuu000aaaaa" gives(R, &[R]);
    S6_rol_i_r "{0} = rol({1},#{i})" "r1, i" "10001100000bbbbb..0uuuuu011aaaaa" gives(R, &[R]);
    S2_asl_r_r "{0} = asl({1},{2})" "r1, r2" "11000110010bbbbb..0ccccc100aaaaa" gives(R, &[R, R]);
    S2_lsr_r_r "{0} = lsr({1},{2})" "r1, r2" "11000110010bbbbb..0ccccc010aaaaa" gives(R, &[R, R]);
    S2_asr_r_r "{0} = asr({1},{2})" "r1, r2" "11000110010bbbbb..0ccccc000aaaaa" gives(R, &[R, R]);
    S2_asl_i_p "{0} = asl({1},#{i})" "r1, i" "10000000000bbbbb..uuuuuu010aaaaa" gives(D, &[D]);
    S2_lsr_i_p "{0} = lsr({1},#{i})" "r1, i" "10000000000bbbbb..uuuuuu001aaaaa" gives(D, &[D]);
    S2_asr_i_p "{0} = asr({1},#{i})" "r1, i" "10000000000bbbbb..uuuuuu000aaaaa" gives(D, &[D]);
    S6_rol_i_p "{0} = rol({1},#{i})" "r1, i" "10000000000bbbbb..uuuuuu011aaaaa" gives(D, &[D]);
    S2_asl_r_p "{0} = asl({1},{2})" "r1, r2" "11000011100bbbbb..0ccccc100aaaaa" gives(D, &[D, R]);
    S2_lsr_r_p "{0} = lsr({1},{2})" "r1, r2" "11000011100bbbbb..0ccccc010aaaaa" gives(D, &[D, R]);
    S2_asr_r_p "{0} = asr({1},{2})" "r1, r2" "11000011100bbbbb..0ccccc000aaaaa" gives(D, &[D, R]);
    S2_asl_i_r_acc "{0} += asl({2},#{i})" "r1, r2, i" "10001110000ccccc..0uuuuu110aaaaa" heavy(tied(R, &[R, R]));
    S2_lsr_i_r_acc "{0} += lsr({2},#{i})" "r1, r2, i" "10001110000ccccc..0uuuuu101aaaaa" heavy(tied(R, &[R, R]));
    S6_rol_i_r_acc "{0} += rol({2},#{i})" "r1, r2, i" "10001110000ccccc..0uuuuu111aaaaa" heavy(tied(R, &[R, R]));
    S2_asl_i_r_or "{0} |= asl({2},#{i})" "r1, r2, i" "10001110010ccccc..0uuuuu110aaaaa" heavy(tied(R, &[R, R]));
    S2_lsr_i_r_or "{0} |= lsr({2},#{i})" "r1, r2, i" "10001110010ccccc..0uuuuu101aaaaa" heavy(tied(R, &[R, R]));
    S6_rol_i_r_or "{0} |= rol({2},#{i})" "r1, r2, i" "10001110010ccccc..0uuuuu111aaaaa" heavy(tied(R, &[R, R]));
    S2_asl_i_r_xacc "{0} ^= asl({2},#{i})" "r1, r2, i" "10001110100ccccc..0uuuuu010aaaaa" heavy(tied(R, &[R, R]));
    S2_lsr_i_r_xacc "{0} ^= lsr({2},#{i})" "r1, r2, i" "10001110100ccccc..0uuuuu001aaaaa" heavy(tied(R, &[R, R]));
    S6_rol_i_r_xacc "{0} ^= rol({2},#{i})" "r1, r2, i" "10001110100ccccc..0uuuuu011aaaaa" heavy(tied(R, &[R, R]));
    S2_asl_i_p_xacc "{0} ^= asl({2},#{i})" "r1, r2, i" "10000010100ccccc..uuuuuu010aaaaa" heavy(tied(D, &[D, D]));
    S2_lsr_i_p_xacc "{0} ^= lsr({2},#{i})" "r1, r2, i" "10000010100ccccc..uuuuuu001aaaaa" heavy(tied(D, &[D, D]));
    S6_rol_i_p_xacc "{0} ^= rol({2},#{i})" "r1, r2, i" "10000010100ccccc..uuuuuu011aaaaa" heavy(tied(D, &[D, D]));
    S2_addasl_rrri "{0} = addasl({1},{2},#{i})" "r1, r2, i" "11000100000ccccc..0bbbbbuuuaaaaa" heavy(gives(R, &[R, R]));
    S2_extractu "{0} = extractu({1},#{i},#{n2})" "r1, i, n2" "100011010ccbbbbb..0uuuuucccaaaaa" heavy(gives(R, &[R]));
    S2_setbit_i "{0} = setbit({1},#{i})" "r1, i" "10001100110bbbbb..0uuuuu000aaaaa" gives(R, &[R]);
    S2_clrbit_i "{0} = clrbit({1},#{i})" "r1, i" "10001100110bbbbb..0uuuuu001aaaaa" gives(R, &[R]);
    S2_togglebit_i "{0} = togglebit({1},#{i})" "r1, i" "10001100110bbbbb..0uuuuu010aaaaa" gives(R, &[R]);
    S2_tstbit_i "{0} = tstbit({1},#{i})" "r1, i" "10000101000bbbbb..0uuuuu000000aa" gives(P, &[R]);
    C2_bitsclri "{0} = bitsclr({1},#{i})" "r1, i" "10000101100bbbbb..uuuuuu000000aa" gives(P, &[R]);
    C2_bitsclr "{0} = bitsclr({1},{2})" "r1, r2" "11000111100bbbbb..0ccccc000000aa" gives(P, &[R, R]);
    S2_cl0 "{0} = cl0({1})" "r1" "10001100000bbbbb..000000101aaaaa" heavy(gives(R, &[R]));
    S2_ct0 "{0} = ct0({1})" "r1" "10001100010bbbbb..000000100aaaaa" heavy(gives(R, &[R]));
    S2_cl0p "{0} = cl0({1})" "r1" "10001000010bbbbb..000000010aaaaa" heavy(gives(R, &[D]));
    S2_ct0p "{0} = ct0({1})" "r1" "10001000111bbbbb..000000010aaaaa" heavy(gives(R, &[D]));
    S5_popcountp "{0} = popcount({1})" "r1" "10001000011bbbbb..000000011aaaaa" heavy(gives(R, &[D]));
    A2_swiz "{0} = swiz({1})" "r1" "10001100100bbbbb..000000111aaaaa" gives(R, &[R]);

    // Wider arithmetic.
    A2_abs "{0} = abs({1})" "r1" "10001100100bbbbb..000000100aaaaa" gives(R, &[R]);
    A2_min "{0} = min({1},{2})" "r1, r2" "11010101101ccccc..0bbbbb000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A2_max "{0} = max({1},{2})" "r1, r2" "11010101110bbbbb..0ccccc000aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A2_minu "{0} = minu({1},{2})" "r1, r2" "11010101101ccccc..0bbbbb100aaaaa" gives(R, &[R, R]).with(COMMUTES);
    A2_maxu "{0} = maxu({1},{2})" "r1, r2" "11010101110bbbbb..0ccccc100aaaaa" gives(R, &[R, R]).with(COMMUTES);
    M2_acci "{0} += add({2},{3})" "r1, r2, r3" "11101111000ccccc..0ddddd001aaaaa" heavy(tied(R, &[R, R, R]));
    M2_xor_xacc "{0} ^= xor({2},{3})" "r1, r2, r3" "11101111100ccccc..0ddddd011aaaaa" heavy(tied(R, &[R, R, R]));
    M4_xor_and "{0} ^= and({2},{3})" "r1, r2, r3" "11101111110ccccc..0ddddd010aaaaa" heavy(tied(R, &[R, R, R]));
    M4_or_and "{0} |= and({2},{3})" "r1, r2, r3" "11101111010ccccc..0ddddd011aaaaa" heavy(tied(R, &[R, R, R]));
    M4_or_or "{0} |= or({2},{3})" "r1, r2, r3" "11101111110ccccc..0ddddd000aaaaa" heavy(tied(R, &[R, R, R]));
    M4_and_xor "{0} &= xor({2},{3})" "r1, r2, r3" "11101111010ccccc..0ddddd010aaaaa" heavy(tied(R, &[R, R, R]));
    A2_sxtw "{0} = sxtw({1})" "r1" "10000100010bbbbb..000000000aaaaa" gives(D, &[R]);
    A2_addp "{0} = add({1},{2})" "r1, r2" "11010011000bbbbb..0ccccc111aaaaa" gives(D, &[D, D]).with(COMMUTES);
    A2_subp "{0} = sub({1},{2})" "r1, r2" "11010011001ccccc..0bbbbb111aaaaa" gives(D, &[D, D]);
    A2_andp "{0} = and({1},{2})" "r1, r2" "11010011111bbbbb..0ccccc000aaaaa" gives(D, &[D, D]).with(COMMUTES);
    A4_andnp "{0} = and({1},~{2})" "r1, r2" "11010011111ccccc..0bbbbb001aaaaa" gives(D, &[D, D]);
    A2_orp "{0} = or({1},{2})" "r1, r2" "11010011111bbbbb..0ccccc010aaaaa" gives(D, &[D, D]).with(COMMUTES);
    A2_xorp "{0} = xor({1},{2})" "r1, r2" "11010011111bbbbb..0ccccc100aaaaa" gives(D, &[D, D]).with(COMMUTES);
    M4_xor_xacc "{0} ^= xor({2},{3})" "r1, r2, r3" "11001010100ccccc..0ddddd000aaaaa" heavy(tied(D, &[D, D, D]));
    A2_notp "{0} = not({1})" "r1" "10000000100bbbbb..000000100aaaaa" gives(D, &[D]);
    A2_negp "{0} = neg({1})" "r1" "10000000100bbbbb..000000101aaaaa" gives(D, &[D]);
    A2_absp "{0} = abs({1})" "r1" "10000000100bbbbb..000000110aaaaa" gives(D, &[D]);
    A2_minp "{0} = min({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb110aaaaa" gives(D, &[D, D]).with(COMMUTES);
    A2_maxp "{0} = max({1},{2})" "r1, r2" "11010011110bbbbb..0ccccc100aaaaa" gives(D, &[D, D]).with(COMMUTES);
    A2_minup "{0} = minu({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb111aaaaa" gives(D, &[D, D]).with(COMMUTES);
    A2_maxup "{0} = maxu({1},{2})" "r1, r2" "11010011110bbbbb..0ccccc101aaaaa" gives(D, &[D, D]).with(COMMUTES);
    C2_vmux "{0} = vmux({1},{2},{3})" "r1, r2, r3" "11010001000ccccc..0ddddd0bbaaaaa" gives(D, &[P, D, D]);
    C2_cmpeqp "{0} = cmp.eq({1},{2})" "r1, r2" "11010010100bbbbb..0ccccc000000aa" gives(P, &[D, D]).with(COMMUTES);
    C2_cmpgtp "{0} = cmp.gt({1},{2})" "r1, r2" "11010010100bbbbb..0ccccc010000aa" gives(P, &[D, D]);
    C2_cmpgtup "{0} = cmp.gtu({1},{2})" "r1, r2" "11010010100bbbbb..0ccccc100000aa" gives(P, &[D, D]);

    // Multiplies.
    M2_mpyi "{0} = mpyi({1},{2})" "r1, r2" "11101101000bbbbb..0ccccc000aaaaa" heavy(gives(R, &[R, R]).with(COMMUTES));
    M2_mpysip "{0} = +mpyi({1},{#})" "r1, i" "11100000000bbbbb..0UUUUUUUUaaaaa" heavy(gives(R, &[R]));
    M2_maci "{0} += mpyi({2},{3})" "r1, r2, r3" "11101111000ccccc..0ddddd000aaaaa" heavy(tied(R, &[R, R, R]));
    M2_macsip "{0} += mpyi({2},{#})" "r1, r2, i" "11100001000ccccc..0UUUUUUUUaaaaa" heavy(tied(R, &[R, R]));
    M2_mpy_up "{0} = mpy({1},{2})" "r1, r2" "11101101000bbbbb..0ccccc001aaaaa" heavy(gives(R, &[R, R]).with(COMMUTES));
    M2_mpyu_up "{0} = mpyu({1},{2})" "r1, r2" "11101101010bbbbb..0ccccc001aaaaa" heavy(gives(R, &[R, R]).with(COMMUTES));
    M2_dpmpyss_s0 "{0} = mpy({1},{2})" "r1, r2" "11100101000bbbbb..0ccccc000aaaaa" heavy(gives(D, &[R, R]).with(COMMUTES));
    M2_dpmpyuu_s0 "{0} = mpyu({1},{2})" "r1, r2" "11100101010bbbbb..0ccccc000aaaaa" heavy(gives(D, &[R, R]).with(COMMUTES));
    M2_dpmpyss_acc_s0 "{0} += mpy({2},{3})" "r1, r2, r3" "11100111000ccccc..0ddddd000aaaaa" heavy(tied(D, &[D, R, R]));
    M2_dpmpyuu_acc_s0 "{0} += mpyu({2},{3})" "r1, r2, r3" "11100111010ccccc..0ddddd000aaaaa" heavy(tied(D, &[D, R, R]));

    // Saturation.
    A2_satb "{0} = satb({1})" "r1" "10001100110bbbbb..000000111aaaaa" saturating(gives(R, &[R]));
    A2_satub "{0} = satub({1})" "r1" "10001100110bbbbb..000000110aaaaa" saturating(gives(R, &[R]));
    A2_sath "{0} = sath({1})" "r1" "10001100110bbbbb..000000100aaaaa" saturating(gives(R, &[R]));
    A2_satuh "{0} = satuh({1})" "r1" "10001100110bbbbb..000000101aaaaa" saturating(gives(R, &[R]));
    A2_sat "{0} = sat({1})" "r1" "10001000110bbbbb..000000000aaaaa" saturating(gives(R, &[D]));
    A2_addpsat "{0} = add({1},{2}):sat" "r1, r2" "11010011011bbbbb..0ccccc101aaaaa" saturating(gives(D, &[D, D]));
    M2_mpy_sat_rnd_ll_s1 "{0} = mpy({1}.l,{2}.l):<<1:rnd:sat" "r1, r2" "11101100101bbbbb..0ccccc100aaaaa" heavy(saturating(gives(R, &[R, R])));
    M2_mpy_up_s1_sat "{0} = mpy({1},{2}):<<1:sat" "r1, r2" "11101101111bbbbb..0ccccc000aaaaa" heavy(saturating(gives(R, &[R, R])));

    // Predicates.
    C2_tfrpr "{0} = {1}" "r1" "10001001010000bb..000000000aaaaa" gives(R, &[P]);
    C2_tfrrp "{0} = {1}" "r1" "10000101010bbbbb..000000000000aa" gives(P, &[R]);
    C2_not "{0} = not({1})" "r1" "01101011110000bb..000000000000aa" gives(P, &[P]);
    C2_and "{0} = and({1},{2})" "r1, r2" "01101011000000cc..0000bb000000aa" gives(P, &[P, P]);
    C2_or "{0} = or({1},{2})" "r1, r2" "01101011001000cc..0000bb000000aa" gives(P, &[P, P]);
    C2_xor "{0} = xor({1},{2})" "r1, r2" "01101011010000bb..0000cc000000aa" gives(P, &[P, P]);

    // Floats.
    F2_sfadd "{0} = sfadd({1},{2})" "r1, r2" "11101011000bbbbb..0ccccc000aaaaa" heavy(float(gives(R, &[R, R])));
    F2_sfsub "{0} = sfsub({1},{2})" "r1, r2" "11101011000bbbbb..0ccccc001aaaaa" heavy(float(gives(R, &[R, R])));
    F2_sfmpy "{0} = sfmpy({1},{2})" "r1, r2" "11101011010bbbbb..0ccccc000aaaaa" heavy(float(gives(R, &[R, R])));
    F2_sfmin "{0} = sfmin({1},{2})" "r1, r2" "11101011100bbbbb..0ccccc001aaaaa" float(gives(R, &[R, R]));
    F2_sfmax "{0} = sfmax({1},{2})" "r1, r2" "11101011100bbbbb..0ccccc000aaaaa" float(gives(R, &[R, R]));
    F2_conv_sf2df "{0} = convert_sf2df({1})" "r1" "10000100100bbbbb..000000000aaaaa" heavy(float(gives(D, &[R])));
    F2_conv_df2sf "{0} = convert_df2sf({1})" "r1" "10001000000bbbbb..000000001aaaaa" heavy(float(gives(R, &[D])));
    F2_sfcmpeq "{0} = sfcmp.eq({1},{2})" "r1, r2" "11000111111bbbbb..0ccccc011000aa" float(gives(P, &[R, R]));
    F2_sfcmpgt "{0} = sfcmp.gt({1},{2})" "r1, r2" "11000111111bbbbb..0ccccc100000aa" float(gives(P, &[R, R]));
    F2_sfcmpge "{0} = sfcmp.ge({1},{2})" "r1, r2" "11000111111bbbbb..0ccccc000000aa" float(gives(P, &[R, R]));
    F2_sfcmpuo "{0} = sfcmp.uo({1},{2})" "r1, r2" "11000111111bbbbb..0ccccc001000aa" float(gives(P, &[R, R]));
    F2_dfcmpeq "{0} = dfcmp.eq({1},{2})" "r1, r2" "11010010111bbbbb..0ccccc000000aa" float(gives(P, &[D, D]));
    F2_dfcmpgt "{0} = dfcmp.gt({1},{2})" "r1, r2" "11010010111bbbbb..0ccccc001000aa" float(gives(P, &[D, D]));
    F2_dfcmpge "{0} = dfcmp.ge({1},{2})" "r1, r2" "11010010111bbbbb..0ccccc010000aa" float(gives(P, &[D, D]));
    F2_dfcmpuo "{0} = dfcmp.uo({1},{2})" "r1, r2" "11010010111bbbbb..0ccccc011000aa" float(gives(P, &[D, D]));
    F2_conv_sf2w_chop "{0} = convert_sf2w({1}):chop" "r1" "10001011100bbbbb..000000001aaaaa" heavy(float(gives(R, &[R])));
    F2_conv_sf2uw_chop "{0} = convert_sf2uw({1}):chop" "r1" "10001011011bbbbb..000000001aaaaa" heavy(float(gives(R, &[R])));
    F2_conv_sf2d_chop "{0} = convert_sf2d({1}):chop" "r1" "10000100100bbbbb..000000110aaaaa" heavy(float(gives(D, &[R])));
    F2_conv_sf2ud_chop "{0} = convert_sf2ud({1}):chop" "r1" "10000100100bbbbb..000000101aaaaa" heavy(float(gives(D, &[R])));
    F2_conv_df2w_chop "{0} = convert_df2w({1}):chop" "r1" "10001000111bbbbb..000000001aaaaa" heavy(float(gives(R, &[D])));
    F2_conv_df2uw_chop "{0} = convert_df2uw({1}):chop" "r1" "10001000101bbbbb..000000001aaaaa" heavy(float(gives(R, &[D])));
    F2_conv_df2d_chop "{0} = convert_df2d({1}):chop" "r1" "10000000111bbbbb..000000110aaaaa" heavy(float(gives(D, &[D])));
    F2_conv_df2ud_chop "{0} = convert_df2ud({1}):chop" "r1" "10000000111bbbbb..000000111aaaaa" heavy(float(gives(D, &[D])));
    F2_conv_w2sf "{0} = convert_w2sf({1})" "r1" "10001011010bbbbb..000000000aaaaa" heavy(float(gives(R, &[R])));
    F2_conv_uw2sf "{0} = convert_uw2sf({1})" "r1" "10001011001bbbbb..000000000aaaaa" heavy(float(gives(R, &[R])));
    F2_conv_d2sf "{0} = convert_d2sf({1})" "r1" "10001000010bbbbb..000000001aaaaa" heavy(float(gives(R, &[D])));
    F2_conv_ud2sf "{0} = convert_ud2sf({1})" "r1" "10001000001bbbbb..000000001aaaaa" heavy(float(gives(R, &[D])));
    F2_conv_w2df "{0} = convert_w2df({1})" "r1" "10000100100bbbbb..000000010aaaaa" heavy(float(gives(D, &[R])));
    F2_conv_uw2df "{0} = convert_uw2df({1})" "r1" "10000100100bbbbb..000000001aaaaa" heavy(float(gives(D, &[R])));
    F2_conv_d2df "{0} = convert_d2df({1})" "r1" "10000000111bbbbb..000000011aaaaa" heavy(float(gives(D, &[D])));
    F2_conv_ud2df "{0} = convert_ud2df({1})" "r1" "10000000111bbbbb..000000010aaaaa" heavy(float(gives(D, &[D])));

    // Loads and stores. The order is the one that `forms` counts on.
    L2_loadrb_io "{0} = memb({1}+{#})" "r1, i" "10010SS1000bbbbb..SSSSSSSSSaaaaa" gives(R, &[R]).loads(1);
    L2_loadrub_io "{0} = memub({1}+{#})" "r1, i" "10010SS1001bbbbb..SSSSSSSSSaaaaa" gives(R, &[R]).loads(1);
    L2_loadrh_io "{0} = memh({1}+{#})" "r1, i" "10010SS1010bbbbb..SSSSSSSSSaaaaa" gives(R, &[R]).loads(2);
    L2_loadruh_io "{0} = memuh({1}+{#})" "r1, i" "10010SS1011bbbbb..SSSSSSSSSaaaaa" gives(R, &[R]).loads(2);
    L2_loadri_io "{0} = memw({1}+{#})" "r1, i" "10010SS1100bbbbb..SSSSSSSSSaaaaa" gives(R, &[R]).loads(4);
    L2_loadrd_io "{0} = memd({1}+{#})" "r1, i" "10010SS1110bbbbb..SSSSSSSSSaaaaa" gives(D, &[R]).loads(8);
    L4_loadrb_rr "{0} = memb({1}+{2}<<#{i})" "r1, r2, i" "00111010000bbbbb..kccccck00aaaaa" gives(R, &[R, R]).loads(1);
    L4_loadrub_rr "{0} = memub({1}+{2}<<#{i})" "r1, r2, i" "00111010001bbbbb..kccccck00aaaaa" gives(R, &[R, R]).loads(1);
    L4_loadrh_rr "{0} = memh({1}+{2}<<#{i})" "r1, r2, i" "00111010010bbbbb..kccccck00aaaaa" gives(R, &[R, R]).loads(2);
    L4_loadruh_rr "{0} = memuh({1}+{2}<<#{i})" "r1, r2, i" "00111010011bbbbb..kccccck00aaaaa" gives(R, &[R, R]).loads(2);
    L4_loadri_rr "{0} = memw({1}+{2}<<#{i})" "r1, r2, i" "00111010100bbbbb..kccccck00aaaaa" gives(R, &[R, R]).loads(4);
    L4_loadrd_rr "{0} = memd({1}+{2}<<#{i})" "r1, r2, i" "00111010110bbbbb..kccccck00aaaaa" gives(D, &[R, R]).loads(8);
    S2_storerb_io "memb({1}+{#}) = {0}" "r1, i, r0" "10100SS1000bbbbb..SaaaaaSSSSSSSS" takes(&[R, R]).stores(1);
    S2_storerh_io "memh({1}+{#}) = {0}" "r1, i, r0" "10100SS1010bbbbb..SaaaaaSSSSSSSS" takes(&[R, R]).stores(2);
    S2_storeri_io "memw({1}+{#}) = {0}" "r1, i, r0" "10100SS1100bbbbb..SaaaaaSSSSSSSS" takes(&[R, R]).stores(4);
    S2_storerd_io "memd({1}+{#}) = {0}" "r1, i, r0" "10100SS1110bbbbb..SaaaaaSSSSSSSS" takes(&[D, R]).stores(8);
    S4_storerb_rr "memb({1}+{2}<<#{i}) = {0}" "r1, r2, i, r0" "00111011000bbbbb..kccccck00aaaaa" takes(&[R, R, R]).stores(1);
    S4_storerh_rr "memh({1}+{2}<<#{i}) = {0}" "r1, r2, i, r0" "00111011010bbbbb..kccccck00aaaaa" takes(&[R, R, R]).stores(2);
    S4_storeri_rr "memw({1}+{2}<<#{i}) = {0}" "r1, r2, i, r0" "00111011100bbbbb..kccccck00aaaaa" takes(&[R, R, R]).stores(4);
    S4_storerd_rr "memd({1}+{2}<<#{i}) = {0}" "r1, r2, i, r0" "00111011110bbbbb..kccccck00aaaaa" takes(&[D, R, R]).stores(8);
    L2_ploadrbt_io "if ({2}) {0} = memb({1}+{#})" "r2, r1, i" "01000001000bbbbb..0ccUUUUUUaaaaa" when(IF, gives(R, &[R]).loads(1));
    L2_ploadrbf_io "if (!{2}) {0} = memb({1}+{#})" "r2, r1, i" "01000101000bbbbb..0ccUUUUUUaaaaa" when(IF_NOT, gives(R, &[R]).loads(1));
    L2_ploadrbtnew_io "if ({2}.new) {0} = memb({1}+{#})" "r2, r1, i" "01000011000bbbbb..0ccUUUUUUaaaaa" when(IF_NEW, gives(R, &[R]).loads(1));
    L2_ploadrbfnew_io "if (!{2}.new) {0} = memb({1}+{#})" "r2, r1, i" "01000111000bbbbb..0ccUUUUUUaaaaa" when(IF_NOT_NEW, gives(R, &[R]).loads(1));
    L2_ploadrubt_io "if ({2}) {0} = memub({1}+{#})" "r2, r1, i" "01000001001bbbbb..0ccUUUUUUaaaaa" when(IF, gives(R, &[R]).loads(1));
    L2_ploadrubf_io "if (!{2}) {0} = memub({1}+{#})" "r2, r1, i" "01000101001bbbbb..0ccUUUUUUaaaaa" when(IF_NOT, gives(R, &[R]).loads(1));
    L2_ploadrubtnew_io "if ({2}.new) {0} = memub({1}+{#})" "r2, r1, i" "01000011001bbbbb..0ccUUUUUUaaaaa" when(IF_NEW, gives(R, &[R]).loads(1));
    L2_ploadrubfnew_io "if (!{2}.new) {0} = memub({1}+{#})" "r2, r1, i" "01000111001bbbbb..0ccUUUUUUaaaaa" when(IF_NOT_NEW, gives(R, &[R]).loads(1));
    L2_ploadrht_io "if ({2}) {0} = memh({1}+{#})" "r2, r1, i" "01000001010bbbbb..0ccUUUUUUaaaaa" when(IF, gives(R, &[R]).loads(2));
    L2_ploadrhf_io "if (!{2}) {0} = memh({1}+{#})" "r2, r1, i" "01000101010bbbbb..0ccUUUUUUaaaaa" when(IF_NOT, gives(R, &[R]).loads(2));
    L2_ploadrhtnew_io "if ({2}.new) {0} = memh({1}+{#})" "r2, r1, i" "01000011010bbbbb..0ccUUUUUUaaaaa" when(IF_NEW, gives(R, &[R]).loads(2));
    L2_ploadrhfnew_io "if (!{2}.new) {0} = memh({1}+{#})" "r2, r1, i" "01000111010bbbbb..0ccUUUUUUaaaaa" when(IF_NOT_NEW, gives(R, &[R]).loads(2));
    L2_ploadruht_io "if ({2}) {0} = memuh({1}+{#})" "r2, r1, i" "01000001011bbbbb..0ccUUUUUUaaaaa" when(IF, gives(R, &[R]).loads(2));
    L2_ploadruhf_io "if (!{2}) {0} = memuh({1}+{#})" "r2, r1, i" "01000101011bbbbb..0ccUUUUUUaaaaa" when(IF_NOT, gives(R, &[R]).loads(2));
    L2_ploadruhtnew_io "if ({2}.new) {0} = memuh({1}+{#})" "r2, r1, i" "01000011011bbbbb..0ccUUUUUUaaaaa" when(IF_NEW, gives(R, &[R]).loads(2));
    L2_ploadruhfnew_io "if (!{2}.new) {0} = memuh({1}+{#})" "r2, r1, i" "01000111011bbbbb..0ccUUUUUUaaaaa" when(IF_NOT_NEW, gives(R, &[R]).loads(2));
    L2_ploadrit_io "if ({2}) {0} = memw({1}+{#})" "r2, r1, i" "01000001100bbbbb..0ccUUUUUUaaaaa" when(IF, gives(R, &[R]).loads(4));
    L2_ploadrif_io "if (!{2}) {0} = memw({1}+{#})" "r2, r1, i" "01000101100bbbbb..0ccUUUUUUaaaaa" when(IF_NOT, gives(R, &[R]).loads(4));
    L2_ploadritnew_io "if ({2}.new) {0} = memw({1}+{#})" "r2, r1, i" "01000011100bbbbb..0ccUUUUUUaaaaa" when(IF_NEW, gives(R, &[R]).loads(4));
    L2_ploadrifnew_io "if (!{2}.new) {0} = memw({1}+{#})" "r2, r1, i" "01000111100bbbbb..0ccUUUUUUaaaaa" when(IF_NOT_NEW, gives(R, &[R]).loads(4));
    L2_ploadrdt_io "if ({2}) {0} = memd({1}+{#})" "r2, r1, i" "01000001110bbbbb..0ccUUUUUUaaaaa" when(IF, gives(D, &[R]).loads(8));
    L2_ploadrdf_io "if (!{2}) {0} = memd({1}+{#})" "r2, r1, i" "01000101110bbbbb..0ccUUUUUUaaaaa" when(IF_NOT, gives(D, &[R]).loads(8));
    L2_ploadrdtnew_io "if ({2}.new) {0} = memd({1}+{#})" "r2, r1, i" "01000011110bbbbb..0ccUUUUUUaaaaa" when(IF_NEW, gives(D, &[R]).loads(8));
    L2_ploadrdfnew_io "if (!{2}.new) {0} = memd({1}+{#})" "r2, r1, i" "01000111110bbbbb..0ccUUUUUUaaaaa" when(IF_NOT_NEW, gives(D, &[R]).loads(8));
    L4_ploadrbt_rr "if ({3}) {0} = memb({1}+{2}<<#{i})" "r3, r1, r2, i" "00110000000bbbbb..kccccckddaaaaa" when(IF, gives(R, &[R, R]).loads(1));
    L4_ploadrbf_rr "if (!{3}) {0} = memb({1}+{2}<<#{i})" "r3, r1, r2, i" "00110001000bbbbb..kccccckddaaaaa" when(IF_NOT, gives(R, &[R, R]).loads(1));
    L4_ploadrbtnew_rr "if ({3}.new) {0} = memb({1}+{2}<<#{i})" "r3, r1, r2, i" "00110010000bbbbb..kccccckddaaaaa" when(IF_NEW, gives(R, &[R, R]).loads(1));
    L4_ploadrbfnew_rr "if (!{3}.new) {0} = memb({1}+{2}<<#{i})" "r3, r1, r2, i" "00110011000bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, gives(R, &[R, R]).loads(1));
    L4_ploadrubt_rr "if ({3}) {0} = memub({1}+{2}<<#{i})" "r3, r1, r2, i" "00110000001bbbbb..kccccckddaaaaa" when(IF, gives(R, &[R, R]).loads(1));
    L4_ploadrubf_rr "if (!{3}) {0} = memub({1}+{2}<<#{i})" "r3, r1, r2, i" "00110001001bbbbb..kccccckddaaaaa" when(IF_NOT, gives(R, &[R, R]).loads(1));
    L4_ploadrubtnew_rr "if ({3}.new) {0} = memub({1}+{2}<<#{i})" "r3, r1, r2, i" "00110010001bbbbb..kccccckddaaaaa" when(IF_NEW, gives(R, &[R, R]).loads(1));
    L4_ploadrubfnew_rr "if (!{3}.new) {0} = memub({1}+{2}<<#{i})" "r3, r1, r2, i" "00110011001bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, gives(R, &[R, R]).loads(1));
    L4_ploadrht_rr "if ({3}) {0} = memh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110000010bbbbb..kccccckddaaaaa" when(IF, gives(R, &[R, R]).loads(2));
    L4_ploadrhf_rr "if (!{3}) {0} = memh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110001010bbbbb..kccccckddaaaaa" when(IF_NOT, gives(R, &[R, R]).loads(2));
    L4_ploadrhtnew_rr "if ({3}.new) {0} = memh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110010010bbbbb..kccccckddaaaaa" when(IF_NEW, gives(R, &[R, R]).loads(2));
    L4_ploadrhfnew_rr "if (!{3}.new) {0} = memh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110011010bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, gives(R, &[R, R]).loads(2));
    L4_ploadruht_rr "if ({3}) {0} = memuh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110000011bbbbb..kccccckddaaaaa" when(IF, gives(R, &[R, R]).loads(2));
    L4_ploadruhf_rr "if (!{3}) {0} = memuh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110001011bbbbb..kccccckddaaaaa" when(IF_NOT, gives(R, &[R, R]).loads(2));
    L4_ploadruhtnew_rr "if ({3}.new) {0} = memuh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110010011bbbbb..kccccckddaaaaa" when(IF_NEW, gives(R, &[R, R]).loads(2));
    L4_ploadruhfnew_rr "if (!{3}.new) {0} = memuh({1}+{2}<<#{i})" "r3, r1, r2, i" "00110011011bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, gives(R, &[R, R]).loads(2));
    L4_ploadrit_rr "if ({3}) {0} = memw({1}+{2}<<#{i})" "r3, r1, r2, i" "00110000100bbbbb..kccccckddaaaaa" when(IF, gives(R, &[R, R]).loads(4));
    L4_ploadrif_rr "if (!{3}) {0} = memw({1}+{2}<<#{i})" "r3, r1, r2, i" "00110001100bbbbb..kccccckddaaaaa" when(IF_NOT, gives(R, &[R, R]).loads(4));
    L4_ploadritnew_rr "if ({3}.new) {0} = memw({1}+{2}<<#{i})" "r3, r1, r2, i" "00110010100bbbbb..kccccckddaaaaa" when(IF_NEW, gives(R, &[R, R]).loads(4));
    L4_ploadrifnew_rr "if (!{3}.new) {0} = memw({1}+{2}<<#{i})" "r3, r1, r2, i" "00110011100bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, gives(R, &[R, R]).loads(4));
    L4_ploadrdt_rr "if ({3}) {0} = memd({1}+{2}<<#{i})" "r3, r1, r2, i" "00110000110bbbbb..kccccckddaaaaa" when(IF, gives(D, &[R, R]).loads(8));
    L4_ploadrdf_rr "if (!{3}) {0} = memd({1}+{2}<<#{i})" "r3, r1, r2, i" "00110001110bbbbb..kccccckddaaaaa" when(IF_NOT, gives(D, &[R, R]).loads(8));
    L4_ploadrdtnew_rr "if ({3}.new) {0} = memd({1}+{2}<<#{i})" "r3, r1, r2, i" "00110010110bbbbb..kccccckddaaaaa" when(IF_NEW, gives(D, &[R, R]).loads(8));
    L4_ploadrdfnew_rr "if (!{3}.new) {0} = memd({1}+{2}<<#{i})" "r3, r1, r2, i" "00110011110bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, gives(D, &[R, R]).loads(8));
    S2_pstorerbt_io "if ({2}) memb({1}+{#}) = {0}" "r2, r1, i, r0" "01000000000bbbbb..UaaaaaUUUUU0cc" when(IF, takes(&[R, R]).stores(1));
    S2_pstorerbf_io "if (!{2}) memb({1}+{#}) = {0}" "r2, r1, i, r0" "01000100000bbbbb..UaaaaaUUUUU0cc" when(IF_NOT, takes(&[R, R]).stores(1));
    S4_pstorerbtnew_io "if ({2}.new) memb({1}+{#}) = {0}" "r2, r1, i, r0" "01000010000bbbbb..UaaaaaUUUUU0cc" when(IF_NEW, takes(&[R, R]).stores(1));
    S4_pstorerbfnew_io "if (!{2}.new) memb({1}+{#}) = {0}" "r2, r1, i, r0" "01000110000bbbbb..UaaaaaUUUUU0cc" when(IF_NOT_NEW, takes(&[R, R]).stores(1));
    S2_pstorerht_io "if ({2}) memh({1}+{#}) = {0}" "r2, r1, i, r0" "01000000010bbbbb..UaaaaaUUUUU0cc" when(IF, takes(&[R, R]).stores(2));
    S2_pstorerhf_io "if (!{2}) memh({1}+{#}) = {0}" "r2, r1, i, r0" "01000100010bbbbb..UaaaaaUUUUU0cc" when(IF_NOT, takes(&[R, R]).stores(2));
    S4_pstorerhtnew_io "if ({2}.new) memh({1}+{#}) = {0}" "r2, r1, i, r0" "01000010010bbbbb..UaaaaaUUUUU0cc" when(IF_NEW, takes(&[R, R]).stores(2));
    S4_pstorerhfnew_io "if (!{2}.new) memh({1}+{#}) = {0}" "r2, r1, i, r0" "01000110010bbbbb..UaaaaaUUUUU0cc" when(IF_NOT_NEW, takes(&[R, R]).stores(2));
    S2_pstorerit_io "if ({2}) memw({1}+{#}) = {0}" "r2, r1, i, r0" "01000000100bbbbb..UaaaaaUUUUU0cc" when(IF, takes(&[R, R]).stores(4));
    S2_pstorerif_io "if (!{2}) memw({1}+{#}) = {0}" "r2, r1, i, r0" "01000100100bbbbb..UaaaaaUUUUU0cc" when(IF_NOT, takes(&[R, R]).stores(4));
    S4_pstoreritnew_io "if ({2}.new) memw({1}+{#}) = {0}" "r2, r1, i, r0" "01000010100bbbbb..UaaaaaUUUUU0cc" when(IF_NEW, takes(&[R, R]).stores(4));
    S4_pstorerifnew_io "if (!{2}.new) memw({1}+{#}) = {0}" "r2, r1, i, r0" "01000110100bbbbb..UaaaaaUUUUU0cc" when(IF_NOT_NEW, takes(&[R, R]).stores(4));
    S2_pstorerdt_io "if ({2}) memd({1}+{#}) = {0}" "r2, r1, i, r0" "01000000110bbbbb..UaaaaaUUUUU0cc" when(IF, takes(&[D, R]).stores(8));
    S2_pstorerdf_io "if (!{2}) memd({1}+{#}) = {0}" "r2, r1, i, r0" "01000100110bbbbb..UaaaaaUUUUU0cc" when(IF_NOT, takes(&[D, R]).stores(8));
    S4_pstorerdtnew_io "if ({2}.new) memd({1}+{#}) = {0}" "r2, r1, i, r0" "01000010110bbbbb..UaaaaaUUUUU0cc" when(IF_NEW, takes(&[D, R]).stores(8));
    S4_pstorerdfnew_io "if (!{2}.new) memd({1}+{#}) = {0}" "r2, r1, i, r0" "01000110110bbbbb..UaaaaaUUUUU0cc" when(IF_NOT_NEW, takes(&[D, R]).stores(8));
    S4_pstorerbt_rr "if ({3}) memb({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110100000bbbbb..kccccckddaaaaa" when(IF, takes(&[R, R, R]).stores(1));
    S4_pstorerbf_rr "if (!{3}) memb({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110101000bbbbb..kccccckddaaaaa" when(IF_NOT, takes(&[R, R, R]).stores(1));
    S4_pstorerbtnew_rr "if ({3}.new) memb({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110110000bbbbb..kccccckddaaaaa" when(IF_NEW, takes(&[R, R, R]).stores(1));
    S4_pstorerbfnew_rr "if (!{3}.new) memb({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110111000bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, takes(&[R, R, R]).stores(1));
    S4_pstorerht_rr "if ({3}) memh({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110100010bbbbb..kccccckddaaaaa" when(IF, takes(&[R, R, R]).stores(2));
    S4_pstorerhf_rr "if (!{3}) memh({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110101010bbbbb..kccccckddaaaaa" when(IF_NOT, takes(&[R, R, R]).stores(2));
    S4_pstorerhtnew_rr "if ({3}.new) memh({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110110010bbbbb..kccccckddaaaaa" when(IF_NEW, takes(&[R, R, R]).stores(2));
    S4_pstorerhfnew_rr "if (!{3}.new) memh({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110111010bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, takes(&[R, R, R]).stores(2));
    S4_pstorerit_rr "if ({3}) memw({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110100100bbbbb..kccccckddaaaaa" when(IF, takes(&[R, R, R]).stores(4));
    S4_pstorerif_rr "if (!{3}) memw({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110101100bbbbb..kccccckddaaaaa" when(IF_NOT, takes(&[R, R, R]).stores(4));
    S4_pstoreritnew_rr "if ({3}.new) memw({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110110100bbbbb..kccccckddaaaaa" when(IF_NEW, takes(&[R, R, R]).stores(4));
    S4_pstorerifnew_rr "if (!{3}.new) memw({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110111100bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, takes(&[R, R, R]).stores(4));
    S4_pstorerdt_rr "if ({3}) memd({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110100110bbbbb..kccccckddaaaaa" when(IF, takes(&[D, R, R]).stores(8));
    S4_pstorerdf_rr "if (!{3}) memd({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110101110bbbbb..kccccckddaaaaa" when(IF_NOT, takes(&[D, R, R]).stores(8));
    S4_pstorerdtnew_rr "if ({3}.new) memd({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110110110bbbbb..kccccckddaaaaa" when(IF_NEW, takes(&[D, R, R]).stores(8));
    S4_pstorerdfnew_rr "if (!{3}.new) memd({1}+{2}<<#{i}) = {0}" "r3, r1, r2, i, r0" "00110111110bbbbb..kccccckddaaaaa" when(IF_NOT_NEW, takes(&[D, R, R]).stores(8));
    S2_storerbnew_io "memb({1}+{#}) = {0}.new" "r1, i, r0" "10100SS1101bbbbb..S00nnnSSSSSSSS" new_value(takes(&[R, R]).stores(1));
    S2_storerhnew_io "memh({1}+{#}) = {0}.new" "r1, i, r0" "10100SS1101bbbbb..S01nnnSSSSSSSS" new_value(takes(&[R, R]).stores(2));
    S2_storerinew_io "memw({1}+{#}) = {0}.new" "r1, i, r0" "10100SS1101bbbbb..S10nnnSSSSSSSS" new_value(takes(&[R, R]).stores(4));
    S4_storerbnew_rr "memb({1}+{2}<<#{i}) = {0}.new" "r1, r2, i, r0" "00111011101bbbbb..kccccck0000nnn" new_value(takes(&[R, R, R]).stores(1));
    S4_storerhnew_rr "memh({1}+{2}<<#{i}) = {0}.new" "r1, r2, i, r0" "00111011101bbbbb..kccccck0001nnn" new_value(takes(&[R, R, R]).stores(2));
    S4_storerinew_rr "memw({1}+{2}<<#{i}) = {0}.new" "r1, r2, i, r0" "00111011101bbbbb..kccccck0010nnn" new_value(takes(&[R, R, R]).stores(4));
    S4_storeirb_io "memb({0}+#{i}) = #{n1}" "r0, i, n1" "00111100000aaaaa..BuuuuuuBBBBBBB" takes(&[R]).stores(1);
    S4_storeirh_io "memh({0}+#{i}) = #{n1}" "r0, i, n1" "00111100001aaaaa..BuuuuuuBBBBBBB" takes(&[R]).stores(2);
    S4_storeiri_io "memw({0}+#{i}) = #{n1}" "r0, i, n1" "00111100010aaaaa..BuuuuuuBBBBBBB" takes(&[R]).stores(4);

    // Control.
    J2_jump "jump {p}" "p" "0101100SSSSSSSSS..SSSSSSSSSSSSS0" branch(takes(&[]), JUMP);
    J2_jumpt "if ({0}) jump:nt {p}" "r0, p" "01011100SS0SSSSS..S000aaSSSSSSS0" when(IF, BRANCH);
    J2_jumpf "if (!{0}) jump:nt {p}" "r0, p" "01011100SS1SSSSS..S000aaSSSSSSS0" when(IF_NOT, BRANCH);
    J2_jumptnew "if ({0}.new) jump:nt {p}" "r0, p" "01011100SS0SSSSS..S010aaSSSSSSS0" when(IF_NEW, BRANCH);
    J2_jumpfnew "if (!{0}.new) jump:nt {p}" "r0, p" "01011100SS1SSSSS..S010aaSSSSSSS0" when(IF_NOT_NEW, BRANCH);
    J2_jumptpt "if ({0}) jump:t {p}" "r0, p" "01011100SS0SSSSS..S100aaSSSSSSS0" when(IF, BRANCH);
    J2_jumpfpt "if (!{0}) jump:t {p}" "r0, p" "01011100SS1SSSSS..S100aaSSSSSSS0" when(IF_NOT, BRANCH);
    J2_jumptnewpt "if ({0}.new) jump:t {p}" "r0, p" "01011100SS0SSSSS..S110aaSSSSSSS0" when(IF_NEW, BRANCH);
    J2_jumpfnewpt "if (!{0}.new) jump:t {p}" "r0, p" "01011100SS1SSSSS..S110aaSSSSSSS0" when(IF_NOT_NEW, BRANCH);
    J4_cmpeq_t_jumpnv_nt "if (cmp.eq({0}.new,{1})) jump:nt {p}" "r0, r1, p" "0010000000SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpeq_f_jumpnv_nt "if (!cmp.eq({0}.new,{1})) jump:nt {p}" "r0, r1, p" "0010000001SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpeq_t_jumpnv_t "if (cmp.eq({0}.new,{1})) jump:t {p}" "r0, r1, p" "0010000000SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpeq_f_jumpnv_t "if (!cmp.eq({0}.new,{1})) jump:t {p}" "r0, r1, p" "0010000001SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgt_t_jumpnv_nt "if (cmp.gt({0}.new,{1})) jump:nt {p}" "r0, r1, p" "0010000010SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgt_f_jumpnv_nt "if (!cmp.gt({0}.new,{1})) jump:nt {p}" "r0, r1, p" "0010000011SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgt_t_jumpnv_t "if (cmp.gt({0}.new,{1})) jump:t {p}" "r0, r1, p" "0010000010SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgt_f_jumpnv_t "if (!cmp.gt({0}.new,{1})) jump:t {p}" "r0, r1, p" "0010000011SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgtu_t_jumpnv_nt "if (cmp.gtu({0}.new,{1})) jump:nt {p}" "r0, r1, p" "0010000100SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgtu_f_jumpnv_nt "if (!cmp.gtu({0}.new,{1})) jump:nt {p}" "r0, r1, p" "0010000101SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgtu_t_jumpnv_t "if (cmp.gtu({0}.new,{1})) jump:t {p}" "r0, r1, p" "0010000100SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpgtu_f_jumpnv_t "if (!cmp.gtu({0}.new,{1})) jump:t {p}" "r0, r1, p" "0010000101SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpeqi_t_jumpnv_nt "if (cmp.eq({0}.new,#{n1})) jump:nt {p}" "r0, n1, p" "0010010000SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpeqi_f_jumpnv_nt "if (!cmp.eq({0}.new,#{n1})) jump:nt {p}" "r0, n1, p" "0010010001SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpeqi_t_jumpnv_t "if (cmp.eq({0}.new,#{n1})) jump:t {p}" "r0, n1, p" "0010010000SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpeqi_f_jumpnv_t "if (!cmp.eq({0}.new,#{n1})) jump:t {p}" "r0, n1, p" "0010010001SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgti_t_jumpnv_nt "if (cmp.gt({0}.new,#{n1})) jump:nt {p}" "r0, n1, p" "0010010010SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgti_f_jumpnv_nt "if (!cmp.gt({0}.new,#{n1})) jump:nt {p}" "r0, n1, p" "0010010011SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgti_t_jumpnv_t "if (cmp.gt({0}.new,#{n1})) jump:t {p}" "r0, n1, p" "0010010010SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgti_f_jumpnv_t "if (!cmp.gt({0}.new,#{n1})) jump:t {p}" "r0, n1, p" "0010010011SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgtui_t_jumpnv_nt "if (cmp.gtu({0}.new,#{n1})) jump:nt {p}" "r0, n1, p" "0010010100SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgtui_f_jumpnv_nt "if (!cmp.gtu({0}.new,#{n1})) jump:nt {p}" "r0, n1, p" "0010010101SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgtui_t_jumpnv_t "if (cmp.gtu({0}.new,#{n1})) jump:t {p}" "r0, n1, p" "0010010100SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmpgtui_f_jumpnv_t "if (!cmp.gtu({0}.new,#{n1})) jump:t {p}" "r0, n1, p" "0010010101SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R]), CONDITIONAL_JUMP));
    J4_cmplt_t_jumpnv_nt "if (cmp.gt({1},{0}.new)) jump:nt {p}" "r1, r0, p" "0010000110SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmplt_f_jumpnv_nt "if (!cmp.gt({1},{0}.new)) jump:nt {p}" "r1, r0, p" "0010000111SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmplt_t_jumpnv_t "if (cmp.gt({1},{0}.new)) jump:t {p}" "r1, r0, p" "0010000110SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmplt_f_jumpnv_t "if (!cmp.gt({1},{0}.new)) jump:t {p}" "r1, r0, p" "0010000111SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpltu_t_jumpnv_nt "if (cmp.gtu({1},{0}.new)) jump:nt {p}" "r1, r0, p" "0010001000SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpltu_f_jumpnv_nt "if (!cmp.gtu({1},{0}.new)) jump:nt {p}" "r1, r0, p" "0010001001SS0nnn..0bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpltu_t_jumpnv_t "if (cmp.gtu({1},{0}.new)) jump:t {p}" "r1, r0, p" "0010001000SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J4_cmpltu_f_jumpnv_t "if (!cmp.gtu({1},{0}.new)) jump:t {p}" "r1, r0, p" "0010001001SS0nnn..1bbbbbSSSSSSS0" new_value(branch(takes(&[R, R]), CONDITIONAL_JUMP));
    J2_jumpr "jumpr {0}" "r0" "01010010100aaaaa..00000000000000" branch(takes(&[R]), TABLE_JUMP);
    PS_jmpret "jumpr {0}" "r0" "01010010100aaaaa..00000000000000" branch(takes(&[R]), RETURN);
    PS_tailcall_i "jump {p}" "p" "0101100SSSSSSSSS..SSSSSSSSSSSSS0" branch(takes(&[]), TAIL_CALL | PLACE);
    PS_tailcall_r "jumpr {0}" "r0" "01010010100aaaaa..00000000000000" branch(takes(&[R]), TAIL_CALL);
    J2_call "call {p}" "p, implicit-def $pc, implicit-def $r31, implicit $r29" "0101101SSSSSSSSS..SSSSSSSSSSSSS0" takes(&[]).with(CALL | PLACE);
    J2_callr "callr {0}" "r0, implicit-def $pc, implicit-def $r31, implicit $r29" "01010000101aaaaa..00000000000000" takes(&[R]).with(CALL);
    J2_loop0r "loop0({p},{0})" "p, r0" "01100000000aaaaa..0SSSSS000SS000" loop_setup(takes(&[R]));
    J2_loop0i "loop0({p},#{n0})" "p, n0" "01101001000aaaaa..0SSSSSaaaSS0aa" loop_setup(takes(&[]));
    ENDLOOP0 ":endloop0" "p" "" BRANCH.writes_special(LOOP_COUNT).reads_special(LOOP_COUNT | LOOP_START);
    C4_addipc "{0} = add(pc,##{p}@PCREL)" "p" "0110101001001001..0UUUUUU00aaaaa" gives(R, &[]).with(PLACE | REMATERIALISABLE);
    A2_tfrrcr "{0} = {1}" "r1" "01100010001bbbbb..00000000000110" gives(ClassId::NONE, &[R]).with(EFFECTS);
    A2_tfrcrr "{0} = {1}" "r1" "0110101000000110..000000000aaaaa" gives(R, &[ClassId::NONE]).with(EFFECTS);

    // Frames. The registers are implied: the stack pointer, and the frame pointer with the link.
    S2_allocframe "allocframe(#{i})" "r1, i, implicit-def $r30, implicit $framekey, implicit $framelimit, implicit $r30, implicit $r31" "1010000010011101..000uuuuuuuuuuu" gives(R, &[R]).stores(8).with(EFFECTS);
    L2_deallocframe "deallocframe" "r1, implicit-def $r29, implicit $framekey" "1001000000011110..00000000011110" gives(D, &[R]).loads(8).with(EFFECTS);
    L4_return "dealloc_return" "r1, implicit-def $r29, implicit $framekey" "1001011000011110..00000000011110" branch(gives(D, &[R]).loads(8), RETURN);

    // Accesses at any alignment, whose offset is a multiple of their size. `finalize` turns each
    // into a test, and a packet of the predicated access and a jump to code that moves bytes.
    PS_loadrh_tested "{0} = memh({1}+#{i}):tested" "r1, i" "" gives(R, &[R]).loads(2).with(PSEUDO);
    PS_loadruh_tested "{0} = memuh({1}+#{i}):tested" "r1, i" "" gives(R, &[R]).loads(2).with(PSEUDO);
    PS_loadri_tested "{0} = memw({1}+#{i}):tested" "r1, i" "" gives(R, &[R]).loads(4).with(PSEUDO);
    PS_loadrd_tested "{0} = memd({1}+#{i}):tested" "r1, i" "" gives(D, &[R]).loads(8).with(PSEUDO);
    PS_storerh_tested "memh({1}+#{i}):tested = {0}" "r1, i, r0" "" takes(&[R, R]).stores(2).with(PSEUDO);
    PS_storeri_tested "memw({1}+#{i}):tested = {0}" "r1, i, r0" "" takes(&[R, R]).stores(4).with(PSEUDO);
    PS_storerd_tested "memd({1}+#{i}):tested = {0}" "r1, i, r0" "" takes(&[D, R]).stores(8).with(PSEUDO);
    PS_detour "if (!{0}) jump:nt {p}" "r0" "01011100SS1SSSSS..S000aaSSSSSSS0" when(IF_NOT, takes(&[]).with(DETOURS | EFFECTS));
    PS_detournew "if (!{0}.new) jump:nt {p}" "r0" "01011100SS1SSSSS..S010aaSSSSSSS0" when(IF_NOT_NEW, takes(&[]).with(DETOURS | EFFECTS));

    // Each instruction of these is a packet of its own, which `atomics` writes.
    Y2_barrier "barrier" "" "" takes(&[]).with(EFFECTS);
    PS_swap32 "r28 = {1}; 1: {0} = memw_locked(r28); p3 = cmp.eq({0},{2}); if (!p3) jump:nt 2f; memw_locked(r28,p3) = {3}; if (!p3) jump:nt 1b; 2:" "r1, r2, r3" "" swap(R);
    PS_swap64 "r28 = {1}; 1: {0} = memd_locked(r28); p3 = cmp.eq({0},{2}); if (!p3) jump:nt 2f; memd_locked(r28,p3) = {3}; if (!p3) jump:nt 1b; 2:" "r1, r2, r3" "" swap(D);

    // `finalize` replaces these.
    CONST64 "{0} = CONST64(#{w})" "w" "" gives(D, &[]).with(PSEUDO | REMATERIALISABLE);
    PS_fi "{0} = add({1},#{i})" "r1, i" "" gives(R, &[R]).with(PSEUDO | REMATERIALISABLE);
    LDriw_pred "{0} = memw({1}+#{i})" "r1, i" "" gives(P, &[R]).loads(4).with(PSEUDO);
    STriw_pred "memw({1}+#{i}) = {0}" "r1, i, r0" "" takes(&[P, R]).stores(4).with(PSEUDO);
    // The same for these, which only come from LLVM's text.
    A2_tfrpi "{0} = #{i}" "i" "" gives(D, &[]).with(PSEUDO | REMATERIALISABLE);
    A2_tfrp "{0} = {1}" "r1" "" gives(D, &[D]).with(PSEUDO);
    A2_not "{0} = not({1})" "r1" "" gives(R, &[R]).with(PSEUDO);
    A2_neg "{0} = neg({1})" "r1" "" gives(R, &[R]).with(PSEUDO);
    M2_mpysmi "{0} = mpyi({1},#{i})" "r1, i" "" gives(R, &[R]).with(PSEUDO);
    REG_SEQUENCE "{0} = combine({1},{2})" "r1, %subreg.isub_hi, r2, %subreg.isub_lo" "" gives(D, &[R, R]).with(PSEUDO);
    REG_SEQUENCE_UP as "REG_SEQUENCE" "{0} = combine({1},{2})" "r2, %subreg.isub_lo, r1, %subreg.isub_hi" "" gives(D, &[R, R]).with(PSEUDO);
    ADJCALLSTACKDOWN "" "i, 0, implicit-def $r29, implicit-def $r30, implicit $r31, implicit $r30, implicit $r29" "" takes(&[]).with(EFFECTS | PSEUDO);
    ADJCALLSTACKUP "" "i, 0, implicit-def $r29, implicit-def $r30, implicit-def $r31, implicit $r29" "" takes(&[]).with(EFFECTS | PSEUDO);

    // Accesses at their base, which then add the immediate to it.
    L2_loadrb_pi   "{0} = memb({2}++#{i})" "r2, i" "10011011000ccccc..00000ssssaaaaa" stepping(Row::new(&[R, R], &[R]).loads(1));
    L2_loadrub_pi  "{0} = memub({2}++#{i})" "r2, i" "10011011001ccccc..00000ssssaaaaa" stepping(Row::new(&[R, R], &[R]).loads(1));
    L2_loadrh_pi   "{0} = memh({2}++#{i})" "r2, i" "10011011010ccccc..00000ssssaaaaa" stepping(Row::new(&[R, R], &[R]).loads(2));
    L2_loadruh_pi  "{0} = memuh({2}++#{i})" "r2, i" "10011011011ccccc..00000ssssaaaaa" stepping(Row::new(&[R, R], &[R]).loads(2));
    L2_loadri_pi   "{0} = memw({2}++#{i})" "r2, i" "10011011100ccccc..00000ssssaaaaa" stepping(Row::new(&[R, R], &[R]).loads(4));
    L2_loadrd_pi   "{0} = memd({2}++#{i})" "r2, i" "10011011110ccccc..00000ssssaaaaa" stepping(Row::new(&[D, R], &[R]).loads(8));
    S2_storerb_pi  "memb({1}++#{i}) = {2}" "r1, i, r2" "10101011000bbbbb..0ccccc0ssss000" stepping(tied(R, &[R, R]).stores(1));
    S2_storerh_pi  "memh({1}++#{i}) = {2}" "r1, i, r2" "10101011010bbbbb..0ccccc0ssss000" stepping(tied(R, &[R, R]).stores(2));
    S2_storeri_pi  "memw({1}++#{i}) = {2}" "r1, i, r2" "10101011100bbbbb..0ccccc0ssss000" stepping(tied(R, &[R, R]).stores(4));
    S2_storerd_pi  "memd({1}++#{i}) = {2}" "r1, i, r2" "10101011110bbbbb..0ccccc0ssss000" stepping(tied(R, &[R, D]).stores(8));

    // On the lanes of a pair. Like operations go from narrow lanes to wide, the signed ones first.
    A2_vaddub "{0} = vaddub({1},{2})" "r1, r2" "11010011000bbbbb..0ccccc000aaaaa" gives(D, &[D, D]);
    A2_vaddh "{0} = vaddh({1},{2})" "r1, r2" "11010011000bbbbb..0ccccc010aaaaa" gives(D, &[D, D]);
    A2_vaddw "{0} = vaddw({1},{2})" "r1, r2" "11010011000bbbbb..0ccccc101aaaaa" gives(D, &[D, D]);
    A2_vaddubs "{0} = vaddub({1},{2}):sat" "r1, r2" "11010011000bbbbb..0ccccc001aaaaa" saturating(gives(D, &[D, D]));
    A2_vaddhs "{0} = vaddh({1},{2}):sat" "r1, r2" "11010011000bbbbb..0ccccc011aaaaa" saturating(gives(D, &[D, D]));
    A2_vadduhs "{0} = vadduh({1},{2}):sat" "r1, r2" "11010011000bbbbb..0ccccc100aaaaa" saturating(gives(D, &[D, D]));
    A2_vaddws "{0} = vaddw({1},{2}):sat" "r1, r2" "11010011000bbbbb..0ccccc110aaaaa" saturating(gives(D, &[D, D]));
    A2_vsubub "{0} = vsubub({1},{2})" "r1, r2" "11010011001ccccc..0bbbbb000aaaaa" gives(D, &[D, D]);
    A2_vsubh "{0} = vsubh({1},{2})" "r1, r2" "11010011001ccccc..0bbbbb010aaaaa" gives(D, &[D, D]);
    A2_vsubw "{0} = vsubw({1},{2})" "r1, r2" "11010011001ccccc..0bbbbb101aaaaa" gives(D, &[D, D]);
    A2_vsububs "{0} = vsubub({1},{2}):sat" "r1, r2" "11010011001ccccc..0bbbbb001aaaaa" saturating(gives(D, &[D, D]));
    A2_vsubhs "{0} = vsubh({1},{2}):sat" "r1, r2" "11010011001ccccc..0bbbbb011aaaaa" saturating(gives(D, &[D, D]));
    A2_vsubuhs "{0} = vsubuh({1},{2}):sat" "r1, r2" "11010011001ccccc..0bbbbb100aaaaa" saturating(gives(D, &[D, D]));
    A2_vsubws "{0} = vsubw({1},{2}):sat" "r1, r2" "11010011001ccccc..0bbbbb110aaaaa" saturating(gives(D, &[D, D]));
    A2_vminb "{0} = vminb({1},{2})" "r1, r2" "11010011110ccccc..0bbbbb111aaaaa" gives(D, &[D, D]);
    A2_vminh "{0} = vminh({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb001aaaaa" gives(D, &[D, D]);
    A2_vminw "{0} = vminw({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb011aaaaa" gives(D, &[D, D]);
    A2_vminub "{0} = vminub({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb000aaaaa" gives(D, &[D, D]);
    A2_vminuh "{0} = vminuh({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb010aaaaa" gives(D, &[D, D]);
    A2_vminuw "{0} = vminuw({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb100aaaaa" gives(D, &[D, D]);
    A2_vmaxb "{0} = vmaxb({1},{2})" "r1, r2" "11010011110ccccc..0bbbbb110aaaaa" gives(D, &[D, D]);
    A2_vmaxh "{0} = vmaxh({1},{2})" "r1, r2" "11010011110ccccc..0bbbbb001aaaaa" gives(D, &[D, D]);
    A2_vmaxw "{0} = vmaxw({1},{2})" "r1, r2" "11010011110ccccc..0bbbbb011aaaaa" gives(D, &[D, D]);
    A2_vmaxub "{0} = vmaxub({1},{2})" "r1, r2" "11010011110ccccc..0bbbbb000aaaaa" gives(D, &[D, D]);
    A2_vmaxuh "{0} = vmaxuh({1},{2})" "r1, r2" "11010011110ccccc..0bbbbb010aaaaa" gives(D, &[D, D]);
    A2_vmaxuw "{0} = vmaxuw({1},{2})" "r1, r2" "11010011101ccccc..0bbbbb101aaaaa" gives(D, &[D, D]);
    A2_vavgubr "{0} = vavgub({1},{2}):rnd" "r1, r2" "11010011010bbbbb..0ccccc001aaaaa" gives(D, &[D, D]);
    A2_vavguhr "{0} = vavguh({1},{2}):rnd" "r1, r2" "11010011010bbbbb..0ccccc110aaaaa" gives(D, &[D, D]);
    A2_vabsh "{0} = vabsh({1})" "r1" "10000000010bbbbb..000000100aaaaa" gives(D, &[D]);
    A2_vabsw "{0} = vabsw({1})" "r1" "10000000010bbbbb..000000110aaaaa" gives(D, &[D]);
    M2_vabsdiffh "{0} = vabsdiffh({1},{2})" "r1, r2" "11101000011ccccc..0bbbbb000aaaaa" gives(D, &[D, D]);
    M2_vabsdiffw "{0} = vabsdiffw({1},{2})" "r1, r2" "11101000001ccccc..0bbbbb000aaaaa" gives(D, &[D, D]);
    S2_asl_i_vh "{0} = vaslh({1},#{i})" "r1, i" "10000000100bbbbb..00uuuu010aaaaa" gives(D, &[D]);
    S2_asr_i_vh "{0} = vasrh({1},#{i})" "r1, i" "10000000100bbbbb..00uuuu000aaaaa" gives(D, &[D]);
    S2_lsr_i_vh "{0} = vlsrh({1},#{i})" "r1, i" "10000000100bbbbb..00uuuu001aaaaa" gives(D, &[D]);
    S2_asl_i_vw "{0} = vaslw({1},#{i})" "r1, i" "10000000010bbbbb..0uuuuu010aaaaa" gives(D, &[D]);
    S2_asr_i_vw "{0} = vasrw({1},#{i})" "r1, i" "10000000010bbbbb..0uuuuu000aaaaa" gives(D, &[D]);
    S2_lsr_i_vw "{0} = vlsrw({1},#{i})" "r1, i" "10000000010bbbbb..0uuuuu001aaaaa" gives(D, &[D]);
    S2_asl_r_vh "{0} = vaslh({1},{2})" "r1, r2" "11000011010bbbbb..0ccccc100aaaaa" gives(D, &[D, R]);
    S2_asr_r_vh "{0} = vasrh({1},{2})" "r1, r2" "11000011010bbbbb..0ccccc000aaaaa" gives(D, &[D, R]);
    S2_lsr_r_vh "{0} = vlsrh({1},{2})" "r1, r2" "11000011010bbbbb..0ccccc010aaaaa" gives(D, &[D, R]);
    S2_asl_r_vw "{0} = vaslw({1},{2})" "r1, r2" "11000011000bbbbb..0ccccc100aaaaa" gives(D, &[D, R]);
    S2_asr_r_vw "{0} = vasrw({1},{2})" "r1, r2" "11000011000bbbbb..0ccccc000aaaaa" gives(D, &[D, R]);
    S2_lsr_r_vw "{0} = vlsrw({1},{2})" "r1, r2" "11000011000bbbbb..0ccccc010aaaaa" gives(D, &[D, R]);
    A2_vcmpbeq "{0} = vcmpb.eq({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc110000aa" gives(P, &[D, D]);
    A4_vcmpbgt "{0} = vcmpb.gt({1},{2})" "r1, r2" "11010010000bbbbb..1ccccc010000aa" gives(P, &[D, D]);
    A2_vcmpbgtu "{0} = vcmpb.gtu({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc111000aa" gives(P, &[D, D]);
    A2_vcmpheq "{0} = vcmph.eq({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc011000aa" gives(P, &[D, D]);
    A2_vcmphgt "{0} = vcmph.gt({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc100000aa" gives(P, &[D, D]);
    A2_vcmphgtu "{0} = vcmph.gtu({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc101000aa" gives(P, &[D, D]);
    A2_vcmpweq "{0} = vcmpw.eq({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc000000aa" gives(P, &[D, D]);
    A2_vcmpwgt "{0} = vcmpw.gt({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc001000aa" gives(P, &[D, D]);
    A2_vcmpwgtu "{0} = vcmpw.gtu({1},{2})" "r1, r2" "11010010000bbbbb..0ccccc010000aa" gives(P, &[D, D]);
    C2_mask "{0} = mask({1})" "r1" "1000011000000000..0000bb000aaaaa" gives(D, &[P]);
    S2_vsxtbh "{0} = vsxtbh({1})" "r1" "10000100000bbbbb..000000000aaaaa" gives(D, &[R]);
    S2_vsxthw "{0} = vsxthw({1})" "r1" "10000100000bbbbb..000000100aaaaa" gives(D, &[R]);
    S2_vzxtbh "{0} = vzxtbh({1})" "r1" "10000100000bbbbb..000000010aaaaa" gives(D, &[R]);
    S2_vzxthw "{0} = vzxthw({1})" "r1" "10000100000bbbbb..000000110aaaaa" gives(D, &[R]);
    S2_vsathb "{0} = vsathb({1})" "r1" "10001000000bbbbb..000000110aaaaa" saturating(gives(R, &[D]));
    S2_vsatwh "{0} = vsatwh({1})" "r1" "10001000000bbbbb..000000010aaaaa" saturating(gives(R, &[D]));
    S2_vsathub "{0} = vsathub({1})" "r1" "10001000000bbbbb..000000000aaaaa" saturating(gives(R, &[D]));
    S2_vsatwuh "{0} = vsatwuh({1})" "r1" "10001000000bbbbb..000000100aaaaa" saturating(gives(R, &[D]));
    S2_vtrunehb "{0} = vtrunehb({1})" "r1" "10001000100bbbbb..000000010aaaaa" gives(R, &[D]);
    S2_vtrunewh "{0} = vtrunewh({1},{2})" "r1, r2" "11000001100bbbbb..0ccccc010aaaaa" gives(D, &[D, D]);
    M5_vmpybuu "{0} = vmpybu({1},{2})" "r1, r2" "11100101100bbbbb..0ccccc001aaaaa" heavy(gives(D, &[R, R]));
    M5_vmacbuu "{0} += vmpybu({2},{3})" "r1, r2, r3" "11100111100ccccc..0ddddd001aaaaa" heavy(tied(D, &[D, R, R]));
    M2_vmpy2s_s0 "{0} = vmpyh({1},{2}):sat" "r1, r2" "11100101000bbbbb..0ccccc101aaaaa" heavy(saturating(gives(D, &[R, R])));
    M2_vmac2 "{0} += vmpyh({2},{3})" "r1, r2, r3" "11100111001ccccc..0ddddd001aaaaa" heavy(tied(D, &[D, R, R]));
    M2_vmpy2s_s1pack "{0} = vmpyh({1},{2}):<<1:rnd:sat" "r1, r2" "11101101101bbbbb..0ccccc111aaaaa" heavy(saturating(gives(R, &[R, R])));
    M2_vmpy2es_s0 "{0} = vmpyeh({1},{2}):sat" "r1, r2" "11101000000bbbbb..0ccccc110aaaaa" heavy(saturating(gives(D, &[D, D])));
    M2_vmac2es "{0} += vmpyeh({2},{3})" "r1, r2, r3" "11101010001ccccc..0ddddd010aaaaa" heavy(tied(D, &[D, D, D]));
    A2_vraddub "{0} = vraddub({1},{2})" "r1, r2" "11101000010bbbbb..0ccccc001aaaaa" heavy(gives(D, &[D, D]));
    M2_vraddh "{0} = vraddh({1},{2})" "r1, r2" "11101001001bbbbb..0ccccc111aaaaa" heavy(gives(R, &[D, D]));
    M2_vradduh "{0} = vradduh({1},{2})" "r1, r2" "11101001000bbbbb..0ccccc001aaaaa" heavy(gives(R, &[D, D]));
    S2_valignrb "{0} = valignb({1},{2},{3})" "r1, r2, r3" "11000010000ccccc..0bbbbb0ddaaaaa" gives(D, &[D, D, P]);
}
