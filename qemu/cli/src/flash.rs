//! The flash size of the smallest images that hold the compiler.

use std::path::PathBuf;

use anyhow::Result;
use object::{Object, ObjectSection, SectionKind};

use crate::board::Board;
use crate::firmware::{self, Profile, Program};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// The builder and the passes, for one target.
    Backend,
    /// Also the `specialise` feature, with the float helpers that it needs.
    Specialising,
    /// Also the features `atomics` and `full-calls`.
    AtomicsAndCalls,
    /// Also the WebAssembly client, its runtime and the float helpers.
    Wasm,
    /// That, and one more of the firmware's features.
    WasmWith(&'static str),
    /// No compiler: only what loads and runs a saved module.
    Runtime,
    /// That, and the float helpers.
    RuntimeWithFloats,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Levels {
    /// `-O1`, and `-O0` to fall back on.
    Both,
    OnlyO0,
    /// Also `-O2`.
    All,
}

pub struct Image {
    pub elf: PathBuf,
    /// Code and read-only data, the board's start-up code and allocator included.
    pub flash_bytes: u64,
}

pub fn smallest_image(board: &Board, contents: Contents, levels: Levels) -> Result<Image> {
    let (name, mut features) = match contents {
        Contents::Backend => ("smallest-backend", vec![]),
        Contents::Specialising => ("smallest-backend", vec!["specialise"]),
        Contents::AtomicsAndCalls => ("smallest-backend", vec!["atomics-and-calls"]),
        Contents::Wasm => ("smallest-wasm", vec!["float-helpers"]),
        Contents::WasmWith(feature) => ("smallest-wasm", vec!["float-helpers", feature]),
        Contents::Runtime => ("smallest-runtime", vec!["images"]),
        Contents::RuntimeWithFloats => ("smallest-runtime", vec!["float-helpers", "images"]),
    };
    features.extend((levels == Levels::OnlyO0).then_some("only-o0"));
    features.extend((levels == Levels::All).then_some("o2"));
    let elf = firmware::build(board, Program::Binary(name), &features, Profile::Release)?;
    let bytes = std::fs::read(&elf)?;
    let file = object::File::parse(&*bytes)?;
    let in_flash = |kind| {
        matches!(kind, SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString)
    };
    let sections = file.sections().filter(|section| in_flash(section.kind()));
    Ok(Image { elf, flash_bytes: sections.map(|section| section.size()).sum() })
}
