//! The register files, their classes, and the roles that AAPCS64 and the sandbox give them.

use super::instructions::{
    LDRDui, LDRQui, LDRSui, LDRWui, LDRXui, STRDui, STRQui, STRSui, STRWui, STRXui,
};
use thimble_core::ir::{Bank, ClassId, Kind, Reg, View, linked};
use thimble_core::target::Class;

pub const fn x(unit: u8) -> Reg {
    Reg::physical(Bank::General, View::Whole, unit)
}

pub const fn w(unit: u8) -> Reg {
    Reg::physical(Bank::General, View::Narrow, unit)
}

pub const XZR: Reg = x(31);
pub const WZR: Reg = w(31);
pub const LR: Reg = x(30);
/// For long offsets, far jumps, float constants and stubs.
pub const SCRATCH: Reg = x(16);
const PLATFORM: Reg = x(18);
pub const CONTEXT: Reg = x(28);
pub const MEMORY_BASE: Reg = x(27);
pub const MEMORY_SIZE: Reg = w(26);

pub const NZCV: Reg = Reg::physical(Bank::Special, View::Whole, 0);
/// It shares number 31 with the zero register, but no operand can be both.
pub const SP: Reg = Reg::physical(Bank::Special, View::Whole, 1);
pub const WSP: Reg = SP.with_view(View::Narrow);

/// The flags, as rows name them.
pub const FLAGS: u8 = NZCV.mask() as u8;

pub const RESERVED: u32 = SCRATCH.mask() | PLATFORM.mask() | XZR.mask();
/// Those that a user cannot take away: the arguments, and the ones with a job above.
pub const IN_USE: u32 =
    0xff | SCRATCH.mask() | MEMORY_SIZE.mask() | MEMORY_BASE.mask() | CONTEXT.mask() | LR.mask();
/// `x0` to `x17`, and the link register.
pub const GENERAL_CLOBBERED: u32 = 0x4003_ffff;
/// `x19` to `x30`.
pub const GENERAL_SAVED: u32 = 0x7ff8_0000;
/// `d8` to `d15`.
pub const FLOAT_SAVED: u32 = 0xff00;

/// Temporaries come before argument registers, so that those stay free for their hints.
pub const PREFERENCE: [&[u32]; 2] =
    [&[0x0002_ff00, 0xff, 0x1ff8_0000, u32::MAX], &[0xffff_0000, 0xff, FLOAT_SAVED]];

/// The zero register of one width.
pub const fn zero(wide: bool) -> Reg {
    if wide { XZR } else { WZR }
}

pub mod class {
    use thimble_core::ir::ClassId;

    /// With the zero register.
    pub const W: ClassId = ClassId(0);
    pub const X: ClassId = ClassId(1);
    /// With neither the zero register nor the stack pointer, so every row takes them.
    pub const W_COMMON: ClassId = ClassId(2);
    pub const X_COMMON: ClassId = ClassId(3);
    /// With the stack pointer.
    pub const W_SP: ClassId = ClassId(4);
    pub const X_SP: ClassId = ClassId(5);
    /// With both.
    pub const W_ALL: ClassId = ClassId(6);
    pub const S: ClassId = ClassId(8);
    pub const D: ClassId = ClassId(9);
    pub const Q: ClassId = ClassId(10);
}

const NUMBERED: u32 = u32::MAX >> 1;

const fn narrow(members: u32, special: Reg) -> Class {
    let (bank, view, kind, part) = (Bank::General, View::Narrow, Kind::I32, ClassId::NONE);
    Class { bank, view, members, special, kind, part, spill: STRWui, reload: LDRWui }
}

const fn wide(members: u32, special: Reg, part: ClassId) -> Class {
    let (bank, view, kind) = (Bank::General, View::Whole, Kind::I64);
    Class { bank, view, members, special, kind, part, spill: STRXui, reload: LDRXui }
}

const SINGLE: Class = Class {
    bank: Bank::Second,
    kind: Kind::F32,
    spill: STRSui,
    reload: LDRSui,
    ..narrow(u32::MAX, Reg::NONE)
};

const DOUBLE: Class = Class {
    bank: Bank::Second,
    kind: Kind::F64,
    spill: STRDui,
    reload: LDRDui,
    ..wide(u32::MAX, Reg::NONE, class::S)
};

/// A callee keeps only the low halves of `v8` to `v15`, so no vector lives in those.
const VECTOR: Class = Class {
    view: View::Vector,
    members: !FLOAT_SAVED,
    kind: Kind::V128,
    part: ClassId::NONE,
    spill: STRQui,
    reload: LDRQui,
    ..DOUBLE
};

pub static CLASSES: [Class; 10 + linked::VECTORS as usize] = *[
    narrow(u32::MAX, Reg::NONE),
    wide(u32::MAX, Reg::NONE, class::W),
    narrow(NUMBERED, Reg::NONE),
    wide(NUMBERED, Reg::NONE, class::W_COMMON),
    narrow(NUMBERED, WSP),
    wide(NUMBERED, SP, class::W_SP),
    narrow(u32::MAX, WSP),
    wide(u32::MAX, SP, class::W_ALL),
    SINGLE,
    DOUBLE,
    VECTOR,
]
.first_chunk()
.unwrap();
