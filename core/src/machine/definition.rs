//! The facts of a generic opcode, which stand together on its line in [`generic`](super::generic).

use super::{ClassId, Row};

/// Sets of machine types, with a bit for each.
pub mod types {
    pub const I32: u8 = 1;
    pub const I64: u8 = 2;
    pub const F32: u8 = 4;
    pub const F64: u8 = 8;
    pub const INT: u8 = I32 | I64;
    pub const FLOAT: u8 = F32 | F64;
    pub const ANY: u8 = INT | FLOAT;
    /// The integer of a pointer's size.
    pub const POINTER: u8 = 0x10;
    /// The type of the last slot that is not `SAME`.
    pub const SAME: u8 = 0x20;
    /// The type of slot 0.
    pub const RESULT: u8 = 0x40;
}

/// The opcodes of a group are numbered in one run, so that a test for it is a compare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// Holds the IR together, and is not selected.
    Structure,
    /// Makes a value that depends on no other.
    Source,
    /// A pure function of its operands.
    Operation,
    /// A load or store.
    Access,
    Check,
    Atomic,
    Control,
    /// Only in a build that has vectors.
    Vector,
}

/// Where an opcode is selected as it is. The legaliser skips what is sure to be.
#[derive(Clone, Copy)]
pub enum Support {
    /// On every target, for values no wider than a pointer.
    Everywhere,
    /// The same, unless the target has strict alignment.
    IfAligned,
    /// Only the target's patterns can tell.
    Varies,
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub row: Row,
    /// The [`types`] that each register may have.
    pub signature: [u8; 4],
    pub group: Group,
    pub support: Support,
    /// How many rows a region sets aside for what replaces it on a target that lacks it.
    pub expansion_weight: u8,
    /// Its result is an `I32` condition, whatever its operands' type.
    pub is_condition: bool,
}

impl Definition {
    pub const fn new(group: Group, results: &[u8], operands: &[u8]) -> Self {
        let classes = &[ClassId::NONE; 4];
        let mut signature = [0; 4];
        let (first, rest) = signature.split_at_mut(results.len());
        first.copy_from_slice(results);
        rest.split_at_mut(operands.len()).0.copy_from_slice(operands);
        Self {
            row: Row::new(classes.split_at(results.len()).0, classes.split_at(operands.len()).0),
            signature,
            group,
            support: if matches!(group, Group::Access) {
                Support::IfAligned
            } else {
                Support::Varies
            },
            expansion_weight: 7,
            is_condition: false,
        }
    }

    pub const fn with(self, flags: u16) -> Self {
        Self { row: self.row.with(flags), ..self }
    }

    pub const fn everywhere(self) -> Self {
        Self { support: Support::Everywhere, expansion_weight: 0, ..self }
    }

    pub const fn weighs(self, expansion_weight: u8) -> Self {
        Self { expansion_weight, ..self }
    }
}
