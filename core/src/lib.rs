//! An optimising compiler back end that runs inside firmware, in a fixed amount of RAM.

#![no_std]

#[doc(hidden)]
pub mod arena;
pub mod code;
