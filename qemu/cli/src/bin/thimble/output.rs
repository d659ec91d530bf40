//! What commands print and write.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use thimble_cli::progress::say;
use thimble_cli::protocol::Figures;

/// Writes to standard output. A reader that has seen enough, as `head` has, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

pub fn print_json(object: &Value) -> Result<()> {
    print(format!("{object}\n"))
}

/// Writes a file whole or not at all. `-` is standard output.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == "-" {
        return print(bytes);
    }
    let write = || {
        // Renaming would replace a device, a pipe or a link, where the user means to write to it.
        if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
            return std::fs::write(path, bytes);
        }
        let draft = path.with_added_extension(format!("{}.draft", std::process::id()));
        let written = std::fs::write(&draft, bytes).and_then(|()| std::fs::rename(&draft, path));
        written.inspect_err(|_| drop(std::fs::remove_file(&draft)))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The fields of `--json` that `run` and `compile` share.
pub fn report(figures: &Figures) -> Value {
    let mut report = json!({
        "results": [],
        "trap": null,
        "code_bytes": figures.code_bytes,
        "code_hash": format!("{:016x}", figures.code_hash),
        "arena_peak_bytes": figures.arena_peak_bytes,
        "degraded_functions": figures.degraded_functions,
        "skipped_checks": figures.skipped_checks,
        "regions": figures.regions,
        "retries": figures.retries,
        "operators": figures.operators,
        "instance_bytes": figures.instance_bytes,
    });
    if figures.image_bytes != 0 {
        report["image_bytes"] = figures.image_bytes.into();
        report["image_hash"] = format!("{:016x}", figures.image_hash).into();
    }
    report
}

/// Says so if `--verify-each` could not do all that it was asked to.
pub fn warn_of_skipped_checks(count: u64) {
    if count != 0 {
        say(&format!(
            "warning: {count} of the verifier's checks found no room and were skipped; \
             a larger --arena makes room\n"
        ));
    }
}

/// A bar whose length shows `value` as a share of `greatest`.
pub fn bar(value: u64, greatest: u64, width: usize) -> String {
    let length = (value * width as u64).div_ceil(greatest.max(1)) as usize;
    format!("{:width$}", "█".repeat(length))
}
