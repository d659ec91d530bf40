//! What the JIT host asks the workstation for a running guest.
//!
//! It writes to the pipe `questions` and reads from `answers`. Each message follows its length, which
//! is four bytes and little-endian.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

/// The most bytes that one question or answer carries.
pub const MOST_GUEST_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guest {
    pub arguments: Vec<Vec<u8>>,
    pub variables: Vec<Vec<u8>>,
    /// For each standard stream.
    pub is_terminal: [bool; 3],
    /// The board's timer is free to interrupt the guest.
    pub has_timer: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    Read {
        most_bytes: u32,
    },
    Write {
        is_error: bool,
        bytes: Vec<u8>,
    },
    Random {
        bytes: u32,
    },
    /// In nanoseconds.
    Time {
        is_real: bool,
    },
    Sleep {
        nanoseconds: u64,
    },
    /// The answer's number is 1 if the call has taken too long.
    IsLate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// WASI's number for an error, or zero.
    pub errno: u16,
    pub number: u64,
    pub bytes: Vec<u8>,
}

/// A message with its length.
pub fn framed(message: &impl Serialize) -> Vec<u8> {
    let bytes = crate::encode(message);
    [&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat()
}
