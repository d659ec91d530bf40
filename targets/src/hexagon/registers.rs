//! Registers, their classes and their jobs.

use super::instructions::*;
use thimble_core::ir::{Bank, ClassId, Kind, Opcode, Reg, View};
use thimble_core::target::Class;

pub const fn general(number: u8) -> Reg {
    Reg::physical(Bank::General, View::Whole, number)
}

/// The pair whose low half is this even register.
pub const fn pair(number: u8) -> Reg {
    Reg::physical(Bank::General, View::Pair, number)
}

pub const fn predicate(number: u8) -> Reg {
    Reg::physical(Bank::Second, View::Whole, number)
}

pub const FIRST_ARGUMENT: Reg = general(0);
pub const SECOND_ARGUMENT: Reg = general(1);
pub const CONTEXT: Reg = general(25);
pub const MEMORY_BASE: Reg = general(26);
pub const MEMORY_SIZE: Reg = general(27);
/// Never live across a branch.
pub const SCRATCH: Reg = general(28);
pub const STACK_POINTER: Reg = general(29);
pub const FRAME_POINTER: Reg = general(30);
pub const LINK: Reg = general(31);
/// The frame pointer and the link register, which `allocframe` saves together.
pub const FRAME_RECORD: Reg = pair(30);
/// Holds the last test of an address's alignment.
pub const ALIGNED: Reg = predicate(3);

/// The modifier register `m0`. It is caller-saved, and only detours use it.
pub const STASH: Reg = Reg::physical(Bank::Special, View::Whole, 5);

/// The special units, as masks.
pub mod special {
    pub const PC: u8 = 1 << 0;
    /// The status register's sticky bit, which saturating instructions set and nothing clears.
    pub const OVERFLOW: u8 = 1 << 1;
    pub const LOOP_COUNT: u8 = 1 << 2;
    pub const LOOP_START: u8 = 1 << 3;
    /// The rest of the status register, with the rounding mode.
    pub const STATUS: u8 = 1 << 4;
    /// Those above, and [`STASH`](super::STASH).
    pub const ALL: u8 = (1 << 6) - 1;
}

pub const ARGUMENTS: u32 = 0x3f;
pub const CALLEE_SAVED: u32 = 0x0fff_0000;
pub const CALLER_SAVED: u32 = 0xffff | SCRATCH.mask() | LINK.mask();
pub const RESERVED: u32 = SCRATCH.mask() | STACK_POINTER.mask() | FRAME_RECORD.mask();
pub const IN_USE: u32 =
    ARGUMENTS | RESERVED | CONTEXT.mask() | MEMORY_BASE.mask() | MEMORY_SIZE.mask();
pub const PREDICATES: u32 = 0xf;
pub const PREFERENCE: [&[u32]; 2] = [&[!CALLEE_SAVED, CALLEE_SAVED], &[u32::MAX]];

pub const WORD: ClassId = ClassId(0);
pub const PAIR: ClassId = ClassId(1);
pub const PREDICATE: ClassId = ClassId(2);

const fn class(first: Reg, members: u32, kind: Kind, spill: Opcode, reload: Opcode) -> Class {
    let (bank, view) = (first.bank(), first.view());
    let part = if matches!(view, View::Pair) { WORD } else { ClassId::NONE };
    Class { bank, view, members, special: Reg::NONE, kind, part, spill, reload }
}

pub const CLASSES: &[Class] = &[
    class(general(0), u32::MAX, Kind::I32, S2_storeri_io, L2_loadri_io),
    class(pair(0), 0x5555_5555, Kind::I64, S2_storerd_io, L2_loadrd_io),
    class(predicate(0), PREDICATES, Kind::I32, STriw_pred, LDriw_pred),
];
