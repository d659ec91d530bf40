//! The shapes that rows come in, and how to get from a row to its relatives.

use super::registers::FLAGS;
use super::registers::class::{Q, X_COMMON, X_SP};
use thimble_core::ir::flag::{
    CONDITIONAL_JUMP, CONSTRAINED_DEFS, CONSTRAINED_USES, DETOURS, EFFECTS, PSEUDO,
    REMATERIALISABLE,
};
use thimble_core::ir::{ClassId, Opcode, Row, flag, linked};

/// A position that marks a register as tied to another, and so not encoded.
pub const UNENCODED: u8 = 32;
const USUAL: [u8; 4] = [0, 5, 16, 10];
const SOURCES: [u8; 4] = [5, 16, 0, 0];
const TIED: [u8; 4] = [0, UNENCODED, 5, 0];
/// Those of a tied row on vectors, whatever its format says.
pub const TIED_LANES: [u8; 4] = [0, UNENCODED, 5, 16];
const LINKED_FORMATS: usize =
    1 + if linked::VECTORS { Format::AccessedLane } else { Format::BranchOnBit } as usize;

macro_rules! formats {
    ($($(#[$about:meta])* $name:ident $positions:expr;)*) => {
        /// Where a row's operands go.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Format { $($(#[$about])* $name,)* }

        /// Each format, with the lowest bit of each slot's register number.
        pub static FORMATS: [(Format, [u8; 4]); LINKED_FORMATS] = *[$((Format::$name, $positions),)*].first_chunk().unwrap();
    };
}

formats! {
    /// Generic rows have this one too.
    Pseudo USUAL;
    Plain USUAL;
    /// `Plain`, after a `nop`.
    AfterNop USUAL;
    Sources SOURCES;
    Move [0, 16, 0, 0];
    /// The immediate is `kind << 6 | amount`: see [`shift`].
    Shifted USUAL;
    /// The immediate is `kind << 3 | amount`: see [`extend`].
    Extended USUAL;
    /// Twelve bits, and a shift of 0 or 12 in slot 2.
    Arithmetic USUAL;
    /// The immediate is a mask's 13-bit code.
    Logical USUAL;
    /// Sixteen bits, and their shift in the slot after the registers.
    MoveWide USUAL;
    MoveKeep TIED;
    /// The rotation, and the source's top bit in the slot after the registers.
    BitField USUAL;
    BitInsert TIED;
    Extract USUAL;
    Select USUAL;
    /// The condition, and in slot 2 the flags to set when it fails.
    ConditionalCompare SOURCES;
    SmallFloat USUAL;
    Exception USUAL;
    Scaled USUAL;
    Unscaled USUAL;
    /// A `Scaled` access, after a test of its base.
    Checked USUAL;
    /// Slot 3 says whether the index is signed, and the immediate whether it is scaled.
    Indexed USUAL;
    Pair [0, 10, 5, 0];
    Moving [UNENCODED, 0, 5, 0];
    MovingPair [UNENCODED, 0, 10, 5];
    /// The loop of [`super::atomics`].
    Swap USUAL;
    Address USUAL;
    /// Loads a constant from among the code.
    Literal USUAL;
    Jump USUAL;
    /// The condition is in slot 0.
    BranchOnFlags USUAL;
    BranchOnZero USUAL;
    /// The bit's number is in slot 1.
    BranchOnBit USUAL;
    /// Moves its base by its own size.
    MovingPast [UNENCODED, 0, 5, 0];
    /// Eight bits.
    Byte USUAL;
    /// From here on the immediate is a [`Shape`](super::shapes::Shape).
    AnyLanes USUAL;
    /// Of up to 32 bits.
    ShortLanes USUAL;
    FloatLanes USUAL;
    /// Short lanes, signed or not.
    EitherSign USUAL;
    AnyEitherSign USUAL;
    /// The same, from either half.
    Long USUAL;
    /// With a count of bits.
    Left USUAL;
    LongLeft USUAL;
    Right USUAL;
    ByteCount USUAL;
    ShortSplat USUAL;
    /// With a lane's number, and limits on its size.
    Lane USUAL;
    NarrowLane USUAL;
    ShortLane USUAL;
    WordLane USUAL;
    DoubleLane USUAL;
    TwoLanes USUAL;
    LoadedLanes USUAL;
    AccessedLane USUAL;
}

pub mod shift {
    pub const LSL: i32 = 0;
    pub const LSR: i32 = 1 << 6;
    pub const ASR: i32 = 2 << 6;
    pub const ROR: i32 = 3 << 6;
}

pub mod extend {
    pub const UXTB: i32 = 0;
    pub const UXTH: i32 = 1 << 3;
    pub const UXTW: i32 = 2 << 3;
    pub const UXTX: i32 = 3 << 3;
    pub const SXTB: i32 = 4 << 3;
    pub const SXTH: i32 = 5 << 3;
    pub const SXTW: i32 = 6 << 3;
}

/// The codes that test the flags. Flipping the lowest bit gives the opposite.
pub mod condition {
    pub const EQ: i32 = 0;
    pub const NE: i32 = 1;
    pub const HS: i32 = 2;
    pub const LO: i32 = 3;
    pub const MI: i32 = 4;
    pub const VS: i32 = 6;
    pub const HI: i32 = 8;
    pub const LS: i32 = 9;
    pub const GE: i32 = 10;
    pub const LT: i32 = 11;
    pub const GT: i32 = 12;
    pub const LE: i32 = 13;
    /// Always holds, and so does its opposite.
    pub const AL: i32 = 14;
}

/// The second operand of an arithmetic or logical family, as the distance from its first row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register = 0,
    Shifted = 2,
    Immediate = 4,
    /// Arithmetic only.
    Extended = 6,
}

impl Operand {
    pub const fn of(self, family: Opcode, wide: bool) -> Opcode {
        sized(Opcode(family.0 + self as u16), wide)
    }
}

/// The address of a load or store, as the distance from its first row.
#[derive(Clone, Copy)]
pub enum Addressing {
    Scaled,
    Unscaled,
    NarrowIndex,
    WideIndex,
}

impl Addressing {
    /// How many rows an access has.
    pub const COUNT: u16 = 4;

    pub const fn of(self, access: Opcode) -> Opcode {
        Opcode(access.0 + self as u16)
    }

    /// The form that holds this offset, if one does.
    pub const fn for_offset(offset_bytes: i32, access_bytes: u8) -> Option<Self> {
        let size = access_bytes as u32;
        if offset_bytes as u32 & (size - 1) == 0 && (offset_bytes as u32) < size << 12 {
            Some(Self::Scaled)
        } else if crate::shared::fits_signed(offset_bytes, 9) {
            Some(Self::Unscaled)
        } else {
            None
        }
    }
}

/// A row on W or S registers, or the next one, which does the same on X or D.
pub const fn sized(narrow: Opcode, wide: bool) -> Opcode {
    Opcode(narrow.0 + wide as u16)
}

pub const fn row(defs: &[ClassId], uses: &[ClassId], format: Format, bits: u32) -> Row {
    Row::new(defs, uses).encoded(format as u8, bits)
}

pub const fn constant(class: ClassId, format: Format, bits: u32) -> Row {
    row(&[class], &[], format, bits).with(REMATERIALISABLE)
}

pub const fn unary(result: ClassId, source: ClassId, format: Format, bits: u32) -> Row {
    row(&[result], &[source], format, bits)
}

pub const fn binary(class: ClassId, format: Format, bits: u32) -> Row {
    row(&[class], &[class, class], format, bits)
}

pub const fn extended(result: ClassId, first: ClassId, second: ClassId, bits: u32) -> Row {
    row(&[result], &[first, second], Format::Extended, bits)
}

pub const fn accumulate(sum: ClassId, factor: ClassId, bits: u32) -> Row {
    row(&[sum], &[factor, factor, sum], Format::Plain, bits)
}

pub const fn after_nop(row: Row) -> Row {
    row.encoded(Format::AfterNop as u8, row.bits)
}

pub const fn select(class: ClassId, bits: u32) -> Row {
    binary(class, Format::Select, bits).reads_special(FLAGS)
}

pub const fn conditional_compare(uses: &[ClassId], bits: u32) -> Row {
    row(&[], uses, Format::ConditionalCompare, bits).reads_special(FLAGS).writes_special(FLAGS)
}

pub const fn branch(uses: &[ClassId], format: Format, bits: u32) -> Row {
    row(&[], uses, format, bits).with(CONDITIONAL_JUMP)
}

pub const fn load(class: ClassId, format: Format, bits: u32) -> Row {
    row(&[class], &[X_SP], format, bits).loads(1 << (bits >> 30))
}

pub const fn store(class: ClassId, format: Format, bits: u32) -> Row {
    row(&[], &[class, X_SP], format, bits).stores(1 << (bits >> 30))
}

pub const fn indexed(access: Row, index: ClassId) -> Row {
    Row { registers: 3, classes: [access.classes[0], X_SP, index, ClassId::NONE], ..access }
}

/// An access that first tests its base, which therefore cannot be the stack pointer.
pub const fn tested(mut access: Row) -> Row {
    access.classes[1] = X_COMMON;
    access.with(DETOURS).writes_special(FLAGS)
}

/// An access that also moves its base. Slot 0 and the last use must be one register.
pub const fn moving(defs: &[ClassId], uses: &[ClassId], bits: u32) -> Row {
    let format = if defs.len() + uses.len() == 4 { Format::MovingPair } else { Format::Moving };
    row(defs, uses, format, bits).with(CONSTRAINED_DEFS | CONSTRAINED_USES)
}

pub const fn past(moving: Row) -> Row {
    moving.encoded(Format::MovingPast as u8, moving.bits)
}

/// A vector from this many.
pub const fn lanes(operands: usize, format: Format, bits: u32) -> Row {
    row(&[Q], [Q; 3].split_at(operands).0, format, bits)
}

pub const fn tied_lanes(operands: usize, format: Format, bits: u32) -> Row {
    lanes(operands, format, bits).with(flag::TIED)
}

pub const fn swap(class: ClassId, bits: u32) -> Row {
    row(&[class], &[X_COMMON, class, class], Format::Swap, bits).with(EFFECTS).writes_special(FLAGS)
}

pub const fn float_compare(uses: &[ClassId], bits: u32) -> Row {
    row(&[], uses, Format::Sources, bits).writes_special(FLAGS)
}

/// What LLVM puts round a call. The frame has the arguments' room already, so it emits nothing.
pub const CALL_BRACKET: Row = Row::new(&[], &[]).with(PSEUDO | EFFECTS);

/// Whether a row works on 64 bits, where its encoding has the usual size bit.
pub const fn is_wide(row: &Row) -> bool {
    row.bits >> 31 != 0
}
