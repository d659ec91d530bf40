//! The passes. Each header says what the pass requires, guarantees and costs.

pub mod select;
