//! Why loading, linking or calling failed.

use crate::{Cause, Trap};
use core::fmt;
use thimble_core::code::CodeError;

/// Why loading, linking or calling failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The module is malformed, invalid, unsupported, past a limit or unlinkable.
    #[non_exhaustive]
    Refused {
        /// What is wrong.
        cause: Cause,
        /// Where in the module.
        offset: u32,
        /// If the arena was too small, a size in which the whole module fits.
        enough_arena_bytes: Option<u32>,
    },
    /// The back end could not compile a valid module, or loading or instantiating was abandoned.
    #[non_exhaustive]
    Compile {
        /// What the back end said.
        error: thimble_core::Error,
        /// The index of the function that it was compiling, if any.
        function: Option<u32>,
        /// If the arena was too small, a size in which the whole module fits.
        enough_arena_bytes: Option<u32>,
    },
    /// The code buffer could not be opened, or could not publish. Code that outgrows it while being
    /// compiled gives [`Self::Compile`].
    Code(CodeError),
    /// The storage lent to a module or store is too small.
    #[non_exhaustive]
    Storage {
        /// What the operation needs.
        needed_bytes: usize,
        /// What was left.
        free_bytes: usize,
    },
    /// The buffer lent as linear memory is smaller than the memory's initial size.
    #[non_exhaustive]
    Memory {
        /// The memory's initial size.
        needed_bytes: u64,
        /// The part of the buffer that can be used.
        lent_bytes: usize,
    },
    /// The module was compiled for another machine than the one that is running.
    WrongTarget,
    /// The instance exports nothing of that name and kind.
    UnknownExport,
    /// Values or types do not match those of a function, global or table.
    TypeMismatch,
    /// A global that is constant was to be set.
    ImmutableGlobal,
    /// A table or memory cannot be that large.
    CannotGrow,
    /// A handle belongs to another store, such as an earlier one in the same storage, or to an
    /// instance that failed to start.
    ForeignHandle,
    /// A [`Linker`](crate::Linker) has no room for another name.
    LinkerFull,
    /// Execution stopped.
    Trap(Trap),
    /// The store has an [`Interrupt`](crate::Interrupt) flag that the module would never test. Load
    /// it with [`Options::interruptible`](crate::Options::interruptible).
    NotInterruptible,
    /// The store has fuel that the module would never use. Load it with `Options::fuel`.
    NotMetered,
    /// An image could not be written or loaded.
    #[cfg(feature = "images")]
    Image(thimble_core::saved::ImageError),
}

impl Error {
    /// The trap, if that is what this is.
    pub const fn as_trap(&self) -> Option<&Trap> {
        match self {
            Self::Trap(trap) => Some(trap),
            _ => None,
        }
    }
}

/// [`Error::Refused`] alone, which is small enough to return in registers.
#[derive(Clone, Copy)]
pub(crate) struct Refusal {
    pub cause: Cause,
    pub offset: u32,
}

impl From<Refusal> for Error {
    fn from(Refusal { cause, offset }: Refusal) -> Self {
        Self::Refused { cause, offset, enough_arena_bytes: None }
    }
}

impl From<Trap> for Error {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

impl From<thimble_core::Error> for Error {
    fn from(error: thimble_core::Error) -> Self {
        Self::Compile { error, function: None, enough_arena_bytes: None }
    }
}

#[cfg(feature = "images")]
impl From<thimble_core::saved::ImageError> for Error {
    fn from(error: thimble_core::saved::ImageError) -> Self {
        Self::Image(error)
    }
}

impl From<CodeError> for Error {
    fn from(error: CodeError) -> Self {
        Self::Code(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match *self {
            Self::Refused { cause, offset, enough_arena_bytes } => {
                write!(out, "{cause}, at byte offset {offset}")?;
                return suggest(enough_arena_bytes, out);
            }
            Self::Compile { error, function, enough_arena_bytes } => {
                error.fmt(out)?;
                if let Some(function) = function {
                    write!(out, ", in function {function}")?;
                }
                return suggest(enough_arena_bytes, out);
            }
            Self::Code(error) => return error.fmt(out),
            #[cfg(feature = "images")]
            Self::Image(error) => return error.fmt(out),
            Self::Storage { needed_bytes, free_bytes } => {
                return write!(out, "storage has {free_bytes} bytes free of {needed_bytes} needed");
            }
            Self::Memory { needed_bytes, lent_bytes } => {
                return write!(
                    out,
                    "linear memory needs {needed_bytes} bytes and was lent {lent_bytes}; to shrink \
                     it, link the module with -zstack-size=N and --stack-first, and perhaps \
                     --page-size=1; or load it with partial memory"
                );
            }
            Self::Trap(trap) => return write!(out, "trap: {trap}"),
            Self::WrongTarget => "the module was compiled for another machine",
            Self::UnknownExport => "no export has that name and kind",
            Self::TypeMismatch => "the values do not have the expected types",
            Self::ImmutableGlobal => "the global is constant",
            Self::CannotGrow => "the table or memory cannot be that large",
            Self::ForeignHandle => "the handle belongs to another store",
            Self::NotInterruptible => {
                "the store has an interrupt flag, but the module was loaded without \
                 Options::interruptible"
            }
            Self::NotMetered => {
                "the store has fuel, but the module was loaded without Options::fuel"
            }
            Self::LinkerFull => "the linker has no room for another name",
        })
    }
}

fn suggest(arena_bytes: Option<u32>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    arena_bytes.map_or(Ok(()), |bytes| write!(out, "; an arena of {bytes} bytes would do"))
}

impl core::error::Error for Error {}
