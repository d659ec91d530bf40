//! Programs as their toolchains build them, beside Node.js.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use thimble_cli::process::output_of;
use thimble_cli::setup::{Tool, announce, cross_cargo, rust_lld, wasi_libc_root};

use crate::{Folder, Outcome, targets};

const TRIPLE: &str = "wasm32-wasip1";
const RUN_IN_NODE: &str = "
    const args = process.argv.slice(1);
    const wasi = new (require('node:wasi').WASI)({ version: 'preview1', args, env: { A: 'b=c' }, returnOnExit: true });
    const module = new WebAssembly.Module(require('node:fs').readFileSync(args[0]));
    process.exitCode = wasi.start(new WebAssembly.Instance(module, { wasi_snapshot_preview1: wasi.wasiImport }));";

/// What a test cannot do without. In CI it must be there.
fn needed<T>(found: Result<T>) -> Option<T> {
    let skip = |error| {
        assert!(std::env::var_os("CI").is_none_or(|ci| ci != "true"), "{error:#}");
        announce(&format!("SKIPPED a test of guests: {error:#}"));
    };
    found.map_err(skip).ok()
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/guests").join(name)
}

/// The folder of Rust's libraries for WASI, once rustup has fetched them.
fn rust_libraries() -> Result<PathBuf> {
    cross_cargo("build", TRIPLE, &[])?;
    let folder =
        output_of(Command::new("rustc").args(["--print=target-libdir", "--target", TRIPLE]))?;
    let folder = PathBuf::from(folder.trim_end());
    anyhow::ensure!(folder.is_dir(), "run `rustup target add {TRIPLE}`");
    Ok(folder)
}

impl Folder {
    fn build_rust(&self, source: &Path, flags: &[&str]) -> Option<()> {
        needed(rust_libraries())?;
        let mut rustc = Command::new("rustc");
        rustc.args(["--target", TRIPLE, "--deny=warnings"]).args(flags).arg(source);
        Outcome::of(rustc.current_dir(self.0.path())).succeeds();
        Some(())
    }

    /// Compiles and links as clang would by itself, but with Rust's linker and arithmetic routines,
    /// which spares two packages.
    fn build_c(&self, output: &str, sources: &[&str], flags: &[&str], start: &str) -> Option<()> {
        let (root, rust) = (needed(wasi_libc_root())?, needed(rust_libraries())?);
        let (mut linker, libraries) = (rust_lld().unwrap(), root.join("lib/wasm32-wasi"));
        linker
            .args(["-flavor", "wasm", "-o", output])
            .arg(libraries.join(format!("crt1-{start}.o")));
        linker.args((start == "reactor").then_some("--entry=_initialize"));
        for name in sources {
            let mut clang = needed(Tool::CLANG.command())?;
            clang.args([
                "--target=wasm32-wasi",
                "-Wno-deprecated",
                "-O2",
                "-g",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-c",
            ]);
            clang
                .arg("-isystem")
                .arg(root.join("include/wasm32-wasi"))
                .args(flags)
                .arg(source(name));
            Outcome::of(clang.args(["-o", &format!("{name}.o")]).current_dir(self.0.path()))
                .succeeds();
            linker.arg(format!("{name}.o"));
        }
        let files = rust.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let is_builtins = |file: &PathBuf| {
            let name = file.file_name().unwrap().to_string_lossy();
            name.starts_with("libcompiler_builtins") && name.ends_with(".rlib")
        };
        linker.arg(libraries.join("libc.a")).args(files.filter(is_builtins));
        Outcome::of(linker.current_dir(self.0.path())).succeeds();
        Some(())
    }

    fn with_input(&self, mut command: Command) -> Outcome {
        let input = File::open(self.0.path().join("input")).unwrap();
        Outcome::of(command.current_dir(self.0.path()).stdin(input))
    }

    /// Runs `guest.wasm` on each target and `for_node` in Node.js, and gives what they all print.
    fn agreed(&self, for_node: &str, arguments: &str) -> Option<(Option<i32>, String)> {
        let mut node = needed(Tool::NODE.command())?;
        node.args([
            "--no-warnings",
            "--experimental-wasi-unstable-preview1",
            "-e",
            RUN_IN_NODE,
            for_node,
        ]);
        node.args(arguments.split(' ').map(|word| word.replace('~', " ")));
        let expected = self.with_input(node);
        for target in targets() {
            let line = format!("run --target {target} --env A=b=c guest.wasm {arguments}");
            let found = self.with_input(self.command(&line));
            assert_eq!(
                (found.status, &found.stdout),
                (expected.status, &expected.stdout),
                "{found:#?} {expected:#?}"
            );
            assert!(found.stderr.ends_with(&expected.stderr), "{found:#?} {expected:#?}");
        }
        Some((expected.status, expected.stdout))
    }

    /// Node.js 20 has only the legacy exceptions, so it gets a build with those.
    fn agreed_with_exceptions(
        &self,
        sources: &[&str],
        flags: &[&str],
    ) -> Option<(Option<i32>, String)> {
        for (output, choice) in [("guest.wasm", "false"), ("legacy.wasm", "true")] {
            let choice = format!("-wasm-use-legacy-eh={choice}");
            self.build_c(output, sources, &[flags, &["-mllvm", &choice]].concat(), "command")?;
        }
        self.thimble("run --target riscv32 legacy.wasm").fails(1, &["-wasm-use-legacy-eh=false"]);
        self.agreed("legacy.wasm", "total")
    }
}

#[test]
fn the_first_example_of_the_readme_works() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let readme = std::fs::read_to_string(checkout.join("README.md")).unwrap();
    let first = |program| readme.lines().find_map(|line| line.strip_prefix(program)).unwrap();
    let build: Vec<_> = first("rustc --target wasm32-wasip1 ").split(' ').collect();
    let (folder, (file, flags)) = (Folder::new(), build.split_last().unwrap());
    let Some(()) = folder.build_rust(&checkout.join(file), flags) else { return };
    let printed = folder.thimble(first("cargo thimble ")).succeeds();
    assert!(printed.starts_with("Hello, Ada!") && readme.contains(printed.trim_end()), "{printed}");
}

#[test]
fn rust_reads_formats_and_panics() {
    let folder = Folder::new().with("input", "to be or\nnot to be ".repeat(600));
    let Some(()) = folder.build_rust(&source("words.rs"), &["-O", "-g", "-o", "guest.wasm"]) else {
        return;
    };
    let Some((status, printed)) = folder.agreed("guest.wasm", "größer -x two~words") else {
        return;
    };
    assert_eq!(status, Some(4));
    assert!(printed.starts_with(r#"["größer", "-x", "two words"] [("A", "b=c")]"#), "{printed}");

    let outcome = folder.thimble("run --target riscv32 --json guest.wasm panic");
    outcome.fails(
        1,
        &[
            "panicked at",
            "index out of bounds",
            "trap: unreachable",
            ": words::pick",
            "words.rs:9:",
        ],
    );
    let report = outcome.json();
    let frames = report["backtrace"].as_array().unwrap();
    let own = frames
        .iter()
        .filter(|it| it["name"].as_str().is_some_and(|name| name.starts_with("words::")));
    let own: Vec<_> = own.map(|frame| json!([frame["name"], frame["line"]])).collect();
    assert_eq!(own, [json!(["words::pick", 9]), json!(["words::main", 15])]);
    assert_eq!(frames.last().unwrap()["name"], "_start");
}

#[test]
fn c_leaves_a_deep_call_by_longjmp() {
    let folder = Folder::new().with("input", "5\n-3\n7\n-4\n".repeat(50));
    let flags = ["-mllvm", "-wasm-enable-sjlj"];
    let Some(outcome) = folder.agreed_with_exceptions(&["jumps.c", "jumps-runtime.c"], &flags)
    else {
        return;
    };
    assert_eq!(outcome, (Some(3), "total: 600, 350 refused, mean 200.00\n".into()));
}

#[test]
fn cpp_unwinds_through_destructors() {
    let folder = Folder::new().with("input", "");
    let Some(outcome) = folder.agreed_with_exceptions(&["unwinding.cpp"], &["-fwasm-exceptions"])
    else {
        return;
    };
    assert_eq!(outcome, (Some(0), "again\ncaught 1234, destroyed 341\n".into()));
}

#[test]
fn a_reactor_runs_its_constructors_once() {
    let folder = Folder::new();
    let Some(()) = folder.build_c("guest.wasm", &["constructors.c"], &[], "reactor") else {
        return;
    };
    assert_eq!(folder.thimble("run --target riscv32 --invoke order guest.wasm").succeeds(), "12\n");
}

#[test]
fn every_call_of_wasi_links_and_checks_its_pointers() {
    let folder = Folder::new().with("input", "abcdef");
    let Some(()) = folder.build_c("guest.wasm", &["calls.c"], &[], "command") else { return };
    for board in targets() {
        let outcome =
            folder.with_input(folder.command(&format!("run --target {board} guest.wasm")));
        assert_eq!(outcome.succeeds(), "gathered\n");
    }
}

#[test]
fn the_real_core_has_streams_too() {
    let echo = r#"(import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory 1) (data (i32.const 0) "\10\00\00\00\40")
        (func (export "_start")
          (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
          (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
          (call $exit (i32.const 256)))"#;
    let folder = Folder::new().with("echo.wat", echo).with("input", "ping\n");
    let outcome =
        folder.with_input(folder.command("run --target riscv32 --board vexriscv --json echo.wat"));
    // The status does not fit a process's, and must not turn into success.
    outcome.fails(1, &[]);
    let report = outcome.json();
    assert_eq!(
        json!([report["stdout"], report["exit_status"], report["trap"]]),
        json!(["ping\n", 256, null])
    );
}
