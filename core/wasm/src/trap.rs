//! Traps, and how compiled code names them.

use crate::Instance;
use core::fmt;
use thimble_core::ir::Convention;

/// Why execution stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum TrapKind {
    /// An `unreachable` ran.
    Unreachable,
    /// An access fell outside linear memory or a data segment.
    MemoryOutOfBounds,
    /// An access fell outside a table or an element segment.
    TableOutOfBounds,
    /// The index of a `call_indirect` fell outside its table.
    UndefinedElement,
    /// A `call_indirect` found a null reference.
    UninitializedElement,
    /// A `call_indirect` found a function of another type.
    SignatureMismatch,
    /// An integer was divided by zero.
    DivisionByZero,
    /// A quotient, or a truncated float, does not fit its type.
    IntegerOverflow,
    /// A NaN was truncated to an integer.
    InvalidConversion,
    /// The native stack reached its [`StackLimit`](crate::StackLimit).
    StackOverflow,
    /// The [`Interrupt`](crate::Interrupt) flag was raised, and the host answered with a trap.
    Interrupted,
    /// A host function failed: see [`Trap::host_code`].
    Host,
    /// The store's fuel ran out, and the host added none.
    OutOfFuel,
    /// A `throw_ref` found a null reference.
    NullException,
    /// A `throw_ref` found a reference to an exception that the store had no room to keep.
    LostException,
    /// An exception came out of the call. A host function that returns this trap throws it on.
    UncaughtException,
    /// A [stub](crate::Linker::stub_unknown_imports) was called: see [`Trap::import`].
    UnknownImport,
    /// The guest asked to end: see [`Trap::exit_status`].
    Exit,
}

/// A trap code is a kind above a module offset, so that a trap site needs no table.
const OFFSET_BITS: u32 = 27;

impl TrapKind {
    /// Those that compiled code raises.
    const ALL: [Self; 15] = [
        Self::Unreachable,
        Self::MemoryOutOfBounds,
        Self::TableOutOfBounds,
        Self::UndefinedElement,
        Self::UninitializedElement,
        Self::SignatureMismatch,
        Self::DivisionByZero,
        Self::IntegerOverflow,
        Self::InvalidConversion,
        Self::StackOverflow,
        Self::Interrupted,
        Self::Host,
        Self::OutOfFuel,
        Self::NullException,
        Self::LostException,
    ];

    /// The code with which compiled code reports this kind at a module offset, or at 0 for none.
    pub(crate) const fn at(self, offset: usize) -> u32 {
        (self as u32) << OFFSET_BITS | offset as u32
    }

    /// Undoes [`Self::at`].
    pub(crate) fn decode(code: u32) -> (Self, u32) {
        let kind = Self::ALL.get(((code & !Convention::PAUSE) >> OFFSET_BITS) as usize);
        (kind.copied().unwrap_or(Self::Host), code & ((1 << OFFSET_BITS) - 1))
    }

    /// The kind in words, which are those of the specification's tests where it has any.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::MemoryOutOfBounds => "out of bounds memory access",
            Self::TableOutOfBounds => "out of bounds table access",
            Self::UndefinedElement => "undefined element",
            Self::UninitializedElement => "uninitialized element",
            Self::SignatureMismatch => "indirect call type mismatch",
            Self::DivisionByZero => "integer divide by zero",
            Self::IntegerOverflow => "integer overflow",
            Self::InvalidConversion => "invalid conversion to integer",
            Self::StackOverflow => "call stack exhausted",
            Self::Interrupted => "interrupted",
            Self::Host => "host function failed",
            Self::OutOfFuel => "out of fuel",
            Self::NullException => "null exception reference",
            Self::LostException => "exception store exhausted",
            Self::UncaughtException => "uncaught exception",
            Self::UnknownImport => "call of an unknown import",
            Self::Exit => "exit",
        }
    }
}

impl fmt::Display for TrapKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.message())
    }
}

/// What stopped a call, and where.
///
/// The instance can be called again, and keeps what the call had written. If its module names a
/// global `__stack_pointer`, in its name section or as an import or export, that has the value again
/// that it had when the call began. A C or Rust module that was stripped of the name loses the
/// stack that the call was using: [reset](crate::Instance::reset) it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Trap {
    kind: TrapKind,
    /// The host's code, an exit status, an import's index or an exception's reference.
    pub(crate) detail: u32,
    pub(crate) function: Option<u32>,
    /// Zero when unknown: the module's header is there.
    pub(crate) offset: u32,
    pub(crate) instance: Option<Instance>,
}

impl Trap {
    /// A trap of this kind. The runtime adds the place of the call that it stops.
    pub const fn new(kind: TrapKind) -> Self {
        Self { kind, detail: 0, function: None, offset: 0, instance: None }
    }

    /// A host function's own failure, with a code that means something to the embedder.
    pub const fn host(code: u32) -> Self {
        Self::with_detail(TrapKind::Host, code)
    }

    /// What a host function returns to end the guest, as WASI's `proc_exit` does.
    pub const fn exit(status: u32) -> Self {
        Self::with_detail(TrapKind::Exit, status)
    }

    pub(crate) const fn with_detail(kind: TrapKind, detail: u32) -> Self {
        Self { detail, ..Self::new(kind) }
    }

    /// Why execution stopped.
    pub const fn kind(&self) -> TrapKind {
        self.kind
    }

    /// The code given to [`Trap::host`].
    pub fn host_code(&self) -> Option<u32> {
        (self.kind == TrapKind::Host).then_some(self.detail)
    }

    /// The status given to [`Trap::exit`].
    pub fn exit_status(&self) -> Option<u32> {
        (self.kind == TrapKind::Exit).then_some(self.detail)
    }

    /// If a stub was called, its place among the [imports](crate::Module::imports) of the module
    /// that it was made for.
    pub fn import(&self) -> Option<usize> {
        (self.kind == TrapKind::UnknownImport).then_some(self.detail as usize)
    }

    /// The instance whose code or segment trapped. It need not be the one that was called:
    /// [`Self::function`] and [`Self::offset`] refer to its module.
    pub const fn instance(&self) -> Option<Instance> {
        self.instance
    }

    /// The index of the function that trapped, in its module, if a function was running.
    pub const fn function(&self) -> Option<u32> {
        self.function
    }

    /// The byte offset, in the module, of the operator or segment that trapped.
    pub fn offset(&self) -> Option<u32> {
        (self.offset != 0).then_some(self.offset)
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(out)?;
        if let Some(code) = self.host_code() {
            write!(out, " with code {code}")?;
        }
        if let Some(status) = self.exit_status() {
            write!(out, " with status {status}")?;
        }
        if let Some(function) = self.function {
            write!(out, " in function {function}")?;
        }
        self.offset().map_or(Ok(()), |offset| write!(out, " at byte offset {offset}"))
    }
}

impl core::error::Error for Trap {}
