//! Why a compilation stopped.

mod failure;
mod pass;
mod publishing;
#[cfg(feature = "images")]
mod saving;

pub use failure::Failure;
pub use pass::Pass;
pub use publishing::{CodeError, PlatformError};
#[cfg(feature = "images")]
pub use saving::{Feature, ImageError};

use crate::machine::{Opcode, generic};
use core::fmt;

/// Defines an enum of causes, each with the words that describe it.
macro_rules! causes {
    ($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $variant:ident $words:literal $(if $feature:literal)?,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum $name { $(#[doc = $words] $(#[$note])* $(#[cfg(feature = $feature)])? $variant,)* }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$($(#[cfg(feature = $feature)])? Self::$variant),*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(match self { $($(#[cfg(feature = $feature)])? Self::$variant => $words,)* })
            }
        }
    };
}

causes! {
    /// Something that there is a fixed amount of.
    Resource {
        Arena "the arena",
        Instructions "the arena's table of instructions",
        Registers "the arena's table of virtual registers",
        Blocks "the arena's table of blocks",
        Operands "the arena's table of operand lists",
        Variables "the arena's table of variables",
        Labels "the arena's table of labels",
        MachineRegisters "the set of registers that are not reserved",
        Frame "the stack frame",
        Code "the code buffer",
    }
}

causes! {
    /// A rule of the builder that a front end broke.
    Misuse {
        WrongType "an operand has the wrong type",
        StaleValue "a value comes from another function, or from before a cut, which only a variable outlasts",
        NotDominated "a value is used on a path that does not define it; `set` a variable on each path instead",
        UnknownVariable "a variable comes from another function",
        StaleLabel "a label is closed, or comes from another function; to branch back to one, place it with `bind_loop`, and `seal` it after the last such branch",
        UnboundLabel "a label was branched to but never placed with `bind` or `bind_loop`",
        BoundTwice "a label was bound twice",
        NotALoop "a label was sealed without being placed with `bind_loop`",
        MissingReturn "the function's end can be reached without `ret` or `trap`",
        WrongArgumentCount "a call or return has the wrong number of values",
        OutOfRange "a size, alignment or bit count is out of range",
        UnknownMember "`call_member` names no member of a group; `compile_group` makes one",
        OpenExit "a side exit does not end with `jump`, `ret` or `trap`",
        NarrowType "a variable or a bitcast cannot have an 8- or 16-bit type; such values are held as `I32`",
        Vector "a vector is neither a number nor an argument or result of a call; use `vector` on it, or pass a pointer" if "vectors",
        WrongLanes "an operation on vectors does not take these lanes" if "vectors",
        VariadicFunction "a built function cannot be variadic, though it can call one",
        TailCallResults "a tail call's callee must have the results of its caller",
        TailCallOnStack "a tail call's arguments must all fit in registers, and none may be variadic",
        ResultsInMemory "C returns these two results through memory on this target, so only a member of the group can be called for them",
        WrongOrdering "an atomic load cannot release, a store cannot acquire, and a fence must do one or the other",
        UnlistedExternal "an address given to `external` is not among those that `save_group` has names for" if "images",
        Changed "the front end built another function when it was run again" if "images",
        #[doc(hidden)] UnknownSymbol "a symbol is not in the session's table",
        #[doc(hidden)] UndefinedSymbol "a function was called but never compiled",
        #[doc(hidden)] WrongConvention "the function's convention lacks what the operation needs",
        #[doc(hidden)] WrongForm "a pass cannot run on a function in this form",
    }
}

/// An operation of the IR. It displays as its name in the text form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operation(pub(crate) u8);

impl Operation {
    // Looked up late, so that only an image that prints errors holds the names.
    fn name(self) -> &'static str {
        generic::name(Opcode(self.0.into())).unwrap_or_default()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Operation {
    fn format(&self, formatter: defmt::Formatter) {
        defmt::write!(formatter, "{=str}", self.name());
    }
}

/// Why a function was not compiled, moved or called. Nothing was published, and the compiler is
/// ready for the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// Something ran out, even after stepping down. Give more memory and retry.
    #[non_exhaustive]
    Full {
        /// What ran out.
        what: Resource,
        /// The pass that needed more.
        during: Pass,
    },
    /// The global allocator could not supply the arena, or it is under 512 bytes.
    NoArena,
    /// The front end broke a rule.
    Invalid(Misuse),
    /// The target has no instruction for an operation, and its helper is not linked.
    #[non_exhaustive]
    Unsupported {
        /// The operation.
        operation: Operation,
    },
    /// The code is too long for the target's calls and jumps to span.
    OutOfReach,
    /// The code buffer could not be opened, or could not publish. Code that outgrows it while being
    /// compiled gives [`Self::Full`] with [`Resource::Code`].
    Code(CodeError),
    /// An image could not be written or loaded.
    #[cfg(feature = "images")]
    Image(ImageError),
    /// A function was to be called with other types than it has.
    WrongSignature,
    /// A function was to be called on another machine than it was compiled for.
    WrongTarget,
    /// The front end or the step callback gave up.
    Abandoned,
    /// The verifier found a fault after a pass.
    #[non_exhaustive]
    Verification {
        /// The pass that ran last.
        after: Pass,
    },
    /// A fault in Thimble.
    #[non_exhaustive]
    Internal {
        /// The pass that noticed.
        during: Pass,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Full { what, during } => write!(formatter, "{what} is full, during {during}"),
            Self::NoArena => formatter
                .write_str("the arena is larger than the heap can supply, or under 512 bytes"),
            Self::Invalid(why) => why.fmt(formatter),
            Self::Unsupported { operation } => {
                write!(formatter, "the target has no instruction or helper for {operation}")
            }
            Self::OutOfReach => formatter.write_str("a call cannot reach its callee"),
            Self::Code(error) => error.fmt(formatter),
            #[cfg(feature = "images")]
            Self::Image(error) => error.fmt(formatter),
            Self::WrongSignature => formatter.write_str("the function has other types"),
            Self::WrongTarget => formatter.write_str("the function is for another machine"),
            Self::Abandoned => formatter.write_str("the compilation was abandoned"),
            Self::Verification { after } => write!(formatter, "the IR is faulty after {after}"),
            Self::Internal { during } => write!(formatter, "internal fault during {during}"),
        }
    }
}

impl core::error::Error for Error {}

impl From<CodeError> for Error {
    fn from(error: CodeError) -> Self {
        Self::Code(error)
    }
}

#[cfg(feature = "images")]
impl From<ImageError> for Error {
    fn from(error: ImageError) -> Self {
        Self::Image(error)
    }
}
