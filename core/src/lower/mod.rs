//! From generic operations to a target's instructions.

pub mod legalizer;
pub mod pattern;
pub mod select;
#[cfg(feature = "vectors")]
pub mod vectors;
