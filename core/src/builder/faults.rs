//! What is known of a fault beyond its kind: where it was, and what was expected and found.

use super::{Builder, Type};
use crate::error::Misuse;
use crate::ir::Kind;
use core::fmt;

/// One side of a mismatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) enum Thing {
    Type(Type),
    Integer,
    Float,
    Number,
    /// A type of so many bytes.
    Size(u32),
    Values(usize),
}

impl fmt::Display for Thing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type(of) => write!(out, "{of:?}"),
            Self::Integer => out.write_str("an integer"),
            Self::Float => out.write_str("a float"),
            Self::Number => out.write_str("an integer or a float"),
            Self::Size(bytes) => write!(out, "a type of {bytes} bytes"),
            Self::Values(1) => out.write_str("1 value"),
            Self::Values(count) => write!(out, "{count} values"),
        }
    }
}

#[cfg(feature = "positions")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct Details {
    pub position: Option<u32>,
    /// What was expected, and what was found.
    pub mismatch: Option<(Thing, Thing)>,
}

impl Builder<'_> {
    /// Ties the operations that follow to a position in the front end's input, such as a line or
    /// the offset of a bytecode. Listings, diagnoses and the code's map give it back. `u32::MAX`
    /// stands for none.
    ///
    /// Without the `positions` feature this does nothing, and costs nothing.
    #[inline]
    pub fn set_position(&mut self, position: u32) {
        #[cfg(feature = "positions")]
        {
            self.position = Some(position).filter(|&position| position != u32::MAX);
        }
        let _ = position;
    }

    /// Requires an operand of type `found` to be what was `expected`, which it is if `holds`.
    #[inline(always)]
    pub(super) fn require_type(&mut self, holds: bool, expected: Thing, found: Kind) {
        if !holds {
            self.mismatch(Misuse::WrongType, expected, Thing::Type(Type::of(found)));
        }
    }

    #[inline(always)]
    pub(super) fn require_count(&mut self, expected: usize, found: usize) {
        if expected != found {
            self.mismatch(
                Misuse::WrongArgumentCount,
                Thing::Values(expected),
                Thing::Values(found),
            );
        }
    }

    #[inline(always)]
    fn mismatch(&mut self, why: Misuse, expected: Thing, found: Thing) {
        #[cfg(feature = "positions")]
        if !self.has_failed() {
            self.sizing.details.mismatch = Some((expected, found));
        }
        let _ = (expected, found);
        self.fail(why.into());
    }
}
