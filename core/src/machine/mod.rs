//! What a machine is, as data: its registers, its rows and its conventions, and the generic opcodes.
//!
//! Only Thimble's own crates may use this module: it is not stable.

mod abi;
mod atomic;
mod class;
pub mod definition;
pub mod generic;
pub mod legal;
pub mod linked;
mod processor;
mod register;
mod row;
mod syntax;
mod types;
mod vector;

pub use abi::{Abi, Variadics};
pub use atomic::{Atomic, AtomicOp};
pub use class::Class;
pub use legal::Legal;
pub use processor::{IfImages, Processor};
pub use register::{Bank, ClassId, Part, Reg, Units, View};
pub use row::{Opcode, Row, flag, with_generic_rows};
pub use syntax::{Spelling, Syntax};
pub use types::{FloatCondition, IntCondition, Kind};
pub use vector::{IfVectors, Lanes, VectorForm, VectorOp, VectorOperation, VectorUnit};

/// What does not depend on the options.
pub struct Machine {
    pub name: &'static str,
    /// `P32` or `P64`.
    pub pointer: Kind,
    /// From [`instructions!`](crate::instructions).
    pub rows: &'static [Row],
    pub classes: &'static [Class],
    /// For the general and second banks, masks of units from the most to the least wanted. The
    /// lowest free unit of the first mask that has one is taken, and every unit is in some mask.
    pub preference: [&'static [u32]; 2],
    /// Whether any operand is ever renamable.
    pub allows_renaming: bool,

    pub stack_pointer: Reg,
    /// The register that a call writes its return address to.
    pub link: Reg,
    /// The register that reads as zero in its whole view, or `NONE`.
    pub zero: Reg,
    /// Reserved units that hold one value throughout a body: the stack pointer and zero.
    pub constant: Units,
    /// The registers that a convention may pin, all callee-saved in C. If the memory's size is
    /// in a 64-bit view, indices are sign-extended to compare and add; otherwise zero-extended.
    pub context: Reg,
    pub memory_base: Reg,
    pub memory_size: Reg,

    /// The unconditional jump to a place, which has no register operands.
    pub jump: Opcode,
    /// How far that and a call go in their short forms.
    pub near_reach_bytes: u32,
    /// Instructions run in packets.
    pub has_packets: bool,
    pub doubtful_accesses: DoubtfulAccesses,

    /// Present when the targets crate has its `text` feature.
    pub syntax: Option<&'static Syntax>,
}

/// What a machine has, under strict alignment, for an access that is not known to be aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DoubtfulAccesses {
    /// Nothing: it goes in pieces.
    Split,
    /// Rows that test an address which is likely to be aligned.
    Tested,
    /// Those, and shared routines for any word that is to take little code. Both need a context.
    TestedOrShared,
}

/// A machine with its options chosen.
#[derive(Clone, Copy)]
pub struct Description {
    pub machine: &'static Machine,
    /// Bits of the target's own choosing, which patterns can require.
    pub features: u16,
    /// What the patterns can select with those features.
    pub legal: Legal,
    /// Misaligned accesses fault.
    pub strict_alignment: bool,
    /// Where `I32`, `I64`, `F32` and `F64` live. `NONE` for a float means "as the integer of its
    /// size"; for `I64`, "as two `I32`".
    pub classes: [ClassId; 4],
    pub vectors: IfVectors,
    pub processor: IfImages,
    pub abi: Abi,
    /// Never allocated: the stack pointer, the platform's registers, the target's scratch, those
    /// that the options lack, and those that the user asked for.
    pub reserved: Units,
    /// A call may change these.
    pub call_clobbered: Units,
    /// A function that changes one of these restores it. The link register is in both sets.
    pub saved: Units,
    /// What code finds in its context's `target_routine`.
    pub routine: Option<unsafe extern "C" fn()>,
}

impl Description {
    pub fn pointer_bytes(&self) -> u32 {
        self.machine.pointer.bytes()
    }

    /// Where a type lives, or `NONE`.
    #[inline(always)]
    pub fn class_for(&self, kind: Kind) -> ClassId {
        if kind.is_vector() { self.vectors.class() } else { self.classes[kind as usize & 3] }
    }

    /// Where an indirect tail call keeps its callee: the last general register that no argument
    /// takes and no epilogue restores, if the user has left one.
    pub fn tail_register(&self) -> Option<Reg> {
        let (first, count) = self.abi.general;
        let arguments = ((1 << count) - 1) << first;
        let free = (self.call_clobbered - self.saved - self.reserved).0[0] & !arguments;
        Some(Reg::physical(Bank::General, View::Whole, free.checked_ilog2()? as u8))
    }

    /// For its context's `target_routine`.
    pub fn routine_address(&self) -> usize {
        self.routine.map_or(0, |routine| routine as usize)
    }
}
