//! Checks a module against the rules of WebAssembly 2.0.

mod body;
mod sections;
mod stack;
pub(crate) mod trace;
mod weights;

pub(crate) use body::{Notes, Summary, validate_body};
pub(crate) use sections::validate_sections;
pub(crate) use weights::LoopWeights;
