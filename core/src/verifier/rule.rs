//! Everything that the verifier can object to.

use core::fmt;

macro_rules! rules {
    ($($name:ident $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub enum Rule { $(#[doc = $words] $name,)* }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$name),*];
            /// One string holds them all, which spares the flash a table.
            const WORDS: &str = concat!($($words, "\n"),*);
        }
    };
}

impl Rule {
    /// Whether the function's tables cannot be followed, so that it cannot even be printed.
    pub fn is_structural(self) -> bool {
        self as u8 <= Self::BrokenList as u8
    }

    /// Whether a register lacks a value where one is needed.
    pub(super) fn concerns_liveness(self) -> bool {
        (Self::UndefinedVirtual as u8..=Self::LiveInNotProvided as u8).contains(&(self as u8))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(Self::WORDS.split('\n').nth(*self as usize).unwrap_or_default())
    }
}

rules! {
    NoBlocks "the function has no blocks",
    BrokenBlock "the block's list of instructions is broken",
    UnknownOpcode "the opcode does not exist",
    BrokenList "the operand list is outside the pool",
    UnknownBlock "the block that is named does not exist",
    UnknownRegister "the register or frame object does not exist",

    AfterTerminator "an instruction follows the block's terminator",
    FallsOffEnd "a conditional branch falls through the end of the function",
    EmptyTable "an indirect jump has no targets",
    WrongPlace "the instruction cannot name this kind of place",
    OutsideEntry "the instruction belongs in the entry block",
    InVirtualEntry "a region's virtual entry holds an instruction that cannot be rematerialised",
    MisplacedPhi "a phi follows another instruction, or is in the entry block",
    PhiLacksInput "the phi has no input for a predecessor",
    PhiExtraInput "the phi has an input from a block that is not a predecessor, or two from one",
    PhiOperand "a phi's operand is not a virtual register",

    WrongForm "the opcode is not allowed in the function's form",
    VirtualAfterAllocation "a virtual register is left after allocation",
    MissingOperand "an operand is not a register",
    MissingClass "the virtual register has no class",
    WrongClass "the register is not in the class that the operand needs",
    WrongPart "the register has no such sub-register",
    CopySize "the two sides of the copy differ in size",
    NotTied "tied operands are not in the same register",
    Unencodable "an immediate is out of range, or the instruction cannot be encoded",
    WrongType "an operand has the wrong type",
    PhysicalInGeneric "a generic operation cannot take this physical register",
    BadImmediate "the operation does not allow this immediate or alignment",
    RenamableReserved "renamable is set on a reserved register",
    RenamableMisplaced "renamable is set on a virtual register or an ABI operand",

    DefinedTwice "a virtual register has several definitions in SSA form",
    PartDefined "part of a register is defined in SSA form",
    StaleDefinition "the register's recorded definition is another instruction",
    UndefinedVirtual "an undefined virtual register is read",
    NotDominated "the use is not dominated by a definition",
    UsedAfterKill "a virtual register is read after it was marked killed or dead",
    UndefinedPhysical "an undefined physical register is read",
    Clobbered "a physical register is read after a call clobbered it",
    LiveInNotProvided "a live-in register is not live out of a predecessor",

    SegmentsOutOfOrder "an interval's segments are empty, overlap or are out of order",
    NotLiveAtUse "the interval does not cover a use",
    NoValueAtDefinition "the interval has no new value at a definition",
    SegmentTooLong "a segment starts or ends where nothing defines or needs the register",
    NotLiveOut "the interval is live into a block, but not out of a predecessor",
    OtherValueLiveOut "another value is live out of a predecessor",

    ObjectAfterFrame "a frame object is left after the frame was laid out",
    OutsideSpillSlot "a spill slot is not accessed by a load or store within its bounds",
    OutsideFrame "a frame object lies outside the frame",
    NotSaved "a callee-saved register is changed before it is saved",
    MisplacedBundle "a bundle is open at the block's end, or comes before allocation",
    BadPacket "the packet is illegal",
}
