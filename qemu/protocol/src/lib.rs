//! What the workstation and the firmware say to each other, encoded by postcard.
//!
//! This crate serves Thimble's own command and tests, and may change in any version.

#![no_std]
#![doc(hidden)]

extern crate alloc;

#[cfg(feature = "generator")]
pub mod generator;
mod guest;
mod messages;
mod value;

use alloc::vec::Vec;

use serde::{Serialize, de::DeserializeOwned};

pub use guest::*;
pub use messages::*;
pub use value::Value;

/// Exit statuses of any image.
pub const PANIC_STATUS: u8 = 101;
pub const FAULT_STATUS: u8 = 102;

/// Messages follow each other with nothing between them.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(message).expect("every sequence in a message knows its length")
}

/// Reads one message from the front of `input`, unless it was cut short.
pub fn take<T: DeserializeOwned>(input: &mut &[u8]) -> Option<T> {
    let (message, rest) = postcard::take_from_bytes(input).ok()?;
    *input = rest;
    Some(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A device may stop in the middle of a reply.
    #[test]
    fn only_whole_messages_are_taken() {
        let cost = Cost { instructions: u64::MAX, ..Cost::default() };
        let last = Reply::Returned { values: [Value::F32 { bits: 0xffa0_0001 }].into(), cost };
        let bytes = [encode(&Reply::Done), encode(&last)].concat();
        let replies = |mut bytes| core::iter::from_fn(|| take(&mut bytes)).collect::<Vec<Reply>>();
        assert_eq!(replies(&bytes), [Reply::Done, last]);
        for length in 1..bytes.len() {
            assert_eq!(replies(&bytes[..length]), [Reply::Done]);
        }
    }
}
