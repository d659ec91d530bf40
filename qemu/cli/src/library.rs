//! The static library for C firmware, and its header.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::board::{Architecture, Board};
use crate::firmware;
use crate::process::output_of;
use crate::setup::cache;
use crate::sources::Sources;

/// The library's package, from the top of the sources.
pub const PACKAGE: &str = "core/c";
pub const DEFAULT_PARTS: &str = "float-helpers,images,wasm";
pub const PARTS: [&str; 10] = [
    "exceptions",
    "extended-constants",
    "float-helpers",
    "images",
    "multi-memory",
    "o2",
    "specialise",
    "tail-calls",
    "vectors",
    "wasm",
];

/// Builds it with exactly these parts. Gives the name and the bytes of each file.
pub fn build(board: &Board, parts: &[&str]) -> Result<[(&'static str, Vec<u8>); 2]> {
    let (sources, remappings) = (Sources::locate()?, firmware::path_remappings()?);
    let flags: Vec<_> = remappings.iter().map(String::as_str).collect();
    let (package, mut cargo) =
        (sources.root.join(PACKAGE), firmware::cargo("build", board, &flags)?);
    cargo.current_dir(&package).args([
        "--release",
        "--no-default-features",
        "--features",
        &parts.join(","),
    ]);

    // Cargo writes every choice of parts to one path.
    let _lock = cache::lock(&sources.build.join("libraries"))?;
    output_of(&mut cargo)?;
    let is_hexagon = board.architecture() == Architecture::Hexagon;
    let folder: PathBuf =
        [if is_hexagon { "unstable" } else { "" }, board.triple(), "release"].iter().collect();
    let library = fs::read(sources.build.join(folder).join("libthimble.a"))?;
    Ok([("libthimble.a", library), ("thimble.h", fs::read(package.join("include/thimble.h"))?)])
}
