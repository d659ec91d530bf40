//! What the tests share: outside tools, outside files and the workloads.
//!
//! A test that lacks something says so and returns early. With `CI=true` it fails instead.
//!
//! ```no_run
//! let Some(mut assembler) = host_tests::tool(host_tests::Tool::LLVM_MC) else { return };
//! let output = host_tests::run_with_input(assembler.arg("-triple=riscv32"), b"nop");
//! ```

extern crate alloc;

pub mod rows;
pub mod workloads;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub use thimble_cli::setup::Tool;
use thimble_cli::setup::announce;

/// The top of the checkout.
pub fn checkout_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is inside the checkout")
}

/// The folder with `wasm-spec` and `cases`: `$THIMBLE_SHARED`, or `shared` beside the checkout.
pub fn shared_dir() -> Option<PathBuf> {
    let beside = || checkout_dir().join("../shared");
    let folder = std::env::var_os("THIMBLE_SHARED").map_or_else(beside, PathBuf::from);
    if folder.join("wasm-spec").is_dir() {
        return Some(folder);
    }
    skip(&format!("{} has no wasm-spec folder; set THIMBLE_SHARED", folder.display()));
    None
}

/// A command that runs `tool`, fetched first if need be.
pub fn tool(tool: Tool) -> Option<Command> {
    tool.command().map_err(|error| skip(&format!("{error:#}"))).ok()
}

/// Says that the current test cannot run, and why.
///
/// # Panics
///
/// With `CI=true`, where every test must run.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(std::env::var_os("CI").is_none_or(|ci| ci != "true"), "{test} cannot run: {reason}");
    announce(&format!("SKIPPED {test}: {reason}"));
}

/// Whether ignored tests run too. A test that loops over cases may keep its slowest for then.
pub fn is_long_run() -> bool {
    std::env::args().any(|argument| argument == "--include-ignored")
}

/// Runs `command` with `input` on its standard input, and collects what it prints.
pub fn run_with_input(command: &mut Command, input: &[u8]) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut stdin = child.stdin.take().expect("standard input is piped");
    std::thread::scope(|scope| {
        // A tool that stops reading early reports why in its own output.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().expect("the child can be awaited")
    })
}
