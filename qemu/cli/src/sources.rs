//! Where the firmware's sources are: in the checkout, or unpacked from this program itself.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::setup::cache;

const CARRIED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

/// The firmware package, from the top of the sources.
pub const FIRMWARE: &str = "qemu/firmware";

/// The top of the sources, and the folder that the firmware is built in.
pub struct Sources {
    pub root: PathBuf,
    pub build: PathBuf,
}

impl Sources {
    /// The checkout's while this program is still where cargo built it, or else its own copy.
    pub fn locate() -> Result<Self> {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        match (checkout, own_target_folder()) {
            (Some(root), Some(target)) if root.join(FIRMWARE).is_dir() => {
                Ok(Self { root: root.into(), build: target.join("firmware") })
            }
            _ => Self::unpack(),
        }
    }

    fn unpack() -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        CARRIED.hash(&mut hasher);
        let tree = cache::root()?.join(format!("sources/{:016x}", hasher.finish()));
        cache::publish(&tree, |draft| {
            for &(place, contents) in CARRIED {
                let file = draft.join(place);
                fs::create_dir_all(file.parent().unwrap_or(draft))?;
                if place.ends_with("Cargo.toml") {
                    fs::write(file, without_members(str::from_utf8(contents)?))?;
                } else {
                    fs::write(file, contents)?;
                }
            }
            Ok(())
        })?;
        Ok(Self { build: tree.join("target"), root: tree })
    }
}

/// The cargo target folder that this program was built in, if it is running from there.
pub fn own_target_folder() -> Option<PathBuf> {
    // `OUT_DIR` is TARGET/PROFILE/build/PACKAGE/out.
    let target = Path::new(env!("OUT_DIR")).ancestors().nth(4)?.canonicalize().ok()?;
    let profile = Path::new(env!("OUT_DIR")).ancestors().nth(3)?.canonicalize().ok()?;
    std::env::current_exe().ok()?.canonicalize().ok()?.starts_with(profile).then_some(target)
}

/// The workspaces' manifests are needed, but they list members that are not carried.
fn without_members(manifest: &str) -> String {
    let Some((before, rest)) = manifest.split_once("\nmembers = [") else {
        return manifest.to_owned();
    };
    format!("{before}{}", rest.split_once(']').map_or("", |(_, after)| after))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A missing build script would not stop the firmware from building, only from being right.
    #[test]
    fn all_that_a_firmware_build_reads_is_carried() {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        for package in
            ["core", "core/c", "core/wasm", "targets", "qemu/ebpf", "qemu/protocol", FIRMWARE]
        {
            for entry in fs::read_dir(checkout.join(package)).unwrap() {
                let name = entry.unwrap().file_name().into_string().unwrap();
                let place = format!("{package}/{name}");
                let is_read = name == "src"
                    || [".rs", "Cargo.toml", ".x"].iter().any(|end| name.ends_with(end));
                let is_carried = CARRIED.iter().any(|(carried, _)| carried.starts_with(&place));
                assert!(is_carried || !is_read, "link {place} into qemu/cli/carried");
            }
        }
    }
}
