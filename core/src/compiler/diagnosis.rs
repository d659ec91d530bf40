//! An error, with all that is known about it.

use super::Compiler;
use crate::builder::{Details, Thing, Type};
use crate::error::Error;
use core::fmt;

/// Why a function was not compiled, and where. It displays as one line, such as
/// `at position 12: an operand has the wrong type: expected I32, found I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Diagnosis {
    pub(super) error: Error,
    pub(super) member: Option<u32>,
    pub(super) details: Details,
}

impl Diagnosis {
    /// What compiling gave.
    pub fn error(&self) -> Error {
        self.error
    }

    /// The index of the function in its group, or 0 for a function alone.
    pub fn member(&self) -> usize {
        self.member.unwrap_or(0) as usize
    }

    /// The [position](crate::Builder::set_position) of the faulty operation.
    ///
    /// A fault that shows only once a region is whole has one only with
    /// [`Options::code_map`](super::Options::code_map) or in the simulator.
    pub fn position(&self) -> Option<u32> {
        self.details.position
    }

    /// The type that an operand should have had, if only one would do.
    pub fn expected(&self) -> Option<Type> {
        if let (Thing::Type(of), _) = self.details.mismatch? { Some(of) } else { None }
    }

    /// The type that it had.
    pub fn found(&self) -> Option<Type> {
        if let (_, Thing::Type(of)) = self.details.mismatch? { Some(of) } else { None }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = self.details.position {
            write!(out, "at position {position}: ")?;
        }
        self.error.fmt(out)?;
        match self.details.mismatch {
            Some((expected, found)) => write!(out, ": expected {expected}, found {found}"),
            None => Ok(()),
        }
    }
}

impl core::error::Error for Diagnosis {}

impl Compiler {
    /// More about the last error, if it arose in building or compiling a function.
    pub fn diagnosis(&self) -> Option<Diagnosis> {
        self.state.diagnosis
    }
}
