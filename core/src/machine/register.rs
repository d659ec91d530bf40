//! Register operands, and the units that physical registers occupy.

use super::linked;
use core::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// Up to 32 units that are allocated together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Bank {
    /// Integer registers.
    General,
    /// The target's second allocatable file: float or predicate registers.
    Second,
    /// Never allocated: flags, loop counters, a stack pointer outside the general file.
    Special,
}

/// How a physical register looks at its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum View {
    /// One whole unit.
    Whole,
    /// The low 32 bits of a wider unit. Writing it redefines the whole unit.
    Narrow,
    /// An even unit and the one after it.
    Pair,
    /// All 128 bits of a unit whose `Whole` is the low 64.
    Vector = 4,
}

/// The part of a virtual register that an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Part {
    /// All of it.
    Whole,
    /// The low half of a pair, or the narrow view of a unit.
    Low,
    /// The high half of a pair.
    High,
}

/// An index into the target's table of register classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassId(pub u8);

impl ClassId {
    /// No class: the register is generic, or the operand takes any.
    pub const NONE: Self = Self(u8::MAX);
}

/// One operand slot: a virtual register, a physical register, a frame object or nothing.
///
/// Slots past a row's register count hold plain numbers instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u16);

crate::arena::index_by!(Reg);

const PHYSICAL: u16 = 0x8000;
const FRAME_OBJECT: u16 = 0xc000;
/// Where a virtual register keeps its [`Part`].
const PART: u16 = if linked::REGISTER_PARTS { 3 } else { 0 };
const VIEW: u16 = if linked::VECTORS { 7 << 7 } else { 3 << 7 };

impl Reg {
    /// An empty slot.
    pub const NONE: Self = Self(u16::MAX);
    /// How many virtual registers can be named.
    pub const VIRTUAL_LIMIT: usize = 1 << 13;

    #[inline(always)]
    pub const fn from_index(index: usize) -> Self {
        Self((index as u16) << 2)
    }

    pub const fn physical(bank: Bank, view: View, unit: u8) -> Self {
        Self(PHYSICAL | (view as u16) << 7 | (bank as u16) << 5 | unit as u16)
    }

    pub const fn frame_object(index: usize) -> Self {
        Self(FRAME_OBJECT | index as u16)
    }

    #[inline(always)]
    pub const fn is_virtual(self) -> bool {
        self.0 < PHYSICAL
    }

    #[inline(always)]
    pub const fn is_physical(self) -> bool {
        self.0 & FRAME_OBJECT == PHYSICAL
    }

    #[inline]
    pub const fn as_frame_object(self) -> Option<usize> {
        if self.0 >= FRAME_OBJECT && self.0 != Self::NONE.0 {
            Some((self.0 - FRAME_OBJECT) as usize)
        } else {
            None
        }
    }

    /// A virtual register's row in side tables. For anything else it is past every table's end.
    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 >> 2) as usize
    }

    /// The part of a virtual register that is named.
    #[inline]
    pub const fn part(self) -> Part {
        match self.0 & PART {
            0 => Part::Whole,
            1 => Part::Low,
            _ => Part::High,
        }
    }

    /// Whether this names all of a virtual register.
    #[inline(always)]
    pub const fn is_whole_virtual(self) -> bool {
        self.0 & (PHYSICAL | PART) == 0
    }

    /// Whether this names only a part of a virtual register.
    #[inline(always)]
    pub const fn is_part(self) -> bool {
        self.0 & PART != 0 && self.is_virtual()
    }

    /// A virtual register without its part.
    #[inline(always)]
    pub const fn whole(self) -> Self {
        Self(self.0 & !PART)
    }

    /// The same part of another virtual register. At most one of the two may name a part.
    #[inline(always)]
    pub const fn moved_to(self, other: Self) -> Self {
        Self(other.0 | self.0 & PART)
    }

    /// That part of a whole virtual register, or the physical register that holds it.
    pub const fn with_part(self, part: Part) -> Self {
        match part {
            Part::Whole => self,
            _ if self.is_virtual() => Self(self.0 | part as u16),
            _ if !matches!(self.view(), View::Pair) => self.with_view(View::Narrow),
            _ => Self::physical(self.bank(), View::Whole, self.unit() + part as u8 - 1),
        }
    }

    pub const fn with_view(self, view: View) -> Self {
        Self(self.0 & !VIEW | (view as u16) << 7)
    }

    #[inline]
    pub const fn bank(self) -> Bank {
        match self.0 >> 5 & 3 {
            0 => Bank::General,
            1 => Bank::Second,
            _ => Bank::Special,
        }
    }

    /// [`Self::bank`] as a number, in a form that needs no branch.
    #[inline(always)]
    const fn bank_index(self) -> usize {
        let bits = (self.0 >> 5 & 3) as usize;
        if bits == 3 { 0 } else { bits }
    }

    #[inline]
    pub const fn view(self) -> View {
        match (self.0 & VIEW) >> 7 {
            0 => View::Whole,
            4 if linked::VECTORS => View::Vector,
            2.. if linked::REGISTER_PARTS => View::Pair,
            _ => View::Narrow,
        }
    }

    /// A physical register's first unit within its bank: its number in encodings.
    #[inline(always)]
    pub const fn unit(self) -> u8 {
        (self.0 & 31) as u8
    }

    /// A physical register's units within its bank.
    #[inline]
    pub const fn mask(self) -> u32 {
        let second_unit = if linked::REGISTER_PARTS { self.0 as u32 >> 7 & 2 } else { 0 };
        (1 | second_unit) << self.unit()
    }

    /// Whether two physical registers share a unit.
    #[inline]
    pub const fn overlaps(self, other: Self) -> bool {
        if !linked::REGISTER_PARTS {
            return (self.0 ^ other.0) & 0x7f == 0;
        }
        (self.0 ^ other.0) & 3 << 5 == 0 && self.mask() & other.mask() != 0
    }
}

/// A set of register units: one mask for each [`Bank`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Units(pub [u32; 3]);

impl Units {
    pub const NONE: Self = Self([0; 3]);

    /// The units of a physical register.
    pub const fn of(register: Reg) -> Self {
        Self::NONE.with(register)
    }

    #[inline(always)]
    const fn bank_mut(&mut self, register: Reg) -> &mut u32 {
        &mut self.0[register.bank_index()]
    }

    pub const fn with(mut self, register: Reg) -> Self {
        self.insert(register);
        self
    }

    #[inline(never)]
    pub const fn insert(&mut self, register: Reg) {
        *self.bank_mut(register) |= register.mask();
    }

    #[inline]
    pub const fn remove(&mut self, register: Reg) {
        *self.bank_mut(register) &= !register.mask();
    }

    /// Whether any unit of a physical register is in the set.
    #[inline(never)]
    pub const fn touches(&self, register: Reg) -> bool {
        self.0[register.bank_index()] & register.mask() != 0
    }

    /// Whether every unit of a physical register is in the set.
    #[inline(never)]
    pub const fn covers(&self, register: Reg) -> bool {
        !self.0[register.bank_index()] & register.mask() == 0
    }

    pub const fn is_empty(&self) -> bool {
        self.0[0] | self.0[1] | self.0[2] == 0
    }
}

impl BitOr for Units {
    type Output = Self;

    fn bitor(self, Self(other): Self) -> Self {
        Self([self.0[0] | other[0], self.0[1] | other[1], self.0[2] | other[2]])
    }
}

impl BitOrAssign for Units {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for Units {
    type Output = Self;

    fn bitand(self, Self(other): Self) -> Self {
        Self([self.0[0] & other[0], self.0[1] & other[1], self.0[2] & other[2]])
    }
}

impl Sub for Units {
    type Output = Self;

    fn sub(self, Self(other): Self) -> Self {
        Self([self.0[0] & !other[0], self.0[1] & !other[1], self.0[2] & !other[2]])
    }
}
