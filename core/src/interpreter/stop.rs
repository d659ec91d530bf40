//! Why a run gave no result.

use crate::ir::{Opcode, Reg};
use core::fmt;

/// How many calls may be open at once. Each takes some of the host's stack.
pub const MOST_OPEN_CALLS: u32 = 256;

/// Why a simulated call gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It reached a trap with this code. A host function may give one too.
    Trap(u32),
    /// It ran more operations than it may.
    OutOfFuel,
    /// An access left its allocation, or wrote read-only data.
    OutOfBounds {
        /// Where the access starts.
        address: u64,
    },
    /// An access broke its own promise of alignment.
    Misaligned {
        /// Where the access starts.
        address: u64,
    },
    /// It called what is neither a built function nor a host's.
    UnknownCallee {
        /// What it called.
        address: u64,
    },
    /// A call had other types than its callee.
    WrongSignature,
    /// More than 256 calls were open at once, or their frames outgrew the stack's 2 MiB.
    StackOverflow,
    /// The simulator's memory is full.
    OutOfMemory,
    /// A register was read that holds no value, as after a call that clobbers it.
    #[doc(hidden)]
    Undefined(Reg),
    /// It names what is not there, or is one of the target's instructions.
    #[doc(hidden)]
    Unsupported(Opcode),
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trap(code) => write!(out, "trap {code}"),
            Self::OutOfFuel => out.write_str("the call ran out of fuel"),
            Self::OutOfBounds { address } => {
                write!(out, "the access at {address:#x} leaves its allocation, or writes data")
            }
            Self::Misaligned { address } => {
                write!(out, "the access at {address:#x} is misaligned; see `Access::aligned`")
            }
            Self::UnknownCallee { address } => {
                write!(out, "no function is at {address:#x}; see `Simulator::define_host`")
            }
            Self::WrongSignature => out.write_str("a call has other types than its callee"),
            Self::StackOverflow => out.write_str("the stack overflowed"),
            Self::OutOfMemory => out.write_str("the simulator's memory is full"),
            Self::Undefined(_) | Self::Unsupported(_) => write!(out, "faulty IR: {self:?}"),
        }
    }
}

impl core::error::Error for Stop {}
