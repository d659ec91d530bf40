//! The text form: a subset of LLVM's MIR, described in `docs/text-form.md`.
//!
//! This module uses the global allocator, and stands outside the memory budget.

mod names;
mod print;
mod spelling;

pub use names::Names;
pub use print::{print, print_named};
