//! What an instruction's slots and immediate mean, by the shape of its opcode.

use super::generic::{COPY, G_CALL_INDIRECT, G_VECTOR_BINARY, G_VECTOR_TERNARY, G_VECTOR_UNARY};
use super::{Atomic, Block, Inst, IntCondition, Mark, Opcode, Place, Reg, VectorOperation, linked};

/// Only strict alignment makes use of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlignmentHint {
    None,
    /// It is probably not aligned, and small code matters more than fast.
    Unlikely,
    /// Its address is probably a multiple of this many bytes: 2, 4 or 8.
    Likely(u16),
    /// It moves a vector's bytes, and is likely to have the alignment named, which may be 1. The
    /// whole is worth a loop's guard, though often not met.
    OfVector(u16),
}

const OF_VECTOR: u16 = 0x100;

macro_rules! register_accessors {
    ($($(#[$meaning:meta])* $name:ident $(, $setter:ident)?: $slot:literal;)*) => {$(
        $(#[$meaning])*
        #[inline(always)]
        pub const fn $name(&self) -> Reg {
            self.slots[$slot]
        }

        $(#[inline(always)]
        pub const fn $setter(&mut self, register: Reg) {
            self.slots[$slot] = register;
        })?
    )*};
}

impl Inst {
    register_accessors! {
        /// The first definition of a row that has one.
        result, set_result: 0;
        /// The only use of a copy, a conversion or a checked address.
        source, set_source: 1;
        /// The two uses of an operation with a result. Without a second, `right` is `NONE`.
        left, set_left: 1;
        right, set_right: 2;
        /// What an access loads into or stores, and the pointer that it goes through.
        value, set_value: 0;
        base, set_base: 1;
        /// What a generic branch tests, or an indirect jump or call goes by.
        selector, set_selector: 0;
    }

    /// Whether it copies a register to itself.
    #[inline(always)]
    pub fn is_idle_copy(&self) -> bool {
        self.opcode == COPY && self.result() == self.source()
    }

    /// The relation that a `G_ICMP` tests.
    #[inline(always)]
    pub const fn relation(&self) -> IntCondition {
        IntCondition::from_number(self.immediate)
    }

    /// The ordering and operation of an atomic access or a fence.
    #[inline(always)]
    pub const fn atomic(&self) -> Atomic {
        Atomic(self.immediate)
    }

    /// What it does, if it is an operation on vectors.
    #[inline]
    pub fn vector_operation(&self) -> Option<VectorOperation> {
        let is_one = matches!(self.opcode, G_VECTOR_UNARY | G_VECTOR_BINARY | G_VECTOR_TERNARY);
        (linked::VECTORS && is_one).then(|| VectorOperation::from_immediate(self.immediate))?
    }

    /// How many arguments a call names, if it is variadic.
    #[inline(always)]
    pub fn named_arguments(&self) -> Option<usize> {
        let is_variadic = self.opcode == G_CALL_INDIRECT && self.immediate > 0;
        (linked::FULL_CALLS && is_variadic).then(|| self.immediate as usize - 1)
    }

    /// The trap code of a `G_CHECKED_ADDRESS`.
    #[inline(always)]
    pub const fn trap_code(&self) -> u32 {
        self.upper()
    }

    /// Slots 2 and 3 as one number.
    #[inline]
    pub const fn upper(&self) -> u32 {
        self.slots[2].0 as u32 | (self.slots[3].0 as u32) << 16
    }

    pub const fn with_upper(mut self, upper: u32) -> Self {
        self.slots[2] = Reg(upper as u16);
        self.slots[3] = Reg((upper >> 16) as u16);
        self
    }

    /// Empties slots 2 and 3.
    #[inline(always)]
    pub const fn clear_upper(&mut self) {
        (self.slots[2], self.slots[3]) = (Reg::NONE, Reg::NONE);
    }

    /// A 64-bit constant: the immediate, with slots 2 and 3 above it.
    #[inline]
    pub const fn wide(&self) -> i64 {
        (self.upper() as i64) << 32 | self.immediate as u32 as i64
    }

    pub const fn with_wide(mut self, value: i64) -> Self {
        self.immediate = value as i32;
        self.with_upper((value >> 32) as u32)
    }

    /// The alignment in bytes that a generic access is known to have: a power of two.
    #[inline(always)]
    pub const fn alignment(&self) -> u32 {
        self.slots[2].0 as u32
    }

    #[inline(always)]
    pub const fn set_alignment(&mut self, bytes: u32) {
        self.slots[2] = Reg(bytes as u16);
    }

    /// What is thought of a generic access that is not known to be aligned.
    #[inline(always)]
    pub const fn hint(&self) -> AlignmentHint {
        match self.slots[3].0 {
            u16::MAX => AlignmentHint::None,
            1 => AlignmentHint::Unlikely,
            bytes @ OF_VECTOR.. if linked::VECTORS => AlignmentHint::OfVector(bytes - OF_VECTOR),
            bytes => AlignmentHint::Likely(bytes),
        }
    }

    #[inline(always)]
    pub const fn set_hint(&mut self, hint: AlignmentHint) {
        self.slots[3] = match hint {
            AlignmentHint::None => Reg::NONE,
            AlignmentHint::Unlikely => Reg(1),
            AlignmentHint::Likely(bytes) => Reg(bytes),
            AlignmentHint::OfVector(bytes) => Reg(OF_VECTOR + bytes),
        };
    }

    /// A generic load or store. `value` is its result or what it writes.
    #[inline(always)]
    pub const fn access(
        opcode: Opcode,
        value: Reg,
        base: Reg,
        offset: i32,
        alignment: u32,
    ) -> Self {
        Self::new(opcode, [value, base, Reg(alignment as u16)], offset)
    }

    /// Where a row with a list keeps it in the function's pool.
    #[inline]
    pub const fn list_range(&self) -> core::ops::Range<usize> {
        let start = self.slots[2].0 as usize;
        start..start + self.slots[3].0 as usize
    }

    #[inline(always)]
    pub const fn set_list(&mut self, start: usize, length: usize) {
        (self.slots[2], self.slots[3]) = (Reg(start as u16), Reg(length as u16));
    }

    #[inline(always)]
    pub const fn with_list(mut self, start: usize, length: usize) -> Self {
        self.set_list(start, length);
        self
    }

    /// Where a row with a place points.
    #[inline]
    pub const fn place(&self) -> Place {
        let number = self.immediate as u32 & Place::LARGEST;
        match self.immediate as u32 >> 28 {
            _ if self.is(Mark::TRAPS) => Place::Trap(self.immediate as u32),
            0 => Place::Block(Block(number as u16)),
            1 => Place::Label(number),
            2 => Place::Symbol(number),
            3 => Place::Data(number),
            4 => Place::JumpTable(number),
            _ => Place::HelperSlot(number),
        }
    }

    #[inline(always)]
    pub const fn with_place(mut self, place: Place) -> Self {
        self.marks &= !Mark::TRAPS;
        self.immediate = match place {
            Place::Block(block) => block.0 as u32,
            Place::Label(number) => 1 << 28 | number,
            Place::Symbol(number) => 2 << 28 | number,
            Place::Data(number) => 3 << 28 | number,
            Place::JumpTable(number) => 4 << 28 | number,
            Place::HelperSlot(number) => 5 << 28 | number,
            Place::Trap(code) => {
                self.marks |= Mark::TRAPS;
                code
            }
        } as i32;
        self
    }
}
