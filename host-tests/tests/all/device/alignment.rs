//! QEMU lets misaligned accesses succeed on RISC-V and Hexagon, so a plug-in counts them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use host_tests::{Tool, workloads};
use tempfile::NamedTempFile;
use thimble_cli::board::Architecture;
use thimble_cli::device::Device;
use thimble_cli::process::output_of;

use super::workloads::Case;

/// Built here, since cargo builds examples without optimisation, and not for every choice of tests.
static PLUG_IN: LazyLock<PathBuf> = LazyLock::new(|| {
    let banner = output_of(Tool::QEMU_RISCV32.command().unwrap().arg("--version")).unwrap();
    let major: u32 = banner.split([' ', '.']).find_map(|word| word.parse().ok()).unwrap();
    let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.envs((major >= 9).then_some(("FOR_QEMU_9", "")));
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "-O", "-o"])
        .arg(draft.path().join("made"));
    output_of(
        rustc.arg(host_tests::checkout_dir().join("host-tests/examples/count-misaligned.rs")),
    )
    .unwrap();
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("count-misaligned.so");
    std::fs::rename(draft.path().join("made"), &library).unwrap();
    library
});

/// Runs `work` on the device, and says how many of its accesses were misaligned.
fn count_misaligned<T>(device: &Device, work: impl FnOnce(&Device) -> T) -> (T, u64) {
    let log = NamedTempFile::new().unwrap();
    let [library, file] =
        [&PLUG_IN, log.path()].map(|path| path.to_str().unwrap().replace(',', ",,"));
    let result = work(&Device { plug_in: Some(format!("{library},log={file}")), ..device.clone() });
    let text = std::fs::read_to_string(log).unwrap();
    let counts: Vec<u64> = text.split_whitespace().map(|count| count.parse().unwrap()).collect();
    assert!(matches!(counts[..], [_, (1..)]), "the plug-in did not see one boot: `{text}`");
    (result, counts[0])
}

/// Runs `work`, which boots once. If the device promises alignment, this holds it to that.
pub fn watched<T>(device: &Device, name: &str, work: impl FnOnce(&Device) -> T) -> T {
    // AArch64 faults by itself.
    if !device.board.has("strict-align") || device.board.architecture() == Architecture::Aarch64 {
        return work(device);
    }
    let (result, misaligned) = count_misaligned(device, work);
    assert_eq!(misaligned, 0, "{name} makes misaligned accesses");
    result
}

static CASES: LazyLock<[Case; 4]> = LazyLock::new(|| {
    workloads::MISALIGNING.map(|workload| Case::new(workload, (workload.size / 20).max(1)))
});

fn counts(target: &str, features: &str) -> [u64; 4] {
    let device = super::device(target, features, 1);
    CASES.each_ref().map(|case| {
        let (outcome, misaligned) = count_misaligned(&device, |device| case.check(device));
        outcome.unwrap();
        misaligned
    })
}

#[test]
fn no_access_is_misaligned_by_default() {
    for target in ["riscv32", "riscv64", "hexagon"] {
        assert_eq!(counts(target, ""), [0; 4], "{target}");
    }
}

#[test]
fn each_program_makes_some_when_it_may() {
    for target in ["riscv32", "riscv64"] {
        let counts = counts(target, "-strict-align");
        assert!(!counts.contains(&0), "{target}: {counts:?}");
    }
}
