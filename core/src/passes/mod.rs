//! The passes. Each header says what the pass requires, guarantees and costs.

pub mod block_layout;
pub mod localizer;
pub mod select;
