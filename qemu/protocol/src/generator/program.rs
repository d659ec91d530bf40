//! A generated program: routines of statements on variables, with jumps in any shape.
//!
//! Every routine's first parameter points to the *block*, a buffer that all of them share. Any
//! statement that [`Statement::is_optional`] can be left out, which is how a failure shrinks.

use alloc::boxed::Box;
use alloc::vec::Vec;

use thimble_core::ir::VectorOperation;
use thimble_core::{BinaryOp, FloatCondition, IntCondition, Lanes, Signature, Type, UnaryOp};

pub const BLOCK_BYTES: u32 = 512;
/// After the block's data, 8 bytes each: the addresses of `mix` and of `grow`.
pub const MIX_OFFSET: u32 = BLOCK_BYTES;
pub const GROW_OFFSET: u32 = BLOCK_BYTES + 8;
/// How many variables of a routine hold vectors. They are numbered apart from the others.
pub const VECTORS: usize = 4;
pub const SLOT_BYTES: u32 = 64;
pub const DATA_BYTES: u32 = 64;
/// No sandbox's memory is larger, even after growing.
pub const LARGEST_MEMORY_BYTES: u32 = 12288;

/// Enough to overflow both kinds of argument register, on every target.
pub const MIX_PARAMETERS: [Type; 20] = {
    use Type::*;
    [
        I32, F64, I64, F32, I32, I64, F64, I32, F32, I64, F64, F32, I32, F64, I64, F32, F64, I32,
        F32, I64,
    ]
};

pub struct Program {
    /// A routine calls only later ones. The first takes the block, and its result is stored there.
    pub routines: Vec<Routine>,
    pub sandbox: Option<thimble_core::sandbox::Sandbox>,
    /// If there is one, every routine gives a second result of this type, made from its first.
    pub second_result: Option<Type>,
}

pub struct Routine {
    /// The parameters come first.
    pub variables: Vec<Type>,
    pub parameters: usize,
    pub labels: usize,
    /// Whether it has a [`Space::Slot`], which starts as zeros.
    pub has_slot: bool,
    pub statements: Vec<Statement>,
    /// What it returns at its end.
    pub result: Expression,
    pub result_type: Type,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Set(usize, Expression),
    /// Each variable takes the next one's value, all at once.
    Rotate(Vec<usize>),
    Store(Location, Expression),
    SetVector(usize, Vector),
    StoreVector(Location, Vector),
    Bind {
        label: usize,
        is_loop: bool,
    },
    Seal(usize),
    Jump(usize),
    Branch {
        condition: Expression,
        when: bool,
        label: usize,
    },
    Switch {
        index: Expression,
        cases: Vec<usize>,
        default: usize,
    },
    TrapIf(Expression, u32),
    Return(Expression),
    Grow,
    Cut,
    Cold,
}

impl Statement {
    pub fn is_optional(&self) -> bool {
        !matches!(self, Self::Bind { .. })
    }
}

#[derive(Clone, Debug)]
pub enum Expression {
    Constant(Type, u64),
    Get(usize),
    Load(Box<Location>),
    MemorySize,
    Binary(BinaryOp, Box<[Expression; 2]>),
    Compare(IntCondition, Box<[Expression; 2]>),
    CompareFloats(FloatCondition, Box<[Expression; 2]>),
    Select(Box<[Expression; 3]>),
    Apply(Change, Box<Expression>),
    /// The arguments after the block.
    Call(usize, Vec<Expression>),
    Mix(Vec<Expression>),
    /// An operation on a vector that gives a number.
    FromVector(VectorOperation, Box<Vector>),
}

/// A vector, or a number where an operation on vectors takes one.
#[derive(Clone, Debug)]
pub enum Vector {
    Number(Expression),
    Constant(u128),
    Get(usize),
    Load(Box<Location>),
    Operate(VectorOperation, Vec<Vector>),
    Shuffle([u8; 16], Box<[Vector; 2]>),
    Select(Expression, Box<[Vector; 2]>),
    /// As [`Change::Quiet`], in each lane.
    Quiet(Lanes, Box<Vector>),
}

/// An operation on one value.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    Unary(UnaryOp),
    SignExtendLow(u32),
    Saturate {
        bits: u32,
        signed: bool,
    },
    Convert {
        to: Type,
        signed: bool,
    },
    Bitcast(Type),
    /// Makes any NaN the canonical one, since arithmetic may give others.
    Quiet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Block,
    Slot,
    Data,
    /// The sandbox's memory. An access outside it traps with this code.
    Memory(u32),
}

#[derive(Clone, Debug)]
pub struct Location {
    pub space: Space,
    pub index: Expression,
    pub offset: u32,
    pub of: Type,
    pub bytes: u8,
    pub alignment: u8,
    /// A hint, which need not be true.
    pub likely_alignment: u8,
    pub signed: bool,
    pub volatile: bool,
}

pub fn size_of_type(of: Type) -> u8 {
    match of {
        Type::I32 | Type::F32 => 4,
        Type::V128 => 16,
        _ => 8,
    }
}

pub fn canonical_nan(of: Type) -> u64 {
    if of == Type::F32 { 0x7fc0_0000 } else { 0x7ff8_0000_0000_0000 }
}

/// The canonical NaN in each lane.
pub fn canonical_nans(lanes: Lanes) -> u128 {
    let of = if lanes == Lanes::F32x4 { Type::F32 } else { Type::F64 };
    (0..lanes.count()).fold(0, |all, _| all << (8 * lanes.bytes()) | u128::from(canonical_nan(of)))
}

/// The bytes of [`Space::Data`].
pub fn data() -> [u8; DATA_BYTES as usize] {
    core::array::from_fn(|index| (index as u8).wrapping_mul(167) ^ 0x5c)
}

/// Depends on every bit and on the order. It is what `mix` gives for its arguments' bits.
pub fn digest(words: impl IntoIterator<Item = u64>) -> u64 {
    words
        .into_iter()
        .fold(1, |sum, word| (sum.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4b))
}

pub fn digest_bytes(bytes: &[u8]) -> u64 {
    digest(words_of(bytes))
}

/// Depends on each word that differs from what it was. The lengths are multiples of eight.
pub fn digest_changes(before: &[u64], after: &[u64]) -> u64 {
    let mut sum = 0;
    // An emulator pays for each branch, so one test covers eight words.
    for (place, (old, new)) in
        before.as_chunks::<8>().0.iter().zip(after.as_chunks::<8>().0).enumerate()
    {
        let differs = |at: usize| old[at] ^ new[at];
        let half = |at| differs(at) | differs(at + 1) | differs(at + 2) | differs(at + 3);
        if half(0) | half(4) != 0 {
            sum = digest([sum, place as u64].into_iter().chain(*new));
        }
    }
    sum
}

/// The last word is padded with zeros.
pub fn words_of(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, rest) = bytes.as_chunks();
    whole.iter().map(|&word| u64::from_le_bytes(word)).chain(rest.chunks(8).map(widen))
}

/// Up to eight little-endian bytes, zero-extended.
pub fn widen(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte))
}

/// The memory's size after `grow`.
pub fn grown(memory_bytes: u32) -> u32 {
    (memory_bytes + 41).min(LARGEST_MEMORY_BYTES)
}

impl Program {
    /// Each routine's, and last that of the function which starts the first.
    pub fn signatures(&self) -> Vec<Signature<'_>> {
        let routines = self.routines.iter().map(|routine| {
            let (parameters, first) =
                (&routine.variables[..routine.parameters], routine.result_type);
            match self.second_result {
                Some(second) => Signature::with_two_results(parameters, [first, second]),
                None => Signature::new(parameters, Some(first)),
            }
        });
        routines.chain([Signature::new(&[Type::Ptr], Some(Type::Ptr))]).collect()
    }

    /// Leaves out the optional statements whose flag is set.
    pub fn without(mut self, dropped: &[bool]) -> Self {
        let mut flags = dropped.iter();
        for routine in &mut self.routines {
            routine.statements.retain(|one| !one.is_optional() || flags.next() != Some(&true));
        }
        self
    }
}
