//! Every shared script passes on every target, with nothing skipped.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use host_tests::{Tool, shared_dir, tool};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::process::output_of;
use thimble_cli::script::{Script, Tally};

use super::alignment::watched;

/// A larger module takes an emulated compiler a minute, so it runs only with the default options.
const LARGEST_FOR_EVERY_BOARD_BYTES: usize = 256 << 10;

/// Counting accesses slows QEMU down, so it is done for the scripts with these in their names.
const ABOUT_MEMORY: [&str; 6] = ["address", "align", "endianness", "load", "memory_trap", "store"];

struct Case {
    script: Script,
    /// The verifier makes compiling many times slower, so it watches only the scripts that are
    /// aimed at a back end's faults.
    verified: bool,
    /// Its name, if it is one of those whose accesses are counted.
    watched_as: Option<String>,
}

/// Parsed once, and `None` where they are not to be had.
static SCRIPTS: LazyLock<Option<Vec<Case>>> = LazyLock::new(|| {
    let shared = shared_dir()?;
    let generated = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated-cases");
    std::fs::create_dir_all(&generated).unwrap();
    output_of(tool(Tool::PYTHON)?.arg(shared.join("cases/generate.py")).arg(&generated)).unwrap();

    let folders =
        [shared.join("wasm-spec"), shared.join("wasm-spec-simd"), shared.join("cases"), generated];
    let read = |path: PathBuf| {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        Case {
            watched_as: ABOUT_MEMORY.iter().any(|word| name.contains(word)).then_some(name),
            script: Script::read(&path).unwrap(),
            verified: path.starts_with(shared.join("cases")),
        }
    };
    Some(folders.iter().flat_map(|folder| scripts_in(folder)).map(read).collect())
});

fn scripts_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        entries.filter(|path| path.extension() == Some("wast".as_ref())).collect();
    assert!(!paths.is_empty(), "{} has no scripts", folder.display());
    paths.sort();
    paths
}

fn check(mut device: Device) {
    let Some(scripts) = &*SCRIPTS else { return host_tests::skip("the scripts are missing") };
    let (mut total, mut first_problems) = (Tally::default(), Vec::new());
    let has_defaults =
        device.board == Board::new(device.board.architecture()) && device.settings.level == 1;
    // Outside the long run, a board with other settings takes a quarter, and the four targets take all between them.
    let runs_all = host_tests::is_long_run() || has_defaults;
    let share = Architecture::ALL.iter().position(|&it| it == device.board.architecture()).unwrap();
    let (first, stride) = if runs_all { (0, 1) } else { (share, Architecture::ALL.len()) };
    for Case { script, verified, watched_as } in scripts.iter().skip(first).step_by(stride) {
        if script.largest_module_bytes() > LARGEST_FOR_EVERY_BOARD_BYTES && !has_defaults {
            continue;
        }
        device.settings.verify_each = *verified;
        let run = |device: &Device| script.run(device).unwrap();
        let tally =
            watched_as.as_ref().map_or_else(|| run(&device), |name| watched(&device, name, run));
        first_problems.extend(tally.failures.iter().chain(&tally.skips).take(2).cloned());
        total += tally;
    }
    println!("{total}");
    assert!(first_problems.is_empty(), "{total}\n{}", first_problems.join("\n"));
}

fn check_through_images(mut device: Device) {
    device.settings.through_images = true;
    check(device);
}

mod in_ram {
    use super::check;

    // `-O2` runs every pass of `-O1`.
    on_every_device!(check, once_for_most_targets);
}

mod through_images {
    use super::check_through_images;

    on_every_device! { check_through_images:
        riscv32_o0 "riscv32" "" 0;
        #[ignore = "in the long run"]
        riscv32_o1 "riscv32" "" 1;
        #[ignore = "in the long run"]
        riscv64_o2 "riscv64" "" 2;
        #[ignore = "in the long run"]
        aarch64_o2 "aarch64" "" 2;
        #[ignore = "in the long run"]
        hexagon_o1 "hexagon" "" 1;
    }
}
