//! The working tree as it would be released: a git repository, and the packages made from it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use host_tests::checkout_dir;
use tempfile::TempDir;
use thimble_cli::process::output_of;
use thimble_cli::setup::cargo_home;

/// The libraries, and last the command.
pub const CRATES: [&str; 5] =
    ["thimble-core", "thimble-targets", "thimble-wasm", "thimble-protocol", "thimble-cli"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Packages,
    Git,
}

pub struct Release(TempDir);

impl Release {
    pub fn make() -> Option<Self> {
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let files = output_of(git(checkout_dir()).args(listing));
        let files = files.map_err(|error| host_tests::skip(&format!("{error:#}"))).ok()?;
        let release = Self(tempfile::tempdir().unwrap());
        release.commit(files.split_terminator('\0'));
        release.share_downloads();

        // The tests build from the packages, which is all that verifying them would do.
        let mut package = Command::new(env!("CARGO"));
        package.args(["package", "--locked", "--no-verify"]).current_dir(release.repository());
        release.run_cargo(package.args(CRATES.map(|name| format!("-p{name}"))), Origin::Git);
        for name in CRATES {
            let archive = format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
            let mut tar = Command::new("tar");
            tar.arg("-xzf").arg(release.target().join(archive));
            output_of(tar.current_dir(release.folder("packages"))).unwrap();
        }
        Some(release)
    }

    /// Takes the files as they are now, so that changes are tested before they are committed.
    fn commit<'f>(&self, files: impl Iterator<Item = &'f str>) {
        let repository = self.repository();
        for file in files {
            let (original, copy) = (checkout_dir().join(file), repository.join(file));
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            if let Ok(destination) = original.read_link() {
                symlink(destination, copy).unwrap();
            } else if original.is_file() {
                fs::copy(original, copy).unwrap();
            }
        }
        for line in ["init", "add .", "-c user.name=test -c user.email=test commit -m Release"] {
            let mut git = git(&repository);
            output_of(git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(line.split(' '))).unwrap();
        }
    }

    /// Cargo keeps every repository that it fetches, so it gets a home that does not last.
    fn share_downloads(&self) {
        let home = cargo_home().unwrap();
        for entry in ["registry", "config", "config.toml", ".package-cache"] {
            if home.join(entry).exists() {
                symlink(home.join(entry), self.folder("cargo").join(entry)).unwrap();
            }
        }
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        let folder = self.0.path().join(name);
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    pub fn repository(&self) -> PathBuf {
        self.folder("repository")
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.repository().display())
    }

    pub fn package(&self, name: &str) -> PathBuf {
        self.folder("packages").join(format!("{name}-{}", env!("CARGO_PKG_VERSION")))
    }

    pub fn target(&self) -> PathBuf {
        self.folder("target")
    }

    /// Builds without optimisation or debug information, on stable Rust. For
    /// [`Origin::Packages`], the unpacked libraries stand in for the registry's.
    pub fn run_cargo(&self, cargo: &mut Command, origin: Origin) {
        cargo.env("CARGO_HOME", self.folder("cargo")).env("CARGO_TARGET_DIR", self.target());
        cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.env_remove("RUSTC_BOOTSTRAP");
        for name in &CRATES[..4] {
            cargo.arg(format!("--config=profile.dev.package.{name}.opt-level=0"));
            if origin == Origin::Packages {
                cargo.arg(format!("--config=patch.crates-io.{name}.path={:?}", self.package(name)));
            }
        }
        output_of(cargo).unwrap_or_else(|error| panic!("{origin:?}: {error:#}"));
    }
}

/// A git hook's variables would lead the command to the hook's repository.
fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    git.env_remove("GIT_INDEX_FILE");
    git
}
