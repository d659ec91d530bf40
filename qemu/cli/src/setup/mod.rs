//! Finds what a run needs beyond Rust itself, and gets it where it is missing.
//!
//! Set-up says what it does on standard error, and never removes anything that it did not make.

pub mod cache;
mod packages;
mod sysroot;
mod tools;
pub mod vexriscv;

pub use crate::progress::announce;
pub use sysroot::{cargo_home, cross_cargo, outside_source_folders, rust_lld};
pub use tools::{Tool, wasi_libc_root};

use std::path::PathBuf;

fn on_path(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
}
