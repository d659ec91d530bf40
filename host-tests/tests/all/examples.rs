//! The examples run on every target, and print what they should.

use std::path::PathBuf;

use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator::{self, DEFAULT_PATIENCE};
use thimble_cli::firmware::{self, Profile, Program};

fn image(board: &Board, example: &'static str) -> PathBuf {
    firmware::build(board, Program::Example(example), &["panic-message"], Profile::Dev).unwrap()
}

fn output(board: &Board, example: &'static str) -> Vec<String> {
    let boot = emulator::boot(board, &image(board, example), &[], &[], DEFAULT_PATIENCE).unwrap();
    assert_eq!(boot.failure(), None, "{example}");
    boot.console.lines().map(String::from).collect()
}

fn check(architecture: Architecture) {
    let board = Board::new(architecture);
    assert_eq!(output(&board, "multiply-add"), ["6 * 7 + 5 = 47"]);

    let costs = output(&board, "filter");
    assert_eq!(costs.len(), 3);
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

    let results = [
        "(a + 2) * 3 - b / 10 = 3173",
        "@ b { t = a % b; a = b; b = t; } a = 21",
        "a + * b: syntax error at `* b`",
    ];
    assert_eq!(output(&board, "calculator"), results);
}

#[test]
fn on_riscv32() {
    check(Architecture::Riscv32);
}

#[test]
fn on_riscv64() {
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

#[test]
fn the_plug_in_host_fits_256_kib_of_ram_on_riscv32() {
    let Some(mut objdump) = host_tests::tool(host_tests::Tool::LLVM_OBJDUMP) else { return };
    let listing = objdump
        .arg("--syms")
        .arg(image(&Board::new(Architecture::Riscv32), "plug-in"))
        .arg("-h")
        .output()
        .unwrap();
    let listing = String::from_utf8(listing.stdout).unwrap();
    let number = |line: &str, column| {
        u64::from_str_radix(line.split_whitespace().nth(column).unwrap(), 16).unwrap()
    };
    let line = |words: &str| listing.lines().find(|line| line.contains(words)).unwrap();
    // The link script puts every writable byte between these two.
    let ram_bytes = number(line("__heap_end"), 0) - number(line(" .data "), 3);
    assert!((128 << 10..=256 << 10).contains(&ram_bytes), "{ram_bytes}");
}
