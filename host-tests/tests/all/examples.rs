//! The examples run on every target, and print what they should.

use std::path::PathBuf;

use host_tests::workloads::Workload;
use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator::{self, DEFAULT_PATIENCE};
use thimble_cli::firmware::{self, Profile, Program};
use thimble_cli::process::output_of;

pub fn image(board: &Board, example: &'static str) -> PathBuf {
    // With the device suites' features, the libraries are built once for both.
    let features = ["guests", "o2", "panic-message", "verifier"];
    firmware::build(board, Program::Example(example), &features, Profile::Dev).unwrap()
}

fn output(board: &Board, example: &'static str) -> Vec<String> {
    let boot = emulator::boot(board, &image(board, example), &[], &[], DEFAULT_PATIENCE).unwrap();
    assert_eq!(boot.failure(), None, "{example}");
    boot.console.lines().map(String::from).collect()
}

fn check(architecture: Architecture) {
    let board = Board::new(architecture);
    assert_eq!(output(&board, "multiply-add"), ["6 * 7 + 5 = 47"]);

    let costs = [output(&board, "filter"), output(&board, "vector-filter")].concat();
    assert_eq!(costs.len(), 4);
    for line in costs {
        let counts: Vec<u64> =
            line.split([' ', ';']).filter_map(|word| word.parse().ok()).collect();
        assert!(
            matches!(counts[..], [specialised, generic] if 0 < specialised && specialised < generic),
            "{line}"
        );
    }

    let events = output(&board, "plug-in");
    assert!(
        events[1].starts_with("swapping the plug-in: ") && events[1].contains("divide by zero")
    );
    assert_eq!([&events[..1], &events[2..]].concat(), ["25%", "200%", "90%"]);

    let boots = output(&board, "flash").join("; ");
    let trapped = events[1].trim_start_matches("swapping the plug-in: ");
    let first = format!("image 0 runs from slot 0; 25%; {trapped}");
    let (lost, second) =
        ("not installed: the image's sink failed with 2", "image 1 runs from slot 1; 25%; 200%");
    assert_eq!(boots, format!("no module is installed; {first}; {lost}; {first}; {second}"));

    let results = [
        "(a + 2) * 3 - b / 10 = 3173",
        "@ b { t = a % b; a = b; b = t; } a = 21",
        "a + * b: syntax error at `* b`",
    ];
    assert_eq!(output(&board, "calculator"), results);
}

fn check_two_cores(architecture: Architecture) {
    let board = Board::new(architecture);
    let mut qemu = board.uncounting_emulator(&image(&board, "two-cores")).unwrap();
    qemu.args(["-smp", "2"]);
    let boot = emulator::boot_with(qemu, &[], &[], DEFAULT_PATIENCE).unwrap();
    assert_eq!(
        (boot.failure(), &*boot.console),
        (None, "the second core has called 100 versions\n")
    );
}

#[test]
fn one_core_swaps_what_another_calls() {
    [Architecture::Riscv32, Architecture::Aarch64].into_iter().for_each(check_two_cores);
}

#[test]
fn a_periodic_task_keeps_its_deadline_while_a_module_loads() {
    let (board, workload) = (Board::new(Architecture::Riscv32), Workload::named("json").unwrap());
    let features = ["embassy", "float-helpers", "panic-message"];
    let image =
        firmware::build(&board, Program::Example("embassy"), &features, Profile::Release).unwrap();
    let wasm = std::fs::read(workload.wasm().unwrap()).unwrap();
    let boot = emulator::boot(&board, &image, &wasm, &[], DEFAULT_PATIENCE).unwrap();
    assert_eq!(boot.failure(), None);
    let number = |line: &str| line.split([' ', '%']).next().unwrap().parse::<i32>().unwrap();
    let [ticks, lateness, result] = boot.console.lines().map(number).collect::<Vec<_>>()[..] else {
        panic!("{boot:?}")
    };
    assert!(ticks >= 8 && lateness < 75, "{}", boot.console);
    assert_eq!(result, workload.native_result(1).unwrap());
}

#[test]
fn crossings_are_cheap_on_riscv32() {
    let (board, features) = (Board::new(Architecture::Riscv32), ["float-helpers", "panic-message"]);
    let image = firmware::build(&board, Program::Example("crossings"), &features, Profile::Release)
        .unwrap();
    let boot = emulator::boot(&board, &image, &[], &[], DEFAULT_PATIENCE).unwrap();
    assert_eq!(boot.failure(), None);
    let costs: Vec<u32> =
        boot.console.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert!(matches!(costs[..], [1..=40, 1..=150, 1..=150]), "{}", boot.console);
}

#[test]
fn on_riscv32() {
    check(Architecture::Riscv32);
}

#[test]
#[ignore = "in the long run"]
fn on_riscv64() {
    check_two_cores(Architecture::Riscv64);
    check(Architecture::Riscv64);
}

#[test]
fn on_aarch64() {
    check(Architecture::Aarch64);
}

#[test]
fn on_hexagon() {
    check(Architecture::Hexagon);
}

fn objdump(architecture: Architecture, example: &'static str, options: &[&str]) -> Option<String> {
    let mut objdump = host_tests::tool(host_tests::Tool::LLVM_OBJDUMP)?;
    Some(output_of(objdump.args(options).arg(image(&Board::new(architecture), example))).unwrap())
}

#[test]
fn the_plug_in_host_fits_160_kib_of_ram_on_riscv32() {
    let Some(symbols) = objdump(Architecture::Riscv32, "plug-in", &["--syms"]) else { return };
    let address = |name: &str| {
        let line = symbols.lines().find(|line| line.ends_with(name)).unwrap();
        u64::from_str_radix(line.split(' ').next().unwrap(), 16).unwrap()
    };
    // The link script puts every writable byte between these two.
    let ram_bytes = address("__heap_end") - address("__ram_start");
    assert!((128 << 10..=160 << 10).contains(&ram_bytes), "{ram_bytes}");
}

/// QEMU would run the examples without them. AArch64's are single-stepped on the device.
#[test]
fn the_ready_made_hooks_hold_their_cache_instructions() {
    let hooks: [(_, &[&str]); 2] = [
        (Architecture::Riscv32, &["fence.i"]),
        (Architecture::Hexagon, &["dccleaninva", "syncht", "icinva", "isync"]),
    ];
    for (architecture, expected) in hooks {
        let options = ["--disassemble", "--demangle", "--no-show-raw-insn"];
        let Some(listing) = objdump(architecture, "multiply-add", &options) else { return };
        let is_the_hook = |function: &&str| {
            let name = function.lines().next().unwrap_or_default();
            name.contains("SingleCore") && name.contains("publish")
        };
        let hook = listing.split("\n\n").find(is_the_hook).unwrap();
        let words = hook.split([' ', '\t', '\n', '(']).filter(|word| expected.contains(word));
        assert!(words.eq(expected.iter().copied()), "{hook}");
    }
}
