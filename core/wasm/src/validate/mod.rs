//! Checks a module against the rules of WebAssembly 2.0.

mod body;
mod sections;
mod stack;

pub(crate) use body::{Summary, read_locals, validate_body};
pub(crate) use sections::validate_sections;
