//! The deterministic counts of a few workloads on each target, held to those recorded in
//! `baseline.txt`. `THIMBLE_BLESS=1` records them again.

use host_tests::workloads::Workload;
use thimble_cli::board::Architecture;
use thimble_cli::flash::{Contents, Levels, smallest_image};
use thimble_cli::setup::announce;

/// Another release of rustc moves the counts by less than this.
const TOLERATED_PERCENT: u64 = 5;
const MOST_BACKEND_FLASH_BYTES: u64 = 128 << 10;

fn measure() -> Vec<(String, u64)> {
    let mut counts = Vec::new();
    let wants_all = host_tests::is_long_run() || std::env::var_os("THIMBLE_BLESS").is_some();
    let targets = Architecture::ALL.map(Architecture::name);
    for name in ["sha256", "crc", "json"] {
        let workload = Workload::named(name).unwrap();
        let (wasm, n) = (std::fs::read(workload.wasm().unwrap()).unwrap(), workload.size);
        let expected = workload.native_result(n).unwrap();
        for target in targets.into_iter().filter(|&target| wants_all || target != "riscv64") {
            let run = super::run(&super::device(target), 64 << 10, name, &wasm, n, expected);
            let mut record = |what, count| counts.push((format!("{target}.{name}.{what}"), count));
            record("run_instructions", run.cost.instructions);
            record("compile_instructions", run.figures.compile_instructions);
            record("code_bytes", run.figures.code_bytes);
        }
    }
    let image =
        smallest_image(&super::device("riscv32").board, Contents::Backend, Levels::Both).unwrap();
    assert!(image.flash_bytes <= MOST_BACKEND_FLASH_BYTES, "{} bytes of flash", image.flash_bytes);
    counts.push(("backend_flash_bytes".into(), image.flash_bytes));
    counts
}

#[test]
fn no_count_has_clearly_grown() {
    let (path, counts) = (host_tests::checkout_dir().join("host-tests/baseline.txt"), measure());
    if std::env::var_os("THIMBLE_BLESS").is_some() {
        let lines = counts.iter().map(|(name, count)| format!("{name} {count}\n"));
        std::fs::write(&path, lines.collect::<String>()).unwrap();
    }
    let baseline = std::fs::read_to_string(path).unwrap();
    let mut grown = Vec::new();
    for (name, count) in counts {
        let recorded =
            baseline.lines().find_map(|line| line.strip_prefix(&name)?.trim().parse().ok());
        let recorded: u64 = recorded.unwrap_or_else(|| panic!("{name} has no baseline"));
        announce(&format!("{name}: {count}, recorded as {recorded}"));
        if count * 100 > recorded * (100 + TOLERATED_PERCENT) {
            grown.push(name);
        }
    }
    assert!(grown.is_empty(), "more than {TOLERATED_PERCENT}% above the baseline: {grown:?}");
}
