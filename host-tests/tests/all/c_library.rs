//! The C interface: its header, and firmware that clang builds against it.

use std::fs;
use std::path::{Path, PathBuf};

use host_tests::{Tool, checkout_dir, tool};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator::{self, DEFAULT_PATIENCE};
use thimble_cli::library::{self, DEFAULT_PARTS, PACKAGE};
use thimble_cli::process::output_of;
use thimble_cli::setup::rust_lld;

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

fn header() -> PathBuf {
    checkout_dir().join(PACKAGE).join("include/thimble.h")
}

#[test]
fn the_header_is_what_the_sources_give() {
    let package = checkout_dir().join(PACKAGE);
    let config = cbindgen::Config::from_file(package.join("cbindgen.toml")).unwrap();
    let bindings =
        cbindgen::Builder::new().with_config(config).with_src(package.join("src/lib.rs"));
    let mut wanted = Vec::new();
    bindings.generate().unwrap().write(&mut wanted);
    if std::env::var_os("THIMBLE_BLESS").is_some() {
        fs::write(header(), &wanted).unwrap();
    }
    assert!(fs::read(header()).unwrap() == wanted, "the header is stale: set THIMBLE_BLESS=1");
}

#[test]
fn the_header_is_clean_c99_and_cpp() {
    for language in [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]] {
        let Some(mut clang) = tool(Tool::CLANG) else { return };
        output_of(
            clang
                .args(language)
                .args(STRICT)
                .args(["-ffreestanding", "-fsyntax-only"])
                .arg(header()),
        )
        .unwrap();
    }
}

fn check_output(board: &Board, image: &Path) {
    let boot = emulator::boot(board, image, &[], &[], DEFAULT_PATIENCE).unwrap();
    let trap = "trap: integer divide by zero in function 1 at byte offset 89";
    let lines: Vec<_> = boot.printed.lines().collect();
    assert_eq!(
        lines,
        ["an operand has the wrong type", trap, trap, "success"],
        "{:?}",
        boot.failure()
    );
    assert_eq!(boot.failure(), None);
}

fn check(architecture: Architecture, start: &str) {
    let (board, folder, sources) =
        (Board::new(architecture), tempfile::tempdir().unwrap(), checkout_dir().join("qemu/c"));
    let Some(_) = tool(Tool::CLANG) else { return };
    for (name, bytes) in library::build(&board, &Vec::from_iter(DEFAULT_PARTS.split(','))).unwrap()
    {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut clang = board.clang().unwrap();
    // Its MMU is off.
    clang.args((architecture == Architecture::Aarch64).then_some("-mstrict-align"));
    clang.current_dir(&folder).args(STRICT).args(["-std=c99", "-I.", "-c"]);
    output_of(clang.args(["board.c", "main.c"].map(|name| sources.join(name)))).unwrap();
    let mut linker = rust_lld().unwrap();
    linker.current_dir(&folder).args([
        "-flavor",
        "gnu",
        "--gc-sections",
        &format!("--defsym=START={start}"),
    ]);
    output_of(
        linker
            .args(["board.o", "main.o", "libthimble.a", "-o", "firmware", "-T"])
            .arg(sources.join("board.x")),
    )
    .unwrap();
    check_output(&board, &folder.path().join("firmware"));
}

#[test]
fn on_riscv32() {
    check(Architecture::Riscv32, "0x80000000");
}

#[test]
#[ignore = "in the long run"]
fn on_riscv64() {
    check(Architecture::Riscv64, "0x80000000");
}

#[test]
#[ignore = "in the long run"]
fn on_aarch64() {
    check(Architecture::Aarch64, "0x40200000");
}

#[test]
fn on_hexagon() {
    check(Architecture::Hexagon, "0x100000");
}

#[test]
#[ignore = "in the long run"]
fn cmake_builds_the_library_with_the_firmware() {
    let (Some(mut configure), Some(mut build), Some(clang), Some(_)) =
        (tool(Tool::CMAKE), tool(Tool::CMAKE), tool(Tool::CLANG), tool(Tool::LLD))
    else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    configure.arg("-S").arg(checkout_dir().join("qemu/c")).arg("-B").arg(folder.path());
    output_of(configure.arg("-DCMAKE_SYSTEM_NAME=Generic").env("CC", clang.get_program())).unwrap();
    output_of(build.arg("--build").arg(folder.path())).unwrap();
    check_output(&Board::new(Architecture::Riscv32), &folder.path().join("firmware"));
}
