//! What the `thimble` command is made of: set-up, firmware builds and the QEMU driver.
//!
//! Only the command line is a released interface. This library serves Thimble's own tests and
//! benchmarks, and may change in any version.

#![doc(hidden)]

pub mod board;
pub mod emulator;
pub mod firmware;
pub mod process;
pub mod setup;
pub mod sources;
