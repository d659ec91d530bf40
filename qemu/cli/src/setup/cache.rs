//! One cache for each user, shared by every checkout and safe to use from many processes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// `$THIMBLE_CACHE`, or else `thimble` in the user's cache folder. It is made if need be.
pub fn root() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
    let root = variable("THIMBLE_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("thimble")))
        .or_else(|| Some(std::env::home_dir()?.join(".cache/thimble")))
        .context("there is no home folder; set THIMBLE_CACHE to a folder for the cache")?;
    fs::create_dir_all(&root).with_context(|| {
        format!("cannot make the cache {}; set THIMBLE_CACHE to another folder", root.display())
    })?;
    Ok(std::path::absolute(root)?)
}

/// Waits for the lock that goes with `path`, and holds it until the result is dropped.
pub fn lock(path: &Path) -> Result<File> {
    let path = path.with_added_extension("lock");
    let acquire = || {
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let file = File::create(&path)?;
        file.lock().map(|()| file)
    };
    acquire().with_context(|| format!("cannot lock {}", path.display()))
}

/// Makes `folder` with `fill` unless it exists. It appears whole or not at all.
pub fn publish(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let _lock = lock(folder)?;
    if folder.is_dir() {
        return Ok(());
    }
    let draft = folder.with_added_extension("draft");
    if draft.exists() {
        fs::remove_dir_all(&draft)?;
    }
    fs::create_dir(&draft)?;
    fill(&draft)?;
    fs::rename(&draft, folder).with_context(|| format!("cannot publish {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_fill_publishes_nothing_and_a_good_one_runs_once() {
        let scratch = tempfile::tempdir().unwrap();
        let entry = scratch.path().join("entry-1.0");
        let interrupted = publish(&entry, |draft| {
            fs::write(draft.join("half"), "")?;
            anyhow::bail!("interrupted")
        });
        assert!(interrupted.is_err() && !entry.exists());

        publish(&entry, |draft| Ok(fs::write(draft.join("whole"), "")?)).unwrap();
        publish(&entry, |_| anyhow::bail!("filled twice")).unwrap();
        assert!(entry.join("whole").exists() && !entry.join("half").exists());
    }
}
