//! What every pass knows about an opcode.

use super::definition::Group;
use super::generic::GROUP_STARTS;
use super::{ClassId, linked};

/// An index into the target's table of rows. The generic opcodes come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode(pub u16);

impl Opcode {
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether instruction selection has to replace it.
    #[inline]
    pub const fn needs_selection(self) -> bool {
        self.0 >= GROUP_STARTS[Group::Source as usize] && self.index() < super::generic::COUNT
    }

    /// Whether its result is an `I32` condition, whatever its operands' type.
    #[inline(always)]
    pub fn is_condition(self) -> bool {
        super::generic::IS_CONDITION.get(self.index()) == Some(&true)
    }

    #[inline(always)]
    pub const fn is_in(self, group: Group) -> bool {
        GROUP_STARTS[group as usize] <= self.0 && self.0 < GROUP_STARTS[group as usize + 1]
    }
}

/// The properties that [`Row::flags`] can hold.
pub mod flag {
    pub const LOADS: u16 = 1 << 0;
    pub const STORES: u16 = 1 << 1;
    /// Does something that its operands do not show, so it is never moved, merged or deleted.
    pub const EFFECTS: u16 = 1 << 2;
    /// Clobbers the convention's caller-saved registers, and may read and write any memory.
    pub const CALLS: u16 = 1 << 3;
    /// Goes to its `Place`, or to one of the blocks in its list.
    pub const BRANCHES: u16 = 1 << 4;
    /// Control never reaches the next instruction.
    pub const BARRIER: u16 = 1 << 5;
    pub const RETURNS: u16 = 1 << 6;
    /// The immediate is a `Place`, encoded relative to the instruction.
    pub const PLACE: u16 = 1 << 7;
    /// Slots 2 and 3 locate a list of `Entry`.
    pub const LIST: u16 = 1 << 8;
    /// The first two uses may be exchanged.
    pub const COMMUTES: u16 = 1 << 9;
    /// Slot 0 and the first use end up in one register.
    pub const TIED: u16 = 1 << 10;
    /// Cheaper to repeat than to reload, provided that it reads no register that can change.
    pub const REMATERIALISABLE: u16 = 1 << 11;
    /// The `frame` pass hands it to the target's `finalize`.
    pub const PSEUDO: u16 = 1 << 12;
    /// Its uses obey a rule that their classes do not show, so they are never renamable.
    pub const CONSTRAINED_USES: u16 = 1 << 13;
    /// The same for its definitions.
    pub const CONSTRAINED_DEFS: u16 = 1 << 14;
    /// May jump to code that the target's `detour` writes, which comes back after its packet. It is
    /// encoded with the distance to that code. No later member of its packet has a place.
    /// If `detour` writes nothing, the distance is that to the target's shared routines.
    pub const DETOURS: u16 = 1 << 15;

    pub const JUMP: u16 = BRANCHES | BARRIER | PLACE;
    pub const CONDITIONAL_JUMP: u16 = BRANCHES | PLACE;
    pub const TABLE_JUMP: u16 = BRANCHES | BARRIER | LIST;
    pub const RETURN: u16 = RETURNS | BARRIER | LIST;
    /// No plain return constrains its uses.
    pub const TAIL_CALL: u16 = RETURN | CONSTRAINED_USES;
    pub const CALL: u16 = CALLS | LIST;
    /// An instruction with none of these can be deleted once its results are unused.
    pub const OBSERVABLE: u16 = STORES | EFFECTS | CALLS | BRANCHES | RETURNS;
}

/// One opcode's line in the instruction table.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The fixed bits of the encoding. Only the target reads them.
    pub bits: u32,
    pub flags: u16,
    /// How many slots, from the first, are definitions.
    pub defs: u8,
    /// How many slots, from the first, are registers: definitions, then uses.
    pub registers: u8,
    pub classes: [ClassId; 4],
    /// Special units written and read, as masks over the first eight. Passes ask
    /// [`Self::implicit_defs`] and [`Self::implicit_uses`].
    pub special_writes: u8,
    pub special_reads: u8,
    /// The size of a memory access. Zero on a generic one means "the size of the value".
    pub access_bytes: u8,
    /// Where the operands go in the encoding. Only the target reads it.
    pub format: u8,
}

const _: () = assert!(size_of::<Row>() == 16);

impl Row {
    pub const fn new(defs: &[ClassId], uses: &[ClassId]) -> Self {
        let mut classes = [ClassId::NONE; 4];
        let mut slot = 0;
        while slot < defs.len() + uses.len() {
            classes[slot] = if slot < defs.len() { defs[slot] } else { uses[slot - defs.len()] };
            slot += 1;
        }
        Self {
            bits: 0,
            flags: 0,
            defs: defs.len() as u8,
            registers: slot as u8,
            classes,
            special_writes: 0,
            special_reads: 0,
            access_bytes: 0,
            format: 0,
        }
    }

    pub const fn encoded(self, format: u8, bits: u32) -> Self {
        Self { format, bits, ..self }
    }

    pub const fn with(self, flags: u16) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    pub const fn loads(self, access_bytes: u8) -> Self {
        Self { access_bytes, ..self.with(flag::LOADS) }
    }

    pub const fn stores(self, access_bytes: u8) -> Self {
        Self { access_bytes, ..self.with(flag::STORES) }
    }

    pub const fn writes_special(self, units: u8) -> Self {
        Self { special_writes: self.special_writes | units, ..self }
    }

    pub const fn reads_special(self, units: u8) -> Self {
        Self { special_reads: self.special_reads | units, ..self }
    }

    #[inline(always)]
    pub const fn implicit_defs(&self) -> u8 {
        if linked::FLAGS { self.special_writes } else { 0 }
    }

    #[inline(always)]
    pub const fn implicit_uses(&self) -> u8 {
        if linked::FLAGS { self.special_reads } else { 0 }
    }

    /// Whether there are at most three registers, and `holds` is true of each one's slot. The walks
    /// that visit every operand use it, since setting up a loop costs as much as the visits.
    #[inline(always)]
    pub fn all_of_three(&self, mut holds: impl FnMut(usize) -> bool) -> bool {
        let count = self.registers;
        count == 0 || holds(0) && (count == 1 || holds(1) && (count == 2 || holds(2) && count == 3))
    }

    #[inline(always)]
    pub const fn is_tail_call(&self) -> bool {
        linked::FULL_CALLS && self.flags & flag::TAIL_CALL == flag::TAIL_CALL
    }

    /// Whether any of these flags is set.
    #[inline(always)]
    pub const fn has(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}

/// The generic rows, then a target's.
pub const fn with_generic_rows<const N: usize>(own: &[Row]) -> [Row; N] {
    let generic = super::generic::ROWS;
    let mut rows = [generic[0]; N];
    let mut index = 0;
    while index < N {
        rows[index] =
            if index < generic.len() { generic[index] } else { own[index - generic.len()] };
        index += 1;
    }
    rows
}

/// Defines a constant for each opcode, `ROWS` and `SPELLINGS`, from one line an instruction:
/// `NAME "assembly template" "MIR operands" row;`. See [`Spelling`] for the two strings.
/// `NAME as "Other"` gives a row another's name in the text form. After `#![only_for_o2_from = NAME]`,
/// a build without `-O2` has no rows from that one on. `#![only_for_vectors_from = NAME]` names a later
/// row, and does the same for vectors.
#[macro_export]
#[doc(hidden)]
macro_rules! instructions {
    (
        $(#![only_for_o2_from = $first:ident])?
        $(#![only_for_vectors_from = $first_vector:ident])?
        $($name:ident $(as $alias:literal)? $assembly:literal $operands:literal $row:expr;)*
    ) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }
        $(
            #[allow(non_upper_case_globals)]
            pub const $name: $crate::machine::Opcode =
                $crate::machine::Opcode($crate::machine::generic::COUNT as u16 + Index::$name as u16);
        )*
        const OWN_ROWS: &[$crate::machine::Row] = &[$($row),*];
        const LINKED_ROWS: usize = match $crate::machine::generic::COUNT + OWN_ROWS.len() {
            all if $crate::machine::linked::VECTORS => all,
            $(_ if !$crate::machine::linked::O2 => $first.index(),)?
            $(_ if !$crate::machine::linked::VECTORS => $first_vector.index(),)?
            all => all,
        };
        pub static ROWS: [$crate::machine::Row; LINKED_ROWS] =
            $crate::machine::with_generic_rows(OWN_ROWS);
        #[cfg(feature = "text")]
        pub const SPELLINGS: &[$crate::machine::Spelling] = &[$($crate::machine::Spelling {
            name: [$($alias,)? stringify!($name)][0],
            assembly: $assembly,
            operands: $operands,
        }),*];
    };
}
