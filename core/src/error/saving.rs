//! Why an image was not written or loaded.

use super::PlatformError;
use core::fmt;

/// Why an image was not written or loaded. None of its code has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ImageError {
    /// The bytes do not start as an image does, as erased flash does not.
    Absent,
    /// It ends early, or was only partly written.
    Truncated,
    /// Its checksum is wrong.
    Damaged,
    /// A later release wrote it, in a format that this one does not know.
    NewerFormat,
    /// It holds built functions where a module was wanted, or the reverse.
    WrongKind,
    /// It was made for another architecture, or with options that the processor lacks.
    Foreign,
    /// Its code was made for the runtime of another release. The module in it can be compiled again.
    Stale,
    /// It needs a Cargo feature that this firmware was built without.
    Lacks(Feature),
    /// It does not lie on a 16-byte boundary.
    Misaligned,
    /// It was saved without its module's function bodies.
    NoBodies,
    /// No address was given for the external with this index.
    Unbound(u16),
    /// The buffer cannot hold a page, or the table of bindings is too short.
    NoRoom,
    /// It would take 4 GiB or more, or has more than 65,535 externals.
    TooLarge,
    /// The sink failed.
    Sink(PlatformError),
}

/// A Cargo feature that an image can need of the firmware that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Feature {
    /// `vectors`
    Vectors,
    /// `exceptions`
    Exceptions,
    /// `tail-calls`
    TailCalls,
    /// `multi-memory`
    MultiMemory,
    /// `extended-constants`
    ExtendedConstants,
    /// `fuel`
    Fuel,
    /// `float-helpers`
    FloatHelpers,
}

impl Feature {
    /// In the order of their bits in a header.
    pub(crate) const ALL: [Self; 7] = {
        use Feature::*;
        [Vectors, Exceptions, TailCalls, MultiMemory, ExtendedConstants, Fuel, FloatHelpers]
    };

    #[doc(hidden)]
    pub const fn bit_if(self, is_set: bool) -> u16 {
        (is_set as u16) << self as u16
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Vectors => "vectors",
            Self::Exceptions => "exceptions",
            Self::TailCalls => "tail-calls",
            Self::MultiMemory => "multi-memory",
            Self::ExtendedConstants => "extended-constants",
            Self::Fuel => "fuel",
            Self::FloatHelpers => "float-helpers",
        })
    }
}

impl fmt::Display for ImageError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Absent => "this is not a saved image",
            Self::Truncated => "the image is truncated, or was only partly written",
            Self::Damaged => "the image is damaged or was only partly written: its checksum is wrong",
            Self::NewerFormat => "the image is in the format of a later release",
            Self::WrongKind => "the image holds built functions in place of a module, or the reverse",
            Self::Foreign => "the image is for another target, or for options that this one lacks",
            Self::Stale => "the image is stale: its code suits another release, so compile it again",
            Self::Lacks(feature) => return write!(out, "the image needs the feature `{feature}`"),
            Self::Misaligned => "the image does not lie on a 16-byte boundary",
            Self::NoBodies => "the image was saved without its function bodies, so only the original module can be compiled again",
            Self::Unbound(index) => return write!(out, "no address was given for the image's external {index}"),
            Self::NoRoom => "the buffer cannot hold a page, or the table of bindings is too short",
            Self::TooLarge => "the image would be too large, or have too many externals",
            Self::Sink(error) => return write!(out, "the image's sink failed with {}", error.code()),
        })
    }
}

impl core::error::Error for ImageError {}
