//! The text form: a subset of LLVM's MIR, described in `docs/text-form.md`.
//!
//! This module uses the global allocator, and stands outside the memory budget.

mod compile;
mod diagnostics;
mod intervals;
mod limits;
mod liveness;
mod names;
mod opt;
mod prepare;
mod print;
mod read;
mod signature;
mod single_bits;
mod source;
mod spelling;

pub use diagnostics::Problem;
pub use intervals::print_intervals;
pub use names::Names;
pub use opt::Opt;
pub use print::{print, print_named};
pub use read::{ReadError, read};
pub use source::{File, Source};
