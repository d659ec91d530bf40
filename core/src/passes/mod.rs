//! The passes. Each header says what the pass requires, guarantees and costs.

pub mod block_layout;
pub mod legalizer;
pub mod localizer;
mod rewriter;
pub mod select;
