//! The outside programs that Thimble drives or is checked against.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{cache, on_path, packages};
use crate::process::output_of;

/// Accepted major versions of LLVM, best first. The tests were written against the first.
const LLVM_VERSIONS: [u32; 10] = [22, 23, 24, 21, 20, 19, 18, 17, 16, 15];

/// A program, and the Debian package that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool {
    program: &'static str,
    package: &'static str,
    /// Both names take a version suffix, as in `llvm-mc-22` from `llvm-22`.
    from_llvm: bool,
}

impl Tool {
    pub const QEMU_RISCV32: Self = Self::plain("qemu-system-riscv32", "qemu-system-misc");
    pub const QEMU_RISCV64: Self = Self::plain("qemu-system-riscv64", "qemu-system-misc");
    pub const QEMU_AARCH64: Self = Self::plain("qemu-system-aarch64", "qemu-system-arm");
    pub const QEMU_HEXAGON: Self = Self::plain("qemu-hexagon", "qemu-user");
    pub const WASM2C: Self = Self::plain("wasm2c", "wabt");
    pub const PYTHON: Self = Self::plain("python3", "python3");
    pub const NODE: Self = Self::plain("node", "nodejs");
    pub const PIP: Self = Self::plain("pip3", "python3-pip");
    pub const VERILATOR: Self = Self::plain("verilator", "verilator");
    pub const CMAKE: Self = Self::plain("cmake", "cmake");
    pub const LLD: Self = Self::llvm("ld.lld", "lld");
    pub const CXX: Self = Self::plain("g++", "g++");
    pub const SHELLCHECK: Self = Self::plain("shellcheck", "shellcheck");
    pub const LLVM_MC: Self = Self::llvm("llvm-mc", "llvm");
    pub const LLVM_OBJDUMP: Self = Self::llvm("llvm-objdump", "llvm");
    pub const LLC: Self = Self::llvm("llc", "llvm");
    pub const CLANG: Self = Self::llvm("clang", "clang");

    const fn plain(program: &'static str, package: &'static str) -> Self {
        Self { program, package, from_llvm: false }
    }

    const fn llvm(program: &'static str, package: &'static str) -> Self {
        Self { program, package, from_llvm: true }
    }

    /// A command that runs the tool: from `PATH`, from the cache, or after getting its package.
    pub fn command(self) -> Result<Command> {
        if let Some(command) = self.find() {
            return Ok(command);
        }
        let _lock = cache::lock(&cache::root()?.join("packages"))?;
        // Whoever held the lock before may have fetched it.
        if let Some(command) = self.find() {
            return Ok(command);
        }
        packages::get_first_available(&self.package_names())
            .and_then(|()| self.find().context("its package does not hold it"))
            .with_context(|| self.advice())
    }

    fn find(self) -> Option<Command> {
        let programs = self.spellings(self.program);
        if let Some(path) = programs.iter().find_map(|program| on_path(program)) {
            return Some(Command::new(path));
        }
        if self.from_llvm
            && let Some(path) = on_path(self.program).filter(|path| is_recent_llvm(path))
        {
            return Some(Command::new(path));
        }
        let unpacked = cache::root().ok()?.join("packages");
        self.package_names().iter().find_map(|package| {
            let tree = unpacked.join(package);
            let paths = programs.iter().map(|program| tree.join("usr/bin").join(program));
            let mut command = Command::new(paths.into_iter().find(|path| path.is_file())?);
            command.env("LD_LIBRARY_PATH", std::env::join_paths(library_folders(&tree)).ok()?);
            Some(command)
        })
    }

    fn spellings(self, name: &str) -> Vec<String> {
        if self.from_llvm {
            LLVM_VERSIONS.iter().map(|version| format!("{name}-{version}")).collect()
        } else {
            vec![name.to_owned()]
        }
    }

    fn package_names(self) -> Vec<String> {
        let mut names = self.spellings(self.package);
        // Newer distributions moved RISC-V out of the miscellaneous emulators.
        if self.program.starts_with("qemu-system-riscv") {
            names.insert(0, "qemu-system-riscv".to_owned());
        }
        names
    }

    fn advice(self) -> String {
        let Self { program, package, from_llvm } = self;
        let version = if from_llvm { " (LLVM 15 or later)" } else { "" };
        format!(
            "`{program}`{version} is missing: install it and put it on PATH \
             (on Debian and Ubuntu it is in the package `{package}`)"
        )
    }
}

/// The folder that has `include/wasm32-wasi` and `lib/wasm32-wasi`, after getting them if need be.
pub fn wasi_libc_root() -> Result<PathBuf> {
    const PACKAGE: &str = "wasi-libc";
    let packages = cache::root()?.join("packages");
    let roots = ["/usr".into(), packages.join(PACKAGE).join("usr")];
    let find = || roots.iter().find(|root| root.join("lib/wasm32-wasi/libc.a").is_file()).cloned();
    let _lock = cache::lock(&packages)?;
    if find().is_none() {
        packages::get_first_available(&[PACKAGE.into()]).context("wasi-libc is missing")?;
    }
    find().context("the package wasi-libc does not hold the library")
}

fn is_recent_llvm(program: &Path) -> bool {
    let banner = output_of(Command::new(program).arg("--version")).unwrap_or_default();
    LLVM_VERSIONS.iter().any(|version| banner.contains(&format!("version {version}.")))
}

fn library_folders(tree: &Path) -> [PathBuf; 3] {
    let multiarch = format!("{}-linux-gnu", std::env::consts::ARCH);
    [tree.join("usr/lib").join(&multiarch), tree.join("lib").join(&multiarch), tree.join("usr/lib")]
}
