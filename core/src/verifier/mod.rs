//! The verifier.

pub mod edges;
