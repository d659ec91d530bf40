//! One instruction, and the small values that it is made of.

use super::{Block, Opcode, Reg, Row, linked};
use crate::arena::{Words, at_mut, span, span_mut};
use core::mem::MaybeUninit;

/// Names a row of the function's instructions. It says nothing about their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstId(pub u16);

impl InstId {
    pub const NONE: Self = Self(u16::MAX);
    /// The distance between the names of neighbouring rows.
    pub const STEP: u16 = 5;
    /// How many rows can be named.
    pub const LIMIT: usize = Self::NONE.index();

    pub const fn from_index(index: usize) -> Self {
        Self(index as u16 * Self::STEP)
    }

    /// Its row in side tables.
    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 / Self::STEP) as usize
    }
}

/// The bits of [`Inst::marks`].
pub struct Mark;

impl Mark {
    /// On an operand: a later pass may choose another register.
    pub const RENAMABLE: u16 = 1;
    /// On an operand: `killed` or `dead`. Only the text form sets it, and running a pass drops it.
    pub const LAST: u16 = if linked::TEXT { 2 } else { 0 };
    /// On a use: the value does not matter. On a definition of a part: nor does the other part.
    pub const UNDEF: u16 = if linked::REGISTER_PARTS { 4 } else { 0 };
    /// All the marks of all four operands.
    pub const OPERANDS: u16 = 0xfff;
    /// The access happens exactly as written.
    pub const VOLATILE: u16 = 1 << 12;
    /// The load gives the same value wherever it is in the function, and cannot fault.
    pub const INVARIANT: u16 = 1 << 13;
    /// The next instruction is in the same packet.
    pub const BUNDLED: u16 = (linked::PACKETS as u16) << 14;
    /// The branch leaves through a trap, and its immediate is the trap code.
    /// A conditional one does not end its block.
    pub const TRAPS: u16 = 1 << 15;

    /// An operand mark, moved to its slot's position.
    #[inline(always)]
    pub const fn on(slot: usize, mark: u16) -> u16 {
        mark << (3 * slot)
    }

    /// An operand mark on every slot.
    pub const fn on_all(mark: u16) -> u16 {
        mark * 0o1111
    }
}

/// An opcode, four operand slots and an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Inst {
    pub opcode: Opcode,
    pub marks: u16,
    /// Definitions, then uses, then plain numbers.
    pub slots: [Reg; 4],
    /// Offsets are in bytes, never scaled.
    pub immediate: i32,
    pub(super) previous: InstId,
    pub(super) next: InstId,
}

// Four registers and a full immediate spare every reader a second, out-of-line form.
const _: () = assert!(size_of::<Inst>() == 20);

#[allow(unsafe_code)]
// SAFETY: the fields are integers, their sizes add up to those 20 bytes, and `fill` writes them all.
unsafe impl Words<5> for Inst {
    #[inline(always)]
    fn fill([a, b, c, d, e]: &mut [MaybeUninit<u32>; 5], word: u32) {
        let word = MaybeUninit::new(word);
        (*a, *b, *c, *d, *e) = (word, word, word, word, word);
    }
}

impl Inst {
    #[inline]
    pub const fn new<const N: usize>(opcode: Opcode, given: [Reg; N], immediate: i32) -> Self {
        let mut slots = [Reg::NONE; 4];
        let mut slot = 0;
        while slot < N {
            slots[slot] = given[slot];
            slot += 1;
        }
        Self { opcode, marks: 0, slots, immediate, previous: InstId::NONE, next: InstId::NONE }
    }

    pub const fn marked(self, marks: u16) -> Self {
        Self { marks: self.marks | marks, ..self }
    }

    /// Whether any of these marks is set.
    #[inline(always)]
    pub const fn is(&self, marks: u16) -> bool {
        self.marks & marks != 0
    }

    /// Takes all but the links from another.
    #[inline(always)]
    pub fn overwrite(&mut self, other: &Self) {
        (self.opcode, self.marks) = (other.opcode, other.marks);
        (self.slots, self.immediate) = (other.slots, other.immediate);
    }

    /// A copy that is in no block. Unlike an assignment, it needs no call to `memcpy`.
    #[inline(always)]
    pub const fn detached(&self) -> Self {
        let Self { opcode, marks, slots, immediate, .. } = *self;
        Self { opcode, marks, slots, immediate, previous: InstId::NONE, next: InstId::NONE }
    }

    /// The slots that hold registers, given this instruction's row.
    #[inline(always)]
    pub fn registers(&self, row: &Row) -> &[Reg] {
        span(&self.slots, 0..row.registers.into())
    }

    #[inline(always)]
    pub fn registers_mut(&mut self, row: &Row) -> &mut [Reg] {
        span_mut(&mut self.slots, 0..row.registers.into())
    }

    /// The slots that it reads, given its row.
    #[inline(always)]
    pub fn uses(&self, row: &Row) -> &[Reg] {
        span(&self.slots, row.defs.into()..row.registers.into())
    }

    #[inline(always)]
    pub fn uses_mut(&mut self, row: &Row) -> &mut [Reg] {
        span_mut(&mut self.slots, row.defs.into()..row.registers.into())
    }

    /// The next instruction in the block, or the block's end.
    #[inline(always)]
    pub const fn next(&self) -> InstId {
        self.next
    }

    /// The previous instruction in the block, or the block's end.
    #[inline(always)]
    pub const fn previous(&self) -> InstId {
        self.previous
    }

    /// Changes an operand's register, which makes it not renamable.
    pub fn set_register(&mut self, slot: usize, register: Reg) {
        if core::mem::replace(at_mut(&mut self.slots, slot), register) != register {
            self.marks &= !Mark::on(slot, Mark::RENAMABLE | Mark::LAST);
        }
    }
}

/// Something in the code buffer that an instruction reaches relative to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Block(Block),
    /// A label of the function, in any region. Only an unconditional jump may name one.
    Label(u32),
    /// A function of the session. Only a call may name one.
    Symbol(u32),
    /// Bytes already written, by their offset in the session's code.
    Data(u32),
    /// The table of the indirect jump whose list starts at this pool index: one 32-bit distance
    /// from the table's start for each entry.
    JumpTable(u32),
    /// A word that holds this helper's address.
    HelperSlot(u32),
    /// A stub that reports this trap code.
    Trap(u32),
}

impl Place {
    /// The largest number that a place other than a trap can hold.
    pub const LARGEST: u32 = (1 << 28) - 1;
}

/// One element of an instruction's list: a phi's input, a table's target, or an operand of a
/// call or return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// `NONE` in a table.
    pub register: Reg,
    /// In a phi or table, the block. Otherwise [`Self::DEFINES`] and the marks of slot 0.
    pub tag: u16,
}

impl Entry {
    pub const DEFINES: u16 = 1 << 15;

    pub const fn reading(register: Reg) -> Self {
        Self { register, tag: 0 }
    }

    pub const fn defining(register: Reg) -> Self {
        Self { register, tag: Self::DEFINES }
    }

    /// A phi's input, or with `Reg::NONE` a table's target.
    pub const fn edge(register: Reg, block: Block) -> Self {
        Self { register, tag: block.0 }
    }

    #[inline(always)]
    pub const fn block(self) -> Block {
        Block(self.tag)
    }

    #[inline(always)]
    pub const fn is_definition(self) -> bool {
        self.tag & Self::DEFINES != 0
    }
}
