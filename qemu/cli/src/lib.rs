//! What the `thimble` command is made of: set-up, firmware builds and the QEMU driver.
//!
//! Only the command line is a released interface. This library serves Thimble's own tests and
//! benchmarks, and may change in any version.

#![doc(hidden)]

pub mod backtrace;
pub mod board;
pub mod call;
pub mod device;
pub mod elf;
pub mod emulator;
pub mod firmware;
pub mod flash;
pub mod guest;
pub mod input;
pub mod inspect;
pub mod interruption;
pub mod library;
pub mod process;
pub mod progress;
pub mod saving;
pub mod script;
pub mod setup;
pub mod sources;
pub mod values;
pub mod workstation;

pub use thimble_protocol as protocol;
