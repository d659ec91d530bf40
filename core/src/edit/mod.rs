//! Writing new instructions into a function, and retiring the values that they replace.

mod folding;
mod inserter;
mod replacements;

pub use inserter::Inserter;
pub use replacements::Replacements;
