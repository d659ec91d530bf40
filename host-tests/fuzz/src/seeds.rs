//! First inputs for each subject, made from the project's own files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use thimble_core::Pass;
use thimble_core::compiler::pipeline::STAGES;
use thimble_protocol::generator::random::Random;
use wast::parser::{ParseBuffer, parse};
use wast::{Wast, WastDirective};

/// In the order in which an input's first byte chooses them.
const TARGET_NAMES: [&str; 4] = ["riscv32", "riscv64", "aarch64", "hexagon"];
/// Folders that hold what was built, not written.
const SKIPPED_FOLDERS: [&str; 2] = [".git", "target"];

pub fn checkout_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this is in the checkout")
        .into()
}

/// The inputs that once failed. There may be none.
pub fn kept(subject: &str) -> Result<Vec<PathBuf>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("kept").join(subject);
    if folder.exists() { files_under(&folder) } else { Ok(Vec::new()) }
}

pub fn of(subject: &str) -> Result<Vec<Vec<u8>>> {
    let mut seeds: Vec<_> = kept(subject)?.iter().map(fs::read).collect::<Result<_, _>>()?;
    if subject == "builder" {
        let random = &mut Random::new(1);
        seeds.extend((0..200).map(|length| (0..8 + length).map(|_| random.word() as u8).collect()));
    }
    for path in files_under(&checkout_dir())? {
        let text = || fs::read_to_string(&path).with_context(|| path.display().to_string());
        match (subject, path.extension().and_then(|extension| extension.to_str())) {
            ("mir", Some("mir")) => seeds.push(mir(&text()?)),
            ("wasm", Some("wat" | "wast")) => {
                for wasm in modules(&text()?).with_context(|| path.display().to_string())? {
                    seeds.extend((0..4).map(|target| [&[target, 0], &wasm[..]].concat()));
                }
            }
            _ => {}
        }
    }
    Ok(seeds)
}

/// A file test without its comments, set to its own target and first pass.
fn mir(text: &str) -> Vec<u8> {
    let setting = |key| text.lines().find_map(|line| line.strip_prefix(key)).unwrap_or("");
    let target = TARGET_NAMES.iter().position(|&name| name == setting("# target: ")).unwrap_or(0);
    let has_extensions = target < 2 && setting("# features: ").contains('+');
    let pass = setting("# passes: ").split(',').next().and_then(Pass::from_name);
    let stage = STAGES.iter().position(|stage| Some(stage.pass) == pass).unwrap_or(0);
    let lines = text.split_inclusive('\n').filter(|line| !line.starts_with('#'));
    let header = [target as u8 + 4 * u8::from(has_extensions), (stage as u8) << 3];
    header.into_iter().chain(lines.flat_map(str::bytes)).collect()
}

pub fn modules(text: &str) -> Result<Vec<Vec<u8>>> {
    let tokens = ParseBuffer::new(text)?;
    let encoded = |directive| match directive {
        WastDirective::Module(mut module) => Some(module.encode()),
        _ => None,
    };
    Ok(parse::<Wast>(&tokens)?
        .directives
        .into_iter()
        .filter_map(encoded)
        .collect::<Result<_, _>>()?)
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            files.push(entry.path());
        } else if entry.file_type()?.is_dir()
            && !SKIPPED_FOLDERS.iter().any(|&name| entry.file_name() == name)
        {
            files.extend(files_under(&entry.path())?);
        }
    }
    files.sort();
    Ok(files)
}
