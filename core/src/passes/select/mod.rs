//! Instruction selection from the target's table of patterns.

mod selection;

pub use selection::Selection;
