//! Runs clippy, with warnings denied, on all that plain `cargo clippy` cannot reach: each feature of
//! the libraries, the firmware for every board, the benchmark's images and the workloads. It also
//! lints the C, the C++, the Verilog and the shell scripts. Each feature is linted alone only with `--each-feature`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use host_tests::{Tool, checkout_dir, workloads};
use serde_json::Value;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::process::output_of;
use thimble_cli::setup::{announce, cross_cargo, vexriscv, wasi_libc_root};
use thimble_cli::sources::Sources;
use thimble_cli::{firmware, library};

const DENY_WARNINGS: [&str; 3] = ["--", "--deny", "warnings"];
const ANALYSIS: [&str; 8] = [
    "--analyze",
    "--analyzer-output",
    "text",
    "-Xclang",
    "-analyzer-werror",
    "-Wall",
    "-Wextra",
    "-Werror",
];
const LIBRARIES: [&str; 3] = ["thimble-core", "thimble-targets", "thimble-wasm"];
/// Tier 2 targets that no test builds firmware for. The second has no compare-and-swap.
const OTHER_TARGETS: [&str; 2] = ["riscv64imac-unknown-none-elf", "riscv32imc-unknown-none-elf"];

fn main() -> Result<()> {
    lint_features()?;
    lint_firmware()?;
    lint_benchmark_images()?;
    lint_simulator()?;
    lint_workloads_and_scripts()
}

/// Lints on stable Rust for a target without `std`, and with no features but those in `arguments`.
fn lint_libraries(triple: &str, packages: &[&str], arguments: &[&str]) -> Result<()> {
    let mut clippy = cross_cargo("clippy", triple, &[])?;
    clippy.current_dir(checkout_dir()).arg("--target-dir").arg(Sources::locate()?.build);
    clippy.args(packages.iter().map(|name| format!("--package={name}")));
    clippy.args(["--quiet", "--locked", "--no-default-features"]).args(arguments);
    // Each choice of features would keep incremental state of its own.
    run(clippy.env("CARGO_INCREMENTAL", "0").args(DENY_WARNINGS))
}

fn lint_features() -> Result<()> {
    announce("linting the libraries with no feature and with all");
    let wants_each = std::env::args().any(|argument| argument == "--each-feature");
    let mut metadata = Command::new(env!("CARGO"));
    metadata.current_dir(checkout_dir()).args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Value = serde_json::from_str(&output_of(&mut metadata)?)?;
    let triple = Board::new(Architecture::Riscv32).triple();
    for name in LIBRARIES {
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let package = packages.find(|package| package["name"] == name).context(name)?;
        let features = package["features"].as_object().context(name)?.keys().map(String::as_str);
        for feature in features.filter(|&feature| wants_each && feature != "default").chain([""]) {
            lint_libraries(triple, &[name], &["--features", feature])?;
        }
    }
    for triple in OTHER_TARGETS {
        lint_libraries(triple, &LIBRARIES, &["--all-features"])?;
    }
    Ok(())
}

fn lint_firmware() -> Result<()> {
    for architecture in Architecture::ALL {
        let board = Board::new(architecture);
        announce(&format!("linting the firmware for {board}"));
        let mut images = firmware::cargo("clippy", &board, &[])?;
        images.args(["--locked", "--all-features", "--lib", "--bins", "--examples"]);
        run(images.args(["--test", "*"]).args(DENY_WARNINGS))?;
        let mut library = firmware::cargo("clippy", &board, &[])?;
        library.current_dir(checkout_dir().join(library::PACKAGE));
        run(library.args(["--locked", "--all-features"]).args(DENY_WARNINGS))?;
        let mut analyser = board.clang()?;
        analyser.current_dir(checkout_dir().join("qemu/c")).args(ANALYSIS);
        run(analyser.args(["-I../../core/c/include", "board.c", "main.c"]))?;
    }
    let mut starter = firmware::cargo("clippy", &Board::new(Architecture::Riscv32), &[])?;
    run(starter
        .current_dir(checkout_dir().join("qemu/starter"))
        .arg("--locked")
        .args(DENY_WARNINGS))
}

fn lint_benchmark_images() -> Result<()> {
    announce("linting the benchmark's images, without the peers");
    let mut images = firmware::cargo("clippy", &Board::new(Architecture::Riscv32), &[])?;
    images.args(["--locked", "--package=benchmark-images", "--features=builder,thimble,vexriscv"]);
    run(images.args(DENY_WARNINGS))
}

fn lint_simulator() -> Result<()> {
    announce("linting the VexRiscv board");
    let folder = tempfile::tempdir()?;
    let headers = vexriscv::translate(folder.path())?;
    // The core's own Verilog is not ours to lint.
    let exemption = "`verilator_config\nlint_off -file \"*VexRiscv_IMAC.v\"\n";
    std::fs::write(folder.path().join("core.vlt"), exemption)?;
    let (mut verilator, _) = vexriscv::verilator()?;
    verilator.current_dir(&folder).args(["--lint-only", "-Wall", "--top-module", "Board"]);
    run(verilator.args(["core.vlt", "Board.v", "VexRiscv_IMAC.v"]))?;
    let mut analyser = analyser()?;
    analyser.current_dir(&folder).args(["-std=gnu++17", "board.cpp", "-isystem"]).arg(&headers);
    run(analyser.arg("-isystem").arg(headers.join("vltstd")))
}

fn analyser() -> Result<Command> {
    let mut analyser = Tool::CLANG.command()?;
    analyser.args(ANALYSIS);
    Ok(analyser)
}

fn lint_workloads_and_scripts() -> Result<()> {
    announce("linting the workloads and the scripts");
    let sources = workloads::all().into_iter().filter_map(|workload| workload.c_source());
    run(analyser()?.args(["--target=wasm32", "-ffreestanding"]).args(sources))?;
    let mut programs = analyser()?;
    programs.current_dir(checkout_dir().join("qemu/ebpf/programs"));
    run(programs.args([
        "arithmetic.c",
        "checksum.c",
        "filter.c",
        "flow.c",
        "lines.c",
        "overrun.c",
    ]))?;
    run(analyser()?.arg(checkout_dir().join("qemu/suites/peer.c")))?;
    let mut guests = analyser()?;
    guests.current_dir(checkout_dir().join("qemu/cli/tests/guests"));
    guests.args(["--target=wasm32-wasi", "-Wno-deprecated", "-fwasm-exceptions", "-isystem"]);
    guests.arg(wasi_libc_root()?.join("include/wasm32-wasi"));
    run(guests.args(["calls.c", "constructors.c", "jumps.c", "jumps-runtime.c", "unwinding.cpp"]))?;
    let mut workloads = Command::new(env!("CARGO"));
    workloads.current_dir(checkout_dir().join("host-tests/workloads"));
    workloads.args(["clippy", "--locked", "--target-dir", "../../target/workloads"]);
    run(workloads.args(DENY_WARNINGS))?;
    run(Tool::SHELLCHECK.command()?.arg(checkout_dir().join(".ci/run")))
}

fn run(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(())
}
