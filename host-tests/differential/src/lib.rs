//! Differential testing: generated cases run on the devices, and are compared with a reference.
//!
//! A case is a program for the builder, or a WebAssembly module. The workstation evaluates it and
//! compiles it with the verifier and the allocation checker on. The device compiles it too, and
//! must make the same bytes and get the reference's results.

mod bench;
mod campaign;
mod case;
mod checked;
mod modules;
mod programs;
mod shrink;
mod tally;

pub use campaign::{Campaign, Event, Kind};
pub use modules::reference;
pub use tally::Tally;
