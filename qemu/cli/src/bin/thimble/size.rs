//! `thimble size`: the flash that the compiler takes.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use thimble_cli::flash::{Contents, smallest_image};
use thimble_cli::progress::Progress;

use crate::arguments::Arguments;
use crate::output;

pub fn command(arguments: &Arguments) -> Result<ExitCode> {
    let progress = Progress::show("building two images");
    let backend = smallest_image(&arguments.device.board, Contents::Backend)?;
    let wasm = smallest_image(&arguments.device.board, Contents::Wasm)?;
    drop(progress);
    if arguments.json {
        output::print_json(&json!({
            "backend_flash_bytes": backend.flash_bytes,
            "wasm_flash_bytes": wasm.flash_bytes,
            "backend_elf": backend.elf.to_string_lossy(),
            "wasm_elf": wasm.elf.to_string_lossy(),
        }))?;
    } else {
        for (name, image) in [("back end", backend), ("with WebAssembly", wasm)] {
            let (bytes, elf) = (image.flash_bytes, image.elf.display());
            output::print(format!("{name:16} {bytes:>7} bytes  {elf}\n"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
