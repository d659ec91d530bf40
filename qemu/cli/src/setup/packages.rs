//! Gets Debian packages without ever removing one.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{announce, cache, on_path};
use crate::process::output_of;

/// Installs the first of `names` that the distribution has, or unpacks it into the cache where
/// installing would need root or would remove another package.
pub fn get_first_available(names: &[String]) -> Result<()> {
    ensure!(on_path("apt-get").is_some(), "there is no apt-get to fetch it with");
    // Private package lists need no root, and leave the system's as they are.
    let state = cache::root()?.join("apt");
    for folder in ["lists/partial", "archives/partial"] {
        fs::create_dir_all(state.join(folder))?;
    }
    announce("reading the distribution's package lists");
    // One unreachable source fails the update, though the others may have the package.
    let update = output_of(apt("apt-get", &state).arg("update"));
    let exists = |name: &&String| {
        let policy = output_of(apt("apt-cache", &state).args(["policy", name]));
        policy.is_ok_and(|text| {
            text.starts_with(&format!("{name}:\n")) && !text.contains("Candidate: (none)")
        })
    };
    let Some(name) = names.iter().find(exists) else {
        update?;
        anyhow::bail!("the distribution has none of these packages: {}", names.join(", "));
    };

    if is_root() {
        announce(&format!("installing the package {name}"));
        if output_of(install(&state, name).arg("--no-remove")).is_ok() {
            return Ok(());
        }
        announce(&format!("{name} cannot be installed beside the packages that are there"));
    }
    let tree = cache::root()?.join("packages").join(name);
    announce(&format!("unpacking the package {name} into {}", tree.display()));
    cache::publish(&tree, |draft| unpack(&state, name, draft))
        .with_context(|| format!("cannot unpack {name}"))
}

/// Unpacks `name`, and whatever it needs that the system lacks, into `tree`.
fn unpack(state: &Path, name: &str, tree: &Path) -> Result<()> {
    let archives = tree.join("archives");
    fs::create_dir_all(archives.join("partial"))?;
    let mut download = install(state, name);
    download.args(["--download-only", "--reinstall", "-o", "Debug::NoLocking=true"]);
    output_of(download.arg("-o").arg(format!("Dir::Cache::archives={}", archives.display())))?;
    for entry in fs::read_dir(&archives)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "deb") {
            output_of(Command::new("dpkg").arg("-x").arg(&path).arg(tree))?;
        }
    }
    Ok(fs::remove_dir_all(archives)?)
}

fn install(state: &Path, name: &str) -> Command {
    let mut command = apt("apt-get", state);
    command.args(["install", "--yes", "--no-install-recommends", name]);
    command
}

fn apt(program: &str, state: &Path) -> Command {
    let mut command = Command::new(program);
    command.env("DEBIAN_FRONTEND", "noninteractive").env("LC_ALL", "C");
    command.arg("-o").arg(format!("Dir::State::lists={}", state.join("lists").display()));
    command.arg("-o").arg(format!("Dir::Cache={}", state.display()));
    command.args(["-o", "DPkg::Lock::Timeout=120"]);
    command
}

fn is_root() -> bool {
    output_of(Command::new("id").arg("-u")).is_ok_and(|user| user.trim() == "0")
}
