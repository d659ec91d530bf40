//! Generated cases. A request names a program by its seed, so both sides must make the same of it.

mod addresses;
mod atomics;
pub mod build;
pub mod cases;
mod expressions;
mod generate;
pub mod program;
pub mod random;
pub mod vectors;
