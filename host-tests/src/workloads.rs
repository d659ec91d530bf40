//! The workloads: built from `host-tests/workloads` to WebAssembly, and natively for the results
//! that the WebAssembly must give.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use thimble_cli::firmware::executable_from;
use thimble_cli::process::output_of;
use thimble_cli::setup::{Tool, cache, cross_cargo, rust_lld};
use thimble_cli::sources::own_target_folder;

/// A program that exports `run(n: i32) -> i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workload {
    pub name: &'static str,
    /// An `n` at which set-up no longer counts: a few million instructions on a device.
    pub size: i32,
    /// Whether its time goes to floating point.
    pub uses_floats: bool,
    /// Nobody profiles it while working on `-O2`, so that it stands for programs that we do not have.
    pub is_held_out: bool,
    recipe: Recipe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Recipe {
    /// Rust, for WebAssembly 1.0 with one page of memory.
    SmallRust,
    /// Rust, with every default of `wasm32-unknown-unknown`.
    DefaultRust,
    C,
    Kernel,
    /// A kernel that clang may vectorise.
    VectorisedKernel,
}

/// Those that the tests run at every level, and with every option.
pub const MAIN: [Workload; 11] = [
    Workload::new("sha256", 100, Recipe::SmallRust),
    Workload::new("crc", 100, Recipe::SmallRust),
    Workload::new("inflate", 20, Recipe::SmallRust),
    Workload::new("chacha20", 100, Recipe::SmallRust),
    Workload::new("json", 400, Recipe::SmallRust),
    Workload::new("dispatch", 100, Recipe::SmallRust),
    Workload {
        uses_floats: true,
        ..Workload::new("navigation", 100, Recipe::SmallRust).held_out()
    },
    Workload { uses_floats: true, ..Workload::new("fft", 40, Recipe::SmallRust) },
    Workload::new("defaults", 50, Recipe::DefaultRust),
    Workload::new("routes", 20, Recipe::C),
    Workload::new("unrolled", 200, Recipe::SmallRust),
];

/// Programs that really make misaligned accesses.
pub const MISALIGNING: [Workload; 4] = [
    Workload::new("http", 600, Recipe::SmallRust).held_out(),
    Workload::new("lz4", 40, Recipe::SmallRust).held_out(),
    Workload::new("ryu", 2000, Recipe::SmallRust).held_out(),
    Workload::new("x25519", 4, Recipe::SmallRust),
];

/// Programs whose time goes to loops.
pub const LOOPING: [Workload; 13] = [
    Workload::new("bignum", 200, Recipe::SmallRust),
    Workload::new("bytecode", 200, Recipe::SmallRust),
    Workload::new("sorting", 20, Recipe::SmallRust).held_out(),
    Workload::new("formatting", 100, Recipe::SmallRust).held_out(),
    Workload::new("fir", 48, Recipe::Kernel),
    Workload::new("biquad", 60, Recipe::Kernel),
    Workload::new("matrix", 20, Recipe::Kernel),
    Workload::new("inference", 8, Recipe::Kernel),
    Workload::new("blend", 56, Recipe::Kernel),
    Workload { uses_floats: true, ..Workload::new("equaliser", 40, Recipe::Kernel) },
    Workload::new("edges", 24, Recipe::Kernel).held_out(),
    Workload::new("motion", 32, Recipe::Kernel).held_out(),
    Workload::new("spectrum", 60, Recipe::Kernel).held_out(),
];

/// Kernels whose hot loops clang vectorises, in their scalar builds.
pub const VECTORISABLE: [Workload; 10] = [
    Workload::new("mixer", 300, Recipe::Kernel),
    Workload::new("correlation", 400, Recipe::Kernel),
    Workload::new("fade", 300, Recipe::Kernel),
    Workload::new("difference", 300, Recipe::Kernel),
    Workload { uses_floats: true, ..Workload::new("gradient", 200, Recipe::Kernel) },
    Workload::new("quantiser", 300, Recipe::Kernel),
    Workload::new("smoothing", 200, Recipe::Kernel).held_out(),
    Workload::new("layer", 300, Recipe::Kernel).held_out(),
    Workload::new("stereo", 400, Recipe::Kernel).held_out(),
    Workload::new("packets", 400, Recipe::Kernel).held_out(),
];

pub fn all() -> Vec<Workload> {
    [&MAIN[..], &MISALIGNING, &LOOPING].concat()
}

/// Clear of the firmware, in the RAM of the VexRiscv board.
const RISCV32_LINK_ARGUMENTS: [&str; 2] = ["--entry=run", "--image-base=0x50000000"];

impl Workload {
    const fn new(name: &'static str, size: i32, recipe: Recipe) -> Self {
        Self { name, size, uses_floats: false, is_held_out: false, recipe }
    }

    const fn held_out(self) -> Self {
        Self { is_held_out: true, ..self }
    }

    /// The same kernel, built with `-msimd128`.
    pub const fn vectorised(self) -> Self {
        Self { recipe: Recipe::VectorisedKernel, ..self }
    }

    /// Whether it is a signal kernel in C, which is also measured against native code on every target.
    pub fn is_kernel(&self) -> bool {
        self.recipe == Recipe::Kernel
    }

    /// The file of a workload in C.
    pub fn c_source(&self) -> Option<PathBuf> {
        let is_c = matches!(self.recipe, Recipe::C | Recipe::Kernel | Recipe::VectorisedKernel);
        is_c.then(|| source_folder().join(self.name).with_extension("c"))
    }

    pub fn named(name: &str) -> Option<Self> {
        all().into_iter().chain(VECTORISABLE).find(|workload| workload.name == name)
    }

    /// Builds the module, and returns its file.
    pub fn wasm(&self) -> Result<PathBuf> {
        let (triple, flags): (_, &[&str]) = match self.recipe {
            Recipe::SmallRust => {
                ("wasm32v1-none", &["-Clink-args=-zstack-size=32768 --stack-first"])
            }
            Recipe::DefaultRust => ("wasm32-unknown-unknown", &[]),
            Recipe::C | Recipe::Kernel => {
                return self.build_c("wasm", |source, output| Self::c_to_wasm(source, output, &[]));
            }
            Recipe::VectorisedKernel => {
                return self.build_c("simd.wasm", |source, output| {
                    Self::c_to_wasm(source, output, &["-msimd128"])
                });
            }
        };
        let mut cargo = cross_cargo("build", triple, flags)?;
        cargo.arg("--release");
        self.build_rust(cargo, triple)
    }

    /// Builds the same source for RV32IMAC at the highest level, with no sandbox, and returns an
    /// ELF file whose entry point is `run`.
    pub fn riscv32(&self) -> Result<PathBuf> {
        if self.c_source().is_some() {
            return self.build_c("riscv32", Self::c_to_riscv32);
        }
        let triple = "riscv32imac-unknown-none-elf";
        let flags = RISCV32_LINK_ARGUMENTS.map(|argument| format!("-Clink-arg={argument}"));
        let mut cargo = cross_cargo("build", triple, &flags.each_ref().map(String::as_str))?;
        cargo.arg("--release");
        self.build_rust(cargo, triple)
    }

    /// What `run(n)` returns when the same source runs on this machine.
    pub fn native_result(&self, n: i32) -> Result<i32> {
        let program = if self.c_source().is_some() {
            self.build_c("native", Self::c_to_native)?
        } else {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.arg("build");
            self.build_rust(cargo, "this machine")?
        };
        Ok(output_of(Command::new(program).arg(n.to_string()))?.trim().parse()?)
    }

    fn build_rust(&self, mut cargo: Command, destination: &str) -> Result<PathBuf> {
        cargo.current_dir(source_folder()).args(["--locked", "--bin", self.name]);
        cargo.arg("--target-dir").arg(build_folder()?);
        executable_from(cargo, &format!("the workload {} for {destination}", self.name))
    }

    fn build_c(&self, extension: &str, build: fn(&Path, &Path) -> Result<()>) -> Result<PathBuf> {
        let source = source_folder().join(self.name).with_extension("c");
        let output = build_folder()?.join(self.name).with_extension(extension);
        let _lock = cache::lock(&output)?;
        let modified = |file: &Path| fs::metadata(file).and_then(|facts| facts.modified()).ok();
        if modified(&output)
            <= modified(&source).max(modified(&source.with_file_name("workload.h")))
        {
            let draft = output.with_added_extension("draft");
            build(&source, &draft)?;
            fs::rename(draft, &output)?;
        }
        Ok(output)
    }

    fn c_to_wasm(source: &Path, output: &Path, options: &[&str]) -> Result<()> {
        let object = output.with_extension("o");
        let mut clang = Tool::CLANG.command()?;
        clang
            .args(["--target=wasm32", "-O2", "-ffreestanding", "-Wall", "-Werror", "-c"])
            .args(options);
        output_of(clang.arg(source).arg("-o").arg(&object))?;
        let mut linker = rust_lld()?;
        linker.args(["-flavor", "wasm", "--no-entry", "--stack-first", "--strip-all"]);
        output_of(linker.arg(object).arg("-o").arg(output)).map(drop)
    }

    fn c_to_riscv32(source: &Path, output: &Path) -> Result<()> {
        let object = output.with_extension("o");
        let mut clang = Tool::CLANG.command()?;
        clang.args(["--target=riscv32", "-march=rv32imac", "-O3", "-ffreestanding", "-c"]);
        output_of(clang.arg(source).arg("-o").arg(&object))?;
        let mut linker = rust_lld()?;
        linker.args(["-flavor", "gnu"]).args(RISCV32_LINK_ARGUMENTS);
        output_of(linker.arg(object).arg("-o").arg(output)).map(drop)
    }

    fn c_to_native(source: &Path, output: &Path) -> Result<()> {
        output_of(Command::new("cc").arg("-ffp-contract=off").arg(source).arg("-o").arg(output))
            .map(drop)
    }
}

fn source_folder() -> PathBuf {
    crate::checkout_dir().join("host-tests/workloads")
}

fn build_folder() -> Result<PathBuf> {
    Ok(own_target_folder().context("run this through cargo")?.join("workloads"))
}
