//! `core` and `alloc` for cross targets: rustup's where it has them, or else built once from source.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{announce, cache, on_path};
use crate::process::output_of;

const HEXAGON: &str = "hexagon-unknown-none-elf";
const LIBRARY_SOURCE: &str = "lib/rustlib/src/rust/library";

/// The target turns the vector unit on by default, and at small sizes calls register-saving
/// routines that nothing defines.
const HEXAGON_FLAGS: [&str; 3] = [
    "-Ctarget-feature=-hvx,-hvx-length128b",
    "-Cllvm-args=-spill-func-threshold=99",
    "-Cllvm-args=-spill-func-threshold-Os=99",
];

/// `cargo SUBCOMMAND --target TRIPLE`, with the target's standard library in reach and `flags`
/// passed to rustc. Build settings of the surrounding environment are shut out, since they are
/// meant for the workstation and would change the measured code.
pub fn cross_cargo(subcommand: &str, triple: &str, flags: &[&str]) -> Result<Command> {
    let sysroot = Toolchain::current()?.sysroot_for(triple).with_context(|| {
        format!(
            "Rust's `core` for {triple} is missing: run `rustup component add rust-src`, or \
             install conda-forge's `rust-src` of rustc's version into the toolchain"
        )
    })?;
    let sysroot = sysroot.map(|folder| format!("--sysroot={}", folder.display()));
    let flags: Vec<&str> = flags.iter().copied().chain(sysroot.as_deref()).collect();
    Ok(cargo(subcommand, triple, &flags))
}

/// Where cargo keeps its settings and downloads.
pub fn cargo_home() -> Result<PathBuf> {
    let chosen = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = chosen.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    home.context("there is no home folder; set CARGO_HOME")
}

/// The folders that may hold the sources of Rust's own libraries and of downloaded crates.
pub fn outside_source_folders() -> Result<[PathBuf; 4]> {
    let toolchain = Toolchain::current()?;
    Ok([
        toolchain.sysroot.join(LIBRARY_SOURCE),
        toolchain.fetched_source()?.join("env").join(LIBRARY_SOURCE),
        // Its name for them where the toolchain lacks them.
        format!("/rustc/{}/library", toolchain.commit).into(),
        cargo_home()?.join("registry/src"),
    ])
}

/// The linker that comes with the toolchain.
pub fn rust_lld() -> Result<Command> {
    let libraries = PathBuf::from(rustc(&["--print", "target-libdir"])?.trim_end());
    Ok(Command::new(libraries.with_file_name("bin").join("rust-lld")))
}

fn cargo(subcommand: &str, triple: &str, flags: &[&str]) -> Command {
    let mut command = Command::new(program("CARGO", "cargo"));
    for (name, _) in std::env::vars_os() {
        let inherited =
            ["CARGO_PROFILE_", "CARGO_BUILD_TARGET", "CARGO_INCREMENTAL", "RUSTC_BOOTSTRAP"];
        if inherited.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    let mut flags = flags.to_vec();
    if triple == HEXAGON {
        flags.extend(HEXAGON_FLAGS);
        // Inline assembly is unstable on this target.
        command.env("RUSTC_BOOTSTRAP", "1");
    }
    command.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    command.args([subcommand, "--target", triple]);
    command
}

fn program(variable: &str, default: &str) -> OsString {
    std::env::var_os(variable).unwrap_or_else(|| default.into())
}

/// Rustup chooses a toolchain by the working folder. The user's may pin another than the one that
/// builds the firmware in the cache.
fn ask_toolchain(program: OsString, arguments: &[&str]) -> Result<String> {
    output_of(Command::new(program).args(arguments).current_dir(cache::root()?))
        .context("building firmware needs a working Rust toolchain")
}

fn rustc(arguments: &[&str]) -> Result<String> {
    ask_toolchain(program("RUSTC", "rustc"), arguments)
}

struct Toolchain {
    sysroot: PathBuf,
    release: String,
    commit: String,
}

impl Toolchain {
    fn current() -> Result<Self> {
        let version = rustc(&["-vV"])?;
        let field = |name: &str| {
            let value = version.lines().find_map(|line| line.strip_prefix(name));
            value.map(str::to_owned).with_context(|| format!("`rustc -vV` gives no {name}"))
        };
        Ok(Self {
            sysroot: rustc(&["--print", "sysroot"])?.trim_end().into(),
            release: field("release: ")?,
            commit: field("commit-hash: ")?,
        })
    }

    /// The folder for `--sysroot`, or `None` if the toolchain's own will do.
    fn sysroot_for(&self, triple: &str) -> Result<Option<PathBuf>> {
        let root = cache::root()?;
        let built = root.join(format!("sysroots/{}-{:.9}/{triple}", self.release, self.commit));
        if built.is_dir() {
            return Ok(Some(built));
        }
        if triple != HEXAGON {
            let arguments = ["target", "add", triple];
            if self.has_or_adds(&format!("lib/rustlib/{triple}/lib"), &arguments)? {
                return Ok(None);
            }
        }
        cache::publish(&built, |draft| {
            let source = self.library_source()?;
            announce(&format!("building core and alloc for {triple}, once"));
            build_sysroot(&source, triple, draft)
        })?;
        Ok(Some(built))
    }

    /// Whether the toolchain has `folder`, after asking rustup for it if need be.
    fn has_or_adds(&self, folder: &str, rustup_arguments: &[&str]) -> Result<bool> {
        // Rustup has no lock of its own, and makes the folder before it has filled it.
        let _lock = cache::lock(&cache::root()?.join("rustup"))?;
        let folder = self.sysroot.join(folder);
        if !folder.is_dir() && on_path("rustup").is_some() {
            announce(&format!("running `rustup {}`", rustup_arguments.join(" ")));
            if ask_toolchain("rustup".into(), rustup_arguments).is_err() {
                announce("rustup cannot get it; trying another way");
            }
        }
        Ok(folder.is_dir())
    }

    fn fetched_source(&self) -> Result<PathBuf> {
        Ok(cache::root()?.join("rust-src").join(&self.release))
    }

    fn library_source(&self) -> Result<PathBuf> {
        let prefix = self.fetched_source()?;
        if !prefix.is_dir()
            && self.has_or_adds(LIBRARY_SOURCE, &["component", "add", "rust-src"])?
        {
            return Ok(self.sysroot.join(LIBRARY_SOURCE));
        }
        cache::publish(&prefix, |draft| {
            let client = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path);
            let client = client.context("neither rustup nor a conda client can fetch rust-src")?;
            announce(&format!("fetching rust-src {} from conda-forge", self.release));
            let mut create = Command::new(client);
            create.args(["create", "--yes", "--no-deps", "--channel", "conda-forge", "--prefix"]);
            output_of(create.arg(draft.join("env")).arg(format!("rust-src={}", self.release)))?;
            Ok(())
        })?;
        Ok(prefix.join("env").join(LIBRARY_SOURCE))
    }
}

fn build_sysroot(source: &Path, triple: &str, sysroot: &Path) -> Result<()> {
    let build = sysroot.join("build");
    fs::create_dir_all(build.join("src"))?;
    fs::write(build.join("src/lib.rs"), "#![feature(no_core)]\n#![no_core]\n")?;
    // One object file for each built-in routine lets the linker take only those in use.
    let manifest = format!(
        "[package]\nname = 'sysroot'\nedition = '2024'\n[workspace]\n\
         [dependencies]\nalloc = {{ path = '{}', features = ['compiler-builtins-mem'] }}\n\
         [profile.release.package.compiler_builtins]\ncodegen-units = 10000\n",
        source.join("alloc").display()
    );
    fs::write(build.join("Cargo.toml"), manifest)?;
    let flags = ["-Cembed-bitcode=yes", "-Zforce-unstable-if-unmarked", "--cap-lints=warn"];
    let mut command = cargo("build", triple, &flags);
    command.args(["--release", "--offline", "--target-dir", "target"]);
    output_of(command.env("RUSTC_BOOTSTRAP", "1").current_dir(&build))?;

    let libraries = sysroot.join("lib/rustlib").join(triple).join("lib");
    fs::create_dir_all(&libraries)?;
    for entry in fs::read_dir(build.join("target").join(triple).join("release/deps"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("lib") && !name.starts_with("libsysroot") {
            fs::rename(entry.path(), libraries.join(name))?;
        }
    }
    Ok(fs::remove_dir_all(build)?)
}
