//! `cargo fuzzers`: seeds each fuzz target, and runs it under `cargo fuzz` for a while.

use std::fs;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use fuzz_subjects::{SUBJECTS, seeds};

const USAGE: &str = "usage: cargo fuzzers SECONDS [wasm | mir | builder]...";

fn main() -> Result<ExitCode> {
    let mut arguments = std::env::args().skip(1);
    let seconds = arguments.next().and_then(|text| text.parse::<u32>().ok());
    let seconds = seconds.filter(|&seconds| seconds > 0).context(USAGE)?;
    let all = SUBJECTS.map(|subject| subject.name);
    let chosen: Vec<_> = arguments.collect();
    ensure!(chosen.iter().all(|name| all.contains(&name.as_str())), USAGE);
    let probe = Command::new("cargo").args(["fuzz", "--version"]).stderr(Stdio::null()).status()?;
    ensure!(probe.success(), "cargo-fuzz is missing; `cargo install --locked cargo-fuzz` gets it");

    let mut failed = Vec::new();
    for name in
        all.into_iter().filter(|name| chosen.is_empty() || chosen.iter().any(|it| it == name))
    {
        if !fuzz(name, seconds)? {
            failed.push(name);
        }
    }
    if failed.is_empty() {
        println!("no fuzzer failed");
        return Ok(ExitCode::SUCCESS);
    }
    println!(
        "failed: {}; any input that was at fault is in target/fuzz/failures",
        failed.join(", ")
    );
    Ok(ExitCode::FAILURE)
}

/// Says whether it found nothing. The corpus stays for the next run.
fn fuzz(name: &str, seconds: u32) -> Result<bool> {
    let (corpus, failures) = (format!("target/fuzz/corpus/{name}"), "target/fuzz/failures");
    std::env::set_current_dir(seeds::checkout_dir())?;
    fs::create_dir_all(&corpus)?;
    fs::create_dir_all(failures)?;
    for (index, seed) in seeds::of(name)?.into_iter().enumerate() {
        fs::write(format!("{corpus}/seed-{index}"), seed)?;
    }
    let mut command = Command::new("cargo");
    // Without a sanitizer it needs no nightly compiler.
    command.args(["fuzz", "run", "--sanitizer=none", "--codegen-units=16"]);
    command.args(["--fuzz-dir=host-tests/fuzz", "--target-dir=target/fuzz"]);
    command.args(["--no-default-features", "--features=libfuzzer,libfuzzer-sys/link_libfuzzer"]);
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "2");
    command.args([name, &corpus, "--", "-timeout=10", "-max_len=4096", "-print_final_stats=1"]);
    command.arg(format!("-max_total_time={seconds}"));
    command.arg(format!("-artifact_prefix={failures}/{name}-"));
    Ok(command.status()?.success())
}
