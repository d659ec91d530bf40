//! `thimble size`: the flash that the compiler takes.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Map, Value};
use thimble_cli::flash::{Contents, Image, Levels, smallest_image};
use thimble_cli::progress::Progress;

use crate::arguments::Arguments;
use crate::output;

/// Each image's name in `--json` and in the table, and what it holds.
const IMAGES: [(&str, &str, Contents, Levels); 11] = [
    ("backend", "back end", Contents::Backend, Levels::Both),
    ("specialise", "back end, specialising", Contents::Specialising, Levels::Both),
    ("atomics_and_calls", "with atomics and full calls", Contents::AtomicsAndCalls, Levels::Both),
    ("wasm", "with WebAssembly", Contents::Wasm, Levels::Both),
    ("vectors_wasm", "with WebAssembly and vectors", Contents::WasmWith("vectors"), Levels::Both),
    ("o0_backend", "back end, only -O0", Contents::Backend, Levels::OnlyO0),
    ("o0_wasm", "with WebAssembly, only -O0", Contents::Wasm, Levels::OnlyO0),
    ("o2_backend", "back end, with -O2", Contents::Backend, Levels::All),
    ("o2_wasm", "with WebAssembly and -O2", Contents::Wasm, Levels::All),
    ("runtime", "only to run saved images", Contents::Runtime, Levels::Both),
    ("float_runtime", "that, with the float helpers", Contents::RuntimeWithFloats, Levels::Both),
];

/// The firmware's features whose cost is given as what each adds to the image with WebAssembly.
const ADDITIONS: [&str; 7] = [
    "tail-calls",
    "exceptions",
    "multi-memory",
    "extended-constants",
    "fuel",
    "backtraces",
    "wasi",
];

pub fn command(arguments: &Arguments) -> Result<ExitCode> {
    let progress = Progress::show("building the images");
    let (mut fields, mut table) = (Map::new(), String::new());
    for (key, title, contents, levels) in IMAGES {
        let Image { elf, flash_bytes } = smallest_image(&arguments.device.board, contents, levels)?;
        fields.insert(format!("{key}_flash_bytes"), flash_bytes.into());
        fields.insert(format!("{key}_elf"), elf.to_string_lossy().into());
        table += &format!("{title:28} {flash_bytes:>7} bytes  {}\n", elf.display());
    }
    let wasm_bytes = fields["wasm_flash_bytes"].as_u64().unwrap_or(0);
    for feature in ADDITIONS {
        let image =
            smallest_image(&arguments.device.board, Contents::WasmWith(feature), Levels::Both)?;
        let added_bytes = image.flash_bytes.saturating_sub(wasm_bytes);
        fields
            .insert(format!("{}_added_flash_bytes", feature.replace('-', "_")), added_bytes.into());
        table += &format!("{:27} {added_bytes:>7} bytes more\n", format!("  and {feature}"));
    }
    drop(progress);
    if arguments.json {
        output::print_json(&Value::Object(fields))?;
    } else {
        output::print(table)?;
    }
    Ok(ExitCode::SUCCESS)
}
