//! Runs clippy, with warnings denied, on all that plain `cargo clippy` cannot reach: the libraries
//! and the firmware for every board, the benchmark and the workloads. It also lints the C and the
//! shell scripts.

use std::process::Command;

use anyhow::{Result, ensure};
use host_tests::{Tool, checkout_dir};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::firmware;
use thimble_cli::setup::announce;

const DENY_WARNINGS: [&str; 3] = ["--", "--deny", "warnings"];
const LIBRARIES: [&str; 3] = ["-pthimble-core", "-pthimble-targets", "-pthimble-wasm"];

fn main() -> Result<()> {
    for architecture in Architecture::ALL {
        let board = Board::new(architecture);
        announce(&format!("linting the libraries and the firmware for {board}"));
        let mut libraries = firmware::cargo("clippy", &board, &[])?;
        libraries.current_dir(checkout_dir()).args(["--locked", "--no-default-features"]);
        run(libraries.args(LIBRARIES).args(DENY_WARNINGS))?;

        let mut images = firmware::cargo("clippy", &board, &[])?;
        images.args(["--locked", "--all-features", "--lib", "--bins", "--examples"]);
        run(images.args(["--test", "*"]).args(DENY_WARNINGS))?;
    }

    announce("linting the benchmark, without the peers' images");
    let folder = checkout_dir().join("host-tests/benchmark");
    let mut benchmark = Command::new(env!("CARGO"));
    benchmark.current_dir(&folder).args(["clippy", "--locked", "--target-dir", "../../target"]);
    run(benchmark.args(DENY_WARNINGS))?;
    let mut images = firmware::cargo("clippy", &Board::new(Architecture::Riscv32), &[])?;
    images.current_dir(folder.join("images")).args(["--locked", "--features", "thimble"]);
    run(images.args(DENY_WARNINGS))?;

    announce("linting the workloads and the scripts");
    let mut analyser = Tool::CLANG.command()?;
    analyser.args(["--analyze", "--analyzer-output", "text", "-Xclang", "-analyzer-werror"]);
    analyser.args(["--target=wasm32", "-ffreestanding", "-Wall", "-Wextra", "-Werror"]);
    run(analyser.arg(checkout_dir().join("host-tests/workloads/routes.c")))?;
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
