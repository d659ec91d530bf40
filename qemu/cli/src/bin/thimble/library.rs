//! `thimble library`: the static library for C firmware, and its header.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use thimble_cli::library::{self, DEFAULT_PARTS, PARTS};
use thimble_cli::progress::Progress;

use crate::arguments::{Arguments, Usage};
use crate::output;

pub fn command(arguments: &Arguments) -> Result<ExitCode> {
    let list = arguments.parts.as_deref().unwrap_or(DEFAULT_PARTS);
    let parts: Vec<_> = list.split(',').map(str::trim).filter(|part| !part.is_empty()).collect();
    if let Some(unknown) = parts.iter().find(|part| !PARTS.contains(part)) {
        bail!(Usage(format!("unknown part `{unknown}`; the parts are {}", PARTS.join(", "))));
    }
    let progress = Progress::show(&format!("building the library for {}", arguments.device.board));
    let files = library::build(&arguments.device.board, &parts)?;
    drop(progress);
    let folder = arguments.output.as_deref().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for (name, bytes) in files {
        // A build system goes by the file's age.
        if fs::read(folder.join(name)).ok().as_ref() != Some(&bytes) {
            output::write_file(&folder.join(name), &bytes)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
