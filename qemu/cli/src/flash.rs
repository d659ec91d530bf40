//! The flash size of the smallest images that hold the compiler.

use std::path::PathBuf;

use anyhow::Result;
use object::{Object, ObjectSection, SectionKind};

use crate::board::Board;
use crate::firmware::{self, Profile, Program};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// The builder and every pass, for one target.
    Backend,
    /// Also the WebAssembly client, its runtime and the float helpers.
    Wasm,
}

pub struct Image {
    pub elf: PathBuf,
    /// Code and read-only data, the board's start-up code and allocator included.
    pub flash_bytes: u64,
}

pub fn smallest_image(board: &Board, contents: Contents) -> Result<Image> {
    let (name, features): (_, &[&str]) = match contents {
        Contents::Backend => ("smallest-backend", &[]),
        Contents::Wasm => ("smallest-wasm", &["float-helpers"]),
    };
    let elf = firmware::build(board, Program::Binary(name), features, Profile::Release)?;
    let bytes = std::fs::read(&elf)?;
    let file = object::File::parse(&*bytes)?;
    let in_flash = |kind| {
        matches!(kind, SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString)
    };
    let sections = file.sections().filter(|section| in_flash(section.kind()));
    Ok(Image { elf, flash_bytes: sections.map(|section| section.size()).sum() })
}
