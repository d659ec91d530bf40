//! The opcodes that every target shares.
//!
//! `d` is the result and `a`, `b`, `c` the uses, in slot order. Integer operations wrap. A
//! condition is an `I32` that holds when it is not zero; compares give 0 or 1. Operands have the
//! result's type unless a line says otherwise. A pointer counts as the integer of its size.

use super::definition::types::{ANY, F32, F64, FLOAT, I32, I64, INT, POINTER, RESULT, SAME};
use super::definition::{Definition, Group, Support};
use super::flag::{
    CALL, COMMUTES, CONDITIONAL_JUMP, EFFECTS, JUMP, LIST, PLACE, REMATERIALISABLE, RETURN,
    TABLE_JUMP, TAIL_CALL,
};
use super::{Opcode, Row, linked};

const fn structure(results: &[u8], operands: &[u8]) -> Definition {
    Definition::new(Group::Structure, results, operands)
}

const fn source(result: u8, operands: &[u8]) -> Definition {
    Definition::new(Group::Source, &[result], operands)
}

const fn operation(result: u8, operands: &[u8]) -> Definition {
    Definition::new(Group::Operation, &[result], operands)
}

const fn condition(operands: u8) -> Definition {
    Definition { is_condition: true, ..operation(I32, &[operands, SAME]) }
}

const fn load(result: u8, bytes: u8) -> Definition {
    let access = Definition::new(Group::Access, &[result], &[POINTER]);
    Definition { row: access.row.loads(bytes), ..access }
}

const fn store(value: u8, bytes: u8) -> Definition {
    let access = Definition::new(Group::Access, &[], &[value, POINTER]);
    Definition { row: access.row.stores(bytes), ..access }
}

const fn atomic(results: &[u8], operands: &[u8]) -> Definition {
    Definition::new(Group::Atomic, results, operands).with(EFFECTS)
}

const fn control(operands: &[u8], flags: u16) -> Definition {
    Definition::new(Group::Control, &[], operands).with(flags)
}

const fn vector(operands: &[u8]) -> Definition {
    Definition::new(Group::Vector, &[ANY], operands).everywhere()
}

const UNARY: Definition = operation(INT, &[SAME]);
const BINARY: Definition = operation(INT, &[SAME, SAME]);
const SYMMETRIC: Definition = BINARY.with(COMMUTES);
const FLOAT_UNARY: Definition = operation(FLOAT, &[SAME]);
const FLOAT_BINARY: Definition = operation(FLOAT, &[SAME, SAME]);

/// One fact of every opcode, as a table, so that a firmware holds only the facts that it reads.
macro_rules! column {
    ($fact:ident) => {
        column!($fact, COUNT)
    };
    ($fact:ident, $length:ident) => {{
        let mut column = [DEFINITIONS[0].$fact; $length];
        let mut index = 0;
        while index < $length {
            column[index] = DEFINITIONS[index].$fact;
            index += 1;
        }
        column
    }};
}

pub const ROWS: &[Row] = &column!(row);
/// Patterns are checked against these, whether or not the build links them.
pub const EVERY_ROW: &[Row] = &column!(row, EVERY_COUNT);
const EVERY_COUNT: usize = DEFINITIONS.len();
pub static SIGNATURES: [[u8; 4]; COUNT] = column!(signature);
pub static SUPPORT: [Support; COUNT] = column!(support);
/// These two end with the operations, as nothing after those has either fact.
pub static EXPANSION_WEIGHTS: [u8; OPERATIONS_END] = column!(expansion_weight, OPERATIONS_END);
pub static IS_CONDITION: [bool; OPERATIONS_END] = column!(is_condition, OPERATIONS_END);
const OPERATIONS_END: usize = GROUP_STARTS[Group::Operation as usize + 1] as usize;

/// The first opcode of each group, and then the first of the target's.
pub(super) const GROUP_STARTS: [u16; Group::Vector as usize + 2] = {
    let mut starts = [0; Group::Vector as usize + 2];
    let mut index = 0;
    while index < DEFINITIONS.len() {
        let group = DEFINITIONS[index].group as usize;
        assert!(index == 0 || group >= DEFINITIONS[index - 1].group as usize);
        index += 1;
        starts[group + 1] = index as u16;
    }
    starts
};

macro_rules! generic_opcodes {
    ($($(#[$meaning:meta])* $name:ident $definition:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }
        $($(#[$meaning])* pub const $name: Opcode = Opcode(Index::$name as u16);)*
        const DEFINITIONS: &[Definition] = &[$($definition),*];
        const NAMES: &str = concat!($(stringify!($name), " "),*);
    };
}

/// How many generic opcodes there are, and so the first target opcode.
pub const COUNT: usize = if linked::VECTORS { DEFINITIONS.len() } else { G_VECTOR_UNARY.index() };

/// A generic opcode's name. One string holds them all, which spares the flash a table.
pub fn name(opcode: Opcode) -> Option<&'static str> {
    const LINKED: &str = {
        let (mut end, mut names) = (0, 0);
        while names < COUNT {
            names += (NAMES.as_bytes()[end] == b' ') as usize;
            end += 1;
        }
        NAMES.split_at(end).0
    };
    LINKED.split_ascii_whitespace().nth(opcode.index())
}

generic_opcodes! {
    /// Closes a block's circular list. The immediate is the block.
    BLOCK_END structure(&[], &[]).with(EFFECTS);
    /// `d = a`, of equal size. It never extends.
    COPY structure(&[ANY], &[ANY]).everywhere();
    /// One entry for each distinct predecessor.
    PHI structure(&[ANY], &[]).with(LIST).everywhere();
    IMPLICIT_DEF structure(&[ANY], &[]).with(REMATERIALISABLE).everywhere();
    /// Ends the entry block of a region with several entries, and lists them. Emits nothing.
    REGION_ENTRIES structure(&[], &[]).with(TABLE_JUMP).everywhere();
    /// Stands for a variable's value until the builder has finished SSA construction.
    READ_VARIABLE structure(&[ANY], &[]);
    /// Notes a block's last assignment to a variable, for as long.
    WRITE_VARIABLE structure(&[], &[ANY]).with(EFFECTS);

    /// The bits in `Inst::wide`, sign-extended for a 32-bit type. Floats too. A vector has them twice.
    G_CONSTANT source(ANY, &[]).with(REMATERIALISABLE).everywhere();
    /// The address of frame object `a`, plus the immediate.
    G_FRAME_INDEX source(POINTER, &[POINTER]).with(REMATERIALISABLE).everywhere();
    /// The address of a place.
    G_CODE_ADDRESS source(POINTER, &[]).with(PLACE | REMATERIALISABLE).everywhere();
    /// The parameter whose number is the immediate. Entry block only; the legaliser removes it.
    G_PARAMETER source(ANY, &[]);

    G_ADD SYMMETRIC.everywhere();
    G_SUB BINARY.everywhere();
    G_MUL SYMMETRIC.weighs(0);
    /// `MIN / -1` is `MIN`. A zero divisor gives any value, here and in the next three, and never
    /// faults: the builder guards each.
    G_SDIV BINARY.weighs(0);
    G_UDIV BINARY.weighs(0);
    /// `MIN % -1` is 0.
    G_SREM BINARY.weighs(0);
    G_UREM BINARY.weighs(0);
    G_AND SYMMETRIC.everywhere();
    G_OR SYMMETRIC.everywhere();
    G_XOR SYMMETRIC.everywhere();
    /// Shifts and rotates take their count modulo the width.
    G_SHL BINARY.everywhere();
    G_LSHR BINARY.everywhere();
    G_ASHR BINARY.everywhere();
    G_ROTL BINARY.weighs(2);
    G_ROTR BINARY.weighs(2);
    /// The high half of the double-width product.
    G_SMULH SYMMETRIC;
    G_UMULH SYMMETRIC;
    G_SMIN SYMMETRIC;
    G_SMAX SYMMETRIC;
    G_UMIN SYMMETRIC;
    G_UMAX SYMMETRIC;
    G_SADDSAT SYMMETRIC;
    G_UADDSAT SYMMETRIC;
    G_SSUBSAT BINARY;
    G_USUBSAT BINARY;
    /// `I32` only: `(a * b + 0x4000) >> 15` of the signed low halves, saturated to 16 bits.
    G_MUL_Q15 operation(I32, &[I32, I32]).with(COMMUTES);
    /// `I32` only: `(a * b) >> 31`, signed, rounded down and saturated to 32 bits.
    G_MUL_Q31 operation(I32, &[I32, I32]).with(COMMUTES);
    /// Whether the operation overflows. `d` is a condition, here and in the next five.
    G_SADD_OVERFLOWS condition(INT).with(COMMUTES);
    G_UADD_OVERFLOWS condition(INT).with(COMMUTES);
    G_SSUB_OVERFLOWS condition(INT);
    G_USUB_OVERFLOWS condition(INT);
    G_SMUL_OVERFLOWS condition(INT).with(COMMUTES);
    G_UMUL_OVERFLOWS condition(INT).with(COMMUTES);

    /// `MIN` stays `MIN`.
    G_ABS UNARY;
    /// Zero gives the width, here and in the next.
    G_CTLZ UNARY;
    G_CTTZ UNARY;
    G_CTPOP UNARY;
    G_BSWAP UNARY;
    /// Sign-extends the low 8, 16 or 32 bits, as the immediate says: fewer than the width.
    G_SEXT_INREG UNARY.weighs(1);
    /// Clamps signed `a` to the signed range of as many bits as the immediate: fewer than the width.
    G_SATURATE_SIGNED UNARY;
    /// Clamps signed `a` to the unsigned range of as many bits as the immediate.
    G_SATURATE_UNSIGNED UNARY;
    /// `I32` to `I64`, here and in the next.
    G_SEXT operation(I64, &[I32]).weighs(1);
    G_ZEXT operation(I64, &[I32]).weighs(1);
    /// `I64` to `I32`; or either to `S1`, which the legaliser turns into a mask.
    G_TRUNC operation(I32, &[INT]).weighs(1);
    /// Between an integer and a float of one size.
    G_BITCAST operation(ANY, &[ANY]).weighs(1);
    /// A 64-bit `d` from low half `a` and high half `b`, both `I32`.
    G_MERGE_VALUES operation(I64 | F64, &[I32, I32]);
    /// The `I32` half of a 64-bit `a` that starts at the immediate: bit 0 or 32.
    G_EXTRACT operation(I32, &[I64 | F64]);

    /// The immediate is an [`IntCondition`](super::IntCondition).
    G_ICMP condition(INT).everywhere();
    /// The immediate is a [`FloatCondition`](super::FloatCondition).
    G_FCMP condition(FLOAT);
    /// `d = if a { b } else { c }`
    G_SELECT operation(ANY, &[I32, RESULT, RESULT]);

    /// IEEE 754, to nearest even. NaN results follow WebAssembly's rules, here and below.
    G_FADD FLOAT_BINARY.with(COMMUTES);
    G_FSUB FLOAT_BINARY;
    G_FMUL FLOAT_BINARY.with(COMMUTES);
    G_FDIV FLOAT_BINARY;
    /// NaN if either is; -0 is below +0.
    G_FMINIMUM FLOAT_BINARY.with(COMMUTES);
    G_FMAXIMUM FLOAT_BINARY.with(COMMUTES);
    /// Changes the sign bit alone, as do the next two.
    G_FCOPYSIGN FLOAT_BINARY;
    G_FNEG FLOAT_UNARY;
    G_FABS FLOAT_UNARY;
    G_FSQRT FLOAT_UNARY;
    G_FCEIL FLOAT_UNARY;
    G_FFLOOR FLOAT_UNARY;
    G_INTRINSIC_TRUNC FLOAT_UNARY;
    G_INTRINSIC_ROUNDEVEN FLOAT_UNARY;
    G_FPEXT operation(F64, &[F32]);
    G_FPTRUNC operation(F32, &[F64]);
    G_SITOFP operation(FLOAT, &[INT]);
    G_UITOFP operation(FLOAT, &[INT]);
    /// Rounds toward zero and saturates. NaN gives 0.
    G_FPTOSI_SAT operation(INT, &[FLOAT]);
    G_FPTOUI_SAT operation(INT, &[FLOAT]);

    /// Every load reads at `a` plus the immediate. Every access has an `Inst::alignment`.
    G_LOAD load(ANY, 0);
    G_SEXTLOAD8 load(INT, 1);
    G_ZEXTLOAD8 load(INT, 1);
    G_SEXTLOAD16 load(INT, 2);
    G_ZEXTLOAD16 load(INT, 2);
    /// `I64` only, as are the next and `G_STORE32`.
    G_SEXTLOAD32 load(I64, 4);
    G_ZEXTLOAD32 load(I64, 4);
    /// Every store writes slot 0 at slot 1 plus the immediate.
    G_STORE store(ANY, 0);
    G_STORE8 store(INT, 1);
    G_STORE16 store(INT, 2);
    G_STORE32 store(I64, 4);
    /// The checked memory's base plus unsigned `I32` `a`. Traps with the code in
    /// `Inst::upper` unless `a` plus the unsigned immediate is at most the
    /// memory's size, which is below 2 GiB. The legaliser removes it.
    G_CHECKED_ADDRESS Definition::new(Group::Check, &[POINTER], &[I32]).with(EFFECTS);

    /// Orders the accesses on either side. The immediate is an [`Atomic`](super::Atomic), here and
    /// in the next two.
    G_FENCE atomic(&[], &[]).everywhere();
    /// Gives the whole value at aligned `a`, and in the same step combines `b` into it.
    G_ATOMICRMW atomic(&[INT], &[POINTER, RESULT]);
    /// The same, but it writes `c` if that value is `b`.
    G_ATOMIC_CMPXCHG atomic(&[INT], &[POINTER, RESULT, RESULT]);

    /// Goes to its place, which may be a trap.
    G_BR control(&[], JUMP).everywhere();
    /// The same, if `a` holds.
    G_BRCOND control(&[I32], CONDITIONAL_JUMP).everywhere();
    /// Goes to entry `a` of its list, which is in range. The legaliser removes it.
    G_BRJT control(&[I32], TABLE_JUMP);
    /// Goes to address `a`, which is one of the blocks in its list.
    G_BRINDIRECT control(&[POINTER], TABLE_JUMP).everywhere();
    /// Calls a symbol. Before legalisation, the list of a call or return holds the values in
    /// order, any results last; afterwards, the physical registers that carry them.
    G_CALL control(&[], CALL | PLACE);
    /// If it is variadic, the immediate is one more than the number of named arguments.
    G_CALL_INDIRECT control(&[POINTER], CALL);
    G_RETURN control(&[], RETURN);
    /// Frees the frame and jumps to a symbol. In a function that was cut, the place of this and of
    /// the next is the label of a region that does so.
    G_TAIL_CALL control(&[], TAIL_CALL | PLACE);
    /// The callee is the last value of its list, and travels in the target's tail register.
    G_TAIL_CALL_INDIRECT control(&[], TAIL_CALL);

    /// The immediate is a [`VectorOperation`](super::VectorOperation), which gives the types, here and
    /// in the next two. Where a machine works on 64 bits at a time, an integer stands for a vector:
    /// an operand is its low bits with zeros above, and a result takes its low bits.
    G_VECTOR_UNARY vector(&[ANY]);
    G_VECTOR_BINARY vector(&[ANY, ANY]);
    G_VECTOR_TERNARY vector(&[ANY, ANY, ANY]);
    /// Has a helper do the operation whose immediate is `b`, on the three vectors at `a`. The result
    /// takes the place of the first, and `d` means nothing.
    G_VECTOR_CALL Definition::new(Group::Vector, &[I32], &[POINTER, I32]).with(EFFECTS);
}
