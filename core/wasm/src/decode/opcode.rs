//! One row for each operator: what kind it is, and the types that it takes and gives.

use super::Reader;
use crate::pace::Pace;
use crate::types::{F32, F64, I32, I64, NULLABLE, TypeCode, VECTORS};
use crate::{Cause, features, limits};

/// Operators of one kind have the same immediates and are validated alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Unreachable,
    Nop,
    Block,
    Loop,
    If,
    Else,
    End,
    Branch,
    BranchIf,
    BranchTable,
    Return,
    Call,
    CallIndirect,
    Drop,
    Select,
    TypedSelect,
    LocalGet,
    LocalSet,
    LocalTee,
    GlobalGet,
    GlobalSet,
    TableGet,
    TableSet,
    Load,
    Store,
    MemorySize,
    MemoryGrow,
    I32Const,
    I64Const,
    FloatConst,
    Unary,
    Binary,
    RefNull,
    RefIsNull,
    RefFunc,
    MemoryInit,
    DataDrop,
    MemoryCopy,
    MemoryFill,
    TableInit,
    ElementDrop,
    TableCopy,
    TableGrow,
    TableSize,
    TableFill,
    /// Which one is its first immediate.
    #[cfg(feature = "vectors")]
    Vector,
    ReturnCall,
    ReturnCallIndirect,
    Throw,
    ThrowRef,
    TryTable,
    Illegal,
}

impl Kind {
    const fn only_with(self, feature: bool) -> Self {
        if feature { self } else { Self::Illegal }
    }

    /// `Block`, `Loop`, `If` or `Else`, from the two low bits of its number.
    #[inline(always)]
    pub fn of_block(bits: u32) -> Self {
        const { assert!(Self::Block as u8 == 2 && Self::Else as u8 == 5) };
        match bits % 4 {
            2 => Self::Block,
            3 => Self::Loop,
            0 => Self::If,
            _ => Self::Else,
        }
    }
}

/// The operators behind the `0xfc` prefix take the unassigned codes from here on.
pub(crate) const PREFIXED: u8 = 0xd3;
const PREFIXED_COUNT: u8 = 18;
/// Stands for all those behind the `0xfd` prefix.
const VECTOR: u8 = PREFIXED + PREFIXED_COUNT;
const ILLEGAL: u8 = VECTOR + VECTORS as u8;

/// In the alignment of a load or store, says that a memory's index follows.
pub(crate) const NAMES_MEMORY: u8 = 64;

#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub(crate) struct Operator {
    pub kind: Kind,
    pub code: u8,
    /// The type of a numeric operator's operands, or of the value that is stored.
    pub operand: TypeCode,
    pub result: TypeCode,
}

impl Operator {
    #[cfg(feature = "vectors")]
    pub const LOAD: Self = Self { kind: Kind::Load, code: 0x28, operand: 0, result: I32 };

    /// The base-2 logarithm of the bytes that a load or store touches.
    pub fn access_shift(self) -> u32 {
        const SHIFTS: [u8; 23] =
            [2, 3, 2, 3, 0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 2, 3, 2, 3, 0, 1, 0, 1, 2];
        SHIFTS.get(usize::from(self.code.wrapping_sub(0x28))).map_or(0, |&shift| shift.into())
    }
}

/// Each run lasts until the next one starts.
#[rustfmt::skip]
const RUNS: &[(u8, Kind, TypeCode, TypeCode)] = {
    use Kind::*;
    use features::{EXCEPTIONS, TAIL_CALLS};
    const P: u8 = PREFIXED;
    &[
        (0x00, Unreachable, 0, 0), (0x01, Nop, 0, 0), (0x02, Block, 0, 0), (0x03, Loop, 0, 0),
        (0x04, If, 0, 0), (0x05, Else, 0, 0), (0x06, Illegal, 0, 0),
        (0x08, Throw.only_with(EXCEPTIONS), 0, 0), (0x09, Illegal, 0, 0),
        (0x0a, ThrowRef.only_with(EXCEPTIONS), 0, 0), (0x0b, End, 0, 0),
        (0x0c, Branch, 0, 0), (0x0d, BranchIf, 0, 0), (0x0e, BranchTable, 0, 0),
        (0x0f, Return, 0, 0), (0x10, Call, 0, 0), (0x11, CallIndirect, 0, 0),
        (0x12, ReturnCall.only_with(TAIL_CALLS), 0, 0),
        (0x13, ReturnCallIndirect.only_with(TAIL_CALLS), 0, 0), (0x14, Illegal, 0, 0),
        (0x1a, Drop, 0, 0), (0x1b, Select, 0, 0), (0x1c, TypedSelect, 0, 0), (0x1d, Illegal, 0, 0),
        (0x1f, TryTable.only_with(EXCEPTIONS), 0, 0),
        (0x20, LocalGet, 0, 0), (0x21, LocalSet, 0, 0), (0x22, LocalTee, 0, 0),
        (0x23, GlobalGet, 0, 0), (0x24, GlobalSet, 0, 0),
        (0x25, TableGet, 0, 0), (0x26, TableSet, 0, 0), (0x27, Illegal, 0, 0),
        (0x28, Load, 0, I32), (0x29, Load, 0, I64), (0x2a, Load, 0, F32), (0x2b, Load, 0, F64),
        (0x2c, Load, 0, I32), (0x30, Load, 0, I64),
        (0x36, Store, I32, 0), (0x37, Store, I64, 0), (0x38, Store, F32, 0), (0x39, Store, F64, 0),
        (0x3a, Store, I32, 0), (0x3c, Store, I64, 0),
        (0x3f, MemorySize, 0, I32), (0x40, MemoryGrow, I32, I32),
        (0x41, I32Const, 0, I32), (0x42, I64Const, 0, I64),
        (0x43, FloatConst, 0, F32), (0x44, FloatConst, 0, F64),
        // Tests and comparisons.
        (0x45, Unary, I32, I32), (0x46, Binary, I32, I32),
        (0x50, Unary, I64, I32), (0x51, Binary, I64, I32),
        (0x5b, Binary, F32, I32), (0x61, Binary, F64, I32),
        // Arithmetic.
        (0x67, Unary, I32, I32), (0x6a, Binary, I32, I32),
        (0x79, Unary, I64, I64), (0x7c, Binary, I64, I64),
        (0x8b, Unary, F32, F32), (0x92, Binary, F32, F32),
        (0x99, Unary, F64, F64), (0xa0, Binary, F64, F64),
        // Conversions, reinterpretations and sign extensions.
        (0xa7, Unary, I64, I32), (0xa8, Unary, F32, I32), (0xaa, Unary, F64, I32),
        (0xac, Unary, I32, I64), (0xae, Unary, F32, I64), (0xb0, Unary, F64, I64),
        (0xb2, Unary, I32, F32), (0xb4, Unary, I64, F32), (0xb6, Unary, F64, F32),
        (0xb7, Unary, I32, F64), (0xb9, Unary, I64, F64), (0xbb, Unary, F32, F64),
        (0xbc, Unary, F32, I32), (0xbd, Unary, F64, I64),
        (0xbe, Unary, I32, F32), (0xbf, Unary, I64, F64),
        (0xc0, Unary, I32, I32), (0xc2, Unary, I64, I64), (0xc5, Illegal, 0, 0),
        (0xd0, RefNull, 0, 0), (0xd1, RefIsNull, 0, 0), (0xd2, RefFunc, 0, 0),
        // Saturating truncations.
        (P, Unary, F32, I32), (P + 2, Unary, F64, I32),
        (P + 4, Unary, F32, I64), (P + 6, Unary, F64, I64),
        (P + 8, MemoryInit, 0, 0), (P + 9, DataDrop, 0, 0), (P + 10, MemoryCopy, 0, 0),
        (P + 11, MemoryFill, 0, 0), (P + 12, TableInit, 0, 0), (P + 13, ElementDrop, 0, 0),
        (P + 14, TableCopy, 0, 0), (P + 15, TableGrow, 0, 0), (P + 16, TableSize, 0, 0),
        (P + 17, TableFill, 0, 0),
        #[cfg(feature = "vectors")]
        (VECTOR, Vector, 0, crate::types::V128),
        (ILLEGAL, Illegal, 0, 0),
    ]
};

static OPERATORS: [Operator; ILLEGAL as usize + 1] = {
    let mut rows = [Operator { kind: Kind::Illegal, code: 0, operand: 0, result: 0 }; _];
    let (mut code, mut run) = (0, 0);
    while code <= ILLEGAL {
        if RUNS[run + 1].0 == code {
            run += 1;
        }
        let (_, kind, operand, result) = RUNS[run];
        rows[code as usize] = Operator { kind, code, operand, result };
        code += 1;
    }
    rows
};

/// Names the proposal that an illegal opcode belongs to.
pub(crate) fn why_illegal(code: u8) -> Cause {
    match code {
        0x06 | 0x07 | 0x09 | 0x18 | 0x19 => Cause::LegacyExceptions,
        0x08 | 0x0a | 0x1f => Cause::Exceptions,
        0x12 | 0x13 => Cause::TailCalls,
        0x14 | 0x15 | 0xd4..=0xd6 => Cause::FunctionReferences,
        0xd3 | 0xfb => Cause::GarbageCollection,
        0xfd => Cause::Simd,
        0xfe => Cause::Threads,
        _ => Cause::Opcode,
    }
}

impl Reader<'_> {
    /// Marks and reads an opcode. Gives [`Kind::Illegal`] from the first failure on.
    #[inline(always)]
    pub fn operator(&mut self) -> Operator {
        self.mark = self.position;
        let code = match self.next_byte() {
            Some(code @ ..PREFIXED) => code,
            other => self.rare_opcode(other),
        };
        OPERATORS[usize::from(code.min(ILLEGAL))]
    }

    #[inline(never)]
    fn rare_opcode(&mut self, first: Option<u8>) -> u8 {
        let cause = match first {
            Some(0xfc) => match self.u32() {
                code if code < PREFIXED_COUNT.into() => return PREFIXED + code as u8,
                19..=22 => Cause::WideArithmetic,
                _ => Cause::Opcode,
            },
            Some(0xfd) if VECTORS => return VECTOR,
            Some(code) => why_illegal(code),
            None => Cause::UnexpectedEnd,
        };
        self.refuse(cause);
        ILLEGAL
    }

    /// The bits of a float constant.
    pub fn float_bits(&mut self, operator: Operator) -> u64 {
        self.fixed(if operator.result == F32 { 4 } else { 8 })
    }

    /// Passes over the immediates of any operator, and counts it as work. False if that is abandoned.
    pub fn skip_at_pace(&mut self, operator: Operator, pace: &Pace<'_>) -> bool {
        if operator.kind == Kind::BranchTable {
            for _ in 0..self.count() {
                self.u32();
                pace.spend(1);
            }
        }
        let start = self.position;
        self.skip_immediates(operator);
        pace.spend(if features::EXCEPTIONS { 1 + (self.position - start) / 8 } else { 1 })
    }

    /// Passes over the immediates of a valid operator, or the last label of a `br_table`.
    pub fn skip_immediates(&mut self, operator: Operator) {
        use Kind::*;
        let integers = match operator.kind {
            Unreachable | Nop | Else | End | Return | Drop | Select | Unary | Binary
            | RefIsNull | ThrowRef | Illegal => return,
            // The flags' bit lies in their first byte.
            Load | Store if features::MULTI_MEMORY => 2 + u8::from(self.peek() & NAMES_MEMORY != 0),
            CallIndirect | ReturnCallIndirect | Load | Store | MemoryInit | MemoryCopy
            | TableInit | TableCopy => 2,
            Block | Loop | If => 1 + u8::from(self.peek() == NULLABLE),
            TypedSelect => {
                self.u32();
                1 + u8::from(self.peek() == NULLABLE)
            }
            TryTable if features::EXCEPTIONS => {
                self.block_type();
                return self.skip_catches();
            }
            FloatConst => {
                self.float_bits(operator);
                return;
            }
            #[cfg(feature = "vectors")]
            Vector => return self.skip_vector_immediates(),
            _ => 1,
        };
        for _ in 0..integers {
            while self.next_byte().is_some_and(|byte| byte >= 0x80) {}
        }
    }

    #[inline(never)]
    pub fn skip_catches(&mut self) {
        for _ in 0..self.count().min(limits::CATCHES) {
            self.catch();
            self.u32();
        }
    }
}
